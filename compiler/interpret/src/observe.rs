//! Watching a run: the events that a step reports, and what can be asked of a machine between steps.
//!
//! Checks, traces and debuggers are observers. One cannot change the machine, so a run that is watched
//! gives the same results as one that is not.

use lanescope_ir::{AtomicOp, Function, Inst, Loc, MemoryOrder, Scope, Value};
use lanescope_source::Diagnostic;

use crate::machine::Machine;
use crate::memory::{Address, Memory};

/// What an observer wants of the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Continue,
    Pause,
}

/// Each event but the last two concerns the machine's [current subgroup](Machine::subgroup).
pub trait Observer {
    /// The subgroup is about to begin a statement, which a pause leaves undone. It is not reported again
    /// when the run resumes.
    fn statement(&mut self, _: &Machine) -> Control {
        Control::Continue
    }

    /// Whether to call [`Observer::access`], which slows the run.
    fn watches_memory(&self) -> bool {
        false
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
    /// The lowest eight bytes that were there before.
    pub before: u64,
}

/// The accesses of the running instruction, if anyone asked for them.
#[derive(Clone, Default)]
pub(crate) struct AccessLog {
    pub is_enabled: bool,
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
            let before = memory.read(lane, address, size.min(8)).unwrap_or_default().bits;
            self.entries.push(MemoryAccess { lane, kind, address, size, is_in_range, before });
        }
    }
}

/// An instruction of the machine's own copy of the module, in which composite opcodes are expanded.
#[derive(Clone, Copy, Debug)]
pub struct Location<'a> {
    pub function: &'a Function,
    pub inst: Inst,
}

impl Location<'_> {
    pub fn loc(self) -> Loc {
        self.function[self.inst].loc
    }
}

impl Machine {
    /// How many steps have been taken. A clone that is stepped to the same count is in the same state.
    pub fn time(&self) -> u64 {
        self.time
    }

    pub fn workgroup(&self) -> [u32; 3] {
        self.workgroup.id
    }

    /// The subgroup that the next step moves or, during an event, the one that this step does.
    pub fn subgroup(&self) -> usize {
        self.workgroup.current
    }

    /// In ascending order.
    pub fn active_lanes(&self, subgroup: usize) -> impl Iterator<Item = usize> {
        self.workgroup.subgroups.get(subgroup).into_iter().flat_map(|subgroup| subgroup.active_lanes())
    }

    /// The instruction that a subgroup runs next, and then each call that it is within. During an event, the
    /// first is the instruction that causes it. Empty once the subgroup has finished.
    pub fn call_stack(&self, subgroup: usize) -> Vec<Location<'_>> {
        let stack = self.workgroup.subgroups.get(subgroup).map_or(&[][..], |subgroup| &subgroup.stack);
        let innermost =
            stack.chunk_by(|outer, inner| outer.function == inner.function).filter_map(<[_]>::last);
        innermost.rev().map(|scope| self.program.location(scope)).collect()
    }

    /// The bits of each scalar of a value in one lane. Unless a source variable has its home there,
    /// they last only until the value's last use.
    pub fn value(&self, function: &Function, value: Value, lane: usize) -> Vec<u64> {
        let index = self
            .program
            .module
            .functions
            .get_index_of(&function.name)
            .expect("the function is the machine's");
        let frame = if index == self.function { &self.frame } else { &self.frames[index] };
        frame.get(value, lane).iter().map(|word| word.bits).collect()
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Undefined behaviour that the run went on from, once for each place.
    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.warnings.values()
    }
}
