//! A kernel's conversions, with every rounding mode, against exact arithmetic.

use lanescope_ir::Scalar;

use super::kernels::{kernel, run};

const MODES: [&str; 4] = ["RTE", "RTZ", "RTP", "RTN"];

/// Converts the low bits of each word, and gives the result's bits.
fn convert(op: &str, [from, to]: [Scalar; 2], decorations: &[&str], inputs: &[u64]) -> Vec<u64> {
    let declare = |scalar: Scalar| {
        if scalar.is_float() {
            format!("OpTypeFloat {}", scalar.bits)
        } else {
            format!("OpTypeInt {} 0", scalar.bits)
        }
    };
    let declarations = format!(
        "%From = {} %To = {} %to_from = OpTypePointer CrossWorkgroup %From %to_to = OpTypePointer CrossWorkgroup %To {}",
        declare(from),
        declare(to),
        decorations.iter().map(|it| format!("OpDecorate %y {it}\n")).collect::<String>()
    );
    let body = format!(
        "%in = OpBitcast %to_from %a %x = OpLoad %From %in %y = Op{op} %To %x %out = OpBitcast %to_to %c OpStore %out %y OpReturn"
    );
    let bytes = || inputs.iter().map(|input| input.to_le_bytes()).collect();
    run(&kernel("OpTypeInt 64 0", &declarations, &body), [bytes(), bytes()])
        .into_iter()
        .map(u64::from_le_bytes)
        .collect()
}

/// Around each power of two, where rounding and saturation change their minds.
fn integers() -> Vec<u64> {
    let near =
        |power: u32| [0, 1, 3, u64::MAX, 1 << (power / 2)].map(|step| (1u64 << power).wrapping_add(step));
    [0, 7, 8, 11, 12, 15, 16, 24, 25, 31, 32, 53, 54, 63]
        .into_iter()
        .flat_map(near)
        .flat_map(|n| [n, n.wrapping_neg()])
        .collect()
}

fn value(scalar: Scalar, bits: u64, is_signed: bool) -> i128 {
    if is_signed { scalar.sign_extend(bits).into() } else { (bits & scalar.mask()).into() }
}

fn saturated(value: i128, to: Scalar, is_signed: bool) -> u64 {
    let most = i128::from(to.mask() >> u8::from(is_signed));
    value.clamp(if is_signed { -most - 1 } else { 0 }, most) as u64 & to.mask()
}

#[test]
fn integers_saturate() {
    let forms = [
        ("SConvert", true, true),
        ("UConvert", false, false),
        ("SatConvertSToU", true, false),
        ("SatConvertUToS", false, true),
    ];
    for (op, from_signed, to_signed) in forms {
        for [from, to] in [[64, 8], [32, 16], [8, 32], [16, 64]].map(|widths| widths.map(Scalar::int)) {
            let expected: Vec<_> = integers()
                .into_iter()
                .map(|bits| saturated(value(from, bits, from_signed), to, to_signed))
                .collect();
            assert_eq!(
                convert(op, [from, to], &["SaturatedConversion"], &integers()),
                expected,
                "{op} {from:?} {to:?}"
            );
        }
    }
}

#[test]
fn floats_round_and_then_saturate() {
    let roundings = [f64::round_ties_even, f64::trunc, f64::ceil, f64::floor];
    let values = integers().into_iter().flat_map(|n| [n as i64 as f64 / 2.0, n as f64]).chain([
        f64::NAN,
        f64::INFINITY,
        -0.25,
    ]);
    for (from, to) in [
        (Scalar::F16, Scalar::I32),
        (Scalar::F32, Scalar::I32),
        (Scalar::F32, Scalar::int(8)),
        (Scalar::F64, Scalar::I64),
    ] {
        let inputs: Vec<_> = values.clone().map(|value| from.encode_float(value)).collect();
        for (mode, round) in MODES.into_iter().zip(roundings) {
            for (op, is_signed) in [("ConvertFToS", true), ("ConvertFToU", false)] {
                let expected: Vec<_> = inputs
                    .iter()
                    .map(|&bits| saturated(round(from.decode_float(bits)) as i128, to, is_signed))
                    .collect();
                let decorations = ["SaturatedConversion", &format!("FPRoundingMode {mode}")];
                assert_eq!(
                    convert(op, [from, to], &decorations, &inputs),
                    expected,
                    "{op} {mode} {from:?} {to:?}"
                );
            }
        }
    }
}

/// The floats just below and just above a whole number, which are one if it is a float itself.
fn neighbours(exact: i128, to: Scalar) -> [u64; 2] {
    let nearest = to.encode_float(exact as f64);
    let mut near =
        [nearest.saturating_sub(1), nearest, nearest + 1].map(|bits| (to.decode_float(bits), bits));
    near.sort_by(|a, b| a.0.total_cmp(&b.0));
    let numbers =
        || near.into_iter().filter(|it| !it.0.is_nan() && it.0.fract() == 0.0 || it.0.is_infinite());
    [numbers().rfind(|it| it.0 as i128 <= exact), numbers().find(|it| it.0 as i128 >= exact)]
        .map(|it| it.unwrap().1)
}

#[test]
fn a_float_is_rounded_in_the_direction_asked_for() {
    let forms = [
        ("ConvertSToF", Scalar::I64),
        ("ConvertUToF", Scalar::I64),
        ("ConvertSToF", Scalar::I32),
        ("FConvert", Scalar::F64),
    ];
    for (op, from) in forms {
        let encode = |bits: u64| if from.is_float() { (bits as i64 as f64).to_bits() } else { bits };
        let exact = |bits| {
            if from.is_float() {
                f64::from_bits(bits) as i128
            } else {
                value(from, bits, op == "ConvertSToF")
            }
        };
        let inputs: Vec<_> = integers().into_iter().map(encode).collect();
        for to in [Scalar::F16, Scalar::F32, Scalar::F64].into_iter().filter(|&to| to != from) {
            for mode in &MODES[1..] {
                let goes_up = |bits| *mode == "RTP" || (*mode == "RTZ" && exact(bits) < 0);
                let expected: Vec<_> = inputs
                    .iter()
                    .map(|&bits| neighbours(exact(bits), to)[usize::from(goes_up(bits))])
                    .collect();
                assert_eq!(
                    convert(op, [from, to], &[&format!("FPRoundingMode {mode}")], &inputs),
                    expected,
                    "{op} {mode} {from:?} {to:?}"
                );
            }
        }
    }
}
