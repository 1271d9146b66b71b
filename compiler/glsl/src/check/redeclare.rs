//! Declarations that adjust a variable that exists already, built in or not.

use std::sync::Arc;

use lanescope_ir::{Constant, Length, Stage, Type};
use lanescope_source::Code;

use super::Extent;
use super::context::Context;
use super::layout::{Layout, Meaning, Place, check_layout};
use super::legacy::redeclare_legacy;
use super::names::find_variable;
use super::qualifiers::{allow_words, keywords_of, storage_of};
use super::reporter::Reporter;
use super::symbols::Symbol;
use super::type_specs::with_dimensions;
use crate::builtins::{constants, legacy};
use crate::extension::Extension::*;
use crate::gate::{NEVER, since};
use crate::hir::{Binding, Storage, Variable};
use crate::syntax::ast::{Declarator, Ident, Qualifier};
use crate::syntax::keywords::Words;
use crate::types::{Spelled, is_unsized_array, with_length};

/// Whether a redeclared type is the built-in one, at most with a size added.
pub(super) fn matches_built_in(declared: &Type, built_in: &Type) -> bool {
    declared == built_in
        || (is_unsized_array(built_in) && with_length(declared, Length::Runtime) == *built_in)
}

/// The constant that bounds the size of a built-in array.
pub(super) fn size_limit(array: &str) -> Option<(&'static str, u32)> {
    let name = match array {
        "gl_ClipDistance" => "gl_MaxClipDistances",
        "gl_CullDistance" => "gl_MaxCullDistances",
        "gl_TexCoord" => "gl_MaxTextureCoords",
        "gl_FragData" => "gl_MaxDrawBuffers",
        "gl_SampleMask" | "gl_SampleMaskIn" => return Some(("(gl_MaxSamples + 31) / 32", 1)),
        _ => return None,
    };
    Some((name, constants::limit(name, 0)))
}

/// `invariant a, b;` or `precise a, b;`
pub(super) fn requalify(cx: &mut Context<'_>, qualifiers: &[Qualifier], names: &[Ident]) {
    let words = keywords_of(cx, qualifiers);
    // `in vec3;` has this shape too.
    if !words.intersects(Words::INVARIANT | Words::PRECISE) {
        if Words::PRECISION.contains(words)
            && matches!(names, [name] if crate::builtins::types::find(&name.text).is_some())
        {
            return cx.report.warn(
                Code::NoEffect,
                names[0].span,
                "this declares nothing: a default precision starts with `precision`",
            );
        }
        let span = names.first().map_or(qualifiers[0].span(), |name| name.span);
        return cx.report.error(Code::Syntax, span, "a declaration needs both a type and a name");
    }
    allow_words(
        &mut cx.report,
        qualifiers,
        Words::INVARIANT | Words::PRECISE,
        "a variable after its declaration",
    );
    check_layout(cx, qualifiers, Place::empty(), "a variable after its declaration");
    for name in names {
        let Some(variable) = find_variable(cx, &name.text, name.span) else { continue };
        let may_be_invariant = variable.storage == Storage::Out
            || (variable.storage == Storage::In
                && cx.dialect.stage != Stage::Vertex
                && !since(420, 300).is_open(cx.dialect));
        if words.contains(Words::INVARIANT) && !cx.scopes.is_global_scope() {
            cx.report.error(Code::InvalidQualifier, name.span, "`invariant` belongs outside any function");
        } else if words.contains(Words::INVARIANT) && !may_be_invariant {
            cx.report.error(
                Code::InvalidQualifier,
                name.span,
                format!("`{}` is not an output, so it cannot be `invariant`", name.text),
            );
        } else if let Binding::Local(id) = variable.binding {
            cx.function.body.locals[id].words |= Words::PRECISE;
        } else {
            cx.facts.requalified.extend(variable.part().map(|part| (part, words, name.span)));
        }
    }
    // Naming a built-in here is not a use that would forbid redeclaring it.
    if cx.scopes.is_global_scope() {
        cx.facts.built_ins.clear();
    }
}

