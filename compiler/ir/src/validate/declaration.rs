//! The rules for types, constants and globals.

use std::sync::Arc;

use rspirv::spirv::Decoration;
use rustc_hash::FxHashSet;

use super::{Check, require};
use crate::constant::{Constant, ConstantData, SpecKind};
use crate::function::Global;
use crate::types::{Dim, ImageType, Length, Scalar, ScalarKind, Space, StructType, Type, TypeOperand};

/// Remembers the structures that passed, with and without a layout, since types share them.
#[derive(Default)]
pub(super) struct Types(FxHashSet<(*const StructType, bool)>);

impl Types {
    pub(super) fn value(&mut self, ty: &Type) -> Check {
        match ty {
            // A pointer comes from a variable, a global or a parameter, whose type is checked there.
            Type::Pointer(_) => Ok(()),
            _ if ty.is_handle() => handle(ty),
            _ => {
                require(*ty == ty.signless(), "the integers of a value are signless")?;
                self.data(ty, false)
            }
        }
    }

    /// A value that can be stored, selected, returned and passed by a jump.
    pub(super) fn plain_value(&mut self, ty: &Type) -> Check {
        require(
            !ty.is_handle() && ty.as_pointer().is_none(),
            "pointers and handles cannot pass through constructs or be returned",
        )?;
        self.value(ty)
    }

    /// The type of a parameter or a `variable`.
    pub(super) fn parameter(&mut self, ty: &Type) -> Check {
        match ty.as_pointer() {
            Some(to) if to.space.holds_handles() => self.descriptors(&to.pointee, Self::uniform),
            Some(to) if to.space.has_layout() => self.open_ended(&to.pointee),
            Some(to) => self.data(&to.pointee, false),
            None => self.value(ty),
        }
    }

    pub(super) fn global(&mut self, global: &Global) -> Check {
        self.variable(global).map_err(|rule| format!("`{}`: {rule}", global.name))
    }

    fn variable(&mut self, global: &Global) -> Check {
        match global.space {
            Space::Function | Space::Texel | Space::Physical | Space::Generic => {
                return Err("no global lives in that space".into());
            }
            space if space.holds_handles() => self.descriptors(&global.ty, Self::uniform)?,
            Space::Uniform | Space::Storage => self.descriptors(&global.ty, Self::buffer)?,
            Space::PushConstant | Space::ShaderRecord => self.buffer(&global.ty)?,
            _ => self.data(&global.ty, false)?,
        }
        let Some(initializer) = &global.initializer else { return Ok(()) };
        require(
            matches!(
                global.space,
                Space::Private
                    | Space::Output
                    | Space::Shared
                    | Space::Handle
                    | Space::Global
                    | Space::Constant
            ),
            "a variable in that space has no initializer",
        )?;
        require(*initializer.ty() == global.ty.signless(), "the initializer has another type")?;
        constant(initializer)
    }

    /// One descriptor, or arrays of them, of which the outermost may have no length.
    fn descriptors(&mut self, mut ty: &Type, check: fn(&mut Self, &Type) -> Check) -> Check {
        let mut is_outermost = true;
        while let Type::Array(array) = ty {
            if !(is_outermost && array.length == Length::Runtime) {
                length(&array.length)?;
            }
            (ty, is_outermost) = (&array.element, false);
        }
        check(self, ty)
    }

    /// A descriptor, or in OpenGL any mixture of samplers and data.
    fn uniform(&mut self, ty: &Type) -> Check {
        match ty {
            Type::Struct(structure) if ty.contains(&Type::is_handle) => {
                structure.members.iter().try_for_each(|member| self.descriptors(&member.ty, Self::uniform))
            }
            _ if ty.is_handle() => handle(ty),
            _ => self.data(ty, false),
        }
    }

    fn buffer(&mut self, ty: &Type) -> Check {
        require(ty.as_struct().is_some_and(|block| block.is_block), "a buffer's type is a block")?;
        self.open_ended(ty)
    }

    /// Laid-out data that may end in a run-time array.
    fn open_ended(&mut self, ty: &Type) -> Check {
        match ty {
            Type::Array(array) if array.length == Length::Runtime => {
                require(array.stride.is_some(), "an array in a buffer needs a stride")?;
                self.data(&array.element, true)
            }
            Type::Struct(block) => {
                member_layouts(block)?;
                let Some((last, rest)) = block.members.split_last() else { return Ok(()) };
                rest.iter().try_for_each(|member| self.data(&member.ty, true))?;
                if last.ty.as_array().is_some() {
                    self.open_ended(&last.ty)
                } else {
                    self.data(&last.ty, true)
                }
            }
            _ => self.data(ty, true),
        }
    }

