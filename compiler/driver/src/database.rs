//! The salsa database. A clone is a snapshot, and a change waits until all snapshots are dropped.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanescope_glsl::{Unit, UnitOptions};
use lanescope_source::{Contents, Db, File, Files, real_path};
use rustc_hash::FxHashMap;
use salsa::Setter;

/// The contents that stand in for the disk's, by real path and then by the path that they were given for.
type Buffers = BTreeMap<PathBuf, BTreeMap<PathBuf, Contents>>;

#[salsa::db]
#[derive(Clone, Default)]
pub struct Database {
    storage: salsa::Storage<Self>,
    files: Files,
    buffers: Arc<Mutex<Buffers>>,
    units: Arc<Mutex<FxHashMap<(File, UnitOptions), Unit>>>,
    pub(crate) good_projects: Arc<Mutex<FxHashMap<File, Arc<crate::project::Project>>>>,
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn file(&self, path: &Path) -> File {
        self.files.get_or_load(self, path, || {
            let real = real_path(path);
            let contents = self.contents_at(path, &real);
            (real, contents)
        })
    }
}

impl Database {
    fn buffers(&self) -> MutexGuard<'_, Buffers> {
        self.buffers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A path's own buffer goes before one of the same file under another name, and that before the disk.
    fn contents_at(&self, path: &Path, real: &Path) -> Contents {
        let buffer = self.buffers().get(real).and_then(|all| all.get(path).or(all.values().next())).cloned();
        buffer.unwrap_or_else(|| Contents::read(path))
    }

    /// Returns whether the contents have changed, which cancels the queries of every snapshot.
    fn refresh(&mut self, file: File) -> bool {
        let contents = self.contents_at(file.path(self), file.real_path(self));
        let differs = *file.contents(self) != contents;
        if differs {
            file.set_contents(self).to(contents);
        }
        differs
    }

    /// Has these contents stand in for a file, under each of its names, until [`Self::release`].
    pub fn set_contents(&mut self, path: &Path, contents: Contents) {
        let own = self.files.get_or_load(self, path, || (real_path(path), contents.clone()));
        self.buffers().entry(own.real_path(self).to_owned()).or_default().insert(path.to_owned(), contents);
        self.refresh_all_names(own);
    }

    /// Leaves a file to the disk again. Returns whether that changes it.
    pub fn release(&mut self, path: &Path) -> bool {
        let own = self.file(path);
        self.buffers().get_mut(own.real_path(self)).and_then(|all| all.remove(path));
        self.refresh_all_names(own)
    }

    fn refresh_all_names(&mut self, own: File) -> bool {
        let names: Vec<_> = self.files.all().into_iter().filter(|file| file.is_same(self, own)).collect();
        names.into_iter().fold(false, |changed, file| self.refresh(file) | changed)
    }

    /// Catches up with the disk, where links may lead elsewhere by now. Returns whether any file has changed.
    pub fn reload(&mut self) -> bool {
        {
            let mut buffers = self.buffers();
            for (path, contents) in std::mem::take(&mut *buffers).into_values().flatten() {
                buffers.entry(real_path(&path)).or_default().insert(path, contents);
            }
        }
        self.files.all().into_iter().fold(false, |changed, file| {
            let real = real_path(file.path(self));
            let has_moved = real != file.real_path(self);
            if has_moved {
                file.set_real_path(self).to(real);
            }
            self.refresh(file) | has_moved | changed
        })
    }

    /// A database of its own with the same buffers, which has yet to read anything from the disk.
    pub fn afresh(&self) -> Database {
        Database { buffers: Arc::new(self.buffers().clone().into()), ..Database::default() }
    }

    /// Runs `query` on a snapshot. `None` means that a change cancelled it.
    pub fn unless_cancelled<T>(self, query: impl FnOnce(&Database) -> T) -> Option<T> {
        salsa::Cancelled::catch(std::panic::AssertUnwindSafe(|| query(&self))).ok()
    }

    /// Inputs are never freed, so there is one for each distinct root and options.
    pub(crate) fn unit(&self, root: File, options: &UnitOptions) -> Unit {
        let mut units = self.units.lock().unwrap_or_else(PoisonError::into_inner);
        *units.entry((root, options.clone())).or_insert_with(|| Unit::new(self, root, options.clone()))
    }
}
