//! The words and literals that the printer and the parser must agree on.

use std::borrow::Cow;

use rspirv::grammar::INSTRUCTION_TABLE;

use crate::function::InstFlags;
use crate::hint::Hint;
use crate::immediate::AtomicOp;
use crate::types::{Dim, Scalar, ScalarKind, Space, Type};

pub(super) const SPACES: &[(Space, &str)] = &[
    (Space::Function, "function"),
    (Space::Private, "private"),
    (Space::Input, "input"),
    (Space::Output, "output"),
    (Space::Uniform, "uniform"),
    (Space::Storage, "storage"),
    (Space::PushConstant, "push_constant"),
    (Space::Shared, "shared"),
    (Space::Handle, "handle"),
    (Space::TileImage, "tile_image"),
    (Space::TileAttachment, "tile_attachment"),
    (Space::Counter, "counter"),
    (Space::Texel, "texel"),
    (Space::Physical, "physical"),
    (Space::TaskPayload, "task_payload"),
    (Space::RayPayload, "ray_payload"),
    (Space::IncomingRayPayload, "incoming_ray_payload"),
    (Space::HitAttribute, "hit_attribute"),
    (Space::HitObjectAttribute, "hit_object_attribute"),
    (Space::CallableData, "callable_data"),
    (Space::IncomingCallableData, "incoming_callable_data"),
    (Space::ShaderRecord, "shader_record"),
    (Space::Global, "global"),
    (Space::Constant, "constant"),
    (Space::Generic, "generic"),
];

pub(super) const DIMS: &[(Dim, &str)] = &[
    (Dim::D1, "1d"),
    (Dim::D2, "2d"),
    (Dim::D3, "3d"),
    (Dim::Cube, "cube"),
    (Dim::Rect, "rect"),
    (Dim::Buffer, "buffer"),
    (Dim::Subpass, "subpass"),
];

pub(super) const FLAGS: &[(InstFlags, &str)] = &[
    (InstFlags::PRECISE, "precise"),
    (InstFlags::NON_UNIFORM, "nonuniform"),
    (InstFlags::RELAXED, "relaxed"),
    (InstFlags::RELAXED_SIGNED, "relaxed_signed"),
];

/// A branch has `flatten` for the first.
pub(super) const HINTS: &[(Hint, &str)] = &[
    (Hint::Expand, "unroll"),
    (Hint::Expand, "flatten"),
    (Hint::Keep, "keep"),
    (Hint::DependencyInfinite, "dependency_infinite"),
    (Hint::DependencyLength, "dependency_length"),
    (Hint::MinIterations, "min_iterations"),
    (Hint::MaxIterations, "max_iterations"),
    (Hint::IterationMultiple, "iteration_multiple"),
    (Hint::PeelCount, "peel_count"),
    (Hint::PartialCount, "partial_count"),
];

/// Stands among decorations, though SPIR-V has no such one.
pub(super) const NON_TEMPORAL: &str = "NonTemporal";

/// An update goes by the name of its operator.
pub(super) const ATOMICS: &[(AtomicOp, &str)] = &[
    (AtomicOp::Load, "load"),
    (AtomicOp::Store, "store"),
    (AtomicOp::Exchange, "exchange"),
    (AtomicOp::CompareExchange, "compare_exchange"),
];

pub(super) const COMPONENTS: &str = "xyzw";

/// Words that mean something else where a structure's name could stand.
const RESERVED: &[&str] =
    &["void", "image", "sampled", "sampler", "opaque", "true", "false", "inf", "nan", "undef", "zero"];

pub(super) fn word_for<T: PartialEq>(table: &[(T, &'static str)], key: &T) -> &'static str {
    table.iter().find(|row| row.0 == *key).map_or("", |row| row.1)
}

pub(super) fn meaning_of<T: Copy>(table: &[(T, &str)], word: &str) -> Option<T> {
    table.iter().find(|row| row.1 == word).map(|row| row.0)
}

/// A core opcode of SPIR-V by its name, or else by its number.
pub(super) fn spirv_opcode(opcode: u32) -> String {
    rspirv::spirv::Op::from_u32(opcode).map_or_else(|| opcode.to_string(), |op| format!("{op:?}"))
}

pub(super) fn parse_spirv_opcode(word: &str) -> Option<u32> {
    let by_name = || INSTRUCTION_TABLE.iter().find(|row| row.opname == word).map(|row| row.opcode as u32);
    word.parse().ok().or_else(by_name)
}

pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_word_char)
}

pub(super) fn is_reserved(word: &str) -> bool {
    RESERVED.contains(&word) || numeric_type(word).is_some() || matrix_shape(word).is_some()
}

pub(super) fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => c.escape_unicode().to_string(),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

pub(super) fn identifier(name: &str) -> Cow<'_, str> {
    if is_identifier(name) { name.into() } else { quoted(name).into() }
}

