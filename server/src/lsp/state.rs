//! What the server knows, and how work gets a consistent snapshot of it.
//!
//! A change waits for every snapshot to be dropped while it holds the lock. So work that holds a
//! snapshot never takes the lock, and no snapshot lives across an `.await`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanescope_driver::{Contents, Database, Db};
use lanescope_ide::context::{Context, Workspace};
use lanescope_ide::figures::Figures;
use lsp_types::{TextDocumentContentChangeEvent, Url};
use tokio::sync::Notify;
use tower_lsp::jsonrpc::{Error, ErrorCode, Result};

use super::capabilities::Abilities;
use super::convert::{self, Uris};
use super::edits::Buffers;
use super::gpu::Measurement;
use super::protocol::{Settings, ViewParams, ViewResult};

#[derive(Default)]
pub(super) struct Shared {
    state: Mutex<State>,
    /// Wakes the task that publishes diagnostics.
    pub changed: Notify,
    /// Wakes the task that keeps the figures.
    pub figures_due: Notify,
    /// Held during a build, so that an older save never overwrites a newer one.
    pub building: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub(super) struct State {
    db: Database,
    pub documents: BTreeMap<Url, Document>,
    /// Closed documents whose diagnostics are still drawn.
    pub closed: Vec<Url>,
    /// The documents for which a message was lost.
    out_of_step: BTreeSet<Url>,
    /// Counts what has happened to documents, so that slow work can tell that it was overtaken.
    pub changes: u64,
    pub settings: Settings,
    /// The variant that the user has picked for a shader, by its root.
    variants: Arc<BTreeMap<PathBuf, String>>,
    workspace: Workspace,
    pub client: Abilities,
    /// The project files that are not open, and have an error drawn in them.
    pub faulty_projects: BTreeSet<Url>,
    /// Holds the views that are shown as files.
    pub scratch: Option<tempfile::TempDir>,
    pub is_shut_down: bool,
}

pub(super) struct Document {
    pub path: PathBuf,
    pub version: i32,
    text: String,
    /// The client only tells its text, in case a shader includes it.
    pub is_text_only: bool,
    /// The shader that it is seen in, once that has been looked for.
    pub root: Option<PathBuf>,
    /// The real paths of the files of that shader, as last seen.
    pub files: Vec<PathBuf>,
    /// Its diagnostics and views are yet to be brought up to date.
    pub is_dirty: bool,
    /// The last good result of each recent view, oldest first.
    pub last_views: Vec<(ViewParams, ViewResult)>,
    /// The views that are shown as files.
    pub shown: Vec<(ViewParams, PathBuf)>,
    pub measurement: Measurement,
}

/// One document, as it and everything else stood at one moment.
pub(super) struct Snapshot<'db> {
    pub db: &'db Database,
    pub version: Option<i32>,
    pub root: PathBuf,
    pub uris: Uris,
    pub buffers: Buffers,
    pub workspace: Workspace,
    pub settings: Settings,
    path: PathBuf,
    selected_variant: Option<String>,
    figures: Option<Arc<Figures>>,
}

impl Snapshot<'_> {
    pub(super) fn context(&self, variant: Option<&str>) -> Result<Context> {
        let with = |variant: Option<&str>| match variant {
            Some(_) => self.workspace.context(self.db, &self.path, &self.root, variant),
            None => self.workspace.first_context(self.db, &self.path, &self.root),
        };
        // The project may have lost the selected variant since.
        let context = with(variant.or(self.selected_variant.as_deref())).or_else(|_| with(variant));
        let mut context = context.map_err(Error::invalid_params)?;
        context.options.profile = self.settings.profile.clone().or(context.options.profile);
        context.options.subgroup_size = self.settings.subgroup_size.or(context.options.subgroup_size);
        // Lines may have moved since they were counted.
        context.figures = self.figures.clone().map(|figures| match figures.version == self.version {
            true => figures,
            false => Figures { by_line: BTreeMap::new(), ..Figures::clone(&figures) }.into(),
        });
        Ok(context)
    }
}

