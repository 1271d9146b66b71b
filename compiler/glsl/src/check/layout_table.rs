//! Every layout qualifier: its meaning, where it may stand, and the dialects that have it there.

use lanescope_ir::{Decoration, ExecutionMode, ImageFormat, ScalarKind};

use super::layout::{Group, Meaning, Place};
use super::packing;
use crate::builtins::constants::MAX_PATCH_VERTICES;
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, Stages, since, with};

pub(crate) struct Row {
    pub name: &'static str,
    /// The least and the most that its value may be, if it takes one.
    pub range: Option<(u32, u32)>,
    pub meaning: Meaning,
    pub(super) places: Place,
    pub gate: Gate,
}

macro_rules! layouts {
    ($($name:literal $(in $least:literal ..= $most:expr)?, $meaning:expr, [$($place:ident)*], $gate:expr;)*) => {
        pub(crate) static ROWS: &[Row] = {
            use {Decoration as D, ExecutionMode as M, Group::*, ImageFormat as F, Meaning::*, ScalarKind::*};
            &[$(Row {
                name: $name,
                range: [$(Some(($least, $most)),)? None][0],
                meaning: $meaning,
                places: Place::empty()$(.union(Place::$place))*,
                gate: $gate,
            },)*]
        };
    };
}

const ANY: u32 = i32::MAX as u32;
const LAST_LOCATION: u32 = 4094;
const ATTRIBUTES: Gate = since(330, 300).or(&[ARB_explicit_attrib_location, ARB_separate_shader_objects]);
const VARYINGS: Gate = since(410, 310).or(&[ARB_separate_shader_objects, ARB_enhanced_layouts]);
const ENHANCED: Gate = since(440, NEVER).or(&[ARB_enhanced_layouts]);
const FEEDBACK: Gate = ENHANCED.only(Stages::PER_VERTEX_OUT);
const BLOCKS: Gate = since(140, 300).or(&[ARB_uniform_buffer_object]);
const EVALUATION: Gate = ALWAYS.only(Stages::EVALUATION);
const GEOMETRY: Gate = ALWAYS.only(Stages::GEOMETRY);
const WORKGROUP: Gate = since(430, 310).or(&[ARB_compute_shader]).only(Stages::WORKGROUP);
const ORIGIN: Gate = since(150, NEVER).or(&[ARB_fragment_coord_conventions]);
const DEPTH: Gate = since(420, NEVER).or(&[ARB_conservative_depth, EXT_conservative_depth]);
const BINDLESS: Gate = with(&[ARB_bindless_texture]).opengl();
const MESH: Gate = with(&[EXT_mesh_shader, NV_mesh_shader]).only(Stages::MESH);
const INTERLOCK: Gate = with(&[ARB_fragment_shader_interlock]).only(Stages::FRAGMENT);
const RATE_INTERLOCK: Gate = INTERLOCK.or(&[NV_shading_rate_image]);
const EARLY_AND_LATE: Gate = with(&[AMD_shader_early_and_late_fragment_tests]).only(Stages::FRAGMENT);
const GROUPS: Gate = with(&[KHR_compute_shader_derivatives]).only(Stages::WORKGROUP);
const GROUPS_NV: Gate = GROUPS.or(&[NV_compute_shader_derivatives]);
const BLENDING: Gate = since(NEVER, 320).or(&[KHR_blend_equation_advanced]).only(Stages::FRAGMENT);
const HEAPS: Gate = with(&[EXT_structured_descriptor_heap]);
const TILES: Gate = with(&[QCOM_tile_shading]).only(Stages::FRAGMENT.union(Stages::COMPUTE));
const TILE_IMAGES: Gate = with(&[EXT_shader_tile_image]).only(Stages::FRAGMENT);
const QUADS: Gate = with(&[EXT_shader_quad_control]);
const FORMAT: Gate = since(420, 310).or(&[ARB_shader_image_load_store]);
const DESKTOP_FORMAT: Gate = since(420, NEVER).or(&[ARB_shader_image_load_store]);

