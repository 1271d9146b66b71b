//! The error function and the gamma function.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use super::wide::Wide;
use super::{Routine, alternating, exp, factorial, fma, is_integer, polynomial};
use crate::read::term::Term;

const LN_PI: [f64; 2] = [1.1447298858494002, 1.0265951162707826e-17];
const HALF_LN_TWO_PI: [f64; 2] = [0.9189385332046728, -3.8782941580672414e-17];

/// The Bernoulli numbers from the second to the eighteenth, without the odd ones.
const BERNOULLI: [f64; 9] = [
    1.0 / 6.0,
    -1.0 / 30.0,
    1.0 / 42.0,
    -1.0 / 30.0,
    5.0 / 66.0,
    -691.0 / 2730.0,
    7.0 / 6.0,
    -3617.0 / 510.0,
    43867.0 / 798.0,
];
/// From here on, those are enough for Stirling's series.
const STIRLING_START: f64 = 12.0;

/// For `x` from 1/2 on. It is `(2x / pi) e^(-x^2)` times the integral of `e^(-t^2) / (t^2 + x^2)` over the positive
/// `t`, which the trapezoid rule with a step of 1/2 gets to `e^(-4 pi^2)`, once the pole is allowed for.
fn erfc_tail(x: Term<'_>) -> Term<'_> {
    let x = x.unless(x.gt(30.0), 30.0);
    let square = Wide::product(x, x);
    let nodes = (1..=13).rev().map(|k| f64::from(k * k) / 4.0);
    let sum = nodes.fold(x.like(0.0), |sum, node| sum + libm::exp(-node) / (square.high + node))
        + 0.5 / square.high;
    let pole = (2.0 / (exp(x * (4.0 * PI)) - 1.0)).unless(x.gt(2.0 * PI), 0.0);
    fma(x * sum / PI, (-square).exp(), -pole)
}

pub(super) fn erf(x: Term<'_>) -> Term<'_> {
    let near = || {
        let coefficient = |n| FRAC_2_SQRT_PI * alternating(n) / (factorial(n) * f64::from(2 * n + 1));
        let erf = x * polynomial(x * x, (0..14).map(coefficient));
        [erf, 1.0 - erf]
    };
    let far = || {
        let tail = erfc_tail(x.abs());
        [(1.0 - tail).copy_sign(x), tail.unless(x.lt(0.0), 2.0 - tail)]
    };
    x.e.vector(x.e.branch(x.abs().lt(0.5), near, far))
}

/// Of a positive number, which `gamma(z + 1) = z gamma(z)` first raises to where Stirling's series is good.
fn log_gamma_of_positive(x: Term<'_>) -> Wide<'_> {
    // Leaving `x` itself out of the product keeps that from underflowing.
    let raise = |[steps, high, low]: [_; 3]| {
        let product = Wide { high, low } * Wide::sum(x, steps);
        [steps + 1.0, product.high, product.low]
    };
    let [steps, high, low] = x.e.repeat_while(
        [1.0, 1.0, 0.0].map(|it| x.like(it)),
        |[steps, ..]| (x + steps).lt(STIRLING_START),
        raise,
    );
    let z = Wide::sum(x, steps);
    let inverse = 1.0 / z.high;
    let coefficients =
        BERNOULLI.iter().enumerate().map(|(n, number)| number / ((2 * n + 2) * (2 * n + 1)) as f64);
    let series =
        Wide::of(inverse * polynomial(inverse * inverse, coefficients)) + Wide::constant(x, HALF_LN_TWO_PI);
    (z - Wide::of(x.like(0.5))) * z.log() - z + series - Wide { high, low }.log() - Wide::log_of(x)
}

/// For a negative `x`, `gamma(x) gamma(-x) = -pi / (x sin(pi x))`. The sign is 0 at a pole.
pub(super) fn log_gamma(x: Term<'_>) -> Term<'_> {
    let (magnitude, positive) = (x.abs(), log_gamma_of_positive(x.abs()));
    let reflect = || {
        let sine = Routine::SinCosPi.call(&[x]).part(0);
        let log = Wide::constant(x, LN_PI) - Wide::log_of(magnitude) - Wide::log_of(sine.abs()) - positive;
        [log.high, log.low, x.like(1.0).copy_sign(sine)]
    };
    let [high, low, sign] = x.e.branch(x.lt(0.0), reflect, || [positive.high, positive.low, x.like(1.0)]);
    let (is_pole, is_root) = (x.le(0.0) & is_integer(x), x.eq(1.0) | x.eq(2.0));
    let high =
        high.unless(x.gt(1e300), x * (Wide::log_of(magnitude).high - 1.0)).unless(is_pole, f64::INFINITY);
    x.e.vector([high.unless(is_root, 0.0), low.unless(is_root, 0.0), sign.unless(is_pole, 0.0)])
}

pub(super) fn gamma(x: Term<'_>) -> Term<'_> {
    let log = Routine::LogGamma.call(&[x]);
    // At a pole this is infinity times zero.
    (Wide { high: log.part(0), low: log.part(1) }.exp() * log.part(2)).unless(x.eq(0.0), 1.0 / x)
}
