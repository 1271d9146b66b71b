//! A temporary folder for what a client can open only as a file: views, and the declarations that lanescope itself
//! puts before a shader.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

use tempfile::TempDir;

/// The folder for copies of lanescope's own files.
const COPIES: &str = "lanescope-generated";

pub(super) fn is_copy_of_generated(path: &Path) -> bool {
    path.iter().any(|part| part == COPIES)
}

/// The folder is made on first use. Clones share it.
#[derive(Clone, Default)]
pub(super) struct Scratch(Arc<Mutex<Option<TempDir>>>);

impl Scratch {
    pub(super) fn folder(&self) -> io::Result<PathBuf> {
        Ok(match &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            Some(folder) => folder.path().into(),
            none => none.insert(tempfile::tempdir()?).path().into(),
        })
    }

    pub(super) fn remove(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// A read-only file with this text, which ends in the same name as `path`.
    pub(super) fn copy(&self, path: &Path, text: &str) -> io::Result<PathBuf> {
        let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(text);
        let folder = self.folder()?.join(COPIES).join(format!("{digest:016x}"));
        let copy = folder.join(path.file_name().unwrap_or_default());
        if !copy.exists() {
            fs::create_dir_all(folder)?;
            lanescope_driver::write_atomically(&copy, text.as_bytes())?;
            let mut permissions = copy.metadata()?.permissions();
            permissions.set_readonly(true);
            fs::set_permissions(&copy, permissions)?;
        }
        Ok(copy)
    }
}
