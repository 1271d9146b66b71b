//! Rewrites that make code smaller or faster and keep its meaning.

mod composite;
mod constant;
mod dead_code;
mod fold;
mod inline;
mod localise;
mod specialize;
mod ssa;

pub use dead_code::remove_dead_code;
pub use fold::fold;
pub use inline::{Inlining, inline};
pub use localise::localise_globals;
pub use specialize::specialize;
pub(crate) use ssa::promote_where;
pub use ssa::variables_to_ssa;
