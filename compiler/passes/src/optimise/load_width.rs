//! Chooses between loading a composite and taking parts of it, and loading each part.
//!
//! Widening first lets value numbering share one load among the parts; narrowing at the end undoes
//! it where there was nothing to share.

use cranelift_entity::SecondaryMap;
use lanescope_ir::{Builder, Function, Inst, Op, Rewrite, Type, Value, ValueDef};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::place::{Place, index_within, pointee};

/// Loads the whole of a read-only vector or matrix for a known component or column of it.
pub fn widen_loads(func: &mut Function) -> bool {
    func.rewrite(|builder, inst| {
        let func = &*builder.func;
        if func[inst].op != Op::LoadDeref || !func[inst].flags.is_empty() {
            return Rewrite::Keep;
        }
        let (mut pointer, mut path) = (func[inst].args[0], SmallVec::<[u32; 2]>::new());
        while let Some(deref) = func.producer(pointer).filter(|deref| deref.op == Op::DerefIndex)
            && is_wide_enough(pointee(func, deref.args[0]))
            && let Some(index) = index_within(func, deref.args[1], pointee(func, deref.args[0]))
        {
            pointer = deref.args[0];
            path.push(index);
        }
        if path.is_empty() || !Place::of(func, pointer).is_constant(func) {
            return Rewrite::Keep;
        }
        let whole = builder.load(pointer);
        Rewrite::Replace(path.iter().rev().fold(whole, |whole, &index| builder.extract(whole, index)))
    })
}

/// A device may be able to load narrower scalars and yet not to take them out of a vector.
fn is_wide_enough(ty: &Type) -> bool {
    ty.scalar().is_some_and(|scalar| scalar.bits >= 32)
}

/// Loads only the parts that are used, where that takes no more instructions or spares loading an array.
pub fn narrow_loads(func: &mut Function) -> bool {
    let extractions = extractions_from_loads(func);
    let mut parts = FxHashMap::<Inst, Value>::default();
    func.rewrite(|builder, inst| {
        let func = &*builder.func;
        if let Some(&part) = parts.get(&inst) {
            return Rewrite::Replace(part);
        }
        let Some(users) = extractions[inst].as_ref().filter(|users| pays(func, inst, users.len())) else {
            return Rewrite::Keep;
        };
        let pointer = func[inst].args[0];
        parts.extend(users.iter().map(|&user| (user, load_part(builder, pointer, user))));
        Rewrite::Remove
    })
}

/// For each load whose result is only taken apart, the instructions that do so.
fn extractions_from_loads(func: &Function) -> SecondaryMap<Inst, Option<SmallVec<[Inst; 2]>>> {
    let mut extractions = SecondaryMap::<_, Option<SmallVec<_>>>::new();
    for inst in func.walk() {
        if func[inst].op == Op::LoadDeref {
            extractions[inst] = Some(SmallVec::new());
        }
        for &arg in &func[inst].args {
            let ValueDef::Result(load) = func[arg].def else { continue };
            match &mut extractions[load] {
                Some(users) if func[inst].op == Op::Extract => users.push(inst),
                other => *other = None,
            }
        }
    }
    extractions
}

fn pays(func: &Function, load: Inst, parts: usize) -> bool {
    let (pointer, ty) = (func[load].args[0], func.ty(func[load].result()));
    let has_chain = func.root_pointer(pointer) != pointer;
    let is_smaller = match ty {
        Type::Vector(..) => has_chain && parts == 1,
        Type::Matrix { .. } => parts <= 1 + usize::from(has_chain),
        _ => {
            parts <= 1 + usize::from(has_chain)
                || ty.contains(&|part| part.part_count().is_some_and(|count| count as usize > 4 * parts))
        }
    };
    parts > 0 && is_smaller && !Place::of(func, pointer).is_volatile
}

fn load_part(builder: &mut Builder<'_>, whole: Value, extraction: Inst) -> Value {
    let path = builder.func[extraction].imm.clone();
    let pointer = path.indices().iter().fold(whole, |pointer, &index| builder.deref_part(pointer, index));
    builder.load(pointer)
}
