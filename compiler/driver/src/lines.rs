//! Lines and columns.

use ::line_index::LineIndex;
use lanescope_source::{Db, File};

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
