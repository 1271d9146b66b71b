//! The instructions that make pointers and go through them.
//!
//! An index out of range gives the null pointer. What is read there is zero and what is written is
//! dropped, as it is beyond the end of any allocation.

use lanescope_ir::layout::Kind;
use lanescope_ir::{AtomicOp, Function, Imm, InstData, Op, Scalar, Space, Type};
use lanescope_resources::Stop;
use lanescope_source::{Code, Diagnostic};

use crate::compute::combine;
use crate::frame::{Taint, Word};
use crate::machine::{Machine, unsupported};
use crate::memory::{Address, Owner, Pointer};
use crate::observe::AccessKind;

impl Machine {
    pub(crate) fn access(&mut self, func: &Function, inst: &InstData, lanes: &[usize]) -> Result<(), Stop> {
        let step = match (inst.op, &inst.imm) {
            (Op::Variable, _) => Self::variable,
            (Op::DerefMember | Op::DerefIndex, _) => Self::deref,
            (Op::DerefTexel, _) => Self::deref_texel,
            (Op::DerefAccess | Op::DerefCast | Op::AddressOf | Op::AddressIn, _) => Self::cast,
            // There is one sample, at the centre.
            (Op::LoadDeref | Op::InterpAtCentroid | Op::InterpAtSample, _) => Self::load,
            (Op::StoreDeref, _) => Self::store,
            (Op::ArrayLength, _) => Self::array_length,
            (_, Imm::Atomic(..)) => Self::atomic,
            (op, _) => return Err(unsupported(inst, format_args!("`{}`", op.name()))),
        };
        lanes.iter().for_each(|&lane| step(self, func, inst, lane));
        Ok(())
    }

    fn variable(&mut self, _: &Function, inst: &InstData, lane: usize) {
        self.memory.reset(lane, self.frame.pointer(inst.result(), lane).address, &[]);
    }

    fn deref(&mut self, func: &Function, inst: &InstData, lane: usize) {
        let index = match inst.args.get(1) {
            Some(&index) => self.frame.scalar(index, lane),
            None => u64::from(inst.imm.indices()[0]).into(),
        };
        let (whole, layout) = (self.frame.pointer(inst.args[0], lane), self.frame.layout(inst.args[0]));
        let part = if is_array_of_buffers(func.ty(inst.args[0])) {
            let entry = index.bits.checked_mul(8).and_then(|offset| whole.address.within(offset));
            entry
                .and_then(|entry| self.memory.read(lane, entry, 8))
                .map(|buffer| Pointer::to(Address(buffer.bits)))
        } else {
            whole.part(layout, index.bits)
        };
        let taint = self.frame.scalar(inst.args[0], lane).taint.max(index.taint);
        self.frame.set(
            inst.result(),
            lane,
            part.unwrap_or_default().words().map(|bits| Word { bits, taint }),
        );
    }

    fn load(&mut self, func: &Function, inst: &InstData, lane: usize) {
        let (pointer, taint) =
            (self.frame.pointer(inst.args[0], lane), self.frame.scalar(inst.args[0], lane).taint);
        let mut is_in_range = true;
        self.scratch.clear();
        pointer.each_word(self.frame.layout(inst.args[0]), |address, size| {
            self.accesses.record(&self.memory, lane, AccessKind::Read, address, size);
            let word = self.memory.read(lane, address, size);
            is_in_range &= word.is_some();
            self.scratch.push(word.unwrap_or_default().tainted_by(taint));
        });
        self.frame.get_mut(inst.result(), lane).copy_from_slice(&self.scratch);
        if !is_in_range && taint == Taint::NONE {
            self.out_of_range(func, inst, lane);
        }
    }

    fn store(&mut self, func: &Function, inst: &InstData, lane: usize) {
        let Some(pointer) = self.destination(func, inst, lane) else { return };
        let (mut words, mut is_in_range) = (self.frame.get(inst.args[1], lane).iter(), true);
        pointer.each_word(self.frame.layout(inst.args[0]), |address, size| {
            self.accesses.record(&self.memory, lane, AccessKind::Write, address, size);
            is_in_range &=
                words.next().and_then(|&word| self.memory.write(lane, address, size, word)).is_some();
        });
        if !is_in_range {
            self.out_of_range(func, inst, lane);
        }
    }