/// `layout(constant_id = 1) gl_MaxImageUnits;`
pub(super) fn specialize_built_ins(cx: &mut Context<'_>, qualifiers: &[Qualifier], names: &[Ident]) {
    let layout = check_layout(cx, qualifiers, Place::CONST, "a built-in constant");
    let id = layout.and_then(|layout| layout.value(Meaning::ConstantId));
    for name in names {
        let Some(original) = find_variable(cx, &name.text, name.span) else { continue };
        let (Binding::Constant(default), Type::Scalar(scalar)) = (&original.binding, &original.ty) else {
            cx.report.error(
                Code::InvalidLayout,
                name.span,
                format!("`{}` is not a scalar constant, so it cannot be specialized", name.text),
            );
            continue;
        };
        let Some(id) = id else { continue };
        let constant =
            Constant::spec_input(name.text.clone(), id, scalar.is_signed(), default.default_value().clone());
        let specialized =
            Variable { span: name.span, binding: Binding::Constant(constant), ..(*original).clone() };
        cx.insert(&name.text, Symbol::Variable(specialized.into()));
    }
}

/// `const bool gl_EnableOpacityMicromapEXT = true;`
pub(super) fn redefine_built_in_constant(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    ty: Option<Type>,
    Declarator { name, dimensions, initializer }: &Declarator,
) {
    let Some(original) = find_variable(cx, &name.text, name.span) else { return };
    let is_plain = matches!(qualifiers, [Qualifier::Word(Words::CONST, _)]) && dimensions.is_empty();
    let value = initializer.as_ref().and_then(|value| super::expressions::check_value(cx, value));
    let value = value.as_ref().and_then(|value| value.as_constant().filter(|_| value.ty == original.ty));
    match value.filter(|_| is_plain && ty.as_ref() == Some(&original.ty) && cx.scopes.is_global_scope()) {
        Some(value) => {
            let redefined = Variable {
                span: name.span,
                binding: Binding::Constant(value.clone()),
                ..(*original).clone()
            };
            cx.insert(&name.text, Symbol::Variable(redefined.into()));
        }
        None => cx.report.error(
            Code::Redeclared,
            name.span,
            format!("write `const bool {0} = true;`, or `layout(constant_id = ...) {0};`", name.text),
        ),
    }
}

