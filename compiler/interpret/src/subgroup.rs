//! Subgroup operations, on the active lanes of a subgroup.

use lanescope_ir::{Function, Imm, InstData, Op, OpClass, Scalar, Traits, Value};
use lanescope_source::Span;
use smallvec::SmallVec;

use crate::compute::{combine, scalar_of};
use crate::flow::{Mask, lanes_of};
use crate::frame::{Frame, Taint, Word};
use crate::machine::Machine;
use crate::undefined::Cause;

type Words = SmallVec<[Word; 4]>;

/// Lanes are numbered within their subgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct InactiveRead {
    pub at: Span,
    pub reader: usize,
    /// None if it is beyond the subgroup.
    pub source: Option<usize>,
    /// Of the subgroup.
    pub size: usize,
}

impl InactiveRead {
    pub(crate) fn explain(self) -> String {
        let size = self.size;
        match self.source {
            Some(source) => format!("lane {} read lane {source}, in a subgroup of {size}", self.reader),
            None => format!("lane {} read a lane outside its subgroup of {size}", self.reader),
        }
    }
}

/// One instruction in one subgroup.
struct Operation<'a> {
    frame: &'a Frame,
    inst: &'a InstData,
    size: usize,
    /// The workgroup's number for the subgroup's lane 0.
    base: usize,
    active: Mask,
}

impl Machine {
    pub(crate) fn subgroup_operation(&mut self, func: &Function, inst: &InstData, lanes: &[usize]) {
        let size = self.dispatch.subgroup_size as usize;
        // A quad of fragments is several subgroups, if those are small.
        for members in lanes.chunk_by(|a, b| a / size == b / size) {
            let active = members.iter().fold(0, |mask, lane| mask | 1 << (lane % size));
            let subgroup =
                Operation { frame: &self.frame, inst, size, base: members[0] / size * size, active };
            let results = match inst.op.class() {
                OpClass::Shuffle | OpClass::QuadShuffle | OpClass::NativeShuffle => {
                    subgroup.moved(|reader, source| {
                        self.causes.taint(Cause::InactiveRead(InactiveRead {
                            at: inst.loc.span,
                            reader,
                            source,
                            size,
                        }))
                    })
                }
                OpClass::Reduction => subgroup.combined(scalar_of(func, inst)),
                _ if inst.op.traits().contains(Traits::CONVERGENT) && inst.op != Op::InverseBallot => {
                    subgroup.voted(func)
                }
                _ => subgroup.lanes().map(|lane| Words::from_elem(subgroup.query(func, lane), 1)).collect(),
            };
            members.iter().zip(results).for_each(|(&lane, words)| self.frame.set(inst.result(), lane, words));
        }
    }
}