    fn data(&mut self, ty: &Type, laid_out: bool) -> Check {
        if let Some(component) = ty.scalar() {
            scalar(component)?;
            require(!(laid_out && component.is_bool()), "a buffer cannot hold booleans")?;
        }
        match ty {
            Type::Scalar(_) => Ok(()),
            Type::Vector(Scalar::ADDRESS, _) => Err("a vector cannot hold addresses".into()),
            Type::Vector(_, count) => require((2..=16).contains(count), "a vector has 2 to 16 components"),
            Type::Matrix { scalar, columns, rows } => require(
                scalar.is_float() && (2..=4).contains(columns) && (2..=4).contains(rows),
                "a matrix has 2 to 4 columns of 2 to 4 floats",
            ),
            Type::Array(array) => {
                length(&array.length)?;
                require(!laid_out || array.stride.is_some(), "an array in a buffer needs a stride")?;
                self.data(&array.element, laid_out)
            }
            Type::Struct(structure) if self.0.insert((Arc::as_ptr(structure), laid_out)) => {
                if laid_out {
                    member_layouts(structure)?;
                }
                structure.members.iter().try_for_each(|member| self.data(&member.ty, laid_out))
            }
            Type::Struct(_) => Ok(()),
            Type::Opaque(opaque) if !opaque.is_handle => {
                opaque.operands.iter().try_for_each(|operand| match operand {
                    TypeOperand::Type(ty) => self.data(ty, false),
                    TypeOperand::Constant(value) => constant(value),
                    TypeOperand::Literal(_) => Ok(()),
                })
            }
            _ => Err("expected data, not void, a pointer, an image or a sampler".into()),
        }
    }
}

fn member_layouts(structure: &StructType) -> Check {
    for member in &structure.members {
        let is_matrix = matches!(member.ty.without_arrays(), Type::Matrix { .. });
        for (needed, kind) in [(true, Decoration::Offset), (is_matrix, Decoration::MatrixStride)] {
            if needed && member.decorations.get(kind).is_none() {
                return Err(format!("the member `{}` is in a buffer, so it needs `{kind:?}`", member.name));
            }
        }
    }
    Ok(())
}

fn scalar(scalar: Scalar) -> Check {
    let widths: &[u8] = match scalar.kind {
        ScalarKind::Bool => &[1],
        ScalarKind::Int | ScalarKind::SignedInt => &[8, 16, 32, 64],
        ScalarKind::Float => &[16, 32, 64],
        ScalarKind::Address => &[64],
        ScalarKind::Minifloat(format) => &[format.bits()],
    };
    require(widths.contains(&scalar.bits), "no scalar has that width")
}

fn length(length: &Length) -> Check {
    require(*length != Length::Runtime, "only the end of a buffer or an array of descriptors has no length")?;
    if let Length::Spec(constant) = length {
        require(*constant.ty() == Type::I32 && constant.as_spec().is_some(), "a length is a 32-bit integer")?;
    }
    require(length.default_value().is_some_and(|count| count > 0), "an array has at least one element")
}

fn handle(ty: &Type) -> Check {
    require(ty.is_handle(), "expected an image or a sampler")?;
    let Some(ImageType { scalar: texel, dim, storage, multisampled, .. }) = ty.as_image() else {
        return Ok(());
    };
    scalar(texel)?;
    require(texel.is_int() || texel.is_float(), "an image holds integers or floats")?;
    require(!(storage && matches!(ty, Type::SampledImage(_))), "a storage image has no sampler")?;
    require(storage || dim != Dim::Subpass, "a subpass input is a storage image")?;
    require(!multisampled || matches!(dim, Dim::D2 | Dim::Subpass), "a multisampled image has two dimensions")
}

/// Checks a constant's contents against its type.
pub(super) fn constant(constant: &Constant) -> Check {
    let ty = constant.ty();
    let fits = match constant.data() {
        ConstantData::Components(components) => components.len() == ty.components(),
        ConstantData::Parts(parts) => {
            parts.iter().try_for_each(self::constant)?;
            let is_part = |(n, part): (u32, &Constant)| {
                part.is_known() && ty.part(n).is_some_and(|ty| ty.signless() == *part.ty())
            };
            let count = ty.part_count().or_else(|| ty.as_array()?.length.default_value());
            count == Some(parts.len() as u32) && (0..).zip(parts.iter()).all(is_part)
        }
        ConstantData::Zero => matches!(ty, Type::Array(_) | Type::Struct(_) | Type::Opaque(_)),
        ConstantData::Undefined => !ty.is_handle() && ty.as_pointer().is_none(),
        ConstantData::Spec(spec) => match spec.kind {
            SpecKind::Input { .. } => matches!(ty, Type::Scalar(_)) && spec.default.is_known(),
            SpecKind::Derived { .. } => spec.default.is_known(),
        },
    };
    require(fits, "a constant does not fit its type")
}
