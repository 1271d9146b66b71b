//! Spreads work over the cores: many jobs, or the front end's work on one large shader.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::job::Job;
use crate::database::Database;
use crate::pipeline::valid_as_lowered;
use crate::warnings::hazards_and_callees;

/// The stack that a thread needs to compile code nested up to the limits. Little of it is ever touched, but all
/// of it counts against a limit on address space. Unoptimised frames are several times as large.
pub const STACK_BYTES: usize = if cfg!(debug_assertions) { 128 << 20 } else { 64 << 20 };

/// With fewer than this for each thread, starting one costs more than it saves.
const TASKS_PER_THREAD: usize = 48;

/// Jobs that share a database lex a common header once, and are freed together.
const JOBS_PER_DATABASE: usize = 256;

/// Does `work` for each job, hands the results to `take` in order, and returns the last database.
pub(super) fn map_jobs<T: Send>(
    jobs: &[Job],
    work: impl Fn(&Database, &Job) -> T + Sync,
    mut take: impl FnMut(&Database, &Job, T),
) -> Database {
    let pool = (jobs.len() > 1)
        .then(|| rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().ok())
        .flatten();
    let (mut db, work) = (Database::default(), &work);
    for (index, batch) in jobs.chunks(JOBS_PER_DATABASE).enumerate() {
        if index > 0 {
            db = Database::default();
        }
        let results: Vec<_> = match &pool {
            Some(pool) => {
                let snapshot = db.clone();
                pool.install(move || batch.par_iter().map_with(snapshot, |db, job| work(db, job)).collect())
            }
            None => batch.iter().map(|job| work(&db, job)).collect(),
        };
        batch.iter().zip(results).for_each(|(job, result)| take(&db, job, result));
    }
    db
}

/// Does the front end's tasks on every core, which leaves their results in the database.
pub(super) fn share_front_end(db: &Database, job: &Job) {
    let shader = job.shader(db);
    let tasks = shader.task_count(db);
    let wanted = tasks / TASKS_PER_THREAD;
    if wanted <= 1 {
        return;
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(wanted);
    let next = AtomicUsize::new(0);
    let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&task| task < tasks);
    let work = |db: &Database| {
        // What will be asked of each function is cheapest while its IR is in this core's cache.
        for symbol in std::iter::from_fn(claim).filter_map(|task| shader.run_task(db, task)) {
            hazards_and_callees(db, shader, symbol.clone());
            if job.output.is_some() && !job.options.optimise {
                valid_as_lowered(db, shader, symbol);
            }
        }
    };
    std::thread::scope(|scope| {
        for snapshot in (1..threads).map(|_| db.clone()) {
            // The others do the share of a thread that cannot start.
            _ = std::thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, move || work(&snapshot));
        }
        work(db);
    });
}
