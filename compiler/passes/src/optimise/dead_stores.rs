//! Removes a store that a later one in its region overwrites before anything can read it.

use lanescope_ir::{Function, Inst, InstData, Op, Traits};
use rustc_hash::FxHashSet;

use crate::analysis::place::Place;
use crate::edit::{contents, map_regions};

/// How many later stores are remembered at a time, which keeps the pass linear.
const MAX_PENDING: usize = 48;

pub fn remove_dead_stores(func: &mut Function) -> bool {
    let (body, mut changed) = (std::mem::take(&mut func.body.insts), false);
    func.body.insts = sweep(func, body, &mut changed);
    changed
}

fn sweep(func: &mut Function, mut insts: Vec<Inst>, changed: &mut bool) -> Vec<Inst> {
    let mut overwritten = Vec::<Place>::new();
    insts.reverse();
    insts.retain(|&inst| {
        if func[inst].op.is_construct() {
            map_regions(func, inst, |func, insts| sweep(func, insts, changed));
            pass_construct(func, inst, &mut overwritten);
        } else if func[inst].op != Op::StoreDeref {
            forget_what_is_read(func, &func[inst], &mut overwritten);
        } else if let Some(place) =
            Some(Place::of(func, func[inst].args[0])).filter(|place| !place.is_volatile)
        {
            if overwritten.iter().any(|later| later.covers(&place)) {
                *changed = true;
                return false;
            }
            if overwritten.len() == MAX_PENDING {
                overwritten.remove(0);
            }
            overwritten.push(place);
        }
        true
    });
    insts.reverse();
    insts
}

fn pass_construct(func: &Function, construct: Inst, overwritten: &mut Vec<Place>) {
    let mut within = FxHashSet::default();
    for inst in contents(func, construct) {
        let data = &func[inst];
        let stays_inside =
            data.imm.target().is_some_and(|target| target == construct || within.contains(&target));
        if overwritten.is_empty() || (data.op.is_terminator() && !stays_inside) {
            return overwritten.clear();
        }
        within.extend(data.op.is_construct().then_some(inst));
        forget_what_is_read(func, data, overwritten);
    }
}

fn forget_what_is_read(func: &Function, inst: &InstData, overwritten: &mut Vec<Place>) {
    if overwritten.is_empty() || inst.op == Op::StoreDeref {
        return;
    }
    if inst.op == Op::LoadDeref {
        let loaded = Place::of(func, inst.args[0]);
        overwritten.retain(|place| !place.may_overlap(&loaded, func));
    } else if inst.traits().intersects(Traits::READS | Traits::WRITES) {
        overwritten.retain(|place| !place.is_within_reach(func, inst));
    }
}
