//! Writes the instructions that compute: arithmetic, calls, subgroup operations and opaque ones.

use std::sync::Arc;

use lanescope_ir::{
    Decoration, Decorations, Imm, InstData, InstFlags, Member, Name, Op, Opaque, OpaqueOperand, Scalar,
    Scope, StructType, Traits, Type,
};
use rspirv::spirv::{Capability, GlslStd450Op as Glsl, GroupOperation, Op as Spv};
use smallvec::smallvec;

use super::code::Operands;
use super::function::FunctionWriter;
use super::signs::Signature;
use super::types::with_sign;
use super::version;
use crate::opcodes;

impl FunctionWriter<'_> {
    /// Anything but a construct or a terminator.
    pub(super) fn instruction(&mut self, inst: &InstData) {
        self.require_types(inst);
        self.track_non_uniformity(inst);
        if version::uses_subgroups(inst) {
            self.module.requires.capability(Capability::GroupNonUniform);
        }
        match (inst.op, &inst.imm) {
            (Op::Variable, _) => self.variable(inst),
            (Op::DerefMember | Op::DerefIndex, _) => self.access_chain(inst),
            (Op::DerefTexel, _) => self.texel_pointer(inst),
            (Op::DerefAccess, _) => self.qualified_pointer(inst),
            (Op::DerefCast | Op::AddressOf | Op::AddressIn, _) if self.module.is_kernel => {
                self.kernel_address(inst)
            }
            (Op::DerefCast | Op::AddressOf, _) => self.cast_pointer(inst),
            (Op::LoadDeref, _) => self.load(inst),
            (Op::StoreDeref, _) => self.store(inst),
            (Op::ArrayLength, _) => self.array_length(inst),
            (_, &Imm::SystemValue(built_in)) => self.load_system_value(inst, built_in),
            (_, &Imm::Atomic(op, order)) => self.atomic(inst, op, order),
            (_, &Imm::Barrier { execution, memory }) => self.barrier(execution, memory),
            // These two are made in the block of each use.
            (Op::SampledImage | Op::ImageOf, _) => {}
            (_, &Imm::Image(optional)) => self.image_instruction(inst, optional),
            (_, Imm::Opaque(opaque)) => self.opaque(inst, opaque),
            (_, Imm::Callee(callee)) => self.call(inst, callee),
            (Op::IMulHigh | Op::UMulHigh | Op::FrexpSig | Op::FrexpExp, _) if !self.module.is_kernel => {
                self.half_of_pair(inst)
            }
            _ => self.operation(inst),
        }
        if inst.flags.contains(InstFlags::PRECISE) && may_contract(inst.op) {
            let id = self.value(inst.result());
            self.module.decorate(id, Decoration::NoContraction, None);
        }
    }

    fn require_types(&mut self, inst: &InstData) {
        let only_moves =
            matches!(inst.op, Op::LoadDeref | Op::StoreDeref | Op::F2F | Op::Recode | Op::I2I | Op::U2U);
        for ty in inst.args.iter().chain(&inst.results).map(|&value| self.func.ty(value)) {
            if !(only_moves && ty.scalar().is_some()) {
                self.module.require_arithmetic(ty);
            }
        }
    }

    /// An instruction whose operands are all values.
    fn operation(&mut self, inst: &InstData) {
        let signature = Signature::of(self.func, inst, self.module.has_exact_signs);
        let mut operands = self.operands(inst);
        if let (Op::Bcsel, &[&Type::BOOL, &Type::Vector(_, count), _]) = (inst.op, &signature.args[..])
            && self.module.version < version::SPIRV_1_4
        {
            operands[0] = self.splat(inst.args[0], count);
        }
        if matches!(inst.op, Op::InterpAtCentroid | Op::InterpAtSample | Op::InterpAtOffset) {
            self.module.requires.capability(Capability::InterpolationFunction);
            if signature.result.scalar() == Some(Scalar::F16) {
                self.module.requires.extension("SPV_AMD_gpu_shader_half_float");
            }
        }
        let signed = inst.results.first().is_some_and(|&result| self.is_signed(result));
        let extended = match self.module.is_kernel {
            true => opcodes::opencl(inst.op).map(|op| op as u32),
            false => opcodes::glsl(inst.op, inst.flags.contains(InstFlags::PRECISE)).map(|op| op as u32),
        };
        let form = if let Some(op) = extended {
            Some(self.extended(op, operands))
        } else if let Some(op) = by_operands(&signature) {
            Some((op, operands))
        } else if inst.traits().contains(Traits::SUBGROUP) && opcodes::core(inst.op, false).is_none() {
            self.subgroup_operation(&signature, operands)
        } else {
            signature.core_instruction(operands, signed)
        };
        match form {
            Some((op, operands)) => self.emit_as(inst, op as u32, &operands),
            None => self.fail(format!("SPIR-V has no instruction for `{}`", inst.op.name())),
        }
    }

    fn extended(&mut self, op: u32, mut operands: Operands) -> (Spv, Operands) {
        let set = if self.module.is_kernel { opcodes::OPENCL_SET } else { opcodes::GLSL_SET };
        operands.insert_from_slice(0, &[self.module.import(set), op]);
        (Spv::ExtInst, operands)
    }

    fn subgroup_operation(&mut self, signature: &Signature<'_>, values: Operands) -> Option<(Spv, Operands)> {
        let mut operands: Operands = smallvec![self.module.uint(Scope::Subgroup as u32)];
        let grouping = match signature.op {
            Op::Reduce if values.len() == 2 => Some(GroupOperation::ClusteredReduce),
            Op::Reduce | Op::BallotBitCount => Some(GroupOperation::Reduce),
            Op::InclusiveScan | Op::BallotBitCountInclusive => Some(GroupOperation::InclusiveScan),
            Op::ExclusiveScan | Op::BallotBitCountExclusive => Some(GroupOperation::ExclusiveScan),
            _ => None,
        };
        operands.extend(grouping.map(|grouping| grouping as u32));
        operands.extend(values);
        if let Some(direction) = opcodes::QUAD_SWAPS.iter().position(|&swap| swap == signature.op) {
            operands.push(self.module.uint(direction as u32));
        }
        let &Imm::Reduction(operator) = signature.imm else {
            return Some((opcodes::subgroup(signature.op)?, operands));
        };
        self.module.requires.capability(match grouping {
            Some(GroupOperation::ClusteredReduce) => Capability::GroupNonUniformClustered,
            _ => Capability::GroupNonUniformArithmetic,
        });
        Some((opcodes::reduction(operator, signature.result.scalar() == Some(Scalar::BOOL))?, operands))
    }

    /// One of the two values that an instruction gives as a structure.
    fn half_of_pair(&mut self, inst: &InstData) {
        let (operands, signed) = (self.operands(inst), self.is_signed(inst.result()));
        let ty = self.func.ty(inst.args[0]);
        let ((op, operands), members) = match inst.op {
            Op::IMulHigh => ((Spv::SMulExtended, operands), [ty, ty].map(|ty| with_sign(ty, signed))),
            Op::UMulHigh => ((Spv::UMulExtended, operands), [ty.clone(), ty.clone()]),
            _ => {
                let exponent = with_sign(&ty.with_scalar(Scalar::I32), signed || self.module.has_exact_signs);
                (self.extended(Glsl::FrexpStruct as u32, operands), [ty.clone(), exponent])
            }
        };
        let member =
            |(name, ty): (&str, Type)| Member { name: name.into(), ty, decorations: Decorations::default() };
        let members = ["first", "second"].into_iter().zip(members).map(member).collect();
        let pair = self.module.ty(&Type::Struct(Arc::new(StructType {
            name: "Pair".into(),
            members,
            is_block: false,
        })));
        let pair = self.emit(op as u32, pair, &operands);
        self.emit_as(inst, Spv::CompositeExtract as u32, &[pair, (inst.op != Op::FrexpSig).into()]);
    }

    fn call(&mut self, inst: &InstData, callee: &Name) {
        if inst
            .args
            .iter()
            .any(|&arg| self.func.producer(arg).is_some_and(|made| made.op == Op::SampledImage))
        {
            self.fail(
                "SPIR-V cannot pass a function an image that was combined with a sampler in the shader",
            );
        }
        let mut operands = self.operands_with_handles(inst);
        operands.insert(0, self.module.function(callee));
        self.emit_with_result(inst, Spv::FunctionCall as u32, &operands);
    }

    /// Also declares what the instruction needs.
    pub(super) fn opaque_operands(&mut self, inst: &InstData, opaque: &Opaque) -> Operands {
        opaque.extensions.iter().for_each(|name| self.module.requires.extension(name));
        opaque.capabilities.iter().for_each(|&number| self.module.requires.capability_number(number));
        let mut values = self.operands_with_handles(inst).into_iter().zip(&inst.args);
        let operands = opaque.operands.iter().filter_map(|operand| match operand {
            OpaqueOperand::Literal(word) => Some(*word),
            OpaqueOperand::Function(name) => Some(self.module.function(name)),
            OpaqueOperand::String(text) => Some(self.module.string(text)),
            OpaqueOperand::Value { .. } => Some(values.next()?.0),
            OpaqueOperand::TypeOfValue => Some(self.type_of(*values.next()?.1)),
        });
        operands.collect()
    }

    fn opaque(&mut self, inst: &InstData, opaque: &Opaque) {
        let mut operands = self.opaque_operands(inst, opaque);
        self.decorate_processed_images(inst, opaque);
        match &opaque.set {
            Some(set) => {
                operands.insert_from_slice(0, &[self.module.import(set), opaque.opcode]);
                self.emit_with_result(inst, Spv::ExtInst as u32, &operands);
            }
            None if opaque.opcode == Spv::ExecutionModeId as u32 => self.module.id_modes.push(operands),
            None if opaque.opcode > 0xffff => self.fail("a SPIR-V opcode has 16 bits"),
            None => self.emit_as(inst, opaque.opcode, &operands),
        }
    }

    /// For an instruction that has a result in SPIR-V even if that is void.
    fn emit_with_result(&mut self, inst: &InstData, opcode: u32, operands: &[u32]) {
        if inst.results.is_empty() {
            let void = self.module.ty(&Type::Void);
            self.emit(opcode, void, operands);
        } else {
            self.emit_as(inst, opcode, operands);
        }
    }
}

/// The instruction of an opcode that has one for each kind of operand.
fn by_operands(signature: &Signature<'_>) -> Option<Spv> {
    Some(match (signature.op, &signature.args[..]) {
        (Op::FScale, [Type::Vector(..), _]) => Spv::VectorTimesScalar,
        (Op::FScale, _) => Spv::MatrixTimesScalar,
        (Op::MatMul, [Type::Vector(..), _]) => Spv::VectorTimesMatrix,
        (Op::MatMul, [_, Type::Vector(..)]) => Spv::MatrixTimesVector,
        (Op::MatMul, _) => Spv::MatrixTimesMatrix,
        (Op::EmitVertex, []) => Spv::EmitVertex,
        (Op::EmitVertex, _) => Spv::EmitStreamVertex,
        (Op::EndPrimitive, []) => Spv::EndPrimitive,
        (Op::EndPrimitive, _) => Spv::EndStreamPrimitive,
        _ => return None,
    })
}

fn may_contract(op: Op) -> bool {
    matches!(op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FMod | Op::FNeg | Op::FFma)
        || matches!(op, Op::FScale | Op::FDot | Op::MatMul | Op::OuterProduct)
}
