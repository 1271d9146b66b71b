//! Which shaders are known to be stages of one program. Only the application knows for certain.

use std::path::{Path, PathBuf};

use lanescope_glsl::editor::stage_from_word;
use lanescope_glsl::stage_from_path;
use lanescope_source::File;

use super::Project;

#[derive(Clone, Debug, PartialEq, Eq, Hash, salsa::SalsaValue)]
pub enum Program {
    /// A folder and a name without its stage, which `sky.vert`, `sky_fs.glsl` and `sky.frag.glsl` share.
    Named(PathBuf),
    /// A project file, and the number of one of its `[[pipeline]]`s.
    Listed(File, usize),
}

/// The programs that a shader is a stage of. It may be the only stage of the first.
pub fn programs_of(project: Option<&Project>, path: &Path) -> Vec<Program> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    // `mesh.vert` is named for what it draws, and `vertex.glsl` for its stage.
    let tells_stage = |word: &str| {
        stage_from_word(word).is_some_and(|its| stage_from_path(path).is_none_or(|own| own == its))
    };
    let is_stem = |word: &&str| !tells_stage(word) && !["glsl", "essl", "shader", "txt"].contains(word);
    let stem: Vec<_> = name.split(['.', '_', '-']).filter(is_stem).collect();
    let named = Program::Named(path.with_file_name(stem.join("_") + ".*"));
    let listed = project.into_iter().flat_map(|project| {
        let with_it =
            project.pipelines.iter().enumerate().filter(|(_, files)| files.iter().any(|it| it == path));
        with_it.map(|(number, _)| Program::Listed(project.file, number))
    });
    std::iter::once(named).chain(listed).collect()
}
