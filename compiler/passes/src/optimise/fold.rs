//! Propagates constants and copies, and simplifies the control flow that they decide.
//!
//! One walk does it all, so a constant that decides one branch is known at the next.

use cranelift_entity::EntitySet;
use lanescope_ir::{Function, Imm, Inst, Op, Region, Rewrite, Value, Values};

use super::{composite, constant};
use crate::edit::{
    Jumps, Replacements, emit, is_jump, is_undefined, only_jumps, remove_slots, reset_continue_region,
    terminator, unplaced,
};

/// What is learnt of a loop comes after its body was walked, and takes another walk to use.
const MAX_WALKS: usize = 4;

pub fn fold(func: &mut Function) -> bool {
    let mut changed = false;
    for _ in 0..MAX_WALKS {
        let folder = Folder::walk(func, true);
        changed |= folder.changed;
        if !folder.learnt_late {
            break;
        }
    }
    changed
}

/// Only replaces the results and parameters that are always passed the same value. The tree stays
/// as it is.
pub(super) fn forward_trivial_slots(func: &mut Function) {
    Folder::walk(func, false);
}

#[derive(Default)]
struct Folder {
    simplifies: bool,
    changed: bool,
    learnt_late: bool,
    replacements: Replacements,
    /// The jumps met so far that can be reached.
    jumps: Jumps,
    /// The values of the regions that the walk has left.
    out_of_scope: EntitySet<Value>,
}

impl Folder {
    fn walk(func: &mut Function, simplifies: bool) -> Folder {
        let mut folder = Folder { simplifies, ..Folder::default() };
        let body = std::mem::take(&mut func.body.insts);
        func.body.insts = folder.insts(func, body);
        if folder.learnt_late {
            folder.replacements.apply(func);
        }
        if folder.changed {
            remove_slots(func, |value| folder.replacements.has(value));
        }
        folder
    }

    fn insts(&mut self, func: &mut Function, insts: Vec<Inst>) -> Vec<Inst> {
        let mut out = Vec::with_capacity(insts.len());
        for (position, &inst) in insts.iter().enumerate() {
            self.replacements.apply_to(&mut func[inst]);
            if !func[inst].op.is_construct() {
                self.simple(func, inst, &mut out);
            } else if !self.construct(func, inst, &mut out) && self.simplifies {
                let next = insts[position + 1];
                if !out.last().is_some_and(|&last| func[last].op.is_terminator()) {
                    out.push(unplaced(func, Op::Unreachable, Imm::None, &[], func[next].loc));
                }
                self.changed |= func[next].op != Op::Unreachable;
                break;
            }
        }
        out
    }

    fn simple(&mut self, func: &mut Function, inst: Inst, out: &mut Vec<Inst>) {
        if let Some(target) = func[inst].imm.target() {
            self.jumps[target].push(inst);
        }
        if !self.simplifies || func[inst].results.is_empty() {
            return out.push(inst);
        }
        let outcome = match constant::value_of(func, inst) {
            Some(value) => Rewrite::Replace(func.constant(value)),
            None => emit(func, inst, out, |builder| composite::simplify(builder, inst)),
        };
        self.changed |= !matches!(outcome, Rewrite::Keep);
        match outcome {
            Rewrite::Replace(value) => self.replacements.insert(func, func[inst].result(), value),
            _ => out.push(inst),
        }
    }

    /// Returns whether control can go on after the construct.
    fn construct(&mut self, func: &mut Function, inst: Inst, out: &mut Vec<Inst>) -> bool {
        if self.simplifies {
            self.decide(func, inst);
        }
        match func[inst].op {
            Op::Loop => self.looping(func, inst),
            Op::Block => self.region(func, inst, 0),
            _ => (0..func[inst].regions.len()).for_each(|index| {
                self.case_params(func, inst, index);
                self.region(func, inst, index);
                self.leave(func, &func[inst].regions[index]);
            }),
        }
        let breaks = self.jumps_to(func, inst, Op::Break);
        if func[inst].op == Op::Block && self.simplifies && self.splice(func, inst, &breaks, out) {
            return !breaks.is_empty();
        }
        if matches!(func[inst].op, Op::Block | Op::Loop) {
            func[inst].regions.iter().for_each(|region| self.leave(func, region));
        }
        self.forward_slots(func, &func[inst].results.clone(), &breaks, &[]);
        out.push(inst);
        !breaks.is_empty()
    }

