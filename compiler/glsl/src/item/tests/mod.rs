//! Tests of the preprocessor and the split, through the queries that the rest of the compiler uses.

mod directives;
mod incremental;
mod macros;
mod positions;
mod splitting;

use std::fmt::Write;

use expect_test::Expect;
use lanescope_language::Unit;
use lanescope_source::{Diagnostic, Location};

use super::{ItemKind, items, logical_position, preprocessed_text, preprocessor_diagnostics};
use crate::test_db::TestDb;

/// A unit of one compute shader, whose text starts on line 2.
fn shader(text: &str) -> (TestDb, Unit) {
    TestDb::unit(&[("a.comp", &format!("#version 450\n{text}"))])
}

fn text_at(db: &TestDb, at: Location) -> &str {
    &at.file.text(db)[at.range()]
}

fn describe(db: &TestDb, unit: Unit, diagnostic: &Diagnostic<Location>) -> String {
    let place = |at: Location| {
        format!(
            "{}:{} `{}`",
            at.file.path(db).to_string_lossy().replace('\\', "/"),
            logical_position(db, unit, at).line,
            text_at(db, at)
        )
    };
    let mut text = format!("{:?} {}: {}\n", diagnostic.severity, place(diagnostic.at), diagnostic.message);
    for label in &diagnostic.labels {
        writeln!(text, "  {}: {}", place(label.at), label.message).unwrap();
    }
    text
}

fn diagnostics(db: &TestDb, unit: Unit) -> String {
    preprocessor_diagnostics(db, unit).iter().map(|diagnostic| describe(db, unit, diagnostic)).collect()
}

/// The expanded text, less the usual first line, and then the diagnostics.
fn outcome((db, unit): &(TestDb, Unit)) -> String {
    preprocessed_text(db, *unit).text.trim_start_matches("#version 450\n").to_owned()
        + &diagnostics(db, *unit)
}

fn check(text: &str, expect: Expect) {
    expect.assert_eq(&outcome(&shader(text)));
}

/// A line for each item, with a bar between a function's header and its body.
fn outline(db: &TestDb, unit: Unit) -> String {
    let lines = items(db, unit).iter().map(|item| match item.kind(db) {
        ItemKind::Function => format!("{:?} | {:?}\n", item.header(db), item.body(db)),
        ItemKind::Declaration => format!("{:?}\n", item.header(db)),
    });
    lines.collect()
}
