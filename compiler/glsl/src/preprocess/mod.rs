//! The preprocessor.
//!
//! Each edit repeats the walk over a unit's directives, which is short. The work on its tokens is
//! cached: lexing by the text of a chunk, and expansion by a run and the macros that it reaches.

mod api;
pub(crate) mod branches;
mod chunk;
mod condition;
mod dialect;
mod directive;
mod expand;
pub(crate) mod include;
mod lexer;
mod macros;
mod output;
mod run_key;
mod sections;
mod stage;
mod state;
mod walk;
mod written;

use std::sync::Arc;

use lanescope_ir::{Stage, TargetEnv};
use lanescope_language::{Unit, VersionRule};
use lanescope_source::Db;

pub use api::ApiEvidence;
pub(crate) use api::ReasonForOpenGl;
use api::Signs;
pub use dialect::check_version;
pub(crate) use lexer::{Run, first_token, lex};
pub(crate) use output::{LogicalPosition, Piece, Preprocessed, SourceName};
pub(crate) use run_key::RunKey;
pub use sections::starts_with_marker;
pub use stage::{stage_from_path, stage_from_word};
use state::{Assumed, State};
pub use written::declares_procedure;
pub(crate) use written::{Written, comments, written, written_at, written_from};

use crate::dialect::Profile;
use crate::embedded::is_script;
use crate::token::{TokenKind, Tokens};

/// Holds positions, so it changes with every edit: read it only to report, or through a cut-off.
#[salsa::tracked(no_eq)]
pub(crate) fn preprocess<'db>(db: &'db dyn Db, unit: Unit) -> Preprocessed<'db> {
    let options = unit.options(db);
    let read = |assumed: Assumed| {
        let mut state = State::new(db, options, assumed);
        state.read_unit(unit.root(db));
        state
    };
    let stage = options.stage.or_else(|| stage_from_path(unit.root(db).path(db)));
    let given = match &options.version {
        VersionRule::Default(text) | VersionRule::Forced(text) => Some(text),
        VersionRule::Own => options.framing.as_ref().and_then(|framing| framing.version.as_ref()),
    };
    let given = given.and_then(|text| dialect::parse_version(text).ok());
    let first = Assumed { stage, env: options.env, version: given.unwrap_or((450, Profile::Core)) };
    let mut state = read(first);

    let stage = options.stage.or(state.pragma_stage).or(stage);
    let stage = stage.unwrap_or_else(|| stage_from_code(db, &state.output.pieces));
    state.output.dialects.iter_mut().for_each(|dialect| Arc::make_mut(dialect).stage = stage);
    let has_version = state.version.is_some() || given.is_some();
    let is_settled = options.env.is_some_and(|env| env != TargetEnv::OpenGl || has_version);
    let signs = if is_settled { Signs::default() } else { signs(db, &state.output.pieces) };
    let reason = reason_for_opengl(&signs, &state).filter(|_| options.env.is_none());
    let decides = |reason: &ReasonForOpenGl| reason.place.is_none() || !options.never_guesses_opengl;
    let env = if reason.as_ref().is_some_and(decides) { Some(TargetEnv::OpenGl) } else { options.env };
    // The specifications give a shader with no `#version` their first. One that is newer than that
    // is likely to be a header, or to get its version from an engine.
    let version = match env {
        Some(TargetEnv::OpenGl) if !has_version && (signs.is_old || reason.is_none()) => {
            oldest_version(signs.has_precisions, is_script(unit.root(db).path(db)), stage)
        }
        _ => first.version,
    };
    let last = Assumed { stage: Some(stage), env, version };
    if version != first.version || (last != first && state.has_asked_for_assumptions.get()) {
        state = read(last);
    }
    state.output.dialects.iter_mut().for_each(|dialect| Arc::make_mut(dialect).env = env);
    state.output.api_evidence = signs.evidence(state.dialect());
    state.output.reason_for_opengl = reason;
    state.output.macros = Some(state.macros);
    state.output
}

fn oldest_version(has_precisions: bool, is_for_the_web: bool, stage: Stage) -> (u16, Profile) {
    match (has_precisions, is_for_the_web) {
        // A library will add the precision that ES wants. Version 120 needs none, and has all of WebGL's.
        (false, true) if stage == Stage::Fragment => (120, Profile::Compatibility),
        (false, false) => (110, Profile::Compatibility),
        _ => (100, Profile::Es),
    }
}

/// The tokens of some text that is not in the unit, with the macros that the unit ends with.
pub(crate) fn expand_text(db: &dyn Db, unit: Unit, text: &str) -> Result<Arc<Tokens>, String> {
    let tokens = Tokens::concat(lex(text).runs.iter().map(|run| &*run.tokens));
    let macros = preprocess(db, unit).macros.as_ref().map(macros::MacroTable::all).unwrap_or_default();
    let expansion = expand::expand(db, &tokens, &macros, expand::Mode::Closed, &|_| 0);
    expansion.faults.into_iter().next().map_or(Ok(expansion.tokens), |fault| Err(fault.message))
}

fn reason_for_opengl(signs: &Signs, state: &State<'_>) -> Option<ReasonForOpenGl> {
    let in_version =
        signs.version_for_opengl(state.dialect()).map(|text| ReasonForOpenGl { text, place: None });
    in_version.or_else(|| {
        let sign = signs.code_for_opengl(state.dialect())?;
        let place = (state.output.locate(sign.token..sign.token + 1), state.output.provenance(sign.token));
        Some(ReasonForOpenGl { text: sign.text.clone(), place: Some(place) })
    })
}

fn signs<'db>(db: &'db dyn Db, pieces: &[Piece<'db>]) -> Signs {
    let mut starts_whole = true;
    pieces.iter().fold(Signs::default(), |signs, piece| {
        let signs = match piece.run_key {
            Some(run_key) if starts_whole => signs.then(run_key::run_signs(db, run_key), piece.start),
            Some(run_key) => signs.then(run_key::continuation_signs(db, run_key), piece.start),
            None => signs.then(&Signs::of(piece.tokens(), starts_whole), piece.start),
        };
        starts_whole =
            matches!(piece.tokens().kinds().last(), Some(TokenKind::Semicolon | TokenKind::CloseBrace));
        signs
    })
}

fn stage_from_code<'db>(db: &'db dyn Db, pieces: &[Piece<'db>]) -> Stage {
    let clues = pieces.iter().filter_map(|piece| match piece.run_key {
        Some(run_key) => run_key::run_clue(db, run_key),
        None => stage::best_clue(piece.tokens()),
    });
    clues.min().map_or(Stage::Fragment, |clue| clue.stage)
}
