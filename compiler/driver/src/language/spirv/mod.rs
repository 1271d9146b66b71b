//! SPIR-V as a language: a binary, or assembly with features for an editor.

mod editor;
mod language;
mod queries;

pub(crate) use language::Spirv;
