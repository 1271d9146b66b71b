//! Cooperative matrices, whose every operation is an opaque instruction.

use std::sync::Arc;

use lanescope_ir::{
    Builder, Capability, Constant, Name, Op, OpaqueOperand, Scope, Space, Type, TypeOperand, Value,
};
use rspirv::spirv::{CooperativeMatrixLayout, MemoryAccess, Op as Spv};

use super::spirv::{ACROSS_LANES, ACTS_TOGETHER, Draft, PURE, READS, conversion, pick};
use super::{Operand, Operation, convert};
use crate::special::Matrix;
use crate::token::TokenKind;

/// The instructions that can name functions of the shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Callback {
    LoadTensor,
    StoreTensor,
    Reduce,
    PerElement,
}

pub(super) fn operation(
    b: &mut Builder<'_>,
    operation: &Operation,
    args: &[Operand<'_>],
    result: &Type,
) -> Option<Value> {
    let matrix = Matrix::of(result)?;
    let by_kind = |float, signed, unsigned| pick(matrix.scalar, [float, signed, unsigned]);
    let mut args = args.to_vec();
    let mut capabilities = Vec::new();
    let opcode = match (operation, Matrix::of(args[0].ty)) {
        (Operation::Construct, _) if args[0].ty == result => return Some(args[0].value),
        (Operation::Construct, None) => {
            let value = convert(b, args[0], matrix.scalar);
            let element = Type::Scalar(matrix.scalar);
            let mut draft = Draft::new(Spv::CompositeConstruct as u32, PURE);
            draft.operand(Operand { value, ty: &element });
            return draft.finish(b, result);
        }
        (Operation::Construct, Some(source)) if let Some(between) = halfway(args[0].ty, source, matrix) => {
            let value = self::operation(b, operation, &args, &between)?;
            return self::operation(b, operation, &[Operand { value, ty: &between }], result);
        }
        (Operation::Construct, Some(source)) => {
            capabilities
                .extend((source.usage != matrix.usage).then_some(Capability::CooperativeMatrixConversionsNV));
            let only_changes_use = source.scalar == matrix.scalar && source.usage != matrix.usage;
            if only_changes_use {
                Spv::CooperativeMatrixConvertNV
            } else {
                conversion(source.scalar, matrix.scalar)
            }
        }
        (Operation::Unary(_), _) => by_kind(Spv::FNegate, Spv::SNegate, Spv::SNegate),
        (Operation::Binary(TokenKind::Plus), _) => by_kind(Spv::FAdd, Spv::IAdd, Spv::IAdd),
        (Operation::Binary(TokenKind::Minus), _) => by_kind(Spv::FSub, Spv::ISub, Spv::ISub),
        (Operation::Binary(TokenKind::Slash), _) => by_kind(Spv::FDiv, Spv::SDiv, Spv::UDiv),
        _ if args[0].ty == args[1].ty => by_kind(Spv::FMul, Spv::IMul, Spv::IMul),
        _ => {
            args.sort_by_key(|arg| arg.ty != result);
            Spv::MatrixTimesScalar
        }
    };
    let mut draft = Draft::new(opcode as u32, PURE).needing(&capabilities);
    args.into_iter().for_each(|arg| draft.operand(arg));
    draft.finish(b, result)
}

/// The type to go through, for a conversion that no one instruction makes. `OpUConvert` gives only unsigned
/// integers, and `OpBitcast` keeps a matrix's use.
fn halfway(ty: &Type, source: Matrix<'_>, result: Matrix<'_>) -> Option<Type> {
    let (from, to) = (source.scalar, result.scalar);
    let scalar = match from.is_int() && to.is_int() && from.is_signed() != to.is_signed() {
        true if from.bits < to.bits && to.is_signed() => to.signless(),
        true if from.bits == to.bits && source.usage != result.usage => to,
        _ => return None,
    };
    let Type::Opaque(mut opaque) = ty.clone() else { return None };
    Arc::make_mut(&mut opaque).operands[0] = TypeOperand::Type(Type::Scalar(scalar));
    Some(Type::Opaque(opaque))
}

/// How many components of a matrix one invocation holds.
pub(crate) fn length(ty: &Type) -> Option<Constant> {
    let is_old = Matrix::of(ty)?.is_old;
    Some(Constant::measure(
        if is_old { Spv::CooperativeMatrixLengthNV } else { Spv::CooperativeMatrixLengthKHR },
        ty,
    ))
}

/// Starts a load or a store with a pointer to the element of `args[1]` that `args[2]` gives.
fn at_element(b: &mut Builder<'_>, opcode: Spv, args: &[Operand<'_>], is_load: bool) -> (Draft, Value) {
    let pointer = b.op(Op::DerefIndex, &[args[1].value, args[2].value]);
    let mut draft = Draft::new(opcode as u32, if is_load { READS | ACROSS_LANES } else { ACTS_TOGETHER });
    draft.value(pointer);
    (draft, pointer)
}

