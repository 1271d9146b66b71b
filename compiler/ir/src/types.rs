//! Types, as self-contained values that compare structurally.
//!
//! The integers of a scalar or vector *value* are signless: the opcode carries the sign. Variables
//! and the members of aggregates keep the sign that they were declared with, because applications
//! reflect on it, so a load or an extraction gives the [`Type::signless`] form of what is stored.
//!
//! Blocks in buffers carry their layout as member decorations and array strides. Booleans have no
//! layout: a front end stores them as 32-bit integers.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rspirv::spirv::Op as Spv;

use rspirv::spirv::ImageFormat;

use crate::Name;
use crate::constant::Constant;
use crate::decoration::Decorations;
use crate::minifloat::Minifloat;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum ScalarKind {
    Bool,
    /// Signless in a value; unsigned in a declaration.
    Int,
    /// Only in declarations.
    SignedInt,
    Float,
    /// Where a buffer is on the device, in 64 bits. It is never part of a vector, and only
    /// `bitcast` and `deref_cast` look into it.
    Address,
    /// Not a float to [`Scalar::is_float`], as no arithmetic takes it.
    Minifloat(Minifloat),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Scalar {
    pub kind: ScalarKind,
    /// 1 for a boolean.
    pub bits: u8,
}

impl Scalar {
    pub const BOOL: Scalar = Scalar { kind: ScalarKind::Bool, bits: 1 };
    pub const I32: Scalar = Scalar::int(32);
    pub const I64: Scalar = Scalar::int(64);
    pub const S32: Scalar = Scalar::signed(32);
    pub const F16: Scalar = Scalar::float(16);
    pub const F32: Scalar = Scalar::float(32);
    pub const F64: Scalar = Scalar::float(64);
    pub const ADDRESS: Scalar = Scalar { kind: ScalarKind::Address, bits: 64 };

    pub const fn int(bits: u8) -> Scalar {
        Scalar { kind: ScalarKind::Int, bits }
    }

    pub const fn signed(bits: u8) -> Scalar {
        Scalar { kind: ScalarKind::SignedInt, bits }
    }

    pub const fn float(bits: u8) -> Scalar {
        Scalar { kind: ScalarKind::Float, bits }
    }

    pub const fn minifloat(format: Minifloat) -> Scalar {
        Scalar { kind: ScalarKind::Minifloat(format), bits: format.bits() }
    }

    pub fn as_minifloat(self) -> Option<Minifloat> {
        if let ScalarKind::Minifloat(format) = self.kind { Some(format) } else { None }
    }

    /// Whether it is a float or a minifloat.
    pub fn is_fractional(self) -> bool {
        matches!(self.kind, ScalarKind::Float | ScalarKind::Minifloat(_))
    }

    pub fn is_bool(self) -> bool {
        self.kind == ScalarKind::Bool
    }

    /// Whether it is an integer of either sign.
    pub fn is_int(self) -> bool {
        matches!(self.kind, ScalarKind::Int | ScalarKind::SignedInt)
    }

    pub fn is_signed(self) -> bool {
        self.kind == ScalarKind::SignedInt
    }

    pub fn is_float(self) -> bool {
        self.kind == ScalarKind::Float
    }

    pub fn signless(self) -> Scalar {
        if self.is_signed() { Scalar::int(self.bits) } else { self }
    }

    /// A word with this type's bits set.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// Reads the low bits of a word as a signed integer of this width.
    pub fn sign_extend(self, word: u64) -> i64 {
        (word as i64) << (64 - self.bits) >> (64 - self.bits)
    }

    /// Reads the low bits of a word as a float of this width.
    pub fn decode_float(self, word: u64) -> f64 {
        match (self.kind, self.bits) {
            (ScalarKind::Minifloat(format), _) => format.decode(word),
            (_, 16) => half::f16::from_bits(word as u16).to_f64(),
            (_, 32) => f32::from_bits(word as u32).into(),
            _ => f64::from_bits(word),
        }
    }

    /// The bits of the nearest float of this width. Every NaN becomes the same one, on any host.
    pub fn encode_float(self, value: f64) -> u64 {
        let value = if value.is_nan() { f64::from_bits(0x7ff8 << 48) } else { value };
        match (self.kind, self.bits) {
            (ScalarKind::Minifloat(format), _) => format.encode(value),
            (_, 16) => {
                // Rounding to odd first keeps the second rounding from going the wrong way.
                let near = value as f32;
                let short = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
                let is_inexact = f64::from(near) != value && !value.is_nan();
                half::f16::from_f32(f32::from_bits(short | u32::from(is_inexact))).to_bits().into()
            }
            (_, 32) => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Scalar(Scalar),
    /// 2 to 16 components.
    Vector(Scalar, u8),
    Matrix {
        scalar: Scalar,
        columns: u8,
        rows: u8,
    },
    Array(Arc<ArrayType>),
    Struct(Arc<StructType>),
    Pointer(Arc<PointerType>),
    Image(ImageType),
    /// `compare` is as declared; it has no effect on what an instruction does.
    Sampler {
        compare: bool,
    },
    SampledImage(ImageType),
    Opaque(Arc<OpaqueType>),
}

/// A SPIR-V type that only opaque instructions work on: an acceleration structure, a ray query, a
/// cooperative matrix.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct OpaqueType {
    pub opcode: u32,
    /// A type that comes first is that of its elements, which can be indexed unless it is a handle.
    pub operands: Vec<TypeOperand>,
    /// Whether it is a descriptor, as an image is. The others are data.
    pub is_handle: bool,
}

impl OpaqueType {
    /// The components' type and number, if it is a cooperative vector or one that [`Type::Vector`] cannot be.
    pub fn as_vector(&self) -> Option<(Scalar, &Constant)> {
        let is_vector = [Spv::TypeVector, Spv::TypeVectorIdEXT].iter().any(|&it| it as u32 == self.opcode);
        match &self.operands[..] {
            [TypeOperand::Type(Type::Scalar(scalar)), TypeOperand::Constant(count)] if is_vector => {
                Some((*scalar, count))
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeOperand {
    Type(Type),
    Constant(Constant),
    Literal(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayType {
    pub element: Type,
    pub length: Length,
    /// In bytes, within a laid-out block.
    pub stride: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Length {
    Fixed(u32),
    /// A 32-bit integer that depends on specialization constants.
    Spec(Constant),
    /// The end of a buffer, or an array of descriptors.
    Runtime,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StructType {
    pub name: Name,
    pub members: Vec<Member>,
    /// An interface block, as opposed to a plain structure.
    pub is_block: bool,
}

/// Shallow, since structures share their members' types and a whole tree can be exponential.
impl Hash for StructType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, self.members.len(), self.members.first().map(|first| &first.name)).hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub name: Name,
    pub ty: Type,
    pub decorations: Decorations,
}

impl Member {
    /// As [`Type::locations`]. The views of a mesh shader's output share theirs.
    pub fn locations(&self) -> u32 {
        let views = self.ty.as_array().filter(|_| self.decorations.has(rspirv::spirv::Decoration::PerViewNV));
        views.map_or(&self.ty, |views| &views.element).locations()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PointerType {
    pub space: Space,
    pub pointee: Type,
}

/// Where a variable lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    /// Made by the `variable` instruction.
    Function,
    /// A global with a copy for each invocation.
    Private,
    Input,
    Output,
    Uniform,
    Storage,
    PushConstant,
    Shared,
    /// Images, samplers and acceleration structures, and OpenGL's uniforms outside blocks.
    Handle,
    /// A colour attachment that a fragment reads where it is.
    TileImage,
    /// An attachment that is read and written as an image, within the tile that is being drawn.
    TileAttachment,
    /// OpenGL's atomic counters.
    Counter,
    /// One texel of a storage image, for atomics.
    Texel,
    /// A buffer that is reached by its address.
    Physical,
    TaskPayload,
    RayPayload,
    IncomingRayPayload,
    HitAttribute,
    HitObjectAttribute,
    CallableData,
    IncomingCallableData,
    ShaderRecord,
    /// A kernel's buffers and its variables at program scope.
    Global,
    /// As `Global`, but read-only.
    Constant,
    /// A kernel's function, shared or global memory, whichever the address is in.
    Generic,
}

impl Space {
    pub fn holds_handles(self) -> bool {
        matches!(self, Space::Handle | Space::TileImage | Space::TileAttachment)
    }

    pub fn is_read_only(self) -> bool {
        self.holds_handles()
            || matches!(self, Space::Input | Space::Uniform | Space::PushConstant)
            || matches!(self, Space::ShaderRecord | Space::Constant)
    }

    /// Whether its types have offsets and strides.
    pub fn has_layout(self) -> bool {
        matches!(self, Space::Uniform | Space::Storage | Space::PushConstant)
            || matches!(self, Space::Physical | Space::ShaderRecord)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageType {
    /// The type of a texel's components, with its declared sign.
    pub scalar: Scalar,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub depth: bool,
    /// Read and written without a sampler. Subpass inputs count.
    pub storage: bool,
    pub format: ImageFormat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dim {
    D1,
    D2,
    D3,
    Cube,
    Rect,
    Buffer,
    Subpass,
}

impl Dim {
    /// The components of a coordinate, without the layer.
    pub fn coordinates(self) -> u8 {
        match self {
            Dim::D1 | Dim::Buffer => 1,
            Dim::D2 | Dim::Rect | Dim::Subpass => 2,
            Dim::D3 | Dim::Cube => 3,
        }
    }
}

impl ImageType {
    /// The components that a size query gives.
    pub fn size_components(self) -> u8 {
        (if self.dim == Dim::Cube { 2 } else { self.dim.coordinates() }) + u8::from(self.arrayed)
    }
}

impl Length {
    /// The number of elements, if no specialization constant is overridden.
    pub fn default_value(&self) -> Option<u32> {
        match self {
            Length::Fixed(length) => Some(*length),
            Length::Spec(constant) => constant.default_value().as_uint().map(|length| length as u32),
            Length::Runtime => None,
        }
    }
}

impl Type {
    pub const BOOL: Type = Type::Scalar(Scalar::BOOL);
    pub const I32: Type = Type::Scalar(Scalar::I32);
    pub const S32: Type = Type::Scalar(Scalar::S32);
    pub const I64: Type = Type::Scalar(Scalar::I64);
    pub const F32: Type = Type::Scalar(Scalar::F32);
    pub const ADDRESS: Type = Type::Scalar(Scalar::ADDRESS);
    /// A bit for each of 128 lanes.
    pub const BALLOT: Type = Type::Vector(Scalar::I32, 4);

    /// A vector, or a scalar if `count` is 1.
    pub fn vector(scalar: Scalar, count: u8) -> Type {
        if count == 1 { Type::Scalar(scalar) } else { Type::Vector(scalar, count) }
    }

    pub fn array(element: Type, length: Length) -> Type {
        Type::Array(Arc::new(ArrayType { element, length, stride: None }))
    }

    pub fn pointer(space: Space, pointee: Type) -> Type {
        Type::Pointer(Arc::new(PointerType { space, pointee }))
    }

    /// The components' type and number, for a scalar or a vector.
    pub fn as_vector(&self) -> Option<(Scalar, u8)> {
        match *self {
            Type::Scalar(scalar) => Some((scalar, 1)),
            Type::Vector(scalar, count) => Some((scalar, count)),
            _ => None,
        }
    }

    /// The components' type, for a scalar, a vector or a matrix.
    pub fn scalar(&self) -> Option<Scalar> {
        match *self {
            Type::Scalar(scalar) | Type::Vector(scalar, _) | Type::Matrix { scalar, .. } => Some(scalar),
            _ => None,
        }
    }

    /// How many scalars a scalar, vector or matrix has; 0 for the rest.
    pub fn components(&self) -> usize {
        match *self {
            Type::Scalar(_) => 1,
            Type::Vector(_, count) => count.into(),
            Type::Matrix { columns, rows, .. } => usize::from(columns) * usize::from(rows),
            _ => 0,
        }
    }

    /// The same shape with other components. Types with no components stay as they are.
    pub fn with_scalar(&self, scalar: Scalar) -> Type {
        match *self {
            Type::Scalar(_) => Type::Scalar(scalar),
            Type::Vector(_, count) => Type::Vector(scalar, count),
            Type::Matrix { columns, rows, .. } => Type::Matrix { scalar, columns, rows },
            _ => self.clone(),
        }
    }

    /// The type of a value that holds this.
    pub fn signless(&self) -> Type {
        self.scalar().map_or_else(|| self.clone(), |scalar| self.with_scalar(scalar.signless()))
    }

    pub fn as_array(&self) -> Option<&ArrayType> {
        if let Type::Array(array) = self { Some(array) } else { None }
    }

    pub fn as_struct(&self) -> Option<&StructType> {
        if let Type::Struct(structure) = self { Some(structure) } else { None }
    }

    pub fn as_pointer(&self) -> Option<&PointerType> {
        if let Type::Pointer(pointer) = self { Some(pointer) } else { None }
    }

    /// The image, with or without a sampler.
    pub fn as_image(&self) -> Option<ImageType> {
        if let Type::Image(image) | Type::SampledImage(image) = self { Some(*image) } else { None }
    }

    /// Whether it is an image, a sampler or another descriptor. Such values cannot be stored,
    /// selected, or be the result of a construct.
    pub fn is_handle(&self) -> bool {
        matches!(self, Type::Image(_) | Type::Sampler { .. } | Type::SampledImage(_))
            || matches!(self, Type::Opaque(opaque) if opaque.is_handle)
    }

    /// What indexing gives: a component, a column or an element, as declared.
    pub fn element(&self) -> Option<Type> {
        match self {
            Type::Vector(scalar, _) => Some(Type::Scalar(*scalar)),
            Type::Matrix { scalar, rows, .. } => Some(Type::Vector(*scalar, *rows)),
            Type::Array(array) => Some(array.element.clone()),
            Type::Opaque(opaque) if !opaque.is_handle => match opaque.operands.first()? {
                TypeOperand::Type(element) => Some(element.clone()),
                TypeOperand::Constant(_) | TypeOperand::Literal(_) => None,
            },
            _ => None,
        }
    }

    /// How many components, columns, elements or members it has, if that is fixed.
    pub fn part_count(&self) -> Option<u32> {
        match self {
            Type::Vector(_, count) | Type::Matrix { columns: count, .. } => Some((*count).into()),
            Type::Array(array) => {
                if let Length::Fixed(length) = array.length {
                    Some(length)
                } else {
                    None
                }
            }
            Type::Struct(structure) => Some(structure.members.len() as u32),
            _ => None,
        }
    }

    /// One component, column, element or member, as declared.
    pub fn part(&self, index: u32) -> Option<Type> {
        match self {
            Type::Struct(structure) => structure.members.get(index as usize).map(|member| member.ty.clone()),
            _ => self.element().filter(|_| self.part_count().is_none_or(|count| index < count)),
        }
    }

    /// What is left when every array dimension is taken off.
    pub fn without_arrays(&self) -> &Type {
        self.as_array().map_or(self, |array| array.element.without_arrays())
    }

    /// The same arrays around another innermost element, with no strides. That is all of it if this is no array.
    pub fn with_element(&self, element: Type) -> Type {
        match self.as_array() {
            Some(array) => Type::array(array.element.with_element(element), array.length.clone()),
            None => element,
        }
    }

    /// Whether `test` holds for this type, or for an element or member at any depth.
    pub fn contains(&self, test: &impl Fn(&Type) -> bool) -> bool {
        test(self)
            || match self {
                Type::Array(array) => array.element.contains(test),
                Type::Struct(structure) => structure.members.iter().any(|member| member.ty.contains(test)),
                _ => false,
            }
    }

    /// How many consecutive locations an input or output of this type takes.
    pub fn locations(&self) -> u32 {
        let of_vector = |scalar: Scalar, count: u8| 1 + u32::from(scalar.bits == 64 && count > 2);
        match self {
            Type::Vector(scalar, count) => of_vector(*scalar, *count),
            Type::Matrix { scalar, columns, rows } => u32::from(*columns) * of_vector(*scalar, *rows),
            Type::Array(array) => {
                array.element.locations().saturating_mul(array.length.default_value().unwrap_or(1))
            }
            Type::Struct(structure) => {
                structure.members.iter().map(Member::locations).fold(0, u32::saturating_add)
            }
            _ => 1,
        }
    }
}
