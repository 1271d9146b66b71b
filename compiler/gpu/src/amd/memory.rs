//! Descriptors, variables, and the instructions that go through pointers to them.

use std::collections::{BTreeMap, BTreeSet};

use lanescope_ir::layout::scalar_size;
use lanescope_ir::{
    AtomicOp, Dim, Global, Imm, InstData, InstFlags, MemoryOrder, MemorySemantics, Op, Scalar, Scope, Space,
    Type, Value,
};
use rustc_hash::FxHashSet;

use super::{Operand, Operands, Printer, Ty, define, emit, word};
use crate::lower::binding_of;
use crate::place::{BASE_ALIGNMENT, Place, Terms, descriptor_count, is_descriptor, last_array, pointee};
use crate::{Outcome, unsupported};

/// LLVM's address spaces. The last is constant memory with addresses of 32 bits, which one SGPR holds.
const GLOBAL: Ty = Ty::Pointer(1);
const SHARED: Ty = Ty::Pointer(3);
const CONSTANT: Ty = Ty::Pointer(4);
const SCRATCH: Ty = Ty::Pointer(5);
pub(super) const TABLE: Ty = Ty::Pointer(6);

pub(super) const BUFFER_DESCRIPTOR: Ty = Ty::Of(Scalar::I32, 4);
const IMAGE_DESCRIPTOR: Ty = Ty::Of(Scalar::I32, 8);
const MAX_SHARED_BYTES: u64 = 64 << 10;
const MAX_SCRATCH_BYTES: u64 = 128 << 10;

#[derive(Default)]
pub(super) struct Resources {
    /// Where each binding starts in its set.
    offsets: BTreeMap<(u32, u32), u32>,
    /// Those that the code uses, each of which takes a register.
    pub sets: BTreeSet<u32>,
    pub uses_push_constants: bool,
    /// Unless something is marked otherwise, all lanes pick the same descriptor from an array.
    has_non_uniform: bool,
}

fn descriptor_size(global: &Global) -> u32 {
    if global.ty.without_arrays().as_image().is_some() { 64 } else { 16 }
}

fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Invocation => "singlethread",
        Scope::Subgroup => "wavefront",
        Scope::Workgroup => "workgroup",
        _ => "agent",
    }
}

/// As buffer and image intrinsics have it.
pub(super) fn atomic_name(op: AtomicOp) -> &'static str {
    match op {
        AtomicOp::CompareExchange => "cmpswap",
        AtomicOp::Update(Op::IAdd) => "add",
        AtomicOp::Update(Op::IMin) => "smin",
        AtomicOp::Update(Op::IMax) => "smax",
        AtomicOp::Update(op @ (Op::IAnd | Op::IOr | Op::IXor)) => &op.name()[1..],
        AtomicOp::Update(op) => op.name(),
        _ => "swap",
    }
}

