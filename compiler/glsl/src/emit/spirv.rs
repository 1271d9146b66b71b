//! Built-ins that are one SPIR-V instruction, which the IR carries without understanding it.

use lanescope_ir::{
    Builder, Capability, Imm, Name, Op, Opaque, OpaqueOperand, Scalar, Traits, Type, Value, Values,
};
use rspirv::spirv::Op as Spv;

use super::Operand;

pub(crate) const PURE: Traits = Traits::empty();
pub(crate) const READS: Traits = Traits::READS;
pub(crate) const ACTS: Traits = Traits::READS.union(Traits::WRITES);
pub(crate) const ACROSS_LANES: Traits = Traits::CONVERGENT;
pub(crate) const ACTS_TOGETHER: Traits = ACTS.union(Traits::CONVERGENT);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Instruction {
    /// The extended instruction set, which is also the name of its extension.
    set: Option<&'static str>,
    opcode: u32,
    traits: Traits,
    /// Where the grammar leaves a choice, or does not say.
    capabilities: &'static [Capability],
    /// What goes before the arguments, and after them.
    head: &'static [Word],
    tail: &'static [Word],
    /// It takes the first two arguments the other way round.
    swaps: bool,
    /// A constant `bool` argument is an integer in SPIR-V.
    has_flag: bool,
    /// It gives its result through its last argument.
    stores_result: bool,
    /// The capability and the extension of one that the grammar lacks.
    novelty: Option<(u32, &'static str)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Word {
    Constant(u32),
    Literal(u32),
}

pub(crate) const fn instruction(opcode: Spv, traits: Traits) -> Instruction {
    Instruction {
        set: None,
        opcode: opcode as u32,
        traits,
        capabilities: &[],
        head: &[],
        tail: &[],
        swaps: false,
        has_flag: false,
        stores_result: false,
        novelty: None,
    }
}

/// A pure instruction that is newer than the grammar.
pub(crate) const fn newer(opcode: u32, capability: u32, extension: &'static str) -> Instruction {
    Instruction { opcode, novelty: Some((capability, extension)), ..instruction(Spv::Nop, PURE) }
}

pub(crate) const fn extended(set: &'static str, opcode: u32, traits: Traits) -> Instruction {
    Instruction { set: Some(set), opcode, ..instruction(Spv::ExtInst, traits) }
}

impl Instruction {
    pub(crate) const fn needing(self, capabilities: &'static [Capability]) -> Instruction {
        Instruction { capabilities, ..self }
    }

    pub(crate) const fn after(self, head: &'static [Word]) -> Instruction {
        Instruction { head, ..self }
    }

    pub(crate) const fn before(self, tail: &'static [Word]) -> Instruction {
        Instruction { tail, ..self }
    }

    pub(crate) const fn swapping(self) -> Instruction {
        Instruction { swaps: true, ..self }
    }

    pub(crate) const fn with_flag(self) -> Instruction {
        Instruction { has_flag: true, ..self }
    }

    pub(crate) const fn storing_result(self) -> Instruction {
        Instruction { stores_result: true, ..self }
    }

    /// Whether it ends the invocation.
    pub(crate) fn is_exit(&self) -> bool {
        let exits = [Spv::IgnoreIntersectionKHR, Spv::TerminateRayKHR, Spv::EmitMeshTasksEXT];
        self.set.is_none() && exits.iter().any(|&exit| exit as u32 == self.opcode)
    }

    pub(crate) fn emit(&self, b: &mut Builder<'_>, args: &[Operand<'_>], result: &Type) -> Option<Value> {
        let (target, args) = match args.split_last() {
            Some((target, rest)) if self.stores_result => (Some(target), rest),
            _ => (None, args),
        };
        let mut draft = Draft::new(self.opcode, self.traits).needing(self.capabilities);
        draft.opaque.set = self.set.map(Name::new_static);
        draft.opaque.extensions.extend(self.set.map(Name::new_static));
        self.novelty.into_iter().for_each(|(capability, extension)| draft.needs_newer(capability, extension));
        draft.words(b, self.head);
        for arg in (0..args.len()).map(|n| &args[if self.swaps && n < 2 { 1 - n } else { n }]) {
            match b.func.as_uint(arg.value).filter(|_| self.has_flag && *arg.ty == Type::BOOL) {
                Some(flag) => draft.value(b.i32(flag as u32)),
                None => draft.operand(*arg),
            }
        }
        draft.words(b, self.tail);
        if self.is_exit() {
            // Within a block of its own, it can stand wherever a call can.
            let block = b.inst(Op::Block, Imm::None, &[]);
            b.enter(block, &[]);
            b.inst(Op::OpaqueExit, Imm::Opaque(draft.opaque.into()), &draft.values);
            b.leave();
            return None;
        }
        let value = draft.finish(b, target.map_or(result, |target| target.ty));
        let Some(target) = target else { return value };
        b.store(target.value, value?);
        None
    }
}

