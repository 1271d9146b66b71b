//! OpenCL.std's instructions on integers and on bits. The instruction has the sign, since the types have none.

use lanescope_ir::{Op, Scalar};
use rspirv::spirv::OpenclStd100Op as Cl;

use crate::opcodes::{OPENCL, meaning};
use crate::read::term::Term;

pub(super) fn expand<'e>(op: Cl, args: &[Term<'e>]) -> Option<Term<'e>> {
    let (x, e) = (args[0], args[0].e);
    let (scalar, width) = (x.scalar(), i64::from(x.scalar().bits));
    let greatest = (scalar.mask() >> 1) as i64;
    // All ones for a negative number, and otherwise zero.
    let sign = |x: Term<'e>| x.with(Op::IShr, width - 1);
    Some(match (op, args) {
        (Cl::u_abs, _) => x,
        (Cl::clz, _) => {
            (e.i32(width as u32 - 1).splat(x.count()) - x.apply(Op::UFindMsb)).convert(Op::U2U, scalar)
        }
        (Cl::ctz, _) => x.apply(Op::FindLsb).with(Op::UMin, width).convert(Op::U2U, scalar),
        (Cl::popcount, _) => x.apply(Op::BitCount).convert(Op::U2U, scalar),
        (Cl::s_abs_diff, &[_, y]) => x.max(y) - x.min(y),
        (Cl::u_abs_diff, &[_, y]) => x.with(Op::UMax, y) - x.with(Op::UMin, y),
        (Cl::s_add_sat, &[_, y]) => {
            let sum = x + y;
            sum.unless(((sum ^ x) & (sum ^ y)).lt(0), sign(x) ^ greatest)
        }
        (Cl::s_sub_sat, &[_, y]) => {
            let difference = x - y;
            difference.unless(((x ^ y) & (x ^ difference)).lt(0), sign(x) ^ greatest)
        }
        (Cl::u_add_sat, &[_, y]) => x + y.with(Op::UMin, !x),
        (Cl::u_sub_sat, &[_, y]) => x - y.with(Op::UMin, x),
        (Cl::s_hadd, &[_, y]) => (x & y) + (x ^ y).with(Op::IShr, 1),
        (Cl::u_hadd, &[_, y]) => (x & y) + ((x ^ y) >> 1),
        (Cl::s_rhadd, &[_, y]) => (x | y) - (x ^ y).with(Op::IShr, 1),
        (Cl::u_rhadd, &[_, y]) => (x | y) - ((x ^ y) >> 1),
        (Cl::rotate, &[_, count]) => x << (count & (width - 1)) | x >> (-count & (width - 1)),
        (Cl::s_upsample | Cl::u_upsample, &[_, low]) => {
            let [high, low] =
                [x, low].map(|half| half.convert(Op::U2U, Scalar::int((2 * scalar.bits).clamp(16, 64))));
            high << width | low
        }
        (Cl::s_mul24 | Cl::u_mul24, &[_, y]) => x.with(Op::IMul, y),
        (Cl::s_mad24 | Cl::u_mad24, &[_, y, z]) => x.with(Op::IMul, y) + z,
        (Cl::s_mad_hi, &[_, y, z]) => x.with(Op::IMulHigh, y) + z,
        (Cl::u_mad_hi, &[_, y, z]) => x.with(Op::UMulHigh, y) + z,
        (Cl::u_mad_sat, &[_, y, z]) => {
            let low = x * y + z;
            low.unless(x.with(Op::UMulHigh, y).ne(0) | low.below(z), -1)
        }
        (Cl::s_mad_sat, &[_, y, z]) => {
            let low = x * y + z;
            let high = x.with(Op::IMulHigh, y) + sign(z) + low.below(z).to_integer(scalar);
            low.unless(high.ne(sign(low)), sign(high) ^ greatest)
        }
        (Cl::bitselect, &[_, y, mask]) => {
            (x.to_bits() ^ ((x.to_bits() ^ y.to_bits()) & mask.to_bits())).bitcast(&x.ty())
        }
        (Cl::select, &[_, y, condition]) => {
            x.unless(if x.count() == 1 { condition.ne(0) } else { condition.lt(0) }, y)
        }
        (Cl::shuffle, &[_, mask]) => e.vector(mask.components().map(|index| pick(x, index))),
        (Cl::shuffle2, &[_, y, mask]) => e.vector(
            mask.components()
                .map(|index| pick(x, index).unless((index & i64::from(x.count())).ne(0), pick(y, index))),
        ),
        _ => e.op(meaning(OPENCL, op)?, args),
    })
}

/// Only the low bits of the index count.
fn pick<'e>(vector: Term<'e>, index: Term<'e>) -> Term<'e> {
    vector.with(Op::ExtractDynamic, index & (i64::from(vector.count().next_power_of_two()) - 1))
}
