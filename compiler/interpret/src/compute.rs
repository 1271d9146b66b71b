//! The instructions that neither jump nor call: sorting them out, and those that only compute.

use lanescope_ir::{
    Constant, Function, ImageOperands, Imm, InstData, Number, Op, OpClass, Scalar, Traits, evaluate,
};
use lanescope_resources::Stop;
use smallvec::SmallVec;

use crate::frame::{Frame, Slot, Taint, Word};
use crate::machine::{Machine, unsupported};

impl Machine {
    pub(crate) fn execute(&mut self, func: &Function, inst: &InstData, lanes: &[usize]) -> Result<(), Stop> {
        let args = &inst.args[..];
        match (inst.op, &inst.imm) {
            (op, _) if op.evaluates_by_component() => match args.len() {
                1 => self.by_component::<1>(func, inst, lanes),
                2 => self.by_component::<2>(func, inst, lanes),
                _ => self.by_component::<3>(func, inst, lanes),
            },
            (Op::Construct | Op::SampledImage | Op::ImageOf, _) => {
                let (whole, mut first) = (self.frame.slot(inst.result()), 0);
                for &arg in args {
                    let part = self.frame.slot(arg);
                    self.frame.copy(part, whole.part(first, part.width()), lanes);
                    first += part.width();
                }
            }
            (Op::Extract, Imm::Indices(path)) => {
                let (first, part) =
                    (self.frame.layout(args[0]).word_at(path), self.frame.slot(inst.result()));
                self.frame.copy(self.frame.slot(args[0]).part(first, part.width()), part, lanes);
            }
            (Op::Insert, Imm::Indices(path)) => {
                let [old, part, whole] =
                    [args[0], args[1], inst.result()].map(|value| self.frame.slot(value));
                self.frame.copy(old, whole, lanes);
                self.frame.copy(
                    part,
                    whole.part(self.frame.layout(args[0]).word_at(path), part.width()),
                    lanes,
                );
            }
            (Op::Swizzle, Imm::Indices(picks)) => self.define(inst, lanes, |frame, lane, out| {
                let components = || args.iter().flat_map(|&arg| frame.get(arg, lane));
                out.extend(picks.iter().filter_map(|&pick| components().nth(pick as usize)));
            }),
            (Op::Bcsel, _) => self.select(inst, lanes),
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

    fn select(&mut self, inst: &InstData, lanes: &[usize]) {
        let slot = |n: usize| self.frame.slot(inst.args[n]);
        let (conditions, yes, no, result) = (slot(0), slot(1), slot(2), self.frame.slot(inst.result()));
        let (words, is_by_component) = (&mut self.frame.words[..], conditions.width() > 1);
        for &lane in lanes {
            for n in 0..result.width() {
                let condition = words[conditions.first(lane) + if is_by_component { n } else { 0 }];
                let chosen = if condition.bits != 0 { yes } else { no };
                words[result.first(lane) + n] = words[chosen.first(lane) + n].tainted_by(condition.taint);
            }
        }
    }

    /// For `N` operands.
    fn by_component<const N: usize>(&mut self, func: &Function, inst: &InstData, lanes: &[usize]) {
        let (op, scalar, result) = (inst.op, scalar_of(func, inst), self.frame.slot(inst.result()));
        let slots: [Slot; N] = std::array::from_fn(|n| self.frame.slot(inst.args[n]));
        let mut operands: [Number; N] = std::array::from_fn(|n| Number {
            bits: 0,
            scalar: func.ty(inst.args[n]).scalar().unwrap_or(scalar),
        });
        let words = &mut self.frame.words[..];
        for component in 0..result.width() {
            for &lane in lanes {
                let (at, mut taint) = (|slot: Slot| slot.first(lane) + component, Taint::NONE);
                for (operand, slot) in operands.iter_mut().zip(slots) {
                    let word = words[at(slot)];
                    (operand.bits, taint) = (word.bits, taint.max(word.taint));
                }
                let settles = |word: Word| { word.taint } == Taint::NONE && decides(op, word.bits, scalar);
                if taint != Taint::NONE && slots.iter().any(|&slot| settles(words[at(slot)])) {
                    taint = Taint::NONE;
                }
                words[at(result)] = Word { bits: op.evaluate_component(&operands, scalar), taint };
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
