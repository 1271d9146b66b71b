//! Reads types.
//!
//! The IR has no pointer in memory or in a phi, so each pointer type also has a form as data: an
//! address, or for a variable pointer the vector that [`variable_pointers`] describes. A kernel's types get
//! the offsets and strides of OpenCL C.

use std::sync::Arc;

use lanescope_ir::{
    ArrayType, Capability, Constant, Decoration, Decorations, ImageFormat, ImageType, Length, Member,
    OpaqueType, Scalar, Space, StructType, Type, TypeOperand,
};
use rspirv::dr::Operand;
use rspirv::spirv::{self, Op as Spv, StorageClass};

use super::declarations::{Declarations, Def};
use super::piece::Instruction;
use super::{Read, variable_pointers};
use crate::opcodes::{self, meaning};
use crate::words::Id;

#[derive(Clone, Debug)]
pub(super) struct TypeInfo {
    /// Of the data.
    pub ty: Type,
    pub kind: TypeKind,
    /// The types of its members, or of its element.
    pub parts: Vec<Id>,
    /// In a kernel's memory.
    pub size: u64,
    pub alignment: u64,
}

#[derive(Clone, Debug)]
pub(super) enum TypeKind {
    Plain,
    /// A block, or an array of them, that makes a uniform variable a storage buffer.
    BufferBlock,
    Pointer(PointerInfo),
    /// The result, then the parameters.
    Function(Vec<Id>),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct PointerInfo {
    pub space: Space,
    /// That of an untyped pointer is the pointer's own type, which says nothing.
    pub pointee: Id,
    pub is_untyped: bool,
    /// From one pointee to the next, if it is declared.
    pub stride: Option<u32>,
}

impl TypeInfo {
    fn plain(ty: Type) -> TypeInfo {
        let bytes = |scalar: Scalar| u64::from(scalar.bits.div_ceil(8));
        let size =
            ty.as_vector().map_or(1, |(scalar, count)| bytes(scalar) * u64::from(count.next_power_of_two()));
        TypeInfo { ty, kind: TypeKind::Plain, parts: Vec::new(), size, alignment: size }
    }
}

impl Declarations {
    pub(super) fn type_info(&self, id: Id) -> Read<&TypeInfo> {
        if let Def::Type(info) = self.def(id)? { Ok(info) } else { Err("expected a type".into()) }
    }

    /// With the signs that it was declared with.
    pub(super) fn data_type(&self, id: Id) -> Read<&Type> {
        Ok(&self.type_info(id)?.ty)
    }

    pub(super) fn pointer_info(&self, id: Id) -> Option<PointerInfo> {
        match self.defs.get(id as usize)? {
            Def::Type(TypeInfo { kind: TypeKind::Pointer(pointer), .. }) => Some(*pointer),
            _ => None,
        }
    }

    /// The type that a pointer has in the IR. One to nothing in particular points to the least unit that needs no capability.
    pub(super) fn pointer_type(&self, pointer: PointerInfo) -> Read<Type> {
        let pointee = Some(self.data_type(pointer.pointee)?.clone()).filter(|ty| *ty != Type::Void);
        Ok(Type::pointer(
            pointer.space,
            pointee.unwrap_or(Type::Scalar(Scalar::int(if self.is_kernel { 8 } else { 32 }))),
        ))
    }

    pub(super) fn space(&self, class: u32) -> Read<Space> {
        let class = StorageClass::from_u32(class).ok_or("no such storage class")?;
        let is_of_kernels = |space| matches!(space, Space::Global | Space::Generic);
        match meaning(opcodes::SPACES, class) {
            _ if class == StorageClass::HitObjectAttributeEXT => Ok(Space::HitObjectAttribute),
            Some(Space::Handle) if self.is_kernel => Ok(Space::Constant),
            Some(space) if self.is_kernel || !is_of_kernels(space) => Ok(space),
            _ => {
                let capability = Operand::StorageClass(class).required_capabilities().pop();
                let capability =
                    capability.map(|it| format!(", of the capability `{it:?}`,")).unwrap_or_default();
                Err(format!("the storage class `{class:?}`{capability} is not supported"))
            }
        }
    }

