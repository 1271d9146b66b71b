//! Which SPIR-V instruction each opcode of the IR is.
//!
//! Opcodes whose instruction depends on their operands, such as those on images, have no row.

use lanescope_ir::{Capability, Dim, Module, Op, Space, Stage};
use rspirv::spirv::{
    self, ExecutionModel, GlslStd450Op as Glsl, Op as Spv, OpenclStd100Op as Cl, StorageClass,
};

pub(crate) const GLSL_SET: &str = "GLSL.std.450";
pub(crate) const OPENCL_SET: &str = "OpenCL.std";

/// The operands are the IR's, then its indices.
pub(crate) const CORE: &[(Op, Spv)] = &[
    (Op::FAdd, Spv::FAdd),
    (Op::FSub, Spv::FSub),
    (Op::FMul, Spv::FMul),
    (Op::FDiv, Spv::FDiv),
    (Op::FMod, Spv::FMod),
    (Op::FNeg, Spv::FNegate),
    (Op::FEq, Spv::FOrdEqual),
    (Op::FNeu, Spv::FUnordNotEqual),
    (Op::FLt, Spv::FOrdLessThan),
    (Op::FGe, Spv::FOrdGreaterThanEqual),
    (Op::FIsNan, Spv::IsNan),
    (Op::FIsInf, Spv::IsInf),
    (Op::IAdd, Spv::IAdd),
    (Op::ISub, Spv::ISub),
    (Op::IMul, Spv::IMul),
    (Op::IDiv, Spv::SDiv),
    (Op::UDiv, Spv::UDiv),
    (Op::IMod, Spv::SMod),
    (Op::IRem, Spv::SRem),
    (Op::UMod, Spv::UMod),
    (Op::INeg, Spv::SNegate),
    (Op::INot, Spv::Not),
    (Op::IAnd, Spv::BitwiseAnd),
    (Op::IOr, Spv::BitwiseOr),
    (Op::IXor, Spv::BitwiseXor),
    (Op::IShl, Spv::ShiftLeftLogical),
    (Op::IShr, Spv::ShiftRightArithmetic),
    (Op::UShr, Spv::ShiftRightLogical),
    (Op::BitCount, Spv::BitCount),
    (Op::BitfieldReverse, Spv::BitReverse),
    (Op::UBitfieldExtract, Spv::BitFieldUExtract),
    (Op::IBitfieldExtract, Spv::BitFieldSExtract),
    (Op::BitfieldInsert, Spv::BitFieldInsert),
    (Op::IEq, Spv::IEqual),
    (Op::INe, Spv::INotEqual),
    (Op::ILt, Spv::SLessThan),
    (Op::IGe, Spv::SGreaterThanEqual),
    (Op::ULt, Spv::ULessThan),
    (Op::UGe, Spv::UGreaterThanEqual),
    (Op::F2F, Spv::FConvert),
    (Op::Recode, Spv::FConvert),
    (Op::F2I, Spv::ConvertFToS),
    (Op::F2U, Spv::ConvertFToU),
    (Op::I2F, Spv::ConvertSToF),
    (Op::U2F, Spv::ConvertUToF),
    (Op::I2I, Spv::SConvert),
    (Op::U2U, Spv::UConvert),
    (Op::Bitcast, Spv::Bitcast),
    (Op::Construct, Spv::CompositeConstruct),
    (Op::Extract, Spv::CompositeExtract),
    // The part comes before the composite.
    (Op::Insert, Spv::CompositeInsert),
    // There are always two vectors.
    (Op::Swizzle, Spv::VectorShuffle),
    (Op::ExtractDynamic, Spv::VectorExtractDynamic),
    (Op::InsertDynamic, Spv::VectorInsertDynamic),
    (Op::Bcsel, Spv::Select),
    (Op::Any, Spv::Any),
    (Op::All, Spv::All),
    (Op::FDot, Spv::Dot),
    (Op::OuterProduct, Spv::OuterProduct),
    (Op::Transpose, Spv::Transpose),
    (Op::StoreDeref, Spv::Store),
    (Op::Ddx, Spv::DPdx),
    (Op::DdxFine, Spv::DPdxFine),
    (Op::DdxCoarse, Spv::DPdxCoarse),
    (Op::Ddy, Spv::DPdy),
    (Op::DdyFine, Spv::DPdyFine),
    (Op::DdyCoarse, Spv::DPdyCoarse),
    (Op::Fwidth, Spv::Fwidth),
    (Op::FwidthFine, Spv::FwidthFine),
    (Op::FwidthCoarse, Spv::FwidthCoarse),
    (Op::Demote, Spv::DemoteToHelperInvocation),
    (Op::IsHelperInvocation, Spv::IsHelperInvocationEXT),
    (Op::QuadVoteAll, Spv::GroupNonUniformQuadAllKHR),
    (Op::QuadVoteAny, Spv::GroupNonUniformQuadAnyKHR),
];

