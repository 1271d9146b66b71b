//! The state of checking one item: its scopes, and what has been found so far.

use std::sync::Arc;

use lanescope_ir::Name;
use lanescope_source::{Code, Db, Diagnostic, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::index::{Index, Meaning};
use super::symbols::{LookUp, Symbol, visible_to_query};
use super::{Checked, Claims};
use crate::builtins;
use crate::dialect::Dialect;
use crate::extension::Extension;
use crate::gate::Gate;
use crate::hir::{Body, Signature, Statement};
use crate::item::Item;
use crate::syntax::ast::Ident;
use crate::syntax::keywords::is_reserved;

pub(super) struct Checker<'db> {
    pub db: &'db dyn Db,
    pub item: Item<'db>,
    pub dialect: &'db Dialect,
    /// The function whose body this is.
    pub function: Option<Arc<Signature>>,
    pub flow: Flow,
    pub body: Body,
    pub claims: Claims,
    pub called: FxHashSet<Name>,
    /// How many of the two calls around a fragment's interlocked code there have been.
    pub interlock_calls: usize,
    pub diagnostics: Vec<Diagnostic>,
    /// Only when an editor asks.
    pub index: Option<Box<Index>>,
    pub look_up: LookUp<'db>,
    is_broken: bool,
    /// This item's own symbols, each with the depth of its scope, innermost last. Depth 0 is global.
    own: FxHashMap<Name, SmallVec<[(usize, Symbol); 1]>>,
    /// The names in `own` in order of declaration, and where each open scope starts among them.
    order: Vec<Name>,
    scope_starts: Vec<usize>,
    earlier: FxHashMap<Name, &'db [Symbol]>,
}

/// Where a statement stands in its function.
#[derive(Clone, Copy, Default)]
pub(super) struct Flow {
    pub in_loop: bool,
    pub in_switch: bool,
    pub in_branch: bool,
    pub after_return: bool,
}

impl<'db> Checker<'db> {
    pub(super) fn new(db: &'db dyn Db, item: Item<'db>) -> Self {
        Checker {
            db,
            item,
            dialect: item.dialect(db),
            function: None,
            flow: Flow::default(),
            body: Body::default(),
            claims: Claims::default(),
            called: FxHashSet::default(),
            interlock_calls: 0,
            diagnostics: Vec::new(),
            index: None,
            look_up: visible_to_query,
            is_broken: false,
            own: FxHashMap::default(),
            order: Vec::new(),
            scope_starts: Vec::new(),
            earlier: FxHashMap::default(),
        }
    }

    pub(super) fn finish(mut self, statements: Vec<Statement>) -> Checked {
        let take =
            |name: Name| Some((self.own.get_mut(&name)?.pop()?.1, name)).map(|(symbol, name)| (name, symbol));
        let mut symbols: Vec<_> = self.order.into_iter().rev().filter_map(take).collect();
        symbols.reverse();
        let body = Body { statements, ..self.body };
        Checked {
            symbols,
            body,
            claims: self.claims,
            diagnostics: self.diagnostics,
            is_broken: self.is_broken,
        }
    }

    pub(super) fn is_vulkan(&self) -> bool {
        self.dialect.is_vulkan()
    }

    pub(super) fn report(&mut self, diagnostic: Diagnostic) {
        self.is_broken |= diagnostic.is_error();
        self.diagnostics.push(diagnostic);
    }

