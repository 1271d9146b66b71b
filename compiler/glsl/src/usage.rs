//! Which globals, and which members of blocks, a shader's `main` can reach.

use lanescope_ir::Name;
use lanescope_language::Unit;
use lanescope_source::Db;
use rustc_hash::FxHashSet;

use crate::check::check_body;
use crate::hir::{Callee, Expr, ExprKind, GlobalPart, Statement, StatementKind};
use crate::item::Item;
use crate::outline::definition;

/// What one function names. An ordinary edit leaves it unchanged.
#[derive(Default, PartialEq, Eq)]
struct Uses {
    parts: FxHashSet<GlobalPart>,
    callees: FxHashSet<Name>,
}

impl Uses {
    fn add_statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            match &statement.kind {
                StatementKind::Declare(_, Some(value))
                | StatementKind::Expr(value)
                | StatementKind::Return(Some(value)) => self.add(value),
                StatementKind::If { condition, then, otherwise, .. } => {
                    self.add(condition);
                    [then, otherwise].into_iter().for_each(|arm| self.add_statements(arm));
                }
                StatementKind::Switch(selector, cases, ..) => {
                    self.add(selector);
                    cases.iter().for_each(|(_, arm)| self.add_statements(arm));
                }
                StatementKind::Loop(repeated) => {
                    repeated.condition.iter().chain(&repeated.step).for_each(|expr| self.add(expr));
                    self.add_statements(&repeated.body);
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, expr: &Expr) {
        if let Some(part) = expr.global_part() {
            self.parts.extend([GlobalPart { member: None, ..part.clone() }, part]);
        }
        if let ExprKind::Call(call) = &expr.kind
            && let Callee::User(symbol, _) = &call.callee
        {
            self.callees.insert(symbol.clone());
        }
        expr.for_each_operand(|operand| self.add(operand));
    }
}

#[salsa::tracked]
fn uses<'db>(db: &'db dyn Db, function: Item<'db>) -> Uses {
    let mut uses = Uses::default();
    uses.add_statements(&check_body(db, function).body.statements);
    uses
}

#[salsa::tracked]
fn used_parts(db: &dyn Db, unit: Unit) -> FxHashSet<GlobalPart> {
    let (mut parts, mut seen, mut pending) = (FxHashSet::default(), FxHashSet::default(), vec!["main"]);
    while let Some(symbol) = pending.pop() {
        let Some(function) = definition(db, unit, symbol).filter(|_| seen.insert(symbol)) else { continue };
        let own = uses(db, function);
        parts.extend(own.parts.iter().cloned());
        pending.extend(own.callees.iter().map(Name::as_str));
    }
    parts
}

/// Whether a global, or one member of a block, is statically used.
pub(crate) fn is_used(db: &dyn Db, unit: Unit, global: &Name, member: Option<u32>) -> bool {
    used_parts(db, unit).contains(&GlobalPart { global: global.clone(), member })
}
