//! The diagnostics to draw in one file.

use lanescope_driver::{Code, Database, Diagnostic, Location, Report, Severity, check};

use super::context::Context;

pub fn diagnostics(db: &Database, context: &Context) -> Vec<Report> {
    if context.is_project_file(db) {
        return Vec::from_iter(context.project_error.clone());
    }
    let is_root = context.shader.root(db) == context.file;
    let top = Location { file: context.file, start: 0, end: 0 };
    let from_elsewhere = |report: Report, at: Location| {
        let name = report.at.file.path(db).file_name().unwrap_or_default().to_string_lossy();
        let summary = Diagnostic {
            severity: report.severity,
            ..Diagnostic::error(report.code, at, format!("in {name}: {}", report.message))
        };
        summary.with_label(report.at, report.message)
    };
    // An error in a header is drawn on the `#include` that leads to it.
    let place = |report: Report| {
        let include = report.labels.iter().rfind(|label| label.at.file == context.file).map(|label| label.at);
        match include {
            _ if report.at.file == context.file => Some(report),
            _ if is_root && (report.is_error() || report.code == Code::GuessedOpenGl) => {
                Some(from_elsewhere(report, include.unwrap_or(top)))
            }
            _ => None,
        }
    };
    let of_project = context
        .project_error
        .clone()
        .map(|report| from_elsewhere(Report { severity: Severity::Warning, ..report }, top));
    let found = check(db, context.shader, &context.options, context.variant.as_deref());
    of_project.into_iter().chain(found.into_iter().filter_map(place)).collect()
}
