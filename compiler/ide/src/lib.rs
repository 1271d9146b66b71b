//! Editor features, a file each. They work on paths and byte offsets, and know nothing of LSP.

pub mod assembly;
pub mod context;
pub mod diagnostics;
pub mod figures;
pub mod fixes;
pub mod hints;
pub mod hover;
pub mod offers;
pub mod references;
pub mod rename;
pub mod save;
pub mod search;
