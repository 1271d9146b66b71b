//! Between the compiler's paths and byte offsets, and LSP's URIs and positions.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use ::line_index::{LineIndex, WideEncoding, WideLineCol};
use lanescope_driver::{Database, Db, File, Location, Report, index_lines, line_index};
use lsp_types::{
    DiagnosticRelatedInformation, DiagnosticSeverity, MarkupContent, MarkupKind, Position, Range, Url,
};
use tower_lsp::jsonrpc::{Error, ErrorCode};

/// Whether columns are in UTF-8 and not UTF-16. A process serves one client, which settles this first.
static COUNTS_BYTES: AtomicBool = AtomicBool::new(false);

pub(super) fn count_in_bytes(is_utf8: bool) {
    COUNTS_BYTES.store(is_utf8, Ordering::Relaxed);
}

pub(super) fn markdown(value: String) -> MarkupContent {
    MarkupContent { kind: MarkupKind::Markdown, value }
}

/// LSP's `RequestFailed`, whose message a client shows.
pub(super) fn refusal(reason: String) -> Error {
    Error { code: ErrorCode::ServerError(-32803), message: reason.into(), data: None }
}

/// Whether a document is a copy of a file, such as an older revision, which is no part of the workspace.
pub(super) fn is_copy(uri: &Url) -> bool {
    !matches!(uri.scheme(), "file" | "untitled")
}

/// A buffer that is not a file gets a path that no file has. That still ends in its name, and is in the folder that
/// its URI names, so that its includes are found.
pub(super) fn path(uri: &Url) -> PathBuf {
    // This takes any scheme for `file`.
    let named = uri.to_file_path();
    if let ("file", Ok(path)) = (uri.scheme(), &named) {
        return path.clone();
    }
    let named =
        named.unwrap_or_else(|()| Path::new(MAIN_SEPARATOR_STR).join(uri.path().trim_start_matches('/')));
    let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(uri) as u32;
    let name = named.file_name().unwrap_or_default().display();
    named.with_file_name(format!("{}{digest:08x}:{name}", uri.scheme()))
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

/// The URIs of the open documents, by their paths.
pub(super) struct Uris(pub HashMap<PathBuf, Url>);

impl Uris {
    /// An open file keeps the client's own spelling, also where it is reached through a link.
    pub(super) fn location(&mut self, db: &Database, at: Location) -> Option<lsp_types::Location> {
        let path = at.file.path(db);
        let linked =
            || self.0.iter().filter(|(open, _)| db.file(open).is_same(db, at.file)).map(|(_, uri)| uri).min();
        let uri = self.0.get(path).or_else(linked).cloned().or_else(|| Url::from_file_path(path).ok())?;
        Some(lsp_types::Location { uri, range: range(db, at) })
    }

    pub(super) fn diagnostic(&mut self, db: &Database, report: Report) -> lsp_types::Diagnostic {
        let severity =
            if report.is_error() { DiagnosticSeverity::ERROR } else { DiagnosticSeverity::WARNING };
        let related = report.labels.into_iter().filter_map(|label| {
            Some(DiagnosticRelatedInformation {
                location: self.location(db, label.at)?,
                message: label.message,
            })
        });
        lsp_types::Diagnostic {
            range: range(db, report.at),
            severity: Some(severity),
            code: Some(lsp_types::NumberOrString::String(report.code.name().into())),
            source: Some("lanescope".into()),
            message: std::iter::once(report.message).chain(report.notes).collect::<Vec<_>>().join("\n"),
            related_information: Some(related.collect::<Vec<_>>()).filter(|related| !related.is_empty()),
            ..lsp_types::Diagnostic::default()
        }
    }
}
