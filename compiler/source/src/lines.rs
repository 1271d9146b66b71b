//! Lines and columns.

use std::path::PathBuf;

use ::line_index::LineIndex;

use crate::file::{Db, File};
use crate::span::Location;

/// The lines of a text. The index knows only `\n`, while GLSL and LSP end a line at a lone `\r` too.
pub fn index_lines(text: &str) -> LineIndex {
    if text.contains('\r') {
        LineIndex::new(&text.replace("\r\n", " \n").replace('\r', "\n"))
    } else {
        LineIndex::new(text)
    }
}

#[salsa::tracked(no_eq)]
pub fn line_index(db: &dyn Db, file: File) -> LineIndex {
    index_lines(file.text(db))
}

/// A place as the command line shows it, with its line and column counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub path: PathBuf,
    pub line: u32,
    /// In characters.
    pub column: u32,
}

impl Position {
    /// Where a location starts, as if there were no `#line`.
    pub fn physical(db: &dyn Db, at: Location) -> Position {
        let physical = line_index(db, at.file).line_col(at.start.into());
        let before = &at.file.text(db)[(at.start - physical.col) as usize..at.start as usize];
        Position {
            path: at.file.path(db).to_owned(),
            line: physical.line + 1,
            column: before.chars().count() as u32 + 1,
        }
    }
}
