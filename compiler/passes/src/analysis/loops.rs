//! Counts the turns of a loop by running its counter.

use lanescope_ir::{Constant, Function, Inst, InstData, Op, Value, ValueDef, evaluate_with};
use smallvec::SmallVec;

use crate::edit::{Jumps, contents, is_jump, terminator};

/// How deep the expressions for a counter's test and step may be.
const MAX_EXPRESSION_DEPTH: u32 = 4;

pub(crate) struct TripCount {
    /// The body parameter that counts.
    pub counter: Value,
    /// How often the loop repeats, at most. Its body is entered once more.
    pub repeats: u32,
}

/// The count of a loop that a test of one counter ends within `limit` turns.
pub(crate) fn trip_count(func: &Function, jumps: &Jumps, looping: Inst, limit: u32) -> Option<TripCount> {
    let (condition, exits_when) = exit_test(func, looping)?;
    let data = &func[looping];
    let repeat = Some(terminator(func, &data.regions[1])).filter(|last| last.op == Op::Repeat)?;
    data.regions[0].params.iter().enumerate().find_map(|(position, &counter)| {
        let mut turn =
            Turn { func, jumps, looping, counter, value: func.as_constant(data.args[position])?.clone() };
        for repeats in 0..=limit {
            if turn.evaluate(condition, MAX_EXPRESSION_DEPTH)?.as_uint()? == u64::from(exits_when) {
                return Some(TripCount { counter, repeats });
            }
            turn.value = turn.evaluate(repeat.args[position], MAX_EXPRESSION_DEPTH)?;
        }
        None
    })
}

/// The first condition that every turn tests, and the value of it that leaves the loop.
fn exit_test(func: &Function, looping: Inst) -> Option<(Value, bool)> {
    for &inst in &func[looping].regions[0].insts {
        let data = &func[inst];
        let jumps_within =
            |op, target| contents(func, inst).filter(|&inner| is_jump(&func[inner], op, target)).count();
        if jumps_within(Op::Continue, looping) > 0 {
            return None;
        }
        let ends_in = |arm: usize, target| is_jump(terminator(func, &data.regions[arm]), Op::Break, target);
        if data.op == Op::If
            && let Some(arm) = (0..2).find(|&arm| ends_in(arm, looping) && ends_in(1 - arm, inst))
            && jumps_within(Op::Break, inst) == 1
        {
            return Some((data.args[0], arm == 0));
        }
    }
    None
}

struct Turn<'f> {
    func: &'f Function,
    jumps: &'f Jumps,
    looping: Inst,
    counter: Value,
    value: Constant,
}

impl Turn<'_> {
    /// The value in this turn of what depends on nothing but the counter.
    fn evaluate(&self, value: Value, depth: u32) -> Option<Constant> {
        let func = self.func;
        if value == self.counter {
            return Some(self.value.clone());
        }
        match func[value].def {
            ValueDef::Result(inst) => {
                let InstData { op, imm, args, flags, .. } = &func[inst];
                let depth = Some(depth).filter(|_| func.is_predictable(*op, args, func.ty(value)))?;
                let args = args.iter().map(|&arg| self.evaluate(arg, depth.checked_sub(1)?));
                let args: SmallVec<[_; 2]> = args.collect::<Option<_>>()?;
                evaluate_with(*flags, *op, imm, &args.iter().collect::<SmallVec<[_; 2]>>(), func.ty(value))
            }
            ValueDef::Param(_) => {
                let position =
                    func[self.looping].regions[1].params.iter().position(|&param| param == value)?;
                let continues =
                    self.jumps[self.looping].iter().filter(|&&jump| func[jump].op == Op::Continue);
                let mut passed = continues.map(|&jump| func[jump].args[position]);
                let first = passed.next()?;
                passed.all(|other| other == first).then(|| self.evaluate(first, depth))?
            }
            _ => func.as_constant(value).cloned(),
        }
    }
}
