//! Which rule applies to an operation.
//!
//! Rules that work out a lane come before those that split a value, so that the work is done once.

use lanescope_ir::{BuiltIn, Function, Imm, Op, Scalar, Value, is_lane_mask};

use super::profile::{Machine, Profile};
use super::rule::Rule;

/// An instruction that exists, or that a rule would make.
#[derive(Clone, Copy)]
pub(super) struct Operation<'a> {
    pub op: Op,
    pub imm: &'a Imm,
    pub args: &'a [Value],
}

impl Operation<'_> {
    pub(super) fn cluster(&self) -> Option<Value> {
        match self.op {
            Op::Reduce => self.args.get(1).copied(),
            Op::Rotate => self.args.get(2).copied(),
            _ => None,
        }
    }
}

/// `None` if the machine has the operation.
pub(super) fn choose(func: &Function, machine: &Machine, operation: Operation<'_>) -> Option<Rule> {
    if *operation.imm == Imm::SystemValue(BuiltIn::SubgroupSize) {
        return machine.size().map(|_| Rule::KnownSize);
    }
    let profile = machine.profile()?;
    let lanes = machine.size().unwrap_or(profile.capacity());
    let cluster = operation.cluster().and_then(|cluster| func.as_uint(cluster));
    if cluster.is_some_and(|cluster| cluster == 1 || cluster >= lanes.into()) {
        return Some(Rule::TrivialCluster);
    }
    if let Some(rule) = for_ballots(profile, operation.op) {
        return Some(rule);
    }
    let (scalar, count) = operation.args.first().and_then(|&arg| func.ty(arg).as_vector()).unzip();
    let is_native = profile.native.iter().any(|filter| {
        filter.matches(operation.op, operation.imm, scalar, operation.cluster().map_or(Some(0), |_| cluster))
    });
    let rule = by_options(func, profile, operation, scalar.unwrap_or(Scalar::I32)).filter(|_| !is_native);
    let splits = match rule {
        Some(
            Rule::BooleanShuffle
            | Rule::BooleanReduce
            | Rule::ShuffleTo32Bit
            | Rule::BroadcastTo32Bit
            | Rule::ShuffleByQuads,
        ) => true,
        None => profile.has(Rule::ToScalar) && operation.op != Op::InverseBallot,
        Some(_) => false,
    };
    if splits && count > Some(1) { Some(Rule::ToScalar) } else { rule }
}

/// The rule that every profile has for making and querying ballots.
fn for_ballots(profile: &Profile, op: Op) -> Option<Rule> {
    let counts_prefix = matches!(op, Op::BallotBitCountInclusive | Op::BallotBitCountExclusive);
    match op {
        _ if counts_prefix && profile.has(Rule::BallotBitCountToMbcntAmd) => {
            Some(Rule::BallotBitCountToMbcntAmd)
        }
        _ if counts_prefix => Some(Rule::BallotWords),
        Op::BallotBitExtract | Op::BallotBitCount | Op::BallotFindLsb | Op::BallotFindMsb => {
            Some(Rule::BallotWords)
        }
        Op::Ballot if !profile.has_standard_ballot() => Some(Rule::BallotWords),
        _ => None,
    }
}

/// The first of the rules that could apply that the profile has.
fn by_options(func: &Function, profile: &Profile, operation: Operation<'_>, scalar: Scalar) -> Option<Rule> {
    use Rule::*;
    let index = operation.args.get(1).and_then(|&index| func.as_constant(index));
    let (is_bool, is_wide) = (scalar.is_bool(), scalar.bits == 64);
    let is_small = index.and_then(|index| index.as_uint()).is_some_and(|index| index < 32);
    let rules: &[(Rule, bool)] = match operation.op {
        Op::LoadSystemValue => {
            &[(SubgroupMasks, matches!(*operation.imm, Imm::SystemValue(built_in) if is_lane_mask(built_in)))]
        }
        Op::Elect => &[(Elect, true)],
        Op::FirstInvocation => &[(FirstInvocationToBallot, true)],
        Op::VoteAll | Op::VoteAny => &[(VoteTrivial, true), (Vote, true)],
        Op::VoteIEq => &[(VoteTrivial, true), (VoteBoolEq, is_bool), (VoteIeq, !is_bool)],
        Op::VoteFEq => &[(VoteTrivial, true), (VoteFeq, true), (Fp64, is_wide)],
        Op::QuadVoteAll | Op::QuadVoteAny => &[(QuadVote, true)],
        Op::InverseBallot => &[(InverseBallot, true)],
        Op::BroadcastFirst => &[(ReadFirstInvocation, true)],
        Op::Broadcast | Op::ReadInvocation => {
            &[(BooleanShuffle, is_bool), (BroadcastTo32Bit, is_wide), (ReadInvocationToCond, true)]
        }
        Op::Shuffle => &[
            (BooleanShuffle, is_bool),
            (Shuffle, true),
            (ShuffleTo32Bit, is_wide),
            (ShuffleByQuads, !profile.has(Quad)),
        ],
        Op::SwizzleAmd => &[(ShuffleTo32Bit, is_wide)],
        Op::ShuffleXor | Op::ShuffleUp | Op::ShuffleDown => &[
            (BooleanShuffle, is_bool),
            (ShuffleToSwizzleAmd, operation.op == Op::ShuffleXor && is_small),
            (RelativeShuffle, true),
            (ShuffleTo32Bit, is_wide),
        ],
        Op::Rotate => &[
            (BooleanShuffle, is_bool),
            (RotateToShuffle, true),
            (RotateClusteredToShuffle, operation.cluster().is_some()),
            (ShuffleTo32Bit, is_wide),
        ],
        Op::QuadBroadcast => &[
            (Quad, true),
            (QuadBroadcastDynamicToConst, index.is_none()),
            (QuadBroadcastDynamic, index.is_none()),
        ],
        Op::QuadSwapHorizontal | Op::QuadSwapVertical | Op::QuadSwapDiagonal => &[(Quad, true)],
        Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan => &[
            (BooleanReduce, is_bool),
            (InclusiveToExclusive, operation.op == Op::InclusiveScan),
            (Reduce, true),
            (Fp64, is_wide),
        ],
        _ => &[],
    };
    rules.iter().find(|&&(rule, applies)| applies && profile.has(rule)).map(|&(rule, _)| rule)
}