    fn region(&mut self, func: &mut Function, construct: Inst, index: usize) {
        let insts = std::mem::take(&mut func[construct].regions[index].insts);
        func[construct].regions[index].insts = self.insts(func, insts);
    }

    fn leave(&mut self, func: &Function, region: &Region) {
        self.out_of_scope.extend(region.params.iter().copied());
        self.out_of_scope.extend(region.insts.iter().flat_map(|&inst| &func[inst].results).copied());
    }

    fn jumps_to(&self, func: &Function, construct: Inst, op: Op) -> Vec<Inst> {
        self.jumps[construct].iter().copied().filter(|&jump| func[jump].op == op).collect()
    }

    /// Replaces each slot that is only ever passed itself and one value that is in scope.
    fn forward_slots(
        &mut self,
        func: &mut Function,
        slots: &[Value],
        jumps: &[Inst],
        entry: &[Value],
    ) -> bool {
        let mut forwarded = false;
        for (position, &slot) in slots.iter().enumerate() {
            let passed =
                jumps.iter().map(|&jump| func[jump].args[position]).chain(entry.get(position).copied());
            let mut passed =
                passed.map(|value| self.replacements.resolve(value)).filter(|&value| value != slot);
            let Some(mut only) = passed.next() else { continue };
            let agree = passed.all(|other| {
                only = if is_undefined(func, only) { other } else { only };
                other == only || is_undefined(func, other)
            });
            if agree && !self.out_of_scope.contains(only) {
                self.replacements.insert(func, slot, only);
                forwarded = true;
            }
        }
        self.changed |= forwarded;
        forwarded
    }

    /// A case that nothing falls into has the operands of the `switch` as its parameters.
    fn case_params(&mut self, func: &mut Function, switch: Inst, index: usize) {
        let cases = &func[switch].regions;
        let is_fallen_into = index > 0 && terminator(func, &cases[index - 1]).op == Op::Fallthrough;
        if !is_fallen_into && !cases[index].params.is_empty() {
            let (params, args) = (cases[index].params.clone(), func[switch].args.clone());
            self.replacements.insert_all(func, &params, &args[1..]);
            // The parameters stay if another case needs them, so this alone is no change.
            self.changed |= func[switch].regions.iter().all(|case| self.replacements.has(case.params[0]));
        }
    }

    /// Turns an `if` or a `switch` that can go only one way into a `block`.
    fn decide(&mut self, func: &mut Function, inst: Inst) {
        if func[inst].op == Op::If
            && let Some(negation) = func.producer(func[inst].args[0]).filter(|test| test.op == Op::INot)
        {
            func[inst].args[0] = negation.args[0];
            func[inst].regions.swap(0, 1);
            self.changed = true;
        }
        let data = &func[inst];
        let known = data.args.first().and_then(|&selector| func.as_uint(selector));
        let first = match (data.op, &data.imm, known) {
            (Op::If, _, Some(condition)) => usize::from(condition == 0),
            (_, Imm::Cases(cases, _), _) if cases.len() == 1 => 0,
            (_, Imm::Cases(cases, _), Some(selector)) => {
                let default = || cases.iter().position(|case| case.is_default);
                cases.iter().position(|case| case.values.contains(&selector)).or_else(default).unwrap_or(0)
            }
            _ => return,
        };
        let mut passed = Values::from_slice(&data.args[1..]);
        let mut insts = Vec::new();
        for region in std::mem::take(&mut func[inst].regions).into_iter().skip(first) {
            self.replacements.insert_all(func, &region.params, &passed);
            insts.extend(region.insts);
            let Some(last) = insts.pop_if(|last| func[*last].op == Op::Fallthrough) else { break };
            passed = func[last].args.clone();
        }
        self.become_block(func, inst, insts);
    }

