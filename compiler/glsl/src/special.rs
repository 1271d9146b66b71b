//! The types that extensions add, as the checker holds them.
//!
//! Most are opaque types of the IR. A buffer reference, an atomic counter and a subroutine uniform are plain
//! numbers in memory, a `buffer_type` is a descriptor, and yet they are types apart, so each is a structure of one member, of a type that no code can declare.

use std::fmt;

use lanescope_ir::{
    Constant, Decorations, Member, Name, OpaqueType, Scalar, Space, StructType, Type, TypeOperand,
};
use rspirv::spirv::Op as Spv;

use crate::types::Spelled;

/// What tells the kinds of structure apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Wrapped {
    Reference,
    Counter,
    Subroutine,
    /// A `buffer_type` of this space.
    Buffer(Space),
}

impl Wrapped {
    fn of(ty: &Type) -> Option<Wrapped> {
        let [only] = &ty.as_struct()?.members[..] else { return None };
        match &only.ty {
            Type::Pointer(to) if to.space == Space::Counter => Some(Wrapped::Counter),
            Type::Pointer(to) if to.space == Space::Handle => Some(Wrapped::Subroutine),
            Type::Pointer(to) => Some(Wrapped::Buffer(to.space)),
            inner => (*inner == Type::ADDRESS).then_some(Wrapped::Reference),
        }
    }

    /// Only a reference reaches the IR in this form. The others are replaced by what they point to.
    fn named(self, name: Name) -> Type {
        let (member, ty) = match self {
            Wrapped::Reference => ("address", Type::ADDRESS),
            Wrapped::Counter => ("count", Type::pointer(Space::Counter, Type::I32)),
            Wrapped::Subroutine => ("index", Type::pointer(Space::Handle, Type::I32)),
            Wrapped::Buffer(space) => ("descriptor", Type::pointer(space, Type::I32)),
        };
        let members = vec![Member { name: member.into(), ty, decorations: Decorations::default() }];
        Type::Struct(StructType { name, members, is_block: false }.into())
    }
}

/// A reference to the block of this name, or in any other space than that of addresses its descriptor.
pub(crate) fn reference(block: Name, space: Space) -> Type {
    if space == Space::Physical { Wrapped::Reference } else { Wrapped::Buffer(space) }.named(block)
}

/// The space of the buffer that a `buffer_type` describes.
pub(crate) fn buffer_space(ty: &Type) -> Option<Space> {
    if let Wrapped::Buffer(space) = Wrapped::of(ty)? { Some(space) } else { None }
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
    let handles = [Spv::TypeAccelerationStructureKHR, Spv::TypeTensorARM];
    let is_handle = handles.iter().any(|&handle| handle as u32 == opcode);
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
    matches!(ty, Type::Opaque(opaque) if !opaque.is_handle) && !is(ty, Spv::TypeVector)
}

/// `attachmentEXT` and its kind.
pub(crate) fn attachment(texel: Scalar) -> Type {
    let shape = [rspirv::spirv::Dim::DimTileImageDataEXT as u32, 0, 0, 0, 2, 0].map(TypeOperand::Literal);
    let operands = [TypeOperand::Type(Type::Scalar(texel))].into_iter().chain(shape).collect();
    Type::Opaque(OpaqueType { opcode: Spv::TypeImage as u32, operands, is_handle: true }.into())
}

/// The type of what a tensor or an attachment holds, if it is a handle with this opcode.
pub(crate) fn held_scalar(ty: &Type, opcode: Spv) -> Option<Scalar> {
    match as_opaque(ty)? {
        (own, [TypeOperand::Type(held), ..]) if own == opcode && ty.is_handle() => held.scalar(),
        _ => None,
    }
}

/// A `coopvecNV`, or a `vector` that the IR's own vectors cannot be: one of 1 or more than 16 components, or of a
/// length that can be specialized.
#[derive(Clone, Copy)]
pub(crate) struct LongVector<'a> {
    pub scalar: Scalar,
    pub length: &'a Constant,
    pub is_cooperative: bool,
}

impl<'a> LongVector<'a> {
    /// The length of the ordinary vector that stands for one while operators and overloads are typed.
    const MODEL_LENGTH: u8 = u8::MAX;

    pub(crate) fn of(ty: &'a Type) -> Option<LongVector<'a>> {
        let Type::Opaque(opaque) = ty else { return None };
        let (scalar, length) = opaque.as_vector()?;
        Some(LongVector { scalar, length, is_cooperative: is(ty, Spv::TypeVectorIdEXT) })
    }

    /// The first among some types, if all that there are have its kind and length.
    pub(crate) fn among(types: &[&'a Type]) -> Option<LongVector<'a>> {
        let mut all = types.iter().copied().filter_map(LongVector::of);
        let first = all.next()?;
        all.all(|it| (it.length, it.is_cooperative) == (first.length, first.is_cooperative)).then_some(first)
    }

    pub(crate) fn ty(self) -> Type {
        let opcode = match self.length.as_uint() {
            _ if self.is_cooperative => Spv::TypeVectorIdEXT,
            Some(count @ 2..=16) => return Type::Vector(self.scalar, count as u8),
            _ => Spv::TypeVector,
        };
        let operands =
            [TypeOperand::Type(Type::Scalar(self.scalar)), TypeOperand::Constant(self.length.clone())];
        opaque(opcode as u32, operands.into())
    }

    pub(crate) fn model(ty: &Type) -> Type {
        LongVector::of(ty).map_or_else(|| ty.clone(), |it| Type::Vector(it.scalar, Self::MODEL_LENGTH))
    }

    /// Undoes [`LongVector::model`].
    pub(crate) fn in_place_of(self, model: &Type) -> Type {
        match *model {
            Type::Vector(scalar, Self::MODEL_LENGTH) => LongVector { scalar, ..self }.ty(),
            _ => model.clone(),
        }
    }
}

/// Whether it is a vector that only `vector<...>` or `coopvecNV<...>` can spell.
pub(crate) fn is_long_vector(ty: &Type) -> bool {
    matches!(ty, Type::Vector(_, 5..)) || LongVector::of(ty).is_some()
}

/// The type of the numbers in a scalar, or in a vector or a matrix of any kind.
pub(crate) fn number_type(ty: &Type) -> Option<Scalar> {
    let of_opaque = || LongVector::of(ty).map(|it| it.scalar).or_else(|| Some(Matrix::of(ty)?.scalar));
    ty.scalar().or_else(of_opaque)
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
        Spv::TypeVector => "vector",
        Spv::TypeVectorIdEXT => "coopvecNV",
        Spv::TypeTensorARM => "tensorARM",
        Spv::TypeImage if let Some(texel) = held_scalar(ty, opcode) => {
            return write!(f, "{}attachmentEXT", texel.glsl_prefix());
        }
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
