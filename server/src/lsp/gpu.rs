//! Waiting for drivers and outside compilers, and keeping each document's figures up to date.
//!
//! No snapshot is held while one runs, so edits, diagnostics and hovers never wait for it. A hover, a lens or a hint
//! shows the figures that are at hand, and the client is told when there are new ones. The first GPU follows every
//! edit if it can keep up, and the others follow once typing pauses.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use lanescope_driver::gpu::{Detail, Figure, Work, preferred_targets};
use lanescope_driver::{Database, Options, Report, Target, shader_at, view};
use lanescope_ide::figures::{Figures, Row, side_by_side};
use lsp_types::Url;
use tokio::sync::Semaphore;
use tower_lsp::Client;
use tower_lsp::jsonrpc::{Error, Result};

use super::protocol::{FiguresChanged, ViewChoices, ViewsChanged};
use super::state::{Shared, Snapshot};

/// How many drivers or programs the views may run at once.
static VIEW_SLOTS: Semaphore = Semaphore::const_new(2);
/// The same for the GPUs after the first.
static BACKGROUND_SLOT: Semaphore = Semaphore::const_new(1);
const TYPING_PAUSE: Duration = Duration::from_millis(300);
/// The pause that the first GPU waits for, once edits have overtaken it.
const SHORT_PAUSE: Duration = Duration::from_millis(120);

/// What a document knows of its figures.
#[derive(Default)]
pub(super) struct Measurement {
    /// The last view of its code or cost for a GPU, which the figures follow.
    pub viewed: Option<ViewChoices>,
    /// Whether a client has asked for the table, and so has to hear of a save.
    pub is_compared: bool,
    pub is_due: bool,
    /// Counts the runs that have begun.
    pub runs: u64,
    pub figures: Option<Arc<Figures>>,
    /// Those of the files on disk, each with the options that they are for.
    pub saved: Vec<(Options, Vec<Figure>)>,
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|_| Error::internal_error())
}

/// Runs what a view waits for, unless an edit has come while it waited for its turn.
pub(super) async fn prepare(
    shared: &Shared,
    uri: &Url,
    version: Option<i32>,
    work: view::Pending,
) -> Result<()> {
    let _slot = VIEW_SLOTS.acquire().await;
    if shared.lock().documents.get(uri).map(|document| document.version) != version {
        return Ok(());
    }
    blocking(work).await?.map_err(|failure| Error::invalid_params(failure.to_string()))
}

/// The text of the `stats` view, or none while the shader has errors.
pub(super) async fn table(shared: &Shared, uri: &Url, choices: &ViewChoices) -> Result<Option<String>> {
    shared.lock().documents.get_mut(uri).into_iter().for_each(|it| it.measurement.is_compared = true);
    let (_slot, mut rows) = (VIEW_SLOTS.acquire().await, Vec::new());
    for target in targets(shared, uri, choices).await? {
        let Some((row, _)) = measure(shared, uri, choices, target, Detail::Figures).await? else {
            return Ok(None);
        };
        rows.push(row);
    }
    Ok(Some(match rows[..] {
        [] => "No GPU's driver was found for this shader. `lanescope targets` says what to install.\n".into(),
        _ => side_by_side(&rows),
    }))
}

/// Measures one document at a time, so edits that come meanwhile share the next run. An edit waits for the pass
/// that it cancels, so runs that cannot keep up with the typing are not begun.
pub(super) async fn run(client: Client, shared: Arc<Shared>) {
    let (changes, mut is_behind) = (|| shared.lock().changes, false);
    loop {
        shared.figures_due.notified().await;
        loop {
            let before = changes();
            if is_behind {
                tokio::time::sleep(SHORT_PAUSE).await;
                if changes() != before {
                    continue;
                }
            }
            let Some((uri, choices, run)) = take_due(&shared) else { break };
            // An edit that overtakes this asks for it again.
            if let Ok(others) = measure_first(&client, &shared, &uri, &choices).await {
                tokio::spawn(measure_others(client.clone(), shared.clone(), uri, choices, run, others));
            }
            is_behind = changes() != before;
        }
    }
}

