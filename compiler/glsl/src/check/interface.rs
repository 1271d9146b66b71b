//! The rules for a stage's inputs and outputs, in blocks and out of them.

use lanescope_ir::{Decoration, Decorations, Length, Scalar, Space, Stage, Type};
use lanescope_source::{Code, Span};

use super::context::Context;
use super::layout::{Layout, Meaning, Place};
use super::names::default_settings;
use super::packing::Packing;
use super::reporter::Reporter;
use super::scopes::Scopes;
use super::variables::Shared;
use crate::builtins::constants::{self, MAX_PATCH_VERTICES};
use crate::dialect::Dialect;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, NEVER, Stages, since};
use crate::hir::Storage;
use crate::special;
use crate::syntax::ast::Ident;
use crate::syntax::keywords::Words;
use crate::types::{Spelled, is_unsized_array, with_length};

const XFB_BUFFER: Meaning = Meaning::Decorate(Decoration::XfbBuffer);
const STREAM: Meaning = Meaning::Decorate(Decoration::Stream);

fn has_scalar(ty: &Type, test: impl Fn(Scalar) -> bool) -> bool {
    ty.contains(&|part| part.scalar().is_some_and(&test))
}

/// The keywords and the layout place of an input or output, and how to call it.
pub(super) fn interface_qualifiers(
    report: &mut Reporter<'_>,
    storage: Storage,
    word: Words,
    span: Span,
) -> Option<(Words, Place, &'static str)> {
    let is_for_tasks = report.dialect.has(NV_mesh_shader) && Stages::MESH_PIPELINE.has(report.dialect.stage);
    let is_mesh_output = (report.dialect.stage, storage) == (Stage::Mesh, Storage::Out);
    let may_be_built_in = report.dialect.has(EXT_spirv_intrinsics);
    if !(Stages::GRAPHICS.has(report.dialect.stage) || is_mesh_output || is_for_tasks || may_be_built_in) {
        return report.fail(
            Code::InvalidDeclaration,
            span,
            format!("a {} shader has no `{}` variables", report.dialect.stage.describe(), word.text()),
        );
    }
    if Words::DIRECTION.contains(word) {
        report.require(since(130, 300), span, format_args!("`{}` on a global", word.text()));
    }
    let interpolation = (Words::INTERPOLATION | Words::AUXILIARY) - Words::PATCH - Words::PER_VERTEX;
    // Inputs could be invariant until only outputs decided the matter.
    let invariant = if storage == Storage::Out || !since(420, 300).is_open(report.dialect) {
        Words::INVARIANT
    } else {
        Words::empty()
    };
    let (allowed, what) = match (report.dialect.stage, storage) {
        (Stage::Vertex, Storage::In) => (Words::empty(), "a vertex shader's input"),
        (Stage::Fragment, Storage::Out) => (invariant, "a fragment shader's output"),
        (Stage::Fragment, _) => {
            (interpolation | invariant | Words::PER_VERTEX | Words::PER_PRIMITIVE, "an input")
        }
        (Stage::Mesh, Storage::Out) => {
            (interpolation | invariant | Words::PER_PRIMITIVE | Words::PER_VIEW, "an output")
        }
        (Stage::Mesh, Storage::In) | (Stage::Task, Storage::Out) => (Words::PER_TASK, "a task's data"),
        (Stage::TessControl, Storage::Out) => (interpolation | invariant | Words::PATCH, "an output"),
        (Stage::TessEvaluation, Storage::In) => (interpolation | invariant | Words::PATCH, "an input"),
        (_, Storage::In) => (interpolation | invariant, "an input of this stage"),
        _ => (interpolation | invariant, "an output of this stage"),
    };
    Some((word | allowed, if storage == Storage::In { Place::IN } else { Place::OUT }, what))
}

/// The layout place of a variable or a block that is passed between stages, and how to call it.
pub(super) fn passed_qualifiers(
    report: &mut Reporter<'_>,
    space: Space,
    word: Words,
    span: Span,
) -> (Place, &'static str) {
    let (stages, place) = match space {
        Space::TaskPayload => (Stages::MESH_PIPELINE, Place::empty()),
        Space::HitAttribute => (Stages::PRIMITIVE, Place::empty()),
        Space::RayPayload => (Stages::TRACING | Stages::ANY_HIT, Place::PASSED),
        Space::IncomingRayPayload => (Stages::HIT | Stages::MISS, Place::PASSED),
        Space::CallableData => (Stages::CALLING, Place::PASSED),
        Space::IncomingCallableData => (Stages::CALLABLE, Place::PASSED),
        _ => (Stages::TRACING, Place::PASSED),
    };
    report.require(ALWAYS.only(stages), span, format_args!("`{}`", word.text()));
    (place, "data that is passed between stages")
}

