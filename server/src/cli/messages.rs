//! Prints diagnostics in the chosen format, and keeps the exit status that they add up to.

use std::collections::HashSet;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};
use clap::ValueEnum;
use lanescope_driver::build::{Job, Outcome};
use lanescope_driver::{
    Code, Database, Error, Location, Position, Report, Severity, Shader, line_index, with_slashes,
};
use serde_json::json;

use super::Stopped;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum Format {
    /// With an excerpt of the source
    Human,
    /// One line each
    Short,
    /// One array, on standard output
    Json,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Success,
    BadInput,
    BadUsage,
}

pub(super) struct Messages {
    format: Format,
    status: Status,
    /// Absolute paths, with how the user spelled them.
    spellings: Vec<(PathBuf, PathBuf)>,
    /// Variants and includers often repeat one another's messages.
    printed: HashSet<String>,
    json: Vec<serde_json::Value>,
    has_printed_a_result: bool,
    /// Otherwise a result has standard output to itself, unless there are errors.
    prints_json_after_results: bool,
}

fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

impl Messages {
    /// Runs a command, and gives its exit status.
    pub(super) fn during(
        format: Format,
        command: impl FnOnce(&mut Messages) -> Result<(), Stopped>,
    ) -> ExitCode {
        let mut messages = Messages {
            format,
            status: Status::Success,
            spellings: Vec::new(),
            printed: HashSet::new(),
            json: Vec::new(),
            has_printed_a_result: false,
            prints_json_after_results: false,
        };
        let (Ok(()) | Err(Stopped)) = command(&mut messages);
        let has_errors = messages.status == Status::BadInput && !messages.json.is_empty();
        let is_wanted = messages.prints_json_after_results || has_errors;
        if format == Format::Json && (is_wanted || !messages.has_printed_a_result) {
            let all = serde_json::Value::Array(std::mem::take(&mut messages.json));
            messages.print(&format!("{all}\n"));
        }
        ExitCode::from(messages.status as u8)
    }

    /// Prints to standard output. A reader that has seen enough, as `head` does, is no failure.
    pub(super) fn print(&mut self, text: &str) {
        self.has_printed_a_result = true;
        if let Some(error) = std::io::stdout()
            .write_all(text.as_bytes())
            .err()
            .filter(|error| error.kind() != ErrorKind::BrokenPipe)
        {
            self.usage(format!("cannot write the output: {error}"));
        }
    }

    /// For a command whose diagnostics are what it is run for.
    pub(super) fn print_json_after_results(&mut self) {
        self.prints_json_after_results = true;
    }

    /// Tells of the inputs that nobody gave.
    pub(super) fn note_stand_ins(&self, stand_ins: &[String]) {
        if !stand_ins.is_empty() && self.format == Format::Human {
            self.note(&format!(
                "these inputs are stand-ins, which `--set` replaces:\n{}",
                stand_ins.join("\n")
            ));
        }
    }

    pub(super) fn name_as_given(&mut self, absolute: PathBuf, given: &Path) {
        self.spellings.push((absolute, given.to_owned()));
    }

    /// Reports a fault in the command line.
    pub(super) fn usage(&mut self, message: String) -> Stopped {
        self.without_place(Status::BadUsage, message)
    }

    /// Reports that a run's results are not as expected.
    pub(super) fn unmet(&mut self, message: String) -> Stopped {
        self.without_place(Status::BadInput, message)
    }

    /// Makes the exit status say that something failed, which a result has told of.
    pub(super) fn fail(&mut self) {
        self.status = self.status.max(Status::BadInput);
    }

    /// Prints a remark that does not bear on the exit status.
    pub(super) fn note(&self, message: &str) {
        print_title(Level::NOTE, message);
    }

    fn without_place(&mut self, status: Status, message: String) -> Stopped {
        self.status = self.status.max(status);
        if self.printed.insert(message.clone()) {
            print_title(Level::ERROR, &message);
        }
        Stopped
    }

    pub(super) fn failure(&mut self, db: &Database, shader: Shader, error: Error) -> Stopped {
        match error {
            Error::Input(reports) => {
                reports.into_iter().for_each(|report| self.report(db, Some(shader), report))
            }
            Error::Usage(message) => _ = self.usage(message),
        }
        Stopped
    }

    /// Reports a fault in the project file.
    pub(super) fn configuration(&mut self, db: &Database, report: Report) -> Stopped {
        self.report(db, None, report);
        self.status = Status::BadUsage;
        Stopped
    }

    pub(super) fn outcome(&mut self, db: &Database, job: &Job, outcome: Outcome) {
        for mut report in outcome.reports {
            report.notes.extend(job.variant.iter().map(|name| format!("in the variant `{name}`")));
            self.report(db, Some(outcome.shader), report);
        }
        outcome.usage_error.into_iter().for_each(|message| _ = self.usage(message));
    }

