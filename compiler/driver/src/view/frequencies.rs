//! How often a run reached each place in the source, and what that makes of the instructions that came from there.

use lanescope_gpu::Origin;
use lanescope_ir::{Function, Loc, Module, Op};
use lanescope_source::Span;
use rustc_hash::FxHashMap;

/// Of a shader as it is written.
pub struct Frequencies {
    /// The lanes of a subgroup.
    pub(super) width: usize,
    /// By a span and those of the calls that led there.
    places: FxHashMap<Vec<Span>, Weight>,
}

/// How often a subgroup runs an instruction, and with how many active lanes in all.
pub(super) type Weight = (f64, f64);

impl Frequencies {
    /// There are `counts` for each instruction. Several may share a place, and the most frequent stands for it.
    pub fn new(width: usize, counts: impl Iterator<Item = (Vec<Span>, Weight)>) -> Frequencies {
        let mut places = FxHashMap::<_, Weight>::default();
        for (spans, weight) in counts {
            let most = places.entry(spans).or_default();
            *most = if weight > *most { weight } else { *most };
        }
        Frequencies { width, places }
    }

    /// For each place of an optimised function. The copies that unrolling made of a place share its runs.
    pub(super) fn weights(&self, as_written: &Module, optimised: &Function) -> FxHashMap<Loc, Weight> {
        let (mut written, mut made) =
            (FxHashMap::<(Span, Op), u32>::default(), FxHashMap::<_, u32>::default());
        for func in as_written.functions.values() {
            func.walk()
                .for_each(|inst| *written.entry((func[inst].loc.span, func[inst].op)).or_default() += 1);
        }
        let spans = |loc| {
            let Origin { span, calls } = Origin::of(optimised, loc);
            [span].into_iter().chain(calls.into_iter().map(|call| call.1)).collect::<Vec<_>>()
        };
        let insts = || optimised.walk().map(|inst| &optimised[inst]);
        insts().for_each(|inst| *made.entry((spans(inst.loc), inst.op)).or_default() += 1);
        let mut copies = FxHashMap::<_, f64>::default();
        for ((spans, op), count) in made {
            let once = written.get(&(spans[0], op)).map_or(count, |&once| once);
            let most = copies.entry(spans).or_insert(1.0);
            *most = most.max(f64::from(count) / f64::from(once));
        }
        let weight = |loc| {
            let spans = spans(loc);
            let (runs, lanes) = self.places.get(&spans).copied().unwrap_or_default();
            (loc, (runs / copies[&spans], lanes / copies[&spans]))
        };
        insts().map(|inst| weight(inst.loc)).collect()
    }
}
