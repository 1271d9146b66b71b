//! Removes what no effect depends on, by marking from the effects and sweeping the rest.
//!
//! A construct is needed if anything in it is, and then so is each jump to it. A store to a local
//! variable is needed only if the variable is. A loop that may not end is kept.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use lanescope_ir::{Function, Inst, Op, Region, Traits, Value, ValueDef};
use rustc_hash::FxHashMap;

use crate::analysis::loops::trip_count;
use crate::analysis::place::{Place, is_variable};
use crate::edit::{Jumps, expand_inside_out, remove_slots};

/// How many turns of an otherwise dead loop are tried, to see that it ends.
const MAX_TURNS: u32 = 4096;

pub fn remove_dead_code(func: &mut Function) -> bool {
    let mut marker = Marker::default();
    marker.survey(func, &func.body, None);
    marker.propagate(func);
    for looping in std::mem::take(&mut marker.loops) {
        if !marker.insts.contains(looping) && trip_count(func, &marker.jumps, looping, MAX_TURNS).is_none() {
            marker.need(looping);
            marker.propagate(func);
        }
    }
    let mut changed = false;
    expand_inside_out(func, &mut |func, inst, out| {
        if marker.insts.contains(inst) || func[inst].op.is_terminator() {
            out.push(inst);
        } else {
            changed = true;
        }
    });
    remove_slots(func, |value| !marker.values.contains(value)) | changed
}

#[derive(Default)]
struct Marker {
    insts: EntitySet<Inst>,
    values: EntitySet<Value>,
    pending_insts: Vec<Inst>,
    pending_values: Vec<Value>,
    parents: SecondaryMap<Inst, PackedOption<Inst>>,
    jumps: Jumps,
    /// For a result or parameter of a construct: the jump that passes it, and at which position.
    slots: FxHashMap<Value, (Op, usize)>,
    /// By the variable that they store to.
    stores: FxHashMap<Value, Vec<Inst>>,
    /// Each after those within it.
    loops: Vec<Inst>,
}

impl Marker {
    fn survey(&mut self, func: &Function, region: &Region, parent: Option<Inst>) {
        for &inst in &region.insts {
            let data = &func[inst];
            self.parents[inst] = parent.into();
            match data.op {
                Op::StoreDeref if is_variable(func, func.root_pointer(data.args[0])) => {
                    self.stores.entry(func.root_pointer(data.args[0])).or_default().push(inst);
                }
                Op::LoadDeref if Place::of(func, data.args[0]).is_volatile => self.need(inst),
                Op::ImageLoad if func.texel_access(data.args[0]).is_volatile => self.need(inst),
                Op::Return => self.need(inst),
                op if op.is_construct() => self.survey_construct(func, inst),
                _ if data.traits().contains(Traits::WRITES) => self.need(inst),
                _ => data.imm.target().into_iter().for_each(|target| self.jumps[target].push(inst)),
            }
        }
    }

    fn survey_construct(&mut self, func: &Function, inst: Inst) {
        let data = &func[inst];
        let slots = |jump| move |(position, &value): (usize, &Value)| (value, (jump, position));
        self.slots.extend(data.results.iter().enumerate().map(slots(Op::Break)));
        for (index, region) in data.regions.iter().enumerate() {
            let jump = match (data.op, index) {
                (Op::Loop, 0) => Op::Repeat,
                (Op::Loop, _) => Op::Continue,
                _ => Op::Fallthrough,
            };
            self.slots.extend(region.params.iter().enumerate().map(slots(jump)));
            self.survey(func, region, Some(inst));
        }
        if data.op == Op::Loop {
            self.loops.push(inst);
        }
    }

    fn need(&mut self, inst: Inst) {
        if self.insts.insert(inst) {
            self.pending_insts.push(inst);
        }
    }

    fn need_value(&mut self, value: Value) {
        if self.values.insert(value) {
            self.pending_values.push(value);
        }
    }

    fn propagate(&mut self, func: &Function) {
        loop {
            if let Some(value) = self.pending_values.pop() {
                self.follow_value(func, value);
            } else if let Some(inst) = self.pending_insts.pop() {
                self.follow_inst(func, inst);
            } else {
                return;
            }
        }
    }

    fn follow_inst(&mut self, func: &Function, inst: Inst) {
        let data = &func[inst];
        self.parents[inst].expand().into_iter().for_each(|parent| self.need(parent));
        // What is passed to a result or a parameter is needed only if that is.
        let operands = match data.op {
            Op::Switch => &data.args[..1],
            Op::Loop | Op::Break | Op::Continue | Op::Repeat | Op::Fallthrough => &[],
            _ => &data.args[..],
        };
        operands.iter().for_each(|&operand| self.need_value(operand));
        for index in 0..self.jumps[inst].len() {
            self.need(self.jumps[inst][index]);
        }
        if data.op == Op::Variable {
            self.stores.remove(&data.result()).into_iter().flatten().for_each(|store| self.need(store));
        }
    }

    fn follow_value(&mut self, func: &Function, value: Value) {
        let (ValueDef::Result(inst) | ValueDef::Param(Some(inst))) = func[value].def else { return };
        self.need(inst);
        let data = &func[inst];
        let Some(&(passed_by, position)) = data.op.is_construct().then(|| &self.slots[&value]) else {
            return;
        };
        match passed_by {
            Op::Repeat => self.need_value(data.args[position]),
            // The cases share their parameters' places, so the first does the work for all.
            Op::Fallthrough if value != data.regions[0].params[position] => {
                return self.need_value(data.regions[0].params[position]);
            }
            Op::Fallthrough => self.need_value(data.args[1 + position]),
            _ => {}
        }
        for index in 0..self.jumps[inst].len() {
            let jump = &func[self.jumps[inst][index]];
            if jump.op == passed_by {
                self.need_value(jump.args[position]);
            }
        }
    }
}
