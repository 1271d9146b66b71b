//! Vulkan drivers, each in a child process of this binary, so that a crash or a hang costs one answer.
//!
//! A [`Driver`] takes a plain description of a pipeline, and this crate knows nothing of the IR. The binary has to
//! call [`serve`] when its first argument is [`WORKER_COMMAND`].

mod client;
mod driver;
mod mesa;
pub mod protocol;
mod worker;

pub use client::{Answer, Verbosity};
pub use driver::{Chip, Driver, Family};
pub use protocol::Failure;
pub use worker::serve;

pub const WORKER_COMMAND: &str = "vulkan-worker";
/// It is set for a worker that is to run shaders, and so needs other features than one that measures them.
const RUNS_VARIABLE: &str = "LANESCOPE_WORKER_RUNS";
