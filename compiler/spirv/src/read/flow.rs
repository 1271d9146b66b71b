//! Builds the tree of constructs that a [plan](super::plan) describes, with phis as their results and
//! parameters.
//!
//! What a block defines may then be out of scope where it is used; [`scope`](super::scope) mends that.

use indexmap::IndexSet;
use lanescope_ir::{Case, Hint, Imm, Inst, MAX_NESTING, Op, Type};
use lanescope_source::{Code, Diagnostic};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::body::Body;
use super::graph::{Arg, Edge, Exit, Graph};
use super::plan::Node;
use super::term::{Term, Terms};
use crate::words::Id;

/// For all the cases of one switch together.
const MAX_CASE_PARAMS: usize = 1 << 20;

/// Builds a block's loop or its exit, given the block that follows that, if one does.
type Construction<F> = fn(&mut F, usize, Option<usize>) -> Next;

/// The block that goes on in the same region, unless that has its terminator.
type Next = Result<Option<usize>, Diagnostic>;

pub(super) fn build(body: &mut Body<'_>, graph: &Graph, nodes: &[Node]) -> Result<(), Diagnostic> {
    let labels = vec![Label::default(); nodes.len()];
    Flow { body, graph, nodes, labels, depth: 0 }.sequence(Some(0))
}

/// How a block is reached from the place that is being built.
#[derive(Clone, Copy, Default)]
struct Label {
    forward: Option<(Op, Inst)>,
    back: Option<(Op, Inst)>,
    is_reached: bool,
    is_placed: bool,
}

struct Flow<'f, 'a> {
    body: &'f mut Body<'a>,
    graph: &'f Graph,
    nodes: &'f [Node],
    labels: Vec<Label>,
    depth: usize,
}

