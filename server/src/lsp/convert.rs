//! Between the compiler's byte offsets and LSP's positions.

use std::sync::atomic::{AtomicBool, Ordering};

use ::line_index::{LineIndex, WideEncoding, WideLineCol};
use lanescope_driver::{Database, File, Location, index_lines, line_index};
use lanescope_ide::markdown;
use lsp_types::{MarkupContent, MarkupKind, Position, Range};
use tower_lsp::jsonrpc::{Error, ErrorCode};

/// Whether columns are in UTF-8 and not UTF-16. A process serves one client, which settles this first.
static COUNTS_BYTES: AtomicBool = AtomicBool::new(false);

pub(super) fn count_in_bytes(is_utf8: bool) {
    COUNTS_BYTES.store(is_utf8, Ordering::Relaxed);
}

/// Our Markdown, or its plain text for a client that does not render it.
pub(super) fn markup(markdown: String, is_rendered: bool) -> MarkupContent {
    match is_rendered {
        true => MarkupContent { kind: MarkupKind::Markdown, value: markdown },
        false => MarkupContent { kind: MarkupKind::PlainText, value: markdown::plain(&markdown) },
    }
}

/// LSP's `RequestFailed`, whose message a client shows.
pub(super) fn refusal(reason: String) -> Error {
    Error { code: ErrorCode::ServerError(-32803), message: reason.into(), data: None }
}

/// The offset of a position. One past the end of its line or of the text is taken to mean that end.
pub(super) fn offset(text: &str, index: &LineIndex, position: Position) -> usize {
    let Some(line) = index.line(position.line) else { return text.len() };
    let content = text[line].trim_end_matches(['\r', '\n']);
    if COUNTS_BYTES.load(Ordering::Relaxed) {
        return usize::from(line.start()) + content.floor_char_boundary(position.character as usize);
    }
    let column = index.to_utf8(
        WideEncoding::Utf16,
        WideLineCol { line: position.line, col: position.character.min(content.len() as u32) },
    );
    usize::from(line.start()) + content.floor_char_boundary(column.map_or(0, |column| column.col as usize))
}

/// Replaces a range of a text. A client that counts UTF-16 units can cut a surrogate pair in two, and each half is
/// then kept as U+FFFD, so that all later columns still agree.
pub(super) fn splice(text: &mut String, range: Range, replacement: &str) {
    let mut index = index_lines(text);
    for position in [range.start, range.end].into_iter().filter(|_| !COUNTS_BYTES.load(Ordering::Relaxed)) {
        let at = offset(text, &index, position);
        let before = || offset(text, &index, Position { character: position.character - 1, ..position });
        let is_pair = text[at..].chars().next().is_some_and(|next| next.len_utf16() == 2);
        if is_pair && position.character > 0 && before() == at {
            text.replace_range(at..at + 4, "\u{fffd}\u{fffd}");
            index = index_lines(text);
        }
    }
    let [start, end] = [range.start, range.end].map(|position| offset(text, &index, position));
    text.replace_range(start..end.max(start), replacement);
}

/// The columns of some bytes of one line.
pub(super) fn columns(line: &str, bytes: std::ops::Range<usize>) -> [u32; 2] {
    let column =
        |byte| if COUNTS_BYTES.load(Ordering::Relaxed) { byte } else { line[..byte].encode_utf16().count() };
    [bytes.start, bytes.end].map(|byte| column(byte) as u32)
}

pub(super) fn offset_in(db: &Database, file: File, position: Position) -> u32 {
    offset(file.text(db), line_index(db, file), position) as u32
}

pub(super) fn place(db: &Database, file: File, range: Range) -> Location {
    let start = offset_in(db, file, range.start);
    Location { file, start, end: offset_in(db, file, range.end).max(start) }
}

pub(super) fn range(db: &Database, at: Location) -> Range {
    let index = line_index(db, at.file);
    let position = |offset: u32| {
        let Some(place) = index.try_line_col(offset.into()) else { return Position::default() };
        let wide =
            index.to_wide(WideEncoding::Utf16, place).filter(|_| !COUNTS_BYTES.load(Ordering::Relaxed));
        Position::new(place.line, wide.map_or(place.col, |wide| wide.col))
    };
    Range::new(position(at.start), position(at.end))
}
