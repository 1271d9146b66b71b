//! Uniforms outside blocks: samplers, images, atomic counters and OpenGL's plain values.

use lanescope_ir::{BuiltIn, Decoration, Decorations, Dim, ImageFormat, ImageType, Type};
use lanescope_source::{Code, Diagnostic, Span};

use super::context::Context;
use super::layout::{Layout, Meaning, Setting};
use super::reporter::Reporter;
use super::symbols::{Key, Symbol};
use super::variables::Shared;
use crate::extension::Extension::*;
use crate::hir::Storage;
use crate::special;
use crate::syntax::ast::Ident;
use crate::syntax::keywords::Words;
use crate::types::{Spelled, contains_handle, is_unsized_array, scalar_count};

/// Checks a uniform outside a block, and gives its type with any image format.
pub(super) fn check_uniform(
    cx: &mut Context<'_>,
    shared: &Shared,
    ty: Type,
    name: &Ident,
    decorations: &mut Decorations,
) -> Option<Type> {
    let element = ty.without_arrays();
    if cx.dialect.is_vulkan() && !element.is_handle() {
        let advice = if contains_handle(element) {
            "declare each sampler by itself"
        } else {
            "put it in a `uniform` block"
        };
        return cx.report.fail(
            Code::Unavailable,
            name.span,
            format!("Vulkan has no plain uniform such as `{}`: {advice}", name.text),
        );
    }
    if special::is_counter(element) {
        if is_unsized_array(&ty) {
            return cx.report.fail(
                Code::InvalidDeclaration,
                name.span,
                "an array of atomic counters needs a size",
            );
        }
        let offset = place_counter(cx, &shared.layout, 4 * scalar_count(&ty) as u32, name.span)?;
        decorations.insert(Decoration::Offset, Some(offset));
        return Some(ty);
    }
    if ty.contains(&special::is_counter) {
        return cx.report.fail(
            Code::InvalidDeclaration,
            name.span,
            "a structure cannot hold an atomic counter",
        );
    }
    if cx.dialect.is_vulkan() && element.as_image().is_some_and(|image| image.dim == Dim::Rect) {
        cx.report.warn(
            Code::NotPortable,
            name.span,
            "Vulkan has no rectangle images, so no driver need take this shader",
        );
    }
    check_binding(&mut cx.report, shared, name, &ty, decorations);
    let Type::Image(image @ ImageType { storage: true, .. }) = *element else { return Some(ty) };
    if image.dim == Dim::Subpass {
        let is_optional = cx.dialect.has(EXT_optional_input_attachment_index) && ty.as_array().is_none();
        if !is_optional && !decorations.has(Decoration::InputAttachmentIndex) {
            cx.report.error(
                Code::MissingLayout,
                name.span,
                format!("`{}` needs `layout(input_attachment_index = ...)`", name.text),
            );
        }
        return Some(ty);
    }
    let format = image_format(&mut cx.report, shared, image, name);
    Some(ty.with_element(Type::Image(ImageType { format, ..image })))
}

/// Vulkan needs a binding for each resource. Its set is 0 unless given.
pub(super) fn check_binding(
    report: &mut Reporter<'_>,
    shared: &Shared,
    name: &Ident,
    ty: &Type,
    decorations: &mut Decorations,
) {
    if !report.dialect.is_vulkan() {
        return;
    }
    // Under that extension, an open array with no binding is in a heap.
    let is_unbound = !decorations.has(Decoration::Binding) && !decorations.has(Decoration::DescriptorSet);
    if shared.layout.get(Meaning::Heap).is_some()
        || (report.dialect.has(EXT_descriptor_heap) && is_unbound && is_unsized_array(ty))
    {
        if !is_unbound || ty.as_array().is_none_or(|array| array.element.as_array().is_some()) {
            report.error(
                Code::InvalidDeclaration,
                name.span,
                "what is in a descriptor heap is an array of one dimension, with no `set` and no `binding`",
            );
        }
        let is_sampler = matches!(ty.without_arrays(), Type::Sampler { .. });
        let heap = if is_sampler { BuiltIn::SamplerHeapEXT } else { BuiltIn::ResourceHeapEXT };
        if matches!(ty.without_arrays(), Type::SampledImage(image) if image.dim != Dim::Buffer) {
            report.error(
                Code::InvalidDeclaration,
                name.span,
                "a descriptor heap has textures and samplers apart, and not combined",
            );
        }
        return decorations.insert(Decoration::BuiltIn, Some(heap as u32));
    }
    if report.dialect.open_slots.bindings {
        return;
    }
    if !decorations.has(Decoration::Binding) {
        let message = format!("`{}` needs `layout(binding = ...)`", name.text);
        // glslang lets a tensor do without, and gives each such one the same.
        if special::is(ty.without_arrays(), rspirv::spirv::Op::TypeTensorARM) {
            report.warn(
                Code::MissingLayout,
                name.span,
                format!("{message}, and without that has the binding 0"),
            );
            decorations.insert(Decoration::Binding, Some(0));
        } else {
            report.error(Code::MissingLayout, name.span, message);
        }
    }
    decorations.insert(Decoration::DescriptorSet, decorations.get(Decoration::DescriptorSet).or(Some(0)));
}

