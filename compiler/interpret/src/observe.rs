//! Watching a run: the events that a step reports.
//!
//! Checks, traces and debuggers are observers. One cannot change the machine, so a run that is watched
//! gives the same results as one that is not.

use lanescope_ir::{AtomicOp, Function, Inst, MemoryOrder, OpClass, Scope, Value, ValueDef};

use crate::machine::Machine;
use crate::memory::{Address, Memory};
use crate::program::Reach;

/// What an observer wants of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Continue,
    Pause,
}

impl Control {
    /// A pause, if either asks for one.
    #[must_use]
    pub fn or(self, other: Control) -> Control {
        if self == Control::Pause { self } else { other }
    }
}

/// The events that are reported only on request, since they slow the run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Watch {
    /// Accesses to local variables and private globals.
    pub private_memory: bool,
    /// All other accesses.
    pub shared_memory: bool,
    /// NaNs and infinities.
    pub numbers: bool,
}

impl Watch {
    pub const MEMORY: Watch = Watch { private_memory: true, shared_memory: true, numbers: false };

    pub(crate) fn covers(self, reach: Reach) -> bool {
        if reach == Reach::Private { self.private_memory } else { self.shared_memory }
    }
}

/// Each event but the last two concerns the machine's [current subgroup](Machine::subgroup).
pub trait Observer {
    /// The subgroup is about to begin a statement, which a pause leaves undone. It is not reported again
    /// when the run resumes.
    fn statement(&mut self, _: &Machine) -> Control {
        Control::Continue
    }

    fn watch(&self) -> Watch {
        Watch::default()
    }

    /// The instruction that just ran made a NaN or an infinity from finite operands, first in that lane.
    fn non_finite(&mut self, _: &Machine, _lane: usize) -> Control {
        Control::Continue
    }

    /// The instruction that just ran read or wrote memory. All of its accesses are reported before a pause.
    fn access(&mut self, _: &Machine, _: &MemoryAccess) -> Control {
        Control::Continue
    }

    /// The active lanes ran a barrier of any kind. They then wait if `execution` is the workgroup.
    fn barrier(&mut self, _: &Machine, _execution: Option<Scope>, _: MemoryOrder) {}

    /// Every subgroup that will reach the workgroup's barrier has, and they go on.
    fn barrier_released(&mut self, _: &Machine) {}

    /// The workgroup's memory is still as its invocations left it.
    fn workgroup_finished(&mut self, _: &Machine) {}

    /// What one invocation printed between two barriers.
    fn print(&mut self, _: &str) {}
}

/// Watches nothing.
impl Observer for () {}

/// Passes on what the shader prints.
pub struct Printer<'a>(pub &'a mut dyn FnMut(&str));

impl Observer for Printer<'_> {
    fn print(&mut self, text: &str) {
        self.0(text);
    }
}

/// Tells both of each event, so one may hear of more than it [watches](Observer::watch).
pub struct Both<'a>(pub &'a mut dyn Observer, pub &'a mut dyn Observer);

impl Observer for Both<'_> {
    fn statement(&mut self, machine: &Machine) -> Control {
        self.0.statement(machine).or(self.1.statement(machine))
    }

    fn watch(&self) -> Watch {
        let (one, other) = (self.0.watch(), self.1.watch());
        Watch {
            private_memory: one.private_memory || other.private_memory,
            shared_memory: one.shared_memory || other.shared_memory,
            numbers: one.numbers || other.numbers,
        }
    }

    fn non_finite(&mut self, machine: &Machine, lane: usize) -> Control {
        self.0.non_finite(machine, lane).or(self.1.non_finite(machine, lane))
    }

    fn access(&mut self, machine: &Machine, access: &MemoryAccess) -> Control {
        self.0.access(machine, access).or(self.1.access(machine, access))
    }

    fn barrier(&mut self, machine: &Machine, execution: Option<Scope>, order: MemoryOrder) {
        self.0.barrier(machine, execution, order);
        self.1.barrier(machine, execution, order);
    }

    fn barrier_released(&mut self, machine: &Machine) {
        self.0.barrier_released(machine);
        self.1.barrier_released(machine);
    }

    fn workgroup_finished(&mut self, machine: &Machine) {
        self.0.workgroup_finished(machine);
        self.1.workgroup_finished(machine);
    }

    fn print(&mut self, text: &str) {
        self.0.print(text);
        self.1.print(text);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
    Atomic(AtomicOp, MemoryOrder),
}

