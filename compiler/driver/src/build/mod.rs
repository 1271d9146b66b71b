//! Builds: from shaders to output files, in parallel.

mod destination;
mod job;
mod plan;
mod run;
mod spread;
mod stats;
mod symbols;

pub use destination::Output;
pub use job::{Job, Outcome};
pub use plan::{affected_jobs, plan};
pub use run::run_jobs;
pub use spread::STACK_BYTES;
pub use stats::{Measurement, measure_jobs};
