//! All that is wrong with a unit, short of linking it.

use lanescope_ir::{Stage, TargetEnv};
use lanescope_language::Unit;
use lanescope_source::{Code, Db, Diagnostic, Location, Span};

use crate::check::{check_body, check_header};
use crate::dialect::Dialect;
use crate::embedded::withdraw_doubtful;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, NEVER, since};
use crate::guess::suggest_opengl;
use crate::item::{
    ItemKind, item_index, items, locate, placed_items, preprocessor_diagnostics, resolve_diagnostic,
    unit_dialect,
};
use crate::outline::definition;
use crate::preprocess::{preprocess, written_from};
use crate::survey::survey;

/// The errors and warnings, in source order.
pub(crate) fn diagnostics(db: &dyn Db, unit: Unit) -> Vec<Diagnostic<Location>> {
    let dialect = unit_dialect(db, unit);
    if let Some(reason) = refusal(dialect) {
        return vec![resolve_diagnostic(db, unit, Diagnostic::error(Code::Unavailable, Span::NONE, reason))];
    }
    let early = preprocessor_diagnostics(db, unit);
    let mut found = Vec::new();
    for &item in items(db, unit) {
        found.extend_from_slice(&check_header(db, item).diagnostics);
        if item.kind(db) == ItemKind::Function {
            let is_true =
                |it: &&Diagnostic| it.code != Code::Unused || !is_named_while_inactive(db, unit, it.at);
            found.extend(check_body(db, item).diagnostics.iter().filter(is_true).cloned());
        }
    }
    found.extend_from_slice(&survey(db, unit).diagnostics);
    found.sort_by_cached_key(|diagnostic| (item_index(db, unit, diagnostic.at.anchor), diagnostic.at.start));
    if let Some(extension) = &dialect.unsupported_extension {
        // Nothing can be said of code that may be using it, but that the first error may be its doing.
        let is_before_it = |found: &Diagnostic| {
            let item = item_index(db, unit, found.at.anchor).map(|index| items(db, unit)[index]);
            item.is_some_and(|item| item.dialect(db).unsupported_extension.is_none())
        };
        let doubtful = found.split_off(found.partition_point(is_before_it));
        let first = doubtful
            .into_iter()
            .find(Diagnostic::is_error)
            .filter(|_| !early.iter().any(Diagnostic::is_error));
        found.extend(first.map(|error| {
            let message =
                format!("{}; it may need `{extension}`, which lanescope does not support", error.message);
            Diagnostic { message, notes: Vec::new(), ..error }
        }));
    }
    let mut all = merge(early, found.into_iter().map(|diagnostic| resolve_diagnostic(db, unit, diagnostic)));
    suggest_opengl(db, unit, &mut all);
    withdraw_doubtful(db, unit, &mut all);
    // A header leaves the version to its includer.
    if all.iter().any(|it| it.code == Code::MissingVersion) && definition(db, unit, "main").is_none() {
        all.retain(|it| it.code != Code::MissingVersion);
    }
    all
}

/// Whether the name of a local comes again in its function, in code that `#if` leaves out.
fn is_named_while_inactive(db: &dyn Db, unit: Unit, local: Span) -> bool {
    let (Some(at), Some(index)) = (locate(db, unit, local), item_index(db, unit, local.anchor)) else {
        return false;
    };
    let (output, placed) = (preprocess(db, unit), placed_items(db, unit)[index]);
    let (name, function) = (&at.file.text(db)[at.range()], output.locate(placed.end - 1..placed.end));
    let has_name = |region: Location| {
        let runs =
            written_from(db, at.file, region.start).skip_while(|run| run.extent().start < region.start);
        let mut runs = runs.take_while(|run| run.extent().start < region.end);
        runs.any(|run| {
            run.names()
                .any(|(token, word)| word == name && (token == 0 || run.tokens().text(token - 1) != "."))
        })
    };
    output
        .inactive_regions(at.file)
        .filter(|region| (at.end..function.end).contains(&region.start))
        .any(has_name)
}

/// Why no shader can be compiled in this dialect.
fn refusal(dialect: &Dialect) -> Option<String> {
    let stage = dialect.stage.describe();
    let gate = match dialect.stage {
        Stage::Vertex | Stage::Fragment => ALWAYS,
        // An older version gets these stages from an extension, which the reference does not insist on.
        Stage::TessControl | Stage::TessEvaluation | Stage::Geometry => since(150, 310),
        Stage::Compute => since(420, 310).or(&[ARB_compute_shader]),
        Stage::Task | Stage::Mesh => since(450, 320),
        _ => since(460, NEVER).vulkan(),
    };
    let vulkan = since(140, 310);
    if !gate.is_open(dialect) {
        Some(format!("this {stage} shader {}", gate.explain(dialect)))
    } else if dialect.env != Some(TargetEnv::OpenGl) && !vulkan.is_open(dialect) {
        Some(format!("GLSL for Vulkan {}", vulkan.explain(dialect)))
    } else {
        None
    }
}

/// Interleaves two lists that are each in source order.
fn merge(
    early: &[Diagnostic<Location>],
    late: impl Iterator<Item = Diagnostic<Location>>,
) -> Vec<Diagnostic<Location>> {
    let (mut early, mut merged) = (early.iter().cloned().peekable(), Vec::new());
    for diagnostic in late {
        let precedes = |other: &Diagnostic<Location>| {
            other.at.file != diagnostic.at.file || other.at.start <= diagnostic.at.start
        };
        merged.extend(std::iter::from_fn(|| early.next_if(precedes)));
        merged.push(diagnostic);
    }
    merged.extend(early);
    merged
}
