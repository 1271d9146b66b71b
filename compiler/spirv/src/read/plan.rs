//! Decides where in the tree of constructs each block goes.
//!
//! A block with one edge into it goes where that edge is. Any other *follows* its immediate dominator:
//! it goes after that block's branch, and the edges to it become breaks, so lanes reconverge there.
//! A block that leaves a loop follows the loop. In a shader the declared merges and continue targets count
//! as edges, which puts them where their authors said; in a kernel the graph alone decides.

use lanescope_source::Diagnostic;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::graph::{Exit, Graph};
use super::irreducible::make_reducible;
use super::piece::Piece;

#[derive(Clone, Default)]
pub(super) struct Node {
    /// Its place in reverse postorder. An edge that does not go further leads back to a loop's header.
    pub rank: usize,
    /// How many blocks it dominates.
    pub size: usize,
    pub is_loop: bool,
    /// The block that the loop's continue region starts with.
    pub continue_region: Option<usize>,
    /// The blocks that follow its loop, and those that follow its branch, in order.
    pub after_loop: SmallVec<[usize; 1]>,
    pub after_exit: SmallVec<[usize; 1]>,
    /// For a case of a switch, the case that it runs on into.
    pub falls_into: Option<usize>,
    pub is_fallen_into: bool,
}

/// A node for each block, once a kernel's graph is reducible.
pub(super) fn plan(piece: &Piece, graph: &mut Graph, is_kernel: bool) -> Result<Vec<Node>, Diagnostic> {
    if is_kernel {
        graph.blocks.iter_mut().for_each(|block| (block.merge, block.continue_target) = (None, None));
    }
    let mut tree = Dominators::of(graph);
    if is_kernel && tree.back_edges.iter().any(|&(from, to)| tree.common(from, to) != to) {
        make_reducible(graph, tree.order).map_err(|rule| piece.error(0, rule))?;
        tree = Dominators::of(graph);
    }
    let mut nodes = vec![Node::default(); graph.blocks.len()];
    for &(from, to) in &tree.back_edges {
        let is_declared =
            graph.blocks[to].continue_target.is_some() && graph.successors(from).any(|next| next == to);
        if tree.common(from, to) != to || !(is_kernel || is_declared) {
            return Err(piece.error(
                graph.blocks[from].exit_index,
                "in a shader, only a loop's continue construct may branch back",
            ));
        }
        nodes[to].is_loop = true;
    }
    let exited = if is_kernel { tree.exited_loops() } else { vec![None; nodes.len()] };
    let mut cases = FxHashSet::default();
    for &block in &tree.order {
        let data = &graph.blocks[block];
        nodes[block].rank = tree.ranks[block];
        nodes[block].is_loop |= data.continue_target.is_some();
        if matches!(data.exit, Exit::Switch(..)) && data.merge.is_some() && data.continue_target.is_none() {
            cases.extend(graph.successors(block).map(|case| (block, case)));
        }
    }
    // The cases that have a region of their switch.
    let mut is_case = vec![false; nodes.len()];
    for &block in &tree.order[1..] {
        let (parent, predecessors) = (tree.parents[block], &tree.predecessors[block]);
        let (header, is_listed) = (&graph.blocks[parent], cases.contains(&(parent, block)));
        let mut siblings = predecessors
            .iter()
            .filter(|&&from| from != parent)
            .map(|&from| tree.ancestor(from, tree.depths[block]));
        if let Some(looping) = exited[block] {
            nodes[looping].after_loop.push(block);
        } else if header.merge == Some(block) {
            let node = &mut nodes[parent];
            if node.is_loop { node.after_loop.push(block) } else { node.after_exit.push(block) }
        } else if header.continue_target == Some(block) {
            nodes[parent].continue_region = Some(block);
        } else if predecessors.len() == 1 {
            is_case[block] = is_listed;
        } else if let Some(case) = siblings.next()
            && is_listed
            && is_case[case]
            && nodes[case].falls_into.is_none()
            && siblings.all(|other| other == case)
        {
            (nodes[case].falls_into, nodes[block].is_fallen_into, is_case[block]) = (Some(block), true, true);
        } else {
            nodes[parent].after_exit.push(block);
        }
    }
    for &block in tree.order[1..].iter().rev() {
        nodes[block].size += 1;
        nodes[tree.parents[block]].size += nodes[block].size;
    }
    Ok(nodes)
}

