//! Splits a local structure, array or matrix that is used part by part into a variable for each part.
//!
//! Only the parts that change then pass through constructs, and one part that has to stay in memory
//! does not keep the others there.

use lanescope_ir::{Builder, Decoration, Function, Inst, InstData, Op, Rewrite, Type, Value, Values};
use rustc_hash::FxHashMap;

use crate::analysis::place::{index_within, pointee};

const MAX_PARTS: u32 = 64;
/// How many levels of aggregates are split.
const MAX_LEVELS: usize = 3;
/// Loading or storing a whole variable takes an instruction for each part, up to this many in all.
const MAX_GROWTH: u32 = 512;

pub fn split_aggregates(func: &mut Function) -> bool {
    (0..MAX_LEVELS).take_while(|_| split_one_level(func)).count() > 0
}

#[derive(Default)]
struct Uses {
    of_whole: u32,
    stores_to_parts: u32,
}

fn split_one_level(func: &mut Function) -> bool {
    let mut parts: FxHashMap<Value, Values> =
        candidates(func).map(|variable| (variable, Values::new())).collect();
    !parts.is_empty()
        && func.rewrite(|builder, inst| {
            let data = &builder.func[inst];
            match (data.op, data.args.first().and_then(|pointer| parts.get(pointer))) {
                (Op::Variable, _) if parts.contains_key(&data.result()) => {
                    let variable = data.result();
                    parts.insert(variable, declare_parts(builder, variable));
                    Rewrite::Remove
                }
                (_, Some(parts)) => redirect(builder, inst, parts),
                _ => Rewrite::Keep,
            }
        })
}

fn part_index(func: &Function, deref: &InstData) -> Option<u32> {
    match deref.op {
        Op::DerefMember => Some(deref.imm.indices()[0]),
        Op::DerefIndex => index_within(func, deref.args[1], pointee(func, deref.args[0])),
        _ => None,
    }
}

fn candidates(func: &Function) -> impl Iterator<Item = Value> {
    let mut variables = FxHashMap::<Value, Uses>::default();
    for inst in func.walk().map(|inst| &func[inst]) {
        if inst.op == Op::Variable && pointee(func, inst.result()).as_vector().is_none() {
            variables.insert(inst.result(), Uses::default());
        }
        for &pointer in inst.args.iter().filter(|&&arg| func.ty(arg).as_pointer().is_some()) {
            let root = func.root_pointer(pointer);
            let Some(uses) = variables.get_mut(&root) else { continue };
            match inst.op {
                op if root != pointer => uses.stores_to_parts += u32::from(op == Op::StoreDeref),
                Op::LoadDeref | Op::StoreDeref => uses.of_whole += 1,
                _ if part_index(func, inst).is_some() => {}
                _ => _ = variables.remove(&root),
            }
        }
    }
    variables.into_iter().filter_map(|(variable, uses)| {
        let ty = pointee(func, variable);
        let count = ty.part_count().filter(|&count| count <= MAX_PARTS)?;
        // A matrix is mostly used whole, so it pays only to split one that is built part by part.
        let enough_stores = if matches!(ty, Type::Matrix { .. }) { count } else { 1 };
        (uses.stores_to_parts >= enough_stores && uses.of_whole.saturating_mul(count) <= MAX_GROWTH)
            .then_some(variable)
    })
}

fn declare_parts(builder: &mut Builder<'_>, variable: Value) -> Values {
    let (ty, name) = (pointee(builder.func, variable).clone(), builder.func[variable].name.clone());
    let own = builder.func.decorations(variable).clone();
    let declare = |(index, part): (usize, Type)| {
        let suffix = ty
            .as_struct()
            .map_or_else(|| index.to_string(), |structure| structure.members[index].name.to_string());
        let variable = builder.variable(&part);
        let decorations = ty.as_struct().map_or(&own, |structure| &structure.members[index].decorations);
        builder.func.decorate(variable, decorations.filtered(|kind| kind == Decoration::RelaxedPrecision));
        builder.func[variable].name = name.as_ref().map(|name| format!("{name}_{suffix}").into());
        variable
    };
    (0..).map_while(|index| ty.part(index)).enumerate().map(declare).collect()
}

fn redirect(builder: &mut Builder<'_>, inst: Inst, parts: &[Value]) -> Rewrite {
    let data = &builder.func[inst];
    match (part_index(builder.func, data), &data.args[..]) {
        (Some(index), _) => Rewrite::Replace(parts[index as usize]),
        (None, &[_, whole]) => {
            for (index, &part) in (0..).zip(parts) {
                let value = builder.extract(whole, index);
                builder.store(part, value);
            }
            Rewrite::Remove
        }
        (None, _) => {
            let ty = builder.ty(data.result()).clone();
            let values: Values = parts.iter().map(|&part| builder.load(part)).collect();
            Rewrite::Replace(builder.construct(&ty, &values))
        }
    }
}
