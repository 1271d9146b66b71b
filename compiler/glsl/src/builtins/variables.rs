//! The built-in variables. A name may have a row for each stage or direction.

use lanescope_ir::{BuiltIn, Type};

use super::types;
use crate::dialect::Dialect;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, Stages, since, with};
use crate::hir::Storage;

pub(crate) struct Variable {
    pub name: &'static str,
    /// As GLSL spells it.
    ty: &'static str,
    pub kind: Kind,
    pub built_in: BuiltIn,
    pub gate: Gate,
    /// One line, for people.
    pub description: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    In,
    Out,
    PatchIn,
    PatchOut,
    /// A member of `gl_PerVertex`, which is an output where it has no instance name.
    PerVertex,
    /// A member of a mesh shader's block for each primitive.
    PerPrimitive,
    /// An output with the vertices of a mesh shader's primitives.
    Indices,
}

macro_rules! variables {
    ($($kind:ident $ty:literal $name:literal $built_in:ident, $gate:expr, $description:literal;)*) => {
        pub(crate) static ALL: &[Variable] = &[$(Variable {
            name: $name,
            ty: $ty,
            kind: Kind::$kind,
            built_in: BuiltIn::$built_in,
            gate: $gate,
            description: $description,
        },)*];
    };
}

const VERTEX: Stages = Stages::VERTEX;
const FRAGMENT: Stages = Stages::FRAGMENT;
const POSITIONS: Stages = Stages::PER_VERTEX_OUT.union(Stages::MESH);
const DRAWING: Stages = VERTEX.union(Stages::MESH_PIPELINE);
const WORKGROUP: Gate = ALWAYS.only(Stages::WORKGROUP);
const CLIP: Gate = since(130, NEVER).or(&[EXT_clip_cull_distance]);
const CULL: Gate = since(450, NEVER).or(&[ARB_cull_distance, EXT_clip_cull_distance]);
const DRAW: Gate = since(460, NEVER).only(DRAWING);
const DRAW_ARB: Gate = with(&[ARB_shader_draw_parameters]).only(DRAWING);
const LAYERED: Gate =
    with(&[ARB_shader_viewport_layer_array, NV_viewport_array2]).only(VERTEX.union(Stages::EVALUATION));
const SAMPLES: Gate = since(400, 320).or(&[ARB_sample_shading, OES_sample_variables]).only(FRAGMENT);
const SUBGROUP: Gate = with(&[KHR_shader_subgroup_basic]);
const MASKS: Gate = with(&[KHR_shader_subgroup_ballot]);
const BARYCENTRIC: Gate = with(&[EXT_fragment_shader_barycentric]).only(FRAGMENT);
const EXPLICIT: Gate = with(&[AMD_shader_explicit_vertex_parameter]).only(FRAGMENT);
const STEREO: Gate = with(&[NV_stereo_view_rendering]).only(Stages::PER_VERTEX_OUT);
const VIEWS: Gate = with(&[NVX_multiview_per_view_attributes]).only(Stages::PER_VERTEX_OUT);
const TILES: Gate = with(&[QCOM_tile_shading]).only(FRAGMENT.union(Stages::COMPUTE));
const DISPLACED: Gate = with(&[NV_displacement_micromap]).only(Stages::HIT);
const SHADING_RATE: Gate = with(&[EXT_fragment_shading_rate]);
const MESH: Gate = with(&[EXT_mesh_shader]).only(Stages::MESH);
const MESH_NV: Gate = with(&[NV_mesh_shader]).only(Stages::MESH);
const MESHES: Gate = MESH.or(&[EXT_mesh_shader, NV_mesh_shader]);
const RAYS: Gate = with(&[EXT_ray_tracing, NV_ray_tracing]);
const RAY: Gate = RAYS.only(Stages::RAY);
const PRIMITIVE: Gate = RAYS.only(Stages::PRIMITIVE);
const SPHERES: Gate = with(&[NV_linear_swept_spheres]).only(Stages::HIT);

