//! Divergence: which values, and which paths through a function, may differ among invocations.
//!
//! One walk turns a function into a graph of what depends on what, including on the
//! branches that lead to it, and a worklist spreads each source's variance along it. There are
//! two readers. [`Divergence`] takes whatever is not known to be uniform as divergent, so rewrites
//! can rely on it. A [`Summary`] heeds only what is known to differ, so it can warn.

mod control;
mod graph;
mod reach;
mod sources;
mod summary;
#[cfg(test)]
mod tests;
mod variance;
mod walk;

use cranelift_entity::SecondaryMap;
use lanescope_ir::{Function, Inst, Value};

use graph::{Node, Solution};
pub use summary::{Summary, has_hazards};
use walk::Walk;

/// What may differ among the active lanes of a subgroup. The function is taken to be entered by all
/// lanes together, with parameters that differ, and its callees as unknown.
pub struct Divergence {
    values: SecondaryMap<Value, Node>,
    reached: SecondaryMap<Inst, Node>,
    solution: Solution,
}

impl Divergence {
    pub fn of(func: &Function) -> Divergence {
        let Walk { graph, values, reached, .. } = Walk::over(func, &|_| None);
        Divergence { values, reached, solution: graph.solve() }
    }

    pub fn is_divergent(&self, value: Value) -> bool {
        self.solution.variance(self.values[value]).may_differ_within_subgroup()
    }

    /// Whether some lanes may run an instruction without the others. Those that were discarded do not count.
    pub fn is_under_divergent_control(&self, inst: Inst) -> bool {
        self.solution.variance(self.reached[inst]).may_differ_within_subgroup()
    }
}
