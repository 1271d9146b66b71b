//! Runs the jobs of a build.

use std::cell::LazyCell;

use super::job::{Job, Outcome};
use super::plan::included_files;
use super::spread::{map_jobs, share_front_end};
use crate::database::Database;

/// Runs jobs on every core, and hands over the outcomes in order. `on_done` is called as each one ends.
/// A source with no `main` that another includes is a header whatever its name, and has no outcome.
///
/// Returns the last database, which a process that is about to exit need not spend time freeing.
pub fn run_jobs(
    jobs: &[Job],
    on_done: &(dyn Fn() + Sync),
    mut report: impl FnMut(&Database, &Job, Outcome),
) -> Database {
    let run = |db: &Database, job: &Job| {
        if let [only] = jobs {
            share_front_end(db, only);
        }
        let outcome = job.run(db);
        on_done();
        outcome
    };
    let included = LazyCell::new(|| included_files(jobs));
    map_jobs(jobs, run, |db, job, outcome| {
        if job.output.is_none() || !outcome.is_of_a_header(db, || &included) {
            report(db, job, outcome);
        }
    })
}
