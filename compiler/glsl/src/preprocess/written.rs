//! A file's tokens and comments as they are written, whether or not the preprocessor keeps them.

use std::ops::Range;

use lanescope_source::{Db, File, Location};

use super::chunk::{chunks, lex_chunk};
use super::lexer::Run;
use crate::token::{TokenKind, Tokens};

/// A directive, or some of the code between two.
#[derive(Clone, Copy)]
pub(crate) struct Written<'db> {
    file: File,
    offset: u32,
    run: &'db Run,
}

impl<'db> Written<'db> {
    pub(crate) fn tokens(self) -> &'db Tokens {
        &self.run.tokens
    }

    /// Its name, if it is a directive.
    pub(crate) fn directive(self) -> Option<&'db str> {
        (self.tokens().kind(0) == TokenKind::Hash).then(|| self.tokens().text(1))
    }

    pub(crate) fn location(self, token: usize) -> Location {
        let place = self.run.places[token].shifted(self.offset);
        Location { file: self.file, start: place.start, end: place.end }
    }

    /// Its tokens from `from` on, as they were written but for the amount of space.
    pub(super) fn text_from(self, from: usize) -> String {
        self.run.text_from(from)
    }

    /// A place before it that is in no comment.
    pub(crate) fn chunk_start(self) -> usize {
        self.offset as usize
    }

    pub(crate) fn extent(self) -> Location {
        Location { end: self.location(self.tokens().len() - 1).end, ..self.location(0) }
    }

    /// Its identifiers from the token `first` on, each with its index.
    pub(crate) fn identifiers(self, first: usize) -> impl Iterator<Item = (usize, &'db str)> {
        let is_identifier = move |&token: &usize| self.tokens().kind(token) == TokenKind::Identifier;
        (first..self.tokens().len())
            .filter(is_identifier)
            .map(move |token| (token, self.tokens().text(token)))
    }

    /// The identifiers that may name something. In a `#define`, its parameters do not.
    pub(crate) fn names(self) -> impl Iterator<Item = (usize, &'db str)> {
        let tokens = self.tokens();
        let first = match self.directive() {
            None => 0,
            Some("define" | "undef" | "if" | "ifdef" | "ifndef" | "elif" | "line") => 2,
            Some(_) => tokens.len(),
        };
        let has_parameters = self.directive() == Some("define")
            && tokens.kind(3) == TokenKind::OpenParen
            && !self.run.is_spaced(3);
        let list = (4..tokens.len())
            .take_while(|&token| has_parameters && tokens.kind(token) != TokenKind::CloseParen);
        let parameters: Vec<_> = list.map(|token| tokens.text(token)).collect();
        self.identifiers(first).filter(move |(token, text)| *token == 2 || !parameters.contains(text))
    }
}

/// In order.
pub(crate) fn written(db: &dyn Db, file: File) -> impl Iterator<Item = Written<'_>> {
    written_from(db, file, 0)
}

/// From the start of the chunk that holds a byte.
pub(crate) fn written_from(db: &dyn Db, file: File, byte: u32) -> impl Iterator<Item = Written<'_>> {
    let chunks = chunks(db, file);
    let first = chunks.partition_point(|(offset, _)| *offset <= byte).saturating_sub(1);
    chunks[first..].iter().flat_map(move |&(offset, chunk)| {
        lex_chunk(db, chunk).segments.iter().map(move |segment| Written { file, offset, run: segment.run() })
    })
}

/// The token that a byte is in, or else just after. An identifier is preferred.
pub(crate) fn written_at(db: &dyn Db, file: File, byte: u32) -> Option<(Written<'_>, usize)> {
    let run = written_from(db, file, byte).find(|run| run.extent().end >= byte)?;
    let first = run.run.places.partition_point(|place| place.end + run.offset < byte);
    let touching = (first..run.tokens().len()).take_while(|&token| run.location(token).start <= byte);
    Some((run, touching.max_by_key(|&token| run.tokens().kind(token) == TokenKind::Identifier)?))
}

/// The comments in text that has no tokens. One that does not end takes the rest.
pub(crate) fn comments(gap: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + gap[end..].find('/')?;
        let rest = &gap[start..];
        let length = match rest.strip_prefix("/*") {
            Some(inner) => inner.find("*/").map(|length| length + 4),
            None => rest
                .match_indices(['\r', '\n'])
                .map(|(at, _)| at)
                .find(|&at| !rest[..at].ends_with(['\\', '\r'])),
        };
        end = start + length.unwrap_or(rest.len());
        Some(start..end)
    })
}

/// Whether a file has `void NAME`, in any branch.
pub fn declares_procedure(db: &dyn Db, file: File, name: &str) -> bool {
    written(db, file)
        .any(|run| run.identifiers(1).any(|(at, word)| word == name && run.tokens().text(at - 1) == "void"))
}
