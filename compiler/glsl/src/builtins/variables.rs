//! The built-in variables. A name may have a row for each stage or direction.

use lanescope_ir::{BuiltIn, Length, Type};

use super::types;
use crate::dialect::Dialect;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, Stages, since, with};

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
const POSITIONS: Stages = Stages::PER_VERTEX_OUT;
const WORKGROUP: Gate = ALWAYS.only(Stages::WORKGROUP);
const CLIP: Gate = since(130, NEVER).or(&[EXT_clip_cull_distance]);
const CULL: Gate = since(450, NEVER).or(&[ARB_cull_distance, EXT_clip_cull_distance]);
const DRAW: Gate = since(460, NEVER).only(VERTEX);
const DRAW_ARB: Gate = with(&[ARB_shader_draw_parameters]).only(VERTEX);
const LAYERED: Gate = with(&[ARB_shader_viewport_layer_array]).only(VERTEX.union(Stages::EVALUATION));
const SAMPLES: Gate = since(400, 320).or(&[ARB_sample_shading, OES_sample_variables]).only(FRAGMENT);
const SUBGROUP: Gate = with(&[KHR_shader_subgroup_basic]);
const MASKS: Gate = with(&[KHR_shader_subgroup_ballot]);
const BARYCENTRIC: Gate = with(&[EXT_fragment_shader_barycentric]).only(FRAGMENT);
const SHADING_RATE: Gate = with(&[EXT_fragment_shading_rate]);

variables! {
    PerVertex "vec4" "gl_Position" Position, ALWAYS.only(POSITIONS), "The vertex's position in clip space.";
    PerVertex "float" "gl_PointSize" PointSize, ALWAYS.only(POSITIONS), "A point's width in pixels.";
    PerVertex "float[]" "gl_ClipDistance" ClipDistance, CLIP.only(POSITIONS), "Distances to clip planes; what is negative is cut off.";
    PerVertex "float[]" "gl_CullDistance" CullDistance, CULL.only(POSITIONS), "A primitive is dropped if one is negative at all its vertices.";

    In "int" "gl_VertexIndex" VertexIndex, ALWAYS.vulkan().only(VERTEX), "The vertex's index, with the draw's first vertex or offset.";
    In "int" "gl_InstanceIndex" InstanceIndex, ALWAYS.vulkan().only(VERTEX), "The instance's index, with the draw's first instance.";
    In "int" "gl_VertexID" VertexId, since(130, 300).opengl().only(VERTEX), "The vertex's index.";
    In "int" "gl_InstanceID" InstanceId, since(140, 300).opengl().only(VERTEX), "The instance's index, from 0.";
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
    In "int" "gl_Layer" Layer, since(430, 320).or(&[EXT_geometry_shader]).only(FRAGMENT), "The layer being drawn to.";
    In "int" "gl_ViewportIndex" ViewportIndex, since(430, NEVER).only(FRAGMENT), "The viewport being drawn to.";
    In "int" "gl_SampleID" SampleId, SAMPLES, "The sample's index. Reading it makes the shader run for each sample.";
    In "vec2" "gl_SamplePosition" SamplePosition, SAMPLES, "The sample's place in its pixel. Reading it makes the shader run for each sample.";
    In "int[]" "gl_SampleMaskIn" SampleMask, SAMPLES.or(&[ARB_gpu_shader5, OES_sample_variables]), "A bit for each sample that this invocation covers.";
    In "bool" "gl_HelperInvocation" HelperInvocation, since(450, 310).only(FRAGMENT), "Whether this invocation runs only for its neighbours' derivatives.";
    In "vec3" "gl_BaryCoordEXT" BaryCoordKHR, BARYCENTRIC, "The weight of each vertex, with perspective.";
    In "vec3" "gl_BaryCoordNoPerspEXT" BaryCoordNoPerspKHR, BARYCENTRIC, "The weight of each vertex, in screen space.";
    In "int" "gl_ShadingRateEXT" ShadingRateKHR, SHADING_RATE.only(FRAGMENT), "How many pixels this fragment covers each way.";
    Out "float" "gl_FragDepth" FragDepth, since(110, 300).only(FRAGMENT), "The depth to test and store instead of the interpolated one.";
    Out "int[]" "gl_SampleMask" SampleMask, SAMPLES, "A bit for each sample to keep.";
    Out "int" "gl_FragStencilRefARB" FragStencilRefEXT, with(&[ARB_shader_stencil_export]).only(FRAGMENT), "The stencil reference value.";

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

    In "int" "gl_ViewIndex" ViewIndex, with(&[EXT_multiview]).only(Stages::GRAPHICS), "The view being drawn.";
    In "int" "gl_DeviceIndex" DeviceIndex, with(&[EXT_device_group]), "The device's index in its group.";
}

/// The row for a name in this dialect, or failing that the one that comes nearest.
pub(crate) fn find(name: &str, dialect: &Dialect) -> Option<&'static Variable> {
    let rows = ALL.iter().rev().filter(|variable| variable.name == name);
    rows.max_by_key(|variable| (variable.gate.is_open(dialect), variable.gate.fits_stage(dialect)))
}

impl Variable {
    pub(crate) fn ty(&self) -> Type {
        let (element, size) = self.ty.strip_suffix(']').and_then(|ty| ty.split_once('[')).unzip();
        let (element, _) = types::find(element.unwrap_or(self.ty)).expect("the table names built-in types");
        match size {
            Some(size) => Type::array(element, size.parse().map_or(Length::Runtime, Length::Fixed)),
            None => element,
        }
    }
}
