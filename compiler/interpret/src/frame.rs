//! The values of one function, for every lane.
//!
//! No function is recursive, so each has one frame, which the subgroups of a workgroup share.
//! Values whose lives do not overlap share their
//! words, lane by lane, so a frame's size follows the values that are live at once.

use std::rc::Rc;

use cranelift_entity::{EntityRef, SecondaryMap};
use lanescope_ir::layout::{Layout, Layouts};
use lanescope_ir::{Function, Home, Inst, Op, Region, Value};
use rustc_hash::FxHashMap;

use crate::memory::{Address, Pointer};

/// Marks a word as undefined: it numbers the [cause](crate::undefined::Cause) of that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Taint(pub u32);

impl Taint {
    pub(crate) const NONE: Taint = Taint(0);
    /// What memory says of bytes that were never written. No value has it, as each read gives it a cause.
    pub(crate) const UNWRITTEN: Taint = Taint(u32::MAX);

    pub(crate) fn of(words: &[Word]) -> Taint {
        words.iter().map(|word| word.taint).max().unwrap_or_default()
    }
}

/// One scalar, zero-extended.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(4))]
pub(crate) struct Word {
    pub bits: u64,
    pub taint: Taint,
}

impl From<u64> for Word {
    fn from(bits: u64) -> Word {
        Word { bits, taint: Taint::NONE }
    }
}

impl Word {
    /// The same bits, which depend on something else that may be undefined too.
    pub(crate) fn tainted_by(self, other: Taint) -> Word {
        Word { taint: other.max(self.taint), ..self }
    }
}

/// Where a value is among a frame's words.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Slot {
    start: usize,
    width: usize,
    /// From one lane's words to the next's; 0 for a value that is fixed before the run.
    stride: usize,
}

impl Slot {
    pub(crate) fn width(self) -> usize {
        self.width
    }

    /// The number of a lane's first word.
    pub(crate) fn first(self, lane: usize) -> usize {
        self.start + lane * self.stride
    }

