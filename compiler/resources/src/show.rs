//! Values as GLSL would spell them: `3`, `true`, `vec3(1.5, 2.0, 7.0)`.

use lanescope_ir::{Constant, NumericName, Scalar, ScalarKind, Type, public_name};

/// A limit on the length of a value's text, for one line of a report.
pub const BRIEF: usize = 160;

/// `read` gives the bits of the scalar that a path of indices leads to, unless they are undefined. `length` is that of
/// the run-time array, if the type has one. Arrays and structures are cut short once the text is `limit` bytes long.
pub fn show_value(
    ty: &Type,
    length: u64,
    limit: usize,
    read: &mut dyn FnMut(&[u32]) -> Option<u64>,
) -> String {
    let mut writer = Writer { text: String::new(), path: Vec::new(), length, limit, read };
    writer.value(ty);
    writer.text
}

struct Writer<'a> {
    text: String,
    path: Vec<u32>,
    length: u64,
    limit: usize,
    read: &'a mut dyn FnMut(&[u32]) -> Option<u64>,
}

impl Writer<'_> {
    fn value(&mut self, ty: &Type) {
        let (opening, count, closing) = match ty {
            &Type::Scalar(scalar) => return self.scalar(scalar),
            Type::Pointer(_) => return self.scalar(Scalar::ADDRESS),
            Type::Vector(..) | Type::Matrix { .. } => (format!("{}(", NumericName(ty)), ty.part_count(), ')'),
            Type::Struct(structure) => (format!("{}(", public_name(&structure.name)), ty.part_count(), ')'),
            Type::Array(array) => ("{".into(), array.length.default_value(), '}'),
            _ => return self.text.push_str(if ty.as_image().is_some() { "an image" } else { "opaque" }),
        };
        self.text.push_str(&opening);
        for index in 0..count.unwrap_or(self.length.try_into().unwrap_or(u32::MAX)) {
            self.text.push_str(if index == 0 { "" } else { ", " });
            let Some(part) = ty.part(index).filter(|_| self.text.len() < self.limit || ty.scalar().is_some())
            else {
                self.text.push_str("...");
                break;
            };
            self.path.push(index);
            self.value(&part);
            self.path.pop();
        }
        self.text.push(closing);
    }

    fn scalar(&mut self, scalar: Scalar) {
        self.text += &(self.read)(&self.path).map_or("undefined".into(), |bits| show_scalar(scalar, bits));
    }
}

fn show_scalar(scalar: Scalar, bits: u64) -> String {
    match scalar.kind {
        ScalarKind::Bool => (bits != 0).to_string(),
        ScalarKind::Int => bits.to_string(),
        ScalarKind::SignedInt => show_number(scalar, bits),
        ScalarKind::Address => format!("{bits:#x}"),
        ScalarKind::Float | ScalarKind::Minifloat(_) => match scalar.decode_float(bits) {
            value if !value.is_finite() || !scalar.is_float() => format!("{value:?}"),
            _ => show_number(scalar, bits),
        },
    }
}

/// A signed integer, or a float in the fewest digits that give its bits.
pub(crate) fn show_number(scalar: Scalar, bits: u64) -> String {
    if scalar.is_signed() {
        return scalar.sign_extend(bits).to_string();
    }
    // The text form has those digits, within the type's name for other widths.
    let text = Constant::splat(&Type::Scalar(scalar), bits).to_string();
    text.split(['(', ')']).nth(1).unwrap_or(&text).to_owned()
}
