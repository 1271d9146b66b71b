//! Paths as the user gave them, which outputs carry so that they are the same on every machine.

use std::path::{Component, Path, PathBuf};

use crate::disk::real_folder;

/// With `/` between its names, which Windows takes too.
pub fn with_slashes(path: &Path) -> PathBuf {
    if cfg!(windows) { path.to_string_lossy().replace('\\', "/").into() } else { path.to_owned() }
}

/// Real folders, each with how it was given. The first that suits a path best is used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Spellings(Vec<(PathBuf, PathBuf)>);

impl Spellings {
    pub fn of_folders<'a>(given: impl IntoIterator<Item = &'a Path>) -> Spellings {
        Spellings(given.into_iter().map(|folder| (real_folder(folder), folder.to_owned())).collect())
    }

    /// Paths from a folder that nobody gave, such as a project's.
    pub fn relative_to(real: &Path) -> Spellings {
        Spellings(vec![(real.to_owned(), PathBuf::new())])
    }

    /// Spells a canonical path from the nearest of the folders. Any other path came from a `#line`, and stays.
    pub fn spell(&self, path: &Path) -> PathBuf {
        let ways = self.0.iter().filter_map(|(real, given)| Some((given, pathdiff::diff_paths(path, real)?)));
        let length = |way: &Path| {
            (way.components().filter(|it| *it == Component::ParentDir).count(), way.components().count())
        };
        let nearest = ways.filter(|_| path.is_absolute()).min_by_key(|(_, way)| length(way));
        nearest.map_or_else(|| path.to_owned(), |(given, way)| with_slashes(&given.join(way)))
    }
}
