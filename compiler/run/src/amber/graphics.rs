//! A script's draws, and the attachments that they go to.

use lanescope_ir::layout::little_endian;
use lanescope_raster::record::Key;
use lanescope_raster::{Attribute, DepthBuffer, Draw, Framebuffer, Setting, Topology};
use lanescope_resources::{Encoding, Image, TexelFormat};

use super::data::MAX_BYTES;
use super::execute::Run;
use super::{Bound, Buffer, ClearValues, Pipeline, Role, Shape};
use crate::View;
use crate::graphics::{Context, Failure, Graphics};

impl Pipeline {
    fn attachments(&self) -> impl Iterator<Item = &Bound> {
        self.bound
            .iter()
            .filter(|bound| matches!(bound.role, Role::Colour(_) | Role::DepthStencil | Role::Resolve(_)))
    }
}

impl Buffer {
    /// The format of its depths, if it is no stencil alone.
    fn depth_format(&self) -> Option<TexelFormat> {
        self.format.texel.filter(|_| self.format.stencil != Some(0))
    }
}

/// The corners of a rectangle as a strip, or of a grid's triangles, in the order that Amber gives them.
fn corners(shape: &Shape) -> Result<Vec<[f32; 2]>, String> {
    match *shape {
        Shape::Rectangle { corner: [x, y], size: [width, height], .. } => {
            Ok(vec![[x, y + height], [x, y], [x + width, y + height], [x + width, y]])
        }
        Shape::Grid { cells: [columns, rows], .. }
            if u64::from(columns) * u64::from(rows) > MAX_BYTES as u64 / 48 =>
        {
            Err(format!("the grid's vertices take more than {} GiB", MAX_BYTES >> 30))
        }
        Shape::Grid { corner, size, cells } => {
            let line =
                |axis: usize, number: u32| corner[axis] + size[axis] / cells[axis] as f32 * number as f32;
            let cell = |(column, row)| {
                [[1, 1], [0, 1], [0, 0], [1, 1], [0, 0], [1, 0]]
                    .map(|[x, y]| [line(0, column + x), line(1, row + y)])
            };
            Ok((0..cells[1])
                .flat_map(|row| (0..cells[0]).map(move |column| (column, row)))
                .flat_map(cell)
                .collect())
        }
        Shape::Arrays { .. } => Ok(Vec::new()),
    }
}

impl<'a> Run<'a> {
    /// Gives each attachment the pipeline's size, and says how many samples they have.
    fn fit_attachments(&mut self, pipeline: &Pipeline) -> Result<u32, String> {
        let colours = pipeline.attachments().filter(|bound| matches!(bound.role, Role::Colour(_)));
        let samples = colours.map(|bound| self.buffers[bound.buffer].samples).max().unwrap_or(1);
        for bound in pipeline.attachments() {
            let buffer = &mut self.buffers[bound.buffer];
            let [width, height] = pipeline.size.map(|side| side.saturating_mul(1 << bound.level));
            Framebuffer::check([width, height], samples)?;
            buffer.samples = if matches!(bound.role, Role::Resolve(_)) { 1 } else { samples };
            buffer.extent = Some([width, height, 1]);
            let size = (width * height) as usize * buffer.samples as usize * buffer.format.bytes;
            if size > MAX_BYTES {
                return Err(format!("`{}` would take more than {} GiB", buffer.name, MAX_BYTES >> 30));
            }
            buffer.bytes.resize(if buffer.levels > 1 { size.max(buffer.bytes.len()) } else { size }, 0);
        }
        Ok(samples)
    }

