//! What a machine's subgroups can do: the built-in profiles, and those of a project.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use lanescope_ir::{Imm, Op, Scalar, Traits};
use serde::Deserialize;

use super::rule::Rule;

/// The lanes that SPIR-V's ballot holds.
const MAX_LANES: u32 = 128;

/// The profile and the subgroup size to compile for. The default has neither, and changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Machine {
    profile: Option<Arc<Profile>>,
    size: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Profile {
    pub name: String,
    pub description: String,
    /// The machine computes integers and booleans as floats.
    pub no_integers: bool,
    pub(super) size: Option<u32>,
    pub(super) ballot_bits: u8,
    pub(super) ballot_words: u8,
    pub(super) rules: BTreeSet<Rule>,
    pub(super) native: Vec<Filter>,
}

/// A profile as a project file gives it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ProfileSpec {
    /// The built-in profile that it starts from. With none, it starts with every operation native.
    pub base: Option<String>,
    /// 0 for a size that is not known.
    pub subgroup_size: Option<u32>,
    pub ballot_bits: Option<u8>,
    pub ballot_words: Option<u8>,
    /// Rules to switch on or off.
    pub lower: BTreeMap<String, bool>,
    /// Replaces the base's list.
    pub native: Option<Vec<Filter>>,
    pub no_integers: bool,
}

/// Picks out operations that the machine has after all. An empty list matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    pub operations: Vec<String>,
    /// Of reductions and scans.
    pub operators: Vec<String>,
    /// The width of the first operand's components: 1 for booleans.
    pub bits: Vec<u8>,
    /// The lanes in a cluster: 0 for an operation on the whole subgroup.
    pub clusters: Vec<u64>,
}

struct BuiltIn {
    name: &'static str,
    description: &'static str,
    size: Option<u32>,
    /// The width of a word, and how many there are.
    ballot: (u8, u8),
    rules: &'static [Rule],
    native: fn() -> Vec<Filter>,
}

const BUILT_IN: &[BuiltIn] = {
    use Rule::*;
    const RADV: &[Rule] = &[
        ToScalar,
        SubgroupMasks,
        RelativeShuffle,
        ShuffleTo32Bit,
        ShuffleToSwizzleAmd,
        VoteFeq,
        VoteIeq,
        VoteBoolEq,
        QuadBroadcastDynamic,
        BallotBitCountToMbcntAmd,
        BooleanReduce,
        BooleanShuffle,
    ];
    &[
        BuiltIn {
            name: "radv-wave32",
            description: "RADV with ACO on AMD GPUs, in waves of 32, as in Mesa 26.1",
            size: Some(32),
            ballot: (32, 1),
            rules: RADV,
            native: Vec::new,
        },
        BuiltIn {
            name: "radv-wave64",
            description: "RADV with ACO on AMD GPUs, in waves of 64, as in Mesa 26.1",
            size: Some(64),
            ballot: (64, 1),
            rules: RADV,
            native: Vec::new,
        },
        BuiltIn {
            name: "nvk",
            description: "NVK on NVIDIA GPUs, as in Mesa 26.1",
            size: Some(32),
            ballot: (32, 1),
            rules: &[
                ToScalar,
                VoteFeq,
                ShuffleTo32Bit,
                BroadcastTo32Bit,
                Reduce,
                FirstInvocationToBallot,
                ReadFirstInvocation,
                Elect,
                QuadVote,
                InverseBallot,
                RotateToShuffle,
            ],
            native: Vec::new,
        },
        BuiltIn {
            name: "intel",
            description: "ANV on Intel GPUs, as in Mesa 25.0",
            size: None,
            ballot: (32, 1),
            rules: &[
                ToScalar,
                RelativeShuffle,
                QuadBroadcastDynamic,
                Elect,
                InverseBallot,
                RotateToShuffle,
                SubgroupMasks,
            ],
            native: Vec::new,
        },
        BuiltIn {
            name: "lavapipe",
            description: "lavapipe on CPUs, as in Mesa 25.0",
            size: None,
            ballot: (32, 1),
            rules: &[
                ToScalar,
                SubgroupMasks,
                RelativeShuffle,
                Quad,
                QuadVote,
                InverseBallot,
                RotateToShuffle,
            ],
            native: Vec::new,
        },
        BuiltIn {
            name: "turnip",
            description: "Turnip on Adreno GPUs that have a shuffle instruction, as in Mesa 26.1",
            size: None,
            ballot: (32, 4),
            rules: &[
                ToScalar,
                VoteFeq,
                VoteIeq,
                VoteBoolEq,
                SubgroupMasks,
                Shuffle,
                QuadVote,
                RotateClusteredToShuffle,
                InverseBallot,
                Reduce,
            ],
            native: adreno_reductions,
        },
        BuiltIn {
            name: "asahi",
            description: "Honeykrisp on Apple GPUs, as in Mesa 26.1",
            size: Some(32),
            ballot: (32, 1),
            rules: &[
                ToScalar,
                Vote,
                VoteFeq,
                VoteIeq,
                VoteBoolEq,
                Elect,
                FirstInvocationToBallot,
                ReadFirstInvocation,
                SubgroupMasks,
                InverseBallot,
                RelativeShuffle,
                RotateToShuffle,
                ShuffleByQuads,
                ShuffleTo32Bit,
                BroadcastTo32Bit,
                QuadVote,
                Reduce,
                InclusiveToExclusive,
                BooleanReduce,
            ],
            native: apple_reductions,
        },
        BuiltIn {
            name: "portable",
            description: "only ballot, broadcast, broadcast-first and indexed shuffle",
            size: None,
            ballot: (32, 4),
            rules: &[
                Vote,
                VoteFeq,
                VoteIeq,
                VoteBoolEq,
                Elect,
                FirstInvocationToBallot,
                SubgroupMasks,
                InverseBallot,
                RelativeShuffle,
                RotateToShuffle,
                Quad,
                QuadVote,
                Reduce,
                BooleanReduce,
            ],
            native: Vec::new,
        },
    ]
};

