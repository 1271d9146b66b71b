//! The files of a unit, as far as its includes and imports show them. No compiler runs for this.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanescope_foreign::outside::normalize;
use lanescope_foreign::{Outline, Source};
use lanescope_language::{LoadFile, Unit};
use lanescope_source::{Contents, Db, File, Location, has_suffix};
use rustc_hash::{FxHashMap, FxHashSet};

use super::kind::Kind;

/// Links can give one file any number of paths. It is taken under no more than so many.
const MAX_PATHS_OF_A_FILE: usize = 8;

#[salsa::tracked(no_eq)]
pub(crate) fn outline(db: &dyn Db, file: File) -> Arc<Outline> {
    Outline::of(file.text(db).into(), has_suffix(file.path(db), &["wgsl"])).into()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Found {
    pub file: File,
    /// As the includes that lead to it spell it.
    path: PathBuf,
    /// The first of those, if it is in the root.
    pub via: Option<Location>,
}

impl Found {
    pub(super) fn source(&self, db: &dyn Db) -> Source {
        Source { path: self.path.clone(), outline: outline(db, self.file).clone() }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// The root, any preamble, and then each file that an include could find. The compiler has its own order of search,
/// so every candidate counts.
pub(super) fn find(db: &dyn Db, unit: Unit, load: LoadFile<'_>) -> Vec<Found> {
    let (root, options) = (unit.root(db), unit.options(db));
    let given = [root].into_iter().chain(options.preamble.as_deref().map(load));
    let mut found: Vec<_> =
        given.map(|file| Found { file, path: file.path(db).to_owned(), via: None }).collect();
    let mut seen: FxHashSet<_> = found.iter().map(|it| it.path.clone()).collect();
    let (mut counts, mut next) = (FxHashMap::<File, usize>::default(), 0);
    while let Some(includer) = found.get(next).filter(|_| Kind::of(db, unit) != Kind::Wgsl).cloned() {
        let includes = outline(db, includer.file).includes().into_iter();
        let mut names: Vec<_> = includes
            .flat_map(|it| it.names.into_iter().map(move |name| (name, Some(it.range.clone()))))
            .collect();
        let quoted =
            options.defines.iter().filter_map(|(_, value)| value.strip_prefix('"')?.strip_suffix('"'));
        names.extend(quoted.map(|name| (name.to_owned(), None)));
        let own = (folder_of(includer.file.path(db)), folder_of(&includer.path));
        let others =
            [folder_of(root.path(db))].into_iter().chain(options.include_dirs.iter().map(PathBuf::as_path));
        let folders = Vec::from_iter([own].into_iter().chain(others.map(|folder| (folder, folder))));
        for ((name, range), (real, spelled)) in
            names.iter().flat_map(|name| folders.iter().map(move |folder| (name, folder)))
        {
            let (file, path) = (load(&real.join(name)), spelled.join(name));
            let count = counts.entry(file).or_default();
            if matches!(file.contents(db), Contents::Text(_))
                && *count < MAX_PATHS_OF_A_FILE
                && seen.insert(normalize(&path))
            {
                let here =
                    range.clone().map(|range| Location { file: root, start: range.start, end: range.end });
                found.push(Found { file, path, via: if next == 0 { here } else { includer.via } });
                *count += 1;
            }
        }
        next += 1;
    }
    found
}

#[salsa::tracked(returns(deref))]
pub(super) fn found(db: &dyn Db, unit: Unit) -> Vec<Found> {
    find(db, unit, &|path| db.loaded_file(path))
}

/// All but the root, each once.
#[salsa::tracked(returns(deref))]
pub(super) fn included(db: &dyn Db, unit: Unit) -> Vec<File> {
    let mut seen = FxHashSet::from_iter([unit.root(db)]);
    found(db, unit).iter().map(|it| it.file).filter(|&file| seen.insert(file)).collect()
}
