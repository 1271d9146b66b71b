//! `lanescope check`

use std::path::PathBuf;

use clap::Args;
use lanescope_driver::project::{Job, run_jobs};
use lanescope_driver::{Database, Target};

use super::Stopped;
use super::messages::Messages;
use super::options::CompileOptions;

#[derive(Args)]
pub(super) struct Arguments {
    /// Shaders, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    pub options: CompileOptions,
}

pub(super) fn run(arguments: &Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    arguments.options.refuse_several_sizes(messages)?;
    let (db, mut jobs) = (Database::default(), Vec::new());
    for source in arguments.options.sources(&db, &arguments.paths, messages)? {
        for variant in &source.variants {
            let options = arguments.options.over(variant, Target::Spirv);
            jobs.push(Job {
                source: source.path.clone(),
                variant: variant.name.clone(),
                options,
                output: None,
                writes_depfile: false,
            });
        }
    }
    std::mem::forget(run_jobs(&jobs, &|| {}, |db, job, outcome| messages.outcome(db, job, outcome)));
    Ok(())
}