/// What replaces a row of [`CORE`] when the operands are booleans.
pub(crate) const LOGICAL: &[(Op, Spv)] = &[
    (Op::INot, Spv::LogicalNot),
    (Op::IAnd, Spv::LogicalAnd),
    (Op::IOr, Spv::LogicalOr),
    (Op::IEq, Spv::LogicalEqual),
    (Op::INe, Spv::LogicalNotEqual),
    (Op::IXor, Spv::LogicalNotEqual),
];

pub(crate) const GLSL: &[(Op, Glsl)] = &[
    (Op::FAbs, Glsl::FAbs),
    (Op::FSign, Glsl::FSign),
    (Op::FFloor, Glsl::Floor),
    (Op::FCeil, Glsl::Ceil),
    (Op::FTrunc, Glsl::Trunc),
    (Op::FRound, Glsl::Round),
    (Op::FRoundEven, Glsl::RoundEven),
    (Op::FFract, Glsl::Fract),
    (Op::FSqrt, Glsl::Sqrt),
    (Op::FRsq, Glsl::InverseSqrt),
    (Op::FExp, Glsl::Exp),
    (Op::FLog, Glsl::Log),
    (Op::FExp2, Glsl::Exp2),
    (Op::FLog2, Glsl::Log2),
    (Op::FPow, Glsl::Pow),
    (Op::FSin, Glsl::Sin),
    (Op::FCos, Glsl::Cos),
    (Op::FTan, Glsl::Tan),
    (Op::FAsin, Glsl::Asin),
    (Op::FAcos, Glsl::Acos),
    (Op::FAtan, Glsl::Atan),
    (Op::FAtan2, Glsl::Atan2),
    (Op::FSinh, Glsl::Sinh),
    (Op::FCosh, Glsl::Cosh),
    (Op::FTanh, Glsl::Tanh),
    (Op::FAsinh, Glsl::Asinh),
    (Op::FAcosh, Glsl::Acosh),
    (Op::FAtanh, Glsl::Atanh),
    (Op::Radians, Glsl::Radians),
    (Op::Degrees, Glsl::Degrees),
    (Op::FMin, Glsl::FMin),
    (Op::FMax, Glsl::FMax),
    (Op::FClamp, Glsl::FClamp),
    (Op::FLrp, Glsl::FMix),
    (Op::FStep, Glsl::Step),
    (Op::FSmoothStep, Glsl::SmoothStep),
    (Op::FFma, Glsl::Fma),
    (Op::Ldexp, Glsl::Ldexp),
    (Op::IAbs, Glsl::SAbs),
    (Op::ISign, Glsl::SSign),
    (Op::IMin, Glsl::SMin),
    (Op::IMax, Glsl::SMax),
    (Op::UMin, Glsl::UMin),
    (Op::UMax, Glsl::UMax),
    (Op::IClamp, Glsl::SClamp),
    (Op::UClamp, Glsl::UClamp),
    (Op::FindLsb, Glsl::FindILsb),
    (Op::UFindMsb, Glsl::FindUMsb),
    (Op::IFindMsb, Glsl::FindSMsb),
    (Op::PackHalf2x16, Glsl::PackHalf2x16),
    (Op::PackSnorm2x16, Glsl::PackSnorm2x16),
    (Op::PackUnorm2x16, Glsl::PackUnorm2x16),
    (Op::PackSnorm4x8, Glsl::PackSnorm4x8),
    (Op::PackUnorm4x8, Glsl::PackUnorm4x8),
    (Op::UnpackHalf2x16, Glsl::UnpackHalf2x16),
    (Op::UnpackSnorm2x16, Glsl::UnpackSnorm2x16),
    (Op::UnpackUnorm2x16, Glsl::UnpackUnorm2x16),
    (Op::UnpackSnorm4x8, Glsl::UnpackSnorm4x8),
    (Op::UnpackUnorm4x8, Glsl::UnpackUnorm4x8),
    (Op::FLength, Glsl::Length),
    (Op::FDistance, Glsl::Distance),
    (Op::FNormalize, Glsl::Normalize),
    (Op::FCross, Glsl::Cross),
    (Op::FFaceForward, Glsl::FaceForward),
    (Op::FReflect, Glsl::Reflect),
    (Op::FRefract, Glsl::Refract),
    (Op::Determinant, Glsl::Determinant),
    (Op::Inverse, Glsl::MatrixInverse),
    (Op::InterpAtCentroid, Glsl::InterpolateAtCentroid),
    (Op::InterpAtSample, Glsl::InterpolateAtSample),
    (Op::InterpAtOffset, Glsl::InterpolateAtOffset),
];

