//! Expressions: literals, assignments, choices, and the way into the other kinds.

use std::fmt::Display;

use lanescope_ir::{Constant, Imm, Op, Scalar, Type};
use lanescope_source::{Code, Diagnostic, Span};

use super::access::{check_readable, check_target, field_expression, index_expression};
use super::calls::call_expression;
use super::constructors::check_constructor;
use super::context::Context;
use super::fold::{apply_operation, fold_op};
use super::names::name_expression;
use super::operators::{binary_expression, binary_typing, check_arithmetic, unary_expression};
use super::references::advance_in_bytes;
use super::reporter::Reporter;
use super::statements::check_condition;
use super::type_specs::ARRAY_VALUES;
use super::type_specs::named_type;
use crate::builtins::types::{arithmetic_gate, scalar_gate};
use crate::emit::Operation;
use crate::extension::Extension;
use crate::gate::since;
use crate::hir::{Expr, ExprKind};
use crate::special::{self, LongVector};
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::syntax::literal;
use crate::token::TokenKind;
use crate::types::{Spelled, common_scalar, contains_handle, converts, is_unsized_array};

/// An expression whose value may go unused, or that may be assigned to.
pub(super) fn check_expression(cx: &mut Context<'_>, expr: &ast::Expr) -> Option<Expr> {
    let span = expr.span;
    match &expr.kind {
        Syntax::Error => cx.report.fail_quietly(),
        Syntax::Number(text) => number_literal(&mut cx.report, text, span),
        Syntax::Bool(value) => Some(Expr::new(Type::BOOL, ExprKind::Constant(Constant::bool(*value)), span)),
        Syntax::String(_) => {
            cx.report.fail(Code::Syntax, span, "a string can only be an argument of `debugPrintfEXT`")
        }
        Syntax::Name(name) => name_expression(cx, name, span),
        Syntax::Generic(name, _) => cx.report.fail(
            Code::TypeMismatch,
            span,
            format!("`{}<...>` is a type, not a variable", name.text),
        ),
        Syntax::Prefix(operator @ (TokenKind::PlusPlus | TokenKind::MinusMinus), target) => {
            increment(cx, *operator, target, false, span)
        }
        Syntax::Postfix(operator, target) => increment(cx, *operator, target, true, span),
        Syntax::Prefix(operator, operand) => unary_expression(cx, *operator, operand, span),
        Syntax::Binary(TokenKind::Comma, first, second) => {
            let (first, second) = (check_unused(cx, first), check_expression(cx, second));
            let (first, second) = (first?, second.and_then(|second| check_readable(&mut cx.report, second))?);
            if contains_handle(&second.ty) && !cx.allows_bindless(span) {
                return cx.report.fail(
                    Code::TypeMismatch,
                    span,
                    format!("`,` cannot give a `{}`", Spelled(&second.ty)),
                );
            }
            Some(Expr::new(second.ty.clone(), ExprKind::Comma(first.into(), second.into()), span))
        }
        Syntax::Binary(operator, left, right) => {
            let (left, right) = (check_value(cx, left), check_value(cx, right));
            binary_expression(cx, *operator, left?, right?, span)
        }
        Syntax::Assign(operator, target, value) => assignment_expression(cx, *operator, target, value, span),
        Syntax::Conditional(operands) => conditional_expression(cx, operands, span),
        Syntax::Index(base, index) => index_expression(cx, base, index.as_deref(), span),
        Syntax::Field(base, name) => field_expression(cx, base, name, span),
        Syntax::Call(callee, args) => call_expression(cx, callee, args, span),
        Syntax::Cast(ty, operand) => {
            let (ty, operand) = (named_type(cx, &ty.text, ty.span), check_value(cx, operand));
            match ty? {
                ty if ty.scalar().is_some() || special::is_reference(&ty) => {
                    check_constructor(cx, ty, vec![operand?], span)
                }
                ty => cx.report.fail(
                    Code::TypeMismatch,
                    span,
                    format!("nothing can be cast to a `{}`", Spelled(&ty)),
                ),
            }
        }
        Syntax::List(_) => {
            cx.report.fail(Code::Syntax, span, "a list in braces can only initialise a variable")
        }
    }
}

