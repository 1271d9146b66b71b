//! How far this process's runs have come, which another thread may show while they go on.

use std::sync::atomic::{AtomicU64, Ordering};

static FINISHED_WORKGROUPS: AtomicU64 = AtomicU64::new(0);

pub fn finish_workgroups(count: u64) {
    FINISHED_WORKGROUPS.fetch_add(count, Ordering::Relaxed);
}

pub fn finished_workgroups() -> u64 {
    FINISHED_WORKGROUPS.load(Ordering::Relaxed)
}