impl Shared {
    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Applies a change, and has diagnostics follow it.
    pub(super) fn update(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.lock());
        self.changed.notify_one();
    }

    /// Has the figures of a document, or of all, made again after a change to what they know.
    pub(super) fn measure_again(&self, uri: Option<&Url>, change: impl Fn(&mut Measurement)) {
        for (_, document) in
            self.lock().documents.iter_mut().filter(|(it, _)| uri.is_none_or(|uri| uri == *it))
        {
            change(&mut document.measurement);
            document.measurement.is_due = true;
        }
        self.figures_due.notify_one();
    }

    /// Runs `work` for no document in particular.
    pub(super) async fn read_workspace<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Snapshot<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read_at(None, Database::clone, work).await
    }

    /// Runs `work` on a document as it is now. If a change overtakes it, the error is `ContentModified`.
    pub(super) async fn read<T: Send + 'static>(
        &self,
        uri: &Url,
        work: impl FnOnce(&mut Snapshot<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read_at(Some(uri), Database::clone, work).await
    }

    /// As [`Self::read`], but in a database of its own, which no change cancels.
    pub(super) async fn read_afresh<T: Send + 'static>(
        &self,
        uri: &Url,
        work: impl FnOnce(&mut Snapshot<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.read_at(Some(uri), Database::afresh, work).await
    }

    async fn read_at<T: Send + 'static>(
        &self,
        uri: Option<&Url>,
        database: fn(&Database) -> Database,
        work: impl FnOnce(&mut Snapshot<'_>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let task = {
            let state = self.lock();
            let (db, settings, path) = (database(&state.db), state.settings.clone(), uri.map(convert::path));
            let (document, variants) = (uri.and_then(|uri| state.documents.get(uri)), state.variants.clone());
            let (version, known_root) = (
                document.map(|document| document.version),
                document.and_then(|document| document.root.clone()),
            );
            let figures = document.and_then(|document| document.measurement.figures.clone());
            let uris = Uris(
                state.documents.iter().map(|(uri, document)| (document.path.clone(), uri.clone())).collect(),
            );
            let buffers = Buffers {
                open: state.documents.iter().map(|(uri, document)| (uri.clone(), document.version)).collect(),
                out_of_step: state.out_of_step.iter().chain(state.displaced()).cloned().collect(),
                takes_versions: state.client.takes_versioned_edits,
            };
            let originals = state.documents.iter().filter(|(uri, _)| !convert::is_copy(uri));
            let open = originals.map(|(_, document)| document.path.clone()).collect();
            let workspace = Workspace { open, ..state.workspace.clone() };
            tokio::task::spawn_blocking(move || {
                db.unless_cancelled(|db| {
                    let root = path
                        .as_ref()
                        .map(|path| workspace.root_of(db, path, known_root.as_ref()))
                        .unwrap_or_default();
                    let (selected_variant, path) = (variants.get(&root).cloned(), path.unwrap_or_default());
                    work(&mut Snapshot {
                        db,
                        version,
                        root,
                        uris,
                        buffers,
                        workspace,
                        settings,
                        path,
                        selected_variant,
                        figures,
                    })
                })
            })
        };
        match task.await {
            Ok(outcome) => outcome.unwrap_or_else(|| Err(Error::content_modified())),
            Err(panic) => Err(Error {
                message: format!("internal compiler error: {panic}").into(),
                ..Error::internal_error()
            }),
        }
    }
}

/// Starts again for as long as changes overtake it.
pub(super) async fn until_not_overtaken<T, F: Future<Output = Result<T>>>(
    attempt: impl Fn() -> F,
) -> Result<T> {
    loop {
        match attempt().await {
            Err(error) if error.code == ErrorCode::ContentModified => {}
            outcome => return outcome,
        }
    }
}

impl State {
    pub(super) fn open(&mut self, uri: Url, version: i32, text: String, is_text_only: bool) {
        let path = convert::path(&uri);
        let document = Document {
            path,
            version,
            text,
            is_text_only,
            root: None,
            files: Vec::new(),
            is_dirty: true,
            last_views: Vec::new(),
            shown: Vec::new(),
            measurement: Measurement::default(),
        };
        self.closed.retain(|closed| *closed != uri);
        self.documents.insert(uri.clone(), document);
        self.out_of_step.remove(&uri);
        if !is_text_only {
            self.reload();
        }
        self.edit(&uri, version, Vec::new());
    }

