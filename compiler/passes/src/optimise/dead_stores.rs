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

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::remove_dead_stores;
    use crate::testing::{check, check_unchanged};

    #[test]
    fn an_overwritten_store_goes() {
        let input = "
            block B { x: f32 [Offset(0)] }
            storage @a: B
            storage @b: B
            shared @s: f32
            output @o: f32x2 [Location(0)]
            fn f(%c: bool) {
              %0: &output f32 = deref_index @o, 0
              store_deref %0, 1.0
              if %c { store_deref @s, 1.0 }
              store_deref @o, f32x2(2.0)
              return
            }";
        check(
            remove_dead_stores,
            input,
            expect![[r#"
            fn f(%c: bool) {
              %0: &output f32 = deref_index @o, 0
              if %c {
                store_deref @s, 1.0
              }
              store_deref @o, f32x2(2.0)
              return
            }
        "#]],
        );
    }

    #[test]
    fn a_store_that_may_be_seen_stays() {
        let input = "
            block B { x: f32 [Offset(0)] }
            storage @a: B
            storage @b: B
            shared @s: f32
            output @o: f32x2 [Location(0)]
            fn f(%c: bool) {
              %a: &storage f32 = deref_member @a, .x
              %b: &storage f32 = deref_member @b, .x
              store_deref %a, 1.0
              %0: f32 = load_deref %b
              store_deref %a, 2.0
              if %c { return }
              store_deref %a, 3.0
              demote
              store_deref %a, 4.0
              return
            }";
        check_unchanged(remove_dead_stores, input);
    }
}
