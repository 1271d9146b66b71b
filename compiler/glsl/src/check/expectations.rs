//! `expect`, `expectEqual` and `expectNear`, which a unit has while it is compiled for its tests.

use lanescope_ir::{Expectation, Name, Type};
use lanescope_language::TEST_MACRO;
use lanescope_source::{Code, Span};

use super::context::Context;
use super::expressions::{check_value, check_whole_value, coerce, convert};
use crate::emit::Operation;
use crate::emit::builtins::Lowering;
use crate::hir::{Expr, ExprKind};
use crate::syntax::ast;
use crate::types::{Spelled, common_scalar};

/// The shader's own function of the same name comes first.
pub(super) fn expectation_named(cx: &mut Context<'_>, name: &Name) -> Option<Expectation> {
    let expectation = match name.as_str() {
        "expect" => Expectation::Holds,
        "expectEqual" => Expectation::Equal,
        "expectNear" => Expectation::Near,
        _ => return None,
    };
    let is_testing = cx.item.unit(cx.db).options(cx.db).defines.iter().any(|(name, _)| name == TEST_MACRO);
    (is_testing && cx.scopes.lookup(name).is_none()).then_some(expectation)
}

pub(super) fn expectation_call(
    cx: &mut Context<'_>,
    expectation: Expectation,
    args: &[ast::Expr],
    span: Span,
) -> Option<Expr> {
    let checked: Vec<_> = args.iter().map(|arg| check_value(cx, arg)).collect();
    let mut args = checked.into_iter().collect::<Option<Vec<_>>>()?.into_iter();
    let operands = match (expectation, args.next(), args.next(), args.next(), args.next()) {
        (Expectation::Holds, Some(condition), None, ..) => {
            vec![coerce(&mut cx.report, condition, &Type::BOOL, "the condition")?]
        }
        (Expectation::Equal, Some(got), Some(wanted), None, _) => alike(cx, got, wanted)?.into(),
        (Expectation::Near, Some(got), Some(wanted), Some(tolerance), None) => {
            let [got, wanted] = alike(cx, got, wanted)?;
            let Some(scalar) = got.ty.scalar().filter(|scalar| scalar.is_float()) else {
                let message = format!("`expectNear` compares floats, and this is `{}`", Spelled(&got.ty));
                return cx.report.fail(Code::TypeMismatch, got.span, message);
            };
            vec![got, wanted, coerce(&mut cx.report, tolerance, &Type::Scalar(scalar), "the tolerance")?]
        }
        _ => {
            let message = "the forms are `expect(condition)`, `expectEqual(got, wanted)` and `expectNear(got, wanted, tolerance)`";
            return cx.report.fail(Code::InvalidCall, span, message);
        }
    };
    let operation = Operation::Builtin(Lowering::Expect(expectation).into());
    Some(Expr::new(Type::Void, ExprKind::Apply(operation, operands), span))
}

/// Converts the two to one type, as `==` would.
fn alike(cx: &mut Context<'_>, got: Expr, wanted: Expr) -> Option<[Expr; 2]> {
    let common = got
        .ty
        .scalar()
        .zip(wanted.ty.scalar())
        .and_then(|(one, other)| common_scalar(one, other, cx.dialect));
    let got = match common {
        Some(scalar) => convert(got, scalar),
        None => got,
    };
    if got.ty == Type::Void {
        return cx.report.fail(Code::TypeMismatch, got.span, "this has no value to compare");
    }
    check_whole_value(cx, &got.ty, got.span, "compared")?;
    let wanted = coerce(&mut cx.report, wanted, &got.ty, "the wanted value")?;
    Some([got, wanted])
}
