//! Instruction selection: one pass over the blocks, and the ways in which an instruction is put together.
//!
//! A constant has no register of its own. Each user takes it as an immediate, from memory, or in a fresh register.
//! Getting a value's register may therefore emit instructions, and is done before the user's first operand is added.

use cranelift_codegen::ir::{
    self, Function, InstructionData, Opcode as Clif, SourceLoc, StackSlot, Type, Value,
};
use cranelift_entity::{EntitySet, SecondaryMap};
use regalloc2::{Operand, PReg, RegClass, VReg};
use rustc_hash::FxHashMap;

use super::code::{Address, Base, Code, Field, Immediate, Instruction, Kind, Source, Step, VECTOR_BYTES};
use super::opcodes::*;

/// With the spills, every offset still fits 31 bits.
const MAX_FRAME_BYTES: usize = 1 << 29;

pub(super) type Vector = [u8; VECTOR_BYTES];

pub(super) struct Selector<'f> {
    pub func: &'f Function,
    pub code: Code,
    pub origin: SourceLoc,
    pub registers: SecondaryMap<Value, Option<VReg>>,
    pub uses: SecondaryMap<Value, u32>,
    /// A new one starts with each block, and after each instruction that may write memory.
    pub epoch: u32,
    pub epochs: SecondaryMap<Value, u32>,
    /// The scalars that are broadcast where they are defined, and so not in a loop that only uses them.
    pub broadcast_early: EntitySet<Value>,
    pub broadcasts: FxHashMap<Value, VReg>,
    /// Of the vectors that the current block has taken apart.
    pub high_halves: FxHashMap<VReg, VReg>,
    pub slot_offsets: SecondaryMap<StackSlot, i32>,
    pool_offsets: FxHashMap<Vector, i32>,
}

pub(super) fn select(func: &Function) -> Result<Code, String> {
    let mut selector = Selector {
        func,
        code: Code::default(),
        origin: SourceLoc::default(),
        registers: SecondaryMap::new(),
        uses: SecondaryMap::new(),
        epoch: 0,
        epochs: SecondaryMap::new(),
        broadcast_early: EntitySet::new(),
        broadcasts: FxHashMap::default(),
        high_halves: FxHashMap::default(),
        slot_offsets: SecondaryMap::new(),
        pool_offsets: FxHashMap::default(),
    };
    for (slot, data) in &func.sized_stack_slots {
        selector.slot_offsets[slot] = selector.code.frame_bytes as i32;
        selector.code.frame_bytes += (data.size as usize).next_multiple_of(VECTOR_BYTES);
    }
    for block in func.layout.blocks() {
        for inst in func.layout.block_insts(block) {
            func.dfg.inst_values(inst).for_each(|value| selector.uses[value] += 1);
            if let InstructionData::Unary { opcode: Clif::Splat, arg } = func.dfg.insts[inst]
                && !func.layout.is_cold(block)
            {
                selector.broadcast_early.insert(arg);
            }
        }
    }
    selector.blocks()?;
    if selector.code.register_count >= VReg::MAX || selector.code.frame_bytes > MAX_FRAME_BYTES {
        return Err("the function is too large".into());
    }
    selector.code.remove_unused();
    Ok(selector.code)
}

pub(super) fn class_of(ty: Type) -> RegClass {
    if ty.is_int() { RegClass::Int } else { RegClass::Float }
}

/// Some bits in each lane of a type.
pub(super) fn repeated(ty: Type, bits: u64) -> Vector {
    std::array::from_fn(|byte| bits.to_le_bytes()[byte % ty.lane_type().bytes() as usize])
}

