//! The rule for an operation whose operand is the same in every active lane.

use lanescope_ir::{Function, Imm, Inst, InstData, InstFlags, Op, OpClass, Type, Value};
use rustc_hash::FxHashSet;

use super::choose::Operation;
use super::emitter::Emitter;
use super::profile::Machine;
use crate::analysis::divergence::Divergence;

/// What such an operation comes to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Shortcut {
    Operand,
    /// The operand, or in the first lane the operator's identity.
    OperandButFirst,
    /// Whether the operand equals itself.
    Equality,
    /// The operand, taken once for each lane that counts.
    Multiple,
}

fn shortcut(operation: Operation<'_>) -> Option<Shortcut> {
    Some(match (operation.op, operation.imm) {
        (Op::VoteIEq | Op::VoteFEq, _) => Shortcut::Equality,
        (Op::VoteAll | Op::VoteAny | Op::QuadVoteAll | Op::QuadVoteAny, _) => Shortcut::Operand,
        (op, _) if matches!(op.class(), OpClass::Shuffle | OpClass::QuadShuffle) => Shortcut::Operand,
        (_, Imm::Reduction(Op::IMul | Op::FMul)) => return None,
        (_, Imm::Reduction(Op::IAdd | Op::FAdd | Op::IXor)) if operation.cluster().is_some() => return None,
        (_, Imm::Reduction(Op::IAdd | Op::FAdd | Op::IXor)) => Shortcut::Multiple,
        (Op::ExclusiveScan, _) => Shortcut::OperandButFirst,
        (_, Imm::Reduction(_)) => Shortcut::Operand,
        _ => return None,
    })
}

/// The operations that the rule applies to. With no profile it makes no other subgroup operation,
/// which the device might lack.
pub(super) fn with_uniform_operands(func: &Function, machine: &Machine) -> FxHashSet<Inst> {
    let has_shortcut =
        |InstData { op, imm, args, flags, .. }: &InstData| match shortcut(Operation { op: *op, imm, args }) {
            Some(Shortcut::Multiple) if flags.contains(InstFlags::PRECISE) => false,
            Some(Shortcut::Multiple | Shortcut::OperandButFirst) => machine.profile().is_some(),
            other => other.is_some(),
        };
    let candidates: Vec<_> = func.walk().filter(|&inst| has_shortcut(&func[inst])).collect();
    if candidates.is_empty() {
        return FxHashSet::default();
    }
    let divergence = Divergence::of(func);
    candidates.into_iter().filter(|&inst| !divergence.is_divergent(func[inst].args[0])).collect()
}

impl Emitter<'_> {
    pub(super) fn of_uniform_operand(&mut self, operation: Operation<'_>) -> Value {
        let value = operation.args[0];
        match (shortcut(operation), operation.imm) {
            (Some(Shortcut::Equality), _) => self.vote_of_one_lane(operation.op, value),
            (Some(Shortcut::OperandButFirst), &Imm::Reduction(operator)) => {
                let is_first = self.subgroup(Op::Elect, &[]);
                let is_later = self.b.op(Op::INot, &[is_first]);
                self.or_identity(is_later, value, operator)
            }
            (Some(Shortcut::Multiple), &Imm::Reduction(operator)) => {
                self.multiple(operation.op, operator, value)
            }
            _ => value,
        }
    }

    fn multiple(&mut self, kind: Op, operator: Op, value: Value) -> Value {
        let counting = match kind {
            Op::Reduce => Op::BallotBitCount,
            Op::InclusiveScan => Op::BallotBitCountInclusive,
            _ => Op::BallotBitCountExclusive,
        };
        let always = self.b.bool(true);
        let active = self.subgroup(Op::Ballot, &[always]);
        let count = self.subgroup(counting, &[active]);
        let (count, ty) = (self.named("count", count), self.b.ty(value).clone());
        if operator == Op::IXor {
            let parity = self.with(Op::IAnd, count, 1);
            let is_odd = self.has_any(parity);
            return self.or_identity(is_odd, value, operator);
        }
        let (convert, multiply) =
            if operator == Op::FAdd { (Op::U2F, Op::FMul) } else { (Op::U2U, Op::IMul) };
        let factor = self.b.convert(convert, count, &ty.scalar().map_or(Type::I32, Type::Scalar));
        let factor = self.b.splat(factor, ty.components());
        let product = self.b.op(multiply, &[value, factor]);
        if (kind, operator) != (Op::ExclusiveScan, Op::FAdd) {
            return product;
        }
        // Infinity times zero is not zero.
        let has_lanes = self.has_any(count);
        self.or_identity(has_lanes, product, operator)
    }
}
