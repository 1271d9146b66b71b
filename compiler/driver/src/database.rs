//! The salsa database. A clone is a snapshot, and a change waits until all snapshots are dropped.
//!
//! All that is known of the disk is an input: files, where folders lead, and what they list. Only the methods of
//! [`Database`] load them. A query gets a [`Db`], which can just look up what has been loaded.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanescope_language::{Unit, UnitOptions};
use lanescope_source::{Contents, Db, File};
use rustc_hash::{FxBuildHasher, FxHashMap};
use salsa::{Database as _, Setter};

use crate::disk::{self, Stamp};

/// Where one spelling of a folder's path leads. It is an input so that a link which changes has its users redone.
#[salsa::input]
struct Folder {
    #[returns(deref)]
    real_path: PathBuf,
}

/// The paths in a real folder, in order.
#[salsa::input]
pub(crate) struct Listing {
    #[returns(deref)]
    pub paths: Vec<PathBuf>,
}

/// The inputs by path, which all snapshots share. Each has a note of what was last seen on disk, so that a
/// [`DiskScanner`] needs no snapshot.
#[derive(Default)]
struct Inputs {
    folders: FxHashMap<PathBuf, (Folder, PathBuf)>,
    files: FxHashMap<PathBuf, (File, Stamp)>,
    listings: FxHashMap<PathBuf, Listing>,
    /// The contents that stand in for the disk's, by real path and then by the path that they were given for.
    buffers: BTreeMap<PathBuf, BTreeMap<PathBuf, Contents>>,
}

/// A unit, and the count of changes at which its files were last loaded.
type Units = FxHashMap<(File, UnitOptions), (Unit, Option<u64>)>;

#[salsa::db]
#[derive(Clone, Default)]
pub struct Database {
    storage: salsa::Storage<Self>,
    inputs: Arc<Mutex<Inputs>>,
    units: Arc<Mutex<Units>>,
    /// The text that each project file had when it last had no error.
    good_projects: Arc<Mutex<FxHashMap<PathBuf, Arc<str>>>>,
    /// How often an input has been changed.
    changes: u64,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A path as its folder and its name. One that ends in `..` is all folder.
fn split(path: &Path) -> (&Path, &Path) {
    path.parent().zip(path.file_name().map(Path::new)).unwrap_or((path, Path::new("")))
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn loaded_file(&self, path: &Path) -> File {
        let (folder, name) = split(path);
        let folder = lock(&self.inputs).folders.get(folder).map(|&(folder, _)| folder);
        let canonical = folder.map(|folder| folder.real_path(self).join(name));
        let known = canonical.and_then(|path| Some(lock(&self.inputs).files.get(&path)?.0));
        known.unwrap_or_else(|| {
            // A language's `load_files` has missed it. Saying so is better than a false "not found".
            tracing::error!(path = %path.display(), "a query asked for a file that was not loaded");
            self.report_untracked_read();
            let reason = "lanescope did not load it, which is a fault in lanescope";
            File::new(self, path.to_owned(), path.to_owned(), Contents::Unreadable(reason.into()))
        })
    }
}

impl Inputs {
    /// A path's own buffer goes before one of the same file under another name.
    fn buffer(&self, path: &Path, real: &Path) -> Option<Contents> {
        let given = self.buffers.get(real).and_then(|all| all.get(path).or(all.values().next())).cloned();
        given.or_else(|| disk::standard_input_at(path))
    }
}

/// The folder that generated files seem to be in.
const GENERATED: &str = "(lanescope)";

/// Whether a file is one of lanescope's own, which is on no disk.
pub fn is_generated(path: &Path) -> bool {
    path.iter().any(|part| part == GENERATED)
}

impl Database {
    /// The one spelling of a file's path, as [`disk::canonical_path`] gave it when its folder was last looked at.
    pub fn canonical_path(&self, path: &Path) -> PathBuf {
        let (folder, name) = split(path);
        let mut inputs = lock(&self.inputs);
        if let Some((_, real)) = inputs.folders.get(folder) {
            return real.join(name);
        }
        let real = disk::real_folder(folder);
        inputs.folders.insert(folder.to_owned(), (Folder::new(self, real.clone()), real.clone()));
        real.join(name)
    }

    /// The file that a path leads to, which is read on first use.
    pub fn file(&self, path: &Path) -> File {
        let path = self.canonical_path(path);
        let mut inputs = lock(&self.inputs);
        if let Some(&(file, _)) = inputs.files.get(&path) {
            return file;
        }
        let stamp = Stamp::of(&path);
        let real = stamp.real_path(&path);
        let contents = inputs.buffer(&path, &real).unwrap_or_else(|| stamp.read(&path));
        let file = File::new(self, path.clone(), real, contents);
        inputs.files.insert(path, (file, stamp));
        file
    }

    pub(crate) fn has_file(&self, path: &Path) -> bool {
        *self.file(path).contents(self) != Contents::Missing
    }

