//! Reads AmberScript.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::path::PathBuf;

use lanescope_cpu::SUBGROUP_SIZES;
use lanescope_resources::{Binding, Filter, Sampler, Wrap};
use rustc_hash::FxHashMap;

use super::data::{Format, MAX_BYTES, Tolerance};
use super::tokens::Tokens;
use super::{Bound, Buffer, Command, Expectation, Fault, Pipeline, Role, Script, Source, SourceText};

type Parsed<T = ()> = Result<T, Fault>;

struct Parser<'a> {
    tokens: Tokens<'a>,
    script: &'a mut Script,
    /// By kind and name, the index of each thing that is declared.
    names: FxHashMap<(&'static str, &'a str), usize>,
    samplers: Vec<Sampler>,
}

pub(super) fn parse(text: &str, script: &mut Script) -> Parsed {
    let mut parser =
        Parser { tokens: Tokens::new(text), script, names: FxHashMap::default(), samplers: Vec::new() };
    while let Some(keyword) = parser.tokens.anywhere() {
        parser.statement(keyword)?;
        parser.tokens.end_line()?;
    }
    Ok(())
}

impl<'a> Parser<'a> {
    fn declare(&mut self, kind: &'static str, index: usize) -> Parsed<&'a str> {
        let name = self.tokens.word("a name")?;
        match self.names.insert((kind, name), index) {
            Some(_) => self.tokens.fault(format!("there is already a {kind} `{name}`")),
            None => Ok(name),
        }
    }

    fn reference(&mut self, kind: &'static str) -> Parsed<usize> {
        let name = self.tokens.word(&format!("the name of a {kind}"))?;
        self.names
            .get(&(kind, name))
            .copied()
            .map_or_else(|| self.tokens.fault(format!("there is no {kind} `{name}`")), Ok)
    }

    /// The next keyword of a block, or `None` at its end.
    fn within_block(&mut self) -> Parsed<Option<&'a str>> {
        self.tokens.anywhere().map_or_else(
            || self.tokens.fault("expected `END` after this"),
            |word| Ok((word != "END").then_some(word)),
        )
    }

    fn skip_block(&mut self) -> Parsed {
        while self.within_block()?.is_some() {}
        Ok(())
    }

    fn file(&mut self) -> Parsed<PathBuf> {
        Ok(self.script.path.with_file_name(self.tokens.word("a file")?.trim_matches('"')))
    }

    fn statement(&mut self, keyword: &str) -> Parsed {
        match keyword {
            "SHADER" => self.shader()?,
            "BUFFER" | "IMAGE" => self.buffer(keyword == "IMAGE")?,
            "SAMPLER" => self.sampler()?,
            "PIPELINE" | "DERIVE_PIPELINE" => self.pipeline(keyword != "PIPELINE")?,
            "DEVICE_FEATURE" | "DEVICE_EXTENSION" | "DEVICE_PROPERTY" | "INSTANCE_EXTENSION" | "SET" => {
                while self.tokens.on_line().is_some() {}
            }
            "REPEAT" => {
                let (at, times, first) =
                    (self.tokens.last.clone(), self.tokens.number()?, self.script.commands.len());
                while let Some(keyword) = self.within_block()? {
                    self.command(keyword)?;
                    self.tokens.end_line()?;
                }
                let commands = self.script.commands.len() - first;
                self.script.commands.insert(first, (at, Command::Repeat { times, commands }));
            }
            _ => self.command(keyword)?,
        }
        Ok(())
    }

    fn shader(&mut self) -> Parsed {
        let stage = self.tokens.word("a stage")?;
        if !matches!(stage, "compute" | "multi") {
            return self.tokens.unsupported(stage);
        }
        let name = self.declare("shader", self.script.shaders.len())?.into();
        let suffix = match self.tokens.word("a language")? {
            "GLSL" => "comp",
            "SPIRV-ASM" => "spvasm",
            other => return self.tokens.unsupported(other),
        };
        if self.tokens.eat("TARGET_ENV") {
            self.tokens.word("an environment")?;
        }
        let text = if self.tokens.eat("FILE") {
            SourceText::File(self.file()?)
        } else {
            self.tokens.end_line()?;
            let lines = self.tokens.lines_until(|line| line.split_whitespace().next() == Some("END"));
            self.within_block()?;
            SourceText::Within(lines)
        };
        self.script.shaders.push(Source { name, suffix, text });
        Ok(())
    }

