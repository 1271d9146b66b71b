//! The instructions that the IR has no opcode for, which pass through it as they are.

use std::sync::Arc;

use lanescope_ir::{Constant, Imm, Name, Op, Opaque, OpaqueOperand, Traits, Type};
use rspirv::grammar::OperandKind as Kind;
use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::{Capability, GlslStd450Op as Glsl, Op as Spv};

use super::MISFIT;
use super::Read;
use super::arithmetic::clamp_to;
use super::body::{Body, Outcome};
use super::declarations::Def;
use super::piece::Instruction;
use super::term::Term;
use super::term::Terms;
use crate::grammar::{self, Context};
use crate::opcodes::GLSL_SET;
use crate::words::Id;

/// The instructions of these capabilities only compute.
const PURE: &[Capability] = &[
    Capability::DotProduct,
    Capability::IntegerFunctions2INTEL,
    Capability::FMAKHR,
    Capability::SparseResidency,
];

/// What an instruction is not known to lack, it is taken to have.
fn traits(inst: Instruction<'_>, set: Option<&Name>) -> Traits {
    let name = inst.row.opname;
    match set.map(Name::as_str) {
        Some(GLSL_SET) if [Glsl::Modf, Glsl::Frexp].iter().any(|&op| op as u32 == inst.operands[1]) => {
            Traits::WRITES
        }
        Some("SPV_AMD_shader_trinary_minmax" | GLSL_SET) => Traits::empty(),
        Some("NonSemantic.DebugPrintf") => Traits::READS | Traits::WRITES,
        None if name.starts_with("Image") && name.contains("Implicit") => {
            Traits::READS | Traits::CONVERGENT | Traits::DERIVATIVE
        }
        None if name.starts_with("RayQueryGet") || (name.starts_with("Image") && name.contains("Read")) => {
            Traits::READS
        }
        None if inst.row.capabilities.iter().any(|it| PURE.contains(it))
            || inst.op == Spv::ConvertUToAccelerationStructureKHR =>
        {
            Traits::empty()
        }
        None if name.starts_with("GroupNonUniform") => Traits::CONVERGENT | Traits::SUBGROUP,
        None if inst.op == Spv::CooperativeMatrixLengthKHR || is_core_arithmetic(inst.op) => {
            Traits::CONVERGENT
        }
        _ => Traits::READS | Traits::WRITES | Traits::CONVERGENT,
    }
}

fn is_core_arithmetic(op: Spv) -> bool {
    (Spv::VectorExtractDynamic..=Spv::Transpose).contains(&op)
        || (Spv::ConvertFToU..=Spv::BitCount).contains(&op)
}

