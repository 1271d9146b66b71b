//! The ways in which a built-in function becomes IR.

use lanescope_ir::{
    AtomicOp, Builder, Constant, Imm, MemoryOrder, MemorySemantics, Name, Op, Opaque, OpaqueOperand, Scope,
    Traits, Type, Value, Values,
};

use super::operators::{by_component, compare};
use super::textures::{self, ImageAccess};
use super::{ByKind, Operand};
use crate::token::TokenKind;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Lowering {
    /// One instruction, chosen by the first argument's type.
    Direct(ByKind),
    /// The same, with scalar arguments widened and matrices taken by columns.
    Each(ByKind),
    Compare(TokenKind),
    Bitcast,
    /// A reduction or a scan, and its operator.
    Combine(Op, ByKind),
    Atomic(Update),
    /// Who waits, who must see the memory, and which memory.
    Barrier(Option<Scope>, Scope, MemorySemantics),
    Image(ImageAccess),
    /// `debugPrintfEXT`, with its format.
    Printf(Name),
    Expand(Expansion),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Update {
    By(ByKind),
    Other(AtomicOp),
}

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
    let values: Values = args.iter().map(|arg| arg.value).collect();
    let pick = |ops: ByKind| args.first().map_or(ops.0, |first| ops.pick(first.scalar()));
    match lowering {
        Lowering::Direct(ops) => instruction(b, pick(*ops), Imm::None, &values, result),
        Lowering::Each(ops) => Some(by_component(b, pick(*ops), &values, result)),
        Lowering::Compare(operator) => Some(compare(b, *operator, args[0], args[1])),
        Lowering::Bitcast => Some(b.convert(Op::Bitcast, values[0], result)),
        Lowering::Combine(op, operators) => Some(b.op_with(*op, Imm::Reduction(pick(*operators)), &values)),
        Lowering::Atomic(update) => {
            let op = match *update {
                Update::By(ops) => AtomicOp::Update(pick(ops)),
                Update::Other(op) => op,
            };
            let order = MemoryOrder { scope: Scope::Device, semantics: MemorySemantics::RELAXED };
            let operands =
                if args[0].ty.is_handle() { textures::texel_operands(b, args) } else { values.clone() };
            instruction(b, Op::Atomic, Imm::Atomic(op, order), &operands, result)
        }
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
        Lowering::Printf(format) => instruction(b, Op::Opaque, printf(format, args), &values, result),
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

fn printf(format: &Name, args: &[Operand<'_>]) -> Imm {
    let values = args.iter().map(|arg| OpaqueOperand::Value { signed: arg.scalar().is_signed() });
    let printf = Opaque {
        set: Some("NonSemantic.DebugPrintf".into()),
        opcode: 1,
        operands: std::iter::once(OpaqueOperand::String(format.clone())).chain(values).collect(),
        signed_result: false,
        traits: Traits::WRITES,
        capabilities: Vec::new(),
        extensions: vec!["SPV_KHR_non_semantic_info".into()],
    };
    Imm::Opaque(printf.into())
}

pub(crate) fn texels_resident(b: &mut Builder<'_>, args: &[Operand<'_>]) -> Option<Value> {
    const OP_IMAGE_SPARSE_TEXELS_RESIDENT: u32 = 316;
    const SPARSE_RESIDENCY: u32 = 41;
    let query = Opaque {
        set: None,
        opcode: OP_IMAGE_SPARSE_TEXELS_RESIDENT,
        operands: vec![OpaqueOperand::Value { signed: true }],
        signed_result: false,
        traits: Traits::empty(),
        capabilities: vec![SPARSE_RESIDENCY],
        extensions: Vec::new(),
    };
    Some(b.typed(Op::Opaque, Imm::Opaque(query.into()), &[args[0].value], &Type::BOOL))
}

pub(crate) fn dot(b: &mut Builder<'_>, args: &[Operand<'_>]) -> Option<Value> {
    Some(
        b.op(if args[0].ty.components() == 1 { Op::FMul } else { Op::FDot }, &[args[0].value, args[1].value]),
    )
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
    let exponent = b.typed(Op::FrexpExp, Imm::None, &[args[0].value], args[1].ty);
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
