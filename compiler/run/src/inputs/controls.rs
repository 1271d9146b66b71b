//! The uniforms that a person could set with a slider or a colour picker.

use lanescope_ir::layout::{Layouts, MatrixLayout, little_endian};
use lanescope_ir::{Module, Scalar, Type};
use lanescope_resources::Resources;

use super::{Input, mentions};

/// Of each array, and in all.
const MAX_ELEMENTS: u64 = 3;
const MAX_CONTROLS: usize = 96;

/// A scalar or a vector.
#[derive(Clone, Debug, PartialEq)]
pub struct Control {
    /// As `--set` takes it.
    pub path: String,
    pub is_float: bool,
    pub is_colour: bool,
    pub values: Vec<f64>,
}

/// With the values that the resources give them.
pub(crate) fn controls(stages: &[&Module], resources: &mut Resources) -> Vec<Control> {
    let mut found = Vec::new();
    for input in Input::all(stages).iter().filter(|input| !input.is_writable) {
        let Some(bytes) = input.slot.bytes(resources) else { continue };
        let is_anonymous = input.names.len() == 1 && input.ty.as_struct().is_some_and(|block| block.is_block);
        let path = if is_anonymous { "" } else { &input.names[0] };
        visit(&mut Layouts::default(), (path, &input.ty), bytes, &mut found);
    }
    found
}

fn visit(layouts: &mut Layouts, (path, ty): (&str, &Type), bytes: &[u8], found: &mut Vec<Control>) {
    let layout = layouts.of(ty);
    if let Some((scalar, count)) = ty.as_vector() {
        let (mut values, name) = (Vec::new(), path.rsplit('.').next().unwrap_or(path));
        layout.each_offset(MatrixLayout::default(), |offset, size| {
            values.extend(
                bytes
                    .get(offset as usize..offset as usize + size)
                    .map(|own| number(scalar, little_endian(own))),
            );
        });
        let words = ["color", "colour", "tint", "albedo", "diffuse", "specular", "ambient", "emissi"];
        if values.len() == usize::from(count)
            && found.len() < MAX_CONTROLS
            && found.iter().all(|it| it.path != path)
        {
            let is_colour = scalar.is_float() && count >= 3 && mentions(name, &words);
            found.push(Control { path: path.into(), is_float: scalar.is_float(), is_colour, values });
        }
        return;
    }
    let count = match ty {
        Type::Struct(structure) => structure.members.len() as u64,
        Type::Array(_) => MAX_ELEMENTS,
        _ => 0,
    };
    for index in 0..count {
        let Some(((offset, _), part)) =
            layout.part(MatrixLayout::default(), index).zip(ty.part(index as u32))
        else {
            break;
        };
        let path = match ty.as_struct().map(|structure| &structure.members[index as usize].name) {
            Some(member) if path.is_empty() => member.to_string(),
            Some(member) => format!("{path}.{member}"),
            None => format!("{path}[{index}]"),
        };
        if found.len() < MAX_CONTROLS {
            visit(layouts, (&path, &part), bytes.get(offset as usize..).unwrap_or_default(), found);
        }
    }
}

fn number(scalar: Scalar, bits: u64) -> f64 {
    match () {
        _ if scalar.is_fractional() => scalar.decode_float(bits),
        _ if scalar.is_signed() => scalar.sign_extend(bits) as f64,
        _ => bits as f64,
    }
}
