//! The functions of ray tracing, ray queries and mesh shading. `signature.rs` explains the notation.

use rspirv::spirv::Op as Spv;

use super::signature::function_table;
use crate::emit::builtins::Lowering::{self, Spirv};
use crate::emit::spirv::{ACTS, ACTS_TOGETHER, READS, instruction};
use crate::extension::Extension::*;
use crate::gate::{Gate, Stages, with};

const RAYS: Gate = with(&[EXT_ray_tracing]);
const TRACING: Gate = RAYS.only(Stages::TRACING);
const NV: Gate = with(&[NV_ray_tracing]);
const MOTION: Gate = with(&[NV_ray_tracing_motion_blur]).only(Stages::TRACING);
const QUERIES: Gate = with(&[EXT_ray_query]);
const HITS: Gate = with(&[NV_shader_invocation_reorder]).only(Stages::TRACING);
const CLUSTERS: Gate = with(&[NV_cluster_acceleration_structure]);
const SPHERES: Gate = with(&[NV_linear_swept_spheres]);
const MESH: Gate = with(&[EXT_mesh_shader]);

const fn act(opcode: Spv) -> Lowering {
    Spirv(instruction(opcode, ACTS))
}

const fn get(opcode: Spv) -> Lowering {
    Spirv(instruction(opcode, READS).with_flag())
}

const fn fill(opcode: Spv) -> Lowering {
    Spirv(instruction(opcode, READS).with_flag().storing_result())
}

