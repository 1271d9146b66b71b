//! `lanescope run --watch`, which keeps a picture file up to date.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

use lanescope_driver::Database;
use lanescope_driver::project::Project;
use lanescope_run::Picture;

use super::{Arguments, run_once, stages};
use crate::cli::Stopped;
use crate::cli::messages::Messages;
use crate::cli::watch::Changes;

pub(super) fn run(arguments: &Arguments, mut db: Database, messages: &mut Messages) -> Result<(), Stopped> {
    let (mut changes, mut drawn_from) = (Changes::new().map_err(|fault| messages.usage(fault))?, None);
    loop {
        let files = sources(arguments, &db, messages);
        changes.watch_folders_of(files.iter().cloned());
        // The picture's own folder may be watched, so only a change to these counts.
        let stamp = |path: &PathBuf| path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        let now = Some(files.iter().map(|path| (path.clone(), stamp(path))).collect::<Vec<_>>());
        if std::mem::replace(&mut drawn_from, now.clone()) != now {
            Messages::during(arguments.options.message_format, |messages| {
                let outcome = run_once(arguments, &db, messages, Instant::now());
                eprintln!("{} Watching for changes.", if outcome.is_ok() { "Drawn." } else { "Not drawn." });
                outcome
            });
        }
        changes.wait().map_err(|fault| messages.usage(fault))?;
        db.apply(db.disk_scanner().scan());
    }
}

/// Every file that the picture depends on.
fn sources(arguments: &Arguments, db: &Database, messages: &mut Messages) -> BTreeSet<PathBuf> {
    let stages = stages(arguments, db, messages).unwrap_or_default();
    let own = stages.iter().flat_map(|(shader, options)| Picture::sources(db, *shader, options));
    let project = Project::of_shader(db, &db.canonical_path(arguments.file())).ok().flatten();
    let named = arguments.files().into_iter().chain(arguments.inputs()).map(|path| db.canonical_path(&path));
    own.chain(named).chain(project.map(|project| project.root.join("lanescope.toml"))).collect()
}
