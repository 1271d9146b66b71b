//! A database for tests: its files live in memory, and it logs the queries that it executes.

use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use lanescope_language::{Unit, UnitOptions};
use lanescope_source::{Contents, Db, File};
use rustc_hash::FxHashMap;
use salsa::{Database, DatabaseKeyIndex, Event, EventKind, Setter};

#[salsa::db]
#[derive(Clone)]
pub(crate) struct TestDb {
    storage: salsa::Storage<Self>,
    files: Arc<Mutex<FxHashMap<PathBuf, File>>>,
    log: Arc<Mutex<Vec<DatabaseKeyIndex>>>,
}

#[salsa::db]
impl Database for TestDb {}

#[salsa::db]
impl Db for TestDb {
    fn loaded_file(&self, path: &Path) -> File {
        // Every folder exists here, and there are no links.
        let step = |mut real: PathBuf, component| {
            if component != Component::ParentDir || !real.pop() {
                real.push(component);
            }
            real
        };
        let path = path.components().filter(|&it| it != Component::CurDir).fold(PathBuf::new(), step);
        let missing = |path: &PathBuf| File::new(self, path.clone(), path.clone(), Contents::Missing);
        *self.files.lock().unwrap().entry(path).or_insert_with_key(missing)
    }
}

impl TestDb {
    /// A database of `(path, text)` files, and the unit whose root is the first.
    pub(crate) fn unit(files: &[(&str, &str)]) -> (TestDb, Unit) {
        TestDb::unit_with(files, UnitOptions::default())
    }

    pub(crate) fn unit_with(files: &[(&str, &str)], options: UnitOptions) -> (TestDb, Unit) {
        let log = Arc::<Mutex<Vec<_>>>::default();
        let sink = log.clone();
        let record = move |event: Event| {
            if let EventKind::WillExecute { database_key } = event.kind {
                sink.lock().unwrap().push(database_key);
            }
        };
        let mut db =
            TestDb { storage: salsa::Storage::new(Some(Box::new(record))), files: Arc::default(), log };
        for (path, text) in files {
            db.write(path, text);
        }
        let unit = Unit::new(&db, db.loaded_file(Path::new(files[0].0)), options);
        (db, unit)
    }

    /// Creates or replaces a file.
    pub(crate) fn write(&mut self, path: &str, text: &str) {
        self.loaded_file(Path::new(path)).set_contents(self).to(Contents::from_text(text));
    }

    /// Replaces the first `old` in a file, which must have one.
    pub(crate) fn edit(&mut self, path: &str, old: &str, new: &str) {
        let text = self.loaded_file(Path::new(path)).text(self);
        assert!(text.contains(old), "`{old}` is not in {path}");
        self.write(path, &text.replacen(old, new, 1));
    }

    /// Each query executed since the last call, with its argument, in order.
    pub(crate) fn take_keys(&self) -> Vec<DatabaseKeyIndex> {
        std::mem::take(&mut *self.log.lock().unwrap())
    }

    /// The name of each query executed since the last call, in order.
    pub(crate) fn take_log(&self) -> Vec<String> {
        self.take_keys()
            .iter()
            .map(|key| self.ingredient_debug_name(key.ingredient_index()).into_owned())
            .collect()
    }
}
