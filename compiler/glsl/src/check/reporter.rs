//! Collects an item's diagnostics. A rule that needs only the dialect is given this, and no more.

use lanescope_source::{Code, Diagnostic, Span};

use crate::builtins;
use crate::dialect::Dialect;
use crate::extension::Extension;
use crate::gate::Gate;
use crate::syntax::ast::Ident;
use crate::syntax::keywords::is_reserved;

pub(super) struct Reporter<'db> {
    pub dialect: &'db Dialect,
    diagnostics: Vec<Diagnostic>,
    is_broken: bool,
}

impl<'db> Reporter<'db> {
    pub(super) fn new(dialect: &'db Dialect) -> Self {
        Reporter { dialect, diagnostics: Vec::new(), is_broken: false }
    }

    /// The diagnostics, and whether the item has an error or depends on one.
    pub(super) fn finish(self) -> (Vec<Diagnostic>, bool) {
        (self.diagnostics, self.is_broken)
    }

    pub(super) fn count(&self) -> usize {
        self.diagnostics.len()
    }

    pub(super) fn add(&mut self, diagnostic: Diagnostic) {
        self.is_broken |= diagnostic.is_error();
        self.diagnostics.push(diagnostic);
    }

    pub(super) fn error(&mut self, code: Code, span: Span, message: impl Into<String>) {
        self.add(Diagnostic::error(code, span, message));
    }

    pub(super) fn warn(&mut self, code: Code, span: Span, message: impl Into<String>) {
        self.add(Diagnostic::warning(code, span, message));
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

    pub(super) fn already_declared(&mut self, name: &Ident, previous: Span) {
        let message = format!("`{}` is already declared in this scope", name.text);
        self.add(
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