fn take_due(shared: &Shared) -> Option<(Url, ViewChoices, u64)> {
    let mut state = shared.lock();
    let (uri, document) = state.documents.iter_mut().find(|(_, document)| document.measurement.is_due)?;
    let measurement = &mut document.measurement;
    (measurement.is_due, measurement.runs) = (false, measurement.runs + 1);
    Some((uri.clone(), measurement.viewed.clone().unwrap_or_default(), measurement.runs))
}

/// The one that was viewed or chosen, and then those of the settings or else the drivers that are installed.
async fn targets(shared: &Shared, uri: &Url, choices: &ViewChoices) -> Result<Vec<Target>> {
    let setting = shared.lock().settings.gpus().map(|gpus| gpus.flatten().collect());
    let usual = match setting {
        Some(targets) => targets,
        None => {
            let is_for_vulkan = shared.read(uri, |snapshot| {
                let shader = snapshot.context(None)?.shader;
                Ok(!shader.is_for_opengl(snapshot.db) && shader.defines_an_entry_point(snapshot.db))
            });
            if is_for_vulkan.await? { blocking(preferred_targets).await? } else { Vec::new() }
        }
    };
    let viewed = choices.target.as_deref().and_then(|name| name.parse().ok()).or(shared.lock().choice.target);
    let viewed = viewed.filter(|target| target.is_gpu());
    Ok(viewed.into_iter().chain(usual.into_iter().filter(|&target| Some(target) != viewed)).collect())
}

/// Returns the other targets. An error leaves the figures as they are.
async fn measure_first(
    client: &Client,
    shared: &Shared,
    uri: &Url,
    choices: &ViewChoices,
) -> Result<Vec<Target>> {
    let all = targets(shared, uri, choices).await?;
    let wants_hints = shared.lock().settings.inlay_hints.instruction_counts;
    let mut figures = Figures::default();
    if let Some(&first) = all.first() {
        let detail = if wants_hints { Detail::Lines } else { Detail::Figures };
        let measured = measure(shared, uri, choices, first, detail).await?;
        let (row, version) = measured.ok_or_else(Error::content_modified)?;
        (figures.rows, figures.version) = (vec![row], version);
    }
    if wants_hints {
        let choices = choices.clone();
        figures = shared.read(uri, move |snapshot| with_lines(snapshot, &choices, figures)).await?;
    }
    let mut state = shared.lock();
    let (client, abilities, uri) = (client.clone(), state.client, uri.clone());
    let measurement = &mut state.documents.get_mut(&uri).ok_or_else(Error::content_modified)?.measurement;
    let others = all.get(1..).unwrap_or_default();
    let old = measurement.figures.take().unwrap_or_default();
    figures
        .rows
        .extend(others.iter().filter_map(|&it| old.rows.iter().find(|row| row.target == it)).cloned());
    let has_new_lens = figures.rows.first() != old.rows.first();
    let has_new_hints = wants_hints && (figures.version, &figures.by_line) != (old.version, &old.by_line);
    let has_new_table = has_new_lens && measurement.is_compared;
    let has_new_rows = figures.rows != old.rows;
    measurement.figures = Some(figures.into());
    tokio::spawn(async move {
        if has_new_rows {
            client.send_notification::<FiguresChanged>(FiguresChanged { uri: uri.clone() }).await;
        }
        if has_new_table {
            client.send_notification::<ViewsChanged>(ViewsChanged { uri }).await;
        }
        if has_new_lens && abilities.refreshes_lenses {
            _ = client.code_lens_refresh().await;
        }
        if has_new_hints && abilities.refreshes_hints {
            _ = client.inlay_hint_refresh().await;
        }
    });
    Ok(others.to_vec())
}

/// Adds each line's instructions, which are the estimate's if the first GPU has none at hand.
fn with_lines(snapshot: &Snapshot<'_>, choices: &ViewChoices, figures: Figures) -> Result<Figures> {
    let (db, context) = (snapshot.db, snapshot.context(choices.variant.as_deref())?);
    let mut options = choices.over(context.options);
    options.target = figures.rows.first().map_or(Target::Spirv, |row| row.target);
    if !Work::of(db, context.shader, &options, Detail::Lines).is_ok_and(|work| work.is_at_hand()) {
        options.target = Target::Spirv;
    }
    let Ok(cost) = view::cost(db, context.shader, &options, None, None) else { return Ok(figures) };
    let own = cost.lines.iter().filter(|line| line.source.at.file == context.file);
    let by_line = own.map(|line| (line.source.line, line.instructions())).collect();
    Ok(Figures {
        by_line,
        version: snapshot.version,
        provenance: cost.provenance().swap_remove(0),
        ..figures
    })
}

