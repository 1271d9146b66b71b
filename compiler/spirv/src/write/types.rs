//! Declares types.

use lanescope_ir::{
    ArrayType, Decoration, Dim, ImageType, Length, OpaqueType, Scalar, ScalarKind, Space, StructType, Type,
    TypeOperand,
};
use lanescope_source::Span;
use rspirv::spirv::{Capability, Op as Spv, StorageClass};
use smallvec::smallvec;

use super::code::Operands;
use super::declarations::Declarations;
use super::requirements::Narrow;
use super::version;
use crate::opcodes;
use crate::words::Id;

/// The type that a value has in SPIR-V, once its sign is chosen.
pub(super) fn with_sign(ty: &Type, signed: bool) -> Type {
    match ty.scalar() {
        Some(scalar) if signed && scalar.is_int() => ty.with_scalar(Scalar::signed(scalar.bits)),
        _ => ty.signless(),
    }
}

impl Declarations {
    pub(super) fn ty(&mut self, ty: &Type) -> Id {
        self.type_entry(ty, false).0
    }

    pub(super) fn value_type(&mut self, ty: &Type, signed: bool) -> Id {
        self.ty(&with_sign(ty, signed))
    }

    /// The type of what a pointer into `space` points to.
    pub(super) fn pointee(&mut self, space: Space, ty: &Type) -> Id {
        let is_block = ty.without_arrays().as_struct().is_some_and(|structure| structure.is_block);
        self.type_entry(ty, is_block && self.uses_buffer_blocks(space)).0
    }

    /// A pointer holds none.
    pub(super) fn narrow_scalars(&mut self, ty: &Type) -> Narrow {
        match ty {
            Type::Array(_) | Type::Struct(_) => self.type_entry(ty, false).1,
            _ => ty.scalar().map(Narrow::of).unwrap_or_default(),
        }
    }

    /// Declares what it takes to keep a `ty` in `space`.
    pub(super) fn require_storage(&mut self, space: Space, ty: &Type) {
        let narrow = self.type_entry(ty, self.uses_buffer_blocks(space)).1;
        self.requires.storage(narrow, space);
    }

    /// Declares what it takes to compute with a `ty`.
    pub(super) fn require_arithmetic(&mut self, ty: &Type) {
        let narrow = self.narrow_scalars(ty);
        self.requires.arithmetic(narrow);
    }

    pub(super) fn storage_class(&self, space: Space) -> StorageClass {
        match space {
            _ if self.uses_buffer_blocks(space) => StorageClass::Uniform,
            Space::HitObjectAttribute if self.requires.has(Capability::ShaderInvocationReorderEXT) => {
                StorageClass::HitObjectAttributeEXT
            }
            _ => opcodes::storage_class(space),
        }
    }

    fn uses_buffer_blocks(&self, space: Space) -> bool {
        space == Space::Storage && self.version < version::STORAGE_BUFFER_CLASS
    }

    fn type_entry(&mut self, ty: &Type, buffer_block: bool) -> (Id, Narrow) {
        if let Some(&entry) = self.types[usize::from(buffer_block)].get(ty) {
            return entry;
        }
        let entry = match ty {
            Type::Array(array) => self.array(array, buffer_block),
            Type::Struct(structure) => self.structure(structure, buffer_block),
            _ => (self.simple_type(ty), self.narrow_scalars(ty)),
        };
        self.types[usize::from(buffer_block)].insert(ty.clone(), entry);
        entry
    }

    fn simple_type(&mut self, ty: &Type) -> Id {
        let (op, operands): (_, Operands) = match *ty {
            Type::Scalar(scalar) => return self.scalar(scalar),
            Type::Vector(scalar, count) => {
                if self.is_kernel && matches!(count, 8 | 16) {
                    self.requires.capability(Capability::Vector16);
                } else if count > 4 && self.is_kernel {
                    self.fail(Span::NONE, format!("`{ty}` is not among a kernel's vectors"));
                } else if count > 4 {
                    self.requires.capability(Capability::LongVectorEXT);
                }
                (Spv::TypeVector, smallvec![self.scalar(scalar), count.into()])
            }
            Type::Matrix { scalar, columns, rows } => {
                (Spv::TypeMatrix, smallvec![self.ty(&Type::Vector(scalar, rows)), columns.into()])
            }
            Type::Pointer(ref to) => {
                let class = self.storage_class(to.space);
                self.requires.enumerant(class);
                (Spv::TypePointer, smallvec![class as u32, self.pointee(to.space, &to.pointee)])
            }
            // SPIR-V 1.6 forbids a sampler on a texel buffer, and no version has a use for one.
            Type::SampledImage(image) if image.dim != Dim::Buffer => {
                (Spv::TypeSampledImage, smallvec![self.image(image)])
            }
            Type::Image(image) | Type::SampledImage(image) => return self.image(image),
            Type::Sampler { .. } => (Spv::TypeSampler, smallvec![]),
            Type::Opaque(ref opaque) => return self.opaque_type(opaque),
            Type::Void | Type::Array(_) | Type::Struct(_) => (Spv::TypeVoid, smallvec![]),
        };
        self.define(op, None, &operands)
    }

