//! A project file comes with a cloned repository, so it must not be able to write outside its folder.

use std::path::{Component, Path, PathBuf};

use crate::disk::real_path;

/// A path as plain names below `root`, unless its text leads out of there.
pub(super) fn relative_to(root: &Path, path: &Path) -> Option<PathBuf> {
    let mut names = PathBuf::new();
    for component in path.strip_prefix(root).unwrap_or(path).components() {
        match component {
            Component::Normal(name) => names.push(name),
            Component::CurDir => {}
            Component::ParentDir if names.pop() => {}
            _ => return None,
        }
    }
    Some(names)
}

/// Whether a write to `output`, whose text is below `root`, lands there whatever links are on the way.
pub(crate) fn is_inside(root: &Path, output: &Path) -> bool {
    // What does not exist yet will be made as plain folders. A link that leads nowhere exists.
    let existing = output.ancestors().find(|path| path.symlink_metadata().is_ok());
    match (existing.map(real_path), real_path(root)) {
        (Some(Ok(existing)), Ok(root)) => existing.starts_with(root),
        _ => false,
    }
}
