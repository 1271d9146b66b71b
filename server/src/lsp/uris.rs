//! Between LSP's URIs and the compiler's canonical paths.
//!
//! A client may reach its workspace through a link. The compiler sees where files really are, as it does from the
//! command line, and the client gets them back in its own spelling.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use lanescope_driver::{Database, Location, Report, is_generated};
use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, Url};

use super::convert::range;
use super::scratch::Scratch;

/// Whether a document is a copy of a file, such as an older revision, which is no part of the workspace.
pub(super) fn is_copy(uri: &Url) -> bool {
    !matches!(uri.scheme(), "file" | "untitled")
}

/// A path in the client's spelling. A buffer that is not a file gets a path that no file has. That still ends in its name, and is in the folder that
/// its URI names, so that its includes are found.
pub(super) fn spelled_path(uri: &Url) -> PathBuf {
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

/// How the client spells what it has named.
pub(super) struct Uris {
    /// Those of the open documents, by their canonical paths.
    pub documents: HashMap<PathBuf, Url>,
    /// Real folders with the client's spellings of them, of which the first that fits is taken.
    pub folders: Vec<(PathBuf, PathBuf)>,
    pub scratch: Scratch,
}

impl Uris {
    /// The URI of a file on disk, by its canonical path.
    pub(super) fn of_path(&self, path: &Path) -> Option<Url> {
        let respell =
            |(real, spelled): &(PathBuf, PathBuf)| Some(spelled.join(path.strip_prefix(real).ok()?));
        Url::from_file_path(self.folders.iter().find_map(respell).as_deref().unwrap_or(path)).ok()
    }

    /// An open file keeps the client's own spelling, also where it is reached through a link.
    pub(super) fn location(&self, db: &Database, at: Location) -> Option<lsp_types::Location> {
        let path = at.file.path(db);
        if is_generated(path) {
            let uri = Url::from_file_path(self.scratch.copy(path, at.file.text(db)).ok()?).ok()?;
            return Some(lsp_types::Location { uri, range: range(db, at) });
        }
        let linked = || {
            self.documents
                .iter()
                .filter(|(open, _)| db.file(open).is_same(db, at.file))
                .map(|(_, uri)| uri)
                .min()
        };
        let uri = self.documents.get(path).or_else(linked).cloned().or_else(|| self.of_path(path))?;
        Some(lsp_types::Location { uri, range: range(db, at) })
    }

    pub(super) fn diagnostic(&self, db: &Database, report: Report) -> lsp_types::Diagnostic {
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
