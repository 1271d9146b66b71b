//! Pushes diagnostics and `lanescope/viewsChanged` after each change, with no delay.
//!
//! One task sends them all, so they leave in the order of the versions that they describe.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanescope_driver::project::FILE_NAME;
use lanescope_driver::{Code, has_foreign_suffix};
use lanescope_ide::diagnostics::diagnostics;
use lsp_types::{Diagnostic, DiagnosticSeverity, NumberOrString, Url};
use tower_lsp::Client;
use tower_lsp::jsonrpc::{ErrorCode, Result};

use super::protocol::ViewsChanged;
use super::scratch::is_copy_of_generated;
use super::state::{Shared, Snapshot};
use super::views;

pub(super) async fn run(client: Client, shared: Arc<Shared>) {
    loop {
        shared.changed.notified().await;
        shared.catch_up_with_disk().await;
        let closed = std::mem::take(&mut shared.lock().closed);
        for uri in closed {
            client.publish_diagnostics(uri, Vec::new(), None).await;
        }
        shared.limit_memory().await;
        while let Some((uri, may_wait)) = take_dirty(&shared) {
            tokio::select! {
                biased;
                () = publish(&client, &shared, uri.clone()) => {}
                // No other document waits for an outside compiler, which runs on meanwhile.
                () = shared.changed.notified(), if may_wait => {
                    shared.update(|state| state.documents.get_mut(&uri).into_iter().for_each(|it| it.is_dirty = true));
                    break;
                }
            }
            shared.limit_memory().await;
        }
    }
}

/// Also says whether it may have to wait for an outside compiler. Such documents go last.
fn take_dirty(shared: &Shared) -> Option<(Url, bool)> {
    let mut state = shared.lock();
    let dirty =
        state.documents.iter_mut().filter(|(_, document)| document.is_dirty && !document.is_text_only);
    let (uri, document) = dirty.min_by_key(|(_, document)| has_foreign_suffix(&document.path))?;
    document.is_dirty = false;
    Some((uri.clone(), has_foreign_suffix(&document.path)))
}

/// What is found in one version of a document.
struct Analysis {
    diagnostics: Vec<Diagnostic>,
    version: Option<i32>,
    /// Unknown if the analysis failed.
    shader: Option<ShaderFiles>,
}

/// The shader that a document is seen in.
struct ShaderFiles {
    root: PathBuf,
    /// The real paths of its files, and of each place where its project file could be.
    all: Vec<PathBuf>,
    project_fault: Option<ProjectFault>,
}

/// The URI and the real folder of a project file, and its error.
type ProjectFault = (Url, PathBuf, Diagnostic);

fn analyse(snapshot: &mut Snapshot<'_>) -> Result<Analysis> {
    let (db, context, uris) = (snapshot.db, snapshot.context(None)?, &snapshot.uris);
    // A generated file makes sense only before a shader.
    let is_unchecked = context.is_foreign(db) || is_copy_of_generated(context.file.path(db));
    let mut reports = if is_unchecked { Vec::new() } else { diagnostics(db, &context) };
    let others = snapshot.beside(&context);
    for report in others.iter().flat_map(|other| diagnostics(db, other)) {
        if !reports.iter().any(|known| (known.at, &known.message) == (report.at, &report.message)) {
            reports.push(report);
        }
    }
    if snapshot.settings.compiler_errors == Some(false) {
        reports.retain(|report| !matches!(report.code, Code::CompilerError | Code::CompilerWarning));
    }
    let projects = snapshot.root.ancestors().skip(1).map(|folder| db.file(&folder.join(FILE_NAME)));
    let files = others.iter().chain([&context]).flat_map(|it| it.shader.files(db));
    let all = files.chain(projects).map(|file| file.real_path(db).to_owned()).collect();
    let project_fault = context.project_error.and_then(|report| {
        let folder = report.at.file.path(db).parent()?.to_owned();
        Some((uris.location(db, report.at)?.uri, folder, uris.diagnostic(db, report)))
    });
    let of_settings =
        context.ignored_settings.into_iter().filter(|_| !is_unchecked).map(|message| Diagnostic {
            severity: Some(DiagnosticSeverity::WARNING),
            source: Some("lanescope".into()),
            message,
            ..Diagnostic::default()
        });
    Ok(Analysis {
        diagnostics: of_settings
            .chain(reports.into_iter().map(|report| uris.diagnostic(db, report)))
            .collect(),
        version: snapshot.version,
        shader: Some(ShaderFiles { root: snapshot.root.clone(), all, project_fault }),
    })
}

