//! A kernel's arguments, as the command line spells them.

use lanescope_driver::parse_scalar;
use lanescope_ir::{Constant, Decorations, Length, Member, Module, Scalar, StructType, Type};
use lanescope_resources::{Argument, Binding};

/// `None` for what names a buffer.
pub fn parse_argument(text: &str) -> Result<Option<Argument>, String> {
    let (kind, values) = text.split_once(':').unwrap_or((text, ""));
    let scalar = match kind.split_at_checked(1).map(|(letter, bits)| (letter, bits.parse())) {
        _ if text == "null" => return Ok(Some(Argument::Null)),
        _ if kind == text => return Ok(None),
        _ if kind == "local" => {
            return values
                .parse()
                .map(|size| Some(Argument::Local(size)))
                .map_err(|_| format!("`{text}` needs a number of bytes"));
        }
        Some(("i" | "u", Ok(bits @ (8 | 16 | 32 | 64)))) => Scalar::int(bits),
        Some(("f", Ok(bits @ (16 | 32 | 64)))) => Scalar::float(bits),
        _ => return Ok(None),
    };
    let components: Option<Vec<_>> =
        values.split(',').map(|value| parse_scalar(value.trim(), scalar)).collect();
    let components = components.filter(|components| components.len() <= 16);
    let components =
        components.ok_or_else(|| format!("`{text}` needs one to 16 numbers that fit `{kind}`"))?;
    Ok(Some(Argument::Value(Constant::from_components(
        &Type::vector(scalar, components.len() as u8),
        components,
    ))))
}

/// Each buffer that a kernel takes, as a block that holds an array of what it points to.
pub(super) fn buffer_blocks(module: &Module) -> impl Iterator<Item = (Binding, Type)> {
    module.entry_points.iter().flat_map(|entry| module.functions.get(&entry.function)).flat_map(|func| {
        (0..).zip(&func.body.params).filter_map(|(index, &param)| {
            let ty = Type::array(func.ty(param).as_pointer()?.pointee.clone(), Length::Runtime);
            let name = func[param].name.clone().unwrap_or_else(|| format!("arg{index}").into());
            let members = vec![Member { name: name.clone(), ty, decorations: Decorations::default() }];
            Some((
                Binding::argument(index),
                Type::Struct(StructType { name, members, is_block: true }.into()),
            ))
        })
    })
}
