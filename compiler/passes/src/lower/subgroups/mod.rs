//! Rewrites the subgroup operations that a machine lacks into ones that it has.
//!
//! A [`Profile`] says which [`Rule`]s are on. What a rule makes is lowered in turn, and no rule leads
//! back to itself. The new code runs with the same active lanes as the operation that it replaces,
//! and no result that is defined depends on an inactive lane or on a shift as wide as its operand.
//! `docs/subgroups.md` describes the rules and the profiles.

mod choose;
mod emitter;
mod masks;
mod moves;
mod profile;
mod reductions;
mod report;
mod rewrite;
mod rule;
#[cfg(test)]
mod tests;
mod uniform;

pub use profile::{Filter, Machine, Profile, ProfileSpec};
pub use report::{Lowering, render, report};
pub use rewrite::lower_subgroups;
pub use rule::Rule;
