//! `lanescope run SCRIPT.amber`

use std::path::PathBuf;

use lanescope_driver::{Database, Target, shader_at};
use lanescope_run::amber;

use super::Arguments;
use super::session::Terminal;
use crate::cli::messages::Messages;
use crate::cli::{Stopped, progress};

pub(super) fn run(arguments: &Arguments, file: &PathBuf, messages: &mut Messages) -> Result<(), Stopped> {
    let mut db = Database::default();
    let source = arguments.options.sources(&db, std::slice::from_ref(file), messages)?.swap_remove(0);
    let (path, mut options) =
        (source.path.clone(), arguments.options.over(&source.variants[0], Target::Spirv));
    let script = amber::Script::read(&mut db, &path)
        .map_err(|error| messages.failure(&db, shader_at(&db, &path, &options.source), error))?;
    let (engine, workers, max_steps) = (arguments.engine(), &arguments.workers(), arguments.max_steps);
    for turn in 0..arguments.options.subgroup_sizes.len().max(1) {
        options.subgroup_size = arguments.options.subgroup_sizes.get(turn).copied().or(options.subgroup_size);
        progress::during(None, |progress| {
            let settings = amber::Settings { options: &options, engine, workers, max_steps };
            script.run(&db, &settings, &mut Terminal { db: &db, messages, prints: true, progress })
        });
    }
    Ok(())
}
