//! OpenCL.std's instructions on floats: one opcode, a short expansion, or a call for each component.

use std::f64::consts::{LOG2_10, LOG10_2, PI};

use lanescope_ir::{Op, Scalar, Type};
use rspirv::spirv::OpenclStd100Op as Cl;

use super::library::{self, Routine};
use crate::opcodes::{OPENCL, meaning};
use crate::read::term::{Term, Terms};
use crate::words::float_format;

/// Computes each component in double precision, and rounds it to the first operand's.
fn in_doubles<'e, const N: usize>(
    args: &[Term<'e>],
    compute: impl Fn(&[Term<'e>]) -> [Term<'e>; N],
) -> [Term<'e>; N] {
    let widen = |arg: &Term<'e>| {
        arg.convert(if arg.scalar().is_float() { Op::F2F } else { Op::I2F }, Scalar::F64)
            .splat(args[0].count())
    };
    let wide: Terms<'e> = args.iter().map(widen).collect();
    let results: Vec<_> = (0..args[0].count())
        .map(|n| compute(&wide.iter().map(|arg| arg.part(n)).collect::<Terms<'e>>()))
        .collect();
    std::array::from_fn(|which| {
        args[0].e.vector(results.iter().map(|result| result[which])).convert(Op::F2F, args[0].scalar())
    })
}

/// What an instruction is in terms of the library, for one component.
fn from_library<'e>(op: Cl) -> Option<fn(&[Term<'e>]) -> Term<'e>> {
    use Routine::*;
    Some(match op {
        Cl::exp | Cl::half_exp => |x| library::exp(x[0]),
        Cl::exp2 | Cl::half_exp2 => |x| Exp2.call(x),
        Cl::exp10 | Cl::half_exp10 => |x| Exp10.call(x),
        Cl::expm1 => |x| Expm1.call(x),
        Cl::log | Cl::half_log => |x| Log.call(x).part(0),
        Cl::log2 | Cl::half_log2 => |x| Log2.call(x),
        Cl::log10 | Cl::half_log10 => |x| Log10.call(x),
        Cl::log1p => |x| Log1p.call(x),
        Cl::pow | Cl::pown => |x| Pow.call(x),
        Cl::powr | Cl::half_powr => |x| Powr.call(x),
        Cl::rootn => |x| Root.call(x),
        Cl::cbrt => |x| Root.call(&[x[0], x[0].like(3.0)]),
        Cl::sinh => |x| Sinh.call(x),
        Cl::cosh => |x| Cosh.call(x),
        Cl::tanh => |x| Tanh.call(x),
        Cl::asinh => |x| Asinh.call(x),
        Cl::acosh => |x| Acosh.call(x),
        Cl::atanh => |x| Atanh.call(x),
        Cl::sin | Cl::half_sin => |x| SinCos.call(x).part(0),
        Cl::cos | Cl::half_cos => |x| SinCos.call(x).part(1),
        Cl::tan | Cl::half_tan => |x| tangent(SinCos.call(x)),
        Cl::sinpi => |x| SinCosPi.call(x).part(0),
        Cl::cospi => |x| SinCosPi.call(x).part(1),
        Cl::tanpi => |x| tangent(SinCosPi.call(x)),
        Cl::asin => |x| Atan2.call(&[x[0], other_leg(x[0])]),
        Cl::acos => |x| Atan2.call(&[other_leg(x[0]), x[0]]),
        Cl::atan => |x| Atan2.call(&[x[0], x[0].like(1.0)]),
        Cl::atan2 => |x| Atan2.call(x),
        Cl::asinpi => |x| Atan2.call(&[x[0], other_leg(x[0])]) / PI,
        Cl::acospi => |x| Atan2.call(&[other_leg(x[0]), x[0]]) / PI,
        Cl::atanpi => |x| Atan2.call(&[x[0], x[0].like(1.0)]) / PI,
        Cl::atan2pi => |x| Atan2.call(x) / PI,
        Cl::erf => |x| Erf.call(x).part(0),
        Cl::erfc => |x| Erf.call(x).part(1),
        Cl::lgamma => |x| LogGamma.call(x).part(0),
        Cl::tgamma => |x| Gamma.call(x),
        Cl::fmod => |x| Modulo.call(x).part(0),
        Cl::remainder => |x| Remainder.call(x).part(0),
        _ => return None,
    })
}

