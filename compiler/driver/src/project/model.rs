//! What a project file says, and the options that this gives each shader.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use indexmap::IndexMap;
use lanescope_language::{UnitOptions, VersionRule};
use lanescope_passes::lower::subgroups::ProfileSpec;
use lanescope_source::{File, Levels};

use super::runs::NamedRun;
use crate::dialects::{self, Dialect};
use crate::error::unknown;
use crate::options::Options;
use crate::target::Target;

pub const FILE_NAME: &str = "lanescope.toml";

pub struct Project {
    pub file: File,
    /// The folder of its file.
    pub root: PathBuf,
    pub builds_on_save: bool,
    pub(super) settings: Settings,
    pub(super) groups: Vec<Group>,
    /// The files of each `[[pipeline]]`.
    pub(crate) pipelines: Vec<Vec<PathBuf>>,
    pub(super) profiles: Arc<BTreeMap<String, ProfileSpec>>,
    /// By name, as some may be unsupported.
    pub(super) targets: Vec<String>,
    pub(crate) out_dir: PathBuf,
    pub runs: IndexMap<String, NamedRun>,
    pub(super) dialects: IndexMap<String, Dialect>,
}

/// One `[[shader]]`, or the files and the settings of one `[dialects.NAME]`.
pub(super) struct Group {
    pub files: GlobSet,
    pub settings: Settings,
    pub variants: Vec<(String, Settings)>,
    pub dialect: Option<String>,
}

/// One way to compile a shader.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variant {
    /// None for a shader that has no variants.
    pub name: Option<String>,
    pub options: Options,
    /// The text that it alone has, in a file that holds several shaders.
    pub bytes: Range<usize>,
    /// Variants that differ only in which shader of the file they are have the same number.
    pub family: usize,
}

/// What one table says about compiling. Its paths are relative to the project's folder.
pub(super) struct Settings {
    pub source: UnitOptions,
    pub profile: Option<String>,
    pub subgroup_size: Option<u32>,
    pub levels: Levels,
}

impl Settings {
    fn apply(&self, root: &Path, options: &mut Options) {
        let include_dirs = self.source.include_dirs.iter().map(|folder| root.join(folder)).collect();
        let preamble = self.source.preamble.as_ref().map(|file| root.join(file));
        options.source =
            overlay(&options.source, &UnitOptions { include_dirs, preamble, ..self.source.clone() });
        options.profile = self.profile.clone().or(options.profile.take());
        options.project_profile = options.profile.clone();
        options.subgroup_size = self.subgroup_size.or(options.subgroup_size);
        options.levels = options.levels.under(&self.levels);
    }
}

impl Project {
    /// The targets that it asks for. One that is not supported is an error that leaves the rest.
    pub fn targets(&self) -> impl Iterator<Item = Result<Target, String>> {
        self.targets.iter().map(|name| name.parse())
    }

    pub fn named_run(&self, name: &str) -> Result<&NamedRun, String> {
        self.runs.get(name).ok_or_else(|| unknown("run", name, self.runs.keys()))
    }

    pub(super) fn groups_of(&self, path: &Path) -> impl Iterator<Item = &Group> {
        let relative = path.strip_prefix(&self.root).ok();
        self.groups
            .iter()
            .filter(move |group| relative.is_some_and(|relative| group.files.is_match(relative)))
    }

    pub(super) fn dialect_of(&self, path: &Path) -> Option<&Dialect> {
        let name = self.groups_of(path).filter_map(|group| group.dialect.as_ref()).last()?;
        self.dialects.get(name).or(dialects::built_in().get(name))
    }

    /// The ways to compile a shader, in the file's order. There is at least one.
    pub(super) fn variants(&self, path: &Path) -> Vec<Variant> {
        let mut base = Options { own_profiles: self.profiles.clone(), ..Options::default() };
        self.settings.apply(&self.root, &mut base);
        self.groups_of(path).for_each(|group| group.settings.apply(&self.root, &mut base));
        let mut variants: Vec<Variant> = Vec::new();
        for (name, settings) in self.groups_of(path).flat_map(|group| &group.variants) {
            let index = variants
                .iter()
                .position(|variant| variant.name.as_ref() == Some(name))
                .unwrap_or_else(|| {
                    variants.push(Variant {
                        name: Some(name.clone()),
                        options: base.clone(),
                        ..Variant::default()
                    });
                    variants.len() - 1
                });
            settings.apply(&self.root, &mut variants[index].options);
        }
        if variants.is_empty() { vec![Variant { options: base, ..Variant::default() }] } else { variants }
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
        entry: given.entry.clone(),
        specializations: given.specializations.clone(),
        stage: given.stage.or(base.stage),
        env: given.env.or(base.env),
        never_guesses_opengl: given.never_guesses_opengl || base.never_guesses_opengl,
        defines: kept.chain(&given.defines).cloned().collect(),
        undefines: [&base.undefines[..], &given.undefines].concat(),
        version: if given.version == VersionRule::Own { base } else { given }.version.clone(),
        include_dirs: given.include_dirs.iter().chain(&base.include_dirs).cloned().collect(),
        preamble: given.preamble.clone().or_else(|| base.preamble.clone()),
        section: base.section,
        ..UnitOptions::default()
    }
}
