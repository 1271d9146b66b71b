//! The ways in which a built-in function becomes IR.

use std::sync::Arc;

use lanescope_ir::{
    AtomicOp, Builder, BuiltIn, Capability, Constant, Expectation, ImageOperands, Imm, MemoryOrder,
    MemorySemantics, Name, Op, Opaque, OpaqueOperand, Scalar, Scope, Traits, Type, Value, Values,
};
use rspirv::spirv::Op as Spv;

use super::matrices::{self, Callback};
use super::operators::{by_component, compare};
use super::spirv::{self, Draft, Instruction};
use super::textures::{self, ImageAccess, Role};
use super::{ByKind, Operand, aggregates, vectors, vendor};
use crate::special::LongVector;
use crate::token::TokenKind;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Lowering {
    /// One instruction, chosen by the first argument's type.
    Direct(ByKind),
    /// The same, with scalar arguments widened and matrices taken by columns.
    Each(ByKind),
    /// One that gives 32 bits, with its result brought to the width of its argument.
    Narrowed(ByKind),
    Compare(TokenKind),
    Bitcast,
    /// Zero, whatever the arguments.
    Zero,
    /// A reduction or a scan, and its operator.
    Combine(Op, ByKind),
    /// With the scope that it has unless arguments give one.
    Atomic(Update, Scope),
    /// Who waits, who must see the memory, and which memory.
    Barrier(Option<Scope>, Scope, MemorySemantics),
    Image(ImageAccess),
    /// `debugPrintfEXT`, with its format and each further argument that is a string.
    Printf(Arc<[Option<Name>]>),
    Expect(Expectation),
    Expand(Expansion),
    Typed(TypedExpansion),
    Spirv(Instruction),
    /// With the symbols of the functions that it was given.
    Calling(Callback, Vec<Name>),
    /// A `spirv_instruction`.
    Declared(Arc<Opaque>),
}

impl Lowering {
    /// Whether its result may depend on a neighbouring invocation, as a derivative does.
    pub(crate) fn crosses_lanes(&self) -> bool {
        match self {
            Lowering::Direct(ByKind(op, ..)) | Lowering::Each(ByKind(op, ..)) | Lowering::Combine(op, _) => {
                op.traits().contains(Traits::CONVERGENT)
            }
            Lowering::Image(access) => {
                let gives_level = |role: &Role| {
                    matches!(*role, Role::Optional(ImageOperands::LOD | ImageOperands::GRADIENTS))
                };
                matches!(access.op, Op::TexSample | Op::TexGather | Op::TexQueryLod)
                    && !access.roles.iter().any(gives_level)
            }
            // What these stand for is not looked into.
            Lowering::Spirv(_) | Lowering::Declared(_) => true,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Update {
    By(ByKind),
    Other(AtomicOp),
}

impl Update {
    /// How many values it takes beside the place.
    pub(crate) fn value_count(self) -> usize {
        match self {
            Update::Other(AtomicOp::Load) => 0,
            Update::Other(AtomicOp::CompareExchange) => 2,
            _ => 1,
        }
    }
}

/// An [`Expansion`] that needs the type of its result.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TypedExpansion(pub Expand);

pub(crate) type Expand = fn(&mut Builder<'_>, &[Operand<'_>], &Type) -> Option<Value>;

impl PartialEq for TypedExpansion {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0)
    }
}

impl Eq for TypedExpansion {}

/// A built-in that takes several instructions. `out` arguments arrive as pointers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expansion(pub fn(&mut Builder<'_>, &[Operand<'_>]) -> Option<Value>);

impl PartialEq for Expansion {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0)
    }
}

impl Eq for Expansion {}

