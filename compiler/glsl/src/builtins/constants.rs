//! The built-in constants. A device's limits are unknown at compile time, so these are the values
//! that the reference compiler assumes, and a shader means the same under both.

use lanescope_ir::{Constant, Scalar, Type};

use crate::dialect::Dialect;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, since, with};

pub(crate) const MAX_PATCH_VERTICES: u32 = 32;

/// The one that a shader may give a value, which then becomes an execution mode.
pub(crate) const ENABLE_MICROMAPS: &str = "gl_EnableOpacityMicromapEXT";

const DESKTOP: Gate = since(110, NEVER);
const LEGACY: Gate = DESKTOP.opengl();
const CULL: Gate = since(450, NEVER).or(&[ARB_cull_distance, EXT_clip_cull_distance]);
const GEOMETRY: Gate = since(150, 310);
const TESSELLATION: Gate = since(150, 310);
const IMAGES: Gate = since(130, 310);
const COUNTERS: Gate = since(420, 310);
const COMPUTE: Gate = since(420, 310).or(&[ARB_compute_shader]);
const SHADING_RATE: Gate = with(&[EXT_fragment_shading_rate]);
const SCOPES: Gate =
    with(&[KHR_memory_scope_semantics, KHR_cooperative_matrix, NV_cooperative_matrix, EXT_ray_tracing]);
const MATRICES: Gate = with(&[KHR_cooperative_matrix]);
const TENSORS: Gate = with(&[NV_cooperative_matrix2]);
const VECTORS: Gate = with(&[NV_cooperative_vector, EXT_long_vector]);
const MESH_NV: Gate = with(&[NV_mesh_shader]);
const RAYS: Gate = with(&[EXT_ray_tracing, EXT_ray_query, NV_ray_tracing]);
const CULLING: Gate = RAYS.or(&[EXT_ray_flags_primitive_culling, EXT_ray_tracing, EXT_ray_query]);
const QUERIES: Gate = with(&[EXT_ray_query]);

