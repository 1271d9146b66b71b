//! Files as salsa inputs. Nothing here touches the disk.
//!
//! A [`File`] is an id for one name in one real folder, present or not, so that a missing include is a
//! dependency like any other. A link to a file has an id of its own, since the name gives the stage and its
//! folder is where includes are looked for. Inputs keep salsa's lowest durability: a higher one stops it
//! from reclaiming what old edits interned.

use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The largest file that is read.
pub const MAX_FILE_BYTES: usize = 32 << 20;

/// What a query can see. It has no way to the disk: the driver loads a shader's files before it asks about it.
#[salsa::db]
pub trait Db: salsa::Database {
    /// The file that a path leads to, which has been loaded under this same spelling of its folder.
    fn loaded_file(&self, path: &Path) -> File;
}

#[salsa::input(debug)]
pub struct File {
    /// Its folder with links and `..` resolved, and then its own name.
    #[returns(deref)]
    pub path: PathBuf,
    /// Where that name leads if it is a link. This is the same for all the names of one file.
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

    /// What a new line in the file should end with.
    pub fn line_break(self, db: &dyn Db) -> &'static str {
        if self.text(db).contains("\r\n") { "\r\n" } else { "\n" }
    }

    /// Whether two are one file, perhaps under different names.
    pub fn is_same(self, db: &dyn Db, other: File) -> bool {
        self == other || self.real_path(db) == other.real_path(db)
    }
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
    /// What a file with this name and these bytes holds.
    pub fn from_bytes(path: &Path, bytes: Vec<u8>) -> Contents {
        match bytes {
            _ if bytes.len() > MAX_FILE_BYTES => Contents::too_large(),
            _ if Contents::is_binary(path) => Contents::Binary(bytes.into()),
            _ => Contents::Text(encoding_rs::UTF_8.decode(&bytes).0.into()),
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
