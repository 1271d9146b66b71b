//! The types of a script's data, and its numbers.

use std::sync::Arc;

use lanescope_ir::Scalar;
use lanescope_ir::layout::little_endian;
use lanescope_resources::{Encoding, TexelFormat};

use super::Fault;
use super::tokens::Tokens;

/// The most that a buffer holds.
pub(super) const MAX_BYTES: usize = 1 << 30;

/// The elements of a buffer: scalars, vectors, matrices, structures or texels.
#[derive(Clone)]
pub(super) struct Format {
    /// The offset and the type of each number in one element.
    components: Arc<[(usize, Scalar)]>,
    /// From one element to the next.
    pub bytes: usize,
    alignment: usize,
    /// Of a vector or a matrix's column.
    pub rows: usize,
    pub texel: Option<TexelFormat>,
    /// The byte of an element that is a stencil value.
    pub stencil: Option<usize>,
}

/// A `STRUCT`, whose layout depends on the buffer that it is used in.
#[derive(Clone, Default)]
pub(super) struct Structure {
    pub stride: Option<usize>,
    pub members: Vec<Member>,
}

#[derive(Clone)]
pub(super) struct Member {
    pub ty: DataType,
    pub offset: Option<usize>,
}

#[derive(Clone)]
pub(super) enum DataType {
    /// With whether it was named as an array.
    Plain(Format, bool),
    /// In `std430` and in `std140`.
    Structure(Arc<[Format; 2]>),
}

impl DataType {
    /// The most numbers in a structure.
    const MAX_COMPONENTS: usize = 1 << 16;

    pub(super) fn of_structure(structure: Structure) -> Option<DataType> {
        let formats = [structure.laid_out(false)?, structure.laid_out(true)?];
        Some(DataType::Structure(formats.into()))
    }

    pub(super) fn format(&self, is_std140: bool) -> Format {
        match self {
            DataType::Plain(format, is_array) if is_std140 => format.in_std140(*is_array),
            DataType::Plain(format, _) => format.clone(),
            DataType::Structure(formats) => formats[usize::from(is_std140)].clone(),
        }
    }
}

impl Structure {
    fn laid_out(&self, is_std140: bool) -> Option<Format> {
        let (mut components, mut end, mut alignment) = (Vec::new(), 0usize, if is_std140 { 16 } else { 1 });
        for member in &self.members {
            let own = member.ty.format(is_std140);
            let start = member.offset.unwrap_or(end.next_multiple_of(own.alignment));
            components.extend(own.components.iter().map(|&(offset, scalar)| (start + offset, scalar)));
            let is_vector = matches!(member.ty, DataType::Plain(..)) && own.components() == own.rows;
            let size = if is_vector { own.end_of(own.rows - 1) } else { own.bytes };
            (end, alignment) = (end.max(start + size), alignment.max(own.alignment));
            if components.len() > DataType::MAX_COMPONENTS || end > MAX_BYTES {
                return None;
            }
        }
        let bytes = self.stride.unwrap_or(end.next_multiple_of(alignment));
        (end > 0 && bytes >= end).then(|| Format {
            components: components.into(),
            bytes,
            alignment,
            ..Format::bytes()
        })
    }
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

