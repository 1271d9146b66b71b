//! The formulas that choose among the components of a vector, or combine them all.

use super::Term;
use crate::op::Op;

/// An index out of range reads zero.
pub(crate) fn extract_dynamic<'a>(args: &[Term<'a>]) -> Term<'a> {
    let (components, index) = (args[0].parts(), args[1]);
    (0..)
        .zip(&components)
        .fold(components[0].like(0), |found, (n, own): (i64, _)| own.when(index.equals(n), found))
}

/// An index out of range changes nothing.
pub(crate) fn insert_dynamic<'a>(args: &[Term<'a>]) -> Term<'a> {
    let (new, index) = (args[1], args[2]);
    Term::join((0..).zip(args[0].parts()).map(|(n, own): (i64, _)| own.unless(index.equals(n), new)))
}

pub(crate) fn reduce<'a>(args: &[Term<'a>], operator: Op) -> Term<'a> {
    args[0]
        .parts()
        .into_iter()
        .reduce(|total, own| total.with(operator, own))
        .expect("a vector has components")
}
