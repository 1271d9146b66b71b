//! Follows the paths through a function, for reads of locals that have no value and for a missing `return`.
//!
//! Values are not followed, so a path may be one that no run takes. These rules keep the usual such
//! paths from being reported:
//!
//! - Writing any part of a variable counts as writing it all.
//! - A branch that tests what an earlier one tested or assigned is taken to guard what that one set.
//! - A loop that compares with a constant runs at least once, and what one turn may set is set for the next.

use cranelift_entity::SecondaryMap;
use indexmap::IndexMap;
use lanescope_ir::{Case, Name};
use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::builtins::overload::Passing;
use crate::emit::Operation;
use crate::emit::builtins::Lowering;
use crate::hir::{Binding, Body, Callee, Expr, ExprKind, LocalId, Loop, Statement, StatementKind, Variable};
use crate::token::TokenKind;

/// Each branch copies the locals that lack a value, so no more than this are followed at once.
const MAX_FOLLOWED: usize = 256;
/// Of the variables that one was computed from, the nearest are kept.
const MAX_SOURCES: usize = 8;
/// Each `&&` of a chain is a branch on all before it, so only this many nodes of an expression are searched.
const MAX_SEARCHED: usize = 128;
/// Stands for every specialization constant in a condition.
const SPECIALIZED: Name = Name::new_static("constant_id");

pub(super) struct Findings {
    pub unset_reads: Vec<Diagnostic>,
    /// Some path runs off the end of the body.
    pub reaches_end: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Unset {
    Always,
    /// Depending on a condition, and on the tests and assignments between two times.
    Sometimes {
        condition: Span,
        from: u32,
        to: u32,
    },
}

/// The locals that may lack a value at a point. `None` if no path leads there.
type State = Option<IndexMap<LocalId, Unset, FxBuildHasher>>;

/// A loop or a `switch`, with the states of the jumps to it.
#[derive(Default)]
struct JumpTarget {
    is_loop: bool,
    breaks: Vec<State>,
    continues: Vec<State>,
}

struct OpenLoop {
    start: u32,
    /// The present point may be skipped in its first turn.
    may_skip: bool,
}

struct Walk<'a> {
    body: &'a Body,
    state: State,
    targets: Vec<JumpTarget>,
    loops: Vec<OpenLoop>,
    /// How many loops are around each local's declaration.
    depths: SecondaryMap<LocalId, usize>,
    /// Counts the tests and assignments so far.
    time: u32,
    /// When each variable was tested or assigned, in order.
    mentions: FxHashMap<Name, Vec<u32>>,
    /// The variables that each `bool` or integer was computed from.
    sources: FxHashMap<Name, Vec<Name>>,
    is_reported: SecondaryMap<LocalId, bool>,
    warnings: Vec<Diagnostic>,
}

pub(super) fn follow(body: &Body) -> Findings {
    let (targets, loops, depths, time, mentions, sources, is_reported, warnings) = Default::default();
    let state = Some(IndexMap::default());
    let mut walk =
        Walk { body, state, targets, loops, depths, time, mentions, sources, is_reported, warnings };
    walk.statements(&body.statements);
    Findings { unset_reads: walk.warnings, reaches_end: walk.state.is_some() }
}

fn known_truth(condition: &Expr) -> Option<bool> {
    Some(condition.as_constant().filter(|constant| constant.is_known())?.as_uint()? != 0)
}

/// Whether a loop's test is like `i < 4`, or joins such a test with others.
fn has_constant_bound(condition: &Expr) -> bool {
    match &condition.kind {
        ExprKind::Apply(Operation::Binary(_), operands) => {
            operands.iter().any(|it| it.as_constant().is_some())
        }
        ExprKind::Conditional(operands) => operands.iter().any(has_constant_bound),
        _ => false,
    }
}

