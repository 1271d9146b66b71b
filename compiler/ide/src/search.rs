//! Symbols throughout the workspace.

use std::cell::LazyCell;
use std::path::PathBuf;

use lanescope_driver::editor::Outline;
use lanescope_driver::{Contents, Database, UnitOptions, disk, project, shader_at};

use super::context::{Workspace, included_files};

const MAX_SYMBOLS: usize = 256;

/// The declarations whose names contain `query`, in any case.
pub fn symbols(db: &Database, workspace: &Workspace, query: &str) -> Vec<Outline> {
    let query = query.to_lowercase();
    let mut paths: Vec<_> = workspace
        .folders
        .iter()
        .flat_map(|folder| project::glsl_under(folder))
        .chain(workspace.open.clone())
        .collect();
    paths.sort();
    paths.dedup();
    // Only the files that could match become a part of the database.
    let may_match = |path: &&PathBuf| {
        workspace.open.contains(path)
            || matches!(disk::read(path), Contents::Text(text) if text.to_lowercase().contains(&query))
    };
    // A header with no sign of GLSL may be C, unless a shader includes it.
    let included = LazyCell::new(|| {
        let roots = paths.iter().filter(|path| !project::may_be_c(path));
        included_files(db, roots.flat_map(|root| workspace.context(db, root, root, None)).map(|it| it.shader))
    });
    let is_glsl = |path: &&PathBuf| {
        let text = workspace.open.contains(path).then(|| db.file(path).text(db));
        project::is_glsl(path, text) || included.contains(db.file(path).real_path(db))
    };
    let of_file = |path: &PathBuf| {
        let own = workspace
            .context(db, path, path, None)
            .map_or_else(|_| shader_at(db, path, &UnitOptions::default()), |it| it.shader);
        own.editor().outline(db, db.file(path)).unwrap_or_default()
    };
    let with_children = |mut symbol: Outline| {
        let children = std::mem::take(&mut symbol.children);
        [symbol].into_iter().chain(children)
    };
    let all = paths.iter().filter(may_match).filter(is_glsl).flat_map(of_file).flat_map(with_children);
    all.filter(|symbol| symbol.name.to_lowercase().contains(&query)).take(MAX_SYMBOLS).collect()
}
