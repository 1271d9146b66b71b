//! The maths library of kernels, as functions of the IR, so that every target has it.
//!
//! Each routine takes doubles. It is built on arithmetic, `ffma`, `fsqrt`, rounding and `ldexp` alone,
//! and is within OpenCL's limits for doubles; a narrower float is the double's result, rounded. The
//! polynomials are Taylor series, whose coefficients are computed here.

mod exponential;
mod remainder;
mod special;
mod trigonometric;
mod wide;

use std::sync::Arc;

use lanescope_ir::{Function, Imm, InstFlags, Op, Scalar, Type};
use lanescope_source::Span;

use crate::read::emit::Emitter;
use crate::read::term::{Operand, Term, Terms};

const PREFIX: &str = "opencl.";
const DOUBLE: Type = Type::Scalar(Scalar::F64);

macro_rules! routines {
    ($($(#[$doc:meta])* $routine:ident $name:literal ($($param:ident),*) -> $results:literal = $build:path;)*) => {
        #[derive(Clone, Copy)]
        pub(crate) enum Routine { $($(#[$doc])* $routine,)* }

        impl Routine {
            const ALL: &[Routine] = &[$(Routine::$routine,)*];

            /// Its name, and how many doubles it takes and gives.
            fn signature(self) -> (&'static str, usize, u8) {
                match self { $(Routine::$routine => ($name, [$(stringify!($param)),*].len(), $results),)* }
            }

            fn build<'e>(self, params: &[Term<'e>]) -> Term<'e> {
                match (self, params) {
                    $((Routine::$routine, &[$($param),*]) => $build($($param),*),)*
                    _ => params[0].e.misfit(),
                }
            }
        }
    };
}

routines! {
    /// Of a sum whose second term is far smaller than the first.
    Exp "exp" (high, low) -> 1 = exponential::exp_of_sum;
    Exp2 "exp2" (x) -> 1 = exponential::exp2;
    Exp10 "exp10" (x) -> 1 = exponential::exp10;
    Expm1 "expm1" (x) -> 1 = exponential::expm1;
    /// As such a sum.
    Log "log" (x) -> 2 = exponential::log;
    Log2 "log2" (x) -> 1 = exponential::log2;
    Log10 "log10" (x) -> 1 = exponential::log10;
    Log1p "log1p" (x) -> 1 = exponential::log1p;
    Pow "pow" (x, y) -> 1 = exponential::pow;
    Powr "powr" (x, y) -> 1 = exponential::powr;
    Root "rootn" (x, n) -> 1 = exponential::root;
    Sinh "sinh" (x) -> 1 = exponential::sinh;
    Cosh "cosh" (x) -> 1 = exponential::cosh;
    Tanh "tanh" (x) -> 1 = exponential::tanh;
    Asinh "asinh" (x) -> 1 = exponential::asinh;
    Acosh "acosh" (x) -> 1 = exponential::acosh;
    Atanh "atanh" (x) -> 1 = exponential::atanh;
    SinCos "sincos" (x) -> 2 = trigonometric::sin_cos;
    SinCosPi "sincospi" (x) -> 2 = trigonometric::sin_cos_pi;
    Atan2 "atan2" (y, x) -> 1 = trigonometric::atan2;
    /// `erf` and `erfc`.
    Erf "erf" (x) -> 2 = special::erf;
    /// The logarithm of gamma's magnitude, as a sum of two, and then gamma's sign.
    LogGamma "lgamma" (x) -> 3 = special::log_gamma;
    Gamma "tgamma" (x) -> 1 = special::gamma;
    /// What is left by a quotient that is truncated, and that quotient's magnitude modulo 128.
    Modulo "fmod" (x, y) -> 2 = remainder::modulo;
    /// What is left by a quotient that is rounded, and that quotient's sign and low seven bits.
    Remainder "remquo" (x, y) -> 2 = remainder::remainder;
}

impl Routine {
    /// Gives a vector if the routine has several results.
    pub(crate) fn call<'e>(self, args: &[Term<'e>]) -> Term<'e> {
        let ((name, _, results), e) = (self.signature(), args[0].e);
        e.call(format!("{PREFIX}{name}").into(), args, &Type::vector(Scalar::F64, results))
            .unwrap_or_else(|| e.misfit())
    }
}

pub(crate) fn function(name: &str) -> Option<Arc<Function>> {
    let wanted = name.strip_prefix(PREFIX)?;
    let routine = Routine::ALL.iter().find(|routine| routine.signature().0 == wanted)?;
    let (_, params, results) = routine.signature();
    let e = Emitter::new(name.into(), Type::vector(Scalar::F64, results), Span::NONE);
    e.flags.set(InstFlags::PRECISE);
    let params: Terms<'_> = (0..params).map(|_| e.param(DOUBLE)).collect();
    e.inst(Op::Return, Imm::None, &[routine.build(&params)]);
    drop(params);
    debug_assert!(!e.has_misfit(), "`{name}` is ill-typed");
    Some(Arc::new(e.finish()))
}

pub(crate) fn exp(x: Term<'_>) -> Term<'_> {
    Routine::Exp.call(&[x, x.like(0.0)])
}

pub(crate) fn pair(results: Term<'_>) -> [Term<'_>; 2] {
    [results.part(0), results.part(1)]
}

pub(crate) fn fma<'e>(x: Term<'e>, factor: impl Operand<'e>, addend: impl Operand<'e>) -> Term<'e> {
    x.e.op(Op::FFma, &[x, x.like(factor), x.like(addend)])
}

/// By Horner's rule, with the coefficients from the constant term up.
fn polynomial(x: Term<'_>, coefficients: impl DoubleEndedIterator<Item = f64>) -> Term<'_> {
    coefficients
        .rev()
        .map(|coefficient| x.like(coefficient))
        .reduce(|sum, next| fma(sum, x, next))
        .unwrap_or(x)
}

fn factorial(n: u32) -> f64 {
    (1..=n).map(f64::from).product()
}

/// 1 for an even number and -1 for an odd one.
fn alternating(n: u32) -> f64 {
    if n.is_multiple_of(2) { 1.0 } else { -1.0 }
}

/// Negated where `sign` has its sign bit set.
fn times_sign<'e>(x: Term<'e>, sign: Term<'e>) -> Term<'e> {
    x.unless(sign.to_bits().lt(0), -x)
}

fn is_integer(x: Term<'_>) -> Term<'_> {
    x.eq(x.apply(Op::FFloor))
}

fn is_odd(x: Term<'_>) -> Term<'_> {
    is_integer(x) & !is_integer(x * 0.5)
}

/// A finite, positive double as an integer of 53 bits, and the power of two that it is multiplied by.
fn decompose(x: Term<'_>) -> [Term<'_>; 2] {
    let significand = (x.apply(Op::FrexpSig) * 2f64.powi(53)).convert(Op::F2U, Scalar::I64);
    [significand, x.convert(Op::FrexpExp, Scalar::I32) - 53]
}