pub(crate) fn call(
    b: &mut Builder<'_>,
    lowering: &Lowering,
    args: &[Operand<'_>],
    result: &Type,
) -> Option<Value> {
    let is_generic = match lowering {
        // The functions of cooperative vectors give nothing.
        Lowering::Typed(_) => *result != Type::Void,
        other => !matches!(other, Lowering::Declared(_)),
    };
    if args.iter().any(|arg| LongVector::of(arg.ty).is_some()) && is_generic {
        return vectors::call(b, lowering, args, result);
    }
    let values: Values = args.iter().map(|arg| arg.value).collect();
    let pick = |ops: ByKind| args.first().map_or(ops.0, |first| ops.pick(first.scalar()));
    match lowering {
        Lowering::Direct(ops) => instruction(b, pick(*ops), Imm::None, &values, result),
        Lowering::Narrowed(ops) => {
            let wide = b.op(pick(*ops), &values);
            Some(b.convert(Op::I2I, wide, result))
        }
        Lowering::Each(ops) => Some(by_component(b, pick(*ops), &values, result)),
        Lowering::Compare(operator) => Some(compare(b, *operator, args[0], args[1])),
        Lowering::Bitcast => Some(b.convert(Op::Bitcast, values[0], result)),
        Lowering::Zero => Some(b.constant(Constant::zero(result))),
        Lowering::Combine(op, operators) => Some(b.op_with(*op, Imm::Reduction(pick(*operators)), &values)),
        &Lowering::Atomic(update, scope) => atomic(b, update, scope, args, result),
        &Lowering::Barrier(execution, scope, memory) => {
            let semantics =
                if memory.is_empty() { memory } else { memory | MemorySemantics::ACQUIRE_RELEASE };
            instruction(
                b,
                Op::Barrier,
                Imm::Barrier { execution, memory: MemoryOrder { scope, semantics } },
                &[],
                result,
            )
        }
        Lowering::Image(access) => textures::access(b, access, args, result),
        Lowering::Printf(strings) => printf(b, strings, args),
        Lowering::Expect(expectation) => expect(b, *expectation, args),
        Lowering::Spirv(instruction) => instruction.emit(b, args, result),
        Lowering::Declared(template) => spirv::declared(b, template, args, result),
        Lowering::Calling(callback, functions) => matrices::with_functions(b, *callback, functions, args),
        Lowering::Typed(expansion) => expansion.0(b, args, result),
        Lowering::Expand(expansion) => expansion.0(b, args),
    }
}

fn instruction(b: &mut Builder<'_>, op: Op, imm: Imm, args: &[Value], result: &Type) -> Option<Value> {
    if *result == Type::Void {
        b.inst(op, imm, args);
        return None;
    }
    Some(b.typed(op, imm, args, result))
}

fn printf(b: &mut Builder<'_>, strings: &[Option<Name>], args: &[Operand<'_>]) -> Option<Value> {
    let mut draft = Draft::new(1, Traits::WRITES);
    draft.opaque.set = Some("NonSemantic.DebugPrintf".into());
    let mut values = args.iter();
    for string in strings {
        match string {
            Some(text) => draft.opaque.operands.push(OpaqueOperand::String(text.clone())),
            None => draft.operand(*values.next()?),
        }
    }
    draft.finish(b, &Type::Void)
}

fn expect(b: &mut Builder<'_>, expectation: Expectation, args: &[Operand<'_>]) -> Option<Value> {
    let holds = match (expectation, args) {
        (Expectation::Equal, [got, wanted]) => aggregates::equality(b, true, got.value, wanted.value),
        (Expectation::Near, [got, wanted, tolerance]) => {
            is_near(b, [got.value, wanted.value], tolerance.value)
        }
        _ => args[0].value,
    };
    let mut draft = Draft::new(expectation as u32, Traits::WRITES);
    draft.opaque.set = Some(Expectation::SET.into());
    draft.value(holds);
    args.iter().for_each(|arg| draft.operand(*arg));
    draft.finish(b, &Type::Void)
}

/// Whether each component is equal, as two infinities are, or within the tolerance. A NaN is neither.
fn is_near(b: &mut Builder<'_>, values: [Value; 2], tolerance: Value) -> Value {
    let Some(count) = b.ty(values[0]).part_count() else {
        let difference = b.op(Op::FSub, &values);
        let distance = b.op(Op::FAbs, &[difference]);
        let either = [b.op(Op::FGe, &[tolerance, distance]), b.op(Op::FEq, &values)];
        return b.op(Op::IOr, &either);
    };
    (0..count).fold(b.bool(true), |all, index| {
        let parts = values.map(|value| b.extract(value, index));
        let near = is_near(b, parts, tolerance);
        b.op(Op::IAnd, &[all, near])
    })
}

/// The scope and the semantics that three constant arguments give.
fn memory_order(b: &Builder<'_>, args: &[Value]) -> MemoryOrder {
    let [scope, storage, order] = [0, 1, 2].map(|n| b.func.as_uint(args[n]).unwrap_or(0) as u32);
    let scope = Scope::from_u32(scope).unwrap_or(Scope::Device);
    // Vulkan lets storage be named only where it is ordered.
    let is_ordered = order & !MemorySemantics::VOLATILE.bits() != 0;
    let semantics = MemorySemantics::from_bits_truncate(if is_ordered { storage | order } else { order });
    MemoryOrder { scope, semantics }
}