/// One lane's access to one scalar or one texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    pub lane: usize,
    pub kind: AccessKind,
    /// Null after an index beyond its array, or a coordinate beyond its image.
    pub address: Address,
    pub size: usize,
    /// Otherwise a read gave zero, or a write was dropped.
    pub is_in_range: bool,
    /// The lowest bytes that were there before.
    pub before: u128,
    /// What an atomic left there.
    pub after_atomic: Option<u64>,
}

/// The accesses of the running instruction, if anyone asked for them.
#[derive(Clone, Default)]
pub(crate) struct AccessLog {
    pub is_enabled: bool,
    /// The instruction that makes them, which may be one part of a step.
    pub inst: Option<Inst>,
    pub entries: Vec<MemoryAccess>,
}

impl AccessLog {
    /// Called before the access is made.
    #[inline]
    pub(crate) fn record(
        &mut self,
        memory: &Memory,
        lane: usize,
        kind: AccessKind,
        address: Address,
        size: usize,
    ) {
        if self.is_enabled && size > 0 {
            let is_in_range = memory.bytes(lane, address, size).is_some();
            let before = memory.low_bytes(lane, address, size);
            self.entries.push(MemoryAccess {
                lane,
                kind,
                address,
                size,
                is_in_range,
                before,
                after_atomic: None,
            });
        }
    }

    /// Completes the last access, which is an atomic's.
    pub(crate) fn record_result(&mut self, bits: u64) {
        self.entries.last_mut().into_iter().for_each(|access| access.after_atomic = Some(bits));
    }
}

impl Machine {
    fn is_finite(&self, func: &Function, value: Value, lane: usize) -> bool {
        let float = func.ty(value).scalar().filter(|scalar| scalar.is_float());
        float.is_none_or(|it| {
            self.frame.get(value, lane).iter().all(|word| it.decode_float(word.bits).is_finite())
        })
    }

    /// The lanes in which the next step computes something, from operands that are all finite.
    pub(crate) fn lanes_with_finite_operands(
        &self,
        func: &Function,
        step: &[Inst],
        lanes: &[usize],
    ) -> Vec<usize> {
        use OpClass::*;
        let class = self.program.steps[self.function][step[0]].origin.class();
        if matches!(class, Memory | Image | Move | Encoding | Shuffle | QuadShuffle | NativeShuffle) {
            return Vec::new();
        }
        // A formula's own constants may be infinite.
        let is_operand = |&&value: &&Value| match func[value].def {
            ValueDef::Result(inst) => !step.contains(&inst),
            ValueDef::Constant(_) => step.len() == 1,
            _ => true,
        };
        let operands: Vec<_> = step.iter().flat_map(|&part| &func[part].args).filter(is_operand).collect();
        let is_finite = |&lane: &usize| operands.iter().all(|&&operand| self.is_finite(func, operand, lane));
        // These take their operands from other lanes too.
        if matches!(class, Reduction | Derivative) && !lanes.iter().all(is_finite) {
            return Vec::new();
        }
        lanes.iter().copied().filter(|lane| !self.is_helper(*lane) && is_finite(lane)).collect()
    }

    /// The first of some lanes in which the step that just ran gave a NaN or an infinity.
    pub(crate) fn first_non_finite(&self, func: &Function, step: &[Inst], lanes: &[usize]) -> Option<usize> {
        let result = *func[*step.last()?].results.first()?;
        lanes.iter().copied().find(|&lane| !self.is_finite(func, result, lane))
    }
}
