//! The circular functions and their inverse.

use std::f64::consts::{FRAC_2_PI, SQRT_2};
use std::sync::Arc;

use lanescope_ir::{ArrayType, Constant, Decoration, Decorations, Global, Length, Op, Scalar, Space, Type};

use super::wide::{PI, Wide};
use super::{alternating, decompose, factorial, fma, polynomial, times_sign};
use crate::read::memory::deref;
use crate::read::term::Term;

/// What is left of pi after its two parts.
const PI_REST: f64 = -2.9947698097183397e-33;

/// The binary digits of 2 / pi, after a word of zeros for those before the point.
const TWO_OVER_PI: [u64; 20] = [
    0,
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b6bab,
];

/// Up to here, three parts of pi are enough to reduce an angle.
const MAX_NEAR_ANGLE: f64 = (1 << 30) as f64;

/// How many right angles are nearest to an angle, modulo 4, and the rest as a sum.
fn reduce_near(angle: Term<'_>) -> [Term<'_>; 3] {
    let k = (angle * FRAC_2_PI).apply(Op::FRoundEven);
    let rest =
        Wide::of(fma(k, -PI[0] / 2.0, angle)) - Wide::constant(k, [PI[1] / 2.0, PI_REST / 2.0]).scaled(k);
    [k.unless(!angle.le(MAX_NEAR_ANGLE), 0.0).convert(Op::F2I, Scalar::I32), rest.high, rest.low]
}

/// The same for a large angle, by Payne and Hanek's method: of the digits of 2 / pi, earlier ones give
/// whole turns and later ones nothing that shows, so 192 of them are multiplied by the significand.
fn reduce_far(angle: Term<'_>) -> [Term<'_>; 3] {
    let e = angle.e;
    let ty = Type::Array(Arc::new(ArrayType {
        element: Type::I64,
        length: Length::Fixed(TWO_OVER_PI.len() as u32),
        stride: Some(8),
    }));
    let initializer =
        Some(Constant::from_parts(&ty, TWO_OVER_PI.map(|word| Constant::splat(&Type::I64, word))));
    let (name, decorations) =
        ("opencl.two_over_pi".into(), Decorations::from_iter([(Decoration::NonWritable, None)]));
    let table = e.global(&Arc::new(Global {
        name,
        is_anonymous: false,
        space: Space::Constant,
        ty,
        decorations,
        initializer,
    }));

    let [significand, power] = decompose(angle);
    let (first, shift) = ((power + 62) >> 6, ((power + 62) & 63).convert(Op::U2U, Scalar::I64));
    let words = [0, 1, 2, 3].map(|n| deref(table, first + n).load());
    let [top, middle, bottom] = [0, 1, 2].map(|n| words[n] << shift | words[n + 1] >> 1 >> (shift ^ 63));
    let carried = significand.with(Op::UMulHigh, bottom);
    let low = significand * middle + carried;
    let high = significand * top
        + significand.with(Op::UMulHigh, middle)
        + low.below(carried).to_integer(Scalar::I64);

    // Two bits of right angles, then a signed fraction of one. Each piece of that fits a double.
    let (whole, fraction) = ((high + (1 << 61)) >> 62, [high << 2 | low >> 62, low << 2]);
    let piece = |word: usize, mask: i64, op| {
        (fraction[word] & mask).convert(op, Scalar::F64) * 2f64.powi(-65 - 64 * word as i32)
    };
    let upper = Wide::sum(piece(0, !0x7ff, Op::I2F), piece(0, 0x7ff, Op::U2F));
    let rest =
        (upper + Wide::sum(piece(1, !0x7ff, Op::U2F), piece(1, 0x7ff, Op::U2F))) * Wide::constant(angle, PI);
    [whole.convert(Op::U2U, Scalar::I32), rest.high, rest.low]
}

/// The sine and cosine of some right angles and a rest of at most half of one.
fn turned<'e>(quadrant: Term<'e>, Wide { high, low }: Wide<'e>) -> [Term<'e>; 2] {
    let square = high * high;
    let series =
        |first| square * polynomial(square, (1..=9).map(|n| alternating(n) / factorial(2 * n + first)));
    let sine = high + fma(high, series(1), low);
    let cosine = 1.0 + fma(-high, low, series(0));
    let is_odd = (quadrant & 1).ne(0);
    let (sine, cosine) = (sine.unless(is_odd, cosine), cosine.unless(is_odd, sine));
    [sine.unless((quadrant & 2).ne(0), -sine), cosine.unless(((quadrant + 1) & 2).ne(0), -cosine)]
}

pub(super) fn sin_cos(x: Term<'_>) -> Term<'_> {
    let angle = x.abs();
    let is_far = angle.gt(MAX_NEAR_ANGLE) & !angle.is_infinite();
    let [quadrant, high, low] = x.e.branch(is_far, || reduce_far(angle), || reduce_near(angle));
    let [sine, cosine] = turned(quadrant, Wide { high, low });
    x.e.vector([times_sign(sine, x), cosine])
}

pub(super) fn sin_cos_pi(x: Term<'_>) -> Term<'_> {
    let within_turn = fma((x.abs() * 0.5).apply(Op::FFloor), -2.0, x.abs());
    let k = (within_turn * 2.0).apply(Op::FRoundEven);
    let rest = Wide::constant(x, PI).scaled(fma(k, -0.5, within_turn));
    // Adding zero makes a zero positive.
    let [sine, cosine] = turned(k.max(0.0).convert(Op::F2I, Scalar::I32), rest).map(|value| value + 0.0);
    x.e.vector([times_sign(sine, x), cosine])
}

/// The angle is some eighths of a turn, plus or minus the arctangent of a number below `tan(pi / 8)`.
pub(super) fn atan2<'e>(y: Term<'e>, x: Term<'e>) -> Term<'e> {
    let (across, up) = (x.abs(), y.abs());
    let (least, most) = (across.min(up), across.max(up));
    let ratio = (least / most).unless(least.is_infinite(), 1.0).unless(most.eq(0.0), 0.0);
    let is_large = ratio.gt(SQRT_2 - 1.0);
    let small = Wide::of(ratio).unless(is_large, Wide::sum(ratio, -1.0) / Wide::sum(ratio, 1.0));
    let square = small.high * small.high;
    let series = square * polynomial(square, (1..=22).map(|n| alternating(n) / f64::from(2 * n + 1)));
    let (mut eighths, mut rest) =
        (x.like(0.0).unless(is_large, 1.0), small.high + fma(small.high, series, small.low));
    for (is_mirrored, axis) in [(up.gt(across), 2.0), (x.to_bits().lt(0), 4.0)] {
        (eighths, rest) = (eighths.unless(is_mirrored, axis - eighths), rest.unless(is_mirrored, -rest));
    }
    let angle = fma(eighths, PI[0] / 4.0, fma(eighths, PI[1] / 4.0, rest));
    angle.copy_sign(y).unless(x.is_nan() | y.is_nan(), f64::NAN)
}
