//! What can be learnt from the IR without changing it.

pub mod divergence;
pub mod info;
pub(crate) mod loops;
pub(crate) mod overlap;
pub(crate) mod place;
pub(crate) mod speculation;
