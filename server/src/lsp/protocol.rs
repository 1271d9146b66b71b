//! Lanescope's additions to LSP.

use lsp_types::notification::Notification;
use lsp_types::{Location, Position, TextDocumentIdentifier, Url};
use serde::{Deserialize, Serialize};

/// Opens a view in a client that has no plug-in. Its one argument is [`ViewParams`].
pub(super) const SHOW_VIEW: &str = "lanescope.showView";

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
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct ViewResult {
    pub text: String,
    pub language: &'static str,
    /// Of the document that it was made from; none if that is not open.
    pub version: Option<i32>,
    pub stale: bool,
    pub lines: Vec<ViewLine>,
    /// The function that it shows, which a position may have picked.
    pub function: Option<String>,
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

/// The editor's settings, alone or under a `lanescope` key.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Settings {
    pub profile: Option<String>,
    pub subgroup_size: Option<u32>,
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
pub(super) struct Built {
    pub uri: Url,
    pub outputs: Vec<Url>,
    pub ok: bool,
    /// Why it is not `ok`.
    pub failures: Vec<String>,
}

impl Notification for Built {
    type Params = Self;
    const METHOD: &str = "lanescope/built";
}
