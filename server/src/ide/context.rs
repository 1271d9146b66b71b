//! Which shader an open file is seen as, or as a part of.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanescope_driver::project;
use lanescope_driver::{Contents, Database, Db, File, Options, Report, Shader, UnitOptions};

use super::figures::Figures;

/// What the editor knows beyond the files.
#[derive(Clone, Default)]
pub(crate) struct Workspace {
    pub folders: Vec<PathBuf>,
    /// For shaders that have no project. Its paths are relative to a shader's workspace folder.
    pub options: UnitOptions,
    /// The documents that are open.
    pub open: Vec<PathBuf>,
}

/// An open file within a shader: its own or, if it is a header, one that includes it.
pub(crate) struct Context {
    pub file: File,
    pub shader: Shader,
    pub options: Options,
    pub variant: Option<String>,
    /// The names of all of the shader's.
    pub variants: Vec<String>,
    /// What is wrong with the project file, whose last good settings then hold.
    pub project_error: Option<Report>,
    /// The latest for a GPU, if one is chosen.
    pub figures: Option<Arc<Figures>>,
}

impl Context {
    /// A client may open the project file with this server too.
    pub(crate) fn is_project_file(&self, db: &Database) -> bool {
        self.file.path(db).ends_with(project::FILE_NAME)
    }
}

/// Without a project, at most this many shaders are searched for those that include a header.
const MAX_SEARCHED: usize = 2000;

impl Workspace {
    /// The innermost workspace folder around a file, or else its own folder.
    pub(crate) fn folder_of<'a>(&'a self, path: &'a Path) -> &'a Path {
        let around = self
            .folders
            .iter()
            .filter(|folder| path.starts_with(folder))
            .max_by_key(|folder| folder.as_os_str().len());
        around.map_or(path.parent().unwrap_or(path), PathBuf::as_path)
    }

    /// `root` is the shader's own file. With no variant named, the first is taken.
    pub(crate) fn context(
        &self,
        db: &Database,
        path: &Path,
        root: &Path,
        variant: Option<&str>,
    ) -> Result<Context, String> {
        let (project, project_error) = db.last_good_project(root);
        let project = project.as_deref();
        let project::Variant { name, mut options } =
            project::variants(project, root, variant)?.swap_remove(0);
        if project.is_none() {
            let folder = self.folder_of(root);
            options.source = UnitOptions {
                include_dirs: self.options.include_dirs.iter().map(|include| folder.join(include)).collect(),
                preamble: self.options.preamble.as_ref().map(|preamble| folder.join(preamble)),
                ..self.options.clone()
            };
        }
        Ok(Context {
            file: db.file(path),
            shader: Shader::new(db, root, &options.source),
            options,
            variant: name,
            variants: project::variants(project, root, None)?
                .into_iter()
                .filter_map(|variant| variant.name)
                .collect(),
            project_error,
            figures: None,
        })
    }

    /// Each variant of a shader that a file is a part of.
    fn variants_with(&self, db: &Database, path: &Path, root: &Path) -> Vec<Context> {
        let Ok(first) = self.context(db, path, root, None) else { return Vec::new() };
        let others: Vec<_> =
            first.variants.iter().skip(1).flat_map(|name| self.context(db, path, root, Some(name))).collect();
        let has_it = |context: &Context| context.shader.files(db).any(|file| file == context.file);
        [first].into_iter().chain(others).filter(has_it).collect()
    }

    /// The shaders that could include a file, nearest first.
    fn shaders_around(&self, db: &Database, path: &Path) -> Vec<PathBuf> {
        let mut shaders = match db.last_good_project(path).0 {
            Some(project) => project.shaders(),
            None if self.folders.iter().any(|folder| path.starts_with(folder)) => {
                project::glsl_under(self.folder_of(path))
            }
            None => path
                .ancestors()
                .skip(1)
                .take(2)
                .flat_map(Path::read_dir)
                .flatten()
                .flatten()
                .map(|entry| entry.path())
                .collect(),
        };
        shaders.retain(|shader| is_shader(db, shader));
        let shared = |shader: &PathBuf| {
            shader.components().zip(path.components()).take_while(|(one, other)| one == other).count()
        };
        shaders.sort_by_cached_key(|shader| (std::cmp::Reverse(shared(shader)), shader.clone()));
        shaders.truncate(MAX_SEARCHED);
        shaders
    }

    /// The root of the shader to see a file in: itself, unless it is a header that a shader includes.
    /// The one that is `known` and open ones come first, and the disk is searched only if none is known.
    pub(crate) fn root_of(&self, db: &Database, path: &Path, known: Option<&PathBuf>) -> PathBuf {
        if is_shader(db, path) || Contents::is_binary(path) || path.ends_with(project::FILE_NAME) {
            return path.to_owned();
        }
        let includes = |root: &PathBuf| root != path && !self.variants_with(db, path, root).is_empty();
        let open =
            known.into_iter().chain(&self.open).find(|root| is_shader(db, root) && includes(root)).cloned();
        let search = || self.shaders_around(db, path).into_iter().find(includes);
        open.or_else(|| known.is_none().then(search).flatten()).unwrap_or_else(|| path.to_owned())
    }

    /// The first variant of `root` that has the file, for a header that only some include.
    pub(crate) fn first_context(&self, db: &Database, path: &Path, root: &Path) -> Result<Context, String> {
        let with_it = (path != root).then(|| self.variants_with(db, path, root).into_iter().next()).flatten();
        with_it.map_or_else(|| self.context(db, path, root, None), Ok)
    }

    /// Every variant of every shader that a file is a part of, starting with the one in `context`.
    pub(crate) fn shaders_with(&self, db: &Database, context: &Context, file: File) -> Vec<Shader> {
        let path = file.path(db);
        let open = self.open.iter().filter(|open| is_shader(db, open)).cloned();
        let mut roots: Vec<_> = open
            .chain(self.shaders_around(db, path))
            .chain([context.shader.root(db).path(db).to_owned()])
            .collect();
        roots.sort();
        roots.dedup();
        let others =
            roots.iter().flat_map(|root| self.variants_with(db, path, root)).map(|other| other.shader);
        [context.shader].into_iter().chain(others.filter(|other| *other != context.shader)).collect()
    }
}

fn is_shader(db: &Database, path: &Path) -> bool {
    project::is_shader(db.last_good_project(path).0.as_deref(), path)
}
