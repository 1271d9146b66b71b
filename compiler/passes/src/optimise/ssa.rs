//! Turns local variables into values.
//!
//! Each construct gets a result, and each loop a parameter, for every variable that is stored
//! within it and declared outside it. Those that turn out to be trivial or unused are then removed.

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use lanescope_ir::{Builder, Function, Imm, Inst, Op, Type, Value, ValueDef, Values};
use rustc_hash::FxHashMap;

use super::dead_code::remove_dead_code;
use super::fold::forward_trivial_slots;
use crate::analysis::place::{Place, Step, index_within, pointee};
use crate::edit::{Replacements, emit, terminator, undefined};

/// A variable with more scalars than this stays in memory.
const MAX_SCALARS: u32 = 256;

pub fn variables_to_ssa(func: &mut Function) -> bool {
    let changed = promote_where(func, |_| true);
    if changed {
        remove_dead_code(func);
    }
    changed
}

/// Promotes those of the `wanted` variables that can be. Unused results and parameters may remain.
pub(crate) fn promote_where(func: &mut Function, wanted: impl Fn(Value) -> bool) -> bool {
    let promoted = promotable(func, wanted);
    if promoted.iter().next().is_none() {
        return false;
    }
    let mut promoter = Promoter {
        promoted,
        stored: FxHashMap::default(),
        current: SecondaryMap::new(),
        replacements: Replacements::default(),
    };
    let body = std::mem::take(&mut func.body.insts);
    promoter.find_stores(func, &body, &mut Vec::new());
    func.body.insts = promoter.region(func, body);
    forward_trivial_slots(func);
    true
}

fn promotable(func: &Function, wanted: impl Fn(Value) -> bool) -> EntitySet<Value> {
    let mut variables = EntitySet::new();
    for inst in func.walk().map(|inst| &func[inst]) {
        if inst.op == Op::Variable && wanted(inst.result()) && is_small(pointee(func, inst.result())) {
            variables.insert(inst.result());
        }
        for &pointer in inst.args.iter().filter(|&&arg| func.ty(arg).as_pointer().is_some()) {
            let is_plain = match (inst.op, pointee(func, pointer)) {
                (Op::LoadDeref | Op::StoreDeref | Op::DerefMember, _)
                | (Op::DerefIndex, Type::Vector(..)) => true,
                (Op::DerefIndex, whole) => index_within(func, inst.args[1], whole).is_some(),
                _ => false,
            };
            if !is_plain {
                variables.remove(func.root_pointer(pointer));
            }
        }
    }
    variables
}

fn is_small(ty: &Type) -> bool {
    fn scalars(ty: &Type) -> Option<u32> {
        let count = match ty {
            Type::Array(array) => scalars(&array.element)?.checked_mul(ty.part_count()?)?,
            Type::Struct(structure) => structure.members.iter().try_fold(0, |sum, member| {
                Some(sum + scalars(&member.ty)?).filter(|&sum| sum <= MAX_SCALARS)
            })?,
            _ => ty.components() as u32,
        };
        (count <= MAX_SCALARS).then_some(count.max(1))
    }
    scalars(ty).is_some()
}

struct Promoter {
    promoted: EntitySet<Value>,
    /// For each construct, the variables from outside it that it stores to.
    stored: FxHashMap<Inst, Values>,
    /// What each variable holds at this point of the walk.
    current: SecondaryMap<Value, PackedOption<Value>>,
    replacements: Replacements,
}

impl Promoter {
    /// Appends the variables from outside `insts` that they store to.
    fn find_stores(&mut self, func: &Function, insts: &[Inst], outer: &mut Vec<Value>) {
        let (mut stored, mut declared) = (Vec::new(), Vec::new());
        for &inst in insts {
            let data = &func[inst];
            match data.op {
                Op::Variable => declared.push(data.result()),
                Op::StoreDeref => stored.push(func.root_pointer(data.args[0])),
                op if op.is_construct() => {
                    let mut within = Vec::new();
                    data.regions.iter().for_each(|region| self.find_stores(func, &region.insts, &mut within));
                    within.sort_unstable();
                    within.dedup();
                    stored.extend(&within);
                    self.stored.insert(inst, within.into());
                }
                _ => {}
            }
        }
        declared.sort_unstable();
        outer.extend(
            stored.iter().filter(|&var| self.promoted.contains(*var) && declared.binary_search(var).is_err()),
        );
    }

