//! `lanescope watch`
//!
//! An event only says that something may have changed. What is rebuilt follows from comparing each
//! output's options and files with those that it was last built from.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use lanescope_driver::build::Job;
use lanescope_driver::project::Project;
use lanescope_driver::{Contents, Database, disk, stages};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};

use super::Stopped;
use super::build::{self, Arguments};
use super::messages::Messages;

/// An editor's save is several events, of which this waits for the last.
const QUIET: Duration = Duration::from_millis(30);

type Inputs = (Job, Vec<(PathBuf, Contents)>);

/// Says when something may have changed in some folders.
pub(super) struct Changes {
    watcher: RecommendedWatcher,
    events: mpsc::Receiver<()>,
    watched: BTreeSet<PathBuf>,
}

impl Changes {
    pub(super) fn new() -> Result<Changes, String> {
        let (sender, events) = mpsc::channel();
        let on_event = move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                _ = sender.send(());
            }
        };
        let watcher =
            notify::recommended_watcher(on_event).map_err(|error| format!("cannot watch files: {error}"))?;
        Ok(Changes { watcher, events, watched: BTreeSet::new() })
    }

    /// A header may be anywhere. A folder that has gone has nothing to watch.
    pub(super) fn watch_folders_of(&mut self, files: impl Iterator<Item = PathBuf>) {
        let paths = files.flat_map(|path| disk::real_path(&path).into_iter().chain([path]));
        for folder in paths.filter_map(|path| Some(path.parent()?.to_owned())) {
            if self.watched.insert(folder.clone()) {
                _ = self.watcher.watch(&folder, RecursiveMode::Recursive);
            }
        }
    }

    pub(super) fn wait(&self) -> Result<(), String> {
        self.events.recv().map_err(|_| "the files can no longer be watched")?;
        while self.events.recv_timeout(QUIET).is_ok() {}
        Ok(())
    }
}

pub(super) fn run(arguments: &Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    let mut changes = Changes::new().map_err(|fault| messages.usage(fault))?;
    let (mut db, mut built) = (Database::default(), HashMap::new());
    let here = std::env::current_dir().unwrap_or_default();
    let project = Project::around(&db, &here).ok().flatten().map(|project| project.root.clone());
    for folder in arguments
        .paths
        .iter()
        .filter(|path| path.is_dir())
        .chain(project.as_ref().filter(|_| arguments.paths.is_empty()))
    {
        changes
            .watcher
            .watch(folder, RecursiveMode::Recursive)
            .map_err(|error| messages.usage(format!("cannot watch files: {error}")))?;
    }
    let mut jobs = build::jobs(&db, arguments, messages)?;
    loop {
        jobs.retain(|job| {
            let now = inputs(&db, job);
            changes.watch_folders_of(now.1.iter().map(|(path, _)| path.clone()));
            built.insert(job.output.as_ref().map(|output| output.path.clone()), now.clone()) != Some(now)
        });
        if !jobs.is_empty() {
            Messages::during(arguments.options.message_format, |messages| {
                let (succeeded, _) = build::run_with_progress(&jobs, messages);
                let done = succeeded.iter().filter(|&&is_ok| is_ok).count();
                eprintln!("Built {done} of {}. Watching for changes.", succeeded.len());
                Ok(())
            });
        }
        changes.wait().map_err(|fault| messages.usage(fault))?;
        db.apply(db.disk_scanner().scan());
        jobs = build::jobs(&db, arguments, messages).unwrap_or_default();
    }
}

fn inputs(db: &Database, job: &Job) -> Inputs {
    let files = stages::inputs(db, job.shader(db)).into_iter();
    (job.clone(), files.map(|file| (file.path(db).to_owned(), file.contents(db).clone())).collect())
}
