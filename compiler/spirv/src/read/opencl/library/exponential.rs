//! Exponentials, logarithms, powers and the hyperbolic functions.

use std::f64::consts::FRAC_1_SQRT_2;

use lanescope_ir::{Op, Scalar};

use super::wide::{LN_2, LN_10, LOG2_E, LOG10_E, Wide};
use super::{Routine, exp, factorial, fma, is_integer, is_odd, polynomial, times_sign};
use crate::read::term::Term;

/// Beyond this, an exponential is zero or infinite.
const MAX_EXPONENT: f64 = 800.0;
/// Beyond this, the square of a number is all that its sum with 1 holds.
const HUGE: f64 = 1e9;

/// `e^r - 1` for a small `r`, by the terms up to that degree.
fn expm1_series(r: Term<'_>, degree: u32) -> Term<'_> {
    fma(r * r, polynomial(r, (2..=degree).map(|n| 1.0 / factorial(n))), r)
}

/// The `k` and the `r` of `high + low = k ln 2 + r`, where `r` is at most half of `ln 2`.
fn reduce<'e>(high: Term<'e>, low: Term<'e>) -> [Term<'e>; 2] {
    let k = (high * LOG2_E[0]).apply(Op::FRoundEven);
    [k.convert(Op::F2I, Scalar::I32), fma(k, -LN_2[0], high) + fma(k, -LN_2[1], low)]
}

pub(super) fn exp_of_sum<'e>(high: Term<'e>, low: Term<'e>) -> Term<'e> {
    let clamped = high.max(-MAX_EXPONENT).min(MAX_EXPONENT);
    let [k, r] = reduce(clamped, low.unless(clamped.ne(high), 0.0));
    (1.0 + expm1_series(r, 14)).with(Op::Ldexp, k).unless(high.is_nan(), high)
}

