//! What is asked of a view, and what comes back.

use std::str::FromStr;

use lanescope_ir::text::Listing;
use lanescope_source::{Db, Location, Span};

use crate::error::unknown;
use crate::options::Options;
use crate::shader::Shader;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Ir,
    Subgroups,
    Code,
    Info,
    Cost,
    Preprocessed,
    Passes,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub kind: Kind,
    /// By its name in the IR. With none, the whole shader.
    pub function: Option<String>,
    /// Stop after this pass, or before all of them if it is `input`.
    pub after: Option<String>,
    /// Show only what that pass changed.
    pub diff: bool,
    pub options: Options,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    pub text: String,
    /// For an editor to highlight it by.
    pub language: &'static str,
    /// Lines of the text, counted from 0, with the source that made them.
    pub lines: Vec<(u32, Location)>,
}

impl Kind {
    pub const ALL: [Kind; 7] =
        [Kind::Ir, Kind::Subgroups, Kind::Code, Kind::Info, Kind::Cost, Kind::Preprocessed, Kind::Passes];

    pub fn name(self) -> &'static str {
        match self {
            Kind::Ir => "ir",
            Kind::Subgroups => "subgroups",
            Kind::Code => "code",
            Kind::Info => "info",
            Kind::Cost => "cost",
            Kind::Preprocessed => "preprocessed",
            Kind::Passes => "passes",
        }
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Kind, String> {
        Kind::ALL
            .into_iter()
            .find(|kind| kind.name() == name)
            .ok_or_else(|| unknown("view", name, Kind::ALL.map(Kind::name)))
    }
}

impl View {
    pub(super) fn empty(language: &'static str) -> View {
        View { text: String::new(), language, lines: Vec::new() }
    }

    /// `spans` has one for each line of `text`.
    pub(super) fn new(
        db: &dyn Db,
        shader: Shader,
        text: String,
        language: &'static str,
        spans: impl IntoIterator<Item = Span>,
    ) -> View {
        let lines =
            (0..).zip(spans).filter_map(|(line, span)| Some((line, shader.locate(db, span)?))).collect();
        View { text, language, lines }
    }

    pub(super) fn of_listing(db: &dyn Db, shader: Shader, listing: Listing, language: &'static str) -> View {
        View::new(db, shader, listing.text, language, listing.lines.iter().map(|line| line.span()))
    }
}
