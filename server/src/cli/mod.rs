//! The command line. `docs/command-line.md` is its manual.

mod build;
mod check;
mod drop_in;
mod eval;
mod fmt;
mod init;
mod messages;
mod options;
mod progress;
mod run;
mod show;
mod stats;
mod targets;
mod test;
mod watch;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use messages::{Format, Messages};
pub(crate) use messages::{as_plain_text, to_json};
pub(crate) use run::Arguments as RunArguments;

/// A shader compiler that lives in the editor.
#[derive(Parser)]
#[command(version)]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Print diagnostics
    Check(check::Arguments),
    /// Compile shaders, or the whole project
    Build(build::Arguments),
    /// Print a view of a shader: ir, subgroups, code, info, cost, preprocessed or passes
    Show(show::Arguments),
    /// Print shaders' instructions and registers on GPUs, or compare them with a baseline
    Stats(stats::Arguments),
    /// List the targets that work on this machine, and what the others need
    Targets(targets::Arguments),
    /// Execute a shader, a kernel or an Amber script
    Run(Box<run::Arguments>),
    /// Print the value of a GLSL expression, which may call a file's functions
    Eval(eval::Arguments),
    /// Run shaders' tests and Amber scripts
    Test(test::Arguments),
    /// Build, and then rebuild what each change affects
    Watch(build::Arguments),
    /// Take glslc's command line, as the binary does under that name
    Glslc,
    /// Take glslang's command line, as the binary does under that name
    Glslang,
    /// Format GLSL
    Fmt(fmt::Arguments),
    /// Write a lanescope.toml for the shaders under this folder
    Init,
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Serve the Language Server Protocol on standard input and output
    Lsp {
        /// Accepted because some editors pass it; there is no other transport
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Serve the Debug Adapter Protocol on standard input and output
    Dap,
    /// Draw frames for an editor's live preview, on standard input and output
    Preview,
}

/// The failure has been reported to [`Messages`], which knows the exit status.
struct Stopped;

pub(crate) fn run() -> ExitCode {
    if let Some(status) = drop_in::run_if_named(std::env::args_os().collect()) {
        return status;
    }
    let command = CommandLine::parse_from(with_long_options(std::env::args_os())).command;
    if !matches!(command, Command::Lsp { .. }) {
        crate::log::start_on_stderr();
    }
    match command {
        Command::Check(arguments) => {
            Messages::during(arguments.options.message_format, |messages| check::run(&arguments, messages))
        }
        Command::Build(arguments) => {
            Messages::during(arguments.options.message_format, |messages| build::run(&arguments, messages))
        }
        Command::Show(arguments) => {
            Messages::during(arguments.options.message_format, |messages| show::run(&arguments, messages))
        }
        Command::Stats(arguments) => {
            Messages::during(arguments.options.message_format, |messages| stats::run(&arguments, messages))
        }
        Command::Targets(arguments) => {
            Messages::during(Format::Human, |messages| targets::run(&arguments, messages))
        }
        Command::Run(arguments) => {
            Messages::during(arguments.options.message_format, |messages| run::run(*arguments, messages))
        }
        Command::Eval(arguments) => {
            Messages::during(arguments.options.message_format, |messages| eval::run(&arguments, messages))
        }
        Command::Test(arguments) => {
            Messages::during(arguments.options.message_format, |messages| test::run(&arguments, messages))
        }
        Command::Watch(arguments) => {
            Messages::during(arguments.options.message_format, |messages| watch::run(&arguments, messages))
        }
        Command::Glslc | Command::Glslang => {
            unreachable!("those programs' words never go through this parser")
        }
        Command::Fmt(arguments) => Messages::during(Format::Human, |messages| fmt::run(&arguments, messages)),
        Command::Init => Messages::during(Format::Human, init::run),
        Command::Completions { shell } => Messages::during(Format::Human, |messages| {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut CommandLine::command(), "lanescope", &mut script);
            messages.print(&String::from_utf8_lossy(&script));
            Ok(())
        }),
        Command::Lsp { .. } => crate::lsp::serve(),
        Command::Preview => run::preview::serve(),
        Command::Dap => crate::dap::serve(),
    }
}

/// Respells the options that compilers traditionally take in forms that are neither short nor long.
fn with_long_options(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    arguments.scan(false, |are_paths, argument| {
        *are_paths |= argument == "--";
        Some(match argument.to_str().filter(|_| !*are_paths) {
            Some("-O0") => "--no-optimise".into(),
            Some("-gV" | "-gVS") => "--debug-variables".into(),
            Some("-Werror") => "--deny=warnings".into(),
            Some("-MD") => "--depfile".into(),
            _ => argument,
        })
    })
}
