//! The database, projects, pipelines and views: all that the command line and the editor ask.
//!
//! They ask the same questions here, so they cannot disagree.

mod compile;
mod cpu;
mod database;
mod error;
pub mod gpu;
mod lines;
mod options;
mod output;
pub mod project;
mod shader;
mod spirv_input;
pub mod view;
mod warnings;

pub use compile::{Purpose, compile, input, optimised_module, parse_scalar};
pub use database::Database;
pub use error::{Error, Report};
pub use lanescope_glsl::{FunctionInfo, UnitOptions, Word, editor};
pub use lanescope_ir::{Stage, TargetEnv};
pub use lanescope_source::{Contents, Db, Diagnostic, File, Location, Severity, has_suffix};
pub use lines::{index_lines, line_index};
pub use options::{Options, Target};
pub use output::{check_suffix, depfile, write_as_named, write_atomically};
pub use shader::{Position, Shader};

/// SPIR-V assembly, as an editor sees it.
pub mod assembly {
    pub use lanescope_spirv::{Assembly, Role};

    pub use crate::spirv_input::assembly;
}

/// The stack that a thread needs to compile code nested up to the limits. Little of it is ever touched.
pub const STACK_BYTES: usize = 512 << 20;
