//! The key under which work on a run of code is cached.
//!
//! It names only the macros that the run can reach, so an edit to any other leaves it the same.

use std::cell::LazyCell;
use std::sync::Arc;

use lanescope_source::Db;

use super::api::Signs;
use super::chunk::{Chunk, lex_chunk};
use super::expand::{Expansion, Mode, expand};
use super::lexer::{Lines, Run};
use super::macros::Macro;
use super::stage::{Clue, best_clue};
use crate::token::Tokens;

#[salsa::interned]
pub(crate) struct RunKey<'db> {
    #[returns(copy)]
    pub chunk: Chunk<'db>,
    /// The index of a segment that is code.
    #[returns(copy)]
    pub segment: usize,
    pub macros: Vec<Arc<Macro>>,
}

impl<'db> RunKey<'db> {
    fn run(self, db: &'db dyn Db) -> &'db Run {
        lex_chunk(db, self.chunk(db)).segments[self.segment(db)].run()
    }

    /// Its tokens, expanded.
    pub(crate) fn tokens(self, db: &'db dyn Db) -> &'db Tokens {
        if self.macros(db).is_empty() { &self.run(db).tokens } else { &expand_run(db, self).tokens }
    }
}

#[salsa::tracked(no_eq)]
pub(super) fn expand_run<'db>(db: &'db dyn Db, run_key: RunKey<'db>) -> Arc<Expansion> {
    let run = run_key.run(db);
    let lines = LazyCell::new(|| Lines::new(run_key.chunk(db).text(db)));
    let line_of = |token: usize| lines.line_of(run.places[token].start);
    Arc::new(expand(db, &run.tokens, run_key.macros(db), Mode::Open, &line_of))
}

#[salsa::tracked(returns(copy))]
pub(super) fn run_clue<'db>(db: &'db dyn Db, run_key: RunKey<'db>) -> Option<Clue> {
    best_clue(run_key.tokens(db))
}

/// For code that does not start within a declaration.
#[salsa::tracked]
pub(super) fn run_signs<'db>(db: &'db dyn Db, run_key: RunKey<'db>) -> Signs {
    Signs::of(run_key.tokens(db), true)
}

/// For code that does.
#[salsa::tracked]
pub(super) fn continuation_signs<'db>(db: &'db dyn Db, run_key: RunKey<'db>) -> Signs {
    Signs::of(run_key.tokens(db), false)
}
