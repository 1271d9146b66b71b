//! A place among an item's tokens, and what can be told from the tokens around it alone.

use std::ops::Range;

use lanescope_ir::Type;
use lanescope_language::Unit;
use lanescope_source::{Db, File, Span};

use crate::check::check_header;
use crate::check::index::{index, type_of};
use crate::check::symbols::{Key, Symbol, visible_to_editor};
use crate::item::{Item, PlacedItem, placed_items};
use crate::preprocess::preprocess;
use crate::token::TokenKind::{self, *};

/// A token of an item, or the gap before it.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'db> {
    pub db: &'db dyn Db,
    pub placed: PlacedItem<'db>,
    pub token: u32,
}

/// The number in the unit of the first token that ends after a byte.
pub(super) fn number_at(db: &dyn Db, unit: Unit, file: File, offset: u32) -> u32 {
    let output = preprocess(db, unit);
    let mut last = None;
    for (piece, extent) in output.pieces_in(file) {
        if offset < extent.end {
            let is_after = |&token: &u32| piece.location(token).end > offset;
            let is_written = |&token: &u32| !piece.origin(token).is_expansion;
            // In a macro's arguments, they are nearer than the macro's own tokens.
            let nearest = piece
                .range()
                .filter(is_after)
                .min_by_key(|token| (piece.location(*token).end, !is_written(token)));
            let call = nearest
                .filter(|token| !is_written(token))
                .map_or(offset, |token| piece.location(token).start);
            let typed = piece
                .range()
                .filter(|token| is_written(token) && !is_after(token) && piece.location(*token).start > call);
            let after_typed = typed.max_by_key(|&token| piece.location(token).end).map(|token| token + 1);
            return after_typed.or(nearest).unwrap_or(piece.range().end);
        }
        last = Some(piece.range().end);
    }
    last.unwrap_or(output.token_count())
}

impl<'db> Cursor<'db> {
    /// The token with this number in the unit.
    pub(super) fn on(db: &'db dyn Db, unit: Unit, number: u32) -> Option<Self> {
        let items = placed_items(db, unit);
        let placed = *items.get(items.partition_point(|item| item.end <= number))?;
        Some(Cursor { db, placed, token: number.checked_sub(placed.start)? })
    }

    /// The gap at a byte, if some of an unfinished item comes before it.
    pub(super) fn within_item(db: &'db dyn Db, unit: Unit, file: File, offset: u32) -> Option<Self> {
        let before = Cursor::on(db, unit, number_at(db, unit, file, offset).checked_sub(1)?)?;
        let is_finished =
            before.number() + 1 == before.placed.end && matches!(before.kind(), Semicolon | CloseBrace);
        (!is_finished).then(|| before.at(before.token + 1))
    }

    /// Every token of an item.
    pub(super) fn all(db: &'db dyn Db, placed: PlacedItem<'db>) -> impl Iterator<Item = Self> {
        (0..placed.end - placed.start).map(move |token| Cursor { db, placed, token })
    }

    pub(super) fn item(self) -> Item<'db> {
        self.placed.item
    }

    pub(super) fn unit(self) -> Unit {
        self.item().unit(self.db)
    }

    pub(super) fn number(self) -> u32 {
        self.placed.start + self.token
    }

    pub(super) fn span(self) -> Span {
        Span { anchor: self.item().anchor(self.db), start: self.token, end: self.token + 1 }
    }

    pub(super) fn at(self, token: u32) -> Self {
        Cursor { token, ..self }
    }

    fn read(self) -> (TokenKind, &'db str) {
        let (header, at) = (self.item().header(self.db), self.token as usize);
        let (tokens, at) =
            at.checked_sub(header.len()).map_or((header, at), |at| (self.item().body(self.db), at));
        (tokens.kind(at), tokens.text(at))
    }

    pub(super) fn kind(self) -> TokenKind {
        self.read().0
    }

    pub(super) fn text(self) -> &'db str {
        self.read().1
    }

    pub(super) fn previous(self) -> Option<Self> {
        Some(self.at(self.token.checked_sub(1)?))
    }

    pub(super) fn follows(self, kind: TokenKind) -> bool {
        self.previous().is_some_and(|previous| previous.kind() == kind)
    }

    /// The `(` or `[` that is open before this token, within its statement.
    pub(super) fn opener(self) -> Option<Self> {
        let mut depth = 0;
        for cursor in (0..self.token).rev().map(|token| self.at(token)) {
            match cursor.kind() {
                CloseParen | CloseBracket => depth += 1,
                OpenParen | OpenBracket if depth == 0 => return Some(cursor),
                OpenParen | OpenBracket => depth -= 1,
                Semicolon | OpenBrace | CloseBrace => break,
                _ => {}
            }
        }
        None
    }

    /// The tokens of each argument after this `(`, as far as they have been typed.
    pub(super) fn arguments(self) -> Vec<Range<u32>> {
        let (mut arguments, mut start, mut depth) = (Vec::new(), self.token + 1, 0);
        for token in self.token + 1.. {
            match self.at(token).kind() {
                OpenParen | OpenBracket => depth += 1,
                CloseParen | CloseBracket if depth > 0 => depth -= 1,
                Comma if depth == 0 => arguments.push(std::mem::replace(&mut start, token + 1)..token),
                CloseParen | CloseBracket | Semicolon | OpenBrace | CloseBrace | End => {
                    arguments.push(start..token);
                    break;
                }
                _ => {}
            }
        }
        arguments
    }

    /// Whether the name of a layout qualifier goes here.
    pub(super) fn is_layout_id(self) -> bool {
        /// No layout is longer, and a table of constants may be far longer.
        const REACH: u32 = 100;
        let is_near =
            || (self.token.saturating_sub(REACH)..self.token).any(|token| self.at(token).text() == "layout");
        (self.follows(OpenParen) || self.follows(Comma))
            && is_near()
            && self.opener().and_then(Cursor::previous).is_some_and(|word| word.text() == "layout")
    }

    /// The type of what stands before the `.` that this follows.
    pub(super) fn receiver(self) -> Option<Type> {
        let dot = self.previous().filter(|dot| dot.kind() == Dot)?;
        let mut start = dot;
        loop {
            let last = start.previous()?;
            start = match last.kind() {
                CloseParen | CloseBracket => last.opener()?,
                Identifier | Number => last,
                _ => return None,
            };
            let goes_on = match (start.kind(), start.previous()) {
                (OpenBracket, _) => true,
                (OpenParen, Some(callee)) => {
                    callee.kind() == CloseBracket
                        || callee.kind() == Identifier && !matches!(callee.text(), "return" | "else")
                }
                _ if start.follows(Dot) => {
                    start = start.previous()?;
                    true
                }
                _ => false,
            };
            if !goes_on {
                return type_of(self.db, self.item(), start.token..dot.token);
            }
        }
    }

    /// The declarations of a name that are in scope here, outermost first.
    pub(super) fn symbols(self, name: &str) -> impl DoubleEndedIterator<Item = &'db Symbol> {
        let (db, item) = (self.db, self.item());
        let is_declared = move |symbol: &&Symbol| symbol.span().start <= self.token;
        let own =
            check_header(db, item).named().filter(move |(own, _)| *own == name).map(|(_, symbol)| symbol);
        let locals = index(db, item).locals_named(name, self.token);
        visible_to_editor(db, item, &Key::Name(name.into()))
            .iter()
            .chain(own.filter(is_declared))
            .chain(locals.map(|local| &local.symbol))
    }
}