/// What replaces a row of [`GLSL`] when it matters that a number wins over NaN.
pub(crate) const PRECISE_GLSL: &[(Op, Glsl)] =
    &[(Op::FMin, Glsl::NMin), (Op::FMax, Glsl::NMax), (Op::FClamp, Glsl::NClamp)];

/// An opcode with several rows is written as the first. The IR's transcendental functions have a shader's
/// precision, so they are only the native ones.
pub(crate) const OPENCL: &[(Op, Cl)] = &[
    (Op::IAbs, Cl::s_abs),
    (Op::IMin, Cl::s_min),
    (Op::UMin, Cl::u_min),
    (Op::IMax, Cl::s_max),
    (Op::UMax, Cl::u_max),
    (Op::IClamp, Cl::s_clamp),
    (Op::UClamp, Cl::u_clamp),
    (Op::IMulHigh, Cl::s_mul_hi),
    (Op::UMulHigh, Cl::u_mul_hi),
    (Op::FAbs, Cl::fabs),
    (Op::FCeil, Cl::ceil),
    (Op::FFloor, Cl::floor),
    (Op::FTrunc, Cl::trunc),
    (Op::FRoundEven, Cl::rint),
    (Op::FSqrt, Cl::sqrt),
    (Op::FFma, Cl::fma),
    (Op::FMin, Cl::fmin),
    (Op::FMax, Cl::fmax),
    (Op::FClamp, Cl::fclamp),
    (Op::Ldexp, Cl::ldexp),
    (Op::Degrees, Cl::degrees),
    (Op::Radians, Cl::radians),
    (Op::FStep, Cl::step),
    (Op::FSmoothStep, Cl::smoothstep),
    (Op::FLength, Cl::fast_length),
    (Op::FDistance, Cl::fast_distance),
    (Op::FSin, Cl::native_sin),
    (Op::FCos, Cl::native_cos),
    (Op::FTan, Cl::native_tan),
    (Op::FExp, Cl::native_exp),
    (Op::FExp2, Cl::native_exp2),
    (Op::FLog, Cl::native_log),
    (Op::FLog2, Cl::native_log2),
    (Op::FPow, Cl::native_powr),
    (Op::FRsq, Cl::native_rsqrt),
    (Op::FSqrt, Cl::native_sqrt),
    (Op::FSqrt, Cl::half_sqrt),
    (Op::FRsq, Cl::half_rsqrt),
    (Op::FDiv, Cl::native_divide),
    (Op::FDiv, Cl::half_divide),
    (Op::FMin, Cl::fmin_common),
    (Op::FMax, Cl::fmax_common),
    (Op::FNormalize, Cl::fast_normalize),
];

