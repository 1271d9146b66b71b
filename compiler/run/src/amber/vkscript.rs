//! Reads VkScript, which has one pipeline, and buffers that its commands make as they go.

use std::cmp::Ordering::{Equal, Greater, Less};

use lanescope_ir::{Scalar, Stage};
use lanescope_raster::{State, Topology};
use lanescope_resources::Binding;

use super::data::{Format, MAX_BYTES, Tolerance};
use super::tokens::Tokens;
use super::{
    Attached, Bound, Buffer, ClearValues, Command, Expectation, Fault, Pipeline, Probe, Role, Script, Shape,
    Source, SourceText, VertexData, from_hexadecimal, names,
};

struct Parser<'a> {
    text: &'a str,
    tokens: Tokens<'a>,
    script: &'a mut Script,
    /// As the commands so far have left it.
    pipeline: Pipeline,
    clear_values: ClearValues,
    tolerances: Vec<Tolerance>,
}

/// The first of the script's buffers.
const FRAMEBUFFER: usize = 0;

pub(super) fn parse(text: &str, script: &mut Script) -> Result<(), Fault> {
    let (pipeline, clear_values, tolerances) = Default::default();
    let mut parser = Parser { text, tokens: Tokens::new(text), script, pipeline, clear_values, tolerances };
    parser.buffer(Role::Colour(0), "framebuffer".into());
    parser.script.buffers[FRAMEBUFFER].format = Format::of_vulkan("B8G8R8A8_UNORM").expect("it is a format");
    while let Some(word) = parser.tokens.anywhere() {
        let start = parser.tokens.last.start;
        if word.starts_with('[') {
            parser.section(word)?;
        } else if let Some(command) = parser.command(word)? {
            parser.script.commands.push((start..parser.tokens.last.end, command));
            parser.tokens.end_line()?;
        }
    }
    Ok(())
}

fn stage_named(words: &str) -> Option<Stage> {
    names::STAGES.iter().find(|row| row.0 == words.replace(' ', "_")).map(|row| row.1)
}

impl<'a> Parser<'a> {
    fn section(&mut self, first: &str) -> Result<(), Fault> {
        let words = [first].into_iter().chain(std::iter::from_fn(|| self.tokens.on_line()));
        let title = words.collect::<Vec<_>>().join(" ");
        let is_title = |line: &str| line.starts_with('[') && !line.starts_with("[[") && line.ends_with(']');
        let (stage, language) = match title.trim_matches(['[', ']']) {
            "test" => return Ok(()),
            "require" => return self.requirements(),
            "indices" => return self.indices(),
            "vertex data" => return self.vertex_data(),
            "comment" => {
                self.tokens.lines_until(is_title);
                return Ok(());
            }
            other => {
                match other.split_once(" shader").and_then(|(stage, rest)| Some((stage_named(stage)?, rest)))
                {
                    Some(known) => known,
                    None => return self.tokens.unsupported(&title),
                }
            }
        };
        let (suffix, text) = match language {
            "" => (stage.name(), SourceText::Within(self.tokens.lines_until(is_title))),
            " passthrough" => (stage.name(), SourceText::PassThrough),
            " spirv" => ("spvasm", SourceText::Within(self.tokens.lines_until(is_title))),
            " spirv hex" => ("spv", from_hexadecimal(self.text, self.tokens.lines_until(is_title))?),
            _ => return self.tokens.unsupported(&title),
        };
        let number = self.script.shaders.len();
        self.pipeline.shaders.retain(|other| other.stage != stage);
        self.pipeline.shaders.push(Attached::new(number, stage));
        self.script.shaders.push(Source {
            name: format!("shader{number}"),
            stage: Some(stage),
            suffix,
            text,
        });
        Ok(())
    }

