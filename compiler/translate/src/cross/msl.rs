//! Metal. It has few slots, so the resources that are used take them in order.

use std::num::NonZeroU32;

use lanescope_ir::{Dim, Global, Op, Scalar, Space, Type};
use spirv_cross2::compile::CompilableTarget;
use spirv_cross2::compile::msl::{ArgumentBuffersTier, BindTarget, MslVersion, ResourceBinding};
use spirv_cross2::targets::Msl;

use super::{Job, Refusal, Slots, count};
use crate::globals::{self, descriptor};
use crate::language::spell;
use crate::text::Binding;

const TEXTURE_ATOMICS: u16 = 31;
/// The kinds of slot, and how many of each a function has.
const KINDS: [(&str, u32); 3] = [("buffer", 31), ("texture", 128), ("sampler", 16)];

/// Whether it takes each of the [`KINDS`].
fn kinds(global: &Global) -> [bool; 3] {
    match global.ty.without_arrays() {
        // It is a buffer of descriptors.
        _ if count(global).is_none() => [true, false, false],
        Type::SampledImage(image) => [false, true, image.dim != Dim::Buffer],
        Type::Image(_) => [false, true, false],
        Type::Sampler { .. } => [false, false, true],
        _ => [true, false, false],
    }
}

pub(super) fn translate(job: &mut Job) -> Result<String, Refusal> {
    if job.computes_with(Scalar::F64) {
        return Err(Refusal("it has no 64-bit floats".into()));
    }
    if job.version < TEXTURE_ATOMICS && job.has(|inst| inst.op == Op::DerefTexel) {
        return Err(Refusal("atomics on a texture need version 3.1".into()));
    }
    let (mut compiler, mut slots) = (job.compiler::<Msl>()?, Slots::new());
    let model = compiler.execution_model()?;
    let key = |global: &Global| match (global.space, descriptor(global)) {
        (Space::PushConstant, _) => ResourceBinding::PushConstantBuffer,
        (_, (set, binding)) => ResourceBinding::from_qualified(set, binding),
    };
    for aliases in globals::resources(&job.module).chunk_by(|one, other| key(one) == key(other)) {
        let length = aliases.iter().filter_map(|it| count(it)).max();
        let mut firsts = [0; 3];
        for (kind, (name, limit)) in
            KINDS.into_iter().enumerate().filter(|it| aliases.iter().any(|global| kinds(global)[it.0]))
        {
            // A combined image and sampler with no length is two buffers.
            let is_pair = length.is_none() && matches!(aliases[0].ty.without_arrays(), Type::SampledImage(_));
            firsts[kind] = slots.take(&[kind], 0, length.unwrap_or(1 + u32::from(is_pair)));
            if firsts[kind].saturating_add(length.unwrap_or(1)) > limit {
                return Err(Refusal(format!("a function takes at most {limit} {name}s")));
            }
        }
        let [buffer, texture, sampler] =
            if length.is_some() { firsts } else { [firsts[0], firsts[0], firsts[0] + 1] };
        let target = BindTarget { buffer, texture, sampler, count: length.and_then(NonZeroU32::new) };
        compiler.add_resource_binding(model, key(&aliases[0]), &target)?;
        for global in aliases {
            let own = (0..3)
                .filter(|&kind| kinds(global)[kind])
                .map(|kind| format!("{}({})", KINDS[kind].0, firsts[kind]));
            job.draft.bindings.push(Binding::of(global, Vec::from_iter(own).join(", ")));
        }
    }
    let mut options = Msl::options();
    options.common.emit_line_directives = true;
    options.version = MslVersion::new((job.version / 10).into(), (job.version % 10).into(), 0);
    options.texture_buffer_native = job.version >= 21;
    options.argument_buffers_tier = ArgumentBuffersTier::Tier2;
    options.pad_fragment_output_components = true;
    options.buffer_size_buffer_index = slots.take(&[0], 0, 1);
    let made = compiler.compile(&options)?;
    if made.buffer_requirements().needs_buffer_size_buffer {
        let slot = format!("buffer({})", options.buffer_size_buffer_index);
        job.draft.bindings.push(Binding::added("spvBufferSizeConstants", slot));
        job.draft
            .notes
            .push("`spvBufferSizeConstants` has the size in bytes of each buffer, by its slot.".into());
    }
    let entry = &job.module.entry_points[0];
    let name = made
        .cleansed_entry_point_name(entry.name.as_str(), model)?
        .map_or(entry.name.to_string(), |it| it.to_string());
    let extents = entry
        .workgroup_size
        .iter()
        .flatten()
        .filter_map(|it| Some(it.default_value().as_uint()?.to_string()));
    let size = Some(Vec::from_iter(extents).join(" x ")).filter(|it| !it.is_empty());
    let size = size.map_or(String::new(), |size| format!(", for threadgroups of {size}"));
    job.draft.notes.insert(0, format!("The entry point is `{name}`{size}."));
    job.draft.title = format!("Metal {}", spell(job.version));
    Ok(made.to_string())
}
