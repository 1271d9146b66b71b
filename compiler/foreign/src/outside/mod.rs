//! Slang and HLSL, through `slangc` or `dxc` in a child process.
//!
//! The compiler sees copies of the shader's files and nothing else of the project. So a [`Request`] decides the
//! result, and is its key in a cache.

mod dxc;
mod jobs;
mod mirror;
mod registers;
mod slangc;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanescope_ir::TargetEnv;
use lanescope_program::{Finished, Program};
use lanescope_source::{Code, Diagnostic, Severity};
use rustc_hash::FxHashSet;

pub use crate::entry_points::Wanted;
use crate::places::places;
use crate::{Compiled, Place, Source};
use mirror::Mirror;
pub use mirror::normalize;

const OUTPUT: &str = "output.spv";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    Slang,
    Hlsl,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub dialect: Dialect,
    /// The root first.
    pub sources: Vec<Source>,
    /// The index of the source that goes before the root.
    pub preamble: Option<usize>,
    pub defines: Vec<(String, String)>,
    pub include_dirs: Vec<PathBuf>,
    pub entry: Wanted,
    pub env: Option<TargetEnv>,
}

/// What differs between the two compilers.
struct Compiler {
    program: Program,
    arguments: fn(&Request, &Mirror<'_>) -> Vec<OsString>,
    /// Reads what it wrote to its standard error.
    diagnostics: fn(&str, &Mirror<'_>) -> Vec<Diagnostic<Place>>,
    /// Whether its messages say only that the file has no entry point.
    found_no_entry_point: fn(&str) -> bool,
    /// Takes its peculiarities out of its SPIR-V.
    tidy: fn(Vec<u32>) -> Vec<u32>,
}

impl Request {
    /// Waits for the compiler and calls `poll` meanwhile, which may unwind.
    pub fn compile(&self, poll: &dyn Fn()) -> Arc<Compiled> {
        let failure =
            |message| Compiled::failure(Diagnostic::error(Code::CompilerFailed, Place::default(), message));
        jobs::outcome(self, poll).unwrap_or_else(|message| failure(message).into())
    }

    fn compiler(&self) -> Compiler {
        let has_dxc = || dxc::COMPILER.program.is_named() || dxc::COMPILER.program.find().is_ok();
        if self.dialect == Dialect::Hlsl && has_dxc() { dxc::COMPILER } else { slangc::COMPILER }
    }

    fn run(&self, is_wanted: &mut dyn FnMut() -> bool) -> Result<Compiled, String> {
        let compiler = self.compiler();
        compiler.program.find()?;
        let _cleanup = lanescope_program::PendingCleanup::begin();
        let mirror = Mirror::of(self).map_err(|error| format!("cannot write a temporary file: {error}"))?;
        let mut arguments = (compiler.arguments)(self, &mirror);
        arguments.extend(self.defines.iter().map(|(name, value)| format!("-D{name}={value}").into()));
        arguments
            .extend(self.include_dirs.iter().flat_map(|folder| ["-I".into(), mirror.path_of(folder).into()]));
        let clash = registers::clash(&self.sources);
        arguments.extend(clash.iter().flat_map(|_| registers::shift_arguments()));
        arguments.push(mirror.input().into());
        let finished = compiler.program.run(mirror.folder(), &arguments, is_wanted)?;
        let (mut diagnostics, mut seen) =
            ((compiler.diagnostics)(&finished.err, &mirror), FxHashSet::default());
        diagnostics.retain(|it| seen.insert((it.at.clone(), it.message.clone())));
        if diagnostics.iter().any(Diagnostic::is_error) || (compiler.found_no_entry_point)(&finished.err) {
            return Ok(Compiled { diagnostics, ..Compiled::default() });
        }
        diagnostics.extend(clash);
        let words = (compiler.tidy)(output(&finished, mirror.folder())?);
        let places = places(&words, &self.sources, &|at| mirror.offset(&at.file, at.line, at.column));
        Ok(Compiled { diagnostics, words, places, link_error: None })
    }
}

fn output(finished: &Finished, folder: &Path) -> Result<Vec<u32>, String> {
    finished.require_success()?;
    let bytes = std::fs::read(folder.join(OUTPUT)).map_err(|_| finished.failure("wrote no SPIR-V"))?;
    lanescope_spirv::read::words(&bytes)
        .map_err(|reason| finished.failure(&format!("wrote no SPIR-V: {reason}")))
}

/// One of a compiler's own messages.
fn message(severity: Severity, at: Place, text: String) -> Diagnostic<Place> {
    match severity {
        Severity::Error => Diagnostic::error(Code::CompilerError, at, text),
        Severity::Warning => Diagnostic::warning(Code::CompilerWarning, at, text),
    }
}
