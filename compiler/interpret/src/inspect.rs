//! What can be asked of a machine between two steps.

use lanescope_ir::layout::Layout;
use lanescope_ir::{EntryPoint, Function, Global, Inst, Loc, Module, Op, Value};
use lanescope_source::Span;

use crate::fault::Faults;
use crate::flow::OpenRegion;
use crate::frame::{Frame, Taint, Word};
use crate::machine::Machine;
use crate::memory::{Memory, Pointer};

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

/// One scalar of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Component {
    pub bits: u64,
    /// It was never written, or came from an inactive lane or from another such value.
    pub is_undefined: bool,
}

impl From<Word> for Component {
    fn from(Word { bits, taint }: Word) -> Component {
        Component { bits, is_undefined: taint != Taint::NONE }
    }
}

/// What one lane of a workgroup is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneState {
    /// It runs its subgroup's next instruction.
    Active,
    /// It waits for the active lanes, having gone another way at that branch.
    Parked(Span),
    /// It has left the entry point: within that branch, if there is a span.
    Finished(Span),
}

impl Machine {
    /// How many steps have been taken. A clone that is stepped to the same count is in the same state.
    pub fn time(&self) -> u64 {
        self.time
    }

    pub fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    /// The functions that the entry point reaches, as they run.
    pub fn module(&self) -> &Module {
        &self.program.module
    }

    pub fn entry(&self) -> &EntryPoint {
        &self.program.entry
    }

    pub fn workgroup(&self) -> [u32; 3] {
        self.workgroup.id
    }

    /// How many workgroups the dispatch has along each axis.
    pub fn workgroups(&self) -> [u32; 3] {
        self.grid.workgroups
    }

    pub fn workgroup_size(&self) -> [u32; 3] {
        self.grid.workgroup_size
    }

    /// Of a workgroup.
    pub fn lanes(&self) -> usize {
        self.grid.lanes
    }

    /// The lanes that one step moves.
    pub fn subgroup_width(&self) -> usize {
        self.grid.lanes_in_step
    }

    /// The subgroup that the next step moves or, during an event, the one that this step does.
    pub fn subgroup(&self) -> usize {
        self.workgroup.current
    }

    /// In ascending order.
    pub fn active_lanes(&self, subgroup: usize) -> impl Iterator<Item = usize> + use<> {
        self.workgroup.subgroups.get(subgroup).map(|subgroup| subgroup.active_lanes()).into_iter().flatten()
    }

    pub fn is_active(&self, lane: usize) -> bool {
        let subgroup = &self.workgroup.subgroups[lane / self.grid.lanes_in_step];
        subgroup.active >> (lane - subgroup.base) & 1 == 1
    }

    pub fn lane_state(&self, lane: usize) -> LaneState {
        let (subgroup, jumped_from) =
            (&self.workgroup.subgroups[lane / self.grid.lanes_in_step], self.workgroup.jumped_from[lane]);
        let Some(open) = subgroup.stack.iter().rfind(|open| open.holds(lane - subgroup.base)) else {
            return if self.is_active(lane) { LaneState::Active } else { LaneState::Finished(jumped_from) };
        };
        let construct = open.construct.map(|construct| &self.program.function(open.function)[construct]);
        let branch = construct.filter(|construct| matches!(construct.op, Op::If | Op::Switch));
        LaneState::Parked(branch.map_or(jumped_from, |branch| branch.loc.span))
    }

    /// The instruction that a subgroup runs next, and then each call that it is within. During an event, the
    /// first is the instruction that causes it. Empty once the subgroup has finished.
    pub fn call_stack(&self, subgroup: usize) -> Vec<Location<'_>> {
        self.stack_above(subgroup, |_| false)
    }

    /// As [`Self::call_stack`] for one lane, which may wait at a construct that its subgroup is within.
    pub fn call_stack_of_lane(&self, lane: usize) -> Vec<Location<'_>> {
        if matches!(self.lane_state(lane), LaneState::Finished(_)) {
            return Vec::new();
        }
        let width = self.grid.lanes_in_step;
        self.stack_above(lane / width, |open| open.holds(lane % width))
    }

    fn stack_above(&self, subgroup: usize, is_end: impl Fn(&OpenRegion) -> bool) -> Vec<Location<'_>> {
        let stack = self.workgroup.subgroups.get(subgroup).map_or(&[][..], |subgroup| &subgroup.stack);
        let stack = &stack[..stack.iter().position(is_end).unwrap_or(stack.len())];
        let innermost =
            stack.chunk_by(|outer, inner| outer.function == inner.function).filter_map(<[_]>::last);
        innermost.rev().map(|scope| self.program.location(scope)).collect()
    }

    /// How many functions a subgroup is within.
    pub fn call_depth(&self, subgroup: usize) -> usize {
        self.workgroup.subgroups[subgroup].stack.iter().filter(|open| open.construct.is_none()).count()
    }

    /// The statement that the next step is the first of, if it is.
    pub fn statement_ahead(&self) -> Option<Loc> {
        let open = self.workgroup.subgroup().stack.last().filter(|_| self.end.is_none())?;
        let statement = self.program.steps[open.function][self.program.location(open).inst].statement;
        statement.filter(|_| open.would_begin(statement))
    }

    /// The statement that an instruction is a part of.
    pub fn statement_of(&self, at: Location<'_>) -> Option<Loc> {
        self.program.steps[self.program.module.functions.get_index_of(&at.function.name)?][at.inst].statement
    }

    /// During [`Observer::access`](crate::Observer::access), the instruction that made the access.
    pub fn accessor(&self) -> Location<'_> {
        Location {
            function: self.program.function(self.function),
            inst: self.accesses.inst.expect("an access is being reported"),
        }
    }

    fn frame_of(&self, function: &Function) -> &Frame {
        let index = self.program.module.functions.get_index_of(&function.name);
        let index = index.expect("the function is the machine's");
        if index == self.function { &self.frame } else { &self.frames[index] }
    }

    /// Each scalar of a value in one lane. Unless a source variable has its home there, they last only until the
    /// value's last use.
    pub fn value(&self, function: &Function, value: Value, lane: usize) -> Vec<Component> {
        let words = self.frame_of(function).get(value, lane).iter();
        words.map(|&word| word.into()).collect()
    }

    /// As [`Self::value`], for a pointer. A variable that no code uses has none.
    pub fn pointer(&self, function: &Function, value: Value, lane: usize) -> Option<Pointer> {
        let frame = self.frame_of(function);
        (frame.get(value, lane).len() == 2).then(|| frame.pointer(value, lane))
    }

    /// A global that no code uses has none.
    pub fn pointer_to_global(&self, global: &Global) -> Option<Pointer> {
        self.variables.globals.get(&global.name).copied().map(Pointer::to)
    }

    /// Each scalar that a pointer points to, unless one is out of range.
    pub fn load_through(&self, pointer: Pointer, pointee: &Layout, lane: usize) -> Option<Vec<Component>> {
        let mut words = Vec::new();
        pointer.each_word(pointee, |address, size| words.push(self.memory.read(lane, address, size)));
        words.into_iter().map(|word| word.map(Component::from)).collect()
    }

    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// About how many bytes this machine holds that a clone of the same run does not share.
    pub fn bytes_apart_from(&self, other: &Machine) -> usize {
        let frames = self.frames.iter().chain([&self.frame]).map(|frame| size_of_val(&frame.words[..]));
        frames.sum::<usize>() + self.memory.bytes_apart_from(&other.memory)
    }

    pub fn faults(&self) -> &Faults {
        &self.faults
    }
}
