//! Lets temporary files and child processes be cleared away before a signal, or the end of `main`, ends the process.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};

use signal_hook::consts::signal;

/// What the signals' handlers share with the rest.
struct Flags {
    /// A signal then ends the process at once.
    is_tidy: Arc<AtomicBool>,
    /// The one that is put off, or 0.
    signal: Arc<AtomicUsize>,
}

static FLAGS: LazyLock<Flags> = LazyLock::new(|| {
    let flags = Flags { is_tidy: Arc::new(true.into()), signal: Arc::default() };
    for signal in [signal::SIGINT, signal::SIGTERM] {
        // Without its handler, a signal does what it always did.
        _ = signal_hook::flag::register_usize(signal, flags.signal.clone(), signal as usize)
            .and_then(|_| signal_hook::flag::register_conditional_default(signal, flags.is_tidy.clone()));
    }
    // A write past the limit on a file's size then fails like any other.
    #[cfg(unix)]
    let _unless_refused = signal_hook::flag::register(signal::SIGXFSZ, Arc::default());
    flags
});
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static PENDING: Mutex<usize> = Mutex::new(0);
static NONE_PENDING: Condvar = Condvar::new();

fn pending() -> MutexGuard<'static, usize> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While one lives, the process does not end. So it is made before, and dropped after, what has to be cleared away.
pub struct PendingCleanup(());

impl PendingCleanup {
    pub fn begin() -> PendingCleanup {
        let mut pending = pending();
        *pending += 1;
        FLAGS.is_tidy.store(false, Ordering::SeqCst);
        PendingCleanup(())
    }
}

impl Drop for PendingCleanup {
    fn drop(&mut self) {
        let mut pending = pending();
        *pending -= 1;
        if *pending == 0 {
            FLAGS.is_tidy.store(true, Ordering::SeqCst);
            if let signal @ 1.. = FLAGS.signal.load(Ordering::SeqCst) {
                _ = signal_hook::low_level::emulate_default_handler(signal as i32);
            }
            NONE_PENDING.notify_all();
        }
    }
}

/// Whether long work should give up, since the process is waiting to end.
pub(crate) fn is_requested() -> bool {
    IS_EXITING.load(Ordering::SeqCst) || FLAGS.signal.load(Ordering::SeqCst) != 0
}

/// Stops the programs that other threads run, and waits until they have cleared up. None can begin afterwards.
pub fn prepare_to_exit() {
    IS_EXITING.store(true, Ordering::SeqCst);
    std::mem::forget(NONE_PENDING.wait_while(pending(), |pending| *pending > 0));
}
