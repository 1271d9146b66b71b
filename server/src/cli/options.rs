//! The options that every compiling command takes, and the shaders that its paths stand for.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use lanescope_driver::disk::{canonical_path, take_standard_input};
use lanescope_driver::project::{self, Project, Variant, Wanted};
use lanescope_driver::{
    Conventions, Database, DebugOptions, Error, Levels, Options, STANDARD_STREAM, Spellings, SpirvOptions,
    Stage, Target, TargetEnv, UnitOptions, VersionRule, Warnings, check_version,
};

use super::Stopped;
use super::messages::{Format, Messages};

#[derive(Args)]
pub(super) struct CompileOptions {
    /// The stage, if neither the project, a pragma nor the file's name gives it
    #[arg(short = 'S', long, value_parser = PossibleValuesParser::new(Stage::all().map(Stage::name)).try_map(|name| Stage::from_name(&name).ok_or("no such stage")))]
    stage: Option<Stage>,
    /// vulkan1.0 to vulkan1.4, or opengl [default: Vulkan, with the lowest SPIR-V version that the shader needs]
    #[arg(long, value_name = "ENV", value_parser = |name: &str| TargetEnv::from_name(name).ok_or("expected vulkan1.0 to vulkan1.4, or opengl"))]
    target_env: Option<TargetEnv>,
    /// Define a macro, as 1 unless a value is given
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Undefine a macro, even one that the project or the language defines
    #[arg(short = 'U', value_name = "NAME")]
    undefines: Vec<String>,
    /// Read GLSL as this version, such as 450 or 310es, whatever its #version says
    #[arg(long, value_name = "VERSION", value_parser = |text: &str| check_version(text).map(|()| text.to_owned()))]
    glsl_version: Option<String>,
    /// Look for included files in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include_dirs: Vec<PathBuf>,
    /// Text that goes before each shader, which may hold the #version line
    #[arg(long, value_name = "FILE")]
    preamble: Option<PathBuf>,
    /// A named set of options from lanescope.toml
    #[arg(long, value_name = "NAME")]
    pub variant: Option<String>,
    /// Keep only this entry point
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Fix a specialization constant
    #[arg(long = "spec", value_name = "ID=VALUE", value_parser = specialization)]
    specializations: Vec<(u32, String)>,
    /// What to compile to, of those that `lanescope targets` lists; `stats` takes several [default: spirv]
    #[arg(long = "target", value_name = "TARGET", value_delimiter = ',')]
    pub targets: Vec<Target>,
    /// Optimise (the default)
    #[arg(short = 'O', overrides_with_all = ["optimise", "no_optimise"])]
    optimise: bool,
    /// Do only what the target needs; also written -O0
    #[arg(long, overrides_with_all = ["optimise", "no_optimise"])]
    no_optimise: bool,
    /// Give a driver a SPIR-V binary as it is, and not what `build` would make of it
    #[arg(long, conflicts_with = "specializations", conflicts_with = "profile")]
    verbatim: bool,
    /// Put source lines in the output, and in SPIR-V the source too
    #[arg(short = 'g')]
    debug_lines: bool,
    /// As -g, with functions, scopes, types and variables, and unoptimised unless -O is given; also written -gVS
    #[arg(long)]
    debug_variables: bool,
    /// Leave the names out of SPIR-V
    #[arg(long, conflicts_with_all = ["debug_lines", "debug_variables"])]
    strip: bool,
    /// Write a Make rule to OUT.d; also written -MD
    #[arg(long)]
    pub depfile: bool,
    /// The subgroup operations that the machine has; the rest are lowered
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
    /// The lanes in a subgroup: a power of two, 1 to 128; `run` takes a list, and compares the results
    #[arg(long = "subgroup-size", value_name = "N", value_parser = subgroup_size, value_delimiter = ',')]
    pub subgroup_sizes: Vec<u32>,
    /// Do not report the warnings with this code; `warnings` stands for all
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    allow: Vec<Warnings>,
    /// Make errors of the warnings with this code; `warnings` stands for all
    #[arg(long, value_name = "CODE", value_delimiter = ',')]
    deny: Vec<Warnings>,
    /// How to print diagnostics
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    pub message_format: Format,
}

fn specialization(text: &str) -> Result<(u32, String), &'static str> {
    text.split_once('=')
        .and_then(|(id, value)| Some((id.parse().ok()?, value.to_owned())))
        .ok_or("expected a number, `=` and a value")
}

fn subgroup_size(text: &str) -> Result<u32, &'static str> {
    text.parse()
        .ok()
        .filter(|size: &u32| size.is_power_of_two() && *size <= 128)
        .ok_or("expected a power of two, 1 to 128")
}

/// A shader, with the project that it is in and the variants that were asked for.
pub(super) struct Source<'db> {
    pub path: PathBuf,
    pub project: Option<&'db Project>,
    pub variants: Vec<Variant>,
}

impl CompileOptions {
    /// For the commands that compile once.
    pub(super) fn refuse_several_sizes(&self, messages: &mut Messages) -> Result<(), Stopped> {
        match self.subgroup_sizes.len() {
            0 | 1 => Ok(()),
            _ => Err(messages.usage("only `run` takes several subgroup sizes".into())),
        }
    }

