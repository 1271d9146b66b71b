//! Machine code from the vendors' compilers, which run as child processes.
//!
//! A [`Job`] is plain text, so it can be run long after the IR is gone. Equal jobs share one run.

mod isa;
mod program;
mod sass;

use std::sync::Arc;

use lanescope_program::Program;
use lanescope_source::Diagnostic;
use lanescope_vulkan::Failure;

use crate::cache::Cache;
use crate::{Gpu, Listing, Lowered, amd, ptx};
use program::{LLC, NVDISASM, PTXAS};

/// What an outside compiler is to be given for one entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    gpu: Gpu,
    lanes: u32,
    input: String,
}

static LISTINGS: Cache<Job, Arc<Listing>> = Cache::new();

impl Gpu {
    /// Says what to install, unless the programs that make its machine code are there.
    pub fn find_programs(self) -> Result<(), String> {
        let needed: &[Program] = match self {
            Gpu::Ptx => &[],
            Gpu::Sass(_) => &[PTXAS, NVDISASM],
            Gpu::Amd(_) => &[LLC],
        };
        needed.iter().try_for_each(|program| program.find().map(drop))
    }
}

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
        LISTINGS.get(self)
    }

    /// Blocks until the programs have ended, or have been stopped.
    pub fn run(&self) -> Result<Arc<Listing>, Failure> {
        LISTINGS.get_or_run(self, || self.compile().map(Arc::new).map_err(Failure::Failed))
    }

    fn compile(&self) -> Result<Listing, String> {
        let _cleanup = lanescope_program::PendingCleanup::begin();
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
