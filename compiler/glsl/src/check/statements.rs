//! Statements.

use lanescope_ir::{Case, Hint, Type};
use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::FxHashMap;

use super::attributes::branch_hint;
use super::context::{Checker, Flow};
use super::type_specs::PACK_420;
use crate::gate::{ALWAYS, Stages, since};
use crate::hir::{Expr, ExprKind, Loop, Statement, StatementKind};
use crate::limits::MAX_CASES;
use crate::syntax::ast::{self, DeclarationKind, StatementKind as Syntax};
use crate::types::{Spelled, converts};

impl Checker<'_> {
    pub(super) fn statements(&mut self, statements: &[ast::Statement], out: &mut Vec<Statement>) {
        self.db.unwind_if_revision_cancelled();
        statements.iter().for_each(|statement| self.statement(statement, out));
    }

    fn statement(&mut self, statement: &ast::Statement, out: &mut Vec<Statement>) {
        self.check_statement(statement, out);
        self.note_end_of(statement);
    }

    fn check_statement(&mut self, statement: &ast::Statement, out: &mut Vec<Statement>) {
        let span = statement.span;
        let kind = match &statement.kind {
            Syntax::Empty => None,
            Syntax::Declaration(declaration) => return self.declaration(declaration, out),
            Syntax::Block(statements) => return self.scoped(|checker| checker.statements(statements, out)),
            Syntax::Expr(expr) => self.expression(expr).map(StatementKind::Expr),
            Syntax::Exit(name) => {
                self.call_by_name(&name.text, name.span, Vec::new(), span).map(StatementKind::Expr)
            }
            Syntax::If { condition, then, otherwise, attributes } => {
                let condition = self.condition(condition);
                let flow = Flow { in_branch: true, ..self.flow };
                let then = self.nested(flow, |checker, out| checker.statement(then, out));
                let otherwise = self.nested(flow, |checker, out| {
                    otherwise.iter().for_each(|arm| checker.statement(arm, out))
                });
                condition.map(|condition| StatementKind::If {
                    condition,
                    then,
                    otherwise,
                    hint: branch_hint(attributes),
                })
            }
            Syntax::Loop(repeated) => self.scoped(|checker| checker.repeat(repeated, out)),
            Syntax::Switch(selector, body, attributes) => {
                self.switch(selector, body, branch_hint(attributes), span)
            }
            Syntax::Label(_) => self.fail(
                Code::InvalidStatement,
                span,
                "a `case` or `default` must be directly inside a `switch`",
            ),
            Syntax::Return(value) => self.return_value(value.as_ref(), span).map(StatementKind::Return),
            Syntax::Break if self.flow.in_loop || self.flow.in_switch => Some(StatementKind::Break),
            Syntax::Break => {
                self.fail(Code::InvalidStatement, span, "`break` must be inside a loop or a `switch`")
            }
            Syntax::Continue if self.flow.in_loop => Some(StatementKind::Continue),
            Syntax::Continue => self.fail(Code::InvalidStatement, span, "`continue` must be inside a loop"),
            Syntax::Discard => self.discard(StatementKind::Discard, span),
            Syntax::Terminate => self.discard(StatementKind::Terminate, span),
            Syntax::Demote => self.discard(StatementKind::Demote, span),
        };
        out.extend(kind.map(|kind| Statement { kind, span }));
    }

    fn discard(&mut self, kind: StatementKind, span: Span) -> Option<StatementKind> {
        self.require(ALWAYS.only(Stages::FRAGMENT), span, "discarding");
        Some(kind)
    }

    /// Statements under control flow, in a scope of their own.
    fn nested(&mut self, flow: Flow, check: impl FnOnce(&mut Self, &mut Vec<Statement>)) -> Vec<Statement> {
        self.scoped(|checker| checker.under(flow, check))
    }

    fn under(&mut self, flow: Flow, check: impl FnOnce(&mut Self, &mut Vec<Statement>)) -> Vec<Statement> {
        let (outer, mut statements) = (self.flow, Vec::new());
        self.flow = Flow { after_return: outer.after_return, ..flow };
        check(self, &mut statements);
        self.flow = Flow { after_return: self.flow.after_return, ..outer };
        statements
    }

    pub(super) fn condition(&mut self, condition: &ast::Expr) -> Option<Expr> {
        let value = self.value(condition)?;
        self.expect_bool(value)
    }

    fn expect_bool(&mut self, value: Expr) -> Option<Expr> {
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
        self.report(error);
        None
    }

    fn repeat(&mut self, repeated: &ast::Loop, out: &mut Vec<Statement>) -> Option<StatementKind> {
        let ast::Loop { init, condition, step, body, tests_first, attributes } = repeated;
        let hints = self.loop_hints(attributes);
        init.iter().for_each(|init| self.statement(init, out));
        let flow = Flow { in_loop: true, in_switch: false, ..self.flow };
        // A `for` or a `while` shares its scope with its body.
        let check_body = |checker: &mut Self, out: &mut Vec<Statement>| match &body.kind {
            Syntax::Block(statements) if *tests_first => checker.statements(statements, out),
            _ => checker.statement(body, out),
        };
        let early_body = (!tests_first).then(|| self.nested(flow, check_body));
        let condition = condition.as_ref().map(|condition| self.loop_condition(condition, out));
        let step = step.as_ref().map(|step| self.expression(step));
        let body = early_body.unwrap_or_else(|| self.under(flow, check_body));
        let (condition, step) = (
            condition.map_or(Some(None), |found| found.map(Some))?,
            step.map_or(Some(None), |found| found.map(Some))?,
        );
        Some(StatementKind::Loop(Loop { condition, tests_first: *tests_first, body, step, hints }.into()))
    }

    /// A variable that the condition declares moves before the loop, and the condition assigns it.
    fn loop_condition(&mut self, condition: &ast::Statement, out: &mut Vec<Statement>) -> Option<Expr> {
        let declaration = match &condition.kind {
            Syntax::Expr(expr) => return self.condition(expr),
            Syntax::Declaration(declaration) => declaration,
            _ => return self.fail_quietly(),
        };
        let name = match &declaration.kind {
            DeclarationKind::Variables(_, declarators)
                if declarators.len() == 1 && declarators[0].initializer.is_some() =>
            {
                &declarators[0].name
            }
            _ => {
                return self.fail(
                    Code::InvalidStatement,
                    condition.span,
                    "a condition can declare only one variable, and must initialise it",
                );
            }
        };
        let start = out.len();
        self.declaration(declaration, out);
        let target = self.name(&name.text, name.span)?;
        let value = match out[start..].last_mut().map(|last| &mut last.kind) {
            Some(StatementKind::Declare(_, value)) => value.take()?,
            _ => return self.expect_bool(target),
        };
        self.expect_bool(Expr::new(
            target.ty.clone(),
            ExprKind::Assign(target.into(), value.into()),
            condition.span,
        ))
    }

    fn switch(
        &mut self,
        selector: &ast::Expr,
        body: &[ast::Statement],
        hint: Option<Hint>,
        span: Span,
    ) -> Option<StatementKind> {
        self.require(since(130, 300), Span { end: span.start + 1, ..span }, "`switch`");
        let selector = self.value(selector).and_then(|value| match value.ty {
            Type::Scalar(scalar) if scalar.is_int() => Some(value),
            _ => self.fail(
                Code::TypeMismatch,
                value.span,
                format!("`switch` needs an integer, and this is `{}`", Spelled(&value.ty)),
            ),
        });
        let mut cases: Vec<(Case, Vec<Statement>)> = Vec::new();
        let mut seen = FxHashMap::default();
        self.nested(Flow { in_switch: true, ..self.flow }, |checker, unreachable| {
            for statement in body {
                let Syntax::Label(label) = &statement.kind else {
                    if cases.is_empty() {
                        checker.error(
                            Code::InvalidStatement,
                            statement.span,
                            "a `switch` must start with `case` or `default`",
                        );
                    }
                    checker.statement(
                        statement,
                        cases.last_mut().map_or(&mut *unreachable, |(_, statements)| statements),
                    );
                    continue;
                };
                if cases.last().is_none_or(|(_, statements)| !statements.is_empty()) {
                    cases.push(Default::default());
                }
                let Some(value) = label
                    .as_ref()
                    .map_or(Some(None), |label| checker.case_value(label, selector.as_ref()).map(Some))
                else {
                    continue;
                };
                if let Some(previous) = seen.insert(value, statement.span) {
                    checker.report(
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
            let is_error = if self.dialect.is_es() {
                self.dialect.version != 310
            } else {
                !(440..460).contains(&self.dialect.version)
            };
            let report = if is_error { Diagnostic::error } else { Diagnostic::warning };
            self.report(report(
                Code::NotPortable,
                last.span,
                "the last label of a `switch` needs a statement after it, such as `break;`",
            ));
        }
        if seen.len() > MAX_CASES {
            return self.fail(
                Code::Limit,
                span,
                format!("this `switch` has more than the limit of {MAX_CASES} cases"),
            );
        }
        Some(StatementKind::Switch(selector?, cases, hint))
    }

    fn case_value(&mut self, label: &ast::Expr, selector: Option<&Expr>) -> Option<u64> {
        let value = self.value(label)?;
        let (Type::Scalar(own), Some(number)) = (
            &value.ty,
            value
                .as_constant()
                .filter(|constant| constant.is_known())
                .and_then(|constant| constant.as_uint()),
        ) else {
            return self.fail(
                Code::NotConstant,
                label.span,
                "a `case` needs a constant integer that cannot be specialized",
            );
        };
        let wanted = &selector?.ty;
        if !own.is_int()
            || !(converts(&value.ty, wanted, self.dialect) || converts(wanted, &value.ty, self.dialect))
        {
            return self.fail(
                Code::TypeMismatch,
                label.span,
                format!(
                    "this `case` is `{}`, but the `switch` is on `{}`",
                    Spelled(&value.ty),
                    Spelled(wanted)
                ),
            );
        }
        Some(
            (if own.is_signed() { own.sign_extend(number) as u64 } else { number }) & wanted.scalar()?.mask(),
        )
    }

    fn return_value(&mut self, value: Option<&ast::Expr>, span: Span) -> Option<Option<Expr>> {
        self.flow.after_return = true;
        let function = self.function.clone()?;
        let (name, result) = (&function.name, &function.result);
        let value = value.map(|value| self.value(value));
        match value {
            _ if function.is_broken => None,
            None if *result == Type::Void => Some(None),
            None => {
                self.fail(Code::TypeMismatch, span, format!("`{name}` must return a `{}`", Spelled(result)))
            }
            Some(Some(value)) if *result == Type::Void => self.fail(
                Code::TypeMismatch,
                value.span,
                format!("`{name}` is `void`, so it cannot return a value"),
            ),
            Some(value) => {
                let value = value?;
                if value.ty != *result
                    && converts(&value.ty, result, self.dialect)
                    && !PACK_420.is_open(self.dialect)
                {
                    self.report(Diagnostic::warning(
                        Code::NotPortable,
                        value.span,
                        "before GLSL 4.20, not every compiler converts a returned value",
                    ));
                }
                self.coerce(value, result, format_args!("the result of `{name}`")).map(Some)
            }
        }
    }
}
