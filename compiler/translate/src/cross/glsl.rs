//! GLSL for OpenGL and OpenGL ES, which have no sets, no push constants and no separate samplers.

use std::sync::Arc;

use lanescope_ir::{Decoration, Dim, Global, Imm, Space, Stage, Traits, Type, describes_lane, public_name};
use spirv_cross2::compile::CompilableTarget;
use spirv_cross2::compile::glsl::GlslVersion;
use spirv_cross2::targets::Glsl;
use spirv_cross2::{Compiler, spirv};

use super::{Job, Refusal, Slots, count, flattened};
use crate::globals::{self, descriptor};
use crate::prepare::fix_constants;
use crate::text::Binding;

const UNIFORM_BLOCK: &str = "uniform block";
const TEXTURE_UNIT: &str = "texture unit";

fn version(number: u16) -> GlslVersion {
    use GlslVersion::*;
    match number {
        300 => Glsl300Es,
        310 => Glsl310Es,
        320 => Glsl320Es,
        330 => Glsl330,
        _ => [Glsl400, Glsl410, Glsl420, Glsl430, Glsl440, Glsl450, Glsl460][usize::from(number % 100 / 10)],
    }
}

pub(super) fn translate(job: &mut Job, is_es: bool) -> Result<String, Refusal> {
    // SPIRV-Cross writes `GL_KHR_shader_subgroup` in full only for Vulkan. So then nothing else of Vulkan's may be left.
    let has_subgroups = job.has(|inst| {
        inst.traits().contains(Traits::SUBGROUP)
            || matches!(inst.imm, Imm::SystemValue(it) if describes_lane(it))
    });
    if has_subgroups {
        job.draft.notes.extend(fix_constants(&mut job.module, &|_| true)?);
    }
    if job.version < if is_es { 310 } else { 410 } {
        name_varyings_by_location(job);
    }
    if job.version < if is_es { 310 } else { 420 } {
        job.draft
            .notes
            .push("This version has no `binding`, so the application gives each resource its slot.".into());
    }
    let mut slots = Slots::new();
    let textures = bind(job, &mut slots, has_subgroups);
    let mut compiler = job.compiler::<Glsl>()?;
    combine_samplers(job, &mut compiler, &mut slots, &textures)?;
    let mut options = Glsl::options();
    options.common.emit_line_directives = true;
    options.version = version(job.version);
    options.vulkan_semantics = has_subgroups;
    options.enable_420pack_extension = false;
    options.es_default_float_precision_highp = true;
    job.draft.title = format!("GLSL {}{}", if is_es { "ES " } else { "" }, job.version);
    let text = compiler.compile(&options)?.to_string();
    Ok(text.replace("gl_VertexIndex", "gl_VertexID").replace("gl_InstanceIndex", "gl_InstanceID"))
}

/// Older versions match the stages by name, and the source by location.
fn name_varyings_by_location(job: &mut Job) {
    let stage = job.module.entry_points[0].stage;
    let space = match stage {
        Stage::Vertex => Space::Output,
        Stage::Fragment => Space::Input,
        _ => return,
    };
    for global in globals::all(&job.module).iter().filter(|it| it.space == space) {
        let Some(location) = global.decorations.get(Decoration::Location) else { continue };
        let component: String =
            global.decorations.get(Decoration::Component).iter().map(|it| format!("_{it}")).collect();
        let name = globals::new_name(&job.module, &format!("varying{location}{component}"));
        globals::edit(&mut job.module, global, |global| global.name = name);
    }
}