    /// For the commands that take one.
    pub(super) fn target(&self, messages: &mut Messages) -> Result<Option<Target>, Stopped> {
        match self.targets[..] {
            [] | [_] => Ok(self.targets.first().copied()),
            _ => Err(messages.usage("only `stats` takes several targets".into())),
        }
    }

    /// These options over a variant's.
    pub(super) fn over(&self, variant: &Variant, target: Target) -> Options {
        let define = |text: &String| {
            text.split_once('=')
                .map_or((text.clone(), "1".into()), |(name, value)| (name.into(), value.into()))
        };
        let resolve = |path: &PathBuf| canonical_path(path);
        let given = UnitOptions {
            stage: self.stage,
            env: self.target_env,
            defines: self.defines.iter().map(define).collect(),
            undefines: self.undefines.clone(),
            version: self.glsl_version.clone().map(VersionRule::Forced).unwrap_or_default(),
            include_dirs: self.include_dirs.iter().map(resolve).collect(),
            preamble: self.preamble.as_ref().map(resolve),
            entry: self.entry.clone(),
            specializations: self.specializations.clone(),
            ..UnitOptions::default()
        };
        let has_lines = self.debug_lines || self.debug_variables;
        let spellings = self.spellings(&[]);
        Options {
            source: project::overlay(&variant.options.source, &given),
            target,
            optimise: self.optimise || !(self.no_optimise || self.debug_variables),
            debug: DebugOptions {
                has_lines,
                has_source: has_lines,
                is_full: self.debug_variables,
                spellings,
            },
            spirv: SpirvOptions { strips_names: self.strip, ..SpirvOptions::default() },
            conventions: Conventions::default(),
            is_verbatim: self.verbatim,
            entry: self.entry.clone(),
            specializations: self.specializations.clone(),
            profile: self.profile.clone().or(variant.options.profile.clone()),
            project_profile: variant.options.project_profile.clone().filter(|_| self.profile.is_none()),
            subgroup_size: self.subgroup_sizes.first().copied().or(variant.options.subgroup_size),
            own_profiles: variant.options.own_profiles.clone(),
            levels: variant.options.levels.under(&Levels::new(&self.allow, &self.deny)),
        }
    }

    /// How debug information names files, where these paths were given too.
    pub(super) fn spellings(&self, paths: &[PathBuf]) -> Spellings {
        let folders =
            paths.iter().filter_map(|path| if path.is_dir() { Some(&**path) } else { path.parent() });
        let all = folders.chain(self.include_dirs.iter().map(PathBuf::as_path)).chain([Path::new("")]);
        Spellings::of_folders(all.filter(|_| self.debug_lines || self.debug_variables))
    }

    /// These options over those of a file's first variant, or of the one that is named. `path` is canonical.
    pub(super) fn for_file(&self, db: &Database, path: &Path) -> Result<Options, Error> {
        let project = Project::of_shader(db, path).map_err(|report| Error::Input(vec![report]))?;
        let variants = project::variants(db, project, path, self.variant.as_deref()).map_err(Error::Usage)?;
        Ok(self.over(&variants[0], Target::Spirv))
    }

    /// The shaders that paths stand for. A folder stands for every shader under it.
    pub(super) fn sources<'db>(
        &self,
        db: &'db Database,
        paths: &[PathBuf],
        messages: &mut Messages,
    ) -> Result<Vec<Source<'db>>, Stopped> {
        self.wanted_sources(db, paths, Wanted::Shaders, messages)
    }

    pub(super) fn wanted_sources<'db>(
        &self,
        db: &'db Database,
        paths: &[PathBuf],
        wanted: Wanted,
        messages: &mut Messages,
    ) -> Result<Vec<Source<'db>>, Stopped> {
        let mut files = Vec::new();
        for given in paths {
            if given == STANDARD_STREAM {
                files.push(take_standard_input().to_owned());
                continue;
            }
            let path = given
                .metadata()
                .map(|_| canonical_path(given))
                .map_err(|error| messages.usage(format!("cannot read `{}`: {error}", given.display())))?;
            let found =
                if path.is_dir() { project::shaders_under(db, &path, wanted) } else { vec![path.clone()] };
            if found.is_empty() {
                return Err(messages.usage(format!("there are no shaders under `{}`", given.display())));
            }
            messages.name_as_given(path, given);
            files.extend(found);
        }
        self.with_variants(db, files, messages)
    }

    /// Of several shaders, those that lack a named variant are passed over.
    pub(super) fn with_variants<'db>(
        &self,
        db: &'db Database,
        files: Vec<PathBuf>,
        messages: &mut Messages,
    ) -> Result<Vec<Source<'db>>, Stopped> {
        let (mut sources, mut lacking) = (Vec::new(), None);
        for path in files {
            let project =
                Project::of_shader(db, &path).map_err(|report| messages.configuration(db, report))?;
            match project::variants(db, project, &path, self.variant.as_deref()) {
                Ok(variants) => sources.push(Source { path, project, variants }),
                Err(message) => lacking = Some(message),
            }
        }
        match lacking {
            Some(message) if sources.is_empty() => Err(messages.usage(message)),
            _ => Ok(sources),
        }
    }
}