    pub(super) fn edit(&mut self, uri: &Url, version: i32, changes: Vec<TextDocumentContentChangeEvent>) {
        let Some(document) = self.documents.get_mut(uri) else { return };
        for change in changes {
            let Some(range) = change.range else {
                document.text = change.text;
                self.out_of_step.remove(uri);
                continue;
            };
            convert::splice(&mut document.text, range, &change.text);
        }
        self.changes += 1;
        (document.version, document.is_dirty) = (version, true);
        let path = document.path.clone();
        if !Contents::is_binary(&path) {
            self.db.set_contents(&path, Contents::from_text(&document.text));
        }
        let real_path = self.db.file(&path).real_path(&self.db);
        for other in self.documents.values_mut() {
            // The stages of a pipeline are compared with one another.
            let is_namesake =
                other.path.parent() == path.parent() && other.path.file_prefix() == path.file_prefix();
            other.is_dirty |= is_namesake || other.files.iter().any(|file| file == real_path);
        }
    }

    /// The documents that differ from another with the same path. The database holds only one text for both.
    fn displaced(&self) -> impl Iterator<Item = &Url> {
        let is_displaced = |own: &Document| {
            let differs = |other: &Document| {
                !std::ptr::eq(own, other) && own.path == other.path && own.text != other.text
            };
            self.documents.values().any(differs)
        };
        self.documents.iter().filter(move |(_, document)| is_displaced(document)).map(|(uri, _)| uri)
    }

    /// Notes that a change to a document was lost. With none named, it may have been to any.
    pub(super) fn lose_change(&mut self, uri: Option<Url>) {
        self.out_of_step
            .extend(uri.map_or_else(|| self.documents.keys().cloned().collect(), |uri| vec![uri]));
        self.changes += 1;
    }

    pub(super) fn close(&mut self, uri: Url) {
        let was_text_only = self.documents.remove(&uri).is_some_and(|document| document.is_text_only);
        let path = convert::path(&uri);
        if self.db.release(&path) {
            self.reconsider_all();
        }
        // Two URIs may spell one path.
        if let Some((twin, document)) = self.documents.iter().find(|(_, document)| document.path == path) {
            self.edit(&twin.clone(), document.version, Vec::new());
        }
        self.out_of_step.remove(&uri);
        self.changes += 1;
        if !was_text_only {
            self.closed.push(uri);
            self.reload();
        }
    }

    /// Catches up with the disk, for every file that is not open.
    pub(super) fn reload(&mut self) {
        if self.db.reload() {
            self.reconsider_all();
        }
    }

    pub(super) fn select_variant(&mut self, uri: &Url, variant: String) {
        let root = self.documents.get(uri).and_then(|document| document.root.clone());
        Arc::make_mut(&mut self.variants).insert(root.unwrap_or_else(|| convert::path(uri)), variant);
        self.documents.values_mut().for_each(|document| document.is_dirty = true);
    }

    /// Settings that are not understood leave the old ones in force.
    pub(super) fn configure(&mut self, settings: serde_json::Value) -> std::result::Result<(), String> {
        let settings = settings.get("lanescope").cloned().unwrap_or(settings);
        // Lua has one empty table, which may arrive as a list.
        if settings.is_null() || settings.as_array().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        let settings: Settings = serde_json::from_value(settings).map_err(|error| error.to_string())?;
        (self.workspace.options, self.settings) = (settings.unit_options()?, settings);
        self.reconsider_all();
        Ok(())
    }

    pub(super) fn change_folders(&mut self, added: Vec<Url>, removed: Vec<Url>) {
        let folders = &mut self.workspace.folders;
        folders.retain(|folder| removed.iter().all(|uri| convert::path(uri) != *folder));
        folders.extend(added.iter().map(convert::path));
        self.reconsider_all();
    }

    fn reconsider_all(&mut self) {
        self.documents.values_mut().for_each(|document| (document.is_dirty, document.root) = (true, None));
    }
}
