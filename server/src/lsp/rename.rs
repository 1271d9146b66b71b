//! The requests of a rename.

use lanescope_driver::Database;
use lanescope_ide::context::Context;
use lanescope_ide::rename;
use lsp_types::{Position, Range, Url, WorkspaceEdit};
use tower_lsp::jsonrpc::{Error, Result};

use super::convert;
use super::navigation::entity_at;
use super::state::{Shared, Snapshot, State};
use super::uris::is_copy;

pub(super) fn prepare(db: &Database, context: &Context, position: Position) -> Option<Result<Range>> {
    // A script may have the name in strings and keys too.
    let language = context.shader.editor().renaming().filter(|_| !context.is_in_script(db))?;
    let (at, entity) = entity_at(db, context, position)?;
    Some(
        rename::refusal(language, &entity)
            .map_or(Ok(convert::range(db, at)), |reason| Err(convert::refusal(reason))),
    )
}

/// A client need not tell of changes on disk, so this reads all files anew. The whole workspace is searched, in
/// a database that is dropped afterwards and that no edit has to wait for.
pub(super) async fn rename(
    shared: &Shared,
    uri: Url,
    position: Position,
    name: String,
) -> Result<WorkspaceEdit> {
    shared.update(State::suspect_the_disk);
    let changes = shared.lock().changes;
    let asker = uri.clone();
    let edit = shared.read_afresh(&uri, move |snapshot| edit(snapshot, &asker, position, &name)).await?;
    if shared.lock().changes == changes { Ok(edit) } else { Err(Error::content_modified()) }
}

fn edit(snapshot: &Snapshot<'_>, uri: &Url, position: Position, name: &str) -> Result<WorkspaceEdit> {
    // The text that was lost may be a new use of the name.
    snapshot.check_in_step(|other| other == uri || !is_copy(other))?;
    let (db, context) = (snapshot.db, snapshot.context_at(position)?);
    let (entity, context) = context
        .filter(|context| context.shader.editor().renaming().is_some() && !context.is_in_script(db))
        .and_then(|context| Some((entity_at(db, &context, position)?.1, context)))
        .ok_or_else(|| convert::refusal("there is nothing to rename here".into()))?;
    let places =
        rename::rename(db, &snapshot.workspace, &context, &entity, name).map_err(convert::refusal)?;
    if is_copy(uri) && places.iter().any(|at| at.file != context.file) {
        let reason =
            format!("this `{}:` document is a copy, and other files have the name too", uri.scheme());
        return Err(convert::refusal(reason));
    }
    snapshot.workspace_edit(places.into_iter().map(|at| (at, name.into())))
}
