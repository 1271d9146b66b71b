//! The subgroup functions. `signature.rs` explains the notation.

use lanescope_ir::{MemorySemantics, Op, Scope};

use super::signature::{ALL_MEMORY, Family, function_table, memory_barrier, op};
use crate::emit::ByKind;
use crate::emit::builtins::Lowering::{Barrier, Combine, Direct};
use crate::extension::Extension::*;
use crate::gate::{Gate, NEVER, Stages, since, with};

const ANY: Family = Family::ANY.across_lanes();
const NUMBER: Family = Family::NUMBER.across_lanes();
const BITS: Family = Family::BITS.across_lanes();

const BASIC: Gate = with(&[KHR_shader_subgroup_basic]);
const VOTE: Gate = with(&[KHR_shader_subgroup_vote]);
const BALLOT: Gate = with(&[KHR_shader_subgroup_ballot]);
const SHUFFLE: Gate = with(&[KHR_shader_subgroup_shuffle]);
const RELATIVE: Gate = with(&[KHR_shader_subgroup_shuffle_relative]);
const ROTATE: Gate = with(&[KHR_shader_subgroup_rotate]);
const QUAD: Gate = with(&[KHR_shader_subgroup_quad]);
const ARITHMETIC: Gate = with(&[KHR_shader_subgroup_arithmetic]);
const CLUSTERED: Gate = with(&[KHR_shader_subgroup_clustered]);
const CORE_VOTE: Gate = since(460, NEVER);
const ARB_VOTE: Gate = with(&[ARB_shader_group_vote]);

const ADD: ByKind = ByKind::ADD;
const MUL: ByKind = ByKind::MUL;
const MIN: ByKind = ByKind::MIN;
const MAX: ByKind = ByKind::MAX;
const AND: ByKind = ByKind::all(Op::IAnd);
const OR: ByKind = ByKind::all(Op::IOr);
const XOR: ByKind = ByKind::all(Op::IXor);