    fn pointer_data(&self, space: Space) -> TypeInfo {
        TypeInfo::plain(match space {
            Space::Physical => Type::ADDRESS,
            _ if self.is_kernel => Type::I64,
            _ => variable_pointers::PACKED,
        })
    }

    /// The type of an element or a member.
    fn part_type(&self, id: Id) -> Read<TypeInfo> {
        let forward = self.forward_pointers.get(&id).map(|&space| Ok(self.pointer_data(space)));
        let info = forward.unwrap_or_else(|| self.type_info(id).cloned())?;
        if info.ty == Type::Void {
            Err("a part of a type cannot be void or a function".into())
        } else {
            Ok(info)
        }
    }

    pub(super) fn read_type(&self, inst: Instruction<'_>, id: Id) -> Read<TypeInfo> {
        let stride = self.piece.decorations(id, None).get(Decoration::ArrayStride);
        let ty = match (inst.op, inst.operands) {
            (Spv::TypeVoid, _) => Type::Void,
            (Spv::TypeOpaque, _) if self.is_kernel => Type::Void,
            // Copies are done at once, so an event has nothing to say.
            (Spv::TypeEvent, _) if self.is_kernel => Type::I64,
            (Spv::TypeBool, _) => Type::BOOL,
            (Spv::TypeInt, &[bits @ (8 | 16 | 32 | 64), 0]) => Type::Scalar(Scalar::int(bits as u8)),
            (Spv::TypeInt, &[bits @ (8 | 16 | 32 | 64), 1]) => Type::Scalar(Scalar::signed(bits as u8)),
            (Spv::TypeFloat, &[bits @ (16 | 32 | 64)]) => Type::Scalar(Scalar::float(bits as u8)),
            (Spv::TypeFloat, &[bits, encoding])
                if let Some(format) =
                    opcodes::minifloat(encoding).filter(|it| u32::from(it.bits()) == bits) =>
            {
                Type::Scalar(Scalar::minifloat(format))
            }
            (Spv::TypeInt | Spv::TypeFloat, _) => {
                return Err("numbers of this width or encoding are not supported".into());
            }
            (Spv::TypeVector, &[component, count]) => match (self.data_type(component)?, count) {
                (&Type::Scalar(scalar), 2..=16) if self.pointer_info(component).is_none() => {
                    Type::Vector(scalar, count as u8)
                }
                (&Type::Scalar(scalar), 1 | 17..) if !self.is_kernel => {
                    long_vector(scalar, Constant::i32(count))
                }
                _ => return Err("a vector has scalars, and in a kernel 2 to 16 of them".into()),
            },
            (Spv::TypeVectorIdEXT, &[component, count])
                if !self.capabilities.contains(&Capability::CooperativeVectorNV) =>
            {
                match (self.data_type(component)?, self.constant(count)?) {
                    (&Type::Scalar(scalar), count) if *count.ty() == Type::I32 => match count.as_uint() {
                        Some(count @ 2..=16) => Type::Vector(scalar, count as u8),
                        _ => long_vector(scalar, count.clone()),
                    },
                    _ => return Err("a vector has scalars, and a 32-bit count of them".into()),
                }
            }
            (Spv::TypeMatrix, &[column, columns]) => match (self.data_type(column)?, columns) {
                (&Type::Vector(scalar, rows @ ..=4), 2..=4) if scalar.is_float() => {
                    Type::Matrix { scalar, columns: columns as u8, rows }
                }
                _ => return Err("a matrix has 2 to 4 columns of 2 to 4 floats".into()),
            },
            (Spv::TypeArray, &[element, length]) => return self.array(element, self.length(length)?, stride),
            (Spv::TypeRuntimeArray, &[element]) => return self.array(element, Length::Runtime, stride),
            (Spv::TypeStruct, members) => return self.structure(id, members),
            (Spv::TypePointer, &[class, pointee]) => return self.pointer(class, pointee, stride),
            (Spv::TypeUntypedPointerKHR, &[class]) if !self.is_kernel => {
                let space = self.space(class)?;
                let kind = TypeKind::Pointer(PointerInfo { space, pointee: id, stride, is_untyped: true });
                return Ok(TypeInfo { kind, ..self.pointer_data(space) });
            }
            (Spv::TypeBufferEXT, &[class]) => lanescope_ir::heap::buffer_descriptor(self.space(class)?),
            (Spv::TypeFunction, types) => {
                types.iter().try_for_each(|&ty| self.type_info(ty).map(drop))?;
                return Ok(TypeInfo {
                    kind: TypeKind::Function(types.into()),
                    ..TypeInfo::plain(Type::Void)
                });
            }
            (Spv::TypeImage | Spv::TypeSampler, _) if self.is_kernel => {
                return Err("images in kernels, of the capability `ImageBasic`, are not supported".into());
            }
            (Spv::TypeImage, &[texel, dim, ref rest @ ..])
                if dim == spirv::Dim::DimTileImageDataEXT as u32 =>
            {
                let literals = [dim].into_iter().chain(rest.iter().copied()).map(TypeOperand::Literal);
                let operands =
                    [TypeOperand::Type(self.data_type(texel)?.clone())].into_iter().chain(literals);
                Type::Opaque(
                    OpaqueType { opcode: inst.op as u32, operands: operands.collect(), is_handle: true }
                        .into(),
                )
            }
            (Spv::TypeImage, operands) => Type::Image(self.image(operands)?),
            (Spv::TypeSampler, _) => Type::Sampler { compare: false },
            (Spv::TypeSampledImage, &[image]) => match *self.data_type(image)? {
                Type::Image(image) => Type::SampledImage(image),
                _ => return Err("expected the type of an image".into()),
            },
            (Spv::TypeAccelerationStructureKHR | Spv::TypeTensorARM, _) => self.opaque_type(inst, true)?,
            (Spv::TypeRayQueryKHR | Spv::TypeHitObjectNV | Spv::TypeHitObjectEXT, _)
            | (Spv::TypeCooperativeMatrixKHR | Spv::TypeCooperativeMatrixNV | Spv::TypeVectorIdEXT, _)
            | (Spv::TypeTensorLayoutNV | Spv::TypeTensorViewNV, _) => self.opaque_type(inst, false)?,
            _ => return Err(inst.unsupported()),
        };
        Ok(TypeInfo::plain(ty))
    }

