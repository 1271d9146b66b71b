//! What is said of one dialect.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use lanescope_ir::{Stage, TargetEnv};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::error::unknown;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Dialect {
    /// Its name for people.
    pub title: String,
    /// A file with none of these is a header, whatever its name.
    whole: Vec<String>,
    #[serde(deserialize_with = "stage")]
    pub(super) stage: Option<Stage>,
    #[serde(deserialize_with = "target_env")]
    pub(super) target_env: Option<TargetEnv>,
    pub version: Option<String>,
    /// The lines that start sections, each with its stage.
    pub sections: IndexMap<String, SectionStage>,
    /// How the lines start that are for the loader alone.
    pub ignore: Vec<String>,
    /// The text that goes before each shader.
    pub(super) preamble: String,
    /// More such text, by the word that a shader has to mention, and not declare, to get it. A function's
    /// ends in `(`, and the sample of a library may declare it too.
    pub(super) on_demand: IndexMap<String, String>,
    pub(super) libraries: Vec<Library>,
    pub(super) generator: Option<Generator>,
}

/// A folder of the engine's own files, which is in or above a shader's.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Library {
    folder: PathBuf,
    /// What is added to the name in an `#include`.
    suffix: String,
    /// A name that it is sure to have.
    sample: String,
}

/// Code for what an engine derives from the file itself.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Generator {
    Godot,
    Isf,
    Mpv,
    Shadertoy,
}

/// What a section is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SectionStage {
    One(Stage),
    /// It is in every shader of the file.
    All,
    /// It is not GLSL.
    None,
}

impl<'de> Deserialize<'de> for SectionStage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match &String::deserialize(deserializer)?[..] {
            "all" => Ok(SectionStage::All),
            "none" => Ok(SectionStage::None),
            name => Stage::from_name(name).map(SectionStage::One).ok_or_else(|| {
                D::Error::custom(unknown("stage", name, Stage::all().map(Stage::name).chain(["all", "none"])))
            }),
        }
    }
}

pub(crate) fn stage<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Stage>, D::Error> {
    let name = String::deserialize(deserializer)?;
    Stage::from_name(&name)
        .map(Some)
        .ok_or_else(|| D::Error::custom(unknown("stage", &name, Stage::all().map(Stage::name))))
}

pub(crate) fn target_env<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<TargetEnv>, D::Error> {
    let name = String::deserialize(deserializer)?;
    let known = TargetEnv::all().map(|env| env.to_string());
    TargetEnv::from_name(&name)
        .map(Some)
        .ok_or_else(|| D::Error::custom(unknown("target environment", &name, known)))
}

impl Dialect {
    /// Whether a file in it is a shader in its own right.
    pub(crate) fn is_whole(&self, text: &str) -> bool {
        self.whole.is_empty() || self.whole.iter().any(|sign| text.contains(&sign[..]))
    }

    pub(super) fn has_prelude(&self) -> bool {
        !self.preamble.is_empty()
    }

    /// The sample in the nearest copy of each library, with the library's suffix.
    pub(super) fn samples_around(
        &self,
        path: &Path,
        exists: &dyn Fn(&Path) -> bool,
    ) -> Vec<(PathBuf, &String)> {
        let find = |library: &Library| {
            let sample = library.folder.join(format!("{}{}", library.sample, library.suffix));
            path.ancestors().skip(1).map(|above| above.join(&sample)).find(|sample| exists(sample))
        };
        self.libraries.iter().filter_map(|it| Some((find(it)?, &it.suffix))).collect()
    }
}
