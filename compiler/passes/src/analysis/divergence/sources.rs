//! What differs among invocations in the first place.

use lanescope_ir::{BuiltIn, Decoration, Decorations, Function, Op, Value};

use super::variance::Variance;
use crate::analysis::place::{Place, Step};

pub(super) fn of_built_in(built_in: BuiltIn) -> Variance {
    use BuiltIn::*;
    match built_in {
        NumWorkgroups | WorkgroupSize | WorkgroupId | NumSubgroups | SubgroupSize | SubgroupMaxSize => {
            Variance::empty()
        }
        WorkDim | GlobalSize | EnqueuedWorkgroupSize | GlobalOffset | NumEnqueuedSubgroups => {
            Variance::empty()
        }
        DeviceIndex | LaunchSizeKHR => Variance::empty(),
        LocalInvocationId | GlobalInvocationId | LocalInvocationIndex | GlobalLinearId => Variance::ANY_AXIS,
        SubgroupId => Variance::SUBGROUP,
        PrimitiveId | FrontFacing | Layer | ViewportIndex | ShadingRateKHR => Variance::PRIMITIVE,
        // Applications often keep these the same throughout a draw, but a subgroup may span draws.
        InstanceIndex | InstanceId | BaseVertex | BaseInstance | DrawIndex | ViewIndex | PatchVertices => {
            Variance::UNKNOWN
        }
        SampleId | SamplePosition | TessLevelInner | TessLevelOuter => Variance::UNKNOWN,
        _ => Variance::LANE,
    }
}

/// Of what is loaded from an input or an output.
pub(super) fn of_interface(func: &Function, pointer: Value) -> Variance {
    let place = Place::of(func, pointer);
    let Some(global) = func.as_global(place.root) else { return Variance::UNKNOWN };
    let dimensions = std::iter::successors(global.ty.as_array(), |array| array.element.as_array()).count();
    let member = match (global.ty.without_arrays().as_struct(), place.steps.get(dimensions)) {
        (Some(block), Some(&Step::Fixed(index))) => block.members.get(index as usize),
        _ => None,
    };
    let is_per_primitive = |decorations: &Decorations| {
        let kinds =
            [Decoration::Flat, Decoration::Patch, Decoration::PerPrimitiveEXT, Decoration::PerVertexKHR];
        kinds.into_iter().any(|kind| decorations.has(kind))
    };
    let mut decorations = member.map(|member| &member.decorations).into_iter().chain([&global.decorations]);
    match decorations.clone().find_map(Decorations::built_in) {
        Some(built_in) if place.space.is_read_only() => of_built_in(built_in),
        _ if place.space.is_read_only() && decorations.any(is_per_primitive) => Variance::PRIMITIVE,
        _ => Variance::LANE,
    }
}

/// How the result of a subgroup operation follows from its operands.
pub(super) enum Crossing {
    /// It is the same in all active lanes. Code often relies on its being the same in every subgroup too.
    Uniform,
    /// It is the same in all if that operand is.
    Follows(usize),
    Always(Variance),
    /// It is computed from the operands, as any other instruction.
    Local,
}

/// `has_cluster` is whether a reduction is of clusters.
pub(super) fn crossing(op: Op, has_cluster: bool) -> Crossing {
    match op {
        Op::Reduce if has_cluster => Crossing::Always(Variance::UNKNOWN),
        Op::Reduce | Op::VoteAll | Op::VoteAny | Op::VoteIEq | Op::VoteFEq => Crossing::Uniform,
        Op::Ballot | Op::NativeBallot | Op::FirstInvocation | Op::BroadcastFirst => Crossing::Uniform,
        Op::Broadcast | Op::ReadInvocation | Op::ReadInvocationCond => Crossing::Uniform,
        Op::QuadVoteAll | Op::QuadVoteAny | Op::QuadBroadcast => Crossing::Follows(0),
        Op::Shuffle => Crossing::Follows(1),
        Op::BallotBitExtract | Op::BallotBitCount | Op::BallotFindLsb | Op::BallotFindMsb => Crossing::Local,
        Op::ShuffleXor | Op::ShuffleUp | Op::ShuffleDown | Op::SwizzleAmd | Op::Rotate => {
            Crossing::Follows(0)
        }
        Op::QuadSwapHorizontal | Op::QuadSwapVertical | Op::QuadSwapDiagonal => Crossing::Follows(0),
        _ => Crossing::Always(Variance::LANE),
    }
}
