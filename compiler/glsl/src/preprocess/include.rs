//! Which file an `#include` means. Wherever glslc finds one, this finds the same.

use std::path::{Component, Path, PathBuf};

use indexmap::IndexSet;
use lanescope_source::{Contents, Db, File};

use super::written::written;
use crate::unit::{Unit, UnitOptions};

/// The file that an operand such as `"a.h"` or `<a.h>` names, or else a list of the folders that lack it.
pub(super) fn find(
    db: &dyn Db,
    options: &UnitOptions,
    includer: File,
    operand: &str,
) -> Result<File, String> {
    let mut folders: Vec<_> = options.include_dirs.iter().map(PathBuf::as_path).collect();
    // glslc never looks beside the includer for `<name>`, so doing that last cannot find another file.
    let rank = if operand.starts_with('<') { folders.len() } else { 0 };
    folders.splice(rank..rank, includer.path(db).parent());
    let name = operand.trim_matches(['"', '<', '>']).replace('\\', "/");
    let mut candidates = folders.iter().map(|folder| file_at(db, &folder.join(&name)));
    candidates.find(|file| !matches!(file.contents(db), Contents::Missing)).ok_or_else(|| {
        let shown = |folder: &&Path| match folder.to_string_lossy() {
            name if name.is_empty() => "`.`".into(),
            name => format!("`{name}`"),
        };
        folders.iter().map(shown).collect::<Vec<_>>().join(", ")
    })
}

/// The file at a path, named without `.` and `..`. After a link, `..` is the parent of where the link leads.
///
/// The file system is asked through inputs, so that a link which is changed has the shader read again.
pub(super) fn file_at(db: &dyn Db, path: &Path) -> File {
    let mut resolved = PathBuf::new();
    for component in path.components().filter(|&component| component != Component::CurDir) {
        if component != Component::ParentDir {
            resolved.push(component);
            continue;
        }
        let real = db.file(&resolved.join(component)).real_path(db);
        // The user's own spelling is kept where it means the same folder.
        resolved =
            resolved.parent().filter(|above| db.file(above).real_path(db) == real).unwrap_or(real).into();
    }
    db.file(&resolved)
}

/// The operand of each of a file's `#include`s, in every branch of its `#if`s.
pub(crate) fn operands(db: &dyn Db, file: File) -> impl Iterator<Item = &str> {
    let directives =
        written(db, file).filter(|run| run.directive() == Some("include") && run.tokens().len() > 2);
    directives.map(move |run| &file.text(db)[run.location(2).start as usize..run.extent().end as usize])
}

/// The files that a unit would have if it took every branch of every `#if`, with the root first.
#[salsa::tracked]
pub fn reachable_files(db: &dyn Db, unit: Unit) -> Vec<File> {
    let options = unit.options(db);
    let mut files = IndexSet::from([unit.root(db)]);
    files.extend(options.preamble.as_ref().map(|path| file_at(db, path)));
    // Links to folders can give one file endless names. What it includes is the same from each folder.
    let (mut searched, mut next) = (IndexSet::new(), 0);
    while let Some(&file) = files.get_index(next) {
        let folder = file.path(db).parent().map(|folder| db.file(folder).real_path(db));
        if searched.insert((folder, file.real_path(db))) {
            files.extend(operands(db, file).flat_map(|operand| find(db, options, file, operand)));
        }
        next += 1;
    }
    files.into_iter().collect()
}
