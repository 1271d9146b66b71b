//! Writes variables, pointers, loads, atomics and barriers.

use lanescope_ir::{
    Access, AtomicOp, BuiltIn, Constant, Imm, InstData, InstFlags, MemoryOrder, MemorySemantics, Op, Scalar,
    ScalarKind, Scope, Space, Type, Value,
};
use rspirv::spirv::{Capability, MemoryAccess, Op as Spv, StorageClass};

use super::code::Operands;
use super::function::FunctionWriter;
use crate::opcodes;
use crate::words::Id;

impl<'a> FunctionWriter<'a> {
    pub(super) fn variable(&mut self, inst: &InstData) {
        let (ty, id) = (self.type_of(inst.result()), self.module.new_id());
        self.module.require_storage(Space::Function, self.target(inst.result()).1);
        self.variables.push(Spv::Variable as u32, self.loc, &[&[ty, id, StorageClass::Function as u32]]);
        self.define(inst.result(), id);
        self.module.decorate_holder(id, self.func.ty(inst.result()), self.func.decorations(inst.result()));
    }

    /// The space and type that a pointer points to.
    fn target(&self, pointer: Value) -> (Space, &'a Type) {
        self.func
            .ty(pointer)
            .as_pointer()
            .map_or((Space::Function, &Type::Void), |to| (to.space, &to.pointee))
    }

    /// The kind of descriptor, if the pointer is to an array of them.
    fn descriptor_array(&self, pointer: Value) -> Option<(Space, &'a Type)> {
        let (space, ty) = self.target(pointer);
        let element = ty.as_array()?.element.without_arrays();
        let is_buffer = matches!(space, Space::Uniform | Space::Storage)
            && element.as_struct().is_some_and(|block| block.is_block);
        ((is_buffer || element.is_handle()) && !self.is_in_heap(pointer)).then_some((space, element))
    }

    /// The flag may be on the index, on a pointer or on the load. It passes from there to every
    /// pointer and handle that is derived.
    pub(super) fn track_non_uniformity(&mut self, inst: &InstData) {
        let is_flagged = |inst: &InstData| inst.flags.contains(InstFlags::NON_UNIFORM);
        let Some(&result) = inst.results.first() else { return };
        if !inst.op.is_deref() && !self.func.ty(result).is_handle() {
            return;
        }
        let mut is_non_uniform = inst.args.iter().any(|&arg| self.non_uniform.contains(arg));
        if inst.op.is_deref() {
            let picks_descriptor = inst.op == Op::DerefIndex && self.descriptor_array(inst.args[0]).is_some();
            is_non_uniform |= picks_descriptor && self.func.producer(inst.args[1]).is_some_and(is_flagged);
            is_non_uniform |=
                is_flagged(inst) && self.descriptor_array(self.func.root_pointer(result)).is_some();
        } else {
            is_non_uniform |= is_flagged(inst);
        }
        if is_non_uniform {
            self.non_uniform.insert(result);
        }
    }

    fn mark_non_uniform_pointer(&mut self, pointer: Value) {
        if let Some((space, descriptor)) = self.descriptor_array(self.func.root_pointer(pointer)) {
            let id = self.value(pointer);
            self.module.mark_non_uniform(id);
            self.module.requires.descriptor_index(space, descriptor, true);
        }
    }

    /// One chain from the variable, unless the pointer only leads to longer ones.
    pub(super) fn access_chain(&mut self, inst: &InstData) {
        if !self.used.contains(inst.result()) {
            return;
        }
        let (mut operands, mut base) = (Operands::new(), inst.result());
        while let Some(step) = self.func.producer(base).filter(|step| step.op.is_deref()) {
            base = step.args[0];
            operands.push(match step.op {
                Op::DerefAccess => continue,
                Op::DerefMember => self.module.uint(step.imm.indices()[0]),
                _ => self.index(base, step.args[1]),
            });
        }
        operands.push(self.value(base));
        operands.reverse();
        if self.is_in_heap(base) {
            return self.heap_access_chain(inst, base, &operands);
        }
        self.emit_pointer(inst, Spv::AccessChain, &operands);
    }