    pub(super) fn error(&mut self, code: Code, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::error(code, span, message));
    }

    pub(super) fn warn(&mut self, code: Code, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::warning(code, span, message));
    }

    pub(super) fn fail<T>(&mut self, code: Code, span: Span, message: impl Into<String>) -> Option<T> {
        self.error(code, span, message);
        None
    }

    /// Fails because of an error that has been reported elsewhere.
    pub(super) fn fail_quietly<T>(&mut self) -> Option<T> {
        self.is_broken = true;
        None
    }

    /// Reports a feature that the dialect lacks. Its meaning is clear, so checking goes on.
    pub(super) fn require(&mut self, gate: Gate, span: Span, feature: impl std::fmt::Display) {
        if !gate.is_open(self.dialect) {
            self.error(Code::Unavailable, span, format!("{feature} {}", gate.explain(self.dialect)));
        }
    }

    /// Whether a sampler or an image may be a value like any other, as it is about to be.
    pub(super) fn allows_bindless(&mut self, span: Span) -> bool {
        let is_allowed = self.dialect.has(Extension::ARB_bindless_texture) && !self.is_vulkan();
        self.claims.bindless = self.claims.bindless.or(is_allowed.then_some(span));
        is_allowed
    }

    pub(super) fn is_global_scope(&self) -> bool {
        self.scope_starts.is_empty()
    }

    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.scope_starts.push(self.order.len());
        let checked = check(self);
        let start = self.scope_starts.pop().unwrap_or(0);
        for name in self.order.drain(start..) {
            self.own.get_mut(&name).and_then(SmallVec::pop);
        }
        checked
    }

    /// What earlier items declare by this name.
    pub(super) fn earlier(&mut self, name: &Name) -> &'db [Symbol] {
        self.earlier.entry(name.clone()).or_insert_with(|| (self.look_up)(self.db, self.item, name))
    }

    /// This item's own declarations of a name that are in scope, outermost first.
    pub(super) fn own(&self, name: &str) -> impl DoubleEndedIterator<Item = &Symbol> + use<'_> {
        self.own.get(name).into_iter().flatten().map(|(_, symbol)| symbol)
    }

    pub(super) fn own_names(&self) -> impl Iterator<Item = &Name> {
        self.order.iter()
    }

    /// Every declaration of a name that is in scope, outermost first.
    pub(super) fn all(&mut self, name: &Name) -> impl DoubleEndedIterator<Item = &Symbol> + use<'_, 'db> {
        self.earlier(name).iter().chain(self.own(name))
    }

    /// What a name means here, unless it is a built-in.
    pub(super) fn lookup(&mut self, name: &Name) -> Option<Symbol> {
        let own = self.own(name).next_back().cloned();
        own.or_else(|| self.earlier(name).last().cloned())
    }

    /// The latest declaration of a name in the innermost scope.
    pub(super) fn in_this_scope(&mut self, name: &Name) -> Option<Symbol> {
        let depth = self.scope_starts.len();
        let own = self.own.get(name).and_then(|symbols| symbols.last()).filter(|(at, _)| *at == depth);
        let own = own.map(|(_, symbol)| symbol.clone());
        own.or_else(|| if depth == 0 { self.earlier(name).last().cloned() } else { None })
    }

    /// Adds a symbol with no questions asked.
    pub(super) fn insert(&mut self, name: &Name, symbol: Symbol) {
        if self.index.is_some() {
            self.note_symbol(name, &symbol);
        }
        self.own.entry(name.clone()).or_default().push((self.scope_starts.len(), symbol));
        self.order.push(name.clone());
    }

    /// Adds a symbol that must be the only one of its name in this scope.
    pub(super) fn define(&mut self, name: &Ident, symbol: Symbol) {
        self.check_new_name(name);
        self.note_declaration(name.span, || Meaning::Unknown);
        match self.in_this_scope(&name.text) {
            Some(Symbol::Invalid) | None => self.insert(&name.text, symbol),
            Some(previous) => {
                self.already_declared(name, previous.span());
                self.insert(&name.text, Symbol::Invalid);
            }
        }
    }

    pub(super) fn already_declared(&mut self, name: &Ident, previous: Span) {
        let message = format!("`{}` is already declared in this scope", name.text);
        self.report(
            Diagnostic::error(Code::Redeclared, name.span, message)
                .with_label(previous, "the earlier declaration"),
        );
    }

    /// Reports a name that the language keeps for itself.
    pub(super) fn check_new_name(&mut self, name: &Ident) {
        let text = name.text.as_str();
        if text.starts_with("gl_") && !self.dialect.has(Extension::EXT_spirv_intrinsics) {
            self.error(
                Code::ReservedName,
                name.span,
                format!("`{text}` cannot be declared: names that start with `gl_` are reserved"),
            );
        } else if builtins::types::find(text).is_some_and(|(_, gate)| gate.is_open(self.dialect)) {
            self.error(Code::ReservedName, name.span, format!("`{text}` is a type, so it cannot be a name"));
        } else if is_reserved(text, self.dialect) || builtins::types::is_reserved(text, self.dialect) {
            self.error(
                Code::ReservedName,
                name.span,
                format!("`{text}` is a reserved word, so it cannot be a name"),
            );
        }
    }
}
