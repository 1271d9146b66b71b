//! Statements.

use lanescope_ir::{Case, Hint, Type};
use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::attributes::{branch_hint, loop_hints};
use super::calls::call_by_name;
use super::context::{Context, Flow};
use super::expressions::{check_expression, check_unused, check_value, coerce};
use super::names::name_expression;
use super::reporter::Reporter;
use super::type_specs::PACK_420;
use super::variables::check_declaration;
use crate::gate::{ALWAYS, Stages, since};
use crate::hir::{Expr, ExprKind, Loop, Statement, StatementKind};
use crate::limits::MAX_CASES;
use crate::syntax::ast::{self, DeclarationKind, StatementKind as Syntax};
use crate::types::{Spelled, converts};

pub(super) fn check_statements(
    cx: &mut Context<'_>,
    statements: &[ast::Statement],
    out: &mut Vec<Statement>,
) {
    cx.db.unwind_if_revision_cancelled();
    statements.iter().for_each(|statement| add_statement(cx, statement, out));
}

fn add_statement(cx: &mut Context<'_>, statement: &ast::Statement, out: &mut Vec<Statement>) {
    check_statement(cx, statement, out);
    if !matches!(statement.kind, Syntax::Declaration(_)) {
        cx.function.end_scopes(statement.span);
        cx.recorder.end_scopes(statement.span);
    }
}

fn check_statement(cx: &mut Context<'_>, statement: &ast::Statement, out: &mut Vec<Statement>) {
    let span = statement.span;
    let kind = match &statement.kind {
        Syntax::Empty => None,
        Syntax::Declaration(declaration) => return check_declaration(cx, declaration, out),
        Syntax::Block(statements) => return cx.scoped(|cx| check_statements(cx, statements, out)),
        Syntax::Expr(expr) => check_unused(cx, expr).map(StatementKind::Expr),
        Syntax::Exit(name) => {
            call_by_name(cx, &name.text, name.span, Vec::new(), span).map(StatementKind::Expr)
        }
        Syntax::If { condition, then, otherwise, attributes } => {
            let condition = check_condition(cx, condition);
            let flow = Flow { in_branch: true, ..cx.function.flow };
            let then = nested_statement(cx, flow, |cx, out| add_statement(cx, then, out));
            let otherwise = nested_statement(cx, flow, |cx, out| {
                otherwise.iter().for_each(|arm| add_statement(cx, arm, out))
            });
            condition.map(|condition| StatementKind::If {
                condition,
                then,
                otherwise,
                hint: branch_hint(attributes),
            })
        }
        Syntax::Loop(repeated) => cx.scoped(|cx| loop_statement(cx, repeated, out)),
        Syntax::Switch(selector, body, attributes) => {
            switch_statement(cx, selector, body, branch_hint(attributes), span)
        }
        Syntax::Label(_) => cx.report.fail(
            Code::InvalidStatement,
            span,
            "a `case` or `default` must be directly inside a `switch`",
        ),
        Syntax::Return(value) => return_value(cx, value.as_ref(), span).map(StatementKind::Return),
        Syntax::Break if cx.function.flow.in_loop || cx.function.flow.in_switch => Some(StatementKind::Break),
        Syntax::Break => {
            cx.report.fail(Code::InvalidStatement, span, "`break` must be inside a loop or a `switch`")
        }
        Syntax::Continue if cx.function.flow.in_loop => Some(StatementKind::Continue),
        Syntax::Continue => cx.report.fail(Code::InvalidStatement, span, "`continue` must be inside a loop"),
        Syntax::Discard => discard_statement(&mut cx.report, StatementKind::Discard, span),
        Syntax::Terminate => discard_statement(&mut cx.report, StatementKind::Terminate, span),
        Syntax::Demote => discard_statement(&mut cx.report, StatementKind::Demote, span),
    };
    out.extend(kind.map(|kind| Statement { kind, span }));
}

fn discard_statement(report: &mut Reporter<'_>, kind: StatementKind, span: Span) -> Option<StatementKind> {
    report.require(ALWAYS.only(Stages::FRAGMENT), span, "discarding");
    Some(kind)
}