impl Printer<'_> {
    pub(super) fn declare_resources(&mut self) -> Outcome {
        let (func, mut ends) = (self.func, BTreeMap::<u32, u32>::new());
        for global in self.lowered.globals().into_iter().filter(|global| is_descriptor(global)) {
            let (binding, count) = (binding_of(global), descriptor_count(&global.ty) as u32);
            let end = ends.entry(binding.0).or_default();
            let start = *self.resources.offsets.entry(binding).or_insert(*end);
            *end = start.wrapping_add(count.wrapping_mul(descriptor_size(global))).max(*end);
        }
        self.resources.has_non_uniform =
            func.walk().any(|inst| func[inst].flags.contains(InstFlags::NON_UNIFORM));

        let (mut seen, mut shared_bytes, mut scratch_bytes) = (FxHashSet::default(), 0, 0);
        let roots = func.walk().flat_map(|inst| func[inst].args.iter().copied());
        for root in roots.filter(|&root| func.ty(root).as_pointer().is_some() && seen.insert(root)) {
            let (ty, global) = (pointee(func, root), func.as_global(root));
            let (size, name) = (self.layouts.of(ty).capacity(), format!("@g{}", root.as_u32()));
            let (pointer, contents) = match global.map(|global| (global.space, &global.initializer)) {
                None if func.producer(root).is_some_and(|inst| inst.op == Op::Variable) => {
                    scratch_bytes += size;
                    let words = size.div_ceil(4);
                    let variable = define!(
                        self,
                        SCRATCH,
                        "alloca [{words} x i32], align {BASE_ALIGNMENT}, addrspace(5)"
                    );
                    self.values[root] = Operands::from_elem(variable, 1);
                    continue;
                }
                Some((Space::Shared, Some(_))) => return unsupported("shared variables with initializers"),
                Some((Space::Shared, _)) if ty.as_struct().is_some_and(|it| it.is_block) => {
                    return unsupported("shared blocks");
                }
                Some((Space::Shared, _)) => {
                    shared_bytes += size.next_multiple_of(BASE_ALIGNMENT);
                    (SHARED, format!("addrspace(3) global [{size} x i8] poison"))
                }
                Some((Space::Private, Some(table))) => {
                    let bytes: String =
                        self.layouts.bytes_of(ty, table).iter().map(|byte| format!("\\{byte:02X}")).collect();
                    (CONSTANT, format!("addrspace(4) constant [{size} x i8] c\"{bytes}\""))
                }
                _ => continue,
            };
            self.declarations
                .insert(name.clone(), format!("{name} = internal {contents}, align {BASE_ALIGNMENT}\n"));
            self.values[root] = Operands::from_elem(Operand::new(pointer, name), 1);
        }
        for (bytes, limit, kind) in
            [(shared_bytes, MAX_SHARED_BYTES, "shared"), (scratch_bytes, MAX_SCRATCH_BYTES, "local")]
        {
            if bytes > limit {
                return unsupported(format!("{bytes} bytes of {kind} memory: the limit is {limit}"));
            }
        }
        Ok(())
    }

    fn sum(&mut self, terms: &Terms, scale: u32, start: u32) -> Operand {
        let term = |&(index, stride): &(Value, u64)| {
            let index = self.resize(&self.operand(index), Scalar::I32, true);
            self.binary("mul nuw", &index, &word((stride as u32).wrapping_mul(scale)))
        };
        let terms: Operands = terms.iter().map(term).chain([word(start)]).collect();
        terms.into_iter().reduce(|sum, term| self.binary("add nuw", &sum, &term)).expect("there is a start")
    }

    pub(super) fn load_invariant(&mut self, ty: Ty, table: &str, offset: &Operand) -> Operand {
        let address = define!(self, TABLE, "getelementptr inbounds i8, {TABLE} {table}, {offset}");
        define!(self, ty, "load {ty}, {address}, align 16, !invariant.load !4")
    }

    /// The part of a descriptor that starts so many bytes into it.
    fn descriptor(&mut self, place: &Place, ty: Ty, bytes: u32) -> Outcome<Operand> {
        let Some(global) = self.func.as_global(place.root) else { return unsupported("images as arguments") };
        let binding = binding_of(global);
        self.resources.sets.insert(binding.0);
        let start = self.resources.offsets[&binding].wrapping_add(bytes);
        let mut offset = self.sum(&place.descriptor, descriptor_size(global), start);
        let may_differ = place.descriptor.iter().any(|&(index, _)| self.divergence.is_divergent(index));
        if may_differ && !self.resources.has_non_uniform {
            self.flow.mark_convergent();
            offset = self.first_lane(offset);
        }
        Ok(self.load_invariant(ty, &format!("%set{}", binding.0), &offset))
    }

    /// An image's descriptor, a sampler's, or both.
    pub(super) fn handle(&mut self, place: &Place, ty: &Type) -> Outcome<Operands> {
        let is_wide = ty.as_image().is_some_and(|image| image.dim != Dim::Buffer);
        let first = self.descriptor(place, if is_wide { IMAGE_DESCRIPTOR } else { BUFFER_DESCRIPTOR }, 0)?;
        let sampler =
            matches!(ty, Type::SampledImage(_)).then(|| self.descriptor(place, BUFFER_DESCRIPTOR, 32));
        [Ok(first)].into_iter().chain(sampler).collect()
    }

    /// For what is not reached through a descriptor.
    fn pointer(&mut self, place: &Place, bytes: u64) -> Outcome<Operand> {
        let mut pointer = match (place.space, self.values[place.root].first()) {
            (_, Some(root)) => root.clone(),
            (Space::PushConstant, _) => {
                self.resources.uses_push_constants = true;
                Operand::new(TABLE, "%push_constants")
            }
            (space, _) => return unsupported(format!("memory of the kind `{space:?}`")),
        };
        let offset = Operand::constant(Scalar::I64, (place.offset as u64).wrapping_add(bytes));
        let steps: Vec<_> =
            place.terms.iter().map(|&(index, stride)| (self.operand(index), stride)).collect();
        for (index, stride) in steps.into_iter().chain([(offset, 1)]) {
            pointer = define!(self, pointer.ty, "getelementptr inbounds [{stride} x i8], {pointer}, {index}");
        }
        Ok(pointer)
    }

    /// The operand that makes an access go past the caches that other compute units do not see.
    pub(super) fn cache_policy(&self, is_coherent: bool, is_load: bool) -> Operand {
        word(match self.generation {
            _ if !is_coherent => 0,
            12.. => 0b10 << 3,
            10 if is_load => 0b101,
            _ => 1,
        })
    }

    pub(super) fn access(&mut self, data: &InstData) -> Outcome<Operands> {
        let one = |operand: Operand| Operands::from_elem(operand, 1);
        match (data.op, &data.imm) {
            (Op::Variable, _) => return Ok(self.values[data.result()].clone()),
            (op, _) if op.is_deref() => return Ok(Operands::new()),
            (Op::DerefCast, _) => {
                return Ok(one(define!(self, GLOBAL, "inttoptr {} to {GLOBAL}", self.operand(data.args[0]))));
            }
            (_, &Imm::Barrier { execution, memory }) => {
                return self.barrier(execution, memory).map(|()| Operands::new());
            }
            _ if data.args.first().is_some_and(|&arg| self.func.ty(arg).as_pointer().is_some()) => {}
            (op, _) => return unsupported(format!("`{}`", op.name())),
        }
        let (place, ty) =
            (Place::of(&mut self.layouts, self.func, data.args[0]), pointee(self.func, data.args[0]));
        Ok(match (data.op, &data.imm) {
            _ if place.space == Space::Input => self.input(data)?,
            _ if place.space == Space::Output => self.output(data).map(|()| Operands::new())?,
            (Op::AddressOf, _) => {
                let pointer = self.pointer(&place, 0)?;
                one(define!(self, Ty::Of(Scalar::I64, 1), "ptrtoint {pointer} to i64"))
            }
            (Op::ArrayLength, _) => {
                let ((start, stride), descriptor) =
                    (last_array(&mut self.layouts, ty), self.descriptor(&place, BUFFER_DESCRIPTOR, 0)?);
                let size = self.split(&descriptor).swap_remove(2);
                let bytes = self.call_for(Ty::I32, "usub.sat", &[size, word(start as u32)]);
                one(self.binary("udiv", &bytes, &word(stride as u32)))
            }
            (_, &Imm::Atomic(op, order)) => {
                self.fence(order, MemorySemantics::RELEASE, "release");
                let old = self.atomic(data, &place, op, order)?;
                self.fence(order, MemorySemantics::ACQUIRE, "acquire");
                one(old)
            }
            (Op::LoadDeref, _) if ty.is_handle() => self.handle(&place, ty)?,
            _ => {
                let Some((scalar, count)) = ty.as_vector() else {
                    return unsupported(format!("`{ty}` in memory"));
                };
                self.transfer(data, &place, scalar.signless(), count.into())?
            }
        })
    }

    /// A load or a store of the components that matter, in runs of up to 16 bytes.
    fn transfer(
        &mut self,
        data: &InstData,
        place: &Place,
        scalar: Scalar,
        count: usize,
    ) -> Outcome<Operands> {
        let (size, stored) = (scalar_size(scalar), data.args.get(1).map(|&value| self.components(value)));
        let matters = |this: &Self, n: usize| stored.is_some() || this.lowered.is_used(data.result(), n);
        let unit = if scalar.is_bool() { Scalar::I32 } else { scalar };
        let is_joined = place.step == size && size >= 4 && place.space != Space::Function;
        let mut loaded = Operands::from_elem(Operand::poison(Ty::Of(scalar, 1)), count);
        let mut next = 0;
        while let Some(first) = (next..count).find(|&n| matters(self, n)) {
            let limit = count.min(first + if is_joined { 16 / size as usize } else { 1 });
            next = (first..limit).rfind(|&n| matters(self, n)).map_or(limit, |last| last + 1);
            let (ty, bytes) = (Ty::Of(unit, (next - first) as u8), first as u64 * place.step);
            if let Some(stored) = &stored {
                let words: Operands =
                    stored[first..next].iter().map(|part| self.resize(part, unit, false)).collect();
                let value = self.join(&words);
                self.store(place, bytes, value)?;
                continue;
            }
            let value = self.load(place, bytes, ty, data.args[0])?;
            for (to, part) in loaded[first..next].iter_mut().zip(self.split(&value)) {
                *to = self.resize(&part, scalar, false);
            }
        }
        Ok(loaded)
    }

    /// A buffer's descriptor, and the offset of the byte that far into a place.
    fn in_buffer(&mut self, place: &Place, bytes: u64) -> Outcome<[Operand; 2]> {
        let descriptor = self.descriptor(place, BUFFER_DESCRIPTOR, 0)?;
        Ok([descriptor, self.sum(&place.terms, 1, (place.offset as u32).wrapping_add(bytes as u32))])
    }

    fn load(&mut self, place: &Place, bytes: u64, ty: Ty, source: Value) -> Outcome<Operand> {
        if !matches!(place.space, Space::Uniform | Space::Storage) {
            let (pointer, alignment) = (self.pointer(place, bytes)?, place.alignment_at(bytes));
            let is_constant = matches!(place.space, Space::PushConstant | Space::Private);
            let (volatile, invariant) =
                (volatile(place), if is_constant { ", !invariant.load !4" } else { "" });
            return Ok(define!(self, ty, "load {volatile}{ty}, {pointer}, align {alignment}{invariant}"));
        }
        let [descriptor, offset] = self.in_buffer(place, bytes)?;
        // The scalar cache sees no stores, and reads whole words.
        let is_scalar = place.is_read_only && !place.is_coherent && !self.divergence.is_divergent(source);
        Ok(match ty {
            Ty::Of(Scalar { bits: bits @ 32.., .. }, count) if is_scalar => {
                let words = self.call_for(
                    Ty::Of(Scalar::I32, count * (bits / 32)),
                    "amdgcn.s.buffer.load",
                    &[descriptor, offset, word(0)],
                );
                self.cast("bitcast", &words, ty)
            }
            _ => {
                let args = [descriptor, offset, word(0), self.cache_policy(place.is_coherent, true)];
                self.call_for(ty, "amdgcn.raw.buffer.load", &args)
            }
        })
    }

    fn store(&mut self, place: &Place, bytes: u64, value: Operand) -> Outcome {
        if place.space == Space::Storage {
            let ([descriptor, offset], name) =
                (self.in_buffer(place, bytes)?, format!("amdgcn.raw.buffer.store.{}", value.ty.suffix()));
            self.call(
                Ty::Void,
                &name,
                &[value, descriptor, offset, word(0), self.cache_policy(place.is_coherent, false)],
            );
        } else {
            let pointer = self.pointer(place, bytes)?;
            emit!(self, "store {}{value}, {pointer}, align {}", volatile(place), place.alignment_at(bytes));
        }
        Ok(())
    }

    fn fence(&mut self, order: MemoryOrder, wanted: MemorySemantics, ordering: &str) {
        let both = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::SEQUENTIALLY_CONSISTENT;
        if order.semantics.intersects(wanted | both) {
            emit!(self, "fence syncscope(\"{}\") {ordering}", scope_name(order.scope));
        }
    }

    fn barrier(&mut self, execution: Option<Scope>, memory: MemoryOrder) -> Outcome {
        self.fence(memory, MemorySemantics::RELEASE, "release");
        match execution {
            Some(Scope::Workgroup) => _ = self.call(Ty::Void, "amdgcn.s.barrier", &[]),
            Some(Scope::Subgroup) => _ = self.call(Ty::Void, "amdgcn.wave.barrier", &[]),
            Some(Scope::Invocation) | None => {}
            Some(scope) => return unsupported(format!("barriers of the scope `{scope:?}`")),
        }
        self.fence(memory, MemorySemantics::ACQUIRE, "acquire");
        Ok(())
    }

    fn atomic(
        &mut self,
        data: &InstData,
        place: &Place,
        op: AtomicOp,
        order: MemoryOrder,
    ) -> Outcome<Operand> {
        let scalar = pointee(self.func, data.args[0]).scalar().unwrap_or(Scalar::I32).signless();
        // The new value comes before the one to compare with.
        let mut args: Operands = data.args[1..].iter().rev().map(|&value| self.operand(value)).collect();
        let (ty, is_float_update) =
            (Ty::Of(scalar, 1), matches!(op, AtomicOp::Update(_)) && scalar.is_float());
        if place.space == Space::Texel {
            return self.image_atomic(data.args[0], op, &args, ty);
        }
        if place.space == Space::Storage && !is_float_update && scalar.bits >= 32 {
            let mut place = place.clone();
            place.is_coherent = true;
            return match op {
                AtomicOp::Load => self.load(&place, 0, ty, data.args[0]),
                AtomicOp::Store => self.store(&place, 0, args[0].clone()).map(|()| word(0)),
                _ => {
                    args.extend(self.in_buffer(&place, 0)?.into_iter().chain([word(0), word(0)]));
                    Ok(self.call_for(ty, &format!("amdgcn.raw.buffer.atomic.{}", atomic_name(op)), &args))
                }
            };
        }
        // For the rest, LLVM knows which instructions each GPU has, and makes loops of the others.
        let pointer =
            if place.space == Space::Storage { self.buffer_address(place)? } else { self.pointer(place, 0)? };
        let (scope, size) =
            (format!("syncscope(\"{}\") monotonic", scope_name(order.scope)), scalar_size(scalar));
        let operation = match (op, atomic_name(op)) {
            (AtomicOp::Load, _) => {
                return Ok(define!(self, ty, "load atomic {ty}, {pointer} {scope}, align {size}"));
            }
            (AtomicOp::Store, _) => {
                emit!(self, "store atomic {}, {pointer} {scope}, align {size}", args[0]);
                return Ok(word(0));
            }
            (AtomicOp::CompareExchange, _) => {
                let pair = define!(self, ty, "cmpxchg {pointer}, {}, {} {scope} monotonic", args[1], args[0]);
                return Ok(define!(self, ty, "extractvalue {{{ty}, i1}} {}, 0", pair.name));
            }
            (_, "swap") => "xchg",
            (_, name) => name.trim_start_matches('s'),
        };
        let promises = "!amdgpu.no.fine.grained.memory !4, !amdgpu.ignore.denormal.mode !4";
        Ok(define!(self, ty, "atomicrmw {operation} {pointer}, {} {scope}, {promises}", args[0]))
    }

    /// A descriptor starts with an address of 48 bits.
    fn buffer_address(&mut self, place: &Place) -> Outcome<Operand> {
        let [descriptor, offset] = self.in_buffer(place, 0)?;
        let halves = self.cast("bitcast", &descriptor, Ty::Of(Scalar::I64, 2));
        let (low, unused) = (self.split(&halves).swap_remove(0), Operand::constant(Scalar::I64, 16));
        let at_top = self.binary("shl", &low, &unused);
        let (base, offset) =
            (self.binary("ashr", &at_top, &unused), self.resize(&offset, Scalar::I64, false));
        let address = self.binary("add", &base, &offset);
        Ok(define!(self, GLOBAL, "inttoptr {address} to {GLOBAL}"))
    }
}

fn volatile(place: &Place) -> &'static str {
    if place.is_coherent { "volatile " } else { "" }
}