    pub(super) fn report(&mut self, db: &Database, shader: Option<Shader>, report: Report) {
        if report.is_error() {
            self.status = self.status.max(Status::BadInput);
        }
        let place = |at| self.position(db, shader, at);
        let Position { path, line, column } = place(report.at);
        let short = format!(
            "{}:{line}:{column}: {}: {}",
            path.display(),
            severity_name(report.severity),
            report.message
        );
        // A compiler that is missing is missing for every shader.
        let key = if report.code == Code::CompilerFailed { report.message.clone() } else { short.clone() };
        if self.printed.contains(&key) {
            return;
        }
        match self.format {
            Format::Json => {
                let object = to_json(&report, &place);
                self.json.push(object)
            }
            Format::Short => _ = writeln!(std::io::stderr(), "{short}"),
            Format::Human => _ = writeln!(anstream::stderr(), "{}\n", excerpt(db, &report, &place)),
        }
        self.printed.insert(key);
    }

    /// A place as it is shown.
    pub(super) fn position(&self, db: &Database, shader: Option<Shader>, at: Location) -> Position {
        let position = shader.map_or_else(|| Position::physical(db, at), |shader| shader.position(db, at));
        Position { path: self.shown(&position.path), ..position }
    }

    /// A path as the user gave it, or else relative to this folder if it is below.
    pub(super) fn shown(&self, path: &Path) -> PathBuf {
        let respell = |(absolute, given): &(PathBuf, PathBuf)| match path.strip_prefix(absolute).ok()? {
            rest if rest.as_os_str().is_empty() => Some(given.clone()),
            rest => Some(given.join(rest)),
        };
        let below_here = || Some(path.strip_prefix(std::env::current_dir().ok()?).ok()?.to_owned());
        let shown =
            self.spellings.iter().find_map(respell).or_else(below_here).unwrap_or_else(|| path.to_owned());
        if shown.is_relative() { with_slashes(&shown) } else { shown }
    }
}

fn print_title(level: Level<'_>, message: &str) {
    let group = annotate_snippets::Group::with_title(level.primary_title(message));
    _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[group]));
}

/// As the short format, with a line for each label and note.
pub(crate) fn as_plain_text(report: &Report, place: &impl Fn(Location) -> Position) -> String {
    let located = |at, message: &str| {
        let Position { path, line, column } = place(at);
        format!("{}:{line}:{column}: {message}\n", path.display())
    };
    let title = located(report.at, &format!("{}: {}", severity_name(report.severity), report.message));
    let labels = report.labels.iter().map(|label| located(label.at, &label.message));
    let details = labels.chain(report.notes.iter().map(|note| format!("note: {note}\n")));
    details.fold(title, |text, line| text + "  " + &line)
}

pub(crate) fn to_json(report: &Report, place: &impl Fn(Location) -> Position) -> serde_json::Value {
    let located = |at: Location, message: &str| {
        let (start, end) = (place(at), place(Location { start: at.end, ..at }));
        json!({
            "path": start.path.to_string_lossy(), "line": start.line, "column": start.column,
            "end_line": end.line, "end_column": end.column, "message": message,
        })
    };
    let mut object = located(report.at, &report.message);
    object["code"] = report.code.name().into();
    object["severity"] = severity_name(report.severity).into();
    object["labels"] = report.labels.iter().map(|label| located(label.at, &label.message)).collect();
    object["notes"] = report.notes.clone().into();
    object
}

fn excerpt(db: &Database, report: &Report, place: &impl Fn(Location) -> Position) -> String {
    // Each place is a snippet of its own lines, as `#line` may have renumbered those between them.
    let snippet = |at: Location, kind: AnnotationKind, label: Option<&str>| {
        let (index, position) = (line_index(db, at.file), place(at));
        let line_of = |offset: u32| index.line(index.line_col(offset.into()).line).unwrap_or_default();
        let start = usize::from(line_of(at.start).start());
        let lines = at.file.text(db)[start..line_of(at.end).end().into()].trim_end_matches(['\r', '\n']);
        let range = (at.range().start - start).min(lines.len())..(at.range().end - start).min(lines.len());
        Snippet::source(lines)
            .path(position.path.to_string_lossy().into_owned())
            .line_start(position.line as usize)
            .annotation(kind.span(range).label(label.map(str::to_owned)))
    };
    let level = if report.is_error() { Level::ERROR } else { Level::WARNING };
    // The code is shown where a person can act on it, by allowing or denying it.
    let title = match report.is_error() {
        true => report.message.clone(),
        false => format!("{} [{}]", report.message, report.code.name()),
    };
    // A binary has no line to show.
    let primary: Element<'_> = match report.at.file.text(db) {
        "" => Origin::path(place(report.at).path.to_string_lossy().into_owned()).into(),
        _ => snippet(report.at, AnnotationKind::Primary, None).into(),
    };
    let group = level
        .primary_title(title)
        .element(primary)
        .elements(
            report
                .labels
                .iter()
                .map(|label| snippet(label.at, AnnotationKind::Context, Some(&label.message))),
        )
        .elements(report.notes.iter().map(|note| Level::NOTE.message(note)));
    Renderer::styled().render(&[group])
}
