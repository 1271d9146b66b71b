//! Turns early exits from a `block`, such as inlined returns, into arms of `if`s.
//!
//! What follows `if c { ...; break }` moves into its other arm, which the same lanes run. Where all
//! of a block's breaks then stand at the ends of arms, they become yields and folding removes it.

use lanescope_ir::{Function, Imm, Inst, Op, Region, ValueDef};

use crate::edit::{Jumps, Replacements, expand_inside_out, is_jump, jumps, nesting, unplaced, values_like};

/// A block with more breaks keeps them, since each would nest the code after it one deeper.
const MAX_BREAKS: usize = 16;
/// A function that nests deeper than this is left alone.
const MAX_NESTING: usize = 48;

pub fn nest_early_exits(func: &mut Function) -> bool {
    if !func.walk().any(|inst| func[inst].op == Op::Block) || nesting(func, &func.body) > MAX_NESTING {
        return false;
    }
    let mut nester = Nester { jumps: jumps(func), replacements: Replacements::default(), changed: false };
    expand_inside_out(func, &mut |func, inst, out| {
        if func[inst].op == Op::Block && (2..=MAX_BREAKS).contains(&nester.jumps[inst].len()) {
            nester.block(func, inst);
        }
        out.push(inst);
    });
    if nester.changed {
        nester.replacements.apply(func);
    }
    nester.changed
}

struct Nester {
    jumps: Jumps,
    replacements: Replacements,
    changed: bool,
}

impl Nester {
    fn block(&mut self, func: &mut Function, block: Inst) {
        let mut insts = std::mem::take(&mut func[block].regions[0].insts);
        self.sink(func, &mut insts, block);
        if self.final_breaks(func, &insts, block) == self.jumps[block].len() {
            self.retarget(func, &mut insts, block, block);
            self.changed = true;
        }
        func[block].regions[0].insts = insts;
    }

    /// The `if` that ends these instructions, if control never comes out of it.
    fn fork(&self, func: &Function, insts: &[Inst]) -> Option<Inst> {
        let &[.., branch, last] = insts else { return None };
        (func[last].op == Op::Unreachable && func[branch].op == Op::If && self.jumps[branch].is_empty())
            .then_some(branch)
    }

    /// How many breaks from `block` end these instructions, or arms of forks that do.
    fn final_breaks(&self, func: &Function, insts: &[Inst], block: Inst) -> usize {
        match self.fork(func, insts) {
            Some(fork) => {
                func[fork].regions.iter().map(|arm| self.final_breaks(func, &arm.insts, block)).sum()
            }
            None => usize::from(insts.last().is_some_and(|&last| is_jump(&func[last], Op::Break, block))),
        }
    }

    /// The one arm of an `if` that control comes out of, where either arm may break from `block`.
    fn open_arm(&self, func: &Function, branch: Inst, block: Inst) -> Option<usize> {
        let (Op::If, [only]) = (func[branch].op, &self.jumps[branch][..]) else { return None };
        let arms = &func[branch].regions;
        let open = arms.iter().position(|arm| arm.insts.last() == Some(only))?;
        let breaks = |arm: &Region| func.walk_region(arm).any(|inst| is_jump(&func[inst], Op::Break, block));
        arms.iter().any(breaks).then_some(open)
    }

    fn sink(&mut self, func: &mut Function, insts: &mut Vec<Inst>, block: Inst) {
        let early = insts
            .iter()
            .enumerate()
            .find_map(|(at, &inst)| Some((at, inst, self.open_arm(func, inst, block)?)));
        if let Some((at, branch, open)) = early {
            let (exit, results) = (self.jumps[branch].remove(0), std::mem::take(&mut func[branch].results));
            self.replacements.insert_all(func, &results, &func[exit].args.clone());
            let arm = &mut func[branch].regions[open].insts;
            arm.pop();
            arm.extend(insts.drain(at + 1..));
            insts.push(unplaced(func, Op::Unreachable, Imm::None, &[], func[branch].loc));
            self.changed = true;
        }
        let Some(fork) = self.fork(func, insts) else { return };
        for index in 0..2 {
            let mut arm = std::mem::take(&mut func[fork].regions[index].insts);
            self.sink(func, &mut arm, block);
            func[fork].regions[index].insts = arm;
        }
    }

    /// Has the final breaks from `block` pass their values out through `parent`.
    fn retarget(&mut self, func: &mut Function, insts: &mut [Inst], block: Inst, parent: Inst) {
        if self.final_breaks(func, insts, block) == 0 {
            return;
        }
        let last = insts[insts.len() - 1];
        if let Some(fork) = self.fork(func, insts) {
            for index in 0..2 {
                let mut arm = std::mem::take(&mut func[fork].regions[index].insts);
                self.retarget(func, &mut arm, block, fork);
                func[fork].regions[index].insts = arm;
            }
            let results = values_like(func, &func[block].results.clone(), &ValueDef::Result(fork));
            (func[fork].results, func[last].args) = (results.clone(), results);
        }
        (func[last].op, func[last].imm) = (Op::Break, Imm::Target(parent));
        self.jumps[parent].push(last);
    }
}
