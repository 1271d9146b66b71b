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
const MICROMAPS: Gate = with(&[NV_displacement_micromap]);
pub(super) const CLUSTERS: Gate = with(&[NV_cluster_acceleration_structure]);
pub(super) const SPHERES: Gate = with(&[NV_linear_swept_spheres]);
const MESH: Gate = with(&[EXT_mesh_shader]);

pub(super) const fn act(opcode: Spv) -> Lowering {
    Spirv(instruction(opcode, ACTS))
}

pub(super) const fn get(opcode: Spv) -> Lowering {
    Spirv(instruction(opcode, READS).with_flag())
}

pub(super) const fn fill(opcode: Spv) -> Lowering {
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

    "fetchMicroTriangleVertexPositionNV" "Where a vertex of a displaced triangle is." {
        VEC3(SCENE, INT, INT, INT, IVEC2) if MICROMAPS => get(Spv::FetchMicroTriangleVertexPositionNV);
    }
    "fetchMicroTriangleVertexBarycentricNV" "The weights of a vertex of a displaced triangle." {
        VEC2(SCENE, INT, INT, INT, IVEC2) if MICROMAPS => get(Spv::FetchMicroTriangleVertexBarycentricNV);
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