fn atomic(
    b: &mut Builder<'_>,
    update: Update,
    scope: Scope,
    args: &[Operand<'_>],
    result: &Type,
) -> Option<Value> {
    let op = match update {
        Update::By(ops) => AtomicOp::Update(ops.pick(args[0].scalar())),
        Update::Other(op) => op,
    };
    if result.components() > 1 {
        return vendor::atomic_on_halves(b, op, scope, args, result);
    }
    let mut operands = if args[0].ty.is_handle() {
        textures::texel_operands(b, args)
    } else {
        args.iter().map(|arg| arg.value).collect()
    };
    let order = match &operands[1 + update.value_count()..] {
        [] => MemoryOrder { scope, semantics: MemorySemantics::RELAXED },
        given => memory_order(b, given),
    };
    operands.truncate(1 + update.value_count());
    instruction(b, Op::Atomic, Imm::Atomic(op, order), &operands, result)
}

/// `controlBarrier`, or `memoryBarrier` with arguments.
pub(crate) fn scoped_barrier(b: &mut Builder<'_>, args: &[Operand<'_>]) -> Option<Value> {
    let values: Values = args.iter().map(|arg| arg.value).collect();
    let (execution, memory) = values.split_at(values.len() - 3);
    let execution = execution.first().and_then(|&scope| Scope::from_u32(b.func.as_uint(scope)? as u32));
    instruction(b, Op::Barrier, Imm::Barrier { execution, memory: memory_order(b, memory) }, &[], &Type::Void)
}

/// With no arguments, the two halves make up a `barrier()`.
pub(crate) fn half_barrier<const ARRIVES: bool>(b: &mut Builder<'_>, args: &[Operand<'_>]) -> Option<Value> {
    let (opcode, order) = match ARRIVES {
        true => (Spv::ControlBarrierArriveINTEL, MemorySemantics::RELEASE),
        false => (Spv::ControlBarrierWaitINTEL, MemorySemantics::ACQUIRE),
    };
    let operands = match args {
        [execution, scope, storage, order] => {
            [execution.value, scope.value, b.op(Op::IOr, &[storage.value, order.value])]
        }
        _ => [
            Scope::Workgroup as u32,
            Scope::Workgroup as u32,
            (MemorySemantics::WORKGROUP_MEMORY | order).bits(),
        ]
        .map(|word| b.i32(word)),
    };
    let mut draft = Draft::new(opcode as u32, spirv::ACTS_TOGETHER);
    draft.needs_newer(Capability::SplitBarrierINTEL as u32, "SPV_EXT_split_barrier");
    operands.into_iter().for_each(|operand| draft.value(operand));
    draft.finish(b, &Type::Void)
}

/// Stores a conversion to 8-bit floats that gives the largest one for anything larger. NaN stays.
pub(crate) fn saturate(b: &mut Builder<'_>, args: &[Operand<'_>], _: &Type) -> Option<Value> {
    let (target, mut source) = (args[0], args[1]);
    let largest = target.scalar().as_minifloat()?.max_value();
    let length = LongVector::of(source.ty).map(|vector| vector.length.clone());
    source.value = match length.or_else(|| matrices::length(source.ty)) {
        None => clamp_magnitude(b, source, largest),
        Some(length) => {
            let (copy, length, ty) =
                (aggregates::spill(b, source.value), b.constant(length), source.ty.element()?);
            aggregates::for_each_index(b, length, |b, index| {
                let place = b.op(Op::DerefIndex, &[copy, index]);
                let value = b.load(place);
                let value = clamp_magnitude(b, Operand { value, ty: &ty }, largest);
                b.store(place, value);
            });
            b.load(copy)
        }
    };
    let narrow = super::emit(b, &super::Operation::Construct, &[source], target.ty)?;
    b.store(target.value, narrow);
    None
}

fn clamp_magnitude(b: &mut Builder<'_>, source: Operand<'_>, largest: f64) -> Value {
    let scalar = if source.scalar() == Scalar::F64 { Scalar::F64 } else { Scalar::F32 };
    let (value, wide) = (super::convert(b, source, scalar), source.ty.with_scalar(scalar));
    let [least, most] = [-largest, largest].map(|bound| b.constant(Constant::float(&wide, bound)));
    let (is_low, is_high) = (b.op(Op::FLt, &[value, least]), b.op(Op::FLt, &[most, value]));
    let raised = b.op(Op::Bcsel, &[is_low, least, value]);
    let value = b.op(Op::Bcsel, &[is_high, most, raised]);
    super::convert(b, Operand { value, ty: &wide }, source.scalar())
}

