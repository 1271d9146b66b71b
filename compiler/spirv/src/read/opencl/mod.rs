//! What only kernels have: OpenCL.std, and the core instructions and built-ins of the `Kernel` capability.
//!
//! All of it becomes plain IR, inline or as calls into the [`library`], but for `printf`.

mod convert;
mod float;
mod integer;
pub(super) mod library;
mod memory;
pub(super) mod workgroup;

use lanescope_ir::{BuiltIn, Op, Scalar, Type, is_lane_mask};
use rspirv::spirv::{Op as Spv, OpenclStd100Op as Cl};

use super::Read;
use super::body::{Body, Outcome};
use super::emit::Emitter;
use super::piece::Instruction;
use super::term::Term;

/// A kernel's built-in, from those that a compute shader has, the offset and the number of dimensions.
pub(super) fn system_value<'e>(e: &'e Emitter, built_in: BuiltIn, ty: &Type) -> Read<Term<'e>> {
    let triple = |built_in| e.system_value(built_in, &Type::Vector(Scalar::I32, 3));
    let wide = |built_in| triple(built_in).convert(Op::U2U, Scalar::I64);
    let scalar = |built_in| e.system_value(built_in, &Type::I32);
    let offset = || e.system_value(BuiltIn::GlobalOffset, &Type::Vector(Scalar::I64, 3));
    let global_size = || wide(BuiltIn::NumWorkgroups) * wide(BuiltIn::WorkgroupSize);
    let value = match built_in {
        BuiltIn::GlobalInvocationId => wide(built_in) + offset(),
        BuiltIn::GlobalOffset => offset(),
        BuiltIn::GlobalSize => global_size(),
        BuiltIn::GlobalLinearId => workgroup::linear(wide(BuiltIn::GlobalInvocationId), global_size()),
        BuiltIn::LocalInvocationId | BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups => triple(built_in),
        BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => triple(BuiltIn::WorkgroupSize),
        BuiltIn::LocalInvocationIndex
        | BuiltIn::WorkDim
        | BuiltIn::SubgroupId
        | BuiltIn::SubgroupLocalInvocationId => scalar(built_in),
        BuiltIn::NumSubgroups | BuiltIn::NumEnqueuedSubgroups => scalar(BuiltIn::NumSubgroups),
        BuiltIn::SubgroupMaxSize => scalar(BuiltIn::SubgroupSize),
        // The last subgroup may be short.
        BuiltIn::SubgroupSize => {
            let full = scalar(built_in);
            full.with(Op::UMin, workgroup::invocations(e) - scalar(BuiltIn::SubgroupId) * full)
        }
        _ if is_lane_mask(built_in) => e.system_value(built_in, &Type::BALLOT),
        _ => return Err(format!("the built-in `{built_in:?}` is not supported in a kernel")),
    };
    Ok(value.convert(Op::U2U, ty.scalar().map_or(Scalar::I64, Scalar::signless)))
}

impl<'a> Body<'a> {
    /// The core instructions that only kernels have, or that mean more in one.
    pub(super) fn kernel_operation(&mut self, inst: Instruction<'a>) -> Option<Outcome<'a>> {
        if let Some(converted) = self.conversion(inst) {
            return Some(converted.map(Some));
        }
        Some(match inst.op {
            _ if !self.module.is_kernel => return None,
            Spv::PtrCastToGeneric => {
                self.local(inst.operands[0]).and_then(|source| self.hold(inst, source.held))
            }
            Spv::GenericCastToPtr => self.data(inst.operands[0]).map(Some),
            Spv::GenericCastToPtrExplicit | Spv::GenericPtrMemSemantics => self.test_space(inst),
            Spv::SizeOf => self.size_of(inst),
            Spv::CopyMemorySized => self.copy_bytes(inst),
            Spv::GroupAsyncCopy => self.copy_together(inst),
            Spv::GroupWaitEvents => self.execution_scope(inst.operands[0]).map(|scope| {
                workgroup::barrier(self.e, scope);
                None
            }),
            Spv::FRem | Spv::FMod => self
                .all_data(inst.operands)
                .map(|args| Some(float::remainder(args[0], args[1], inst.op == Spv::FMod))),
            _ => return None,
        })
    }

    pub(super) fn opencl(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let (op, operands) =
            (Cl::from_u32(inst.operands[1]).ok_or("no such instruction")?, &inst.operands[2..]);
        if let Some(outcome) = self.opencl_memory(op, operands) {
            return outcome;
        }
        if let Some(expand) = float::with_second_result(op) {
            let (&target, operands) = operands.split_last().ok_or(super::MISFIT)?;
            let (args, target) = (self.all_data(operands)?, self.pointer(target)?);
            let [result, second] = expand(&args);
            target.store(second);
            return Ok(Some(result));
        }
        let args = self.all_data(operands)?;
        let result = integer::expand(op, &args).or_else(|| float::expand(op, &args));
        result.ok_or_else(|| format!("`{op:?}` is not supported")).map(Some)
    }
}