/// The name of a function or a global, which is unique already and may have dots.
pub(super) fn symbol(name: &str) -> Cow<'_, str> {
    let mut parts = name.split('.');
    let is_plain = parts.next().is_some_and(is_identifier)
        && parts.all(|part| !part.is_empty() && part.chars().all(is_word_char));
    if is_plain { name.into() } else { quoted(name).into() }
}

pub(super) fn scalar_name(scalar: Scalar) -> String {
    match scalar.kind {
        ScalarKind::Bool => "bool".into(),
        ScalarKind::Int => format!("i{}", scalar.bits),
        ScalarKind::SignedInt => format!("s{}", scalar.bits),
        ScalarKind::Float => format!("f{}", scalar.bits),
        ScalarKind::Address => "address".into(),
        ScalarKind::Minifloat(format) => format.name().into(),
    }
}

/// `f32`, `i16x4` and the like.
pub(super) fn numeric_type(word: &str) -> Option<Type> {
    let (scalar, count) = match word.rsplit_once('x').filter(|(scalar, _)| *scalar != "m") {
        Some((scalar, count)) => (scalar, count.parse().ok().filter(|count| (2..=16).contains(count))?),
        None => (word, 1),
    };
    let scalar = match scalar.split_at_checked(1)? {
        ("b", "ool") => Scalar::BOOL,
        ("a", "ddress") => Scalar::ADDRESS,
        ("i", bits @ ("8" | "16" | "32" | "64")) => Scalar::int(bits.parse().ok()?),
        ("s", bits @ ("8" | "16" | "32" | "64")) => Scalar::signed(bits.parse().ok()?),
        ("f", bits @ ("16" | "32" | "64")) => Scalar::float(bits.parse().ok()?),
        _ => Scalar::minifloat(crate::Minifloat::ALL.into_iter().find(|format| format.name() == scalar)?),
    };
    Some(Type::vector(scalar, count))
}

/// The columns and rows of `mat4x3` and the like.
pub(super) fn matrix_shape(word: &str) -> Option<(u8, u8)> {
    match *word.strip_prefix("mat")?.as_bytes() {
        [columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4'] => Some((columns - b'0', rows - b'0')),
        _ => None,
    }
}

/// The type of a literal that nothing else gives a type to.
pub(super) fn default_scalar(literal: &str) -> Scalar {
    match literal.trim_start_matches('-') {
        "true" | "false" => Scalar::BOOL,
        digits if digits.starts_with("0x") || digits.bytes().all(|c| c.is_ascii_digit()) => Scalar::I32,
        _ => Scalar::F32,
    }
}

/// The shortest literal that reads back as these bits.
pub(super) fn literal(scalar: Scalar, bits: u64) -> String {
    if scalar.is_bool() {
        return (bits != 0).to_string();
    }
    if !scalar.is_fractional() {
        // Larger numbers are mostly masks and hashes.
        return match scalar.sign_extend(bits) {
            small @ -1_000_000..=1_000_000 => small.to_string(),
            _ => format!("{bits:#x}"),
        };
    }
    let value = scalar.decode_float(bits);
    match scalar.bits {
        _ if value.is_nan() && bits == scalar.encode_float(value) => "nan".into(),
        _ if value.is_nan() => format!("nan:{bits:#x}"),
        16 => {
            let mut roundings = (0..5).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
            format!("{:?}", roundings.find(|&short| scalar.encode_float(short) == bits).unwrap_or(value))
        }
        32 => format!("{:?}", value as f32),
        _ => format!("{value:?}"),
    }
}

pub(super) fn parse_literal(scalar: Scalar, text: &str) -> Option<u64> {
    if scalar.is_bool() {
        return text.parse::<bool>().ok().map(u64::from);
    }
    if !scalar.is_fractional() {
        return match text.strip_prefix('-') {
            Some(magnitude) => Some(parse_unsigned(magnitude)?)
                .filter(|&magnitude| magnitude <= 1 << (scalar.bits - 1))
                .map(|magnitude| magnitude.wrapping_neg() & scalar.mask()),
            None => parse_unsigned(text).filter(|&value| value <= scalar.mask()),
        };
    }
    if let Some(bits) = text.strip_prefix("nan:") {
        return parse_unsigned(bits)
            .filter(|&bits| bits <= scalar.mask() && scalar.decode_float(bits).is_nan());
    }
    // Going through `f64` would round twice.
    let value = if scalar.bits == 32 { text.parse::<f32>().ok()?.into() } else { text.parse().ok()? };
    Some(scalar.encode_float(value))
}

pub(super) fn parse_unsigned(text: &str) -> Option<u64> {
    text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16)).ok()
}
