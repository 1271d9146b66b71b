//! Machine code from the vendors' compilers, which run as child processes.
//!
//! A [`Job`] is plain text, so it can be run long after the IR is gone. Equal jobs share one run.

mod isa;
mod program;
mod sass;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use lanescope_source::Diagnostic;

use crate::{Gpu, Listing, Lowered, amd, ptx};

/// How many results are remembered.
const CACHED: usize = 32;

/// What an outside compiler is to be given for one entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    gpu: Gpu,
    lanes: u32,
    input: String,
}

type Answer = Result<Arc<Listing>, String>;
type Run = (Job, Arc<OnceLock<Answer>>);

static RUNS: Mutex<VecDeque<Run>> = Mutex::new(VecDeque::new());

impl Job {
    pub fn new(lowered: &Lowered) -> Result<Job, Diagnostic> {
        let input = match lowered.gpu {
            Gpu::Amd(_) => amd::print(lowered)?,
            _ => {
                let code = ptx::text(&ptx::print(lowered)?, |origin| Some(format!("1 {origin} 0")));
                format!("{}.file 1 \"origins\"\n{code}", ptx::HEADER)
            }
        };
        Ok(Job { gpu: lowered.gpu, lanes: lowered.lanes, input })
    }

    /// The result, if it is at hand.
    pub fn cached(&self) -> Option<Arc<Listing>> {
        let runs = RUNS.lock().unwrap_or_else(PoisonError::into_inner);
        runs.iter().find(|run| run.0 == *self)?.1.get()?.clone().ok()
    }

    /// Blocks until the programs have ended, or have been stopped. A failure is a message for the user.
    pub fn run(&self) -> Answer {
        let lock = || RUNS.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = {
            let mut runs = lock();
            let known = runs.iter().position(|run| run.0 == *self);
            let run = known.and_then(|index| runs.remove(index));
            runs.push_front(run.unwrap_or_else(|| (self.clone(), Arc::default())));
            runs.truncate(CACHED);
            runs[0].1.clone()
        };
        let answer = cell.get_or_init(|| self.compile().map(Arc::new)).clone();
        // A program that was missing may be installed by the next time.
        if answer.is_err() {
            lock().retain(|run| !Arc::ptr_eq(&run.1, &cell));
        }
        answer
    }

    fn compile(&self) -> Result<Listing, String> {
        let folder =
            tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        std::fs::write(folder.path().join("input"), &self.input)
            .map_err(|error| format!("cannot write a temporary file: {error}"))?;
        match self.gpu {
            Gpu::Amd(_) => isa::compile(self, folder.path()),
            _ => sass::compile(self, folder.path()),
        }
    }
}