/// An opaque instruction in the making.
pub(super) struct Draft {
    pub opaque: Opaque,
    values: Values,
}

impl Draft {
    pub(super) fn new(opcode: u32, traits: Traits) -> Draft {
        let opaque = Opaque { traits, ..Opaque::new(opcode) };
        Draft { opaque, values: Values::new() }
    }

    pub(super) fn needing(mut self, capabilities: &[Capability]) -> Draft {
        self.opaque.capabilities.extend(capabilities.iter().map(|&capability| capability as u32));
        self
    }

    pub(super) fn needs_newer(&mut self, capability: u32, extension: &'static str) {
        self.opaque.capabilities.push(capability);
        self.opaque.extensions.push(Name::new_static(extension));
    }

    pub(super) fn operand(&mut self, operand: Operand<'_>) {
        self.opaque.operands.push(OpaqueOperand::Value { signed: operand.scalar().is_signed() });
        self.values.push(operand.value);
    }

    /// One whose integers, if it has any, are unsigned.
    pub(super) fn value(&mut self, value: Value) {
        self.operand(Operand { value, ty: &Type::I32 });
    }

    pub(super) fn with(mut self, operands: &[Operand<'_>]) -> Draft {
        operands.iter().for_each(|operand| self.operand(*operand));
        self
    }

    /// Stores its result through an `out` argument.
    pub(super) fn give(self, b: &mut Builder<'_>, target: Operand<'_>) -> Option<Value> {
        let value = self.finish(b, target.ty)?;
        b.store(target.value, value);
        None
    }

    pub(super) fn literal(&mut self, word: u32) {
        self.opaque.operands.push(OpaqueOperand::Literal(word));
    }

    fn words(&mut self, b: &mut Builder<'_>, words: &[Word]) {
        for word in words {
            match *word {
                Word::Constant(value) => self.value(b.i32(value)),
                Word::Literal(value) => self.literal(value),
            }
        }
    }

    pub(super) fn finish(mut self, b: &mut Builder<'_>, result: &Type) -> Option<Value> {
        self.opaque.signed_result = result.scalar().is_some_and(|scalar| scalar.is_signed());
        let inst = b.inst(Op::Opaque, Imm::Opaque(self.opaque.into()), &self.values);
        (*result != Type::Void).then(|| b.func.add_result(inst, result.signless()))
    }
}

/// For floats, for signed integers, and for unsigned ones.
pub(super) fn pick(scalar: Scalar, opcodes: [Spv; 3]) -> Spv {
    opcodes[if scalar.is_int() { 2 - usize::from(scalar.is_signed()) } else { 0 }]
}

/// The instruction that converts numbers, but for an unsigned integer to a wider signed one.
pub(super) fn conversion(from: Scalar, to: Scalar) -> Spv {
    match (from, to) {
        _ if from.signless() == to.signless() => Spv::Bitcast,
        _ if !from.is_int() => pick(to, [Spv::FConvert, Spv::ConvertFToS, Spv::ConvertFToU]),
        _ if !to.is_int() => pick(from, [Spv::Nop, Spv::ConvertSToF, Spv::ConvertUToF]),
        _ if from.is_signed() || (to.is_signed() && to.bits < from.bits) => Spv::SConvert,
        _ => Spv::UConvert,
    }
}

/// A call of a `spirv_instruction`. Each literal of its template is filled from a constant argument.
pub(super) fn declared(
    b: &mut Builder<'_>,
    template: &Opaque,
    args: &[Operand<'_>],
    result: &Type,
) -> Option<Value> {
    let mut draft =
        Draft { opaque: Opaque { operands: Vec::new(), ..template.clone() }, values: Values::new() };
    for (operand, arg) in template.operands.iter().zip(args) {
        match (
            operand,
            b.func.as_constant(arg.value).and_then(|constant| constant.default_value().as_splat()),
        ) {
            (OpaqueOperand::Literal(_), Some(bits)) => draft.literal(bits as u32),
            _ => draft.operand(*arg),
        }
    }
    draft.finish(b, result)
}
