//! Completion. A language does no I/O, so the folders that it completes an include from are listed here.

use std::path::{Path, PathBuf};

use lanescope_driver::editor::{Completions, Kind};
use lanescope_driver::{Database, disk};

use crate::context::Context;

pub fn complete(db: &Database, context: &Context, offset: u32) -> Option<Completions> {
    let entry = |path: PathBuf| {
        let kind = if path.is_dir() { Kind::Folder } else { Kind::File };
        Some((path.file_name()?.to_str()?.to_owned(), kind))
    };
    let list = |folder: &Path| disk::list(folder).into_iter().filter_map(entry).collect();
    context.shader.editor().complete(db, context.file, offset, &list)
}
