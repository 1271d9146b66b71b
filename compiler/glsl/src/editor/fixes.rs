//! Quick fixes. A diagnostic that has one spells it out in backticks, and this makes an edit of that.

use std::ops::Range;

use lanescope_language::Unit;
use lanescope_language::editor::Fix;
use lanescope_source::{Db, Diagnostic, Location};

use crate::guess::missing_layout;

pub(super) fn fixes(db: &dyn Db, unit: Unit, report: &Diagnostic<Location>) -> Vec<Fix> {
    let (at, text) = (report.at, report.at.file.text(db));
    let place = |bytes: Range<usize>| Location { start: bytes.start as u32, end: bytes.end as u32, ..at };
    let line_break = at.file.line_break(db);
    let add_line = |line: &str| {
        let offset = end_of_directives(text, at.start as usize, line.starts_with('#'));
        Fix {
            title: format!("Add `{line}`"),
            edits: vec![(place(offset..offset), format!("{line}{line_break}"))],
        }
    };
    // The text at the diagnostic is then a macro's use, and not what the message is about.
    let is_from_macro = report.labels.iter().any(|label| label.message.starts_with("expanded from"));
    let mut fixes = Vec::new();
    let names_a_slot = ["binding", "location"].iter().any(|slot| {
        report.message.ends_with(&format!("no `{slot}`"))
            || report.message.contains(&format!("needs `layout({slot}"))
    });
    if names_a_slot && let Some(layout) = missing_layout(db, unit, at) {
        fixes.push(Fix {
            title: format!("Add `{}`", layout.qualifier),
            edits: vec![(layout.at, layout.text)],
        });
    }
    for sentence in [&report.message].into_iter().chain(&report.notes) {
        for quoted in sentence.split('`').skip(1).step_by(2) {
            fixes.extend(match quoted {
                _ if quoted.starts_with("#extension ") || quoted.starts_with("precision ") => {
                    Some(add_line(quoted))
                }
                _ if quoted.starts_with("#version ") && sentence.contains("needs `#version") => {
                    let (start, line) = lines(text).find(|(_, line)| is_directive(line, "version")).unzip();
                    let range = start.zip(line).map(|(start, line)| {
                        start
                            ..start
                                + line
                                    .find(['/', '\r', '\n'])
                                    .map_or(line, |end| &line[..end])
                                    .trim_end()
                                    .len()
                    });
                    range.map(|range| Fix {
                        title: format!("Change to `{quoted}`"),
                        edits: vec![(place(range), quoted.into())],
                    })
                }
                _ if is_from_macro => None,
                _ if sentence.starts_with("did you mean") => {
                    Some(Fix { title: format!("Change to `{quoted}`"), edits: vec![(at, quoted.into())] })
                }
                _ => {
                    quoted.strip_suffix("...)").filter(|_| !sentence.contains("negates")).map(|opening| Fix {
                        title: format!("Convert with `{quoted}`"),
                        edits: vec![
                            (Location { end: at.start, ..at }, opening.into()),
                            (Location { start: at.end, ..at }, ")".into()),
                        ],
                    })
                }
            });
        }
    }
    fixes
}

/// Each line with its offset.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let body = text.trim_start_matches('\u{feff}');
    body.split_inclusive('\n')
        .scan(text.len() - body.len(), |next, line| Some((std::mem::replace(next, *next + line.len()), line)))
}

fn is_directive(line: &str, name: &str) -> bool {
    line.trim_start().strip_prefix('#').is_some_and(|rest| rest.trim_start().starts_with(name))
}

/// The start of the line after the `#version` and the `#extension`s that come before `limit`. A
/// directive goes before any `#if`, so that it always holds.
fn end_of_directives(text: &str, limit: usize, is_for_directive: bool) -> usize {
    let (mut end, mut depth, mut is_pending) = (lines(text).next().map_or(0, |(start, _)| start), 0, false);
    for (start, line) in lines(text).take_while(|(start, line)| start + line.len() <= limit) {
        depth += i32::from(is_directive(line, "if")) - i32::from(is_directive(line, "endif"));
        is_pending |= is_directive(line, "version")
            || is_directive(line, "extension") && (depth == 0 || !is_for_directive);
        if depth == 0 && std::mem::take(&mut is_pending) {
            end = start + line.len();
        }
    }
    end
}
