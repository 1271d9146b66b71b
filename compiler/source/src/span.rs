//! Positions in source.
//!
//! A [`Span`] is relative to an anchor, so it stays the same when text moves around it and may be
//! stored in cached results. A [`Location`] is absolute: only code that reports to a person asks
//! the front end for one.

use std::ops::Range;
use std::path::Path;

use crate::{Db, File};

/// Names a piece of a compilation unit, such as one GLSL function, by what it is and not by where.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Anchor(pub u32);

impl Anchor {
    /// Code that no source text made.
    pub const NONE: Anchor = Anchor(0);
    /// The root file as a whole; its spans count bytes.
    pub const FILE: Anchor = Anchor(1);
    /// The first value that a front end may give out.
    pub const FIRST_FREE: u32 = 2;
}

/// A half-open range within an anchor, in the front end's own unit: tokens, for GLSL.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub anchor: Anchor,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub const NONE: Span = Span { anchor: Anchor::NONE, start: 0, end: 0 };

    pub fn is_none(self) -> bool {
        self.anchor == Anchor::NONE
    }

    /// From the start of this span to the end of a later one with the same anchor.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end.max(self.end), ..self }
    }
}

/// A range of bytes in a file's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub file: File,
    pub start: u32,
    pub end: u32,
}

impl Location {
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The file's real path and the first byte, which are the same through any link to the file.
    pub fn real_start(self, db: &dyn Db) -> (&Path, u32) {
        (self.file.real_path(db), self.start)
    }
}