    fn length(&self, id: Id) -> Read<Length> {
        let length = self.constant(id)?;
        let count = length.default_value().as_uint().and_then(|count| u32::try_from(count).ok());
        let count = count
            .filter(|count| (1..=i32::MAX as u32).contains(count))
            .ok_or("an array has from 1 to 2^31 - 1 elements")?;
        match length.ty() {
            _ if length.is_known() => Ok(Length::Fixed(count)),
            &Type::I32 => Ok(Length::Spec(length.clone())),
            _ => Err("a length that can be specialized is supported only with 32 bits".into()),
        }
    }

    fn array(&self, element: Id, length: Length, stride: Option<u32>) -> Read<TypeInfo> {
        let (parts, element) = (vec![element], self.part_type(element)?);
        let stride = if self.is_kernel { Some(fitting(element.size)?) } else { stride };
        let size = element.size.saturating_mul(length.default_value().unwrap_or(0).into());
        let kind = if matches!(element.kind, TypeKind::BufferBlock) {
            TypeKind::BufferBlock
        } else {
            TypeKind::Plain
        };
        let ty = Type::Array(Arc::new(ArrayType { element: element.ty, length, stride }));
        Ok(TypeInfo { ty, kind, parts, size, alignment: element.alignment })
    }

    fn structure(&self, id: Id, types: &[Id]) -> Read<TypeInfo> {
        let (own, mut members) = (self.piece.decorations(id, None), Vec::new());
        let (mut size, mut alignment) = (0u64, 1);
        for (index, &ty) in (0..).zip(types) {
            let (member, mut decorations) =
                (self.part_type(ty)?, self.piece.decorations(id, Some(index)).clone());
            if self.is_kernel {
                let step = if own.has(Decoration::CPacked) { 1 } else { member.alignment };
                let offset = fitting(u64::from(fitting(size)?).next_multiple_of(step))?;
                (size, alignment) = (member.size.saturating_add(offset.into()), alignment.max(step));
                decorations = Decorations::from_iter([(Decoration::Offset, Some(offset))]);
                decorations.extend(own.has(Decoration::CPacked).then_some((Decoration::CPacked, None)));
            }
            let name = self.piece.name(id, Some(index)).cloned().unwrap_or_default();
            members.push(Member { name, ty: member.ty, decorations });
        }
        let is_buffer = own.has(Decoration::BufferBlock);
        let name = self.piece.name(id, None).cloned().unwrap_or_default();
        let ty = Type::Struct(Arc::new(StructType {
            name,
            members,
            is_block: is_buffer || own.has(Decoration::Block),
        }));
        let kind = if is_buffer { TypeKind::BufferBlock } else { TypeKind::Plain };
        Ok(TypeInfo {
            ty,
            kind,
            parts: types.into(),
            size: u64::from(fitting(size)?).next_multiple_of(alignment),
            alignment,
        })
    }

