//! Quick fixes as code actions, and the one that is a command because it makes a file.

use std::io::Write;
use std::path::PathBuf;

use lanescope_driver::project::{self, FILE_NAME};
use lanescope_driver::{Report, init};
use lanescope_ide::context::Context;
use lanescope_ide::fixes::{fixes, suggests_opengl};
use lsp_types::{CodeAction, CodeActionKind, Command, Url};
use tower_lsp::jsonrpc::Result;

use super::convert;
use super::protocol::USE_OPENGL;
use super::state::{Shared, Snapshot, State};

pub(super) fn of(
    snapshot: &mut Snapshot<'_>,
    context: &Context,
    uri: &Url,
    report: Report,
) -> Vec<CodeAction> {
    let (db, mut actions) = (snapshot.db, Vec::new());
    let diagnostics = Some(vec![snapshot.uris.diagnostic(db, report.clone())]);
    let blank = CodeAction { kind: Some(CodeActionKind::QUICKFIX), diagnostics, ..CodeAction::default() };
    for fix in fixes(db, context.shader, &report) {
        let is_local = fix.edits.iter().all(|(at, _)| at.file == context.file);
        let Ok(edit) = snapshot.workspace_edit(fix.edits) else { continue };
        actions.push(CodeAction {
            title: fix.title,
            // A change to the whole project is never the one to apply unseen.
            is_preferred: Some(actions.is_empty() && is_local),
            edit: Some(edit),
            ..blank.clone()
        });
    }
    if let Some(folder) = folder_for_project(snapshot).filter(|_| suggests_opengl(&report)) {
        let name = folder.file_name().unwrap_or_default().display();
        let title = format!("Read all shaders under `{name}` as OpenGL, with a new {FILE_NAME}");
        let command = Command::new(title.clone(), USE_OPENGL.into(), Some(vec![uri.as_str().into()]));
        actions.push(CodeAction { title, command: Some(command), ..blank });
    }
    actions
}

/// Where a project file could go, for a shader on disk that has none.
fn folder_for_project(snapshot: &Snapshot<'_>) -> Option<PathBuf> {
    let has_none = matches!(project::Project::of_shader(snapshot.db, &snapshot.root), Ok(None));
    (has_none && snapshot.root.is_file()).then(|| snapshot.workspace.folder_of(&snapshot.root).to_owned())
}

/// Not every client can create a file in an edit, so the server does. It never replaces one.
pub(super) async fn use_opengl(shared: &Shared, uri: &Url) -> Result<()> {
    let write = |snapshot: &mut Snapshot<'_>| {
        let folder = folder_for_project(snapshot)
            .ok_or("the shader has a project already, or is not a file".to_owned());
        let text = init::for_opengl(&snapshot.workspace.options);
        let written = folder.and_then(|folder| {
            let file = std::fs::File::create_new(folder.join(FILE_NAME));
            file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| error.to_string())
        });
        written.map_err(|reason| convert::refusal(format!("cannot write {FILE_NAME}: {reason}")))
    };
    shared.read(uri, write).await?;
    shared.update(State::suspect_the_disk);
    Ok(())
}
