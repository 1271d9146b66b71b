//! `lanescope/view`, and views as files for clients that have no plug-in.

use std::path::PathBuf;
use std::sync::Arc;

use lanescope_driver::view::{self, Annotated, Kind, Pending, Request};
use lanescope_driver::{Contents, Error as ViewError, Report, Target, index_lines, write_atomically};
use lanescope_ide::context::Context;
use lanescope_ide::offers::STATS_VIEW;
use lanescope_ide::{opcodes, title};
use lsp_types::{Hover, HoverContents, Position, Range, Url};
use tower_lsp::jsonrpc::{Error, Result};

use super::protocol::{ExplainParams, PassesResult, ViewChoices, ViewLine, ViewParams, ViewResult};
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
        let viewed = params.choices.of_whole();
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
    params.choices = params.choices.of_whole();
    let uri = &params.text_document.uri;
    let version = shared.lock().documents.get(uri).map(|document| document.version);
    let choices = params.choices.clone();
    let titled = shared.read(uri, move |snapshot| {
        let context = snapshot.context(choices.variant.as_deref())?;
        Ok(title::of_gpus(snapshot.db, &context, &choices.over(context.options.clone())))
    });
    let title = titled.await?;
    let table = gpu::table(shared, uri, &params.choices).await?;
    let stale = table.is_none();
    let text = table.unwrap_or_else(|| "There are no figures until the shader's errors are fixed.\n".into());
    Ok((params, ViewResult { text, language: "text", version, stale, title, ..ViewResult::default() }))
}

enum Made {
    /// With its parameters, in which any position has become a function's name.
    View(Box<(ViewParams, ViewResult)>),
    /// A driver, another program or the code generator has to run first, for that version of the document.
    Pending(Pending, Option<i32>),
}

/// Settles the function that a position stands for, in `choices` too.
fn request(snapshot: &Snapshot<'_>, kind: Kind, choices: &mut ViewChoices) -> Result<(Context, Request)> {
    let (db, mut context) = (snapshot.db, snapshot.context(choices.variant.as_deref())?);
    if let Some(position) =
        choices.position.filter(|_| choices.variant.is_none() && context.sections.len() > 1)
    {
        context = snapshot.context_at(position)?.unwrap_or(context);
        choices.variant.clone_from(&context.variant);
    }
    let (shader, fallback) = (context.shader, choices.fallback_function.take());
    if let Some(position) = choices.position.take().filter(|_| choices.function.is_none()) {
        let function = shader.function_at(db, context.file, convert::offset_in(db, context.file, position));
        let still_exists = |name: &String| shader.defines(db, name);
        // While another function is broken, only the entry point alone has a view.
        let is_whole = |name: &String| {
            choices.whole_at_entry == Some(true)
                && context.stands_for_an_entry(db, name)
                && (shader.function(db, name).is_none()
                    || !shader.diagnostics(db).iter().any(Report::is_error))
        };
        let name =
            function.map(|function| function.symbol.to_string()).or_else(|| fallback.filter(still_exists));
        choices.function = name.filter(|name| !is_whole(name));
    }
    let mut options = choices.over(context.options.clone());
    options.target =
        choices.target.as_deref().map_or(Ok(options.target), str::parse).map_err(Error::invalid_params)?;
    let (function, after) = (choices.function.clone(), choices.after.clone());
    Ok((context, Request { kind, function, after, diff: choices.diff == Some(true), options }))
}

fn make(snapshot: &mut Snapshot<'_>, mut params: ViewParams) -> Result<Made> {
    let (db, kind) = (snapshot.db, params.view.parse().map_err(Error::invalid_params)?);
    let (context, request) = request(snapshot, kind, &mut params.choices)?;
    if let Some(work) = view::pending_work(db, context.shader, &request) {
        return Ok(Made::Pending(work, snapshot.version));
    }
    let mut result = ViewResult {
        language: "text",
        version: snapshot.version,
        function: request.function.clone(),
        title: title::of_view(db, &context, &request),
        target: request.options.target.to_string(),
        ..ViewResult::default()
    };
    match view::view(db, context.shader, &request) {
        Ok(view) => {
            let Annotated { view, start, divergent } = match params.choices.annotate {
                Some(true) => view::annotate(db, context.shader, &request, view),
                _ => Annotated { view, start: 0, divergent: Vec::new() },
            };
            let rows: Vec<_> = view.text.lines().collect();
            let mark = |(line, bytes)| {
                let [start, end] = convert::columns(rows[line as usize], bytes);
                [line, start, end]
            };
            (result.start, result.divergent) = (start, divergent.into_iter().map(mark).collect());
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

/// The rows of the `passes` view.
pub(super) fn passes(snapshot: &Snapshot<'_>, mut choices: ViewChoices) -> Result<PassesResult> {
    let (context, request) = request(snapshot, Kind::Passes, &mut choices)?;
    let passes = view::steps(snapshot.db, context.shader, &request);
    Ok(PassesResult {
        subject: title::subject(snapshot.db, &context, &request),
        passes: passes.map_err(|error| convert::refusal(error.to_string()))?,
    })
}

/// A hover for the opcode in a line of a view.
pub(super) fn explain(params: ExplainParams, is_rendered: bool) -> Option<Hover> {
    let ExplainParams { language, target, text, character } = params;
    let byte = convert::offset(&text, &index_lines(&text), Position::new(0, character));
    let (markdown, bytes) = opcodes::explain(&language, target.parse().ok()?, &text, byte)?;
    let [start, end] = convert::columns(&text, bytes).map(|column| Position::new(0, column));
    let contents = HoverContents::Markup(convert::markup(markdown, is_rendered));
    Some(Hover { contents, range: Some(Range::new(start, end)) })
}

/// Writes a view to a file, which [`refresh_files`] then keeps up to date.
pub(super) async fn show_as_file(shared: &Shared, params: ViewParams) -> Result<Url> {
    let result = view(shared, params.clone()).await?;
    let failed = |error: std::io::Error| Error {
        message: format!("cannot write the view: {error}").into(),
        ..Error::internal_error()
    };
    let mut state = shared.lock();
    let path = state.scratch.folder().map_err(failed)?.join(file_name(&params, &result));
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
    parts.join(".").replace(['/', '\\', ':', '<', '>', '"', '|', '?', '*'], "_").into()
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