    pub(super) fn absolute(amount: f64) -> Tolerance {
        Tolerance { amount, is_percentage: false }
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
    pub(super) fn bytes() -> Format {
        Format::new(Scalar::int(8), (1, 1))
    }

    pub(super) fn new(scalar: Scalar, shape @ (_, rows): (usize, usize)) -> Format {
        Format::with_columns_apart(scalar, shape, usize::from(scalar.bits / 8) * rows.next_power_of_two())
    }

    fn with_columns_apart(scalar: Scalar, (columns, rows): (usize, usize), stride: usize) -> Format {
        let offset = |n: usize| n / rows * stride + n % rows * usize::from(scalar.bits / 8);
        let encoding = match scalar.is_float() {
            true => Encoding::Float,
            false if scalar.is_signed() => Encoding::Sint,
            false => Encoding::Uint,
        };
        Format {
            components: (0..columns * rows).map(|n| (offset(n), scalar)).collect(),
            bytes: columns * stride,
            alignment: stride,
            rows,
            texel: (columns == 1).then(|| TexelFormat::plain(encoding, scalar.bits, rows)),
            stencil: None,
        }
    }

    /// In `std140`, the columns of a matrix and the elements of an array take at least 16 bytes.
    pub(super) fn in_std140(&self, is_array: bool) -> Format {
        match (self.components() / self.rows, is_array) {
            (1, false) => self.clone(),
            (columns, _) => {
                Format::with_columns_apart(self.scalar(0), (columns, self.rows), self.alignment.max(16))
            }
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

    /// A packed format has one number for each texel.
    pub(super) fn of_vulkan(name: &str) -> Option<Format> {
        let texel = TexelFormat::of_vulkan(name)?;
        let scalar = |bits: u8| match texel.encoding {
            Encoding::Float if bits > 8 => Scalar::float(bits),
            Encoding::Sint | Encoding::Snorm | Encoding::Sscaled => Scalar::signed(bits),
            _ => Scalar::int(bits),
        };
        let mut components = Vec::new();
        match name.contains("_PACK") {
            true => components.push((0, Scalar::int(8 * texel.size() as u8))),
            false => components.extend(texel.widths().iter().scan(0, |end, &bits| {
                Some((std::mem::replace(end, *end + usize::from(bits / 8)), scalar(bits)))
            })),
        }
        let (bytes, rows, stencil) =
            (texel.size(), components.len(), name.ends_with("S8_UINT").then(|| texel.size() - 1));
        Some(Format {
            components: components.into(),
            bytes,
            alignment: bytes,
            rows,
            texel: Some(texel),
            stencil,
        })
    }

    /// Of one element.
    pub(super) fn components(&self) -> usize {
        self.components.len()
    }

    /// This and what follows take the number of a component, counted through all elements.
    pub(super) fn scalar(&self, component: usize) -> Scalar {
        self.components[component % self.components()].1
    }

    pub(super) fn offset(&self, component: usize) -> usize {
        component / self.components() * self.bytes + self.components[component % self.components()].0
    }

    pub(super) fn end_of(&self, component: usize) -> usize {
        self.offset(component) + usize::from(self.scalar(component).bits / 8)
    }

    pub(super) fn read(&self, bytes: &[u8], component: usize) -> Option<Number> {
        let bits = little_endian(bytes.get(self.offset(component)..self.end_of(component))?);
        Some(Number(self.scalar(component), bits))
    }

    /// Whole elements.
    pub(super) fn pack(&self, components: impl ExactSizeIterator<Item = u64>) -> Vec<u8> {
        let mut bytes = vec![0; components.len().div_ceil(self.components()) * self.bytes];
        for (n, bits) in components.enumerate() {
            let own = &mut bytes[self.offset(n)..self.end_of(n)];
            own.copy_from_slice(&bits.to_le_bytes()[..own.len()]);
        }
        bytes
    }

    /// The bits of the word last taken. An integer wraps around, and may be written as a whole float.
    pub(super) fn value(&self, tokens: &Tokens<'_>, word: &str, component: usize) -> Result<u64, Fault> {
        let integer =
            word.strip_prefix("0x").map_or_else(|| word.parse(), |it| i128::from_str_radix(it, 16)).ok();
        let (scalar, number) = (self.scalar(component), word.parse().ok().or(integer.map(|it| it as f64)));
        let bits = number.and_then(|number: f64| match scalar.is_float() {
            // Amber cuts a half's digits off, and does not round it.
            true if scalar == Scalar::F16 => {
                Some(scalar.encode_float(f32::from_bits((number as f32).to_bits() & !0x1fff).into()))
            }
            true => Some(scalar.encode_float(number)),
            false => {
                Some(integer.or((number.fract() == 0.0).then_some(number as i128))? as u64 & scalar.mask())
            }
        });
        bits.map_or_else(|| tokens.fault(format!("`{word}` is not a number of this data's type")), Ok)
    }

    /// The rest of the line, with where each number is. There is at least one.
    pub(super) fn values(
        &self,
        tokens: &mut Tokens<'_>,
    ) -> Result<Vec<(u64, std::ops::Range<usize>)>, Fault> {
        let mut values = Vec::new();
        while let Some(word) = tokens.on_line() {
            values.push((self.value(tokens, word, values.len())?, tokens.last.clone()));
        }
        if values.is_empty() { tokens.fault("expected numbers after this") } else { Ok(values) }
    }
}

/// The bits of one component.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Number(pub Scalar, pub u64);

impl Number {
    pub(super) fn as_integer(self) -> i128 {
        if self.0.is_signed() { self.0.sign_extend(self.1).into() } else { self.1.into() }
    }

    pub(super) fn as_float(self) -> f64 {
        if self.0.is_float() { self.0.decode_float(self.1) } else { self.as_integer() as f64 }
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            Scalar::F64 => write!(f, "{:?}", self.as_float()),
            Scalar::F32 | Scalar::F16 => write!(f, "{:?}", self.as_float() as f32),
            _ => write!(f, "{}", self.as_integer()),
        }
    }
}
