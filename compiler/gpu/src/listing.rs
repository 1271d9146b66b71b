//! Code as lines of text, each tied to the instruction of the IR that it came from.
//!
//! Outside programs are told an origin's number in place of a source line. What they are given then
//! stays the same when the source only moves, and what they answer leads back to an exact span.

use std::time::Duration;

use indexmap::IndexSet;
use lanescope_ir::{Function, Loc, Name};
use lanescope_source::Span;
use lanescope_vulkan::protocol::Statistic;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    pub lines: Vec<Line>,
    pub figures: Vec<Figure>,
    /// The rest is only from drivers.
    pub provenance: Option<Provenance>,
    /// The instructions before scheduling, from a driver that can tie only those to the source.
    pub unscheduled: Vec<Line>,
    pub nir: Vec<Line>,
}

/// Which driver made a listing, from what, and all that it said of it.
#[derive(Clone, Debug, PartialEq)]
pub struct Provenance {
    pub compiler: String,
    pub subgroup_size: u32,
    /// What was assumed, in sentences.
    pub notes: Vec<String>,
    pub statistics: Vec<(String, Statistic)>,
    /// What the driver took over the pipeline.
    pub time: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub text: String,
    /// Counts the entry point's origins from 1; 0 is none.
    pub origin: u32,
    pub is_instruction: bool,
    pub live_registers: Option<u32>,
}

/// Such as 24 `VGPRs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Figure {
    pub measure: Measure,
    pub name: &'static str,
    pub value: u64,
}

/// What a figure is of, whatever its GPU calls that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    Instructions,
    Registers,
    Occupancy,
    Spills,
    Cycles,
    Other,
}

/// The part of a GPU that an instruction keeps busy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// With branches and all the rest.
    Arithmetic,
    Texture,
    Memory,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub span: Span,
    /// The functions that it was inlined from, innermost first, each with the place of its call.
    pub calls: Vec<(Name, Span)>,
}

impl Measure {
    /// Those that GPUs are compared by, each with its name.
    pub const COMPARED: [(Measure, &str); 5] = [
        (Measure::Instructions, "instructions"),
        (Measure::Registers, "registers"),
        (Measure::Occupancy, "occupancy"),
        (Measure::Spills, "spills"),
        (Measure::Cycles, "cycles"),
    ];
}

impl Line {
    pub(crate) fn plain(text: impl Into<String>) -> Line {
        Line { text: text.into(), origin: 0, is_instruction: false, live_registers: None }
    }

    pub(crate) fn instruction(text: &str, origin: u32) -> Line {
        Line { origin, is_instruction: true, ..Line::plain(format!("    {text}")) }
    }

    /// By its mnemonic in AMD's assembly, ACO's IR, PTX or SASS.
    pub fn unit(&self) -> Unit {
        const TEXTURE: [&str; 8] = ["image_", "tex", "tld", "txq", "suld", "sust", "sured", "suq"];
        const MEMORY: [&str; 13] = [
            "buffer_",
            "tbuffer_",
            "global_",
            "flat_",
            "scratch_",
            "ds_",
            "s_load",
            "s_buffer_",
            "exp",
            "ld",
            "st",
            "atom",
            "red.",
        ];
        let operation = self.text.split_once(" = ").map_or(&*self.text, |(_, operation)| operation);
        let mnemonic = operation.split_whitespace().find(|word| !word.starts_with('@')).unwrap_or_default();
        let mnemonic = mnemonic.to_ascii_lowercase();
        match [&TEXTURE[..], &MEMORY].map(|starts| starts.iter().any(|start| mnemonic.starts_with(start))) {
            [true, _] => Unit::Texture,
            [_, true] => Unit::Memory,
            _ => Unit::Arithmetic,
        }
    }
}

impl Listing {
    /// The count of instructions comes before the other figures.
    pub(crate) fn new(
        lines: Vec<Line>,
        others: impl IntoIterator<Item = (Measure, &'static str, u64)>,
    ) -> Listing {
        let count = lines.iter().filter(|line| line.is_instruction).count() as u64;
        let all = [(Measure::Instructions, "instructions", count)].into_iter().chain(others);
        let figures = all.map(|(measure, name, value)| Figure { measure, name, value }).collect();
        Listing { lines, figures, ..Listing::default() }
    }

    pub fn figure(&self, measure: Measure) -> Option<u64> {
        self.figures.iter().find(|figure| figure.measure == measure).map(|figure| figure.value)
    }

    /// The instructions that are tied to the source. Most drivers have none.
    pub fn tied(&self) -> &[Line] {
        if self.provenance.is_some() { &self.unscheduled } else { &self.lines }
    }
}

impl Origin {
    pub fn of(func: &Function, loc: Loc) -> Origin {
        let site = |loc: &Loc| loc.inlined_at.map(|site| &func.call_sites[site]);
        let sites = std::iter::successors(site(&loc), |inner| site(&inner.loc));
        Origin { span: loc.span, calls: sites.map(|site| (site.callee.clone(), site.loc.span)).collect() }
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
        self.0.iter().map(|&loc| Origin::of(func, loc)).collect()
    }
}
