//! `lanescope glslc` and `lanescope glslang`: those programs' command lines, defaults and messages.
//!
//! A build script that calls them knows nothing of lanescope, so no project file and no neighbouring shader has a
//! say here, and only the warnings that they give are given. `docs/drop-in.md` is the manual.

mod compilation;
mod glslang;
mod glslc;
mod words;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use words::Words;

/// Stands in for the program that the binary or its first argument is named after, if there is one.
pub(super) fn run_if_named(arguments: Vec<OsString>) -> Option<ExitCode> {
    let own_name = Path::new(arguments.first()?).file_stem().map(OsString::from);
    let names = [own_name, arguments.get(1).cloned()];
    let (skipped, run) = (1..).zip(names).find_map(|(skipped, name)| match name?.to_str()? {
        "glslc" => Some((skipped, glslc::run as fn(Words) -> u8)),
        "glslang" | "glslangValidator" => Some((skipped, glslang::run)),
        _ => None,
    })?;
    crate::log::start_on_stderr();
    Some(run(Words::new(arguments.into_iter().skip(skipped))).into())
}
