//! Exact remainders, by long division of the significands.

use lanescope_ir::{Op, Scalar};

use super::{Routine, decompose, is_odd, pair, times_sign};
use crate::read::term::Term;

/// A significand has room for this many more bits.
const BITS_PER_STEP: i64 = 11;
const QUOTIENT_BOUND: i64 = 128;

/// For finite numbers, with the dividend no smaller than the divisor, and that positive.
fn divide<'e>(dividend: Term<'e>, divisor: Term<'e>) -> [Term<'e>; 2] {
    let ([rest, high_power], [divisor, low_power]) = (decompose(dividend), decompose(divisor));
    let first = [high_power - low_power, rest.with(Op::UMod, divisor), rest.with(Op::UDiv, divisor)];
    let [_, rest, quotient] = dividend.e.repeat_while(
        first,
        |[left, ..]| left.gt(0),
        |[left, rest, quotient]| {
            let bits = left.min(BITS_PER_STEP);
            let shifted = rest << bits;
            [
                left - bits,
                shifted.with(Op::UMod, divisor),
                (quotient << bits) + shifted.with(Op::UDiv, divisor),
            ]
        },
    );
    let [rest, quotient] = [rest, quotient & (QUOTIENT_BOUND - 1)].map(|it| it.convert(Op::U2F, Scalar::F64));
    [rest.with(Op::Ldexp, low_power), quotient]
}

pub(super) fn modulo<'e>(x: Term<'e>, y: Term<'e>) -> Term<'e> {
    let (dividend, divisor) = (x.abs(), y.abs());
    let is_defined = dividend.lt(f64::INFINITY) & divisor.gt(0.0);
    let undivided = || [dividend.unless(!is_defined, f64::NAN), x.like(0.0)];
    let [rest, quotient] =
        x.e.branch(is_defined & dividend.ge(divisor), || divide(dividend, divisor), undivided);
    x.e.vector([rest.copy_sign(x), quotient])
}

pub(super) fn remainder<'e>(x: Term<'e>, y: Term<'e>) -> Term<'e> {
    let [rest, quotient] = pair(Routine::Modulo.call(&[x.abs(), y]));
    let lacking = y.abs() - rest;
    let rounds_up = rest.gt(lacking) | rest.eq(lacking) & is_odd(quotient);
    let quotient = quotient.unless(rounds_up, quotient + 1.0);
    let quotient = quotient.unless(quotient.eq(QUOTIENT_BOUND as f64), 0.0);
    x.e.vector([times_sign(rest.unless(rounds_up, -lacking), x), times_sign(times_sign(quotient, x), y)])
}