impl<'a> Flow<'_, 'a> {
    /// Fills the open region, up to its terminator.
    fn sequence(&mut self, mut next: Option<usize>) -> Result<(), Diagnostic> {
        while let Some(block) = next {
            if std::mem::replace(&mut self.labels[block].is_placed, true) {
                return Err(self.body.error(
                    self.graph.blocks[block].body.start - 1,
                    "a branch to this block leaves its construct in a way that SPIR-V does not allow",
                ));
            }
            next = match &self.nodes[block] {
                Node { is_loop: true, after_loop, .. } => {
                    self.followed(block, after_loop, Some(Self::looping))?
                }
                _ => self.straight(block)?,
            };
        }
        Ok(())
    }

    fn straight(&mut self, block: usize) -> Next {
        let data = &self.graph.blocks[block];
        self.body.instructions(data.body.clone())?;
        self.followed(block, &self.nodes[block].after_exit, None)
    }

    /// Builds a block's `looping`, or else its exit, with each follower after a construct that can be broken from.
    fn followed(&mut self, block: usize, followers: &[usize], looping: Option<Construction<Self>>) -> Next {
        let has_construct =
            looping.is_some() || matches!(self.graph.blocks[block].exit, Exit::Branch(_) | Exit::Switch(..));
        self.at_exit(block);
        match followers {
            [before @ .., last] if !before.is_empty() || !has_construct => {
                let wrapper = self.construct(Op::Block, Imm::None, &[], Some(*last));
                self.region(wrapper, &[], |this, _| {
                    let next = this.followed(block, before, looping)?;
                    this.sequence(next)
                })?;
                self.arrive(wrapper, Some(*last))
            }
            _ => looping.unwrap_or(Self::exit)(self, block, followers.first().copied()),
        }
    }

    fn at_exit(&mut self, block: usize) {
        self.body.e.span.set(self.body.piece.span(self.graph.blocks[block].exit_index));
    }

    fn construct(&mut self, op: Op, imm: Imm, args: &[Term<'a>], follower: Option<usize>) -> Inst {
        let construct = self.body.e.inst(op, imm, args);
        if let Some(follower) = follower {
            self.labels[follower].forward = Some((Op::Break, construct));
        }
        construct
    }

    fn region(
        &mut self,
        construct: Inst,
        params: &[Type],
        build: impl FnOnce(&mut Self, &[Term<'a>]) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        if self.depth == MAX_NESTING {
            return Err(Diagnostic::error(
                Code::SpirvInput,
                self.body.e.span.get(),
                format!("constructs nest deeper than the limit of {MAX_NESTING}"),
            ));
        }
        self.depth += 1;
        self.body.e.region(construct, params, |params| build(self, params))?;
        self.depth -= 1;
        Ok(())
    }

    /// Goes on after a construct, in the block that its breaks lead to.
    fn arrive(&mut self, construct: Inst, follower: Option<usize>) -> Next {
        let e = self.body.e;
        let Some(block) = follower.filter(|&block| self.close(block)) else {
            e.inst(Op::Unreachable, Imm::None, &[]);
            return Ok(None);
        };
        let results: Terms<'a> =
            self.param_types(block)?.iter().map(|ty| e.add_result(construct, ty)).collect();
        self.bind(block, &results);
        Ok(Some(block))
    }

    /// Ends the stretch from which a block can be jumped to. Says whether it was.
    fn close(&mut self, block: usize) -> bool {
        self.labels[block].forward = None;
        self.labels[block].is_reached
    }

    fn param_types(&self, block: usize) -> Result<Vec<Type>, Diagnostic> {
        let data = &self.graph.blocks[block];
        let types =
            data.params.iter().map(|param| param.ty.map_or(Ok(Type::I32), |ty| self.body.plain_type(ty)));
        types
            .collect::<Result<_, _>>()
            .map_err(|rule| self.body.error(data.body.start.saturating_sub(1), rule))
    }

    fn bind(&mut self, block: usize, values: &[Term<'a>]) {
        self.graph.blocks[block]
            .params
            .iter()
            .zip(values)
            .for_each(|(param, &value)| self.body.bind(param.id, param.ty, value));
    }

    fn operand(&mut self, block: usize, id: Id) -> Result<Term<'a>, Diagnostic> {
        self.body.data(id).map_err(|rule| self.body.error(self.graph.blocks[block].exit_index, rule))
    }

    fn args(&mut self, from: usize, edge: &Edge) -> Result<Terms<'a>, Diagnostic> {
        let (e, types) = (self.body.e, self.param_types(edge.to)?);
        self.at_exit(from);
        let arg = |(arg, ty): (&Arg, &Type)| match *arg {
            Arg::Id(id) => self.operand(from, id),
            Arg::Undefined => Ok(e.undefined(ty)),
            Arg::Selector(number) => Ok(e.i32(number)),
        };
        let args: Terms<'a> = edge.args.iter().zip(&types).map(arg).collect::<Result<_, _>>()?;
        if args.iter().map(|arg| arg.ty()).ne(types) {
            return Err(self.body.error(
                self.graph.blocks[from].exit_index,
                "a value for this branch does not have the type of its phi",
            ));
        }
        Ok(args)
    }

    /// The jump that an edge is, unless its target goes in its place.
    fn jump_of(&self, from: usize, edge: &Edge) -> Option<(Op, Inst)> {
        let label = self.labels[edge.to];
        if self.nodes[edge.to].rank <= self.nodes[from].rank { label.back } else { label.forward }
    }

    fn take(&mut self, from: usize, edge: &Edge) -> Next {
        let args = self.args(from, edge)?;
        let Some((op, target)) = self.jump_of(from, edge) else {
            self.bind(edge.to, &args);
            return Ok(Some(edge.to));
        };
        self.labels[edge.to].is_reached = true;
        self.body.e.jump(op, target, &args);
        Ok(None)
    }

    fn arm(&mut self, from: usize, edge: &Edge) -> Result<(), Diagnostic> {
        let next = self.take(from, edge)?;
        self.sequence(next)
    }

    fn looping(&mut self, header: usize, follower: Option<usize>) -> Next {
        let (data, e, types) = (&self.graph.blocks[header], self.body.e, self.param_types(header)?);
        let first: Terms<'a> =
            data.params.iter().map(|param| self.operand(header, param.id)).collect::<Result<_, _>>()?;
        let looping = self.construct(Op::Loop, Imm::hinting(data.hints), &first, follower);
        let continue_region = self.nodes[header].continue_region;
        match continue_region {
            Some(block) => self.labels[block].forward = Some((Op::Continue, looping)),
            None => self.labels[header].back = Some((Op::Continue, looping)),
        }
        self.region(looping, &types, |this, params| {
            this.bind(header, params);
            let next = this.straight(header)?;
            this.sequence(next)
        })?;
        self.at_exit(header);
        match continue_region.filter(|&block| self.close(block)) {
            Some(block) => self.region(looping, &self.param_types(block)?, |this, params| {
                this.labels[header].back = Some((Op::Repeat, looping));
                this.bind(block, params);
                this.sequence(Some(block))
            })?,
            None => e.region(looping, &types, |params| e.jump(Op::Repeat, looping, params)),
        }
        self.labels[header].back = None;
        self.arrive(looping, follower)
    }

    fn exit(&mut self, block: usize, follower: Option<usize>) -> Next {
        let data = &self.graph.blocks[block];
        match &data.exit {
            Exit::Leave => self.body.instructions(data.exit_index..data.exit_index + 1).map(|()| None),
            Exit::Jump => self.take(block, &data.edges[0]),
            Exit::Branch(condition) => self.branch(block, *condition, follower),
            Exit::Switch(selector, cases) => self.switch(block, *selector, cases, follower),
        }
    }

    fn selection_hint(&self, block: usize) -> Option<Hint> {
        self.graph.blocks[block].hints.of_branch().filter(|_| !self.nodes[block].is_loop)
    }

    /// If the arms never meet, one of them goes on after the `if`, which keeps the tree shallow.
    fn branch(&mut self, block: usize, condition: Id, follower: Option<usize>) -> Next {
        let (e, data, condition) = (self.body.e, &self.graph.blocks[block], self.operand(block, condition)?);
        let branch = self.construct(Op::If, Imm::hinting(self.selection_hint(block)), &[condition], follower);
        let weight = |&index: &usize| match self.jump_of(block, &data.edges[index]) {
            Some((Op::Repeat, _)) => usize::MAX,
            Some((op, _)) => usize::from(op == Op::Continue),
            None => 1 + self.nodes[data.edges[index].to].size,
        };
        let stays = (0..2).max_by_key(weight).filter(|_| follower.is_none());
        for (index, edge) in data.edges.iter().enumerate() {
            self.at_exit(block);
            if stays == Some(index) {
                e.region(branch, &[], |_| e.jump(Op::Break, branch, &[]));
            } else {
                self.region(branch, &[], |this, _| this.arm(block, edge))?;
            }
        }
        match stays {
            Some(index) => self.take(block, &data.edges[index]),
            None => self.arrive(branch, follower),
        }
    }

    /// The phis of the cases that are fallen into are among the parameters that all cases have. Those that
    /// the switch gives the same value share one.
    fn switch(&mut self, block: usize, selector: Id, cases: &[Case], follower: Option<usize>) -> Next {
        let (edges, nodes, e) = (&self.graph.blocks[block].edges, self.nodes, self.body.e);
        let is_own = |edge: &Edge| self.jump_of(block, edge).is_none();
        let is_fallen_into: Vec<_> =
            edges.iter().map(|edge| is_own(edge) && nodes[edge.to].is_fallen_into).collect();
        let falls_into: Vec<_> =
            edges.iter().map(|edge| nodes[edge.to].falls_into.filter(|_| is_own(edge))).collect();
        let (mut indices, mut slots, mut shared) =
            (FxHashMap::default(), vec![Vec::new(); edges.len()], IndexSet::<_, FxBuildHasher>::default());
        for (index, edge) in edges.iter().enumerate().filter(|&(index, _)| is_fallen_into[index]) {
            indices.insert(edge.to, index);
            let mut repeats = FxHashMap::<_, u32>::default();
            for arg in self.args(block, edge)? {
                let repeat = *repeats.entry(arg.value).and_modify(|count| *count += 1).or_default();
                slots[index].push(shared.insert_full((arg.value, repeat)).0);
            }
        }
        if shared.len() * edges.len() > MAX_CASE_PARAMS {
            let limit =
                format!("the cases of this switch pass more than the limit of {MAX_CASE_PARAMS} values");
            return Err(self.body.error(self.graph.blocks[block].exit_index, limit));
        }
        let mut args = vec![self.operand(block, selector)?];
        args.extend(shared.iter().map(|&(value, _)| e.term(value)));
        let next_of = |&index: &usize| indices.get(&falls_into[index]?).copied();
        let firsts = (0..edges.len()).filter(|&index| !is_fallen_into[index]);
        let order: Vec<_> = firsts.flat_map(|first| std::iter::successors(Some(first), next_of)).collect();
        let mask = args[0].scalar().mask();
        let narrowed = |&index: &usize| Case {
            values: cases[index].values.iter().map(|value| value & mask).collect(),
            ..cases[index]
        };
        let switch = self.construct(
            Op::Switch,
            Imm::Cases(order.iter().map(narrowed).collect(), self.selection_hint(block)),
            &args,
            follower,
        );
        let types: Vec<_> = args[1..].iter().map(|arg| arg.ty()).collect();
        for index in order {
            self.region(switch, &types, |this, params| {
                let case = |this: &mut Self| {
                    if !is_fallen_into[index] {
                        return this.arm(block, &edges[index]);
                    }
                    this.bind(
                        edges[index].to,
                        &Vec::from_iter(slots[index].iter().map(|&slot| params[slot])),
                    );
                    this.sequence(Some(edges[index].to))
                };
                let Some(next) = next_of(&index) else { return case(this) };
                // Only the end of a region can fall through.
                let wrapper = this.construct(Op::Block, Imm::None, &[], Some(edges[next].to));
                this.region(wrapper, &[], |this, _| case(this))?;
                this.close(edges[next].to);
                let mut passed = params.to_vec();
                slots[next].iter().for_each(|&slot| passed[slot] = e.add_result(wrapper, &types[slot]));
                e.jump(Op::Fallthrough, switch, &passed);
                Ok(())
            })?;
        }
        self.at_exit(block);
        self.arrive(switch, follower)
    }
}
