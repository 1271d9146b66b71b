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

/// The characters of a string, without its quotes and with C's escapes undone.
pub(crate) fn string(text: &str) -> Result<String, String> {
    let inner = text.strip_prefix('"').unwrap_or(text);
    let (mut rest, mut characters) = (inner.strip_suffix('"').unwrap_or(inner), String::new());
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (character, length) = escaped(escape).ok_or_else(|| {
            format!("`\\{}` starts no escape sequence", escape.chars().take(1).collect::<String>())
        })?;
        characters.extend(plain.chars().chain([character]));
        rest = &escape[length..];
    }
    Ok(characters + rest)
}

/// The character that the text after a backslash starts with, and how many bytes that takes.
fn escaped(text: &str) -> Option<(char, usize)> {
    let numbered = |digits: &str, radix, most| {
        let length = digits.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        Some((u8::from_str_radix(&digits[..length], radix).ok()?.into(), text.len() - digits.len() + length))
    };
    match text.chars().next()? {
        'x' => numbered(&text[1..], 16, 2),
        '0'..='9' => numbered(text, 8, 3),
        letter => {
            let control = "abfnrtv".find(letter).map(|n| b"\x07\x08\x0c\n\r\t\x0b"[n].into());
            Some((control.unwrap_or(letter), letter.len_utf8()))
        }
    }
}
