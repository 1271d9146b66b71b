//! Files as salsa inputs, the spans that point into them, and diagnostics.

mod code;
mod diagnostic;
mod file;
mod levels;
mod lines;
mod span;

pub use code::Code;
pub use diagnostic::{Diagnostic, Label, Severity};
pub use file::{Contents, Db, File, MAX_FILE_BYTES, has_suffix};
pub use levels::{Levels, Warnings};
pub use lines::{Position, index_lines, line_index};
pub use span::{Anchor, Location, Span};
