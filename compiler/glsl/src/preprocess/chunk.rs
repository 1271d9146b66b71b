//! Cuts files into chunks, each lexed once for as long as any file holds its text.
//!
//! The lines themselves decide where the cuts fall, so an edit changes only the chunks that it
//! touches. A chunk is whole lines, and never ends inside a comment or at a line splice. Where the
//! cuts fall affects speed and nothing else.

use std::sync::Arc;

use lanescope_source::{Db, File};
use memchr::memchr_iter;

use super::lexer::{self, Lines, Run, hash_name};
use super::macros::{Fault, Macro};
use crate::embedded::excerpts;
use crate::token::TokenKind;

/// Past this size a chunk no longer waits for the end of a function.
const LARGE_CHUNK_BYTES: usize = 4096;

#[salsa::interned]
pub(crate) struct Chunk<'db> {
    #[returns(deref)]
    pub text: String,
}

pub(super) enum Segment {
    Code(Arc<Run>),
    /// A `#define`, parsed here so that all units and revisions share the work.
    Define(Run, Result<Arc<Macro>, Box<Fault>>),
    Directive(Run),
}

impl Segment {
    pub(super) fn run(&self) -> &Run {
        match self {
            Segment::Code(run) => run,
            Segment::Define(run, _) | Segment::Directive(run) => run,
        }
    }
}

pub(super) struct LexedChunk {
    pub segments: Vec<Segment>,
    pub open_comment: Option<u32>,
}

#[salsa::tracked(no_eq)]
pub(super) fn lex_chunk<'db>(db: &'db dyn Db, chunk: Chunk<'db>) -> LexedChunk {
    let lexed = lexer::lex(chunk.text(db));
    let segment = |run: Run| match (run.tokens.kind(0), run.tokens.text(1)) {
        (TokenKind::Hash, "define") => {
            let definition = Macro::parse(&run).map(Arc::new).map_err(Box::new);
            Segment::Define(run, definition)
        }
        (TokenKind::Hash, _) => Segment::Directive(run),
        _ => Segment::Code(Arc::new(run)),
    };
    LexedChunk { segments: lexed.runs.into_iter().map(segment).collect(), open_comment: lexed.open_comment }
}

/// A file's chunks, each with its offset. Of a file of another kind, they cover only the GLSL.
#[salsa::tracked(returns(deref))]
pub(super) fn chunks<'db>(db: &'db dyn Db, file: File) -> Vec<(u32, Chunk<'db>)> {
    let text = file.text(db);
    let Some(excerpts) = excerpts(db, file) else { return cut(db, text, 0) };
    excerpts.iter().flat_map(|excerpt| cut(db, &excerpt.glsl(text), excerpt.bytes.start)).collect()
}

/// The chunks of some text that stands at an offset in its file.
pub(super) fn cut<'db>(db: &'db dyn Db, text: &str, offset: usize) -> Vec<(u32, Chunk<'db>)> {
    let mut start = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
    let mut chunks = Vec::new();
    let mut cuts = cuts(text).chain([text.len()]);
    let mut least = 1;
    while start < text.len() {
        let end = cuts.find(|&cut| cut >= start + least).unwrap_or(text.len());
        let chunk = Chunk::new(db, &text[start..end]);
        if end < text.len() && lex_chunk(db, chunk).open_comment.is_some() {
            // Doubling keeps the attempts at a long comment linear in all.
            least = 2 * (end - start);
        } else {
            chunks.push(((offset + start) as u32, chunk));
            (start, least) = (end, 1);
        }
    }
    chunks
}

/// The offsets after lines that seem to close a function, and after arbitrary ones where those are scarce.
fn cuts(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let (mut line_start, mut last_cut) = (0, 0);
    memchr_iter(b'\n', bytes).map(|newline| newline + 1).filter(move |&end| {
        let start = std::mem::replace(&mut line_start, end);
        let is_cut = (bytes[start] == b'}'
            || end - last_cut > LARGE_CHUNK_BYTES && hash_name(&text[start..end]).is_multiple_of(32))
            && !matches!(bytes[start..end], [.., b'\\', b'\n'] | [.., b'\\', b'\r', b'\n']);
        if is_cut {
            last_cut = end;
        }
        is_cut
    })
}

#[salsa::tracked]
pub(super) fn lines(db: &dyn Db, file: File) -> Lines {
    Lines::new(file.text(db))
}