    /// Lends `work` a copy of the attachments, and then keeps what it left there. Depths that it cannot see are left out.
    fn with_framebuffer(
        &mut self,
        pipeline: &Pipeline,
        has_depths: bool,
        work: impl FnOnce(&mut Self, &mut Framebuffer) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let mut target = Framebuffer {
            size: pipeline.size,
            samples: self.fit_attachments(pipeline)?,
            ..Framebuffer::default()
        };
        let mut colours = Vec::new();
        for bound in pipeline.attachments() {
            if let Role::Colour(location) = bound.role {
                let mut image = Image { levels: 1, ..self.buffers[bound.buffer].image(bound)? };
                image.bytes.truncate(image.level_bytes(0, lanescope_ir::Dim::D2).end);
                target.colours.push((location, image));
                colours.push(bound);
            }
        }
        let depth_stencil = pipeline.buffer_as(Role::DepthStencil).filter(|_| has_depths);
        if let Some(buffer) = depth_stencil.map(|buffer| &self.buffers[buffer]) {
            let count = (pipeline.size[0] * pipeline.size[1] * target.samples) as usize;
            let texels = || buffer.bytes.chunks(buffer.format.bytes).take(count);
            target.stencil = buffer.format.stencil.map(|byte| texels().map(|texel| texel[byte]).collect());
            target.depth = buffer.depth_format().map(|format| DepthBuffer {
                bits: Some(format.bits_of(0).min(32)).filter(|_| format.encoding != Encoding::Float),
                values: texels().map(|texel| format.unpack(texel)[0] as f32).collect(),
            });
        }

        work(self, &mut target)?;

        if let Some(buffer) = depth_stencil.map(|buffer| &mut self.buffers[buffer]) {
            let (format, size) = (buffer.depth_format(), buffer.format.bytes);
            for (texel, &depth) in
                buffer.bytes.chunks_mut(size).zip(target.depth.iter().flat_map(|it| &it.values))
            {
                format.into_iter().for_each(|format| format.pack([depth.into(), 0.0, 0.0, 0.0], texel));
            }
            for (texel, &stencil) in buffer.bytes.chunks_mut(size).zip(target.stencil.iter().flatten()) {
                texel[size - 1] = stencil;
            }
        }
        for (number, (bound, (_, image))) in colours.into_iter().zip(target.colours).enumerate() {
            let start = bound.range(&self.buffers[bound.buffer]).start;
            self.buffers[bound.buffer].bytes[start..]
                .iter_mut()
                .zip(&image.bytes)
                .for_each(|(to, from)| *to = *from);
            if let Some(buffer) =
                pipeline.buffer_as(Role::Resolve(number)).map(|buffer| &mut self.buffers[buffer])
            {
                let format = buffer.format.texel.unwrap_or(image.format);
                buffer.bytes = image.resolved().converted(format).bytes;
            }
        }
        Ok(())
    }

    pub(super) fn clear(&mut self, pipeline: &Pipeline, values: ClearValues) -> Result<(), Failure> {
        self.with_framebuffer(pipeline, true, |_, target| {
            for (_, image) in &mut target.colours {
                // Amber gives the bits of floats even to an attachment of integers.
                let (format, mut texel) = (image.format, vec![0; image.format.size()]);
                let channel = |it: f32| if format.is_integer() { it.to_bits().into() } else { f64::from(it) };
                format.pack(values.colour.map(channel), &mut texel);
                image.bytes = texel.repeat(image.bytes.len() / texel.len());
            }
            target.depth.iter_mut().for_each(|depth| depth.values.fill(values.depth));
            target.stencil.iter_mut().for_each(|stencil| stencil.fill(values.stencil));
            Ok(())
        })
    }

