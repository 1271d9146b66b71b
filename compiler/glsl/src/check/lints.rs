//! Warnings about a function's locals: those that nothing names, and reads that come before any write.
//!
//! A read is reported only if no path could have written the variable by then, so correct code
//! gets no warning. Writing any part of a variable counts as writing it all.

use cranelift_entity::SecondaryMap;
use lanescope_source::Diagnostic;

use crate::builtins::overload::Passing;
use crate::hir::{Binding, Body, Expr, ExprKind, LocalId, Statement, StatementKind};

struct Walk<'a> {
    body: &'a Body,
    /// For each local that nothing has written, how many loops are around its declaration.
    unwritten: SecondaryMap<LocalId, Option<usize>>,
    /// For each loop around this point, whether this point may be skipped in its first turn.
    loops: Vec<bool>,
    warnings: Vec<Diagnostic>,
}

pub(super) fn lint(body: &Body, parameters: usize) -> Vec<Diagnostic> {
    let unused =
        body.locals.values().skip(parameters).filter(|local| !local.is_named && !local.name.starts_with('_'));
    let warnings =
        unused.map(|local| Diagnostic::warning(local.span, format!("`{}` is never used", local.name)));
    let mut walk =
        Walk { body, unwritten: SecondaryMap::new(), loops: Vec::new(), warnings: warnings.collect() };
    walk.statements(&body.statements);
    walk.warnings
}

impl Walk<'_> {
    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match &statement.kind {
                StatementKind::Declare(id, None) => self.unwritten[*id] = Some(self.loops.len()),
                StatementKind::Declare(_, Some(value))
                | StatementKind::Expr(value)
                | StatementKind::Return(Some(value)) => self.read(value),
                StatementKind::If { condition, then, otherwise, .. } => {
                    self.read(condition);
                    self.branch(|walk| [then, otherwise].into_iter().for_each(|arm| walk.statements(arm)));
                }
                StatementKind::Switch(selector, cases) => {
                    self.read(selector);
                    self.branch(|walk| cases.iter().for_each(|(_, arm)| walk.statements(arm)));
                }
                StatementKind::Loop(repeated) => {
                    let condition =
                        |first| repeated.condition.iter().filter(move |_| repeated.tests_first == first);
                    self.loops.push(false);
                    condition(true).for_each(|test| self.read(test));
                    // An outer loop's first turn may run no turn of this one.
                    self.loops.iter_mut().rev().skip(1).for_each(|is_skipped| *is_skipped = true);
                    self.statements(&repeated.body);
                    repeated.step.iter().chain(condition(false)).for_each(|expr| self.read(expr));
                    self.loops.pop();
                }
                _ => {}
            }
        }
    }

    /// It may `continue`, so what follows it in the loop may be skipped too.
    fn branch(&mut self, walk: impl FnOnce(&mut Self)) {
        self.loops.fill(true);
        walk(self);
    }

    fn read(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Variable(variable) => {
                let Binding::Local(id) = variable.binding else { return };
                let Some(depth) = self.unwritten[id] else { return };
                // A later line may write it for a later turn.
                if self.body.locals[id].is_written
                    && self.loops[depth.min(self.loops.len())..].contains(&true)
                {
                    return;
                }
                self.unwritten[id] = None;
                let warning = Diagnostic::warning(
                    expr.span,
                    format!("`{}` is read before it is given a value", variable.name),
                );
                self.warnings.push(warning.with_label(variable.span, "declared here, with no initialiser"));
            }
            ExprKind::Assign(target, value) => {
                self.read(value);
                self.write(target);
            }
            ExprKind::Conditional(operands) => {
                self.read(&operands[0]);
                self.branch(|walk| operands[1..].iter().for_each(|arm| walk.read(arm)));
            }
            ExprKind::Call(call) => {
                for (param, arg) in &call.args {
                    if matches!(param.passing, Passing::In | Passing::Constant) {
                        self.read(arg)
                    } else {
                        self.write(arg)
                    }
                }
            }
            _ => expr.for_each_operand(|operand| self.read(operand)),
        }
    }

    fn write(&mut self, target: &Expr) {
        for step in target.path() {
            match &step.kind {
                ExprKind::Index(_, index) => self.read(index),
                ExprKind::Variable(variable) if let Binding::Local(id) = variable.binding => {
                    self.unwritten[id] = None
                }
                _ => {}
            }
        }
    }
}