    /// Where a store or an atomic writes, unless it is a helper's to memory that outlives the run. The address
    /// has to be defined, and so has a value that the application will see.
    fn destination(&mut self, func: &Function, inst: &InstData, lane: usize) -> Option<Pointer> {
        let pointer = self.frame.pointer(inst.args[0], lane);
        let outlives_run = self.memory.owner(pointer.address) == Owner::Application;
        if self.is_helper(lane) {
            return (!outlives_run).then_some(pointer);
        }
        let is_output = func.ty(inst.args[0]).as_pointer().is_some_and(|to| to.space == Space::Output);
        for &arg in &inst.args[..if outlives_run || is_output { inst.args.len() } else { 1 }] {
            self.warn_if_tainted(Taint::of(self.frame.get(arg, lane)), inst, lane);
        }
        Some(pointer)
    }

    fn atomic(&mut self, func: &Function, inst: &InstData, lane: usize) {
        let (&Imm::Atomic(op, order), Some(Pointer { address, .. })) =
            (&inst.imm, self.destination(func, inst, lane))
        else {
            return inst.results.iter().for_each(|&result| self.frame.set(result, lane, [0]));
        };
        let scalar =
            func.ty(inst.args[0]).as_pointer().and_then(|to| to.pointee.scalar()).unwrap_or(Scalar::I32);
        let size = usize::from(scalar.bits / 8);
        self.accesses.record(&self.memory, lane, AccessKind::Atomic(op, order), address, size);
        let old = self.memory.read(lane, address, size).unwrap_or_else(|| {
            self.out_of_range(func, inst, lane);
            Word::default()
        });
        let operand = |n: usize| self.frame.scalar(inst.args[n], lane);
        let new = match op {
            AtomicOp::Load => old,
            AtomicOp::Store | AtomicOp::Exchange => operand(1),
            AtomicOp::CompareExchange if { old.bits } == { operand(1).bits } => operand(2),
            AtomicOp::CompareExchange => old,
            AtomicOp::Update(operator) => combine(operator, scalar, old, operand(1)),
        };
        self.memory.write(lane, address, size, new);
        inst.results.iter().for_each(|&result| self.frame.set(result, lane, [old]));
    }

    fn array_length(&mut self, _: &Function, inst: &InstData, lane: usize) {
        let (block, layout) = (self.frame.pointer(inst.args[0], lane), self.frame.layout(inst.args[0]));
        let Kind::Struct(fields) = &layout.kind else { return };
        let length = fields.last().and_then(|last| {
            let Kind::Array { stride, .. } = last.layout.kind else { return None };
            self.memory.remaining(block.address.within(last.offset)?).checked_div(stride)
        });
        self.frame.set(inst.result(), lane, [length.unwrap_or(0).min(u32::MAX.into())]);
    }

    /// Buffers and images promise what happens out of range. Variables and addresses do not.
    fn out_of_range(&mut self, func: &Function, inst: &InstData, lane: usize) {
        let space = func.ty(inst.args[0]).as_pointer().map(|to| to.space);
        if !matches!(
            space,
            Some(Space::Uniform | Space::Storage | Space::PushConstant | Space::Handle | Space::Texel)
        ) {
            self.warn(inst.loc.span, |this| {
                Diagnostic::warning(Code::OutOfBounds, inst.loc.span, "this access is out of range")
                    .with_note(format!("first in {}", this.describe(lane)))
            });
        }
    }
}

/// A pointer to one holds the address of a table of the buffers' addresses.
fn is_array_of_buffers(pointer: &Type) -> bool {
    let element =
        pointer.as_pointer().filter(|to| to.space.has_layout()).and_then(|to| to.pointee.as_array());
    element.is_some_and(|array| array.stride.is_none() && array.element.as_struct().is_some())
}
