//! `precise` belongs to a variable, and reaches back to all that goes into its value: in the function, and
//! through globals in the others.

use std::sync::Arc;

use lanescope_ir::{Function, Inst, InstData, InstFlags, Module, Name, Op, Space, Value, ValueDef};
use rustc_hash::{FxHashMap, FxHashSet};

/// Flags the float arithmetic that `pending` values are computed by.
pub(super) fn mark(func: &mut Function, mut pending: Vec<Value>) {
    if pending.is_empty() {
        return;
    }
    let (mut stored, mut yielded) =
        (FxHashMap::<Value, Vec<Value>>::default(), FxHashMap::<Inst, Vec<Value>>::default());
    for inst in func.walk().map(|inst| &func[inst]) {
        match (inst.op, inst.imm.target()) {
            (Op::StoreDeref, _) => {
                stored.entry(func.root_pointer(inst.args[0])).or_default().push(inst.args[1])
            }
            (Op::Break, Some(construct)) => yielded.entry(construct).or_default().extend(&inst.args),
            _ => {}
        }
    }
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let ValueDef::Result(inst) = func[value].def else { continue };
        if !seen.insert(inst) {
            continue;
        }
        if func[inst].op == Op::LoadDeref {
            let root = func.root_pointer(func[inst].args[0]);
            pending.extend(stored.remove(&root).unwrap_or_default());
            if func
                .as_global(root)
                .is_some_and(|global| matches!(global.space, Space::Private | Space::Output | Space::Shared))
            {
                func[inst].flags |= InstFlags::PRECISE;
            }
        } else if let Some(results) = yielded.remove(&inst) {
            pending.extend(results);
        } else if func.ty(value).scalar().is_some_and(|scalar| scalar.is_float()) {
            func[inst].flags |= InstFlags::PRECISE;
        }
        pending.extend(&func[inst].args);
    }
}

/// The global that a load or a store is of.
fn accessed<'f>(func: &'f Function, inst: &InstData, op: Op) -> Option<&'f Name> {
    func.as_global(func.root_pointer(*inst.args.first().filter(|_| inst.op == op)?))
        .map(|global| &global.name)
}

/// Makes precise what any function stores to a global that some function loads precisely.
pub(crate) fn spread_through_globals(module: &mut Module) {
    let mut precise = FxHashSet::default();
    loop {
        let known = precise.len();
        for func in module.functions.values() {
            let flagged = func.insts.values().filter(|inst| inst.flags.contains(InstFlags::PRECISE));
            precise.extend(flagged.filter_map(|inst| accessed(func, inst, Op::LoadDeref)).cloned());
        }
        if precise.len() == known {
            return;
        }
        for func in module.functions.values_mut() {
            let is_wanted = |inst: &&InstData| {
                accessed(func, inst, Op::StoreDeref).is_some_and(|name| precise.contains(name))
            };
            let stored: Vec<_> = func.insts.values().filter(is_wanted).map(|store| store.args[1]).collect();
            if !stored.is_empty() {
                mark(Arc::make_mut(func), stored);
            }
        }
    }
}
