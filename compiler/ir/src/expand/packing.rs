//! The formulas that pack a vector into a 32-bit word, with its first component lowest, and unpack it.

use super::Term;
use crate::op::Op;
use crate::types::{Scalar, Type};

/// The field that stands for 1.
fn largest(field: Scalar, is_signed: bool) -> f64 {
    (field.mask() >> u8::from(is_signed)) as f64
}

pub(crate) fn pack_half<'a>(args: &[Term<'a>]) -> Term<'a> {
    args[0].convert(Op::F2F, Scalar::F16).bitcast(&Type::I32)
}

pub(crate) fn unpack_half<'a>(args: &[Term<'a>]) -> Term<'a> {
    args[0].bitcast(&Type::Vector(Scalar::F16, 2)).convert(Op::F2F, Scalar::F32)
}

/// NaN gives zero.
pub(crate) fn pack_norm<'a>(args: &[Term<'a>], is_signed: bool) -> Term<'a> {
    let field = Scalar::int(32 / args[0].ty().components() as u8);
    let encode = |x: Term<'a>| {
        let bounded = if is_signed { x.when(x.equals(x), 0.0).clamp(-1.0, 1.0) } else { x.clamp(0.0, 1.0) };
        let whole = (bounded * largest(field, is_signed)).apply(Op::FRoundEven).convert(Op::F2I, Scalar::I32);
        whole.convert(Op::U2U, field)
    };
    Term::each(args, |x| encode(x[0])).bitcast(&Type::I32)
}

pub(crate) fn unpack_norm<'a>(args: &[Term<'a>], count: u8, is_signed: bool) -> Term<'a> {
    let field = Scalar::int(32 / count);
    Term::each(&[args[0].bitcast(&Type::Vector(field, count))], |x| {
        let whole = x[0].convert(if is_signed { Op::I2I } else { Op::U2U }, Scalar::I32);
        let fraction = whole.convert(Op::I2F, Scalar::F32) / largest(field, is_signed);
        if is_signed { fraction.with(Op::FMax, -1.0) } else { fraction }
    })
}