/// What to draw in a document now, unless a change overtakes the work. A panic gives one error that says so, since
/// the diagnostics of an older text would otherwise stand as if they were true of this one.
async fn findings(
    shared: &Shared,
    uri: &Url,
    work: fn(&mut Snapshot<'_>) -> Result<Analysis>,
) -> Option<Analysis> {
    let version = shared.lock().documents.get(uri)?.version;
    let failure = match shared.read(uri, work).await {
        Ok(analysis) => return Some(analysis),
        Err(error) if error.code == ErrorCode::ContentModified => return None,
        Err(error) => error.message,
    };
    let diagnostic = Diagnostic {
        severity: Some(DiagnosticSeverity::ERROR),
        code: Some(NumberOrString::String(Code::Internal.name().into())),
        source: Some("lanescope".into()),
        message: format!("{failure}\nthis file could not be checked, and the log has the details"),
        ..Diagnostic::default()
    };
    Some(Analysis { diagnostics: vec![diagnostic], version: Some(version), shader: None })
}

async fn publish(client: &Client, shared: &Arc<Shared>, uri: Url) {
    let Some(Analysis { diagnostics, version, mut shader }) = findings(shared, &uri, analyse).await else {
        return shared
            .lock()
            .documents
            .get_mut(&uri)
            .into_iter()
            .for_each(|document| document.is_dirty = true);
    };
    if let Some(shader) = &mut shader {
        publish_project_fault(client, shared, &shader.root, shader.project_fault.take()).await;
    }
    match shared.lock().documents.get_mut(&uri) {
        Some(document) => (document.root, document.files) = shader.map(|it| (it.root, it.all)).unzip(),
        None => return,
    }
    client.publish_diagnostics(uri.clone(), diagnostics, version).await;
    client.send_notification::<ViewsChanged>(ViewsChanged { uri: uri.clone() }).await;
    shared.measure_again(Some(&uri), |_| {});
    tokio::spawn(views::refresh_files(shared.clone(), uri));
}

/// Draws the error of a shader's project in the project file, which the client may never open with us.
async fn publish_project_fault(client: &Client, shared: &Shared, root: &Path, fault: Option<ProjectFault>) {
    let (mended, fault): (Vec<_>, _) = {
        let mut state = shared.lock();
        let mended =
            state.faulty_projects.extract_if(.., |_, folder| fault.is_none() && root.starts_with(folder));
        let mended = mended.map(|(uri, _)| uri).collect();
        let fault = fault.filter(|(uri, ..)| !state.documents.contains_key(uri));
        state.faulty_projects.extend(fault.iter().map(|(uri, folder, _)| (uri.clone(), folder.clone())));
        (mended, fault)
    };
    for (uri, found) in
        mended.into_iter().map(|uri| (uri, Vec::new())).chain(fault.map(|(uri, _, found)| (uri, vec![found])))
    {
        client.publish_diagnostics(uri, found, None).await;
    }
}

#[cfg(test)]
mod tests {
    use super::{Analysis, Shared, Url, analyse, findings};

    #[tokio::test]
    async fn a_panic_replaces_the_old_diagnostics_until_the_next_analysis() {
        let (shared, uri) = (Shared::default(), Url::parse("untitled:a.comp").unwrap());
        shared.lock().open(uri.clone(), 7, "#version 450\nvoid main() { missing; }".into(), "glsl");
        let only_message = |analysis: Analysis| {
            assert_eq!((analysis.version, analysis.diagnostics.len()), (Some(7), 1));
            analysis.diagnostics[0].message.clone()
        };
        let failed = only_message(findings(&shared, &uri, |_| panic!("out of luck")).await.unwrap());
        assert!(failed.starts_with("internal compiler error") && failed.contains("out of luck"), "{failed}");
        assert!(only_message(findings(&shared, &uri, analyse).await.unwrap()).contains("`missing`"));
    }
}
