//! The parts that the rules of the language work on while one item is checked.
//!
//! Each part owns its state. A rule is a plain function, which takes the one part that it needs or else all of them.

use std::sync::Arc;

use lanescope_ir::Name;
use lanescope_source::{Db, Span};
use rustc_hash::FxHashSet;

use super::index::{Meaning, Recorder};
use super::reporter::Reporter;
use super::scopes::Scopes;
use super::symbols::{LookUp, Symbol};
use super::{Checked, UnitFacts};
use crate::dialect::Dialect;
use crate::extension::Extension;
use crate::hir::{Body, Signature, Statement, Variable};
use crate::item::Item;
use crate::syntax::ast::Ident;

pub(super) struct Context<'db> {
    pub db: &'db dyn Db,
    pub item: Item<'db>,
    pub dialect: &'db Dialect,
    pub report: Reporter<'db>,
    pub scopes: Scopes<'db>,
    pub recorder: Recorder,
    pub function: FunctionState,
    pub facts: UnitFacts,
}

/// The body that is being checked. The initialisers of globals make one too, which has no signature.
#[derive(Default)]
pub(super) struct FunctionState {
    pub signature: Option<Arc<Signature>>,
    pub flow: Flow,
    pub body: Body,
    pub called: FxHashSet<Name>,
    /// How many of the two calls around a fragment's interlocked code there have been.
    pub interlock_calls: usize,
    /// The positions in the body's `scopes` of those that have not ended.
    open_scopes: Vec<usize>,
}

impl FunctionState {
    fn begin_scope(&mut self, variable: &Arc<Variable>) {
        self.open_scopes.push(self.body.scopes.len());
        self.body.scopes.push((variable.clone(), u32::MAX));
    }

    /// Ends the scope of each variable that was declared within a statement.
    pub(super) fn end_scopes(&mut self, statement: Span) {
        let scopes = &mut self.body.scopes;
        while let Some(last) = self.open_scopes.pop_if(|last| scopes[*last].0.span.start >= statement.start) {
            scopes[last].1 = statement.end;
        }
    }
}

/// Where a statement stands in its function.
#[derive(Clone, Copy, Default)]
pub(super) struct Flow {
    pub in_loop: bool,
    pub in_switch: bool,
    pub in_branch: bool,
    pub after_return: bool,
}

impl<'db> Context<'db> {
    pub(super) fn new(db: &'db dyn Db, item: Item<'db>, look_up: LookUp<'db>, recorder: Recorder) -> Self {
        let dialect = item.dialect(db);
        Context {
            db,
            item,
            dialect,
            report: Reporter::new(dialect),
            scopes: Scopes::new(db, item, look_up),
            recorder,
            function: FunctionState::default(),
            facts: UnitFacts::default(),
        }
    }

    pub(super) fn finish(self, statements: Vec<Statement>) -> Checked {
        let (diagnostics, is_broken) = self.report.finish();
        let body = Body { statements, ..self.function.body };
        Checked { symbols: self.scopes.into_globals(), body, facts: self.facts, diagnostics, is_broken }
    }

    /// Whether a sampler or an image may be a value like any other, as it is about to be.
    pub(super) fn allows_bindless(&mut self, span: Span) -> bool {
        let is_allowed = self.dialect.has(Extension::ARB_bindless_texture) && !self.dialect.is_vulkan();
        self.facts.bindless = self.facts.bindless.or(is_allowed.then_some(span));
        is_allowed
    }

    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.scopes.open();
        let checked = check(self);
        self.scopes.close();
        checked
    }

    /// Adds a symbol, whatever else has its name.
    pub(super) fn insert(&mut self, name: &Name, symbol: Symbol) {
        self.recorder.note_symbol(name, &symbol, !self.scopes.is_global_scope());
        if let Some(variable) = symbol.as_variable().filter(|_| !self.scopes.is_global_scope()) {
            self.function.begin_scope(variable);
        }
        self.scopes.insert(name.into(), symbol);
    }

    /// Adds a symbol that must be the only one of its name in this scope.
    pub(super) fn define(&mut self, name: &Ident, symbol: Symbol) {
        self.report.check_new_name(name);
        self.recorder.note_declaration(name.span, || Meaning::Unknown);
        match self.scopes.in_this_scope(&name.text) {
            Some(Symbol::Invalid) | None => self.insert(&name.text, symbol),
            Some(previous) => {
                self.report.already_declared(name, previous.span());
                self.insert(&name.text, Symbol::Invalid);
            }
        }
    }
}
