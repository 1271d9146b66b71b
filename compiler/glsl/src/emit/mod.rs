//! What GLSL's operators, constructors and built-in functions mean, as IR.
//!
//! Lowering emits these into a function. The checker evaluates a constant expression by emitting
//! the same code over constants, so the two cannot disagree.

pub(crate) mod aggregates;
pub(crate) mod builtins;
mod constructors;
pub(crate) mod matrices;
mod operators;
pub(crate) mod spirv;
pub(crate) mod textures;
pub(crate) mod vectors;
pub(crate) mod vendor;

use lanescope_ir::{Builder, Op, Scalar, ScalarKind, Type, Value};

use crate::special::Matrix;
use crate::token::TokenKind;
use builtins::Lowering;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    /// `-`, `!` or `~`.
    Unary(TokenKind),
    /// Any that evaluates both operands. They have the same scalar type, except in a shift.
    Binary(TokenKind),
    /// A constructor, or a conversion.
    Construct,
    /// Boxed, as it would double the size of every expression.
    Builtin(Box<Lowering>),
    /// A buffer reference, so many bytes further on.
    Advance,
}

/// A value with its GLSL type, which has the sign. For an argument that is passed by reference,
/// the value is a pointer.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a> {
    pub value: Value,
    pub ty: &'a Type,
}

impl Operand<'_> {
    /// The type of its components. The checker lets only numbers reach code that asks.
    fn scalar(self) -> Scalar {
        crate::special::number_type(self.ty)
            .or(self.ty.as_image().map(|image| image.scalar))
            .unwrap_or(Scalar::BOOL)
    }
}

/// One operation's opcodes for floats, for signed integers, and for unsigned integers and booleans.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ByKind(pub Op, pub Op, pub Op);

impl ByKind {
    pub(crate) const ADD: ByKind = ByKind(Op::FAdd, Op::IAdd, Op::IAdd);
    pub(crate) const MUL: ByKind = ByKind(Op::FMul, Op::IMul, Op::IMul);
    pub(crate) const MIN: ByKind = ByKind(Op::FMin, Op::IMin, Op::UMin);
    pub(crate) const MAX: ByKind = ByKind(Op::FMax, Op::IMax, Op::UMax);

    pub(crate) const fn all(op: Op) -> ByKind {
        ByKind(op, op, op)
    }

    fn pick(self, scalar: Scalar) -> Op {
        match scalar.kind {
            ScalarKind::Float | ScalarKind::Minifloat(_) => self.0,
            ScalarKind::SignedInt => self.1,
            ScalarKind::Int | ScalarKind::Bool | ScalarKind::Address => self.2,
        }
    }
}

/// Gives `None` if the result is void.
pub(crate) fn emit(
    b: &mut Builder<'_>,
    operation: &Operation,
    args: &[Operand<'_>],
    result: &Type,
) -> Option<Value> {
    match operation {
        Operation::Unary(_) | Operation::Binary(_) | Operation::Construct if Matrix::of(result).is_some() => {
            matrices::operation(b, operation, args, result)
        }
        Operation::Unary(_) | Operation::Binary(_) | Operation::Construct if vectors::meets(args, result) => {
            vectors::operation(b, operation, args, result)
        }
        Operation::Unary(operator) => Some(operators::unary(b, *operator, args[0])),
        Operation::Binary(operator) => Some(operators::binary(b, *operator, args[0], args[1], result)),
        Operation::Construct => Some(constructors::construct(b, args, result)),
        Operation::Advance => {
            let start = constructors::construct(b, &args[..1], &Type::I64);
            let value = b.op(Op::IAdd, &[start, args[1].value]);
            Some(constructors::construct(b, &[Operand { value, ty: &Type::I64 }], result))
        }
        Operation::Builtin(lowering) => builtins::call(b, lowering, args, result),
    }
}

pub(crate) use constructors::convert;