    fn opaque_type(&mut self, opaque: &OpaqueType) -> Id {
        let is = |op: Spv| opaque.opcode == op as u32;
        let operand = |operand: &TypeOperand| match operand {
            TypeOperand::Type(ty) => {
                self.require_arithmetic(ty);
                if is(Spv::TypeCooperativeMatrixKHR) {
                    self.requires.matrix_component(ty);
                }
                self.ty(ty)
            }
            TypeOperand::Literal(word) => *word,
            TypeOperand::Constant(constant) => self.constant_of_any_sign(constant, false),
        };
        let operands: Operands = opaque.operands.iter().map(operand).collect();
        let Some(op) = Spv::from_u32(opaque.opcode) else {
            self.fail(Span::NONE, format!("SPIR-V has no type with the opcode {}", opaque.opcode));
            return 0;
        };
        if is(Spv::TypeVector) {
            self.requires.capability(Capability::LongVectorEXT);
            return self.define(Spv::TypeVectorIdEXT, None, &operands);
        }
        self.requires.opcode(opaque.opcode);
        self.define(op, None, &operands)
    }

    fn scalar(&mut self, scalar: Scalar) -> Id {
        self.requires.scalar(scalar);
        let bits = scalar.bits.into();
        match scalar.kind {
            ScalarKind::Bool => self.define(Spv::TypeBool, None, &[]),
            ScalarKind::Address => self.ty(&Type::pointer(Space::Physical, Type::I32)),
            ScalarKind::Minifloat(format) => {
                self.define(Spv::TypeFloat, None, &[bits, opcodes::encoding(format)])
            }
            ScalarKind::Float => self.define(Spv::TypeFloat, None, &[bits]),
            ScalarKind::Int | ScalarKind::SignedInt => {
                self.define(Spv::TypeInt, None, &[bits, scalar.is_signed().into()])
            }
        }
    }

    fn image(&mut self, image: ImageType) -> Id {
        self.requires.image(image);
        self.requires.arithmetic(Narrow::of(image.scalar));
        let operands = [
            self.scalar(image.scalar),
            opcodes::dim(image.dim) as u32,
            image.depth.into(),
            image.arrayed.into(),
            image.multisampled.into(),
            1 + u32::from(image.storage),
            image.format as u32,
        ];
        self.define(Spv::TypeImage, None, &operands)
    }

    fn array(&mut self, array: &ArrayType, buffer_block: bool) -> (Id, Narrow) {
        let (element, narrow) = self.type_entry(&array.element, buffer_block);
        let (op, length) = match &array.length {
            Length::Fixed(length) => (Spv::TypeArray, Some(self.uint(*length))),
            Length::Spec(length) => (Spv::TypeArray, Some(self.constant_of_any_sign(length, false))),
            Length::Runtime => (Spv::TypeRuntimeArray, None),
        };
        let (id, is_new) = self.intern(op, [element].into_iter().chain(length).chain(array.stride).collect());
        if is_new {
            self.definitions.declare(op, &[&[id, element], length.as_slice()]);
            if array.stride.is_some() {
                self.decorate(id, Decoration::ArrayStride, array.stride);
            }
        }
        (id, narrow)
    }

    fn structure(&mut self, structure: &StructType, buffer_block: bool) -> (Id, Narrow) {
        let (members, narrow): (Operands, Narrow) =
            structure.members.iter().map(|member| self.type_entry(&member.ty, false)).unzip();
        let id = self.new_id();
        self.definitions.declare(Spv::TypeStruct, &[&[id], &members]);
        self.name(id, None, &structure.name);
        if structure.members.iter().any(|member| member.decorations.has(Decoration::CPacked)) {
            self.decorate(id, Decoration::CPacked, None);
        }
        if structure.is_block {
            self.decorate(id, if buffer_block { Decoration::BufferBlock } else { Decoration::Block }, None);
        }
        for (index, member) in (0..).zip(&structure.members) {
            self.name(id, Some(index), &member.name);
            self.decorate_all(id, Some(index), &member.decorations);
        }
        (id, narrow)
    }
}
