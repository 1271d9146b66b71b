//! The GLSL front end: `preprocess` → `item` → `syntax` → `check` → `lower` → `link`.
//!
//! Each step after the split into items is a query on one item, so an edit costs what it changed.
//! `survey` gathers the few facts that belong to a whole unit. The rest of lanescope sees all this as [`Glsl`].

mod builtins;
mod check;
mod diagnostics;
mod dialect;
pub mod editor;
pub mod embedded;
mod emit;
mod expression;
mod extension;
mod gate;
mod guess;
mod hir;
mod item;
mod language;
mod limits;
mod link;
mod lower;
mod outline;
mod precision;
mod preprocess;
mod special;
mod survey;
mod syntax;
#[cfg(test)]
mod test_db;
#[cfg(test)]
mod tests;
mod token;
mod types;
mod usage;

pub use expression::{Expression, Visible};
pub use guess::api_evidence;
pub use language::Glsl;
pub use preprocess::{
    ApiEvidence, check_version, declares_procedure, stage_from_path, stage_from_word, starts_with_marker,
};
pub use survey::{has_assigned_slots, slots_in_program};
pub use types::Spelled;
