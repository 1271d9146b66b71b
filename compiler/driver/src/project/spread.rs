//! Spreads work over the cores: many jobs, or the front end's work on one large shader.

use std::sync::atomic::{AtomicUsize, Ordering};

use lanescope_glsl::{self as glsl, Unit};
use rayon::prelude::*;

use super::Job;
use crate::database::Database;
use crate::warnings::has_own_hazards;

/// With fewer than this for each thread, starting one costs more than it saves.
const FUNCTIONS_PER_THREAD: usize = 24;

/// Jobs that share a database lex a common header once, and are freed together.
const JOBS_PER_DATABASE: usize = 256;

/// Does `work` for each job, hands the results to `take` in order, and returns the last database.
pub(super) fn map_jobs<T: Send>(
    jobs: &[Job],
    work: impl Fn(&Database, &Job) -> T + Sync,
    mut take: impl FnMut(&Database, &Job, T),
) -> Database {
    let pool = (jobs.len() > 1)
        .then(|| rayon::ThreadPoolBuilder::new().stack_size(crate::STACK_BYTES).build().ok())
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

/// Leaves each function's IR in the database.
pub(super) fn lower_functions(db: &Database, unit: Unit) {
    let wanted = glsl::functions(db, unit).len() / FUNCTIONS_PER_THREAD;
    if wanted <= 1 {
        return;
    }
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(wanted);
    let [unchecked, unlowered] = [0, 0].map(AtomicUsize::new);
    let work = |db: &Database| {
        let functions = glsl::functions(db, unit);
        let claim = |next: &AtomicUsize| functions.get(next.fetch_add(1, Ordering::Relaxed)).copied();
        // Lowering one function may need what checking says of all, which one thread would then work out alone.
        std::iter::from_fn(|| claim(&unchecked)).for_each(|function| glsl::check_function(db, function));
        std::iter::from_fn(|| claim(&unlowered)).for_each(|function| _ = has_own_hazards(db, function));
    };
    std::thread::scope(|scope| {
        for snapshot in (1..threads).map(|_| db.clone()) {
            // The others do the share of a thread that cannot start.
            _ = std::thread::Builder::new()
                .stack_size(crate::STACK_BYTES)
                .spawn_scoped(scope, move || work(&snapshot));
        }
        work(db);
    });
}
