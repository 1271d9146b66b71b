//! The database, projects, pipelines and views: all that the command line and the editor ask.
//!
//! They ask the same questions here, so they cannot disagree. Each module imports only from those above it
//! in this list:
//!
//! - `disk` reads files, and `spellings` names them as the user did.
//! - `error`, `output`, `encoding`, `target` and `options` say what is asked for, and how it can fail.
//! - `database` holds files as inputs.
//! - `language` has the front ends other than GLSL's, and `shader` is one unit in any language.
//! - `warnings` and `diagnostics` say what is wrong with a shader.
//! - `pipeline` runs the passes on its IR, and `backend` turns the result into a target's bytes.
//! - `dialects` knows what engines add to GLSL.
//! - `project` reads `lanescope.toml`, and `stages` relates a shader to the others of its pipeline.
//! - `measure` has a GPU's compiler or driver take it the rest of the way.
//! - `view` shows any of those steps to a person.
//! - `check`, `build` and `init` are the commands' work.

mod backend;
pub mod build;
mod check;
mod database;
mod diagnostics;
pub mod dialects;
pub mod disk;
mod encoding;
mod error;
pub mod init;
mod language;
mod measure;
mod options;
mod output;
mod pipeline;
pub mod project;
mod shader;
mod spellings;
pub mod stages;
mod target;
#[cfg(test)]
mod tests;
pub mod view;
mod warnings;

pub use backend::{Artifact, compile};
pub use build::STACK_BYTES;
pub use check::check;
pub use database::{Database, DiskChanges, DiskScanner, is_generated};
pub use encoding::{Encoding, word_list};
pub use error::{Error, Report, unknown};
pub use lanescope_glsl::check_version;
pub use lanescope_ir::{Stage, TargetEnv};
pub use lanescope_language::{
    FunctionInfo, Language, OpenSlots, TEST_MACRO, UnitOptions, VersionRule, editor, rename,
};
pub use lanescope_passes::lower::numbering;
pub use lanescope_source::{
    Code, Contents, Db, Diagnostic, File, Levels, Location, Position, Severity, Warnings, has_suffix,
    index_lines, line_index,
};
pub use options::{Conventions, DebugOptions, Options, SpirvOptions};
pub use output::{STANDARD_STREAM, check_suffix, depfile, write_as_named, write_atomically};
pub use pipeline::{Purpose, input, optimise, optimised_module, parse_scalar, specialized};
pub use shader::{Shader, has_foreign_suffix};
pub use spellings::{Spellings, with_slashes};
pub use stages::shader_at;
pub use target::Target;

/// The GPU targets, whose code may take a driver or another program to finish.
pub mod gpu {
    pub use lanescope_gpu::drivers::Detail;
    pub use lanescope_gpu::{Figure, Gpu, Listing, Measure};
    pub use lanescope_vulkan::protocol::Statistic;
    pub use lanescope_vulkan::{Driver, Failure};

    pub use crate::backend::drivers::pipeline;
    pub use crate::backend::gpu::lowered;
    pub use crate::measure::{Work, preferred_targets};
}
