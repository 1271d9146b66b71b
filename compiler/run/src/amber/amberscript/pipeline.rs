//! AmberScript's pipelines.

use lanescope_cpu::SUBGROUP_SIZES;
use lanescope_raster::{Blend, DepthBias, DepthState, State, Viewport};
use lanescope_resources::Binding;

use super::{Parsed, Parser};
use crate::amber::data::Format;
use crate::amber::tokens::Tokens;
use crate::amber::{Attached, Bound, Buffer, Pipeline, Role, VertexData, names};

impl Parser<'_> {
    pub(super) fn pipeline(&mut self, is_derived: bool) -> Parsed {
        let is_graphics = !is_derived && self.tokens.one_of(&[("compute", false), ("graphics", true)])?;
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
        while let Some(keyword) = self.tokens.within_block()? {
            let tokens = &mut self.tokens;
            match keyword {
                "ATTACH" => self.attach(&mut pipeline)?,
                "BIND" => self.bind(&mut pipeline)?,
                "SUBGROUP" => self.subgroup(&mut pipeline)?,
                "VERTEX_DATA" => self.vertex_data(&mut pipeline)?,
                "INDEX_DATA" => pipeline.bind(vec![Bound::new(self.reference("buffer")?, Role::Indices)]),
                "FRAMEBUFFER_SIZE" => pipeline.size = tokens.pair()?,
                "VIEWPORT" => pipeline.state.viewport = Some(viewport(tokens)?),
                "POLYGON_MODE" => pipeline.state.polygon_mode = tokens.one_of(names::POLYGON_MODES)?,
                "PATCH_CONTROL_POINTS" => pipeline.patch_vertices = tokens.number()?,
                "DEPTH" => depth(tokens, &mut pipeline.state.depth)?,
                "STENCIL" => stencil(tokens, &mut pipeline.state)?,
                "BLEND" => blend(tokens, &mut pipeline.state.blend)?,
                "SHADER_OPTIMIZATION" | "COMPILE_OPTIONS" => while tokens.within_block()?.is_some() {},
                _ => return tokens.unsupported(keyword),
            }
            self.tokens.end_line()?;
        }
        if is_graphics && !pipeline.bound.iter().any(|bound| matches!(bound.role, Role::Colour(_))) {
            let buffer = self.default_buffer("framebuffer", "B8G8R8A8_UNORM");
            pipeline.bound.push(Bound::new(buffer, Role::Colour(0)));
        }
        if is_graphics && pipeline.buffer_as(Role::DepthStencil).is_none() {
            let buffer = self.default_buffer("depth_buffer", "D32_SFLOAT_S8_UINT");
            pipeline.bound.push(Bound::new(buffer, Role::DepthStencil));
        }
        self.script.pipelines.push(pipeline);
        Ok(())
    }

    /// An attachment that all pipelines share if they bind none.
    fn default_buffer(&mut self, name: &'static str, format: &str) -> usize {
        *self.names.entry(("buffer", name)).or_insert_with(|| {
            self.script
                .buffers
                .push(Buffer::new(name.into(), Format::of_vulkan(format).expect("it is a format")));
            self.script.buffers.len() - 1
        })
    }

    fn attach(&mut self, pipeline: &mut Pipeline) -> Parsed {
        let shader = self.reference("shader")?;
        let given = self.tokens.eat("TYPE").then(|| self.tokens.one_of(names::STAGES)).transpose()?;
        let Some(stage) = given.or(self.script.shaders[shader].stage) else {
            return self.tokens.fault("a `multi` shader needs a `TYPE` after this");
        };
        let mut attached = Attached::new(shader, stage);
        while let Some(keyword) = self.tokens.on_line() {
            match keyword {
                "ENTRY_POINT" => attached.entry = Some(self.tokens.word("a name")?.into()),
                "SPECIALIZE" => {
                    let id = self.tokens.number()?;
                    self.tokens.expect("AS")?;
                    self.tokens.word("a type")?;
                    attached.specializations.push((id, self.tokens.word("a value")?.into()));
                }
                _ => return self.tokens.unsupported(keyword),
            }
        }
        pipeline.shaders.retain(|other| other.stage != stage);
        pipeline.shaders.push(attached);
        Ok(())
    }

    /// Subgroups are always as full as they can be, and all of one size.
    fn subgroup(&mut self, pipeline: &mut Pipeline) -> Parsed {
        let (shader, mut size) = (self.reference("shader")?, None);
        while let Some(keyword) = self.tokens.within_block()? {
            match keyword {
                "FULLY_POPULATED" | "VARYING_SIZE" => _ = self.tokens.one_of(names::SWITCHES)?,
                "REQUIRED_SIZE" if self.tokens.eat("MIN") => size = Some(*SUBGROUP_SIZES.start()),
                "REQUIRED_SIZE" if self.tokens.eat("MAX") => size = Some(*SUBGROUP_SIZES.end()),
                "REQUIRED_SIZE" => size = Some(self.tokens.number()?),
                _ => return self.tokens.unsupported(keyword),
            }
        }
        let own = pipeline.shaders.iter_mut().filter(|attached| attached.shader == shader);
        own.for_each(|attached| attached.subgroup_size = size.or(attached.subgroup_size));
        Ok(())
    }

    fn vertex_data(&mut self, pipeline: &mut Pipeline) -> Parsed {
        let (buffer, location) = (self.reference("buffer")?, self.tokens.named("LOCATION")?);
        let format = self.script.buffers[buffer].format.clone();
        let mut data = VertexData { buffer, location, format, offset: 0, stride: 0, is_per_instance: false };
        while let Some(keyword) = self.tokens.on_line() {
            match keyword {
                "RATE" => {
                    data.is_per_instance = self.tokens.one_of(&[("vertex", false), ("instance", true)])?
                }
                "OFFSET" => data.offset = self.tokens.number::<u32>()? as usize,
                "STRIDE" => data.stride = self.tokens.number::<u32>()? as usize,
                "FORMAT" => {
                    let name = self.tokens.word("a format")?;
                    data.format =
                        Format::of_amberscript(name).map_or_else(|| self.tokens.unsupported(name), Ok)?;
                }
                _ => return self.tokens.unsupported(keyword),
            }
        }
        if data.stride == 0 {
            data.stride = data.format.bytes;
        }
        pipeline.attributes.retain(|other| other.location != location);
        pipeline.attributes.push(data);
        Ok(())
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
        let sampler = self.tokens.eat("SAMPLER").then(|| self.reference("sampler")).transpose()?;
        let mut binding =
            || Ok(Binding::new(self.tokens.named("DESCRIPTOR_SET")?, self.tokens.named("BINDING")?));
        let first = match usage {
            "push_constant" => Role::PushConstants,
            "depth_stencil" => Role::DepthStencil,
            "resolve" => {
                Role::Resolve(pipeline.bound.iter().filter(|it| matches!(it.role, Role::Resolve(_))).count())
            }
            "sampler" | "storage" | "uniform" | "storage_dynamic" | "uniform_dynamic" => {
                Role::Buffer(binding()?)
            }
            "storage_image" | "sampled_image" | "combined_image_sampler" => Role::Image(binding()?),
            "storage_texel_buffer" | "uniform_texel_buffer" => Role::Image(binding()?),
            "color" => Role::Colour(self.tokens.named("LOCATION")?),
            _ => return self.tokens.unsupported(usage),
        };
        let (mut bound, is_texel_buffer) = (Vec::new(), usage.ends_with("texel_buffer"));
        for (element, thing) in (0..).zip(things) {
            let role = match first {
                Role::Buffer(binding) => Role::Buffer(Binding { element, ..binding }),
                Role::Image(binding) => Role::Image(Binding { element, ..binding }),
                other => other,
            };
            if let (Role::Buffer(binding) | Role::Image(binding), Some(sampler)) =
                (role, if kind == "sampler" { Some(thing) } else { sampler })
            {
                pipeline.samplers.push((binding, self.samplers[sampler]));
            }
            bound.extend((kind == "buffer").then(|| Bound { is_texel_buffer, ..Bound::new(thing, role) }));
        }
        while let Some(keyword) = self.tokens.on_line() {
            if keyword == "BASE_MIP_LEVEL" {
                let level = self.tokens.number()?;
                if bound.iter().any(|bound| level >= self.script.buffers[bound.buffer].levels) {
                    return self.tokens.fault("the image has no such level");
                }
                bound.iter_mut().for_each(|bound| bound.level = level);
                continue;
            }
            for bound in &mut bound {
                match keyword {
                    "OFFSET" | "DESCRIPTOR_OFFSET" => bound.offset += self.tokens.number::<u32>()? as usize,
                    "DESCRIPTOR_RANGE" => bound.size = self.tokens.number::<i64>()?.try_into().ok(),
                    _ => return self.tokens.unsupported(keyword),
                }
            }
        }
        pipeline.bind(bound);
        Ok(())
    }
}

