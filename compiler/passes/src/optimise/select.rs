//! Turns an `if` that only computes a little into `bcsel`.

use lanescope_ir::{Function, Hint, Imm, Inst, Op, ValueDef};

use crate::analysis::speculation::Speculation;
use crate::edit::{emit, expand_inside_out, is_jump, terminator};

/// What both arms and the selections may cost together: as a rule, for a target whose branches are dear, and where
/// flattening is asked for.
const MAX_COST: u32 = 5;
const MAX_EAGER_COST: u32 = 8;
const MAX_REQUESTED_COST: u32 = 256;

/// Only those that no GPU is the worse for.
pub fn branches_to_selects(func: &mut Function) -> bool {
    flatten_up_to(func, MAX_COST)
}

pub fn branches_to_selects_eagerly(func: &mut Function) -> bool {
    flatten_up_to(func, MAX_EAGER_COST)
}

fn flatten_up_to(func: &mut Function, usual_limit: u32) -> bool {
    let (speculation, mut changed) = (Speculation::of(func), false);
    expand_inside_out(func, &mut |func, inst, out| {
        if func[inst].op == Op::If && can_flatten(func, inst, &speculation, usual_limit) {
            flatten(func, inst, out);
            changed = true;
        } else {
            out.push(inst);
        }
    });
    changed
}

fn can_flatten(func: &Function, branch: Inst, speculation: &Speculation, usual_limit: u32) -> bool {
    let data = &func[branch];
    let limit = match data.imm.hints().of_branch() {
        Some(Hint::Keep) => return false,
        Some(Hint::Expand) => MAX_REQUESTED_COST,
        _ => usual_limit,
    };
    let mut work = data.regions.iter().flat_map(|arm| &arm.insts[..arm.insts.len() - 1]);
    let add = |cost: u32, &inst: &Inst| {
        Some(cost + speculation.cost(func, &func[inst])?).filter(|&cost| cost <= limit)
    };
    data.regions.iter().all(|arm| is_jump(terminator(func, arm), Op::Break, branch))
        // Older versions of SPIR-V select nothing else.
        && data.results.iter().all(|&result| func.ty(result).as_vector().is_some())
        && data.results.len() <= limit as usize
        && work.try_fold(data.results.len() as u32, add).is_some()
}

fn flatten(func: &mut Function, branch: Inst, out: &mut Vec<Inst>) {
    let mut yields = Vec::new();
    for mut arm in std::mem::take(&mut func[branch].regions) {
        yields.extend(arm.insts.pop());
        out.extend(arm.insts);
    }
    let (condition, results) = (func[branch].args[0], func[branch].results.clone());
    for (position, result) in results.into_iter().enumerate() {
        let args = [condition, func[yields[0]].args[position], func[yields[1]].args[position]];
        let select = emit(func, branch, out, |builder| builder.inst(Op::Bcsel, Imm::None, &args));
        func[select].results.push(result);
        func[result].def = ValueDef::Result(select);
    }
}
