//! What has to be settled across all the jobs of a build before any of them runs.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::job::Job;
use super::spread::map_jobs;
use super::symbols;
use crate::database::Database;
use crate::stages::is_made_of;

/// Drops the jobs that repeat another, refuses two with one output, and gives each its own names in C.
pub fn plan(db: &Database, jobs: Vec<Job>) -> Result<Vec<Job>, String> {
    let describe = |job: &Job| {
        let variant: String = job.variant.iter().map(|name| format!(" in the variant `{name}`")).collect();
        format!("`{}`{variant} for `{}`", job.source.display(), job.options.target)
    };
    let (mut planned, mut makers) = (Vec::<Job>::new(), FxHashMap::default());
    for job in jobs {
        let Some(output) = &job.output else { continue };
        match planned.get(*makers.entry(output.path.clone()).or_insert(planned.len())) {
            None => planned.push(job),
            Some(other) if *other == job => {}
            Some(other) => {
                let (first, second) = (describe(other), describe(&job));
                return Err(format!(
                    "{first} and {second} would both be built as `{}`",
                    output.path.display()
                ));
            }
        }
    }
    symbols::assign(db, &mut planned);
    Ok(planned)
}

/// All that the jobs' shaders include, with links resolved.
pub(super) fn included_files(jobs: &[Job]) -> FxHashSet<PathBuf> {
    let mut included = FxHashSet::default();
    let headers = |db: &Database, job: &Job| -> Vec<_> {
        job.shader(db).files(db).skip(1).map(|file| file.real_path(db).to_owned()).collect()
    };
    map_jobs(jobs, headers, |_, _, files| included.extend(files));
    included
}

/// The jobs whose shaders are a file or include it, by whichever path.
pub fn affected_jobs(jobs: &[Job], changed: &Path) -> Vec<Job> {
    let (uses_it, mut affected) =
        (|db: &Database, job: &Job| is_made_of(db, job.shader(db), changed), Vec::new());
    map_jobs(jobs, uses_it, |_, job, is_affected| affected.extend(is_affected.then(|| job.clone())));
    affected
}
