//! The `lanescope` binary: a command line and a language server over one compiler.

mod cli;
mod ide;
mod lsp;

use std::process::ExitCode;

// A compile is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::io::Result<ExitCode> {
    let worker = std::thread::Builder::new().stack_size(lanescope_driver::STACK_BYTES).spawn(cli::run)?;
    Ok(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
}
