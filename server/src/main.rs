//! The `lanescope` binary: a command line, a language server and a debug adapter over one compiler.

mod cli;
mod dap;
mod log;
mod lsp;

use std::process::ExitCode;

// A compile is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    stacker::grow(lanescope_driver::STACK_BYTES, || match std::env::args_os().nth(1) {
        Some(first) if first == lanescope_vulkan::WORKER_COMMAND => {
            lanescope_vulkan::serve(&std::env::args_os().skip(2).collect::<Vec<_>>())
        }
        _ => cli::run(),
    })
}
