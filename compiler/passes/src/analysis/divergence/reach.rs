//! What decides which lanes reach a point in the code.
//!
//! Lanes that left within `if (c)` are not missed within a later `if (!c)`. Code that serves both a
//! whole workgroup and a partial one often puts its barriers so.

use lanescope_ir::{Function, Op, Value};
use smallvec::SmallVec;

use super::graph::{Graph, Node};

/// How many causes keep their guards.
const MAX_GUARDED: usize = 4;

/// A condition, and the outcome of it that an arm needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Guard(Value, bool);

impl Guard {
    pub(super) fn new(func: &Function, condition: Value, outcome: bool) -> Guard {
        match func.producer(condition).filter(|inst| inst.op == Op::INot) {
            Some(negation) => Guard(negation.args[0], !outcome),
            None => Guard(condition, outcome),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Reach {
    always: Node,
    guarded: SmallVec<[(Guard, Node); MAX_GUARDED]>,
}

impl Reach {
    pub(super) fn node(&self, graph: &mut Graph) -> Node {
        graph.join(self.guarded.iter().map(|guarded| guarded.1).chain([self.always]))
    }

    pub(super) fn add(&mut self, graph: &mut Graph, cause: Node) {
        self.always = graph.join([self.always, cause]);
    }

    pub(super) fn add_guarded(&mut self, graph: &mut Graph, guard: Guard, cause: Node) {
        if self.guarded.len() == MAX_GUARDED {
            let (_, oldest) = self.guarded.remove(0);
            self.add(graph, oldest);
        }
        self.guarded.push((guard, cause));
    }

    /// Within an arm that has this guard.
    pub(super) fn given(&self, Guard(condition, outcome): Guard) -> Reach {
        let guarded = self.guarded.iter().filter(|guarded| guarded.0 != Guard(condition, !outcome));
        Reach { always: self.always, guarded: guarded.copied().collect() }
    }
}
