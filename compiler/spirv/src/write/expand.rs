//! Rewrites the instructions that Vulkan's SPIR-V lacks, or has only at 32 bits, into ones that it has.
//!
//! No shift that it makes is as wide as its operand, unless a selection drops the result.

use std::borrow::Cow;

use lanescope_ir::{
    Builder, Constant, Function, InstData, Op, Rewrite, Scalar, Space, Traits, Type, Value, Values,
};

use super::kernel;
use super::version::{self, Version};

pub(super) type Expansion = fn(&mut Builder<'_>, &InstData) -> Value;

pub(super) fn expand(func: &Function, is_kernel: bool) -> Cow<'_, Function> {
    apply(Cow::Borrowed(func), |func, inst| {
        is_kernel.then(|| kernel::expansion(func, inst)).flatten().or_else(|| expansion(func, inst))
    })
}

/// The rewrites that depend on the version, which is chosen after [`expand`].
pub(super) fn expand_for(func: Cow<'_, Function>, version: Version) -> Cow<'_, Function> {
    apply(func, |func, inst| {
        Some(match inst.op {
            Op::Bcsel if version < version::SPIRV_1_4 && func.ty(inst.result()).as_vector().is_none() => {
                select_by_branch
            }
            Op::LoadDeref | Op::StoreDeref
                if version < version::STORAGE_BUFFER_CLASS && is_whole_buffer(func, inst.args[0]) =>
            {
                by_members
            }
            Op::ReadInvocation if version < version::DYNAMIC_BROADCAST => {
                |b, inst| b.op(Op::Shuffle, &inst.args)
            }
            Op::ReadInvocation => |b, inst| b.op(Op::Broadcast, &inst.args),
            _ => return None,
        })
    })
}

fn apply(
    mut func: Cow<'_, Function>,
    choose: impl Fn(&Function, &InstData) -> Option<Expansion>,
) -> Cow<'_, Function> {
    while func.walk().any(|inst| choose(&func, &func[inst]).is_some()) {
        func.to_mut().rewrite(|b, inst| match choose(b.func, &b.func[inst]) {
            Some(expansion) => {
                let value = expansion(b, &b.func[inst].clone());
                if b.func[inst].results.is_empty() { Rewrite::Remove } else { Rewrite::Replace(value) }
            }
            None => Rewrite::Keep,
        });
    }
    func
}

fn expansion(func: &Function, inst: &InstData) -> Option<Expansion> {
    let result = func.ty(*inst.results.first()?);
    let bits = |ty: &Type| ty.scalar().map_or(32, |scalar| scalar.bits);
    let width = inst.args.first().map_or(32, |&arg| bits(func.ty(arg)));
    let is_search = matches!(inst.op, Op::BitCount | Op::FindLsb | Op::UFindMsb | Op::IFindMsb);
    let is_field = matches!(inst.op, Op::UBitfieldExtract | Op::IBitfieldExtract | Op::BitfieldInsert);
    let is_derivative = inst.op.traits().contains(Traits::DERIVATIVE);
    Some(match inst.op {
        Op::NativeBallot => native_ballot,
        Op::MbcntAmd => count_lanes_below,
        Op::SwizzleAmd => |b, inst| b.op(Op::ShuffleXor, &inst.args),
        Op::FirstInvocation => |b, _| {
            let always = b.bool(true);
            first_lane_where(b, always)
        },
        Op::ReadInvocationCond => |b, inst| {
            let lane = first_lane_where(b, inst.args[1]);
            b.op(Op::ReadInvocation, &[inst.args[0], lane])
        },
        Op::FrexpExp if bits(result) != 32 => exponent,
        Op::ImageLoad if (1..4).contains(&result.components()) => whole_texel,
        _ if width == 32 => return None,
        Op::BitfieldReverse => reverse,
        _ if is_search && width == 64 => search_halves,
        _ if is_field && width == 64 => field_by_shifts,
        _ if is_search || is_field || is_derivative => at_32_bits,
        _ => return None,
    })
}

