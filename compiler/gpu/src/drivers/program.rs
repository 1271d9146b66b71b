//! One entry point, with all that a pipeline has to know of it.

use std::sync::Arc;

use ash::vk::ShaderStageFlags;
use lanescope_ir::interface::located_parts;
use lanescope_ir::{Decoration, EntryPoint, ExecutionMode, Module, Name, Scalar, Space, Stage};
use lanescope_passes::analysis::info::EntryInfo;

#[derive(Clone, Debug)]
pub struct Program {
    pub stage: Stage,
    pub function: Name,
    pub(super) words: Arc<[u32]>,
    pub(super) info: EntryInfo,
    /// Those that it reads, and those that it writes.
    pub(super) inputs: Vec<Varying>,
    pub(super) outputs: Vec<Varying>,
    /// Each by its index, with the type of its components.
    pub(super) input_attachments: Vec<(u32, Scalar)>,
    pub(super) reads_multisampled_attachment: bool,
}

/// A scalar or a vector that passes between stages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Varying {
    pub location: u32,
    pub component: u32,
    pub scalar: Scalar,
    pub count: u8,
    pub rate: Rate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rate {
    Vertex,
    /// For each vertex, and not interpolated.
    Flat,
    Patch,
    Primitive,
}

impl Program {
    /// `words` are the module as SPIR-V, and `info` is of this entry point.
    pub fn new(module: &Module, entry: &EntryPoint, info: EntryInfo, words: Arc<[u32]>) -> Program {
        let globals = module.globals_of(entry);
        let varyings = |space, used: &std::collections::BTreeSet<u32>| {
            let mut all = Vec::new();
            for global in globals.iter().filter(|global| global.space == space) {
                let members = global.ty.without_arrays().as_struct().map_or(&[][..], |block| &block.members);
                let has =
                    |kind| global.decorations.has(kind) || members.iter().any(|it| it.decorations.has(kind));
                let rate = match () {
                    () if has(Decoration::Patch) => Rate::Patch,
                    () if has(Decoration::PerPrimitiveEXT) => Rate::Primitive,
                    () if global.decorations.has(Decoration::Flat) => Rate::Flat,
                    () => Rate::Vertex,
                };
                for (location, component, ty) in located_parts(global, entry.stage) {
                    let parts = ty.as_vector().filter(|_| used.contains(&location));
                    all.extend(parts.map(|(scalar, count)| Varying {
                        location,
                        component,
                        scalar,
                        count,
                        rate,
                    }));
                }
            }
            all.sort();
            all.dedup_by_key(|it| (it.location, it.component));
            all
        };
        let attachments = globals.iter().filter_map(|global| {
            Some((
                global.decorations.get(Decoration::InputAttachmentIndex)?,
                global.ty.without_arrays().as_image()?,
            ))
        });
        Program {
            stage: entry.stage,
            function: entry.function.clone(),
            words,
            inputs: varyings(Space::Input, &info.interface.inputs_read),
            outputs: varyings(Space::Output, &info.interface.outputs_written),
            input_attachments: attachments.clone().map(|(index, image)| (index, image.scalar)).collect(),
            reads_multisampled_attachment: attachments.clone().any(|(_, image)| image.multisampled),
            info,
        }
    }

    pub fn name(&self) -> &str {
        &self.info.name
    }

    pub(super) fn mode(&self, kind: ExecutionMode) -> Option<&[u32]> {
        self.info.execution_modes.get(&format!("{kind:?}")).map(Vec::as_slice)
    }

    /// Whether it writes all that the next stage reads, with the same types.
    pub(super) fn feeds(&self, next: &Program) -> bool {
        next.inputs.iter().all(|input| {
            self.outputs.iter().any(|output| {
                (output.location, output.scalar) == (input.location, input.scalar)
                    && output.component <= input.component
                    && output.component + u32::from(output.count) >= input.component + u32::from(input.count)
                    && (output.rate == input.rate || output.rate.max(input.rate) == Rate::Flat)
            })
        })
    }
}

/// A kernel has none.
pub(super) fn stage_flag(stage: Stage) -> u32 {
    let flag = match stage {
        Stage::Vertex => ShaderStageFlags::VERTEX,
        Stage::TessControl => ShaderStageFlags::TESSELLATION_CONTROL,
        Stage::TessEvaluation => ShaderStageFlags::TESSELLATION_EVALUATION,
        Stage::Geometry => ShaderStageFlags::GEOMETRY,
        Stage::Fragment => ShaderStageFlags::FRAGMENT,
        Stage::Compute => ShaderStageFlags::COMPUTE,
        Stage::Task => ShaderStageFlags::TASK_EXT,
        Stage::Mesh => ShaderStageFlags::MESH_EXT,
        Stage::RayGeneration => ShaderStageFlags::RAYGEN_KHR,
        Stage::Intersection => ShaderStageFlags::INTERSECTION_KHR,
        Stage::AnyHit => ShaderStageFlags::ANY_HIT_KHR,
        Stage::ClosestHit => ShaderStageFlags::CLOSEST_HIT_KHR,
        Stage::Miss => ShaderStageFlags::MISS_KHR,
        Stage::Callable => ShaderStageFlags::CALLABLE_KHR,
        Stage::Kernel => ShaderStageFlags::empty(),
    };
    flag.as_raw()
}

/// The stage whose program has another's code, if that has none of its own. RADV inlines any-hit shaders into its
/// traversal loop, which it lists as an intersection shader.
pub(super) fn host_of(stage: u32) -> Option<u32> {
    (stage == stage_flag(Stage::AnyHit)).then_some(stage_flag(Stage::Intersection))
}
