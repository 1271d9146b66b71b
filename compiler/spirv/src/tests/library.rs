//! The maths library against `libm`, on edge cases and on arguments of every size.

use std::f64::consts::PI;

use super::kernels::{kernel, run};

const SAMPLES: usize = 300;
const EDGES: [f64; 17] = [
    0.0,
    5e-324,
    1e-310,
    1e-200,
    0.5,
    1.0,
    1.5,
    2.0,
    3.0,
    27.0,
    171.5,
    709.7,
    710.2,
    1e22,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

/// Exact where the result is 0 or 1, which multiplying by pi first would not be.
fn sin_pi(x: f64) -> f64 {
    let within_turn = libm::fmod(x.abs(), 2.0);
    let (rest, sign) = if within_turn > 1.0 { (within_turn - 1.0, -1.0) } else { (within_turn, 1.0) };
    libm::sin(rest.min(1.0 - rest) * PI) * sign * x.signum()
}

type Unary = fn(f64) -> f64;
type Binary = fn(f64, f64) -> f64;

/// An instruction, OpenCL's limit for it in units in the last place, and its value.
const UNARY: &[(&str, u64, Unary)] = &[
    ("acos", 4, libm::acos),
    ("acosh", 4, |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    ("acospi", 5, |x| libm::acos(x) / PI),
    ("asin", 4, libm::asin),
    ("asinh", 4, libm::asinh),
    ("atan", 5, libm::atan),
    ("atanh", 5, libm::atanh),
    ("cbrt", 2, libm::cbrt),
    ("cos", 4, libm::cos),
    ("cosh", 4, libm::cosh),
    ("erf", 16, libm::erf),
    ("erfc", 16, libm::erfc),
    ("exp", 3, libm::exp),
    ("exp2", 3, libm::exp2),
    ("expm1", 3, libm::expm1),
    ("log", 3, libm::log),
    ("log10", 3, libm::log10),
    ("log1p", 2, libm::log1p),
    ("log2", 3, libm::log2),
    ("round", 0, libm::round),
    ("sin", 4, libm::sin),
    ("sinh", 4, libm::sinh),
    ("sinpi", 4, sin_pi),
    ("tan", 5, libm::tan),
    ("tanh", 5, libm::tanh),
    ("tgamma", 16, libm::tgamma),
];

const BINARY: &[(&str, u64, Binary)] = &[
    ("atan2", 6, libm::atan2),
    ("fmod", 0, libm::fmod),
    ("hypot", 4, libm::hypot),
    ("nextafter", 0, libm::nextafter),
    ("pow", 16, libm::pow),
    ("remainder", 0, libm::remainder),
];

fn samples(rng: &mut fastrand::Rng) -> Vec<f64> {
    let sample = |_| {
        let magnitude = match rng.u8(0..8) {
            0 => f64::from_bits(rng.u64(..) >> 1),
            1 => 1.0 + (rng.f64() - 0.5) * 2f64.powi(-rng.i32(0..50)),
            2 => rng.f64() * 2f64.powi(rng.i32(-60..60)),
            3 => EDGES[rng.usize(..EDGES.len())],
            _ => rng.f64() * 2f64.powi(rng.i32(-2..10)),
        };
        if rng.bool() { magnitude } else { -magnitude }
    };
    (0..SAMPLES).map(sample).collect()
}

/// `libm` may itself be wrong by one unit, so that is taken off the limit.
fn check(name: &str, limit: u64, operands: &str, inputs: &[Vec<f64>; 2], expected: impl Fn(f64, f64) -> f64) {
    let body = format!(
        "%x = OpLoad %t %a %y = OpLoad %t %b %z = OpExtInst %t %cl {name} {operands} OpStore %c %z OpReturn"
    );
    let bytes = inputs.each_ref().map(|values| values.iter().map(|value| value.to_le_bytes()).collect());
    for (n, found) in
        run(&kernel("OpTypeFloat 64", "", &body), bytes).into_iter().map(f64::from_le_bytes).enumerate()
    {
        let (x, y) = (inputs[0][n], inputs[1][n]);
        let wanted = expected(x, y);
        let is_exact = limit == 0 || (wanted.is_infinite() && x.is_infinite());
        let is_close = found.to_bits().abs_diff(wanted.to_bits()) <= if is_exact { 0 } else { limit - 1 };
        let is_either_zero = name == "sinpi" && found == wanted;
        assert!(
            is_close || is_either_zero || (found.is_nan() && wanted.is_nan()),
            "{name}({x:e}, {y:e}) is {found:e}, not {wanted:e}"
        );
    }
}

#[test]
fn doubles_are_within_the_limits() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let edges = || EDGES.into_iter().flat_map(|edge| [edge, -edge]);
    for &(name, limit, value) in UNARY {
        let inputs = Vec::from_iter(edges().chain(samples(rng)));
        check(name, limit, "%x", &[inputs.clone(), inputs], |x, _| value(x));
    }
    for &(name, limit, value) in BINARY {
        let (mut first, mut second): (Vec<_>, Vec<_>) =
            edges().flat_map(|x| edges().map(move |y| (x, y))).unzip();
        first.extend(samples(rng));
        second.extend(samples(rng));
        check(name, limit, "%x %y", &[first, second], value);
    }
}
