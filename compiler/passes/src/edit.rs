//! The edits and questions that several passes share.

use cranelift_entity::SecondaryMap;
use cranelift_entity::packed_option::PackedOption;
use lanescope_ir::{
    Builder, Constant, Function, Imm, Inst, InstData, Loc, Op, Region, Type, Value, ValueDef, Values,
};
use smallvec::SmallVec;

/// Values that stand for others, which may themselves have been replaced.
#[derive(Default)]
pub(crate) struct Replacements(SecondaryMap<Value, PackedOption<Value>>);

impl Replacements {
    /// The new value takes over the source name, if it has none.
    pub(crate) fn insert(&mut self, func: &mut Function, old: Value, new: Value) {
        self.0[old] = new.into();
        if func[new].name.is_none() && func.producer(new).is_some() {
            func[new].name = func[old].name.clone();
        }
    }

    pub(crate) fn insert_all(&mut self, func: &mut Function, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.insert(func, old, new));
    }

    pub(crate) fn has(&self, value: Value) -> bool {
        self.0[value].is_some()
    }

    pub(crate) fn resolve(&mut self, value: Value) -> Value {
        let mut last = value;
        while let Some(next) = self.0[last].expand() {
            last = next;
        }
        if last != value {
            self.0[value] = last.into();
        }
        last
    }

    pub(crate) fn apply_to(&mut self, inst: &mut InstData) {
        inst.args.iter_mut().for_each(|arg| *arg = self.resolve(*arg));
    }

    pub(crate) fn apply(&mut self, func: &mut Function) {
        for inst in func.walk().collect::<Vec<_>>() {
            self.apply_to(&mut func[inst]);
        }
    }
}

/// For each construct, the jumps that name it.
pub(crate) type Jumps = SecondaryMap<Inst, SmallVec<[Inst; 2]>>;

pub(crate) fn jumps(func: &Function) -> Jumps {
    let mut jumps = Jumps::new();
    for inst in func.walk() {
        if let Some(target) = func[inst].imm.target() {
            jumps[target].push(inst);
        }
    }
    jumps
}

pub(crate) fn terminator<'f>(func: &'f Function, region: &Region) -> &'f InstData {
    &func[*region.insts.last().expect("a region ends in a terminator")]
}

pub(crate) fn is_jump(inst: &InstData, op: Op, target: Inst) -> bool {
    inst.op == op && inst.imm.target() == Some(target)
}

/// Whether a region does nothing but take that jump.
pub(crate) fn only_jumps(func: &Function, region: &Region, op: Op, target: Inst) -> bool {
    matches!(region.insts[..], [only] if is_jump(&func[only], op, target))
}

/// Everything within a construct, in order.
pub(crate) fn contents(func: &Function, construct: Inst) -> impl Iterator<Item = Inst> + '_ {
    func[construct].regions.iter().flat_map(|region| func.walk_region(region))
}

/// How many constructs stand around the most deeply nested instruction.
pub(crate) fn nesting(func: &Function, region: &Region) -> usize {
    let regions = region.insts.iter().flat_map(|&inst| &func[inst].regions);
    regions.map(|inner| 1 + nesting(func, inner)).max().unwrap_or(0)
}

/// Rebuilds each region of a construct from its instructions.
pub(crate) fn map_regions(
    func: &mut Function,
    construct: Inst,
    mut map: impl FnMut(&mut Function, Vec<Inst>) -> Vec<Inst>,
) {
    for index in 0..func[construct].regions.len() {
        let insts = std::mem::take(&mut func[construct].regions[index].insts);
        func[construct].regions[index].insts = map(func, insts);
    }
}

/// Replaces each instruction by what `expand` appends, visiting a construct after its contents.
pub(crate) fn expand_inside_out(
    func: &mut Function,
    expand: &mut impl FnMut(&mut Function, Inst, &mut Vec<Inst>),
) {
    fn region(
        func: &mut Function,
        insts: Vec<Inst>,
        expand: &mut impl FnMut(&mut Function, Inst, &mut Vec<Inst>),
    ) -> Vec<Inst> {
        let mut out = Vec::with_capacity(insts.len());
        for inst in insts {
            map_regions(func, inst, |func, insts| region(func, insts, expand));
            expand(func, inst, &mut out);
        }
        out
    }
    let body = std::mem::take(&mut func.body.insts);
    func.body.insts = region(func, body, expand);
}

