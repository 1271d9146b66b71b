//! Descriptor heaps. SPIR-V has one untyped variable for each heap, where the IR has an array for
//! each kind of descriptor that the shader takes from it.

use lanescope_ir::{ArrayType, BuiltIn, Decoration, InstData, Length, Scalar, Space, Type, Value};
use rspirv::spirv::{Capability, Op as Spv, StorageClass};
use smallvec::smallvec;

use super::declarations::Declarations;
use super::function::FunctionWriter;
use crate::opcodes::BUFFER_QUALIFIERS;
use crate::words::Id;

impl Declarations {
    fn untyped_pointer(&mut self, class: StorageClass) -> Id {
        self.requires.capability(Capability::UntypedPointersKHR);
        self.define(Spv::TypeUntypedPointerKHR, None, &[class as u32])
    }

    pub(super) fn heap(&mut self, heap: BuiltIn) -> Id {
        let (pointer, (id, is_new)) = (
            self.untyped_pointer(StorageClass::UniformConstant),
            self.intern(Spv::UntypedVariableKHR, smallvec![heap as u32]),
        );
        if is_new {
            self.definitions
                .declare(Spv::UntypedVariableKHR, &[&[pointer, id, StorageClass::UniformConstant as u32]]);
            self.decorate(id, Decoration::BuiltIn, Some(heap as u32));
        }
        id
    }

    fn bytes(&mut self) -> Id {
        let element = Type::Scalar(Scalar::int(8));
        self.require_arithmetic(&element);
        self.ty(&Type::Array(ArrayType { element, length: Length::Runtime, stride: Some(1) }.into()))
    }

    /// An array of descriptors that are as far apart as the device makes them.
    fn descriptors(&mut self, descriptor: &Type) -> Id {
        let size = self.constant(&lanescope_ir::heap::descriptor_size(descriptor), false);
        let element = self.ty(descriptor);
        let (id, is_new) = self.intern(Spv::TypeRuntimeArray, smallvec![element, size, size]);
        if is_new {
            self.definitions.declare(Spv::TypeRuntimeArray, &[&[id, element]]);
            self.decorate_with_id(id, Decoration::ArrayStrideIdEXT, size);
        }
        id
    }
}

impl FunctionWriter<'_> {
    pub(super) fn is_in_heap(&self, pointer: Value) -> bool {
        self.func.as_global(self.func.root_pointer(pointer)).is_some_and(|global| global.heap().is_some())
    }

    /// `chain` is the heap, the index of a descriptor, and any path into its buffer.
    pub(super) fn heap_access_chain(&mut self, inst: &InstData, root: Value, chain: &[Id]) {
        let Some((to, [heap, index, path @ ..])) = self.func.ty(root).as_pointer().map(|to| (to, chain))
        else {
            return;
        };
        let Some(view) = to.pointee.as_array() else { return };
        let descriptor = &view.element;
        let array = match to.space {
            _ if view.stride.is_some() => self.module.bytes(),
            Space::Handle => self.module.descriptors(descriptor),
            space => self.module.descriptors(&lanescope_ir::heap::buffer_descriptor(space)),
        };
        let untyped = self.module.untyped_pointer(StorageClass::UniformConstant);
        let mut pointer = self.emit(Spv::UntypedAccessChainKHR as u32, untyped, &[array, *heap, *index]);
        if to.space != Space::Handle {
            let block = self.module.ty(&Type::pointer(to.space, descriptor.clone()));
            self.module.require_storage(to.space, descriptor);
            pointer = self.emit(Spv::BufferPointerEXT as u32, block, &[pointer]);
            let is_said = |kind| self.func.as_global(root).is_some_and(|view| view.decorations.has(kind));
            for kind in BUFFER_QUALIFIERS.into_iter().filter(|&kind| is_said(kind)) {
                self.module.mark(pointer, kind);
            }
        }
        match path {
            [] => self.bind(inst.result(), pointer),
            _ if to.space == Space::Handle => {
                let operands = [&[self.module.ty(descriptor), pointer], path].concat();
                let part = self.emit(Spv::UntypedAccessChainKHR as u32, untyped, &operands);
                self.bind(inst.result(), part);
            }
            _ => self.emit_as(inst, Spv::AccessChain as u32, &[&[pointer], path].concat()),
        }
    }

    /// `operands` are a pointer to an image in a heap, a coordinate and a sample.
    pub(super) fn heap_texel_pointer(&mut self, inst: &InstData, image: &Type, operands: &[Id]) {
        let (untyped, image) = (self.module.untyped_pointer(StorageClass::Image), self.module.ty(image));
        let operands = [&[image], operands].concat();
        let texel = self.emit(Spv::UntypedImageTexelPointerEXT as u32, untyped, &operands);
        self.bind(inst.result(), texel);
    }
}