/// Whether such a variable is an array with an element for each vertex.
pub(super) fn is_per_vertex(dialect: &Dialect, storage: Storage, words: Words) -> bool {
    let stages = match storage {
        Storage::In => Stages::PER_VERTEX_IN,
        Storage::Out => Stages::CONTROL | Stages::MESH,
        _ => Stages::empty(),
    };
    words.contains(Words::PER_VERTEX) || (stages.has(dialect.stage) && !words.contains(Words::PATCH))
}

/// The size of the per-vertex arrays that no layout has a say in.
pub(super) fn fixed_vertex_count(dialect: &Dialect, storage: Storage) -> Option<u32> {
    match (dialect.stage, storage) {
        (Stage::TessControl | Stage::TessEvaluation, Storage::In) => Some(MAX_PATCH_VERTICES),
        (Stage::Fragment, _) => Some(3),
        _ => None,
    }
}

/// The type of an input or output with any fixed size filled in, and the type for one vertex.
pub(super) fn per_vertex_array(
    report: &mut Reporter<'_>,
    storage: Storage,
    words: Words,
    ty: Type,
    name: &Ident,
) -> Option<(Type, Type)> {
    if !is_per_vertex(report.dialect, storage, words) {
        return Some((ty.clone(), ty));
    }
    let Some(element) = ty.as_array().map(|array| array.element.clone()) else {
        return report.fail(
            Code::InvalidDeclaration,
            name.span,
            format!("`{0}` has a value for each vertex, so it must be an array: `{0}[]`", name.text),
        );
    };
    let Some(count) = fixed_vertex_count(report.dialect, storage) else { return Some((ty, element)) };
    let fits = |length| length == count || (report.dialect.stage == Stage::Fragment && length < count);
    if ty.part_count().is_some_and(|length| !fits(length)) {
        report.error(
            Code::InvalidDeclaration,
            name.span,
            format!("`{}` must have {count} elements, or no size", name.text),
        );
    }
    Some((if is_unsized_array(&ty) { with_length(&ty, Length::Fixed(count)) } else { ty }, element))
}

pub(super) fn interface_variable(
    cx: &mut Context<'_>,
    shared: &Shared,
    ty: Type,
    name: &Ident,
    decorations: &mut Decorations,
) -> Option<Type> {
    let (ty, element) = per_vertex_array(&mut cx.report, shared.storage, shared.words, ty, name)?;
    check_interface_type(&mut cx.report, shared.storage, shared.words, &element, name.span);
    check_component(&mut cx.report, &shared.layout, &element, decorations.has(Decoration::Location));
    if decorations.has(Decoration::BuiltIn) {
        return Some(ty);
    }
    if !Stages::GRAPHICS.has(cx.dialect.stage) && !is_per_vertex(cx.dialect, shared.storage, shared.words) {
        let word = (shared.words & Words::DIRECTION).text();
        return cx.report.fail(
            Code::InvalidDeclaration,
            name.span,
            format!("a {} shader has no `{word}` variables outside blocks", cx.dialect.stage.describe()),
        );
    }
    if cx.dialect.needs_locations() && !decorations.has(Decoration::Location) {
        cx.report.error(
            Code::MissingLayout,
            name.span,
            format!("`{}` needs `layout(location = ...)`", name.text),
        );
    }
    if let Some(index) = shared
        .layout
        .get(Meaning::Decorate(Decoration::Index))
        .filter(|_| !decorations.has(Decoration::Location))
    {
        cx.report.error(Code::InvalidLayout, index.span, "`index` needs a `location` beside it");
    }
    if shared.storage == Storage::Out {
        check_feedback_offset(&mut cx.report, &shared.layout, &element);
        inherit_output_defaults(&mut cx.scopes, decorations, decorations.has(Decoration::Offset));
    }
    Some(ty)
}

/// Gives an output the current stream and, if it takes part in transform feedback, the current buffer.
pub(super) fn inherit_output_defaults(
    scopes: &mut Scopes<'_>,
    decorations: &mut Decorations,
    is_captured: bool,
) {
    let defaults = Layout::default().over(default_settings(scopes, Storage::Out));
    if let Some(stream) = decorations.get(Decoration::Stream).or(defaults.value(STREAM)) {
        decorations.insert(Decoration::Stream, Some(stream));
    }
    if is_captured || decorations.has(Decoration::XfbStride) {
        let buffer = decorations.get(Decoration::XfbBuffer).or(defaults.value(XFB_BUFFER));
        decorations.insert(Decoration::XfbBuffer, buffer.or(Some(0)));
    }
}

pub(super) fn check_feedback_offset(report: &mut Reporter<'_>, layout: &Layout, ty: &Type) {
    let Some(offset) = layout.get(Meaning::Decorate(Decoration::Offset)) else { return };
    let align = Packing::Scalar.pack(ty, false).align;
    if ty.contains(&is_unsized_array) {
        report.error(Code::InvalidLayout, offset.span, "an array needs a size to be captured");
    } else if u64::from(offset.value.unwrap_or(0)) % align != 0 {
        report.error(
            Code::InvalidLayout,
            offset.span,
            format!("`xfb_offset` must be a multiple of {align} for `{}`", Spelled(ty)),
        );
    }
}

