//! The types that unary and binary operators take and give.

use lanescope_ir::{Constant, Imm, Op, Scalar, Type};
use lanescope_source::{Code, Diagnostic, Span};

use super::context::Context;
use super::expressions::{check_value, check_whole_value, convert};
use super::fold::apply_operation;
use super::generics::matrix_typing;
use super::references::reference_arithmetic;
use super::reporter::Reporter;
use super::vectors::vector_typing;
use crate::builtins::types::arithmetic_gate;
use crate::dialect::Dialect;
use crate::emit::Operation;
use crate::gate::{Gate, since};
use crate::hir::{Expr, ExprKind};
use crate::special::{self, Matrix};
use crate::syntax::ast;
use crate::token::TokenKind::{self, *};
use crate::types::{Spelled, common_scalar, holds_minifloats};

const INTEGER_OPERATORS: Gate = since(130, 300);

/// The scalar type that each operand is converted to, if it has one, and the result.
pub(super) struct Typing {
    pub left: Option<Scalar>,
    pub right: Option<Scalar>,
    pub result: Type,
}

pub(super) fn unary_expression(
    cx: &mut Context<'_>,
    operator: TokenKind,
    operand: &ast::Expr,
    span: Span,
) -> Option<Expr> {
    let operand = check_value(cx, operand)?;
    let fits = special::number_type(&operand.ty)
        .filter(|_| operator != Tilde || Matrix::of(&operand.ty).is_none())
        .is_some_and(|scalar| match operator {
            Bang => operand.ty == Type::BOOL,
            Tilde => scalar.is_int(),
            _ => !scalar.is_bool(),
        });
    if !fits {
        let message = format!(
            "`{}` cannot be applied to `{}`",
            operator.spelling().unwrap_or_default(),
            Spelled(&operand.ty)
        );
        let mut error = Diagnostic::error(Code::TypeMismatch, span, message);
        error.notes.extend(
            (operator == Bang && operand.ty.scalar() == Some(Scalar::BOOL))
                .then(|| "`not(...)` negates a vector".into()),
        );
        cx.report.add(error);
        return None;
    }
    check_arithmetic(&mut cx.report, &operand.ty, span);
    if operator == Tilde {
        cx.report.require(INTEGER_OPERATORS, span, "`~`");
    }
    let (operation, ty) = (
        if operator == Plus { Operation::Construct } else { Operation::Unary(operator) },
        operand.ty.clone(),
    );
    Some(apply_operation(operation, vec![operand], ty, span))
}

/// The storage extensions let a narrow type be loaded, stored and converted, and no more.
/// Returns whether it may be computed with.
pub(super) fn check_arithmetic(report: &mut Reporter<'_>, ty: &Type, span: Span) -> bool {
    if holds_minifloats(ty.without_arrays()) {
        report.error(
            Code::TypeMismatch,
            span,
            format!("`{}` has no arithmetic: convert it to a wider float first", Spelled(ty)),
        );
        return false;
    }
    check_computable(report, ty, span)
}

/// The same for what may hold a minifloat: a variable, a parameter, or a built-in's argument.
pub(super) fn check_computable(report: &mut Reporter<'_>, ty: &Type, span: Span) -> bool {
    let Some(gate) = ty.without_arrays().scalar().and_then(arithmetic_gate) else { return true };
    report.require(gate, span, format_args!("computing with `{}`", Spelled(ty)));
    gate.is_open(report.dialect)
}

pub(super) fn binary_expression(
    cx: &mut Context<'_>,
    operator: TokenKind,
    left: Expr,
    right: Expr,
    span: Span,
) -> Option<Expr> {
    if [&left, &right].iter().any(|operand| special::is_reference(&operand.ty))
        && !matches!(operator, EqEq | BangEq)
    {
        return reference_arithmetic(cx, operator, left, right, span);
    }
    let typing = binary_typing(cx, operator, &left.ty, &right.ty, span)?;
    let operands = [(left, typing.left), (right, typing.right)];
    let [left, right] = operands.map(|(operand, scalar)| match scalar {
        Some(scalar) => convert(operand, scalar),
        None => operand,
    });
    let is_plain = matches!(right.kind, ExprKind::Constant(_));
    if matches!(operator, AmpAmp | PipePipe) && !is_plain {
        let decided = Expr::new(Type::BOOL, ExprKind::Constant(Constant::bool(operator == PipePipe)), span);
        let operands = if operator == AmpAmp { [left, right, decided] } else { [left, decided, right] };
        return Some(Expr::new(Type::BOOL, ExprKind::Conditional(operands.into()), span));
    }
    Some(apply_operation(Operation::Binary(operator), vec![left, right], typing.result, span))
}