/// These take a scope first.
pub(crate) const SUBGROUP: &[(Op, Spv)] = &[
    (Op::Elect, Spv::GroupNonUniformElect),
    (Op::VoteAll, Spv::GroupNonUniformAll),
    (Op::VoteAny, Spv::GroupNonUniformAny),
    (Op::VoteIEq, Spv::GroupNonUniformAllEqual),
    (Op::VoteFEq, Spv::GroupNonUniformAllEqual),
    (Op::Ballot, Spv::GroupNonUniformBallot),
    (Op::InverseBallot, Spv::GroupNonUniformInverseBallot),
    (Op::BallotBitExtract, Spv::GroupNonUniformBallotBitExtract),
    (Op::BallotBitCount, Spv::GroupNonUniformBallotBitCount),
    (Op::BallotBitCountInclusive, Spv::GroupNonUniformBallotBitCount),
    (Op::BallotBitCountExclusive, Spv::GroupNonUniformBallotBitCount),
    (Op::BallotFindLsb, Spv::GroupNonUniformBallotFindLSB),
    (Op::BallotFindMsb, Spv::GroupNonUniformBallotFindMSB),
    (Op::Broadcast, Spv::GroupNonUniformBroadcast),
    (Op::BroadcastFirst, Spv::GroupNonUniformBroadcastFirst),
    (Op::Shuffle, Spv::GroupNonUniformShuffle),
    (Op::ShuffleXor, Spv::GroupNonUniformShuffleXor),
    (Op::ShuffleUp, Spv::GroupNonUniformShuffleUp),
    (Op::ShuffleDown, Spv::GroupNonUniformShuffleDown),
    (Op::Rotate, Spv::GroupNonUniformRotateKHR),
    (Op::QuadBroadcast, Spv::GroupNonUniformQuadBroadcast),
    (Op::QuadSwapHorizontal, Spv::GroupNonUniformQuadSwap),
    (Op::QuadSwapVertical, Spv::GroupNonUniformQuadSwap),
    (Op::QuadSwapDiagonal, Spv::GroupNonUniformQuadSwap),
];

/// In the order of SPIR-V's numbers for their directions.
pub(crate) const QUAD_SWAPS: [Op; 3] = [Op::QuadSwapHorizontal, Op::QuadSwapVertical, Op::QuadSwapDiagonal];

/// By the operator of a reduction or a scan.
pub(crate) const REDUCTIONS: &[(Op, Spv)] = &[
    (Op::IAdd, Spv::GroupNonUniformIAdd),
    (Op::FAdd, Spv::GroupNonUniformFAdd),
    (Op::IMul, Spv::GroupNonUniformIMul),
    (Op::FMul, Spv::GroupNonUniformFMul),
    (Op::IMin, Spv::GroupNonUniformSMin),
    (Op::UMin, Spv::GroupNonUniformUMin),
    (Op::FMin, Spv::GroupNonUniformFMin),
    (Op::IMax, Spv::GroupNonUniformSMax),
    (Op::UMax, Spv::GroupNonUniformUMax),
    (Op::FMax, Spv::GroupNonUniformFMax),
    (Op::IAnd, Spv::GroupNonUniformBitwiseAnd),
    (Op::IOr, Spv::GroupNonUniformBitwiseOr),
    (Op::IXor, Spv::GroupNonUniformBitwiseXor),
];

pub(crate) const LOGICAL_REDUCTIONS: &[(Op, Spv)] = &[
    (Op::IAnd, Spv::GroupNonUniformLogicalAnd),
    (Op::IOr, Spv::GroupNonUniformLogicalOr),
    (Op::IXor, Spv::GroupNonUniformLogicalXor),
];