    fn buffer(&mut self, is_image: bool) -> Parsed {
        let name = self.declare("buffer", self.script.buffers.len())?.into();
        if !self.tokens.eat("FORMAT") {
            self.tokens.expect("DATA_TYPE")?;
        }
        let ty = self.tokens.word("a type")?;
        let Some(mut format) = Format::of_amberscript(ty.trim_end_matches("[]")) else {
            return self.tokens.unsupported(ty);
        };
        let (mut extent, mut size, mut bytes) = (is_image.then_some([1; 3]), None, None);
        while let Some(keyword) = self.tokens.on_line() {
            let elements = extent.map_or(size, |extent| {
                extent.iter().try_fold(1usize, |all, &axis| all.checked_mul(axis as usize))
            });
            match keyword {
                "STD140" => format = format.in_std140(ty.ends_with("[]")),
                "STD430" | "DIM_1D" | "DIM_2D" | "DIM_3D" => {}
                "SIZE" => size = Some(self.tokens.number()?),
                "WIDTH" => extent.get_or_insert([1; 3])[0] = self.tokens.number()?,
                "HEIGHT" => extent.get_or_insert([1; 3])[1] = self.tokens.number()?,
                "DEPTH" => extent.get_or_insert([1; 3])[2] = self.tokens.number()?,
                "SAMPLES" | "MIP_LEVELS" if self.tokens.eat("1") => {}
                _ => bytes = Some(self.contents(keyword, format, elements)?),
            }
        }
        let elements = extent.map_or(size.unwrap_or(0), |extent| {
            extent.iter().fold(1usize, |all, &axis| all.saturating_mul(axis as usize))
        });
        let mut bytes = bytes.unwrap_or_default();
        bytes.resize(bytes.len().max(self.room(format, Some(elements))? * format.bytes()), 0);
        self.script.buffers.push(Buffer { name, format, extent, bytes });
        Ok(())
    }

    fn room(&self, format: Format, elements: Option<usize>) -> Parsed<usize> {
        let fitting = elements.filter(|&elements| elements <= MAX_BYTES / format.bytes());
        fitting.map_or_else(
            || self.tokens.fault(format!("a buffer needs a size, of up to {} GiB", MAX_BYTES >> 30)),
            Ok,
        )
    }

