//! The types of a script's data, and its numbers.

use lanescope_ir::{ImageFormat, Scalar};
use lanescope_resources::{Encoding, TexelFormat};

use super::Fault;
use super::tokens::Tokens;

/// The most that a buffer holds.
pub(super) const MAX_BYTES: usize = 1 << 30;

/// The elements of a buffer: scalars, vectors or matrices.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Format {
    pub scalar: Scalar,
    pub rows: usize,
    columns: usize,
    column_bytes: usize,
    /// As texels, its integers stand for fractions.
    is_normalised: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Tolerance {
    amount: f64,
    is_percentage: bool,
}

impl Tolerance {
    pub(super) fn parse(word: &str) -> Option<Tolerance> {
        Some(Tolerance {
            amount: word.trim_end_matches('%').parse().ok()?,
            is_percentage: word.ends_with('%'),
        })
    }

    /// Those that come next on the line.
    pub(super) fn list(tokens: &mut Tokens<'_>) -> Vec<Tolerance> {
        std::iter::from_fn(|| tokens.next_if(Tolerance::parse)).collect()
    }

    pub(super) fn allows(all: &[Tolerance], component: usize, found: f64, expected: f64) -> bool {
        all.get(component).or(all.first()).is_some_and(|&Tolerance { amount, is_percentage }| {
            (found - expected).abs() <= if is_percentage { amount / 100.0 * expected.abs() } else { amount }
        })
    }
}

fn dimension(digit: &str) -> Option<usize> {
    digit.parse().ok().filter(|count| (2..=4).contains(count))
}

/// `2`, or `2x3`: columns and rows.
fn matrix_shape(shape: &str) -> Option<(usize, usize)> {
    let (columns, rows) = shape.split_once('x').unwrap_or((shape, shape));
    Some((dimension(columns)?, dimension(rows)?))
}

fn scalar_named(name: &str) -> Option<Scalar> {
    let width = |digits: &str| {
        if digits.is_empty() {
            Some(32)
        } else {
            digits.parse().ok().filter(|bits| [8, 16, 32, 64].contains(bits))
        }
    };
    let name = name.trim_end_matches("_t");
    match name {
        "double" => Some(Scalar::F64),
        "float" => Some(Scalar::F32),
        "float16" => Some(Scalar::F16),
        _ if name.starts_with('u') => Some(Scalar::int(width(name.strip_prefix("uint")?)?)),
        _ => Some(Scalar::signed(width(name.strip_prefix("int")?)?)),
    }
}

impl Format {
    pub(super) const BYTES: Format =
        Format { scalar: Scalar::int(8), rows: 1, columns: 1, column_bytes: 1, is_normalised: false };

    fn new(scalar: Scalar, (columns, rows): (usize, usize)) -> Format {
        let column_bytes = usize::from(scalar.bits / 8) * rows.next_power_of_two();
        Format { scalar, rows, columns, column_bytes, is_normalised: false }
    }

    /// In `std140`, the columns of a matrix and the elements of an array take at least 16 bytes.
    pub(super) fn in_std140(self, is_array: bool) -> Format {
        Format {
            column_bytes: self.column_bytes.max(if is_array || self.columns > 1 { 16 } else { 0 }),
            ..self
        }
    }

    /// Such as `uint32`, `vec3<float>` or `R8G8B8A8_UNORM`.
    pub(super) fn of_amberscript(name: &str) -> Option<Format> {
        let Some((shape, scalar)) = name.strip_suffix('>').and_then(|name| name.split_once('<')) else {
            return scalar_named(name)
                .map(|scalar| Format::new(scalar, (1, 1)))
                .or_else(|| Format::of_vulkan(name));
        };
        let shape = match shape.strip_prefix("vec") {
            Some(rows) => (1, dimension(rows)?),
            None => matrix_shape(shape.strip_prefix("mat")?)?,
        };
        Some(Format::new(scalar_named(scalar)?, shape))
    }

    /// Such as `uint`, `i16vec2` or `dmat3`.
    pub(super) fn of_glsl(name: &str) -> Option<Format> {
        let (prefix, shape) = match (name.split_once("vec"), name.split_once("mat")) {
            (Some((prefix, rows)), _) => (prefix, (1, dimension(rows)?)),
            (_, Some((prefix, shape))) => (prefix, matrix_shape(shape)?),
            _ => return scalar_named(name).map(|scalar| Format::new(scalar, (1, 1))),
        };
        let scalar = match prefix.split_at_checked(1) {
            None => "float".into(),
            Some(("d", "")) => "double".into(),
            Some(("f", bits)) => format!("float{bits}"),
            Some(("i", bits)) => format!("int{bits}"),
            Some((letter, bits)) => format!("{letter}int{bits}"),
        };
        Some(Format::new(scalar_named(&scalar)?, shape))
    }

