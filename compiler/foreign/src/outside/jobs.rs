//! Runs each request once, in a thread of its own, and remembers the results.
//!
//! Any edit cancels whoever is waiting. If the edit was to another shader, the same request soon comes again and
//! finds its compiler still running. A compiler that nobody comes back for is stopped.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use super::Request;
use crate::Compiled;

/// How many results are remembered.
const CAPACITY: usize = 32;
/// How long a compiler runs on with nobody waiting.
const GRACE: Duration = Duration::from_millis(100);
/// How often one who waits looks for cancellation.
const POLL_INTERVAL: Duration = Duration::from_millis(1);

/// The error is a failure of the compiler itself.
type Outcome = Result<Arc<Compiled>, String>;

struct Job {
    request: Request,
    outcome: Mutex<Option<Outcome>>,
    is_done: Condvar,
}

/// The latest first, each with a token that those who wait for it hold.
static JOBS: Mutex<VecDeque<(Arc<Job>, Weak<()>)>> = Mutex::new(VecDeque::new());

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `poll` while it waits, which may unwind.
pub(super) fn outcome(request: &Request, poll: &dyn Fn()) -> Outcome {
    let (job, _token) = find_or_start(request);
    loop {
        let waited = job.is_done.wait_timeout_while(lock(&job.outcome), POLL_INTERVAL, |it| it.is_none());
        let known = waited.unwrap_or_else(PoisonError::into_inner).0.clone();
        match known {
            Some(outcome) => return outcome,
            None => poll(),
        }
    }
}

fn find_or_start(request: &Request) -> (Arc<Job>, Arc<()>) {
    let mut jobs = lock(&JOBS);
    let known = jobs.iter().position(|(job, _)| job.request == *request).and_then(|index| jobs.remove(index));
    let (job, token) = known.unwrap_or_else(|| {
        let job =
            Arc::new(Job { request: request.clone(), outcome: Mutex::default(), is_done: Condvar::new() });
        let own = job.clone();
        std::thread::spawn(move || own.run());
        (job, Weak::new())
    });
    let token = token.upgrade().unwrap_or_default();
    jobs.push_front((job.clone(), Arc::downgrade(&token)));
    let mut finished = 0;
    jobs.retain(|(job, _)| {
        let is_running = lock(&job.outcome).is_none();
        finished += usize::from(!is_running);
        is_running || finished <= CAPACITY
    });
    (job, token)
}

impl Job {
    fn run(self: Arc<Job>) {
        let mut last_wanted = Instant::now();
        let mut is_wanted = || {
            let mut jobs = lock(&JOBS);
            if jobs.iter().any(|(job, token)| Arc::ptr_eq(job, &self) && token.strong_count() > 0) {
                last_wanted = Instant::now();
            }
            let is_wanted = last_wanted.elapsed() < GRACE;
            jobs.retain(|(job, _)| is_wanted || !Arc::ptr_eq(job, &self));
            is_wanted
        };
        let outcome = catch_unwind(AssertUnwindSafe(|| self.request.run(&mut is_wanted)));
        let outcome = outcome
            .unwrap_or_else(|_| Err("internal compiler error: a compiler's output could not be read".into()));
        // A failure is not remembered, since the program may be there by the next time.
        lock(&JOBS).retain(|(job, _)| outcome.is_ok() || !Arc::ptr_eq(job, &self));
        *lock(&self.outcome) = Some(outcome.map(Arc::new));
        self.is_done.notify_all();
    }
}
