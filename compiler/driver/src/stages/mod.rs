//! A shader among the others of its folder and of its pipeline: which API they are for, how they number what they
//! share, and where they disagree.

mod api;
mod linking;
mod numbering;
mod pairing;
mod partners;
mod programs;
mod whole;

pub(crate) use api::{Tally, among_neighbours};
pub(crate) use linking::linked_with;
pub(crate) use numbering::check_one_numbering;
pub use numbering::{inputs, is_made_of, linked, other_stages, shader_at};
pub(crate) use pairing::mismatches;
pub use programs::{Program, programs_of};
pub use whole::stages_in;
