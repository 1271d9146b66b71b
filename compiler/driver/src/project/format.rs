//! The syntax of `lanescope.toml`. Users store it, so every file that opens today must keep opening.
//!
//! An unknown key is an error: a misspelt one would otherwise change the output in silence.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use indexmap::IndexMap;
use lanescope_glsl::check_version;
use lanescope_ir::{Stage, TargetEnv};
use lanescope_language::UnitOptions;
use lanescope_passes::lower::subgroups::ProfileSpec;
use lanescope_source::{File, Levels, Warnings};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::confine;
use super::model::{Group, Project, Settings};
use super::runs::{self, RunTable};
use crate::dialects::{self, Dialect, SectionStage, stage, target_env};
use crate::error::unknown;
use crate::target::Target;

/// Declares a table that has the keys of [`Settings`] and some more. Flattening one into the other
/// would lose the positions of errors, and the check for unknown keys.
macro_rules! table_with_settings {
    ($name:ident { $($(#[$attribute:meta])* $field:ident: $ty:ty,)* }) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, rename_all = "kebab-case")]
        struct $name {
            #[serde(default, deserialize_with = "stage")]
            stage: Option<Stage>,
            #[serde(default, deserialize_with = "target_env")]
            target_env: Option<TargetEnv>,
            #[serde(default)]
            defines: IndexMap<String, Define>,
            #[serde(default)]
            include: OneOrMany,
            preamble: Option<PathBuf>,
            profile: Option<String>,
            subgroup_size: Option<u32>,
            #[serde(default, deserialize_with = "warnings")]
            allow: Vec<Warnings>,
            #[serde(default, deserialize_with = "warnings")]
            deny: Vec<Warnings>,
            $($(#[$attribute])* $field: $ty,)*
        }

        impl $name {
            fn settings(&self) -> Settings {
                let source = UnitOptions {
                    stage: self.stage,
                    env: self.target_env,
                    defines: self.defines.iter().map(|(name, value)| (name.clone(), value.to_string())).collect(),
                    include_dirs: self.include.iter().map(PathBuf::from).collect(),
                    preamble: self.preamble.clone(),
                    ..UnitOptions::default()
                };
                let levels = Levels::new(&self.allow, &self.deny);
                Settings { source, profile: self.profile.clone(), subgroup_size: self.subgroup_size, levels }
            }
        }
    };
}

table_with_settings!(ProjectTable {
    #[serde(default)]
    shader: Vec<ShaderTable>,
    #[serde(default)]
    pipeline: Vec<PipelineTable>,
    #[serde(default)]
    build: BuildTable,
    #[serde(default)]
    profiles: BTreeMap<String, ProfileSpec>,
    #[serde(default)]
    run: IndexMap<Spanned<String>, RunTable>,
    #[serde(default)]
    dialects: IndexMap<String, DialectTable>,
});

table_with_settings!(ShaderTable {
    files: Spanned<OneOrMany>,
    #[serde(default)]
    variants: IndexMap<Spanned<String>, VariantTable>,
    dialect: Option<Spanned<String>>,
});

table_with_settings!(DialectTable {
    files: Spanned<OneOrMany>,
    #[serde(default)]
    sections: IndexMap<String, SectionStage>,
    #[serde(default)]
    ignore: OneOrMany,
    version: Option<Spanned<String>>,
});

table_with_settings!(VariantTable {});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PipelineTable {
    stages: Vec<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct BuildTable {
    #[serde(default)]
    on_save: bool,
    targets: Option<Vec<Spanned<String>>>,
    out_dir: Option<Spanned<PathBuf>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, a number or a boolean")]
enum Define {
    Text(String),
    Integer(i64),
    Float(f64),
    Bool(bool),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

type Fault = (Range<usize>, String);

impl fmt::Display for Define {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Define::Text(text) => f.write_str(text),
            Define::Integer(value) => write!(f, "{value}"),
            Define::Float(value) => write!(f, "{value:?}"),
            // `#if` knows no `true`.
            Define::Bool(value) => write!(f, "{}", u8::from(*value)),
        }
    }
}

impl Default for OneOrMany {
    fn default() -> Self {
        OneOrMany::Many(Vec::new())
    }
}

impl OneOrMany {
    fn iter(&self) -> impl Iterator<Item = &String> {
        match self {
            OneOrMany::One(only) => std::slice::from_ref(only).iter(),
            OneOrMany::Many(all) => all.iter(),
        }
    }
}

fn warnings<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Warnings>, D::Error> {
    OneOrMany::deserialize(deserializer)?.iter().map(|name| name.parse().map_err(D::Error::custom)).collect()
}

pub(super) fn parse(file: File, root: &Path, text: &str) -> Result<Project, Fault> {
    let table: ProjectTable = toml::from_str(text)
        .map_err(|error| (error.span().unwrap_or_default(), error.message().to_owned()))?;
    let BuildTable { on_save, targets, out_dir } = &table.build;
    if let Some(name) = targets.iter().flatten().find(|name| name.get_ref().parse::<Target>().is_err()) {
        return Err((name.span(), name.get_ref().parse::<Target>().err().unwrap_or_default()));
    }
    let out_dir = match out_dir {
        Some(folder) => confine::relative_to(root, folder.get_ref())
            .ok_or((folder.span(), "`out-dir` must be inside the project's folder".to_owned()))?,
        None => "build".into(),
    };
    let known = || table.dialects.keys().chain(dialects::built_in().keys());
    if let Some(name) =
        table.shader.iter().flat_map(|it| &it.dialect).find(|name| known().all(|it| it != name.get_ref()))
    {
        return Err((name.span(), unknown("dialect", name.get_ref(), known())));
    }
    let dialect_groups = table.dialects.iter().map(|(name, it)| {
        Ok(Group {
            files: globs(&it.files)?,
            settings: it.settings(),
            variants: Vec::new(),
            dialect: Some(name.clone()),
        })
    });
    Ok(Project {
        file,
        root: root.to_owned(),
        builds_on_save: *on_save,
        settings: table.settings(),
        groups: dialect_groups.chain(table.shader.iter().map(group)).collect::<Result<_, _>>()?,
        dialects: table
            .dialects
            .iter()
            .map(|(name, it)| Ok((name.clone(), dialect(name, it)?)))
            .collect::<Result<_, Fault>>()?,
        targets: targets.as_ref().map_or_else(
            || vec![Target::Spirv.to_string()],
            |names| names.iter().map(|name| name.get_ref().clone()).collect(),
        ),
        pipelines: table
            .pipeline
            .iter()
            .map(|it| it.stages.iter().map(|file| root.join(file)).collect())
            .collect(),
        out_dir,
        runs: table
            .run
            .iter()
            .map(|(name, run)| Ok((name.get_ref().clone(), runs::parse(root, name, run)?)))
            .collect::<Result<_, Fault>>()?,
        profiles: table.profiles.into(),
    })
}

fn dialect(name: &str, table: &DialectTable) -> Result<Dialect, Fault> {
    if let Some(version) = &table.version {
        check_version(version.get_ref()).map_err(|message| (version.span(), message))?;
    }
    let mut dialect = Dialect::default();
    (dialect.title, dialect.version) = (name.into(), table.version.clone().map(Spanned::into_inner));
    (dialect.sections, dialect.ignore) = (table.sections.clone(), table.ignore.iter().cloned().collect());
    Ok(dialect)
}

fn globs(patterns: &Spanned<OneOrMany>) -> Result<GlobSet, Fault> {
    let glob =
        |pattern: &String| GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).build();
    let globs: Result<Vec<_>, _> = patterns.get_ref().iter().map(glob).collect();
    globs.and_then(GlobSet::new).map_err(|error| (patterns.span(), error.to_string()))
}

fn group(table: &ShaderTable) -> Result<Group, Fault> {
    let variant = |(name, variant): (&Spanned<String>, &VariantTable)| {
        // The name becomes part of a file's name.
        if name.get_ref().is_empty()
            || !name.get_ref().chars().all(|c| c.is_alphanumeric() || "_-+.".contains(c))
        {
            return Err((
                name.span(),
                "a variant's name is made of letters, digits, `_`, `-`, `+` and `.`".to_owned(),
            ));
        }
        Ok((name.get_ref().clone(), variant.settings()))
    };
    Ok(Group {
        files: globs(&table.files)?,
        dialect: table.dialect.clone().map(Spanned::into_inner),
        settings: table.settings(),
        variants: table.variants.iter().map(variant).collect::<Result<_, _>>()?,
    })
}