/// Looking at values.
impl Selector<'_> {
    pub(super) fn ty(&self, value: Value) -> Type {
        self.func.dfg.value_type(value)
    }

    /// The value that has its register: a cast within one class of registers does nothing.
    pub(super) fn uncast(&self, mut value: Value) -> Value {
        while let Some(InstructionData::Unary { opcode: Clif::Bitcast | Clif::Ireduce, arg })
        | Some(InstructionData::LoadNoOffset { opcode: Clif::Bitcast, arg, .. }) = self.producer(value)
            && class_of(self.ty(arg)) == class_of(self.ty(value))
        {
            value = arg;
        }
        value
    }

    pub(super) fn producer(&self, value: Value) -> Option<InstructionData> {
        self.func.dfg.value_def(value).inst().map(|inst| self.func.dfg.insts[inst])
    }

    /// The operand of a value that a unary opcode makes.
    pub(super) fn operand_of(&self, wanted: Clif, value: Value) -> Option<Value> {
        match self.producer(self.uncast(value))? {
            InstructionData::Unary { opcode, arg } if opcode == wanted => Some(arg),
            _ => None,
        }
    }

    pub(super) fn integer(&self, value: Value) -> Option<u64> {
        let InstructionData::UnaryImm { imm, .. } = self.producer(value)? else { return None };
        Some(imm.bits() as u64)
    }

    /// As an instruction on its type would extend it.
    pub(super) fn immediate(&self, value: Value) -> Option<i32> {
        let bits = self.integer(value)?;
        if self.ty(value).bits() == 64 { i32::try_from(bits as i64).ok() } else { Some(bits as i32) }
    }

    /// The bytes of a constant vector or float.
    pub(super) fn constant(&self, value: Value) -> Option<Vector> {
        let value = self.uncast(value);
        match self.producer(value)? {
            InstructionData::UnaryIeee32 { imm, .. } => Some(repeated(self.ty(value), imm.bits().into())),
            InstructionData::UnaryIeee64 { imm, .. } => Some(repeated(self.ty(value), imm.bits())),
            InstructionData::UnaryConst { constant_handle, .. } => {
                self.func.dfg.constants.get(constant_handle).as_slice().try_into().ok()
            }
            _ => None,
        }
    }

    /// The operands of a commutative instruction, with any that needs no register second.
    pub(super) fn commuted(&self, [a, b]: [Value; 2]) -> [Value; 2] {
        let is_constant = |value| self.integer(value).is_some() || self.constant(value).is_some();
        if is_constant(a) || self.absorbed_load(a).is_some() && !is_constant(b) { [b, a] } else { [a, b] }
    }

    pub(super) fn register(&mut self, value: Value) -> VReg {
        let value = self.uncast(value);
        if let Some(known) = self.registers[value] {
            return known;
        }
        match (self.integer(value), self.constant(value)) {
            (Some(bits), _) => self.integer_register(bits),
            (_, Some(bytes)) => self.vector_register(bytes),
            _ => {
                let slot = self.address(value, 0);
                self.unary(LEA.quad(), RegClass::Int, Source::Memory(slot))
            }
        }
    }

    /// For an instruction that reads no more than the value's own bytes.
    pub(super) fn source(&mut self, value: Value) -> Source<VReg> {
        match (self.constant(value), self.absorbed_load(value)) {
            (Some(bytes), _) => self.pooled(bytes),
            (_, Some((address, offset))) => Source::Memory(self.address(address, offset)),
            _ => Source::Anywhere(self.register(value)),
        }
    }

    pub(super) fn pooled(&mut self, bytes: Vector) -> Source<VReg> {
        let pool = &mut self.code.pool;
        let displacement = *self.pool_offsets.entry(bytes).or_insert_with(|| {
            pool.push(bytes);
            ((pool.len() - 1) * VECTOR_BYTES) as i32
        });
        Source::Memory(Address { base: Base::Pool, index: None, displacement })
    }

    pub(super) fn integer_register(&mut self, bits: u64) -> VReg {
        let (result, field) = self.write(RegClass::Int);
        self.code.steps.push(Step::Constant(field, bits));
        self.end(Kind::Pure);
        result
    }

    pub(super) fn vector_register(&mut self, bytes: Vector) -> VReg {
        if bytes != [0; VECTOR_BYTES] {
            let source = self.pooled(bytes);
            return self.unary(VMOVUPS, RegClass::Float, source);
        }
        let (result, field) = self.write(RegClass::Float);
        self.step(VPXOR.xmm(), [field; 2], Source::Register(field), Immediate::None);
        self.end(Kind::Pure);
        result
    }

    /// Selects one that is no terminator. It fails for an opcode that is not known here.
    pub(super) fn instruction(&mut self, inst: ir::Inst) -> Option<()> {
        let (data, result) = (self.func.dfg.insts[inst], self.func.dfg.inst_results(inst).first().copied());
        let op = data.opcode();
        let is_constant =
            matches!(op, Clif::Iconst | Clif::F32const | Clif::F64const | Clif::Vconst | Clif::StackAddr);
        let register = match result {
            Some(result) if is_constant || self.uncast(result) != result || self.is_gathered(result) => None,
            _ if op.is_call() => self.call(inst),
            _ if op.can_load() || op.can_store() || op == Clif::Fence => self.access(inst)?,
            _ => Some(self.compute(data, self.ty(result?))?),
        };
        self.epoch += u32::from(op.can_store() || op.is_call() || op.other_side_effects());
        if let Some((result, register)) = result.zip(register) {
            self.define(result, register);
        }
        Some(())
    }

    fn compute(&mut self, data: InstructionData, ty: Type) -> Option<VReg> {
        let operand = data.arguments(&self.func.dfg.value_lists).first().map_or(ty, |&first| self.ty(first));
        if let Some(moved) = self.move_lanes(data, ty) {
            Some(moved)
        } else if ty.lane_type().is_float() || operand.lane_type().is_float() {
            self.on_floats(data, ty)
        } else if ty.is_vector() {
            self.on_vectors(data, ty)
        } else {
            self.on_scalars(data, ty)
        }
    }

    pub(super) fn define(&mut self, value: Value, register: VReg) {
        (self.registers[value], self.epochs[value]) = (Some(register), self.epoch);
        if self.broadcast_early.contains(value) {
            let vector = self.broadcast(value);
            self.broadcasts.insert(value, vector);
        }
    }
}

