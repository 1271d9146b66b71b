//! Keeps a small array in registers although its index is not known, by choosing among all of its elements.
//!
//! RADV does so for variables of up to 256 bytes, and LLVM by itself only for smaller ones.

use std::ops::RangeInclusive;

use lanescope_ir::layout::Layouts;
use lanescope_ir::{Builder, Constant, Function, Op, Rewrite, Value, Values};

use crate::place::pointee;

const BYTES: RangeInclusive<u64> = 129..=256;

pub(super) fn select_among_elements(func: &mut Function) -> bool {
    let mut layouts = Layouts::default();
    func.rewrite(|b, inst| {
        let (op, args) = (b.func[inst].op, b.func[inst].args.clone());
        if !matches!(op, Op::LoadDeref | Op::StoreDeref) {
            return Rewrite::Keep;
        }
        let root = b.func.root_pointer(args[0]);
        let is_variable = b.func.producer(root).is_some_and(|inst| inst.op == Op::Variable);
        if !is_variable || !BYTES.contains(&layouts.of(pointee(b.func, root)).capacity()) {
            return Rewrite::Keep;
        }
        let mut loaded = None;
        for (pointer, condition) in candidates(b, args[0]) {
            let Some(condition) = condition else { return Rewrite::Keep };
            let old = b.load(pointer);
            match args.get(1) {
                Some(&new) => {
                    let kept = b.op(Op::Bcsel, &[condition, new, old]);
                    b.store(pointer, kept);
                }
                None => loaded = Some(loaded.map_or(old, |other| b.op(Op::Bcsel, &[condition, old, other]))),
            }
        }
        loaded.map_or(Rewrite::Remove, Rewrite::Replace)
    })
}

/// Each pointer with constant indices that a pointer may be, and when it is, if it has any other index.
fn candidates(b: &mut Builder<'_>, pointer: Value) -> Vec<(Value, Option<Value>)> {
    let Some(deref) = b.func.producer(pointer).filter(|inst| inst.op.is_deref()) else {
        return vec![(pointer, None)];
    };
    let (op, imm, args) = (deref.op, deref.imm.clone(), deref.args.clone());
    let index = args.get(1).copied().filter(|&index| b.func.as_constant(index).is_none());
    let mut found = Vec::new();
    for (whole, condition) in candidates(b, args[0]) {
        let Some(index) = index else {
            let args: Values = [whole].into_iter().chain(args[1..].iter().copied()).collect();
            found.push((b.op_with(op, imm.clone(), &args), condition));
            continue;
        };
        for number in 0..pointee(b.func, whole).part_count().unwrap_or(0) {
            let own = b.constant(Constant::splat(b.ty(index), number.into()));
            let is_it = b.op(Op::IEq, &[index, own]);
            let both = condition.map_or(is_it, |outer| b.op(Op::IAnd, &[outer, is_it]));
            found.push((b.deref_part(whole, number), Some(both)));
        }
    }
    found
}
