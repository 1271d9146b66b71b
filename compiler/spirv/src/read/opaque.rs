//! The instructions that the IR has no opcode for, which pass through it as they are.

use std::sync::Arc;

use lanescope_ir::{Imm, Name, Op, Opaque, OpaqueOperand, Traits, Type};
use rspirv::grammar::OperandKind as Kind;
use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::{Capability, GlslStd450Op as Glsl, Op as Spv};

use super::Read;
use super::body::{Body, Outcome};
use super::declarations::Def;
use super::piece::Instruction;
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
        let gives_pointer = inst.ty.is_some_and(|ty| self.module.pointer_info(ty).is_some());
        if is_declaration || inst.op.is_control_flow() || inst.op <= Spv::FunctionEnd && set.is_none() {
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
        let declared = inst.ty.map_or(Ok(&Type::Void), |ty| self.module.data_type(ty))?;
        let opaque = Opaque {
            set: set.cloned(),
            opcode: if set.is_some() { inst.operands[1] } else { inst.op as u32 },
            operands,
            signed_result: *declared != declared.signless(),
            traits: traits(inst, set),
            capabilities: Vec::new(),
            extensions: set.filter(|name| name.starts_with("SPV_")).into_iter().cloned().collect(),
        };
        let made = self.e.inst(
            if is_terminator { Op::OpaqueExit } else { Op::Opaque },
            Imm::Opaque(Arc::new(opaque)),
            &args,
        );
        Ok((*declared != Type::Void).then(|| self.e.add_result(made, declared)))
    }

    fn opaque_operand(&mut self, id: Id, args: &mut Terms<'a>) -> Read<OpaqueOperand> {
        match self.module.def(id) {
            Ok(Def::String(text)) => return Ok(OpaqueOperand::String(text.clone())),
            Ok(Def::Function(..)) => return Err("a function as an operand is not supported".into()),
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
