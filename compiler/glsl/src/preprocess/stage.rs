//! The clues to a shader's stage: its file's name, `#pragma shader_stage`, and what its code uses.

use std::path::Path;

use lanescope_ir::Stage;

use crate::token::Tokens;

/// The stage that a name such as `a.comp`, `a.comp.glsl` or `a.fs` implies.
pub fn stage_from_path(path: &Path) -> Option<Stage> {
    let name = path.file_name()?.to_string_lossy();
    name.split_once('.')?.1.rsplit('.').take(2).find_map(stage_from_word)
}

/// The stage that a suffix, or another part of a file's name, stands for.
pub fn stage_from_word(word: &str) -> Option<Stage> {
    Some(match word.to_ascii_lowercase().as_str() {
        "vs" | "vsh" | "vshader" | "glslv" | "vertex" => Stage::Vertex,
        "tcs" | "tsc" => Stage::TessControl,
        "tes" | "tse" => Stage::TessEvaluation,
        "gs" | "gsh" | "gshader" | "glslg" | "geo" | "geometry" => Stage::Geometry,
        "fs" | "fsh" | "fshader" | "glslf" | "frg" | "fragment" => Stage::Fragment,
        "cs" | "csh" | "compute" => Stage::Compute,
        other => return Stage::from_name(other),
    })
}

/// The stage that `#pragma shader_stage` calls `name`.
pub(super) fn stage_from_pragma(name: &str) -> Option<Stage> {
    Some(match name {
        "vertex" => Stage::Vertex,
        "tesscontrol" => Stage::TessControl,
        "tesseval" => Stage::TessEvaluation,
        "geometry" => Stage::Geometry,
        "fragment" => Stage::Fragment,
        "compute" => Stage::Compute,
        "raygen" => Stage::RayGeneration,
        "intersect" => Stage::Intersection,
        "anyhit" => Stage::AnyHit,
        "closest" => Stage::ClosestHit,
        "miss" => Stage::Miss,
        "callable" => Stage::Callable,
        _ => return Stage::from_name(name),
    })
}

/// The stage in which `name` is a predefined macro.
pub(super) fn stage_from_macro(name: &str) -> Option<Stage> {
    Some(match name {
        "GL_VERTEX_SHADER" => Stage::Vertex,
        "GL_TESSELLATION_CONTROL_SHADER" => Stage::TessControl,
        "GL_TESSELLATION_EVALUATION_SHADER" => Stage::TessEvaluation,
        "GL_GEOMETRY_SHADER" => Stage::Geometry,
        "GL_FRAGMENT_SHADER" => Stage::Fragment,
        "GL_COMPUTE_SHADER" => Stage::Compute,
        "GL_TASK_SHADER_NV" => Stage::Task,
        "GL_MESH_SHADER_NV" => Stage::Mesh,
        "GL_RAY_GENERATION_SHADER_EXT" => Stage::RayGeneration,
        "GL_INTERSECTION_SHADER_EXT" => Stage::Intersection,
        "GL_ANY_HIT_SHADER_EXT" => Stage::AnyHit,
        "GL_CLOSEST_HIT_SHADER_EXT" => Stage::ClosestHit,
        "GL_MISS_SHADER_EXT" => Stage::Miss,
        "GL_CALLABLE_SHADER_EXT" => Stage::Callable,
        _ => return None,
    })
}

/// A stage that some code points to. The least clue is the most telling: a mesh shader also has a
/// workgroup size, and a geometry shader also writes `gl_Position`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Clue {
    rank: u8,
    pub stage: Stage,
}

pub(super) fn best_clue(tokens: &Tokens) -> Option<Clue> {
    tokens.iter().filter_map(|(_, word)| clue(word)).min()
}

fn clue(word: &str) -> Option<Clue> {
    let (rank, stage) = match word {
        "EmitMeshTasksEXT" => (0, Stage::Task),
        "SetMeshOutputsEXT" | "gl_MeshVerticesEXT" | "gl_MeshVerticesNV" | "max_primitives" => {
            (0, Stage::Mesh)
        }
        "reportIntersectionEXT" => (0, Stage::Intersection),
        "ignoreIntersectionEXT" | "terminateRayEXT" => (0, Stage::AnyHit),
        "callableDataInEXT" => (0, Stage::Callable),
        "gl_TessCoord" => (0, Stage::TessEvaluation),
        "EmitVertex" | "EmitStreamVertex" | "EndPrimitive" => (0, Stage::Geometry),
        "hitAttributeEXT" | "gl_HitTEXT" => (1, Stage::ClosestHit),
        "gl_out" | "gl_TessLevelOuter" | "gl_TessLevelInner" => (1, Stage::TessControl),
        "rayPayloadInEXT" => (2, Stage::Miss),
        "rayPayloadEXT" | "gl_LaunchIDEXT" => (3, Stage::RayGeneration),
        "local_size_x" | "local_size_y" | "local_size_z" | "local_size_x_id" => (3, Stage::Compute),
        "gl_Position" | "gl_PointSize" | "gl_VertexIndex" | "gl_VertexID" | "gl_InstanceIndex" => {
            (4, Stage::Vertex)
        }
        "gl_FragCoord" | "gl_FragColor" | "gl_FragData" | "gl_FragDepth" | "discard" => (5, Stage::Fragment),
        "gl_GlobalInvocationID" | "gl_LocalInvocationID" | "gl_LocalInvocationIndex" | "gl_WorkGroupID" => {
            (6, Stage::Compute)
        }
        _ => return None,
    };
    Some(Clue { rank, stage })
}
