//! What a stage shares with the application and with other stages, and where two stages disagree.
//!
//! All of it goes by the IR's globals, so the stages of one pipeline can be in different languages.

mod resources;
mod slots;
mod stage;
mod varyings;

pub use resources::{binding_clashes, unmatched_resources};
pub use slots::{leaves, needed_slot, slot_count};
pub use stage::{Mismatch, StageInterface, for_one_vertex};
pub use varyings::{located_parts, unmatched_inputs};
