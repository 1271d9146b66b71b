//! The evaluator behind constant expressions, folding and interpreting.
//!
//! Floats are computed as `f64` with `libm` and rounded once to their width, so the result is the
//! same on every host, and exact for the four operations and the square root.

pub(crate) mod composite;
pub(crate) mod geometry;
pub(crate) mod numeric;
#[cfg(test)]
mod tests;

use smallvec::SmallVec;

use crate::constant::Constant;
use crate::immediate::Imm;
use crate::op::Op;
use crate::types::{Scalar, Type};

/// How an opcode gets its value. The first eight work component by component, and a scalar operand
/// serves every component.
#[derive(Clone, Copy)]
pub(crate) enum Eval {
    Int1(fn(Number) -> u64),
    Int2(fn(Number, Number) -> u64),
    Int3(fn(Number, Number, Number) -> u64),
    Float1(fn(f64) -> f64),
    Float2(fn(f64, f64) -> f64),
    Float3(fn(f64, f64, f64) -> f64),
    FloatTest(fn(f64, f64) -> bool),
    /// It is given the type of the result too.
    Each(fn(&[Number], Scalar) -> u64),
    /// On whole float vectors and matrices.
    Floats(fn(&[geometry::Matrix]) -> geometry::Floats),
    Whole(fn(&Operands<'_>) -> Option<Constant>),
    /// It depends on more than its operands.
    Never,
}

impl Eval {
    pub(crate) fn is_by_component(self) -> bool {
        !matches!(self, Eval::Floats(_) | Eval::Whole(_) | Eval::Never)
    }

    /// One component of the result, not yet cut to width, if it works component by component.
    pub(crate) fn component(self, a: &[Number], result: Scalar) -> u64 {
        match self {
            Eval::Int1(f) => f(a[0]),
            Eval::Int2(f) => f(a[0], a[1]),
            Eval::Int3(f) => f(a[0], a[1], a[2]),
            Eval::Float1(f) => result.encode_float(f(a[0].float())),
            Eval::Float2(f) => result.encode_float(f(a[0].float(), a[1].float())),
            Eval::Float3(f) => result.encode_float(f(a[0].float(), a[1].float(), a[2].float())),
            Eval::FloatTest(f) => f(a[0].float(), a[a.len() - 1].float()).into(),
            Eval::Each(f) => f(a, result),
            Eval::Floats(_) | Eval::Whole(_) | Eval::Never => unreachable!("it takes whole operands"),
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

    fn floats(&self, values: impl IntoIterator<Item = f64>) -> Option<Constant> {
        let scalar = self.result.scalar()?;
        Some(Constant::from_components(
            self.result,
            values.into_iter().map(|value| scalar.encode_float(value)),
        ))
    }
}

/// The value of a well-typed instruction, if its operands are known and alone decide it.
pub fn evaluate(op: Op, imm: &Imm, args: &[&Constant], result: &Type) -> Option<Constant> {
    // SPIR-V has no constant addresses.
    if !args.iter().all(|arg| arg.is_known()) || *result == Type::ADDRESS {
        return None;
    }
    let operands = Operands { imm, args, result };
    match op.eval() {
        Eval::Floats(f) => {
            let matrices: SmallVec<[_; 3]> =
                args.iter().map(|arg| geometry::Matrix::of(arg)).collect::<Option<_>>()?;
            operands.floats(f(&matrices))
        }
        Eval::Whole(f) => f(&operands),
        Eval::Never => None,
        by_component => operands.map(|args, result| by_component.component(args, result)),
    }
}
