//! Editor features, a file each. They work on paths and byte offsets, and know nothing of LSP.

pub(crate) mod assembly;
pub(crate) mod context;
pub(crate) mod diagnostics;
pub(crate) mod figures;
pub(crate) mod fixes;
pub(crate) mod hints;
pub(crate) mod hover;
pub(crate) mod offers;
pub(crate) mod references;
pub(crate) mod rename;
pub(crate) mod save;
pub(crate) mod search;
