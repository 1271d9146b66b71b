//! `precise` belongs to a variable, and reaches back to all in the function that goes into its value.

use lanescope_ir::{Function, Inst, InstFlags, Op, Value, ValueDef};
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
            pending.extend(stored.remove(&func.root_pointer(func[inst].args[0])).unwrap_or_default());
        } else if let Some(results) = yielded.remove(&inst) {
            pending.extend(results);
        } else if func.ty(value).scalar().is_some_and(|scalar| scalar.is_float()) {
            func[inst].flags |= InstFlags::PRECISE;
        }
        pending.extend(&func[inst].args);
    }
}