function_table! {
    "subgroupBarrier" "Waits for the active lanes, and orders their memory accesses." {
        VOID() if BASIC => Barrier(Some(Scope::Subgroup), Scope::Subgroup, ALL_MEMORY);
    }
    "subgroupMemoryBarrier" "Orders accesses to all memory, as the subgroup sees them." {
        VOID() if BASIC => memory_barrier(Scope::Subgroup, ALL_MEMORY);
    }
    "subgroupMemoryBarrierBuffer" "Orders accesses to buffers, as the subgroup sees them." {
        VOID() if BASIC => memory_barrier(Scope::Subgroup, MemorySemantics::UNIFORM_MEMORY);
    }
    "subgroupMemoryBarrierImage" "Orders accesses to images, as the subgroup sees them." {
        VOID() if BASIC => memory_barrier(Scope::Subgroup, MemorySemantics::IMAGE_MEMORY);
    }
    "subgroupMemoryBarrierShared" "Orders accesses to shared variables, as the subgroup sees them." {
        VOID() if BASIC.only(Stages::WORKGROUP) => memory_barrier(Scope::Subgroup, MemorySemantics::WORKGROUP_MEMORY);
    }

    "subgroupElect" "True in the lowest active lane alone." { BOOL() if BASIC => op(Op::Elect); }
    "subgroupAll" "Whether it is true in every active lane." { BOOL(BOOL) if VOTE => op(Op::VoteAll); }
    "subgroupAny" "Whether it is true in some active lane." { BOOL(BOOL) if VOTE => op(Op::VoteAny); }
    "subgroupAllEqual" "Whether every active lane has the same value." {
        BOOL(T) for ANY, if VOTE => Direct(ByKind(Op::VoteFEq, Op::VoteIEq, Op::VoteIEq));
    }
    "allInvocations" "Whether it is true in every active lane." { BOOL(BOOL) if CORE_VOTE => op(Op::VoteAll); }
    "anyInvocation" "Whether it is true in some active lane." { BOOL(BOOL) if CORE_VOTE => op(Op::VoteAny); }
    "allInvocationsEqual" "Whether every active lane has the same value." {
        BOOL(BOOL) if CORE_VOTE => op(Op::VoteIEq);
    }
    "allInvocationsARB" "Whether it is true in every active lane." { BOOL(BOOL) if ARB_VOTE => op(Op::VoteAll); }
    "anyInvocationARB" "Whether it is true in some active lane." { BOOL(BOOL) if ARB_VOTE => op(Op::VoteAny); }
    "allInvocationsEqualARB" "Whether every active lane has the same value." {
        BOOL(BOOL) if ARB_VOTE => op(Op::VoteIEq);
    }

    "subgroupBallot" "A bit for each active lane in which it is true." { UVEC4(BOOL) if BALLOT => op(Op::Ballot); }
    "subgroupInverseBallot" "This lane's bit of a mask that all lanes share." {
        BOOL(UVEC4) if BALLOT => op(Op::InverseBallot);
    }
    "subgroupBallotBitExtract" "One lane's bit of a mask." { BOOL(UVEC4, UINT) if BALLOT => op(Op::BallotBitExtract); }
    "subgroupBallotBitCount" "How many lanes a mask has." { UINT(UVEC4) if BALLOT => op(Op::BallotBitCount); }
    "subgroupBallotInclusiveBitCount" "How many lanes a mask has, up to and with this one." {
        UINT(UVEC4) if BALLOT => op(Op::BallotBitCountInclusive);
    }
    "subgroupBallotExclusiveBitCount" "How many lanes a mask has below this one." {
        UINT(UVEC4) if BALLOT => op(Op::BallotBitCountExclusive);
    }
    "subgroupBallotFindLSB" "The lowest lane of a mask that is not empty." {
        UINT(UVEC4) if BALLOT => op(Op::BallotFindLsb);
    }
    "subgroupBallotFindMSB" "The highest lane of a mask that is not empty." {
        UINT(UVEC4) if BALLOT => op(Op::BallotFindMsb);
    }

    "subgroupBroadcast" "The value in one active lane, the same lane for all." {
        T(T, UINT) for ANY, if BALLOT => op(Op::Broadcast);
    }
    "subgroupBroadcastFirst" "The value in the lowest active lane." {
        T(T) for ANY, if BALLOT => op(Op::BroadcastFirst);
    }
    "subgroupShuffle" "The value in any active lane." { T(T, UINT) for ANY, if SHUFFLE => op(Op::Shuffle); }
    "subgroupShuffleXor" "The value in the lane whose index is this one's xor a mask." {
        T(T, UINT) for ANY, if SHUFFLE => op(Op::ShuffleXor);
    }
    "subgroupShuffleUp" "The value in the lane so far below this one." {
        T(T, UINT) for ANY, if RELATIVE => op(Op::ShuffleUp);
    }
    "subgroupShuffleDown" "The value in the lane so far above this one." {
        T(T, UINT) for ANY, if RELATIVE => op(Op::ShuffleDown);
    }
    "subgroupRotate" "The value in the lane so far above this one, wrapping round." {
        T(T, UINT) for ANY, if ROTATE => op(Op::Rotate);
    }
    "subgroupClusteredRotate" "`subgroupRotate` within each cluster of lanes." {
        T(T, UINT, CONST_UINT) for ANY, if ROTATE => op(Op::Rotate);
    }
    "subgroupQuadBroadcast" "The value in one lane of this quad." {
        T(T, UINT) for ANY, if QUAD => op(Op::QuadBroadcast);
    }
    "subgroupQuadSwapHorizontal" "The value in the lane beside this one in its quad." {
        T(T) for ANY, if QUAD => op(Op::QuadSwapHorizontal);
    }
    "subgroupQuadSwapVertical" "The value in the lane above or below this one in its quad." {
        T(T) for ANY, if QUAD => op(Op::QuadSwapVertical);
    }
    "subgroupQuadSwapDiagonal" "The value in the opposite lane of this quad." {
        T(T) for ANY, if QUAD => op(Op::QuadSwapDiagonal);
    }

    "subgroupAdd" "The sum over the active lanes." { T(T) for NUMBER, if ARITHMETIC => Combine(Op::Reduce, ADD); }
    "subgroupMul" "The product over the active lanes." { T(T) for NUMBER, if ARITHMETIC => Combine(Op::Reduce, MUL); }
    "subgroupMin" "The minimum over the active lanes." { T(T) for NUMBER, if ARITHMETIC => Combine(Op::Reduce, MIN); }
    "subgroupMax" "The maximum over the active lanes." { T(T) for NUMBER, if ARITHMETIC => Combine(Op::Reduce, MAX); }
    "subgroupAnd" "The `&` over the active lanes." { T(T) for BITS, if ARITHMETIC => Combine(Op::Reduce, AND); }
    "subgroupOr" "The `|` over the active lanes." { T(T) for BITS, if ARITHMETIC => Combine(Op::Reduce, OR); }
    "subgroupXor" "The `^` over the active lanes." { T(T) for BITS, if ARITHMETIC => Combine(Op::Reduce, XOR); }

    "subgroupInclusiveAdd" "The sum over the active lanes up to and with this one." {
        T(T) for NUMBER, if ARITHMETIC => Combine(Op::InclusiveScan, ADD);
    }
    "subgroupInclusiveMul" "The product over the active lanes up to and with this one." {
        T(T) for NUMBER, if ARITHMETIC => Combine(Op::InclusiveScan, MUL);
    }
    "subgroupInclusiveMin" "The minimum over the active lanes up to and with this one." {
        T(T) for NUMBER, if ARITHMETIC => Combine(Op::InclusiveScan, MIN);
    }
    "subgroupInclusiveMax" "The maximum over the active lanes up to and with this one." {
        T(T) for NUMBER, if ARITHMETIC => Combine(Op::InclusiveScan, MAX);
    }
    "subgroupInclusiveAnd" "The `&` over the active lanes up to and with this one." {
        T(T) for BITS, if ARITHMETIC => Combine(Op::InclusiveScan, AND);
    }
    "subgroupInclusiveOr" "The `|` over the active lanes up to and with this one." {
        T(T) for BITS, if ARITHMETIC => Combine(Op::InclusiveScan, OR);
    }
    "subgroupInclusiveXor" "The `^` over the active lanes up to and with this one." {
        T(T) for BITS, if ARITHMETIC => Combine(Op::InclusiveScan, XOR);
    }

    "subgroupExclusiveAdd" "The sum over the active lanes below this one." {
        T(T) for NUMBER, if ARITHMETIC => Combine(Op::ExclusiveScan, ADD);
    }
    "subgroupExclusiveMul" "The product over the active lanes below this one." {
        T(T) for NUMBER, if ARITHMETIC => Combine(Op::ExclusiveScan, MUL);
    }
    "subgroupExclusiveMin" "The minimum over the active lanes below this one." {
        T(T) for NUMBER, if ARITHMETIC => Combine(Op::ExclusiveScan, MIN);
    }
    "subgroupExclusiveMax" "The maximum over the active lanes below this one." {
        T(T) for NUMBER, if ARITHMETIC => Combine(Op::ExclusiveScan, MAX);
    }
    "subgroupExclusiveAnd" "The `&` over the active lanes below this one." {
        T(T) for BITS, if ARITHMETIC => Combine(Op::ExclusiveScan, AND);
    }
    "subgroupExclusiveOr" "The `|` over the active lanes below this one." {
        T(T) for BITS, if ARITHMETIC => Combine(Op::ExclusiveScan, OR);
    }
    "subgroupExclusiveXor" "The `^` over the active lanes below this one." {
        T(T) for BITS, if ARITHMETIC => Combine(Op::ExclusiveScan, XOR);
    }

    "subgroupClusteredAdd" "The sum over the active lanes of this cluster." {
        T(T, CONST_UINT) for NUMBER, if CLUSTERED => Combine(Op::Reduce, ADD);
    }
    "subgroupClusteredMul" "The product over the active lanes of this cluster." {
        T(T, CONST_UINT) for NUMBER, if CLUSTERED => Combine(Op::Reduce, MUL);
    }
    "subgroupClusteredMin" "The minimum over the active lanes of this cluster." {
        T(T, CONST_UINT) for NUMBER, if CLUSTERED => Combine(Op::Reduce, MIN);
    }
    "subgroupClusteredMax" "The maximum over the active lanes of this cluster." {
        T(T, CONST_UINT) for NUMBER, if CLUSTERED => Combine(Op::Reduce, MAX);
    }
    "subgroupClusteredAnd" "The `&` over the active lanes of this cluster." {
        T(T, CONST_UINT) for BITS, if CLUSTERED => Combine(Op::Reduce, AND);
    }
    "subgroupClusteredOr" "The `|` over the active lanes of this cluster." {
        T(T, CONST_UINT) for BITS, if CLUSTERED => Combine(Op::Reduce, OR);
    }
    "subgroupClusteredXor" "The `^` over the active lanes of this cluster." {
        T(T, CONST_UINT) for BITS, if CLUSTERED => Combine(Op::Reduce, XOR);
    }
}
