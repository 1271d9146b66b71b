//! Unary and binary operators.

use lanescope_ir::{Builder, Op, Type, Value, Values};

use super::aggregates;
use super::{ByKind, Operand};
use crate::token::TokenKind::{self, *};

pub(super) fn unary(b: &mut Builder<'_>, operator: TokenKind, operand: Operand<'_>) -> Value {
    by_component(b, unary_opcodes(operator).pick(operand.scalar()), &[operand.value], operand.ty)
}

pub(super) fn unary_opcodes(operator: TokenKind) -> ByKind {
    if operator == Minus { ByKind(Op::FNeg, Op::INeg, Op::INeg) } else { ByKind::all(Op::INot) }
}

pub(super) fn binary(
    b: &mut Builder<'_>,
    operator: TokenKind,
    left: Operand<'_>,
    right: Operand<'_>,
    result: &Type,
) -> Value {
    match operator {
        EqEq | BangEq => aggregates::equality(b, operator == EqEq, left.value, right.value),
        Less | Greater | LessEq | GreaterEq => compare(b, operator, left, right),
        Star if left.scalar().is_float() => multiply_floats(b, left, right),
        _ => {
            by_component(b, binary_opcodes(operator).pick(left.scalar()), &[left.value, right.value], result)
        }
    }
}

/// Of the operators that work component by component.
pub(super) fn binary_opcodes(operator: TokenKind) -> ByKind {
    match operator {
        Star => ByKind::MUL,
        Plus => ByKind(Op::FAdd, Op::IAdd, Op::IAdd),
        Minus => ByKind(Op::FSub, Op::ISub, Op::ISub),
        Slash => ByKind(Op::FDiv, Op::IDiv, Op::UDiv),
        Percent => ByKind(Op::FMod, Op::IMod, Op::UMod),
        Shl => ByKind::all(Op::IShl),
        Shr => ByKind(Op::IShr, Op::IShr, Op::UShr),
        Amp | AmpAmp => ByKind::all(Op::IAnd),
        Pipe | PipePipe => ByKind::all(Op::IOr),
        Caret | CaretCaret => ByKind::all(Op::IXor),
        _ => unreachable!("the parser makes no binary `{operator:?}`"),
    }
}

/// Compares component by component.
pub(super) fn compare(
    b: &mut Builder<'_>,
    operator: TokenKind,
    left: Operand<'_>,
    right: Operand<'_>,
) -> Value {
    let ops = match operator {
        EqEq => ByKind(Op::FEq, Op::IEq, Op::IEq),
        BangEq => ByKind(Op::FNeu, Op::INe, Op::INe),
        Less | Greater => ByKind(Op::FLt, Op::ILt, Op::ULt),
        _ => ByKind(Op::FGe, Op::IGe, Op::UGe),
    };
    let args = if matches!(operator, Greater | LessEq) {
        [right.value, left.value]
    } else {
        [left.value, right.value]
    };
    b.op(ops.pick(left.scalar()), &args)
}

fn multiply_floats(b: &mut Builder<'_>, left: Operand<'_>, right: Operand<'_>) -> Value {
    match (left.ty, right.ty) {
        (Type::Scalar(_), Type::Scalar(_)) | (Type::Vector(..), Type::Vector(..)) => {
            b.op(Op::FMul, &[left.value, right.value])
        }
        (_, Type::Scalar(_)) => b.op(Op::FScale, &[left.value, right.value]),
        (Type::Scalar(_), _) => b.op(Op::FScale, &[right.value, left.value]),
        _ => b.op(Op::MatMul, &[left.value, right.value]),
    }
}

/// Applies an opcode to each component of `result`'s shape. A scalar operand serves them all.
pub(super) fn by_component(b: &mut Builder<'_>, op: Op, args: &[Value], result: &Type) -> Value {
    let &Type::Matrix { scalar, columns, rows } = result else {
        let args: Values = args.iter().map(|&arg| b.splat(arg, result.components())).collect();
        return b.op(op, &args);
    };
    let column = |index| {
        let args: Values = args.iter().map(|&arg| b.extract(arg, index)).collect();
        by_component(b, op, &args, &Type::Vector(scalar, rows))
    };
    let columns: Values = (0..columns.into()).map(column).collect();
    b.construct(result, &columns)
}
