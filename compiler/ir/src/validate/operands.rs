//! The rules for one instruction that is neither a construct nor a terminator.

use smallvec::SmallVec;

use super::{Check, image, require};
use crate::function::{Function, InstData, Value};
use crate::immediate::{AtomicOp, Imm};
use crate::op::{Op, Traits};
use crate::types::{Space, Type};
use crate::typing::Shape;

pub(super) fn check(func: &Function, inst: &InstData) -> Check {
    let types: SmallVec<[_; 4]> = inst.args.iter().map(|&arg| func.ty(arg)).collect();
    let result = inst.results.first().map_or(&Type::Void, |&result| func.ty(result));
    if inst.op.result_type(&inst.imm, &types, Some(result)).as_ref() != Some(result) {
        return Err(format!("the types of the operands and the result do not fit `{}`", inst.op.name()));
    }
    match (inst.op.shape(), &inst.imm, &inst.args[..]) {
        (Shape::Texture { fixed, .. }, &Imm::Image(optional), _) => {
            image::check(func, inst, fixed, optional, result)
        }
        (Shape::TexelPointer, _, _) => image::check_texel_pointer(types[0], types[1]),
        (Shape::Move { clustered: true, .. }, _, &[_, _, size])
        | (Shape::Combining { .. }, _, &[_, size]) => {
            let size = func.as_constant(size).and_then(|size| size.default_value().as_uint());
            require(size.is_some_and(u64::is_power_of_two), "a cluster size is a constant power of two")
        }
        (Shape::Action { .. }, _, &[stream]) => require(is_constant(func, stream), "a stream is a constant"),
        (Shape::Load | Shape::Store, _, _) => require(
            types[0].as_pointer().is_some_and(|to| to.space != Space::Texel),
            "a pointer to a texel is only for atomics",
        ),
        (_, Imm::Access(access), _) => {
            require(access.alignment.is_none_or(u32::is_power_of_two), "an alignment is a power of two")
        }
        (_, &Imm::Atomic(op, _), _) => check_atomic(op, types[0]),
        (_, Imm::Opaque(opaque), args) => {
            let values = opaque.operands.iter().filter(|operand| operand.takes_value());
            require(values.count() == args.len(), "the operands do not match those that are listed")?;
            let effects = Traits::READS | Traits::WRITES | Traits::CONVERGENT | Traits::DERIVATIVE;
            require(effects.union(Traits::SUBGROUP).contains(opaque.traits), "its traits can only be effects")
        }
        _ => Ok(()),
    }
}

pub(super) fn is_constant(func: &Function, value: Value) -> bool {
    func.as_constant(value).is_some_and(|constant| !constant.is_undefined())
}

fn check_atomic(op: AtomicOp, pointer: &Type) -> Check {
    let to = pointer.as_pointer().ok_or("an atomic takes a pointer")?;
    require(
        matches!(
            to.space,
            Space::Storage
                | Space::Physical
                | Space::Shared
                | Space::TaskPayload
                | Space::Texel
                | Space::Counter
        ) || matches!(to.space, Space::Global | Space::Generic),
        "atomics work on storage buffers, shared memory and texels",
    )?;
    let fits = to.pointee.scalar().is_some_and(|scalar| match op {
        AtomicOp::Load | AtomicOp::Store | AtomicOp::Exchange => !scalar.is_bool(),
        AtomicOp::Update(Op::FAdd | Op::FMin | Op::FMax) => scalar.is_float(),
        AtomicOp::Update(Op::IAdd | Op::IAnd | Op::IOr | Op::IXor)
        | AtomicOp::Update(Op::IMin | Op::IMax | Op::UMin | Op::UMax)
        | AtomicOp::CompareExchange => scalar.is_int(),
        AtomicOp::Update(_) => false,
    });
    require(fits, "there is no such atomic operation on this type")
}
