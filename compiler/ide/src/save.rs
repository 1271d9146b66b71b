//! Building on save. It reads the disk, as `lanescope build` does, so no unsaved edit reaches an output.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lanescope_driver::build::{Job, Output, affected_jobs, plan, run_jobs};
use lanescope_driver::project::{self, Project};
use lanescope_driver::{Database, Location, Options};

/// What became of each shader, by its path. A fault of the project goes with the file that was saved.
pub type Built<Place> = BTreeMap<PathBuf, Outcome<Place>>;

pub struct Outcome<Place> {
    pub outputs: Vec<PathBuf>,
    /// Why something was not built, a line each, and where.
    pub failures: Vec<(String, Option<Place>)>,
}

impl<Place> Default for Outcome<Place> {
    fn default() -> Self {
        Outcome { outputs: Vec::new(), failures: Vec::new() }
    }
}

/// Builds the shaders that a saved file is, or is a part of. It is empty if no project asks for any of them.
/// A header may be outside the projects that use it, so those around the `open` documents count too.
/// `on_done` is called for each output, with how many there are. `place` takes an error's place out of its database.
pub fn build_on_save<Place>(
    saved: &Path,
    open: &[PathBuf],
    on_done: &(dyn Fn(usize) + Sync),
    place: impl Fn(&Database, Location) -> Option<Place>,
) -> Built<Place> {
    let (db, mut built) = (Database::default(), Built::new());
    let mut fail = |message, at| built.entry(saved.into()).or_default().failures.push((message, at));
    if let Err(report) = Project::of_shader(&db, saved) {
        fail(format!("{}: {}", project::FILE_NAME, report.message), place(&db, report.at));
    }
    let around = saved.ancestors().chain(open.iter().map(PathBuf::as_path));
    let projects: BTreeMap<_, _> = around
        .filter_map(|path| Project::of_shader(&db, path).ok()?)
        .filter(|project| project.builds_on_save)
        .map(|project| (&project.root, project))
        .collect();
    let mut jobs = Vec::new();
    for project in projects.into_values() {
        match jobs_of(&db, project, saved) {
            Ok(all) if project.file == db.file(saved) => jobs.extend(all),
            Ok(all) => jobs.extend(affected_jobs(&all, saved)),
            Err(message) => fail(message, None),
        }
    }
    run_jobs(&jobs, &|| on_done(jobs.len()), |db, job, outcome| {
        let (own, output) =
            (built.entry(job.source.clone()).or_default(), job.output.as_ref().map(|it| &it.path));
        if outcome.is_ok() {
            return own.outputs.extend(outcome.outputs);
        }
        let first_error = outcome.reports.into_iter().find(|report| report.is_error());
        let at = first_error.as_ref().and_then(|report| place(db, report.at));
        let reason = outcome.usage_error.or(first_error.map(|report| report.message)).unwrap_or_default();
        let name = output.and_then(|path| path.file_name()).unwrap_or_default().to_string_lossy();
        own.failures.push((format!("{name} was not built: {reason}"), at));
    });
    built
}

/// All of a project's jobs. Those of the saved file are among them even if git ignores it.
fn jobs_of(db: &Database, project: &Project, saved: &Path) -> Result<Vec<Job>, String> {
    let is_its_shader = Project::of_shader(db, saved)
        .is_ok_and(|own| own.is_some_and(|own| own.file == project.file))
        && project::is_shader(Some(project), saved);
    let mut jobs = Vec::new();
    for source in is_its_shader.then(|| saved.to_owned()).into_iter().chain(project.shaders()) {
        for variant in project::variants(db, Some(project), &source, None)? {
            for target in project.targets() {
                let options = Options { target: target?, ..variant.options.clone() };
                let output = Output::in_project(project, &source, &variant, &options)?;
                jobs.push(Job::new(&source, &variant, options, Some(output)));
            }
        }
    }
    plan(db, jobs)
}