    pub(super) fn draw(&mut self, pipeline: &'a Pipeline, shape: &Shape) -> Result<(), Failure> {
        let mut state = pipeline.state.clone();
        state.depth.is_unrestricted = self.script.has_unrestricted_depths;
        let has_depths = state.depth.tests || state.depth.tests_bounds || state.tests_stencil;
        self.with_framebuffer(pipeline, has_depths, |run, target| {
            let patch_vertices = if matches!(shape, Shape::Rectangle { is_patch: true, .. }) {
                4
            } else {
                pipeline.patch_vertices
            };
            let key = (
                &pipeline.shaders[..],
                Setting { samples: target.samples, patch_vertices, ..Setting::default() },
            );
            let known = run.pipelines.iter().position(|known| known.0 == key).unwrap_or(run.pipelines.len());
            if known == run.pipelines.len() {
                let stages: Vec<_> = pipeline.shaders.iter().map(|attached| run.shader(attached)).collect();
                run.pipelines.push((
                    key,
                    Graphics::new(run.db, &stages, run.settings.engine, (key.1, &View::Colour))?.0,
                ));
            }
            let given = run.resources(pipeline)?;
            let (mut left, positions) = (
                given.clone(),
                corners(shape)?.as_flattened().iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>(),
            );
            let indices = pipeline.buffer_as(Role::Indices).map(|buffer| &run.buffers[buffer]);
            let width = indices.map_or(4, |buffer| usize::from(buffer.format.scalar(0).bits / 8));
            let indices: Option<Vec<_>> =
                indices.map(|it| it.bytes.chunks(width).map(|it| little_endian(it) as u32).collect());
            let draw = Draw {
                restart: pipeline.restarts.then_some(u32::MAX >> (32 - 8 * width.min(4))),
                ..describe(pipeline, shape, &run.buffers, &positions, indices.as_deref())?
            };
            let (workers, max_steps) = (run.settings.workers, run.settings.max_steps);
            let context = &mut Context {
                resources: &mut left,
                workers,
                max_steps,
                host: run.host,
                is_cancelled: &|| false,
            };
            run.pipelines[known].1.draw(&state, &draw, target, context)?;
            run.take_back(pipeline, [&given, &left]);
            Ok(())
        })
    }
}

fn describe<'a>(
    pipeline: &Pipeline,
    shape: &Shape,
    buffers: &'a [Buffer],
    positions: &'a [u8],
    indices: Option<&'a [u32]>,
) -> Result<Draw<'a>, String> {
    let Shape::Arrays { topology, is_indexed, first, count, ref instances } = *shape else {
        let format = TexelFormat::plain(Encoding::Float, 32, 2);
        let topology = match shape {
            Shape::Rectangle { is_patch: true, .. } => Topology::PatchList,
            Shape::Rectangle { .. } => Topology::TriangleStrip,
            _ => Topology::TriangleList,
        };
        let attributes = vec![Attribute {
            key: Key::Location(0),
            format,
            bytes: positions,
            stride: 8,
            is_per_instance: false,
        }];
        return Ok(Draw {
            topology,
            attributes,
            count: positions.len() as u32 / 8,
            instances: 1,
            ..Draw::default()
        });
    };
    let attributes = pipeline.attributes.iter().map(|data| {
        let buffer = &buffers[data.buffer];
        let format =
            data.format.texel.ok_or_else(|| format!("`{}` has no format of an attribute", buffer.name))?;
        let (bytes, is_per_instance) =
            (buffer.bytes.get(data.offset..).unwrap_or_default(), data.is_per_instance);
        Ok(Attribute {
            key: Key::Location(data.location),
            format,
            bytes,
            stride: data.stride,
            is_per_instance,
        })
    });
    let indices = is_indexed.then(|| indices.ok_or("the pipeline has no indices")).transpose()?;
    let vertices = pipeline
        .attributes
        .first()
        .map(|data| &buffers[data.buffer])
        .map(|it| it.bytes.len() / it.format.bytes);
    let all = indices.map(<[_]>::len).or(vertices).unwrap_or(0) as u32;
    Ok(Draw {
        topology,
        attributes: attributes.collect::<Result<_, String>>()?,
        indices,
        // Amber takes the first vertex of an indexed draw as an offset.
        first: if is_indexed { 0 } else { first },
        vertex_offset: first,
        count: count.unwrap_or(all.saturating_sub(first)),
        first_instance: instances.start,
        instances: instances.len() as u32,
        ..Draw::default()
    })
}
