//! `lanescope check`

use std::path::PathBuf;

use clap::Args;
use lanescope_driver::build::{Job, run_jobs};
use lanescope_driver::project::Wanted;
use lanescope_driver::{Code, Database, Report, Target};

use super::Stopped;
use super::messages::{Format, Messages};
use super::options::CompileOptions;

/// In a project that is all OpenGL, more warnings that say so would bury the rest.
const GUESSES_SHOWN: usize = 3;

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
    for source in
        arguments.options.wanted_sources(&db, &arguments.paths, Wanted::AllThatCanBeChecked, messages)?
    {
        for variant in &source.variants {
            let options = arguments.options.over(variant, Target::Spirv);
            jobs.push(Job::new(&source.path, variant, options, None));
        }
    }
    let (is_for_a_person, mut guesses) = (arguments.options.message_format == Format::Human, 0);
    std::mem::forget(run_jobs(&jobs, &|| {}, |db, job, mut outcome| {
        let is_guess = |report: &Report| report.code == Code::GuessedOpenGl && !report.is_error();
        if is_for_a_person && outcome.reports.iter().any(is_guess) {
            guesses += 1;
            outcome.reports.retain(|report| guesses <= GUESSES_SHOWN || !is_guess(report));
        }
        messages.outcome(db, job, outcome);
    }));
    if guesses > GUESSES_SHOWN {
        messages.note(&format!(
            "{guesses} shaders in all are read as OpenGL; `--message-format short` lists them, and `target-env` settles it"
        ));
    }
    Ok(())
}
