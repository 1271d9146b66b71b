//! Moves what a loop computes alike in every turn to before it. What a branch within the loop
//! guards stays there.

use lanescope_ir::{Function, Inst, Op, Value};
use rustc_hash::FxHashSet;

use crate::analysis::speculation::Speculation;
use crate::edit::{expand_inside_out, map_regions};

pub fn hoist_invariants(func: &mut Function) -> bool {
    let (speculation, mut changed) = (Speculation::of(func), false);
    expand_inside_out(func, &mut |func, inst, out| {
        if func[inst].op == Op::Loop {
            let before = out.len();
            hoist(func, inst, &speculation, out);
            changed |= out.len() > before;
        }
        out.push(inst);
    });
    changed
}

fn hoist(func: &mut Function, looping: Inst, speculation: &Speculation, out: &mut Vec<Inst>) {
    let mut varying: FxHashSet<Value> =
        func[looping].regions.iter().flat_map(|region| &region.params).copied().collect();
    map_regions(func, looping, |func, mut insts| {
        out.extend(insts.extract_if(.., |&mut inst| {
            let data = &func[inst];
            let moves =
                !data.args.iter().any(|arg| varying.contains(arg)) && speculation.cost(func, data).is_some();
            if !moves {
                varying.extend(&data.results);
            }
            moves
        }));
        insts
    });
}
