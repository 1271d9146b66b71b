//! Lays a function out: its frame, its blocks with the cold ones last, and then its constants.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::UserExternalName;
use cranelift_codegen::isa::CallConv;
use cranelift_module::{ModuleReloc, ModuleRelocTarget};
use regalloc2::{Allocation, Block, Edit, InstOrEdit, Output, RegClass};

use super::code::{Base, Code, Field, Immediate, SPILL_UNIT, Source, Step, VECTOR_BYTES};
use super::encode::{Place, RSP, encode, encode_constant};
use super::frame::Frame;
use super::opcodes::*;
use crate::machine::MachineCode;

/// Four bytes that will hold the distance to something from a place in the code.
struct Fixup {
    at: usize,
    from: usize,
    to: Target,
}

enum Target {
    Block(Block),
    Pool(i32),
}

struct Emitter<'a> {
    code: &'a Code,
    convention: CallConv,
    is_position_independent: bool,
    out: MachineCode,
    /// Where a jump to each block leads, past those that do nothing.
    destinations: Vec<Block>,
    starts: Vec<Option<usize>>,
    fixups: Vec<Fixup>,
}

pub(super) fn emit(
    code: &Code,
    allocation: &Output,
    convention: CallConv,
    is_position_independent: bool,
) -> MachineCode {
    let (destinations, starts) = (destinations(code, allocation), vec![None; code.blocks.len()]);
    let mut order: Vec<_> = (0..code.blocks.len())
        .map(Block::new)
        .filter(|&block| destinations[block.index()] == block)
        .collect();
    order.sort_by_key(|block| code.blocks[block.index()].is_cold);
    let frame_bytes = code.frame_bytes + allocation.num_spillslots * SPILL_UNIT;
    let out = MachineCode { frame_bytes, ..MachineCode::default() };
    let mut emitter =
        Emitter { code, convention, is_position_independent, out, destinations, starts, fixups: Vec::new() };
    emitter.out.unwind_info = emitter.frame().enter(frame_bytes as i32);
    for (position, &block) in order.iter().enumerate() {
        emitter.block(block, order.get(position + 1).copied(), allocation);
    }
    emitter.finish()
}

fn destinations(code: &Code, allocation: &Output) -> Vec<Block> {
    let only_jump = |block: Block| {
        let own = &code.blocks[block.index()];
        let is_jump = matches!(code.steps[code.insts[own.insts.start].steps.clone()], [Step::Jump]);
        (is_jump && allocation.block_insts_and_edits(code, block).count() == 1).then(|| own.successors[0])
    };
    let mut all: Vec<_> = (0..code.blocks.len()).map(Block::new).collect();
    for index in (0..all.len()).rev() {
        match only_jump(all[index]) {
            Some(next) if next.index() > index => all[index] = all[next.index()],
            Some(header) if only_jump(header).is_none() => all[index] = header,
            _ => {}
        }
    }
    all
}

