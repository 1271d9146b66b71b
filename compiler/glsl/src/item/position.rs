//! Converts between spans in items and places in files.

use std::ops::Range;

use lanescope_language::Unit;
use lanescope_source::{Anchor, Db, Diagnostic, File, Label, Location, Span};

use super::model::Item;
use super::unit::{PlacedItem, item_indices, placed_items};
use crate::preprocess::{LogicalPosition, Preprocessed, preprocess};

pub(crate) fn preprocessor_diagnostics(db: &dyn Db, unit: Unit) -> &[Diagnostic<Location>] {
    &preprocess(db, unit).diagnostics
}

/// The file name and line that `#line` gives the start of a location.
pub(crate) fn logical_position(db: &dyn Db, unit: Unit, location: Location) -> LogicalPosition {
    preprocess(db, unit).logical_position(db, location)
}

/// The text that a span stands for. A macro's own tokens stand for its use, and its arguments for
/// themselves. A span with no tokens is the point after the token before it.
pub(crate) fn locate(db: &dyn Db, unit: Unit, span: Span) -> Option<Location> {
    if span.anchor == Anchor::FILE {
        return Some(Location { file: unit.root(db), start: span.start, end: span.end });
    }
    let (item, output) = (placed_item(db, unit, span.anchor)?, preprocess(db, unit));
    let tokens = token_numbers(item, span);
    Some(if !tokens.is_empty() {
        output.locate(tokens)
    } else if tokens.start == item.start {
        let first = output.locate(item.start..item.start + 1);
        Location { end: first.start, ..first }
    } else {
        let previous = output.locate(tokens.start - 1..tokens.start);
        Location { start: previous.end, ..previous }
    })
}

/// The number in the unit of a span's first token.
pub(crate) fn token_number(db: &dyn Db, unit: Unit, span: Span) -> Option<u32> {
    Some(token_numbers(placed_item(db, unit, span.anchor)?, span).start)
}

fn placed_item(db: &dyn Db, unit: Unit, anchor: Anchor) -> Option<PlacedItem<'_>> {
    item_indices(db, unit).get(&anchor).map(|&index| placed_items(db, unit)[index])
}

fn token_numbers(item: PlacedItem, span: Span) -> Range<u32> {
    let number = |index: u32| item.start.saturating_add(index).min(item.end);
    number(span.start)..number(span.end)
}

/// Places a diagnostic, and labels the macro and the `#include`s that led there. One with no place
/// goes to the start of the root, and a label with none becomes a note.
pub(crate) fn resolve_diagnostic(
    db: &dyn Db,
    unit: Unit,
    diagnostic: Diagnostic<Span>,
) -> Diagnostic<Location> {
    let Diagnostic { code, severity, at: span, message, labels, notes } = diagnostic;
    let at = locate(db, unit, span).unwrap_or(Location { file: unit.root(db), start: 0, end: 0 });
    let mut resolved = Diagnostic { code, severity, at, message, labels: Vec::new(), notes };
    for Label { at, message } in labels {
        match locate(db, unit, at) {
            Some(at) => resolved.labels.push(Label { at, message }),
            None => resolved.notes.push(message),
        }
    }
    if let Some(item) = placed_item(db, unit, span.anchor) {
        let tokens = token_numbers(item, span);
        let token =
            (tokens.start - u32::from(tokens.is_empty() && tokens.start > item.start)).min(item.end - 1);
        resolved.labels.extend(preprocess(db, unit).provenance(token));
    }
    resolved
}

/// The item that covers a byte, and its tokens that came from there: several for the use of a
/// macro, and none in white space or a comment.
pub(crate) fn tokens_at(db: &dyn Db, unit: Unit, file: File, offset: u32) -> Option<(Item<'_>, Range<u32>)> {
    let tokens = token_numbers_at(preprocess(db, unit), file, offset)?;
    let placed = placed_items(db, unit);
    let item = placed.get(placed.partition_point(|item| item.end <= tokens.start))?;
    let is_inside = if tokens.is_empty() { item.start < tokens.start } else { item.start <= tokens.start };
    is_inside.then(|| (item.item, tokens.start - item.start..tokens.end.min(item.end) - item.start))
}

fn token_numbers_at(output: &Preprocessed, file: File, offset: u32) -> Option<Range<u32>> {
    let (piece, _) = output.pieces_in(file).find(|(_, extent)| offset < extent.end)?;
    let covering = piece.range().filter(|&token| piece.location(token).range().contains(&(offset as usize)));
    // The narrowest is an argument, rather than the call around it.
    let Some(first) = covering.min_by_key(|&token| piece.location(token).range().len()) else {
        let next =
            piece.range().find(|&token| piece.location(token).start > offset).unwrap_or(piece.range().end);
        return Some(next..next);
    };
    let place = piece.location(first);
    let is_expansion = piece.origin(first).is_expansion;
    let last = piece.range().rfind(|&token| is_expansion && piece.location(token) == place).unwrap_or(first);
    Some(first..last + 1)
}