    /// The next word, unless it starts another section.
    fn within_section(&mut self) -> Option<&'a str> {
        self.tokens
            .clone()
            .anywhere()
            .filter(|word| !word.starts_with('['))
            .and_then(|_| self.tokens.anywhere())
    }

    fn requirements(&mut self) -> Result<(), Fault> {
        while let Some(word) = self.within_section() {
            match word {
                "framebuffer" | "depthstencil" => {
                    let role = if word == "framebuffer" { Role::Colour(0) } else { Role::DepthStencil };
                    let (buffer, name) = (self.buffer(role, word.into()), self.tokens.word("a format")?);
                    self.script.buffers[buffer].format =
                        Format::of_vulkan(name).map_or_else(|| self.tokens.unsupported(name), Ok)?;
                }
                "fbsize" => self.pipeline.size = self.tokens.pair()?,
                _ => self.script.has_unrestricted_depths |= word == "VK_EXT_depth_range_unrestricted",
            }
        }
        Ok(())
    }

    fn indices(&mut self) -> Result<(), Fault> {
        let (buffer, format, mut values) =
            (self.buffer(Role::Indices, "indices".into()), Format::new(Scalar::I32, (1, 1)), Vec::new());
        while let Some(word) = self.within_section() {
            values.push(format.value(&self.tokens, word, 0)?);
        }
        (self.script.buffers[buffer].bytes, self.script.buffers[buffer].format) =
            (format.pack(values.into_iter()), format);
        Ok(())
    }

    /// A line of `LOCATION/FORMAT`, and then a row for each vertex.
    fn vertex_data(&mut self) -> Result<(), Fault> {
        let (mut columns, mut next) = (Vec::new(), self.within_section());
        while let Some(header) = next {
            let column = header.split_once('/').and_then(|(location, format)| {
                Some((
                    location.parse::<u32>().ok()?,
                    Format::of_vulkan(format).or_else(|| opengl_format(format))?,
                    Vec::new(),
                ))
            });
            columns.push(column.map_or_else(|| self.tokens.unsupported(header), Ok)?);
            next = self.tokens.on_line();
        }
        'rows: while !columns.is_empty() {
            for (_, format, values) in &mut columns {
                for component in 0..format.components() {
                    let Some(word) = self.within_section() else { break 'rows };
                    values.push(format.value(&self.tokens, word, component)?);
                }
            }
        }
        for (location, format, values) in columns {
            let (buffer, bytes, stride) =
                (self.script.buffers.len(), format.pack(values.into_iter()), format.bytes);
            self.script
                .buffers
                .push(Buffer { bytes, ..Buffer::new(format!("attribute {location}"), format.clone()) });
            self.pipeline.attributes.push(VertexData {
                buffer,
                location,
                format,
                offset: 0,
                stride,
                is_per_instance: false,
            });
        }
        Ok(())
    }

    /// The pipeline as it is now, for its compute shader or for its other stages.
    fn snapshot(&mut self, is_compute: bool) -> usize {
        let mut pipeline = self.pipeline.clone();
        pipeline.shaders.retain(|attached| (attached.stage == Stage::Compute) == is_compute);
        self.script.pipelines.push(pipeline);
        self.script.pipelines.len() - 1
    }

    fn buffer(&mut self, role: Role, name: String) -> usize {
        if let Some(buffer) = self.pipeline.buffer_as(role) {
            return buffer;
        }
        let buffer = self.script.buffers.len();
        self.script.buffers.push(Buffer::new(name, Format::bytes()));
        self.pipeline.bound.push(Bound::new(buffer, role));
        buffer
    }

    /// `BINDING`, or `SET:BINDING`.
    fn bound_buffer(&mut self) -> Result<usize, Fault> {
        let word = self.tokens.word("a binding")?;
        let (set, binding) = word.split_once(':').unwrap_or(("0", word));
        match set.parse().ok().zip(binding.parse().ok()) {
            Some((set, binding)) => {
                Ok(self.buffer(Role::Buffer(Binding::new(set, binding)), format!("{set}:{binding}")))
            }
            None => self.tokens.fault(format!("`{word}` is no binding")),
        }
    }

    fn format(&mut self) -> Result<Format, Fault> {
        let name = self.tokens.word("a type")?;
        Format::of_glsl(name).map_or_else(|| self.tokens.unsupported(name), Ok)
    }

    fn offset(&mut self) -> Result<usize, Fault> {
        let offset = self.tokens.number()?;
        if offset <= MAX_BYTES {
            Ok(offset)
        } else {
            self.tokens.fault(format!("a buffer holds up to {} GiB", MAX_BYTES >> 30))
        }
    }

    fn write(&mut self, buffer: usize, is_std140: bool) -> Result<Command, Fault> {
        let (format, offset) = (self.format()?, self.offset()?);
        let format = if is_std140 { format.in_std140(false) } else { format };
        let values = format.values(&mut self.tokens)?;
        // What follows a last vector of three is not its to write.
        let mut bytes = format.pack(values.iter().map(|value| value.0));
        bytes.truncate(format.end_of(values.len() - 1));
        Ok(Command::Write { buffer, offset, bytes })
    }

    fn command(&mut self, keyword: &str) -> Result<Option<Command>, Fault> {
        Ok(Some(match keyword {
            "ssbo" => {
                let buffer = self.bound_buffer()?;
                match self.tokens.eat("subdata") {
                    true => self.write(buffer, false)?,
                    false => Command::Write { buffer, offset: self.offset()?, bytes: Vec::new() },
                }
            }
            "uniform" => {
                let buffer = match self.tokens.eat("ubo") {
                    true => self.bound_buffer()?,
                    false => self.buffer(Role::PushConstants, "push constants".into()),
                };
                self.write(buffer, true)?
            }
            "tolerance" => {
                self.tolerances = Tolerance::list(&mut self.tokens);
                return Ok(None);
            }
            "compute" if !self.tokens.clone().eat("entrypoint") => {
                let groups = [self.tokens.number()?, self.tokens.number()?, self.tokens.number()?];
                Command::Run { pipeline: self.snapshot(true), groups }
            }
            "compute" | "vertex" | "fragment" | "geometry" | "tessellation" => {
                return self.entry_point(keyword).map(|()| None);
            }
            "clear" => match self.tokens.on_line() {
                None => Command::Clear { pipeline: self.snapshot(false), values: self.clear_values },
                Some(what) => return self.clear_value(what).map(|()| None),
            },
            "draw" => self.draw()?,
            "patch" => {
                self.tokens.expect("parameter")?;
                self.pipeline.patch_vertices = self.tokens.named("vertices")?;
                return Ok(None);
            }
            "probe" if self.tokens.eat("ssbo") => Command::Expect(self.probe()?),
            "probe" => self.probe_colour(false)?,
            "relative" => self.tokens.expect("probe").and_then(|()| self.probe_colour(true))?,
            "primitiveRestartEnable" => {
                self.pipeline.restarts = self.tokens.one_of(names::SWITCHES)?;
                return Ok(None);
            }
            _ => return set_state(&mut self.tokens, keyword, &mut self.pipeline.state).map(|()| None),
        }))
    }

    fn entry_point(&mut self, first: &str) -> Result<(), Fault> {
        let second = self.tokens.next_if(|word| (word != "entrypoint").then(|| format!(" {word}")));
        let stage = stage_named(&(first.to_owned() + &second.unwrap_or_default()));
        self.tokens.expect("entrypoint")?;
        let name = self.tokens.word("a name")?;
        self.pipeline
            .shaders
            .iter_mut()
            .filter(|it| Some(it.stage) == stage)
            .for_each(|it| it.entry = Some(name.into()));
        Ok(())
    }

    fn clear_value(&mut self, what: &str) -> Result<(), Fault> {
        let (values, tokens) = (&mut self.clear_values, &mut self.tokens);
        match what {
            "color" => {
                values.colour.iter_mut().try_for_each(|channel| tokens.number().map(|it| *channel = it))
            }
            "depth" => tokens.number().map(|depth| values.depth = depth),
            "stencil" => tokens.number().map(|stencil| values.stencil = stencil),
            _ => tokens.unsupported(what),
        }
    }

    fn draw(&mut self) -> Result<Command, Fault> {
        let (pipeline, tokens) = (self.snapshot(false), &mut self.tokens);
        let kind = tokens.word("`rect` or `arrays`")?;
        let modifiers = ["ortho", "patch", "indexed", "instanced"];
        let given: Vec<_> =
            std::iter::from_fn(|| tokens.next_if(|word| modifiers.contains(&word).then_some(word))).collect();
        let shape = match kind {
            "rect" => {
                let (mut area, is_patch) = ([tokens.pair()?, tokens.pair()?], given.contains(&"patch"));
                if given.contains(&"ortho") {
                    area = self.pipeline.in_clip_space(area[0], area[1]);
                }
                Shape::Rectangle { corner: area[0], size: area[1], is_patch }
            }
            "arrays" => {
                let (topology, [first, count]): (Topology, _) =
                    (tokens.one_of(names::TOPOLOGIES)?, tokens.pair()?);
                let instances = 0..tokens.next_if(|word| word.parse().ok()).unwrap_or(1);
                Shape::Arrays {
                    topology,
                    is_indexed: given.contains(&"indexed"),
                    first,
                    count: Some(count),
                    instances,
                }
            }
            _ => return tokens.unsupported(kind),
        };
        Ok(Command::Draw { pipeline, shape })
    }

    fn probe_colour(&mut self, is_relative: bool) -> Result<Command, Fault> {
        let (tokens, whole) = (&mut self.tokens, self.pipeline.size);
        let (is_whole, is_rectangle) = (tokens.eat("all"), tokens.eat("rect"));
        let channels = tokens.one_of(&[("rgb", 3), ("rgba", 4)])?;
        let mut pixels = || -> Result<[u32; 2], Fault> {
            let given: [f32; 2] = tokens.pair()?;
            Ok([0, 1].map(|axis| (given[axis] * if is_relative { whole[axis] as f32 } else { 1.0 }) as u32))
        };
        let (corner, size) = match (is_whole, is_rectangle) {
            (true, _) => ([0; 2], whole),
            (_, true) => (pixels()?, pixels()?),
            _ => (pixels()?, [1; 2]),
        };
        let colour = (0..channels).map(|_| tokens.number()).collect::<Result<_, _>>()?;
        let tolerances = self.tolerances.clone();
        Ok(Command::ExpectColour(Probe { buffer: FRAMEBUFFER, corner, size, colour, unit: 1.0, tolerances }))
    }

    fn probe(&mut self) -> Result<Expectation, Fault> {
        let (format, buffer, offset) = (self.format()?, self.bound_buffer()?, self.offset()?);
        let comparison = self.tokens.word("a comparison")?;
        let passes: &[_] = match comparison {
            "==" | "~=" => &[Equal],
            "!=" => &[Less, Greater],
            "<" => &[Less],
            "<=" => &[Less, Equal],
            ">" => &[Greater],
            ">=" => &[Greater, Equal],
            _ => return self.tokens.unsupported(comparison),
        };
        let tolerances = match comparison {
            "~=" if self.tolerances.is_empty() => vec![Tolerance::absolute(1e-6)],
            "~=" => self.tolerances.clone(),
            _ => Vec::new(),
        };
        let values = format.values(&mut self.tokens)?;
        Ok(Expectation { buffer, format, offset, passes, tolerances, values })
    }
}