/// Such a block is a `BufferBlock` in the older versions, and so not of the type that its value has.
fn is_whole_buffer(func: &Function, pointer: Value) -> bool {
    let is_block = |ty: &Type| ty.as_struct().is_some_and(|block| block.is_block);
    func.ty(pointer).as_pointer().is_some_and(|to| to.space == Space::Storage && is_block(&to.pointee))
}

/// Gives the whole value, loaded or stored.
fn by_members(b: &mut Builder<'_>, inst: &InstData) -> Value {
    let ty = b.ty(*inst.args.get(1).unwrap_or_else(|| &inst.results[0])).clone();
    let members: Values =
        (0..ty.part_count().unwrap_or(0)).map(|index| b.deref_part(inst.args[0], index)).collect();
    let Some(&whole) = inst.args.get(1) else {
        let parts: Values = members.iter().map(|&member| b.load(member)).collect();
        return b.construct(&ty, &parts);
    };
    for (index, member) in (0..).zip(members) {
        let part = b.extract(whole, index);
        b.store(member, part);
    }
    whole
}

fn select_by_branch(b: &mut Builder<'_>, inst: &InstData) -> Value {
    b.if_else(inst.args[0], |_| inst.args[1], |_| inst.args[2])
}

/// How many of a ballot's four components a mask covers.
fn ballot_components(mask: &Type) -> usize {
    mask.components() * mask.scalar().map_or(1, |word| usize::from(word.bits / 32))
}

fn native_ballot(b: &mut Builder<'_>, inst: &InstData) -> Value {
    let (ballot, mask) = (b.op(Op::Ballot, &inst.args), b.ty(inst.result()).clone());
    let covered = b.swizzle(ballot, &[0, 1, 2, 3][..ballot_components(&mask)]);
    b.convert(Op::Bitcast, covered, &mask)
}

fn count_lanes_below(b: &mut Builder<'_>, inst: &InstData) -> Value {
    let covered = ballot_components(b.ty(inst.args[0]));
    let mut parts = Values::from_elem(b.i32(0), 5 - covered);
    parts[0] = b.convert(Op::Bitcast, inst.args[0], &Type::vector(Scalar::I32, covered as u8));
    let ballot = b.construct(&Type::BALLOT, &parts);
    b.op(Op::BallotBitCountExclusive, &[ballot])
}

fn first_lane_where(b: &mut Builder<'_>, condition: Value) -> Value {
    let ballot = b.op(Op::Ballot, &[condition]);
    b.op(Op::BallotFindLsb, &[ballot])
}

pub(super) fn resize(b: &mut Builder<'_>, op: Op, value: Value, scalar: Scalar) -> Value {
    b.convert(op, value, &b.ty(value).with_scalar(scalar))
}

pub(super) fn with_constant(b: &mut Builder<'_>, op: Op, value: Value, bits: u64) -> Value {
    let constant = b.constant(Constant::splat(b.ty(value), bits));
    b.op(op, &[value, constant])
}

fn exponent(b: &mut Builder<'_>, inst: &InstData) -> Value {
    let ty = b.ty(inst.result()).clone();
    let exponent = b.typed(inst.op, inst.imm.clone(), &inst.args, &ty.with_scalar(Scalar::I32));
    b.convert(Op::I2I, exponent, &ty)
}

fn whole_texel(b: &mut Builder<'_>, inst: &InstData) -> Value {
    let (scalar, count) = b.ty(inst.result()).as_vector().unwrap_or((Scalar::F32, 4));
    let texel = b.typed(inst.op, inst.imm.clone(), &inst.args, &Type::Vector(scalar, 4));
    b.swizzle(texel, &[0, 1, 2][..count.into()])
}