impl Emitter<'_> {
    fn put(&mut self, opcode: Opcode, register: u8, place: Place) {
        encode(&mut self.out.bytes, opcode, register, 0, place);
    }

    fn frame(&mut self) -> Frame<'_> {
        Frame { bytes: &mut self.out.bytes, convention: self.convention }
    }

    fn place(&self, allocation: Allocation) -> Place {
        match allocation.as_stack() {
            Some(slot) => Place::at(RSP, (self.code.frame_bytes + slot.index() * SPILL_UNIT) as i32),
            None => Place::Register(number(allocation)),
        }
    }

    fn block(&mut self, block: Block, next: Option<Block>, allocation: &Output) {
        let code = self.code;
        self.starts[block.index()] = Some(self.out.bytes.len());
        for item in allocation.block_insts_and_edits(code, block) {
            let (inst, start) = match item {
                InstOrEdit::Inst(inst) => (inst, self.out.bytes.len() as u32),
                InstOrEdit::Edit(&Edit::Move { from, to }) => {
                    self.copy(from, to);
                    continue;
                }
            };
            let own = &code.insts[inst.index()];
            for step in &code.steps[own.steps.clone()] {
                self.step(step, allocation.inst_allocs(inst), &code.blocks[block.index()].successors, next);
            }
            if !own.origin.is_default() {
                self.out.origins.push((start..self.out.bytes.len() as u32, own.origin.bits()));
            }
        }
    }

    /// The allocator never moves from the stack to the stack.
    fn copy(&mut self, from: Allocation, to: Allocation) {
        let is_vector = to.as_reg().or(from.as_reg()).is_some_and(|it| it.class() == RegClass::Float);
        let [load, store] =
            if is_vector { [VMOVUPS, VMOVUPS_TO_MEMORY] } else { [MOV.quad(), MOV_TO_MEMORY.quad()] };
        match to.is_reg() {
            true => self.put(load, number(to), self.place(from)),
            false => self.put(store, number(from), self.place(to)),
        }
    }

    fn step(&mut self, step: &Step, operands: &[Allocation], successors: &[Block], next: Option<Block>) {
        let register = |field| match field {
            Field::Operand(position) => number(operands[usize::from(position)]),
            Field::Number(number) => number,
        };
        match *step {
            Step::Encoded { opcode, register: first, extra, source, immediate } => {
                let (place, constant) = match source {
                    Source::Anywhere(Field::Operand(position)) => {
                        (self.place(operands[usize::from(position)]), None)
                    }
                    Source::Register(field) | Source::Anywhere(field) => {
                        (Place::Register(register(field)), None)
                    }
                    Source::Memory(at) => {
                        let index = at.index.map(|(field, scale)| (register(field), scale));
                        let from = |base| Place::Memory { base, index, displacement: at.displacement };
                        match at.base {
                            Base::Register(field) => (from(register(field)), None),
                            Base::Frame => (from(RSP), None),
                            Base::Pool => (Place::Relative, Some(Target::Pool(at.displacement))),
                        }
                    }
                };
                let bytes = &mut self.out.bytes;
                encode(bytes, opcode, register(first), register(extra), place);
                let end_of_place = bytes.len();
                match immediate {
                    Immediate::None => {}
                    Immediate::Byte(byte) => bytes.push(byte),
                    Immediate::Word(word) => bytes.extend(word.to_le_bytes()),
                    Immediate::Register(field) => bytes.push(register(field) << 4),
                }
                self.fixups.extend(constant.map(|to| Fixup { at: end_of_place - 4, from: bytes.len(), to }));
            }
            Step::Literal(bytes) => self.out.bytes.extend(bytes),
            Step::Constant(field, bits) => encode_constant(&mut self.out.bytes, register(field), bits),
            Step::Symbol(field, ref name) => self.symbol(register(field), name),
            Step::Jump => self.jump(None, successors[0], next),
            Step::Branch(condition) => {
                let is_swapped = Some(self.destinations[successors[0].index()]) == next;
                self.jump(Some(condition ^ u8::from(is_swapped)), successors[usize::from(is_swapped)], None);
                self.jump(None, successors[usize::from(!is_swapped)], next);
            }
            Step::Table { index, scratch, ref targets } => {
                self.table(register(index), scratch.map(register), targets)
            }
            Step::Return => self.frame().leave(),
        }
    }

    fn symbol(&mut self, register: u8, name: &UserExternalName) {
        let (kind, length, addend) = if self.is_position_independent {
            self.put(MOV.quad(), register, Place::Relative);
            (Reloc::X86GOTPCRel4, 4, -4)
        } else {
            encode_constant(&mut self.out.bytes, register, u64::MAX);
            (Reloc::Abs8, 8, 0)
        };
        let (offset, name) =
            (self.out.bytes.len() as u32 - length, ModuleRelocTarget::user(name.namespace, name.index));
        self.out.relocations.push(ModuleReloc { offset, kind, name, addend });
    }

    fn jump(&mut self, condition: Option<u8>, to: Block, next: Option<Block>) {
        let (to, bytes) = (self.destinations[to.index()], &mut self.out.bytes);
        if Some(to) == next {
            return;
        }
        let back =
            self.starts[to.index()].and_then(|at| i8::try_from(at as i64 - bytes.len() as i64 - 2).ok());
        match (back, condition) {
            (Some(distance), _) => {
                return bytes.extend([condition.map_or(0xeb, |it| 0x70 | it), distance as u8]);
            }
            (None, Some(condition)) => bytes.extend([0x0f, 0x80 | condition]),
            (None, None) => bytes.push(0xe9),
        }
        self.distance_to(to, self.out.bytes.len() + 4);
    }

    fn distance_to(&mut self, block: Block, from: usize) {
        let to = Target::Block(self.destinations[block.index()]);
        self.fixups.push(Fixup { at: self.out.bytes.len(), from, to });
        self.out.bytes.extend([0; 4]);
    }

    /// The table follows the jump, and has each block's distance from its own start.
    fn table(&mut self, index: u8, [table, distance]: [u8; 2], targets: &[Block]) {
        self.put(LEA.quad(), table, Place::Relative);
        let after_lea = self.out.bytes.len();
        self.put(MOVSXD, distance, Place::Memory { base: table, index: Some((index, 2)), displacement: 0 });
        self.put(ADD.quad(), table, Place::Register(distance));
        self.put(JMP.0, JMP.1, Place::Register(table));
        let start = self.out.bytes.len();
        self.out.bytes[after_lea - 4] = (start - after_lea) as u8;
        targets.iter().for_each(|&block| self.distance_to(block, start));
    }

    fn finish(mut self) -> MachineCode {
        let (bytes, pool) = (&mut self.out.bytes, self.code.pool.as_flattened());
        let pool_start = bytes.len().next_multiple_of(VECTOR_BYTES);
        bytes.resize(pool_start, 0);
        bytes.extend_from_slice(pool);
        for Fixup { at, from, to } in self.fixups {
            let to = match to {
                Target::Block(block) => self.starts[block.index()].expect("each destination is laid out"),
                Target::Pool(offset) => pool_start + offset as usize,
            };
            bytes[at..at + 4].copy_from_slice(&(to.wrapping_sub(from) as i32).to_le_bytes());
        }
        self.out
    }
}

fn number(allocation: Allocation) -> u8 {
    allocation.as_reg().expect("the operand has to be in a register").hw_enc() as u8
}
