//! The views: what `lanescope show` prints and `lanescope/view` returns.

mod branches;
mod choices;
mod code;
mod info;
mod ir;
mod passes;
mod preprocessed;
mod subgroups;

use std::str::FromStr;

use lanescope_ir::text::Listing;
use lanescope_source::{Db, Location, Span};

use crate::error::{Error, Report, unknown};
use crate::options::Options;
use crate::shader::Shader;
pub use branches::divergent_branches;
pub use choices::{Choices, choices};
pub use info::info_json;
pub use subgroups::{Explanation, explain_subgroup_call, has_subgroup_operations};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Ir,
    Subgroups,
    Code,
    Info,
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
    pub const ALL: [Kind; 6] =
        [Kind::Ir, Kind::Subgroups, Kind::Code, Kind::Info, Kind::Preprocessed, Kind::Passes];

    pub fn name(self) -> &'static str {
        match self {
            Kind::Ir => "ir",
            Kind::Subgroups => "subgroups",
            Kind::Code => "code",
            Kind::Info => "info",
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

pub fn view(db: &dyn Db, shader: Shader, request: &Request) -> Result<View, Error> {
    if request.kind != Kind::Ir && (request.after.is_some() || request.diff) {
        return Err(Error::Usage("only the `ir` view can stop after a pass, or show a difference".into()));
    }
    // A view of the whole is of no use while a part that it leaves out has an error.
    if request.function.is_none() && request.kind != Kind::Preprocessed {
        let reports = shader.diagnostics(db);
        if reports.iter().any(Report::is_error) {
            return Err(Error::Input(reports));
        }
    }
    match request.kind {
        Kind::Ir => ir::view(db, shader, request),
        Kind::Subgroups => subgroups::view(db, shader, request),
        Kind::Code => code::view(db, shader, request),
        Kind::Info => info::view(db, shader, request),
        Kind::Passes => passes::view(db, shader, request),
        Kind::Preprocessed => preprocessed::view(db, shader, request),
    }
}

impl View {
    /// `spans` has one for each line of `text`.
    fn new(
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

    fn of_listing(db: &dyn Db, shader: Shader, listing: Listing, language: &'static str) -> View {
        View::new(db, shader, listing.text, language, listing.lines.iter().map(|line| line.span()))
    }
}
