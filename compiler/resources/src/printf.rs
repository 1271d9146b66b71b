//! `debugPrintfEXT` and a kernel's `printf`: C's conversions, each of which may apply to every component of a vector.

use fish_printf::{Arg, printf_c_locale};
use lanescope_ir::Scalar;

/// A width or a precision has at most this many digits.
const MAX_DIGITS: usize = 4;

/// The steps that it costs to hold a message of that size until it can be printed in order. So the
/// step limit bounds the memory that a workgroup's messages take.
pub fn steps_to_hold(bytes: usize) -> u64 {
    const STEPS_PER_BYTE: u64 = 8;
    const LEAST_BYTES: usize = 40;
    STEPS_PER_BYTE * bytes.max(LEAST_BYTES) as u64
}

/// A scalar or a vector.
pub struct Argument {
    pub scalar: Scalar,
    pub components: Vec<u64>,
    /// The string that it points to, if it does.
    pub text: Option<String>,
}

/// A conversion that is malformed, or has no argument, is left as it is written.
pub fn expand(format: &str, mut arguments: impl Iterator<Item = Argument>, separator: &str) -> String {
    let (mut text, mut rest) = (String::new(), format);
    while let Some((plain, after)) = rest.split_once('%') {
        text.push_str(plain);
        let converted = Conversion::parse(after).and_then(|(conversion, after)| {
            let argument = arguments.next()?;
            let parts = argument.components.iter().map(|&bits| conversion.apply(&argument, bits));
            Some((parts.collect::<Option<Vec<_>>>()?.join(separator), after))
        });
        let (converted, after) =
            converted.unwrap_or_else(|| ("%".into(), after.strip_prefix('%').unwrap_or(after)));
        text.push_str(&converted);
        rest = after;
    }
    text + rest
}

struct Conversion<'a> {
    /// The flags, the width and the precision.
    style: &'a str,
    /// The width that `h` or `hh` asks for, since C passes those as `int`.
    narrowed_to: Option<u8>,
    letter: char,
}

impl<'a> Conversion<'a> {
    /// The one that follows a `%`, and the text after it. The argument's own type says how wide it is
    /// and how many components it has, so what the format says of those is passed over.
    fn parse(text: &'a str) -> Option<(Conversion<'a>, &'a str)> {
        let is_digit = |c: char| c.is_ascii_digit();
        let (style, rest) = text.split_at(text.find(|c| !is_digit(c) && !"-+ #.".contains(c))?);
        let rest = rest.strip_prefix('v').map_or(rest, |vector| vector.trim_start_matches(is_digit));
        let (length, rest) = rest.split_at(rest.find(|c| c != 'h' && c != 'l')?);
        let narrowed_to = [("hh", 8), ("h", 16)].into_iter().find(|it| it.0 == length).map(|it| it.1);
        let mut rest = rest.chars();
        let letter = rest.next().filter(|&letter| "diouxXaAeEfFgGcps".contains(letter))?;
        // The extension spells a 64-bit unsigned integer `%ul`.
        let rest = rest.as_str().strip_prefix('l').filter(|_| letter == 'u').unwrap_or(rest.as_str());
        style
            .split(|c| !is_digit(c))
            .all(|number| number.len() <= MAX_DIGITS)
            .then_some((Conversion { style, narrowed_to, letter }, rest))
    }

    fn apply(&self, whole: &Argument, bits: u64) -> Option<String> {
        let scalar = match self.narrowed_to {
            Some(width) if whole.scalar.is_int() => Scalar::int(width.min(whole.scalar.bits)),
            _ => whole.scalar,
        };
        let argument = match self.letter {
            's' => Arg::Str(whole.text.as_deref()?),
            'd' | 'i' if !scalar.is_bool() => Arg::SInt(scalar.sign_extend(bits), 64),
            'a' | 'A' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' if scalar.is_float() => {
                Arg::Float(scalar.decode_float(bits))
            }
            _ => Arg::UInt(bits & scalar.mask()),
        };
        let mut text = String::new();
        printf_c_locale(&mut text, format!("%{}{}", self.style, self.letter).as_str(), &mut [argument])
            .ok()?;
        Some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printf_takes_vectors_and_leaves_what_it_cannot_convert() {
        let floats = [1.5f32, -0.25].map(|value| value.to_bits().into());
        let arguments = [
            (Scalar::I32, &[0xffff_fffe][..]),
            (Scalar::F32, &floats),
            (Scalar::I64, &[1 << 40]),
            (Scalar::I32, &[255]),
        ];
        let arguments = arguments.map(|(scalar, components)| Argument {
            scalar,
            components: components.into(),
            text: None,
        });
        assert_eq!(
            expand("%d%% (%.2v2f) %ul %#06x %q %d %", arguments.into_iter(), ", "),
            "-2% (1.50, -0.25) 1099511627776 0x00ff %q %d %"
        );
    }
}
