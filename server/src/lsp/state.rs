//! What the server knows, and how work gets a consistent snapshot of it.
//!
//! A change waits for every snapshot to be dropped while it holds the lock. So work that holds a
//! snapshot never takes the lock, and no snapshot lives across an `.await`.
//!
//! A message that hints at a change on disk only notes that. The disk is scanned in another thread with no lock
//! held, before the next piece of work starts.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanescope_driver::project::Project;
use lanescope_driver::{Contents, Database, DiskChanges, Options, Target, UnitOptions, disk};
use lanescope_ide::choice::Choice;
use lanescope_ide::context::{Context, Workspace};
use lanescope_ide::figures::Figures;
use lsp_types::{Position, TextDocumentContentChangeEvent, Url};
use tokio::sync::{Notify, Semaphore};
use tower_lsp::jsonrpc::{Error, ErrorCode, Result};

use super::capabilities::Abilities;
use super::convert;
use super::edits::{Buffers, LOST_CHANGE, OPEN_TWICE};
use super::gpu::Measurement;
use super::protocol::{Settings, TEXT_ONLY, ViewParams, ViewResult};
use super::scratch::Scratch;
use super::uris::{Uris, is_copy, spelled_path};

/// Each analysis has a thread, which reserves a large stack. A client may ask about hundreds of documents at once.
static ANALYSIS_SLOTS: Semaphore = Semaphore::const_new(8);

/// The database holds the results of at most this many documents. One that has lost them is analysed again on demand.
const MAX_ANALYSED: usize = 200;
/// It is also emptied once this many of those are closed, if that is most of them.
const MAX_ANALYSED_AND_CLOSED: usize = 32;

#[derive(Default)]
pub(super) struct Shared {
    state: Mutex<State>,
    /// Wakes the task that publishes diagnostics.
    pub changed: Notify,
    /// Wakes the task that keeps the figures.
    pub figures_due: Notify,
    /// Held during a build, so that an older save never overwrites a newer one.
    pub building: tokio::sync::Mutex<()>,
    /// Held during a scan of the disk, so that those who wait for one share it.
    scanning: tokio::sync::Mutex<()>,
}

#[derive(Default)]
pub(super) struct State {
    db: Database,
    pub documents: BTreeMap<Url, Document>,
    /// The documents that the database has results for.
    analysed: BTreeSet<Url>,
    /// Closed documents whose diagnostics are still drawn.
    pub closed: Vec<Url>,
    /// The documents for which a message was lost.
    out_of_step: BTreeSet<Url>,
    /// Counts what has happened to documents, so that slow work can tell that it was overtaken.
    pub changes: u64,
    /// Counts the hints that the disk may have changed, and how many had come when the last scan began.
    disk_hints: u64,
    scanned_hints: u64,
    pub settings: Settings,
    /// What the user has picked, which goes over the settings.
    pub choice: Choice,
    /// The variant that the user has picked for a shader, by its root.
    variants: Arc<BTreeMap<PathBuf, String>>,
    /// The workspace folders by their real paths, each with the client's spelling.
    folders: Vec<(PathBuf, PathBuf)>,
    /// From the settings, for shaders that have no project.
    default_options: UnitOptions,
    pub client: Abilities,
    /// The project files that are not open and have an error drawn in them, with their real folders.
    pub faulty_projects: BTreeMap<Url, PathBuf>,
    pub scratch: Scratch,
    pub is_shut_down: bool,
}

