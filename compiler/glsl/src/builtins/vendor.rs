//! The functions of the smaller extensions. `signature.rs` explains the notation.

use lanescope_ir::{Builder, Capability, Op, Scope, Type, Value};
use rspirv::spirv::{GroupOperation as Grouping, Op as Spv};

use super::signature::{Family, function_table, op};
use crate::emit::builtins::Lowering::{self, Combine, Expand, Spirv, Typed};
use crate::emit::builtins::{Expansion, TypedExpansion, first_64_lanes, of_three};
use crate::emit::spirv::{ACROSS_LANES, ACTS, PURE, READS, Word, extended, instruction};
use crate::emit::{ByKind, Operand};
use crate::extension::Extension::*;
use crate::gate::{Gate, Stages, with};

const NUMBER: Family = Family::NUMBER;
const LANE_NUMBER: Family = Family::NUMBER.across_lanes();
const LANE_BITS: Family = Family::BITS.across_lanes();

const BALLOT: Gate = with(&[ARB_shader_ballot]);
const QUADS: Gate = with(&[EXT_shader_quad_control]);
const AMD: Gate = with(&[AMD_shader_ballot]);
const GCN: Gate = with(&[AMD_gcn_shader]);
const PARTITIONED: Gate = with(&[NV_shader_subgroup_partitioned]);
const CLOCK: Gate = with(&[ARB_shader_clock]);
const REAL_TIME: Gate = with(&[EXT_shader_realtime_clock]);
const HINTS: Gate = with(&[EXT_expect_assume]);

const INTEL: Gate = with(&[INTEL_shader_integer_functions2]);

const fn pure(opcode: Spv) -> Lowering {
    Spirv(instruction(opcode, PURE))
}

const SUBGROUP_CLOCK: Lowering =
    Spirv(instruction(Spv::ReadClockKHR, ACTS).after(&[Word::Constant(Scope::Subgroup as u32)]));
const DEVICE_CLOCK: Lowering =
    Spirv(instruction(Spv::ReadClockKHR, ACTS).after(&[Word::Constant(Scope::Device as u32)]));

const fn amd_ballot(opcode: u32) -> Lowering {
    Spirv(extended("SPV_AMD_shader_ballot", opcode, ACROSS_LANES))
}

/// `OPERATOR` counts add, multiply, min, max, and, or and xor.
const fn partitioned<const GROUPING: u32, const OPERATOR: usize>() -> Lowering {
    Typed(TypedExpansion(|b, args, result| {
        let head = const { &[Word::Constant(Scope::Subgroup as u32), Word::Literal(GROUPING)] };
        combine_partition(b, head, OPERATOR, args, result)
    }))
}

