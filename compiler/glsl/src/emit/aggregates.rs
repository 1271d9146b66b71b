//! Whole-value operations that the IR has only part by part: equality, and copies between a block's
//! layout and a plain value. A large array gets a loop, so the code is never larger than its type.

use lanescope_ir::{Builder, Constant, Imm, Length, Op, Scalar, Type, Value, Values};

use crate::types::scalar_count;

/// An array with more scalars than this is walked by a loop.
const MAX_UNROLLED_SCALARS: u64 = 256;

/// The length of an array or a long vector that is not to be unrolled.
fn looped_length(b: &mut Builder<'_>, ty: &Type) -> Option<Value> {
    if let Some(vector) = crate::special::LongVector::of(ty) {
        return Some(b.constant(vector.length.clone()));
    }
    match &ty.as_array()?.length {
        Length::Fixed(length) => (scalar_count(ty) > MAX_UNROLLED_SCALARS).then(|| b.i32(*length)),
        Length::Spec(length) => Some(b.constant(length.clone())),
        Length::Runtime => Some(b.i32(0)),
    }
}

pub(super) fn for_each_index(b: &mut Builder<'_>, length: Value, body: impl FnOnce(&mut Builder<'_>, Value)) {
    let (zero, one) = (b.i32(0), b.i32(1));
    let turn = b.inst(Op::Loop, Imm::None, &[zero]);
    let index = b.enter(turn, &[Type::I32])[0];
    let in_range = b.op(Op::ULt, &[index, length]);
    b.jump_if(in_range, false, Op::Break, turn, &[]);
    body(b, index);
    b.jump(Op::Continue, turn, &[]);
    b.leave();
    b.enter(turn, &[]);
    let next = b.op(Op::IAdd, &[index, one]);
    b.jump(Op::Repeat, turn, &[next]);
    b.leave();
}

/// A pointer to a copy of a value.
pub(crate) fn spill(b: &mut Builder<'_>, value: Value) -> Value {
    let copy = b.variable(&b.ty(value).clone());
    b.store(copy, value);
    copy
}

/// `==`, or `!=`, of two values of one type.
pub(super) fn equality(b: &mut Builder<'_>, equal: bool, left: Value, right: Value) -> Value {
    let ty = b.ty(left).clone();
    let join = if equal { Op::IAnd } else { Op::IOr };
    if ty == Type::ADDRESS {
        let [left, right] =
            [left, right].map(|address| b.convert(Op::Bitcast, address, &Type::Vector(Scalar::I32, 2)));
        return equality(b, equal, left, right);
    }
    if let Some((scalar, count)) = ty.as_vector() {
        let ops = if scalar.is_float() { [Op::FNeu, Op::FEq] } else { [Op::INe, Op::IEq] };
        let each = b.op(ops[usize::from(equal)], &[left, right]);
        return if count == 1 { each } else { b.op(if equal { Op::All } else { Op::Any }, &[each]) };
    }
    let are_known =
        [left, right].iter().all(|&value| b.func.as_constant(value).is_some_and(Constant::is_known));
    if let Some(length) = looped_length(b, &ty).filter(|_| !are_known || ty.part_count().is_none()) {
        let start = b.bool(equal);
        let [so_far, left, right] = [start, left, right].map(|value| spill(b, value));
        for_each_index(b, length, |b, index| {
            let [left, right] = [left, right].map(|array| {
                let element = b.op(Op::DerefIndex, &[array, index]);
                b.load(element)
            });
            let args = [b.load(so_far), equality(b, equal, left, right)];
            let joined = b.op(join, &args);
            b.store(so_far, joined);
        });
        return b.load(so_far);
    }
    let mut so_far = None;
    for index in 0..ty.part_count().unwrap_or(0) {
        let [left, right] = [left, right].map(|whole| b.extract(whole, index));
        let part = equality(b, equal, left, right);
        so_far = Some(so_far.map_or(part, |so_far| b.op(join, &[so_far, part])));
    }
    so_far.unwrap_or_else(|| b.bool(equal))
}

fn stored_type(b: &Builder<'_>, pointer: Value) -> Type {
    b.ty(pointer).as_pointer().map_or(Type::Void, |to| to.pointee.signless())
}

/// Reads a value of type `ty`, wherever and however it is stored.
pub(crate) fn load(b: &mut Builder<'_>, pointer: Value, ty: &Type) -> Value {
    let stored = stored_type(b, pointer);
    if stored == ty.signless() || ty.without_arrays().is_handle() {
        return b.load(pointer);
    }
    if stored == Type::ADDRESS {
        let address = b.load(pointer);
        return b.construct(ty, &[address]);
    }
    if ty.scalar().is_some() {
        let args = [b.load(pointer), b.constant(Constant::zero(&stored))];
        return b.op(Op::INe, &args);
    }
    if let (Some(length), Some(element)) = (looped_length(b, ty), ty.element()) {
        let copy = b.variable(ty);
        copy_elements(b, pointer, copy, length, &element);
        return b.load(copy);
    }
    let load_part = |index| {
        let part = b.deref_part(pointer, index);
        Some(load(b, part, &ty.part(index)?))
    };
    let parts: Values = (0..ty.part_count().unwrap_or(0)).filter_map(load_part).collect();
    b.construct(ty, &parts)
}

/// The reverse of [`load`].
pub(crate) fn store(b: &mut Builder<'_>, pointer: Value, value: Value) {
    let (stored, ty) = (stored_type(b, pointer), b.ty(value).clone());
    if stored == ty {
        b.store(pointer, value);
    } else if stored == Type::ADDRESS {
        let address = b.extract(value, 0);
        b.store(pointer, address);
    } else if ty.scalar().is_some() {
        let args = [value, b.constant(Constant::splat(&stored, 1)), b.constant(Constant::zero(&stored))];
        let bits = b.op(Op::Bcsel, &args);
        b.store(pointer, bits);
    } else if let (Some(length), Some(element)) = (looped_length(b, &ty), ty.element()) {
        let copy = spill(b, value);
        copy_elements(b, copy, pointer, length, &element);
    } else {
        for index in 0..ty.part_count().unwrap_or(0) {
            let (place, part) = (b.deref_part(pointer, index), b.extract(value, index));
            store(b, place, part);
        }
    }
}

fn copy_elements(b: &mut Builder<'_>, from: Value, to: Value, length: Value, element: &Type) {
    for_each_index(b, length, |b, index| {
        let [from, to] = [from, to].map(|array| b.op(Op::DerefIndex, &[array, index]));
        let value = load(b, from, element);
        store(b, to, value);
    });
}