    fn holds(&self, variable: Value) -> Value {
        self.current[variable].expect("a variable is declared before its uses")
    }

    fn region(&mut self, func: &mut Function, insts: Vec<Inst>) -> Vec<Inst> {
        let mut out = Vec::with_capacity(insts.len());
        for inst in insts {
            self.replacements.apply_to(&mut func[inst]);
            let data = &func[inst];
            let is_promoted = |pointer| self.promoted.contains(func.root_pointer(pointer));
            match data.op {
                Op::Variable if is_promoted(data.result()) => {
                    let variable = data.result();
                    self.current[variable] = undefined(func, &pointee(func, variable).clone()).into();
                }
                Op::DerefMember | Op::DerefIndex if is_promoted(data.args[0]) => {}
                Op::LoadDeref | Op::StoreDeref if is_promoted(data.args[0]) => {
                    emit(func, inst, &mut out, |builder| self.access(builder, inst));
                }
                op => {
                    if let Some(target) = data.imm.target() {
                        func[inst]
                            .args
                            .extend(self.stored[&target].iter().map(|&variable| self.holds(variable)));
                    } else if op.is_construct() {
                        self.construct(func, inst);
                    }
                    out.push(inst);
                }
            }
        }
        out
    }

    fn access(&mut self, builder: &mut Builder<'_>, inst: Inst) {
        let pointer = builder.func[inst].args[0];
        let mut place = Place::of(builder.func, pointer);
        // Only the last step, into a vector, can be unknown or out of range.
        let component = place.fixed_path(builder.func, 0).is_none().then(|| match place.steps.pop() {
            Some(Step::Dynamic(index)) => index,
            _ => builder.func.producer(pointer).expect("the pointer has a step").args[1],
        });
        let path = Imm::Indices(place.fixed_path(builder.func, 0).expect("the variable is promotable"));
        let whole = self.holds(place.root);
        let part = |builder: &mut Builder<'_>| {
            if place.steps.is_empty() { whole } else { builder.op_with(Op::Extract, path.clone(), &[whole]) }
        };
        let Some(&(mut value)) = builder.func[inst].args.get(1) else {
            let part = part(builder);
            let value = component.map_or(part, |index| builder.op(Op::ExtractDynamic, &[part, index]));
            return self.replacements.insert(builder.func, builder.func[inst].result(), value);
        };
        if let Some(index) = component {
            let vector = part(builder);
            value = builder.op(Op::InsertDynamic, &[vector, value, index]);
        }
        if !place.steps.is_empty() {
            value = builder.op_with(Op::Insert, path, &[whole, value]);
        }
        if builder.func[value].name.is_none() && builder.func.producer(value).is_some() {
            builder.func[value].name = builder.func[place.root].name.clone();
        }
        self.current[place.root] = value.into();
    }

    fn construct(&mut self, func: &mut Function, inst: Inst) {
        let variables = self.stored[&inst].clone();
        let on_entry: Values = variables.iter().map(|&variable| self.holds(variable)).collect();
        let falls_through = |region| terminator(func, region).op == Op::Fallthrough;
        let has_params = func[inst].op == Op::Loop || func[inst].regions.iter().any(falls_through);
        if has_params {
            func[inst].args.extend_from_slice(&on_entry);
        }
        for index in 0..func[inst].regions.len() {
            if has_params {
                let params = self.merge(func, &variables, &ValueDef::Param(Some(inst)));
                func[inst].regions[index].params.extend(params);
            } else {
                variables
                    .iter()
                    .zip(&on_entry)
                    .for_each(|(&variable, &value)| self.current[variable] = value.into());
            }
            let insts = std::mem::take(&mut func[inst].regions[index].insts);
            func[inst].regions[index].insts = self.region(func, insts);
        }
        let results = self.merge(func, &variables, &ValueDef::Result(inst));
        func[inst].results.extend(results);
    }

    /// Gives each variable a new value, where paths meet.
    fn merge(&mut self, func: &mut Function, variables: &[Value], def: &ValueDef) -> Values {
        let merged = |&variable: &Value| {
            let value = func.new_value(pointee(func, variable).signless(), def.clone());
            func[value].name = func[variable].name.clone();
            self.current[variable] = value.into();
            value
        };
        variables.iter().map(merged).collect()
    }
}
