//! The formulas on floats that work component by component.

use super::Term;
use crate::op::Op;

/// Halves are rounded at each step too, as on a GPU: the floor magnifies any difference.
pub(crate) fn modulo<'a>(args: &[Term<'a>]) -> Term<'a> {
    let (x, y) = (args[0], args[1]);
    x - y * (x / y).apply(Op::FFloor)
}

/// Zeros and NaN stay as they are.
pub(crate) fn sign<'a>(args: &[Term<'a>]) -> Term<'a> {
    let x = args[0];
    x.unless(x.above(0.0), 1.0).unless(x.below(0.0), -1.0)
}

pub(crate) fn inverse_square_root<'a>(args: &[Term<'a>]) -> Term<'a> {
    args[0].like(1.0) / args[0].apply(Op::FSqrt)
}

/// This form gives exactly `a` and `b` at the ends.
pub(crate) fn mix<'a>(args: &[Term<'a>]) -> Term<'a> {
    let (a, b, t) = (args[0], args[1], args[2]);
    a * (t.like(1.0) - t) + b * t
}

pub(crate) fn step<'a>(args: &[Term<'a>]) -> Term<'a> {
    let (edge, x) = (args[0], args[1]);
    x.like(1.0).unless(x.below(edge), 0.0)
}

pub(crate) fn smooth_step<'a>(args: &[Term<'a>]) -> Term<'a> {
    let (low, high, x) = (args[0], args[1], args[2]);
    let t = ((x - low) / (high - low)).clamp(0.0, 1.0);
    t * t * t.mul_add(-2.0, 3.0)
}

/// GLSL's `fwidth`, by these derivatives in x and in y.
pub(crate) fn width<'a>(args: &[Term<'a>], derivatives: [Op; 2]) -> Term<'a> {
    let [across, down] = derivatives.map(|derivative| args[0].apply(derivative).apply(Op::FAbs));
    across + down
}