/// Such as `ubyte/uvec4`.
fn opengl_format(name: &str) -> Option<Format> {
    let (stored, seen) = name.split_once('/')?;
    let scalar = match stored.trim_start_matches('u') {
        "half" => Scalar::F16,
        "float" => Scalar::F32,
        "double" => Scalar::F64,
        integer => {
            let bits = 8 << ["byte", "short", "int"].iter().position(|&known| known == integer)?;
            if stored.starts_with('u') { Scalar::int(bits) } else { Scalar::signed(bits) }
        }
    };
    Some(Format::new(scalar, (1, Format::of_glsl(seen)?.rows)))
}

/// A command that is named after a member of one of Vulkan's structures.
fn set_state(tokens: &mut Tokens<'_>, name: &str, state: &mut State) -> Result<(), Fault> {
    let State { depth, blend, .. } = state;
    let switch = match name {
        "depthClampEnable" => Some(&mut depth.clamps),
        "depthBiasEnable" => Some(&mut depth.bias.is_enabled),
        "depthTestEnable" => Some(&mut depth.tests),
        "depthWriteEnable" => Some(&mut depth.writes),
        "depthBoundsTestEnable" => Some(&mut depth.tests_bounds),
        "rasterizerDiscardEnable" => Some(&mut state.discards_primitives),
        "stencilTestEnable" => Some(&mut state.tests_stencil),
        "logicOpEnable" => Some(&mut blend.has_logic_op),
        "blendEnable" => Some(&mut blend.is_enabled),
        _ => None,
    };
    if let Some(switch) = switch {
        return tokens.one_of(names::SWITCHES).map(|is_on| *switch = is_on);
    }
    let face = &mut state.stencil[usize::from(name.starts_with("back."))];
    let equation = if name.to_lowercase().contains("alpha") { &mut blend.alpha } else { &mut blend.colour };
    let mut bits = |table: &[(&str, u8)]| {
        let mut all = tokens.one_of(table)?;
        while tokens.clone().on_line().is_some() {
            all |= tokens.one_of(table)?;
        }
        Ok(all)
    };
    match name.trim_start_matches("front.").trim_start_matches("back.") {
        "cullMode" => {
            let faces = bits(&[("none", 0), ("front_bit", 1), ("back_bit", 2), ("front_and_back", 3)])?;
            (state.culls_front, state.culls_back) = (faces & 1 != 0, faces & 2 != 0);
        }
        "colorWriteMask" => {
            blend.write_mask = bits(&[("r_bit", 1), ("g_bit", 2), ("b_bit", 4), ("a_bit", 8)])?
        }
        // Each draw names its own.
        "topology" => _ = tokens.one_of(names::TOPOLOGIES)?,
        "polygonMode" => state.polygon_mode = tokens.one_of(names::POLYGON_MODES)?,
        "frontFace" => {
            state.is_front_clockwise = tokens.one_of(&[("clockwise", true), ("counter_clockwise", false)])?
        }
        "lineWidth" => state.line_width = tokens.number()?,
        "logicOp" => {
            blend.logic_op = tokens.one_of(&names::LOGIC_OPS.split(' ').zip(0..).collect::<Vec<_>>())?
        }
        "depthBiasConstantFactor" => depth.bias.constant = tokens.number()?,
        "depthBiasClamp" => depth.bias.clamp = tokens.number()?,
        "depthBiasSlopeFactor" => depth.bias.slope = tokens.number()?,
        "minDepthBounds" => depth.bounds[0] = tokens.number()?,
        "maxDepthBounds" => depth.bounds[1] = tokens.number()?,
        "depthCompareOp" => depth.compare = tokens.one_of(names::COMPARISONS)?,
        "srcColorBlendFactor" | "srcAlphaBlendFactor" => {
            equation.source = tokens.one_of(names::BLEND_FACTORS)?
        }
        "dstColorBlendFactor" | "dstAlphaBlendFactor" => {
            equation.destination = tokens.one_of(names::BLEND_FACTORS)?
        }
        "colorBlendOp" | "alphaBlendOp" => equation.op = tokens.one_of(names::BLEND_OPS)?,
        "compareOp" => face.compare = tokens.one_of(names::COMPARISONS)?,
        "failOp" => face.fail = tokens.one_of(names::STENCIL_OPS)?,
        "passOp" => face.pass = tokens.one_of(names::STENCIL_OPS)?,
        "depthFailOp" => face.depth_fail = tokens.one_of(names::STENCIL_OPS)?,
        "compareMask" => face.compare_mask = tokens.number::<u32>()? as u8,
        "writeMask" => face.write_mask = tokens.number::<u32>()? as u8,
        "reference" => face.reference = tokens.number::<u32>()? as u8,
        _ => return tokens.unsupported(name),
    }
    Ok(())
}