    /// Channels of one width, from red on.
    fn of_vulkan(name: &str) -> Option<Format> {
        let (channels, encoding) = name.split_once('_')?;
        let bits: u8 = channels.strip_prefix('R')?.split('G').next()?.parse().ok()?;
        let spelling = |count: usize| {
            "RGBA".chars().take(count).map(|letter| format!("{letter}{bits}")).collect::<String>()
        };
        let rows =
            (1..=4).find(|&count| spelling(count) == channels).filter(|_| [8, 16, 32, 64].contains(&bits))?;
        let scalar = match encoding {
            "SFLOAT" if bits > 8 => Scalar::float(bits),
            "UINT" | "UNORM" => Scalar::int(bits),
            "SINT" | "SNORM" => Scalar::signed(bits),
            _ => return None,
        };
        let (column_bytes, is_normalised) = (rows * usize::from(bits / 8), encoding.ends_with("NORM"));
        Some(Format { scalar, rows, columns: 1, column_bytes, is_normalised })
    }

    pub(super) fn as_texels(self) -> Option<TexelFormat> {
        let encoding = match (self.is_normalised, self.scalar.is_signed()) {
            _ if self.scalar.is_float() => Encoding::Float,
            (true, true) => Encoding::Snorm,
            (true, false) => Encoding::Unorm,
            (false, true) => Encoding::Sint,
            (false, false) => Encoding::Uint,
        };
        let mut all = (1..).map_while(ImageFormat::from_u32).filter_map(TexelFormat::new);
        all.find(|format| {
            format.encoding == encoding
                && self.columns == 1
                && format.channels == vec![self.scalar.bits; self.rows]
        })
    }

    /// Of one element.
    pub(super) fn components(self) -> usize {
        self.rows * self.columns
    }

    pub(super) fn bytes(self) -> usize {
        self.column_bytes * self.columns
    }

    /// Of a component, counted through all elements.
    pub(super) fn offset(self, component: usize) -> usize {
        component / self.rows * self.column_bytes + component % self.rows * usize::from(self.scalar.bits / 8)
    }

    pub(super) fn read(self, bytes: &[u8], component: usize) -> Option<u64> {
        let own = bytes.get(self.offset(component)..)?.get(..(self.scalar.bits / 8).into())?;
        Some(own.iter().rev().fold(0, |high, &low| high << 8 | u64::from(low)))
    }

    /// Whole elements.
    pub(super) fn pack(self, components: impl ExactSizeIterator<Item = u64>) -> Vec<u8> {
        let (mut bytes, size) = (
            vec![0; components.len().div_ceil(self.components()) * self.bytes()],
            usize::from(self.scalar.bits / 8),
        );
        for (n, bits) in components.enumerate() {
            bytes[self.offset(n)..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        bytes
    }

    /// The bits of a number. An integer wraps around, and may be written as a whole float.
    pub(super) fn parse(self, word: &str) -> Option<u64> {
        let integer = word
            .strip_prefix("0x")
            .map_or_else(|| word.parse(), |digits| i128::from_str_radix(digits, 16))
            .ok();
        let number = word.parse().ok().or(integer.map(|integer| integer as f64))?;
        match self.scalar.is_float() {
            true => Some(self.scalar.encode_float(number)),
            false => Some(
                integer.or((number.fract() == 0.0).then_some(number as i128))? as u64 & self.scalar.mask(),
            ),
        }
    }

    /// The word last taken.
    pub(super) fn value(self, tokens: &Tokens<'_>, word: &str) -> Result<u64, Fault> {
        self.parse(word)
            .map_or_else(|| tokens.fault(format!("`{word}` is not a number of this data's type")), Ok)
    }

    /// The rest of the line, with where each number is. There is at least one.
    pub(super) fn values(self, tokens: &mut Tokens<'_>) -> Result<Vec<(u64, std::ops::Range<usize>)>, Fault> {
        let mut values = Vec::new();
        while let Some(word) = tokens.on_line() {
            values.push((self.value(tokens, word)?, tokens.last.clone()));
        }
        if values.is_empty() { tokens.fault("expected numbers after this") } else { Ok(values) }
    }

    pub(super) fn as_integer(self, bits: u64) -> i128 {
        if self.scalar.is_signed() { self.scalar.sign_extend(bits).into() } else { bits.into() }
    }

    pub(super) fn as_float(self, bits: u64) -> f64 {
        if self.scalar.is_float() { self.scalar.decode_float(bits) } else { self.as_integer(bits) as f64 }
    }

    pub(super) fn show(self, bits: u64) -> String {
        match self.scalar {
            Scalar::F64 => format!("{:?}", self.as_float(bits)),
            Scalar::F32 | Scalar::F16 => format!("{:?}", self.as_float(bits) as f32),
            _ => self.as_integer(bits).to_string(),
        }
    }
}