impl<'a> Body<'a> {
    pub(super) fn opaque(&mut self, inst: Instruction<'a>, set: Option<&Name>) -> Outcome<'a> {
        let inst = match inst.op {
            Spv::ConstantComposite | Spv::SpecConstantComposite => inst.renamed(Spv::CompositeConstruct),
            Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT => {
                inst.renamed(Spv::CompositeConstructReplicateEXT)
            }
            _ => inst,
        };
        let is_terminator = is_block_terminator(inst.op);
        let is_declaration =
            inst.op.is_type() || inst.op.is_constant() || (inst.result.is_some() && inst.ty.is_none());
        let (number, pointer) =
            (grammar::number(inst.row), inst.ty.and_then(|ty| self.module.pointer_info(ty)));
        let gives_pointer = pointer.is_some() && inst.op != Spv::ImageTexelPointer;
        if is_declaration || inst.op.is_control_flow() || number <= Spv::FunctionEnd as u32 && set.is_none() {
            return Err(format!("`Op{}` cannot stand here", inst.row.opname));
        } else if self.module.is_kernel || gives_pointer || inst.row.capabilities == [Capability::Kernel] {
            return Err(inst.unsupported());
        }
        let (mut args, mut operands) = (Terms::new(), Vec::new());
        for (kind, word) in words_of(inst, set.is_some())? {
            operands.push(if grammar::is_id(kind) {
                self.opaque_operand(word, &mut args)?
            } else {
                OpaqueOperand::Literal(word)
            });
        }
        if self.saturates(inst) && args.len() == 1 {
            args[0] = self.within_range(args[0], &self.result_type(inst)?)?;
        }
        let pointer = pointer.map(|pointer| self.module.pointer_type(pointer)).transpose()?;
        let declared = inst.ty.map_or(Ok(&Type::Void), |ty| self.module.data_type(ty))?;
        let declared = pointer.as_ref().unwrap_or(declared);
        let opaque = Opaque {
            set: set.cloned(),
            opcode: if set.is_some() { inst.operands[1] } else { number },
            operands,
            signed_result: *declared != declared.signless(),
            traits: traits(inst, set),
            capabilities: self.needs_of_operands(inst).collect(),
            extensions: set.filter(|name| name.starts_with("SPV_")).into_iter().cloned().collect(),
        };
        let made = self.e.inst(
            if is_terminator { Op::OpaqueExit } else { Op::Opaque },
            Imm::Opaque(Arc::new(opaque)),
            &args,
        );
        Ok((*declared != Type::Void).then(|| self.e.add_result(made, declared)))
    }

    /// The module's capabilities that the writer cannot tell from an opcode, and that this one may need.
    fn needs_of_operands(&self, inst: Instruction<'a>) -> impl Iterator<Item = u32> {
        let of_images = [Capability::ImageGatherExtended, Capability::MinLod].into_iter();
        let has = move |it: &Capability| {
            inst.row.opname.starts_with("Image") && self.module.capabilities.contains(it)
        };
        of_images.filter(has).map(|it| it as u32).chain(self.module.newer_capabilities.iter().copied())
    }

    /// A cooperative matrix or a long vector with each element clamped to what those of `narrow` can hold.
    fn within_range(&self, source: Term<'a>, narrow: &Type) -> Read<Term<'a>> {
        let (e, ty) = (self.e, source.ty());
        let (Type::Opaque(opaque), Some(format)) =
            (&ty, narrow.element().and_then(|it| it.scalar()?.as_minifloat()))
        else {
            return Err(MISFIT.into());
        };
        let count = opaque.as_vector().map(|(_, count)| count.clone());
        let count = count.unwrap_or_else(|| Constant::measure(Spv::CooperativeMatrixLengthKHR, &ty));
        let copy = e.variable(&ty);
        copy.store(source);
        e.for_each(e.i32(0), e.constant(count), 1, |index| {
            let place = copy.with(Op::DerefIndex, index);
            place.store(clamp_to(format, place.load()));
        });
        Ok(copy.load())
    }

    /// Starts an entry point's function with the instructions that stand for its modes with constants.
    pub(super) fn state_modes(&self, function: Id) {
        for (_, mode, value) in self.module.id_modes.iter().filter(|mode| mode.0 == function) {
            let opaque = Opaque {
                operands: vec![OpaqueOperand::Literal(*mode), OpaqueOperand::Value { signed: false }],
                traits: Traits::WRITES,
                capabilities: self.module.newer_capabilities.clone(),
                ..Opaque::new(Spv::ExecutionModeId as u32)
            };
            self.e.inst(Op::Opaque, Imm::Opaque(opaque.into()), &[self.e.constant(value.clone())]);
        }
    }

    fn opaque_operand(&mut self, id: Id, args: &mut Terms<'a>) -> Read<OpaqueOperand> {
        match self.module.def(id) {
            Ok(Def::String(text)) => return Ok(OpaqueOperand::String(text.clone())),
            Ok(Def::Function(name, _)) => return Ok(OpaqueOperand::Function(name.clone())),
            Ok(Def::Type(_)) => {
                args.push(self.e.undefined(&self.plain_type(id)?));
                return Ok(OpaqueOperand::TypeOfValue);
            }
            _ => {}
        }
        args.push(if self.pointer_info(id).is_ok() { self.pointer(id)? } else { self.data(id)? });
        let declared = self.local(id)?.ty.map_or(Ok(&Type::Void), |ty| self.module.data_type(ty))?;
        Ok(OpaqueOperand::Value { signed: *declared != declared.signless() })
    }
}

/// Each word of the operands, with the kind of operand that it is part of.
fn words_of(inst: Instruction<'_>, is_extended: bool) -> Read<Vec<(Kind, u32)>> {
    if is_extended {
        return Ok(inst.operands[2..].iter().map(|&id| (Kind::IdRef, id)).collect());
    }
    let head: Vec<_> = [0].into_iter().chain(inst.ty).chain(inst.result).collect();
    let (words, mut kinds) = ([&head, inst.operands].concat(), Vec::new());
    Context::default().operands(inst.row, &words, |kind, range| {
        kinds.extend(words[range].iter().map(|&word| (kind, word)))
    })?;
    Ok(kinds.split_off(head.len() - 1))
}