    fn index(&mut self, array: Value, index: Value) -> Id {
        if let (Some((space, descriptor)), None) = (self.descriptor_array(array), self.as_constant(index)) {
            self.module.requires.descriptor_index(space, descriptor, false);
        }
        self.value(index)
    }

    pub(super) fn texel_pointer(&mut self, inst: &InstData) {
        let operands = self.operands(inst);
        if self.is_in_heap(inst.args[0]) {
            return self.heap_texel_pointer(inst, self.target(inst.args[0]).1, &operands);
        }
        self.emit_pointer(inst, Spv::ImageTexelPointer, &operands);
    }

    fn emit_pointer(&mut self, inst: &InstData, op: Spv, operands: &[u32]) {
        self.emit_as(inst, op as u32, operands);
        if self.non_uniform.contains(inst.result()) {
            self.mark_non_uniform_pointer(inst.result());
        }
    }

    /// The loads and stores say what it adds.
    pub(super) fn qualified_pointer(&mut self, inst: &InstData) {
        let id = self.value(inst.args[0]);
        self.bind(inst.result(), id);
    }

    /// An address is a pointer to one type, whatever is there.
    pub(super) fn cast_pointer(&mut self, inst: &InstData) {
        let (from, to) = (self.type_of(inst.args[0]), self.type_of(inst.result()));
        let (space, pointee) =
            self.target(if inst.op == Op::DerefCast { inst.result() } else { inst.args[0] });
        self.module.require_storage(space, pointee);
        let id = self.value(inst.args[0]);
        if from == to {
            self.bind(inst.result(), id);
        } else if self.module.narrow_scalars(pointee).is_empty() {
            self.emit_as(inst, Spv::Bitcast as u32, &[id]);
        } else {
            // A bit cast would count as computing with those scalars.
            let integer = self.module.ty(&Type::I64);
            let address = self.emit(Spv::ConvertPtrToU as u32, integer, &[id]);
            self.emit_as(inst, Spv::ConvertUToPtr as u32, &[address]);
        }
    }

    /// What an access through `pointer` has to say itself. Under the older memory model decorations say the
    /// rest, and volatility is all that it has for coherence.
    fn stated_access(&self, pointer: Value) -> Access {
        let (explicit, declared) = (self.func.explicit_access(pointer), self.func.declared_access(pointer));
        let access = explicit.join(declared);
        match self.target(pointer).0 {
            space if space.holds_handles() => Access::default(),
            space if !self.module.has_memory_model() => Access {
                is_volatile: explicit.is_volatile
                    || (declared.is_volatile && space == Space::Physical)
                    || (explicit.coherence.is_some() && declared.coherence.is_none()),
                is_non_private: false,
                coherence: None,
                ..access
            },
            Space::Shared if !explicit.is_observed() => {
                access.join(Access { coherence: Some(Scope::Workgroup), ..access })
            }
            Space::Shared | Space::Storage | Space::Physical | Space::Uniform => access,
            _ => Access { is_volatile: access.is_volatile, ..explicit },
        }
    }

