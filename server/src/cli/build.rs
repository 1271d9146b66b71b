//! `lanescope build`

use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::ProgressBar;
use lanescope_driver::build::{Job, Output, plan, run_jobs};
use lanescope_driver::disk::real_folder;
use lanescope_driver::project::{FILE_NAME, Project, Variant};
use lanescope_driver::{Database, Target};

use super::Stopped;
use super::messages::Messages;
use super::options::{CompileOptions, Source};

#[derive(Args)]
pub(super) struct Arguments {
    /// Shaders, or folders of them [default: the whole project]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The output file, or a folder for several [default: the project's out-dir, or else beside each shader]
    #[arg(short = 'o', value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    pub options: CompileOptions,
}

pub(super) fn run(arguments: &Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    std::mem::forget(run_with_progress(&jobs(&Database::default(), arguments, messages)?, messages));
    Ok(())
}

/// Returns whether each succeeded, and what [`run_jobs`] returns. The bar is drawn only on a terminal.
pub(super) fn run_with_progress(jobs: &[Job], messages: &mut Messages) -> (Vec<bool>, Database) {
    let bar = if jobs.len() > 1 { ProgressBar::new(jobs.len() as u64) } else { ProgressBar::hidden() };
    let mut succeeded = Vec::new();
    let db = run_jobs(jobs, &|| bar.inc(1), |db, job, outcome| {
        succeeded.push(outcome.is_ok());
        bar.suspend(|| messages.outcome(db, job, outcome));
    });
    bar.finish_and_clear();
    (succeeded, db)
}

pub(super) fn jobs(
    db: &Database,
    arguments: &Arguments,
    messages: &mut Messages,
) -> Result<Vec<Job>, Stopped> {
    arguments.options.refuse_several_sizes(messages)?;
    let options = &arguments.options;
    options.target(messages)?;
    let sources = match &arguments.paths[..] {
        [] => options.with_variants(db, this_project(db, messages)?.shaders(), messages)?,
        paths => options.sources(db, paths, messages)?,
    };
    let is_folder = |path: &Path| path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
    let is_one_file = matches!((&arguments.paths[..], &arguments.output), ([path], Some(output)) if !path.is_dir() && !is_folder(output));
    let mut jobs = Vec::new();
    for source in &sources {
        // One file has room for one variant, and the first is the one that the editor shows.
        let variants = if is_one_file { &source.variants[..1] } else { &source.variants[..] };
        for target in arguments.targets(source, messages) {
            for variant in variants {
                let output = match &arguments.output {
                    Some(output) if is_one_file => Output::named(output, target),
                    _ => arguments.output_of(source, variant, target),
                };
                let mut output = output.map_err(|message| messages.usage(message))?;
                output.has_depfile = options.depfile;
                jobs.push(Job::new(&source.path, variant, options.over(variant, target), Some(output)));
            }
        }
    }
    plan(db, jobs).map_err(|message| messages.usage(message))
}

pub(super) fn this_project<'db>(db: &'db Database, messages: &mut Messages) -> Result<&'db Project, Stopped> {
    let here = std::env::current_dir()
        .map_err(|error| messages.usage(format!("cannot read this folder: {error}")))?;
    let project = Project::around(db, &here).map_err(|report| messages.configuration(db, report))?;
    project.ok_or_else(|| {
        messages.usage(format!("there is no `{FILE_NAME}` in or above this folder, so name the shaders"))
    })
}

impl Arguments {
    fn targets(&self, source: &Source<'_>, messages: &mut Messages) -> Vec<Target> {
        match (self.options.targets.first().copied(), source.project.filter(|_| self.output.is_none())) {
            (None, Some(project)) => project
                .targets()
                .filter_map(|target| target.map_err(|message| messages.usage(message)).ok())
                .collect(),
            (target, _) => vec![target.unwrap_or(Target::Spirv)],
        }
    }

    fn output_of(&self, source: &Source<'_>, variant: &Variant, target: Target) -> Result<Output, String> {
        let Some(folder) = &self.output else {
            return source.project.map_or_else(
                || Ok(Output::derived(&source.path, variant, target)),
                |project| Output::in_project(project, &source.path, variant, target),
            );
        };
        // Shaders from a folder keep their places below it.
        let folders = self.paths.iter().filter(|path| path.is_dir()).map(|path| real_folder(path));
        let mut bases = folders
            .chain(source.project.filter(|_| self.paths.is_empty()).map(|project| project.root.clone()));
        let relative = bases
            .find_map(|base| source.path.strip_prefix(base).ok())
            .or(source.path.file_name().map(Path::new));
        Ok(Output::derived(&folder.join(relative.unwrap_or(&source.path)), variant, target))
    }
}