    /// The path of a file that is on no disk, and has this text. The text decides the path, so no input changes.
    pub(crate) fn generate(&self, name: &str, text: &str) -> PathBuf {
        let folder = format!("/{GENERATED}/{:016x}", FxBuildHasher.hash_one(text));
        let path =
            self.canonical_path(&Path::new(&folder).join(format!("{}.glsl", name.replace(['/', '\\'], "_"))));
        let new = || BTreeMap::from([(path.clone(), Contents::from_text(text))]);
        lock(&self.inputs).buffers.entry(path.clone()).or_insert_with(new);
        path
    }

    /// What is in the folder of a file, which is listed on first use.
    pub(crate) fn listing_around(&self, file: File) -> Listing {
        let folder = split(file.path(self)).0.to_owned();
        let list = |folder: &PathBuf| Listing::new(self, disk::list(folder));
        *lock(&self.inputs).listings.entry(folder).or_insert_with_key(list)
    }

    /// The unit of a root and its options. Inputs are never freed, so there is just one. `load_files` is called
    /// for it unless that has been done since the last change.
    pub(crate) fn unit(&self, root: File, options: &UnitOptions, load_files: impl FnOnce(Unit)) -> Unit {
        let key = (root, options.clone());
        let new = || (Unit::new(self, root, options.clone()), None);
        let (unit, loaded_at) = *lock(&self.units).entry(key.clone()).or_insert_with(new);
        if loaded_at != Some(self.changes) {
            load_files(unit);
            lock(&self.units).insert(key, (unit, Some(self.changes)));
        }
        unit
    }

    pub(crate) fn good_projects(&self) -> MutexGuard<'_, FxHashMap<PathBuf, Arc<str>>> {
        lock(&self.good_projects)
    }

    /// Has these contents stand in for a file, under each of its names, until [`Self::release`].
    pub fn set_contents(&mut self, path: &Path, contents: Contents) {
        let file = self.file(path);
        let (path, real) = (file.path(self).to_owned(), file.real_path(self).to_owned());
        lock(&self.inputs).buffers.entry(real.clone()).or_default().insert(path, contents);
        self.update_all_names(&real);
    }

    /// Leaves a file to the disk again. `path` is canonical, or was when the contents were set. Returns whether
    /// that changes the file.
    pub fn release(&mut self, path: &Path) -> bool {
        let Some(&(file, _)) = lock(&self.inputs).files.get(path) else { return false };
        let real = file.real_path(self).to_owned();
        lock(&self.inputs).buffers.get_mut(&real).and_then(|all| all.remove(path));
        self.update_all_names(&real)
    }

    fn update_all_names(&mut self, real: &Path) -> bool {
        let is_a_name = |file: &File| file.real_path(self) == real;
        let names: Vec<_> =
            lock(&self.inputs).files.values().map(|known| known.0).filter(is_a_name).collect();
        names.into_iter().fold(false, |changed, name| self.update(name, disk::read) | changed)
    }

    /// Gives a file its buffer, or else what is on disk. Returns whether that is a change, which cancels the
    /// queries of every snapshot.
    fn update(&mut self, file: File, on_disk: impl FnOnce(&Path) -> Contents) -> bool {
        let buffer = lock(&self.inputs).buffer(file.path(self), file.real_path(self));
        let contents = buffer.unwrap_or_else(|| on_disk(file.path(self)));
        let differs = *file.contents(self) != contents;
        if differs {
            file.set_contents(self).to(contents);
            self.changes += 1;
        }
        differs
    }

    pub fn disk_scanner(&self) -> DiskScanner {
        DiskScanner(self.inputs.clone())
    }

    /// Takes in what a scan has found. Returns whether any input has changed.
    pub fn apply(&mut self, found: DiskChanges) -> bool {
        let before = self.changes;
        for (spelling, folder, real) in found.folders {
            folder.set_real_path(self).to(real.clone());
            lock(&self.inputs).folders.insert(spelling, (folder, real));
            self.changes += 1;
        }
        for (listing, paths) in found.listings {
            if listing.paths(self) != paths {
                listing.set_paths(self).to(paths);
                self.changes += 1;
            }
        }
        // Every buffer has to be under its new real path before any file looks for one.
        let mut rebuffered = Vec::new();
        for ReadFile { file, stamp, real_path, .. } in &found.files {
            let (path, old) = (file.path(self).to_owned(), file.real_path(self).to_owned());
            lock(&self.inputs).files.insert(path.clone(), (*file, *stamp));
            if old != *real_path {
                file.set_real_path(self).to(real_path.clone());
                self.changes += 1;
                let buffers = &mut lock(&self.inputs).buffers;
                if let Some(buffer) = buffers.get_mut(&old).and_then(|all| all.remove(&path)) {
                    buffers.entry(real_path.clone()).or_default().insert(path, buffer);
                    rebuffered.extend([old, real_path.clone()]);
                }
            }
        }
        for ReadFile { file, contents, .. } in found.files {
            self.update(file, |_| contents);
        }
        for real in rebuffered {
            self.update_all_names(&real);
        }
        self.changes != before
    }

