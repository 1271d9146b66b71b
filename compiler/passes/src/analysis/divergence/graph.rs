//! A graph in which each node differs among invocations in every way that its sources do.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use lanescope_source::Span;
use smallvec::SmallVec;

use super::variance::Variance;

/// The default is the one node that never differs.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Node(u32);
entity_impl!(Node, "node");

impl Node {
    pub(super) const UNIFORM: Node = Node(0);
}

#[derive(Clone, Default)]
struct NodeData {
    variance: Variance,
    /// The condition that it stands for, if it does.
    condition: Span,
    /// It takes whatever reaches it as [unknown](Variance::UNKNOWN).
    is_vague: bool,
    is_fed: bool,
    users: SmallVec<[Node; 4]>,
}

pub(super) struct Graph(PrimaryMap<Node, NodeData>);

impl Default for Graph {
    fn default() -> Self {
        Graph(PrimaryMap::from_iter([NodeData::default()]))
    }
}

impl Graph {
    /// A node that more sources can be added to.
    pub(super) fn open(&mut self, variance: Variance) -> Node {
        self.0.push(NodeData { variance, ..NodeData::default() })
    }

    pub(super) fn fixed(&mut self, variance: Variance) -> Node {
        if variance.is_empty() { Node::UNIFORM } else { self.open(variance) }
    }

    /// `user` has to be open.
    pub(super) fn feed(&mut self, source: Node, user: Node) {
        if source != Node::UNIFORM && source != user {
            self.0[source].users.push(user);
            self.0[user].is_fed = true;
        }
    }

    pub(super) fn is_fed(&self, node: Node) -> bool {
        self.0[node].is_fed
    }

    pub(super) fn join(&mut self, sources: impl IntoIterator<Item = Node>) -> Node {
        let mut sources = sources.into_iter().filter(|&source| source != Node::UNIFORM);
        let first = sources.next().unwrap_or_default();
        let Some(second) = sources.find(|&source| source != first) else { return first };
        let joined = self.open(Variance::empty());
        [first, second].into_iter().chain(sources).for_each(|source| self.feed(source, joined));
        joined
    }

    /// A node that takes the blame for what depends on `source` through it.
    pub(super) fn condition(&mut self, source: Node, at: Span) -> Node {
        self.filter(source, NodeData { condition: at, ..NodeData::default() })
    }

    /// For one part of something of which perhaps only other parts differ.
    pub(super) fn part_of(&mut self, whole: Node) -> Node {
        self.filter(whole, NodeData { is_vague: true, ..NodeData::default() })
    }

    fn filter(&mut self, source: Node, data: NodeData) -> Node {
        if source == Node::UNIFORM {
            return source;
        }
        let node = self.0.push(data);
        self.feed(source, node);
        node
    }

    /// A node is visited again only when it gains a bit.
    pub(super) fn solve(&self) -> Solution {
        let mut found = SecondaryMap::<Node, (Variance, Span)>::with_capacity(self.0.len());
        let mut pending = Vec::new();
        for (node, data) in self.0.iter().filter(|(_, data)| !data.variance.is_empty()) {
            found[node].0 = data.variance;
            pending.push(node);
        }
        while let Some(source) = pending.pop() {
            let (variance, blame) = found[source];
            for &user in &self.0[source].users {
                let (data, (known, blamed)) = (&self.0[user], &mut found[user]);
                let is_blurred = data.is_vague && variance.may_differ_within_subgroup();
                let added = if is_blurred { Variance::UNKNOWN } else { variance };
                if !known.contains(added) {
                    if added.weight() > known.weight() {
                        *blamed = if data.condition.is_none() { blame } else { data.condition };
                    }
                    *known |= added;
                    pending.push(user);
                }
            }
        }
        Solution(found)
    }
}

pub(super) struct Solution(SecondaryMap<Node, (Variance, Span)>);

impl Solution {
    pub(super) fn variance(&self, node: Node) -> Variance {
        self.0[node].0
    }

    /// The last condition on the way from the weightiest of a node's sources.
    pub(super) fn blame(&self, node: Node) -> Span {
        self.0[node].1
    }
}
