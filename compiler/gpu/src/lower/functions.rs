//! The float functions that GPUs lack, by the formulas that Vulkan takes their precision from.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use lanescope_ir::Op::{self, *};
use lanescope_ir::{Scalar, Value};

use super::arithmetic::Emitter;

/// Of `atan(x) / x` in `x * x`, for `x` up to 1: Abramowitz and Stegun's 4.4.49.
const ARCTANGENT: [f64; 9] = [
    1.0,
    -0.333_331_452_8,
    0.199_935_508_5,
    -0.142_088_994_4,
    0.106_562_639_3,
    -0.075_289_640_0,
    0.042_909_613_8,
    -0.016_165_736_7,
    0.002_866_225_7,
];

/// The bits of the fraction, and the exponent's bias.
fn format_of(scalar: Scalar) -> (u64, u64) {
    if scalar.bits == 64 { (52, 1023) } else { (23, 127) }
}

impl Emitter<'_> {
    pub(super) fn on_floats(&mut self, op: Op, args: &[Value], result: Scalar) -> Option<Value> {
        let x = args[0];
        if !self.scalar(x).is_float() {
            return None;
        }
        let one = self.float(x, 1.0);
        Some(match op {
            FExp => {
                let scaled = self.with_float(FMul, x, LOG2_E);
                self.op(FExp2, &[scaled])
            }
            FLog => {
                let binary = self.op(FLog2, args);
                self.with_float(FMul, binary, LN_2)
            }
            FPow => {
                let binary = self.op(FLog2, &[x]);
                let scaled = self.op(FMul, &[binary, args[1]]);
                self.op(FExp2, &[scaled])
            }
            FTan => {
                let sides = [FSin, FCos].map(|op| self.op(op, args));
                self.op(FDiv, &sides)
            }
            FAsin | FAcos => {
                let factors = [FSub, FAdd].map(|op| self.op(op, &[one, x]));
                let square = self.op(FMul, &factors);
                let other = self.op(FSqrt, &[square]);
                if op == FAsin { self.angle(x, other) } else { self.angle(other, x) }
            }
            FAtan => self.angle(x, one),
            FAtan2 => self.angle(x, args[1]),
            FSinh | FCosh | FTanh | FAsinh | FAcosh | FAtanh => self.hyperbolic(op, x, one),
            Ldexp => self.scale(x, args[1]),
            FrexpSig => self.split(x).0,
            FrexpExp => {
                let exponent = self.split(x).1;
                self.convert(I2I, exponent, result)
            }
            _ => return None,
        })
    }

    fn angle(&mut self, y: Value, x: Value) -> Value {
        let sides = [x, y].map(|side| self.op(FAbs, &[side]));
        let [short, long] = [FMin, FMax].map(|op| self.op(op, &sides));
        let (ratio, is_flat) = (self.op(FDiv, &[short, long]), self.with_float(FEq, short, 0.0));
        let ratio = self.select(is_flat, short, ratio);
        let (square, last) = (self.op(FMul, &[ratio, ratio]), self.float(x, ARCTANGENT[8]));
        let series = ARCTANGENT[..8].iter().rfold(last, |sum, &coefficient| {
            let coefficient = self.float(x, coefficient);
            self.op(FFma, &[sum, square, coefficient])
        });
        let mirrors = [
            (self.op(FLt, &sides), FRAC_PI_2),
            (self.with_float(FLt, x, 0.0), PI),
            (self.with_float(FLt, y, 0.0), 0.0),
        ];
        mirrors.into_iter().fold(self.op(FMul, &[series, ratio]), |angle, (applies, from)| {
            let from = self.float(x, from);
            let mirrored = self.op(FSub, &[from, angle]);
            self.select(applies, mirrored, angle)
        })
    }

    fn hyperbolic(&mut self, op: Op, x: Value, one: Value) -> Value {
        match op {
            FSinh | FCosh => {
                let powers = [x, self.op(FNeg, &[x])].map(|exponent| self.op(FExp, &[exponent]));
                let twice = self.op(if op == FSinh { FSub } else { FAdd }, &powers);
                self.with_float(FMul, twice, 0.5)
            }
            FTanh => {
                // Beyond this the result is 1, and the power would overflow.
                let bounded = self.with_float(FMin, x, 20.0);
                let twice = self.with_float(FMul, bounded, 2.0);
                let power = self.op(FExp, &[twice]);
                let sides = [FSub, FAdd].map(|op| self.op(op, &[power, one]));
                self.op(FDiv, &sides)
            }
            FAtanh => {
                let sides = [FAdd, FSub].map(|op| self.op(op, &[one, x]));
                let ratio = self.op(FDiv, &sides);
                let twice = self.op(FLog, &[ratio]);
                self.with_float(FMul, twice, 0.5)
            }
            _ => {
                let (magnitude, square) = (self.op(FAbs, &[x]), self.op(FMul, &[x, x]));
                let other = self.op(if op == FAsinh { FAdd } else { FSub }, &[square, one]);
                let root = self.op(FSqrt, &[other]);
                let sum = self.op(FAdd, &[magnitude, root]);
                let area = self.op(FLog, &[sum]);
                let (negated, is_negative) = (self.op(FNeg, &[area]), self.with_float(FLt, x, 0.0));
                self.select(is_negative, negated, area)
            }
        }
    }

    /// `x` times a power of two, rounded once: the steps before the last stay clear of the subnormals.
    fn scale(&mut self, x: Value, exponent: Value) -> Value {
        let (fraction, bias) = format_of(self.scalar(x));
        let mut rest = exponent;
        if self.scalar(exponent).bits == 64 {
            rest = self.with_int(IMin, rest, 4096);
            rest = self.with_int(IMax, rest, -4096i64 as u64);
        }
        rest = self.convert(I2I, rest, Scalar::I32);
        if self.gpu.is_amd() {
            return self.b.op(Ldexp, &[x, rest]);
        }
        let least = 1u64.wrapping_sub(bias);
        let [zero, up, down, least] =
            [0, bias, least.wrapping_add(fraction + 1), least].map(|bits| self.int(Scalar::I32, bits));
        let mut value = x;
        for _ in 0..2 {
            let (is_large, is_small) = (self.op(ILt, &[up, rest]), self.op(ILt, &[rest, least]));
            let step = self.select(is_small, down, zero);
            let step = self.select(is_large, up, step);
            (value, rest) = (self.times_power(value, step), self.op(ISub, &[rest, step]));
        }
        let at_least = self.op(IMax, &[rest, least]);
        let last = self.op(IMin, &[at_least, up]);
        self.times_power(value, last)
    }

    fn times_power(&mut self, x: Value, exponent: Value) -> Value {
        if self.b.func.as_uint(exponent) == Some(0) {
            return x;
        }
        let scalar = self.scalar(x);
        let (fraction, bias) = format_of(scalar);
        let biased = self.with_int(IAdd, exponent, bias);
        let biased = self.convert(U2U, biased, Scalar::int(scalar.bits));
        let bits = self.with_int(IShl, biased, fraction);
        let power = self.convert(Bitcast, bits, scalar);
        self.op(FMul, &[x, power])
    }

    /// The significand, from a half up to 1, and the exponent.
    fn split(&mut self, x: Value) -> (Value, Value) {
        if self.gpu.is_amd() {
            let exponent = self.convert(FrexpExp, x, Scalar::I32);
            return (self.b.op(FrexpSig, &[x]), exponent);
        }
        let scalar = self.scalar(x);
        let (fraction, bias) = format_of(scalar);
        let magnitude = self.op(FAbs, &[x]);
        let is_subnormal = self.with_float(FLt, magnitude, scalar.decode_float(1 << fraction));
        let [zero, boost] = [0, fraction].map(|bits| self.int(Scalar::I32, bits));
        let boost = self.select(is_subnormal, boost, zero);
        let normal = self.times_power(x, boost);
        let bits = self.bits_of(normal);

        let field = self.with_int(UShr, bits, fraction);
        let field = self.convert(U2U, field, Scalar::I32);
        let field = self.with_int(IAnd, field, 2 * bias + 1);
        let exponent = self.with_int(ISub, field, bias - 1);
        let exponent = self.op(ISub, &[exponent, boost]);
        let rest = self.with_int(IAnd, bits, !((2 * bias + 1) << fraction));
        let significand = self.with_int(IOr, rest, (bias - 1) << fraction);
        let significand = self.convert(Bitcast, significand, scalar);

        // Zeros, infinities and NaNs stay as they are.
        let below = self.with_int(ISub, field, 1);
        let is_number = self.with_int(ULt, below, 2 * bias);
        (self.select(is_number, significand, x), self.select(is_number, exponent, zero))
    }

    pub(super) fn derivative(&mut self, op: Op, x: Value) -> Value {
        let wide = self.convert(F2F, x, Scalar::F32);
        let slope = self.b.op(op, &[wide]);
        self.convert(F2F, slope, self.scalar(x))
    }
}