fn at_32_bits(b: &mut Builder<'_>, inst: &InstData) -> Value {
    let (convert, scalar) = match inst.op {
        Op::IFindMsb => (Op::I2I, Scalar::I32),
        op if op.traits().contains(Traits::DERIVATIVE) => (Op::F2F, Scalar::F32),
        _ => (Op::U2U, Scalar::I32),
    };
    let args: Values = inst.args.iter().map(|&arg| resize(b, convert, arg, scalar)).collect();
    let result = b.op(inst.op, &args);
    b.convert(convert, result, &b.ty(inst.result()).clone())
}

fn halves(b: &mut Builder<'_>, value: Value) -> [Value; 2] {
    let high = with_constant(b, Op::UShr, value, 32);
    [value, high].map(|half| resize(b, Op::U2U, half, Scalar::I32))
}

fn reverse(b: &mut Builder<'_>, inst: &InstData) -> Value {
    let scalar = b.ty(inst.result()).scalar().unwrap_or(Scalar::I64);
    if scalar.bits < 32 {
        let wide = resize(b, Op::U2U, inst.args[0], Scalar::I32);
        let reversed = b.op(Op::BitfieldReverse, &[wide]);
        let lowered = with_constant(b, Op::UShr, reversed, (32 - scalar.bits).into());
        return resize(b, Op::U2U, lowered, scalar);
    }
    let [high, low] = halves(b, inst.args[0]).map(|half| {
        let reversed = b.op(Op::BitfieldReverse, &[half]);
        resize(b, Op::U2U, reversed, scalar)
    });
    let high = with_constant(b, Op::IShl, high, 32);
    b.op(Op::IOr, &[high, low])
}

fn search_halves(b: &mut Builder<'_>, inst: &InstData) -> Value {
    let (mut op, mut value) = (inst.op, inst.args[0]);
    if op == Op::IFindMsb {
        let signs = with_constant(b, Op::IShr, value, 63);
        (op, value) = (Op::UFindMsb, b.op(Op::IXor, &[value, signs]));
    }
    let [low, high] = halves(b, value).map(|half| b.op(op, &[half]));
    if op == Op::BitCount {
        return b.op(Op::IAdd, &[low, high]);
    }
    // This leaves -1 as it is, which is the largest unsigned and the smallest signed answer.
    let high = with_constant(b, Op::IOr, high, 32);
    b.op(if op == Op::FindLsb { Op::UMin } else { Op::IMax }, &[low, high])
}

fn field_by_shifts(b: &mut Builder<'_>, inst: &InstData) -> Value {
    let (base, offset, count) =
        (inst.args[0], inst.args[inst.args.len() - 2], inst.args[inst.args.len() - 1]);
    let ty = b.ty(base).clone();
    let shift = |b: &mut Builder<'_>, op, value, amount| {
        let amount = b.splat(amount, ty.components());
        b.op(op, &[value, amount])
    };
    let width = b.i32(64);
    let spare = b.op(Op::ISub, &[width, count]);
    let (result, if_empty) = if inst.op == Op::BitfieldInsert {
        let ones = b.constant(Constant::splat(&ty, u64::MAX));
        let mask = shift(b, Op::UShr, ones, spare);
        let (mask, field) = (shift(b, Op::IShl, mask, offset), shift(b, Op::IShl, inst.args[1], offset));
        let difference = b.op(Op::IXor, &[base, field]);
        let change = b.op(Op::IAnd, &[difference, mask]);
        (b.op(Op::IXor, &[base, change]), base)
    } else {
        let above = b.op(Op::ISub, &[spare, offset]);
        let at_top = shift(b, Op::IShl, base, above);
        let down = if inst.op == Op::IBitfieldExtract { Op::IShr } else { Op::UShr };
        (shift(b, down, at_top, spare), b.constant(Constant::zero(&ty)))
    };
    let is_empty = with_constant(b, Op::IEq, count, 0);
    b.op(Op::Bcsel, &[is_empty, if_empty, result])
}
