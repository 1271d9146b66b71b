//! Rewrites that a target needs, whether or not they make the code better.

mod spirv_structure;

pub use spirv_structure::structure_for_spirv;
