//! Waiting for outside compilers, and keeping each document's figures up to date.
//!
//! No snapshot is held while a program runs, so edits, diagnostics and hovers never wait for one. A
//! hover, a lens or a hint shows the figures that are at hand, and the client is told when there are new ones.

use std::path::Path;
use std::sync::Arc;

use lanescope_driver::gpu::{self, Code, Figure, Gpu};
use lanescope_driver::{Database, Error as ViewError, Options, Report, Target, shader_at};
use lanescope_ide::figures::Figures;
use lsp_types::Url;
use tokio::sync::Semaphore;
use tower_lsp::Client;
use tower_lsp::jsonrpc::{Error, Result};

use super::protocol::ViewChoices;
use super::state::Shared;

/// How many outside programs the views may run at once.
static VIEW_SLOTS: Semaphore = Semaphore::const_new(2);

/// What a document knows of its figures.
#[derive(Default)]
pub(super) struct Measurement {
    /// The last view of its code for a GPU, which the figures follow.
    pub viewed: Option<ViewChoices>,
    pub is_due: bool,
    pub figures: Option<Arc<Figures>>,
    /// Those of the files on disk, with the options that they are for.
    pub saved: Option<(Options, Vec<Figure>)>,
}

/// Runs the programs for a view, unless an edit has come while it waited for its turn.
pub(super) async fn prepare(shared: &Shared, uri: &Url, version: Option<i32>, code: Code) -> Result<()> {
    let _slot = VIEW_SLOTS.acquire().await;
    if shared.lock().documents.get(uri).map(|document| document.version) != version {
        return Ok(());
    }
    let outcome = tokio::task::spawn_blocking(move || code.compile().map(drop)).await;
    outcome.map_err(|_| Error::internal_error())?.map_err(Error::invalid_params)
}

/// Measures one document at a time, so edits that come meanwhile share the next run.
pub(super) async fn run(client: Client, shared: Arc<Shared>) {
    loop {
        shared.figures_due.notified().await;
        while let Some(uri) = take_due(&shared) {
            // An edit that overtakes this asks for it again.
            let Ok(figures) = measure(&shared, &uri).await else { continue };
            let (mut state, figures) = (shared.lock(), figures.map(Arc::new));
            let Some(document) = state.documents.get_mut(&uri).filter(|it| it.measurement.figures != figures)
            else {
                continue;
            };
            document.measurement.figures = figures;
            let (client, abilities) = (client.clone(), state.client);
            let has_hints = abilities.refreshes_hints && state.settings.inlay_hints.instruction_counts;
            tokio::spawn(async move {
                if abilities.refreshes_lenses {
                    _ = client.code_lens_refresh().await;
                }
                if has_hints {
                    _ = client.inlay_hint_refresh().await;
                }
            });
        }
    }
}

fn take_due(shared: &Shared) -> Option<Url> {
    let mut state = shared.lock();
    let (uri, document) = state.documents.iter_mut().find(|(_, document)| document.measurement.is_due)?;
    document.measurement.is_due = false;
    Some(uri.clone())
}

/// An error leaves the figures as they are.
async fn measure(shared: &Shared, uri: &Url) -> Result<Option<Figures>> {
    let (choices, saved) = {
        let state = shared.lock();
        let Some(Measurement { viewed, saved, .. }) = state.documents.get(uri).map(|it| &it.measurement)
        else {
            return Ok(None);
        };
        let usual = || ViewChoices { target: state.settings.gpu.clone(), ..ViewChoices::default() };
        (viewed.clone().unwrap_or_else(usual), saved.clone())
    };
    let Some(gpu) = choices.target.as_deref().and_then(Gpu::from_name) else { return Ok(None) };
    let lowering = shared.read(uri, move |snapshot| {
        let (db, context) = (snapshot.db, snapshot.context(choices.variant.as_deref())?);
        if context.shader.diagnostics(db).iter().any(Report::is_error) {
            return Err(Error::content_modified());
        }
        let options = Options { target: Target::Gpu(gpu), ..choices.over(context.options) };
        let code = gpu::code(db, context.shader, &options, gpu, None).map_err(reason);
        Ok((code, options, context.file, snapshot.root.clone(), snapshot.version))
    });
    let (code, options, file, root, version) = lowering.await?;
    let compiling = tokio::task::spawn_blocking(move || {
        let measured = code.and_then(|code| {
            code.compile().map(|compiled| (compiled.figures(), compiled.instructions_by_line(file)))
        });
        let saved = saved.filter(|(known, _)| *known == options).or_else(|| {
            measured.is_ok().then(|| (options.clone(), on_disk(&root, &options, gpu).unwrap_or_default()))
        });
        (measured, saved)
    });
    let (measured, saved) = compiling.await.map_err(|_| Error::internal_error())?;
    // A save that came meanwhile has made another run due.
    if let Some(document) = shared.lock().documents.get_mut(uri).filter(|it| !it.measurement.is_due) {
        document.measurement.saved = saved.clone();
    }
    let by_line = measured.as_ref().map(|(_, by_line)| by_line.clone()).unwrap_or_default();
    let saved = saved.map(|(_, figures)| figures).unwrap_or_default();
    Ok(Some(Figures { gpu, now: measured.map(|(figures, _)| figures), saved, by_line, version }))
}

fn on_disk(root: &Path, options: &Options, gpu: Gpu) -> Option<Vec<Figure>> {
    let db = Database::default();
    let code = gpu::code(&db, shader_at(&db, root, &options.source), options, gpu, None).ok()?;
    Some(code.compile().ok()?.figures())
}

fn reason(error: ViewError) -> String {
    match error {
        ViewError::Input(reports) => {
            reports.into_iter().find(Report::is_error).map(|it| it.message).unwrap_or_default()
        }
        ViewError::Usage(message) => message,
    }
}
