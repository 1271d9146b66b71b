//! Spreads the front end's work on one large shader over the cores.

use std::sync::atomic::{AtomicUsize, Ordering};

use lanescope_glsl::{self as glsl, Item, Unit};

use crate::database::Database;

/// With fewer than this for each thread, starting one costs more than it saves.
const FUNCTIONS_PER_THREAD: usize = 24;

/// Leaves each function's IR in the database.
pub(super) fn lower_functions(db: &Database, unit: Unit) {
    let wanted = glsl::functions(db, unit).len() / FUNCTIONS_PER_THREAD;
    if wanted > 1 {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(wanted);
        for_each_function(db, unit, threads, |db, function| glsl::check_function(db, function));
        for_each_function(db, unit, threads, |db, function| _ = glsl::function_ir(db, function));
    }
}

fn for_each_function(
    db: &Database,
    unit: Unit,
    threads: usize,
    query: for<'db> fn(&'db Database, Item<'db>),
) {
    let next = AtomicUsize::new(0);
    let work = |db: &Database| {
        let functions = glsl::functions(db, unit);
        while let Some(&function) = functions.get(next.fetch_add(1, Ordering::Relaxed)) {
            query(db, function);
        }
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