/// Gives up as soon as a later run has begun.
async fn measure_others(
    client: Client,
    shared: Arc<Shared>,
    uri: Url,
    choices: ViewChoices,
    run: u64,
    targets: Vec<Target>,
) -> Option<()> {
    tokio::time::sleep(TYPING_PAUSE).await;
    let _slot = BACKGROUND_SLOT.acquire().await;
    for target in targets {
        shared
            .lock()
            .documents
            .get(&uri)
            .filter(|it| it.measurement.runs == run && !it.measurement.is_due)?;
        let (row, _) = measure(&shared, &uri, &choices, target, Detail::Figures).await.ok()??;
        if store(&shared, &uri, run, row)? {
            client.send_notification::<FiguresChanged>(FiguresChanged { uri: uri.clone() }).await;
        }
    }
    Some(())
}

/// Returns whether the row is news, unless a later run has begun.
fn store(shared: &Shared, uri: &Url, run: u64, row: Row) -> Option<bool> {
    let mut state = shared.lock();
    let measurement = &mut state.documents.get_mut(uri).filter(|it| it.measurement.runs == run)?.measurement;
    let rows = &mut Arc::make_mut(measurement.figures.as_mut()?).rows;
    let is_news = !rows.contains(&row);
    match rows.iter_mut().find(|old| old.target == row.target) {
        Some(old) => *old = row,
        None => rows.push(row),
    }
    Some(is_news)
}

/// The figures of the first entry point, and the version that they are of; or none while the shader has errors.
async fn measure(
    shared: &Shared,
    uri: &Url,
    choices: &ViewChoices,
    target: Target,
    detail: Detail,
) -> Result<Option<(Row, Option<i32>)>> {
    let choices = choices.clone();
    let preparing = shared.read(uri, move |snapshot| {
        let (db, context) = (snapshot.db, snapshot.context(choices.variant.as_deref())?);
        if context.shader.diagnostics(db).iter().any(Report::is_error) {
            return Ok(None);
        }
        let options = Options { target, ..choices.over(context.options) };
        let work = Work::of(db, context.shader, &options, detail).map_err(|error| error.to_string());
        Ok(Some((work, options, snapshot.root.clone(), snapshot.version)))
    });
    let Some((work, options, root, version)) = preparing.await? else { return Ok(None) };
    let known = shared.lock().documents.get(uri).and_then(|document| {
        document.measurement.saved.iter().find(|(its, _)| *its == options).map(|(_, figures)| figures.clone())
    });
    let (is_new, its_options) = (known.is_none(), options.clone());
    let running = blocking(move || {
        let now = work.and_then(|work| first_figures(&work));
        let saved =
            known.or_else(|| now.is_ok().then(|| on_disk(&root, &its_options, detail).unwrap_or_default()));
        (now, saved)
    });
    let (now, saved) = running.await?;
    // A save that came meanwhile has made another run due.
    if let Some(document) = shared.lock().documents.get_mut(uri).filter(|it| is_new && !it.measurement.is_due)
    {
        document.measurement.saved.extend(saved.clone().map(|saved| (options, saved)));
    }
    Ok(Some((Row { target, now, saved: saved.unwrap_or_default() }, version)))
}

fn first_figures(work: &Work) -> std::result::Result<Vec<Figure>, String> {
    let listings = work.run().map_err(|failure| failure.to_string())?;
    Ok(listings.first().map(|listing| listing.figures.clone()).unwrap_or_default())
}

fn on_disk(root: &Path, options: &Options, detail: Detail) -> Option<Vec<Figure>> {
    let db = Database::default();
    first_figures(&Work::of(&db, shader_at(&db, root, &options.source), options, detail).ok()?).ok()
}
