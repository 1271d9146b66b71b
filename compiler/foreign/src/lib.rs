//! WGSL, Slang and HLSL, as SPIR-V with debug information from their own compilers.
//!
//! Nothing here understands those languages. An [`Outline`] finds includes and the heads of functions by their
//! punctuation, which is enough to give a compiler its files and to tie its output to them. Nothing here reads a
//! shader from the disk or knows the database.

mod declarations;
mod entry_points;
mod outline;
pub mod outside;
mod places;
mod tokens;
#[cfg(feature = "wgsl")]
pub mod wgsl;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use lanescope_source::Diagnostic;

pub use declarations::declaration;
pub use entry_points::{has_entry_point, has_marked_entry_point, is_hlsl};
pub use outline::{Head, Include, Outline};

/// One file of a shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// Absolute, and as the compiler will come to it.
    pub path: PathBuf,
    pub outline: Arc<Outline>,
}

/// Some bytes of a [`Source`], which goes by its index. The default is the top of the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    pub source: usize,
    pub range: Range<u32>,
}

/// What a compiler made of a shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Compiled {
    pub diagnostics: Vec<Diagnostic<Place>>,
    /// Empty if there are errors, or if the compiler writes nothing for a file with no entry point.
    pub words: Vec<u32>,
    /// Where each instruction came from. A function is at its name.
    pub places: Vec<Option<Place>>,
    /// Why the module can be analysed, but neither built nor run.
    pub link_error: Option<String>,
}

impl Compiled {
    pub fn failure(error: Diagnostic<Place>) -> Compiled {
        Compiled { diagnostics: vec![error], ..Compiled::default() }
    }
}
