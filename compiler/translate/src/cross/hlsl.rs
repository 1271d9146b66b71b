//! HLSL. A set is a space and a binding is a register, unless an array before it has taken that.

use lanescope_ir::{Decoration, Dim, Global, Space, Type};
use spirv_cross2::compile::CompilableTarget;
use spirv_cross2::compile::hlsl::{BindTarget, HlslShaderModel, RegisterBinding, ResourceBinding};
use spirv_cross2::spirv;
use spirv_cross2::targets::Hlsl;

use super::{Job, Refusal, Slots, count, flattened};
use crate::globals::{self, descriptor, is_wholly};
use crate::language::spell;
use crate::text::Binding;

const SPACES: u16 = 51;
const NATIVE_HALVES: u16 = 62;

fn model(version: u16) -> HlslShaderModel {
    use HlslShaderModel::*;
    let sixes = [
        ShaderModel6_0,
        ShaderModel6_1,
        ShaderModel6_2,
        ShaderModel6_3,
        ShaderModel6_4,
        ShaderModel6_5,
        ShaderModel6_6,
        ShaderModel6_7,
        ShaderModel6_8,
    ];
    match version {
        50 => ShaderModel5_0,
        51 => ShaderModel5_1,
        _ => sixes[usize::from(version % 10)],
    }
}

/// The classes of register that SPIRV-Cross gives a resource.
fn classes(global: &Global) -> &'static [char] {
    match (global.space, global.ty.without_arrays()) {
        (Space::Uniform | Space::PushConstant, _) => &['b'],
        (Space::Storage, _) if !is_wholly(global, Decoration::NonWritable) => &['u'],
        (_, Type::Image(image)) if image.storage && image.dim != Dim::Subpass => &['u'],
        (_, Type::SampledImage(image)) if image.dim != Dim::Buffer => &['t', 's'],
        (_, Type::Sampler { .. }) => &['s'],
        _ => &['t'],
    }
}

pub(super) fn translate(job: &mut Job) -> Result<String, Refusal> {
    let (has_spaces, mut slots, mut push_constants) = (job.version >= SPACES, Slots::new(), None);
    let spelled = |class: char, RegisterBinding { register, space }| match has_spaces {
        true => format!("register({class}{register}, space{space})"),
        false => format!("register({class}{register})"),
    };
    for global in globals::resources(&job.module) {
        let (space, wanted) =
            if has_spaces { descriptor(&global) } else { (0, flattened(descriptor(&global))) };
        let kinds = Vec::from_iter(classes(&global).iter().map(|&class| (class, space)));
        let at = RegisterBinding { register: slots.take(&kinds, wanted, count(&global).unwrap_or(1)), space };
        let slot = Vec::from_iter(classes(&global).iter().map(|&class| spelled(class, at))).join(", ");
        job.draft.bindings.push(Binding::of(&global, slot));
        match global.space {
            Space::PushConstant => push_constants = Some(at),
            _ => globals::edit(&mut job.module, &global, |it| {
                it.decorations.extend([
                    (Decoration::DescriptorSet, Some(space)),
                    (Decoration::Binding, Some(at.register)),
                ]);
            }),
        }
    }
    let mut compiler = job.compiler::<Hlsl>()?;
    if push_constants.is_some() {
        let target = BindTarget { cbv: push_constants, uav: None, srv: None, sampler: None };
        compiler.add_resource_binding(
            compiler.execution_model()?,
            ResourceBinding::PushConstantBuffer,
            &target,
        )?;
    }
    if let Some(counts) = compiler.remap_num_workgroups_builtin() {
        let at = RegisterBinding { register: slots.take(&[('b', 0)], 0, 1), space: 0 };
        compiler.set_decoration(counts, spirv::Decoration::DescriptorSet, Some(at.space))?;
        compiler.set_decoration(counts, spirv::Decoration::Binding, Some(at.register))?;
        job.draft.bindings.push(Binding::added("SPIRV_Cross_NumWorkgroups", spelled('b', at)));
        job.draft.notes.push("`SPIRV_Cross_NumWorkgroups` has the three counts of the dispatch.".into());
    }
    let mut options = Hlsl::options();
    options.common.emit_line_directives = true;
    options.shader_model = model(job.version);
    options.enable_16bit_types = job.version >= NATIVE_HALVES;
    options.flatten_matrix_vertex_input_semantics = true;
    job.draft.title = format!("HLSL for shader model {}", spell(job.version));
    job.draft.notes.insert(0, "The entry point is `main`.".into());
    Ok(compiler.compile(&options)?.to_string())
}