pub(super) fn exp2(x: Term<'_>) -> Term<'_> {
    Wide::constant(x, LN_2).scaled(x).exp()
}

pub(super) fn exp10(x: Term<'_>) -> Term<'_> {
    Wide::constant(x, LN_10).scaled(x).exp()
}

pub(super) fn expm1(x: Term<'_>) -> Term<'_> {
    let far = || {
        let [k, r] = reduce(x.max(-50.0).min(50.0), x.like(0.0));
        let power = x.like(1.0).with(Op::Ldexp, k);
        [fma(power, expm1_series(r, 14), power - 1.0).unless(!x.lt(50.0), exp(x))]
    };
    x.e.branch(x.abs().lt(1.0), || [expm1_series(x, 19).copy_sign(x)], far)[0]
}

/// With `x = m 2^k` and `m` near 1, `log m = 2 atanh s` for `s = (m - 1) / (m + 1)`. The first two terms of that
/// series are wide, which leaves `pow` a few bits more than it needs.
pub(super) fn log(x: Term<'_>) -> Term<'_> {
    const TWO_THIRDS: [f64; 2] = [2.0 / 3.0, 3.700743415417188e-17];
    let (m, k) = (x.apply(Op::FrexpSig), x.convert(Op::FrexpExp, Scalar::I32).convert(Op::I2F, Scalar::F64));
    let is_low = m.lt(FRAC_1_SQRT_2);
    let (m, k) = (m.unless(is_low, m + m), k.unless(is_low, k - 1.0));
    let s = Wide::of(m - 1.0) / Wide::sum(m, 1.0);
    let square = s * s;
    let tail = square.high * polynomial(square.high, (2..15).map(|n| 2.0 / f64::from(2 * n + 1)));
    let cubic = s * square * (Wide::constant(x, TWO_THIRDS) + Wide::of(tail));
    let sum = Wide::constant(x, LN_2).scaled(k) + (Wide { high: s.high * 2.0, low: s.low * 2.0 } + cubic);
    let high = sum
        .high
        .unless(x.eq(f64::INFINITY), x)
        .unless(x.eq(0.0), f64::NEG_INFINITY)
        .unless(!x.ge(0.0), f64::NAN);
    x.e.vector([high, sum.low])
}

fn log_times(x: Term<'_>, factor: [f64; 2]) -> Term<'_> {
    let log = Wide::log_of(x);
    (log * Wide::constant(x, factor)).high.unless(log.high.is_infinite(), log.high)
}

pub(super) fn log2(x: Term<'_>) -> Term<'_> {
    log_times(x, LOG2_E)
}

pub(super) fn log10(x: Term<'_>) -> Term<'_> {
    log_times(x, LOG10_E)
}

pub(super) fn log1p(x: Term<'_>) -> Term<'_> {
    Wide::sum(x, 1.0)
        .log()
        .high
        .unless(x.eq(0.0) | x.eq(f64::INFINITY), x)
        .unless(x.eq(-1.0), f64::NEG_INFINITY)
}

pub(super) fn powr<'e>(x: Term<'e>, y: Term<'e>) -> Term<'e> {
    Wide::log_of(x).scaled(y).exp()
}

pub(super) fn pow<'e>(x: Term<'e>, y: Term<'e>) -> Term<'e> {
    let magnitude = powr(x.abs(), y).unless(x.eq(1.0) | y.eq(0.0) | x.eq(-1.0) & y.is_infinite(), 1.0);
    let is_complex = x.lt(0.0) & !x.is_infinite() & !is_integer(y);
    magnitude.unless(is_odd(y), times_sign(magnitude, x)).unless(is_complex, f64::NAN)
}

pub(super) fn root<'e>(x: Term<'e>, n: Term<'e>) -> Term<'e> {
    let log = Wide::log_of(x.abs());
    let high = log.high / n;
    let magnitude = Wide { high, low: (fma(-high, n, log.high) + log.low) / n }.exp();
    magnitude.unless(x.lt(0.0) | n.eq(0.0), f64::NAN).unless(is_odd(n), times_sign(magnitude, x))
}

/// `e^x / 2`, which is finite for a little longer than `e^x`.
fn half_exp(x: Term<'_>) -> Term<'_> {
    (Wide::of(x.unless(x.gt(MAX_EXPONENT), MAX_EXPONENT)) - Wide::constant(x, LN_2)).exp()
}

pub(super) fn sinh(x: Term<'_>) -> Term<'_> {
    let near = || {
        let t = Routine::Expm1.call(&[x.abs()]);
        [0.5 * (t + t / (t + 1.0))]
    };
    x.e.branch(x.abs().lt(30.0), near, || [half_exp(x.abs())])[0].copy_sign(x)
}

pub(super) fn cosh(x: Term<'_>) -> Term<'_> {
    let half = half_exp(x.abs());
    half + 0.25 / half
}

pub(super) fn tanh(x: Term<'_>) -> Term<'_> {
    let t = Routine::Expm1.call(&[x.abs() * 2.0]);
    (t / (t + 2.0)).unless(x.abs().gt(20.0), 1.0).copy_sign(x)
}

/// `log(x + sqrt(x^2 + offset))`.
fn inverse_hyperbolic(x: Term<'_>, offset: f64) -> Term<'_> {
    let near = || [(Wide::of(x) + (Wide::product(x, x) + Wide::of(x.like(offset))).sqrt()).log().high];
    x.e.branch(x.gt(HUGE), || [Wide::log_of(x).high + LN_2[0]], near)[0]
}

pub(super) fn asinh(x: Term<'_>) -> Term<'_> {
    inverse_hyperbolic(x.abs(), 1.0).copy_sign(x).unless(x.abs().lt(1.0 / HUGE), x)
}

pub(super) fn acosh(x: Term<'_>) -> Term<'_> {
    inverse_hyperbolic(x, -1.0).unless(x.eq(1.0), 0.0).unless(x.lt(1.0), f64::NAN)
}

pub(super) fn atanh(x: Term<'_>) -> Term<'_> {
    let magnitude = x.abs();
    let half_log = 0.5 * Routine::Log1p.call(&[magnitude * 2.0 / (1.0 - magnitude)]);
    half_log.unless(magnitude.gt(1.0), f64::NAN).copy_sign(x)
}
