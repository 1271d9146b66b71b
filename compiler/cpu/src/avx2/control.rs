//! Selects the blocks, the jumps between them, and calls.

use cranelift_codegen::ir::{self, ExternalName, InstructionData, Opcode as Clif, types};
use cranelift_codegen::traversals::Dfs;
use cranelift_entity::SecondaryMap;
use regalloc2::{Block, RegClass, VReg};
use rustc_hash::FxHashMap;

use super::code::{BasicBlock, Field, Kind, Source, Step};
use super::encode::RAX;
use super::frame::{argument_registers, around_call};
use super::opcodes::*;
use super::select::{Selector, class_of};

/// A block of the function, or one that splits a critical edge.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Own(ir::Block),
    Edge(ir::Block, ir::Block),
}

impl Selector<'_> {
    /// With repeats. A table's default comes first.
    fn targets(&self, block: ir::Block) -> impl Iterator<Item = ir::Block> {
        let dfg = &self.func.dfg;
        let calls = self.func.layout.last_inst(block).map_or(&[][..], |last| {
            dfg.insts[last].branch_destination(&dfg.jump_tables, &dfg.exception_tables)
        });
        calls.iter().map(|call| call.block(&dfg.value_lists))
    }

    /// In reverse postorder, with their numbers.
    fn nodes(&self) -> (Vec<Node>, FxHashMap<Node, Block>) {
        let blocks: Vec<_> = Dfs::new().post_order_iter(self.func).collect();
        let mut entries = SecondaryMap::<ir::Block, u32>::new();
        blocks.iter().flat_map(|&block| self.targets(block)).for_each(|target| entries[target] += 1);
        let (mut nodes, mut numbers) = (Vec::new(), FxHashMap::default());
        for &block in blocks.iter().rev() {
            let last = self.func.layout.last_inst(block).map(|last| self.func.dfg.insts[last].opcode());
            let critical =
                self.targets(block).filter(|&target| last != Some(Clif::Jump) && entries[target] > 1);
            for node in [Node::Own(block)].into_iter().chain(critical.map(|target| Node::Edge(block, target)))
            {
                numbers.entry(node).or_insert_with(|| {
                    nodes.push(node);
                    Block::new(nodes.len() - 1)
                });
            }
        }
        (nodes, numbers)
    }

    pub(super) fn blocks(&mut self) -> Result<(), String> {
        let (nodes, numbers) = self.nodes();
        for &node in &nodes {
            let (start, layout) = (self.code.insts.len(), &self.func.layout);
            let mut block = match node {
                Node::Own(own) => {
                    let number =
                        |to| *numbers.get(&Node::Edge(own, to)).unwrap_or_else(|| &numbers[&Node::Own(to)]);
                    self.block(own, self.targets(own).map(number).collect())?
                }
                Node::Edge(from, to) => {
                    self.code.steps.push(Step::Jump);
                    self.end(Kind::Branch);
                    let successors = [numbers[&Node::Own(to)]].into_iter().collect();
                    BasicBlock {
                        successors,
                        is_cold: layout.is_cold(from) || layout.is_cold(to),
                        ..Default::default()
                    }
                }
            };
            block.insts = start..self.code.insts.len();
            self.code.blocks.push(block);
        }
        for index in 0..nodes.len() {
            for successor in self.code.blocks[index].successors.clone() {
                self.code.blocks[successor.index()].predecessors.push(Block::new(index));
            }
        }
        Ok(())
    }

    fn block(&mut self, own: ir::Block, targets: Vec<Block>) -> Result<BasicBlock, String> {
        let (func, mut block) = (self.func, BasicBlock::default());
        let params = func.dfg.block_params(own);
        self.epoch += 1;
        self.high_halves.clear();
        let registers = if func.layout.entry_block() == Some(own) {
            let numbers = argument_registers(func.signature.call_conv, params.iter().map(|_| RegClass::Int));
            let given = numbers.map(|number| self.write_in(RegClass::Int, number)).collect();
            self.end(Kind::Effect);
            given
        } else {
            block.params = params.iter().map(|&param| self.fresh(class_of(self.ty(param)))).collect();
            block.params.clone()
        };
        params.iter().zip(registers).for_each(|(&param, register)| self.define(param, register));
        (block.is_cold, block.successors) = (func.layout.is_cold(own), targets[..].into());
        for inst in func.layout.block_insts(own) {
            self.origin = func.srcloc(inst);
            match func.dfg.insts[inst] {
                InstructionData::Jump { .. } => {
                    block.arguments = func.dfg.inst_values(inst).map(|value| self.register(value)).collect();
                    self.code.steps.push(Step::Jump);
                    self.end(Kind::Branch);
                }
                InstructionData::Brif { arg, .. } => {
                    let test = self.test(arg);
                    let condition = self.set_flags(test);
                    self.code.steps.push(Step::Branch(condition));
                    self.end(Kind::Branch);
                }
                InstructionData::BranchTable { arg, .. } => {
                    block.successors.sort_unstable();
                    block.successors.dedup();
                    self.table(arg, &targets);
                }
                InstructionData::MultiAry { opcode: Clif::Return, .. } => {
                    let status = self.register(func.dfg.inst_args(inst)[0]);
                    self.read_in(status, RAX);
                    self.code.steps.push(Step::Return);
                    self.end(Kind::Exit);
                }
                InstructionData::Trap { .. } => {
                    self.code.steps.push(Step::Literal(UD2));
                    self.end(Kind::Exit);
                }
                data => self
                    .instruction(inst)
                    .ok_or_else(|| format!("there is no instruction for `{}`", data.opcode()))?,
            }
        }
        Ok(block)
    }

    /// The first target is for an index that is out of range.
    fn table(&mut self, index: ir::Value, targets: &[Block]) {
        let (index, last) = (self.register(index), self.integer_register(targets.len() as u64 - 1));
        let index = self.extreme(condition::BELOW, types::I32, [index, last]);
        let (index, scratch) = (self.read(index), [(); 2].map(|()| self.write_early(RegClass::Int).1));
        let targets = targets[1..].iter().chain(&targets[..1]).copied().collect();
        self.code.steps.push(Step::Table { index, scratch, targets });
        self.end(Kind::Branch);
    }

    pub(super) fn symbol(&mut self, name: &ExternalName) -> VReg {
        let ExternalName::User(name) = *name else { unreachable!("all that is imported is the user's") };
        let (result, field) = self.write(RegClass::Int);
        self.code.steps.push(Step::Symbol(field, self.func.params.user_named_funcs()[name].clone()));
        self.end(Kind::Pure);
        result
    }

    /// No callee has more arguments than fit in registers.
    pub(super) fn call(&mut self, inst: ir::Inst) -> Option<VReg> {
        let dfg = &self.func.dfg;
        let mut args: Vec<_> = dfg.inst_args(inst).iter().map(|&arg| self.register(arg)).collect();
        let callee = match dfg.insts[inst] {
            InstructionData::Call { func_ref, .. } => self.symbol(&dfg.ext_funcs[func_ref].name),
            _ => args.remove(0),
        };
        let convention = self.func.signature.call_conv;
        for (&arg, number) in
            args.iter().zip(argument_registers(convention, args.iter().map(|arg| arg.class())))
        {
            self.read_in(arg, number);
        }
        let callee = Source::Register(self.read(callee));
        let result =
            dfg.inst_results(inst).first().map(|&result| self.write_in(class_of(self.ty(result)), 0));
        let [before, after] = around_call(convention);
        self.code.steps.extend([VZEROUPPER, before].map(Step::Literal));
        self.plain_step(CALL.0, Field::Number(CALL.1), callee);
        self.code.steps.push(Step::Literal(after));
        self.end(Kind::Call);
        result
    }
}
