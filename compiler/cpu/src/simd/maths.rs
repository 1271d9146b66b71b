//! Elementary functions. The common ones on 32-bit floats are series that run in all lanes at once,
//! and the rest are calls to the C library.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI, SQRT_2};

use lanescope_ir::{Op, Scalar};

use super::{Gang, Val};

/// A function of one argument ignores the second.
type Routine = extern "C" fn(f64, f64) -> f64;

macro_rules! routines {
    ($($op:ident $name:ident($($argument:ident),*);)*) => {
        /// Each opcode's name in the C library, and what stands in for that in this process.
        pub(crate) static LIBM: &[(Op, &str, Routine)] = &[$((Op::$op, stringify!($name), {
            extern "C" fn routine(a: f64, b: f64) -> f64 {
                let [$($argument,)* ..] = [a, b];
                libm::$name($($argument),*)
            }
            routine
        }),)*];
    };
}

routines! {
    FExp exp(x); FExp2 exp2(x); FLog log(x); FLog2 log2(x); FPow pow(x, y);
    FSin sin(x); FCos cos(x); FTan tan(x); FAsin asin(x); FAcos acos(x); FAtan atan(x); FAtan2 atan2(y, x);
    FSinh sinh(x); FCosh cosh(x); FTanh tanh(x); FAsinh asinh(x); FAcosh acosh(x); FAtanh atanh(x);
}

impl Gang {
    pub(super) fn elementary<'g>(&'g self, op: Op, a: Val<'g>, b: Val<'g>) -> Val<'g> {
        let (ty, one) = (a.ty(), a.like(1.0));
        let double = |value: Val<'g>| value.convert(Op::F2F, Scalar::F64);
        let cosine_of_arc = || ((one - a) * (one + a)).apply(Op::FSqrt);
        match op {
            Op::Ldexp => ldexp(double(a), b.clamp_to_exponent()).convert(Op::F2F, ty),
            Op::FrexpSig => frexp(double(a)).0.convert(Op::F2F, ty),
            Op::FrexpExp => frexp(double(a)).1,
            _ if ty == Scalar::F64 => self.library_call(op, a, b),
            Op::FExp2 => exp2(a),
            Op::FExp => exp(a),
            Op::FLog2 => log2(a),
            Op::FLog => log2(a) * LN_2,
            Op::FPow => pow(a, b),
            Op::FSin => sine(a, 0),
            Op::FCos => sine(a, 1),
            Op::FTan => sine(a, 0) / sine(a, 1),
            Op::FAtan => atan2(a, one),
            Op::FAtan2 => atan2(a, b),
            Op::FAsin => atan2(a, cosine_of_arc()),
            Op::FAcos => atan2(cosine_of_arc(), a),
            Op::FTanh => tanh(a),
            _ => self.library_call(op, double(a), double(b)).convert(Op::F2F, ty),
        }
    }

    fn library_call<'g>(&'g self, op: Op, a: Val<'g>, b: Val<'g>) -> Val<'g> {
        let name = LIBM.iter().find(|routine| routine.0 == op).expect("the other opcodes are inline").1;
        let args = &[a, b][..if matches!(op, Op::FPow | Op::FAtan2) { 2 } else { 1 }];
        let call = |args: &[Val<'g>]| Vec::from_iter(self.call(name, args, Some(Scalar::F64)));
        self.for_lanes(self.bool(true), args, call)[0]
    }
}

impl<'g> Val<'g> {
    /// With the coefficients from the constant term up.
    fn polynomial(self, coefficients: impl DoubleEndedIterator<Item = f64>) -> Val<'g> {
        let terms = coefficients.rev().map(|coefficient| self.like(coefficient));
        terms.reduce(|sum, term| sum.mad(self, term)).expect("there are coefficients")
    }

    fn clamp_to_exponent(self) -> Val<'g> {
        self.convert(Op::I2I, Scalar::int(self.ty().bits.max(32))).clamp(-2200, 2200).to(Scalar::I32)
    }

    /// Flips the sign where a 32-bit integer's top bit is set.
    fn flip(self, sign: Val<'g>) -> Val<'g> {
        (self.to_bits() ^ (sign & 0x8000_0000)).cast(Scalar::F32)
    }
}

fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// Scales in up to three steps, of which only the last can round.
fn ldexp<'g>(mut x: Val<'g>, mut exponent: Val<'g>) -> Val<'g> {
    let power = |exponent: Val<'g>| ((exponent + 1023).to(Scalar::I64) << 52).cast(Scalar::F64);
    for _ in 0..2 {
        let down = exponent.like(53 - 1022).when(exponent.with(Op::ILt, -1022), 0);
        let step = down.unless(exponent.with(Op::IGe, 1024), 1023);
        (x, exponent) = (x * power(step), exponent - step);
    }
    x * power(exponent.clamp(-1022, 1023))
}

fn frexp(x: Val<'_>) -> (Val<'_>, Val<'_>) {
    let magnitude = x.apply(Op::FAbs);
    let is_subnormal = magnitude.below(f64::MIN_POSITIVE);
    let is_ordinary = magnitude.above(0.0) & magnitude.below(f64::INFINITY);
    let bits = (x * 2f64.powi(64)).when(is_subnormal, x).to_bits();
    let exponent = ((bits >> 52).to(Scalar::I32) & 0x7ff) - x.gang.i32(1022 + 64).when(is_subnormal, 1022);
    let significand = ((bits & !(0x7ff << 52)) | (1022 << 52)).cast(Scalar::F64);
    (significand.when(is_ordinary, x), exponent.when(is_ordinary, 0))
}

/// Rounds to a whole number, which is also given as an integer. For magnitudes below 2^22.
fn nearest(x: Val<'_>) -> (Val<'_>, Val<'_>) {
    const BIAS: f32 = (3 << 22) as f32;
    let biased = x + f64::from(BIAS);
    (biased - f64::from(BIAS), biased.to_bits() - i64::from(BIAS.to_bits()))
}