/// Putting an instruction together: its operands, then its steps, then [`Self::end`].
impl Selector<'_> {
    pub(super) fn fresh(&mut self, class: RegClass) -> VReg {
        self.code.register_count += 1;
        VReg::new((self.code.register_count - 1).min(VReg::MAX), class)
    }

    pub(super) fn add(&mut self, operand: Operand) -> Field {
        let first = self.code.insts.last().map_or(0, |last| last.operands.end);
        self.code.operands.push(operand);
        Field::Operand((self.code.operands.len() - 1 - first) as u8)
    }

    pub(super) fn read(&mut self, register: VReg) -> Field {
        self.add(Operand::reg_use(register))
    }

    pub(super) fn read_in(&mut self, register: VReg, number: u8) -> Field {
        self.add(Operand::reg_fixed_use(register, PReg::new(number.into(), register.class())))
    }

    pub(super) fn read_source(&mut self, source: Source<VReg>) -> Source<Field> {
        match source {
            Source::Register(register) => Source::Register(self.read(register)),
            Source::Anywhere(register) => Source::Anywhere(self.add(Operand::any_use(register))),
            Source::Memory(Address { base, index, displacement }) => {
                let base = match base {
                    Base::Register(register) => Base::Register(self.read(register)),
                    Base::Frame => Base::Frame,
                    Base::Pool => Base::Pool,
                };
                let index = index.map(|(register, scale)| (self.read(register), scale));
                Source::Memory(Address { base, index, displacement })
            }
        }
    }

    /// It may share a register with an operand, so no step may read one after it is written.
    pub(super) fn write(&mut self, class: RegClass) -> (VReg, Field) {
        let result = self.fresh(class);
        (result, self.add(Operand::reg_def(result)))
    }

    pub(super) fn write_in(&mut self, class: RegClass, number: u8) -> VReg {
        let result = self.fresh(class);
        self.add(Operand::reg_fixed_def(result, PReg::new(number.into(), class)));
        result
    }

    /// It shares a register with no operand.
    pub(super) fn write_early(&mut self, class: RegClass) -> (VReg, Field) {
        let result = self.fresh(class);
        (result, self.add(Operand::reg_temp(result)))
    }

    /// A result that starts as a copy of an operand.
    pub(super) fn overwrite(&mut self, register: VReg) -> (VReg, Field) {
        let (result, Field::Operand(position) | Field::Number(position)) =
            (self.fresh(register.class()), self.read(register));
        (result, self.add(Operand::reg_reuse_def(result, position.into())))
    }

    pub(super) fn step(
        &mut self,
        opcode: Opcode,
        [register, extra]: [Field; 2],
        source: Source<Field>,
        immediate: Immediate,
    ) {
        self.code.steps.push(Step::Encoded { opcode, register, extra, source, immediate });
    }

    /// One with two operands.
    pub(super) fn plain_step(&mut self, opcode: Opcode, register: Field, source: Source<Field>) {
        self.step(opcode, [register, Field::Number(0)], source, Immediate::None);
    }

    pub(super) fn end(&mut self, kind: Kind) {
        let code = &mut self.code;
        let (operand, step) = code.insts.last().map_or((0, 0), |last| (last.operands.end, last.steps.end));
        let (operands, steps) = (operand..code.operands.len(), step..code.steps.len());
        code.insts.push(Instruction { kind, operands, steps, origin: self.origin });
    }

    /// A whole instruction that writes a register of its own.
    pub(super) fn pure(
        &mut self,
        (opcode, class): (Opcode, RegClass),
        extra: Option<VReg>,
        source: Source<VReg>,
        immediate: Immediate,
    ) -> VReg {
        let (extra, source) = (extra.map_or(Field::Number(0), |it| self.read(it)), self.read_source(source));
        let (result, field) = self.write(class);
        self.step(opcode, [field, extra], source, immediate);
        self.end(Kind::Pure);
        result
    }

    pub(super) fn unary(&mut self, opcode: Opcode, class: RegClass, source: Source<VReg>) -> VReg {
        self.pure((opcode, class), None, source, Immediate::None)
    }

    pub(super) fn binary(&mut self, opcode: Opcode, a: VReg, b: Source<VReg>) -> VReg {
        self.pure((opcode, RegClass::Float), Some(a), b, Immediate::None)
    }

    pub(super) fn with_byte(&mut self, opcode: Opcode, a: Option<VReg>, b: Source<VReg>, byte: u8) -> VReg {
        self.pure((opcode, RegClass::Float), a, b, Immediate::Byte(byte))
    }

    pub(super) fn of_values(&mut self, opcode: Opcode, [a, b]: [Value; 2]) -> VReg {
        let (a, b) = (self.register(a), self.source(b));
        self.binary(opcode, a, b)
    }

    /// With the same bits in each lane of the second operand.
    pub(super) fn with_bits(&mut self, opcode: Opcode, a: VReg, ty: Type, bits: u64) -> VReg {
        let b = self.pooled(repeated(ty, bits));
        self.binary(opcode, a, b)
    }
}
