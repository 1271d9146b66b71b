//! What an editor asks of GLSL, by file and byte: names, completion, outlines and formatting.
//!
//! All of it works through macros and includes, and on code that does not parse. None of it is cached
//! beyond the index of one item, as it holds positions.

mod classify;
mod complete;
mod cursor;
mod describe;
mod directives;
mod entity;
mod features;
mod fixes;
mod format;
mod namesakes;
mod occurrences;
mod recognise;
mod signatures;
mod structure;
#[cfg(test)]
mod tests;

pub use format::formatted;
pub use recognise::{RECOGNISED_BYTES, looks_like_glsl};
pub use structure::included_names;