/// By the operator of an atomic update.
pub(crate) const ATOMICS: &[(Op, Spv)] = &[
    (Op::IAdd, Spv::AtomicIAdd),
    (Op::IMin, Spv::AtomicSMin),
    (Op::UMin, Spv::AtomicUMin),
    (Op::IMax, Spv::AtomicSMax),
    (Op::UMax, Spv::AtomicUMax),
    (Op::IAnd, Spv::AtomicAnd),
    (Op::IOr, Spv::AtomicOr),
    (Op::IXor, Spv::AtomicXor),
    (Op::FAdd, Spv::AtomicFAddEXT),
    (Op::FMin, Spv::AtomicFMinEXT),
    (Op::FMax, Spv::AtomicFMaxEXT),
];

fn find<K: PartialEq, T: Copy>(table: &[(K, T)], key: K) -> Option<T> {
    table.iter().find(|row| row.0 == key).map(|row| row.1)
}

/// Reads a table from SPIR-V's side.
pub(crate) fn meaning<K: Copy, T: PartialEq>(table: &[(K, T)], of: T) -> Option<K> {
    table.iter().find(|row| row.1 == of).map(|row| row.0)
}

pub(crate) fn core(op: Op, on_booleans: bool) -> Option<Spv> {
    find(LOGICAL, op).filter(|_| on_booleans).or_else(|| find(CORE, op))
}

pub(crate) fn glsl(op: Op, is_precise: bool) -> Option<Glsl> {
    find(PRECISE_GLSL, op).filter(|_| is_precise).or_else(|| find(GLSL, op))
}

pub(crate) fn opencl(op: Op) -> Option<Cl> {
    find(OPENCL, op).filter(|_| core(op, false).is_none())
}

pub(crate) fn subgroup(op: Op) -> Option<Spv> {
    find(SUBGROUP, op)
}

pub(crate) fn reduction(operator: Op, on_booleans: bool) -> Option<Spv> {
    find(if on_booleans { LOGICAL_REDUCTIONS } else { REDUCTIONS }, operator)
}

pub(crate) fn atomic_update(operator: Op) -> Option<Spv> {
    find(ATOMICS, operator)
}

/// A storage class that two spaces share is read as the first.
pub(crate) const SPACES: &[(Space, StorageClass)] = &[
    (Space::Function, StorageClass::Function),
    (Space::Private, StorageClass::Private),
    (Space::Input, StorageClass::Input),
    (Space::Output, StorageClass::Output),
    (Space::Uniform, StorageClass::Uniform),
    (Space::Storage, StorageClass::StorageBuffer),
    (Space::PushConstant, StorageClass::PushConstant),
    (Space::Shared, StorageClass::Workgroup),
    (Space::Handle, StorageClass::UniformConstant),
    (Space::TileImage, StorageClass::TileImageEXT),
    (Space::TileAttachment, StorageClass::TileAttachmentQCOM),
    (Space::Counter, StorageClass::AtomicCounter),
    (Space::Texel, StorageClass::Image),
    (Space::Physical, StorageClass::PhysicalStorageBuffer),
    (Space::TaskPayload, StorageClass::TaskPayloadWorkgroupEXT),
    (Space::RayPayload, StorageClass::RayPayloadKHR),
    (Space::IncomingRayPayload, StorageClass::IncomingRayPayloadKHR),
    (Space::HitAttribute, StorageClass::HitAttributeKHR),
    (Space::HitObjectAttribute, StorageClass::HitObjectAttributeNV),
    (Space::CallableData, StorageClass::CallableDataKHR),
    (Space::IncomingCallableData, StorageClass::IncomingCallableDataKHR),
    (Space::ShaderRecord, StorageClass::ShaderRecordBufferKHR),
    (Space::Global, StorageClass::CrossWorkgroup),
    (Space::Constant, StorageClass::UniformConstant),
    (Space::Generic, StorageClass::Generic),
];

