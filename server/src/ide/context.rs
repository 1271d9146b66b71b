//! Which shader an open file is seen as, or as a part of.

use std::path::{Path, PathBuf};

use lanescope_driver::project::{self, Project};
use lanescope_driver::{Contents, Database, Db, File, Options, Report, Shader};

/// An open file within a shader: its own or, if it is a header, one that includes it.
pub(crate) struct Context {
    pub file: File,
    pub shader: Shader,
    pub options: Options,
    /// What is wrong with the project file, which is then ignored.
    pub project_error: Option<Report>,
}

impl Context {
    /// `root` is the shader's own file. With no variant named, the first is taken.
    pub(crate) fn new(
        db: &Database,
        path: &Path,
        root: &Path,
        variant: Option<&str>,
    ) -> Result<Context, String> {
        let project = Project::of_shader(db, root);
        let variants = project::variants(project.as_ref().ok().copied().flatten(), root, variant)?;
        let options = variants[0].options.clone();
        Ok(Context {
            file: db.file(path),
            shader: Shader::new(db, root, &options.source),
            options,
            project_error: project.err(),
        })
    }

    fn includes_its_file(&self, db: &Database) -> bool {
        self.shader.files(db).any(|file| file == self.file)
    }
}

/// Without a project, this many shaders near a header are tried as its includer.
const MAX_NEIGHBOURS: usize = 200;

/// The root of the shader to see a file in: itself, unless it is a header that a shader includes.
/// `likely` roots are tried first, and the disk is searched only if `may_search`.
pub(crate) fn root_of(db: &Database, path: &Path, likely: &[PathBuf], may_search: bool) -> PathBuf {
    let project = Project::of_shader(db, path).ok().flatten();
    if project::is_shader(project, path) || Contents::is_binary(path) {
        return path.to_owned();
    }
    let includes = |root: &PathBuf| {
        root != path && Context::new(db, path, root, None).is_ok_and(|context| context.includes_its_file(db))
    };
    let search = || project.map_or_else(|| neighbours(path), Project::shaders).into_iter().find(includes);
    let open =
        likely.iter().filter(|root| project::is_shader(project, root)).find(|root| includes(root)).cloned();
    open.or_else(|| may_search.then(search).flatten()).unwrap_or_else(|| path.to_owned())
}

/// The shaders in a file's folder and in the one above.
fn neighbours(path: &Path) -> Vec<PathBuf> {
    let in_folder = |folder: &Path| {
        let mut files: Vec<_> =
            folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        files.sort();
        files
    };
    path.ancestors()
        .skip(1)
        .take(2)
        .flat_map(in_folder)
        .filter(|file| project::is_shader(None, file))
        .take(MAX_NEIGHBOURS)
        .collect()
}
