//! The intermediate representation.

mod stage;

pub use stage::{Stage, TargetEnv};
