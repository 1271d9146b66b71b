//! Which shaders are known to be stages of one program. Only the application knows for certain.

use std::path::{Path, PathBuf};

use lanescope_glsl::{stage_from_path, stage_from_word};
use lanescope_source::File;

use crate::database::Database;
use crate::project::Project;

#[derive(Clone, Debug, PartialEq, Eq, Hash, salsa::SalsaValue)]
pub enum Program {
    /// A folder and a name without its stage, which `sky.vert`, `sky_fs.glsl` and `sky.frag.glsl` share.
    Named(PathBuf),
    /// A project file, and the number of one of its `[[pipeline]]`s.
    Listed(File, usize),
}

/// The program that a file's name makes it a stage of. It may be the only one.
pub(super) fn named_program(path: &Path) -> Program {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    // `mesh.vert` is named for what it draws, and `vertex.glsl` for its stage.
    let tells_stage = |word: &str| {
        stage_from_word(word).is_some_and(|its| stage_from_path(path).is_none_or(|own| own == its))
    };
    let is_stem = |word: &&str| !tells_stage(word) && !["glsl", "essl", "shader", "txt"].contains(word);
    let stem: Vec<_> = name.split(['.', '_', '-']).filter(is_stem).collect();
    Program::Named(path.with_file_name(stem.join("_") + ".*"))
}

/// The `[[pipeline]]`s that list a file, each with its number and its paths.
pub(super) fn pipelines_with<'a>(
    db: &Database,
    project: Option<&'a Project>,
    path: &Path,
) -> impl Iterator<Item = (usize, &'a [PathBuf])> {
    let is_it =
        move |listed: &PathBuf| listed.file_name() == path.file_name() && db.canonical_path(listed) == path;
    let all = project.into_iter().flat_map(|project| project.pipelines.iter().map(Vec::as_slice).enumerate());
    all.filter(move |(_, files)| files.iter().any(is_it))
}

/// The programs that a shader is a stage of, by its name and then by its project.
pub fn programs_of(db: &Database, project: Option<&Project>, path: &Path) -> Vec<Program> {
    let listed = pipelines_with(db, project, path)
        .filter_map(|(number, _)| Some(Program::Listed(project?.file, number)));
    std::iter::once(named_program(path)).chain(listed).collect()
}