pub(crate) static ALL: &[(&str, &[i32], Gate)] = &[
    ("gl_MaxVertexAttribs", &[64], ALWAYS),
    ("gl_MaxVertexTextureImageUnits", &[32], ALWAYS),
    ("gl_MaxCombinedTextureImageUnits", &[80], ALWAYS),
    ("gl_MaxTextureImageUnits", &[32], ALWAYS),
    ("gl_MaxDrawBuffers", &[32], ALWAYS),
    ("gl_MaxVertexUniformVectors", &[128], since(410, 100)),
    ("gl_MaxFragmentUniformVectors", &[16], since(410, 100)),
    ("gl_MaxVaryingVectors", &[8], since(410, 100).until(NEVER, 300)),
    ("gl_MaxVertexUniformComponents", &[4096], DESKTOP),
    ("gl_MaxFragmentUniformComponents", &[4096], DESKTOP),
    ("gl_MaxVaryingFloats", &[64], DESKTOP),
    ("gl_MaxLights", &[32], LEGACY),
    ("gl_MaxClipPlanes", &[6], LEGACY),
    ("gl_MaxTextureUnits", &[32], LEGACY),
    ("gl_MaxTextureCoords", &[32], LEGACY),
    ("gl_MaxVaryingComponents", &[60], since(130, NEVER)),
    ("gl_MaxVertexOutputVectors", &[16], since(NEVER, 300)),
    ("gl_MaxFragmentInputVectors", &[15], since(NEVER, 300)),
    ("gl_MinProgramTexelOffset", &[-8], since(130, 300)),
    ("gl_MaxProgramTexelOffset", &[7], since(130, 300)),
    ("gl_MaxClipDistances", &[8], since(130, NEVER).or(&[EXT_clip_cull_distance])),
    ("gl_MaxCullDistances", &[8], CULL),
    ("gl_MaxCombinedClipAndCullDistances", &[8], CULL),
    ("gl_MaxVertexOutputComponents", &[64], since(150, NEVER)),
    ("gl_MaxFragmentInputComponents", &[128], since(150, NEVER)),
    ("gl_MaxGeometryVaryingComponents", &[64], since(150, NEVER)),
    ("gl_MaxGeometryInputComponents", &[64], GEOMETRY),
    ("gl_MaxGeometryOutputComponents", &[128], GEOMETRY),
    ("gl_MaxGeometryTextureImageUnits", &[16], GEOMETRY),
    ("gl_MaxGeometryOutputVertices", &[256], GEOMETRY),
    ("gl_MaxGeometryTotalOutputComponents", &[1024], GEOMETRY),
    ("gl_MaxGeometryUniformComponents", &[1024], GEOMETRY),
    ("gl_MaxTessControlInputComponents", &[128], TESSELLATION),
    ("gl_MaxTessControlOutputComponents", &[128], TESSELLATION),
    ("gl_MaxTessControlTextureImageUnits", &[16], TESSELLATION),
    ("gl_MaxTessControlUniformComponents", &[1024], TESSELLATION),
    ("gl_MaxTessControlTotalOutputComponents", &[4096], TESSELLATION),
    ("gl_MaxTessEvaluationInputComponents", &[128], TESSELLATION),
    ("gl_MaxTessEvaluationOutputComponents", &[128], TESSELLATION),
    ("gl_MaxTessEvaluationTextureImageUnits", &[16], TESSELLATION),
    ("gl_MaxTessEvaluationUniformComponents", &[1024], TESSELLATION),
    ("gl_MaxTessPatchComponents", &[120], TESSELLATION),
    ("gl_MaxTessGenLevel", &[64], TESSELLATION),
    ("gl_MaxPatchVertices", &[MAX_PATCH_VERTICES as i32], TESSELLATION),
    ("gl_MaxViewports", &[16], since(410, NEVER).or(&[ARB_viewport_array])),
    ("gl_MaxImageUnits", &[8], IMAGES),
    ("gl_MaxCombinedShaderOutputResources", &[8], IMAGES),
    ("gl_MaxCombinedImageUnitsAndFragmentOutputs", &[8], IMAGES),
    ("gl_MaxImageSamples", &[0], IMAGES),
    ("gl_MaxVertexImageUniforms", &[0], IMAGES),
    ("gl_MaxTessControlImageUniforms", &[0], IMAGES),
    ("gl_MaxTessEvaluationImageUniforms", &[0], IMAGES),
    ("gl_MaxGeometryImageUniforms", &[0], IMAGES),
    ("gl_MaxFragmentImageUniforms", &[8], IMAGES),
    ("gl_MaxCombinedImageUniforms", &[8], IMAGES),
    ("gl_MaxVertexAtomicCounters", &[0], COUNTERS),
    ("gl_MaxTessControlAtomicCounters", &[0], COUNTERS),
    ("gl_MaxTessEvaluationAtomicCounters", &[0], COUNTERS),
    ("gl_MaxGeometryAtomicCounters", &[0], COUNTERS),
    ("gl_MaxFragmentAtomicCounters", &[8], COUNTERS),
    ("gl_MaxCombinedAtomicCounters", &[8], COUNTERS),
    ("gl_MaxAtomicCounterBindings", &[1], COUNTERS),
    ("gl_MaxVertexAtomicCounterBuffers", &[0], COUNTERS),
    ("gl_MaxTessControlAtomicCounterBuffers", &[0], COUNTERS),
    ("gl_MaxTessEvaluationAtomicCounterBuffers", &[0], COUNTERS),
    ("gl_MaxGeometryAtomicCounterBuffers", &[0], COUNTERS),
    ("gl_MaxFragmentAtomicCounterBuffers", &[1], COUNTERS),
    ("gl_MaxCombinedAtomicCounterBuffers", &[1], COUNTERS),
    ("gl_MaxAtomicCounterBufferSize", &[16384], COUNTERS),
    ("gl_MaxComputeWorkGroupCount", &[65535, 65535, 65535], COMPUTE),
    ("gl_MaxComputeWorkGroupSize", &[1024, 1024, 64], COMPUTE),
    ("gl_MaxComputeUniformComponents", &[1024], COMPUTE),
    ("gl_MaxComputeTextureImageUnits", &[16], COMPUTE),
    ("gl_MaxComputeImageUniforms", &[8], COMPUTE),
    ("gl_MaxComputeAtomicCounters", &[8], COMPUTE),
    ("gl_MaxComputeAtomicCounterBuffers", &[1], COMPUTE),
    ("gl_MaxTransformFeedbackBuffers", &[4], since(430, NEVER).or(&[ARB_enhanced_layouts])),
    ("gl_MaxTransformFeedbackInterleavedComponents", &[64], since(430, NEVER).or(&[ARB_enhanced_layouts])),
    ("gl_MaxSamples", &[4], since(450, 320).or(&[OES_sample_variables])),
    ("gl_ShadingRateFlag2VerticalPixelsEXT", &[1], SHADING_RATE),
    ("gl_ShadingRateFlag4VerticalPixelsEXT", &[2], SHADING_RATE),
    ("gl_ShadingRateFlag2HorizontalPixelsEXT", &[4], SHADING_RATE),
    ("gl_ShadingRateFlag4HorizontalPixelsEXT", &[8], SHADING_RATE),
    ("gl_ScopeDevice", &[1], SCOPES),
    ("gl_ScopeWorkgroup", &[2], SCOPES),
    ("gl_ScopeSubgroup", &[3], SCOPES),
    ("gl_ScopeInvocation", &[4], SCOPES),
    ("gl_ScopeQueueFamily", &[5], SCOPES),
    ("gl_ScopeShaderCallEXT", &[6], SCOPES),
    ("gl_SemanticsRelaxed", &[0], SCOPES),
    ("gl_SemanticsAcquire", &[0x2], SCOPES),
    ("gl_SemanticsRelease", &[0x4], SCOPES),
    ("gl_SemanticsAcquireRelease", &[0x8], SCOPES),
    ("gl_SemanticsMakeAvailable", &[0x2000], SCOPES),
    ("gl_SemanticsMakeVisible", &[0x4000], SCOPES),
    ("gl_SemanticsVolatile", &[0x8000], SCOPES),
    ("gl_StorageSemanticsNone", &[0], SCOPES),
    ("gl_StorageSemanticsBuffer", &[0x40], SCOPES),
    ("gl_StorageSemanticsShared", &[0x100], SCOPES),
    ("gl_StorageSemanticsImage", &[0x800], SCOPES),
    ("gl_StorageSemanticsOutput", &[0x1000], SCOPES),
    ("gl_MatrixUseA", &[0], MATRICES),
    ("gl_MatrixUseB", &[1], MATRICES),
    ("gl_MatrixUseAccumulator", &[2], MATRICES),
    ("gl_MatrixOperandsSaturatingAccumulation", &[0x10], MATRICES),
    ("gl_CooperativeMatrixLayoutRowMajor", &[0], MATRICES),
    ("gl_CooperativeMatrixLayoutColumnMajor", &[1], MATRICES),
    ("gl_CooperativeMatrixLayoutRowBlockedInterleavedARM", &[4202], MATRICES),
    ("gl_CooperativeMatrixLayoutColumnBlockedInterleavedARM", &[4203], MATRICES),
    ("gl_CooperativeMatrixClampModeUndefinedNV", &[0], TENSORS),
    ("gl_CooperativeMatrixClampModeConstantNV", &[1], TENSORS),
    ("gl_CooperativeMatrixClampModeClampToEdgeNV", &[2], TENSORS),
    ("gl_CooperativeMatrixClampModeRepeatNV", &[3], TENSORS),
    ("gl_CooperativeMatrixClampModeMirrorRepeatNV", &[4], TENSORS),
    ("gl_CooperativeMatrixReduceRowNV", &[1], TENSORS),
    ("gl_CooperativeMatrixReduceColumnNV", &[2], TENSORS),
    ("gl_CooperativeMatrixReduceRowAndColumnNV", &[3], TENSORS),
    ("gl_CooperativeMatrixReduce2x2NV", &[4], TENSORS),
    ("gl_ComponentTypeFloat16NV", &[0], VECTORS),
    ("gl_ComponentTypeFloat32NV", &[1], VECTORS),
    ("gl_ComponentTypeFloat64NV", &[2], VECTORS),
    ("gl_ComponentTypeSignedInt8NV", &[3], VECTORS),
    ("gl_ComponentTypeSignedInt16NV", &[4], VECTORS),
    ("gl_ComponentTypeSignedInt32NV", &[5], VECTORS),
    ("gl_ComponentTypeSignedInt64NV", &[6], VECTORS),
    ("gl_ComponentTypeUnsignedInt8NV", &[7], VECTORS),
    ("gl_ComponentTypeUnsignedInt16NV", &[8], VECTORS),
    ("gl_ComponentTypeUnsignedInt32NV", &[9], VECTORS),
    ("gl_ComponentTypeUnsignedInt64NV", &[10], VECTORS),
    ("gl_ComponentTypeSignedInt8PackedNV", &[1_000_491_000], VECTORS),
    ("gl_ComponentTypeUnsignedInt8PackedNV", &[1_000_491_001], VECTORS),
    ("gl_ComponentTypeFloatE4M3NV", &[1_000_491_002], VECTORS),
    ("gl_ComponentTypeFloatE5M2NV", &[1_000_491_003], VECTORS),
    ("gl_CooperativeVectorMatrixLayoutRowMajorNV", &[0], VECTORS),
    ("gl_CooperativeVectorMatrixLayoutColumnMajorNV", &[1], VECTORS),
    ("gl_CooperativeVectorMatrixLayoutInferencingOptimalNV", &[2], VECTORS),
    ("gl_CooperativeVectorMatrixLayoutTrainingOptimalNV", &[3], VECTORS),
    ("gl_ClusterIDNoneNV", &[-1], with(&[NV_cluster_acceleration_structure])),
    ("gl_MaxDualSourceDrawBuffersEXT", &[1], with(&[EXT_blend_func_extended])),
    ("gl_SIMDGroupSizeAMD", &[64], with(&[AMD_gcn_shader])),
    ("gl_MaxMeshOutputVerticesNV", &[256], MESH_NV),
    ("gl_MaxMeshOutputPrimitivesNV", &[512], MESH_NV),
    ("gl_MaxMeshViewCountNV", &[4], MESH_NV),
    ("gl_MaxMeshWorkGroupSizeNV", &[32, 1, 1], MESH_NV),
    ("gl_MaxTaskWorkGroupSizeNV", &[32, 1, 1], MESH_NV),
];