    fn pointer(&self, class: u32, pointee: Id, stride: Option<u32>) -> Read<TypeInfo> {
        let is_buffer = !self.forward_pointers.contains_key(&pointee)
            && matches!(self.type_info(pointee)?.kind, TypeKind::BufferBlock);
        let space = match self.space(class)? {
            Space::Uniform if is_buffer => Space::Storage,
            space => space,
        };
        Ok(TypeInfo {
            kind: TypeKind::Pointer(PointerInfo { space, pointee, stride, is_untyped: false }),
            ..self.pointer_data(space)
        })
    }

    fn image(&self, operands: &[u32]) -> Read<ImageType> {
        let (&Type::Scalar(scalar), &[_, dim, depth, arrayed, multisampled, sampled, format, ..]) =
            (self.data_type(operands[0])?, operands)
        else {
            return Err("an image's texels are made of scalars".into());
        };
        let dim = spirv::Dim::from_u32(dim).and_then(|dim| meaning(opcodes::DIMS, dim));
        Ok(ImageType {
            scalar,
            dim: dim.ok_or("no such dimension")?,
            arrayed: arrayed == 1,
            multisampled: multisampled == 1,
            depth: depth == 1,
            storage: sampled == 2,
            format: ImageFormat::from_u32(format).unwrap_or(ImageFormat::Unknown),
        })
    }

    fn opaque_type(&self, inst: Instruction<'_>, is_handle: bool) -> Read<Type> {
        let operand = |&id: &Id| match self.data_type(id) {
            Ok(ty @ Type::Scalar(_)) => Ok(TypeOperand::Type(ty.clone())),
            _ => self.constant(id).cloned().map(TypeOperand::Constant),
        };
        let operands = inst.operands.iter().map(operand).collect::<Read<_>>()?;
        Ok(Type::Opaque(Arc::new(OpaqueType { opcode: inst.op as u32, operands, is_handle })))
    }
}

/// A vector that [`Type::Vector`] cannot be.
fn long_vector(scalar: Scalar, count: Constant) -> Type {
    let operands = vec![TypeOperand::Type(Type::Scalar(scalar)), TypeOperand::Constant(count)];
    Type::Opaque(OpaqueType { opcode: Spv::TypeVector as u32, operands, is_handle: false }.into())
}

fn fitting(bytes: u64) -> Read<u32> {
    bytes.try_into().map_err(|_| "a type is over the limit of 4 GiB".into())
}
