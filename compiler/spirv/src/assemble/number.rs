//! Numeric literals, with the values that SPIRV-Tools gives them.

use lanescope_ir::Scalar;

use crate::words::float_format;

/// The bits of a literal, sign-extended if its type is signed.
pub(super) fn parse(scalar: Scalar, text: &str) -> Option<u64> {
    let is_negative = text.starts_with('-');
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let hexadecimal = digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X"));
    if !digits.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return None;
    }
    if scalar.as_minifloat().is_some() {
        let wide =
            hexadecimal.map_or_else(|| decimal_float(Scalar::F64, digits), |it| hex_float(Scalar::F64, it));
        return Some(scalar.encode_float(f64::from_bits(wide? | u64::from(is_negative) << 63)));
    }
    if scalar.is_float() {
        let magnitude =
            hexadecimal.map_or_else(|| decimal_float(scalar, digits), |hex| hex_float(scalar, hex))?;
        return Some(magnitude | u64::from(is_negative) << (scalar.bits - 1));
    }
    let radix = if digits.starts_with('0') { 8 } else { 10 };
    let magnitude =
        hexadecimal.map_or(u64::from_str_radix(digits, radix), |hex| u64::from_str_radix(hex, 16)).ok()?;
    let (bits, most) = match (scalar.is_signed(), is_negative) {
        (false, _) => (magnitude, if is_negative { 0 } else { scalar.mask() }),
        (true, true) => (magnitude.wrapping_neg(), scalar.mask() / 2 + 1),
        // A hexadecimal literal is a pattern of bits.
        (true, false) => {
            (scalar.sign_extend(magnitude) as u64, scalar.mask() >> u8::from(hexadecimal.is_none()))
        }
    };
    (magnitude <= most).then_some(bits)
}

fn decimal_float(scalar: Scalar, text: &str) -> Option<u64> {
    let value = if scalar.bits == 64 { text.parse().ok()? } else { f64::from(text.parse::<f32>().ok()?) };
    let nearest = scalar.encode_float(value);
    // A half is cut short, not rounded.
    let bits = nearest - u64::from(scalar.decode_float(nearest) > value);
    Some(bits).filter(|_| scalar.decode_float(nearest).is_finite())
}

/// An exponent that is one too large spells an infinity or a NaN.
fn hex_float(scalar: Scalar, text: &str) -> Option<u64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let fraction = fraction.trim_end_matches('0');
    let significand = u128::from_str_radix(&format!("0{whole}{fraction}"), 16).ok()?;
    let Some(top) = significand.checked_ilog2() else { return Some(0) };
    let (fraction_bits, bias) = float_format(scalar);
    let power = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64 + i64::from(top);
    let biased = Some(power + i64::from(bias)).filter(|&biased| biased <= 2 * i64::from(bias) + 1)?;
    let normal = (significand << (127 - top) >> (127 - fraction_bits)) as u64;
    Some(match biased {
        1.. => ((biased as u64 - 1) << fraction_bits) + normal,
        _ => normal >> (1 - biased).min(63),
    })
}