/// Adds to an atomic counter, and gives the old value.
pub(crate) fn add_to_counter(b: &mut Builder<'_>, counter: Value, amount: Value) -> Value {
    let order = MemoryOrder { scope: Scope::Device, semantics: MemorySemantics::RELAXED };
    b.typed(Op::Atomic, Imm::Atomic(AtomicOp::Update(Op::IAdd), order), &[counter, amount], &Type::I32)
}

/// A built-in input as GLSL has it, where SPIR-V has it in another shape.
pub(crate) fn system_value(b: &mut Builder<'_>, built_in: BuiltIn, ty: &Type) -> Value {
    let mut load = |ty: &Type| b.typed(Op::LoadSystemValue, Imm::SystemValue(built_in), &[], ty);
    match *ty {
        Type::I64 => {
            let mask = load(&Type::BALLOT);
            first_64_lanes(b, mask)
        }
        Type::Matrix { scalar, columns: 3, rows: 4 } => {
            let matrix = load(&Type::Matrix { scalar, columns: 4, rows: 3 });
            b.op(Op::Transpose, &[matrix])
        }
        _ => load(ty),
    }
}

pub(crate) fn first_64_lanes(b: &mut Builder<'_>, mask: Value) -> Value {
    let words = b.swizzle(mask, &[0, 1]);
    b.convert(Op::Bitcast, words, &Type::I64)
}

/// The least, the middle or the greatest of three, as `RANK` is 0, 1 or 2.
pub(crate) fn of_three<const RANK: u8>(b: &mut Builder<'_>, args: &[Operand<'_>]) -> Option<Value> {
    let [min, max] = [ByKind::MIN, ByKind::MAX].map(|ops| ops.pick(args[0].scalar()));
    let [x, y, z] = [0, 1, 2].map(|n| args[n].value);
    let op = if RANK == 0 { min } else { max };
    let first = b.op(op, &[x, y]);
    if RANK != 1 {
        return Some(b.op(op, &[first, z]));
    }
    let bounds = [b.op(min, &[x, y]), b.op(min, &[first, z])];
    Some(b.op(max, &bounds))
}

/// `mix` with booleans.
pub(crate) fn select(b: &mut Builder<'_>, args: &[Operand<'_>]) -> Option<Value> {
    Some(b.op(Op::Bcsel, &[args[2].value, args[1].value, args[0].value]))
}

pub(crate) fn modf(b: &mut Builder<'_>, args: &[Operand<'_>]) -> Option<Value> {
    let whole = b.op(Op::FTrunc, &[args[0].value]);
    b.store(args[1].value, whole);
    Some(b.op(Op::FSub, &[args[0].value, whole]))
}

pub(crate) fn frexp(b: &mut Builder<'_>, args: &[Operand<'_>]) -> Option<Value> {
    let wide = args[1].ty.with_scalar(lanescope_ir::Scalar::S32);
    let exponent = b.typed(Op::FrexpExp, Imm::None, &[args[0].value], &wide);
    let exponent = super::convert(b, Operand { value: exponent, ty: &wide }, args[1].scalar());
    b.store(args[1].value, exponent);
    Some(b.op(Op::FrexpSig, &[args[0].value]))
}

pub(crate) fn add_with_carry(b: &mut Builder<'_>, args: &[Operand<'_>]) -> Option<Value> {
    let sum = b.op(Op::IAdd, &[args[0].value, args[1].value]);
    store_if_less(b, sum, args[0].value, args[2]);
    Some(sum)
}

pub(crate) fn subtract_with_borrow(b: &mut Builder<'_>, args: &[Operand<'_>]) -> Option<Value> {
    store_if_less(b, args[0].value, args[1].value, args[2]);
    Some(b.op(Op::ISub, &[args[0].value, args[1].value]))
}

/// Stores 1 where `left` is below `right`, and 0 elsewhere.
fn store_if_less(b: &mut Builder<'_>, left: Value, right: Value, target: Operand<'_>) {
    let [one, zero] = [1, 0].map(|bits| b.constant(Constant::splat(target.ty, bits)));
    let is_less = b.op(Op::ULt, &[left, right]);
    let flag = b.op(Op::Bcsel, &[is_less, one, zero]);
    b.store(target.value, flag);
}

pub(crate) fn multiply_extended(b: &mut Builder<'_>, args: &[Operand<'_>]) -> Option<Value> {
    let high = if args[0].scalar().is_signed() { Op::IMulHigh } else { Op::UMulHigh };
    for (op, target) in [(high, args[2]), (Op::IMul, args[3])] {
        let half = b.op(op, &[args[0].value, args[1].value]);
        b.store(target.value, half);
    }
    None
}