/// A block of built-in variables.
pub(crate) struct Block {
    pub name: &'static str,
    /// It is an array if it has one.
    pub instance: Option<&'static str>,
    pub storage: Storage,
    pub members: Kind,
    pub gate: Gate,
}

pub(crate) static BLOCKS: &[Block] = {
    const fn block(name: &'static str, instance: Option<&'static str>, members: Kind, gate: Gate) -> Block {
        Block { name, instance, storage: Storage::Out, members, gate }
    }
    &[
        block("gl_PerVertex", None, Kind::PerVertex, ALWAYS.only(Stages::LAST_VERTEX)),
        block("gl_PerVertex", Some("gl_out"), Kind::PerVertex, ALWAYS.only(Stages::CONTROL)),
        Block {
            storage: Storage::In,
            ..block("gl_PerVertex", Some("gl_in"), Kind::PerVertex, ALWAYS.only(Stages::PER_VERTEX_IN))
        },
        block("gl_MeshPerVertexEXT", Some("gl_MeshVerticesEXT"), Kind::PerVertex, MESH),
        block("gl_MeshPerPrimitiveEXT", Some("gl_MeshPrimitivesEXT"), Kind::PerPrimitive, MESH),
        block("gl_MeshPerVertexNV", Some("gl_MeshVerticesNV"), Kind::PerVertex, MESH_NV),
        block("gl_MeshPerPrimitiveNV", Some("gl_MeshPrimitivesNV"), Kind::PerPrimitive, MESH_NV),
    ]
};