/// Whether there is a `default`, or a case for each result of a selector such as `n & 3` or `n % 3u`.
fn covers_every_value(cases: &[(Case, Vec<Statement>)], selector: &Expr) -> bool {
    let count = match &selector.kind {
        ExprKind::Apply(Operation::Binary(operator), operands) => {
            let constant = operands[1].as_constant().and_then(|constant| constant.as_uint());
            match operator {
                TokenKind::Amp => constant.and_then(|mask| mask.checked_add(1)),
                TokenKind::Percent => constant,
                _ => None,
            }
        }
        _ => None,
    };
    let labels = || cases.iter().flat_map(|(case, _)| &case.values);
    cases.iter().any(|(case, _)| case.is_default)
        || count.is_some_and(|count| labels().filter(|&&value| value < count).count() as u64 == count)
}

fn ends_invocation(expr: &Expr) -> bool {
    let lowering = match &expr.kind {
        ExprKind::Call(call) if let Callee::Builtin(lowering) = &call.callee => lowering,
        ExprKind::Apply(Operation::Builtin(lowering), _) => lowering,
        _ => return false,
    };
    matches!(lowering, Lowering::Spirv(instruction) if instruction.is_exit())
}

/// `budget` is how many nodes may still be visited.
fn add_variables(expr: &Expr, names: &mut Vec<Name>, budget: &mut usize) {
    let Some(left) = budget.checked_sub(1) else { return };
    *budget = left;
    match &expr.kind {
        ExprKind::Variable(variable) => names.push(variable.name.clone()),
        ExprKind::Constant(constant) if !constant.is_known() => names.push(SPECIALIZED),
        _ => expr.for_each_operand(|operand| add_variables(operand, names, budget)),
    }
}

