//! Top-level items: the grain of incrementality.
//!
//! The queries in `unit` hold no positions and cut off early, so any query may read them. The
//! functions in `position` and `text` change with every edit, and are only for reporting.

mod identity;
mod model;
mod position;
mod split;
#[cfg(test)]
mod tests;
mod text;
mod unit;
mod words;

pub use model::Item;
pub(crate) use model::ItemKind;
pub use position::{locate, logical_position, resolve_diagnostic};
pub(crate) use position::{preprocessor_diagnostics, token_number, tokens_at};
pub use text::{PreprocessedText, preprocessed_text};
pub(crate) use unit::{PlacedItem, is_all_invariant, item_index, items, placed_items, unit_dialect};
pub use unit::{
    describe_dialect, descriptor_indexing, has_preprocessor_errors, included_files, stage, target_env,
};

pub use crate::preprocess::{LogicalPosition, SourceName, stage_from_path};
