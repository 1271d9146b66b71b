//! Subgroup operations. The gang is the subgroup, and a ballot is one 64-bit word.

use lanescope_ir::{BuiltIn, Imm, InstData, Op, Scalar, Type};

use super::compute::regroup;
use super::{Lowered, Lowering, Words};
use crate::simd::Val;

pub(super) fn is_mask(built_in: BuiltIn) -> bool {
    use BuiltIn::*;
    matches!(built_in, SubgroupEqMask | SubgroupLtMask | SubgroupLeMask | SubgroupGeMask | SubgroupGtMask)
}

/// A word of lanes as a value of a ballot's type.
fn as_ballot<'g>(bits: Val<'g>, ty: &Type) -> Words<'g> {
    regroup(&[bits, bits.like(0)], ty.scalar().unwrap_or(Scalar::I32).signless())
}

impl<'g> Lowering<'g> {
    fn all_lanes(&self) -> u64 {
        u64::MAX >> (64 - self.g.width)
    }

    fn lanes_relative(&self, built_in: BuiltIn) -> Val<'g> {
        let lanes = |own: u64| match built_in {
            BuiltIn::SubgroupEqMask => own,
            BuiltIn::SubgroupLtMask => own - 1,
            BuiltIn::SubgroupLeMask => own | (own - 1),
            BuiltIn::SubgroupGeMask => !(own - 1),
            _ => !(own | (own - 1)),
        };
        self.g.by_lane(Scalar::I64, |lane| lanes(1 << lane) & self.all_lanes())
    }

    pub(super) fn lane_mask(&self, built_in: BuiltIn, ty: &Type) -> Words<'g> {
        as_ballot(self.lanes_relative(built_in), ty)
    }

    pub(super) fn subgroup_operation(&mut self, inst: &InstData) -> Lowered<Words<'g>> {
        use Op::*;
        let (g, mask, op) = (self.g, self.mask, inst.op);
        let value = inst.args.first().map(|&arg| self.words(arg)).transpose()?.unwrap_or_default();
        let others = self.all_words(inst.args.get(1..).unwrap_or_default())?;
        let (lane, first) = (g.lane_index(), || mask.ballot().apply(FindLsb));
        let index = || others[0].to(Scalar::I32);
        let cluster = |n: usize| {
            others
                .get(n)
                .and_then(|size| size.as_constant())
                .map_or(g.width, |size| (size as usize).clamp(1, g.width))
        };
        let given = || {
            let low = &value[..value.len().min(usize::from(64 / value[0].ty().bits))];
            regroup(low, Scalar::I64)[0] & self.all_lanes() as i64
        };
        let count = |relative| (given() & self.lanes_relative(relative)).apply(BitCount);
        let in_quad = |vote: Val<'g>| butterfly(IOr, mask & vote, 4);
        let source = match op {
            Broadcast | ReadInvocation => index().read_lane(first()),
            BroadcastFirst => first(),
            ReadInvocationCond => (mask & others[0]).ballot().apply(FindLsb),
            Shuffle => index(),
            ShuffleXor | SwizzleAmd => self.per_lane(index(), |lane, index| lane ^ index),
            ShuffleUp => lane - index(),
            ShuffleDown => lane + index(),
            Rotate => {
                let within = cluster(1) as i64 - 1;
                self.per_lane(index(), |lane, index| (lane & !within) | ((lane + index) & within))
            }
            QuadBroadcast => {
                self.per_lane(index(), |lane, index| ((lane & !3) | index).unless(index.above(3), -1))
            }
            QuadSwapHorizontal => g.by_lane(Scalar::I32, |lane| lane as u64 ^ 1),
            QuadSwapVertical => g.by_lane(Scalar::I32, |lane| lane as u64 ^ 2),
            QuadSwapDiagonal => g.by_lane(Scalar::I32, |lane| lane as u64 ^ 3),
            Reduce | InclusiveScan | ExclusiveScan => {
                let Imm::Reduction(operator) = inst.imm else { unreachable!("a reduction has an operator") };
                return Ok(value.iter().map(|&own| self.combine(op, operator, own, cluster(0))).collect());
            }
            Ballot | NativeBallot => {
                return Ok(as_ballot((mask & value[0]).ballot(), self.func.ty(inst.result())));
            }
            _ => {
                return Ok(vec![match op {
                    Elect => lane.equals(first()),
                    FirstInvocation => first(),
                    VoteAny => (mask & value[0]).any(),
                    VoteAll => !(mask & !value[0]).any(),
                    VoteIEq | VoteFEq => {
                        let differences = value.iter().map(|own| own.differs(own.read_lane(first())));
                        !(mask & differences.fold(g.bool(false), |a, b| a | b)).any()
                    }
                    QuadVoteAny => in_quad(value[0]),
                    QuadVoteAll => !in_quad(!value[0]),
                    InverseBallot => (given() & self.lanes_relative(BuiltIn::SubgroupEqMask)).differs(0),
                    BallotBitExtract => ((given() >> index()) & 1).differs(0) & index().below(64),
                    BallotBitCount => given().apply(BitCount),
                    BallotBitCountInclusive => count(BuiltIn::SubgroupLeMask),
                    BallotFindLsb => given().apply(FindLsb),
                    BallotFindMsb => given().apply(UFindMsb),
                    _ => count(BuiltIn::SubgroupLtMask),
                }]);
            }
        };
        // As in the interpreter, an inactive lane and one beyond the subgroup read as zero.
        let is_active = if op == BroadcastFirst {
            g.bool(true)
        } else {
            source.below(g.width as i64) & mask.read_lane(source)
        };
        Ok(value.iter().map(|own| own.read_lane(source).when(is_active, 0)).collect())
    }

    /// A function of the lane and an index. It is known for each lane if the index is a constant.
    fn per_lane(&self, index: Val<'g>, of: impl Fn(Val<'g>, Val<'g>) -> Val<'g>) -> Val<'g> {
        let g = self.g;
        match index.as_constant() {
            Some(_) => {
                g.by_lane(Scalar::I32, |lane| of(g.i32(lane as u32), index).as_constant().unwrap_or(0))
            }
            None => of(g.lane_index(), index),
        }
    }

    /// As a tree, in the logarithm of the lanes.
    fn combine(&self, op: Op, operator: Op, value: Val<'g>, cluster: usize) -> Val<'g> {
        let (g, ty) = (self.g, value.ty());
        let identity = g.constant(ty, operator.reduction_identity(ty).unwrap_or(0));
        // These leave a negative zero or a NaN as it is.
        let neutral = match operator {
            Op::FAdd => value.like(-0.0),
            Op::FMin | Op::FMax => value.like(f64::NAN),
            _ => identity,
        };
        let own = self.mask.select(value, neutral);
        if op == Op::Reduce {
            let total = butterfly(operator, own, cluster);
            return if cluster == g.width { total.lane(0) } else { total };
        }
        let from_below = |value: Val<'g>, distance: usize| {
            let is_within = Val::lanes_where(g, |lane| lane >= distance);
            is_within.select(value.permute(|lane| lane.saturating_sub(distance)), neutral)
        };
        let start = if op == Op::ExclusiveScan { from_below(own, 1) } else { own };
        let steps = (0..g.width.ilog2()).map(|step| 1 << step);
        let scan = steps.fold(start, |sums, distance| from_below(sums, distance).with(operator, sums));
        match op == Op::ExclusiveScan && neutral != identity {
            true => scan.unless(g.lane_index().equals(self.mask.ballot().apply(Op::FindLsb)), identity),
            false => scan,
        }
    }
}

/// Gives each lane the total of its cluster.
fn butterfly(operator: Op, value: Val<'_>, cluster: usize) -> Val<'_> {
    let distances = (0..cluster.ilog2()).rev().map(|step| 1 << step);
    distances.fold(value, |sums, distance| sums.with(operator, sums.permute(|lane| lane ^ distance)))
}