/// Keeps NaN.
fn limited(x: Val<'_>, bound: f64) -> Val<'_> {
    x.like(bound).extreme(x.like(-bound).extreme(x, false), true)
}

/// In two steps, to reach both the subnormals and infinity.
fn scaled<'g>(x: Val<'g>, exponent: Val<'g>) -> Val<'g> {
    let half = exponent.with(Op::IShr, 1);
    let power = |exponent: Val<'g>| ((exponent + 127) << 23).cast(Scalar::F32);
    x * power(half) * power(exponent - half)
}

fn exp2(x: Val<'_>) -> Val<'_> {
    let x = limited(x, 160.0);
    let (whole, exponent) = nearest(x);
    scaled((x - whole).polynomial((0..8).map(|n| LN_2.powi(n) / factorial(n))), exponent)
}

fn exp(x: Val<'_>) -> Val<'_> {
    // Few enough bits that its product with a whole number is exact.
    const HIGH: f64 = 355.0 / 512.0;
    let x = limited(x, 110.0);
    let (whole, exponent) = nearest(x * LOG2_E);
    let rest = whole.mad(HIGH - LN_2, whole.mad(-HIGH, x));
    scaled(rest.polynomial((0..8).map(|n| 1.0 / factorial(n))), exponent)
}

/// From the series of `atanh`, for a significand between the square roots of a half and of two.
fn log2(x: Val<'_>) -> Val<'_> {
    let lowest = i64::from(((SQRT_2 / 2.0) as f32).to_bits());
    let is_subnormal = x.below(f64::from(f32::MIN_POSITIVE));
    let bits = (x * 2f64.powi(24)).when(is_subnormal, x).to_bits() - lowest;
    let exponent = bits.with(Op::IShr, 23) - bits.like(24).when(is_subnormal, 0);
    let significand = ((bits & 0x7f_ffff) + lowest).cast(Scalar::F32);
    let ratio = (significand - 1.0) / (significand + 1.0);
    let series = (ratio * ratio).polynomial((0..5).map(|n| 2.0 * LOG2_E / f64::from(2 * n + 1)));
    let result = series.mad(ratio, exponent.convert(Op::I2F, Scalar::F32)).when(x.below(f64::INFINITY), x);
    result.unless(x.equals(0.0), f64::NEG_INFINITY).unless(x.below(0.0), f64::NAN)
}

/// A negative base has a power only if the exponent is whole.
fn pow<'g>(x: Val<'g>, y: Val<'g>) -> Val<'g> {
    let is_whole = |value: Val<'g>| value.apply(Op::FTrunc).equals(value);
    let magnitude = exp2(y * log2(x.apply(Op::FAbs)));
    let of_negative = magnitude.when(is_whole(y * 0.5), -magnitude).when(is_whole(y), f64::NAN);
    magnitude.unless(x.below(0.0), of_negative).unless(y.equals(0.0) | x.equals(1.0), 1.0)
}

/// Of an angle and that many quarter turns.
fn sine(x: Val<'_>, quarters: i64) -> Val<'_> {
    // These have so few bits that their products with the quadrant are exact.
    const PARTS: [f64; 3] = [201.0 / 128.0, 2029.0 / 4_194_304.0, 1297.0 / 17_179_869_184.0];
    let (whole, quadrant) = nearest(x * (1.0 / FRAC_PI_2));
    let last = PARTS.iter().fold(FRAC_PI_2, |rest, part| rest - part);
    let angle = PARTS.iter().chain([&last]).fold(x, |rest, part| whole.mad(-part, rest));
    let (square, quadrant) = (angle * angle, quadrant + quarters);
    let series = |first| square.polynomial((0..5).map(|n| (-1f64).powi(n) / factorial(2 * n + first)));
    let result = (series(1) * angle).when((quadrant & 1).equals(0), series(0)).flip(quadrant << 30);
    let is_near = !x.apply(Op::FAbs).above(8192.0);
    let far = || {
        // Exact to a float's precision up to about 2^28, and within -1 to 1 beyond that.
        let turns = x.convert(Op::F2F, Scalar::F64).mad(0.5 / PI, quarters as f64 / 4.0);
        let turns = turns - turns.apply(Op::FRoundEven);
        let folded = turns - (turns - turns.clamp(-0.25, 0.25)) * 2.0;
        let angle = (folded * (2.0 * PI)).convert(Op::F2F, Scalar::F32);
        let series = (angle * angle).polynomial((0..7).map(|n| (-1f64).powi(n) / factorial(2 * n + 1)));
        vec![result.when(is_near, limited(series * angle, 1.0))]
    };
    x.gang.usually(is_near.all(), || vec![result], far)[0]
}

fn atan2<'g>(y: Val<'g>, x: Val<'g>) -> Val<'g> {
    let (across, up) = (x.apply(Op::FAbs), y.apply(Op::FAbs));
    let is_steep = up.above(across);
    let slope = across.when(is_steep, up) / up.when(is_steep, across);
    let slope = slope.unless(up.equals(across), x.like(1.0).when(up.above(0.0), 0.0));
    let is_large = slope.above(SQRT_2 - 1.0);
    let small = ((slope - 1.0) / (slope + 1.0)).when(is_large, slope);
    let series = (small * small).polynomial((0..9).map(|n| (-1f64).powi(n) / f64::from(2 * n + 1)));
    let angle = series.mad(small, x.like(FRAC_PI_4).when(is_large, 0.0));
    let angle = angle.unless(is_steep, x.like(FRAC_PI_2) - angle);
    angle.unless(x.to_bits().with(Op::ILt, 0), x.like(PI) - angle).flip(y.to_bits())
}

fn tanh(x: Val<'_>) -> Val<'_> {
    const SERIES: [f64; 6] = [1.0, -1.0 / 3.0, 2.0 / 15.0, -17.0 / 315.0, 62.0 / 2835.0, -1382.0 / 155_925.0];
    let (magnitude, one) = (x.apply(Op::FAbs), x.like(1.0));
    let decay = exp(magnitude * -2.0);
    let large = ((one - decay) / (one + decay)).flip(x.to_bits());
    ((x * x).polynomial(SERIES.into_iter()) * x).when(magnitude.below(0.35), large)
}
