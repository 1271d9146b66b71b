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
pub(crate) struct Passage<'db> {
    #[returns(copy)]
    pub chunk: Chunk<'db>,
    /// The index of a segment that is code.
    #[returns(copy)]
    pub segment: usize,
    pub macros: Vec<Arc<Macro>>,
}

impl<'db> Passage<'db> {
    fn run(self, db: &'db dyn Db) -> &'db Run {
        lex_chunk(db, self.chunk(db)).segments[self.segment(db)].run()
    }

    /// Its tokens, expanded.
    pub(crate) fn tokens(self, db: &'db dyn Db) -> &'db Tokens {
        if self.macros(db).is_empty() { &self.run(db).tokens } else { &expand_passage(db, self).tokens }
    }
}

#[salsa::tracked(no_eq)]
pub(super) fn expand_passage<'db>(db: &'db dyn Db, passage: Passage<'db>) -> Arc<Expansion> {
    let run = passage.run(db);
    let lines = LazyCell::new(|| Lines::new(passage.chunk(db).text(db)));
    let line_of = |token: usize| lines.line_of(run.places[token].start);
    Arc::new(expand(db, &run.tokens, passage.macros(db), Mode::Open, &line_of))
}

#[salsa::tracked(returns(copy))]
pub(super) fn passage_clue<'db>(db: &'db dyn Db, passage: Passage<'db>) -> Option<Clue> {
    best_clue(passage.tokens(db))
}

/// For code that does not start within a declaration.
#[salsa::tracked]
pub(super) fn passage_signs<'db>(db: &'db dyn Db, passage: Passage<'db>) -> Signs {
    Signs::of(passage.tokens(db), true)
}

/// For code that does.
#[salsa::tracked]
pub(super) fn continuation_signs<'db>(db: &'db dyn Db, passage: Passage<'db>) -> Signs {
    Signs::of(passage.tokens(db), false)
}
