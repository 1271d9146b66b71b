//! `lanescope/view`, and views as files for clients that have no plug-in.

use std::path::PathBuf;
use std::sync::Arc;

use lanescope_driver::gpu::Work;
use lanescope_driver::view::{self, Kind, Request};
use lanescope_driver::{Contents, Error as ViewError, Target, write_atomically};
use lanescope_ide::offers::STATS_VIEW;
use lsp_types::Url;
use tower_lsp::jsonrpc::{Error, Result};

use super::protocol::{ViewChoices, ViewLine, ViewParams, ViewResult};
use super::state::{Shared, Snapshot, State, until_not_overtaken};
use super::uris::spelled_path;
use super::{convert, gpu};

/// How many views of a document are kept to fall back on.
const REMEMBERED_VIEWS: usize = 32;

/// A view of the newest text, or else the last good one.
pub(super) async fn view(shared: &Shared, params: ViewParams) -> Result<ViewResult> {
    // No editor holds a binary, so nothing else says when it was built again.
    if Contents::is_binary(&spelled_path(&params.text_document.uri)) {
        shared.update(State::suspect_the_disk);
    }
    let is_for_a_gpu =
        params.choices.target.as_ref().is_some_and(|name| name.parse().is_ok_and(Target::is_gpu));
    if is_for_a_gpu && [Kind::Code, Kind::Cost].map(Kind::name).contains(&&*params.view) {
        let viewed =
            ViewChoices { position: None, function: None, fallback_function: None, ..params.choices.clone() };
        let uri = &params.text_document.uri;
        if shared.lock().documents.get(uri).is_some_and(|it| it.measurement.viewed.as_ref() != Some(&viewed))
        {
            shared.measure_again(Some(uri), |measurement| measurement.viewed = Some(viewed.clone()));
        }
    }
    until_not_overtaken(|| attempt(shared, params.clone())).await
}

async fn attempt(shared: &Shared, params: ViewParams) -> Result<ViewResult> {
    let uri = params.text_document.uri.clone();
    let (key, result) = loop {
        let params = params.clone();
        if params.view == STATS_VIEW {
            break stats(shared, params).await?;
        }
        match shared.read(&uri, |snapshot| make(snapshot, params)).await? {
            Made::View(made) => break *made,
            Made::Pending(work, version) => gpu::prepare(shared, &uri, version, work).await?,
        }
    };
    let mut state = shared.lock();
    let Some(remembered) = state.documents.get_mut(&uri).map(|document| &mut document.last_views) else {
        return Ok(result);
    };
    if result.stale {
        let last_good = remembered.iter().find(|(other, _)| *other == key);
        return Ok(last_good.map_or(result, |(_, good)| ViewResult { stale: true, ..good.clone() }));
    }
    remembered.retain(|(other, _)| *other != key);
    remembered.drain(..remembered.len().saturating_sub(REMEMBERED_VIEWS - 1));
    remembered.push((key, result.clone()));
    Ok(result)
}

/// It is of the whole shader, wherever the cursor is.
async fn stats(shared: &Shared, mut params: ViewParams) -> Result<(ViewParams, ViewResult)> {
    params.choices =
        ViewChoices { position: None, function: None, fallback_function: None, ..params.choices };
    let uri = &params.text_document.uri;
    let version = shared.lock().documents.get(uri).map(|document| document.version);
    let table = gpu::table(shared, uri, &params.choices).await?;
    let stale = table.is_none();
    let text = table.unwrap_or_else(|| "There are no figures until the shader's errors are fixed.\n".into());
    Ok((params, ViewResult { text, language: "text", version, stale, lines: Vec::new(), function: None }))
}

enum Made {
    /// With its parameters, in which any position has become a function's name.
    View(Box<(ViewParams, ViewResult)>),
    /// A driver or another program has to run first, for that version of the document.
    Pending(Work, Option<i32>),
}

