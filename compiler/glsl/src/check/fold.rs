//! Constant expressions. An operation on constants is emitted into a scratch function, where the
//! builder folds it; whatever remains may still be an expression over specialization constants.

use lanescope_ir::{Builder, Constant, Function, Imm, Name, Op, SpecKind, Type, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::context::Context;
use super::expressions::check_value;
use crate::emit::builtins::Lowering;
use crate::emit::{Operand, Operation, emit};
use crate::extension::Extension::ARB_enhanced_layouts;
use crate::gate::{NEVER, since};
use crate::hir::{Callee, Expr, ExprKind, Storage};
use crate::limits::MAX_SPEC_OPERATIONS;
use crate::syntax::ast;
use crate::types::Spelled;
use lanescope_source::{Code, Span};

/// The default value of a constant integer, read with its declared sign.
pub(super) fn integer_value(expr: &Expr) -> Option<i64> {
    let (scalar, constant) =
        (expr.ty.scalar().filter(|scalar| scalar.is_int())?, expr.as_constant()?.default_value());
    if scalar.is_signed() {
        constant.as_int()
    } else {
        constant.as_uint().map(|value| value.min(i64::MAX as u64) as i64)
    }
}

/// Takes one from `budget` for each operation of an expression, and fails when it runs out.
fn count_operations(constant: &Constant, budget: &mut usize) -> Option<()> {
    let Some(SpecKind::Derived { args, .. }) = constant.as_spec().map(|spec| &spec.kind) else {
        return Some(());
    };
    *budget = budget.checked_sub(1)?;
    args.iter().try_for_each(|arg| count_operations(arg, budget))
}

/// An operation on checked operands: its value if they are constant, and otherwise a node.
pub(super) fn apply_operation(operation: Operation, operands: Vec<Expr>, ty: Type, span: Span) -> Expr {
    let folded = fold_operation(&operation, &operands.iter().collect::<SmallVec<[_; 4]>>(), &ty);
    Expr::new(ty, ExprKind::Apply(operation, operands), span).folded_to(folded)
}

pub(super) fn fold_operation(operation: &Operation, operands: &[&Expr], ty: &Type) -> Option<Constant> {
    let constants: SmallVec<[_; 4]> =
        operands.iter().map(|operand| operand.as_constant()).collect::<Option<_>>()?;
    fold_with(&constants, |b, values| {
        let operands: SmallVec<[_; 4]> =
            values.iter().zip(operands).map(|(&value, operand)| Operand { value, ty: &operand.ty }).collect();
        emit(b, operation, &operands, ty)
    })
}

pub(super) fn fold_op(op: Op, imm: &Imm, args: &[&Constant], ty: &Type) -> Option<Constant> {
    let folded = Constant::apply(op, imm, args, &ty.signless())?;
    count_operations(&folded, &mut MAX_SPEC_OPERATIONS.clone()).map(|()| folded)
}

/// The constant that `build` makes of these, if it makes one.
pub(super) fn fold_with(
    args: &[&Constant],
    build: impl FnOnce(&mut Builder<'_>, &[Value]) -> Option<Value>,
) -> Option<Constant> {
    let mut scratch = Function::new(Name::default(), Type::Void);
    let values: Values = args.iter().map(|&arg| scratch.constant(arg.clone())).collect();
    let mut builder = Builder::new(&mut scratch);
    let result = build(&mut builder, &values)?;
    let mut derived = FxHashMap::default();
    for inst in builder.into_insts() {
        let inst = &scratch[inst];
        let args: Vec<_> = inst
            .args
            .iter()
            .map(|arg| scratch.as_constant(*arg).or_else(|| derived.get(arg)))
            .collect::<Option<_>>()?;
        let &value = inst.results.first()?;
        derived.insert(value, fold_op(inst.op, &inst.imm, &args, scratch.ty(value))?);
    }
    scratch.as_constant(result).cloned().or_else(|| derived.remove(&result))
}

/// Whether a value that could not be folded is still the same in every invocation of a pipeline.
pub(super) fn depends_only_on_constants(expr: &Expr) -> bool {
    !expr.contains(&|part| match &part.kind {
        ExprKind::Variable(variable) => variable.storage != Storage::Const || variable.global().is_none(),
        ExprKind::Call(call) => {
            !matches!(&call.callee, Callee::Builtin(lowering) if *lowering != Lowering::Zero)
                || call.args.is_empty()
        }
        ExprKind::Comma(..) => true,
        _ => false,
    })
}

/// A constant integer, and its value if nothing is specialized.
pub(super) fn constant_integer(
    cx: &mut Context<'_>,
    expr: &ast::Expr,
    what: &str,
) -> Option<(Constant, i64)> {
    let value = check_value(cx, expr)?;
    match (value.as_constant(), integer_value(&value)) {
        (Some(constant), Some(number)) => Some((constant.clone(), number)),
        _ if matches!(value.ty, Type::Scalar(scalar) if scalar.is_int()) => {
            cx.report.fail(Code::NotConstant, expr.span, format!("{what} must be a constant expression"))
        }
        _ => cx.report.fail(
            Code::TypeMismatch,
            expr.span,
            format!("{what} must be an integer, and this is `{}`", Spelled(&value.ty)),
        ),
    }
}

pub(super) fn layout_value(cx: &mut Context<'_>, expr: &ast::Expr) -> Option<i64> {
    let (constant, value) = constant_integer(cx, expr, "a layout qualifier's value")?;
    if !constant.is_known() {
        return cx.report.fail(
            Code::NotConstant,
            expr.span,
            "a layout qualifier's value cannot depend on a specialization constant",
        );
    }
    if !matches!(expr.kind, ast::ExprKind::Number(_)) {
        cx.report.require(
            since(440, NEVER).or(&[ARB_enhanced_layouts]),
            expr.span,
            "an expression as a layout qualifier's value",
        );
    }
    Some(value)
}
