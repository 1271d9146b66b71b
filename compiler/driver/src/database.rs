//! The salsa database. A clone is a snapshot, and a change waits until all snapshots are dropped.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use lanescope_glsl::{Unit, UnitOptions};
use lanescope_source::{Contents, Db, File, Files};
use rustc_hash::FxHashMap;
use salsa::Setter;

#[salsa::db]
#[derive(Clone, Default)]
pub struct Database {
    storage: salsa::Storage<Self>,
    files: Files,
    units: Arc<Mutex<FxHashMap<(File, UnitOptions), Unit>>>,
    pub(crate) good_projects: Arc<Mutex<FxHashMap<File, Arc<crate::project::Project>>>>,
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn file(&self, path: &Path) -> File {
        self.files.get_or_load(self, path, || Contents::read(path))
    }
}

impl Database {
    /// Replaces a file's contents, which cancels the queries of every snapshot. Returns whether they differ.
    pub fn set_contents(&mut self, path: &Path, contents: Contents) -> bool {
        let file = self.files.get_or_load(self, path, || Contents::Missing);
        let differs = *file.contents(self) != contents;
        if differs {
            file.set_contents(self).to(contents);
        }
        differs
    }

    /// Reads again each known file that `is_held` does not claim. Returns whether any has changed.
    pub fn reload(&mut self, is_held: impl Fn(&Path) -> bool) -> bool {
        let paths: Vec<_> = self.files.all().iter().map(|file| file.path(self).to_owned()).collect();
        let on_disk = paths.iter().filter(|path| !is_held(path));
        on_disk.fold(false, |changed, path| self.set_contents(path, Contents::read(path)) | changed)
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
