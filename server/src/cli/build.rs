//! `lanescope build`

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use indicatif::ProgressBar;
use lanescope_driver::build::{Job, Output, plan, run_jobs};
use lanescope_driver::disk::real_folder;
use lanescope_driver::project::{FILE_NAME, Project, Variant};
use lanescope_driver::{Database, Encoding, Options, STANDARD_STREAM, Spellings, Target, has_suffix};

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
    /// How SPIR-V is saved [default: what the suffix of OUT suggests, or else binary]
    #[arg(long, value_name = "FORM")]
    emit: Option<Form>,
    /// Write the shader's resources, inputs and outputs to OUT.json, as `show info --json` prints them
    #[arg(long)]
    reflect: bool,
    #[command(flatten)]
    pub options: CompileOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    Binary,
    Assembly,
    /// A header with an array of words
    C,
    /// A module with an array of words
    Rust,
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
    match &arguments.output {
        // Standard output is the result's.
        Some(output) if output == STANDARD_STREAM && is_one_file => messages.print(""),
        Some(output) if output == STANDARD_STREAM => {
            return Err(messages.usage("standard output has room for one shader".into()));
        }
        _ if !is_one_file && arguments.paths.iter().any(|path| path == STANDARD_STREAM) => {
            return Err(messages.usage("standard input has no name, so give its output one with `-o`".into()));
        }
        _ => {}
    }
    let (mut jobs, spellings) = (Vec::new(), options.spellings(&arguments.paths));
    for source in &sources {
        // One file has room for one variant, and the first is the one that the editor shows.
        let variants = if is_one_file { &source.variants[..1] } else { &source.variants[..] };
        for target in arguments.targets(source, messages) {
            for variant in variants {
                let mut options = options.over(variant, target);
                options.spirv.encoding =
                    arguments.encoding(target).map_err(|message| messages.usage(message))?;
                options.debug.spellings = match source.project.filter(|_| arguments.paths.is_empty()) {
                    Some(project) => Spellings::relative_to(&project.root),
                    None => spellings.clone(),
                };
                let output = match &arguments.output {
                    Some(output) if is_one_file => Output::named(output, &options),
                    _ => arguments.output_of(source, variant, &options),
                };
                let mut output = output.map_err(|message| messages.usage(message))?;
                (output.has_depfile, output.has_reflection) = (arguments.options.depfile, arguments.reflect);
                jobs.push(Job::new(&source.path, variant, options, Some(output)));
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

    fn encoding(&self, target: Target) -> Result<Encoding, String> {
        let is_named =
            |suffixes| self.output.as_ref().is_some_and(|path| !path.is_dir() && has_suffix(path, suffixes));
        Ok(match self.emit {
            Some(_) if target != Target::Spirv => {
                return Err(format!("`--emit` is for SPIR-V, and not for `{target}`"));
            }
            None if target != Target::Spirv => Encoding::Binary,
            Some(Form::Assembly) => Encoding::Assembly,
            Some(Form::C) => Encoding::C,
            Some(Form::Rust) => Encoding::Rust,
            None if is_named(&["spvasm"]) => Encoding::Assembly,
            None if is_named(&["h", "hpp"]) => Encoding::C,
            None if is_named(&["rs"]) => Encoding::Rust,
            Some(Form::Binary) | None => Encoding::Binary,
        })
    }

    fn output_of(&self, source: &Source<'_>, variant: &Variant, options: &Options) -> Result<Output, String> {
        let Some(folder) = &self.output else {
            return source.project.map_or_else(
                || Ok(Output::derived(&source.path, variant, options)),
                |project| Output::in_project(project, &source.path, variant, options),
            );
        };
        // Shaders from a folder keep their places below it.
        let folders = self.paths.iter().filter(|path| path.is_dir()).map(|path| real_folder(path));
        let mut bases = folders
            .chain(source.project.filter(|_| self.paths.is_empty()).map(|project| project.root.clone()));
        let relative = bases
            .find_map(|base| source.path.strip_prefix(base).ok())
            .or(source.path.file_name().map(Path::new));
        Ok(Output::derived(&folder.join(relative.unwrap_or(&source.path)), variant, options))
    }
}
