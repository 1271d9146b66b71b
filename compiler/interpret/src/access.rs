//! The instructions that make pointers and go through them.
//!
//! An index out of range gives the null pointer. What is read there is zero and what is written is
//! dropped, as it is beyond the end of any allocation.

use lanescope_ir::layout::Kind;
use lanescope_ir::{AtomicOp, Function, Imm, InstData, Op, Scalar, Space, Type};
use lanescope_resources::Stop;
use lanescope_source::{Code, Diagnostic};
use smallvec::SmallVec;

use crate::compute::combine;
use crate::frame::{Taint, Word};
use crate::machine::{Machine, unsupported};
use crate::memory::{Address, Owner, Pointer};
use crate::naming::Overrun;
use crate::observe::AccessKind;
use crate::undefined::Cause;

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
            self.buffer_in(whole, index.bits)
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

    /// One of an [array of buffers](is_array_of_buffers).
    pub fn buffer_in(&self, array: Pointer, index: u64) -> Option<Pointer> {
        let entry = array.address.within(index.checked_mul(8)?)?;
        self.memory.read(0, entry, 8).map(|buffer| Pointer::to(Address(buffer.bits)))
    }

    fn load(&mut self, func: &Function, inst: &InstData, lane: usize) {
        let (pointer, taint) =
            (self.frame.pointer(inst.args[0], lane), self.frame.scalar(inst.args[0], lane).taint);
        let (mut beyond, mut is_unwritten) = (None, false);
        self.scratch.clear();
        pointer.each_word(self.frame.layout(inst.args[0]), |address, size| {
            self.accesses.record(&self.memory, lane, AccessKind::Read, address, size);
            let word = self.memory.read(lane, address, size);
            beyond = beyond.or(word.is_none().then_some(address));
            is_unwritten |= word.is_some_and(|word| { word.taint } == Taint::UNWRITTEN);
            self.scratch.push(word.unwrap_or_default().tainted_by(taint));
        });
        if is_unwritten {
            for (n, address) in self.addresses(inst, lane).into_iter().enumerate() {
                self.scratch[n] = self.blame_read(self.scratch[n], (func, inst), lane, address);
            }
        }
        self.frame.set(inst.result(), lane, self.scratch.iter().copied());
        match (self.causes.of(taint), beyond) {
            (None, Some(address)) => self.out_of_range(func, inst, lane, address),
            // A lane may well read at what a shuffle gave it, and then discard that.
            (None | Some(Cause::InactiveRead(_)), _) => {}
            _ => self.warn_if_tainted(taint, inst, lane),
        }
    }

    /// Of each word that a load or a store accesses.
    fn addresses(&self, inst: &InstData, lane: usize) -> SmallVec<[Address; 4]> {
        let mut all = SmallVec::new();
        self.frame
            .pointer(inst.args[0], lane)
            .each_word(self.frame.layout(inst.args[0]), |at, _| all.push(at));
        all
    }

    fn store(&mut self, func: &Function, inst: &InstData, lane: usize) {
        let Some(pointer) = self.destination(func, inst, lane) else { return };
        let (mut words, mut beyond) = (self.frame.get(inst.args[1], lane).iter(), None);
        pointer.each_word(self.frame.layout(inst.args[0]), |address, size| {
            self.accesses.record(&self.memory, lane, AccessKind::Write, address, size);
            let written = words.next().and_then(|&word| self.memory.write(lane, address, size, word));
            beyond = beyond.or(written.is_none().then_some(address));
        });
        if let Some(address) = beyond {
            self.out_of_range(func, inst, lane, address);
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
        for &arg in &inst.args[..if outlives_run { inst.args.len() } else { 1 }] {
            self.warn_if_tainted(Taint::of(self.frame.get(arg, lane)), inst, lane);
        }
        if is_output
            && inst.op == Op::StoreDeref
            && Taint::of(self.frame.get(inst.args[1], lane)) != Taint::NONE
        {
            let words = self.frame.get(inst.args[1], lane).iter().zip(self.addresses(inst, lane));
            let new = words.filter(|&(&word, to)| !self.puts_back(func, inst, word, to));
            self.warn_if_tainted(new.map(|(word, _)| word.taint).max().unwrap_or_default(), inst, lane);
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
        let old = self.memory.read(lane, address, size).unwrap_or_else(|| {
            self.out_of_range(func, inst, lane, address);
            Word::default()
        });
        let old = self.blame_read(old, (func, inst), lane, address);
        let operand = |n: usize| self.frame.scalar(inst.args[n], lane);
        let new = match op {
            AtomicOp::Load => old,
            AtomicOp::Store | AtomicOp::Exchange => operand(1),
            AtomicOp::CompareExchange if { old.bits } == { operand(1).bits } => operand(2),
            AtomicOp::CompareExchange => old,
            AtomicOp::Update(operator) => combine(operator, scalar, old, operand(1)),
        };
        let has_failed = op == AtomicOp::CompareExchange && { old.bits } != { operand(1).bits };
        let done = if has_failed { AtomicOp::Load } else { op };
        self.accesses.record(&self.memory, lane, AccessKind::Atomic(done, order), address, size);
        self.accesses.record_result(new.bits);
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

    /// Buffers and images may promise what happens out of range, so only a checked run reports those.
    fn out_of_range(&mut self, func: &Function, inst: &InstData, lane: usize, address: Address) {
        let space = func.ty(inst.args[0]).as_pointer().map(|to| to.space);
        let may_be_robust = matches!(
            space,
            Some(Space::Uniform | Space::Storage | Space::PushConstant | Space::Handle | Space::Texel)
        );
        if may_be_robust && (!self.is_checked || self.is_helper(lane)) {
            return;
        }
        self.fault((Code::OutOfBounds, inst.loc.span), lane, |this, blank| {
            let name = this.name_of_access(func, inst, lane, address);
            let mut fault = Diagnostic { message: format!("{name} is out of range"), ..blank };
            let size = this.memory.remaining(address.start());
            fault.notes.extend(match this.overrun(func, inst.args[0], lane) {
                Some(Overrun { array, length: 1 }) => Some(format!("`{array}` has 1 element")),
                Some(Overrun { array, length }) => Some(format!("`{array}` has {length} elements")),
                None => (size > 0).then(|| format!("the memory that it is in has {size} bytes")),
            });
            fault.with_note(this.first_in(lane))
        });
    }
}

/// A pointer to one holds the address of a table of the buffers' addresses.
pub fn is_array_of_buffers(pointer: &Type) -> bool {
    let element =
        pointer.as_pointer().filter(|to| to.space.has_layout()).and_then(|to| to.pointee.as_array());
    element.is_some_and(|array| array.stride.is_none() && array.element.as_struct().is_some())
}