    /// A database of its own with the same buffers, which has yet to read anything from the disk.
    pub fn afresh(&self) -> Database {
        let inputs = Inputs { buffers: lock(&self.inputs).buffers.clone(), ..Inputs::default() };
        Database { inputs: Arc::new(inputs.into()), ..Database::default() }
    }

    /// Keeps the inputs, and forgets all that was computed from them, which salsa itself never frees. It cancels the
    /// queries of every snapshot, and no scan may be under way. Returns the old database, which is slow to drop.
    pub fn forget_results(&mut self) -> Database {
        self.trigger_cancellation();
        let new = Database { good_projects: self.good_projects.clone(), ..self.afresh() };
        let old = std::mem::replace(self, new);
        {
            let (known, mut inputs) = (lock(&old.inputs), lock(&self.inputs));
            for (spelling, (_, real)) in &known.folders {
                inputs.folders.insert(spelling.clone(), (Folder::new(self, real.clone()), real.clone()));
            }
            for (path, &(file, stamp)) in &known.files {
                let copy = File::new(
                    self,
                    path.clone(),
                    file.real_path(&old).to_owned(),
                    file.contents(&old).clone(),
                );
                inputs.files.insert(path.clone(), (copy, stamp));
            }
            for (folder, listing) in &known.listings {
                inputs.listings.insert(folder.clone(), Listing::new(self, listing.paths(&old).to_vec()));
            }
        }
        old
    }

    /// Runs `query` on a snapshot. `None` means that a change cancelled it.
    pub fn unless_cancelled<T>(self, query: impl FnOnce(&Database) -> T) -> Option<T> {
        salsa::Cancelled::catch(std::panic::AssertUnwindSafe(|| query(&self))).ok()
    }

    /// A database that tells `observe` of each query that it executes.
    #[cfg(test)]
    pub(crate) fn observed(observe: impl Fn(salsa::DatabaseKeyIndex) + Send + Sync + 'static) -> Database {
        let on_event = move |event: salsa::Event| {
            if let salsa::EventKind::WillExecute { database_key } = event.kind {
                observe(database_key);
            }
        };
        Database { storage: salsa::Storage::new(Some(Box::new(on_event))), ..Database::default() }
    }
}

/// Looks for what has changed on disk. It is no snapshot, so no edit waits for it.
pub struct DiskScanner(Arc<Mutex<Inputs>>);

/// What a scan has found, for [`Database::apply`].
pub struct DiskChanges {
    /// Those that lead elsewhere by now: the spelling, the input and the new real path.
    folders: Vec<(PathBuf, Folder, PathBuf)>,
    listings: Vec<(Listing, Vec<PathBuf>)>,
    /// Those whose stamps do not prove them unchanged.
    files: Vec<ReadFile>,
}

struct ReadFile {
    file: File,
    stamp: Stamp,
    real_path: PathBuf,
    contents: Contents,
}

impl DiskScanner {
    /// Reads a file again only if its size, its inode or its time of change is new.
    pub fn scan(self) -> DiskChanges {
        let (folders, files, listings) = {
            let inputs = lock(&self.0);
            (inputs.folders.clone(), inputs.files.clone(), inputs.listings.clone())
        };
        let moved = |(spelling, (folder, old)): (PathBuf, _)| {
            let real = disk::real_folder(&spelling);
            (real != old).then_some((spelling, folder, real))
        };
        let read = |(path, (file, old)): (PathBuf, _)| {
            let stamp = Stamp::of(&path);
            (!stamp.proves_unchanged_since(old)).then(|| ReadFile {
                file,
                stamp,
                real_path: stamp.real_path(&path),
                contents: stamp.read(&path),
            })
        };
        let known = files.len();
        let changes = DiskChanges {
            folders: folders.into_iter().filter_map(moved).collect(),
            listings: listings.into_iter().map(|(folder, listing)| (listing, disk::list(&folder))).collect(),
            files: files.into_iter().filter_map(read).collect(),
        };
        tracing::debug!(known, read = changes.files.len(), "scanned the disk");
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::{Database, Path};

    /// The crate's manifest is older than its build, and so has a stamp that can be trusted.
    #[test]
    fn a_scan_does_not_read_a_file_whose_stamp_is_the_same() {
        let (db, folder) = (Database::default(), Path::new(env!("CARGO_MANIFEST_DIR")));
        assert!(db.file(&folder.join("Cargo.toml")).text(&db).contains("lanescope-driver"));
        db.file(&folder.join("absent.h"));
        assert!(db.disk_scanner().scan().files.is_empty());
    }
}