/// An expression whose value goes unused. Where there are strings, it may be one, as macros leave them behind.
pub(super) fn check_unused(cx: &mut Context<'_>, expr: &ast::Expr) -> Option<Expr> {
    match &expr.kind {
        _ if !cx.dialect.has(Extension::EXT_debug_printf) => check_expression(cx, expr),
        Syntax::String(_) => {
            Some(Expr::new(Type::BOOL, ExprKind::Constant(Constant::bool(false)), expr.span))
        }
        Syntax::Binary(TokenKind::Comma, first, second) if matches!(second.kind, Syntax::String(_)) => {
            check_unused(cx, first)
        }
        _ => check_expression(cx, expr),
    }
}

/// An expression that is read.
pub(super) fn check_value(cx: &mut Context<'_>, expr: &ast::Expr) -> Option<Expr> {
    let checked = check_expression(cx, expr)?;
    check_readable(&mut cx.report, checked)
}

fn number_literal(report: &mut Reporter<'_>, text: &str, span: Span) -> Option<Expr> {
    let (scalar, bits) = match literal::number(text) {
        Ok(number) => number,
        Err(message) => return report.fail(Code::Syntax, span, message),
    };
    if scalar != Scalar::F32 {
        report.require(
            arithmetic_gate(scalar).unwrap_or(scalar_gate(scalar)),
            span,
            format_args!("the literal `{text}`"),
        );
    } else if text.ends_with(['f', 'F']) {
        report.require(since(120, 300), span, "the suffix `f`");
    }
    let ty = Type::Scalar(scalar);
    Some(Expr::new(ty.clone(), ExprKind::Constant(Constant::splat(&ty, bits)), span))
}

/// The same shape with another scalar type.
pub(super) fn convert(value: Expr, scalar: Scalar) -> Expr {
    if value.ty.scalar().is_none_or(|own| own == scalar) {
        return value;
    }
    let (ty, span) = (value.ty.with_scalar(scalar), value.span);
    apply_operation(Operation::Construct, vec![value], ty, span)
}

/// Converts implicitly to the type that `purpose` has.
pub(super) fn coerce(
    report: &mut Reporter<'_>,
    value: Expr,
    ty: &Type,
    purpose: impl Display,
) -> Option<Expr> {
    if converts(&value.ty, ty, report.dialect) {
        return Some(match ty.scalar() {
            Some(scalar) => convert(value, scalar),
            None => value,
        });
    }
    let (wanted, found) = (Spelled(ty), Spelled(&value.ty));
    let mut error = Diagnostic::error(
        Code::TypeMismatch,
        value.span,
        format!("expected `{wanted}` for {purpose}, found `{found}`"),
    );
    let is_constructible =
        ty.components() > 0 && (value.ty.components() == 1 || value.ty.components() >= ty.components());
    error.notes.extend(is_constructible.then(|| format!("`{wanted}(...)` converts it")));
    report.add(error);
    None
}

/// Reports a type whose values cannot be handled whole, as `what` would.
pub(super) fn check_whole_value(cx: &mut Context<'_>, ty: &Type, span: Span, what: &str) -> Option<()> {
    if ty.scalar().is_some() {
        return Some(());
    }
    if *ty == Type::Void
        || (contains_handle(ty) && !cx.allows_bindless(span))
        || special::is_stateful(ty)
        || ty.without_arrays().as_struct().is_some_and(|structure| structure.is_block)
    {
        return cx.report.fail(Code::TypeMismatch, span, format!("a `{}` cannot be {what}", Spelled(ty)));
    }
    if ty.contains(&is_unsized_array) {
        return cx.report.fail(Code::TypeMismatch, span, format!("an array with no size cannot be {what}"));
    }
    if ty.contains(&|part| part.as_array().is_some()) {
        cx.report.require(ARRAY_VALUES, span, format_args!("an array being {what}"));
    }
    Some(())
}

