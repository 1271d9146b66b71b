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
pub use position::{locate, logical_position};
pub(crate) use position::{preprocessor_diagnostics, resolve_diagnostic, tokens_at};
pub use text::{PreprocessedText, preprocessed_text};
pub(crate) use unit::{has_preprocessor_errors, is_all_invariant, item_of, items, unit_dialect};
pub use unit::{included_files, stage};

pub use crate::preprocess::{LogicalPosition, SourceName, stage_from_path};