    /// The memory operands for an access through `pointer`. `coherence` is how it would say that.
    fn memory_operands(&mut self, pointer: Value, coherence: MemoryAccess) -> Operands {
        let access = self.stated_access(pointer);
        // An alignment says nothing of the parts of what it is given for.
        let alignment = access
            .alignment
            .filter(|_| self.func.producer(pointer).is_some_and(|last| last.op == Op::DerefAccess));
        let (space, pointee) = self.target(pointer);
        let alignment = match space {
            Space::Physical => Some(widest_scalar(pointee).max(alignment.unwrap_or(1))),
            // The parts of what is misaligned may be anywhere.
            _ => access.alignment.map(|_| alignment.unwrap_or(1)).filter(|_| self.module.is_kernel),
        };
        if alignment.is_none() && access == Access::default() {
            return Operands::new();
        }
        let bits = [
            (MemoryAccess::VOLATILE, access.is_volatile),
            (MemoryAccess::ALIGNED, alignment.is_some()),
            (MemoryAccess::NONTEMPORAL, access.is_non_temporal),
            (coherence, access.coherence.is_some()),
            (MemoryAccess::NON_PRIVATE_POINTER, access.is_non_private || access.coherence.is_some()),
        ];
        let mask: MemoryAccess = bits.into_iter().filter_map(|(bit, is_set)| is_set.then_some(bit)).collect();
        self.module.requires.enumerant(mask);
        let scope = access.coherence.map(|scope| self.memory_scope(scope));
        Some(mask.bits()).filter(|&bits| bits != 0).into_iter().chain(alignment).chain(scope).collect()
    }

    /// A narrow constant, converted from a wide one: a device that only stores such types has no constants of them.
    fn narrowed_constant(&mut self, pointer: Value, value: Value) -> Option<Id> {
        let (constant, (space, pointee)) =
            (self.func.as_constant(value).filter(|it| it.components().is_some())?, self.target(pointer));
        let is_external =
            !matches!(space, Space::Function | Space::Private | Space::Shared) && !self.module.is_kernel;
        let (scalar, _) =
            pointee.as_vector().filter(|(scalar, _)| is_external && matches!(scalar.bits, 8 | 16))?;
        let (op, opcode, wide) = match scalar.kind {
            ScalarKind::Float => (Op::F2F, Spv::FConvert, Scalar::F32),
            ScalarKind::SignedInt => (Op::I2I, Spv::SConvert, Scalar::I32),
            ScalarKind::Int => (Op::U2U, Spv::UConvert, Scalar::I32),
            _ => return None,
        };
        // A NaN's bits might not survive the two conversions.
        let is_exact = !scalar.is_float()
            || constant.components()?.iter().all(|&bits| !scalar.decode_float(bits).is_nan());
        let wide =
            Constant::apply(op, &Imm::None, &[constant], &pointee.with_scalar(wide)).filter(|_| is_exact)?;
        let (ty, wide) = (self.module.ty(pointee), self.module.constant(&wide, scalar.is_signed()));
        Some(self.emit(opcode as u32, ty, &[wide]))
    }

    pub(super) fn store(&mut self, inst: &InstData) {
        let mut operands = match self.narrowed_constant(inst.args[0], inst.args[1]) {
            Some(value) => Operands::from_slice(&[self.value(inst.args[0]), value]),
            None => self.operands(inst),
        };
        operands.extend(self.memory_operands(inst.args[0], MemoryAccess::MAKE_POINTER_AVAILABLE));
        self.emit_as(inst, Spv::Store as u32, &operands);
    }

    pub(super) fn load(&mut self, inst: &InstData) {
        let (pointer, (space, pointee)) = (self.value(inst.args[0]), self.target(inst.args[0]));
        let ty = self.module.pointee(space, pointee);
        let mut operands = self.memory_operands(inst.args[0], MemoryAccess::MAKE_POINTER_VISIBLE);
        operands.insert(0, pointer);
        let id = self.emit(Spv::Load as u32, ty, &operands);
        self.define(inst.result(), id);
        if self.non_uniform.contains(inst.result()) {
            self.module.mark_non_uniform(id);
        }
        if inst.flags.contains(InstFlags::NON_UNIFORM) && pointee.is_handle() {
            self.mark_non_uniform_pointer(inst.args[0]);
        }
    }

