//! Code as lines of text, each tied to the instruction of the IR that it came from.
//!
//! Outside programs are told an origin's number in place of a source line. What they are given then
//! stays the same when the source only moves, and what they answer leads back to an exact span.

use indexmap::IndexSet;
use lanescope_ir::{Function, Loc, Name};
use lanescope_source::Span;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    pub lines: Vec<Line>,
    pub figures: Vec<Figure>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub text: String,
    /// Counts the entry point's origins from 1; 0 is none.
    pub origin: u32,
    pub is_instruction: bool,
}

/// Such as 24 `VGPRs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Figure {
    pub name: &'static str,
    pub value: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub span: Span,
    /// The functions that it was inlined from, innermost first.
    pub callees: Vec<Name>,
}

impl Line {
    pub(crate) fn plain(text: impl Into<String>) -> Line {
        Line { text: text.into(), origin: 0, is_instruction: false }
    }
}

impl Listing {
    /// The count of instructions comes before the other figures.
    pub(crate) fn new(lines: Vec<Line>, others: impl IntoIterator<Item = (&'static str, u64)>) -> Listing {
        let instructions = ("instructions", lines.iter().filter(|line| line.is_instruction).count() as u64);
        let figures = [instructions].into_iter().chain(others).map(|(name, value)| Figure { name, value });
        Listing { lines, figures: figures.collect() }
    }
}

/// The places in the source that a function's instructions have.
pub(crate) struct Origins(IndexSet<Loc, FxBuildHasher>);

impl Origins {
    pub(crate) fn of(func: &Function) -> Origins {
        Origins(func.walk().map(|inst| func[inst].loc).filter(|loc| !loc.span.is_none()).collect())
    }

    pub(crate) fn len(&self) -> u32 {
        self.0.len() as u32
    }

    pub(crate) fn number(&self, loc: Loc) -> u32 {
        self.0.get_index_of(&loc).map_or(0, |index| index as u32 + 1)
    }

    pub(crate) fn list(&self, func: &Function) -> Vec<Origin> {
        let site = |loc: &Loc| loc.inlined_at.map(|site| &func.call_sites[site]);
        let origin = |loc: &Loc| {
            let sites = std::iter::successors(site(loc), |inner| site(&inner.loc));
            Origin { span: loc.span, callees: sites.map(|site| site.callee.clone()).collect() }
        };
        self.0.iter().map(origin).collect()
    }
}
