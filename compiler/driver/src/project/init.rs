//! Drafts a project file from the shaders in a folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use lanescope_glsl::{self as glsl, UnitOptions, editor};
use lanescope_ir::TargetEnv;
use lanescope_source::Db;

use super::discover::{glsl_under, is_shader};
use crate::database::Database;

/// The text of a `lanescope.toml` for `root`, and how many shaders it covers.
pub fn draft(db: &Database, root: &Path) -> (String, usize) {
    let files = glsl_under(root);
    let include_dirs = include_dirs(db, &files);
    let options =
        UnitOptions { include_dirs: include_dirs.iter().cloned().collect(), ..UnitOptions::default() };
    let unit = |path: &PathBuf| db.unit(db.file(path), &options);
    let included: BTreeSet<_> = files
        .iter()
        .flat_map(|path| glsl::included_files(db, unit(path)))
        .map(|file| file.path(db))
        .collect();
    // A file whose name gives no stage is a shader if it has a `main`, and nothing includes it.
    let (named, mut unnamed): (Vec<_>, Vec<_>) = files.iter().partition(|path| is_shader(None, path));
    unnamed.retain(|path| {
        !included.contains(path.as_path()) && glsl::definition(db, unit(path), "main").is_some()
    });
    let count = named.len() + unnamed.len();
    let for_opengl = named
        .iter()
        .chain(&unnamed)
        .filter(|path| glsl::target_env(db, unit(path)) == Some(TargetEnv::OpenGl))
        .count();

    let relative = |path: &Path| {
        path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    };
    let mut text = String::from(if 2 * for_opengl > count {
        "target-env = \"opengl\"\n"
    } else {
        "# target-env = \"vulkan1.3\"\n"
    });
    let folders =
        include_dirs.iter().map(|folder| if folder == root { ".".into() } else { relative(folder) });
    text += &format!("include = {}\ndefines = {{}}\n", toml::Value::from(folders.collect::<Vec<_>>()));
    if !unnamed.is_empty() {
        let patterns = unnamed
            .iter()
            .map(|path| format!("    {},\n", toml::Value::from(globset::escape(&relative(path)))));
        text += &format!(
            "\n# Their names give no stage, so it comes from their code.\n[[shader]]\nfiles = [\n{}]\n",
            patterns.collect::<String>()
        );
    }
    (text + "\n[build]\non-save = true\ntargets = [\"spirv\"]\nout-dir = \"build\"\n", count)
}

/// The folders in which the headers are that are not beside their includers.
fn include_dirs(db: &Database, files: &[PathBuf]) -> BTreeSet<PathBuf> {
    let mut folders = BTreeSet::<PathBuf>::new();
    for includer in files {
        for name in editor::included_names(db, db.file(includer)).map(Path::new) {
            let mut known = includer.parent().into_iter().chain(folders.iter().map(PathBuf::as_path));
            if !known.any(|folder| folder.join(name).is_file()) {
                let header = files.iter().find(|header| header.ends_with(name));
                folders.extend(
                    header
                        .and_then(|header| header.ancestors().nth(name.components().count()))
                        .map(Path::to_owned),
                );
            }
        }
    }
    folders
}
