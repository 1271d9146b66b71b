//! `lanescope.toml`: which shaders a project has, how each is compiled, and where the results go.

mod api;
mod build;
mod confine;
mod discover;
mod format;
mod init;
mod numbering;
mod pairing;
mod plan;
mod programs;
mod spread;
mod symbols;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use lanescope_glsl::UnitOptions;
use lanescope_passes::lower::subgroups::ProfileSpec;
use lanescope_source::{Code, Contents, Db, Diagnostic, File, Location};

use crate::error::{Report, insert_in_order, unknown};
use crate::options::Options;
use crate::shader::Shader;
pub(crate) use api::unit_among_neighbours;
pub use build::{Job, Outcome, Output, run_jobs};
pub use discover::{
    glsl_under, has_glsl_suffix, is_glsl, is_shader, is_shader_with_text, may_be_c, names_a_stage,
    possible_roots_under, shaders_under,
};
use format::Settings;
pub use init::{draft, for_opengl};
pub(crate) use numbering::{in_its_program, partners};
pub use plan::{affected_jobs, plan};
pub use programs::{Program, programs_of};

pub const FILE_NAME: &str = "lanescope.toml";

pub struct Project {
    pub file: File,
    /// The folder of its file.
    pub root: PathBuf,
    pub builds_on_save: bool,
    settings: Settings,
    groups: Vec<Group>,
    /// The files of each `[[pipeline]]`.
    pipelines: Vec<Vec<PathBuf>>,
    profiles: Arc<BTreeMap<String, ProfileSpec>>,
    /// By name, as some may be unsupported.
    targets: Vec<String>,
    out_dir: PathBuf,
}

/// One `[[shader]]`.
struct Group {
    files: GlobSet,
    settings: Settings,
    variants: Vec<(String, Settings)>,
}

/// One way to compile a shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// None for a shader that has no variants.
    pub name: Option<String>,
    pub options: Options,
}

#[salsa::tracked(no_eq)]
fn load(db: &dyn Db, file: File) -> Result<Arc<Project>, Report> {
    let error = |range: std::ops::Range<usize>, message| {
        Diagnostic::error(
            Code::ProjectFile,
            Location { file, start: range.start as u32, end: range.end as u32 },
            message,
        )
    };
    if let Contents::Unreadable(reason) = file.contents(db) {
        return Err(error(0..0, format!("this file cannot be read: {reason}")));
    }
    let root = file.path(db).parent().unwrap_or(Path::new(""));
    format::parse(file, root, file.text(db)).map(Arc::new).map_err(|(range, message)| error(range, message))
}

fn nearest_file(db: &dyn Db, folder: &Path) -> Option<File> {
    let mut candidates = folder.ancestors().map(|folder| db.file(&folder.join(FILE_NAME)));
    candidates.find(|file| *file.contents(db) != Contents::Missing)
}

impl crate::Database {
    /// A shader's project as it last was without an error, and the error that it has now.
    pub fn last_good_project(&self, path: &Path) -> (Option<Arc<Project>>, Option<Report>) {
        let Some(file) = path.parent().and_then(|folder| nearest_file(self, folder)) else {
            return (None, None);
        };
        let loaded = load(self, file);
        let mut good = self.good_projects.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
        good.extend(loaded.iter().map(|project| (file, project.clone())));
        (good.get(&file).cloned(), loaded.as_ref().err().cloned())
    }
}

impl Project {
    /// The project of the nearest file in or above a folder, whose path is absolute.
    pub fn around<'db>(db: &'db dyn Db, folder: &Path) -> Result<Option<&'db Project>, Report> {
        nearest_file(db, folder).map(|file| load(db, file).as_deref().map_err(Report::clone)).transpose()
    }

    pub fn of_shader<'db>(db: &'db dyn Db, path: &Path) -> Result<Option<&'db Project>, Report> {
        path.parent().map_or(Ok(None), |folder| Project::around(db, folder))
    }

    fn groups_of(&self, path: &Path) -> impl Iterator<Item = &Group> {
        let relative = path.strip_prefix(&self.root).ok();
        self.groups
            .iter()
            .filter(move |group| relative.is_some_and(|relative| group.files.is_match(relative)))
    }

    /// The ways to compile a shader, in the file's order. There is at least one.
    fn variants(&self, path: &Path) -> Vec<Variant> {
        let mut base = Options { own_profiles: self.profiles.clone(), ..Options::default() };
        self.settings.apply(&self.root, &mut base);
        self.groups_of(path).for_each(|group| group.settings.apply(&self.root, &mut base));
        let mut variants: Vec<Variant> = Vec::new();
        for (name, settings) in self.groups_of(path).flat_map(|group| &group.variants) {
            let index = variants
                .iter()
                .position(|variant| variant.name.as_ref() == Some(name))
                .unwrap_or_else(|| {
                    variants.push(Variant { name: Some(name.clone()), options: base.clone() });
                    variants.len() - 1
                });
            settings.apply(&self.root, &mut variants[index].options);
        }
        if variants.is_empty() { vec![Variant { name: None, options: base }] } else { variants }
    }
}

/// What `check` and the editor report: a shader's own diagnostics with any guess that they rest on,
/// and then where it disagrees with the other stages of its pipelines.
pub fn check(db: &crate::Database, shader: Shader, variant: Option<&str>) -> Vec<Report> {
    let mut reports = shader.diagnostics(db);
    shader.opengl_guess(db).into_iter().for_each(|guess| insert_in_order(&mut reports, guess));
    reports.extend(pairing::disagreements(db, shader, variant));
    reports
}

/// The variants of a shader, or just the one that is named. There is at least one.
pub fn variants(project: Option<&Project>, path: &Path, name: Option<&str>) -> Result<Vec<Variant>, String> {
    let all = project.map_or_else(|| vec![Variant::default()], |project| project.variants(path));
    let Some(name) = name else { return Ok(all) };
    match all.iter().find(|variant| variant.name.as_deref() == Some(name)) {
        Some(variant) => Ok(vec![variant.clone()]),
        None => Err(unknown("variant", name, all.iter().filter_map(|variant| variant.name.as_ref()))),
    }
}

/// Lays options that are given for one run over a variant's.
pub fn overlay(base: &UnitOptions, given: &UnitOptions) -> UnitOptions {
    let macro_name = |define: &(String, String)| define.0.split('(').next().map(str::to_owned);
    let kept = base
        .defines
        .iter()
        .filter(|define| given.defines.iter().all(|other| macro_name(other) != macro_name(define)));
    UnitOptions {
        stage: given.stage.or(base.stage),
        env: given.env.or(base.env),
        never_guesses_opengl: given.never_guesses_opengl || base.never_guesses_opengl,
        defines: kept.chain(&given.defines).cloned().collect(),
        include_dirs: given.include_dirs.iter().chain(&base.include_dirs).cloned().collect(),
        preamble: given.preamble.clone().or_else(|| base.preamble.clone()),
        slots: Vec::new(),
    }
}
