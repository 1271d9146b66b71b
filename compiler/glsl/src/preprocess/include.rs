//! Which file an `#include` means. Wherever glslc finds one, this finds the same.
//!
//! An operand is never expanded, so every file that a unit could include is known from the text alone. That is
//! what lets [`follow_all`] load them before any query runs.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use lanescope_language::{LoadFile, Unit, UnitOptions};
use lanescope_source::{Contents, Db, File};

use super::written::written;

/// The file that an operand such as `"a.h"` or `<a.h>` names, or else a list of the folders that lack it.
pub(super) fn find(
    db: &dyn Db,
    options: &UnitOptions,
    includer: File,
    operand: &str,
    file_at: LoadFile<'_>,
) -> Result<File, String> {
    let mut folders: Vec<_> = options.include_dirs.iter().map(PathBuf::as_path).collect();
    // glslc never looks beside the includer for `<name>`, so doing that last cannot find another file.
    let rank = if operand.starts_with('<') { folders.len() } else { 0 };
    folders.splice(rank..rank, includer.path(db).parent());
    let name = operand.trim_matches(['"', '<', '>']).replace('\\', "/");
    // A slash first is the root of the shaders, in Minecraft's packs and `GL_ARB_shading_language_include`.
    let rooted = name.strip_prefix('/').map(|name| name.trim_start_matches('/'));
    if rooted.is_some() {
        folders = options
            .include_dirs
            .iter()
            .map(PathBuf::as_path)
            .chain(includer.path(db).ancestors().skip(1))
            .collect();
    }
    let libraries = options.framing.iter().flat_map(|framing| &framing.libraries);
    let paths = folders.iter().map(|folder| folder.join(rooted.unwrap_or(&name)));
    let paths = paths.chain(libraries.clone().map(|(folder, suffix)| folder.join(format!("{name}{suffix}"))));
    paths.map(|path| file_at(&path)).find(|file| !matches!(file.contents(db), Contents::Missing)).ok_or_else(
        || {
            let shown = |folder: &Path| match folder.to_string_lossy() {
                name if name.is_empty() => "`.`".into(),
                name => format!("`{name}`"),
            };
            folders
                .iter()
                .copied()
                .chain(libraries.map(|(folder, _)| &**folder))
                .map(shown)
                .collect::<Vec<_>>()
                .join(", ")
        },
    )
}

/// The operand of each of a file's `#include`s, in every branch of its `#if`s.
#[salsa::tracked(returns(deref))]
pub(crate) fn operands(db: &dyn Db, file: File) -> Vec<String> {
    // A header that no taken branch includes need not be lexed. A backslash could split the word.
    let text = file.text(db);
    if !text.contains("include") && !text.contains('\\') {
        return Vec::new();
    }
    let directives =
        written(db, file).filter(|run| run.directive() == Some("include") && run.tokens().len() > 2);
    directives.map(|directive| directive.text_from(2)).collect()
}

/// Follows the preamble and every `#include` in every branch, and gives the files that they find.
pub(crate) fn follow_all(db: &dyn Db, unit: Unit, file_at: LoadFile<'_>) -> Vec<File> {
    let options = unit.options(db);
    let mut files = IndexSet::from([unit.root(db)]);
    let prelude = options.framing.as_ref().and_then(|framing| framing.prelude.as_deref());
    files.extend(prelude.into_iter().chain(options.preamble.as_deref()).map(file_at));
    let mut next = 0;
    while let Some(&file) = files.get_index(next) {
        files.extend(operands(db, file).iter().flat_map(|operand| find(db, options, file, operand, file_at)));
        next += 1;
    }
    files.into_iter().skip(1).collect()
}

#[salsa::tracked(returns(deref))]
pub(crate) fn includable_files(db: &dyn Db, unit: Unit) -> Vec<File> {
    follow_all(db, unit, &|path| db.loaded_file(path))
}