    fn contents(&mut self, keyword: &str, format: Format, elements: Option<usize>) -> Parsed<Vec<u8>> {
        let mut value = |keyword: &str| {
            let word = if keyword.is_empty() { Ok(()) } else { self.tokens.expect(keyword) }
                .and_then(|()| self.tokens.word("a number"))?;
            format.value(&self.tokens, word)
        };
        match keyword {
            "FILL" => {
                let bits = value("")?;
                Ok(format.pack(std::iter::repeat_n(bits, self.room(format, elements)? * format.components())))
            }
            "SERIES_FROM" => {
                let (first, step) = (value("")?, value("INC_BY")?);
                let term = |n: usize| match format.scalar.is_float() {
                    true => {
                        format.scalar.encode_float(format.as_float(first) + n as f64 * format.as_float(step))
                    }
                    false => first.wrapping_add(step.wrapping_mul(n as u64)),
                };
                Ok(format.pack((0..self.room(format, elements)? * format.components()).map(term)))
            }
            "DATA" => {
                let mut values = Vec::new();
                while let Some(word) = self.within_block()? {
                    values.push(format.value(&self.tokens, word)?);
                }
                Ok(format.pack(values.into_iter()))
            }
            "FILE" => {
                let is_text = self.tokens.eat("TEXT");
                if !is_text {
                    self.tokens.expect("BINARY")?;
                }
                let path = self.file()?;
                let is_fit =
                    path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES as u64);
                let Some(bytes) = is_fit.then(|| std::fs::read(&path).ok()).flatten() else {
                    return self.tokens.fault(format!("cannot read `{}`", path.display()));
                };
                if !is_text {
                    return Ok(bytes);
                }
                let text = String::from_utf8_lossy(&bytes);
                let mut numbers = Tokens::new(text.trim_start_matches('\u{feff}'));
                let values =
                    std::iter::from_fn(|| numbers.anywhere()).map(|word| format.value(&self.tokens, word));
                Ok(format.pack(values.collect::<Parsed<Vec<_>>>()?.into_iter()))
            }
            _ => self.tokens.unsupported(keyword),
        }
    }

    fn sampler(&mut self) -> Parsed {
        self.declare("sampler", self.samplers.len())?;
        let mut sampler = Sampler { filter: Filter::Nearest, wrap: Wrap::Repeat };
        while let Some(keyword) = self.tokens.on_line() {
            if keyword == "NORMALIZED_COORDS" {
                continue;
            }
            let value = self.tokens.word("a value")?;
            let wrap = match value {
                "mirrored_repeat" => Wrap::Mirror,
                "clamp_to_edge" => Wrap::Clamp,
                "clamp_to_border" => Wrap::Border,
                _ => Wrap::Repeat,
            };
            match (keyword, value) {
                ("MAG_FILTER", "linear") => sampler.filter = Filter::Linear,
                ("MAG_FILTER" | "MIN_FILTER" | "MIN_LOD" | "MAX_LOD", _) => {}
                ("BORDER_COLOR", "float_transparent_black" | "int_transparent_black") => {}
                ("ADDRESS_MODE_U", _) if wrap != Wrap::Repeat || value == "repeat" => sampler.wrap = wrap,
                ("ADDRESS_MODE_V" | "ADDRESS_MODE_W", _) if wrap == sampler.wrap => {}
                _ => return self.tokens.unsupported(&format!("{keyword} {value}")),
            }
        }
        self.samplers.push(sampler);
        Ok(())
    }

    fn pipeline(&mut self, is_derived: bool) -> Parsed {
        if !is_derived && !self.tokens.eat("compute") {
            let kind = self.tokens.word("`compute`")?;
            return self.tokens.unsupported(kind);
        }
        self.declare("pipeline", self.script.pipelines.len())?;
        let mut pipeline = Pipeline::default();
        if is_derived {
            self.tokens.expect("FROM")?;
            let parent = self.reference("pipeline")?;
            let Some(parent) = self.script.pipelines.get(parent) else {
                return self.tokens.fault("a pipeline cannot derive from itself");
            };
            pipeline = parent.clone();
        }
        while let Some(keyword) = self.within_block()? {
            match keyword {
                "ATTACH" => self.attach(&mut pipeline)?,
                "BIND" => self.bind(&mut pipeline)?,
                "SUBGROUP" => self.subgroup(&mut pipeline)?,
                "SHADER_OPTIMIZATION" | "COMPILE_OPTIONS" => self.skip_block()?,
                _ => return self.tokens.unsupported(keyword),
            }
            self.tokens.end_line()?;
        }
        self.script.pipelines.push(pipeline);
        Ok(())
    }

    fn attach(&mut self, pipeline: &mut Pipeline) -> Parsed {
        pipeline.shader = Some(self.reference("shader")?);
        while let Some(keyword) = self.tokens.on_line() {
            match keyword {
                "TYPE" => self.tokens.expect("compute")?,
                "ENTRY_POINT" => pipeline.entry = Some(self.tokens.word("a name")?.into()),
                "SPECIALIZE" => {
                    let id = self.tokens.number()?;
                    self.tokens.expect("AS")?;
                    self.tokens.word("a type")?;
                    pipeline.specializations.push((id, self.tokens.word("a value")?.into()));
                }
                _ => return self.tokens.unsupported(keyword),
            }
        }
        Ok(())
    }

    /// Subgroups are always as full as they can be, and all of one size.
    fn subgroup(&mut self, pipeline: &mut Pipeline) -> Parsed {
        self.reference("shader")?;
        while let Some(keyword) = self.within_block()? {
            match keyword {
                "FULLY_POPULATED" | "VARYING_SIZE" => _ = self.tokens.word("`on` or `off`")?,
                "REQUIRED_SIZE" if self.tokens.eat("MIN") => {
                    pipeline.subgroup_size = Some(*SUBGROUP_SIZES.start())
                }
                "REQUIRED_SIZE" if self.tokens.eat("MAX") => {
                    pipeline.subgroup_size = Some(*SUBGROUP_SIZES.end())
                }
                "REQUIRED_SIZE" => pipeline.subgroup_size = Some(self.tokens.number()?),
                _ => return self.tokens.unsupported(keyword),
            }
        }
        Ok(())
    }

    fn binding(&mut self) -> Parsed<Binding> {
        Ok(Binding::new(self.tokens.named("DESCRIPTOR_SET")?, self.tokens.named("BINDING")?))
    }

    fn bind(&mut self, pipeline: &mut Pipeline) -> Parsed {
        let what = self.tokens.word("`BUFFER` or `SAMPLER`")?;
        let (kind, until) = match what.trim_end_matches("_ARRAY") {
            "BUFFER" => ("buffer", "AS"),
            "SAMPLER" => ("sampler", "DESCRIPTOR_SET"),
            _ => return self.tokens.unsupported(what),
        };
        let mut things = Vec::new();
        while !self.tokens.clone().eat(until) {
            things.push(self.reference(kind)?);
        }
        let usage = if self.tokens.eat("AS") { self.tokens.word("a use")? } else { kind };
        let role: fn(Binding) -> Role = match usage {
            "push_constant" => |_| Role::PushConstants,
            "sampler" | "storage" | "uniform" | "storage_dynamic" | "uniform_dynamic" => Role::Buffer,
            "storage_image" | "sampled_image" | "combined_image_sampler" => Role::Image,
            "storage_texel_buffer" | "uniform_texel_buffer" => Role::Image,
            _ => return self.tokens.unsupported(usage),
        };
        let sampler = self.tokens.eat("SAMPLER").then(|| self.reference("sampler")).transpose()?;
        let first = if usage == "push_constant" { Binding::default() } else { self.binding()? };
        let mut bound = Vec::new();
        for (binding, thing) in (0..).map(|element| Binding { element, ..first }).zip(things) {
            let sampler = if kind == "sampler" { Some(thing) } else { sampler };
            pipeline.samplers.extend(sampler.map(|sampler| (binding, self.samplers[sampler])));
            bound.extend((kind == "buffer").then(|| Bound {
                buffer: thing,
                role: role(binding),
                offset: 0,
                size: None,
            }));
        }
        while let Some(keyword) = self.tokens.on_line() {
            for bound in &mut bound {
                match keyword {
                    "OFFSET" | "DESCRIPTOR_OFFSET" => bound.offset += self.tokens.number::<u32>()? as usize,
                    "DESCRIPTOR_RANGE" => bound.size = self.tokens.number::<i64>()?.try_into().ok(),
                    _ => return self.tokens.unsupported(keyword),
                }
            }
        }
        pipeline.bound.retain(|old| bound.iter().all(|new| new.role != old.role));
        pipeline.bound.extend(bound);
        Ok(())
    }

    fn command(&mut self, keyword: &str) -> Parsed {
        let start = self.tokens.last.start;
        let command = match keyword {
            "RUN" => {
                self.tokens.eat("TIMED_EXECUTION");
                let pipeline = self.reference("pipeline")?;
                Command::Run {
                    pipeline,
                    groups: [self.tokens.number()?, self.tokens.number()?, self.tokens.number()?],
                }
            }
            "COPY" => {
                let from = self.reference("buffer")?;
                self.tokens.expect("TO")?;
                Command::Copy { from, to: self.reference("buffer")? }
            }
            "EXPECT" => self.expectation()?,
            _ => return self.tokens.unsupported(keyword),
        };
        self.script.commands.push((start..self.tokens.last.end, command));
        Ok(())
    }

    fn tolerances(&mut self) -> Vec<Tolerance> {
        if self.tokens.eat("TOLERANCE") { Tolerance::list(&mut self.tokens) } else { Vec::new() }
    }

    fn expectation(&mut self) -> Parsed<Command> {
        let buffer = self.reference("buffer")?;
        match self.tokens.word("`IDX` or `EQ_BUFFER`")? {
            "IDX" => {}
            "EQ_BUFFER" => {
                return Ok(Command::ExpectAlike {
                    buffers: [buffer, self.reference("buffer")?],
                    limit: None,
                });
            }
            "RMSE_BUFFER" => {
                let buffers = [buffer, self.reference("buffer")?];
                return Ok(Command::ExpectAlike { buffers, limit: Some(self.tokens.named("TOLERANCE")?) });
            }
            other => return self.tokens.unsupported(other),
        }
        let offset: u32 = self.tokens.number()?;
        if let Some(row) = self.tokens.next_if(|word| word.parse().ok()) {
            let size =
                if self.tokens.eat("SIZE") { [self.tokens.number()?, self.tokens.number()?] } else { [1; 2] };
            let channels =
                if self.tokens.eat("EQ_RGB") { 3 } else { self.tokens.expect("EQ_RGBA").map(|()| 4)? };
            let colour = (0..channels).map(|_| self.tokens.number()).collect::<Parsed<_>>()?;
            return Ok(Command::ExpectColour {
                buffer,
                corner: [offset, row],
                size,
                colour,
                tolerances: self.tolerances(),
            });
        }
        let (tolerances, format) = (self.tolerances(), self.script.buffers[buffer].format);
        let passes: &[_] = match self.tokens.word("a comparison")? {
            "EQ" => &[Equal],
            "NE" => &[Less, Greater],
            "LT" => &[Less],
            "LE" => &[Less, Equal],
            "GT" => &[Greater],
            "GE" => &[Greater, Equal],
            other => return self.tokens.unsupported(other),
        };
        let values = format.values(&mut self.tokens)?;
        Ok(Command::Expect(Expectation {
            buffer,
            format,
            offset: offset as usize,
            passes,
            tolerances,
            values,
        }))
    }
}
