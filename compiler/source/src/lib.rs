//! Files as salsa inputs, the spans that point into them, and diagnostics.

mod code;
mod diagnostic;
mod file;
mod lines;
mod span;

pub use code::Code;
pub use diagnostic::{Diagnostic, Label, Severity};
pub use file::{Contents, Db, File, MAX_FILE_BYTES, has_suffix};
pub use lines::{Position, index_lines, line_index};
pub use span::{Anchor, Location, Span};