fn assignment_expression(
    cx: &mut Context<'_>,
    operator: Option<TokenKind>,
    target: &ast::Expr,
    value: &ast::Expr,
    span: Span,
) -> Option<Expr> {
    let (target, value) = (check_target(cx, target), check_value(cx, value));
    let (target, value) = (target?, value?);
    let ty = target.ty.clone();
    let Some(operator) = operator else {
        check_whole_value(cx, &ty, target.span, "assigned")?;
        let value = coerce(&mut cx.report, value, &ty, "this assignment")?;
        return Some(Expr::new(ty, ExprKind::Assign(target.into(), value.into()), span));
    };
    let target = check_readable(&mut cx.report, target)?;
    if special::is_reference(&ty) {
        let operand = advance_in_bytes(cx, operator, &ty, value, span)?.into();
        let kind = ExprKind::Update {
            target: target.into(),
            operation: Operation::Advance,
            operand,
            gives_old_value: false,
        };
        return Some(Expr::new(ty, kind, span));
    }
    let typing = binary_typing(cx, operator, &ty, &value.ty, span)?;
    if typing.result != ty {
        let (spelling, result) = (operator.spelling().unwrap_or_default(), Spelled(&typing.result));
        return cx.report.fail(
            Code::TypeMismatch,
            span,
            format!("`{spelling}=` gives a `{result}` here, which cannot be stored in a `{}`", Spelled(&ty)),
        );
    }
    let operand = convert(value, typing.right?).into();
    Some(Expr::new(
        ty,
        ExprKind::Update {
            target: target.into(),
            operation: Operation::Binary(operator),
            operand,
            gives_old_value: false,
        },
        span,
    ))
}

/// `++` or `--`.
fn increment(
    cx: &mut Context<'_>,
    operator: TokenKind,
    target: &ast::Expr,
    gives_old_value: bool,
    span: Span,
) -> Option<Expr> {
    let target = check_target(cx, target).and_then(|target| check_readable(&mut cx.report, target))?;
    let Some(scalar) = LongVector::model(&target.ty).scalar().filter(|scalar| !scalar.is_bool()) else {
        return cx.report.fail(
            Code::TypeMismatch,
            span,
            format!(
                "`{}` cannot be applied to `{}`",
                operator.spelling().unwrap_or_default(),
                Spelled(&target.ty)
            ),
        );
    };
    check_arithmetic(&mut cx.report, &target.ty, span);
    let ty = Type::Scalar(scalar);
    let one = if scalar.is_float() { Constant::float(&ty, 1.0) } else { Constant::splat(&ty, 1) };
    let operand = Expr::new(ty, ExprKind::Constant(one), span).into();
    let operation =
        Operation::Binary(if operator == TokenKind::PlusPlus { TokenKind::Plus } else { TokenKind::Minus });
    Some(Expr::new(
        target.ty.clone(),
        ExprKind::Update { target: target.into(), operation, operand, gives_old_value },
        span,
    ))
}

fn conditional_expression(
    cx: &mut Context<'_>,
    [condition, then, otherwise]: &[ast::Expr; 3],
    span: Span,
) -> Option<Expr> {
    let (condition, then, otherwise) =
        (check_condition(cx, condition), check_value(cx, then), check_value(cx, otherwise));
    let (mut then, mut otherwise) = (then?, otherwise?);
    let common = then
        .ty
        .scalar()
        .zip(otherwise.ty.scalar())
        .and_then(|(left, right)| common_scalar(left, right, cx.dialect));
    if let Some(scalar) =
        common.filter(|&scalar| then.ty.with_scalar(scalar) == otherwise.ty.with_scalar(scalar))
    {
        (then, otherwise) = (convert(then, scalar), convert(otherwise, scalar));
    }
    if then.ty != otherwise.ty {
        return cx.report.fail(
            Code::TypeMismatch,
            span,
            format!(
                "the arms of `?:` must have one type, and these are `{}` and `{}`",
                Spelled(&then.ty),
                Spelled(&otherwise.ty)
            ),
        );
    }
    if then.ty != Type::Void {
        check_whole_value(cx, &then.ty, span, "chosen with `?:`")?;
    }
    let (ty, operands) = (then.ty.clone(), [condition?, then, otherwise]);
    let constants: Option<Vec<_>> = operands.iter().map(Expr::as_constant).collect();
    let folded = constants.and_then(|constants| fold_op(Op::Bcsel, &Imm::None, &constants, &ty));
    Some(Expr::new(ty, ExprKind::Conditional(operands.into()), span).folded_to(folded))
}
