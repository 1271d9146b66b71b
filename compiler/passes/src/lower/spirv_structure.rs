//! Leaves only the control flow that SPIR-V's structured rules can say. Afterwards:
//!
//! - A `break` names the `if` directly around it, the innermost loop, or the innermost construct
//!   that is not an `if`. A `continue` names the innermost loop.
//! - A continue region ends in `repeat`. It has no call, `return`, `terminate` or `unreachable`,
//!   and no jump out of it but for `if c { break }`, of either polarity, just before the `repeat`.
//!
//! A deeper exit sets a flag, which is tested after each construct on its way. No code is copied.

use indexmap::IndexMap;
use lanescope_ir::{Builder, Function, Imm, Inst, Op, Region, Type, Value, ValueDef, Values};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::edit::{
    adopt_results, emit, expand_inside_out, jumps, map_regions, move_continue_region_into_body, only_jumps,
    terminator, undefined, unplaced, values_like,
};
use crate::optimise::promote_where;

/// Most functions are so already, and asking spares a copy of them.
pub(crate) fn is_structured_for_spirv(func: &Function) -> bool {
    is_structured(func, &func.body, Around::default(), None)
}

/// `arm_of` is the `if` that the region belongs to.
fn is_structured(func: &Function, region: &Region, around: Around, arm_of: Option<Inst>) -> bool {
    region.insts.iter().all(|&inst| {
        let data = &func[inst];
        if let Some(target) = data.imm.target() {
            return around.allows(func, (data.op, target))
                && (func[target].op != Op::If || arm_of == Some(target));
        }
        let inside = match data.op {
            Op::Loop => Around { breakable: Some(inst), innermost_loop: Some(inst) },
            Op::Switch | Op::Block => Around { breakable: Some(inst), ..around },
            _ => around,
        };
        (data.op != Op::Loop || has_plain_continue_region(func, inst))
            && data.regions.iter().all(|inner| is_structured(func, inner, inside, Some(inst)))
    })
}

pub fn structure_for_spirv(func: &mut Function) -> bool {
    let jumps = jumps(func);
    let mut changed = false;
    expand_inside_out(func, &mut |func, inst, out| {
        let data = &func[inst];
        let ends_an_arm = |jump: &Inst| data.regions.iter().any(|arm| arm.insts.last() == Some(jump));
        if data.op == Op::If && !jumps[inst].iter().all(ends_an_arm) {
            let deep: Vec<_> = jumps[inst].iter().copied().filter(|jump| !ends_an_arm(jump)).collect();
            changed = true;
            return out.push(wrap_in_block(func, inst, &deep));
        }
        if data.op == Op::Loop && !has_plain_continue_region(func, inst) {
            move_continue_region_into_body(func, inst);
            changed = true;
        }
        out.push(inst);
    });
    let first_new = func.values.next_key();
    let body = std::mem::take(&mut func.body.insts);
    func.body.insts = Exits::default().insts(func, body, Around::default(), &mut Vec::new());
    promote_where(func, |variable| variable >= first_new) | changed
}

/// Puts a `block` around an `if`, for the `deep` breaks from it to name instead.
fn wrap_in_block(func: &mut Function, branch: Inst, deep: &[Inst]) -> Inst {
    let (loc, results) = (func[branch].loc, func[branch].results.clone());
    let block = unplaced(func, Op::Block, Imm::None, &[], loc);
    deep.iter().for_each(|&jump| func[jump].imm = Imm::Target(block));
    let inner = values_like(func, &results, &ValueDef::Result(branch));
    let leave = unplaced(func, Op::Break, Imm::Target(block), &inner, loc);
    func[branch].results = inner;
    func[block].regions.push(Region { params: Vec::new(), insts: vec![branch, leave] });
    adopt_results(func, block, &results);
    block
}

fn has_plain_continue_region(func: &Function, looping: Inst) -> bool {
    let region = &func[looping].regions[1];
    let mut rest = Region { params: Vec::new(), insts: region.insts[..region.insts.len() - 1].to_vec() };
    rest.insts.pop_if(|&mut test| {
        let arms = &func[test].regions;
        let exits = |arm: usize| {
            only_jumps(func, &arms[arm], Op::Break, looping)
                && only_jumps(func, &arms[1 - arm], Op::Break, test)
        };
        func[test].op == Op::If && func[test].results.is_empty() && (exits(0) || exits(1))
    });
    let mut within = FxHashSet::default();
    terminator(func, region).op == Op::Repeat
        && func.walk_region(&rest).all(|inst| {
            within.insert(inst);
            let leaves = func[inst].imm.target().is_some_and(|target| !within.contains(&target));
            let exits = func[inst].op.is_terminator() && func[inst].imm.target().is_none();
            !leaves && !exits && func[inst].op != Op::Call
        })
}

