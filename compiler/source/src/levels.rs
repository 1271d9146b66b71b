//! Allowing and denying warnings by their codes. An error stays an error, whatever is said of its code.

use std::collections::HashMap;
use std::ops::Range;
use std::str::FromStr;

use crate::{Code, Db, Diagnostic, Location, Severity};

/// What a comment has before its `allow(...)` or `deny(...)`.
const MARK: &str = "lanescope:";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Level {
    Allow,
    Deny,
}

/// The warnings that a setting is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Warnings {
    All,
    With(Code),
}

impl FromStr for Warnings {
    type Err = String;

    fn from_str(name: &str) -> Result<Warnings, String> {
        match Code::OF_WARNINGS.iter().find(|code| code.name() == name) {
            Some(&code) => Ok(Warnings::With(code)),
            None if name == "warnings" => Ok(Warnings::All),
            None => {
                let choices: String =
                    Code::OF_WARNINGS.iter().map(|code| format!(", `{}`", code.name())).collect();
                Err(format!("there is no warning `{name}`; the choices are `warnings`{choices}"))
            }
        }
    }
}

/// Settings from the outermost to the innermost, which wins.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Levels(Vec<(Warnings, Level)>);

impl Levels {
    /// Among settings that are given together, a code goes over `warnings`, and then denying over allowing.
    pub fn new(allowed: &[Warnings], denied: &[Warnings]) -> Levels {
        let with = |level| move |&warnings| (warnings, level);
        let mut all: Vec<_> =
            allowed.iter().map(with(Level::Allow)).chain(denied.iter().map(with(Level::Deny))).collect();
        all.sort_by_key(|&(warnings, _)| warnings != Warnings::All);
        Levels(all)
    }

    #[must_use]
    pub fn under(&self, inner: &Levels) -> Levels {
        Levels([&self.0[..], &inner.0].concat())
    }

    fn of(&self, code: Code) -> Option<Level> {
        let is_about_it = |setting: &&(_, _)| [Warnings::All, Warnings::With(code)].contains(&setting.0);
        self.0.iter().rfind(is_about_it).map(|&(_, level)| level)
    }

    /// Drops the faults of a checked run whose own code is allowed, here or by a comment at any of their places.
    /// Those are errors, so allowing `warnings` leaves them.
    pub fn drop_allowed_faults(&self, db: &dyn Db, faults: &mut Vec<Diagnostic<Location>>) {
        faults.retain(|fault| {
            let allows = |levels: &Levels| {
                let own = levels.0.iter().rfind(|setting| setting.0 == Warnings::With(fault.code));
                own.is_some_and(|&(_, level)| level == Level::Allow)
            };
            let is_allowed_at = |at: Location| {
                let lines = lines_with_levels(at.file.text(db));
                lines.iter().any(|(bytes, levels)| bytes.contains(&(at.start as usize)) && allows(levels))
            };
            let mut places = fault.labels.iter().map(|label| label.at).chain([fault.at]);
            !fault.is_error() || !(allows(self) || places.any(is_allowed_at))
        });
    }

    /// Drops the warnings that are allowed and makes errors of those that are denied, here or by a comment.
    pub fn apply(&self, db: &dyn Db, reports: &mut Vec<Diagnostic<Location>>) {
        let mut comments = HashMap::new();
        reports.retain_mut(|report| {
            if report.is_error() {
                return true;
            }
            let (file, start) = (report.at.file, report.at.start as usize);
            let lines = comments.entry(file).or_insert_with(|| lines_with_levels(file.text(db)));
            let first = lines.partition_point(|(bytes, _)| bytes.end <= start);
            let own = lines[first..].iter().take_while(|(bytes, _)| bytes.start <= start);
            let level = own.filter_map(|(_, levels)| levels.of(report.code)).last().or(self.of(report.code));
            if level == Some(Level::Deny) {
                report.severity = Severity::Error;
                report.notes.push(format!("the warning `{}` is denied", report.code.name()));
            }
            level != Some(Level::Allow)
        });
    }
}

/// The bytes of each line that a comment sets levels for, in order: its own, or if it stands alone, the next.
fn lines_with_levels(text: &str) -> Vec<(Range<usize>, Levels)> {
    let (mut found, mut waiting, mut start) = (Vec::new(), None::<Levels>, 0);
    for line in text.split_inclusive('\n') {
        let bytes = start..start + line.len();
        start = bytes.end;
        let (before, said) = line.split_once(MARK).unwrap_or((line, ""));
        let code = ["//", "/*", ";"].iter().find_map(|opener| before.trim_end().strip_suffix(opener));
        if code.is_some() {
            waiting = Some(waiting.unwrap_or_default().under(&levels_in(said)));
        }
        if code.is_none_or(|code| !code.trim().is_empty()) {
            found.extend(waiting.take().map(|levels| (bytes, levels)));
        }
    }
    found
}

/// Reads `allow(a, b) deny(c)`. A name that is no warning's is passed over, so what it meant is still reported.
fn levels_in(comment: &str) -> Levels {
    let listed = |opening| -> Vec<Warnings> {
        let names = comment.split_once(opening).and_then(|(_, rest)| rest.split_once(')'));
        names
            .iter()
            .flat_map(|(names, _)| names.split(','))
            .filter_map(|name| name.trim().parse().ok())
            .collect()
    };
    Levels::new(&listed("allow("), &listed("deny("))
}
