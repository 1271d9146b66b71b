//! Lanescope's additions to LSP.

use std::collections::BTreeMap;
use std::path::PathBuf;

use lanescope_driver::view::{Choices, Step};
use lanescope_driver::{Options, Target, TargetEnv, UnitOptions};
use lanescope_ide::choice::Choice;
use lanescope_ide::hints::Wanted;
use lsp_types::notification::Notification;
use lsp_types::{Location, Position, TextDocumentIdentifier, Url};
use serde::{Deserialize, Serialize};
use tracing::level_filters::LevelFilter;

/// Opens a view in a client that has no plug-in. Its one argument is [`ViewParams`].
pub(super) const SHOW_VIEW: &str = "lanescope.showView";
/// The command that writes a project file for OpenGL above the document whose URI it is given.
pub(super) const USE_OPENGL: &str = "lanescope.useOpenGl";
/// The `languageId` of a document that the client opens only so that the server knows its text.
pub(super) const TEXT_ONLY: &str = "lanescope-text";

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ViewParams {
    pub text_document: TextDocumentIdentifier,
    pub view: String,
    #[serde(flatten)]
    pub choices: ViewChoices,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ViewChoices {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub position: Option<Position>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub function: Option<String>,
    /// The function to show if `position` is in none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fallback_function: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subgroup_size: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    /// A position in an entry point stands for the whole shader.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub whole_at_entry: Option<bool>,
    /// With source lines above their instructions, and with `divergent` in place of remarks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotate: Option<bool>,
}

impl ViewChoices {
    /// The same, of the whole shader.
    pub(super) fn of_whole(&self) -> ViewChoices {
        ViewChoices { position: None, function: None, fallback_function: None, ..self.clone() }
    }

    /// The options, with the subgroups that were chosen.
    pub(super) fn over(&self, options: Options) -> Options {
        Options {
            profile: self.profile.clone().or(options.profile),
            subgroup_size: self.subgroup_size.or(options.subgroup_size),
            ..options
        }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct ViewResult {
    pub text: String,
    pub language: &'static str,
    /// Of the document that it was made from; none if that is not open.
    pub version: Option<i32>,
    pub stale: bool,
    pub lines: Vec<ViewLine>,
    /// The function that it shows, which a position may have picked.
    pub function: Option<String>,
    /// Says which view it is, of what, and for which machine.
    pub title: String,
    pub target: String,
    /// The line to open it at.
    pub start: u32,
    /// Each mention of a value that may differ among lanes, as its line and its two columns.
    pub divergent: Vec<[u32; 3]>,
}

#[derive(Serialize)]
pub(super) struct PassesResult {
    /// The function, or else the shader.
    pub subject: String,
    pub passes: Vec<Step>,
}

/// One line of a view, and a column in it.
#[derive(Deserialize)]
pub(super) struct ExplainParams {
    pub language: String,
    pub target: String,
    pub text: String,
    pub character: u32,
}

/// The whole choice: what it leaves out is no longer chosen.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SelectParams {
    pub profile: Option<String>,
    pub subgroup_size: Option<u32>,
    pub target: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct ViewLine {
    pub line: u32,
    pub location: Location,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ChoicesParams {
    pub text_document: TextDocumentIdentifier,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SelectVariantParams {
    pub text_document: TextDocumentIdentifier,
    pub variant: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ChoicesResult {
    #[serde(flatten)]
    pub choices: Choices,
    pub variants: Vec<String>,
    /// These four are in force.
    pub variant: Option<String>,
    pub profile: Option<String>,
    pub subgroup_size: Option<u32>,
    pub target: String,
    /// The document itself, or the shader that a header is seen in.
    pub shader: Option<Url>,
    pub dialect: Option<String>,
    /// The options that make a command compile the shader in the same way.
    pub args: Vec<String>,
}

/// The editor's settings, alone or under a `lanescope` key.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Settings {
    profile: Option<String>,
    subgroup_size: Option<u32>,
    pub inlay_hints: Wanted,
    /// The targets that figures are for, with commas between. With none, the drivers that are installed.
    gpu: Option<String>,
    /// Whether to draw what the compilers of Slang, HLSL and WGSL say, as their own servers do too.
    pub compiler_errors: Option<bool>,
    log_level: Option<String>,
    /// These four are for shaders that have no project.
    target_env: Option<String>,
    defines: BTreeMap<String, serde_json::Value>,
    include: Vec<PathBuf>,
    preamble: Option<PathBuf>,
}

impl Settings {
    pub(super) fn choice(&self) -> Choice {
        Choice { profile: self.profile.clone(), subgroup_size: self.subgroup_size, target: None }
    }

    /// Each target of the setting `gpu`, or what is wrong with it.
    pub(super) fn gpus(&self) -> Option<impl Iterator<Item = Result<Target, String>>> {
        let names = self.gpu.as_ref()?.split(',').map(str::trim).filter(|name| !["", "none"].contains(name));
        Some(names.map(|name| {
            let gpu = name.parse().ok().filter(|target: &Target| target.is_gpu());
            gpu.ok_or_else(|| format!("there is no GPU `{name}`; `lanescope targets` lists them"))
        }))
    }

    pub(super) fn log_level(&self) -> Result<LevelFilter, String> {
        let parse = |name: &str| name.parse().map_err(|_| format!("there is no log level `{name}`"));
        self.log_level.as_deref().map_or(Ok(LevelFilter::INFO), parse)
    }

    pub(super) fn unit_options(&self) -> Result<UnitOptions, String> {
        let env = |name: &String| {
            TargetEnv::from_name(name).ok_or_else(|| format!("there is no target environment `{name}`"))
        };
        let text = |value: &serde_json::Value| match value {
            serde_json::Value::String(text) => text.clone(),
            serde_json::Value::Bool(value) => u8::from(*value).to_string(),
            other => other.to_string(),
        };
        Ok(UnitOptions {
            env: self.target_env.as_ref().map(env).transpose()?,
            defines: self.defines.iter().map(|(name, value)| (name.clone(), text(value))).collect(),
            include_dirs: self.include.clone(),
            preamble: self.preamble.clone(),
            ..UnitOptions::default()
        })
    }
}

#[derive(Deserialize, Serialize)]
pub(super) struct ViewsChanged {
    pub uri: Url,
}

impl Notification for ViewsChanged {
    type Params = Self;
    const METHOD: &str = "lanescope/viewsChanged";
}

#[derive(Deserialize, Serialize)]
pub(super) struct FiguresChanged {
    pub uri: Url,
}

impl Notification for FiguresChanged {
    type Params = Self;
    const METHOD: &str = "lanescope/figuresChanged";
}

#[derive(Deserialize, Serialize)]
pub(super) struct Built {
    pub uri: Url,
    pub outputs: Vec<Url>,
    pub ok: bool,
    /// Why it is not `ok`.
    pub failures: Vec<String>,
    pub shaders: Vec<BuiltShader>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct BuiltShader {
    pub uri: Url,
    pub outputs: Vec<Url>,
    pub failures: Vec<BuildFailure>,
}

#[derive(Deserialize, Serialize)]
pub(super) struct BuildFailure {
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
}

impl Notification for Built {
    type Params = Self;
    const METHOD: &str = "lanescope/built";
}