pub(crate) const DIMS: &[(Dim, spirv::Dim)] = &[
    (Dim::D1, spirv::Dim::Dim1D),
    (Dim::D2, spirv::Dim::Dim2D),
    (Dim::D3, spirv::Dim::Dim3D),
    (Dim::Cube, spirv::Dim::DimCube),
    (Dim::Rect, spirv::Dim::DimRect),
    (Dim::Buffer, spirv::Dim::DimBuffer),
    (Dim::Subpass, spirv::Dim::DimSubpassData),
];

/// A stage that has two models is written as the first.
pub(crate) const STAGES: &[(Stage, ExecutionModel)] = &[
    (Stage::Vertex, ExecutionModel::Vertex),
    (Stage::TessControl, ExecutionModel::TessellationControl),
    (Stage::TessEvaluation, ExecutionModel::TessellationEvaluation),
    (Stage::Geometry, ExecutionModel::Geometry),
    (Stage::Fragment, ExecutionModel::Fragment),
    (Stage::Compute, ExecutionModel::GLCompute),
    (Stage::Task, ExecutionModel::TaskEXT),
    (Stage::Mesh, ExecutionModel::MeshEXT),
    (Stage::RayGeneration, ExecutionModel::RayGenerationKHR),
    (Stage::Intersection, ExecutionModel::IntersectionKHR),
    (Stage::AnyHit, ExecutionModel::AnyHitKHR),
    (Stage::ClosestHit, ExecutionModel::ClosestHitKHR),
    (Stage::Miss, ExecutionModel::MissKHR),
    (Stage::Callable, ExecutionModel::CallableKHR),
    (Stage::Kernel, ExecutionModel::Kernel),
    (Stage::Task, ExecutionModel::TaskNV),
    (Stage::Mesh, ExecutionModel::MeshNV),
];

pub(crate) fn storage_class(space: Space) -> StorageClass {
    find(SPACES, space).expect("every space has a row")
}

pub(crate) fn dim(dim: Dim) -> spirv::Dim {
    find(DIMS, dim).expect("every dimension has a row")
}

pub(crate) fn execution_model(module: &Module, stage: Stage) -> ExecutionModel {
    match (stage, module.capabilities.contains(&Capability::MeshShadingNV)) {
        (Stage::Task, true) => ExecutionModel::TaskNV,
        (Stage::Mesh, true) => ExecutionModel::MeshNV,
        _ => find(STAGES, stage).expect("every stage has a row"),
    }
}

/// The `FPEncoding` of a minifloat. The microscaling ones are newer than the grammar.
pub(crate) fn encoding(format: lanescope_ir::Minifloat) -> u32 {
    use lanescope_ir::Minifloat;
    use rspirv::spirv::FPEncoding;
    match format {
        Minifloat::Bf16 => FPEncoding::BFloat16KHR as u32,
        Minifloat::E4M3 => FPEncoding::Float8E4M3EXT as u32,
        Minifloat::E5M2 => FPEncoding::Float8E5M2EXT as u32,
        Minifloat::E2M3 => 4223,
        Minifloat::E3M2 => 4224,
        Minifloat::E2M1 => 4225,
        Minifloat::Ue8m0 => 4226,
        Minifloat::MxInt8 => 4227,
    }
}

/// The minifloat that has an `FPEncoding`.
pub(crate) fn minifloat(number: u32) -> Option<lanescope_ir::Minifloat> {
    lanescope_ir::Minifloat::ALL.into_iter().find(|&format| encoding(format) == number)
}

/// What SPIR-V says of a pointer to a buffer in a heap, and the IR of the view that the buffer is in.
pub(crate) const BUFFER_QUALIFIERS: [rspirv::spirv::Decoration; 4] = {
    use rspirv::spirv::Decoration::*;
    [Coherent, Volatile, NonReadable, NonWritable]
};
