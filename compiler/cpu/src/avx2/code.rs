//! A function as machine instructions on virtual registers, in the shape that the register allocator takes.
//!
//! One [`Instruction`] may be several of the machine's, such as a comparison and its jump. So the flags never live from one
//! to the next, and nothing that the allocator inserts can come between them.

use std::ops::Range;

use cranelift_codegen::ir::{SourceLoc, UserExternalName};
use regalloc2::{Block, Inst, InstRange, MachineEnv, Operand, OperandKind, PReg, PRegSet, RegClass, VReg};
use smallvec::SmallVec;

use super::opcodes::Opcode;

pub(super) const VECTOR_BYTES: usize = 32;
pub(super) const SPILL_UNIT: usize = 8;
/// As System V has them. Windows preserves more, so they are safe there too.
const CALLER_SAVED: [u8; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
pub(super) const CALLEE_SAVED: [u8; 5] = [3, 12, 13, 14, 15];

fn set_of(class: RegClass, numbers: impl IntoIterator<Item = u8>) -> PRegSet {
    numbers.into_iter().fold(PRegSet::empty(), |set, number| set.with(PReg::new(number.into(), class)))
}

pub(super) fn registers() -> MachineEnv {
    let none = PRegSet::empty();
    MachineEnv {
        preferred_regs_by_class: [set_of(RegClass::Int, CALLER_SAVED), set_of(RegClass::Float, 0..16), none],
        non_preferred_regs_by_class: [set_of(RegClass::Int, CALLEE_SAVED), none, none],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

/// What stands in a register's place in an encoding.
#[derive(Clone, Copy)]
pub(super) enum Field {
    /// By its position in the instruction.
    Operand(u8),
    Number(u8),
}

#[derive(Clone, Copy)]
pub(super) enum Base<R> {
    Register(R),
    /// The function's own stack slots.
    Frame,
    /// Its constants.
    Pool,
}

#[derive(Clone, Copy)]
pub(super) struct Address<R> {
    pub base: Base<R>,
    /// With the logarithm of its scale.
    pub index: Option<(R, u8)>,
    pub displacement: i32,
}

/// The operand that may be in memory.
#[derive(Clone, Copy)]
pub(super) enum Source<R> {
    Register(R),
    /// In a register, or where it was spilled to.
    Anywhere(R),
    Memory(Address<R>),
}

#[derive(Clone, Copy)]
pub(super) enum Immediate {
    None,
    Byte(u8),
    Word(i32),
    /// A fourth register.
    Register(Field),
}

/// One instruction of the machine's, or a few that always go together.
pub(super) enum Step {
    Encoded {
        opcode: Opcode,
        register: Field,
        extra: Field,
        source: Source<Field>,
        immediate: Immediate,
    },
    Literal(&'static [u8]),
    Constant(Field, u64),
    Symbol(Field, UserExternalName),
    /// To the block's only successor.
    Jump,
    /// To its first successor under a condition, and to its second otherwise.
    Branch(u8),
    /// To one of some blocks, by an index that is in range.
    Table {
        index: Field,
        scratch: [Field; 2],
        targets: Box<[Block]>,
    },
    Return,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// It can go if nothing uses its results.
    Pure,
    Effect,
    Call,
    Branch,
    Exit,
}

pub(super) struct Instruction {
    pub kind: Kind,
    pub operands: Range<usize>,
    pub steps: Range<usize>,
    pub origin: SourceLoc,
}

#[derive(Default)]
pub(super) struct BasicBlock {
    pub insts: Range<usize>,
    pub params: Vec<VReg>,
    /// For its only successor.
    pub arguments: Vec<VReg>,
    pub successors: SmallVec<[Block; 2]>,
    pub predecessors: SmallVec<[Block; 2]>,
    pub is_cold: bool,
}

/// Its blocks are in reverse postorder, with no critical edges.
#[derive(Default)]
pub(super) struct Code {
    pub blocks: Vec<BasicBlock>,
    pub insts: Vec<Instruction>,
    pub operands: Vec<Operand>,
    pub steps: Vec<Step>,
    pub register_count: usize,
    pub pool: Vec<[u8; VECTOR_BYTES]>,
    pub frame_bytes: usize,
}

impl Code {
    /// Selection writes every instruction, and this takes out those that their users have absorbed.
    pub(super) fn remove_unused(&mut self) {
        let mut is_used = vec![false; self.register_count];
        self.blocks.iter().flat_map(|block| &block.arguments).for_each(|it| is_used[it.vreg()] = true);
        let mut stays = vec![false; self.insts.len()];
        for (inst, stays) in self.insts.iter().zip(&mut stays).rev() {
            let operands = &self.operands[inst.operands.clone()];
            let is_wanted = |it: &Operand| it.kind() == OperandKind::Def && is_used[it.vreg().vreg()];
            *stays = inst.kind != Kind::Pure || operands.iter().any(is_wanted);
            operands.iter().filter(|_| *stays).for_each(|it| is_used[it.vreg().vreg()] = true);
        }
        let mut next = 0;
        for block in &mut self.blocks {
            block.insts = next..next + stays[block.insts.clone()].iter().filter(|&&stays| stays).count();
            next = block.insts.end;
        }
        let mut stays = stays.into_iter();
        self.insts.retain(|_| stays.next() == Some(true));
    }
}

impl regalloc2::Function for Code {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> Block {
        Block::new(0)
    }

    fn block_insns(&self, block: Block) -> InstRange {
        let insts = &self.blocks[block.index()].insts;
        InstRange::new(Inst::new(insts.start), Inst::new(insts.end))
    }

    fn block_succs(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: Block) -> &[Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_block_cold(&self, block: Block) -> bool {
        self.blocks[block.index()].is_cold
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.insts[inst.index()].kind == Kind::Exit
    }

    fn is_branch(&self, inst: Inst) -> bool {
        self.insts[inst.index()].kind == Kind::Branch
    }

    fn branch_blockparams(&self, block: Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].arguments
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.insts[inst.index()].operands.clone()]
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        if self.insts[inst.index()].kind != Kind::Call {
            return PRegSet::empty();
        }
        let mut clobbered = set_of(RegClass::Int, CALLER_SAVED);
        clobbered.union_from(set_of(RegClass::Float, 0..16));
        for result in self.inst_operands(inst).iter().filter(|it| it.kind() == OperandKind::Def) {
            clobbered.remove(PReg::new(0, result.class()));
        }
        clobbered
    }

    fn num_vregs(&self) -> usize {
        self.register_count
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == RegClass::Int { 1 } else { VECTOR_BYTES / SPILL_UNIT }
    }
}
