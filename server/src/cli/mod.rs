//! The command line. `docs/command-line.md` is its manual.

mod build;
mod check;
mod kernel;
mod messages;
mod options;
mod run;
mod show;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use messages::Messages;

/// A shader compiler that lives in the editor.
#[derive(Parser)]
#[command(version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print diagnostics
    Check(check::Arguments),
    /// Compile shaders, or the whole project
    Build(build::Arguments),
    /// Print a view of a shader: ir, subgroups, code, info, preprocessed or passes
    Show(show::Arguments),
    /// Execute a compute shader
    Run(run::Arguments),
    /// Serve the Language Server Protocol on standard input and output
    Lsp {
        /// Accepted because some editors pass it; there is no other transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
}

/// The failure has been reported to [`Messages`], which knows the exit status.
struct Stopped;

pub(crate) fn run() -> ExitCode {
    match CommandLine::parse_from(with_long_options(std::env::args_os())).command {
        Command::Check(arguments) => {
            Messages::during(arguments.options.message_format, |messages| check::run(&arguments, messages))
        }
        Command::Build(arguments) => {
            Messages::during(arguments.options.message_format, |messages| build::run(&arguments, messages))
        }
        Command::Show(arguments) => {
            Messages::during(arguments.options.message_format, |messages| show::run(&arguments, messages))
        }
        Command::Run(arguments) => {
            Messages::during(arguments.options.message_format, |messages| run::run(&arguments, messages))
        }
        Command::Lsp { .. } => crate::lsp::serve(),
    }
}

/// Respells the options that compilers traditionally take in forms that are neither short nor long.
fn with_long_options(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    arguments.scan(false, |are_paths, argument| {
        *are_paths |= argument == "--";
        Some(match argument.to_str().filter(|_| !*are_paths) {
            Some("-O0") => "--no-optimise".into(),
            Some("-MD") => "--depfile".into(),
            _ => argument,
        })
    })
}
