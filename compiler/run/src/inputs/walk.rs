//! The scalars of a value that lies among bytes.

use lanescope_ir::layout::{Layouts, MatrixLayout, scalar_size};
use lanescope_ir::{Scalar, Type};

/// A part of a value in memory.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    /// Of the variable or the member that it is, or is an element of.
    pub name: &'a str,
    /// Of the structure or the block that it is a member of.
    pub within: &'a str,
    pub ty: &'a Type,
    pub start: u64,
    pub matrix: MatrixLayout,
    /// Which element it is in of the outermost array around it.
    pub element: Option<u64>,
}

impl<'a> Place<'a> {
    pub(crate) fn whole(name: &'a str, ty: &'a Type) -> Place<'a> {
        Place { name, within: "", ty, start: 0, matrix: MatrixLayout::default(), element: None }
    }
}

/// Visits each scalar, with the scalar, vector or matrix that holds it, its number there and its offset. A run-time
/// array has the elements that lie within `size` bytes.
pub(crate) fn each_scalar(
    layouts: &mut Layouts,
    place: Place<'_>,
    size: u64,
    visit: &mut dyn FnMut(Place<'_>, usize, u64),
) {
    let layout = layouts.of(place.ty);
    match place.ty {
        Type::Struct(structure) => {
            for (member, field) in structure.members.iter().zip(layout.fields()) {
                let start = place.start + field.offset;
                let part = Place {
                    name: &member.name,
                    within: place.name,
                    ty: &member.ty,
                    start,
                    matrix: field.matrix,
                    ..place
                };
                each_scalar(layouts, part, size, visit);
            }
        }
        Type::Array(array) => {
            let Some((count, stride @ 1..)) = layout.elements(place.matrix) else { return };
            let is_open = count == u64::MAX;
            for n in 0..if is_open { size.saturating_sub(place.start) / stride } else { count } {
                let element = place.element.or(Some(n));
                let part = Place { ty: &array.element, start: place.start + n * stride, element, ..place };
                each_scalar(layouts, part, size, visit);
            }
        }
        _ => {
            let mut components = 0..;
            layout.each_offset(place.matrix, |at, _| {
                visit(place, components.next().unwrap_or(0), place.start + at)
            });
        }
    }
}

/// Writes nothing beyond the bytes.
pub(crate) fn put(bytes: &mut [u8], at: u64, scalar: Scalar, bits: u64) {
    let size = scalar_size(scalar) as usize;
    if let Some(place) = bytes.get_mut(at as usize..at as usize + size) {
        place.copy_from_slice(&bits.to_le_bytes()[..size]);
    }
}

/// The bits of the nearest value of a type.
pub(crate) fn encode(scalar: Scalar, value: f64) -> u64 {
    match scalar {
        _ if scalar.is_fractional() => scalar.encode_float(value),
        _ if scalar.is_bool() => u64::from(value != 0.0),
        _ => value as i128 as u64 & scalar.mask(),
    }
}

pub(crate) fn mentions(name: &str, words: &[&str]) -> bool {
    words.iter().any(|word| name.to_ascii_lowercase().contains(word))
}
