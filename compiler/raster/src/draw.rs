//! One draw, from its vertices or its tasks through each stage to the framebuffer.

use std::sync::Mutex;

use lanescope_ir::{BuiltIn, ExecutionMode, Stage};
use lanescope_resources::Stop;

use crate::assemble::{Draw, Primitives, Topology, room};
use crate::engine::{Batch, Buffers, Engine, Halt, Invoke, in_parallel};
use crate::framebuffer::Framebuffer;
use crate::lower::{INDICES, Interface, Setting};
use crate::merge::Merger;
use crate::record::{Key, Slot};
use crate::scan::Rasteriser;
use crate::setup::{Bins, Setup};
use crate::state::State;
use crate::tessellate::Tessellator;
use crate::watch::{Probe, Watch};

/// Instances are shaded together until they have this many vertices.
const VERTICES_AT_ONCE: usize = 1 << 14;
/// The primitives that go through tessellation and geometry shaders together, which may make many of each.
const AMPLIFIED_AT_ONCE: usize = 128;
/// The primitives that one thread sets up at a time, and how many such lots are rasterised together.
const PRIMITIVES_IN_LOT: usize = 1024;
const LOTS_AT_ONCE: usize = 32;

/// Lowered stages, in their order, and the state around them. A fragment shader alone takes a draw's attributes
/// as they are, with the position among them.
#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    pub stages: &'a [Interface],
    pub setting: Setting,
    pub state: &'a State,
}

struct Run<'a> {
    pipeline: Pipeline<'a>,
    engine: &'a mut dyn Engine,
    target: &'a mut Framebuffer,
    watch: Option<Mutex<Watch>>,
    bins: Vec<Bins>,
}

impl Pipeline<'_> {
    /// The framebuffer has the samples that the stages were lowered for.
    pub fn draw(
        self,
        draw: &Draw<'_>,
        target: &mut Framebuffer,
        engine: &mut dyn Engine,
    ) -> Result<(), Halt> {
        Run { pipeline: self, engine, target, watch: None, bins: Vec::new() }.draw(draw)
    }

    /// Shades only the fragments over one pixel. If one of those stops, it is the one that is found.
    pub fn probe(
        self,
        draw: &Draw<'_>,
        pixel: [u32; 2],
        target: &mut Framebuffer,
        engine: &mut dyn Engine,
    ) -> Result<Option<Probe>, Halt> {
        let mut run =
            Run { pipeline: self, engine, target, watch: Some(Watch::new(pixel).into()), bins: Vec::new() };
        let (outcome, stride) = (run.draw(draw), self.stages[self.stages.len() - 1].outputs.stride());
        let probe =
            run.watch.and_then(|watch| watch.into_inner().ok()?.finish(&run.target.constants(), stride));
        match (outcome, probe) {
            (Err(halt), None) => Err(halt),
            (_, probe) => Ok(probe),
        }
    }

    /// The vertex shader's dispatch for one vertex of the first instance.
    pub fn probe_vertex(self, draw: &Draw<'_>, vertex: u32) -> Batch {
        self.vertex_batch(draw, &[[vertex, draw.first_instance, 0, draw.first_instance]])
    }

    fn vertex_batch(self, draw: &Draw<'_>, invocations: &[Slot]) -> Batch {
        let stage = &self.stages[0];
        let mut outputs = vec![[0; 4]; invocations.len() * stage.outputs.stride()];
        let vertices = &draw.fetch(&stage.attributes, invocations);
        let buffers = Buffers { invocations, vertices, ..Buffers::writing(&mut outputs, &mut []) };
        Batch::new([invocations.len() as u32, 1, 1], buffers)
    }

    /// Says why stages in this order are no pipeline.
    pub fn check(stages: &[Stage]) -> Result<(), String> {
        let has = |stage| stages.contains(&stage);
        let before_fragment = stages.strip_suffix(&[Stage::Fragment]).unwrap_or(stages);
        if let Some(twice) = stages.windows(2).find(|pair| pair[0] == pair[1]) {
            return Err(format!("a pipeline has one {} shader", twice[0].describe()));
        }
        match before_fragment
            .strip_suffix(&[Stage::Geometry])
            .filter(|_| has(Stage::Vertex))
            .unwrap_or(before_fragment)
        {
            [] if has(Stage::Fragment) => Ok(()),
            [Stage::Mesh] | [Stage::Task, Stage::Mesh] | [Stage::Vertex] => Ok(()),
            [Stage::Vertex, Stage::TessControl, Stage::TessEvaluation] => Ok(()),
            _ if has(Stage::TessControl) != has(Stage::TessEvaluation) => {
                Err("a pipeline has both tessellation stages or neither".into())
            }
            _ => {
                Err("a graphics pipeline starts with a vertex shader or has a mesh shader, and not both"
                    .into())
            }
        }
    }

    /// Orders stages as a pipeline has them.
    pub fn rank(stage: Stage) -> impl Ord {
        (stage == Stage::Fragment, stage)
    }

    fn find(&self, stage: Stage) -> Option<usize> {
        self.stages.iter().position(|own| own.entry.stage == stage)
    }
}

