//! What a thread knows of the others: its place among them, warp instructions and barriers.

use lanescope_ir::{BuiltIn, Inst, InstData, MemoryOrder, Op, Scalar, Scope, Value};

use super::{Class, Operand, Operands, Printer, emit};
use crate::lower::invocations;
use crate::{Outcome, unsupported};

pub(super) fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Invocation | Scope::Subgroup | Scope::Workgroup => "cta",
        Scope::CrossDevice => "sys",
        _ => "gpu",
    }
}

impl Printer<'_> {
    fn special(&mut self, name: &str, axis: usize) -> Operand {
        let register = self.new_register(Class::Word);
        emit!(self, "mov.u32 {register}, %{name}.{}", ['x', 'y', 'z'][axis]);
        register
    }

    fn word(&mut self, opcode: &str, operands: &[Operand]) -> Operand {
        self.compute(Class::Word, opcode, operands)
    }

    fn extent(&mut self, axis: usize) -> Operand {
        match self.lowered.workgroup_size() {
            Some(size) => Operand::word(size[axis] as u32),
            None => self.special("ntid", axis),
        }
    }

    fn thread_count(&mut self) -> Operand {
        if let Some(count) = invocations(self.lowered.entry()) {
            return Operand::word(count as u32);
        }
        let [x, y, z] = [0, 1, 2].map(|axis| self.extent(axis));
        let area = self.word("mul.lo.u32", &[x, y]);
        self.word("mul.lo.u32", &[area, z])
    }

    /// Warps are filled in this order.
    fn thread_index(&mut self) -> Operand {
        let size = self.lowered.workgroup_size();
        let last = (1..3).rfind(|&axis| size.is_none_or(|size| size[axis] > 1)).unwrap_or(0);
        (0..last).rfold(self.special("tid", last), |outer, axis| {
            let (extent, own) = (self.extent(axis), self.special("tid", axis));
            self.word("mad.lo.u32", &[outer, extent, own])
        })
    }

    /// The last warp of a block may be short.
    pub(super) fn launched_lanes(&mut self) -> Operand {
        match invocations(self.lowered.entry()) {
            Some(count) if count.is_multiple_of(32) => Operand::word(u32::MAX),
            Some(count @ ..32) => Operand::word((1 << count) - 1),
            _ => {
                let (count, index) = (self.thread_count(), self.thread_index());
                let first = self.word("and.b32", &[index, Operand::word(!31)]);
                let rest = self.word("sub.u32", &[count, first]);
                // A shift by 32 or more gives zero.
                let absent = self.word("shl.b32", &[Operand::word(u32::MAX), rest]);
                self.word("not.b32", &[absent])
            }
        }
    }

    pub(super) fn system_value(&mut self, built_in: BuiltIn, result: Value) -> Outcome<Operands> {
        let (scalar, count) = (self.scalar(result), self.func.ty(result).components());
        let component = |axis: usize| {
            if axis > 2 || !self.lowered.is_used(result, axis) {
                return Ok(Operand::Immediate(scalar, 0));
            }
            Ok(match self.system_word(built_in, axis)? {
                Operand::Immediate(_, bits) => Operand::Immediate(scalar, bits),
                word => self.convert(Op::U2U, word, Scalar::I32, scalar),
            })
        };
        (0..count).map(component).collect()
    }

    fn system_word(&mut self, built_in: BuiltIn, axis: usize) -> Outcome<Operand> {
        Ok(match built_in {
            BuiltIn::LocalInvocationId => self.special("tid", axis),
            BuiltIn::WorkgroupId => self.special("ctaid", axis),
            BuiltIn::NumWorkgroups => self.special("nctaid", axis),
            BuiltIn::WorkgroupSize => self.extent(axis),
            BuiltIn::GlobalInvocationId => {
                let operands = [self.special("ctaid", axis), self.extent(axis), self.special("tid", axis)];
                self.word("mad.lo.u32", &operands)
            }
            BuiltIn::LocalInvocationIndex => self.thread_index(),
            BuiltIn::SubgroupLocalInvocationId => {
                let lane = self.new_register(Class::Word);
                emit!(self, "mov.u32 {lane}, %laneid");
                lane
            }
            BuiltIn::SubgroupId => {
                let index = self.thread_index();
                self.word("shr.u32", &[index, Operand::word(5)])
            }
            BuiltIn::NumSubgroups => {
                let count = self.thread_count();
                let rounded = self.word("add.u32", &[count, Operand::word(31)]);
                self.word("shr.u32", &[rounded, Operand::word(5)])
            }
            BuiltIn::WorkDim => (1..3).fold(Operand::word(1), |count, axis| {
                let sizes = [self.special("nctaid", axis), self.extent(axis)];
                let larger = self.word("max.u32", &sizes);
                let is_used = self.compute(Class::Predicate, "setp.gt.u32", &[larger, Operand::word(1)]);
                self.word("selp.b32", &[Operand::word(axis as u32 + 1), count, is_used])
            }),
            BuiltIn::GlobalOffset | BuiltIn::DeviceIndex => Operand::ZERO,
            _ => return unsupported(format!("the built-in `{built_in:?}`")),
        })
    }

    pub(super) fn across_lanes(&mut self, inst: Inst, data: &InstData) -> Outcome<Operand> {
        let mask = self.flow.mask(inst);
        if data.op == Op::NativeBallot && self.func.as_uint(data.args[0]) == Some(1) {
            return Ok(self.word("mov.b32", &[mask]));
        }
        let value = self.registers_of(data.args[0])[0];
        let (mode, bound) = match data.op {
            Op::NativeBallot => return Ok(self.ballot(value, mask)),
            Op::VoteAll => return Ok(self.compute(Class::Predicate, "vote.sync.all.pred", &[value, mask])),
            Op::VoteAny => return Ok(self.compute(Class::Predicate, "vote.sync.any.pred", &[value, mask])),
            Op::Shuffle | Op::Broadcast | Op::ReadInvocation => ("idx", 31),
            Op::ShuffleXor | Op::SwizzleAmd => ("bfly", 31),
            Op::ShuffleUp => ("up", 0),
            Op::ShuffleDown => ("down", 31),
            op => return unsupported(format!("`{}`", op.name())),
        };
        let operands = [value, self.operand(data.args[1]), Operand::word(bound), mask];
        Ok(self.compute(Class::Word, format_args!("shfl.sync.{mode}.b32"), &operands))
    }

    /// A barrier orders memory among the threads that wait at it, so only a wider scope takes a fence.
    pub(super) fn barrier(&mut self, inst: Inst, execution: Option<Scope>, memory: MemoryOrder) -> Outcome {
        let is_covered = matches!(
            (memory.scope, execution),
            (Scope::Invocation, _) | (Scope::Subgroup, Some(_)) | (Scope::Workgroup, Some(Scope::Workgroup))
        );
        let needs_fence = !is_covered && !memory.semantics.is_empty();
        let fence = |this: &mut Self| {
            if needs_fence {
                emit!(this, "fence.acq_rel.{}", scope_name(memory.scope));
            }
        };
        fence(self);
        match execution {
            None | Some(Scope::Invocation) => return Ok(()),
            Some(Scope::Subgroup) => emit!(self, "bar.warp.sync {}", self.flow.mask(inst)),
            Some(Scope::Workgroup) if self.flow.is_divergent(inst) => emit!(self, "barrier.sync 0"),
            Some(Scope::Workgroup) => emit!(self, "bar.sync 0"),
            Some(scope) => return unsupported(format!("barriers of the scope `{scope:?}`")),
        }
        fence(self);
        Ok(())
    }
}
