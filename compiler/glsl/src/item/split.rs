//! Finds where items end, in whole code and in half-typed code.
//!
//! Only tokens decide, never layout, and an item's extent depends on nothing before its start. So
//! a stretch of tokens can be split alone, and gives the same items as it would within the unit.

use std::ops::Range;
use std::sync::Arc;

use super::identity::identity;
use super::model::ItemKind;
use super::words::{is_qualifier, is_statement_keyword, is_storage, takes_arguments};
use crate::token::{TokenKind, Tokens};

pub(super) struct SplitItem {
    /// The index of its first token.
    pub start: usize,
    pub kind: ItemKind,
    pub identity: u64,
    pub header: Arc<Tokens>,
    pub body: Arc<Tokens>,
}

pub(super) struct Split {
    pub items: Vec<SplitItem>,
    /// The tokens of an item whose end is not yet in sight.
    pub rest: Tokens,
}

/// Splits tokens that start at the top level. `is_last` says that the unit ends with them.
pub(super) fn split(tokens: &Tokens, is_last: bool) -> Split {
    let (mut items, mut start) = (Vec::new(), 0);
    while start < tokens.len() {
        if tokens.kind(start) == TokenKind::Semicolon {
            start += 1;
            continue;
        }
        let Some(Extent { body, end }) = (Scanner { tokens, start, is_last }).extent() else { break };
        let kind = if body.is_some() { ItemKind::Function } else { ItemKind::Declaration };
        let header = Arc::new(tokens.slice(start..body.unwrap_or(end)));
        let body = Arc::new(tokens.slice(body.unwrap_or(end)..end));
        items.push(SplitItem { start, kind, identity: identity(kind, &header), header, body });
        start = end;
    }
    Split { items, rest: tokens.slice(start..tokens.len()) }
}

struct Extent {
    /// The `{` of a function.
    body: Option<usize>,
    end: usize,
}

/// Braces this deep around a global declaration count as unclosed, which keeps a file of such linear.
const SUSPECT_DEPTH: usize = 32;

/// Looks at the item that begins at `start`. Its methods give `None` if they need more tokens.
struct Scanner<'a> {
    tokens: &'a Tokens,
    start: usize,
    is_last: bool,
}

enum Block {
    /// Holds the index after the `}`.
    Closed(usize),
    /// Holds the index at which the next item starts.
    Unclosed(usize),
}

