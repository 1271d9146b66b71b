//! The `lanescope` binary: a command line, a language server and a debug adapter over one compiler.

mod allocator;
mod cli;
mod dap;
mod log;
mod lsp;

use std::process::ExitCode;

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    allocator::start_with_small_pages();
    // The main thread has as little as 1 MiB of stack.
    match std::thread::Builder::new().name("main".into()).stack_size(lanescope_driver::STACK_BYTES).spawn(run)
    {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(error) => {
            eprintln!("error: cannot start a thread: {error}");
            ExitCode::from(2)
        }
    }
}

fn run() -> ExitCode {
    let status = match std::env::args_os().nth(1) {
        Some(first) if first == lanescope_vulkan::WORKER_COMMAND => {
            lanescope_vulkan::serve(&std::env::args_os().skip(2).collect::<Vec<_>>())
        }
        _ => cli::run(),
    };
    lanescope_program::prepare_to_exit();
    status
}
