//! The preprocessor.
//!
//! Each edit repeats the walk over a unit's directives, which is short. The work on its tokens is
//! cached: lexing by the text of a chunk, and expansion by a run and the macros that it reaches.

mod chunk;
mod condition;
mod dialect;
mod directive;
mod expand;
mod lexer;
mod macros;
mod output;
mod passage;
mod stage;
mod state;
mod walk;

use std::sync::Arc;

use lanescope_ir::Stage;
use lanescope_source::Db;

pub use output::{LogicalPosition, SourceName};
pub(crate) use output::{Piece, Preprocessed};
pub(crate) use passage::Passage;
pub use stage::stage_from_path;
use state::State;

use crate::unit::Unit;

/// Holds positions, so it changes with every edit: read it only to report, or through a cut-off.
#[salsa::tracked(no_eq)]
pub(crate) fn preprocess<'db>(db: &'db dyn Db, unit: Unit) -> Preprocessed<'db> {
    let options = unit.options(db);
    let read = |stage| {
        let mut state = State::new(db, options, stage);
        state.read_unit(unit.root(db));
        state
    };
    let assumed = options.stage.or_else(|| stage_from_path(unit.root(db).path(db)));
    let mut state = read(assumed);
    let stage = options.stage.or(state.pragma_stage).or(assumed);
    let stage = stage.unwrap_or_else(|| stage_from_code(db, &state.output.pieces));
    if assumed != Some(stage) {
        if state.asked_for_stage.get() {
            return read(Some(stage)).output;
        }
        state.output.dialects.iter_mut().for_each(|dialect| Arc::make_mut(dialect).stage = stage);
    }
    state.output
}

fn stage_from_code<'db>(db: &'db dyn Db, pieces: &[Piece<'db>]) -> Stage {
    let clues = pieces.iter().filter_map(|piece| match piece.passage {
        Some(passage) => passage::passage_clue(db, passage),
        None => stage::best_clue(piece.tokens()),
    });
    clues.min().map_or(Stage::Fragment, |clue| clue.stage)
}
