//! Reads AmberScript: its shaders and commands here, and its `resources` and each `pipeline` beside.

mod pipeline;
mod resources;

use std::cmp::Ordering::{Equal, Greater, Less};
use std::path::PathBuf;

use lanescope_resources::Sampler;
use rustc_hash::FxHashMap;

use super::data::{DataType, Tolerance};
use super::tokens::Tokens;
use super::{
    ClearValues, Command, Expectation, Fault, Likeness, Probe, Script, Shape, Source, SourceText,
    from_hexadecimal, names,
};

type Parsed<T = ()> = Result<T, Fault>;

struct Parser<'a> {
    text: &'a str,
    tokens: Tokens<'a>,
    script: &'a mut Script,
    /// By kind and name, the index of each thing that is declared.
    names: FxHashMap<(&'static str, &'a str), usize>,
    samplers: Vec<Sampler>,
    structures: Vec<DataType>,
    /// By pipeline.
    clear_values: FxHashMap<usize, ClearValues>,
}

pub(super) fn parse(text: &str, script: &mut Script) -> Parsed {
    let (names, samplers, structures, clear_values) = Default::default();
    let mut parser =
        Parser { text, tokens: Tokens::new(text), script, names, samplers, structures, clear_values };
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

    fn file(&mut self) -> Parsed<PathBuf> {
        Ok(self.script.path.with_file_name(self.tokens.word("a file")?.trim_matches('"')))
    }

    fn statement(&mut self, keyword: &str) -> Parsed {
        match keyword {
            "SHADER" => self.shader()?,
            "BUFFER" | "IMAGE" => self.buffer(keyword == "IMAGE")?,
            "STRUCT" => self.structure()?,
            "VIRTUAL_FILE" => {
                let file = (self.tokens.word("a file")?.trim_matches('"').into(), self.text_block()?);
                self.script.virtual_files.push(file);
            }
            "SAMPLER" => self.sampler()?,
            "PIPELINE" | "DERIVE_PIPELINE" => self.pipeline(keyword != "PIPELINE")?,
            "DEVICE_EXTENSION" if self.tokens.eat("VK_EXT_depth_range_unrestricted") => {
                self.script.has_unrestricted_depths = true
            }
            "DEVICE_FEATURE" | "DEVICE_EXTENSION" | "DEVICE_PROPERTY" | "INSTANCE_EXTENSION" | "SET" => {
                while self.tokens.on_line().is_some() {}
            }
            "REPEAT" => {
                let (at, times, first) =
                    (self.tokens.last.clone(), self.tokens.number()?, self.script.commands.len());
                while let Some(keyword) = self.tokens.within_block()? {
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

    /// The lines after this one, up to `END`.
    fn text_block(&mut self) -> Parsed<std::ops::Range<usize>> {
        self.tokens.end_line()?;
        let lines = self.tokens.lines_until(|line| line.split_whitespace().next() == Some("END"));
        self.tokens.within_block().map(|_| lines)
    }

    fn shader(&mut self) -> Parsed {
        let stage = if self.tokens.eat("multi") { None } else { Some(self.tokens.one_of(names::STAGES)?) };
        let name = self.declare("shader", self.script.shaders.len())?.into();
        let language = self.tokens.word("a language")?;
        let suffix = match (language, stage) {
            ("GLSL" | "PASSTHROUGH", Some(stage)) => stage.name(),
            ("SPIRV-ASM", _) => "spvasm",
            ("SPIRV-HEX" | "SPIRV-BIN", _) => "spv",
            _ => return self.tokens.unsupported(language),
        };
        if self.tokens.eat("TARGET_ENV") {
            self.tokens.word("an environment")?;
        }
        let text = match language {
            "PASSTHROUGH" => SourceText::PassThrough,
            _ if self.tokens.eat("FILE") || self.tokens.eat("VIRTUAL_FILE") => SourceText::File(self.file()?),
            "SPIRV-HEX" => from_hexadecimal(self.text, self.text_block()?)?,
            _ => SourceText::Within(self.text_block()?),
        };
        self.script.shaders.push(Source { name, stage, suffix, text });
        Ok(())
    }

    fn command(&mut self, keyword: &str) -> Parsed {
        let start = self.tokens.last.start;
        let command = match keyword {
            "RUN" => self.run()?,
            "COPY" => {
                let from = self.reference("buffer")?;
                self.tokens.expect("TO")?;
                Command::Copy { from, to: self.reference("buffer")? }
            }
            "CLEAR" | "CLEAR_COLOR" | "CLEAR_DEPTH" | "CLEAR_STENCIL" => {
                let pipeline = self.reference("pipeline")?;
                let (values, tokens) = (self.clear_values.entry(pipeline).or_default(), &mut self.tokens);
                match keyword {
                    "CLEAR" => Command::Clear { pipeline, values: *values },
                    "CLEAR_DEPTH" => return tokens.number().map(|depth| values.depth = depth),
                    "CLEAR_STENCIL" => return tokens.number().map(|stencil| values.stencil = stencil),
                    _ => {
                        let mut channels = values.colour.iter_mut();
                        return channels
                            .try_for_each(|channel| tokens.number::<f32>().map(|it| *channel = it / 255.0));
                    }
                }
            }
            "EXPECT" => self.expectation()?,
            _ => return self.tokens.unsupported(keyword),
        };
        self.script.commands.push((start..self.tokens.last.end, command));
        Ok(())
    }

    fn run(&mut self) -> Parsed<Command> {
        self.tokens.eat("TIMED_EXECUTION");
        let (pipeline, tokens) = (self.reference("pipeline")?, &mut self.tokens);
        let shape = match tokens.next_if(|word| word.strip_prefix("DRAW_")) {
            None => {
                return Ok(Command::Run {
                    pipeline,
                    groups: [tokens.number()?, tokens.number()?, tokens.number()?],
                });
            }
            Some("ARRAY") => {
                tokens.expect("AS")?;
                let (topology, is_indexed) = (tokens.one_of(names::TOPOLOGIES)?, tokens.eat("INDEXED"));
                let (mut first, mut count, mut first_instance, mut instances) = (0, None, 0u32, 1);
                while let Some(keyword) = tokens.on_line() {
                    match keyword {
                        "START_IDX" => first = tokens.number()?,
                        "COUNT" => count = Some(tokens.number()?),
                        "START_INSTANCE" => first_instance = tokens.number()?,
                        "INSTANCE_COUNT" => instances = tokens.number()?,
                        _ => return tokens.unsupported(keyword),
                    }
                }
                let instances = first_instance..first_instance.saturating_add(instances);
                Shape::Arrays { topology, is_indexed, first, count, instances }
            }
            Some(kind) => {
                let mut pair_after = |keyword| tokens.expect(keyword).and_then(|()| tokens.pair());
                let [corner, size] =
                    self.script.pipelines[pipeline].in_clip_space(pair_after("POS")?, pair_after("SIZE")?);
                match kind {
                    "GRID" => {
                        Shape::Grid { corner, size, cells: pair_after("CELLS")?.map(|count| count as u32) }
                    }
                    _ => Shape::Rectangle { corner, size, is_patch: false },
                }
            }
        };
        Ok(Command::Draw { pipeline, shape })
    }

    fn tolerances(&mut self) -> Vec<Tolerance> {
        if self.tokens.eat("TOLERANCE") { Tolerance::list(&mut self.tokens) } else { Vec::new() }
    }

    fn expectation(&mut self) -> Parsed<Command> {
        let buffer = self.reference("buffer")?;
        let likeness: Option<fn(f64) -> Likeness> = match self.tokens.word("`IDX` or `EQ_BUFFER`")? {
            "IDX" => None,
            "EQ_BUFFER" => {
                return Ok(Command::ExpectAlike {
                    buffers: [buffer, self.reference("buffer")?],
                    likeness: Likeness::Equal,
                });
            }
            "RMSE_BUFFER" => Some(Likeness::RootMeanSquare),
            "EQ_HISTOGRAM_EMD_BUFFER" => Some(Likeness::Histogram),
            other => return self.tokens.unsupported(other),
        };
        if let Some(likeness) = likeness {
            let buffers = [buffer, self.reference("buffer")?];
            return Ok(Command::ExpectAlike { buffers, likeness: likeness(self.tokens.named("TOLERANCE")?) });
        }
        let offset: u32 = self.tokens.number()?;
        if let Some(row) = self.tokens.next_if(|word| word.parse().ok()) {
            let size = if self.tokens.eat("SIZE") { self.tokens.pair()? } else { [1; 2] };
            let channels =
                if self.tokens.eat("EQ_RGB") { 3 } else { self.tokens.expect("EQ_RGBA").map(|()| 4)? };
            let colour = (0..channels).map(|_| self.tokens.number()).collect::<Parsed<_>>()?;
            let (corner, tolerances) = ([offset, row], self.tolerances());
            return Ok(Command::ExpectColour(Probe {
                buffer,
                corner,
                size,
                colour,
                unit: 255.0,
                tolerances,
            }));
        }
        let (tolerances, format) = (self.tolerances(), self.script.buffers[buffer].format.clone());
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