pub(super) fn image_format(
    report: &mut Reporter<'_>,
    shared: &Shared,
    image: ImageType,
    name: &Ident,
) -> ImageFormat {
    let given = shared.layout.find(|meaning| {
        if let Meaning::Format(format, kind) = meaning { Some((format, kind)) } else { None }
    });
    let Some((format, kind)) = given else {
        if report.dialect.is_es()
            || !(shared.words.contains(Words::WRITEONLY)
                || report.dialect.has(ARB_bindless_texture)
                || report.dialect.has(EXT_shader_image_load_formatted))
        {
            let message = format!("the image `{}` needs a format, such as `layout(rgba8)`", name.text);
            let note =
                "a `writeonly` image needs none, and nor does any under `GL_EXT_shader_image_load_formatted`";
            report.add(Diagnostic::error(Code::MissingLayout, name.span, message).with_note(note));
        }
        return ImageFormat::Unknown;
    };
    let is_wide = matches!(format, ImageFormat::R64i | ImageFormat::R64ui);
    if kind != image.scalar.kind || is_wide != (image.scalar.bits == 64) {
        let span = shared.layout.get(Meaning::Format(format, kind)).map_or(name.span, |setting| setting.span);
        report.error(
            Code::InvalidLayout,
            span,
            format!(
                "this format does not hold the kind of number that `{}` does",
                Spelled(&Type::Image(image))
            ),
        );
    }
    let is_one_word = is_wide || matches!(format, ImageFormat::R32f | ImageFormat::R32i | ImageFormat::R32ui);
    if report.dialect.is_es() && !is_one_word && !shared.words.intersects(Words::READONLY | Words::WRITEONLY)
    {
        report.error(Code::InvalidQualifier, name.span, "in GLSL ES, an image must be `readonly` or `writeonly` unless its format is `r32f`, `r32i` or `r32ui`");
    }
    format
}

/// The offset of a counter, which follows the one before it in its buffer unless it is given.
/// `bytes` is its size; with none, this only sets where the next one goes.
pub(super) fn place_counter(cx: &mut Context<'_>, layout: &Layout, bytes: u32, span: Span) -> Option<u32> {
    const BINDING: Meaning = Meaning::Decorate(Decoration::Binding);
    const OFFSET: Meaning = Meaning::Decorate(Decoration::Offset);
    let Some(binding) = layout.value(BINDING) else {
        return cx.report.fail(Code::MissingLayout, span, "an atomic counter needs `layout(binding = ...)`");
    };
    let in_buffer = |symbol: &Symbol| match symbol {
        Symbol::Defaults(_, earlier) if earlier.value(BINDING) == Some(binding) => {
            Some(earlier.value(OFFSET)?..earlier.value(Meaning::Offset)?)
        }
        _ => None,
    };
    let taken: Vec<_> = cx.scopes.all(Key::Counters).filter_map(in_buffer).collect();
    let start = layout.value(OFFSET).or(taken.last().map(|run| run.end)).unwrap_or(0);
    let end = start.saturating_add(bytes);
    if !start.is_multiple_of(4) {
        cx.report.error(Code::InvalidLayout, span, "an atomic counter's offset must be a multiple of 4");
    } else if taken.iter().any(|run| run.start.max(start) < run.end.min(end)) {
        cx.report.error(
            Code::InvalidLayout,
            span,
            format!("offset {start} of the counters' buffer {binding} is taken"),
        );
    }
    let setting =
        |(meaning, value)| Setting { name: "offset", meaning, value: Some(value), span: Span::NONE };
    let run =
        Layout::default().over([(BINDING, binding), (OFFSET, start), (Meaning::Offset, end)].map(setting));
    cx.scopes.insert(Key::Counters, Symbol::Defaults(Storage::Uniform, run));
    Some(start)
}