#[derive(Clone, Copy, Default)]
struct Around {
    /// The innermost construct that is not an `if`.
    breakable: Option<Inst>,
    innermost_loop: Option<Inst>,
}

/// A kind of jump, and its target.
type Exit = (Op, Inst);

impl Around {
    fn allows(self, func: &Function, (op, target): Exit) -> bool {
        !matches!(op, Op::Break | Op::Continue)
            || func[target].op == Op::If
            || [self.breakable, self.innermost_loop].contains(&Some(target))
    }
}

/// The variables that carry an exit on its way.
struct Carrier {
    flag: Value,
    values: Values,
    /// Their declarations, which go before the outermost construct that the exit crosses.
    declarations: Vec<Inst>,
}

#[derive(Default)]
struct Exits(IndexMap<Exit, Carrier, FxBuildHasher>);

impl Exits {
    /// Adds to `pending` the exits that break from `around.breakable` only to go further.
    fn insts(
        &mut self,
        func: &mut Function,
        insts: Vec<Inst>,
        around: Around,
        pending: &mut Vec<Exit>,
    ) -> Vec<Inst> {
        let mut out = Vec::with_capacity(insts.len());
        for inst in insts {
            match (func[inst].op, func[inst].imm.target()) {
                (op, Some(target)) if !around.allows(func, (op, target)) => {
                    self.set_out(func, inst, (op, target), around, &mut out);
                    pending.push((op, target));
                }
                (Op::Loop | Op::Switch | Op::Block, _) => {
                    self.breakable(func, inst, around, pending, &mut out)
                }
                _ => {
                    map_regions(func, inst, |func, insts| self.insts(func, insts, around, pending));
                    out.push(inst);
                }
            }
        }
        out
    }

    fn set_out(&mut self, func: &mut Function, jump: Inst, exit: Exit, around: Around, out: &mut Vec<Inst>) {
        let args = func[jump].args.clone();
        let carrier = self.0.entry(exit).or_insert_with(|| {
            let mut declarations = Vec::new();
            let (flag, values) = emit(func, jump, &mut declarations, |builder| {
                let (flag, unset) = (builder.variable(&Type::BOOL), builder.bool(false));
                builder.func[flag].name = Some("leaving".into());
                builder.store(flag, unset);
                (flag, args.iter().map(|&arg| builder.variable(&builder.ty(arg).clone())).collect())
            });
            Carrier { flag, values, declarations }
        });
        emit(func, jump, out, |builder| {
            let set = builder.bool(true);
            builder.store(carrier.flag, set);
            carrier.values.iter().zip(args).for_each(|(&variable, arg)| builder.store(variable, arg));
            let (target, values) = first_leg(builder, around);
            builder.jump(Op::Break, target, &values);
        });
    }

    fn breakable(
        &mut self,
        func: &mut Function,
        inst: Inst,
        around: Around,
        pending: &mut Vec<Exit>,
        out: &mut Vec<Inst>,
    ) {
        let innermost_loop = if func[inst].op == Op::Loop { Some(inst) } else { around.innermost_loop };
        let (inside, mut exits) = (Around { breakable: Some(inst), innermost_loop }, Vec::new());
        map_regions(func, inst, |func, insts| self.insts(func, insts, inside, &mut exits));
        exits.sort_unstable();
        exits.dedup();
        let mut tests = Vec::new();
        for exit @ (op, target) in exits {
            emit(func, inst, &mut tests, |builder| {
                let is_leaving = builder.load(self.0[&exit].flag);
                if around.allows(builder.func, exit) {
                    let carrier = self.0.swap_remove(&exit).expect("a pending exit has a carrier");
                    out.extend(carrier.declarations);
                    let values: Values =
                        carrier.values.iter().map(|&variable| builder.load(variable)).collect();
                    builder.jump_if(is_leaving, true, op, target, &values);
                } else {
                    let (target, values) = first_leg(builder, around);
                    builder.jump_if(is_leaving, true, Op::Break, target, &values);
                    pending.push(exit);
                }
            });
        }
        out.push(inst);
        out.extend(tests);
    }
}

/// The construct to break from first, and values for its results, which nothing will read.
fn first_leg(builder: &mut Builder<'_>, around: Around) -> (Inst, Values) {
    let target = around.breakable.expect("an exit is deep only within a construct that can be broken from");
    let results = builder.func[target].results.clone();
    (target, results.iter().map(|&result| undefined(builder.func, &builder.ty(result).clone())).collect())
}