fn combine_partition(
    b: &mut Builder<'_>,
    head: &'static [Word],
    operator: usize,
    args: &[Operand<'_>],
    result: &Type,
) -> Option<Value> {
    // For floats or booleans, for signed integers, and for unsigned ones.
    let opcodes = [
        [Spv::GroupNonUniformFAdd, Spv::GroupNonUniformIAdd, Spv::GroupNonUniformIAdd],
        [Spv::GroupNonUniformFMul, Spv::GroupNonUniformIMul, Spv::GroupNonUniformIMul],
        [Spv::GroupNonUniformFMin, Spv::GroupNonUniformSMin, Spv::GroupNonUniformUMin],
        [Spv::GroupNonUniformFMax, Spv::GroupNonUniformSMax, Spv::GroupNonUniformUMax],
        [Spv::GroupNonUniformLogicalAnd, Spv::GroupNonUniformBitwiseAnd, Spv::GroupNonUniformBitwiseAnd],
        [Spv::GroupNonUniformLogicalOr, Spv::GroupNonUniformBitwiseOr, Spv::GroupNonUniformBitwiseOr],
        [Spv::GroupNonUniformLogicalXor, Spv::GroupNonUniformBitwiseXor, Spv::GroupNonUniformBitwiseXor],
    ];
    let scalar = result.scalar()?;
    let opcode = opcodes[operator][if scalar.is_int() { 2 - usize::from(scalar.is_signed()) } else { 0 }];
    let capabilities = &[Capability::GroupNonUniform, Capability::GroupNonUniformPartitionedEXT];
    instruction(opcode, ACROSS_LANES).needing(capabilities).after(head).emit(b, args, result)
}

function_table! {
    "ballotARB" "A bit for each of the first 64 lanes that is active and in which it is true." {
        UINT64(BOOL) if BALLOT => Expand(Expansion(|b, args| {
            let mask = b.op(Op::Ballot, &[args[0].value]);
            Some(first_64_lanes(b, mask))
        }));
    }
    "readInvocationARB" "The value in one active lane, the same lane for all." { T(T, UINT) for NUMBER, if BALLOT => op(Op::ReadInvocation); }
    "readFirstInvocationARB" "The value in the lowest active lane." { T(T) for NUMBER, if BALLOT => op(Op::BroadcastFirst); }
    "anyThreadNV" "NVIDIA's name for `subgroupAny`." { BOOL(BOOL) if with(&[NV_gpu_shader5]) => op(Op::VoteAny); }
    "allThreadsNV" "NVIDIA's name for `subgroupAll`." { BOOL(BOOL) if with(&[NV_gpu_shader5]) => op(Op::VoteAll); }
    "allThreadsEqualNV" "NVIDIA's name for `subgroupAllEqual`." { BOOL(BOOL) if with(&[NV_gpu_shader5]) => op(Op::VoteIEq); }
    "subgroupQuadAll" "Whether it is true in every active lane of this quad." { BOOL(BOOL) if QUADS => op(Op::QuadVoteAll); }
    "subgroupQuadAny" "Whether it is true in some active lane of this quad." { BOOL(BOOL) if QUADS => op(Op::QuadVoteAny); }

    "minInvocationsAMD" "AMD's name for `subgroupMin`." { T(T) for NUMBER, if AMD => Combine(Op::Reduce, ByKind::MIN); }
    "minInvocationsNonUniformAMD" "AMD's name for `subgroupMin`." { T(T) for NUMBER, if AMD => Combine(Op::Reduce, ByKind::MIN); }
    "minInvocationsInclusiveScanAMD" "AMD's name for `subgroupInclusiveMin`." { T(T) for NUMBER, if AMD => Combine(Op::InclusiveScan, ByKind::MIN); }
    "minInvocationsInclusiveScanNonUniformAMD" "AMD's name for `subgroupInclusiveMin`." { T(T) for NUMBER, if AMD => Combine(Op::InclusiveScan, ByKind::MIN); }
    "minInvocationsExclusiveScanAMD" "AMD's name for `subgroupExclusiveMin`." { T(T) for NUMBER, if AMD => Combine(Op::ExclusiveScan, ByKind::MIN); }
    "minInvocationsExclusiveScanNonUniformAMD" "AMD's name for `subgroupExclusiveMin`." { T(T) for NUMBER, if AMD => Combine(Op::ExclusiveScan, ByKind::MIN); }
    "maxInvocationsAMD" "AMD's name for `subgroupMax`." { T(T) for NUMBER, if AMD => Combine(Op::Reduce, ByKind::MAX); }
    "maxInvocationsNonUniformAMD" "AMD's name for `subgroupMax`." { T(T) for NUMBER, if AMD => Combine(Op::Reduce, ByKind::MAX); }
    "maxInvocationsInclusiveScanAMD" "AMD's name for `subgroupInclusiveMax`." { T(T) for NUMBER, if AMD => Combine(Op::InclusiveScan, ByKind::MAX); }
    "maxInvocationsInclusiveScanNonUniformAMD" "AMD's name for `subgroupInclusiveMax`." { T(T) for NUMBER, if AMD => Combine(Op::InclusiveScan, ByKind::MAX); }
    "maxInvocationsExclusiveScanAMD" "AMD's name for `subgroupExclusiveMax`." { T(T) for NUMBER, if AMD => Combine(Op::ExclusiveScan, ByKind::MAX); }
    "maxInvocationsExclusiveScanNonUniformAMD" "AMD's name for `subgroupExclusiveMax`." { T(T) for NUMBER, if AMD => Combine(Op::ExclusiveScan, ByKind::MAX); }
    "addInvocationsAMD" "AMD's name for `subgroupAdd`." { T(T) for NUMBER, if AMD => Combine(Op::Reduce, ByKind::ADD); }
    "addInvocationsNonUniformAMD" "AMD's name for `subgroupAdd`." { T(T) for NUMBER, if AMD => Combine(Op::Reduce, ByKind::ADD); }
    "addInvocationsInclusiveScanAMD" "AMD's name for `subgroupInclusiveAdd`." { T(T) for NUMBER, if AMD => Combine(Op::InclusiveScan, ByKind::ADD); }
    "addInvocationsInclusiveScanNonUniformAMD" "AMD's name for `subgroupInclusiveAdd`." { T(T) for NUMBER, if AMD => Combine(Op::InclusiveScan, ByKind::ADD); }
    "addInvocationsExclusiveScanAMD" "AMD's name for `subgroupExclusiveAdd`." { T(T) for NUMBER, if AMD => Combine(Op::ExclusiveScan, ByKind::ADD); }
    "addInvocationsExclusiveScanNonUniformAMD" "AMD's name for `subgroupExclusiveAdd`." { T(T) for NUMBER, if AMD => Combine(Op::ExclusiveScan, ByKind::ADD); }
    "swizzleInvocationsAMD" "The value in the lane of this quad that a constant vector names for this lane." {
        T(T, [Constant "uvec4"]) for NUMBER, if AMD => amd_ballot(1);
    }
    "swizzleInvocationsMaskedAMD" "The value in the lane whose index is this one's under an and, an or and a xor mask." {
        T(T, [Constant "uvec3"]) for NUMBER, if AMD => amd_ballot(2);
    }
    "writeInvocationAMD" "The second value in one lane, and the first in the rest." { T(T, T, UINT) for NUMBER, if AMD => amd_ballot(3); }
    "mbcntAMD" "How many lanes a mask has below this one." { UINT(UINT64) if AMD => op(Op::MbcntAmd); }

    "subgroupPartitionNV" "The mask of the active lanes that have the same value as this one." {
        UVEC4(T) for Family::ANY.across_lanes(), if PARTITIONED => Spirv(instruction(Spv::GroupNonUniformPartitionEXT, ACROSS_LANES));
    }
    "subgroupPartitionedAddNV" "`subgroupAdd` within the lanes of a mask." {
        T(T, UVEC4) for LANE_NUMBER, if PARTITIONED => partitioned::<{ Grouping::PartitionedReduceEXT as u32 }, 0>();
    }
    "subgroupPartitionedMulNV" "`subgroupMul` within the lanes of a mask." {
        T(T, UVEC4) for LANE_NUMBER, if PARTITIONED => partitioned::<{ Grouping::PartitionedReduceEXT as u32 }, 1>();
    }
    "subgroupPartitionedMinNV" "`subgroupMin` within the lanes of a mask." {
        T(T, UVEC4) for LANE_NUMBER, if PARTITIONED => partitioned::<{ Grouping::PartitionedReduceEXT as u32 }, 2>();
    }
    "subgroupPartitionedMaxNV" "`subgroupMax` within the lanes of a mask." {
        T(T, UVEC4) for LANE_NUMBER, if PARTITIONED => partitioned::<{ Grouping::PartitionedReduceEXT as u32 }, 3>();
    }
    "subgroupPartitionedAndNV" "`subgroupAnd` within the lanes of a mask." {
        T(T, UVEC4) for LANE_BITS, if PARTITIONED => partitioned::<{ Grouping::PartitionedReduceEXT as u32 }, 4>();
    }
    "subgroupPartitionedOrNV" "`subgroupOr` within the lanes of a mask." {
        T(T, UVEC4) for LANE_BITS, if PARTITIONED => partitioned::<{ Grouping::PartitionedReduceEXT as u32 }, 5>();
    }
    "subgroupPartitionedXorNV" "`subgroupXor` within the lanes of a mask." {
        T(T, UVEC4) for LANE_BITS, if PARTITIONED => partitioned::<{ Grouping::PartitionedReduceEXT as u32 }, 6>();
    }
    "subgroupPartitionedInclusiveAddNV" "`subgroupInclusiveAdd` within the lanes of a mask." {
        T(T, UVEC4) for LANE_NUMBER, if PARTITIONED => partitioned::<{ Grouping::PartitionedInclusiveScanEXT as u32 }, 0>();
    }
    "subgroupPartitionedInclusiveMulNV" "`subgroupInclusiveMul` within the lanes of a mask." {
        T(T, UVEC4) for LANE_NUMBER, if PARTITIONED => partitioned::<{ Grouping::PartitionedInclusiveScanEXT as u32 }, 1>();
    }
    "subgroupPartitionedInclusiveMinNV" "`subgroupInclusiveMin` within the lanes of a mask." {
        T(T, UVEC4) for LANE_NUMBER, if PARTITIONED => partitioned::<{ Grouping::PartitionedInclusiveScanEXT as u32 }, 2>();
    }
    "subgroupPartitionedInclusiveMaxNV" "`subgroupInclusiveMax` within the lanes of a mask." {
        T(T, UVEC4) for LANE_NUMBER, if PARTITIONED => partitioned::<{ Grouping::PartitionedInclusiveScanEXT as u32 }, 3>();
    }
    "subgroupPartitionedInclusiveAndNV" "`subgroupInclusiveAnd` within the lanes of a mask." {
        T(T, UVEC4) for LANE_BITS, if PARTITIONED => partitioned::<{ Grouping::PartitionedInclusiveScanEXT as u32 }, 4>();
    }
    "subgroupPartitionedInclusiveOrNV" "`subgroupInclusiveOr` within the lanes of a mask." {
        T(T, UVEC4) for LANE_BITS, if PARTITIONED => partitioned::<{ Grouping::PartitionedInclusiveScanEXT as u32 }, 5>();
    }
    "subgroupPartitionedInclusiveXorNV" "`subgroupInclusiveXor` within the lanes of a mask." {
        T(T, UVEC4) for LANE_BITS, if PARTITIONED => partitioned::<{ Grouping::PartitionedInclusiveScanEXT as u32 }, 6>();
    }
    "subgroupPartitionedExclusiveAddNV" "`subgroupExclusiveAdd` within the lanes of a mask." {
        T(T, UVEC4) for LANE_NUMBER, if PARTITIONED => partitioned::<{ Grouping::PartitionedExclusiveScanEXT as u32 }, 0>();
    }
    "subgroupPartitionedExclusiveMulNV" "`subgroupExclusiveMul` within the lanes of a mask." {
        T(T, UVEC4) for LANE_NUMBER, if PARTITIONED => partitioned::<{ Grouping::PartitionedExclusiveScanEXT as u32 }, 1>();
    }
    "subgroupPartitionedExclusiveMinNV" "`subgroupExclusiveMin` within the lanes of a mask." {
        T(T, UVEC4) for LANE_NUMBER, if PARTITIONED => partitioned::<{ Grouping::PartitionedExclusiveScanEXT as u32 }, 2>();
    }
    "subgroupPartitionedExclusiveMaxNV" "`subgroupExclusiveMax` within the lanes of a mask." {
        T(T, UVEC4) for LANE_NUMBER, if PARTITIONED => partitioned::<{ Grouping::PartitionedExclusiveScanEXT as u32 }, 3>();
    }
    "subgroupPartitionedExclusiveAndNV" "`subgroupExclusiveAnd` within the lanes of a mask." {
        T(T, UVEC4) for LANE_BITS, if PARTITIONED => partitioned::<{ Grouping::PartitionedExclusiveScanEXT as u32 }, 4>();
    }
    "subgroupPartitionedExclusiveOrNV" "`subgroupExclusiveOr` within the lanes of a mask." {
        T(T, UVEC4) for LANE_BITS, if PARTITIONED => partitioned::<{ Grouping::PartitionedExclusiveScanEXT as u32 }, 5>();
    }
    "subgroupPartitionedExclusiveXorNV" "`subgroupExclusiveXor` within the lanes of a mask." {
        T(T, UVEC4) for LANE_BITS, if PARTITIONED => partitioned::<{ Grouping::PartitionedExclusiveScanEXT as u32 }, 6>();
    }

    "min3" "The least of three values." { T(T, T, T) for NUMBER, if with(&[AMD_shader_trinary_minmax]) => Expand(Expansion(of_three::<0>)); }
    "mid3" "The middle one of three values." { T(T, T, T) for NUMBER, if with(&[AMD_shader_trinary_minmax]) => Expand(Expansion(of_three::<1>)); }
    "max3" "The greatest of three values." { T(T, T, T) for NUMBER, if with(&[AMD_shader_trinary_minmax]) => Expand(Expansion(of_three::<2>)); }
    "cubeFaceIndexAMD" "The face of a cube that a direction points at." { FLOAT(VEC3) if GCN => Spirv(extended("SPV_AMD_gcn_shader", 1, PURE)); }
    "cubeFaceCoordAMD" "Where on that face it points." { VEC2(VEC3) if GCN => Spirv(extended("SPV_AMD_gcn_shader", 2, PURE)); }
    "interpolateAtVertexAMD" "An `__explicitInterpAMD` input as one vertex gave it." {
        T(INPUT_T, CONST_UINT) for NUMBER, if with(&[AMD_shader_explicit_vertex_parameter]).only(Stages::FRAGMENT)
            => Spirv(extended("SPV_AMD_shader_explicit_vertex_parameter", 1, READS));
    }
    "timeAMD" "The subgroup's clock." { UINT64() if GCN => SUBGROUP_CLOCK; }
    "clockARB" "The subgroup's clock." { UINT64() if CLOCK => SUBGROUP_CLOCK; }
    "clock2x32ARB" "The subgroup's clock, low word first." { UVEC2() if CLOCK => SUBGROUP_CLOCK; }
    "clockRealtimeEXT" "The device's clock." { UINT64() if REAL_TIME => DEVICE_CLOCK; }
    "clockRealtime2x32EXT" "The device's clock, low word first." { UVEC2() if REAL_TIME => DEVICE_CLOCK; }
    "countLeadingZeros" "How many bits are clear above the highest that is set." { T(T) for Family::UINT, if INTEL => pure(Spv::UCountLeadingZerosINTEL); }
    "countTrailingZeros" "How many bits are clear below the lowest that is set." { T(T) for Family::UINT, if INTEL => pure(Spv::UCountTrailingZerosINTEL); }
    "absoluteDifference" "How far apart two integers are." {
        UNSIGNED_T(T, T) for Family::SIGNED, if INTEL => pure(Spv::AbsISubINTEL);
        T(T, T) for Family::UNSIGNED, if INTEL => pure(Spv::AbsUSubINTEL);
    }
    "addSaturate" "The sum, or the nearest integer that the type has." {
        T(T, T) for Family::SIGNED, if INTEL => pure(Spv::IAddSatINTEL);
        T(T, T) for Family::UNSIGNED, if INTEL => pure(Spv::UAddSatINTEL);
    }
    "subtractSaturate" "The difference, or the nearest integer that the type has." {
        T(T, T) for Family::SIGNED, if INTEL => pure(Spv::ISubSatINTEL);
        T(T, T) for Family::UNSIGNED, if INTEL => pure(Spv::USubSatINTEL);
    }
    "average" "Half the sum, rounded down, with no overflow." {
        T(T, T) for Family::SIGNED, if INTEL => pure(Spv::IAverageINTEL);
        T(T, T) for Family::UNSIGNED, if INTEL => pure(Spv::UAverageINTEL);
    }
    "averageRounded" "Half the sum, rounded up, with no overflow." {
        T(T, T) for Family::SIGNED, if INTEL => pure(Spv::IAverageRoundedINTEL);
        T(T, T) for Family::UNSIGNED, if INTEL => pure(Spv::UAverageRoundedINTEL);
    }
    "multiply32x16" "The first integer times the low 16 bits of the second." {
        T(T, T) for Family::INT, if INTEL => pure(Spv::IMul32x16INTEL);
        T(T, T) for Family::UINT, if INTEL => pure(Spv::UMul32x16INTEL);
    }
    "assumeEXT" "Lets the compiler take a condition to be true." {
        VOID(BOOL) if HINTS => Spirv(instruction(Spv::AssumeTrueKHR, ACTS));
    }
    "expectEXT" "Its first argument, which is likely to equal the second." {
        T(T, T) for Family::BITS, if HINTS => Spirv(instruction(Spv::ExpectKHR, PURE));
    }
}
