//! The values of number and string literals.

use lanescope_ir::{Minifloat, Scalar};

/// A number's type, with its declared sign, and its bits.
pub(crate) fn number(text: &str) -> Result<(Scalar, u64), String> {
    let hexadecimal = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
    match hexadecimal {
        Some(digits) => integer(text, digits, 16),
        None if text.contains(['.', 'e', 'E']) => float(text),
        None => integer(text, text, if text.starts_with('0') { 8 } else { 10 }),
    }
}

fn integer(text: &str, digits: &str, radix: u32) -> Result<(Scalar, u64), String> {
    let (digits, suffix) =
        digits.split_at(digits.find(|c: char| !c.is_digit(radix.max(10))).unwrap_or(digits.len()));
    let scalar = match suffix {
        _ if digits.is_empty() => return Err(format!("`{text}` has no digits")),
        "" => Scalar::S32,
        "u" | "U" => Scalar::I32,
        "l" | "L" => Scalar::signed(64),
        "ul" | "UL" | "uL" | "Ul" => Scalar::I64,
        "s" | "S" => Scalar::signed(16),
        "us" | "US" | "uS" | "Us" => Scalar::int(16),
        "f" | "F" | "lf" | "LF" | "hf" | "HF" => {
            return Err(format!("`{text}` needs a decimal point to be a float: write `{digits}.0{suffix}`"));
        }
        _ => return Err(format!("`{text}` is not a number")),
    };
    if !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(format!("`{text}` starts with 0, so it is octal and cannot have an 8 or a 9"));
    }
    // A literal may fill the sign bit of a signed type, which makes it negative.
    let bits = u64::from_str_radix(digits, radix).ok().filter(|&bits| bits <= scalar.mask());
    Ok((scalar, bits.ok_or_else(|| format!("`{text}` does not fit in {} bits", scalar.bits))?))
}

fn float(text: &str) -> Result<(Scalar, u64), String> {
    let suffixed = |format: Minifloat| {
        Some((Scalar::minifloat(format), text.strip_suffix(format.name())?.strip_suffix('f')?.parse().ok()?))
    };
    if let Some((scalar, value)) = Minifloat::ALL.into_iter().find_map(suffixed) {
        return Ok((scalar, scalar.encode_float(value)));
    }
    let (digits, suffix) = text.split_at(text.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len());
    let parsed = match suffix {
        // Parsing as `f64` first would round twice.
        "" | "f" | "F" => digits.parse::<f32>().ok().map(|value| (Scalar::F32, value.into())),
        "lf" | "LF" => digits.parse().ok().map(|value| (Scalar::F64, value)),
        "hf" | "HF" => digits.parse().ok().map(|value| (Scalar::F16, value)),
        _ => None,
    };
    let (scalar, value) = parsed.ok_or_else(|| format!("`{text}` is not a number"))?;
    Ok((scalar, scalar.encode_float(value)))
}

/// The characters of a string, without its quotes and with C's simple escapes undone.
pub(crate) fn string(text: &str) -> String {
    let inner = text.strip_prefix('"').unwrap_or(text);
    let mut characters = inner.strip_suffix('"').unwrap_or(inner).chars();
    let next = || match characters.next()? {
        '\\' => characters.next().map(|escaped| match escaped {
            'a' => '\x07',
            'b' => '\x08',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            other => other,
        }),
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}
