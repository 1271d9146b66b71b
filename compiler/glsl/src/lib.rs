//! The GLSL front end: `preprocess` → `item` → `syntax` → `check` → `lower` → `link`.
//!
//! Each step after the split into items is a query on one item, so an edit costs what it changed.
//! `survey` gathers the few facts that belong to a whole unit.

mod builtins;
mod check;
mod diagnostics;
mod dialect;
pub mod editor;
mod emit;
mod extension;
mod gate;
mod guess;
mod hir;
mod item;
mod limits;
mod link;
mod lower;
mod outline;
mod pairing;
mod precision;
mod preprocess;
mod resources;
mod special;
mod survey;
mod syntax;
#[cfg(test)]
mod test_db;
#[cfg(test)]
mod tests;
mod token;
mod types;
mod unit;
mod usage;

pub use diagnostics::diagnostics;
pub use guess::{MissingLayout, api_evidence, missing_layout, opengl_guess};
pub use item::{
    Item, LogicalPosition, PreprocessedText, SourceName, describe_dialect, descriptor_indexing,
    has_preprocessor_errors, included_files, locate, logical_position, preprocessed_text, resolve_diagnostic,
    stage, stage_from_path, target_env,
};
pub use link::{link, workgroup_size};
pub use lower::function_ir;
pub use outline::{
    FunctionInfo, Word, check_function, definition, function_at, function_info, functions, words_at,
};
pub use pairing::unmatched_inputs;
pub use preprocess::ApiEvidence;
pub use resources::unmatched_resources;
pub use survey::{Slots, has_assigned_slots, slots_in_program};
pub use unit::{Unit, UnitOptions};
