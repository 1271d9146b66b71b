//! Selects addresses, loads, stores and atomics.

use cranelift_codegen::ir::{self, AtomicRmwOp, InstructionData, Opcode as Clif, Type, Value, types};
use regalloc2::{RegClass, VReg};

use super::code::{Address, Base, Field, Immediate, Kind, Source, Step};
use super::encode::RAX;
use super::opcodes::*;
use super::select::{Selector, class_of};

/// The load that fills an integer register with zeros above its own bits.
pub(super) fn zero_extending(ty: Type) -> Opcode {
    match ty.bits() {
        8 => MOVZX_8,
        16 => MOVZX_16,
        _ => MOV.sized(ty),
    }
}

impl Selector<'_> {
    fn operands_of(&self, wanted: Clif, value: Value) -> Option<[Value; 2]> {
        match self.producer(value)? {
            InstructionData::Binary { opcode, args } if opcode == wanted => Some(self.commuted(args)),
            _ => None,
        }
    }

    /// Whether a value is the addresses of a gather, which need no instruction.
    pub(super) fn is_gathered(&self, value: Value) -> bool {
        let Some(InstructionData::Binary { opcode: Clif::Iadd, args }) = self.producer(value) else {
            return false;
        };
        self.ty(value).is_int() && self.ty(args[1]).is_vector()
    }

    /// The address and the offset of a load that the value's only user can do, as memory has not changed since.
    pub(super) fn absorbed_load(&self, value: Value) -> Option<(Value, i32)> {
        let loaded = self.uncast(value);
        self.fresh_load(loaded).filter(|_| self.uses[value] == 1 && self.uses[loaded] == 1)
    }

    pub(super) fn fresh_load(&self, value: Value) -> Option<(Value, i32)> {
        let InstructionData::Load { opcode: Clif::Load, arg, offset, .. } = self.producer(value)? else {
            return None;
        };
        let is_whole = self.ty(value).bits() >= 32 && !self.is_gathered(arg);
        (is_whole && self.epochs[value] == self.epoch).then(|| (arg, offset.into()))
    }

    pub(super) fn address(&mut self, value: Value, displacement: i32) -> Address<VReg> {
        if let Some(InstructionData::StackAddr { stack_slot, .. }) = self.producer(value) {
            let displacement = displacement + self.slot_offsets[stack_slot];
            return Address { base: Base::Frame, index: None, displacement };
        }
        // Folding a sum keeps its operands alive, which is cheap only while they are recent.
        let is_recent = self.uses[value] == 1 || self.epochs[value] == self.epoch;
        let Some([base, other]) = self.operands_of(Clif::Iadd, value).filter(|_| is_recent) else {
            return Address { base: Base::Register(self.register(value)), index: None, displacement };
        };
        match self.immediate(other).and_then(|more| more.checked_add(displacement)) {
            Some(sum) if sum.unsigned_abs() < 1 << 30 => self.address(base, sum),
            _ => self.indexed(base, other, displacement),
        }
    }

    pub(super) fn indexed(&mut self, base: Value, index: Value, displacement: i32) -> Address<VReg> {
        let scaled = match self.producer(index) {
            Some(InstructionData::Binary { opcode: Clif::Ishl, args }) if !self.ty(index).is_vector() => {
                self.integer(args[1]).filter(|&scale| scale <= 3).map(|scale| (args[0], scale as u8))
            }
            _ => None,
        };
        let (index, scale) = scaled.unwrap_or((index, 0));
        let start = match self.producer(base) {
            Some(InstructionData::StackAddr { .. }) => self.address(base, displacement),
            _ => Address { base: Base::Register(self.register(base)), index: None, displacement },
        };
        Address { index: Some((self.register(index), scale)), ..start }
    }

    /// Gives the result's register, if there is one.
    pub(super) fn access(&mut self, inst: ir::Inst) -> Option<Option<VReg>> {
        let dfg = &self.func.dfg;
        let result = dfg.inst_results(inst).first().map(|&result| self.ty(result));
        Some(match dfg.insts[inst] {
            InstructionData::Load { arg, offset, .. } if self.is_gathered(arg) => {
                let InstructionData::Binary { args: [base, offsets], .. } = self.producer(arg)? else {
                    return None;
                };
                let address = self.indexed(base, offsets, offset.into());
                Some(self.gather(address))
            }
            InstructionData::Load { opcode, arg, offset, .. } => {
                let ty = accessed(opcode, result?);
                let load = if ty.is_int() { zero_extending(ty) } else { VMOVUPS.moving(ty) };
                let address = self.address(arg, offset.into());
                Some(self.unary(load, class_of(ty), Source::Memory(address)))
            }
            InstructionData::Store { opcode, args: [value, address], offset, .. } => {
                let ty = accessed(opcode, self.ty(value));
                let store =
                    if ty.is_int() { MOV_TO_MEMORY.storing(ty) } else { VMOVUPS_TO_MEMORY.moving(ty) };
                let (value, address) = (self.register(value), self.address(address, offset.into()));
                let (value, address) = (self.read(value), self.read_source(Source::Memory(address)));
                self.plain_step(store, value, address);
                self.end(Kind::Effect);
                None
            }
            InstructionData::NullAry { opcode: Clif::Fence } => {
                self.code.steps.push(Step::Literal(MFENCE));
                self.end(Kind::Effect);
                None
            }
            data => Some(self.atomic(data, result?)?),
        })
    }

    fn gather(&mut self, address: Address<VReg>) -> VReg {
        let address = self.read_source(Source::Memory(address));
        let [(result, to), (_, mask)] = [(); 2].map(|()| self.write_early(RegClass::Float));
        // Clearing the result ends its dependence on what the register held.
        self.step(VPXOR.xmm(), [to; 2], Source::Register(to), Immediate::None);
        self.step(VPCMPEQD, [mask; 2], Source::Register(mask), Immediate::None);
        self.step(VPGATHERDD, [to, mask], address, Immediate::None);
        self.end(Kind::Pure);
        result
    }

    fn atomic(&mut self, data: InstructionData, ty: Type) -> Option<VReg> {
        let args: Vec<_> =
            data.arguments(&self.func.dfg.value_lists).iter().map(|&arg| self.register(arg)).collect();
        let address = Address { base: Base::Register(*args.first()?), index: None, displacement: 0 };
        let address = self.read_source(Source::Memory(address));
        let (opcode, (result, field)): (_, (_, Field)) = match data {
            InstructionData::LoadNoOffset { opcode: Clif::AtomicLoad, .. } => {
                (None, self.write(RegClass::Int))
            }
            InstructionData::AtomicRmw { op: AtomicRmwOp::Xchg, .. } => (Some(XCHG), self.overwrite(args[1])),
            InstructionData::AtomicRmw { op: AtomicRmwOp::Add, .. } => (Some(XADD), self.overwrite(args[1])),
            InstructionData::AtomicCas { .. } => {
                self.read_in(args[1], RAX);
                let new = self.read(args[2]);
                (Some(CMPXCHG), (self.write_in(RegClass::Int, RAX), new))
            }
            _ => return None,
        };
        self.code.steps.extend(opcode.map(|_| Step::Literal(LOCK)));
        self.plain_step(opcode.map_or(zero_extending(ty), |it| it.storing(ty)), field, address);
        self.end(Kind::Effect);
        Some(result)
    }
}

/// What a load or a store has in memory, for a value of some type.
fn accessed(opcode: Clif, ty: Type) -> Type {
    match opcode {
        Clif::Uload8 | Clif::Istore8 => types::I8,
        Clif::Uload16 | Clif::Istore16 => types::I16,
        _ => ty,
    }
}
