//! The instructions that neither jump nor call: sorting them out, and those that only compute.

use lanescope_ir::{
    Constant, Function, ImageOperands, Imm, InstData, Number, Op, OpClass, Scalar, Traits, evaluate,
};
use lanescope_resources::Stop;
use smallvec::SmallVec;

use crate::frame::{Frame, Taint, Word};
use crate::machine::{Machine, unsupported};

impl Machine {
    pub(crate) fn execute(&mut self, func: &Function, inst: &InstData, lanes: &[usize]) -> Result<(), Stop> {
        let args = &inst.args[..];
        match (inst.op, &inst.imm) {
            (Op::Construct | Op::SampledImage | Op::ImageOf, _) => {
                self.define(inst, lanes, |frame, lane, out| {
                    args.iter().for_each(|&arg| out.extend_from_slice(frame.get(arg, lane)));
                })
            }
            (Op::Extract, Imm::Indices(path)) => {
                let first = self.frame.layout(args[0]).word_at(path);
                let width = self.frame.get(inst.result(), 0).len();
                self.define(inst, lanes, |frame, lane, out| {
                    out.extend(frame.get(args[0], lane).iter().skip(first).take(width))
                });
            }
            (Op::Insert, Imm::Indices(path)) => {
                let first = self.frame.layout(args[0]).word_at(path);
                self.define(inst, lanes, |frame, lane, out| {
                    out.extend_from_slice(frame.get(args[0], lane));
                    out.iter_mut()
                        .skip(first)
                        .zip(frame.get(args[1], lane))
                        .for_each(|(to, &word)| *to = word);
                });
            }
            (Op::Swizzle, Imm::Indices(picks)) => self.define(inst, lanes, |frame, lane, out| {
                let components = || args.iter().flat_map(|&arg| frame.get(arg, lane));
                out.extend(picks.iter().filter_map(|&pick| components().nth(pick as usize)));
            }),
            (Op::Bcsel, _) => self.define(inst, lanes, |frame, lane, out| {
                let [conditions, yes, no] = [0, 1, 2].map(|n| frame.get(args[n], lane));
                let choices = conditions.iter().cycle().zip(yes.iter().zip(no));
                out.extend(choices.map(|(condition, (yes, no))| {
                    if condition.bits != 0 { yes } else { no }.tainted_by(condition.taint)
                }));
            }),
            (_, &Imm::SystemValue(built_in)) => {
                let mask = scalar_of(func, inst).mask();
                for &lane in lanes {
                    let value = self.system_value(built_in, lane);
                    let value = value
                        .ok_or_else(|| unsupported(inst, format_args!("the built-in `{built_in:?}`")))?;
                    self.frame.set(inst.result(), lane, value.map(|bits| bits & mask));
                }
            }
            (_, Imm::Image(optional)) => self.texture(func, inst, *optional, lanes)?,
            (Op::SamplerTexel, _) => self.texture(func, inst, ImageOperands::empty(), lanes)?,
            (Op::SamplerFilter | Op::SamplerWrap, _) => self.sampler_state(inst, lanes),
            (Op::Demote, _) => self.demote(lanes),
            (Op::IsHelperInvocation, _) => {
                for &lane in lanes {
                    let is_helper = u64::from(self.is_helper(lane));
                    self.frame.set(inst.result(), lane, [is_helper]);
                }
            }
            (op, _) if op.class() == OpClass::Derivative => self.derivative(func, inst, lanes)?,
            (_, Imm::Opaque(opaque)) => self.opaque(func, inst, opaque, lanes)?,
            (op, _) if op.traits().contains(Traits::SUBGROUP) => self.subgroup_operation(func, inst, lanes),
            (op, _) if op.evaluates_by_component() => self.by_component(func, inst, lanes),
            (op, _) if op.is_evaluable() => {
                self.define(inst, lanes, |frame, lane, out| whole(func, inst, frame, lane, out))
            }
            _ => self.access(func, inst, lanes)?,
        }
        Ok(())
    }

    /// Gives the result in each lane the words that `compute` pushes, and zeros if those are too few.
    pub(crate) fn define(
        &mut self,
        inst: &InstData,
        lanes: &[usize],
        mut compute: impl FnMut(&Frame, usize, &mut Vec<Word>),
    ) {
        let slot = self.frame.slot(inst.result());
        for &lane in lanes {
            self.scratch.clear();
            compute(&self.frame, lane, &mut self.scratch);
            let result = self.frame.at_mut(slot, lane);
            self.scratch.resize(result.len(), Word::default());
            result.copy_from_slice(&self.scratch);
        }
    }

    fn by_component(&mut self, func: &Function, inst: &InstData, lanes: &[usize]) {
        let (op, result, count) = (inst.op, scalar_of(func, inst), inst.args.len());
        // The last operand stands in for those that the opcode lacks.
        let args = [0, 1, 2].map(|n| inst.args[n.min(count - 1)]);
        let (slots, scalars) =
            (args.map(|arg| self.frame.slot(arg)), args.map(|arg| func.ty(arg).scalar().unwrap_or(result)));
        let (slot, components) = (self.frame.slot(inst.result()), func.ty(inst.result()).components());
        for &lane in lanes {
            for component in 0..components {
                let (mut operands, mut taint) = ([Number { bits: 0, scalar: result }; 3], Taint::NONE);
                let mut is_decided = false;
                for n in 0..count {
                    let words = self.frame.at(slots[n], lane);
                    let word = words[component.min(words.len() - 1)];
                    operands[n] = Number { bits: word.bits, scalar: scalars[n] };
                    taint = taint.max(word.taint);
                    is_decided |= word.taint == Taint::NONE && decides(inst.op, word.bits, result);
                }
                let bits = op.evaluate_component(&operands[..count], result);
                self.frame.at_mut(slot, lane)[component] =
                    Word { bits, taint: if is_decided { Taint::NONE } else { taint } };
            }
        }
    }
}

/// Whether one operand settles the result, whatever the other is.
fn decides(op: Op, bits: u64, scalar: Scalar) -> bool {
    match op {
        Op::IAnd | Op::IMul => bits == 0,
        Op::IOr => bits == scalar.mask(),
        _ => false,
    }
}

/// The components' type of a result that has components.
pub(crate) fn scalar_of(func: &Function, inst: &InstData) -> Scalar {
    func.ty(inst.result()).scalar().unwrap_or(Scalar::I64)
}

/// An operator of a reduction or an atomic.
pub(crate) fn combine(operator: Op, scalar: Scalar, left: Word, right: Word) -> Word {
    let operands = [left, right].map(|word| Number { bits: word.bits, scalar });
    Word { bits: operator.evaluate_component(&operands, scalar), ..left }.tainted_by(right.taint)
}

/// An instruction on scalars, vectors and matrices that the evaluator takes as constants.
fn whole(func: &Function, inst: &InstData, frame: &Frame, lane: usize, out: &mut Vec<Word>) {
    let operand =
        |&arg| Constant::from_components(func.ty(arg), frame.get(arg, lane).iter().map(|word| word.bits));
    let args: SmallVec<[_; 4]> = inst.args.iter().map(operand).collect();
    let result =
        evaluate(inst.op, &inst.imm, &args.iter().collect::<SmallVec<[_; 4]>>(), func.ty(inst.result()));
    let taint = inst.args.iter().map(|&arg| Taint::of(frame.get(arg, lane))).max().unwrap_or_default();
    let components = result.as_ref().and_then(Constant::components).unwrap_or_default();
    out.extend(components.iter().map(|&bits| Word { bits, taint }));
}