variables! {
    PerVertex "vec4" "gl_Position" Position, ALWAYS.only(POSITIONS), "The vertex's position in clip space.";
    PerVertex "float" "gl_PointSize" PointSize, ALWAYS.only(POSITIONS), "A point's width in pixels.";
    PerVertex "float[]" "gl_ClipDistance" ClipDistance, CLIP.only(POSITIONS), "Distances to clip planes; what is negative is cut off.";
    PerVertex "float[]" "gl_CullDistance" CullDistance, CULL.only(POSITIONS), "A primitive is dropped if one is negative at all its vertices.";

    In "int" "gl_VertexIndex" VertexIndex, ALWAYS.vulkan().only(VERTEX), "The vertex's index, with the draw's first vertex or offset.";
    In "int" "gl_InstanceIndex" InstanceIndex, ALWAYS.vulkan().only(VERTEX), "The instance's index, with the draw's first instance.";
    In "int" "gl_VertexID" VertexId, since(130, 300).opengl().only(VERTEX), "The vertex's index.";
    In "int" "gl_InstanceID" InstanceId, since(140, 300).or(&[EXT_draw_instanced]).opengl().only(VERTEX), "The instance's index, from 0.";
    In "int" "gl_InstanceIDARB" InstanceId, with(&[ARB_draw_instanced]).opengl().only(VERTEX), "The instance's index, from 0.";
    In "int" "gl_BaseVertex" BaseVertex, DRAW, "The draw's first vertex or vertex offset.";
    In "int" "gl_BaseInstance" BaseInstance, DRAW, "The draw's first instance.";
    In "int" "gl_DrawID" DrawIndex, DRAW, "Which draw of a multi-draw this is.";
    In "int" "gl_BaseVertexARB" BaseVertex, DRAW_ARB, "The draw's first vertex or vertex offset.";
    In "int" "gl_BaseInstanceARB" BaseInstance, DRAW_ARB, "The draw's first instance.";
    In "int" "gl_DrawIDARB" DrawIndex, DRAW_ARB, "Which draw of a multi-draw this is.";

    In "int" "gl_PatchVerticesIn" PatchVertices, ALWAYS.only(Stages::TESSELLATION), "The vertices in the input patch.";
    In "int" "gl_PrimitiveID" PrimitiveId, ALWAYS.only(Stages::TESSELLATION), "The patch's index in its draw.";
    In "int" "gl_InvocationID" InvocationId, ALWAYS.only(Stages::CONTROL), "The output vertex that this invocation writes.";
    In "vec3" "gl_TessCoord" TessCoord, ALWAYS.only(Stages::EVALUATION), "Where this vertex is in the patch.";
    PatchOut "float[4]" "gl_TessLevelOuter" TessLevelOuter, ALWAYS.only(Stages::CONTROL), "How finely each edge is divided.";
    PatchOut "float[2]" "gl_TessLevelInner" TessLevelInner, ALWAYS.only(Stages::CONTROL), "How finely the interior is divided.";
    PatchIn "float[4]" "gl_TessLevelOuter" TessLevelOuter, ALWAYS.only(Stages::EVALUATION), "How finely each edge was divided.";
    PatchIn "float[2]" "gl_TessLevelInner" TessLevelInner, ALWAYS.only(Stages::EVALUATION), "How finely the interior was divided.";

    In "int" "gl_PrimitiveIDIn" PrimitiveId, ALWAYS.only(Stages::GEOMETRY), "The input primitive's index in its draw.";
    In "int" "gl_InvocationID" InvocationId, since(400, 310).or(&[ARB_gpu_shader5]).only(Stages::GEOMETRY), "Which run for this primitive this is.";
    Out "int" "gl_PrimitiveID" PrimitiveId, ALWAYS.only(Stages::GEOMETRY), "The index that the fragment shader sees.";
    Out "int" "gl_Layer" Layer, ALWAYS.only(Stages::GEOMETRY), "The layer to draw to.";
    Out "int" "gl_Layer" Layer, LAYERED, "The layer to draw to.";
    Out "int" "gl_ViewportIndex" ViewportIndex, since(410, NEVER).or(&[ARB_viewport_array]).only(Stages::GEOMETRY), "The viewport to draw to.";
    Out "int" "gl_ViewportIndex" ViewportIndex, LAYERED, "The viewport to draw to.";
    Out "int" "gl_PrimitiveShadingRateEXT" PrimitiveShadingRateKHR, SHADING_RATE.only(VERTEX.union(Stages::GEOMETRY)), "The primitive's shading rate.";

    In "vec4" "gl_FragCoord" FragCoord, ALWAYS.only(FRAGMENT), "The position in pixels, the depth, and 1/w.";
    In "bool" "gl_FrontFacing" FrontFacing, ALWAYS.only(FRAGMENT), "Whether the primitive faces the viewer.";
    In "vec2" "gl_PointCoord" PointCoord, since(120, 100).only(FRAGMENT), "The position within a point, from 0 to 1.";
    In "float[]" "gl_ClipDistance" ClipDistance, CLIP.only(FRAGMENT), "The interpolated distances to the clip planes.";
    In "float[]" "gl_CullDistance" CullDistance, CULL.only(FRAGMENT), "The interpolated cull distances.";
    In "int" "gl_PrimitiveID" PrimitiveId, since(150, 320).or(&[EXT_geometry_shader]).only(FRAGMENT), "The primitive's index in its draw.";
    In "int" "gl_Layer" Layer, since(430, 320).or(&[EXT_geometry_shader, ARB_fragment_layer_viewport]).only(FRAGMENT), "The layer being drawn to.";
    In "int" "gl_ViewportIndex" ViewportIndex, since(430, NEVER).or(&[ARB_fragment_layer_viewport]).only(FRAGMENT), "The viewport being drawn to.";
    In "int" "gl_SampleID" SampleId, SAMPLES, "The sample's index. Reading it makes the shader run for each sample.";
    In "vec2" "gl_SamplePosition" SamplePosition, SAMPLES, "The sample's place in its pixel. Reading it makes the shader run for each sample.";
    In "int[]" "gl_SampleMaskIn" SampleMask, SAMPLES.or(&[ARB_gpu_shader5, OES_sample_variables]), "A bit for each sample that this invocation covers.";
    In "bool" "gl_HelperInvocation" HelperInvocation, since(450, 310).only(FRAGMENT), "Whether this invocation runs only for its neighbours' derivatives.";
    In "vec3" "gl_BaryCoordEXT" BaryCoordKHR, BARYCENTRIC, "The weight of each vertex, with perspective.";
    In "vec3" "gl_BaryCoordNoPerspEXT" BaryCoordNoPerspKHR, BARYCENTRIC, "The weight of each vertex, in screen space.";
    In "int" "gl_ShadingRateEXT" ShadingRateKHR, SHADING_RATE.only(FRAGMENT), "How many pixels this fragment covers each way.";
    Out "float" "gl_FragDepth" FragDepth, since(110, 300).only(FRAGMENT), "The depth to test and store instead of the interpolated one.";
    Out "float" "gl_FragDepthEXT" FragDepth, with(&[EXT_frag_depth]).only(FRAGMENT), "The depth to test and store instead of the interpolated one.";
    Out "int[]" "gl_SampleMask" SampleMask, SAMPLES, "A bit for each sample to keep.";
    Out "int" "gl_FragStencilRefARB" FragStencilRefEXT, with(&[ARB_shader_stencil_export]).only(FRAGMENT), "The stencil reference value.";
    Out "int" "gl_FragStencilRefAMD" FragStencilRefEXT, with(&[AMD_shader_stencil_export]).only(FRAGMENT), "The stencil reference value.";

    In "uvec3" "gl_NumWorkGroups" NumWorkgroups, WORKGROUP, "The size of the dispatch, in workgroups.";
    In "uvec3" "gl_WorkGroupID" WorkgroupId, WORKGROUP, "The workgroup's place in the dispatch.";
    In "uvec3" "gl_LocalInvocationID" LocalInvocationId, WORKGROUP, "The invocation's place in its workgroup.";
    In "uvec3" "gl_GlobalInvocationID" GlobalInvocationId, WORKGROUP, "The invocation's place in the dispatch.";
    In "uint" "gl_LocalInvocationIndex" LocalInvocationIndex, WORKGROUP, "`gl_LocalInvocationID` as one number, x fastest.";

    In "uint" "gl_SubgroupSize" SubgroupSize, SUBGROUP, "The lanes in a subgroup, active or not.";
    In "uint" "gl_SubgroupInvocationID" SubgroupLocalInvocationId, SUBGROUP, "This lane's index.";
    In "uint" "gl_NumSubgroups" NumSubgroups, SUBGROUP.only(Stages::WORKGROUP), "The subgroups in a workgroup.";
    In "uint" "gl_SubgroupID" SubgroupId, SUBGROUP.only(Stages::WORKGROUP), "The subgroup's index in its workgroup.";
    In "uvec4" "gl_SubgroupEqMask" SubgroupEqMask, MASKS, "The mask of this lane alone.";
    In "uvec4" "gl_SubgroupGeMask" SubgroupGeMask, MASKS, "The mask of this lane and those above it.";
    In "uvec4" "gl_SubgroupGtMask" SubgroupGtMask, MASKS, "The mask of the lanes above this one.";
    In "uvec4" "gl_SubgroupLeMask" SubgroupLeMask, MASKS, "The mask of this lane and those below it.";
    In "uvec4" "gl_SubgroupLtMask" SubgroupLtMask, MASKS, "The mask of the lanes below this one.";

    In "int" "gl_ViewIndex" ViewIndex, with(&[EXT_multiview]).only(Stages::GRAPHICS.union(Stages::MESH)), "The view being drawn.";
    In "uint" "gl_ViewID_OVR" ViewIndex, with(&[OVR_multiview]).only(VERTEX.union(FRAGMENT)), "The view being drawn.";
    In "int" "gl_DeviceIndex" DeviceIndex, with(&[EXT_device_group]), "The device's index in its group.";

    In "uint" "gl_SubGroupSizeARB" SubgroupSize, with(&[ARB_shader_ballot]), "The lanes in a subgroup, active or not.";
    In "uint" "gl_SubGroupInvocationARB" SubgroupLocalInvocationId, with(&[ARB_shader_ballot]), "This lane's index.";
    In "uint64_t" "gl_SubGroupEqMaskARB" SubgroupEqMask, with(&[ARB_shader_ballot]), "The first 64 bits of `gl_SubgroupEqMask`.";
    In "uint64_t" "gl_SubGroupGeMaskARB" SubgroupGeMask, with(&[ARB_shader_ballot]), "The first 64 bits of `gl_SubgroupGeMask`.";
    In "uint64_t" "gl_SubGroupGtMaskARB" SubgroupGtMask, with(&[ARB_shader_ballot]), "The first 64 bits of `gl_SubgroupGtMask`.";
    In "uint64_t" "gl_SubGroupLeMaskARB" SubgroupLeMask, with(&[ARB_shader_ballot]), "The first 64 bits of `gl_SubgroupLeMask`.";
    In "uint64_t" "gl_SubGroupLtMaskARB" SubgroupLtMask, with(&[ARB_shader_ballot]), "The first 64 bits of `gl_SubgroupLtMask`.";
    In "uint" "gl_WarpsPerSMNV" WarpsPerSMNV, with(&[NV_shader_sm_builtins]), "The warps that a multiprocessor holds.";
    In "uint" "gl_SMCountNV" SMCountNV, with(&[NV_shader_sm_builtins]), "The device's multiprocessors.";
    In "uint" "gl_WarpIDNV" WarpIDNV, with(&[NV_shader_sm_builtins]), "The warp's index in its multiprocessor.";
    In "uint" "gl_SMIDNV" SMIDNV, with(&[NV_shader_sm_builtins]), "The multiprocessor's index.";
    In "uint" "gl_CoreIDARM" CoreIDARM, with(&[ARM_shader_core_builtins]), "The core's index.";
    In "uint" "gl_CoreCountARM" CoreCountARM, with(&[ARM_shader_core_builtins]), "The device's cores.";
    In "uint" "gl_CoreMaxIDARM" CoreMaxIDARM, with(&[ARM_shader_core_builtins]), "The highest index of a core.";
    In "uint" "gl_WarpIDARM" WarpIDARM, with(&[ARM_shader_core_builtins]), "The warp's index in its core.";
    In "uint" "gl_WarpMaxIDARM" WarpMaxIDARM, with(&[ARM_shader_core_builtins]), "The highest index of a warp.";
    In "vec3" "gl_BaryCoordNV" BaryCoordKHR, with(&[NV_fragment_shader_barycentric]).only(FRAGMENT), "The weight of each vertex, with perspective.";
    In "vec3" "gl_BaryCoordNoPerspNV" BaryCoordNoPerspKHR, with(&[NV_fragment_shader_barycentric]).only(FRAGMENT), "The weight of each vertex, in screen space.";
    In "vec2" "gl_BaryCoordSmoothAMD" BaryCoordSmoothAMD, EXPLICIT, "Two of the weights, with perspective.";
    In "vec2" "gl_BaryCoordSmoothCentroidAMD" BaryCoordSmoothCentroidAMD, EXPLICIT, "Two of the weights at the centroid, with perspective.";
    In "vec2" "gl_BaryCoordSmoothSampleAMD" BaryCoordSmoothSampleAMD, EXPLICIT, "Two of the weights at the sample, with perspective.";
    In "vec2" "gl_BaryCoordNoPerspAMD" BaryCoordNoPerspAMD, EXPLICIT, "Two of the weights, in screen space.";
    In "vec2" "gl_BaryCoordNoPerspCentroidAMD" BaryCoordNoPerspCentroidAMD, EXPLICIT, "Two of the weights at the centroid, in screen space.";
    In "vec2" "gl_BaryCoordNoPerspSampleAMD" BaryCoordNoPerspSampleAMD, EXPLICIT, "Two of the weights at the sample, in screen space.";
    In "vec3" "gl_BaryCoordPullModelAMD" BaryCoordPullModelAMD, EXPLICIT, "1/w and two of the weights over w, at the pixel's centre.";
    In "ivec2" "gl_FragSizeEXT" FragSizeEXT, with(&[EXT_fragment_invocation_density]).only(FRAGMENT), "The fragment's size in pixels.";
    In "int" "gl_FragInvocationCountEXT" FragInvocationCountEXT, with(&[EXT_fragment_invocation_density]).only(FRAGMENT), "The most invocations that a fragment gets.";
    In "ivec2" "gl_FragmentSizeNV" FragSizeEXT, with(&[NV_shading_rate_image]).only(FRAGMENT), "The fragment's size in pixels.";
    In "int" "gl_InvocationsPerPixelNV" FragInvocationCountEXT, with(&[NV_shading_rate_image]).only(FRAGMENT), "The most invocations that a fragment gets.";
    In "bool" "gl_FragFullyCoveredNV" FullyCoveredEXT, with(&[NV_conservative_raster_underestimation]).only(FRAGMENT), "Whether the primitive covers the whole pixel.";
    PerVertex "int[]" "gl_ViewportMask" ViewportMaskNV, with(&[NV_viewport_array2]).only(Stages::PER_VERTEX_OUT), "A bit for each viewport to draw to.";
    PerVertex "vec4" "gl_SecondaryPositionNV" SecondaryPositionNV, STEREO, "`gl_Position` for the second view.";
    PerVertex "vec4[]" "gl_PositionPerViewNV" PositionPerViewNV, VIEWS, "`gl_Position` for each view.";
    PerVertex "int[]" "gl_ViewportMaskPerViewNV" ViewportMaskPerViewNV, VIEWS, "`gl_ViewportMask` for each view.";
    Out "int" "gl_Layer" Layer, with(&[NV_viewport_array2]).only(Stages::CONTROL), "The layer to draw to.";
    Out "int" "gl_ViewportIndex" ViewportIndex, with(&[NV_viewport_array2]).only(Stages::CONTROL), "The viewport to draw to.";
    In "uvec2" "gl_TileOffsetQCOM" TileOffsetQCOM, TILES, "Where the tile starts in the framebuffer.";
    In "uvec3" "gl_TileDimensionQCOM" TileDimensionQCOM, TILES, "The tile's size, and its layers.";
    In "uvec2" "gl_TileApronSizeQCOM" TileApronSizeQCOM, TILES, "How far beyond the tile its attachments can be read.";
    PerVertex "int[]" "gl_SecondaryViewportMaskNV" SecondaryViewportMaskNV, STEREO, "`gl_ViewportMask` for the second view.";

    PerPrimitive "int" "gl_PrimitiveID" PrimitiveId, MESHES, "The index that the fragment shader sees.";
    PerPrimitive "int" "gl_Layer" Layer, MESHES, "The layer to draw to.";
    PerPrimitive "int" "gl_ViewportIndex" ViewportIndex, MESHES, "The viewport to draw to.";
    PerPrimitive "bool" "gl_CullPrimitiveEXT" CullPrimitiveEXT, MESH, "Whether to drop the primitive.";
    PerPrimitive "int" "gl_PrimitiveShadingRateEXT" PrimitiveShadingRateKHR, SHADING_RATE.only(Stages::MESH), "The primitive's shading rate.";
    PerPrimitive "int[]" "gl_ViewportMask" ViewportMaskNV, MESH_NV, "A bit for each viewport to draw to.";
    PerPrimitive "int[4]" "gl_LayerPerViewNV" LayerPerViewNV, MESH_NV, "`gl_Layer` for each view.";
    PerPrimitive "int[4][1]" "gl_ViewportMaskPerViewNV" ViewportMaskPerViewNV, MESH_NV, "`gl_ViewportMask` for each view.";
    PerVertex "vec4[4]" "gl_PositionPerViewNV" PositionPerViewNV, MESH_NV, "`gl_Position` for each view.";
    PerVertex "float[4][8]" "gl_ClipDistancePerViewNV" ClipDistancePerViewNV, MESH_NV, "`gl_ClipDistance` for each view.";
    PerVertex "float[4][8]" "gl_CullDistancePerViewNV" CullDistancePerViewNV, MESH_NV, "`gl_CullDistance` for each view.";
    Indices "uint[]" "gl_PrimitivePointIndicesEXT" PrimitivePointIndicesEXT, MESH, "Each point's vertex.";
    Indices "uvec2[]" "gl_PrimitiveLineIndicesEXT" PrimitiveLineIndicesEXT, MESH, "Each line's vertices.";
    Indices "uvec3[]" "gl_PrimitiveTriangleIndicesEXT" PrimitiveTriangleIndicesEXT, MESH, "Each triangle's vertices.";
    Indices "uint[]" "gl_PrimitiveIndicesNV" PrimitiveIndicesNV, MESH_NV, "The vertices of each primitive in turn.";
    Out "uint" "gl_PrimitiveCountNV" PrimitiveCountNV, MESH_NV, "How many primitives to draw.";
    Out "uint" "gl_TaskCountNV" TaskCountNV, MESH_NV.only(Stages::TASK), "How many mesh workgroups to start.";
    In "uint" "gl_MeshViewCountNV" MeshViewCountNV, MESH_NV.only(Stages::MESH_PIPELINE), "The views that this workgroup makes.";
    In "uint[4]" "gl_MeshViewIndicesNV" MeshViewIndicesNV, MESH_NV.only(Stages::MESH_PIPELINE), "The index of each of those views.";

    In "uvec3" "gl_LaunchIDEXT" LaunchIdKHR, RAYS.only(Stages::RAY_PIPELINE), "The invocation's place in the launch.";
    In "uvec3" "gl_LaunchSizeEXT" LaunchSizeKHR, RAYS.only(Stages::RAY_PIPELINE), "The size of the launch.";
    In "vec3" "gl_WorldRayOriginEXT" WorldRayOriginKHR, RAY, "Where the ray starts, in world space.";
    In "vec3" "gl_WorldRayDirectionEXT" WorldRayDirectionKHR, RAY, "The ray's direction in world space.";
    In "float" "gl_RayTminEXT" RayTminKHR, RAY, "How far along the ray hits start to count.";
    In "float" "gl_RayTmaxEXT" RayTmaxKHR, RAY, "How far along the ray the nearest hit so far is, or its end.";
    In "uint" "gl_IncomingRayFlagsEXT" IncomingRayFlagsKHR, RAY, "The flags that the ray was traced with.";
    In "int" "gl_PrimitiveID" PrimitiveId, PRIMITIVE, "The triangle's or box's index in its geometry.";
    In "int" "gl_InstanceID" InstanceId, PRIMITIVE, "The instance's index in the top level.";
    In "int" "gl_InstanceCustomIndexEXT" InstanceCustomIndexKHR, PRIMITIVE, "The index that the application gave the instance.";
    In "int" "gl_GeometryIndexEXT" RayGeometryIndexKHR, PRIMITIVE, "The geometry's index in its bottom level.";
    In "vec3" "gl_ObjectRayOriginEXT" ObjectRayOriginKHR, PRIMITIVE, "Where the ray starts, in object space.";
    In "vec3" "gl_ObjectRayDirectionEXT" ObjectRayDirectionKHR, PRIMITIVE, "The ray's direction in object space.";
    In "mat4x3" "gl_ObjectToWorldEXT" ObjectToWorldKHR, PRIMITIVE, "The instance's transform.";
    In "mat4x3" "gl_WorldToObjectEXT" WorldToObjectKHR, PRIMITIVE, "The inverse of the instance's transform.";
    In "mat3x4" "gl_ObjectToWorld3x4EXT" ObjectToWorldKHR, PRIMITIVE, "The transpose of `gl_ObjectToWorldEXT`.";
    In "mat3x4" "gl_WorldToObject3x4EXT" WorldToObjectKHR, PRIMITIVE, "The transpose of `gl_WorldToObjectEXT`.";
    In "float" "gl_HitTEXT" RayTmaxKHR, RAYS.only(Stages::HIT), "How far along the ray the hit is.";
    In "uint" "gl_HitKindEXT" HitKindKHR, RAYS.only(Stages::HIT), "Which face of a triangle was hit, or what the intersection shader reported.";
    In "uint" "gl_CullMaskEXT" CullMaskKHR, with(&[EXT_ray_cull_mask]).only(Stages::RAY), "The mask that the ray was traced with.";
    In "vec3[3]" "gl_HitTriangleVertexPositionsEXT" HitTriangleVertexPositionsKHR, with(&[EXT_ray_tracing_position_fetch]).only(Stages::HIT), "The triangle's vertices in object space.";
    In "float" "gl_CurrentRayTimeNV" CurrentRayTimeNV, with(&[NV_ray_tracing_motion_blur]).only(Stages::RAY), "The time that the ray was traced at.";
    In "int" "gl_ClusterIDNV" ClusterIDNV, with(&[NV_cluster_acceleration_structure]).only(Stages::HIT), "The cluster that was hit.";
    In "vec3[3]" "gl_HitMicroTriangleVertexPositionsNV" HitMicroTriangleVertexPositionsNV, DISPLACED, "The vertices of the microtriangle that was hit.";
    In "vec2[3]" "gl_HitMicroTriangleVertexBarycentricsNV" HitMicroTriangleVertexBarycentricsNV, DISPLACED, "Where those vertices are in the base triangle.";
    In "uint" "gl_HitKindFrontFacingMicroTriangleNV" HitKindFrontFacingMicroTriangleNV, DISPLACED.only(Stages::RAY_PIPELINE), "The kind of a hit on a microtriangle's front.";
    In "uint" "gl_HitKindBackFacingMicroTriangleNV" HitKindBackFacingMicroTriangleNV, DISPLACED.only(Stages::RAY_PIPELINE), "The kind of a hit on a microtriangle's back.";
    In "bool" "gl_HitIsSphereNV" HitIsSphereNV, SPHERES, "Whether a sphere was hit.";
    In "bool" "gl_HitIsLSSNV" HitIsLSSNV, SPHERES, "Whether a swept sphere was hit.";
    In "vec3" "gl_HitSpherePositionNV" HitSpherePositionNV, SPHERES, "The sphere's centre.";
    In "float" "gl_HitSphereRadiusNV" HitSphereRadiusNV, SPHERES, "The sphere's radius.";
    In "vec3[2]" "gl_HitLSSPositionsNV" HitLSSPositionsNV, SPHERES, "The centres at a swept sphere's ends.";
    In "float[2]" "gl_HitLSSRadiiNV" HitLSSRadiiNV, SPHERES, "The radii at a swept sphere's ends.";
}

/// The row for a name in this dialect, or failing that the one that comes nearest.
pub(crate) fn find(name: &str, dialect: &Dialect) -> Option<&'static Variable> {
    let rows = ALL
        .iter()
        .rev()
        .filter(|variable| variable.name == name || super::is_older_spelling(name, variable.name, dialect));
    rows.max_by_key(|variable| (variable.gate.is_open(dialect), variable.gate.fits_stage(dialect)))
}

impl Variable {
    pub(crate) fn ty(&self) -> Type {
        types::parse(self.ty)
    }
}