    fn become_block(&mut self, func: &mut Function, inst: Inst, insts: Vec<Inst>) {
        let data = &mut func[inst];
        (data.op, data.imm, data.args) = (Op::Block, Imm::None, Values::new());
        data.regions = vec![Region { params: Vec::new(), insts }];
        self.changed = true;
    }

    /// Puts the contents of a block in its place, if nothing leaves it before its end.
    fn splice(&mut self, func: &mut Function, block: Inst, breaks: &[Inst], out: &mut Vec<Inst>) -> bool {
        if breaks.iter().any(|jump| func[block].regions[0].insts.last() != Some(jump)) {
            return false;
        }
        out.append(&mut func[block].regions[0].insts);
        if let [last] = *breaks {
            out.pop();
            self.replacements.insert_all(func, &func[block].results.clone(), &func[last].args.clone());
        }
        self.changed = true;
        true
    }

    fn looping(&mut self, func: &mut Function, inst: Inst) {
        if self.simplifies {
            self.join_regions(func, inst);
        }
        self.region(func, inst, 0);
        let (params, entry) = (func[inst].regions[0].params.clone(), func[inst].args.clone());
        let continues = self.jumps_to(func, inst, Op::Continue);
        if continues.is_empty() && self.simplifies {
            self.replacements.insert_all(func, &params, &entry);
            self.learnt_late |= !params.is_empty();
            let body = std::mem::take(&mut func[inst].regions[0].insts);
            return self.become_block(func, inst, body);
        }
        self.out_of_scope
            .extend(func[inst].regions[0].insts.iter().flat_map(|&inst| &func[inst].results).copied());
        let next = &func[inst].regions[1];
        let repeat = terminator(func, next);
        if only_jumps(func, next, Op::Repeat, inst) && repeat.args[..] == next.params[..] {
            // A region that only passes values on keeps a parameter for each of the body's.
            let next_params = next.params.clone();
            self.leave(func, &Region { params: params.clone(), insts: Vec::new() });
            self.learnt_late |= self.forward_slots(func, &params, &continues, &entry);
            for (param, next_param) in params.into_iter().zip(next_params) {
                if self.replacements.has(param) {
                    self.replacements.insert(func, next_param, param);
                }
            }
            return;
        }
        self.forward_slots(func, &func[inst].regions[1].params.clone(), &continues, &[]);
        self.region(func, inst, 1);
        func[inst].regions.iter().for_each(|region| self.leave(func, region));
        let repeats = self.jumps_to(func, inst, Op::Repeat);
        self.learnt_late |= self.forward_slots(func, &params, &repeats, &entry);
    }

    /// Appends the continue region to a body whose only `continue` is at its end.
    fn join_regions(&mut self, func: &mut Function, inst: Inst) {
        let [body, next] = &func[inst].regions[..] else { return };
        let is_continue = |&jump: &Inst| is_jump(&func[jump], Op::Continue, inst);
        let passes_on =
            only_jumps(func, next, Op::Repeat, inst) && terminator(func, next).args[..] == next.params[..];
        let Some(&last) = body.insts.last().filter(|last| !passes_on && is_continue(last)) else { return };
        if func.walk_region(body).filter(is_continue).count() > 1 {
            return;
        }
        let next = reset_continue_region(func, inst);
        self.replacements.insert_all(func, &next.params, &func[last].args.clone());
        if let Some(&repeat) = next.insts.last().filter(|&&last| func[last].op == Op::Repeat) {
            func[repeat].op = Op::Continue;
        }
        let body = &mut func[inst].regions[0].insts;
        body.pop();
        body.extend(next.insts);
        self.changed = true;
    }
}