/// The dominator tree of a graph without its back edges, which is the graph's own if it is reducible.
struct Dominators {
    /// The blocks that can be reached, in reverse postorder.
    order: Vec<usize>,
    ranks: Vec<usize>,
    /// By the edges that are not back edges, with repeats.
    predecessors: Vec<SmallVec<[usize; 2]>>,
    back_edges: Vec<(usize, usize)>,
    parents: Vec<usize>,
    depths: Vec<usize>,
    /// A farther ancestor, so placed that any ancestor is a logarithmic number of steps away.
    leaps: Vec<usize>,
}

/// With the declared edges first, so that a merge block ranks after its construct.
fn successors(graph: &Graph, block: usize) -> impl DoubleEndedIterator<Item = usize> {
    let data = &graph.blocks[block];
    data.merge
        .into_iter()
        .chain(data.continue_target.filter(|&target| target != block))
        .chain(graph.successors(block).rev())
}

impl Dominators {
    fn of(graph: &Graph) -> Dominators {
        let count = graph.blocks.len();
        let (mut order, mut is_seen, mut work) = (Vec::new(), vec![false; count], vec![(0, false)]);
        while let Some((block, is_leaving)) = work.pop() {
            if is_leaving {
                order.push(block);
            } else if !std::mem::replace(&mut is_seen[block], true) {
                work.push((block, true));
                work.extend(successors(graph, block).rev().map(|next| (next, false)));
            }
        }
        order.reverse();
        let (mut ranks, zeros) = (vec![0; count], || vec![0; count]);
        order.iter().zip(0..).for_each(|(&block, rank)| ranks[block] = rank);
        let predecessors = vec![SmallVec::new(); count];
        let mut tree = Dominators {
            order,
            ranks,
            predecessors,
            back_edges: Vec::new(),
            parents: zeros(),
            depths: zeros(),
            leaps: zeros(),
        };
        for rank in 0..tree.order.len() {
            let block = tree.order[rank];
            if let Some(parent) = tree.predecessors[block].iter().copied().reduce(|a, b| tree.common(a, b)) {
                tree.attach(block, parent);
            }
            for next in successors(graph, block) {
                if tree.ranks[next] > rank {
                    tree.predecessors[next].push(block)
                } else {
                    tree.back_edges.push((block, next))
                }
            }
        }
        tree
    }

    fn attach(&mut self, block: usize, parent: usize) {
        let (near, depth) = (self.leaps[parent], |block: usize| self.depths[block]);
        let doubles = depth(parent) - depth(near) == depth(near) - depth(self.leaps[near]);
        self.leaps[block] = if doubles { self.leaps[near] } else { parent };
        (self.parents[block], self.depths[block]) = (parent, self.depths[parent] + 1);
    }

    /// The block itself, if it is no deeper than that.
    fn ancestor(&self, mut block: usize, depth: usize) -> usize {
        while self.depths[block] > depth {
            block =
                if self.depths[self.leaps[block]] >= depth { self.leaps[block] } else { self.parents[block] };
        }
        block
    }

    /// The nearest block that dominates both.
    fn common(&self, a: usize, b: usize) -> usize {
        let (mut a, mut b) = (self.ancestor(a, self.depths[b]), self.ancestor(b, self.depths[a]));
        while a != b {
            let steps = if self.leaps[a] == self.leaps[b] { &self.parents } else { &self.leaps };
            (a, b) = (steps[a], steps[b]);
        }
        a
    }

    /// For each block, the header of the outermost loop that holds its immediate dominator but not itself.
    fn exited_loops(&self) -> Vec<Option<usize>> {
        let count = self.ranks.len();
        let mut latches = vec![Vec::new(); count];
        self.back_edges.iter().for_each(|&(from, to)| latches[to].push(from));
        let mut children = vec![Vec::new(); count];
        self.order[1..].iter().for_each(|&block| children[self.parents[block]].push(block));
        // Inner loops come first, and each then stands for its blocks, with their children as its own.
        let (mut outermost, mut exited) = (Vec::from_iter(0..count), vec![None; count]);
        for &header in self.order.iter().rev().filter(|&&header| !latches[header].is_empty()) {
            let (mut pending, mut below) = (latches[header].clone(), std::mem::take(&mut children[header]));
            while let Some(block) = pending.pop() {
                let block = find(&mut outermost, block);
                if block != header {
                    outermost[block] = header;
                    pending.extend(&self.predecessors[block]);
                    below.append(&mut children[block]);
                }
            }
            below.retain(|&child| find(&mut outermost, child) != header);
            below.iter().for_each(|&child| exited[child] = Some(header));
            children[header] = below;
        }
        exited
    }
}

fn find(leaders: &mut [usize], mut block: usize) -> usize {
    while leaders[block] != block {
        leaders[block] = leaders[leaders[block]];
        block = leaders[block];
    }
    block
}
