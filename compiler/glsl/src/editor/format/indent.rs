//! The column at which each line starts.
//!
//! A statement's first line follows from its nesting. Its later lines keep their distance from that
//! one, so what an author has aligned stays so.

use super::Token;
use crate::token::TokenKind::{self, *};

/// Lines are indented no further than this many levels, which keeps the output linear in the input.
const MAX_LEVELS: usize = 64;

#[derive(Clone, Default)]
struct Block {
    /// Of the line that opened it, and of its statements.
    outer: usize,
    inner: usize,
    has_labels: bool,
    /// The columns of the `if`s that an `else` could still belong to.
    ifs: Vec<usize>,
}

#[derive(Clone, Default)]
struct State {
    blocks: Vec<Block>,
    /// Where the line with the start of this statement was, and where it is now.
    old: usize,
    new: usize,
    is_mid_statement: bool,
    /// Brackets that are open, the braces of initialisers among them.
    depth: usize,
    /// The statement so far is a condition, and its body follows when the brackets close.
    is_header: bool,
    /// The next statement is the body of the last one.
    is_hanging: bool,
    is_label: bool,
    previous: Option<TokenKind>,
}

pub(super) struct Indenter {
    width: usize,
    state: State,
    /// The state at each open `#if`, which every branch starts from.
    saved: Vec<State>,
}

impl Indenter {
    pub(super) fn new(width: usize) -> Indenter {
        Indenter {
            width,
            state: State { blocks: vec![Block::default()], ..State::default() },
            saved: Vec::new(),
        }
    }

    pub(super) fn directive(&mut self, name: &str) {
        match name {
            "if" | "ifdef" | "ifndef" => self.saved.push(self.state.clone()),
            "elif" | "else" => self.saved.last().into_iter().for_each(|saved| self.state = saved.clone()),
            "endif" => _ = self.saved.pop(),
            _ => {}
        }
    }

    /// Takes the next token, with its line's indentation if it is the first there. Gives the columns
    /// for that line, and for comments above it.
    pub(super) fn token(&mut self, token: Token<'_>, old: Option<usize>) -> (usize, usize) {
        let (state, width) = (&mut self.state, self.width);
        let previous = state.previous.replace(token.kind);
        let opens_block = token.kind == OpenBrace && state.depth == 0 && previous != Some(Eq);
        let closes_block = token.kind == CloseBrace && state.depth == 0;
        let is_label = !state.is_mid_statement && matches!(token.text, "case" | "default");
        let last = state.blocks.len() - 1;
        let block = &mut state.blocks[last];
        block.has_labels |= is_label;
        let level = block.inner + if block.has_labels && !is_label { width } else { 0 };
        let column = match token.text {
            _ if closes_block => block.outer,
            _ if opens_block && (state.is_mid_statement || state.is_hanging || state.is_label) => state.new,
            _ if state.is_mid_statement => state.new + old.unwrap_or(0).saturating_sub(state.old),
            "else" => block.ifs.pop().unwrap_or(level),
            _ if state.is_hanging => (state.new + width).min(MAX_LEVELS * width),
            _ => level,
        };
        if !state.is_mid_statement && !state.is_hanging && token.text != "else" {
            block.ifs.clear();
        }
        if let Some(old) = old.filter(|_| !state.is_mid_statement || closes_block || opens_block) {
            (state.old, state.new) = (old, column);
        }
        if token.text == "if" && block.ifs.len() < MAX_LEVELS {
            block.ifs.push(state.new);
        }
        state.is_label = is_label || state.is_label && state.is_mid_statement;
        state.advance(token, opens_block, closes_block, width);
        (column, if closes_block { level } else { column })
    }
}

impl State {
    fn advance(&mut self, token: Token<'_>, opens_block: bool, closes_block: bool, width: usize) {
        let (mut ends, mut hangs) = (opens_block || closes_block, false);
        match token.kind {
            _ if opens_block && self.blocks.len() < MAX_LEVELS => {
                self.blocks.push(Block { outer: self.new, inner: self.new + width, ..Block::default() });
            }
            _ if closes_block && self.blocks.len() > 1 => _ = self.blocks.pop(),
            _ if ends => {}
            OpenParen | OpenBracket | OpenBrace => self.depth += 1,
            CloseParen | CloseBracket | CloseBrace => {
                self.depth = self.depth.saturating_sub(1);
                hangs = self.depth == 0 && std::mem::take(&mut self.is_header);
            }
            // Outside a `for`, a `;` also ends brackets that were never closed.
            Semicolon if !self.is_header => (self.depth, ends) = (0, true),
            Colon => ends = self.is_label && self.depth == 0,
            Identifier if self.depth == 0 => {
                self.is_header = matches!(token.text, "if" | "for" | "while" | "switch");
                hangs = matches!(token.text, "else" | "do");
            }
            _ => {}
        }
        (self.is_mid_statement, self.is_hanging) = (!ends && !hangs, hangs);
    }
}
