//! Building on save. It reads the disk, as `lanescope build` does, so no unsaved edit reaches an output.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lanescope_driver::build::{Job, Output, affected_jobs, plan, run_jobs};
use lanescope_driver::project::{self, Project};
use lanescope_driver::{Database, Options};

#[derive(Default)]
pub struct Built {
    pub outputs: Vec<PathBuf>,
    /// Why something was not built, a line each.
    pub failures: Vec<String>,
}

/// Builds the shaders that a saved file is, or is a part of. `None` if no project asks for any of them.
/// A header may be outside the projects that use it, so those around the `open` documents count too.
/// `on_done` is called for each output, with how many there are.
pub fn build_on_save(saved: &Path, open: &[PathBuf], on_done: &(dyn Fn(usize) + Sync)) -> Option<Built> {
    let (db, mut built) = (Database::default(), Built::default());
    if let Err(report) = Project::of_shader(&db, saved) {
        built.failures.push(format!("{}: {}", project::FILE_NAME, report.message));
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
            Err(message) => built.failures.push(message),
        }
    }
    run_jobs(&jobs, &|| on_done(jobs.len()), |_, job, outcome| {
        let output = job.output.as_ref().map(|output| &output.path);
        if outcome.is_ok() {
            return built.outputs.extend(outcome.outputs);
        }
        let first_error =
            outcome.reports.into_iter().find(|report| report.is_error()).map(|report| report.message);
        let name = output.and_then(|path| path.file_name()).unwrap_or_default().to_string_lossy();
        built.failures.extend(
            outcome.usage_error.or(first_error).map(|reason| format!("{name} was not built: {reason}")),
        );
    });
    built.failures.dedup();
    (!jobs.is_empty() || !built.failures.is_empty()).then_some(built)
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
