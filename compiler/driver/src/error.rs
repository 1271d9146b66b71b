//! The two ways in which a request can fail.

use std::fmt;

use lanescope_source::{Diagnostic, Location};

/// A diagnostic that is ready for a person.
pub type Report = Diagnostic<Location>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The shader has errors. Its warnings are here too.
    Input(Vec<Report>),
    /// The options ask for something that does not exist or cannot be.
    Usage(String),
}

impl Error {
    /// `name` is none of the `known` names for a kind of thing.
    pub(crate) fn unknown<T: AsRef<str>>(
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = T>,
    ) -> Error {
        Error::Usage(unknown(kind, name, known))
    }
}

/// The first error alone, with no place.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Error::Input(reports) => reports.iter().find(|it| it.is_error()).map_or("", |it| &it.message),
            Error::Usage(message) => message,
        })
    }
}

/// Adds a report to a list that is in source order.
pub(crate) fn insert_in_order(reports: &mut Vec<Report>, report: Report) {
    let follows = |other: &Report| other.at.file == report.at.file && other.at.start > report.at.start;
    reports.insert(reports.iter().position(follows).unwrap_or(reports.len()), report);
}

/// Says that `name` is none of the `known` names for a kind of thing.
pub fn unknown<T: AsRef<str>>(kind: &str, name: &str, known: impl IntoIterator<Item = T>) -> String {
    const MAX_LISTED: usize = 50;
    let mut known = known.into_iter().map(|name| format!("`{}`", name.as_ref()));
    let mut listed: Vec<_> = known.by_ref().take(MAX_LISTED).collect();
    listed.extend(known.next().map(|_| "...".into()));
    match &listed[..] {
        [] => format!("there is no {kind} `{name}`, nor any other"),
        _ => format!("there is no {kind} `{name}`; the choices are {}", listed.join(", ")),
    }
}