/// Returns the textures that have no sampler yet.
fn bind(job: &mut Job, slots: &mut Slots<&str>, lacks_plain_uniforms: bool) -> Vec<Arc<Global>> {
    let mut textures = Vec::new();
    for global in globals::resources(&job.module) {
        let kind = match (global.space, global.ty.without_arrays()) {
            (Space::PushConstant, _) if !lacks_plain_uniforms => {
                job.draft.bindings.push(Binding::of(&global, "plain uniforms".into()));
                continue;
            }
            (Space::Uniform | Space::PushConstant, _) => UNIFORM_BLOCK,
            (Space::Storage, _) => "storage block",
            (Space::Counter, _) | (_, Type::Sampler { .. }) => continue,
            (_, Type::Image(image)) if !image.storage && image.dim != Dim::Buffer => {
                textures.push(global);
                continue;
            }
            (_, Type::Image(image)) if image.storage && image.dim != Dim::Subpass => "image unit",
            _ => TEXTURE_UNIT,
        };
        // Buffers with one binding are views of the same memory, and OpenGL allows that too.
        let own = Binding::of(&global, String::new());
        let is_alias = |it: &&Binding| {
            own.set.is_some() && (it.set, it.binding) == (own.set, own.binding) && it.slot.starts_with(kind)
        };
        let shared =
            job.draft.bindings.iter().find(is_alias).and_then(|it| it.slot.rsplit(' ').next()?.parse().ok());
        let slot = shared.unwrap_or_else(|| {
            slots.take(&[kind], flattened(descriptor(&global)), count(&global).unwrap_or(1))
        });
        // OpenGL knows a block by the name of its type.
        let name = global
            .ty
            .without_arrays()
            .as_struct()
            .map_or(own.name.clone(), |block| public_name(&block.name).into());
        job.draft.bindings.push(Binding { name, slot: format!("{kind} {slot}"), ..own });
        let mut decorations = global.decorations.filtered(|it| it != Decoration::DescriptorSet);
        decorations.insert(Decoration::Binding, Some(slot));
        if global.space == Space::PushConstant {
            let name = format!("{}.0", global.name).into();
            let block = Global { name, space: Space::Uniform, decorations, ..Global::clone(&global) };
            globals::replace(&mut job.module, &global, &block.into());
        } else {
            globals::edit(&mut job.module, &global, |global| global.decorations = decorations);
        }
    }
    textures
}

/// Each pair of a texture and a sampler that are used together becomes one uniform, named for both.
fn combine_samplers(
    job: &mut Job,
    compiler: &mut Compiler<Glsl>,
    slots: &mut Slots<&str>,
    textures: &[Arc<Global>],
) -> Result<(), Refusal> {
    let proof = compiler.create_dummy_sampler_for_combined_images()?;
    compiler.build_combined_image_samplers(proof)?;
    for pair in Vec::from_iter(compiler.combined_image_samplers()?) {
        let name_of = |id| Ok::<_, Refusal>(compiler.name(id)?.map(|name| name.to_string()));
        let (image, sampler) = (name_of(pair.image_id)?.unwrap_or_default(), name_of(pair.sampler_id)?);
        let number = |kind| {
            Ok::<_, Refusal>(
                compiler.decoration(pair.image_id, kind)?.and_then(|it| it.as_literal()).unwrap_or(0),
            )
        };
        let own = (number(spirv::Decoration::DescriptorSet)?, number(spirv::Decoration::Binding)?);
        let texture = textures.iter().find(|it| descriptor(it) == own && public_name(&it.name) == image);
        let Some(texture) = texture.or_else(|| textures.iter().find(|it| descriptor(it) == own)) else {
            continue;
        };
        let name = Vec::from_iter([image].into_iter().chain(sampler))
            .join("_")
            .replace(|it: char| !it.is_ascii_alphanumeric(), "_");
        let slot = slots.take(&[TEXTURE_UNIT], flattened(own), count(texture).unwrap_or(1));
        compiler.set_name(pair.combined_id, name.as_str())?;
        compiler.set_decoration(pair.combined_id, spirv::Decoration::Binding, Some(slot))?;
        job.draft.bindings.push(Binding { name, ..Binding::of(texture, format!("{TEXTURE_UNIT} {slot}")) });
    }
    Ok(())
}
