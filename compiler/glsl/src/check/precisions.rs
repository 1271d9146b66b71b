//! Precision qualifiers, and the defaults that stand in for them.

use lanescope_ir::{Dim, Scalar, Stage, Type};
use lanescope_source::{Code, Span};

use super::context::Context;
use super::symbols::{Key, Symbol, declares_precision};
use super::type_specs::type_spec;
use crate::dialect::Dialect;
use crate::precision::can_be_relaxed;
use crate::special;
use crate::syntax::ast::{Qualifier, TypeSpec};
use crate::syntax::keywords::Words;
use crate::types::Spelled;

/// The type whose default precision applies to a value of this one.
fn precision_class(ty: &Type) -> Option<Type> {
    match ty.without_arrays() {
        &Type::Image(image) if !image.storage => Some(Type::SampledImage(image)),
        handle if handle.is_handle() || special::is_counter(handle) => Some(handle.clone()),
        other => other
            .scalar()
            .filter(|scalar| !scalar.is_bool())
            .map(|scalar| Type::Scalar(if scalar.is_int() { Scalar::S32 } else { scalar })),
    }
}

/// Adds [`Words::RELAXED`] to the qualifiers of a `ty`, if its precision calls for that. Checks that the
/// type can have a precision if it is given one, and has one if GLSL ES needs it.
pub(super) fn with_precision(cx: &mut Context<'_>, words: Words, ty: &Type, span: Span) -> Words {
    let given = words & Words::PRECISION;
    let Some(class) = precision_class(ty) else {
        if !given.is_empty() {
            cx.report.error(
                Code::InvalidQualifier,
                span,
                format!("`{}` has no precision, so it cannot be `{}`", Spelled(ty), given.text()),
            );
        }
        return words;
    };
    // Desktop OpenGL takes the qualifiers, and gives them no meaning.
    if !cx.dialect.is_es() && !cx.dialect.is_vulkan() {
        return words;
    }
    let Some(precision) =
        Some(given).filter(|given| !given.is_empty()).or_else(|| default_precision(cx, &class))
    else {
        let message = format!(
            "`{}` needs a precision here: add `precision mediump {};` above it",
            Spelled(ty),
            Spelled(&class)
        );
        cx.report.error(Code::InvalidQualifier, span, message);
        cx.scopes.insert(Key::Precision, Symbol::Precision(class, Words::HIGHP));
        return words;
    };
    if precision != Words::HIGHP && can_be_relaxed(ty) { words | Words::RELAXED } else { words }
}

fn default_precision(cx: &mut Context<'_>, class: &Type) -> Option<Words> {
    let stated = |symbol: &Symbol| match symbol {
        Symbol::Precision(of, word) if of == class => Some(*word),
        Symbol::Invalid => Some(Words::HIGHP),
        _ => None,
    };
    let earlier =
        if declares_precision(cx.db, cx.item.unit(cx.db)) { cx.scopes.earlier(Key::Precision) } else { &[] };
    earlier
        .iter()
        .chain(cx.scopes.own(&Key::Precision))
        .rev()
        .find_map(stated)
        .or_else(|| built_in_precision(cx.dialect, class))
}

fn built_in_precision(dialect: &Dialect, class: &Type) -> Option<Words> {
    match (class, class.as_image(), dialect.stage) {
        _ if !dialect.is_es() => Some(Words::HIGHP),
        (Type::SampledImage(_), Some(image), _) => {
            let is_plain = image.scalar.is_float() && !(image.arrayed || image.depth || image.multisampled);
            (is_plain && matches!(image.dim, Dim::D2 | Dim::Cube)).then_some(Words::LOWP)
        }
        (_, Some(_), _) | (&Type::F32, _, Stage::Fragment) => None,
        (&Type::S32, _, Stage::Fragment) => Some(Words::MEDIUMP),
        _ => Some(Words::HIGHP),
    }
}

pub(super) fn precision_statement(cx: &mut Context<'_>, qualifiers: &[Qualifier], spec: &TypeSpec) {
    let word = match qualifiers {
        [Qualifier::Word(word, _)] if Words::PRECISION.contains(*word) => *word,
        _ => {
            cx.report.error(
                Code::InvalidQualifier,
                spec.span,
                "`precision` is followed by `lowp`, `mediump` or `highp`, and then a type",
            );
            Words::HIGHP
        }
    };
    let Some(ty) = type_spec(cx, spec) else { return cx.scopes.insert(Key::Precision, Symbol::Invalid) };
    let class = precision_class(&ty);
    if class.as_ref() != Some(&ty) && !ty.is_handle() {
        cx.report.error(
            Code::InvalidQualifier,
            spec.span,
            format!("a default precision is for `float`, `int` or a sampler, and not for `{}`", Spelled(&ty)),
        );
    }
    cx.scopes.insert(Key::Precision, Symbol::Precision(class.unwrap_or(ty), word));
}
