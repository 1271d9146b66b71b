//! Rewrites that a target needs, whether or not they make the code better.

mod no_integers;
mod spirv_structure;
pub mod subgroups;

pub use no_integers::integers_to_floats;
pub use spirv_structure::structure_for_spirv;
