//! Compiles an entry point to SIMD machine code: to run here, or as an object file.
//!
//! It takes valid IR with no calls. Specialization constants have their defaults. `docs/cpu.md`
//! describes the result.

mod avx2;
mod bind;
mod header;
mod interface;
mod line_table;
mod listing;
mod lower;
mod machine;
mod object;
mod runtime;
mod simd;
mod unwind;

pub use header::identifier;
pub use listing::listing;
pub use machine::Architecture;
pub use object::{Object, object};
pub use runtime::{Bound, Executable, Workers};

/// The subgroup sizes that a gang of lanes can have.
pub const SUBGROUP_SIZES: std::ops::RangeInclusive<u32> = 4..=64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    /// A power of two among [`SUBGROUP_SIZES`].
    pub subgroup_size: u32,
    /// For a kernel that requires none.
    pub workgroup_size: Option<[u32; 3]>,
    /// The window's y points up, wherever `gl_FragCoord` has its origin.
    pub is_for_opengl: bool,
}
