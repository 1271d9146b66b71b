//! The languages whose front ends are plain functions. These modules add the queries that make them incremental.

mod foreign;
mod lir;
mod spirv;

pub(crate) use foreign::{Foreign, outline, with_named_buffers};
pub(crate) use lir::Lir;
pub(crate) use spirv::Spirv;
