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
mod format;
mod namesakes;
mod occurrences;
mod recognise;
mod signatures;
mod structure;
#[cfg(test)]
mod tests;

pub use crate::preprocess::include::reachable_files;
pub use crate::preprocess::stage_from_word;
pub use classify::{Classified, classify, inactive_regions};
pub use complete::{Completion, Completions, complete};
pub use describe::{Description, describe};
pub use entity::{Entity, Kind};
pub use format::{Edits, Indent, format, formatted};
pub use namesakes::{Form, Interface, Namesake, WrittenName, is_built_in, namesakes, written_names};
pub use occurrences::{Fingerprint, Occurrence, entity_at, fingerprint, occurrences};
pub use recognise::{RECOGNISED_BYTES, looks_like_glsl};
pub use signatures::{SignatureHelp, parameter_hints, signature_help};
pub use structure::{Fold, Outline, folds, included_names, includes, outline};
