//! Keeps subgroup operations and derivatives out of the operands that a language may skip.
//!
//! SPIRV-Cross writes a value that is used once at its use. In an arm of `?:`, or after `&&` or `||`, only some
//! lanes would then compute it. So such a value goes through a variable.

use lanescope_ir::{Function, Op, Rewrite, Scalar, Traits, Value};
use rustc_hash::FxHashSet;

pub(super) fn keep_in_place(func: &mut Function) {
    let (mut skippable, mut kept) = (FxHashSet::<Value>::default(), FxHashSet::default());
    for inst in Vec::from_iter(func.walk()).into_iter().rev().map(|inst| &func[inst]) {
        let &[result] = &inst.results[..] else { continue };
        let is_logical =
            matches!(inst.op, Op::IAnd | Op::IOr) && func.ty(result).scalar() == Some(Scalar::BOOL);
        let may_need_lanes =
            inst.op == Op::Call || inst.traits().intersects(Traits::CONVERGENT | Traits::DERIVATIVE);
        match skippable.contains(&result) {
            true if may_need_lanes => _ = kept.insert(result),
            true => skippable.extend(&inst.args),
            false if is_logical || inst.op == Op::Bcsel => skippable.extend(&inst.args[1..]),
            false => {}
        }
    }
    func.rewrite(|b, inst| {
        let data = b.func[inst].clone();
        let Some(&result) = data.results.first().filter(|&result| kept.contains(result)) else {
            return Rewrite::Keep;
        };
        let ty = b.ty(result).clone();
        let (variable, value) = (b.variable(&ty), b.typed(data.op, data.imm, &data.args, &ty));
        b.func[variable].name = b.func[result].name.take();
        b.store(variable, value);
        Rewrite::Replace(b.load(variable))
    });
}
