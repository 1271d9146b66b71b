//! Gives each cycle of a kernel's graph a single entry, without copying code.
//!
//! A cycle with several entries gets a new block that every edge to one of them goes through, and
//! that switches on which was meant. Only phis can carry a value from one entry's part of the cycle
//! to another's, so passing those through the new block keeps every definition above its uses.

use lanescope_ir::Case;
use rustc_hash::FxHashMap;

use super::Read;
use super::graph::{Arg, Block, Edge, Exit, Graph, Param};

/// Each edge counts once for every loop around it, and so does each value that an edge to a new block passes.
const MAX_WORK: usize = 1 << 21;

/// `reachable` has the blocks that can run.
pub(super) fn make_reducible(graph: &mut Graph, reachable: Vec<usize>) -> Read<()> {
    let (mut pending, mut work) = (vec![(reachable, 0)], 0);
    let mut spend = |steps| {
        work += steps;
        if work <= MAX_WORK {
            Ok(())
        } else {
            Err(format!("irreducible loops take more than the limit of {MAX_WORK} steps to untangle"))
        }
    };
    while let Some((region, depth)) = pending.pop() {
        spend(region.iter().map(|&block| graph.blocks[block].edges.len()).sum())?;
        // The edges into a cycle come from its region, or from the header that was taken out of that.
        let cycles = cycles(graph, &region[usize::from(depth > 0)..]);
        let cycle_of: FxHashMap<usize, usize> = cycles
            .iter()
            .zip(0..)
            .flat_map(|(blocks, n)| blocks.iter().map(move |&block| (block, n)))
            .collect();
        let mut edges_to = vec![Vec::new(); cycles.len()];
        for &from in &region {
            for (index, to) in graph.successors(from).enumerate() {
                if let Some(&cycle) = cycle_of.get(&to) {
                    edges_to[cycle].push((from, index, to));
                }
            }
        }
        for (n, (mut blocks, edges)) in cycles.into_iter().zip(edges_to).enumerate() {
            let mut entries: Vec<_> =
                edges.iter().filter(|edge| cycle_of.get(&edge.0) != Some(&n)).map(|edge| edge.2).collect();
            entries.sort_unstable();
            entries.dedup();
            let header = match entries[..] {
                [only] => only,
                _ => {
                    let phis: usize = entries.iter().map(|&entry| graph.blocks[entry].params.len()).sum();
                    spend(edges.len() * phis)?;
                    dispatch(graph, &entries, &edges)
                }
            };
            blocks.retain(|&block| block != header);
            blocks.insert(0, header);
            pending.push((blocks, depth + 1));
        }
    }
    Ok(())
}

/// Adds the block that leads to `entries`. Each edge is its source, its index there and its target.
fn dispatch(graph: &mut Graph, entries: &[usize], edges: &[(usize, usize, usize)]) -> usize {
    let (header, selector) = (graph.blocks.len(), graph.next_id);
    let mut block = Block {
        params: vec![Param { id: selector, ty: None }],
        exit_index: graph.blocks[entries[0]].exit_index,
        ..Block::default()
    };
    let mut firsts = Vec::new();
    for &entry in entries {
        let first = block.params.len();
        firsts.push(first);
        let copies = graph.blocks[entry].params.iter().zip(selector + first as u32..);
        block.params.extend(copies.map(|(param, id)| Param { id, ..*param }));
        block.edges.push(Edge {
            to: entry,
            args: block.params[first..].iter().map(|param| Arg::Id(param.id)).collect(),
        });
    }
    graph.next_id += block.params.len() as u32;
    let case = |n| {
        if n == 0 {
            Case { values: vec![], is_default: true }
        } else {
            Case { values: vec![n], is_default: false }
        }
    };
    block.exit = Exit::Switch(selector, (0..entries.len() as u64).map(case).collect());
    for &(from, index, to) in edges {
        let Ok(entry) = entries.binary_search(&to) else { continue };
        let (edge, mut args) =
            (&mut graph.blocks[from].edges[index], vec![Arg::Undefined; block.params.len()]);
        args[0] = Arg::Selector(entry as u32);
        args[firsts[entry]..][..edge.args.len()].copy_from_slice(&edge.args);
        *edge = Edge { to: header, args };
    }
    graph.blocks.push(block);
    header
}

/// The strongly connected components of more than one block, among `region`. Gabow's algorithm.
fn cycles(graph: &Graph, region: &[usize]) -> Vec<Vec<usize>> {
    #[derive(Clone, Copy)]
    enum State {
        New,
        /// With its place among `open`.
        Open(usize),
        Done,
    }
    let mut states: FxHashMap<usize, State> = region.iter().map(|&block| (block, State::New)).collect();
    let (mut cycles, mut open, mut boundaries) = (Vec::new(), Vec::new(), Vec::<usize>::new());
    // A block to visit, or with `true` one to leave.
    let mut work: Vec<_> = region.iter().map(|&block| (block, false)).collect();
    while let Some((block, is_leaving)) = work.pop() {
        match (states.get(&block).copied(), is_leaving) {
            (Some(State::New), _) => {
                states.insert(block, State::Open(open.len()));
                boundaries.push(open.len());
                open.push(block);
                work.push((block, true));
                work.extend(graph.successors(block).map(|next| (next, false)));
            }
            (Some(State::Open(place)), false) => while boundaries.pop_if(|last| *last > place).is_some() {},
            (Some(State::Open(place)), true) if boundaries.pop_if(|last| *last == place).is_some() => {
                let component = open.split_off(place);
                states.extend(component.iter().map(|&block| (block, State::Done)));
                cycles.extend((component.len() > 1).then_some(component));
            }
            _ => {}
        }
    }
    cycles
}
