//! Where each variable lives.
//!
//! A call's scratch memory has the table of regions, shared memory, the private variables whose
//! addresses are taken, a frame for each gang, and last a kernel's local arguments.

use lanescope_ir::layout::MatrixLayout;
use lanescope_ir::{
    Constant, Decoration, EntryPoint, Global, Imm, Name, Op, Scalar, Space, Stage, Type, Value,
};
use lanescope_resources::Binding;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dispatch::FRAME_HEADER_BYTES;
use super::pointer::{Pointer, Root};
use super::{Item, Lowered, Lowering};
use crate::interface::{REGION_SHIFT, Slot, Source, field};
use crate::simd::Val;

/// For the variables of one workgroup.
const MAX_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub(super) struct Storage<'g> {
    pub scratch_bytes: u64,
    pub frame_bytes: u64,
    /// What an address means, if the host does not vouch for it.
    pub addresses: Option<Root<'g>>,
    /// Of each of a kernel's regions.
    pub region_spaces: Vec<Space>,
    /// The variables that only ever hold one constant.
    pub tables: FxHashMap<Value, &'g Constant>,
    /// What each workgroup starts afresh: an address, a size, and where the contents are if not zero.
    shared: Vec<(Val<'g>, Val<'g>, Option<Val<'g>>)>,
    blocks: Option<Val<'g>>,
    /// The globals that each invocation has a copy of.
    own_globals: Vec<(Value, &'g Global)>,
    /// For the private variables whose addresses are taken: the region, and the size of a copy.
    addressed: FxHashMap<Value, (Val<'g>, u64)>,
}

impl<'g> Lowering<'g> {
    /// Gives its address.
    pub(super) fn add_slot(&mut self, name: Name, source: Source, ty: &Type, is_array: bool) -> Val<'g> {
        let offset = self.interface.bytes();
        self.interface.slots.push(Slot {
            name,
            source,
            ty: ty.clone(),
            is_array,
            offset,
            initial: Vec::new(),
        });
        self.launch.bindings + offset as i64
    }

    pub(super) fn slot_of(&self, source: Source) -> Option<Val<'g>> {
        let slot = self.interface.slots.iter().find(|slot| slot.source == source)?;
        Some(self.launch.bindings + slot.offset as i64)
    }

    /// Zeros, for an index beyond an array of descriptors.
    pub(super) fn null_descriptor(&self) -> Val<'g> {
        self.launch.scratch
    }

    pub(super) fn check_memory(&self, bytes: u64) -> Lowered<u64> {
        if bytes > MAX_BYTES {
            return self
                .unsupported(format_args!("more than {} GiB of variables in a workgroup", MAX_BYTES >> 30));
        }
        Ok(bytes)
    }

    fn allocate(&mut self, bytes: u64) -> Lowered<Val<'g>> {
        let at = self.storage.scratch_bytes.next_multiple_of(64);
        self.storage.scratch_bytes = self.check_memory(at.saturating_add(bytes))?;
        Ok(self.launch.scratch + at as i64)
    }

    /// Room in the gang's frame for a value in each lane.
    pub(super) fn allocate_interleaved(&mut self, ty: &Type) -> Lowered<Pointer<'g>> {
        let (at, layout) = (self.storage.frame_bytes, self.layouts.of(ty));
        let bytes = layout.capacity().saturating_mul(self.g.width as u64);
        self.storage.frame_bytes = self.check_memory(at.saturating_add(bytes))?.next_multiple_of(16);
        Ok(Pointer::new(Root::Interleaved, self.launch.frame + (FRAME_HEADER_BYTES + at) as i64))
    }

    /// Gives a kernel's arguments their slots, and the bytes of local memory that they ask for.
    pub(super) fn measure_local_arguments(&mut self) -> Val<'g> {
        let (func, mut total) = (self.func, self.g.i64(0));
        for (index, &param) in (0..).zip(&func.body.params) {
            let name = func[param].name.clone().unwrap_or_else(|| format!("arg{index}").into());
            let slot = self.add_slot(name, Source::Argument(index), func.ty(param), false);
            if func.ty(param).as_pointer().is_some_and(|to| to.space == Space::Shared) {
                total = total + local_bytes(slot);
            }
        }
        total
    }

    /// Gives the address of its start, as a kernel sees it.
    fn add_region(&mut self, space: Space, data: Val<'g>, size: Val<'g>) -> Val<'g> {
        let Some(Root::Region { table, .. }) = self.storage.addresses else { return data };
        let number = self.storage.region_spaces.len() as u64;
        let entry = table + (number * field::BUFFER_BYTES) as i64;
        entry.store(field::DATA, data);
        entry.store(field::SIZE, size);
        self.storage.region_spaces.push(space);
        self.g.i64(number << REGION_SHIFT)
    }

    fn at_address(&self, address: Val<'g>) -> Pointer<'g> {
        Pointer::new(self.storage.addresses.unwrap_or(Root::Raw), address)
    }

    /// Gives a place to all that outlives an invocation. `locals` is for a kernel's local arguments.
    pub(super) fn declare(&mut self, entry: &EntryPoint, locals: Val<'g>) -> Lowered {
        let (g, func) = (self.g, self.func);
        let insts = || func.walk().map(|inst| &func[inst]);
        let mut seen = FxHashSet::default();
        let uses = insts().flat_map(|inst| inst.args.iter().map(move |&arg| (inst.loc.span, arg)));
        let mut globals: Vec<_> = uses
            .filter_map(|(at, arg)| Some((arg, &**func.as_global(arg).filter(|_| seen.insert(arg))?, at)))
            .collect();
        globals.sort_by_key(|(_, global, _)| {
            (Binding::of(global), global.decorations.get(Decoration::Location))
        });
        let addressed =
            insts().filter(|inst| inst.op == Op::AddressOf).map(|inst| func.root_pointer(inst.args[0]));
        let addressed: FxHashSet<_> = addressed.collect();
        self.find_tables();

        self.allocate(field::IMAGE_BYTES)?;
        if entry.stage == Stage::Kernel {
            let count = (1 + func.body.params.len() + addressed.len()) as u64;
            let table = self.allocate(count * field::BUFFER_BYTES)?;
            self.storage.addresses = Some(Root::Region { table, count: g.i64(count) });
            self.storage.region_spaces.push(Space::Global);
            self.declare_arguments(locals)?;
            self.add_slot("launch".into(), Source::Launch, &Type::Void, false);
        } else if self.launch.checks && insts().any(|inst| inst.op == Op::DerefCast) {
            let slot = self.add_slot("regions".into(), Source::Regions, &Type::Void, true);
            let [table, count] = [field::DATA, field::SIZE].map(|at| slot.load(Scalar::I64, at));
            self.storage.addresses = Some(Root::Region { table, count });
        }
        for (value, global, at) in globals {
            self.span = if at.is_none() { func.span } else { at };
            self.declare_global(value, global, addressed.contains(&value))?;
        }
        self.span = func.span;
        for variable in insts().filter(|inst| inst.op == Op::Variable).map(|inst| inst.result()) {
            if addressed.contains(&variable) {
                let size = self.layouts.of(self.pointee(variable)).size.saturating_add(15) & !15;
                let copies = if self.suspends() { self.invocations() as usize } else { 0 }.max(g.width);
                let bytes = size.saturating_mul(copies.next_multiple_of(g.width) as u64);
                let data = self.allocate(bytes)?;
                let region = self.add_region(Space::Function, data, g.i64(bytes));
                self.storage.addressed.insert(variable, (region, size));
            }
        }
        if insts().any(|inst| matches!(inst.imm, Imm::Opaque(_))) {
            self.add_slot("printer".into(), Source::Printer, &Type::Void, false);
        }
        if self.launch.checks {
            self.add_slot("steps".into(), Source::Steps, &Type::Void, false);
        }
        Ok(())
    }

    /// Front ends keep a constant array that is indexed in a variable, which need not be in each lane.
    fn find_tables(&mut self) {
        let (func, mut changed) = (self.func, FxHashSet::default());
        let tables = &mut self.storage.tables;
        for inst in func.walk().map(|inst| &func[inst]) {
            if let Some(global) = inst.args.first().and_then(|&arg| func.as_global(arg))
                && let (Space::Private, Some(initial)) = (global.space, &global.initializer)
            {
                tables.insert(inst.args[0], initial);
            }
            if !matches!(inst.op, Op::StoreDeref | Op::Atomic | Op::AddressOf) {
                continue;
            }
            let is_whole = func.producer(inst.args[0]).is_some_and(|made| made.op == Op::Variable);
            let constant = inst.args.get(1).and_then(|&value| func.as_constant(value));
            match constant.filter(|_| is_whole && inst.op == Op::StoreDeref) {
                Some(constant) if *tables.entry(inst.args[0]).or_insert(constant) == constant => {}
                _ => _ = changed.insert(func.root_pointer(inst.args[0])),
            }
        }
        tables.retain(|variable, _| !changed.contains(variable));
    }

    /// The address of a copy of a constant.
    fn constant_data(&mut self, ty: &Type, value: Option<&Constant>, is_writable: bool) -> Lowered<Val<'g>> {
        let size = self.layouts.of(ty).capacity();
        self.check_memory(size)?;
        let bytes = value.map_or_else(|| vec![0; size as usize], |value| self.layouts.bytes_of(ty, value));
        Ok(self.g.data(bytes, is_writable))
    }

    fn declare_arguments(&mut self, mut locals: Val<'g>) -> Lowered {
        for (index, &param) in (0..).zip(&self.func.body.params) {
            let (slot, ty) =
                (self.slot_of(Source::Argument(index)).expect("it has a slot"), self.func.ty(param));
            let Some(to) = ty.as_pointer() else {
                let words = self.memory_words(ty, MatrixLayout::default())?;
                self.define(&[param], &Pointer::new(Root::Buffer, slot).load(self.mask, &words));
                continue;
            };
            let [mut data, mut size] = [field::DATA, field::SIZE].map(|at| slot.load(Scalar::I64, at));
            if to.space == Space::Shared {
                (data, size) = (locals, size.with(Op::UMin, local_bytes(slot)));
                locals = locals + local_bytes(slot);
                self.storage.shared.push((data, size, None));
            }
            let space = if to.space == Space::Shared { Space::Shared } else { Space::Global };
            let address = self.add_region(space, data, size).when(data.differs(0), 0);
            self.items[param] = Item::Pointer(self.at_address(address));
        }
        Ok(())
    }

    fn declare_global(&mut self, value: Value, global: &'g Global, is_addressed: bool) -> Lowered {
        let (g, ty, initial) = (self.g, &global.ty, global.initializer.as_ref());
        let size = g.i64(self.layouts.of(ty).size);
        let (data, space) = match global.space {
            _ if self.storage.tables.contains_key(&value) => {
                (self.constant_data(ty, initial, false)?, Space::Global)
            }
            // The bindings of an object file have no member for it.
            Space::Handle if initial.is_some() && !self.launch.checks => {
                (self.constant_data(ty, initial, false)?, Space::Global)
            }
            Space::Uniform | Space::Storage | Space::Handle | Space::PushConstant => {
                self.items[value] = Item::Pointer(self.descriptor(global)?);
                return Ok(());
            }
            Space::Private | Space::Input | Space::Output => {
                self.storage.own_globals.push((value, global));
                return Ok(());
            }
            Space::Shared if global.overlays_shared_memory() => (self.shared_blocks()?, Space::Shared),
            Space::Shared => {
                let bytes = self.layouts.of(ty).capacity();
                let contents =
                    initial.map(|initial| self.constant_data(ty, Some(initial), false)).transpose()?;
                let data = self.allocate(bytes)?;
                self.storage.shared.push((data, size, contents));
                (data, Space::Shared)
            }
            // A kernel may cast its address and store there.
            Space::Constant => (self.constant_data(ty, initial, is_addressed)?, Space::Global),
            Space::Global => (self.constant_data(ty, initial, true)?, Space::Global),
            Space::Counter => return self.unsupported("OpenGL's atomic counters"),
            other => return self.unsupported(format_args!("variables in the space `{other:?}`")),
        };
        self.items[value] = Item::Pointer(match is_addressed || global.space == Space::Global {
            true if is_addressed => {
                let address = self.add_region(space, data, size);
                self.at_address(address)
            }
            true => Pointer::new(Root::Buffer, self.local_descriptor(data, size)?),
            false => Pointer::new(Root::Own, data),
        });
        Ok(())
    }

    /// The memory that all shared blocks lie in.
    fn shared_blocks(&mut self) -> Lowered<Val<'g>> {
        if let Some(known) = self.storage.blocks {
            return Ok(known);
        }
        let blocks = self.func.used_globals().filter(|global| global.overlays_shared_memory());
        let bytes = blocks.map(|block| self.layouts.of(&block.ty).capacity()).max().unwrap_or(0);
        let data = self.allocate(bytes)?;
        self.storage.shared.push((data, self.g.i64(bytes), None));
        Ok(*self.storage.blocks.insert(data))
    }

    /// For memory that other threads write too.
    fn local_descriptor(&mut self, data: Val<'g>, size: Val<'g>) -> Lowered<Val<'g>> {
        let descriptor = self.allocate(field::BUFFER_BYTES)?;
        descriptor.store(field::DATA, data);
        descriptor.store(field::SIZE, size);
        Ok(descriptor)
    }

    fn descriptor(&mut self, global: &Global) -> Lowered<Pointer<'g>> {
        let (element, binding) = (global.ty.without_arrays(), Binding::of(global).unwrap_or_default());
        let (source, root) = match (global.space, element) {
            _ if global.heap().is_some() => return self.unsupported("descriptor heaps"),
            (Space::PushConstant, _) => (Source::PushConstants, Root::Buffer),
            (Space::Handle, Type::Sampler { .. }) => (Source::Sampler(binding), Root::Handle),
            (Space::Handle, Type::Image(_) | Type::SampledImage(_)) => (Source::Image(binding), Root::Handle),
            (Space::Handle, _) if element.contains(&Type::is_handle) => {
                return self.unsupported(format_args!("uniforms of type `{element}`"));
            }
            (Space::Handle, _) => {
                let slot = self.add_slot(global.name.clone(), Source::Uniform, &global.ty, false);
                if let Some(initial) = &global.initializer {
                    let size = self.layouts.of(&global.ty).capacity();
                    self.check_memory(size)?;
                    self.interface.slots.last_mut().expect("it was added").initial =
                        self.layouts.bytes_of(&global.ty, initial);
                }
                return Ok(Pointer::new(Root::Buffer, slot));
            }
            _ => (Source::Buffer(binding), Root::Buffer),
        };
        if global.ty.as_array().is_some_and(|array| array.element.as_array().is_some()) {
            return self.unsupported("arrays of arrays of descriptors");
        }
        let name =
            element.as_struct().filter(|_| global.is_anonymous).map_or(&global.name, |block| &block.name);
        let is_array = global.ty.as_array().is_some();
        let slot = self.add_slot(name.clone(), source, element, is_array);
        Ok(Pointer::new(if is_array { Root::Descriptors(source.descriptor_bytes()) } else { root }, slot))
    }

    pub(super) fn start_workgroup(&mut self) {
        for &(data, size, contents) in &self.storage.shared {
            match contents {
                Some(contents) => self.g.call("memcpy", &[data, contents, size], None),
                None => self.g.call("memset", &[data, self.g.i32(0), size], None),
            };
        }
    }

    pub(super) fn start_invocations(&mut self) -> Lowered {
        self.start_stage()?;
        for (value, global) in std::mem::take(&mut self.storage.own_globals) {
            let pointer = match global.space {
                Space::Input => self.input(global)?,
                _ => self.own_global(global)?,
            };
            self.items[value] = Item::Pointer(pointer);
        }
        Ok(())
    }

    fn own_global(&mut self, global: &'g Global) -> Lowered<Pointer<'g>> {
        let (g, start) = (self.g, self.storage.frame_bytes);
        let pointer = self.allocate_interleaved(&global.ty)?;
        match &global.initializer {
            Some(initial) if !matches!(initial.data(), lanescope_ir::ConstantData::Zero) => {
                let words = self.memory_words(&global.ty, MatrixLayout::default())?;
                let bits = self.layouts.words_of(initial);
                let values: Vec<_> =
                    words.iter().zip(bits).map(|(word, bits)| g.constant(word.ty, bits)).collect();
                pointer.store(g.bool(true), &words, &values);
            }
            None if global.space == Space::Private => {}
            _ => {
                _ = g.call("memset", &[pointer.base, g.i32(0), g.i64(self.storage.frame_bytes - start)], None)
            }
        }
        if global.space == Space::Output {
            self.launch.outputs.push((global, pointer.clone()));
        }
        Ok(pointer)
    }

    pub(super) fn variable(&mut self, variable: Value) -> Lowered {
        let ty = self.pointee(variable);
        let pointer = match (self.storage.tables.get(&variable), self.storage.addressed.get(&variable)) {
            (Some(&table), _) => Pointer::new(Root::Own, self.constant_data(ty, Some(table), false)?),
            (_, Some(&(region, size))) => {
                let first = if self.suspends() { self.launch.first_invocation } else { self.g.i32(0) };
                let copy = first.to(Scalar::I64).plus_pattern(|lane| lane as i64);
                self.at_address(region + copy * size as i64)
            }
            _ => self.allocate_interleaved(ty)?,
        };
        self.items[variable] = Item::Pointer(pointer);
        Ok(())
    }
}

/// What a kernel's local argument takes of the scratch memory.
fn local_bytes(slot: Val<'_>) -> Val<'_> {
    (slot.load(Scalar::I64, field::SIZE).with(Op::UMin, MAX_BYTES as i64) + 15) & !15
}