/// Vulkan's memory model, which these shaders have, wants each access to say who else sees it.
pub(super) fn memory_operands(b: &mut Builder<'_>, draft: &mut Draft, pointer: Value, is_load: bool) {
    let Some(to) = b.ty(pointer).as_pointer().cloned() else { return };
    let access = b.func.access(pointer);
    let scope = access.coherence.or((to.space == Space::Shared).then_some(Scope::Workgroup));
    // A cooperative vector is reached through its whole array, and starts on a multiple of 16 bytes.
    let alignment = (to.space == Space::Physical)
        .then(|| to.pointee.scalar().map_or(16, |scalar| u32::from(scalar.bits / 8)));
    let mut mask = MemoryAccess::empty();
    mask.set(MemoryAccess::ALIGNED, alignment.is_some());
    let coherence =
        if is_load { MemoryAccess::MAKE_POINTER_VISIBLE } else { MemoryAccess::MAKE_POINTER_AVAILABLE };
    mask.set(coherence, scope.is_some());
    mask.set(MemoryAccess::NON_PRIVATE_POINTER, scope.is_some() || access.is_non_private);
    mask.set(MemoryAccess::VOLATILE, access.is_volatile);
    mask.set(MemoryAccess::NONTEMPORAL, access.is_non_temporal);
    if scope == Some(Scope::Device) {
        draft.opaque.capabilities.push(Capability::VulkanMemoryModelDeviceScope as u32);
    }
    [mask.bits()].into_iter().chain(alignment).for_each(|word| draft.literal(word));
    scope.into_iter().for_each(|scope| draft.value(b.i32(scope as u32)));
}

/// The older instructions take the stride first, and the newer ones the layout.
fn arrangement(b: &Builder<'_>, draft: &mut Draft, args: &[Operand<'_>], is_old: bool) {
    if b.func
        .as_uint(args[4].value)
        .is_some_and(|layout| layout > CooperativeMatrixLayout::ColumnMajorKHR as u64)
    {
        draft.opaque.capabilities.push(Capability::CooperativeMatrixLayoutsARM as u32);
    }
    (if is_old { [3, 4] } else { [4, 3] }).into_iter().for_each(|n| draft.operand(args[n]));
}

pub(crate) fn load(b: &mut Builder<'_>, args: &[Operand<'_>], _: &Type) -> Option<Value> {
    let is_old = Matrix::of(args[0].ty)?.is_old;
    let (mut draft, pointer) = at_element(
        b,
        if is_old { Spv::CooperativeMatrixLoadNV } else { Spv::CooperativeMatrixLoadKHR },
        args,
        true,
    );
    arrangement(b, &mut draft, args, is_old);
    memory_operands(b, &mut draft, pointer, true);
    draft.give(b, args[0])
}

