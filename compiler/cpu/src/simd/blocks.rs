//! Branches, and the values that meet after them.
//!
//! A path that has yet to join others is a block without a terminator. The jump is written when all
//! paths are known, so a value that they agree on stays as it is, and one that is uniform on each stays uniform.

use cranelift_codegen::ir::{Block, BlockArg, InstructionData, JumpTableData, Opcode, TrapCode, Value};
use lanescope_ir::Scalar;

use super::value::{Form, Pattern, scalar_type};
use super::{Gang, Val};

/// How a value is passed to a block.
#[derive(Clone, PartialEq)]
pub(crate) enum Shape {
    Uniform,
    Affine(Pattern),
    Varying,
}

impl Shape {
    pub(crate) fn of(value: Val<'_>) -> Shape {
        value.as_affine().map_or(Shape::Varying, |(_, pattern)| pattern.map_or(Shape::Uniform, Shape::Affine))
    }

    /// One that holds the values of both.
    pub(crate) fn or(self, other: Shape) -> Shape {
        if self == other { self } else { Shape::Varying }
    }
}

/// The open end of a path, and the values that it has. One that it lacks may be anything.
pub(crate) struct Edge<'g> {
    pub block: Block,
    pub values: Vec<Option<Val<'g>>>,
}

/// A block that paths jump to, with a parameter for each of their values that has a shape.
pub(crate) struct Header {
    block: Block,
    pub shapes: Vec<Option<(Scalar, Shape)>>,
}

impl Gang {
    pub(crate) fn current(&self) -> Block {
        self.block.get()
    }

    pub(crate) fn resume(&self, block: Block) {
        self.block.set(block);
    }

    pub(crate) fn new_block(&self) -> Block {
        let mut func = self.func.borrow_mut();
        let block = func.dfg.make_block();
        func.layout.append_block(block);
        if self.is_cold.get() {
            func.layout.set_cold(block);
        }
        block
    }

    /// Goes on where a uniform condition holds, and gives the block for where it does not.
    pub(crate) fn fork(&self, condition: Val<'_>) -> Block {
        let (yes, no) = (self.new_block(), self.new_block());
        match self.negated(condition.scalar()) {
            Some(opposite) => emit!(self, brif(opposite, no, &[], yes, &[])),
            None => emit!(self, brif(condition.scalar(), yes, &[], no, &[])),
        };
        self.resume(yes);
        no
    }

    /// What a boolean is the negation of.
    fn negated(&self, condition: Value) -> Option<Value> {
        let dfg = &self.func.borrow().dfg;
        let producer = |value| dfg.value_def(value).inst().map(|inst| dfg.insts[inst]);
        let InstructionData::Binary { opcode: Opcode::Bxor, args } = producer(condition)? else {
            return None;
        };
        matches!(producer(args[1])?, InstructionData::UnaryImm { imm, .. } if imm.bits() == 1)
            .then_some(args[0])
    }

    /// Goes on where a uniform condition holds. `leave` ends the seldom taken other path.
    pub(crate) fn require(&self, condition: Val<'_>, leave: impl FnOnce()) {
        let (failed, passed) = (self.fork(condition), self.current());
        self.in_cold(failed, leave);
        self.resume(passed);
    }

    fn in_cold<T>(&self, block: Block, build: impl FnOnce() -> T) -> T {
        self.func.borrow_mut().layout.set_cold(block);
        self.resume(block);
        let was_cold = self.is_cold.replace(true);
        let result = build();
        self.is_cold.set(was_cold);
        result
    }