layouts! {
    "location" in 0..=LAST_LOCATION, Decorate(D::Location), [IN], ATTRIBUTES.only(Stages::VERTEX);
    "location" in 0..=LAST_LOCATION, Decorate(D::Location), [OUT], ATTRIBUTES.only(Stages::FRAGMENT);
    "location" in 0..=LAST_LOCATION, Decorate(D::Location), [IN OUT IN_BLOCK OUT_BLOCK], VARYINGS;
    "location" in 0..=LAST_LOCATION, Decorate(D::Location), [IN_MEMBER OUT_MEMBER], since(440, 310).or(&[ARB_enhanced_layouts]);
    "location" in 0..=LAST_LOCATION, Decorate(D::Location), [UNIFORM SAMPLER IMAGE], since(430, 310).or(&[ARB_explicit_uniform_location]);
    "component" in 0..=3, Decorate(D::Component), [IN OUT IN_MEMBER OUT_MEMBER], ENHANCED;
    "index" in 0..=1, Decorate(D::Index), [OUT], since(330, NEVER).or(&[ARB_explicit_attrib_location, ARB_separate_shader_objects, EXT_blend_func_extended]).only(Stages::FRAGMENT);
    "index" in 0..=ANY, Decorate(D::Index), [SUBROUTINE], since(430, NEVER).or(&[ARB_explicit_uniform_location]);
    "binding" in 0..=ANY, Decorate(D::Binding), [SAMPLER IMAGE SUBPASS UNIFORM_BLOCK], since(420, 310).or(&[ARB_shading_language_420pack]);
    "binding" in 0..=ANY, Decorate(D::Binding), [COUNTER BUFFER_BLOCK], ALWAYS;
    "offset" in 0..=ANY, Decorate(D::Offset), [COUNTER], ALWAYS;
    "location" in 0..=ANY, Decorate(D::Location), [PASSED], ALWAYS;
    "set" in 0..=ANY, Decorate(D::DescriptorSet), [SAMPLER IMAGE SUBPASS UNIFORM_BLOCK BUFFER_BLOCK], ALWAYS.vulkan();
    "input_attachment_index" in 0..=ANY, Decorate(D::InputAttachmentIndex), [SUBPASS], ALWAYS.vulkan();
    "push_constant", PushConstant, [UNIFORM_BLOCK], ALWAYS.vulkan();
    "shaderRecordEXT", ShaderRecord, [BUFFER_BLOCK], with(&[EXT_ray_tracing]).only(Stages::RAY_PIPELINE);
    "shaderRecordNV", ShaderRecord, [BUFFER_BLOCK], with(&[NV_ray_tracing]).only(Stages::RAY_PIPELINE);
    "hitObjectShaderRecordEXT", Decorate(D::HitObjectShaderRecordBufferEXT), [BUFFER_BLOCK], with(&[EXT_shader_invocation_reorder]);
    "hitObjectShaderRecordNV", Decorate(D::HitObjectShaderRecordBufferNV), [BUFFER_BLOCK], with(&[NV_shader_invocation_reorder]);
    "buffer_reference", Reference, [BUFFER_BLOCK], with(&[EXT_buffer_reference]);
    "buffer_reference_align" in 1..=ANY, ReferenceAlign, [BUFFER_BLOCK], with(&[EXT_buffer_reference]);
    "descriptor_heap", Heap, [SAMPLER IMAGE UNIFORM_BLOCK BUFFER_BLOCK], with(&[EXT_descriptor_heap]);
    "buffer_type", BufferType, [UNIFORM_BLOCK BUFFER_BLOCK], HEAPS;
    "heap_offset" in 0..=ANY, Offset, [HEAP], HEAPS;
    "descriptor_size" in 1..=ANY, DescriptorSize, [HEAP_MEMBER], HEAPS;
    "offset" in 0..=ANY, Offset, [HEAP_MEMBER], HEAPS;
    "bank" in 0..=ANY, Decorate(D::BankNV), [UNIFORM_BLOCK], with(&[NV_push_constant_bank]);
    "member_offset" in 0..=ANY, Decorate(D::MemberOffsetNV), [UNIFORM_BLOCK], with(&[NV_push_constant_bank]);
    "tile_attachmentQCOM", TileAttachment, [SAMPLER IMAGE], TILES;
    "non_coherent_attachment_readQCOM", Mode(M::NonCoherentTileAttachmentReadQCOM, Alone), [IN_DEFAULT], TILES.only(Stages::FRAGMENT);
    "shading_rate_xQCOM" in 1..=ANY, TileRate(0), [IN_DEFAULT], TILES.only(Stages::COMPUTE);
    "shading_rate_yQCOM" in 1..=ANY, TileRate(1), [IN_DEFAULT], TILES.only(Stages::COMPUTE);
    "shading_rate_zQCOM" in 1..=ANY, TileRate(2), [IN_DEFAULT], TILES.only(Stages::COMPUTE);
    "non_coherent_color_attachment_readEXT", Mode(M::NonCoherentColorAttachmentReadEXT, Alone), [IN_DEFAULT], TILE_IMAGES;
    "non_coherent_depth_attachment_readEXT", Mode(M::NonCoherentDepthAttachmentReadEXT, Alone), [IN_DEFAULT], TILE_IMAGES;
    "non_coherent_stencil_attachment_readEXT", Mode(M::NonCoherentStencilAttachmentReadEXT, Alone), [IN_DEFAULT], TILE_IMAGES;
    "passthrough", Decorate(D::PassthroughNV), [IN IN_BLOCK IN_MEMBER], with(&[NV_geometry_shader_passthrough]).only(Stages::GEOMETRY);
    "bindless_sampler", Bindless, [SAMPLER PACKED_DEFAULT], BINDLESS;
    "bindless_image", Bindless, [IMAGE PACKED_DEFAULT], BINDLESS;
    "bound_sampler", Hint, [SAMPLER PACKED_DEFAULT], BINDLESS;
    "bound_image", Hint, [IMAGE PACKED_DEFAULT], BINDLESS;
    "constant_id" in 0..=ANY, ConstantId, [CONST], ALWAYS;

    "std140", Packing(packing::Packing::Std140), [UNIFORM_BLOCK BUFFER_BLOCK SHARED_BLOCK PACKED_DEFAULT], BLOCKS;
    "std430", Packing(packing::Packing::Std430), [UNIFORM_BLOCK BUFFER_BLOCK SHARED_BLOCK PACKED_DEFAULT], since(430, 310).or(&[ARB_shader_storage_buffer_object, EXT_scalar_block_layout]);
    "scalar", Packing(packing::Packing::Scalar), [UNIFORM_BLOCK BUFFER_BLOCK SHARED_BLOCK PACKED_DEFAULT], with(&[EXT_scalar_block_layout]);
    "shared", Packing(packing::Packing::Std140), [UNIFORM_BLOCK BUFFER_BLOCK PACKED_DEFAULT], BLOCKS.opengl();
    "packed", Packing(packing::Packing::Std140), [UNIFORM_BLOCK BUFFER_BLOCK PACKED_DEFAULT], BLOCKS.opengl();
    "row_major", RowMajor(true), [UNIFORM_BLOCK BUFFER_BLOCK SHARED_BLOCK PACKED_DEFAULT PACKED_MEMBER HEAP HEAP_MEMBER], BLOCKS;
    "column_major", RowMajor(false), [UNIFORM_BLOCK BUFFER_BLOCK SHARED_BLOCK PACKED_DEFAULT PACKED_MEMBER HEAP HEAP_MEMBER], BLOCKS;
    "offset" in 0..=ANY, Offset, [PACKED_MEMBER], ENHANCED;
    "offset" in 0..=ANY, Offset, [PACKED_MEMBER], ALWAYS.vulkan();
    "align" in 1..=ANY, Align, [UNIFORM_BLOCK BUFFER_BLOCK PACKED_MEMBER], ENHANCED;
    "align" in 1..=ANY, Align, [UNIFORM_BLOCK BUFFER_BLOCK PACKED_MEMBER], ALWAYS.vulkan();

    "xfb_buffer" in 0..=3, Decorate(D::XfbBuffer), [OUT OUT_BLOCK OUT_MEMBER OUT_DEFAULT], FEEDBACK;
    "xfb_stride" in 0..=ANY, Decorate(D::XfbStride), [OUT OUT_BLOCK OUT_MEMBER OUT_DEFAULT], FEEDBACK;
    "xfb_offset" in 0..=ANY, Decorate(D::Offset), [OUT OUT_BLOCK OUT_MEMBER], FEEDBACK;
    "stream" in 0..=254, Decorate(D::Stream), [OUT OUT_BLOCK OUT_MEMBER OUT_DEFAULT], since(400, NEVER).or(&[ARB_gpu_shader5]).only(Stages::GEOMETRY);

    "num_views" in 1..=ANY, Hint, [IN_DEFAULT], with(&[OVR_multiview]).only(Stages::VERTEX);
    "vertices" in 1..=MAX_PATCH_VERTICES, Mode(M::OutputVertices, Alone), [OUT_DEFAULT], ALWAYS.only(Stages::CONTROL);
    "triangles", Mode(M::Triangles, InputPrimitive), [IN_DEFAULT], ALWAYS.only(Stages::EVALUATION.union(Stages::GEOMETRY));
    "quads", Mode(M::Quads, InputPrimitive), [IN_DEFAULT], EVALUATION;
    "isolines", Mode(M::Isolines, InputPrimitive), [IN_DEFAULT], EVALUATION;
    "equal_spacing", Mode(M::SpacingEqual, Spacing), [IN_DEFAULT], EVALUATION;
    "fractional_even_spacing", Mode(M::SpacingFractionalEven, Spacing), [IN_DEFAULT], EVALUATION;
    "fractional_odd_spacing", Mode(M::SpacingFractionalOdd, Spacing), [IN_DEFAULT], EVALUATION;
    "cw", Mode(M::VertexOrderCw, Winding), [IN_DEFAULT], EVALUATION;
    "ccw", Mode(M::VertexOrderCcw, Winding), [IN_DEFAULT], EVALUATION;
    "point_mode", Mode(M::PointMode, Alone), [IN_DEFAULT], EVALUATION;

    "points", Mode(M::InputPoints, InputPrimitive), [IN_DEFAULT], GEOMETRY;
    "lines", Mode(M::InputLines, InputPrimitive), [IN_DEFAULT], GEOMETRY;
    "lines_adjacency", Mode(M::InputLinesAdjacency, InputPrimitive), [IN_DEFAULT], GEOMETRY;
    "triangles_adjacency", Mode(M::InputTrianglesAdjacency, InputPrimitive), [IN_DEFAULT], GEOMETRY;
    "invocations" in 1..=ANY, Mode(M::Invocations, Alone), [IN_DEFAULT], since(400, 310).or(&[ARB_gpu_shader5]).only(Stages::GEOMETRY);
    "points", Mode(M::OutputPoints, OutputPrimitive), [OUT_DEFAULT], GEOMETRY;
    "line_strip", Mode(M::OutputLineStrip, OutputPrimitive), [OUT_DEFAULT], GEOMETRY;
    "triangle_strip", Mode(M::OutputTriangleStrip, OutputPrimitive), [OUT_DEFAULT], GEOMETRY;
    "max_vertices" in 0..=ANY, Mode(M::OutputVertices, Alone), [OUT_DEFAULT], GEOMETRY;

    "max_vertices" in 0..=ANY, Mode(M::OutputVertices, Alone), [OUT_DEFAULT], MESH;
    "max_primitives" in 0..=ANY, Mode(M::OutputPrimitivesEXT, Alone), [OUT_DEFAULT], MESH;
    "points", Mode(M::OutputPoints, OutputPrimitive), [OUT_DEFAULT], MESH;
    "lines", Mode(M::OutputLinesEXT, OutputPrimitive), [OUT_DEFAULT], MESH;
    "triangles", Mode(M::OutputTrianglesEXT, OutputPrimitive), [OUT_DEFAULT], MESH;
    "viewport_relative", Decorate(D::ViewportRelativeNV), [LAYER], with(&[NV_viewport_array2]);
    "secondary_view_offset" in 0..=ANY, Decorate(D::SecondaryViewportRelativeNV), [LAYER], with(&[NV_stereo_view_rendering]);
    "override_coverage", Decorate(D::OverrideCoverageNV), [SAMPLE_MASK], with(&[NV_sample_mask_override_coverage]);
    "primitive_culling", Hint, [NOTHING], with(&[EXT_ray_flags_primitive_culling]);

    "pixel_interlock_ordered", Mode(M::PixelInterlockOrderedEXT, Interlock), [IN_DEFAULT], INTERLOCK;
    "pixel_interlock_unordered", Mode(M::PixelInterlockUnorderedEXT, Interlock), [IN_DEFAULT], INTERLOCK;
    "sample_interlock_ordered", Mode(M::SampleInterlockOrderedEXT, Interlock), [IN_DEFAULT], INTERLOCK;
    "sample_interlock_unordered", Mode(M::SampleInterlockUnorderedEXT, Interlock), [IN_DEFAULT], INTERLOCK;
    "shading_rate_interlock_ordered", Mode(M::ShadingRateInterlockOrderedEXT, Interlock), [IN_DEFAULT], RATE_INTERLOCK;
    "shading_rate_interlock_unordered", Mode(M::ShadingRateInterlockUnorderedEXT, Interlock), [IN_DEFAULT], RATE_INTERLOCK;
    "early_and_late_fragment_tests_amd", Mode(M::EarlyAndLateFragmentTestsAMD, Alone), [IN_DEFAULT], EARLY_AND_LATE;
    "stencil_ref_unchanged_front_amd", Mode(M::StencilRefUnchangedFrontAMD, StencilFront), [FRAG_STENCIL], EARLY_AND_LATE;
    "stencil_ref_less_front_amd", Mode(M::StencilRefLessFrontAMD, StencilFront), [FRAG_STENCIL], EARLY_AND_LATE;
    "stencil_ref_greater_front_amd", Mode(M::StencilRefGreaterFrontAMD, StencilFront), [FRAG_STENCIL], EARLY_AND_LATE;
    "stencil_ref_unchanged_back_amd", Mode(M::StencilRefUnchangedBackAMD, StencilBack), [FRAG_STENCIL], EARLY_AND_LATE;
    "stencil_ref_less_back_amd", Mode(M::StencilRefLessBackAMD, StencilBack), [FRAG_STENCIL], EARLY_AND_LATE;
    "stencil_ref_greater_back_amd", Mode(M::StencilRefGreaterBackAMD, StencilBack), [FRAG_STENCIL], EARLY_AND_LATE;
    "derivative_group_quadsKHR", Mode(M::DerivativeGroupQuadsKHR, Derivatives), [IN_DEFAULT], GROUPS;
    "derivative_group_linearKHR", Mode(M::DerivativeGroupLinearKHR, Derivatives), [IN_DEFAULT], GROUPS;
    "derivative_group_quadsNV", Mode(M::DerivativeGroupQuadsKHR, Derivatives), [IN_DEFAULT], GROUPS_NV;
    "derivative_group_linearNV", Mode(M::DerivativeGroupLinearKHR, Derivatives), [IN_DEFAULT], GROUPS_NV;
    "quad_derivatives", Mode(M::QuadDerivativesKHR, Alone), [IN_DEFAULT], QUADS;
    "full_quads", Mode(M::RequireFullQuadsKHR, Alone), [IN_DEFAULT], QUADS;
    "maximally_reconverges", Mode(M::MaximallyReconvergesKHR, Alone), [FUNCTION], with(&[EXT_maximal_reconvergence]);
    "subgroup_uniform_control_flow", Mode(M::SubgroupUniformControlFlowKHR, Alone), [FUNCTION], with(&[EXT_subgroup_uniform_control_flow]);

    "early_fragment_tests", Mode(M::EarlyFragmentTests, Alone), [IN_DEFAULT], FORMAT.only(Stages::FRAGMENT);
    "post_depth_coverage", Mode(M::PostDepthCoverage, Alone), [IN_DEFAULT], with(&[EXT_post_depth_coverage, ARB_post_depth_coverage]).only(Stages::FRAGMENT);
    "origin_upper_left", Mode(M::OriginUpperLeft, Alone), [FRAG_COORD], ORIGIN;
    "pixel_center_integer", Mode(M::PixelCenterInteger, Alone), [FRAG_COORD], ORIGIN.opengl();
    "depth_any", Mode(M::DepthReplacing, Depth), [FRAG_DEPTH], DEPTH;
    "depth_greater", Mode(M::DepthGreater, Depth), [FRAG_DEPTH], DEPTH;
    "depth_less", Mode(M::DepthLess, Depth), [FRAG_DEPTH], DEPTH;
    "depth_unchanged", Mode(M::DepthUnchanged, Depth), [FRAG_DEPTH], DEPTH;

    "blend_support_multiply", Blend("multiply"), [OUT_DEFAULT], BLENDING;
    "blend_support_screen", Blend("screen"), [OUT_DEFAULT], BLENDING;
    "blend_support_overlay", Blend("overlay"), [OUT_DEFAULT], BLENDING;
    "blend_support_darken", Blend("darken"), [OUT_DEFAULT], BLENDING;
    "blend_support_lighten", Blend("lighten"), [OUT_DEFAULT], BLENDING;
    "blend_support_colordodge", Blend("colordodge"), [OUT_DEFAULT], BLENDING;
    "blend_support_colorburn", Blend("colorburn"), [OUT_DEFAULT], BLENDING;
    "blend_support_hardlight", Blend("hardlight"), [OUT_DEFAULT], BLENDING;
    "blend_support_softlight", Blend("softlight"), [OUT_DEFAULT], BLENDING;
    "blend_support_difference", Blend("difference"), [OUT_DEFAULT], BLENDING;
    "blend_support_exclusion", Blend("exclusion"), [OUT_DEFAULT], BLENDING;
    "blend_support_hsl_hue", Blend("hsl_hue"), [OUT_DEFAULT], BLENDING;
    "blend_support_hsl_saturation", Blend("hsl_saturation"), [OUT_DEFAULT], BLENDING;
    "blend_support_hsl_color", Blend("hsl_color"), [OUT_DEFAULT], BLENDING;
    "blend_support_hsl_luminosity", Blend("hsl_luminosity"), [OUT_DEFAULT], BLENDING;
    "blend_support_all_equations", Blend("all_equations"), [OUT_DEFAULT], BLENDING;

    "local_size_x" in 1..=ANY, LocalSize(0), [IN_DEFAULT], WORKGROUP;
    "local_size_y" in 1..=ANY, LocalSize(1), [IN_DEFAULT], WORKGROUP;
    "local_size_z" in 1..=ANY, LocalSize(2), [IN_DEFAULT], WORKGROUP;
    "local_size_x_id" in 0..=ANY, LocalSizeId(0), [IN_DEFAULT], WORKGROUP;
    "local_size_y_id" in 0..=ANY, LocalSizeId(1), [IN_DEFAULT], WORKGROUP;
    "local_size_z_id" in 0..=ANY, LocalSizeId(2), [IN_DEFAULT], WORKGROUP;

    "rgba32f", Format(F::Rgba32f, Float), [IMAGE HEAP_MEMBER], FORMAT;
    "rgba16f", Format(F::Rgba16f, Float), [IMAGE HEAP_MEMBER], FORMAT;
    "rg32f", Format(F::Rg32f, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rg16f", Format(F::Rg16f, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "r11f_g11f_b10f", Format(F::R11fG11fB10f, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "r32f", Format(F::R32f, Float), [IMAGE HEAP_MEMBER], FORMAT;
    "r16f", Format(F::R16f, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rgba16", Format(F::Rgba16, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rgb10_a2", Format(F::Rgb10A2, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rgba8", Format(F::Rgba8, Float), [IMAGE HEAP_MEMBER], FORMAT;
    "rg16", Format(F::Rg16, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rg8", Format(F::Rg8, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "r16", Format(F::R16, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "r8", Format(F::R8, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rgba16_snorm", Format(F::Rgba16Snorm, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rgba8_snorm", Format(F::Rgba8Snorm, Float), [IMAGE HEAP_MEMBER], FORMAT;
    "rg16_snorm", Format(F::Rg16Snorm, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rg8_snorm", Format(F::Rg8Snorm, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "r16_snorm", Format(F::R16Snorm, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "r8_snorm", Format(F::R8Snorm, Float), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rgba32i", Format(F::Rgba32i, SignedInt), [IMAGE HEAP_MEMBER], FORMAT;
    "rgba16i", Format(F::Rgba16i, SignedInt), [IMAGE HEAP_MEMBER], FORMAT;
    "rgba8i", Format(F::Rgba8i, SignedInt), [IMAGE HEAP_MEMBER], FORMAT;
    "rg32i", Format(F::Rg32i, SignedInt), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rg16i", Format(F::Rg16i, SignedInt), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rg8i", Format(F::Rg8i, SignedInt), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "r32i", Format(F::R32i, SignedInt), [IMAGE HEAP_MEMBER], FORMAT;
    "r16i", Format(F::R16i, SignedInt), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "r8i", Format(F::R8i, SignedInt), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rgba32ui", Format(F::Rgba32ui, Int), [IMAGE HEAP_MEMBER], FORMAT;
    "rgba16ui", Format(F::Rgba16ui, Int), [IMAGE HEAP_MEMBER], FORMAT;
    "rgb10_a2ui", Format(F::Rgb10a2ui, Int), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rgba8ui", Format(F::Rgba8ui, Int), [IMAGE HEAP_MEMBER], FORMAT;
    "rg32ui", Format(F::Rg32ui, Int), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rg16ui", Format(F::Rg16ui, Int), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "rg8ui", Format(F::Rg8ui, Int), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "r32ui", Format(F::R32ui, Int), [IMAGE HEAP_MEMBER], FORMAT;
    "r16ui", Format(F::R16ui, Int), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "r8ui", Format(F::R8ui, Int), [IMAGE HEAP_MEMBER], DESKTOP_FORMAT;
    "r64i", Format(F::R64i, SignedInt), [IMAGE HEAP_MEMBER], with(&[EXT_shader_image_int64]);
    "r64ui", Format(F::R64ui, Int), [IMAGE HEAP_MEMBER], with(&[EXT_shader_image_int64]);
}
