//! What preprocessing a unit gives: its tokens in pieces, and the maps back to its files.
//!
//! Tokens are numbered from 0 through the whole unit.

use std::ops::Range;
use std::sync::Arc;

use lanescope_source::{Db, Diagnostic, File, Label, Location};
use smol_str::SmolStr;

use super::api::{ApiEvidence, ReasonForOpenGl};
use super::chunk::lines;
use super::expand::{Expansion, Origin};
use super::lexer::Run;
use super::macros::MacroTable;
use super::run_key::RunKey;
use crate::dialect::Dialect;
use crate::token::Tokens;

/// The tokens that one run of code expands to, of which there is at least one.
#[derive(salsa::SalsaValue)]
pub(crate) struct Piece<'db> {
    /// The number of its first token.
    pub start: u32,
    /// An index into [`Preprocessed::dialects`].
    pub dialect: usize,
    /// The key of cached work on these tokens. A macro call that spans runs has none.
    pub run_key: Option<RunKey<'db>>,
    pub(super) run: Arc<Run>,
    /// `None` if the run uses no macro.
    pub(super) expansion: Option<Arc<Expansion>>,
    pub(super) site: Site,
}

impl Piece<'_> {
    pub(crate) fn tokens(&self) -> &Tokens {
        self.expansion.as_ref().map_or(&self.run.tokens, |expansion| &expansion.tokens)
    }

    pub(crate) fn origin(&self, token: u32) -> Origin {
        let index = (token - self.start) as usize;
        self.expansion.as_ref().map_or(Origin::written(index), |expansion| expansion.origins[index])
    }

    pub(crate) fn location(&self, token: u32) -> Location {
        self.site.locate(&self.run, self.origin(token).range())
    }

    pub(crate) fn shares_chunk(&self, other: &Self) -> bool {
        (self.site.inclusion, self.site.offset) == (other.site.inclusion, other.site.offset)
    }

    pub(crate) fn range(&self) -> Range<u32> {
        self.start..self.start + self.tokens().len() as u32
    }
}

/// What the places of a run are relative to.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub file: File,
    pub offset: u32,
    /// An index into [`Preprocessed::inclusions`].
    pub inclusion: usize,
}

impl Site {
    pub(super) fn locate(self, run: &Run, tokens: Range<usize>) -> Location {
        let place = run.place(tokens).shifted(self.offset);
        Location { file: self.file, start: place.start, end: place.end }
    }
}

/// One reading of a file.
pub(super) struct Inclusion {
    pub file: File,
    /// The inclusion that holds the `#include`, and where. The root and the preamble have none.
    pub parent: Option<(usize, Location)>,
    pub line_marks: Vec<LineMark>,
    /// The bytes between directives that `#if` left out.
    pub inactive: Vec<Range<u32>>,
}

/// The effect of a `#line` on the text from `offset` on.
pub(super) struct LineMark {
    pub offset: u32,
    /// The number that this gives the file's first line, were it to reach that far back.
    pub first_line: i64,
    pub source: Option<SourceName>,
}

/// What a `#line` calls a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum SourceName {
    Number(u32),
    Path(String),
}

/// A place as `#line` describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct LogicalPosition {
    /// `None` if the file keeps its own name.
    pub source: Option<SourceName>,
    /// Counted from 1, unless a `#line` says otherwise.
    pub line: u32,
}

/// A `#version`, `#extension` or `#pragma`, which the compiler proper would also need to see.
pub(crate) struct KeptDirective {
    /// The number of the token that follows it.
    pub before: u32,
    pub tokens: Arc<Tokens>,
    pub location: Location,
}

pub(super) struct Definition {
    pub name: SmolStr,
    /// The number of the token that follows it.
    pub before: u32,
    pub location: Location,
}

#[derive(Default, salsa::SalsaValue)]
pub(crate) struct Preprocessed<'db> {
    pub pieces: Vec<Piece<'db>>,
    /// Each dialect that was in force, ending with the unit's last.
    pub dialects: Vec<Arc<Dialect>>,
    pub diagnostics: Vec<Diagnostic<Location>>,
    pub directives: Vec<KeptDirective>,
    /// Whether there was a `#pragma STDGL invariant(all)`.
    pub all_invariant: bool,
    /// What points to OpenGL, if the options give no environment. It may have been overruled.
    pub reason_for_opengl: Option<ReasonForOpenGl>,
    pub api_evidence: ApiEvidence,
    /// The name in each `#include`, and the file that it found.
    pub includes: Vec<(Location, File)>,
    pub(super) inclusions: Vec<Inclusion>,
    pub(super) definitions: Vec<Definition>,
    /// As they are at the unit's end.
    pub(super) macros: Option<MacroTable>,
}