fn make(snapshot: &mut Snapshot<'_>, mut params: ViewParams) -> Result<Made> {
    let (db, choices) = (snapshot.db, &mut params.choices);
    let context = snapshot.context(choices.variant.as_deref())?;
    let fallback = choices.fallback_function.take();
    if let Some(position) = choices.position.take().filter(|_| choices.function.is_none()) {
        let function =
            context.shader.function_at(db, context.file, convert::offset_in(db, context.file, position));
        let still_exists =
            |name: &String| context.shader.functions(db).iter().any(|found| found.symbol == name);
        choices.function =
            function.map(|function| function.symbol.to_string()).or_else(|| fallback.filter(still_exists));
    }
    let mut options = choices.over(context.options);
    options.target =
        choices.target.as_deref().map_or(Ok(options.target), str::parse).map_err(Error::invalid_params)?;
    let kind: Kind = params.view.parse().map_err(Error::invalid_params)?;
    let request = Request {
        kind,
        function: choices.function.clone(),
        after: choices.after.clone(),
        diff: choices.diff == Some(true),
        options,
    };

    let mut result = ViewResult {
        text: String::new(),
        language: "text",
        version: snapshot.version,
        stale: false,
        lines: Vec::new(),
        function: request.function.clone(),
    };
    if let Some(work) = view::pending_work(db, context.shader, &request) {
        return Ok(Made::Pending(work, snapshot.version));
    }
    match view::view(db, context.shader, &request) {
        Ok(view) => {
            let tie = |(line, at)| Some(ViewLine { line, location: snapshot.uris.location(db, at)? });
            (result.text, result.language, result.lines) =
                (view.text, view.language, view.lines.into_iter().filter_map(tie).collect());
        }
        Err(reason @ ViewError::Input(_)) => {
            (result.text, result.stale) = (format!("There is no view until this is fixed: {reason}\n"), true);
        }
        Err(ViewError::Usage(message)) => return Err(Error::invalid_params(message)),
    }
    Ok(Made::View((params, result).into()))
}

/// Writes a view to a file, which [`refresh_files`] then keeps up to date.
pub(super) async fn show_as_file(shared: &Shared, params: ViewParams) -> Result<Url> {
    let result = view(shared, params.clone()).await?;
    let failed = |error: std::io::Error| Error {
        message: format!("cannot write the view: {error}").into(),
        ..Error::internal_error()
    };
    let mut state = shared.lock();
    let folder = match &state.scratch {
        Some(folder) => folder,
        None => state.scratch.insert(tempfile::tempdir().map_err(failed)?),
    };
    let path = folder.path().join(file_name(&params, &result));
    write_atomically(&path, result.text.as_bytes()).map_err(failed)?;
    state.documents.values_mut().for_each(|document| document.shown.retain(|(_, other)| *other != path));
    if let Some(document) = state.documents.get_mut(&params.text_document.uri) {
        document.shown.push((params, path.clone()));
    }
    Url::from_file_path(path).map_err(|()| Error::internal_error())
}

fn file_name(params: &ViewParams, result: &ViewResult) -> PathBuf {
    let source = spelled_path(&params.text_document.uri);
    let source = source.file_name().unwrap_or_default().to_string_lossy();
    let suffix = if result.language == "text" { "txt" } else { result.language };
    let parts: Vec<_> =
        [&*source].into_iter().chain(result.function.as_deref()).chain([&*params.view, suffix]).collect();
    parts.join(".").replace(std::path::is_separator, "_").into()
}

/// Gives up at the next edit, which starts it again.
pub(super) async fn refresh_files(shared: Arc<Shared>, uri: Url) {
    let shown = shared.lock().documents.get(&uri).map(|document| document.shown.clone()).unwrap_or_default();
    for (params, path) in shown {
        if let Ok(result) = attempt(&shared, params).await {
            // The file is only a convenience, and the next edit tries again.
            _ = write_atomically(&path, result.text.as_bytes());
        }
    }
}