/// Appends to `out` what `build` makes, at the location of `at`.
pub(crate) fn emit<T>(
    func: &mut Function,
    at: Inst,
    out: &mut Vec<Inst>,
    build: impl FnOnce(&mut Builder<'_>) -> T,
) -> T {
    let loc = func[at].loc;
    let mut builder = Builder::new(func);
    builder.loc = loc;
    let built = build(&mut builder);
    out.extend(builder.into_insts());
    built
}

/// An instruction that is in no region yet.
pub(crate) fn unplaced(func: &mut Function, op: Op, imm: Imm, args: &[Value], loc: Loc) -> Inst {
    let (results, regions, flags) = Default::default();
    func.insts.push(InstData { op, imm, args: args.into(), results, regions, flags, loc })
}

pub(crate) fn undefined(func: &mut Function, ty: &Type) -> Value {
    func.constant(Constant::undefined(ty))
}

pub(crate) fn is_undefined(func: &Function, value: Value) -> bool {
    func.as_constant(value).is_some_and(Constant::is_undefined)
}

/// New values with the types and names of others.
pub(crate) fn values_like(func: &mut Function, models: &[Value], def: &ValueDef) -> Values {
    let like = |&model: &Value| {
        let value = func.new_value(func.ty(model).clone(), def.clone());
        func[value].name = func[model].name.clone();
        value
    };
    models.iter().map(like).collect()
}

/// Makes existing values the results of a construct.
pub(crate) fn adopt_results(func: &mut Function, construct: Inst, results: &[Value]) {
    results.iter().for_each(|&result| func[result].def = ValueDef::Result(construct));
    func[construct].results = results.into();
}

/// Gives a loop a continue region that only passes its parameters on.
pub(crate) fn reset_continue_region(func: &mut Function, looping: Inst) -> Region {
    let params = values_like(func, &func[looping].regions[0].params.clone(), &ValueDef::Param(Some(looping)));
    let repeat = unplaced(func, Op::Repeat, Imm::Target(looping), &params, func[looping].loc);
    std::mem::replace(&mut func[looping].regions[1], Region { params: params.to_vec(), insts: vec![repeat] })
}

/// Moves a loop's continue region to the end of its body. What was the body becomes a `block`, so
/// that lanes still reconverge there.
pub(crate) fn move_continue_region_into_body(func: &mut Function, looping: Inst) {
    let body = Region { params: Vec::new(), insts: std::mem::take(&mut func[looping].regions[0].insts) };
    let block = unplaced(func, Op::Block, Imm::None, &[], func[looping].loc);
    let continues: Vec<_> =
        func.walk_region(&body).filter(|&inst| is_jump(&func[inst], Op::Continue, looping)).collect();
    for jump in continues {
        (func[jump].op, func[jump].imm) = (Op::Break, Imm::Target(block));
    }
    func[block].regions.push(body);
    let Region { params, mut insts } = reset_continue_region(func, looping);
    adopt_results(func, block, &params);
    if let Some(&last) = insts.last().filter(|&&last| func[last].op == Op::Repeat) {
        func[last].op = Op::Continue;
    }
    insts.insert(0, block);
    func[looping].regions[0].insts = insts;
}

/// The results or parameters that a jump passes its operands to. For a `fallthrough` they are
/// those of the first case, which stand for the same places in every case.
pub(crate) fn receivers<'f>(func: &'f Function, jump: &InstData) -> &'f [Value] {
    match (jump.op, jump.imm.target()) {
        (_, None) => &[],
        (Op::Break, Some(target)) => &func[target].results,
        (Op::Continue, Some(target)) => &func[target].regions[1].params,
        (_, Some(target)) => &func[target].regions[0].params,
    }
}

/// Removes the results and parameters of constructs that `is_unused` picks, with the operands that
/// were passed to them. The cases of a `switch` lose a parameter only if they all do.
pub(crate) fn remove_slots(func: &mut Function, is_unused: impl Fn(Value) -> bool) -> bool {
    let is_kept = |func: &Function, value: Value, position: usize| match func[value].def {
        ValueDef::Param(Some(switch)) if func[switch].op == Op::Switch => {
            func[switch].regions.iter().any(|case| !is_unused(case.params[position]))
        }
        _ => !is_unused(value),
    };
    let mask = |func: &Function, slots: &[Value]| -> SmallVec<[bool; 16]> {
        slots.iter().enumerate().map(|(position, &slot)| is_kept(func, slot, position)).collect()
    };
    let mut changed = false;
    let mut keep = |values: &[Value], mask: &[bool]| -> Values {
        let fixed = values.len() - mask.len();
        changed |= mask.contains(&false);
        values
            .iter()
            .enumerate()
            .filter(|&(at, _)| at < fixed || mask[at - fixed])
            .map(|(_, &value)| value)
            .collect()
    };
    let control: Vec<_> = func
        .walk()
        .filter(|&inst| func[inst].op.is_construct() || func[inst].imm.target().is_some())
        .collect();
    // Backwards, so that a construct still has its slots when its jumps are met.
    for &inst in control.iter().rev() {
        let data = &func[inst];
        let entered =
            mask(func, data.regions.first().map_or_else(|| receivers(func, data), |first| &first.params));
        let (args, results) = (keep(&data.args, &entered), keep(&data.results, &mask(func, &data.results)));
        for index in 0..data.regions.len() {
            let params = &func[inst].regions[index].params;
            let kept = if func[inst].op == Op::Switch {
                keep(params, &entered)
            } else {
                keep(params, &mask(func, params))
            };
            func[inst].regions[index].params = kept.to_vec();
        }
        (func[inst].args, func[inst].results) = (args, results);
    }
    changed
}