impl Pipeline {
    /// Each replaces what had its role.
    fn bind(&mut self, bound: Vec<Bound>) {
        self.bound.retain(|old| bound.iter().all(|new| new.role != old.role));
        self.bound.extend(bound);
    }
}

fn viewport(tokens: &mut Tokens<'_>) -> Parsed<Viewport> {
    let origin = tokens.pair()?;
    tokens.expect("SIZE")?;
    let mut viewport = Viewport { origin, size: tokens.pair()?, depths: [0.0, 1.0] };
    while let Some(keyword) = tokens.on_line() {
        match keyword {
            "MIN_DEPTH" => viewport.depths[0] = tokens.number()?,
            "MAX_DEPTH" => viewport.depths[1] = tokens.number()?,
            _ => return tokens.unsupported(keyword),
        }
    }
    Ok(viewport)
}

fn depth(tokens: &mut Tokens<'_>, depth: &mut DepthState) -> Parsed {
    while let Some(keyword) = tokens.within_block()? {
        match keyword {
            "TEST" => depth.tests = tokens.one_of(names::SWITCHES)?,
            "WRITE" => depth.writes = tokens.one_of(names::SWITCHES)?,
            "CLAMP" => depth.clamps = tokens.one_of(names::SWITCHES)?,
            "COMPARE_OP" => depth.compare = tokens.one_of(names::COMPARISONS)?,
            // AmberScript cannot turn their test on.
            "BOUNDS" => depth.bounds = [tokens.named("min")?, tokens.named("max")?],
            "BIAS" => {
                let [constant, clamp, slope] =
                    [tokens.named("constant")?, tokens.named("clamp")?, tokens.named("slope")?];
                depth.bias = DepthBias { is_enabled: true, constant, slope, clamp };
            }
            _ => return tokens.unsupported(keyword),
        }
    }
    Ok(())
}