/// `layout(depth_less) out float gl_FragDepth;` and its kind.
pub(super) fn redeclare_built_in(
    cx: &mut Context<'_>,
    qualifiers: &[Qualifier],
    words: Words,
    base: Option<Type>,
    declarator: &Declarator,
) {
    let name = &declarator.name;
    if let Some(row) = legacy::find(&name.text, Some(cx.dialect)) {
        let allowed =
            Words::STORAGE | Words::INTERPOLATION | Words::CENTROID | Words::INVARIANT | Words::PRECISION;
        allow_words(&mut cx.report, qualifiers, allowed, "a built-in variable");
        check_layout(cx, qualifiers, Place::empty(), "a built-in variable");
        if words.intersects(Words::DIRECTION) {
            cx.report.require(since(130, 300), name.span, "`in` or `out` on a global");
        }
        let ty = with_dimensions(cx, base, &declarator.dimensions);
        let variable = ty.and_then(|ty| redeclare_legacy(cx, row, name, ty, words));
        return cx
            .insert(&name.text, variable.map_or(Symbol::Invalid, |found| Symbol::Variable(found.into())));
    }
    let place = match name.text.as_str() {
        "gl_FragCoord" => Place::FRAG_COORD,
        "gl_FragDepth" => Place::FRAG_DEPTH,
        "gl_SampleMask" if cx.dialect.has(NV_sample_mask_override_coverage) => Place::SAMPLE_MASK,
        "gl_ClipDistance"
        | "gl_CullDistance"
        | "gl_SampleMask"
        | "gl_SampleMaskIn"
        | "gl_PrimitiveIndicesNV"
        | "gl_PrimitivePointIndicesEXT"
        | "gl_PrimitiveLineIndicesEXT"
        | "gl_PrimitiveTriangleIndicesEXT" => Place::empty(),
        "gl_FragStencilRefARB" => Place::FRAG_STENCIL,
        "gl_Layer" if cx.dialect.has(NV_viewport_array2) => Place::LAYER,
        "gl_Position" | "gl_PointSize" if cx.dialect.version <= 140 && !cx.dialect.is_es() => Place::empty(),
        _ => return cx.report.check_new_name(name),
    };
    let what = format!("`{}`", name.text);
    let layout = check_layout(cx, qualifiers, place, &what).unwrap_or_default();
    let (Some(ty), Some(original)) =
        (with_dimensions(cx, base, &declarator.dimensions), find_variable(cx, &name.text, name.span))
    else {
        return;
    };
    cx.facts.built_ins.clear();
    let added = layout.decorations();
    if !place.is_empty() {
        check_same_layout(cx, name, layout);
    }
    let (storage, word) = storage_of(cx.dialect, words);
    allow_words(
        &mut cx.report,
        qualifiers,
        word | Words::PRECISION | Words::PRECISE | Words::INVARIANT,
        &what,
    );
    if ty.as_array().is_none() {
        cx.report.require(
            since(130, NEVER).or(&[ARB_fragment_coord_conventions, EXT_conservative_depth]),
            name.span,
            format_args!("redeclaring {what}"),
        );
    }
    if !matches_built_in(&ty, &original.ty) {
        return cx.report.error(
            Code::Redeclared,
            name.span,
            format!("{what} is a `{}`, and a redeclaration cannot change that", Spelled(&original.ty)),
        );
    }
    if storage != original.storage {
        let direction = if original.storage == Storage::In { "in" } else { "out" };
        return cx.report.error(
            Code::Redeclared,
            name.span,
            format!("{what} must be redeclared as `{direction}`"),
        );
    }
    if let Some(initializer) = &declarator.initializer {
        cx.report.error(Code::Redeclared, initializer.span, "a built-in variable cannot have an initialiser");
    }
    check_built_in_size(&mut cx.report, name, &ty);
    if let Some(part) = original.part() {
        cx.facts
            .requalified
            .extend(words.intersects(Words::INVARIANT | Words::PRECISE).then_some((part, words, name.span)));
    }
    let mut redeclared = Variable { ty, span: name.span, ..(*original).clone() };
    if let Binding::Global(global) = &mut redeclared.binding {
        Arc::make_mut(global).decorations.merge(&added);
    }
    note_size(cx, &redeclared);
    cx.insert(&name.text, Symbol::Variable(redeclared.into()));
}

/// Says that a built-in array has the size that it is redeclared with, if that gives one.
pub(super) fn note_size(cx: &mut Context<'_>, redeclared: &Variable) {
    let length = redeclared.ty.as_array().and_then(|array| array.length.default_value());
    let extent =
        redeclared.part().zip(length).map(|(part, length)| (part, Extent::Exactly(length), redeclared.span));
    cx.facts.extents.extend(extent);
}

/// Every redeclaration of `gl_FragCoord` or `gl_FragDepth` must have the same layout.
fn check_same_layout(cx: &mut Context<'_>, name: &Ident, layout: Layout) {
    let covers = |one: &Layout, other: &Layout| {
        other.settings().iter().all(|setting| one.get(setting.meaning).is_some())
    };
    let differs = |symbol: &Symbol| matches!(symbol, Symbol::Defaults(_, earlier) if !(covers(earlier, &layout) && covers(&layout, earlier)));
    if cx.scopes.all(&name.text).any(differs) {
        cx.report.error(
            Code::Redeclared,
            name.span,
            format!("`{}` was redeclared before with another layout", name.text),
        );
    }
    cx.insert(&name.text, Symbol::Defaults(Storage::Plain, layout));
}

pub(super) fn check_built_in_size(report: &mut Reporter<'_>, name: &Ident, ty: &Type) {
    if let Some((limit_name, limit)) =
        size_limit(&name.text).filter(|(_, limit)| ty.part_count() > Some(*limit))
    {
        report.error(
            Code::Limit,
            name.span,
            format!("`{}` can have at most `{limit_name}` elements, which is {limit}", name.text),
        );
    }
}