fn tangent(sine_and_cosine: Term<'_>) -> Term<'_> {
    sine_and_cosine.part(0) / sine_and_cosine.part(1)
}

/// Of a right triangle whose hypotenuse is 1.
fn other_leg(leg: Term<'_>) -> Term<'_> {
    library::fma(-leg, leg, 1.0).apply(Op::FSqrt)
}

/// `OpFRem`, or with `follows_divisor` `OpFMod`. Both are exact.
pub(super) fn remainder<'e>(x: Term<'e>, y: Term<'e>, follows_divisor: bool) -> Term<'e> {
    let [rest] = in_doubles(&[x, y], |args| [Routine::Modulo.call(args).part(0)]);
    if !follows_divisor {
        return rest;
    }
    rest.unless(rest.ne(0.0) & (rest.lt(0.0) ^ y.lt(0.0)), rest + y).copy_sign(y)
}

type WithSecondResult<'e> = fn(&[Term<'e>]) -> [Term<'e>; 2];

/// The instructions that store a second result through their last operand.
pub(super) fn with_second_result<'e>(op: Cl) -> Option<WithSecondResult<'e>> {
    Some(match op {
        Cl::fract => |args| {
            let (x, whole) = (args[0], args[0].apply(Op::FFloor));
            let below_one = (x.like(1.0).to_bits() - 1).bitcast(&x.ty());
            let fraction =
                (x - whole).min(below_one).unless(x.is_infinite() | x.eq(0.0), x.like(0.0).copy_sign(x));
            [fraction.unless(x.is_nan(), x), whole]
        },
        Cl::modf => |args| {
            let (x, whole) = (args[0], args[0].apply(Op::FTrunc));
            [(x - whole).unless(x.is_infinite(), 0.0).copy_sign(x), whole]
        },
        Cl::frexp => {
            |args| [args[0].unless(is_finite(args[0]), args[0].apply(Op::FrexpSig)), exponent(args[0])]
        }
        Cl::sincos => |args| in_doubles(args, |x| library::pair(Routine::SinCos.call(x))),
        Cl::remquo => {
            |args| second_as_integer(in_doubles(args, |x| library::pair(Routine::Remainder.call(x))))
        }
        Cl::lgamma_r => |args| {
            second_as_integer(in_doubles(args, |x| {
                let parts = Routine::LogGamma.call(x);
                [parts.part(0), parts.part(2)]
            }))
        },
        _ => return None,
    })
}

fn second_as_integer([result, second]: [Term<'_>; 2]) -> [Term<'_>; 2] {
    [result, second.convert(Op::F2I, Scalar::I32)]
}

fn is_finite(x: Term<'_>) -> Term<'_> {
    x.abs().lt(f64::INFINITY)
}

/// As `frexp` gives it, which is 0 for what is not finite.
fn exponent(x: Term<'_>) -> Term<'_> {
    x.convert(Op::FrexpExp, Scalar::I32).unless(!is_finite(x), 0)
}

pub(super) fn expand<'e>(op: Cl, args: &[Term<'e>]) -> Option<Term<'e>> {
    let (x, e) = (args[0], args[0].e);
    if let Some(compute) = from_library(op) {
        return Some(in_doubles(args, |args| [compute(args)])[0]);
    }
    Some(match (op, args) {
        (Cl::rsqrt, _) => 1.0 / x.apply(Op::FSqrt),
        (Cl::half_recip | Cl::native_recip, _) => 1.0 / x,
        (Cl::native_exp10, _) => (x * LOG2_10).apply(Op::FExp2),
        (Cl::native_log10, _) => x.apply(Op::FLog2) * LOG10_2,
        (Cl::sign, _) => x.like(1.0).unless(x.eq(0.0), 0.0).copy_sign(x).unless(x.is_nan(), 0.0),
        (Cl::round, _) => {
            let whole = x.apply(Op::FTrunc);
            whole.unless((x - whole).abs().ge(0.5), whole + x.like(1.0).copy_sign(x))
        }
        (Cl::ilogb, _) => (exponent(x) - 1)
            .unless(x.eq(0.0), i64::from(i32::MIN))
            .unless(!is_finite(x), i64::from(i32::MAX)),
        (Cl::logb, _) => (exponent(x) - 1)
            .convert(Op::I2F, x.scalar())
            .unless(x.eq(0.0), f64::NEG_INFINITY)
            .unless(!is_finite(x), x.abs()),
        (Cl::nan, _) => {
            let float = Scalar::float(x.scalar().bits.max(16));
            let payload = x & ((1 << float_format(float).0) - 1);
            (payload | float.encode_float(f64::NAN) as i64).bitcast(&x.ty().with_scalar(float))
        }
        (Cl::length, _) => length(x),
        (Cl::normalize, _) => normalize(x),
        (Cl::fast_normalize, _) => x.apply(Op::FNormalize).unless(x.apply(Op::FLength).eq(0.0), x),
        (Cl::distance, &[_, y]) => length(x - y),
        (Cl::hypot, &[_, y]) => {
            let lengths = x.components().zip(y.components()).map(|(x, y)| length(e.vector([x, y])));
            e.vector(lengths).unless(x.is_infinite() | y.is_infinite(), f64::INFINITY)
        }
        (Cl::cross, &[_, y]) => {
            let minor = |a, b| x.part(a) * y.part(b) - x.part(b) * y.part(a);
            e.vector(
                [minor(1, 2), minor(2, 0), minor(0, 1), x.part(0).like(0.0)]
                    .into_iter()
                    .take(x.count() as usize),
            )
        }
        (Cl::copysign, &[_, y]) => x.copy_sign(y),
        (Cl::fdim, &[_, y]) => (x - y).unless(x.le(y), 0.0),
        (Cl::maxmag, &[_, y]) => x.max(y).unless(x.abs().gt(y.abs()), x).unless(y.abs().gt(x.abs()), y),
        (Cl::minmag, &[_, y]) => x.min(y).unless(x.abs().lt(y.abs()), x).unless(y.abs().lt(x.abs()), y),
        (Cl::nextafter, &[_, y]) => {
            let bits = x.to_bits();
            let next = (bits + 1).unless(y.lt(x) ^ x.lt(0.0), bits - 1).bitcast(&x.ty());
            let least = bits.like(1).bitcast(&x.ty()).copy_sign(y);
            next.unless(x.eq(0.0), least).unless(x.eq(y), y).unless(x.is_nan() | y.is_nan(), f64::NAN)
        }
        (Cl::mad, &[_, y, z]) => x * y + z,
        (Cl::mix, &[_, y, share]) => x + (y - x) * share.splat(x.count()),
        _ => {
            let count = args.iter().map(|arg| arg.count()).max()?;
            e.op(meaning(OPENCL, op)?, &args.iter().map(|arg| arg.splat(count)).collect::<Terms<'e>>())
        }
    })
}

/// A vector times a power of two that keeps its squares in range, that vector's length, and the
/// exponent that undoes the scaling.
fn scaled(x: Term<'_>) -> [Term<'_>; 3] {
    let Some(largest) = x.abs().components().reduce(Term::max) else { return [x.e.misfit(); 3] };
    let power = exponent(largest);
    let near_one = x.with(Op::Ldexp, (-power).splat(x.count()));
    let squares = near_one.components().fold(largest.like(0.0), |sum, part| library::fma(part, part, sum));
    [near_one, squares.apply(Op::FSqrt), power]
}

fn length(x: Term<'_>) -> Term<'_> {
    let [_, length, power] = scaled(x);
    length.with(Op::Ldexp, power)
}

/// Infinite components count as 1, and the others then as 0.
fn normalize(x: Term<'_>) -> Term<'_> {
    let is_infinite = x.is_infinite();
    let has_infinity = if is_infinite.ty() == Type::BOOL { is_infinite } else { is_infinite.apply(Op::Any) };
    let [near_one, length, _] =
        scaled(x.unless(has_infinity, (x * 0.0).unless(is_infinite, x.like(1.0).copy_sign(x))));
    (near_one / length.splat(x.count())).unless(length.eq(0.0), x)
}
