//! The values of the arithmetic, bit and conversion opcodes that take more than a line.

use super::{Number, Operands};
use crate::constant::Constant;
use crate::layout::little_endian;
use crate::types::Scalar;

/// Prefers a number to NaN, and -0 to +0.
pub(crate) fn min(a: f64, b: f64) -> f64 {
    if b.is_nan() || (!a.is_nan() && a.total_cmp(&b).is_le()) { a } else { b }
}

pub(crate) fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

pub(crate) fn smooth_step(low: f64, high: f64, x: f64) -> f64 {
    let t = min(max((x - low) / (high - low), 0.0), 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// `x - y * floor(x / y)`, rounded at each step as a GPU would: the floor magnifies any difference.
pub(crate) fn modulo(operands: &Operands<'_>) -> Option<Constant> {
    operands.map(|args, result| {
        let round = |value| result.decode_float(result.encode_float(value));
        let (x, y) = (args[0].float(), args[1].float());
        result.encode_float(x - round(y * libm::floor(round(x / y))))
    })
}

pub(crate) fn fused_multiply_add(args: &[Number], result: Scalar) -> u64 {
    let [a, b, c] = [0, 1, 2].map(|n| args[n].float());
    // Going through `f64` would round twice.
    result.encode_float(if result.bits == 32 {
        libm::fmaf(a as f32, b as f32, c as f32).into()
    } else {
        libm::fma(a, b, c)
    })
}

pub(crate) fn ldexp(args: &[Number], result: Scalar) -> u64 {
    result.encode_float(libm::ldexp(args[0].float(), args[1].signed().clamp(-4096, 4096) as i32))
}

pub(crate) fn exponent(args: &[Number], _: Scalar) -> u64 {
    libm::frexp(args[0].float()).1 as u64
}

pub(crate) fn signed_modulo(a: Number, b: Number) -> u64 {
    let remainder = a.wide().checked_rem(b.wide()).unwrap_or(0);
    (if remainder != 0 && (remainder < 0) != (b.wide() < 0) { remainder + b.wide() } else { remainder })
        as u64
}

pub(crate) fn unsigned_multiply_high(a: Number, b: Number) -> u64 {
    ((u128::from(a.bits) * u128::from(b.bits)) >> a.width()) as u64
}

pub(crate) fn highest_bit(bits: u64) -> u64 {
    bits.checked_ilog2().map_or(u64::MAX, u64::from)
}

/// `count` bits of `base` from `offset`, as an integer of that width. A field is cut at the top of `base`.
pub(crate) fn field(base: Number, offset: Number, count: Number) -> Number {
    match count.bits.min(base.width().saturating_sub(offset.bits)) {
        0 => Number { bits: 0, ..base },
        width => {
            let scalar = Scalar::int(width as u8);
            Number { bits: (base.bits >> offset.bits) & scalar.mask(), scalar }
        }
    }
}

pub(crate) fn insert_field(operands: &Operands<'_>) -> Option<Constant> {
    operands.map(|args, result| {
        let ones = field(Number { bits: result.mask(), scalar: result }, args[2], args[3]).bits;
        let offset = args[2].bits % 64;
        (args[0].bits & !(ones << offset)) | ((args[1].bits & ones) << offset)
    })
}

pub(crate) fn float_to_int(value: Number, result: Scalar, signed: bool) -> u64 {
    let largest = i128::from(result.mask() >> u8::from(signed));
    (value.float() as i128).clamp(if signed { -largest - 1 } else { 0 }, largest) as u64
}

pub(crate) fn int_to_float(value: i128, result: Scalar) -> u64 {
    // Going through `f64` would round a 64-bit integer twice.
    result.encode_float(if result.bits == 32 { (value as f32).into() } else { value as f64 })
}

pub(crate) fn bitcast(operands: &Operands<'_>) -> Option<Constant> {
    let from = usize::from(operands.args[0].ty().scalar()?.bits / 8);
    let to = usize::from(operands.result.scalar()?.bits / 8);
    if from == 0 || to == 0 {
        return None;
    }
    let bytes: Vec<u8> = operands.args[0]
        .components()?
        .iter()
        .flat_map(|bits| bits.to_le_bytes().into_iter().take(from))
        .collect();
    Some(Constant::from_components(operands.result, bytes.chunks(to).map(little_endian)))
}

/// Packs each component into its share of a 32-bit word, the first at the bottom.
fn pack(operands: &Operands<'_>, encode: impl Fn(f64, Scalar) -> u64) -> Option<Constant> {
    let components = operands.args[0].components()?;
    let field = Scalar::int(32 / components.len() as u8);
    let fields = components.iter().map(|&bits| encode(Scalar::F32.decode_float(bits), field) & field.mask());
    Some(Constant::i32(fields.rev().fold(0, |word, bits| word << field.bits | bits) as u32))
}

fn unpack(operands: &Operands<'_>, decode: impl Fn(Number) -> f64) -> Option<Constant> {
    let (word, count) = (operands.args[0].as_uint()?, operands.result.components() as u8);
    let scalar = Scalar::int(32 / count);
    operands.floats(
        (0..count).map(|n| decode(Number { bits: (word >> (n * scalar.bits)) & scalar.mask(), scalar })),
    )
}

pub(crate) fn pack_half(operands: &Operands<'_>) -> Option<Constant> {
    pack(operands, |value, _| Scalar::F16.encode_float(value))
}

pub(crate) fn unpack_half(operands: &Operands<'_>) -> Option<Constant> {
    unpack(operands, Number::float)
}

pub(crate) fn pack_norm(operands: &Operands<'_>, signed: bool) -> Option<Constant> {
    pack(operands, |value, field| {
        let scale = (field.mask() >> u8::from(signed)) as f32;
        (value.clamp(if signed { -1.0 } else { 0.0 }, 1.0) as f32 * scale).round_ties_even() as i64 as u64
    })
}

pub(crate) fn unpack_norm(operands: &Operands<'_>, signed: bool) -> Option<Constant> {
    unpack(operands, |field| {
        let scale = (field.scalar.mask() >> u8::from(signed)) as f64;
        max(if signed { field.signed() as f64 } else { field.bits as f64 } / scale, -1.0)
    })
}
