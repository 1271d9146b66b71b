//! Files as salsa inputs.
//!
//! There is one [`File`] for each path that anyone asked about, present or not, so that a missing
//! include is a dependency like any other. Links give a file several paths, and each has its own input,
//! since the path decides where the file's own includes are looked for. Inputs keep salsa's lowest
//! durability: a higher one stops it from reclaiming what old edits interned.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

/// The largest file that is read.
pub const MAX_FILE_BYTES: usize = 32 << 20;

#[salsa::db]
pub trait Db: salsa::Database {
    /// The input for `path`, read from disk on first use.
    fn file(&self, path: &Path) -> File;
}

#[salsa::input(debug)]
pub struct File {
    #[returns(deref)]
    pub path: PathBuf,
    /// What [`real_path`] gives. It is the same for all the names of one file.
    #[returns(deref)]
    pub real_path: PathBuf,
    pub contents: Contents,
}

impl File {
    /// The file's text, which is empty if it has none.
    pub fn text(self, db: &dyn Db) -> &str {
        match self.contents(db) {
            Contents::Text(text) => text,
            Contents::Binary(_) | Contents::Missing | Contents::Unreadable(_) => "",
        }
    }

    /// Whether two are one file, perhaps under different names.
    pub fn is_same(self, db: &dyn Db, other: File) -> bool {
        self == other || self.real_path(db) == other.real_path(db)
    }
}

/// A path with its links and `..` resolved. The file need not exist, but if its folder does not, the path
/// stays as it is.
pub fn real_path(path: &Path) -> PathBuf {
    let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or_else(|| path.to_owned())
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    Text(Arc<str>),
    /// Of a `.spv` file.
    Binary(Arc<[u8]>),
    Missing,
    /// Holds the reason.
    Unreadable(String),
}

/// Whether a name ends in one of these, in either case.
pub fn has_suffix(path: &Path, suffixes: &[&str]) -> bool {
    path.extension().is_some_and(|own| suffixes.iter().any(|suffix| own.eq_ignore_ascii_case(suffix)))
}

impl Contents {
    pub fn read(path: &Path) -> Contents {
        Contents::read_start(path, MAX_FILE_BYTES + 1)
    }

    /// Reads no more than so many bytes.
    pub fn read_start(path: &Path, limit: usize) -> Contents {
        // A folder is no candidate for an include, and reading a pipe or a device may never end.
        if !path.is_file() {
            return Contents::Missing;
        }
        let read = || -> io::Result<Vec<u8>> {
            let mut bytes = Vec::new();
            std::fs::File::open(path)?.take(limit as u64).read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        match read() {
            Ok(bytes) if bytes.len() > MAX_FILE_BYTES => Contents::too_large(),
            Ok(bytes) if Contents::is_binary(path) => Contents::Binary(bytes.into()),
            Ok(bytes) => Contents::Text(encoding_rs::UTF_8.decode(&bytes).0.into()),
            Err(error) => Contents::Unreadable(error.to_string()),
        }
    }

    /// Whether a file is not text, so that an editor's copy of it is of no use.
    pub fn is_binary(path: &Path) -> bool {
        has_suffix(path, &["spv"])
    }

    /// An editor's copy of a file, under the same limit as one on disk.
    pub fn from_text(text: &str) -> Contents {
        if text.len() > MAX_FILE_BYTES { Contents::too_large() } else { Contents::Text(text.into()) }
    }

    fn too_large() -> Contents {
        Contents::Unreadable(format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20))
    }
}

/// The inputs of one database by path, shared among its snapshots.
#[derive(Clone, Default)]
pub struct Files(Arc<Mutex<FxHashMap<PathBuf, File>>>);

impl Files {
    /// The input for `path`. If there is none yet, `load` gives its real path and its contents.
    pub fn get_or_load(&self, db: &dyn Db, path: &Path, load: impl FnOnce() -> (PathBuf, Contents)) -> File {
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *files.entry(path.to_owned()).or_insert_with(|| {
            let (real_path, contents) = load();
            File::new(db, path.to_owned(), real_path, contents)
        })
    }

    /// Every input so far, in no particular order.
    pub fn all(&self) -> Vec<File> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).values().copied().collect()
    }
}
