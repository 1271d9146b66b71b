//! Building on save. It reads the disk, as `lanescope build` does, so no unsaved edit reaches an output.

use std::path::{Path, PathBuf};

use lanescope_driver::project::{self, Job, Project, Variant, run_jobs};
use lanescope_driver::{Database, Db, Options, Shader};

#[derive(Default)]
pub(crate) struct Built {
    pub outputs: Vec<PathBuf>,
    /// Why something was not built, a line each.
    pub failures: Vec<String>,
}

/// Builds the shaders that a saved file is, or is a part of. `None` if its project does not ask for that.
/// `on_done` is called for each output, with how many there are.
pub(crate) fn build_on_save(saved: &Path, on_done: &(dyn Fn(usize) + Sync)) -> Option<Built> {
    let db = Database::default();
    let project = match Project::of_shader(&db, saved) {
        Ok(project) => project.filter(|project| project.builds_on_save)?,
        Err(report) => {
            return Some(Built {
                outputs: Vec::new(),
                failures: vec![format!("{}: {}", project::FILE_NAME, report.message)],
            });
        }
    };
    let (mut built, mut jobs) = (Built::default(), Vec::new());
    let affected = affected_variants(&db, project, saved);
    if affected.is_empty() {
        return None;
    }
    for target in project.targets() {
        for (source, variant) in &affected {
            match target.clone().and_then(|target| Ok((target, project.output(source, variant, target)?))) {
                Ok((target, output)) => {
                    let options = Options { target, ..variant.options.clone() };
                    jobs.push(Job {
                        source: source.clone(),
                        variant: variant.name.clone(),
                        options,
                        output: Some(output),
                        writes_depfile: false,
                    });
                }
                Err(message) => built.failures.push(message),
            }
        }
    }
    run_jobs(&jobs, &|| on_done(jobs.len()), |_, job, outcome| {
        if outcome.is_ok() {
            return built.outputs.extend(job.output.clone());
        }
        let first_error =
            outcome.reports.into_iter().find(|report| report.is_error()).map(|report| report.message);
        let name = job.output.as_deref().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        built.failures.extend(
            outcome.usage_error.or(first_error).map(|reason| format!("{name} was not built: {reason}")),
        );
    });
    built.failures.dedup();
    Some(built)
}

fn affected_variants(db: &Database, project: &Project, saved: &Path) -> Vec<(PathBuf, Variant)> {
    let sources =
        if project::is_shader(Some(project), saved) { vec![saved.to_owned()] } else { project.shaders() };
    let variants_of = |source: PathBuf| {
        project::variants(Some(project), &source, None)
            .into_iter()
            .flatten()
            .map(move |variant| (source.clone(), variant))
    };
    let saved = db.file(saved);
    let uses_it = |(source, variant): &(PathBuf, Variant)| {
        Shader::new(db, source, &variant.options.source).files(db).any(|file| file == saved)
    };
    sources.into_iter().flat_map(variants_of).filter(uses_it).collect()
}
