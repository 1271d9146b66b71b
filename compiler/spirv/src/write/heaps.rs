//! Descriptor heaps. SPIR-V has one untyped variable for each heap, where the IR has an array for
//! each kind of descriptor that the shader takes from it.

use lanescope_ir::{BuiltIn, Decoration, InstData, Space, Type, Value};
use rspirv::spirv::{Capability, Op as Spv, StorageClass};
use smallvec::smallvec;

use super::declarations::Declarations;
use super::function::FunctionWriter;
use crate::opcodes;
use crate::words::Id;

impl Declarations {
    fn untyped_pointer(&mut self) -> Id {
        self.requires.capability(Capability::UntypedPointersKHR);
        self.define(Spv::TypeUntypedPointerKHR, None, &[StorageClass::UniformConstant as u32])
    }

    pub(super) fn heap(&mut self, heap: BuiltIn) -> Id {
        let (pointer, (id, is_new)) =
            (self.untyped_pointer(), self.intern(Spv::UntypedVariableKHR, smallvec![heap as u32]));
        if is_new {
            self.definitions
                .declare(Spv::UntypedVariableKHR, &[&[pointer, id, StorageClass::UniformConstant as u32]]);
            self.decorate(id, Decoration::BuiltIn, Some(heap as u32));
        }
        id
    }

    /// An array of descriptors that are as far apart as the device makes them.
    fn descriptors(&mut self, element: Id) -> Id {
        let word = self.ty(&Type::I32);
        let size = self.define(Spv::ConstantSizeOfEXT, Some(word), &[element]);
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
        let descriptor = to.pointee.without_arrays();
        let element = match to.space {
            Space::Handle => self.module.ty(descriptor),
            space => self.module.define(Spv::TypeBufferEXT, None, &[opcodes::storage_class(space) as u32]),
        };
        let (untyped, array) = (self.module.untyped_pointer(), self.module.descriptors(element));
        let mut pointer = self.emit(Spv::UntypedAccessChainKHR as u32, untyped, &[array, *heap, *index]);
        if to.space != Space::Handle {
            let block = self.module.ty(&Type::pointer(to.space, descriptor.clone()));
            self.module.require_storage(to.space, descriptor);
            pointer = self.emit(Spv::BufferPointerEXT as u32, block, &[pointer]);
        }
        match path {
            [] => self.bind(inst.result(), pointer),
            _ => self.emit_as(inst, Spv::AccessChain as u32, &[&[pointer], path].concat()),
        }
    }
}