    /// Some of its words, from the one numbered `first`. Those that it lacks are left out.
    pub(crate) fn part(self, first: usize, width: usize) -> Slot {
        let first = first.min(self.width);
        Slot { start: self.start + first, width: width.min(self.width - first), ..self }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Frame {
    /// By value.
    slots: Rc<[Slot]>,
    /// Of each value, or of what it points to.
    layouts: Rc<[Option<Rc<Layout>>]>,
    /// What the function returns.
    pub result: Slot,
    pub words: Vec<Word>,
}

impl Frame {
    pub(crate) fn slot(&self, value: Value) -> Slot {
        self.slots[value.index()]
    }

    pub(crate) fn at(&self, slot: Slot, lane: usize) -> &[Word] {
        &self.words[slot.first(lane)..][..slot.width]
    }

    pub(crate) fn at_mut(&mut self, slot: Slot, lane: usize) -> &mut [Word] {
        &mut self.words[slot.first(lane)..][..slot.width]
    }

    pub(crate) fn get(&self, value: Value, lane: usize) -> &[Word] {
        self.at(self.slots[value.index()], lane)
    }

    pub(crate) fn get_mut(&mut self, value: Value, lane: usize) -> &mut [Word] {
        self.at_mut(self.slots[value.index()], lane)
    }

    pub(crate) fn set(
        &mut self,
        value: Value,
        lane: usize,
        words: impl IntoIterator<Item = impl Into<Word>>,
    ) {
        self.get_mut(value, lane).iter_mut().zip(words).for_each(|(to, word)| *to = word.into());
    }

    /// Fills `to` with the words of `from`, and with zeros if those are too few.
    pub(crate) fn copy(&mut self, from: Slot, to: Slot, lanes: &[usize]) {
        let words = &mut self.words[..];
        if (from.width, to.width) == (1, 1) {
            return lanes.iter().for_each(|&lane| words[to.first(lane)] = words[from.first(lane)]);
        }
        for &lane in lanes {
            let (source, target) = (from.first(lane), to.first(lane));
            for n in 0..to.width {
                words[target + n] = if n < from.width { words[source + n] } else { Word::default() };
            }
        }
    }

    /// The first word of a value.
    pub(crate) fn scalar(&self, value: Value, lane: usize) -> Word {
        self.get(value, lane)[0]
    }

    pub(crate) fn pointer(&self, value: Value, lane: usize) -> Pointer {
        let words = self.get(value, lane);
        Pointer::from_words([words[0].bits, words[1].bits])
    }

    /// Of a value, or of what it points to if it is a pointer.
    pub(crate) fn layout(&self, value: Value) -> &Rc<Layout> {
        self.layouts[value.index()].as_ref().expect("every value that the code names has a layout")
    }
}

/// A frame that has no words yet.
#[derive(Default)]
pub(crate) struct Plan {
    slots: SecondaryMap<Value, Slot>,
    layouts: SecondaryMap<Value, Option<Rc<Layout>>>,
    result: Slot,
    /// How many the frame needs. The count saturates.
    pub words: usize,
    /// The constants, globals and variables, which are the same for every lane and every turn.
    pub fixed: Vec<Value>,
}

impl Plan {
    pub(crate) fn new(func: &Function, layouts: &mut Layouts, lanes: usize) -> Plan {
        let mut last_users = SecondaryMap::new();
        find_last_users(func, &func.body, &mut Vec::new(), &mut SecondaryMap::new(), &mut last_users);
        for variable in &func.debug.variables {
            // A debugger may ask for it anywhere in its scope.
            if let Home::Value(value) = variable.home {
                last_users[value] = None;
            }
        }
        let mut dying = SecondaryMap::<Inst, Vec<Value>>::new();
        last_users
            .iter()
            .filter_map(|(value, user)| Some((value, (*user)?)))
            .for_each(|(value, user)| dying[user].push(value));
        let plan = Plan::default();
        let mut planner = Planner { func, layouts, lanes, dying, free: FxHashMap::default(), plan };
        let width = planner.layouts.of(&func.result).words;
        planner.plan.result = planner.slot_for_lanes(width);
        func.body.params.iter().for_each(|&param| planner.define(param, false));
        planner.region(&func.body);
        planner.plan
    }

    pub(crate) fn layout(&self, value: Value) -> Rc<Layout> {
        self.layouts[value].clone().unwrap_or_default()
    }

    /// `addresses` has one for each fixed value that is not a constant, in order.
    /// The IR's undefined constants get the taint `undefined`.
    pub(crate) fn into_frame(
        self,
        func: &Function,
        layouts: &mut Layouts,
        addresses: &[Address],
        undefined: Taint,
    ) -> Frame {
        let mut frame = Frame {
            slots: func.values.keys().map(|value| self.slots[value]).collect(),
            layouts: func.values.keys().map(|value| self.layouts[value].clone()).collect(),
            result: self.result,
            words: vec![Word::default(); self.words],
        };
        let mut addresses = addresses.iter();
        for value in self.fixed {
            match func.as_constant(value) {
                Some(constant) if constant.is_undefined() => {
                    frame.get_mut(value, 0).fill(Word { bits: 0, taint: undefined })
                }
                Some(constant) => frame.set(value, 0, layouts.words_of(constant)),
                None => {
                    frame.set(value, 0, addresses.next().into_iter().flat_map(|&at| Pointer::to(at).words()))
                }
            }
        }
        frame
    }
}

/// For each value of a region, the last instruction of that region that uses it or contains a use.
/// `path` has the instructions around the region, and `depths` the length of a value's path plus one.
fn find_last_users(
    func: &Function,
    region: &Region,
    path: &mut Vec<Inst>,
    depths: &mut SecondaryMap<Value, usize>,
    last_users: &mut SecondaryMap<Value, Option<Inst>>,
) {
    for &inst in &region.insts {
        let data = &func[inst];
        path.push(inst);
        // A report names an access by the indices on its pointer's way.
        let way =
            data.args.first().filter(|_| !data.op.is_deref()).into_iter().flat_map(|&it| func.derefs(it));
        for &arg in way.flat_map(|step| &step.args).chain(&data.args).filter(|&&arg| depths[arg] > 0) {
            last_users[arg] = Some(path[depths[arg] - 1]);
        }
        let params = data.regions.iter().flat_map(|region| &region.params);
        for &value in data.results.iter().chain(params).filter(|_| data.op != Op::Variable) {
            (depths[value], last_users[value]) = (path.len(), Some(inst));
        }
        data.regions.iter().for_each(|region| find_last_users(func, region, path, depths, last_users));
        path.pop();
    }
}

struct Planner<'a> {
    func: &'a Function,
    layouts: &'a mut Layouts,
    lanes: usize,
    /// The values that are not needed after each instruction.
    dying: SecondaryMap<Inst, Vec<Value>>,
    /// By width: only slots of one width put a lane's words in the same place.
    free: FxHashMap<usize, Vec<Slot>>,
    plan: Plan,
}

impl Planner<'_> {
    fn region(&mut self, region: &Region) {
        let func = self.func;
        for &inst in &region.insts {
            let data = &func[inst];
            for &arg in &data.args {
                if self.plan.layouts[arg].is_none() {
                    self.define(arg, true);
                }
            }
            let params = data.regions.iter().flat_map(|region| &region.params);
            data.results.iter().chain(params).for_each(|&value| self.define(value, data.op == Op::Variable));
            data.regions.iter().for_each(|region| self.region(region));
            for &value in &self.dying[inst] {
                let slot = self.plan.slots[value];
                self.free.entry(slot.width).or_default().push(slot);
            }
        }
    }

    fn define(&mut self, value: Value, is_fixed: bool) {
        let ty = self.func.ty(value);
        let own = self.layouts.of(ty);
        let width = own.words;
        self.plan.layouts[value] = Some(ty.as_pointer().map_or(own, |to| self.layouts.of(&to.pointee)));
        self.plan.slots[value] = if is_fixed {
            self.plan.fixed.push(value);
            Slot { start: self.reserve(width), width, stride: 0 }
        } else {
            self.slot_for_lanes(width)
        };
    }

    fn slot_for_lanes(&mut self, width: usize) -> Slot {
        let free = self.free.get_mut(&width).and_then(Vec::pop);
        free.unwrap_or_else(|| Slot {
            start: self.reserve(width.saturating_mul(self.lanes)),
            width,
            stride: width,
        })
    }

    fn reserve(&mut self, words: usize) -> usize {
        let start = self.plan.words;
        self.plan.words = start.saturating_add(words);
        start
    }
}
