//! The std140, std430 and scalar layouts.

use lanescope_ir::{ArrayType, Decoration, Member, Scalar, StructType, Type};

use crate::special::{self, LongVector};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    Std140,
    Std430,
    Scalar,
}

/// A type as it is stored: with offsets and strides, and with 32-bit integers for booleans.
pub(crate) struct Packed {
    pub ty: Type,
    /// In bytes. An array with no length has no size.
    pub size: u64,
    pub align: u64,
    /// Between the columns or rows of a matrix, or of the matrices of an array.
    matrix_stride: Option<u64>,
}

/// What a member of a block needs, in bytes. An array with no size counts as one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Room {
    pub size: u64,
    pub align: u64,
}

/// A structure or block whose members are being placed.
pub(super) struct StructPacker {
    packing: Packing,
    members: Vec<Member>,
    pub end: u64,
    align: u64,
}

impl Packing {
    /// std140 aligns every array and structure like a `vec4`.
    fn aggregate_align(self, align: u64) -> u64 {
        if self == Packing::Std140 { align.max(16) } else { align }
    }

    /// The first member of a block, as it is stored.
    pub(crate) fn pack_member(self, member: &Member, row_major: bool) -> Member {
        let mut packer = StructPacker::new(self);
        packer.place(member, self.pack(&member.ty, row_major), 0, row_major);
        packer.members.swap_remove(0)
    }

    pub(crate) fn pack(self, ty: &Type, row_major: bool) -> Packed {
        match ty {
            _ if special::is_reference(ty) => self.pack(&Type::ADDRESS, false),
            &Type::Matrix { scalar, columns, rows } => {
                let (count, length) = if row_major { (rows, columns) } else { (columns, rows) };
                let vector = self.pack(&Type::Vector(scalar, length), false);
                let align = self.aggregate_align(vector.align);
                let stride = vector.size.next_multiple_of(align);
                Packed { ty: ty.clone(), size: stride * u64::from(count), align, matrix_stride: Some(stride) }
            }
            Type::Array(array) => {
                let element = self.pack(&array.element, row_major);
                let align = self.aggregate_align(element.align);
                let stride = element.size.next_multiple_of(align);
                let count = u64::from(array.length.default_value().unwrap_or(0));
                // Under the scalar layout, nothing pads the last element.
                let padding = if self == Packing::Scalar && count > 0 { stride - element.size } else { 0 };
                let stored = ArrayType {
                    element: element.ty,
                    length: array.length.clone(),
                    stride: Some(stride as u32),
                };
                Packed { ty: Type::Array(stored.into()), size: stride * count - padding, align, ..element }
            }
            Type::Struct(structure) => {
                let mut packer = StructPacker::new(self);
                for member in &structure.members {
                    let packed = self.pack(&member.ty, row_major);
                    let offset = packer.end.next_multiple_of(packed.align);
                    packer.place(member, packed, offset, row_major);
                }
                packer.finish(structure)
            }
            _ => {
                let long = LongVector::of(ty);
                let (scalar, count) = match long {
                    Some(long) => (long.scalar, long.length.default_value().as_uint().unwrap_or(1)),
                    None => ty.as_vector().map_or((Scalar::I64, 1), |(scalar, count)| (scalar, count.into())),
                };
                let scalar = if scalar.is_bool() { Scalar::I32 } else { scalar };
                let bytes = u64::from(scalar.bits / 8);
                let align =
                    if self == Packing::Scalar { bytes } else { bytes * count.next_power_of_two().min(4) };
                Packed {
                    ty: long
                        .map_or_else(|| ty.with_scalar(scalar), |long| LongVector { scalar, ..long }.ty()),
                    size: bytes * count,
                    align,
                    matrix_stride: None,
                }
            }
        }
    }
}

impl StructPacker {
    pub(super) fn new(packing: Packing) -> StructPacker {
        StructPacker { packing, members: Vec::new(), end: 0, align: packing.aggregate_align(1) }
    }

    pub(super) fn place(&mut self, member: &Member, packed: Packed, offset: u64, row_major: bool) {
        let mut decorations = member.decorations.clone();
        decorations.insert(Decoration::Offset, Some(offset as u32));
        if let Some(stride) = packed.matrix_stride {
            decorations.insert(Decoration::MatrixStride, Some(stride as u32));
            decorations.insert(if row_major { Decoration::RowMajor } else { Decoration::ColMajor }, None);
        }
        self.members.push(Member { name: member.name.clone(), ty: packed.ty, decorations });
        self.end = offset + packed.size;
        self.align = self.align.max(packed.align);
    }

    pub(super) fn finish(self, declared: &StructType) -> Packed {
        let size =
            if self.packing == Packing::Scalar { self.end } else { self.end.next_multiple_of(self.align) };
        let stored =
            StructType { name: declared.name.clone(), members: self.members, is_block: declared.is_block };
        Packed { ty: Type::Struct(stored.into()), size, align: self.align, matrix_stride: None }
    }
}
