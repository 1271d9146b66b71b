//! Rewrites that make code smaller or faster and keep its meaning.

mod algebra;
mod composite;
mod constant;
mod dead_code;
mod dead_stores;
mod early_exits;
mod fold;
mod forward;
mod hoist;
mod inline;
mod load_width;
mod localise;
mod number;
mod select;
mod specialize;
mod split;
mod ssa;
mod unroll;

pub use algebra::apply_algebra;
pub use dead_code::remove_dead_code;
pub use dead_stores::remove_dead_stores;
pub use early_exits::nest_early_exits;
pub use fold::fold;
pub use forward::forward_loads;
pub use hoist::hoist_invariants;
pub use inline::{Inlining, inline};
pub use load_width::{narrow_loads, widen_loads};
pub use localise::localise_globals;
pub use number::number_values;
pub use select::branches_to_selects;
pub use specialize::specialize;
pub use split::split_aggregates;
pub(crate) use ssa::promote_where;
pub use ssa::variables_to_ssa;
pub use unroll::unroll_loops;
