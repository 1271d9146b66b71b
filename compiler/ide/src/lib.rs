//! Editor features, a file each. They work on files and byte offsets, and know nothing of LSP.
//!
//! Nor do they know any source language: each asks a shader's `Language` for what it can do. Every path here is
//! canonical, as `disk::canonical_path` spells it.

pub mod choice;
pub mod complete;
pub mod context;
pub mod diagnostics;
pub mod figures;
pub mod fixes;
pub mod headers;
pub mod hints;
pub mod hover;
pub mod markdown;
pub mod offers;
pub mod opcodes;
pub mod references;
pub mod rename;
pub mod resources;
pub mod save;
pub mod search;
pub mod title;