fn names(ops: &[Op]) -> Vec<String> {
    ops.iter().map(|op| op.name().to_owned()).collect()
}

/// Over a quad or the whole subgroup, but for products of integers, and minima and maxima of floats.
fn apple_reductions() -> Vec<Filter> {
    use Op::*;
    vec![Filter {
        operations: names(&[Reduce, ExclusiveScan]),
        operators: names(&[IAdd, IMin, IMax, UMin, UMax, IAnd, IOr, IXor, FAdd, FMul]),
        bits: vec![8, 16, 32],
        clusters: vec![0, 4],
    }]
}

/// All but the products, minima and maxima of 64-bit integers.
fn adreno_reductions() -> Vec<Filter> {
    let operations = names(&[Op::Reduce, Op::InclusiveScan, Op::ExclusiveScan]);
    let operators = names(&[Op::IAdd, Op::IAnd, Op::IOr, Op::IXor, Op::FAdd, Op::FMul, Op::FMin, Op::FMax]);
    vec![
        Filter { operations: operations.clone(), bits: vec![1, 8, 16, 32], ..Filter::default() },
        Filter { operations, operators, ..Filter::default() },
    ]
}

impl Machine {
    /// `size` overrides the profile's.
    pub fn new(profile: Option<Profile>, size: Option<u32>) -> Result<Machine, String> {
        let size = size.or(profile.as_ref().and_then(|profile| profile.size));
        if let Some(size) = size.filter(|size| !size.is_power_of_two() || *size > MAX_LANES) {
            return Err(format!("a subgroup size is a power of two from 1 to {MAX_LANES}, not {size}"));
        }
        if let Some(profile @ Profile { name, .. }) = &profile {
            if let Some(size) = size.filter(|&size| size > profile.capacity()) {
                return Err(format!("the ballots of `{name}` hold {} lanes, not {size}", profile.capacity()));
            }
            if profile.has(Rule::VoteTrivial) && size != Some(1) {
                return Err(format!("`{name}` has `vote_trivial`, which needs a subgroup size of 1"));
            }
        }
        Ok(Machine { profile: profile.map(Arc::new), size })
    }

    pub fn profile(&self) -> Option<&Profile> {
        self.profile.as_deref()
    }

    pub fn size(&self) -> Option<u32> {
        self.size
    }
}

impl Profile {
    pub fn built_in() -> impl Iterator<Item = Profile> {
        BUILT_IN.iter().map(|row| Profile {
            name: row.name.into(),
            description: row.description.into(),
            no_integers: false,
            size: row.size,
            ballot_bits: row.ballot.0,
            ballot_words: row.ballot.1,
            rules: row.rules.iter().copied().collect(),
            native: (row.native)(),
        })
    }

    /// One of a project's own profiles, or else a built-in one.
    pub fn named(name: &str, own: &BTreeMap<String, ProfileSpec>) -> Result<Profile, String> {
        if let Some(spec) = own.get(name) {
            return spec.resolve(name).map_err(|fault| format!("in the profile `{name}`: {fault}"));
        }
        let names = BUILT_IN.iter().map(|row| row.name).chain(own.keys().map(String::as_str));
        Profile::built_in()
            .find(|profile| profile.name == name)
            .ok_or_else(|| unknown("profile", name, names))
    }

