//! The evaluator behind constant expressions, folding and interpreting.
//!
//! A primitive opcode on floats is computed as `f64` with `libm` and rounded once to its width, so the
//! result is the same on every host, and exact for the four operations and the square root. A composite
//! opcode is evaluated step by step, through its expansion.

pub(crate) mod aggregate;
pub(crate) mod numeric;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

use crate::constant::Constant;
use crate::expand::sample::Footprint;
use crate::expand::{self, Formula, Term};
use crate::function::InstFlags;
use crate::immediate::Imm;
use crate::op::Op;
use crate::types::{Scalar, Type};

/// How an opcode gets its value. The first six work component by component.
#[derive(Clone, Copy)]
pub(crate) enum Eval {
    Int1(fn(Number) -> u64),
    Int2(fn(Number, Number) -> u64),
    Float1(fn(f64) -> f64),
    Float2(fn(f64, f64) -> f64),
    FloatTest(fn(f64, f64) -> bool),
    /// It is given the type of the result too.
    Each(fn(&[Number], Scalar) -> u64),
    Whole(fn(&Operands<'_>) -> Option<Constant>),
    /// A formula, on the operands as they are.
    Expand(Formula),
    /// A formula that takes halves as 32-bit floats, and rounds its result once.
    ExpandFloats(Formula),
    /// A formula that takes narrow integers sign-extended to 32 bits.
    ExpandSigned(Formula),
    ExpandSample(for<'a> fn(&Footprint<'a>) -> Term<'a>),
    /// It depends on more than its operands.
    Never,
}

impl Eval {
    pub(crate) fn is_by_component(self) -> bool {
        use Eval::*;
        matches!(self, Int1(_) | Int2(_) | Float1(_) | Float2(_) | FloatTest(_) | Each(_))
    }

    /// One component of the result, not yet cut to width, if it works component by component.
    pub(crate) fn component(self, a: &[Number], result: Scalar) -> u64 {
        match self {
            Eval::Int1(f) => f(a[0]),
            Eval::Int2(f) => f(a[0], a[1]),
            Eval::Float1(f) => result.encode_float(f(a[0].float())),
            Eval::Float2(f) => result.encode_float(f(a[0].float(), a[1].float())),
            Eval::FloatTest(f) => f(a[0].float(), a[1].float()).into(),
            Eval::Each(f) => f(a, result),
            _ => unreachable!("it takes whole operands"),
        }
    }
}

impl Op {
    /// Whether [`Op::evaluate_component`] knows it.
    pub fn evaluates_by_component(self) -> bool {
        self.eval().is_by_component()
    }

    /// The bits of one component of the result, from that component of each operand.
    pub fn evaluate_component(self, operands: &[Number], result: Scalar) -> u64 {
        self.eval().component(operands, result) & result.mask()
    }
}

/// One component's bits, zero-extended, with its type.
#[derive(Clone, Copy)]
pub struct Number {
    pub bits: u64,
    pub scalar: Scalar,
}

impl Number {
    pub(crate) fn width(self) -> u64 {
        self.scalar.bits.into()
    }

    pub(crate) fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    pub(crate) fn signed(self) -> i64 {
        self.scalar.sign_extend(self.bits)
    }

    /// Signed, with room for any product or quotient.
    pub(crate) fn wide(self) -> i128 {
        self.signed().into()
    }

    fn float(self) -> f64 {
        self.scalar.decode_float(self.bits)
    }
}

/// An instruction whose operands are all known.
pub(crate) struct Operands<'a> {
    imm: &'a Imm,
    args: &'a [&'a Constant],
    result: &'a Type,
}

impl Operands<'_> {
    /// Makes each component of the result from that component of every operand.
    fn map(&self, compute: impl Fn(&[Number], Scalar) -> u64) -> Option<Constant> {
        let result = self.result.scalar()?;
        let args: SmallVec<[_; 4]> = self
            .args
            .iter()
            .map(|arg| Some((arg.components()?, arg.ty().scalar()?)))
            .collect::<Option<_>>()?;
        let components = (0..self.result.components()).map(|n| {
            let at =
                |&(bits, scalar): &(&[u64], Scalar)| Number { bits: bits[n.min(bits.len() - 1)], scalar };
            compute(&args.iter().map(at).collect::<SmallVec<[_; 4]>>(), result)
        });
        Some(Constant::from_components(self.result, components))
    }
}

/// The value of a well-typed instruction, if its operands are known and alone decide it.
pub fn evaluate(op: Op, imm: &Imm, args: &[&Constant], result: &Type) -> Option<Constant> {
    evaluate_with(InstFlags::empty(), op, imm, args, result)
}

/// As [`evaluate`], for an instruction with these flags: a `precise` one fuses nothing.
pub fn evaluate_with(
    flags: InstFlags,
    op: Op,
    imm: &Imm,
    args: &[&Constant],
    result: &Type,
) -> Option<Constant> {
    // SPIR-V has no constant addresses.
    if !op.is_evaluable() || !args.iter().all(|arg| arg.is_known()) || *result == Type::ADDRESS {
        return None;
    }
    let operands = Operands { imm, args, result };
    match op.eval() {
        _ if op.is_composite() => expand::fold(op, flags, args, result),
        Eval::Whole(f) => f(&operands),
        by_component => operands.map(|args, result| by_component.component(args, result)),
    }
}
