//! Inlay hints: the names of parameters, the branches at which lanes may part, and each line's instructions.

use lanescope_driver::{Database, Location, line_index, view};
use serde::Deserialize;

use super::context::Context;

/// Which hints the user wants.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Wanted {
    parameter_names: bool,
    divergent_branches: bool,
    pub instruction_counts: bool,
}

impl Default for Wanted {
    fn default() -> Self {
        Wanted { parameter_names: true, divergent_branches: true, instruction_counts: false }
    }
}

#[derive(PartialEq)]
pub enum Hint {
    Parameter(String),
    /// At the end of a line, with its tooltip.
    Remark(String, String),
}

const DIVERGENT: &str =
    "The lanes of a subgroup may go different ways here. A function's parameters are taken to differ.";

const COUNTED: &str = "With every inlined or unrolled copy of this line, and all that its calls run.";

/// Each with its offset, in order.
pub fn hints(db: &Database, context: &Context, range: Location, wanted: Wanted) -> Vec<(u32, Hint)> {
    let (mut hints, shader) = (Vec::new(), context.shader);
    if wanted.parameter_names {
        let parameters = shader.editor().parameter_hints(db, range);
        hints.extend(parameters.into_iter().map(|(at, name)| (at, Hint::Parameter(name.into()))));
    }
    if wanted.divergent_branches {
        let is_within =
            |at: &Location| at.file == range.file && (range.start..=range.end).contains(&at.start);
        let mut functions = shader.functions(db);
        functions.retain(|function| shader.locate(db, function.span).as_ref().is_some_and(is_within));
        functions.extend(
            shader.function_at(db, range.file, range.start).filter(|first| !functions.contains(first)),
        );
        let branches = functions
            .iter()
            .flat_map(|function| view::divergent_branches(db, shader, &context.options, &function.symbol));
        hints.extend(
            branches
                .filter(is_within)
                .map(|at| (end_of_line(db, at), Hint::Remark("divergent".into(), DIVERGENT.into()))),
        );
    }
    hints.sort_by_key(|(at, _)| *at);
    hints.dedup_by_key(|(at, _)| *at);
    if let Some(figures) = context.figures.as_ref().filter(|_| wanted.instruction_counts) {
        for (&line, count) in &figures.by_line {
            let Some(start) = line_index(db, range.file).line(line).map(|line| line.start().into()) else {
                continue;
            };
            let end = end_of_line(db, Location { start, ..range });
            let text = format!("{count} instruction{}", if *count == 1 { "" } else { "s" });
            let tooltip = format!("{COUNTED} {}", figures.provenance);
            hints.extend(
                (range.start..=range.end).contains(&end).then_some((end, Hint::Remark(text, tooltip))),
            );
        }
        hints.sort_by_key(|(at, _)| *at);
    }
    hints
}

fn end_of_line(db: &Database, at: Location) -> u32 {
    let rest = &at.file.text(db)[at.start as usize..];
    at.start + rest.find(['\r', '\n']).unwrap_or(rest.len()) as u32
}
