//! The parser's cursor and its error recovery.
//!
//! After an error the parser is *lost*: it reports nothing more, and every loop stops, until
//! [`Parser::end_statement`] finds where the next statement starts.

use lanescope_source::{Anchor, Code, Diagnostic, Span};

use super::Parsed;
use super::ast::Ident;
use super::keywords::{Words, is_keyword};
use crate::dialect::Dialect;
use crate::gate::Gate;
use crate::limits::MAX_NESTING;
use crate::token::{TokenKind, Tokens};

pub(super) struct Parser<'a> {
    tokens: &'a Tokens,
    pub dialect: &'a Dialect,
    anchor: Anchor,
    /// The index within the item of the first of `tokens`.
    first_index: u32,
    pub position: usize,
    pub is_lost: bool,
    /// An error this soon after another is taken to follow from it.
    quiet_until: usize,
    depth: usize,
    diagnostics: Vec<Diagnostic>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(tokens: &'a Tokens, dialect: &'a Dialect, anchor: Anchor, first_index: u32) -> Self {
        Parser {
            tokens,
            dialect,
            anchor,
            first_index,
            position: 0,
            is_lost: false,
            quiet_until: 0,
            depth: 0,
            diagnostics: vec![],
        }
    }

    pub(super) fn finish<Tree>(mut self, tree: Tree) -> Parsed<Tree> {
        if !self.at(TokenKind::End) && self.diagnostics.is_empty() {
            self.expected("a new declaration");
        }
        Parsed { tree, diagnostics: self.diagnostics }
    }

    pub(super) fn peek(&self, ahead: usize) -> TokenKind {
        self.tokens.kind(self.position + ahead)
    }

    pub(super) fn text(&self, ahead: usize) -> &'a str {
        self.tokens.text(self.position + ahead)
    }

    pub(super) fn at(&self, kind: TokenKind) -> bool {
        self.peek(0) == kind
    }

    pub(super) fn advance(&mut self) {
        self.position = self.tokens.len().min(self.position + 1);
    }

    pub(super) fn eat(&mut self, kind: TokenKind) -> bool {
        let found = !self.is_lost && self.at(kind);
        self.position += usize::from(found);
        found
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.text(0) == word && self.eat(TokenKind::Identifier)
    }

    pub(super) fn expect(&mut self, kind: TokenKind) {
        if !self.eat(kind) {
            self.expected(&format!("`{}`", kind.spelling().unwrap_or_default()));
        }
    }

    /// From the token at `start` to the last one consumed.
    pub(super) fn span_from(&self, start: usize) -> Span {
        Span {
            anchor: self.anchor,
            start: self.first_index + start as u32,
            end: self.first_index + self.position as u32,
        }
    }

    /// The next token, or the point after the last one.
    pub(super) fn here(&self) -> Span {
        let point = self.span_from(self.position);
        Span { end: point.end + u32::from(!self.at(TokenKind::End)), ..point }
    }

    /// Whether the token that far ahead is an identifier and no keyword.
    pub(super) fn is_name(&self, ahead: usize) -> bool {
        let text = self.text(ahead);
        self.peek(ahead) == TokenKind::Identifier
            && !is_keyword(text, self.dialect)
            && !Words::parse(text).is_some_and(|(_, gate)| gate.is_open(self.dialect))
    }

    /// Consumes any token as an identifier.
    pub(super) fn take_ident(&mut self) -> Ident {
        let ident = Ident { text: self.text(0).into(), span: self.here() };
        self.advance();
        ident
    }

    pub(super) fn name(&mut self, what: &str) -> Option<Ident> {
        if !self.is_lost && self.is_name(0) {
            return Some(self.take_ident());
        }
        self.expected(what);
        None
    }

    /// An error that leaves the parser knowing where it is.
    pub(super) fn report(&mut self, span: Span, message: String) {
        if !self.is_lost && self.position >= self.quiet_until {
            self.diagnostics.push(Diagnostic::error(Code::Syntax, span, message));
        }
    }

    pub(super) fn require(&mut self, gate: &Gate, span: Span, feature: &str) {
        if !gate.is_open(self.dialect) {
            self.report(span, format!("{feature} {}", gate.explain(self.dialect)));
        }
    }

    pub(super) fn expected(&mut self, what: &str) {
        let text = self.text(0);
        let message = match self.peek(0) {
            TokenKind::End => format!("expected {what} after this"),
            TokenKind::Stray => format!("the character `{}` cannot be used in GLSL", text.escape_debug()),
            TokenKind::Identifier if !self.is_name(0) => {
                format!("expected {what}, found the keyword `{text}`")
            }
            _ => format!("expected {what}, found `{text}`"),
        };
        self.report(self.here(), message);
        self.is_lost = true;
    }

    /// Reports an exceeded limit, and skips the rest of the item.
    pub(super) fn give_up(&mut self, message: String) {
        if self.quiet_until != usize::MAX {
            self.diagnostics.push(Diagnostic::error(Code::Limit, self.here(), message));
        }
        (self.position, self.quiet_until, self.is_lost) = (self.tokens.len(), usize::MAX, true);
    }

    /// Parses something that can contain its own kind.
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            self.give_up(format!("code is nested more deeply than the limit of {MAX_NESTING} levels"));
        }
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Consumes the `;` of a statement or a declaration that began at `start`, or recovers.
    pub(super) fn end_statement(&mut self, start: usize) {
        if self.eat(TokenKind::Semicolon) {
            return;
        }
        if !self.is_lost
            && matches!(self.peek(0), TokenKind::Identifier | TokenKind::CloseBrace | TokenKind::End)
        {
            self.report(self.span_from(self.position), "expected `;` after this".into());
            self.quiet_until = self.quiet_until.max(self.position + 3);
            return;
        }
        self.expected("`;`");
        // The statement may have opened an initialiser list.
        let count = |kind| (start..self.position).filter(|&index| self.tokens.kind(index) == kind).count();
        let mut open = count(TokenKind::OpenBrace).saturating_sub(count(TokenKind::CloseBrace));
        let is_within_list = open > 0;
        loop {
            match self.peek(0) {
                TokenKind::End => break,
                TokenKind::CloseBrace if open == 0 => break,
                TokenKind::Identifier
                    if open == 0 && self.position > start && self.at_statement_keyword() =>
                {
                    break;
                }
                TokenKind::Semicolon if open == 0 || is_within_list => break self.advance(),
                TokenKind::CloseBrace
                    if open == 1 && !is_within_list && self.peek(1) != TokenKind::Semicolon =>
                {
                    break self.advance();
                }
                TokenKind::OpenBrace => open += 1,
                TokenKind::CloseBrace => open -= 1,
                _ => {}
            }
            self.advance();
        }
        self.found_way();
    }

    fn at_statement_keyword(&self) -> bool {
        matches!(
            self.text(0),
            "if" | "for" | "while" | "do" | "switch" | "return" | "break" | "continue" | "case"
        )
    }

    /// Consumes the `)` that closes the `(` at `open`, or recovers at it or at a `{`.
    pub(super) fn close_parenthesis(&mut self, open: usize) {
        self.expect(TokenKind::CloseParen);
        if !self.is_lost {
            return;
        }
        let step =
            |kind| isize::from(kind == TokenKind::OpenParen) - isize::from(kind == TokenKind::CloseParen);
        let mut depth: isize = (open..self.position).map(|index| step(self.tokens.kind(index))).sum();
        while depth > 0
            && !matches!(self.peek(0), TokenKind::OpenBrace | TokenKind::CloseBrace | TokenKind::End)
        {
            depth += step(self.peek(0));
            self.advance();
        }
        self.found_way();
    }

    fn found_way(&mut self) {
        self.is_lost = false;
        // Whatever is missing at the very end follows from the error that led there.
        if matches!(self.peek(0), TokenKind::End | TokenKind::CloseBrace) {
            self.quiet_until = self.quiet_until.max(self.position + 1);
        }
    }

    /// How far ahead the token after any `[...]` groups that start `ahead` is.
    pub(super) fn skip_dimensions(&self, mut ahead: usize) -> usize {
        let mut open = 0;
        loop {
            match self.peek(ahead) {
                TokenKind::OpenBracket => open += 1,
                TokenKind::End | TokenKind::Semicolon => return ahead,
                _ if open == 0 => return ahead,
                TokenKind::CloseBracket => open -= 1,
                _ => {}
            }
            ahead += 1;
        }
    }
}