/// Statements under control flow, in a scope of their own.
fn nested_statement(
    cx: &mut Context<'_>,
    flow: Flow,
    check: impl FnOnce(&mut Context<'_>, &mut Vec<Statement>),
) -> Vec<Statement> {
    cx.scoped(|cx| with_flow(cx, flow, check))
}

fn with_flow(
    cx: &mut Context<'_>,
    flow: Flow,
    check: impl FnOnce(&mut Context<'_>, &mut Vec<Statement>),
) -> Vec<Statement> {
    let (outer, mut statements) = (cx.function.flow, Vec::new());
    cx.function.flow = Flow { after_return: outer.after_return, ..flow };
    check(cx, &mut statements);
    cx.function.flow = Flow { after_return: cx.function.flow.after_return, ..outer };
    statements
}

pub(super) fn check_condition(cx: &mut Context<'_>, condition: &ast::Expr) -> Option<Expr> {
    let value = check_value(cx, condition)?;
    expect_bool(&mut cx.report, value)
}

fn expect_bool(report: &mut Reporter<'_>, value: Expr) -> Option<Expr> {
    let mut error = Diagnostic::error(
        Code::TypeMismatch,
        value.span,
        format!("a condition must be a `bool`, and this is `{}`", Spelled(&value.ty)),
    );
    match value.ty {
        Type::BOOL => return Some(value),
        Type::Vector(scalar, _) if scalar.is_bool() => {
            error.notes.push("`any(...)` or `all(...)` makes one of it".into())
        }
        _ => {}
    }
    report.add(error);
    None
}

fn loop_statement(
    cx: &mut Context<'_>,
    repeated: &ast::Loop,
    out: &mut Vec<Statement>,
) -> Option<StatementKind> {
    let ast::Loop { init, condition, step, body, tests_first, attributes } = repeated;
    let hints = loop_hints(cx, attributes);
    init.iter().for_each(|init| add_statement(cx, init, out));
    let flow = Flow { in_loop: true, in_switch: false, ..cx.function.flow };
    // A `for` or a `while` shares its scope with its body.
    let check_body = |cx: &mut Context<'_>, out: &mut Vec<Statement>| match &body.kind {
        Syntax::Block(statements) if *tests_first => check_statements(cx, statements, out),
        _ => add_statement(cx, body, out),
    };
    let early_body = (!tests_first).then(|| nested_statement(cx, flow, check_body));
    let condition = condition.as_ref().map(|condition| loop_condition(cx, condition, out));
    let step = step.as_ref().map(|step| check_expression(cx, step));
    let body = early_body.unwrap_or_else(|| with_flow(cx, flow, check_body));
    let (condition, step) = (
        condition.map_or(Some(None), |found| found.map(Some))?,
        step.map_or(Some(None), |found| found.map(Some))?,
    );
    Some(StatementKind::Loop(Loop { condition, tests_first: *tests_first, body, step, hints }.into()))
}

/// A variable that the condition declares moves before the loop, and the condition assigns it.
fn loop_condition(
    cx: &mut Context<'_>,
    condition: &ast::Statement,
    out: &mut Vec<Statement>,
) -> Option<Expr> {
    let declaration = match &condition.kind {
        Syntax::Expr(expr) => return check_condition(cx, expr),
        Syntax::Declaration(declaration) => declaration,
        _ => return cx.report.fail_quietly(),
    };
    let name = match &declaration.kind {
        DeclarationKind::Variables(_, declarators)
            if declarators.len() == 1 && declarators[0].initializer.is_some() =>
        {
            &declarators[0].name
        }
        _ => {
            return cx.report.fail(
                Code::InvalidStatement,
                condition.span,
                "a condition can declare only one variable, and must initialise it",
            );
        }
    };
    let start = out.len();
    check_declaration(cx, declaration, out);
    let target = name_expression(cx, &name.text, name.span)?;
    let value = match out[start..].last_mut().map(|last| &mut last.kind) {
        Some(StatementKind::Declare(_, value)) => value.take()?,
        _ => return expect_bool(&mut cx.report, target),
    };
    expect_bool(
        &mut cx.report,
        Expr::new(target.ty.clone(), ExprKind::Assign(target.into(), value.into()), condition.span),
    )
}

fn switch_statement(
    cx: &mut Context<'_>,
    selector: &ast::Expr,
    body: &[ast::Statement],
    hint: Option<Hint>,
    span: Span,
) -> Option<StatementKind> {
    cx.report.require(since(130, 300), Span { end: span.start + 1, ..span }, "`switch`");
    let selector = check_value(cx, selector).and_then(|value| match value.ty {
        Type::Scalar(scalar) if scalar.is_int() => Some(value),
        _ => cx.report.fail(
            Code::TypeMismatch,
            value.span,
            format!("`switch` needs an integer, and this is `{}`", Spelled(&value.ty)),
        ),
    });
    let mut cases: Vec<(Case, Vec<Statement>)> = Vec::new();
    let mut seen = FxHashMap::default();
    nested_statement(cx, Flow { in_switch: true, ..cx.function.flow }, |cx, unreachable| {
        for statement in body {
            let Syntax::Label(label) = &statement.kind else {
                if cases.is_empty() {
                    cx.report.error(
                        Code::InvalidStatement,
                        statement.span,
                        "a `switch` must start with `case` or `default`",
                    );
                }
                add_statement(
                    cx,
                    statement,
                    cases.last_mut().map_or(&mut *unreachable, |(_, statements)| statements),
                );
                continue;
            };
            if cases.last().is_none_or(|(_, statements)| !statements.is_empty()) {
                cases.push(Default::default());
            }
            let Some(value) =
                label.as_ref().map_or(Some(None), |label| case_value(cx, label, selector.as_ref()).map(Some))
            else {
                continue;
            };
            if let Some(previous) = seen.insert(value, statement.span) {
                cx.report.add(
                    Diagnostic::error(
                        Code::InvalidStatement,
                        statement.span,
                        "this label is in the `switch` already",
                    )
                    .with_label(previous, "the first one"),
                );
            }
            if let Some((case, _)) = cases.last_mut() {
                case.is_default |= value.is_none();
                case.values.extend(value);
            }
        }
    });
    if let Some(last) = body.last().filter(|last| matches!(last.kind, Syntax::Label(_))) {
        // The versions disagree on whether this is an error.
        let is_error = if cx.dialect.is_es() {
            cx.dialect.version != 310
        } else {
            !(440..460).contains(&cx.dialect.version)
        };
        let report = if is_error { Diagnostic::error } else { Diagnostic::warning };
        cx.report.add(report(
            Code::NotPortable,
            last.span,
            "the last label of a `switch` needs a statement after it, such as `break;`",
        ));
    }
    if seen.len() > MAX_CASES {
        return cx.report.fail(
            Code::Limit,
            span,
            format!("this `switch` has more than the limit of {MAX_CASES} cases"),
        );
    }
    Some(StatementKind::Switch(selector?, cases, hint))
}

fn case_value(cx: &mut Context<'_>, label: &ast::Expr, selector: Option<&Expr>) -> Option<u64> {
    let value = check_value(cx, label)?;
    let (Type::Scalar(own), Some(number)) = (
        &value.ty,
        value.as_constant().filter(|constant| constant.is_known()).and_then(|constant| constant.as_uint()),
    ) else {
        return cx.report.fail(
            Code::NotConstant,
            label.span,
            "a `case` needs a constant integer that cannot be specialized",
        );
    };
    let wanted = &selector?.ty;
    if !own.is_int() || !(converts(&value.ty, wanted, cx.dialect) || converts(wanted, &value.ty, cx.dialect))
    {
        return cx.report.fail(
            Code::TypeMismatch,
            label.span,
            format!("this `case` is `{}`, but the `switch` is on `{}`", Spelled(&value.ty), Spelled(wanted)),
        );
    }
    Some((if own.is_signed() { own.sign_extend(number) as u64 } else { number }) & wanted.scalar()?.mask())
}

fn return_value(cx: &mut Context<'_>, value: Option<&ast::Expr>, span: Span) -> Option<Option<Expr>> {
    cx.function.flow.after_return = true;
    let function = cx.function.signature.clone()?;
    let (name, result) = (&function.name, &function.result);
    let value = value.map(|value| check_value(cx, value));
    match value {
        _ if function.is_broken => None,
        None if *result == Type::Void => Some(None),
        None => {
            cx.report.fail(Code::TypeMismatch, span, format!("`{name}` must return a `{}`", Spelled(result)))
        }
        Some(Some(value)) if *result == Type::Void => cx.report.fail(
            Code::TypeMismatch,
            value.span,
            format!("`{name}` is `void`, so it cannot return a value"),
        ),
        Some(value) => {
            let value = value?;
            if value.ty != *result && converts(&value.ty, result, cx.dialect) && !PACK_420.is_open(cx.dialect)
            {
                cx.report.add(Diagnostic::warning(
                    Code::NotPortable,
                    value.span,
                    "before GLSL 4.20, not every compiler converts a returned value",
                ));
            }
            coerce(&mut cx.report, value, result, format_args!("the result of `{name}`")).map(Some)
        }
    }
}