pub(super) struct Document {
    /// Canonical.
    pub path: PathBuf,
    /// The path in its URI.
    spelled: PathBuf,
    pub version: i32,
    text: String,
    /// The client only tells its text, in case a shader includes it.
    pub is_text_only: bool,
    /// The client has it as C or C++, whose own server formats and colours it.
    is_c: bool,
    /// The shader that it is seen in, once that has been looked for.
    pub root: Option<PathBuf>,
    /// The real paths of the files of that shader, as last seen. With none, any file may be one.
    pub files: Option<Vec<PathBuf>>,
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
    pub client: Abilities,
    pub is_c: bool,
    pub path: PathBuf,
    choice: Choice,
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
        let faults = self.settings.choice().apply(&mut context.options);
        let of_gpus = self.settings.gpus().into_iter().flatten().filter_map(|gpu| Some(("gpu", gpu.err()?)));
        let describe = |(name, reason)| format!("the setting `lanescope.{name}` is ignored: {reason}");
        context.ignored_settings = faults.into_iter().chain(of_gpus).map(describe).collect();
        // A profile that was picked in one project may be unknown in another.
        self.choice.apply(&mut context.options);
        // Lines may have moved since they were counted.
        context.figures = self.figures.clone().map(|figures| match figures.version == self.version {
            true => figures,
            false => Figures { by_line: BTreeMap::new(), ..Figures::clone(&figures) }.into(),
        });
        Ok(context)
    }

    /// In a file that holds several shaders, the one whose text has a position. There is none outside a script's shaders.
    pub(super) fn context_at(&self, position: Position) -> Result<Option<Context>> {
        let context = self.context(None)?;
        match context.section_at(convert::offset_in(self.db, context.file, position)) {
            Some(variant) if *variant != context.variant => self.context(variant.as_deref()).map(Some),
            None if context.is_in_script(self.db) => Ok(None),
            _ => Ok(Some(context).filter(|context| !context.is_foreign(self.db))),
        }
    }

    /// The other shaders of a file that holds several.
    pub(super) fn beside(&self, context: &Context) -> Vec<Context> {
        let others = context.sections.iter().filter(|(variant, _)| *variant != context.variant);
        others.flat_map(|(variant, _)| self.context(variant.as_deref())).collect()
    }

    /// What each shader of a file gives. What several give, for the text that they share, comes once.
    pub(super) fn of_each_section<T: PartialEq>(
        &self,
        context: &Context,
        work: impl Fn(&Context) -> Vec<T>,
    ) -> Vec<T> {
        self.beside(context).iter().fold(work(context), |mut all, other| {
            let new: Vec<_> = work(other).into_iter().filter(|it| !all.contains(it)).collect();
            all.extend(new);
            all
        })
    }

    /// What makes the command line compile a shader as the editor does.
    pub(super) fn editor_options(&self, context: &Context) -> Vec<String> {
        let UnitOptions { env, defines, include_dirs, preamble, .. } = &context.options.source;
        let mut words: Vec<_> = context.variant.iter().map(|name| format!("--variant={name}")).collect();
        let Options { profile, project_profile, subgroup_size, target, .. } = &context.options;
        let of_gpu = || context.options.machine().ok()?.size().filter(|_| matches!(target, Target::Gpu(_)));
        words.extend(subgroup_size.or_else(of_gpu).map(|size| format!("--subgroup-size={size}")));
        words.extend(
            profile.iter().filter(|_| profile != project_profile).map(|name| format!("--profile={name}")),
        );
        if Project::last_good(self.db, &self.root).0.is_none() {
            words.extend(env.map(|env| format!("--target-env={env}")));
            words.extend(defines.iter().map(|(name, value)| format!("-D{name}={value}")));
            words.extend(include_dirs.iter().map(|folder| format!("-I{}", folder.display())));
            words.extend(preamble.iter().map(|file| format!("--preamble={}", file.display())));
        }
        words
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

    /// Returns once the database has all that changed on disk up to the last hint.
    pub(super) async fn catch_up_with_disk(&self) {
        let wanted = self.lock().disk_hints;
        let _only_scan = self.scanning.lock().await;
        let (scanner, hints) = match &*self.lock() {
            state if state.scanned_hints >= wanted => return,
            state => (state.db.disk_scanner(), state.disk_hints),
        };
        let found = tokio::task::spawn_blocking(move || scanner.scan()).await;
        self.update(|state| {
            state.scanned_hints = hints;
            found.into_iter().for_each(|found| state.take_in(found));
        });
    }

    /// Frees the database's results, if they have piled up.
    pub(super) async fn limit_memory(&self) {
        if !self.lock().holds_too_much() {
            return;
        }
        let old = {
            let _no_scan = self.scanning.lock().await;
            let mut state = self.lock();
            state.analysed.clear();
            state.db.forget_results()
        };
        // Otherwise the new one would grow before the old one has given its memory back.
        _ = tokio::task::spawn_blocking(move || drop(old)).await;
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

    /// As [`Self::read`], but only a change of the document itself overtakes it, since the client knows of no other.
    pub(super) async fn read_version<T: Send + 'static>(
        &self,
        uri: &Url,
        work: impl FnOnce(&mut Snapshot<'_>) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let version = || self.lock().documents.get(uri).map(|document| document.version);
        let asked_at = version();
        loop {
            match self.read(uri, work.clone()).await {
                Err(error) if error.code == ErrorCode::ContentModified && version() == asked_at => {}
                outcome => return outcome,
            }
        }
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
        // A request's positions are in the text as it was when the request came.
        let version = || Some(self.lock().documents.get(uri?)?.version);
        let asked_at = version();
        if self.lock().is_behind_the_disk() {
            self.catch_up_with_disk().await;
        }
        let slot = ANALYSIS_SLOTS.acquire().await;
        if version() != asked_at {
            return Err(Error::content_modified());
        }
        let task = {
            let mut state = self.lock();
            state.analysed.extend(uri.cloned());
            let (db, settings, path) =
                (database(&state.db), state.settings.clone(), uri.map(|uri| state.path_of(uri)));
            let (document, variants) = (uri.and_then(|uri| state.documents.get(uri)), state.variants.clone());
            let (version, known_root) = (
                document.map(|document| document.version),
                document.and_then(|document| document.root.clone()),
            );
            let figures = document.and_then(|document| document.measurement.figures.clone());
            let (is_c, choice) = (document.is_some_and(|document| document.is_c), state.choice.clone());
            let (uris, workspace, client) = (state.uris(), state.workspace(), state.client);
            let displaced = state.displaced().map(|uri| (uri.clone(), OPEN_TWICE));
            let lost = state.out_of_step.iter().map(|uri| (uri.clone(), LOST_CHANGE));
            let buffers = Buffers {
                open: state.documents.iter().map(|(uri, document)| (uri.clone(), document.version)).collect(),
                out_of_step: displaced.chain(lost).collect(),
                takes_versions: state.client.takes_versioned_edits,
            };
            tokio::task::spawn_blocking(move || {
                let _slot = slot;
                let _span = tracing::debug_span!(
                    "analysis",
                    file = path.as_deref().map(|path| display(path.display()))
                )
                .entered();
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
                        client,
                        is_c,
                        path,
                        choice,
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
    fn holds_too_much(&self) -> bool {
        let closed = self.analysed.iter().filter(|uri| !self.documents.contains_key(uri)).count();
        self.analysed.len() > MAX_ANALYSED || closed >= MAX_ANALYSED_AND_CLOSED.max(self.analysed.len() / 2)
    }

    /// The canonical path of a document, open or not.
    pub(super) fn path_of(&self, uri: &Url) -> PathBuf {
        self.documents
            .get(uri)
            .map_or_else(|| self.db.canonical_path(&spelled_path(uri)), |it| it.path.clone())
    }

    /// The real and the spelled folder of each document that was opened through a link.
    fn linked_folders(&self) -> impl Iterator<Item = (&Path, &Path)> {
        let linked = self.documents.values().filter(|document| document.path != document.spelled);
        linked.filter_map(|document| document.path.parent().zip(document.spelled.parent()))
    }

    pub(super) fn uris(&self) -> Uris {
        let linked = self.linked_folders().map(|(real, spelled)| (real.to_owned(), spelled.to_owned()));
        Uris {
            documents: self
                .documents
                .iter()
                .map(|(uri, document)| (document.path.clone(), uri.clone()))
                .collect(),
            folders: self.folders.iter().cloned().chain(linked).collect(),
            scratch: self.scratch.clone(),
        }
    }

    fn workspace(&self) -> Workspace {
        let originals = self.documents.iter().filter(|(uri, _)| !is_copy(uri));
        let with_its_workspace = |(real, spelled): (&Path, &Path)| {
            let (around, _) = self.folders.iter().find(|(_, folder)| spelled.starts_with(folder))?;
            Some((real.to_owned(), around.clone()))
        };
        Workspace {
            folders: self.folders.iter().map(|(real, _)| real.clone()).collect(),
            options: self.default_options.clone(),
            open: originals.map(|(_, document)| document.path.clone()).collect(),
            linked_folders: self.linked_folders().filter_map(with_its_workspace).collect(),
        }
    }

    pub(super) fn open(&mut self, uri: Url, version: i32, text: String, language: &str) {
        let is_text_only = language == TEXT_ONLY;
        let document = Document {
            path: self.path_of(&uri),
            spelled: spelled_path(&uri),
            version,
            text,
            is_text_only,
            is_c: ["c", "cpp"].contains(&language),
            root: None,
            files: None,
            is_dirty: true,
            last_views: Vec::new(),
            shown: Vec::new(),
            measurement: Measurement::default(),
        };
        self.closed.retain(|closed| *closed != uri);
        self.documents.insert(uri.clone(), document);
        self.out_of_step.remove(&uri);
        if !is_text_only {
            self.suspect_the_disk();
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
            other.is_dirty |= is_namesake
                || other.files.as_ref().is_none_or(|files| files.iter().any(|file| file == real_path));
        }
    }

    /// The documents that differ from another with the same path. The database holds only one text for both.
    fn displaced(&self) -> impl Iterator<Item = &Url> {
        let mut texts = HashMap::new();
        let differing = self
            .documents
            .values()
            .filter(|it| texts.insert(&it.path, &it.text).is_some_and(|other| *other != it.text));
        let disputed: Vec<_> = differing.map(|it| &it.path).collect();
        self.documents.iter().filter(move |(_, it)| disputed.contains(&&it.path)).map(|(uri, _)| uri)
    }

    /// Notes that a change to a document was lost. With none named, it may have been to any.
    pub(super) fn lose_change(&mut self, uri: Option<Url>) {
        self.out_of_step
            .extend(uri.map_or_else(|| self.documents.keys().cloned().collect(), |uri| vec![uri]));
        self.changes += 1;
    }

    pub(super) fn close(&mut self, uri: Url) {
        let path = self.path_of(&uri);
        let was_text_only = self.documents.remove(&uri).is_some_and(|document| document.is_text_only);
        self.release(&path);
        self.out_of_step.remove(&uri);
        self.changes += 1;
        if !was_text_only {
            self.closed.push(uri);
            self.suspect_the_disk();
        }
    }

    /// Leaves a path to the disk, or to another document that has it, since two URIs may spell one path.
    fn release(&mut self, path: &Path) {
        if self.db.release(path) {
            self.reconsider_all();
        }
        if let Some((twin, document)) = self.documents.iter().find(|(_, document)| document.path == path) {
            self.edit(&twin.clone(), document.version, Vec::new());
        }
    }

    /// Has the disk scanned before any more work is done.
    pub(super) fn suspect_the_disk(&mut self) {
        self.disk_hints += 1;
    }

    fn is_behind_the_disk(&self) -> bool {
        self.scanned_hints < self.disk_hints
    }

    fn take_in(&mut self, found: DiskChanges) {
        if !self.db.apply(found) {
            return;
        }
        tracing::info!("files have changed on disk");
        self.reconsider_all();
        // A link that a document was opened through may lead elsewhere by now.
        let mut moved = Vec::new();
        for (uri, document) in &mut self.documents {
            let path = self.db.canonical_path(&document.spelled);
            if path != document.path {
                moved.push((uri.clone(), document.version, std::mem::replace(&mut document.path, path)));
            }
        }
        for (uri, version, old_path) in moved {
            self.release(&old_path);
            self.edit(&uri, version, Vec::new());
        }
    }

    pub(super) fn select_variant(&mut self, uri: &Url, variant: String) {
        let root = self.documents.get(uri).and_then(|document| document.root.clone());
        let root = root.unwrap_or_else(|| self.path_of(uri));
        Arc::make_mut(&mut self.variants).insert(root, variant);
        self.follow_choice();
    }

    pub(super) fn select(&mut self, choice: Choice) {
        self.choice = choice;
        self.follow_choice();
    }

    /// Nothing that was made for another choice may stand in for what is made for this one.
    fn follow_choice(&mut self) {
        for document in self.documents.values_mut() {
            (document.is_dirty, document.measurement.viewed) = (true, None);
            document.last_views.clear();
        }
    }

    /// Settings that are not understood leave the old ones in force.
    pub(super) fn configure(&mut self, settings: serde_json::Value) -> std::result::Result<(), String> {
        let settings = settings.get("lanescope").cloned().unwrap_or(settings);
        // Lua has one empty table, which may arrive as a list.
        if settings.is_null() || settings.as_array().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        let settings: Settings = serde_json::from_value(settings).map_err(|error| error.to_string())?;
        let (options, log_level) = (settings.unit_options()?, settings.log_level()?);
        crate::log::set_level(log_level);
        (self.default_options, self.settings) = (options, settings);
        self.reconsider_all();
        Ok(())
    }

    pub(super) fn change_folders(&mut self, added: Vec<Url>, removed: Vec<Url>) {
        self.folders.retain(|(_, folder)| removed.iter().all(|uri| spelled_path(uri) != *folder));
        self.folders
            .extend(added.iter().map(spelled_path).map(|folder| (disk::real_folder(&folder), folder)));
        self.reconsider_all();
    }

    fn reconsider_all(&mut self) {
        self.documents.values_mut().for_each(|document| (document.is_dirty, document.root) = (true, None));
    }
}