fn stencil(tokens: &mut Tokens<'_>, state: &mut State) -> Parsed {
    let [first, last] = tokens.one_of(&[("front", [0, 0]), ("back", [1, 1]), ("front_and_back", [0, 1])])?;
    let mut face = state.stencil[first];
    while let Some(keyword) = tokens.within_block()? {
        match keyword {
            "TEST" => state.tests_stencil = tokens.one_of(names::SWITCHES)?,
            "FAIL_OP" => face.fail = tokens.one_of(names::STENCIL_OPS)?,
            "PASS_OP" => face.pass = tokens.one_of(names::STENCIL_OPS)?,
            "DEPTH_FAIL_OP" => face.depth_fail = tokens.one_of(names::STENCIL_OPS)?,
            "COMPARE_OP" => face.compare = tokens.one_of(names::COMPARISONS)?,
            "COMPARE_MASK" => face.compare_mask = tokens.number()?,
            "WRITE_MASK" => face.write_mask = tokens.number()?,
            "REFERENCE" => face.reference = tokens.number()?,
            _ => return tokens.unsupported(keyword),
        }
    }
    state.stencil[first..=last].fill(face);
    Ok(())
}

fn blend(tokens: &mut Tokens<'_>, blend: &mut Blend) -> Parsed {
    blend.is_enabled = true;
    while let Some(keyword) = tokens.within_block()? {
        let equation = if keyword.contains("ALPHA") { &mut blend.alpha } else { &mut blend.colour };
        match keyword {
            "SRC_COLOR_FACTOR" | "SRC_ALPHA_FACTOR" => {
                equation.source = tokens.one_of(names::BLEND_FACTORS)?
            }
            "DST_COLOR_FACTOR" | "DST_ALPHA_FACTOR" => {
                equation.destination = tokens.one_of(names::BLEND_FACTORS)?
            }
            "COLOR_OP" | "ALPHA_OP" => equation.op = tokens.one_of(names::BLEND_OPS)?,
            _ => return tokens.unsupported(keyword),
        }
    }
    Ok(())
}
