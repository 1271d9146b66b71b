//! The rewrites, each with its name and the reason for it.

macro_rules! rules {
    ($($rule:ident $name:literal $cause:literal $effect:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Rule { $($rule,)* }

        const RULES: &[(Rule, &str, &str, &str)] = &[$((Rule::$rule, $name, $cause, $effect),)*];
    };
}

rules! {
    UniformOperand "uniform_operand" "" "no value has to cross lanes";
    KnownSize "known_size" "has a known subgroup size" "that is a constant";
    TrivialCluster "trivial_cluster" "has nothing to do for a cluster of one lane or of all of them" "the cluster goes";
    BallotWords "ballot_words" "keeps a ballot in ordinary words" "this is integer arithmetic on them";

    ToScalar "to_scalar" "moves one scalar at a time" "each component goes alone";
    VoteTrivial "vote_trivial" "has only one lane" "that lane decides the vote";
    Vote "vote" "has no votes" "a ballot is compared with zero";
    VoteFeq "vote_feq" "has no vote on equal floats" "each lane compares its own with the first lane's";
    VoteIeq "vote_ieq" "has no vote on equal integers" "each lane compares its own with the first lane's";
    VoteBoolEq "vote_bool_eq" "has no vote on equal booleans" "each lane compares its own with the first lane's";
    Elect "elect" "has no election" "each lane asks whether it is the first active one";
    FirstInvocationToBallot "first_invocation_to_ballot" "cannot ask for the first active lane"
        "that is the lowest bit of a ballot";
    ReadFirstInvocation "read_first_invocation" "broadcasts only from a numbered lane"
        "it finds the first active lane and reads that";
    ReadInvocationToCond "read_invocation_to_cond" "picks the lane to broadcast from by a predicate"
        "each lane compares its index with the one wanted";
    SubgroupMasks "subgroup_masks" "has no registers for the lane masks" "they are shifts by the lane's index";
    InverseBallot "inverse_ballot" "cannot use a mask as a boolean" "each lane tests its own bit";
    BallotBitCountToMbcntAmd "ballot_bit_count_to_mbcnt_amd" "counts the bits below a lane in one instruction"
        "that is used";
    RelativeShuffle "relative_shuffle" "shuffles only by an absolute index" "each lane works out which to read";
    ShuffleToSwizzleAmd "shuffle_to_swizzle_amd" "has a cheap swizzle within 32 lanes" "a constant xor uses it";
    Shuffle "shuffle" "has no shuffle" "a loop broadcasts each active lane in turn";
    ShuffleByQuads "shuffle_by_quads" "shuffles only by one index for each quad"
        "each lane of a quad has its turn at giving the index";
    BroadcastTo32Bit "broadcast_to_32bit" "broadcasts 32 bits at a time" "the two halves go apart";
    ShuffleTo32Bit "shuffle_to_32bit" "moves 32 bits at a time" "the two halves go apart";
    BooleanShuffle "boolean_shuffle" "keeps booleans as masks" "each lane tests a bit of a ballot";
    RotateToShuffle "rotate_to_shuffle" "has no rotation" "each lane works out which to read";
    RotateClusteredToShuffle "rotate_clustered_to_shuffle" "has no rotation within clusters"
        "each lane works out which to read";
    Quad "quad" "has no quad operations" "each lane works out which to read";
    QuadBroadcastDynamic "quad_broadcast_dynamic" "broadcasts within a quad only from a constant lane"
        "this is a shuffle";
    QuadBroadcastDynamicToConst "quad_broadcast_dynamic_to_const"
        "broadcasts within a quad only from a constant lane, and has no cheap shuffle"
        "all four are read and one is selected";
    QuadVote "quad_vote" "has no quad votes" "each lane tests its quad's bits of a ballot";
    Reduce "reduce" "has no such reduction or scan"
        "shuffles combine the lanes in logarithmic steps, following a chain of active lanes if some are not";
    InclusiveToExclusive "inclusive_to_exclusive" "has only exclusive scans" "each lane adds its own value to one";
    BooleanReduce "boolean_reduce" "does better on booleans with a ballot or a vote" "one of those gives the result";
    Fp64 "fp64" "cannot combine or compare 64-bit values across lanes" "they are moved and then computed with";
}

impl Rule {
    /// The rules that a profile may switch on. The others apply under every profile.
    pub fn options() -> impl Iterator<Item = Rule> {
        RULES.iter().map(|row| row.0).filter(|&rule| rule >= Rule::ToScalar)
    }

    pub fn name(self) -> &'static str {
        RULES[self as usize].1
    }

    /// A sentence on why `machine` needs it, and what it does.
    pub fn reason(self, machine: &str) -> String {
        match RULES[self as usize] {
            (Rule::UniformOperand, .., effect) => {
                format!("every active lane has the same operand, so {effect}")
            }
            (.., cause, effect) => format!("{machine} {cause}, so {effect}"),
        }
    }
}