pub(super) fn binary_typing(
    cx: &mut Context<'_>,
    operator: TokenKind,
    left: &Type,
    right: &Type,
    span: Span,
) -> Option<Typing> {
    let spelling = operator.spelling().unwrap_or_default();
    if matches!(operator, Percent | Amp | Pipe | Caret | Shl | Shr) {
        cx.report.require(INTEGER_OPERATORS, span, format_args!("`{spelling}`"));
    }
    // A minifloat may meet a float that it widens to.
    let common =
        left.scalar().zip(right.scalar()).and_then(|(one, other)| common_scalar(one, other, cx.dialect));
    let check = if common.is_some_and(Scalar::is_float) { check_computable } else { check_arithmetic };
    if check(&mut cx.report, left, span) {
        check(&mut cx.report, right, span);
    }
    if matches!(operator, EqEq | BangEq)
        && left == right
        && left.scalar().is_none()
        && !left.contains(&special::is_invocation_only)
    {
        check_whole_value(cx, left, span, "compared")?;
        return Some(Typing { left: None, right: None, result: Type::BOOL });
    }
    let typing = numeric_typing(operator, left, right, cx.dialect)
        .or_else(|| vector_typing(operator, left, right, cx.dialect))
        .or_else(|| matrix_typing(cx.dialect, operator, left, right));
    if typing.is_none() {
        let mut error = Diagnostic::error(
            Code::TypeMismatch,
            span,
            format!("`{spelling}` cannot be applied to `{}` and `{}`", Spelled(left), Spelled(right)),
        );
        error.notes.extend(advice(operator, left).map(str::to_owned));
        cx.report.add(error);
    }
    typing
}

pub(super) fn numeric_typing(
    operator: TokenKind,
    left: &Type,
    right: &Type,
    dialect: &Dialect,
) -> Option<Typing> {
    let (own, other) = (left.scalar()?, right.scalar()?);
    if matches!(operator, Shl | Shr) {
        let fits = own.is_int()
            && other.is_int()
            && (right.components() == 1 || right.components() == left.components());
        return fits.then(|| Typing { left: Some(own), right: Some(other), result: left.clone() });
    }
    let scalar = common_scalar(own, other, dialect)?;
    // A long vector is never converted, and no matrix is large enough for it.
    let is_matrix = |ty: &Type| matches!(ty, Type::Matrix { .. });
    let is_misplaced = |(own, other): (&Type, &Type)| {
        special::is_long_vector(own) && (own.scalar() != Some(scalar) || is_matrix(other))
    };
    if [(left, right), (right, left)].into_iter().any(is_misplaced) {
        return None;
    }
    let (left, right) = (left.with_scalar(scalar), right.with_scalar(scalar));
    let are_scalars = left.components() == 1 && right.components() == 1;
    let result = match operator {
        AmpAmp | PipePipe | CaretCaret => (are_scalars && scalar.is_bool()).then_some(Type::BOOL),
        EqEq | BangEq => (left == right).then_some(Type::BOOL),
        _ if scalar.is_bool() => None,
        Less | Greater | LessEq | GreaterEq => are_scalars.then_some(Type::BOOL),
        Percent | Amp | Pipe | Caret if scalar.is_float() => None,
        _ if right.components() == 1 => Some(left),
        _ if left.components() == 1 => Some(right),
        Star if left.as_vector().is_none() || right.as_vector().is_none() => {
            Op::MatMul.result_type(&Imm::None, &[&left, &right], None)
        }
        _ => (left == right).then_some(left),
    };
    Some(Typing { left: Some(scalar), right: Some(scalar), result: result? })
}

fn advice(operator: TokenKind, left: &Type) -> Option<&'static str> {
    match (operator, left) {
        (Less | Greater | LessEq | GreaterEq, Type::Vector(..)) => {
            Some("`lessThan`, `greaterThan` and their kind compare vectors")
        }
        (Percent, _) if left.scalar()?.is_float() => Some("`mod(x, y)` does this for floats"),
        (Amp | Pipe, &Type::BOOL) => Some("booleans take `&&` and `||`"),
        _ => None,
    }
}
