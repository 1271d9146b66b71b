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

pub(crate) use model::{Item, ItemKind};
pub(crate) use position::{
    locate, logical_position, preprocessor_diagnostics, resolve_diagnostic, token_number, tokens_at,
};
pub(crate) use text::preprocessed_text;
pub(crate) use unit::{
    PlacedItem, describe_dialect, descriptor_indexing, has_preprocessor_errors, included_files,
    is_all_invariant, item_index, items, placed_items, stage, target_env, unit_dialect,
};
