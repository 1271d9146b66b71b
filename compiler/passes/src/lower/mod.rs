//! Rewrites that a target needs, whether or not they make the code better.

mod conventions;
mod no_integers;
pub mod numbering;
mod spirv_structure;
pub mod subgroups;
mod uniform_samplers;

pub use conventions::{invert_y, prefer_numbers};
pub use no_integers::integers_to_floats;
pub(crate) use spirv_structure::is_structured_for_spirv;
pub use spirv_structure::structure_for_spirv;
pub use uniform_samplers::split_uniform_samplers;
