//! The attributes of branches and loops. One that is unknown, or is for the other kind, is passed over.

use lanescope_ir::{Hint, Hints};
use lanescope_source::Code;

use super::context::Context;
use super::fold::constant_integer;
use crate::syntax::ast::Attribute;

const OF_BRANCHES: &[(&str, Hint)] =
    &[("flatten", Hint::Expand), ("dont_flatten", Hint::Keep), ("branch", Hint::Keep)];

const OF_LOOPS: &[(&str, Hint)] = &[
    ("unroll", Hint::Expand),
    ("dont_unroll", Hint::Keep),
    ("loop", Hint::Keep),
    ("dependency_infinite", Hint::DependencyInfinite),
    ("dependency_length", Hint::DependencyLength),
    ("min_iterations", Hint::MinIterations),
    ("max_iterations", Hint::MaxIterations),
    ("iteration_multiple", Hint::IterationMultiple),
    ("peel_count", Hint::PeelCount),
    ("partial_count", Hint::PartialCount),
];

/// The last one first, since that wins.
fn meanings<'a>(
    table: &'a [(&str, Hint)],
    attributes: &'a [Attribute],
) -> impl Iterator<Item = (Hint, &'a Attribute)> {
    attributes
        .iter()
        .rev()
        .filter_map(|attribute| Some((table.iter().find(|row| row.0 == attribute.name.text)?.1, attribute)))
}

pub(super) fn branch_hint(attributes: &[Attribute]) -> Option<Hint> {
    meanings(OF_BRANCHES, attributes).map(|(hint, _)| hint).next()
}

pub(super) fn loop_hints(cx: &mut Context<'_>, attributes: &[Attribute]) -> Hints {
    let mut hints = Hints::default();
    for (hint, attribute) in meanings(OF_LOOPS, attributes) {
        let count = if hint.has_count() { hint_count(cx, hint, attribute) } else { Some(0) };
        count.into_iter().for_each(|count| hints.insert(hint, count));
    }
    hints
}

fn hint_count(cx: &mut Context<'_>, hint: Hint, Attribute { name, argument }: &Attribute) -> Option<u32> {
    let Some(argument) = argument else {
        cx.report.warn(Code::NoEffect, name.span, format!("`{}` has no effect without a count", name.text));
        return None;
    };
    let (constant, count) = constant_integer(cx, argument, "an attribute's count")?;
    if count < 1 && matches!(hint, Hint::DependencyLength | Hint::IterationMultiple) {
        return cx.report.fail(
            Code::InvalidQualifier,
            argument.span,
            format!("the count of `{}` must be at least 1", name.text),
        );
    }
    if count < 0 {
        cx.report.warn(
            Code::NoEffect,
            argument.span,
            format!("`{}` has no effect with a negative count", name.text),
        );
    }
    // What holds of a specialization constant's default need not hold of its value.
    u32::try_from(count).ok().filter(|_| constant.is_known())
}
