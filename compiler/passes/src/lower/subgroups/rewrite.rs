//! The walk that lowers each operation of a function.

use lanescope_ir::{
    Attributes, Builder, BuiltIn, Function, Imm, Inst, InstData, Rewrite, Traits, Value, is_lane_mask,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::choose::{Operation, choose};
use super::emitter::Emitter;
use super::profile::Machine;
use super::rule::Rule;
use super::uniform::with_uniform_operands;

/// What an operation became.
pub(super) struct Replacement {
    /// Empty if it stays.
    pub rules: Vec<Rule>,
    pub insts: Vec<Inst>,
    pub value: Value,
}

/// If it `optimises`, an operation on a uniform value is simplified whatever the machine has.
pub fn lower_subgroups(func: &mut Function, machine: &Machine, optimises: bool) -> bool {
    func.walk().any(|inst| is_subgroup_operation(&func[inst]))
        && lower_observed(func, machine, optimises, |_, _, _| {})
}

pub(super) fn lower_observed(
    func: &mut Function,
    machine: &Machine,
    optimises: bool,
    mut observe: impl FnMut(&Function, Inst, Replacement),
) -> bool {
    let mut masks = FxHashMap::default();
    // What was the same throughout one subgroup need not be in the next.
    let optimises = optimises && !func.attributes.contains(Attributes::REPACKS);
    let uniform = if optimises { with_uniform_operands(func, machine) } else { FxHashSet::default() };
    func.rewrite(|outer, inst| {
        if !is_subgroup_operation(&outer.func[inst]) {
            return Rewrite::Keep;
        }
        let data = outer.func[inst].clone();
        let operation = Operation { op: data.op, imm: &data.imm, args: &data.args };
        let shortcut = uniform.contains(&inst).then_some(Rule::UniformOperand);
        let Some(rule) = shortcut.or_else(|| choose(outer.func, machine, operation)) else {
            observe(
                outer.func,
                inst,
                Replacement { rules: Vec::new(), insts: vec![inst], value: data.result() },
            );
            return Rewrite::Keep;
        };
        let mut b = Builder::new(outer.func);
        (b.loc, b.flags) = (data.loc, data.flags.for_expansion());
        let mut emitter = Emitter::new(b, machine, &mut masks, data.op);
        let value = emitter.apply(rule, operation);
        let (rules, insts) = (emitter.rules, emitter.b.into_insts());
        insts.iter().for_each(|&inst| outer.push(inst));
        observe(outer.func, inst, Replacement { rules, insts, value });
        Rewrite::Replace(value)
    })
}

fn is_subgroup_operation(inst: &InstData) -> bool {
    match inst.imm {
        Imm::SystemValue(built_in) => built_in == BuiltIn::SubgroupSize || is_lane_mask(built_in),
        _ => inst.op.traits().contains(Traits::SUBGROUP),
    }
}