impl Operation<'_> {
    fn lanes(&self) -> impl Iterator<Item = usize> + use<> {
        lanes_of(self.active)
    }

    fn first(&self) -> usize {
        self.active.trailing_zeros() as usize
    }

    fn get(&self, value: Value, lane: usize) -> &[Word] {
        self.frame.get(value, self.base + lane)
    }

    fn operand(&self, n: usize, lane: usize) -> Option<Word> {
        self.inst.args.get(n).map(|&arg| self.get(arg, lane)[0])
    }

    /// The size of a cluster, which is operand `n` if there is one.
    fn cluster(&self, n: usize) -> usize {
        self.operand(n, self.first()).map_or(self.size, |size| (size.bits as usize).clamp(1, self.size))
    }

    /// The lanes in which operand `n` is true.
    fn ballot(&self, n: usize) -> u128 {
        self.lanes()
            .filter(|&lane| self.operand(n, lane).is_some_and(|word| word.bits != 0))
            .fold(0, |mask, lane| mask | 1 << lane)
    }

    fn moved(&self, mut inactive: impl FnMut(usize, Option<usize>) -> Taint) -> Vec<Words> {
        let value = self.inst.args[0];
        let read = |lane: usize| {
            let index = self.operand(1, lane).unwrap_or_default();
            let source = usize::try_from(self.source(lane as u64, index.bits))
                .ok()
                .filter(|&source| source < self.size);
            match source.filter(|source| self.active >> source & 1 == 1) {
                Some(source) => {
                    self.get(value, source).iter().map(|word| word.tainted_by(index.taint)).collect()
                }
                None => Words::from_elem(
                    Word { bits: 0, taint: inactive(lane, source) },
                    self.get(value, lane).len(),
                ),
            }
        };
        self.lanes().map(read).collect()
    }

    fn source(&self, lane: u64, index: u64) -> u64 {
        match self.inst.op {
            Op::BroadcastFirst => self.first() as u64,
            Op::ReadInvocationCond => self.ballot(1).trailing_zeros().into(),
            Op::ShuffleXor | Op::SwizzleAmd => lane ^ index,
            Op::ShuffleUp => lane.wrapping_sub(index),
            Op::ShuffleDown => lane + index,
            Op::Rotate => {
                let within = self.cluster(2) as u64 - 1;
                (lane & !within) | ((lane + index) & within)
            }
            Op::QuadBroadcast if index > 3 => u64::MAX,
            Op::QuadBroadcast => lane & !3 | index,
            Op::QuadSwapHorizontal => lane ^ 1,
            Op::QuadSwapVertical => lane ^ 2,
            Op::QuadSwapDiagonal => lane ^ 3,
            _ => index,
        }
    }

    /// Combines from the lowest lane up.
    fn combined(&self, scalar: Scalar) -> Vec<Words> {
        let Imm::Reduction(operator) = self.inst.imm else { return Vec::new() };
        let (lanes, cluster): (Vec<_>, _) = (self.lanes().collect(), self.cluster(1));
        let mut results = Vec::with_capacity(lanes.len());
        for members in lanes.chunk_by(|a, b| a / cluster == b / cluster) {
            let mut totals: Vec<Words> = Vec::with_capacity(members.len());
            for &lane in members {
                let own = self.get(self.inst.args[0], lane);
                let add = |total: &Words| {
                    total
                        .iter()
                        .zip(own)
                        .map(|(&total, &own)| combine(operator, scalar, total, own))
                        .collect()
                };
                totals.push(totals.last().map_or_else(|| own.into(), add));
            }
            let last = totals[members.len() - 1].clone();
            match self.inst.op {
                Op::Reduce => totals.fill(last),
                Op::ExclusiveScan => {
                    totals.rotate_right(1);
                    totals[0].fill(operator.reduction_identity(scalar).unwrap_or(0).into());
                }
                _ => {}
            }
            results.extend(totals);
        }
        results
    }

    /// The operations that ask something of all active lanes.
    fn voted(&self, func: &Function) -> Vec<Words> {
        let (op, args) = (self.inst.op, &self.inst.args);
        let operands = || self.lanes().flat_map(|lane| args.iter().map(move |&arg| self.get(arg, lane)));
        let (votes, taint) = (self.ballot(0), operands().map(Taint::of).max().unwrap_or_default());
        let all_equal = || {
            let (first, scalar) =
                (self.get(args[0], self.first()), func.ty(args[0]).scalar().unwrap_or(Scalar::I32));
            let equal = if op == Op::VoteFEq { Op::FEq } else { Op::IEq };
            operands().all(|own| own.iter().zip(first).all(|(&a, &b)| combine(equal, scalar, a, b).bits != 0))
        };
        let are_equal = matches!(op, Op::VoteIEq | Op::VoteFEq) && all_equal();
        let (word, count) = func.ty(self.inst.result()).as_vector().unwrap_or((Scalar::BOOL, 1));
        let answer = |lane: usize| {
            let quad = 0xf << (lane & !3);
            let bits: u128 = match op {
                Op::Elect => (lane == self.first()).into(),
                Op::FirstInvocation => self.first() as u128,
                Op::VoteAll => (votes == self.active).into(),
                Op::VoteAny => (votes != 0).into(),
                Op::VoteIEq | Op::VoteFEq => are_equal.into(),
                Op::QuadVoteAll => (votes & quad == self.active & quad).into(),
                Op::QuadVoteAny => (votes & quad != 0).into(),
                _ => votes,
            };
            (0..count).map(|n| Word { bits: (bits >> (n * word.bits)) as u64 & word.mask(), taint }).collect()
        };
        self.lanes().map(answer).collect()
    }

    /// The operations that look at a lane's own ballot or mask.
    fn query(&self, func: &Function, lane: usize) -> Word {
        let (words, index) = (self.get(self.inst.args[0], lane), self.operand(1, lane).unwrap_or_default());
        let width = func.ty(self.inst.args[0]).scalar().unwrap_or(Scalar::I32).bits;
        let given = words.iter().rev().fold(0u128, |mask, word| mask << width | u128::from(word.bits));
        let mask = given & u128::MAX >> (128 - self.size);
        let below = (1u128 << lane) - 1;
        let bits = match self.inst.op {
            Op::InverseBallot => (mask >> lane) as u32 & 1,
            Op::BallotBitExtract => mask.checked_shr(index.bits as u32).unwrap_or(0) as u32 & 1,
            Op::BallotBitCount => mask.count_ones(),
            Op::BallotBitCountInclusive => (mask & (below << 1 | 1)).count_ones(),
            Op::BallotFindLsb if mask == 0 => u32::MAX,
            Op::BallotFindLsb => mask.trailing_zeros(),
            Op::BallotFindMsb => mask.checked_ilog2().unwrap_or(u32::MAX),
            _ => (mask & below).count_ones(),
        };
        Word { bits: bits.into(), taint: Taint::of(words) }.tainted_by(index.taint)
    }
}
