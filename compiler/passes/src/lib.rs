//! Analyses, optimisations and lowerings of the IR, and the pipeline that orders them.
//!
//! A pass is a plain function that takes valid IR, leaves valid IR, and says whether it changed
//! anything. `docs/passes.md` describes each.

pub mod analysis;
mod copy;
mod edit;
pub mod lower;
pub mod optimise;
pub mod pipeline;
#[cfg(test)]
mod testing;
