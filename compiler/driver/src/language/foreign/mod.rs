//! Slang, HLSL and WGSL as languages: their own compilers make SPIR-V, which is read into the IR.
//!
//! These languages have servers of their own, so the only editor features here are those about the IR.

mod blocks;
mod files;
mod kind;
mod language;
mod queries;

pub(crate) use blocks::with_named_buffers;
pub(crate) use files::outline;
pub(crate) use language::Foreign;
