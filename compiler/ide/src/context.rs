//! Which shader an open file is seen as, or as a part of.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanescope_driver::dialects::is_script;
use lanescope_driver::project::{self, Project};
use lanescope_driver::{
    Contents, Database, File, FunctionInfo, Options, Report, Shader, UnitOptions, disk, has_foreign_suffix,
    is_generated, shader_at,
};

use super::figures::Figures;

/// What the editor knows beyond the files.
#[derive(Clone, Default)]
pub struct Workspace {
    pub folders: Vec<PathBuf>,
    /// For shaders that have no project. Its paths are relative to a shader's workspace folder.
    pub options: UnitOptions,
    /// The documents that are open.
    pub open: Vec<PathBuf>,
    /// The folders that documents were opened in through a link, each with the workspace folder that has the link.
    pub linked_folders: Vec<(PathBuf, PathBuf)>,
}

/// An open file within a shader: its own or, if it is a header, one that includes it.
pub struct Context {
    pub file: File,
    pub shader: Shader,
    pub options: Options,
    pub variant: Option<String>,
    /// The names of all the shader's variants.
    pub variants: Vec<String>,
    /// If the file holds several shaders: the variant of each, with the text that it alone has.
    pub sections: Vec<(Option<String>, Range<usize>)>,
    /// What is wrong with the project file, whose last good settings then hold.
    pub project_error: Option<Report>,
    /// The latest figures for a GPU, if one is chosen.
    pub figures: Option<Arc<Figures>>,
    /// Each says which of the editor's settings is ignored, and why.
    pub ignored_settings: Vec<String>,
}

impl Context {
    /// Whether the user sees a function as an entry point: it is that, or a generated one calls it, as with `mainImage`.
    pub fn stands_for(&self, db: &Database, symbol: &str, entry: &str) -> bool {
        let is_generated = |function: &FunctionInfo| {
            function.symbol == entry
                && self.shader.locate(db, function.span).is_some_and(|at| is_generated(at.file.path(db)))
        };
        let calls_it =
            || self.shader.function(db, entry).is_some_and(|it| it.callees().any(|callee| callee == symbol));
        symbol == entry || calls_it() && self.shader.functions(db).iter().any(is_generated)
    }

    pub fn stands_for_an_entry(&self, db: &Database, symbol: &str) -> bool {
        self.shader.entry_points(db).iter().any(|entry| self.stands_for(db, symbol, &entry.function))
    }

    /// Whether the file is a script or a page, most of which is another server's business.
    pub fn is_in_script(&self, db: &Database) -> bool {
        is_script(self.file.path(db))
    }

    /// The variant whose own text has an offset.
    pub fn section_at(&self, offset: u32) -> Option<&Option<String>> {
        let has_it = |bytes: &Range<usize>| (bytes.start..=bytes.end).contains(&(offset as usize));
        self.sections.iter().rfind(|(_, bytes)| has_it(bytes)).map(|(variant, _)| variant)
    }

    /// A client may open the project file with this server too.
    pub fn is_project_file(&self, db: &Database) -> bool {
        self.file.path(db).ends_with(project::FILE_NAME)
    }

    /// Whether the file is in another language with one of GLSL's suffixes, such as F#, for all that can be told.
    /// A file with no such suffix was sent here by the user's own choice.
    pub fn is_foreign(&self, db: &Database) -> bool {
        let path = self.file.path(db);
        self.shader.root(db) == self.file
            && (project::names_a_stage(path) || is_script(path))
            && !project::is_shader_with_text(
                Project::last_good(db, path).0.as_deref(),
                path,
                Some(self.file.text(db)),
            )
    }
}

/// Outside a project, at most this many shaders are searched for one to see a header in.
const MAX_SEARCHED: usize = 2000;

impl Workspace {
    /// The innermost workspace folder around a file, or else its own folder.
    pub fn folder_of<'a>(&'a self, path: &'a Path) -> &'a Path {
        let around = self
            .folders
            .iter()
            .filter(|folder| path.starts_with(folder))
            .max_by_key(|folder| folder.as_os_str().len());
        let linked =
            || self.linked_folders.iter().find(|(real, _)| path.starts_with(real)).map(|(_, folder)| folder);
        around.or_else(linked).map_or(path.parent().unwrap_or(path), PathBuf::as_path)
    }

    /// `root` is the shader's own file. With no variant named, the first is taken.
    pub fn context(
        &self,
        db: &Database,
        path: &Path,
        root: &Path,
        variant: Option<&str>,
    ) -> Result<Context, String> {
        let (project, project_error) = Project::last_good(db, root);
        let project = project.as_deref();
        let all = project::variants(db, project, root, None)?;
        let chosen = variant.map_or(Ok(&all[0]), |name| project::variant_named(&all, name))?;
        let project::Variant { name, mut options, family, .. } = chosen.clone();
        if project.is_none() {
            let folder = self.folder_of(root);
            options.source = UnitOptions {
                include_dirs: self.options.include_dirs.iter().map(|include| folder.join(include)).collect(),
                preamble: self.options.preamble.as_ref().map(|preamble| folder.join(preamble)),
                section: options.source.section,
                ..self.options.clone()
            };
        }
        let (own, shader) = (db.file(path), shader_at(db, root, &options.source));
        // The shader may reach the file under another name.
        let is_linked = |file: &File| file.is_same(db, own) && file.contents(db) == own.contents(db);
        let has_own_name = path == root || shader.files(db).any(|file| file == own);
        let sections = all.iter().filter(|it| it.family == family && path == root && !it.bytes.is_empty());
        Ok(Context {
            sections: sections.map(|it| (it.name.clone(), it.bytes.clone())).collect(),
            file: if has_own_name { own } else { shader.files(db).find(is_linked).unwrap_or(own) },
            shader,
            options,
            variant: name,
            variants: all.into_iter().filter_map(|variant| variant.name).collect(),
            project_error,
            figures: None,
            ignored_settings: Vec::new(),
        })
    }

