//! The vendors' programs.

use std::path::Path;

use lanescope_program::{Finished, Program};

/// Debian and Ubuntu put the version after its name. Those before 19 lack intrinsics that are used.
pub(super) const LLC: Program = Program::new("llc", "LLVM 19 or later").with_versions(19..31);
pub(super) const PTXAS: Program = Program::new("ptxas", "NVIDIA's CUDA toolkit");
pub(super) const NVDISASM: Program = Program::new("nvdisasm", "NVIDIA's CUDA toolkit");

pub(super) fn run(program: &Program, folder: &Path, arguments: &[&str]) -> Result<Finished, String> {
    let finished = program.run(folder, arguments, &mut || true)?;
    finished.require_success().map(|()| finished)
}