function_table! {
    "traceRayEXT" "Traces a ray, and runs the hit and miss shaders on the payload at a location." {
        VOID(SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, PAYLOAD) if TRACING => act(Spv::TraceRayKHR);
    }
    "traceNV" "The older name of `traceRayEXT`." {
        VOID(SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, CONST_INT) if NV.only(Stages::TRACING) => act(Spv::TraceNV);
    }
    "traceRayMotionNV" "`traceRayEXT` at a given time." {
        VOID(SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT, PAYLOAD) if MOTION => act(Spv::TraceRayMotionNV);
    }
    "executeCallableEXT" "Runs a callable shader on the data at a location." {
        VOID(UINT, CALLABLE) if RAYS.only(Stages::CALLING) => act(Spv::ExecuteCallableKHR);
    }
    "executeCallableNV" "The older name of `executeCallableEXT`." {
        VOID(UINT, CONST_INT) if NV.only(Stages::CALLING) => act(Spv::ExecuteCallableNV);
    }
    "reportIntersectionEXT" "Offers a hit at a distance, and says whether it was taken." {
        BOOL(FLOAT, UINT) if RAYS.only(Stages::INTERSECTION) => act(Spv::ReportIntersectionKHR);
    }
    "reportIntersectionNV" "The older name of `reportIntersectionEXT`." {
        BOOL(FLOAT, UINT) if NV.only(Stages::INTERSECTION) => act(Spv::ReportIntersectionKHR);
    }
    "ignoreIntersectionEXT" "Ends the any-hit shader, and lets the ray go on as if there were no hit." {
        VOID() if RAYS.only(Stages::ANY_HIT) => act(Spv::IgnoreIntersectionKHR);
    }
    "terminateRayEXT" "Ends the any-hit shader, and takes this hit as the closest." {
        VOID() if RAYS.only(Stages::ANY_HIT) => act(Spv::TerminateRayKHR);
    }
    "ignoreIntersectionNV" "The older form of `ignoreIntersectionEXT`." {
        VOID() if NV.only(Stages::ANY_HIT) => act(Spv::IgnoreIntersectionNV);
    }
    "terminateRayNV" "The older form of `terminateRayEXT`." {
        VOID() if NV.only(Stages::ANY_HIT) => act(Spv::TerminateRayNV);
    }

    "rayQueryInitializeEXT" "Starts a query for a ray." {
        VOID(QUERY, SCENE, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT) if QUERIES => act(Spv::RayQueryInitializeKHR);
    }
    "rayQueryProceedEXT" "Goes on to the next candidate, and says whether there is one." { BOOL(QUERY) if QUERIES => act(Spv::RayQueryProceedKHR); }
    "rayQueryTerminateEXT" "Stops the query." { VOID(QUERY) if QUERIES => act(Spv::RayQueryTerminateKHR); }
    "rayQueryGenerateIntersectionEXT" "Takes a hit in the candidate box, at a distance." { VOID(QUERY, FLOAT) if QUERIES => act(Spv::RayQueryGenerateIntersectionKHR); }
    "rayQueryConfirmIntersectionEXT" "Takes the candidate triangle as a hit." { VOID(QUERY) if QUERIES => act(Spv::RayQueryConfirmIntersectionKHR); }
    "rayQueryGetRayTMinEXT" "How far along the ray hits start to count." { FLOAT(QUERY) if QUERIES => get(Spv::RayQueryGetRayTMinKHR); }
    "rayQueryGetRayFlagsEXT" "The ray's flags." { UINT(QUERY) if QUERIES => get(Spv::RayQueryGetRayFlagsKHR); }
    "rayQueryGetWorldRayOriginEXT" "Where the ray starts." { VEC3(QUERY) if QUERIES => get(Spv::RayQueryGetWorldRayOriginKHR); }
    "rayQueryGetWorldRayDirectionEXT" "The ray's direction." { VEC3(QUERY) if QUERIES => get(Spv::RayQueryGetWorldRayDirectionKHR); }
    "rayQueryGetIntersectionCandidateAABBOpaqueEXT" "Whether the candidate box is opaque." { BOOL(QUERY) if QUERIES => get(Spv::RayQueryGetIntersectionCandidateAABBOpaqueKHR); }
    "rayQueryGetIntersectionTypeEXT" "What kind of hit it is." {
        UINT(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionTypeKHR);
    }
    "rayQueryGetIntersectionTEXT" "How far along the ray a hit is." {
        FLOAT(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionTKHR);
    }
    "rayQueryGetIntersectionInstanceCustomIndexEXT" "The index that the application gave the instance." {
        INT(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionInstanceCustomIndexKHR);
    }
    "rayQueryGetIntersectionInstanceIdEXT" "The instance's index." {
        INT(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionInstanceIdKHR);
    }
    "rayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetEXT" "The instance's offset in the binding table." {
        UINT(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR);
    }
    "rayQueryGetIntersectionGeometryIndexEXT" "The geometry's index." {
        INT(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionGeometryIndexKHR);
    }
    "rayQueryGetIntersectionPrimitiveIndexEXT" "The primitive's index." {
        INT(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionPrimitiveIndexKHR);
    }
    "rayQueryGetIntersectionBarycentricsEXT" "The weights of the triangle's second and third vertices." {
        VEC2(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionBarycentricsKHR);
    }
    "rayQueryGetIntersectionFrontFaceEXT" "Whether the triangle's front was hit." {
        BOOL(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionFrontFaceKHR);
    }
    "rayQueryGetIntersectionObjectRayDirectionEXT" "The ray's direction in object space." {
        VEC3(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionObjectRayDirectionKHR);
    }
    "rayQueryGetIntersectionObjectRayOriginEXT" "Where the ray starts in object space." {
        VEC3(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionObjectRayOriginKHR);
    }
    "rayQueryGetIntersectionObjectToWorldEXT" "The instance's transform." {
        "mat4x3"(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionObjectToWorldKHR);
    }
    "rayQueryGetIntersectionWorldToObjectEXT" "The inverse of the instance's transform." {
        "mat4x3"(QUERY, CONST_BOOL) if QUERIES => get(Spv::RayQueryGetIntersectionWorldToObjectKHR);
    }
    "rayQueryGetIntersectionTriangleVertexPositionsEXT" "Stores the triangle's vertices." {
        VOID(QUERY, CONST_BOOL, [Out "vec3[3]"]) if with(&[EXT_ray_tracing_position_fetch]) => fill(Spv::RayQueryGetIntersectionTriangleVertexPositionsKHR);
    }
    "rayQueryGetIntersectionClusterIdNV" "The cluster that was hit." {
        INT(QUERY, CONST_BOOL) if CLUSTERS => get(Spv::RayQueryGetIntersectionClusterIdNV);
    }
    "rayQueryGetIntersectionSpherePositionNV" "The sphere's centre." {
        VEC3(QUERY, CONST_BOOL) if SPHERES => get(Spv::RayQueryGetIntersectionSpherePositionNV);
    }
    "rayQueryGetIntersectionSphereRadiusNV" "The sphere's radius." {
        FLOAT(QUERY, CONST_BOOL) if SPHERES => get(Spv::RayQueryGetIntersectionSphereRadiusNV);
    }
    "rayQueryGetIntersectionLSSHitValueNV" "How far along the swept sphere the hit is." {
        FLOAT(QUERY, CONST_BOOL) if SPHERES => get(Spv::RayQueryGetIntersectionLSSHitValueNV);
    }
    "rayQueryIsSphereHitNV" "Whether a sphere was hit." {
        BOOL(QUERY, CONST_BOOL) if SPHERES => get(Spv::RayQueryIsSphereHitNV);
    }
    "rayQueryIsLSSHitNV" "Whether a swept sphere was hit." {
        BOOL(QUERY, CONST_BOOL) if SPHERES => get(Spv::RayQueryIsLSSHitNV);
    }
    "rayQueryGetIntersectionLSSPositionsNV" "Stores the centres at a swept sphere's ends." {
        VOID(QUERY, CONST_BOOL, [Out "vec3[2]"]) if SPHERES => fill(Spv::RayQueryGetIntersectionLSSPositionsNV);
    }
    "rayQueryGetIntersectionLSSRadiiNV" "Stores the radii at a swept sphere's ends." {
        VOID(QUERY, CONST_BOOL, [Out "float[2]"]) if SPHERES => fill(Spv::RayQueryGetIntersectionLSSRadiiNV);
    }

    "hitObjectTraceRayNV" "Traces a ray, and keeps its hit without running a shader for it." {
        VOID(HIT, SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, PAYLOAD) if HITS => act(Spv::HitObjectTraceRayNV);
    }
    "hitObjectTraceRayMotionNV" "`hitObjectTraceRayNV` at a given time." {
        VOID(HIT, SCENE, UINT, UINT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT, PAYLOAD) if HITS => act(Spv::HitObjectTraceRayMotionNV);
    }
    "hitObjectRecordHitNV" "Makes a hit from its parts." {
        VOID(HIT, SCENE, INT, INT, INT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, ATTRIBUTES) if HITS => act(Spv::HitObjectRecordHitNV);
    }
    "hitObjectRecordHitMotionNV" "`hitObjectRecordHitNV` at a given time." {
        VOID(HIT, SCENE, INT, INT, INT, UINT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT, ATTRIBUTES) if HITS => act(Spv::HitObjectRecordHitMotionNV);
    }
    "hitObjectRecordHitWithIndexNV" "Makes a hit, given its index in the binding table." {
        VOID(HIT, SCENE, INT, INT, INT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, ATTRIBUTES) if HITS => act(Spv::HitObjectRecordHitWithIndexNV);
    }
    "hitObjectRecordHitWithIndexMotionNV" "`hitObjectRecordHitWithIndexNV` at a given time." {
        VOID(HIT, SCENE, INT, INT, INT, UINT, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT, ATTRIBUTES) if HITS => act(Spv::HitObjectRecordHitWithIndexMotionNV);
    }
    "hitObjectRecordMissNV" "Makes a miss." {
        VOID(HIT, UINT, VEC3, FLOAT, VEC3, FLOAT) if HITS => act(Spv::HitObjectRecordMissNV);
    }
    "hitObjectRecordMissMotionNV" "`hitObjectRecordMissNV` at a given time." {
        VOID(HIT, UINT, VEC3, FLOAT, VEC3, FLOAT, FLOAT) if HITS => act(Spv::HitObjectRecordMissMotionNV);
    }
    "hitObjectRecordEmptyNV" "Makes it neither a hit nor a miss." { VOID(HIT) if HITS => act(Spv::HitObjectRecordEmptyNV); }
    "hitObjectExecuteShaderNV" "Runs its hit or miss shader." { VOID(HIT, PAYLOAD) if HITS => act(Spv::HitObjectExecuteShaderNV); }
    "hitObjectGetAttributesNV" "Copies its attributes to the variable at a location." { VOID(HIT, ATTRIBUTES) if HITS => act(Spv::HitObjectGetAttributesNV); }
    "hitObjectIsEmptyNV" "Whether it is neither a hit nor a miss." { BOOL(HIT) if HITS => get(Spv::HitObjectIsEmptyNV); }
    "hitObjectIsMissNV" "Whether it is a miss." { BOOL(HIT) if HITS => get(Spv::HitObjectIsMissNV); }
    "hitObjectIsHitNV" "Whether it is a hit." { BOOL(HIT) if HITS => get(Spv::HitObjectIsHitNV); }
    "hitObjectGetRayTMinNV" "Where along the ray hits start to count." { FLOAT(HIT) if HITS => get(Spv::HitObjectGetRayTMinNV); }
    "hitObjectGetRayTMaxNV" "How far along the ray the hit is." { FLOAT(HIT) if HITS => get(Spv::HitObjectGetRayTMaxNV); }
    "hitObjectGetWorldRayOriginNV" "Where the ray starts." { VEC3(HIT) if HITS => get(Spv::HitObjectGetWorldRayOriginNV); }
    "hitObjectGetWorldRayDirectionNV" "The ray's direction." { VEC3(HIT) if HITS => get(Spv::HitObjectGetWorldRayDirectionNV); }
    "hitObjectGetObjectRayOriginNV" "Where the ray starts in object space." { VEC3(HIT) if HITS => get(Spv::HitObjectGetObjectRayOriginNV); }
    "hitObjectGetObjectRayDirectionNV" "The ray's direction in object space." { VEC3(HIT) if HITS => get(Spv::HitObjectGetObjectRayDirectionNV); }
    "hitObjectGetWorldToObjectNV" "The inverse of the instance's transform." { "mat4x3"(HIT) if HITS => get(Spv::HitObjectGetWorldToObjectNV); }
    "hitObjectGetObjectToWorldNV" "The instance's transform." { "mat4x3"(HIT) if HITS => get(Spv::HitObjectGetObjectToWorldNV); }
    "hitObjectGetInstanceCustomIndexNV" "The index that the application gave the instance." { INT(HIT) if HITS => get(Spv::HitObjectGetInstanceCustomIndexNV); }
    "hitObjectGetInstanceIdNV" "The instance's index." { INT(HIT) if HITS => get(Spv::HitObjectGetInstanceIdNV); }
    "hitObjectGetGeometryIndexNV" "The geometry's index." { INT(HIT) if HITS => get(Spv::HitObjectGetGeometryIndexNV); }
    "hitObjectGetPrimitiveIndexNV" "The primitive's index." { INT(HIT) if HITS => get(Spv::HitObjectGetPrimitiveIndexNV); }
    "hitObjectGetHitKindNV" "What kind of hit it is." { UINT(HIT) if HITS => get(Spv::HitObjectGetHitKindNV); }
    "hitObjectGetCurrentTimeNV" "The ray's time." { FLOAT(HIT) if HITS => get(Spv::HitObjectGetCurrentTimeNV); }
    "hitObjectGetShaderBindingTableRecordIndexNV" "Its index in the binding table." { UINT(HIT) if HITS => get(Spv::HitObjectGetShaderBindingTableRecordIndexNV); }
    "hitObjectGetShaderRecordBufferHandleNV" "The address of its shader record." { UVEC2(HIT) if HITS => get(Spv::HitObjectGetShaderRecordBufferHandleNV); }
    "hitObjectGetClusterIdNV" "The cluster that was hit." { INT(HIT) if CLUSTERS => get(Spv::HitObjectGetClusterIdNV); }
    "hitObjectGetSpherePositionNV" "The sphere's centre." { VEC3(HIT) if SPHERES => get(Spv::HitObjectGetSpherePositionNV); }
    "hitObjectGetSphereRadiusNV" "The sphere's radius." { FLOAT(HIT) if SPHERES => get(Spv::HitObjectGetSphereRadiusNV); }
    "hitObjectIsSphereHitNV" "Whether a sphere was hit." { BOOL(HIT) if SPHERES => get(Spv::HitObjectIsSphereHitNV); }
    "hitObjectIsLSSHitNV" "Whether a swept sphere was hit." { BOOL(HIT) if SPHERES => get(Spv::HitObjectIsLSSHitNV); }
    "hitObjectGetLSSPositionsNV" "Stores the centres at a swept sphere's ends." {
        VOID(HIT, [Out "vec3[2]"]) if SPHERES => fill(Spv::HitObjectGetLSSPositionsNV);
    }
    "hitObjectGetLSSRadiiNV" "Stores the radii at a swept sphere's ends." {
        VOID(HIT, [Out "float[2]"]) if SPHERES => fill(Spv::HitObjectGetLSSRadiiNV);
    }
    "reorderThreadNV" "Lets the device regroup invocations by their hits, or by a hint." {
        VOID(UINT, UINT) if HITS.only(Stages::RAY_GENERATION) => Spirv(instruction(Spv::ReorderThreadWithHintNV, ACTS_TOGETHER));
        VOID(HIT) if HITS.only(Stages::RAY_GENERATION) => Spirv(instruction(Spv::ReorderThreadWithHitObjectNV, ACTS_TOGETHER));
        VOID(HIT, UINT, UINT) if HITS.only(Stages::RAY_GENERATION) => Spirv(instruction(Spv::ReorderThreadWithHitObjectNV, ACTS_TOGETHER));
    }

    "EmitMeshTasksEXT" "Ends the task shader, and starts so many mesh workgroups." {
        VOID(UINT, UINT, UINT) if MESH.only(Stages::TASK) => act(Spv::EmitMeshTasksEXT);
    }
    "SetMeshOutputsEXT" "Says how many vertices and primitives the workgroup makes." {
        VOID(UINT, UINT) if MESH.only(Stages::MESH) => Spirv(instruction(Spv::SetMeshOutputsEXT, ACTS_TOGETHER));
    }
    "writePackedPrimitiveIndices4x8NV" "Writes four indices, a byte each, from an offset on." {
        VOID(UINT, UINT) if with(&[NV_mesh_shader]).only(Stages::MESH) => act(Spv::WritePackedPrimitiveIndices4x8NV);
    }
}
