//! The functions on hit objects, and NVIDIA's older ones. `signature.rs` explains the notation.

use rspirv::spirv::Op as Spv;

use super::rays::{CLUSTERS, SPHERES, act, fill, get};
use super::signature::function_table;
use crate::emit::builtins::Lowering::{self, Spirv, Typed};
use crate::emit::builtins::TypedExpansion;
use crate::emit::spirv::{ACTS_TOGETHER, instruction};
use crate::extension::Extension::*;
use crate::gate::{Gate, Stages, with};

const HITS: Gate = with(&[EXT_shader_invocation_reorder]).only(Stages::TRACING);
const REORDERING: Gate = HITS.only(Stages::RAY_GENERATION);
const HITS_NV: Gate = with(&[NV_shader_invocation_reorder]).only(Stages::TRACING);
const REORDERING_NV: Gate = HITS_NV.only(Stages::RAY_GENERATION);

const fn together(opcode: Spv) -> Lowering {
    Spirv(instruction(opcode, ACTS_TOGETHER))
}

/// GLSL has a hint and its width before the payload, and SPIR-V after it.
const fn hinted<const OPCODE: u32>() -> Lowering {
    Typed(TypedExpansion(|b, args, result| {
        let mut reordered = args.to_vec();
        reordered[args.len() - 3..].rotate_right(1);
        instruction(Spv::from_u32(OPCODE)?, ACTS_TOGETHER).emit(b, &reordered, result)
    }))
}