    fn variants(&self, db: &Database, path: &Path, root: &Path) -> Vec<Context> {
        let Ok(first) = self.context(db, path, root, None) else { return Vec::new() };
        let others: Vec<_> =
            first.variants.iter().skip(1).flat_map(|name| self.context(db, path, root, Some(name))).collect();
        [first].into_iter().chain(others).collect()
    }

    /// Each variant of a shader that a file is a part of.
    fn variants_with(&self, db: &Database, path: &Path, root: &Path) -> Vec<Context> {
        let has_it = |context: &Context| context.shader.files(db).any(|file| file == context.file);
        self.variants(db, path, root).into_iter().filter(has_it).collect()
    }

    fn is_shader(&self, db: &Database, path: &Path) -> bool {
        let text = self.open.iter().any(|open| open == path).then(|| db.file(path).text(db));
        project::is_shader_with_text(Project::last_good(db, path).0.as_deref(), path, text)
    }

    /// The shaders that could include a file, nearest first.
    fn shaders_around(&self, db: &Database, path: &Path) -> Vec<PathBuf> {
        let project = Project::last_good(db, path).0;
        let mut shaders = match &project {
            Some(project) => project.shaders(),
            None if self.folders.iter().any(|folder| path.starts_with(folder)) => {
                let folder = self.folder_of(path);
                match has_foreign_suffix(path) {
                    true => project::files_under(folder).filter(|other| has_foreign_suffix(other)).collect(),
                    false => project::glsl_under(folder),
                }
            }
            None => path.ancestors().skip(1).take(2).flat_map(disk::list).collect(),
        };
        shaders.retain(|shader| self.is_shader(db, shader));
        shaders
            .sort_by_cached_key(|shader| (std::cmp::Reverse(shared_folders(shader, path)), shader.clone()));
        if project.is_none() {
            shaders.truncate(MAX_SEARCHED);
        }
        shaders
    }

    /// The root of the shader to see a file in: itself, unless it is a header that a shader includes.
    /// The one that is `known` and open ones come first, and the disk is searched only if none is known.
    pub fn root_of(&self, db: &Database, path: &Path, known: Option<&PathBuf>) -> PathBuf {
        if self.is_shader(db, path)
            || is_script(path)
            || Contents::is_binary(path)
            || path.ends_with(project::FILE_NAME)
        {
            return path.to_owned();
        }
        let includes = |root: &PathBuf| root != path && !self.variants_with(db, path, root).is_empty();
        let open = known
            .into_iter()
            .chain(&self.open)
            .find(|root| self.is_shader(db, root) && includes(root))
            .cloned();
        let search = || self.shaders_around(db, path).into_iter().find(includes);
        open.or_else(|| known.is_none().then(search).flatten()).unwrap_or_else(|| path.to_owned())
    }

    /// The first variant of `root` that has the file, for a header that only some include.
    pub fn first_context(&self, db: &Database, path: &Path, root: &Path) -> Result<Context, String> {
        let with_it = (path != root).then(|| self.variants_with(db, path, root).into_iter().next()).flatten();
        with_it.map_or_else(|| self.context(db, path, root, None), Ok)
    }

    /// Every variant of every shader in the workspace and in the projects of `context` and `header`, starting
    /// with the one in `context`. A GLSL file that nothing includes counts as a shader, whatever its name.
    pub fn all_shaders(&self, db: &Database, context: &Context, header: File) -> Vec<Shader> {
        let (mut folders, mut roots) = (BTreeSet::from_iter(self.folders.clone()), BTreeSet::new());
        let own_root = context.shader.root(db).path(db);
        for path in [own_root, header.path(db)].into_iter().filter(|path| path.is_file()) {
            folders.extend(Project::last_good(db, path).0.map(|project| project.root.clone()));
            roots.extend(self.shaders_around(db, path));
        }
        roots.extend(folders.iter().flat_map(|folder| project::possible_roots_under(db, folder)));
        let is_glsl = |path: &&PathBuf| project::has_glsl_suffix(path) || self.is_shader(db, path);
        roots.extend(self.open.iter().filter(is_glsl).cloned().chain([own_root.to_owned()]));
        let mut all: Vec<_> = roots.iter().flat_map(|root| self.variants(db, root, root)).collect();
        let included = included_files(db, all.iter().map(|context| context.shader));
        all.retain(|it| !included.contains(it.file.real_path(db)) || self.is_shader(db, it.file.path(db)));
        let others = all.into_iter().map(|other| other.shader).filter(|other| *other != context.shader);
        [context.shader].into_iter().chain(others).collect()
    }
}

/// The real paths of the files that some shaders include, in any branch of their `#if`s.
pub fn included_files(db: &Database, shaders: impl Iterator<Item = Shader>) -> BTreeSet<&Path> {
    let headers = shaders.flat_map(|shader| shader.reachable_files(db).skip(1));
    headers.map(|file| file.real_path(db)).collect()
}

/// How many folders two paths share, from the top.
pub fn shared_folders(one: &Path, other: &Path) -> usize {
    let folders = |path: &Path| path.parent().unwrap_or(path).to_owned();
    folders(one).components().zip(folders(other).components()).take_while(|(one, other)| one == other).count()
}
