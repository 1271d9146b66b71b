//! Statements become constructs and jumps.

use lanescope_ir::{Case, Constant, Hint, Imm, Inst, Op, Type};
use lanescope_source::Span;

use super::Lowerer;
use crate::hir::{Expr, Loop, Statement, StatementKind};
use crate::syntax::keywords::Words;

impl Lowerer<'_> {
    pub(super) fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            if self.b.is_terminated() {
                break;
            }
            self.statement(statement);
        }
    }

    pub(super) fn begin_statement(&mut self, span: Span) {
        self.b.loc.span = span;
        self.b.func.debug.statements.push(span);
    }

    fn statement(&mut self, statement: &Statement) {
        let span = statement.span;
        match &statement.kind {
            StatementKind::If { condition: head, .. } | StatementKind::Switch(head, ..) => {
                self.begin_statement(head.span)
            }
            StatementKind::Loop(_) => {}
            _ => self.begin_statement(span),
        }
        match &statement.kind {
            StatementKind::Declare(id, value) => {
                let pointer = self.declare(*id);
                if let Some(value) = value {
                    let value = self.value(value);
                    self.b.loc.span = span;
                    self.b.store(pointer, value);
                    self.precise
                        .extend(self.body.locals[*id].words.contains(Words::PRECISE).then_some(value));
                }
            }
            StatementKind::Expr(expr) => self.effects(expr),
            StatementKind::If { condition, then, otherwise, hint } => {
                let value = self.value(condition);
                self.b.loc.span = condition.span;
                let branch = self.b.inst(Op::If, Imm::hinting(*hint), &[value]);
                for arm in [then, otherwise] {
                    self.region(branch, arm, Op::Break, condition.span);
                }
            }
            StatementKind::Loop(repeated) => self.repeat(repeated, Span { end: span.start + 1, ..span }),
            StatementKind::Switch(selector, cases, hint) => self.switch(selector, cases, *hint),
            StatementKind::Return(value) => {
                let value = value.as_ref().map(|value| self.value(value));
                self.precise.extend(value.filter(|_| self.has_precise_result));
                self.b.loc.span = span;
                self.b.inst(Op::Return, Imm::None, value.as_slice());
            }
            StatementKind::Break => self.jump(Op::Break, |_| true),
            StatementKind::Continue => self.jump(Op::Continue, |op| op == Op::Loop),
            StatementKind::Discard if self.adjustments().discard_demotes => {
                _ = self.b.inst(Op::Demote, Imm::None, &[])
            }
            StatementKind::Discard | StatementKind::Terminate => {
                _ = self.b.inst(Op::Terminate, Imm::None, &[])
            }
            StatementKind::Demote => _ = self.b.inst(Op::Demote, Imm::None, &[]),
        }
    }

    fn jump(&mut self, op: Op, is_target: impl Fn(Op) -> bool) {
        let target = self.breakable.iter().copied().rfind(|&construct| is_target(self.b.func[construct].op));
        self.b.jump(op, target.expect("the checker found a construct around this jump"), &[]);
    }

    /// The next region of a construct, which ends in `exit` unless the statements leave it.
    fn region(&mut self, construct: Inst, statements: &[Statement], exit: Op, span: Span) {
        self.b.enter(construct, &[]);
        self.statements(statements);
        self.close_region(construct, exit, span);
    }

    fn close_region(&mut self, construct: Inst, exit: Op, span: Span) {
        if !self.b.is_terminated() {
            self.b.loc.span = span;
            self.b.jump(exit, construct, &[]);
        }
        self.b.leave();
    }

    /// `keyword` is the span of `for`, `while` or `do`.
    fn repeat(&mut self, repeated: &Loop, keyword: Span) {
        self.b.loc.span = keyword;
        let construct = self.b.inst(Op::Loop, Imm::hinting(repeated.hints), &[]);
        let test = |lowerer: &mut Self, is_first: bool| {
            if let Some(condition) = repeated.condition.as_ref().filter(|_| repeated.tests_first == is_first)
            {
                lowerer.begin_statement(condition.span);
                let value = lowerer.value(condition);
                lowerer.b.loc.span = condition.span;
                lowerer.b.jump_if(value, false, Op::Break, construct, &[]);
            }
        };
        self.breakable.push(construct);
        self.b.enter(construct, &[]);
        test(self, true);
        self.statements(&repeated.body);
        self.close_region(construct, Op::Continue, keyword);
        self.breakable.pop();

        self.b.enter(construct, &[]);
        if let Some(step) = &repeated.step {
            self.begin_statement(step.span);
            self.effects(step);
        }
        test(self, false);
        self.close_region(construct, Op::Repeat, keyword);
    }

    fn switch(&mut self, selector: &Expr, cases: &[(Case, Vec<Statement>)], hint: Option<Hint>) {
        let value = self.value(selector);
        // A variable that one case declares is in scope in the next.
        for statement in cases.iter().flat_map(|(_, statements)| statements) {
            if let StatementKind::Declare(id, _) = statement.kind {
                self.b.loc.span = statement.span;
                self.declare(id);
            }
        }
        let implied = cases
            .iter()
            .all(|(case, _)| !case.is_default)
            .then(|| Case { values: Vec::new(), is_default: true });
        let labels = cases.iter().map(|(case, _)| case.clone()).chain(implied.clone()).collect();
        self.b.loc.span = selector.span;
        let construct = self.b.inst(Op::Switch, Imm::Cases(labels, hint), &[value]);
        self.breakable.push(construct);
        for (index, (_, statements)) in cases.iter().enumerate() {
            let exit = if index + 1 < cases.len() { Op::Fallthrough } else { Op::Break };
            self.region(construct, statements, exit, selector.span);
        }
        if implied.is_some() {
            self.region(construct, &[], Op::Break, selector.span);
        }
        self.breakable.pop();
    }

    /// Falling off the end of a function with a result is legal, and gives an undefined one.
    pub(super) fn return_if_reached(&mut self) {
        if !self.b.is_terminated() {
            let result = self.b.func.result.clone();
            let value = (result != Type::Void).then(|| self.b.constant(Constant::undefined(&result)));
            self.b.inst(Op::Return, Imm::None, value.as_slice());
        }
    }
}
