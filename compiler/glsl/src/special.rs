//! The types that extensions add, as the checker holds them.
//!
//! Most are opaque types of the IR. A buffer reference, an atomic counter and a subroutine uniform are plain
//! numbers in memory, and yet types apart, so each is a structure of one member, of a type that no code can declare.

use std::fmt;

use lanescope_ir::{
    Constant, Decorations, Member, Name, OpaqueType, Scalar, Space, StructType, Type, TypeOperand,
};
use rspirv::spirv::Op as Spv;

use crate::types::Spelled;

/// What tells the three kinds of structure apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wrapped {
    Reference,
    Counter,
    Subroutine,
}

impl Wrapped {
    fn of(ty: &Type) -> Option<Wrapped> {
        let [only] = &ty.as_struct()?.members[..] else { return None };
        match &only.ty {
            Type::Pointer(to) if to.space == Space::Counter => Some(Wrapped::Counter),
            Type::Pointer(_) => Some(Wrapped::Subroutine),
            inner => (*inner == Type::ADDRESS).then_some(Wrapped::Reference),
        }
    }

    /// Only a reference reaches the IR in this form. The other two are replaced by what they point to.
    fn named(self, name: Name) -> Type {
        let (member, ty) = match self {
            Wrapped::Reference => ("address", Type::ADDRESS),
            Wrapped::Counter => ("count", Type::pointer(Space::Counter, Type::I32)),
            Wrapped::Subroutine => ("index", Type::pointer(Space::Handle, Type::I32)),
        };
        let members = vec![Member { name: member.into(), ty, decorations: Decorations::default() }];
        Type::Struct(StructType { name, members, is_block: false }.into())
    }
}

/// A reference to the block of this name.
pub(crate) fn reference(block: Name) -> Type {
    Wrapped::Reference.named(block)
}

pub(crate) fn is_reference(ty: &Type) -> bool {
    Wrapped::of(ty) == Some(Wrapped::Reference)
}

pub(crate) fn counter() -> Type {
    Wrapped::Counter.named("atomic_uint".into())
}

pub(crate) fn is_counter(ty: &Type) -> bool {
    Wrapped::of(ty) == Some(Wrapped::Counter)
}

/// A choice among the functions of this subroutine type.
pub(crate) fn subroutine(ty: Name) -> Type {
    Wrapped::Subroutine.named(ty)
}

pub(crate) fn as_subroutine(ty: &Type) -> Option<&Name> {
    ty.as_struct().filter(|_| Wrapped::of(ty) == Some(Wrapped::Subroutine)).map(|wrapper| &wrapper.name)
}

/// Whether it is one of those structures, whose member is not the code's to name.
pub(crate) fn is_wrapper(ty: &Type) -> bool {
    Wrapped::of(ty).is_some()
}

pub(crate) fn opaque(opcode: u32, operands: Vec<TypeOperand>) -> Type {
    let is_handle = opcode == Spv::TypeAccelerationStructureKHR as u32;
    Type::Opaque(OpaqueType { opcode, operands, is_handle }.into())
}

fn as_opaque(ty: &Type) -> Option<(Spv, &[TypeOperand])> {
    let Type::Opaque(opaque) = ty else { return None };
    Some((Spv::from_u32(opaque.opcode)?, &opaque.operands))
}

pub(crate) fn is(ty: &Type, opcode: Spv) -> bool {
    as_opaque(ty).is_some_and(|(own, _)| own == opcode)
}

/// Whether it is an object that cannot be copied, and so is always passed by reference.
pub(crate) fn is_stateful(ty: &Type) -> bool {
    matches!(
        as_opaque(ty.without_arrays()),
        Some((Spv::TypeRayQueryKHR | Spv::TypeHitObjectEXT | Spv::TypeHitObjectNV, _))
    )
}

/// Whether it is an opaque value, which no memory but an invocation's own can hold.
pub(crate) fn is_invocation_only(ty: &Type) -> bool {
    matches!(ty, Type::Opaque(opaque) if !opaque.is_handle)
}

/// The constants among an opaque type's operands.
pub(crate) fn constants(ty: &Type) -> Vec<&Constant> {
    let operands = as_opaque(ty).map_or(&[][..], |(_, operands)| operands);
    operands
        .iter()
        .filter_map(|operand| if let TypeOperand::Constant(value) = operand { Some(value) } else { None })
        .collect()
}

/// A cooperative matrix.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<'a> {
    pub scalar: Scalar,
    /// Of NVIDIA's first extension, which has no uses.
    pub is_old: bool,
    pub scope: &'a Constant,
    pub rows: &'a Constant,
    pub columns: &'a Constant,
    pub usage: Option<&'a Constant>,
}

impl<'a> Matrix<'a> {
    pub(crate) const A: u64 = 0;
    pub(crate) const B: u64 = 1;
    pub(crate) const ACCUMULATOR: u64 = 2;

    pub(crate) fn of(ty: &'a Type) -> Option<Matrix<'a>> {
        let is_old = is(ty, Spv::TypeCooperativeMatrixNV);
        let scalar = ty.element().filter(|_| is_old || is(ty, Spv::TypeCooperativeMatrixKHR))?.scalar()?;
        let [scope, rows, columns, ref usage @ ..] = constants(ty)[..] else { return None };
        Some(Matrix { scalar, is_old, scope, rows, columns, usage: usage.first().copied() })
    }

    pub(crate) fn is_for(self, usage: u64) -> bool {
        self.usage.is_none_or(|own| own.default_value().as_uint() == Some(usage))
    }

    pub(crate) fn has_shape_of(self, other: Matrix<'_>) -> bool {
        self.is_old == other.is_old
            && may_be_equal(self.scope, other.scope)
            && may_be_equal(self.rows, other.rows)
            && may_be_equal(self.columns, other.columns)
    }
}

/// Only specialization can tell whether two sizes that depend on it agree.
pub(crate) fn may_be_equal(one: &Constant, other: &Constant) -> bool {
    one == other || !one.is_known() || !other.is_known()
}

/// As GLSL spells an opaque type.
pub(crate) fn write(ty: &Type, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let Some((opcode, operands)) = as_opaque(ty) else { return f.write_str("spirv_type(...)") };
    let name = match opcode {
        Spv::TypeAccelerationStructureKHR => "accelerationStructureEXT",
        Spv::TypeRayQueryKHR => "rayQueryEXT",
        Spv::TypeHitObjectEXT => "hitObjectEXT",
        Spv::TypeHitObjectNV => "hitObjectNV",
        Spv::TypeCooperativeMatrixKHR => "coopmat",
        Spv::TypeCooperativeMatrixNV => "coopmatNV",
        Spv::TypeTensorLayoutNV => "tensorLayoutNV",
        Spv::TypeTensorViewNV => "tensorViewNV",
        _ => return write!(f, "spirv_type(id = {})", opcode as u32),
    };
    let spell = |operand: &TypeOperand| match operand {
        TypeOperand::Type(ty) => Spelled(ty).to_string(),
        TypeOperand::Literal(word) => word.to_string(),
        TypeOperand::Constant(value) => {
            value.as_uint().map_or("specialized".into(), |value| value.to_string())
        }
    };
    match operands {
        [] => f.write_str(name),
        _ => write!(f, "{name}<{}>", operands.iter().map(spell).collect::<Vec<_>>().join(", ")),
    }
}
