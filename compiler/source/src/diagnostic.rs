//! What the compiler tells a person about their input.
//!
//! Messages start in lower case, have no full stop, and put source text in backticks.

use crate::{Code, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    Error,
    Warning,
}

/// A finding at a place: a [`Span`] inside the compiler, a [`Location`](crate::Location) on the way out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic<At = Span> {
    pub code: Code,
    pub severity: Severity,
    pub at: At,
    pub message: String,
    /// Other places that explain it.
    pub labels: Vec<Label<At>>,
    /// Advice and background, a line each.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Label<At = Span> {
    pub at: At,
    pub message: String,
}

impl<At> Diagnostic<At> {
    pub fn error(code: Code, at: At, message: impl Into<String>) -> Self {
        Diagnostic {
            code,
            severity: Severity::Error,
            at,
            message: message.into(),
            labels: vec![],
            notes: vec![],
        }
    }

    pub fn warning(code: Code, at: At, message: impl Into<String>) -> Self {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(code, at, message) }
    }

    #[must_use]
    pub fn with_label(mut self, at: At, message: impl Into<String>) -> Self {
        self.labels.push(Label { at, message: message.into() });
        self
    }

    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The same finding with each of its places converted.
    pub fn map<To>(self, mut convert: impl FnMut(At) -> To) -> Diagnostic<To> {
        let at = convert(self.at);
        let labels =
            self.labels.into_iter().map(|l| Label { at: convert(l.at), message: l.message }).collect();
        Diagnostic {
            code: self.code,
            severity: self.severity,
            at,
            message: self.message,
            labels,
            notes: self.notes,
        }
    }
}
