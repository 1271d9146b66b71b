//! Drives the `lanescope` binary as its users do, and the outside tools that judge it.
//!
//! Everything here panics on a failure, as a test wants. A missing tool is a failure.

pub mod corpus;
pub mod cuda;
mod debuggee;
pub mod editor;
pub mod facts;
pub mod generator;
pub mod piglit;
pub mod preview;
pub mod ptx;
mod sandbox;
pub mod tools;
pub mod vulkan;

use std::path::{Path, PathBuf};

pub use debuggee::Debuggee;
pub use sandbox::{Outcome, Sandbox};

/// The binary that Cargo built for this run.
pub fn binary() -> PathBuf {
    std::env::var_os("CARGO_BIN_EXE_lanescope").expect("run this through Cargo").into()
}

/// A path in the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("the package is in the workspace").join(path)
}