function_table! {
    "hitObjectTraceRayEXT" "Traces a ray, and keeps its hit without running a shader for it." {
        VOID(HIT, SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, PAYLOAD) if HITS => act(Spv::HitObjectTraceRayEXT);
    }
    "hitObjectTraceRayMotionEXT" "`hitObjectTraceRayEXT` at a given time." {
        VOID(HIT, SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT, PAYLOAD) if HITS => act(Spv::HitObjectTraceRayMotionEXT);
    }
    "hitObjectRecordEmptyEXT" "Makes it neither a hit nor a miss." { VOID(HIT) if HITS => act(Spv::HitObjectRecordEmptyEXT); }
    "hitObjectExecuteShaderEXT" "Runs its hit or miss shader." { VOID(HIT, PAYLOAD) if HITS => act(Spv::HitObjectExecuteShaderEXT); }
    "hitObjectGetAttributesEXT" "Copies its attributes to the variable at a location." { VOID(HIT, ATTRIBUTES) if HITS => act(Spv::HitObjectGetAttributesEXT); }
    "hitObjectIsEmptyEXT" "Whether it is neither a hit nor a miss." { BOOL(HIT) if HITS => get(Spv::HitObjectIsEmptyEXT); }
    "hitObjectIsMissEXT" "Whether it is a miss." { BOOL(HIT) if HITS => get(Spv::HitObjectIsMissEXT); }
    "hitObjectIsHitEXT" "Whether it is a hit." { BOOL(HIT) if HITS => get(Spv::HitObjectIsHitEXT); }
    "hitObjectGetRayTMinEXT" "Where along the ray hits start to count." { FLOAT(HIT) if HITS => get(Spv::HitObjectGetRayTMinEXT); }
    "hitObjectGetRayTMaxEXT" "How far along the ray the hit is." { FLOAT(HIT) if HITS => get(Spv::HitObjectGetRayTMaxEXT); }
    "hitObjectGetWorldRayOriginEXT" "Where the ray starts." { VEC3(HIT) if HITS => get(Spv::HitObjectGetWorldRayOriginEXT); }
    "hitObjectGetWorldRayDirectionEXT" "The ray's direction." { VEC3(HIT) if HITS => get(Spv::HitObjectGetWorldRayDirectionEXT); }
    "hitObjectGetObjectRayOriginEXT" "Where the ray starts in object space." { VEC3(HIT) if HITS => get(Spv::HitObjectGetObjectRayOriginEXT); }
    "hitObjectGetObjectRayDirectionEXT" "The ray's direction in object space." { VEC3(HIT) if HITS => get(Spv::HitObjectGetObjectRayDirectionEXT); }
    "hitObjectGetWorldToObjectEXT" "The inverse of the instance's transform." { "mat4x3"(HIT) if HITS => get(Spv::HitObjectGetWorldToObjectEXT); }
    "hitObjectGetObjectToWorldEXT" "The instance's transform." { "mat4x3"(HIT) if HITS => get(Spv::HitObjectGetObjectToWorldEXT); }
    "hitObjectGetInstanceCustomIndexEXT" "The index that the application gave the instance." { INT(HIT) if HITS => get(Spv::HitObjectGetInstanceCustomIndexEXT); }
    "hitObjectGetInstanceIdEXT" "The instance's index." { INT(HIT) if HITS => get(Spv::HitObjectGetInstanceIdEXT); }
    "hitObjectGetGeometryIndexEXT" "The geometry's index." { INT(HIT) if HITS => get(Spv::HitObjectGetGeometryIndexEXT); }
    "hitObjectGetPrimitiveIndexEXT" "The primitive's index." { INT(HIT) if HITS => get(Spv::HitObjectGetPrimitiveIndexEXT); }
    "hitObjectGetHitKindEXT" "What kind of hit it is." { UINT(HIT) if HITS => get(Spv::HitObjectGetHitKindEXT); }
    "hitObjectGetCurrentTimeEXT" "The ray's time." { FLOAT(HIT) if HITS => get(Spv::HitObjectGetCurrentTimeEXT); }
    "hitObjectGetShaderBindingTableRecordIndexEXT" "Its index in the binding table." { UINT(HIT) if HITS => get(Spv::HitObjectGetShaderBindingTableRecordIndexEXT); }
    "hitObjectGetShaderRecordBufferHandleEXT" "The address of its shader record." { UVEC2(HIT) if HITS => get(Spv::HitObjectGetShaderRecordBufferHandleEXT); }
    "reorderThreadEXT" "Lets the device regroup invocations by their hits, or by a hint." {
        VOID(UINT, UINT) if REORDERING => together(Spv::ReorderThreadWithHintEXT);
        VOID(HIT) if REORDERING => together(Spv::ReorderThreadWithHitObjectEXT);
        VOID(HIT, UINT, UINT) if REORDERING => together(Spv::ReorderThreadWithHitObjectEXT);
    }
    "hitObjectRecordMissEXT" "Makes a miss." {
        VOID(HIT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT) if HITS => act(Spv::HitObjectRecordMissEXT);
    }
    "hitObjectRecordMissMotionEXT" "`hitObjectRecordMissEXT` at a given time." {
        VOID(HIT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT) if HITS => act(Spv::HitObjectRecordMissMotionEXT);
    }
    "hitObjectRecordFromQueryEXT" "Makes it the hit that a query has taken." {
        VOID(HIT, QUERY, UINT, ATTRIBUTES) if HITS => act(Spv::HitObjectRecordFromQueryEXT);
        VOID(HIT, QUERY, UINT, ATTRIBUTES, UINT) if HITS => act(Spv::HitObjectRecordFromQueryEXT);
    }
    "hitObjectGetRayFlagsEXT" "The ray's flags." { UINT(HIT) if HITS => get(Spv::HitObjectGetRayFlagsEXT); }
    "hitObjectSetShaderBindingTableRecordIndexEXT" "Gives it another index in the binding table." {
        VOID(HIT, UINT) if HITS => act(Spv::HitObjectSetShaderBindingTableRecordIndexEXT);
    }
    "hitObjectGetIntersectionTriangleVertexPositionsEXT" "Stores the triangle's vertices." {
        VOID(HIT, [Out "vec3[3]"]) if HITS => fill(Spv::HitObjectGetIntersectionTriangleVertexPositionsEXT);
    }
    "hitObjectReorderExecuteEXT" "Reorders the invocations, and then runs its hit or miss shader." {
        VOID(HIT, PAYLOAD) if REORDERING => together(Spv::HitObjectReorderExecuteShaderEXT);
        VOID(HIT, UINT, UINT, PAYLOAD) if REORDERING => hinted::<{ Spv::HitObjectReorderExecuteShaderEXT as u32 }>();
    }
    "hitObjectTraceReorderExecuteEXT" "Traces a ray, reorders the invocations, and runs the shader." {
        VOID(HIT, SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, PAYLOAD) if REORDERING => together(Spv::HitObjectTraceReorderExecuteEXT);
        VOID(HIT, SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, UINT, UINT, PAYLOAD) if REORDERING
            => hinted::<{ Spv::HitObjectTraceReorderExecuteEXT as u32 }>();
    }
    "hitObjectTraceMotionReorderExecuteEXT" "`hitObjectTraceReorderExecuteEXT` at a given time." {
        VOID(HIT, SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT, PAYLOAD) if REORDERING => together(Spv::HitObjectTraceMotionReorderExecuteEXT);
        VOID(HIT, SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT, UINT, UINT, PAYLOAD) if REORDERING
            => hinted::<{ Spv::HitObjectTraceMotionReorderExecuteEXT as u32 }>();
    }

    "hitObjectTraceRayNV" "Traces a ray, and keeps its hit without running a shader for it." {
        VOID(HIT_NV, SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, PAYLOAD) if HITS_NV => act(Spv::HitObjectTraceRayNV);
    }
    "hitObjectTraceRayMotionNV" "`hitObjectTraceRayNV` at a given time." {
        VOID(HIT_NV, SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT, PAYLOAD) if HITS_NV => act(Spv::HitObjectTraceRayMotionNV);
    }
    "hitObjectRecordHitNV" "Makes a hit from its parts." {
        VOID(HIT_NV, SCENE, INT, INT, INT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, ATTRIBUTES) if HITS_NV => act(Spv::HitObjectRecordHitNV);
    }
    "hitObjectRecordHitMotionNV" "`hitObjectRecordHitNV` at a given time." {
        VOID(HIT_NV, SCENE, INT, INT, INT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT, ATTRIBUTES) if HITS_NV => act(Spv::HitObjectRecordHitMotionNV);
    }
    "hitObjectRecordHitWithIndexNV" "Makes a hit, given its index in the binding table." {
        VOID(HIT_NV, SCENE, INT, INT, INT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, ATTRIBUTES) if HITS_NV => act(Spv::HitObjectRecordHitWithIndexNV);
    }
    "hitObjectRecordHitWithIndexMotionNV" "`hitObjectRecordHitWithIndexNV` at a given time." {
        VOID(HIT_NV, SCENE, INT, INT, INT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT, ATTRIBUTES) if HITS_NV => act(Spv::HitObjectRecordHitWithIndexMotionNV);
    }
    "hitObjectRecordMissNV" "Makes a miss." {
        VOID(HIT_NV, UINT, VEC3, FLOAT, VEC3, FLOAT) if HITS_NV => act(Spv::HitObjectRecordMissNV);
    }
    "hitObjectRecordMissMotionNV" "`hitObjectRecordMissNV` at a given time." {
        VOID(HIT_NV, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT) if HITS_NV => act(Spv::HitObjectRecordMissMotionNV);
    }
    "hitObjectRecordEmptyNV" "Makes it neither a hit nor a miss." { VOID(HIT_NV) if HITS_NV => act(Spv::HitObjectRecordEmptyNV); }
    "hitObjectExecuteShaderNV" "Runs its hit or miss shader." { VOID(HIT_NV, PAYLOAD) if HITS_NV => act(Spv::HitObjectExecuteShaderNV); }
    "hitObjectGetAttributesNV" "Copies its attributes to the variable at a location." { VOID(HIT_NV, ATTRIBUTES) if HITS_NV => act(Spv::HitObjectGetAttributesNV); }
    "hitObjectIsEmptyNV" "Whether it is neither a hit nor a miss." { BOOL(HIT_NV) if HITS_NV => get(Spv::HitObjectIsEmptyNV); }
    "hitObjectIsMissNV" "Whether it is a miss." { BOOL(HIT_NV) if HITS_NV => get(Spv::HitObjectIsMissNV); }
    "hitObjectIsHitNV" "Whether it is a hit." { BOOL(HIT_NV) if HITS_NV => get(Spv::HitObjectIsHitNV); }
    "hitObjectGetRayTMinNV" "Where along the ray hits start to count." { FLOAT(HIT_NV) if HITS_NV => get(Spv::HitObjectGetRayTMinNV); }
    "hitObjectGetRayTMaxNV" "How far along the ray the hit is." { FLOAT(HIT_NV) if HITS_NV => get(Spv::HitObjectGetRayTMaxNV); }
    "hitObjectGetWorldRayOriginNV" "Where the ray starts." { VEC3(HIT_NV) if HITS_NV => get(Spv::HitObjectGetWorldRayOriginNV); }
    "hitObjectGetWorldRayDirectionNV" "The ray's direction." { VEC3(HIT_NV) if HITS_NV => get(Spv::HitObjectGetWorldRayDirectionNV); }
    "hitObjectGetObjectRayOriginNV" "Where the ray starts in object space." { VEC3(HIT_NV) if HITS_NV => get(Spv::HitObjectGetObjectRayOriginNV); }
    "hitObjectGetObjectRayDirectionNV" "The ray's direction in object space." { VEC3(HIT_NV) if HITS_NV => get(Spv::HitObjectGetObjectRayDirectionNV); }
    "hitObjectGetWorldToObjectNV" "The inverse of the instance's transform." { "mat4x3"(HIT_NV) if HITS_NV => get(Spv::HitObjectGetWorldToObjectNV); }
    "hitObjectGetObjectToWorldNV" "The instance's transform." { "mat4x3"(HIT_NV) if HITS_NV => get(Spv::HitObjectGetObjectToWorldNV); }
    "hitObjectGetInstanceCustomIndexNV" "The index that the application gave the instance." { INT(HIT_NV) if HITS_NV => get(Spv::HitObjectGetInstanceCustomIndexNV); }
    "hitObjectGetInstanceIdNV" "The instance's index." { INT(HIT_NV) if HITS_NV => get(Spv::HitObjectGetInstanceIdNV); }
    "hitObjectGetGeometryIndexNV" "The geometry's index." { INT(HIT_NV) if HITS_NV => get(Spv::HitObjectGetGeometryIndexNV); }
    "hitObjectGetPrimitiveIndexNV" "The primitive's index." { INT(HIT_NV) if HITS_NV => get(Spv::HitObjectGetPrimitiveIndexNV); }
    "hitObjectGetHitKindNV" "What kind of hit it is." { UINT(HIT_NV) if HITS_NV => get(Spv::HitObjectGetHitKindNV); }
    "hitObjectGetCurrentTimeNV" "The ray's time." { FLOAT(HIT_NV) if HITS_NV => get(Spv::HitObjectGetCurrentTimeNV); }
    "hitObjectGetShaderBindingTableRecordIndexNV" "Its index in the binding table." { UINT(HIT_NV) if HITS_NV => get(Spv::HitObjectGetShaderBindingTableRecordIndexNV); }
    "hitObjectGetShaderRecordBufferHandleNV" "The address of its shader record." { UVEC2(HIT_NV) if HITS_NV => get(Spv::HitObjectGetShaderRecordBufferHandleNV); }
    "hitObjectGetClusterIdNV" "The cluster that was hit." { INT(HIT_NV) if CLUSTERS => get(Spv::HitObjectGetClusterIdNV); }
    "hitObjectGetSpherePositionNV" "The sphere's centre." { VEC3(HIT_NV) if SPHERES => get(Spv::HitObjectGetSpherePositionNV); }
    "hitObjectGetSphereRadiusNV" "The sphere's radius." { FLOAT(HIT_NV) if SPHERES => get(Spv::HitObjectGetSphereRadiusNV); }
    "hitObjectIsSphereHitNV" "Whether a sphere was hit." { BOOL(HIT_NV) if SPHERES => get(Spv::HitObjectIsSphereHitNV); }
    "hitObjectIsLSSHitNV" "Whether a swept sphere was hit." { BOOL(HIT_NV) if SPHERES => get(Spv::HitObjectIsLSSHitNV); }
    "hitObjectGetLSSPositionsNV" "Stores the centres at a swept sphere's ends." {
        VOID(HIT_NV, [Out "vec3[2]"]) if SPHERES => fill(Spv::HitObjectGetLSSPositionsNV);
    }
    "hitObjectGetLSSRadiiNV" "Stores the radii at a swept sphere's ends." {
        VOID(HIT_NV, [Out "float[2]"]) if SPHERES => fill(Spv::HitObjectGetLSSRadiiNV);
    }
    "reorderThreadNV" "Lets the device regroup invocations by their hits, or by a hint." {
        VOID(UINT, UINT) if REORDERING_NV => together(Spv::ReorderThreadWithHintNV);
        VOID(HIT_NV) if REORDERING_NV => together(Spv::ReorderThreadWithHitObjectNV);
        VOID(HIT_NV, UINT, UINT) if REORDERING_NV => together(Spv::ReorderThreadWithHitObjectNV);
    }
}
