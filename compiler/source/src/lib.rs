//! Files as salsa inputs, the spans that point into them, and diagnostics.

mod code;
mod diagnostic;
mod file;
mod span;

pub use code::Code;
pub use diagnostic::{Diagnostic, Label, Severity};
pub use file::{Contents, Db, File, Files, MAX_FILE_BYTES, has_suffix, real_path};
pub use span::{Anchor, Location, Span};
