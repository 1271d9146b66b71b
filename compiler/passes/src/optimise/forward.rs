//! Replaces a load by what was last loaded from or stored to its place.
//!
//! A store to a storage buffer is not forwarded: one that is out of range is dropped.

use lanescope_ir::{Builder, Function, Imm, Inst, InstData, Op, Space, Traits, Type, Value, Values};

use crate::analysis::place::{Place, Step, pointee};
use crate::edit::{Replacements, contents, emit, map_regions, terminator};

/// How many places are remembered at a time, which keeps the pass linear.
const MAX_KNOWN: usize = 48;

pub fn forward_loads(func: &mut Function) -> bool {
    let mut forwarder = Forwarder::default();
    let body = std::mem::take(&mut func.body.insts);
    func.body.insts = forwarder.insts(func, body, Memory::default());
    forwarder.changed
}

#[derive(Clone)]
struct Known {
    place: Place,
    value: Value,
    was_stored: bool,
}

/// What is known at one point, the latest last.
#[derive(Clone, Default)]
struct Memory(Vec<Known>);

impl Memory {
    fn learn(&mut self, place: Place, value: Value, was_stored: bool) {
        if self.0.len() == MAX_KNOWN {
            self.0.remove(0);
        }
        self.0.push(Known { place, value, was_stored });
    }

    fn forget_what_changes(&mut self, func: &Function, inst: &InstData) {
        if self.0.is_empty() || inst.op.is_terminator() || !inst.traits().contains(Traits::WRITES) {
            return;
        }
        let stored = (inst.op == Op::StoreDeref).then(|| Place::of(func, inst.args[0]));
        self.0.retain(|known| match &stored {
            Some(stored) => !stored.may_overlap(&known.place, func),
            None => !known.place.is_within_reach(func, inst),
        });
    }

    fn stored_at(&self, place: &Place) -> Option<Value> {
        self.0.iter().find(|known| known.was_stored && known.place == *place).map(|known| known.value)
    }
}

#[derive(Default)]
struct Forwarder {
    replacements: Replacements,
    changed: bool,
}

impl Forwarder {
    fn insts(&mut self, func: &mut Function, insts: Vec<Inst>, mut memory: Memory) -> Vec<Inst> {
        let mut out = Vec::with_capacity(insts.len());
        for inst in insts {
            self.replacements.apply_to(&mut func[inst]);
            match func[inst].op {
                Op::LoadDeref | Op::StoreDeref => {
                    emit(func, inst, &mut out, |builder| self.access(builder, inst, &mut memory))
                }
                op => {
                    if op.is_construct() {
                        self.construct(func, inst, &mut memory);
                    }
                    memory.forget_what_changes(func, &func[inst]);
                    out.push(inst);
                }
            }
        }
        out
    }

    fn construct(&mut self, func: &mut Function, inst: Inst, memory: &mut Memory) {
        let on_entry = memory.clone();
        if !memory.0.is_empty() {
            contents(func, inst).for_each(|inner| memory.forget_what_changes(func, &func[inner]));
        }
        let falls_through = |region| terminator(func, region).op == Op::Fallthrough;
        let is_reentered = func[inst].op == Op::Loop || func[inst].regions.iter().any(falls_through);
        let inside = if is_reentered { &*memory } else { &on_entry };
        map_regions(func, inst, |func, insts| self.insts(func, insts, inside.clone()));
    }

    fn access(&mut self, builder: &mut Builder<'_>, inst: Inst, memory: &mut Memory) {
        let func = &*builder.func;
        let place = Place::of(func, func[inst].args[0]);
        if place.is_volatile || place.is_constant(func) {
            memory.forget_what_changes(func, &func[inst]);
            builder.push(inst);
        } else if func[inst].op == Op::LoadDeref {
            self.load(builder, inst, place, memory);
        } else {
            self.store(builder, inst, place, memory);
        }
    }

    fn load(&mut self, builder: &mut Builder<'_>, load: Inst, place: Place, memory: &mut Memory) {
        let result = builder.func[load].result();
        let mut covering = memory.0.iter().rev().filter(|known| known.place.covers(&place));
        let found = covering
            .find_map(|known| Some((known.value, place.fixed_path(builder.func, known.place.steps.len())?)));
        let Some((whole, path)) = found else {
            memory.learn(place, result, false);
            return builder.push(load);
        };
        let value =
            if path.is_empty() { whole } else { builder.op_with(Op::Extract, Imm::Indices(path), &[whole]) };
        self.replacements.insert(builder.func, result, value);
        self.changed = true;
    }

    fn store(&mut self, builder: &mut Builder<'_>, store: Inst, mut place: Place, memory: &mut Memory) {
        let is_own = matches!(place.space, Space::Function | Space::Private | Space::Output);
        if is_own && memory.stored_at(&place) == Some(builder.func[store].args[1]) {
            self.changed = true;
            return;
        }
        if is_own && let Some(args) = whole_vector_store(builder, store, &place, memory) {
            builder.func[store].args = args;
            place.steps.pop();
            self.changed = true;
        }
        memory.forget_what_changes(builder.func, &builder.func[store]);
        if place.space != Space::Storage {
            memory.learn(place, builder.func[store].args[1], true);
        }
        builder.push(store);
    }
}

/// For a store to one component of a vector whose others were stored too, the operands that store
/// all of it. That leaves the earlier stores dead.
fn whole_vector_store(
    builder: &mut Builder<'_>,
    store: Inst,
    place: &Place,
    memory: &Memory,
) -> Option<Values> {
    let func = &*builder.func;
    let deref = func.producer(func[store].args[0]).filter(|deref| deref.op == Op::DerefIndex)?;
    let (pointer, component) = (deref.args[0], func[store].args[1]);
    let ty = pointee(func, pointer).signless();
    let (Type::Vector(_, count), &Step::Fixed(index)) = (&ty, place.steps.last()?) else { return None };
    let count = Some(u32::from(*count)).filter(|&count| index < count)?;
    let vector = Place::of(func, pointer);
    let whole = if let Some(earlier) = memory.stored_at(&vector) {
        builder.op_with(Op::Insert, Imm::index(index), &[earlier, component])
    } else {
        let stored = |other| {
            let steps = vector.steps.iter().copied().chain([Step::Fixed(other)]).collect();
            if other == index { Some(component) } else { memory.stored_at(&Place { steps, ..vector }) }
        };
        builder.construct(&ty, &(0..count).map(stored).collect::<Option<Values>>()?)
    };
    Some(Values::from_slice(&[pointer, whole]))
}