    pub(super) fn load_system_value(&mut self, inst: &InstData, built_in: BuiltIn) {
        let ty = self.func.ty(inst.result());
        let (variable, declared) = self.module.system_value(built_in, ty, self.is_fragment);
        if declared.signless() != *ty {
            self.fail(format!("the built-in `{built_in:?}` is used as both `{declared}` and `{ty}`"));
        }
        self.system_values.push(variable);
        let says_volatile = self.module.is_volatile(built_in) && self.module.has_memory_model();
        let operands = [variable, MemoryAccess::VOLATILE.bits()];
        self.emit_as(inst, Spv::Load as u32, &operands[..1 + usize::from(says_volatile)]);
    }

    pub(super) fn array_length(&mut self, inst: &InstData) {
        let last_member = self.target(inst.args[0]).1.part_count().map_or(0, |count| count - 1);
        let block = self.value(inst.args[0]);
        self.emit_as(inst, Spv::ArrayLength as u32, &[block, last_member]);
    }

    pub(super) fn atomic(&mut self, inst: &InstData, kind: AtomicOp, mut order: MemoryOrder) {
        if self.module.has_memory_model() && self.func.access(inst.args[0]).is_volatile {
            order.semantics |= MemorySemantics::VOLATILE;
        }
        let mut operands = self.operands(inst);
        let op = match kind {
            AtomicOp::Load => Spv::AtomicLoad,
            AtomicOp::Store => Spv::AtomicStore,
            AtomicOp::Exchange => Spv::AtomicExchange,
            AtomicOp::CompareExchange => {
                operands.swap(1, 2);
                operands.insert(1, self.module.uint(without_release(order.semantics).bits()));
                Spv::AtomicCompareExchange
            }
            AtomicOp::Update(operator) => opcodes::atomic_update(operator).unwrap_or(Spv::Nop),
        };
        operands.insert_from_slice(1, &self.memory_order(order));
        if let Some(scalar) = self.target(inst.args[0]).1.scalar() {
            self.module.requires.atomic(op, scalar);
        }
        self.emit_as(inst, op as u32, &operands);
    }

    pub(super) fn barrier(&mut self, execution: Option<Scope>, memory: MemoryOrder) {
        let op = if execution.is_some() { Spv::ControlBarrier } else { Spv::MemoryBarrier };
        let (execution, memory) =
            (execution.map(|scope| self.module.uint(scope as u32)), self.memory_order(memory));
        self.emit_words(op as u32, &[execution.as_slice(), &memory]);
    }

    fn memory_order(&mut self, order: MemoryOrder) -> [Id; 2] {
        let of_vulkan_model = MemorySemantics::OUTPUT_MEMORY
            | MemorySemantics::MAKE_AVAILABLE
            | MemorySemantics::MAKE_VISIBLE
            | MemorySemantics::VOLATILE;
        let needs_model = order.scope == Scope::QueueFamily || order.semantics.intersects(of_vulkan_model);
        if needs_model && !self.module.has_memory_model() {
            self.fail("this scope or ordering needs the Vulkan memory model");
        }
        [self.memory_scope(order.scope), self.module.uint(order.semantics.bits())]
    }

    pub(super) fn memory_scope(&mut self, scope: Scope) -> Id {
        if scope == Scope::Device && self.module.has_memory_model() {
            self.module.requires.capability(Capability::VulkanMemoryModelDeviceScope);
        }
        self.module.uint(scope as u32)
    }
}

/// In bytes. Vulkan wants a place in a buffer to be aligned to this at least.
fn widest_scalar(ty: &Type) -> u32 {
    let holds =
        |bytes: &u32| ty.contains(&|part| part.scalar().is_some_and(|it| u32::from(it.bits) == 8 * bytes));
    [8, 4, 2].into_iter().find(holds).unwrap_or(1)
}

/// The ordering of a comparison that fails, and so stores nothing.
fn without_release(semantics: MemorySemantics) -> MemorySemantics {
    use MemorySemantics as S;
    if semantics.intersects(S::ACQUIRE | S::ACQUIRE_RELEASE) {
        semantics.difference(S::ACQUIRE_RELEASE | S::MAKE_AVAILABLE).union(S::ACQUIRE)
    } else {
        semantics & S::VOLATILE
    }
}
