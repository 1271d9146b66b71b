//! The subgroup operations that lowering leaves, in the machine's own words.

use lanescope_ir::{BuiltIn, Imm, Op, Scalar, Type, Value, Values};

use super::arithmetic::Emitter;

impl Emitter<'_> {
    pub(super) fn across_lanes(&mut self, op: Op, imm: &Imm, args: &[Values], ty: &Type) -> Values {
        let mask = Scalar::int(self.lanes as u8);
        let rest: Values = args.iter().skip(1).map(|arg| arg[0]).collect();
        match op {
            // A profile that is not the target's own has masks of other shapes.
            Op::NativeBallot => {
                let (ballot, zero) = (self.ballot(args[0][0]), self.int(mask, 0));
                let words = self.reinterpret(&[ballot, zero, zero, zero], ty.scalar().unwrap_or(mask));
                words[..ty.components()].into()
            }
            Op::MbcntAmd => {
                let bits = self.convert(Op::U2U, args[0][0], mask);
                Values::from_elem(self.count_below(bits), 1)
            }
            Op::ReadInvocationCond => {
                let ballot = self.ballot(rest[0]);
                let lane = self.op(Op::FindLsb, &[ballot]);
                args[0].iter().map(|&value| self.moved(Op::ReadInvocation, value, &[lane])).collect()
            }
            Op::VoteAll | Op::VoteAny | Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan => {
                let combine =
                    |&value: &Value| self.b.op_with(op, imm.clone(), &[&[value], &rest[..]].concat());
                args[0].iter().map(combine).collect()
            }
            _ => args[0].iter().map(|&value| self.moved(op, value, &rest)).collect(),
        }
    }

    fn ballot(&mut self, condition: Value) -> Value {
        self.b.typed(Op::NativeBallot, Imm::None, &[condition], &Type::Scalar(Scalar::int(self.lanes as u8)))
    }

    fn count_below(&mut self, mask: Value) -> Value {
        if self.gpu.is_amd() {
            return self.b.op(Op::MbcntAmd, &[mask]);
        }
        let lane = Imm::SystemValue(BuiltIn::SubgroupLocalInvocationId);
        let (lane, all) = (self.b.typed(Op::LoadSystemValue, lane, &[], &Type::I32), self.b.i32(u32::MAX));
        let from_here = self.op(Op::IShl, &[all, lane]);
        let below = self.op(Op::INot, &[from_here]);
        let bits = self.op(Op::IAnd, &[mask, below]);
        self.op(Op::BitCount, &[bits])
    }

    /// Moves a scalar as one or two 32-bit words.
    fn moved(&mut self, op: Op, value: Value, rest: &[Value]) -> Value {
        let scalar = self.scalar(value);
        let words = match scalar.bits {
            1 => {
                let (one, zero) = (self.b.i32(1), self.b.i32(0));
                Values::from_elem(self.select(value, one, zero), 1)
            }
            _ => self.reinterpret(&[value], Scalar::I32),
        };
        let words: Values = words.into_iter().map(|word| self.b.op(op, &[&[word], rest].concat())).collect();
        if scalar.is_bool() {
            self.with_int(Op::INe, words[0], 0)
        } else {
            self.reinterpret(&words, scalar)[0]
        }
    }
}
