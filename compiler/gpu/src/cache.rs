//! The last results of slow work, by its input. Equal inputs share one run.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lanescope_vulkan::Failure;

/// How many results are remembered.
const CAPACITY: usize = 32;

type Run<K, V> = (K, Arc<OnceLock<Result<V, Failure>>>);

pub(crate) struct Cache<K, V>(Mutex<VecDeque<Run<K, V>>>);

impl<K: Clone + PartialEq, V: Clone> Cache<K, V> {
    pub(crate) const fn new() -> Self {
        Cache(Mutex::new(VecDeque::new()))
    }

    fn runs(&self) -> MutexGuard<'_, VecDeque<Run<K, V>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn get(&self, key: &K) -> Option<V> {
        self.runs().iter().find(|run| run.0 == *key)?.1.get()?.clone().ok()
    }

    pub(crate) fn get_or_run(
        &self,
        key: &K,
        work: impl FnOnce() -> Result<V, Failure>,
    ) -> Result<V, Failure> {
        let cell = {
            let mut runs = self.runs();
            let known = runs.iter().position(|run| run.0 == *key);
            let run = known.and_then(|index| runs.remove(index));
            runs.push_front(run.unwrap_or_else(|| (key.clone(), Arc::default())));
            runs.truncate(CAPACITY);
            runs[0].1.clone()
        };
        let answer = cell.get_or_init(work).clone();
        // A program that was missing may be installed by the next time.
        if answer.is_err() {
            self.runs().retain(|run| !Arc::ptr_eq(&run.1, &cell));
        }
        answer
    }
}