pub(crate) fn store(b: &mut Builder<'_>, args: &[Operand<'_>], result: &Type) -> Option<Value> {
    let is_old = Matrix::of(args[0].ty)?.is_old;
    let (mut draft, pointer) = at_element(
        b,
        if is_old { Spv::CooperativeMatrixStoreNV } else { Spv::CooperativeMatrixStoreKHR },
        args,
        false,
    );
    draft.operand(args[0]);
    arrangement(b, &mut draft, args, is_old);
    memory_operands(b, &mut draft, pointer, false);
    draft.finish(b, result)
}

pub(crate) fn multiply_add(b: &mut Builder<'_>, args: &[Operand<'_>], result: &Type) -> Option<Value> {
    let is_old = Matrix::of(result)?.is_old;
    let opcode = if is_old { Spv::CooperativeMatrixMulAddNV } else { Spv::CooperativeMatrixMulAddKHR };
    let mut draft = Draft::new(opcode as u32, ACROSS_LANES);
    args[..3].iter().for_each(|arg| draft.operand(*arg));
    // The low bits say which of A, B, C and the result are signed.
    let is_signed = |ty: &Type| Matrix::of(ty).is_some_and(|matrix| matrix.scalar.is_signed());
    let signs: u32 = (0..)
        .zip([args[0].ty, args[1].ty, result, result])
        .map(|(bit, ty)| u32::from(is_signed(ty)) << bit)
        .sum();
    let flags = signs | args.get(3).and_then(|flags| b.func.as_uint(flags.value)).unwrap_or(0) as u32;
    if flags != 0 && !is_old {
        draft.literal(flags);
    }
    draft.finish(b, result)
}

pub(crate) fn transpose(b: &mut Builder<'_>, args: &[Operand<'_>], _: &Type) -> Option<Value> {
    let mut draft = Draft::new(Spv::CooperativeMatrixTransposeNV as u32, ACROSS_LANES);
    draft.operand(args[1]);
    draft.give(b, args[0])
}

pub(super) fn with_functions(
    b: &mut Builder<'_>,
    callback: Callback,
    functions: &[Name],
    args: &[Operand<'_>],
) -> Option<Value> {
    let name_functions = |draft: &mut Draft| {
        draft.opaque.operands.extend(functions.iter().cloned().map(OpaqueOperand::Function))
    };
    if let Callback::Reduce | Callback::PerElement = callback {
        let opcode = if callback == Callback::Reduce {
            Spv::CooperativeMatrixReduceNV
        } else {
            Spv::CooperativeMatrixPerElementOpNV
        };
        // The function may read and write whatever it likes.
        let mut draft = Draft::new(opcode as u32, ACTS_TOGETHER);
        draft.operand(args[1]);
        let (mask, more) = args[2..].split_at(usize::from(callback == Callback::Reduce));
        mask.iter().for_each(|mask| draft.literal(b.func.as_uint(mask.value).unwrap_or(0) as u32));
        name_functions(&mut draft);
        more.iter().for_each(|arg| draft.operand(*arg));
        return draft.give(b, args[0]);
    }
    let is_load = callback == Callback::LoadTensor;
    let opcode =
        if is_load { Spv::CooperativeMatrixLoadTensorNV } else { Spv::CooperativeMatrixStoreTensorNV };
    let (mut draft, pointer) = at_element(b, opcode, args, is_load);
    draft.value(if is_load { b.load(args[0].value) } else { args[0].value });
    draft.operand(args[3]);
    memory_operands(b, &mut draft, pointer, is_load);
    // A bit for the view, and one for each decoding function.
    draft.literal(u32::from(args.len() > 4) | ((1 << functions.len()) - 1) << 1);
    args[4..].iter().for_each(|view| draft.operand(*view));
    name_functions(&mut draft);
    if !functions.is_empty() {
        draft.opaque.traits = ACTS_TOGETHER;
        draft = draft.needing(&[Capability::CooperativeMatrixBlockLoadsNV]);
    }
    if functions.len() > 1 {
        draft.needs_newer(5447, "SPV_NV_cooperative_matrix_decode_vector");
    }
    if is_load { draft.give(b, args[0]) } else { draft.finish(b, &Type::Void) }
}
