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

pub(crate) fn unsigned_multiply_high(a: Number, b: Number) -> u64 {
    ((u128::from(a.bits) * u128::from(b.bits)) >> a.width()) as u64
}

pub(crate) fn highest_bit(bits: u64) -> u64 {
    bits.checked_ilog2().map_or(u64::MAX, u64::from)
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
