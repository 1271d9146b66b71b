//! The `lanescope` binary: a command line and a language server over one compiler.

mod cli;
mod log;
mod lsp;

use std::process::ExitCode;

// A compile is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    stacker::grow(lanescope_driver::STACK_BYTES, cli::run)
}