pub(super) fn check_interface_type(
    report: &mut Reporter<'_>,
    storage: Storage,
    words: Words,
    ty: &Type,
    span: Span,
) {
    let stage = report.dialect.stage;
    let (element, is_array) = (ty.without_arrays(), ty.as_array().is_some());
    let is_wide = has_scalar(ty, |scalar| scalar.bits == 64);
    let forbidden = match (stage, storage) {
        _ if words.contains(Words::PER_TASK) => None,
        _ if ty.contains(&special::is_reference) => {
            Some("an input or output cannot hold a reference: pass its address as a `uvec2`")
        }
        _ if ty.contains(&special::is_long_vector) => Some("an input or output cannot hold a long vector"),
        _ if has_scalar(ty, Scalar::is_bool) => Some("an input or output cannot hold a `bool`"),
        _ if has_scalar(ty, |scalar| scalar.as_minifloat().is_some()) => {
            Some("an input or output cannot hold `bfloat16_t`, or a float of 8 bits or fewer")
        }
        (Stage::Vertex, Storage::In) if element.as_struct().is_some() => {
            Some("a vertex shader's input cannot be a structure")
        }
        (Stage::Fragment, Storage::Out) if element.as_vector().is_none() || is_wide => Some(
            "a fragment shader's output must be a scalar or a vector of 32 bits or fewer, or an array of them",
        ),
        (Stage::Fragment, Storage::In)
            if (is_wide || has_scalar(ty, Scalar::is_int))
                && !words.intersects(Words::FLAT | Words::PER_VERTEX | Words::PER_PRIMITIVE) =>
        {
            Some("a fragment shader's input that holds integers or doubles must be `flat`")
        }
        (Stage::Vertex, Storage::Out)
            if report.dialect.is_es()
                && report.dialect.version == 300
                && has_scalar(ty, Scalar::is_int)
                && !words.contains(Words::FLAT) =>
        {
            Some("in GLSL ES 3.00, a vertex shader's output that holds integers must be `flat`")
        }
        _ => None,
    };
    if let Some(message) = forbidden {
        return report.error(Code::InvalidDeclaration, span, message);
    }
    if has_scalar(ty, Scalar::is_int) {
        report.require(since(130, 300), span, "an integer input or output");
    }
    if (stage, storage) == (Stage::Vertex, Storage::In) {
        if is_array {
            report.require(since(150, NEVER), span, "an array as a vertex shader's input");
        }
        if has_scalar(ty, |scalar| scalar == Scalar::F64) {
            let gate = since(410, NEVER)
                .or(&[ARB_vertex_attrib_64bit, EXT_shader_explicit_arithmetic_types_float64]);
            report.require(gate, span, "a double as a vertex shader's input");
        }
    } else if let Some(structure) = element.as_struct() {
        report.require(since(150, 300), span, "a structure as an input or output");
        let is_nested = is_array || structure.members.iter().any(|member| member.ty.scalar().is_none());
        if is_nested && matches!(stage, Stage::Vertex | Stage::Fragment) {
            report.require(since(150, NEVER), span, "an input or output that nests structures and arrays");
        }
    } else if ty.element().is_some_and(|inner| inner.as_array().is_some())
        && matches!(stage, Stage::Vertex | Stage::Fragment)
    {
        report.require(since(110, NEVER), span, "an array of arrays as an input or output");
    }
}

pub(super) fn check_component(report: &mut Reporter<'_>, layout: &Layout, ty: &Type, has_location: bool) {
    let Some(setting) = layout.get(Meaning::Decorate(Decoration::Component)) else { return };
    let first = setting.value.unwrap_or(0);
    let message = match ty.without_arrays().as_vector() {
        _ if !has_location => "`component` needs a `location` beside it".into(),
        None => format!("`component` is for scalars and vectors, and not for `{}`", Spelled(ty)),
        Some((scalar, _)) if scalar.bits == 64 && first % 2 == 1 => {
            "a 64-bit value must start at component 0 or 2".into()
        }
        Some((scalar, count)) if first + u32::from(count) * u32::from(scalar.bits.div_ceil(32)) > 4 => {
            format!("`{}` does not fit in a location from component {first}", Spelled(ty))
        }
        Some(_) => return,
    };
    report.error(Code::InvalidLayout, setting.span, message);
}

/// A `perviewNV` array that has no size in the dimension `depth` in has one element for each view.
pub(super) fn with_views(ty: &Type, depth: usize) -> Type {
    match ty.as_array() {
        Some(array) if depth > 0 => Type::array(with_views(&array.element, depth - 1), array.length.clone()),
        _ if is_unsized_array(ty) => {
            with_length(ty, Length::Fixed(constants::limit("gl_MaxMeshViewCountNV", 0)))
        }
        _ => ty.clone(),
    }
}