    /// With every rewrite that is right at any subgroup size, and no assumption about the size.
    #[must_use]
    pub fn for_any_size(mut self) -> Profile {
        self.rules.retain(|rule| !matches!(rule, Rule::VoteTrivial | Rule::BallotBitCountToMbcntAmd));
        Profile { size: None, ballot_bits: 32, ballot_words: 4, ..self }
    }

    /// How many lanes a ballot holds.
    pub fn capacity(&self) -> u32 {
        u32::from(self.ballot_bits) * u32::from(self.ballot_words)
    }

    pub(super) fn has(&self, rule: Rule) -> bool {
        self.rules.contains(&rule)
    }

    /// Whether its ballot is SPIR-V's.
    pub(super) fn has_standard_ballot(&self) -> bool {
        (self.ballot_bits, self.ballot_words) == (32, 4)
    }

    fn check(&self) -> Result<(), String> {
        if !matches!((self.ballot_bits, self.ballot_words), (32, 1 | 2 | 4) | (64, 1 | 2)) {
            return Err("a ballot is 1, 2 or 4 words of 32 bits, or 1 or 2 of 64".into());
        }
        if self.has(Rule::BallotBitCountToMbcntAmd) && self.ballot_words != 1 {
            return Err("`ballot_bit_count_to_mbcnt_amd` needs a ballot of one word".into());
        }
        let refinements = [
            (Rule::ShuffleToSwizzleAmd, Rule::RelativeShuffle),
            (Rule::QuadBroadcastDynamicToConst, Rule::QuadBroadcastDynamic),
        ];
        if let Some((rule, needed)) =
            refinements.into_iter().find(|&(rule, needed)| self.has(rule) && !self.has(needed))
        {
            return Err(format!("`{}` needs `{}`", rule.name(), needed.name()));
        }
        self.native.iter().try_for_each(Filter::check)
    }
}

impl ProfileSpec {
    fn resolve(&self, name: &str) -> Result<Profile, String> {
        let base = self.base.as_ref().map(|base| Profile::named(base, &BTreeMap::new())).transpose()?;
        let base = base.as_ref();
        let mut profile = Profile {
            name: name.into(),
            description: base.map_or("the project's own".into(), |base| format!("based on `{}`", base.name)),
            no_integers: self.no_integers,
            size: self.subgroup_size.or(base.and_then(|base| base.size)).filter(|&size| size != 0),
            ballot_bits: self.ballot_bits.or(base.map(|base| base.ballot_bits)).unwrap_or(32),
            ballot_words: 0,
            rules: base.map(|base| base.rules.clone()).unwrap_or_default(),
            native: self.native.as_ref().or(base.map(|base| &base.native)).cloned().unwrap_or_default(),
        };
        let widest = (MAX_LANES as u8).checked_div(profile.ballot_bits).unwrap_or(0);
        profile.ballot_words = self.ballot_words.or(base.map(|base| base.ballot_words)).unwrap_or(widest);
        for (option, &is_on) in &self.lower {
            let rule = Rule::options().find(|rule| rule.name() == option);
            let rule = rule.ok_or_else(|| unknown("option", option, Rule::options().map(Rule::name)))?;
            _ = if is_on { profile.rules.insert(rule) } else { profile.rules.remove(&rule) };
        }
        profile.check().map(|()| profile)
    }
}

impl Filter {
    /// `cluster` is none if its size is not known.
    pub(super) fn matches(&self, op: Op, imm: &Imm, operand: Option<Scalar>, cluster: Option<u64>) -> bool {
        let lists = |names: &[String], op: Option<Op>| {
            names.is_empty() || op.is_some_and(|op| names.iter().any(|name| name == op.name()))
        };
        let operator = if let &Imm::Reduction(operator) = imm { Some(operator) } else { None };
        lists(&self.operations, Some(op))
            && lists(&self.operators, operator)
            && (self.clusters.is_empty() || cluster.is_some_and(|lanes| self.clusters.contains(&lanes)))
            && (self.bits.is_empty() || operand.is_some_and(|scalar| self.bits.contains(&scalar.bits)))
    }

    fn check(&self) -> Result<(), String> {
        let check = |kind, given: &[String], is_valid: fn(&&Op) -> bool| {
            let valid = Op::ALL.iter().filter(is_valid).map(|op| op.name());
            let wrong = given.iter().find(|name| !valid.clone().any(|valid| valid == *name));
            wrong.map_or(Ok(()), |name| Err(unknown(kind, name, valid)))
        };
        check("operation", &self.operations, |op| op.traits().contains(Traits::SUBGROUP))?;
        check("operator", &self.operators, |op| op.reduction_identity(Scalar::I32).is_some())
    }
}

fn unknown<'a>(kind: &str, name: &str, valid: impl Iterator<Item = &'a str>) -> String {
    format!("there is no {kind} `{name}`; the {kind}s are {}", valid.collect::<Vec<_>>().join(", "))
}
