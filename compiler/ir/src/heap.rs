//! Views of a descriptor heap: globals that are arrays of one kind of thing that a shader takes from it.
//!
//! The elements of a view with no stride are descriptors that are as far apart as the device makes them. A view
//! with a stride of 1 is indexed by the byte, and may hold plain data too.

use std::hash::BuildHasher;
use std::sync::Arc;

use rspirv::spirv::Op as Spv;
use rustc_hash::FxBuildHasher;

use crate::{
    ArrayType, BuiltIn, Constant, Decoration, Global, Length, Member, OpaqueType, Space, StructType, Type,
    TypeOperand,
};

/// Handles and plain data are in [`Space::Handle`], and a block in a buffer's space stands for its descriptor.
pub fn view(heap: BuiltIn, space: Space, element: Type, stride: Option<u32>) -> Arc<Global> {
    let identity = FxBuildHasher.hash_one(format!("{heap:?}{space:?}{element:?}{stride:?}"));
    Arc::new(Global {
        name: format!("heap.{identity:016x}").into(),
        is_anonymous: false,
        space,
        ty: Type::Array(ArrayType { element, length: Length::Runtime, stride }.into()),
        decorations: [(Decoration::BuiltIn, Some(heap as u32))].into_iter().collect(),
        initializer: None,
    })
}

/// A view by the byte of blocks whose only member is this one, which says how its matrices lie.
pub fn data_view(heap: BuiltIn, mut member: Member) -> Arc<Global> {
    member.decorations.insert(Decoration::Offset, Some(0));
    let block = StructType { name: "HeapData".into(), members: vec![member], is_block: true };
    view(heap, Space::Handle, Type::Struct(block.into()), Some(1))
}

/// The type of the descriptor of a uniform or a storage buffer.
pub fn buffer_descriptor(space: Space) -> Type {
    use rspirv::spirv::StorageClass::{StorageBuffer, Uniform};
    let class = if space == Space::Uniform { Uniform } else { StorageBuffer };
    let operands = vec![TypeOperand::Literal(class as u32)];
    Type::Opaque(OpaqueType { opcode: Spv::TypeBufferEXT as u32, operands, is_handle: true }.into())
}

/// In bytes. It is the descriptor's alignment too.
pub fn descriptor_size(descriptor: &Type) -> Constant {
    Constant::measure(Spv::ConstantSizeOfEXT, descriptor)
}