static UNSIGNED: &[(&str, u32, Gate)] = &[
    ("gl_RayFlagsNoneEXT", 0, RAYS),
    ("gl_RayFlagsOpaqueEXT", 1, RAYS),
    ("gl_RayFlagsNoOpaqueEXT", 2, RAYS),
    ("gl_RayFlagsTerminateOnFirstHitEXT", 4, RAYS),
    ("gl_RayFlagsSkipClosestHitShaderEXT", 8, RAYS),
    ("gl_RayFlagsCullBackFacingTrianglesEXT", 16, RAYS),
    ("gl_RayFlagsCullFrontFacingTrianglesEXT", 32, RAYS),
    ("gl_RayFlagsCullOpaqueEXT", 64, RAYS),
    ("gl_RayFlagsCullNoOpaqueEXT", 128, RAYS),
    ("gl_HitKindFrontFacingTriangleEXT", 254, RAYS),
    ("gl_HitKindBackFacingTriangleEXT", 255, RAYS),
    ("gl_RayFlagsSkipTrianglesEXT", 256, CULLING),
    ("gl_RayFlagsSkipAABBEXT", 512, CULLING),
    ("gl_RayFlagsForceOpacityMicromap2StateEXT", 1024, with(&[EXT_opacity_micromap])),
    ("gl_TensorOperandsNonTemporalARM", 1, with(&[ARM_tensors])),
    ("gl_TensorOperandsOutOfBoundsValueARM", 2, with(&[ARM_tensors])),
    ("gl_RayQueryCandidateIntersectionEXT", 0, QUERIES),
    ("gl_RayQueryCommittedIntersectionEXT", 1, QUERIES),
    ("gl_RayQueryCommittedIntersectionNoneEXT", 0, QUERIES),
    ("gl_RayQueryCommittedIntersectionTriangleEXT", 1, QUERIES),
    ("gl_RayQueryCommittedIntersectionGeneratedEXT", 2, QUERIES),
    ("gl_RayQueryCandidateIntersectionTriangleEXT", 0, QUERIES),
    ("gl_RayQueryCandidateIntersectionAABBEXT", 1, QUERIES),
];

/// A constant's type and value, and the dialects that have it.
pub(crate) fn find(name: &str, dialect: &Dialect) -> Option<(Type, Constant, Gate)> {
    if let Some(&(_, value, gate)) =
        UNSIGNED.iter().find(|row| row.0 == name || super::is_older_spelling(name, row.0, dialect))
    {
        return Some((Type::I32, Constant::i32(value), gate));
    }
    if name == ENABLE_MICROMAPS {
        return Some((Type::BOOL, Constant::bool(false), with(&[EXT_opacity_micromap_ray_query_mode])));
    }
    let (_, components, gate) = ALL.iter().find(|row| row.0 == name)?;
    let ty = Type::vector(Scalar::S32, components.len() as u8);
    let value = Constant::from_components(&ty, components.iter().map(|&component| component as u64));
    Some((ty, value, *gate))
}

/// One component of a constant that is known to exist.
pub(crate) fn limit(name: &str, component: usize) -> u32 {
    ALL.iter().find(|row| row.0 == name).map(|row| row.1[component] as u32).expect("the table has this limit")
}