impl Walk<'_> {
    fn statements(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.statement(statement));
    }

    /// Statements whose locals end with them.
    fn scope(&mut self, statements: &[Statement]) {
        self.statements(statements);
        for statement in statements {
            if let StatementKind::Declare(id, None) = statement.kind {
                self.set(id);
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match &statement.kind {
            StatementKind::Declare(id, None) => {
                self.depths[*id] = self.loops.len();
                if let Some(unset) = self.state.as_mut().filter(|unset| unset.len() < MAX_FOLLOWED) {
                    unset.insert(*id, Unset::Always);
                }
            }
            StatementKind::Declare(id, Some(value)) => {
                self.read(value);
                self.note_sources(&self.body.locals[*id].name, value);
            }
            StatementKind::Expr(value) => {
                self.read(value);
                self.state.take_if(|_| ends_invocation(value));
            }
            StatementKind::If { condition, then, otherwise, .. } => {
                self.branch(condition, |walk, holds| walk.scope(if holds { then } else { otherwise }));
            }
            StatementKind::Switch(selector, cases, ..) => self.switch(selector, cases),
            StatementKind::Loop(repeated) => self.repeat(repeated, statement.span),
            StatementKind::Return(value) => {
                value.iter().for_each(|value| self.read(value));
                self.state = None;
            }
            StatementKind::Break => {
                let state = self.state.take();
                self.targets.last_mut().into_iter().for_each(|target| target.breaks.push(state.clone()));
            }
            StatementKind::Continue => {
                let (state, target) =
                    (self.state.take(), self.targets.iter_mut().rfind(|target| target.is_loop));
                target.into_iter().for_each(|target| target.continues.push(state.clone()));
            }
            StatementKind::Demote => {}
            _ => self.state = None,
        }
    }

    /// Reads what a branch tests, and returns the time at which the branch starts.
    fn test(&mut self, condition: &Expr) -> u32 {
        self.read(condition);
        if self.state.as_ref().is_none_or(IndexMap::is_empty) {
            return self.time;
        }
        let names = self.origins(condition);
        let is_guarded = |from, to| {
            let mut times = names.iter().filter_map(|name| self.mentions.get(name));
            times.any(|times| {
                times.get(times.partition_point(|&time| time < from)).is_some_and(|&time| time < to)
            })
        };
        if let Some(unset) = &mut self.state {
            unset.retain(
                |_, unset| !matches!(*unset, Unset::Sometimes { from, to, .. } if is_guarded(from, to)),
            );
        }
        let start = self.time;
        names.iter().for_each(|name| self.mention(name));
        start
    }

    fn branch(&mut self, condition: &Expr, arm: impl Fn(&mut Self, bool)) {
        let start = self.test(condition);
        // It may `continue`, so what follows it in the loop may be skipped too.
        self.loops.iter_mut().for_each(|open| open.may_skip = true);
        let before = self.state.take();
        let ends = [true, false].map(|holds| {
            self.state = before.clone().filter(|_| known_truth(condition) != Some(!holds));
            arm(self, holds);
            self.state.take()
        });
        self.join(ends, condition.span, start);
    }

    fn switch(&mut self, selector: &Expr, cases: &[(Case, Vec<Statement>)]) {
        let start = self.test(selector);
        self.loops.iter_mut().for_each(|open| open.may_skip = true);
        let before = self.state.take();
        let known = selector.as_constant().filter(|constant| constant.is_known()).and_then(|it| it.as_uint());
        let chosen = known.and_then(|value| cases.iter().position(|(case, _)| case.values.contains(&value)));
        self.targets.push(JumpTarget::default());
        for (index, (_, arm)) in cases.iter().enumerate() {
            let entering =
                [self.state.take(), before.clone().filter(|_| chosen.is_none_or(|only| only == index))];
            self.join(entering, selector.span, start);
            self.statements(arm);
        }
        let is_complete = chosen.is_some() || covers_every_value(cases, selector);
        let breaks = self.targets.pop().unwrap_or_default().breaks;
        let ends = [self.state.take(), before.filter(|_| !is_complete)];
        self.join(breaks.into_iter().chain(ends), selector.span, start);
    }

    fn repeat(&mut self, repeated: &Loop, span: Span) {
        let (start, condition) = (self.time, repeated.condition.as_ref());
        let span = condition.map_or(span, |condition| condition.span);
        self.loops.push(OpenLoop { start, may_skip: false });
        let first_test = condition.filter(|_| repeated.tests_first);
        first_test.into_iter().for_each(|test| _ = self.test(test));
        let can_fail = condition.is_some_and(|test| known_truth(test) != Some(true));
        let skipped = self
            .state
            .clone()
            .filter(|_| can_fail && first_test.is_some_and(|test| !has_constant_bound(test)));
        // An outer loop's first turn may run no turn of this one.
        self.loops.iter_mut().rev().skip(1).for_each(|open| open.may_skip = true);
        self.targets.push(JumpTarget { is_loop: true, ..JumpTarget::default() });
        self.scope(&repeated.body);
        let JumpTarget { mut breaks, mut continues, .. } = self.targets.pop().unwrap_or_default();
        continues.push(self.state.take());
        self.join(continues, span, start);
        repeated
            .step
            .iter()
            .chain(condition.filter(|_| !repeated.tests_first))
            .for_each(|expr| self.read(expr));
        self.loops.pop();

        if let Some(turn) = &mut self.state {
            turn.retain(|_, unset| !matches!(*unset, Unset::Sometimes { to, .. } if to > start));
            breaks.iter_mut().flatten().for_each(|unset| unset.retain(|id, _| turn.contains_key(id)));
        }
        let ends = [self.state.take().filter(|_| can_fail), skipped];
        self.join(breaks.into_iter().chain(ends), span, start);
    }

    /// Goes on from where paths meet. They parted at `condition`, which was tested at the time `start`.
    fn join(&mut self, states: impl IntoIterator<Item = State>, condition: Span, start: u32) {
        let to = self.time;
        let differing = |sides: [Option<Unset>; 2]| {
            let earlier = sides.into_iter().filter_map(|side| match side? {
                Unset::Sometimes { condition, from, .. } => Some((condition, from)),
                Unset::Always => None,
            });
            let (condition, from) = earlier.min_by_key(|(_, from)| *from).unwrap_or((condition, start));
            Unset::Sometimes { condition, from: from.min(start), to }
        };
        self.state = states.into_iter().flatten().reduce(|mut all, mut other| {
            for (id, unset) in &mut all {
                let theirs = other.swap_remove(id);
                if theirs != Some(*unset) {
                    *unset = differing([Some(*unset), theirs]);
                }
            }
            all.extend(other.into_iter().map(|(id, unset)| (id, differing([None, Some(unset)]))));
            all
        });
    }

    fn read(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Variable(variable) => {
                if let Binding::Local(id) = variable.binding {
                    self.read_local(id, variable, expr.span);
                }
            }
            ExprKind::Assign(target, value) => {
                self.read(value);
                self.write(target);
                target.root().into_iter().for_each(|variable| self.note_sources(&variable.name, value));
            }
            ExprKind::Update { target, operand, .. } => {
                [target, operand].into_iter().for_each(|read| self.read(read));
                target.root().into_iter().for_each(|variable| self.mention(&variable.name));
            }
            ExprKind::Conditional(operands) => {
                self.branch(&operands[0], |walk, holds| walk.read(&operands[if holds { 1 } else { 2 }]));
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

    fn read_local(&mut self, id: LocalId, variable: &Variable, at: Span) {
        let Some(&unset) = self.state.as_ref().and_then(|unset| unset.get(&id)) else { return };
        let loops = self.loops.get(self.depths[id]..).unwrap_or_default();
        let an_earlier_turn_may_set_it = match unset {
            Unset::Always => self.body.locals[id].is_written && loops.iter().any(|open| open.may_skip),
            Unset::Sometimes { to, .. } => loops.first().is_some_and(|outermost| to > outermost.start),
        };
        if an_earlier_turn_may_set_it || std::mem::replace(&mut self.is_reported[id], true) {
            return;
        }
        let name = &variable.name;
        let warning = match unset {
            Unset::Always => Diagnostic::warning(
                Code::Uninitialised,
                at,
                format!("`{name}` is read before it is given a value"),
            ),
            Unset::Sometimes { condition, .. } => Diagnostic::warning(
                Code::Uninitialised,
                at,
                format!("`{name}` is given a value on only some of the paths to here"),
            )
            .with_label(condition, "whether it has one depends on this"),
        };
        self.warnings.push(warning.with_label(variable.span, "declared here, with no initialiser"));
    }

    fn write(&mut self, target: &Expr) {
        for step in target.path() {
            match &step.kind {
                ExprKind::Index(_, index) => self.read(index),
                ExprKind::Variable(variable) => {
                    self.mention(&variable.name);
                    if let Binding::Local(id) = variable.binding {
                        self.set(id);
                    }
                }
                _ => {}
            }
        }
    }

    fn set(&mut self, id: LocalId) {
        self.state.iter_mut().for_each(|unset| _ = unset.swap_remove(&id));
    }

    fn mention(&mut self, name: &Name) {
        self.mentions.entry(name.clone()).or_default().push(self.time);
        self.time += 1;
    }

    /// The variables in an expression, and then those that they were computed from.
    fn origins(&self, expr: &Expr) -> Vec<Name> {
        let mut names = Vec::new();
        add_variables(expr, &mut names, &mut { MAX_SEARCHED });
        let indirect: Vec<_> =
            names.iter().filter_map(|name| self.sources.get(name)).flatten().cloned().collect();
        [names, indirect].concat()
    }

    fn note_sources(&mut self, name: &Name, value: &Expr) {
        if value.ty.scalar().is_some_and(|scalar| !scalar.is_float()) {
            let mut origins = self.origins(value);
            origins.truncate(MAX_SOURCES);
            self.sources.insert(name.clone(), origins);
        }
    }
}
