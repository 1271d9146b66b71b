//! The formulas of the geometric functions, as the GLSL specification gives them.

use super::Term;
use crate::op::Op;

/// The products of each pair, added from the first on.
pub(super) fn sum_of_products<'a>(left: &[Term<'a>], right: &[Term<'a>]) -> Term<'a> {
    left.iter().zip(right).skip(1).fold(left[0] * right[0], |sum, (a, &b)| a.mul_add(b, sum))
}

pub(crate) fn dot<'a>(a: Term<'a>, b: Term<'a>) -> Term<'a> {
    sum_of_products(&a.parts(), &b.parts())
}

fn squared_length(vector: Term<'_>) -> Term<'_> {
    let components = vector.parts();
    sum_of_products(&components, &components)
}

pub(crate) fn length(vector: Term<'_>) -> Term<'_> {
    match vector.ty().components() {
        1 => vector.apply(Op::FAbs),
        _ => squared_length(vector).apply(Op::FSqrt),
    }
}

pub(crate) fn normalize<'a>(args: &[Term<'a>]) -> Term<'a> {
    let vector = args[0];
    match vector.ty().components() {
        1 => vector / length(vector),
        _ => vector * squared_length(vector).apply(Op::FRsq),
    }
}

/// It is not fused, so the product of a vector with itself is exactly zero.
pub(crate) fn cross<'a>(args: &[Term<'a>]) -> Term<'a> {
    let (a, b, next, last) = (args[0], args[1], &[1, 2, 0], &[2, 0, 1]);
    Term::each(&[a.swizzle(next), b.swizzle(last), a.swizzle(last), b.swizzle(next)], |x| {
        x[0] * x[1] - x[2] * x[3]
    })
}

pub(crate) fn face_forward<'a>(args: &[Term<'a>]) -> Term<'a> {
    let (normal, incident, reference) = (args[0], args[1], args[2]);
    let is_facing = dot(reference, incident).below(0.0);
    Term::each(&[normal], |x| x[0].when(is_facing, -x[0]))
}

pub(crate) fn reflect<'a>(args: &[Term<'a>]) -> Term<'a> {
    let (incident, normal) = (args[0], args[1]);
    let twice = dot(normal, incident) * 2.0;
    Term::each(&[incident, normal], |x| x[0] - twice * x[1])
}

pub(crate) fn refract<'a>(args: &[Term<'a>]) -> Term<'a> {
    let (incident, normal, eta) = (args[0], args[1], args[2]);
    let (cosine, one) = (dot(normal, incident), eta.like(1.0));
    let k = one - eta * eta * (one - cosine * cosine);
    let (along, is_total) = (eta * cosine + k.apply(Op::FSqrt), k.below(0.0));
    Term::each(&[incident, normal], |x| (eta * x[0] - along * x[1]).unless(is_total, 0.0))
}
