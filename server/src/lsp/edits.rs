//! Every edit that the server offers leaves through here, and only if the text that it was made for is the text
//! that it will land on: an open document's, at a stated version, or that of a closed file as it is on disk now.

use std::collections::BTreeMap;

use lanescope_driver::{File, Location as Place, disk};
use lsp_types::*;
use tower_lsp::jsonrpc::Result;

use super::convert;
use super::state::Snapshot;
use super::uris::spelled_path;

pub(super) const LOST_CHANGE: &str = "has a text that is not known: close it and open it again";
pub(super) const OPEN_TWICE: &str = "is open under two names, with different text";

/// What the client holds.
#[derive(Clone, Default)]
pub(super) struct Buffers {
    /// The version of each open document.
    pub open: BTreeMap<Url, i32>,
    /// The documents whose text the database does not have, each with the reason.
    pub out_of_step: BTreeMap<Url, &'static str>,
    pub takes_versions: bool,
}

impl Snapshot<'_> {
    /// Refuses if the text of any of the documents that `is_wanted` picks is not known.
    pub(super) fn check_in_step(&self, is_wanted: impl Fn(&Url) -> bool) -> Result<()> {
        let found = self.buffers.out_of_step.iter().find(|(uri, _)| is_wanted(uri));
        found.map_or(Ok(()), |(uri, reason)| {
            Err(convert::refusal(format!("{} {reason}", spelled_path(uri).display())))
        })
    }

    /// The documents that an edit of a file goes to: each that has it open, or else the file itself.
    pub(super) fn destinations(&self, file: File) -> Result<Vec<OptionalVersionedTextDocumentIdentifier>> {
        let (db, path) = (self.db, file.path(self.db));
        let refuse = |reason: &str| Err(convert::refusal(format!("{} {reason}", path.display())));
        self.check_in_step(|uri| self.file_of(uri).is_same(db, file))?;
        let open: Vec<_> =
            self.buffers.open.iter().filter(|(uri, _)| self.file_of(uri).is_same(db, file)).collect();
        if open.iter().any(|(uri, _)| self.file_of(uri).contents(db) != file.contents(db)) {
            return refuse(OPEN_TWICE);
        }
        // An editor counts the columns of another encoding otherwise, and loses what it has decoded wrongly.
        let is_undecoded = open.is_empty() || file.text(db).contains(char::REPLACEMENT_CHARACTER);
        if is_undecoded && path.is_file() && std::fs::read(path).is_ok_and(|it| str::from_utf8(&it).is_err())
        {
            return refuse("is not UTF-8: open it in its own encoding first");
        }
        if !open.is_empty() {
            let versioned = |(uri, version): (&Url, &i32)| {
                OptionalVersionedTextDocumentIdentifier::new(uri.clone(), *version)
            };
            return Ok(open.into_iter().map(versioned).collect());
        }
        if disk::read(path) != *file.contents(db) {
            return refuse("has just changed on disk");
        }
        // Some editors would replace a link with the edited text.
        self.uris.of_path(file.real_path(db)).map_or_else(
            || refuse("has no URI"),
            |uri| Ok(vec![OptionalVersionedTextDocumentIdentifier { uri, version: None }]),
        )
    }

    fn file_of(&self, uri: &Url) -> File {
        self.db.file(&spelled_path(uri))
    }

    /// The edits of each file have to be in order.
    pub(super) fn workspace_edit(
        &self,
        edits: impl IntoIterator<Item = (Place, String)>,
    ) -> Result<WorkspaceEdit> {
        let mut by_file = BTreeMap::new();
        for (at, text) in edits {
            let (_, edits) = by_file.entry(at.file.real_path(self.db)).or_insert((at.file, Vec::new()));
            edits.push(TextEdit::new(convert::range(self.db, at), text));
        }
        let mut all = Vec::new();
        for (file, edits) in by_file.into_values() {
            all.extend(self.destinations(file)?.into_iter().map(|document| (document, edits.clone())));
        }
        if !self.buffers.takes_versions {
            return Ok(WorkspaceEdit::new(
                all.into_iter().map(|(document, edits)| (document.uri, edits)).collect(),
            ));
        }
        let versioned = all.into_iter().map(|(text_document, edits)| TextDocumentEdit {
            text_document,
            edits: edits.into_iter().map(OneOf::Left).collect(),
        });
        let document_changes = Some(DocumentChanges::Edits(versioned.collect()));
        Ok(WorkspaceEdit { document_changes, ..WorkspaceEdit::default() })
    }
}
