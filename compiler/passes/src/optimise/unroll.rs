//! Unrolls innermost loops with a known count: if that is asked for, if the code grows little, or
//! if it makes the indices of a local array known. Folding then removes each copy's test.

use lanescope_ir::{Function, Hint, Imm, Inst, Op, Region, Value, Values};
use rustc_hash::FxHashSet;

use crate::analysis::loops::{TripCount, trip_count};
use crate::analysis::place::is_variable;
use crate::copy::Copier;
use crate::edit::{Jumps, contents, expand_inside_out, jumps, move_continue_region_into_body, unplaced};

const MAX_TURNS: u32 = 1024;
/// The instructions that an unrolled loop may have, for each of the three reasons.
const MAX_REQUESTED_SIZE: usize = 1 << 14;
const MAX_SMALL_SIZE: usize = 24;
const MAX_INDEXING_SIZE: usize = 160;
/// The instructions that one run of the pass may add to a function.
const MAX_GROWTH: usize = 1 << 17;

pub fn unroll_loops(func: &mut Function) -> bool {
    let (jumps, mut budget) = (jumps(func), MAX_GROWTH);
    let chosen = func.walk().filter(|&inst| func[inst].op == Op::Loop);
    let chosen: Vec<_> =
        chosen.filter_map(|inst| Some((inst, repeats_to_unroll(func, &jumps, inst, &mut budget)?))).collect();
    if chosen.is_empty() {
        return false;
    }
    chosen.iter().for_each(|&(looping, _)| move_continue_region_into_body(func, looping));
    let (source, mut chosen) = (func.clone(), chosen.into_iter().peekable());
    // No chosen loop is within another, so this walk meets them in the same order.
    expand_inside_out(func, &mut |func, inst, out| {
        if let Some((_, repeats)) = chosen.next_if(|&(looping, _)| looping == inst) {
            unroll(func, &source, inst, repeats);
        }
        out.push(inst);
    });
    true
}

fn repeats_to_unroll(func: &Function, jumps: &Jumps, looping: Inst, budget: &mut usize) -> Option<u32> {
    let is_requested = func[looping].imm.hints().has(Hint::Expand);
    if func[looping].imm.hints().has(Hint::Keep)
        || contents(func, looping).any(|inst| func[inst].op == Op::Loop)
    {
        return None;
    }
    let most_turns = if is_requested { MAX_TURNS } else { MAX_SMALL_SIZE as u32 };
    let TripCount { counter, repeats } = trip_count(func, jumps, looping, most_turns)?;
    // What depends on nothing but the counter folds away.
    let mut known: FxHashSet<Value> = [counter].into_iter().collect();
    let (mut size, mut indexes_a_variable) = (0, false);
    for inst in contents(func, looping).map(|inst| &func[inst]) {
        let is_known = |arg: &Value| known.contains(arg) || func.as_constant(*arg).is_some();
        indexes_a_variable |= inst.op == Op::DerefIndex
            && known.contains(&inst.args[1])
            && is_variable(func, func.root_pointer(inst.args[0]));
        match inst.op {
            op if (op.is_evaluable() || op == Op::If) && inst.args.iter().all(is_known) => {
                known.extend(inst.results.iter().filter(|_| op != Op::If));
            }
            op if op.is_construct() => size += 4,
            op => size += usize::from(!op.is_terminator()),
        }
    }
    let limit = match (is_requested, indexes_a_variable) {
        (true, _) => MAX_REQUESTED_SIZE,
        (_, true) => MAX_INDEXING_SIZE,
        _ => MAX_SMALL_SIZE,
    };
    if repeats > 1 && size * repeats as usize > limit {
        return None;
    }
    *budget = budget.checked_sub(contents(func, looping).count() * repeats as usize)?;
    Some(repeats)
}

/// Makes a `block` of a loop whose only `continue` ends its body. The last copy leaves by its test.
fn unroll(func: &mut Function, source: &Function, looping: Inst, repeats: u32) {
    let (body, mut passed) = (&source[looping].regions[0], source[looping].args.clone());
    let (mut copier, mut insts) = (Copier::within(source), Vec::new());
    for _ in 0..=repeats {
        copier.bind(&body.params, &passed);
        insts.extend(copier.insts(func, &body.insts));
        passed = insts.pop().map(|next| func[next].args.clone()).unwrap_or_default();
    }
    insts.push(unplaced(func, Op::Unreachable, Imm::None, &[], func[looping].loc));
    let data = &mut func[looping];
    (data.op, data.imm, data.args) = (Op::Block, Imm::None, Values::new());
    data.regions = vec![Region { params: Vec::new(), insts }];
}
