//! A function's blocks and the edges between them, with each phi as a parameter of its block.

use std::ops::Range;

use indexmap::IndexMap;
use lanescope_ir::{Case, Hint, Hints};
use lanescope_source::Diagnostic;
use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::Op as Spv;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use super::Read;
use super::piece::{FIRST_LOCAL, Instruction, Piece};
use crate::words::{Id, decode_number};

/// The first block is the entry.
pub(super) struct Graph {
    pub blocks: Vec<Block>,
    /// No value has this id, or a later one.
    pub next_id: Id,
}

#[derive(Default)]
pub(super) struct Block {
    pub params: Vec<Param>,
    /// The instructions between its phis and its merge or its terminator.
    pub body: Range<u32>,
    pub exit: Exit,
    /// The index of the terminator.
    pub exit_index: u32,
    pub edges: SmallVec<[Edge; 2]>,
    /// As declared.
    pub merge: Option<usize>,
    pub continue_target: Option<usize>,
    pub hints: Hints,
}

#[derive(Clone, Copy)]
pub(super) struct Param {
    pub id: Id,
    /// `None` for a selector, which is a 32-bit integer.
    pub ty: Option<Id>,
}

#[derive(Default)]
pub(super) enum Exit {
    /// The terminator leaves the function.
    #[default]
    Leave,
    Jump,
    /// The edge for true comes first.
    Branch(Id),
    /// A case for each edge.
    Switch(Id, Vec<Case>),
}

pub(super) struct Edge {
    pub to: usize,
    /// One for each parameter.
    pub args: Vec<Arg>,
}

#[derive(Clone, Copy)]
pub(super) enum Arg {
    Id(Id),
    Undefined,
    Selector(u32),
}

impl Graph {
    /// Of the instructions from the first label to before `OpFunctionEnd`.
    pub(super) fn of(piece: &Piece, body: Range<u32>) -> Result<Graph, Diagnostic> {
        let instructions = || body.clone().map(|index| piece.instruction(index));
        let labels = instructions().filter(|inst| inst.op == Spv::Label).filter_map(|inst| inst.result);
        let mut reader = Reader {
            labels: labels.zip(0..).collect(),
            blocks: Vec::new(),
            incoming: FxHashMap::default(),
            is_open: false,
        };
        for inst in instructions() {
            reader.instruction(inst).map_err(|rule| piece.error(inst.index, rule))?;
        }
        if reader.is_open {
            return Err(piece.error(body.end, "the last block has no terminator"));
        }
        let Reader { mut blocks, mut incoming, .. } = reader;
        let counts: Vec<_> = blocks.iter().map(|block| block.params.len()).collect();
        for (from, block) in blocks.iter_mut().enumerate() {
            for edge in &mut block.edges {
                edge.args = incoming.remove(&(from, edge.to)).unwrap_or_default();
                if edge.to == 0 {
                    return Err(
                        piece.error(block.exit_index, "nothing may branch to a function's first block")
                    );
                } else if edge.args.len() != counts[edge.to] {
                    return Err(piece
                        .error(block.exit_index, "each phi of the target needs one value for this branch"));
                }
            }
        }
        Ok(Graph { blocks, next_id: FIRST_LOCAL + piece.local_count })
    }

    pub(super) fn successors(&self, block: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.blocks[block].edges.iter().map(|edge| edge.to)
    }
}

struct Reader {
    labels: FxHashMap<Id, usize>,
    blocks: Vec<Block>,
    /// What the phis take, by edge.
    incoming: FxHashMap<(usize, usize), Vec<Arg>>,
    /// Whether the last block still lacks its terminator.
    is_open: bool,
}

impl Reader {
    fn instruction(&mut self, inst: Instruction<'_>) -> Read<()> {
        let next = inst.index + 1;
        match (inst.op == Spv::Label, self.is_open) {
            (true, true) => return Err("the block before this one has no terminator".into()),
            (false, false) => return Err("this instruction is in no block".into()),
            (true, false) => self.blocks.push(Block { body: next..next, ..Block::default() }),
            (false, true) => {}
        }
        self.is_open = !is_block_terminator(inst.op);
        let label = |id: &Id| self.labels.get(id).copied().ok_or("expected the label of a block");
        let edge = |id| label(id).map(|to| Edge { to, args: Vec::new() });
        let here = self.blocks.len() - 1;
        let block = &mut self.blocks[here];
        block.exit_index = inst.index;
        match (inst.op, inst.operands) {
            (Spv::Phi, pairs) if block.body == (inst.index..inst.index) && here > 0 => {
                block.body = next..next;
                block.params.extend(inst.result.map(|id| Param { id, ty: inst.ty }));
                for [value, parent] in pairs.as_chunks().0 {
                    self.incoming.entry((label(parent)?, here)).or_default().push(Arg::Id(*value));
                }
            }
            (Spv::SelectionMerge, [merge, control]) => {
                (block.merge, block.hints) = (Some(label(merge)?), hints(*control, &[]))
            }
            (Spv::LoopMerge, [merge, target, control, counts @ ..]) => {
                (block.merge, block.continue_target, block.hints) =
                    (Some(label(merge)?), Some(label(target)?), hints(*control, counts));
            }
            (Spv::BranchConditional, [condition, yes, no, ..]) if yes != no => {
                (block.exit, block.edges) = (Exit::Branch(*condition), smallvec![edge(yes)?, edge(no)?]);
            }
            (Spv::Branch, [target]) | (Spv::BranchConditional, [_, target, ..]) => {
                (block.exit, block.edges) = (Exit::Jump, smallvec![edge(target)?])
            }
            (Spv::Switch, [selector, default, rest @ ..]) => {
                let mut cases = IndexMap::<Id, Case, FxBuildHasher>::default();
                for [low, high, target] in rest.as_chunks().0 {
                    cases.entry(*target).or_default().values.push(decode_number(&[*low, *high]));
                }
                cases.entry(*default).or_default().is_default = true;
                block.edges = cases.keys().map(edge).collect::<Result<_, _>>()?;
                block.exit = Exit::Switch(*selector, cases.into_values().collect());
            }
            (Spv::Label, _) => {}
            _ if !self.is_open => {}
            _ if block.merge.is_some() => return Err("only a branch may follow a merge instruction".into()),
            _ => block.body.end = next,
        }
        Ok(())
    }
}

/// Vendors' hints come after the standard ones, and are left out.
fn hints(control: u32, mut counts: &[u32]) -> Hints {
    let mut hints = Hints::default();
    for hint in Hint::ALL.into_iter().filter(|hint| control & hint.bit() != 0) {
        let count = hint.has_count().then(|| counts.split_off_first().copied()).flatten();
        hints.insert(hint, count.unwrap_or(0));
    }
    hints
}