impl Scanner<'_> {
    fn extent(&self) -> Option<Extent> {
        let declaration = |end| Some(Extent { body: None, end });
        // The outermost `(` that is open, with how many are.
        let (mut paren, mut depth) = (self.start, 0_usize);
        let (mut has_initialiser, mut at) = (false, self.start);
        loop {
            match self.tokens.kind(at) {
                TokenKind::End => return declaration(at).filter(|_| self.is_last),
                TokenKind::Semicolon => return declaration(at + 1),
                TokenKind::CloseBrace => return declaration(at.max(self.start + 1)),
                TokenKind::OpenParen => (paren, depth) = (if depth == 0 { at } else { paren }, depth + 1),
                TokenKind::CloseParen => depth = depth.saturating_sub(1),
                TokenKind::Eq if depth == 0 => has_initialiser = true,
                TokenKind::Identifier if depth == 0 && self.lacks_semicolon_before(at) => {
                    return declaration(at);
                }
                TokenKind::OpenBrace => {
                    if let Some(header) = self.header_before(at).filter(|&header| header > self.start) {
                        return declaration(header);
                    }
                    let parameters = if depth > 0 { Some(paren) } else { self.parameters_before(at) };
                    let is_function =
                        !has_initialiser && parameters.is_some_and(|open| self.follows_name(open));
                    match self.block(at, is_function)? {
                        Block::Closed(end) if !is_function => at = end - 1,
                        Block::Closed(end) | Block::Unclosed(end) => {
                            return Some(Extent { body: is_function.then_some(at), end });
                        }
                    }
                }
                _ => {}
            }
            at += 1;
        }
    }

    /// Follows a `{` to its `}`, unless a function, an interface block or the end of the unit comes first.
    fn block(&self, open: usize, is_function: bool) -> Option<Block> {
        let (mut depth, mut has_been_deep) = (1_usize, false);
        for (at, kind) in self.tokens.kinds().iter().enumerate().skip(open + 1) {
            match kind {
                TokenKind::CloseBrace if depth == 1 => return Some(Block::Closed(at + 1)),
                TokenKind::CloseBrace => depth -= 1,
                TokenKind::OpenBrace => {
                    if let Some(header) = self.header_before(at) {
                        return Some(Block::Unclosed(self.give_back(open + 1..header, is_function)));
                    }
                    depth += 1;
                    let is_suspect = depth == SUSPECT_DEPTH && !std::mem::replace(&mut has_been_deep, true);
                    if self.opens_interface_block(at) || is_suspect && self.has_global(open + 1..at) {
                        return Some(Block::Unclosed(self.give_back(open + 1..at, is_function)));
                    }
                }
                _ => {}
            }
        }
        self.is_last.then(|| Block::Unclosed(self.give_back(open + 1..self.tokens.len(), is_function)))
    }

    /// Where the global declarations start that an unclosed `{` has swallowed at the end of `inside`.
    fn give_back(&self, inside: Range<usize>, is_function: bool) -> usize {
        // The start of an unbroken series of declarations after a `}`, which was probably meant to be the last.
        let mut series = None;
        for at in inside.clone() {
            let previous = self.tokens.kind(at - 1);
            let starts_statement = self.starts_statement(at);
            if (starts_statement || self.lacks_semicolon_before(at)) && self.starts_global(at, inside.end) {
                return series.unwrap_or(at);
            }
            if !starts_statement || !is_function {
                continue;
            }
            match (self.tokens.kind(at), self.tokens.kind(at + 1)) {
                (TokenKind::Semicolon, _) | (TokenKind::CloseBrace, TokenKind::Semicolon) => {}
                (TokenKind::Identifier, TokenKind::Identifier)
                    if !is_statement_keyword(self.tokens.text(at)) =>
                {
                    series = series.or((previous == TokenKind::CloseBrace).then_some(at));
                }
                _ => series = None,
            }
        }
        series.unwrap_or(inside.end)
    }

    /// Whether the qualifiers between `at` and `limit` give storage that no local or member has.
    fn starts_global(&self, mut at: usize, limit: usize) -> bool {
        while at < limit && is_qualifier(self.tokens.text(at)) {
            let (word, next) = (self.tokens.text(at), self.tokens.kind(at + 1));
            if is_storage(word) && matches!(next, TokenKind::Identifier | TokenKind::Semicolon) {
                return true;
            }
            at += 1;
            if word == "layout" {
                let ends_list =
                    |kind: &TokenKind| matches!(kind, TokenKind::CloseParen | TokenKind::Semicolon);
                let list = &self.tokens.kinds()[at..limit];
                let length = list.iter().position(ends_list).unwrap_or(list.len());
                if (at..at + length).any(|inner| self.tokens.text(inner) == "constant_id") {
                    return true;
                }
                at += length + usize::from(self.tokens.kind(at + length) == TokenKind::CloseParen);
            }
        }
        false
    }

    fn has_global(&self, range: Range<usize>) -> bool {
        range.clone().any(|at| self.starts_statement(at) && self.starts_global(at, range.end))
    }

    fn starts_statement(&self, at: usize) -> bool {
        matches!(self.kind_before(at), TokenKind::Semicolon | TokenKind::OpenBrace | TokenKind::CloseBrace)
    }

    fn opens_interface_block(&self, brace: usize) -> bool {
        self.word_before(brace).is_some() && self.word_before(brace - 1).is_some_and(is_storage)
    }

    /// Whether `at` starts a declaration although the one before it has not ended.
    fn lacks_semicolon_before(&self, at: usize) -> bool {
        if !matches!(self.tokens.text(at), "layout" | "uniform") {
            return false;
        }
        match self.kind_before(at) {
            TokenKind::Identifier => {
                self.word_before(at).is_some_and(|word| !is_qualifier(word)) && at > self.start + 1
            }
            TokenKind::CloseParen => self.opener(at - 1).is_some_and(|open| self.follows_name(open)),
            TokenKind::CloseBracket => self.attributes_before(at).is_none(),
            TokenKind::Number | TokenKind::CloseBrace => true,
            _ => false,
        }
    }

    /// The start of `type name(...)`, with its qualifiers, if that comes before a `{`. No statement looks so.
    fn header_before(&self, brace: usize) -> Option<usize> {
        let open = self.parameters_before(brace).filter(|&open| self.follows_name(open))?;
        let mut at = open - 1;
        while self.kind_before(at) == TokenKind::CloseBracket && self.attributes_before(at).is_none() {
            at = self.opener(at - 1)?;
        }
        if self.kind_before(at) == TokenKind::Greater {
            at = self.opener(at - 1)?;
        }
        self.word_before(at).filter(|word| !is_statement_keyword(word))?;
        at -= 1;
        while let Some(qualifier) = self.qualifier_before(at) {
            at = qualifier;
        }
        Some(at)
    }

    fn qualifier_before(&self, at: usize) -> Option<usize> {
        match self.kind_before(at) {
            TokenKind::CloseParen => self
                .opener(at - 1)
                .filter(|&open| self.word_before(open).is_some_and(takes_arguments))
                .map(|open| open - 1),
            TokenKind::CloseBracket => self.attributes_before(at),
            _ => self.word_before(at).filter(|word| is_qualifier(word)).map(|_| at - 1),
        }
    }

    /// The `(` of the list that comes before a `{` and any attributes.
    fn parameters_before(&self, brace: usize) -> Option<usize> {
        let mut at = brace;
        while let Some(attributes) = self.attributes_before(at) {
            at = attributes;
        }
        if self.kind_before(at) == TokenKind::CloseParen { self.opener(at - 1) } else { None }
    }

    /// The start of a `[[...]]` that ends just before `at`.
    fn attributes_before(&self, at: usize) -> Option<usize> {
        if self.kind_before(at) != TokenKind::CloseBracket {
            return None;
        }
        self.opener(at - 1).filter(|&open| self.tokens.kind(open + 1) == TokenKind::OpenBracket)
    }

    /// Whether a `(` follows what could be the name of a function. In old GLSL, `layout` and `subroutine` can.
    fn follows_name(&self, open: usize) -> bool {
        let follows_type = || self.word_before(open - 1).is_some_and(|word| !is_qualifier(word));
        let is_name = |word: &str| !is_statement_keyword(word) && (!takes_arguments(word) || follows_type());
        self.word_before(open).is_some_and(is_name)
    }

    /// The bracket that matches a closing one, within its statement.
    fn opener(&self, close: usize) -> Option<usize> {
        let closing = self.tokens.kind(close);
        let opening = match closing {
            TokenKind::CloseParen => TokenKind::OpenParen,
            TokenKind::CloseBracket => TokenKind::OpenBracket,
            _ => TokenKind::Less,
        };
        let mut depth = 0;
        for at in (self.start..=close).rev() {
            match self.tokens.kind(at) {
                TokenKind::Semicolon | TokenKind::OpenBrace | TokenKind::CloseBrace => break,
                kind if kind == closing => depth += 1,
                kind if kind == opening && depth == 1 => return Some(at),
                kind if kind == opening => depth -= 1,
                _ => {}
            }
        }
        None
    }

    fn kind_before(&self, at: usize) -> TokenKind {
        if at > self.start { self.tokens.kind(at - 1) } else { TokenKind::End }
    }

    fn word_before(&self, at: usize) -> Option<&str> {
        (self.kind_before(at) == TokenKind::Identifier).then(|| self.tokens.text(at - 1))
    }
}
