//! Between the compiler's paths and byte offsets, and LSP's URIs and positions.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use ::line_index::{LineIndex, WideEncoding, WideLineCol};
use lanescope_driver::{Database, File, Location, Report, line_index};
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

/// A buffer that is not a file gets a path that no file has, and which still ends in its name.
pub(super) fn path(uri: &Url) -> PathBuf {
    uri.to_file_path().unwrap_or_else(|()| {
        [std::path::MAIN_SEPARATOR_STR, &format!("{}:", uri.scheme()), uri.path().trim_start_matches('/')]
            .iter()
            .collect()
    })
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

/// The URI of each file. Open ones keep the client's own spelling.
pub(super) struct Uris(pub HashMap<PathBuf, Url>);

impl Uris {
    pub(super) fn location(&mut self, db: &Database, at: Location) -> Option<lsp_types::Location> {
        let path = at.file.path(db);
        if !self.0.contains_key(path) {
            self.0.insert(path.to_owned(), Url::from_file_path(path).ok()?);
        }
        Some(lsp_types::Location { uri: self.0[path].clone(), range: range(db, at) })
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
            source: Some("lanescope".into()),
            message: std::iter::once(report.message).chain(report.notes).collect::<Vec<_>>().join("\n"),
            related_information: Some(related.collect::<Vec<_>>()).filter(|related| !related.is_empty()),
            ..lsp_types::Diagnostic::default()
        }
    }
}
