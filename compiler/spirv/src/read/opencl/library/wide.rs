//! Numbers with about twice a double's precision, each the sum of two doubles.
//!
//! An infinity or an overflow gives NaN, so callers see to those themselves.

use std::f64::consts;
use std::ops::{Add, Div, Mul, Neg, Sub};

use lanescope_ir::Op;

use super::{Routine, fma};
use crate::read::term::{Operand, Term};

pub(super) const PI: [f64; 2] = [consts::PI, 1.2246467991473532e-16];
pub(super) const LN_2: [f64; 2] = [consts::LN_2, 2.3190468138462996e-17];
pub(super) const LN_10: [f64; 2] = [consts::LN_10, -2.1707562233822494e-16];
pub(super) const LOG2_E: [f64; 2] = [consts::LOG2_E, 2.0355273740931033e-17];
pub(super) const LOG10_E: [f64; 2] = [consts::LOG10_E, 1.098319650216765e-17];

#[derive(Clone, Copy)]
pub(super) struct Wide<'e> {
    /// The nearest double.
    pub high: Term<'e>,
    pub low: Term<'e>,
}

impl<'e> Wide<'e> {
    pub(super) fn of(x: Term<'e>) -> Wide<'e> {
        Wide { high: x, low: x.like(0.0) }
    }

    pub(super) fn constant(beside: Term<'e>, [high, low]: [f64; 2]) -> Wide<'e> {
        Wide { high: beside.like(high), low: beside.like(low) }
    }

    /// Exact.
    pub(super) fn sum(a: Term<'e>, b: impl Operand<'e>) -> Wide<'e> {
        let (high, b) = (a + b, a.like(b));
        let share = high - a;
        Wide { high, low: (a - (high - share)) + (b - share) }
    }

    /// Exact. The high part is right even if it is not finite.
    pub(super) fn product(a: Term<'e>, b: impl Operand<'e>) -> Wide<'e> {
        let high = a * b;
        Wide { high, low: fma(a, b, -high) }
    }

    /// Times a double, as the input of [`Self::exp`]: an infinite product stays one.
    pub(super) fn scaled(self, factor: Term<'e>) -> Wide<'e> {
        let product = Wide::product(self.high, factor);
        Wide { low: fma(self.low, factor, product.low), ..product }
    }

    /// For a `low` that is no larger than `high`.
    fn settled(high: Term<'e>, low: Term<'e>) -> Wide<'e> {
        let sum = high + low;
        Wide { high: sum, low: low - (sum - high) }
    }

    pub(super) fn unless(self, condition: Term<'e>, instead: Wide<'e>) -> Wide<'e> {
        Wide { high: self.high.unless(condition, instead.high), low: self.low.unless(condition, instead.low) }
    }

    /// Of a number that is not zero.
    pub(super) fn sqrt(self) -> Wide<'e> {
        let root = self.high.apply(Op::FSqrt);
        Wide::settled(root, (fma(-root, root, self.high) + self.low) / (root + root))
    }

    pub(super) fn exp(self) -> Term<'e> {
        Routine::Exp.call(&[self.high, self.low])
    }

    /// The logarithm of a double. The high part is right for any.
    pub(super) fn log_of(x: Term<'e>) -> Wide<'e> {
        let [high, low] = super::pair(Routine::Log.call(&[x]));
        Wide { high, low }
    }

    pub(super) fn log(self) -> Wide<'e> {
        Wide::log_of(self.high) + Wide::of(self.low / self.high)
    }
}

impl<'e> Add for Wide<'e> {
    type Output = Wide<'e>;

    fn add(self, other: Wide<'e>) -> Wide<'e> {
        let sum = Wide::sum(self.high, other.high);
        Wide::sum(sum.high, sum.low + (self.low + other.low))
    }
}

impl<'e> Neg for Wide<'e> {
    type Output = Wide<'e>;

    fn neg(self) -> Wide<'e> {
        Wide { high: -self.high, low: -self.low }
    }
}

impl<'e> Sub for Wide<'e> {
    type Output = Wide<'e>;

    fn sub(self, other: Wide<'e>) -> Wide<'e> {
        self + -other
    }
}

impl<'e> Mul for Wide<'e> {
    type Output = Wide<'e>;

    fn mul(self, other: Wide<'e>) -> Wide<'e> {
        let product = self.scaled(other.high);
        Wide::settled(product.high, fma(self.high, other.low, product.low))
    }
}

impl<'e> Div for Wide<'e> {
    type Output = Wide<'e>;

    fn div(self, other: Wide<'e>) -> Wide<'e> {
        let quotient = self.high / other.high;
        let rest = fma(-quotient, other.low, fma(-quotient, other.high, self.high) + self.low);
        Wide::settled(quotient, rest / other.high)
    }
}