impl<'a> Run<'a> {
    fn bind(
        &mut self,
        stage: usize,
        mut work: impl FnMut(&dyn Invoke) -> Result<(), Stop>,
    ) -> Result<(), Halt> {
        self.engine.bind(stage, &mut work).map_err(|stop| Halt(stage, stop))
    }

    /// One dispatch, on this thread.
    fn invoke(&mut self, stage: usize, groups: [u32; 3], buffers: Buffers<'_>) -> Result<(), Halt> {
        let mut buffers = Some(buffers).filter(|_| !groups.contains(&0));
        self.bind(stage, |shader| buffers.take().map_or(Ok(()), |buffers| shader.invoke(groups, buffers)))
    }

    fn stage(&self, stage: usize) -> &'a Interface {
        &self.pipeline.stages[stage]
    }

    fn draw(&mut self, draw: &Draw<'_>) -> Result<(), Halt> {
        if let Some(mesh) = self.pipeline.find(Stage::Mesh) {
            return self.tasks(mesh, draw.workgroups);
        }
        let (setting, vertex) = (self.pipeline.setting, self.stage(0));
        let tessellation = self.pipeline.find(Stage::TessControl);
        if tessellation.is_some() != (draw.topology == Topology::PatchList) {
            return Err(Halt(
                0,
                Stop::Unbound("patches are drawn with tessellation shaders, and nothing else is".into()),
            ));
        }
        let corners = draw.topology.corners(setting.patch_vertices);
        let (vertices, indices) =
            draw.assemble(corners, setting.is_for_opengl).map_err(|stop| Halt(0, stop))?;
        let together = (VERTICES_AT_ONCE / vertices.len().max(1)).max(1);
        let base = if draw.indices.is_some() { draw.vertex_offset } else { draw.first };
        for first in (0..draw.instances).step_by(together).take_while(|_| !vertices.is_empty()) {
            let instances = first..first.saturating_add(together as u32).min(draw.instances);
            let mut primitives = Primitives { corners, ..Primitives::default() };
            let mut invocations = Vec::new();
            for instance in instances.map(|instance| instance.wrapping_add(draw.first_instance)) {
                let earlier = invocations.len() as u32;
                primitives.indices.extend(indices.iter().map(|index| earlier + index));
                primitives.ids.extend(0..(indices.len() / corners) as u32);
                invocations
                    .extend(vertices.iter().map(|&vertex| [vertex, instance, base, draw.first_instance]));
            }
            primitives.records = self.shade_vertices(draw, &invocations)?;
            let geometry = self.pipeline.find(Stage::Geometry);
            if tessellation.or(geometry).is_none() {
                primitives.drop_adjacency();
                let pipeline = self.pipeline;
                let batch_of = |records: [u32; 3]| {
                    let own = records[..primitives.corners].iter().map(|&it| invocations[it as usize]);
                    Some(pipeline.vertex_batch(draw, &own.collect::<Vec<_>>()))
                };
                self.rasterise(0, &primitives, &batch_of)?;
                continue;
            }
            for (indices, ids) in primitives
                .indices
                .chunks(AMPLIFIED_AT_ONCE * corners)
                .zip(primitives.ids.chunks(AMPLIFIED_AT_ONCE))
            {
                let records = primitives.corner_records(indices, vertex.outputs.stride());
                match tessellation {
                    Some(control) => self.tessellate(control, &records, ids)?,
                    None => self.amplify(1, (&records, corners), ids)?,
                }
            }
        }
        Ok(())
    }

    fn shade_vertices(&mut self, draw: &Draw<'_>, invocations: &[Slot]) -> Result<Vec<Slot>, Halt> {
        let (vertex, stride) = (self.stage(0), self.stage(0).outputs.stride());
        if vertex.entry.stage == Stage::Fragment {
            return Ok(draw.fetch(&vertex.attributes, invocations));
        }
        let mut records = room(invocations.len(), stride).map_err(|stop| Halt(0, stop))?;
        self.bind(0, |shader| {
            let batches =
                invocations.chunks(shader.batch_size()).zip(records.chunks_mut(shader.batch_size() * stride));
            in_parallel(shader, batches, |(invocations, outputs)| {
                let vertices = &draw.fetch(&vertex.attributes, invocations);
                let buffers = Buffers { invocations, vertices, ..Buffers::writing(outputs, &mut []) };
                shader.invoke([invocations.len() as u32, 1, 1], buffers)
            })
        })?;
        Ok(records)
    }

    fn tessellate(&mut self, control: usize, vertices: &[Slot], ids: &[u32]) -> Result<(), Halt> {
        let [first, second] = [control, control + 1].map(|stage| self.stage(stage));
        let halt = |stop| Halt(control, stop);
        let mut points =
            room(ids.len() * first.output_vertices() as usize, first.outputs.stride()).map_err(halt)?;
        let mut patches = room(ids.len(), first.primitive_outputs.stride()).map_err(halt)?;
        let invocations: &Vec<_> = &ids.iter().map(|&id| [id, 0, 0, 0]).collect();
        let buffers = Buffers { invocations, vertices, ..Buffers::writing(&mut points, &mut patches) };
        self.invoke(control, [ids.len() as u32, 1, 1], buffers)?;

        let tessellator =
            Tessellator::new(|mode| first.has(mode) || second.has(mode), self.pipeline.setting.is_for_opengl);
        let (mut made, mut invocations) =
            (Primitives { corners: tessellator.corners(), ..Primitives::default() }, Vec::new());
        for (number, record) in patches.chunks(first.primitive_outputs.stride()).enumerate() {
            let levels = |built_in| {
                first.primitive_outputs.slot(Key::of(built_in)).map_or([0; 4], |slot| record[slot])
            };
            let [outer, inner] =
                [BuiltIn::TessLevelOuter, BuiltIn::TessLevelInner].map(|it| levels(it).map(f32::from_bits));
            let (patch, earlier) =
                (tessellator.tessellate(outer, [inner[0], inner[1]]), invocations.len() as u32);
            made.indices.extend(patch.indices.iter().map(|index| earlier + index));
            made.ids.resize(made.indices.len() / made.corners, ids[number]);
            invocations.extend(
                patch.points.iter().map(|&[u, v, w]| [number as u32, u.to_bits(), v.to_bits(), w.to_bits()]),
            );
        }
        made.records = room(invocations.len(), second.outputs.stride()).map_err(halt)?;
        let writing = Buffers::writing(&mut made.records, &mut []);
        let buffers =
            Buffers { invocations: &invocations, vertices: &points, primitives: &patches, ..writing };
        self.invoke(control + 1, [invocations.len() as u32, 1, 1], buffers)?;

        let Some(geometry) = self.pipeline.find(Stage::Geometry) else {
            return self.rasterise(control + 1, &made, &|_| None);
        };
        let lots =
            made.indices.chunks(AMPLIFIED_AT_ONCE * made.corners).zip(made.ids.chunks(AMPLIFIED_AT_ONCE));
        lots.into_iter().try_for_each(|(indices, ids)| {
            self.amplify(
                geometry,
                (&made.corner_records(indices, second.outputs.stride()), made.corners),
                ids,
            )
        })
    }

    /// Runs the geometry shader on primitives of that many corners.
    fn amplify(
        &mut self,
        stage: usize,
        (vertices, corners): (&[Slot], usize),
        ids: &[u32],
    ) -> Result<(), Halt> {
        let (geometry, halt) = (self.stage(stage), |stop| Halt(stage, stop));
        if geometry.input_vertices() as usize != corners {
            let taken = geometry.input_vertices();
            let message =
                format!("the geometry shader takes primitives of {taken} vertices, and these have {corners}");
            return Err(halt(Stop::Unbound(message)));
        }
        let (instances, limit) =
            (geometry.literal(ExecutionMode::Invocations).unwrap_or(1), geometry.output_vertices() as usize);
        let count = ids.len() * instances as usize;
        let mut made = Primitives { corners: geometry.output_corners(), ..Primitives::default() };
        made.records = room(count * limit, geometry.outputs.stride()).map_err(halt)?;
        let mut lengths = room(count * limit, 1).map_err(halt)?;
        let invocations: &Vec<_> = &(0..)
            .zip(ids)
            .flat_map(|(number, &id)| (0..instances).map(move |own| [number, id, own, 0]))
            .collect();
        let buffers = Buffers { invocations, vertices, ..Buffers::writing(&mut made.records, &mut lengths) };
        self.invoke(stage, [count as u32, 1, 1], buffers)?;

        let topology = [Topology::PointList, Topology::LineStrip, Topology::TriangleStrip][made.corners - 1];
        let emitted: Vec<_> =
            (0..lengths.len() as u32).filter(|&vertex| lengths[vertex as usize][0] > 0).collect();
        for strip in emitted.chunk_by(|_, &next| lengths[next as usize][0] > 1) {
            topology.assemble(strip, made.corners, self.pipeline.setting.is_for_opengl, &mut made.indices);
            made.ids.resize(made.indices.len() / made.corners, invocations[strip[0] as usize / limit][1]);
        }
        self.rasterise(stage, &made, &|_| None)
    }

    fn tasks(&mut self, mesh: usize, groups: [u32; 3]) -> Result<(), Halt> {
        if mesh == 0 {
            return self.meshes(mesh, groups, &vec![[0; 4]; self.stage(0).payload_slots]);
        }
        let (slots, halt) = (self.stage(0).payload_slots.max(1), |stop| Halt(0, stop));
        let (mut counts, mut payloads) =
            (room(product(groups), 1).map_err(halt)?, room(product(groups), slots).map_err(halt)?);
        self.invoke(0, groups, Buffers::writing(&mut counts, &mut payloads))?;
        let mut tasks = counts.iter().zip(payloads.chunks(slots));
        tasks.try_for_each(|(&[x, y, z, _], payload)| self.meshes(mesh, [x, y, z], payload))
    }

    fn meshes(&mut self, stage: usize, groups: [u32; 3], payload: &[Slot]) -> Result<(), Halt> {
        let (mesh, halt) = (self.stage(stage), |stop| Halt(stage, stop));
        let (stride, primitive_stride) = (mesh.outputs.stride(), mesh.primitive_outputs.stride());
        let sizes =
            [mesh.output_vertices() as usize * stride, mesh.output_primitives() as usize * primitive_stride];
        let mut vertices = room(product(groups), sizes[0]).map_err(halt)?;
        let mut primitives = room(product(groups), sizes[1]).map_err(halt)?;
        self.invoke(
            stage,
            groups,
            Buffers { primitives: payload, ..Buffers::writing(&mut vertices, &mut primitives) },
        )?;

        let mut made = Primitives { corners: mesh.output_corners(), ..Primitives::default() };
        let [indices, culled] = [INDICES[made.corners - 1], BuiltIn::CullPrimitiveEXT]
            .map(|it| mesh.primitive_outputs.slot(Key::of(it)));
        for (vertices, primitives) in vertices.chunks(sizes[0]).zip(primitives.chunks(sizes[1])) {
            let [vertex_count, primitive_count, ..] = primitives[0];
            for primitive in primitives.chunks(primitive_stride).take(primitive_count as usize) {
                let corners = &indices.map_or([0; 4], |slot| primitive[slot])[..made.corners];
                if culled.is_some_and(|slot| primitive[slot][0] != 0)
                    || corners.iter().any(|&corner| corner >= vertex_count.min(mesh.output_vertices()))
                {
                    continue;
                }
                for &corner in corners {
                    made.records
                        .extend(vertices[corner as usize * stride..][..stride].iter().chain(primitive));
                    made.indices.push(made.indices.len() as u32);
                }
                made.ids.push(made.ids.len() as u32);
            }
        }
        self.rasterise(stage, &made, &|_| None)
    }

    /// `last` is the stage that wrote the records, and `vertices_of` gives its invocations for three of them.
    fn rasterise(
        &mut self,
        last: usize,
        primitives: &Primitives,
        vertices_of: &dyn Fn([u32; 3]) -> Option<Batch>,
    ) -> Result<(), Halt> {
        let Pipeline { stages, setting, state } = self.pipeline;
        if state.discards_primitives || primitives.ids.is_empty() {
            return Ok(());
        }
        let fragment = self.pipeline.find(Stage::Fragment).map(|stage| &stages[stage]);
        let layout = match stages[last].entry.stage {
            Stage::Fragment => stages[last].attributes.clone(),
            _ => stages[last].passed_on(),
        };
        let setup = Setup::new(state, setting.is_for_opengl, &layout, self.target);
        let merger = Merger::new(state, fragment, self.target);
        let constants = self.target.constants();
        if let Some(Ok(watch)) = self.watch.as_mut().map(Mutex::get_mut) {
            watch.start_primitives(&primitives.records, layout.stride());
        }
        let (target, bins, watch, count) =
            (&mut *self.target, &mut self.bins, self.watch.as_ref(), primitives.ids.len());
        // With no fragment shader, the stage before lends its threads.
        let stage = stages.len() - 1;
        let outcome = self.engine.bind(stage, &mut |shader| {
            let rasteriser = Rasteriser {
                merger: merger.clone(),
                shader: fragment.map(|_| shader),
                vertices: &primitives.records,
                constants: &constants,
                runs_for_each_sample: fragment.is_some_and(|it| it.runs_for_each_sample),
                sees_tested_coverage: fragment.is_some_and(|it| it.has(ExecutionMode::PostDepthCoverage)),
                watch,
            };
            for first in (0..count).step_by(PRIMITIVES_IN_LOT * LOTS_AT_ONCE) {
                let starts = (first..count).step_by(PRIMITIVES_IN_LOT).take(LOTS_AT_ONCE);
                bins.resize_with(starts.len(), Bins::default);
                in_parallel(shader, starts.zip(bins.iter_mut()), |(start, bins)| {
                    setup.bin(primitives, start..count.min(start + PRIMITIVES_IN_LOT), bins);
                    Ok(())
                })?;
                let bands = target.bands().into_iter().enumerate();
                let touched: Vec<_> =
                    bands.filter(|band| bins.iter().any(|bins| !bins.by_band[band.0].is_empty())).collect();
                in_parallel(shader, touched.into_iter(), |(number, mut band)| {
                    let listed = bins
                        .iter()
                        .flat_map(|bins| bins.by_band[number].iter().map(|&it| &bins.triangles[it as usize]));
                    rasteriser.draw(&mut band, listed)
                })?;
            }
            Ok(())
        });
        if let Some(Ok(watch)) = self.watch.as_mut().map(Mutex::get_mut)
            && let Some(records) = watch.new_vertices.take()
        {
            watch.vertices = vertices_of(records);
        }
        outcome.map_err(|stop| Halt(stage, stop))
    }
}

fn product(groups: [u32; 3]) -> usize {
    groups.iter().fold(1, |all, &count| all.saturating_mul(count as usize))
}