    /// Branches on a uniform condition that seldom fails.
    pub(crate) fn usually<'g>(
        &'g self,
        condition: Val<'g>,
        then: impl FnOnce() -> Vec<Val<'g>>,
        otherwise: impl FnOnce() -> Vec<Val<'g>>,
    ) -> Vec<Val<'g>> {
        if let Some(known) = condition.as_constant() {
            return if known == 1 { then() } else { otherwise() };
        }
        let edge =
            |values: Vec<_>| Edge { block: self.current(), values: values.into_iter().map(Some).collect() };
        let other = self.fork(condition);
        let edges = [edge(then()), self.in_cold(other, || edge(otherwise()))];
        self.merge(&edges).into_iter().flatten().collect()
    }

    /// Goes on where some paths meet. There is at least one, and all have as many values.
    pub(crate) fn merge<'g>(&'g self, edges: &[Edge<'g>]) -> Vec<Option<Val<'g>>> {
        let first = &edges[0];
        if edges.len() == 1 {
            self.resume(first.block);
            return first.values.clone();
        }
        let shape = |n: usize| {
            let given = || edges.iter().filter_map(|edge| edge.values[n]);
            let differs = edges.iter().any(|edge| edge.values[n] != first.values[n]);
            Some((given().next().filter(|_| differs)?.ty(), given().map(Shape::of).reduce(Shape::or)?))
        };
        let header = self.header((0..first.values.len()).map(shape).collect());
        for edge in edges {
            self.resume(edge.block);
            self.jump(&header, &edge.values);
        }
        self.enter(&header, &first.values)
    }

    pub(crate) fn header(&self, shapes: Vec<Option<(Scalar, Shape)>>) -> Header {
        Header { block: self.new_block(), shapes }
    }

    /// Goes on in a header. A value that has no shape there is as given.
    pub(crate) fn enter<'g>(&'g self, header: &Header, given: &[Option<Val<'g>>]) -> Vec<Option<Val<'g>>> {
        self.resume(header.block);
        let param = |ty| self.func.borrow_mut().dfg.append_block_param(header.block, ty);
        let receive = |&(ty, ref shape): &(Scalar, Shape)| match shape {
            Shape::Uniform => self.uniform(ty, param(scalar_type(ty))),
            Shape::Affine(steps) => self.uniform(ty, param(scalar_type(ty))).plus_pattern(|lane| steps[lane]),
            Shape::Varying => {
                let chunks = (0..self.width / self.lanes_per_chunk(ty)).map(|_| param(self.vector_type(ty)));
                self.value(ty, Form::Varying(chunks.collect()))
            }
        };
        header.shapes.iter().zip(given).map(|(shape, &given)| shape.as_ref().map(receive).or(given)).collect()
    }

    /// Each value fits its shape, and one that is missing is zero.
    pub(crate) fn jump(&self, header: &Header, values: &[Option<Val<'_>>]) {
        let mut args = Vec::new();
        for (shape, value) in header.shapes.iter().zip(values) {
            let Some((ty, shape)) = shape else { continue };
            let value = value.unwrap_or_else(|| self.constant(*ty, 0));
            match value.as_affine().filter(|_| *shape != Shape::Varying) {
                Some((base, _)) => args.push(BlockArg::from(base.scalar())),
                None => args.extend(value.chunks().into_iter().map(BlockArg::from)),
            }
        }
        emit!(self, jump(header.block, &args));
    }

    /// A loop over uniform values. `turn` gives whether to go round again, and the values for that.
    pub(crate) fn repeat<'g, const N: usize>(
        &'g self,
        initial: [Val<'g>; N],
        turn: impl FnOnce([Val<'g>; N]) -> (Val<'g>, [Val<'g>; N]),
    ) {
        let header = self.header(initial.iter().map(|value| Some((value.ty(), Shape::Uniform))).collect());
        self.jump(&header, &initial.map(Some));
        let values = self.enter(&header, &[None; N]);
        let (goes_on, next) = turn(std::array::from_fn(|n| values[n].expect("it has a shape")));
        if goes_on.as_constant() == Some(0) {
            return;
        }
        let after = self.fork(goes_on);
        self.jump(&header, &next.map(Some));
        self.resume(after);
    }

    pub(crate) fn go_to(&self, block: Block) {
        emit!(self, jump(block, &[]));
    }

    /// Jumps to one of some blocks by a uniform index, or to the last if there is none such.
    pub(crate) fn go_to_one_of(&self, index: Val<'_>, blocks: &[Block], otherwise: Block) {
        let table = {
            let mut func = self.func.borrow_mut();
            let calls: Vec<_> = blocks.iter().map(|&block| func.dfg.block_call(block, &[])).collect();
            let data = JumpTableData::new(func.dfg.block_call(otherwise, &[]), &calls);
            func.create_jump_table(data)
        };
        emit!(self, br_table(index.scalar(), table));
    }

    pub(crate) fn leave(&self, status: Val<'_>) {
        emit!(self, return_(&[status.scalar()]));
    }

    /// Ends a path that is never taken.
    pub(crate) fn dead_end(&self) {
        emit!(self, trap(TrapCode::unwrap_user(1)));
    }
}
