//! GLSL's view of types: their names, and which converts to which.
//!
//! A GLSL type is an IR type with its declared sign and no layout. An array whose size is not yet
//! known has [`Length::Runtime`].

use std::fmt::{self, Display};

use lanescope_ir::{ArrayType, Dim, ImageType, Length, Minifloat, NumericName, Scalar, Type};

use crate::dialect::Dialect;
use crate::extension::Extension::*;
use crate::gate::{Gate, NEVER, since};
use crate::special;

/// Shows a type as GLSL spells it.
pub struct Spelled<'a>(pub &'a Type);

impl Display for Spelled<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Type::Void => f.write_str("void"),
            Type::Scalar(_) | Type::Vector(..) | Type::Matrix { .. } => NumericName(self.0).fmt(f),
            Type::Array(_) => {
                Spelled(self.0.without_arrays()).fmt(f)?;
                let mut arrays = std::iter::successors(self.0.as_array(), |array| array.element.as_array());
                arrays.try_for_each(|array| match (&array.length, array.length.default_value()) {
                    (Length::Spec(_), Some(default)) => write!(f, "[specialized, {default} by default]"),
                    (_, Some(length)) => write!(f, "[{length}]"),
                    (_, None) => f.write_str("[]"),
                })
            }
            Type::Struct(structure) if structure.name.is_empty() => f.write_str("struct"),
            Type::Struct(structure) => f.write_str(&structure.name),
            Type::Opaque(_) => special::write(self.0, f),
            Type::Pointer(pointer) => Spelled(&pointer.pointee).fmt(f),
            Type::Sampler { compare } => f.write_str(if *compare { "samplerShadow" } else { "sampler" }),
            Type::SampledImage(image) => write_image("sampler", image, f),
            Type::Image(image) if image.dim == Dim::Subpass => write_image("subpassInput", image, f),
            Type::Image(image) => write_image(if image.storage { "image" } else { "texture" }, image, f),
        }
    }
}

pub(crate) const DIM_NAMES: [(Dim, &str); 7] = [
    (Dim::Rect, "2DRect"),
    (Dim::D1, "1D"),
    (Dim::D2, "2D"),
    (Dim::D3, "3D"),
    (Dim::Cube, "Cube"),
    (Dim::Buffer, "Buffer"),
    (Dim::Subpass, ""),
];

fn write_image(kind: &str, image: &ImageType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let dim = DIM_NAMES.iter().find(|(dim, _)| *dim == image.dim).map_or("", |(_, name)| name);
    write!(f, "{}{kind}{dim}", image.scalar.glsl_prefix())?;
    let suffixes = [(image.multisampled, "MS"), (image.arrayed, "Array"), (image.depth, "Shadow")];
    suffixes.iter().filter(|(present, _)| *present).try_for_each(|(_, suffix)| f.write_str(suffix))
}

const INT_TO_FLOAT: Gate = since(120, NEVER).or(&[EXT_shader_implicit_conversions]);
const INT_TO_UINT: Gate = since(400, NEVER).or(&[
    ARB_gpu_shader5,
    EXT_shader_implicit_conversions,
    EXT_shader_explicit_arithmetic_types_int32,
]);

/// Whether a value of one scalar type is implicitly converted to another.
pub(crate) fn scalar_converts(from: Scalar, to: Scalar, dialect: &Dialect) -> bool {
    match (from, to) {
        _ if from == to => true,
        _ if to.as_minifloat().is_some() => false,
        _ if from.as_minifloat() == Some(Minifloat::Ue8m0) => false,
        _ if from.as_minifloat().is_some() => to.is_float() && from.bits < to.bits,
        _ if from.is_bool() || to.is_bool() || (from.is_float() && to.is_int()) => false,
        (Scalar::S32 | Scalar::I32, Scalar::F32) => INT_TO_FLOAT.is_open(dialect),
        (Scalar::S32, Scalar::I32) => INT_TO_UINT.is_open(dialect),
        _ => from.bits < to.bits || (from.bits == to.bits && !to.is_signed()),
    }
}

/// Whether a value of one type can stand for another, as it is or implicitly converted.
pub(crate) fn converts(from: &Type, to: &Type, dialect: &Dialect) -> bool {
    match (from, to) {
        _ if from == to => true,
        _ if special::is_long_vector(from) => false,
        // A parameter has no format, and takes an image of any.
        (Type::Image(from), Type::Image(to)) => *from == ImageType { format: from.format, ..*to },
        (Type::Array(from), Type::Array(to)) if from.element.without_arrays().is_handle() => {
            from.length == to.length && converts(&from.element, &to.element, dialect)
        }
        _ => from.scalar().zip(to.scalar()).is_some_and(|(source, target)| {
            from.with_scalar(target) == *to && scalar_converts(source, target, dialect)
        }),
    }
}

/// The type that two operands are brought to.
pub(crate) fn common_scalar(left: Scalar, right: Scalar, dialect: &Dialect) -> Option<Scalar> {
    // An integer and a narrower float meet in the float of the integer's width.
    let mixed = (left.is_float() != right.is_float()).then(|| Scalar::float(left.bits.max(right.bits)));
    let takes_both =
        |to: &Scalar| scalar_converts(left, *to, dialect) && scalar_converts(right, *to, dialect);
    [left, right].into_iter().chain(mixed).find(takes_both)
}

/// Whether, for an argument of type `from`, a parameter of type `to` is a better match than `other`.
pub(crate) fn converts_better(from: Scalar, to: Scalar, other: Scalar) -> bool {
    let rank = |to: Scalar| match (from, to) {
        _ if from == to => 0,
        (Scalar::F32, Scalar::F64) => 1,
        _ if from.is_int() && from.bits < 32 && to == Scalar::S32 => 1,
        _ => 2,
    };
    let is_narrower = to.is_float() == other.is_float() && to.bits < other.bits;
    let stays_integer = from.bits != 32 && to.is_int() && other.is_float()
        || to.bits == 64 && to.is_int() && other.is_float();
    rank(to) < rank(other) || (rank(to) == rank(other) && (is_narrower || stays_integer))
}

/// How many scalars and handles a value holds. An array of unknown size counts as one element.
pub(crate) fn scalar_count(ty: &Type) -> u64 {
    match ty {
        Type::Array(array) => {
            scalar_count(&array.element).saturating_mul(array.length.default_value().unwrap_or(1).into())
        }
        Type::Struct(structure) => {
            structure.members.iter().map(|member| scalar_count(&member.ty)).fold(0, u64::saturating_add)
        }
        _ => ty.components().max(1) as u64,
    }
}

/// Whether it is a minifloat, or a vector or a cooperative matrix of them.
pub(crate) fn holds_minifloats(ty: &Type) -> bool {
    special::number_type(ty).and_then(Scalar::as_minifloat).is_some()
}

pub(crate) fn is_unsized_array(ty: &Type) -> bool {
    ty.as_array().is_some_and(|array| array.length == Length::Runtime)
}

pub(crate) fn contains_handle(ty: &Type) -> bool {
    ty.contains(&|part| {
        part.is_handle() || special::is_counter(part) || special::buffer_space(part).is_some()
    })
}

/// An array with another length in its outermost dimension.
pub(crate) fn with_length(ty: &Type, length: Length) -> Type {
    match ty.as_array() {
        Some(array) => Type::Array(ArrayType { length, ..array.clone() }.into()),
        None => ty.clone(),
    }
}

pub(crate) fn is_specialized_array(ty: &Type) -> bool {
    ty.as_array().is_some_and(|array| matches!(array.length, Length::Spec(_)))
}