impl<'db> Preprocessed<'db> {
    pub(crate) fn token_count(&self) -> u32 {
        self.pieces.last().map_or(0, |piece| piece.range().end)
    }

    /// A copy of all the tokens.
    pub(crate) fn tokens(&self) -> Tokens {
        Tokens::concat(self.pieces.iter().map(Piece::tokens))
    }

    pub(crate) fn piece_of(&self, token: u32) -> &Piece<'db> {
        &self.pieces[self.pieces.partition_point(|piece| piece.start <= token) - 1]
    }

    /// The file of each inclusion, the root's first.
    pub(crate) fn files(&self) -> impl Iterator<Item = File> {
        self.inclusions.iter().map(|inclusion| inclusion.file)
    }

    /// The text that made some tokens, as far as it is in the file of the first.
    pub(crate) fn locate(&self, tokens: Range<u32>) -> Location {
        /// Macros may reorder tokens, so the ends alone do not give the extent.
        const SAMPLED: usize = 32;
        let first = self.piece_of(tokens.start);
        let mut hull = first.location(tokens.start);
        for token in tokens.clone().skip(1).take(SAMPLED).chain([tokens.end - 1]) {
            let piece = if first.range().contains(&token) { first } else { self.piece_of(token) };
            if piece.site.inclusion == first.site.inclusion {
                let location = piece.location(token);
                (hull.start, hull.end) = (hull.start.min(location.start), hull.end.max(location.end));
            }
        }
        hull
    }

    /// The pieces that were written in a file.
    pub(crate) fn pieces_in(&self, file: File) -> impl Iterator<Item = (&Piece<'db>, Location)> {
        let pieces = self.pieces.iter().filter(move |piece| piece.site.file == file);
        pieces.map(|piece| (piece, piece.site.locate(&piece.run, 0..piece.run.places.len())))
    }

    /// Labels for the macro that made a token, and for the `#include`s that led to it.
    pub(crate) fn provenance(&self, token: u32) -> Vec<Label<Location>> {
        let piece = self.piece_of(token);
        let (origin, name) = (piece.origin(token), self.macro_used_for(token));
        let definition = if origin.is_expansion { self.definition(name, piece.start) } else { None };
        let expanded = definition.map(|at| Label { at, message: format!("expanded from macro `{name}`") });
        expanded.into_iter().chain(self.include_chain(piece.site.inclusion)).collect()
    }

    /// The macro whose use in a file made a token, if one did.
    pub(crate) fn macro_used_for(&self, token: u32) -> &str {
        let piece = self.piece_of(token);
        piece.run.tokens.text(piece.origin(token).first as usize)
    }

    /// The name of each `#define`, in order.
    pub(crate) fn definitions(&self) -> impl Iterator<Item = (&str, Location)> {
        self.definitions.iter().map(|found| (found.name.as_str(), found.location))
    }

    /// Latest first.
    pub(crate) fn macros_before(&self, token: u32) -> impl Iterator<Item = &str> {
        self.definitions
            .iter()
            .rev()
            .filter(move |found| found.before <= token)
            .map(|found| found.name.as_str())
    }

    pub(crate) fn inactive_regions(&self, file: File) -> impl Iterator<Item = Location> {
        let first = self.inclusions.iter().find(|inclusion| inclusion.file == file);
        first.into_iter().flat_map(|first| &first.inactive).map(move |bytes| Location {
            file,
            start: bytes.start,
            end: bytes.end,
        })
    }

    /// The last `#define` of a name before a token.
    pub(crate) fn definition(&self, name: &str, token: u32) -> Option<Location> {
        let mut definitions = self.definitions.iter().rev();
        definitions.find(|found| found.before <= token && found.name == name).map(|found| found.location)
    }

    /// Innermost first.
    pub(super) fn include_chain(&self, inclusion: usize) -> impl Iterator<Item = Label<Location>> {
        const SHOWN: usize = 8;
        std::iter::successors(self.inclusions[inclusion].parent, |&(parent, _)| {
            self.inclusions[parent].parent
        })
        .take(SHOWN)
        .map(|(_, at)| Label { at, message: "included from here".into() })
    }

    pub(crate) fn logical_position(&self, db: &dyn Db, location: Location) -> LogicalPosition {
        let inclusion = self.inclusions.iter().find(|inclusion| inclusion.file == location.file);
        let marks = inclusion.map_or(&[][..], |inclusion| &inclusion.line_marks);
        let mark = marks[..marks.partition_point(|mark| mark.offset <= location.start)].last();
        let line = mark.map_or(1, |mark| mark.first_line) + lines(db, location.file).line_of(location.start);
        LogicalPosition { source: mark.and_then(|mark| mark.source.clone()), line: line.max(0) as u32 }
    }
}
