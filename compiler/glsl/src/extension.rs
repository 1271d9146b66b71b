//! The GLSL extensions that lanescope implements. Each is also a predefined macro.

use crate::dialect::Dialect;

macro_rules! extensions {
    ($($name:ident $(=> [$($implied:ident),*])?,)*) => {
        /// Named as in `#extension`, less the `GL_`.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum Extension { $($name,)* }

        impl Extension {
            pub(crate) const ALL: &[Extension] = &[$(Extension::$name,)*];

            pub(crate) fn name(self) -> &'static str {
                match self { $(Extension::$name => concat!("GL_", stringify!($name)),)* }
            }

            pub(crate) fn from_name(name: &str) -> Option<Extension> {
                match name.strip_prefix("GL_")? {
                    $(stringify!($name) => Some(Extension::$name),)*
                    _ => None,
                }
            }

            /// The extensions that switching this one on also switches on.
            pub(crate) fn implies(self) -> &'static [Extension] {
                match self { $(Extension::$name => &[$($(Extension::$implied),*)?],)* }
            }
        }
    };
}

extensions! {
    AMD_gcn_shader,
    AMD_gpu_shader_half_float,
    AMD_gpu_shader_int16,
    AMD_shader_ballot,
    AMD_shader_early_and_late_fragment_tests,
    AMD_shader_explicit_vertex_parameter,
    AMD_shader_fragment_mask,
    AMD_shader_image_load_store_lod,
    AMD_shader_stencil_export,
    AMD_shader_trinary_minmax,
    AMD_texture_gather_bias_lod,
    AMD_vertex_shader_layer => [ARB_shader_viewport_layer_array],
    AMD_vertex_shader_viewport_index => [ARB_shader_viewport_layer_array],
    ANDROID_extension_pack_es31a => [
        EXT_geometry_shader, EXT_gpu_shader5, EXT_primitive_bounding_box, EXT_tessellation_shader,
        EXT_texture_buffer, EXT_texture_cube_map_array, KHR_blend_equation_advanced, OES_sample_variables,
        OES_shader_image_atomic, OES_shader_multisample_interpolation, OES_texture_storage_multisample_2d_array
    ],
    ARB_arrays_of_arrays,
    ARB_bindless_texture,
    ARB_compatibility,
    ARB_compute_shader,
    ARB_conservative_depth,
    ARB_cull_distance,
    ARB_derivative_control,
    ARB_draw_buffers,
    ARB_draw_instanced,
    ARB_enhanced_layouts,
    ARB_explicit_attrib_location,
    ARB_explicit_uniform_location,
    ARB_fragment_coord_conventions,
    ARB_fragment_layer_viewport,
    ARB_fragment_shader_interlock,
    ARB_gpu_shader5,
    ARB_gpu_shader_fp64,
    ARB_gpu_shader_int64,
    ARB_post_depth_coverage,
    ARB_sample_shading,
    ARB_separate_shader_objects,
    ARB_shader_atomic_counter_ops,
    ARB_shader_atomic_counters,
    ARB_shader_ballot => [ARB_gpu_shader_int64],
    ARB_shader_bit_encoding,
    ARB_shader_clock,
    ARB_shader_draw_parameters,
    ARB_shader_group_vote,
    ARB_shader_image_load_store,
    ARB_shader_image_size,
    ARB_shader_precision,
    ARB_shader_stencil_export,
    ARB_shader_storage_buffer_object,
    ARB_shader_subroutine,
    ARB_shader_texture_image_samples,
    ARB_shader_texture_lod,
    ARB_shader_viewport_layer_array,
    ARB_shading_language_420pack,
    ARB_shading_language_include,
    ARB_shading_language_packing,
    ARB_sparse_texture2,
    ARB_sparse_texture_clamp,
    ARB_tessellation_shader,
    ARB_texture_cube_map_array,
    ARB_texture_gather,
    ARB_texture_multisample,
    ARB_texture_query_levels,
    ARB_texture_query_lod,
    ARB_texture_rectangle,
    ARB_uniform_buffer_object,
    ARB_vertex_attrib_64bit,
    ARB_viewport_array,
    ARM_shader_core_builtins,
    ARM_tensors,
    ARM_tensors_bfloat16,
    ARM_tensors_float_e4m3,
    ARM_tensors_float_e5m2,
    EXT_bfloat16,
    EXT_blend_func_extended,
    EXT_buffer_reference,
    EXT_buffer_reference2 => [EXT_buffer_reference],
    EXT_buffer_reference_uvec2 => [EXT_buffer_reference],
    EXT_clip_cull_distance,
    EXT_conservative_depth,
    EXT_control_flow_attributes,
    EXT_control_flow_attributes2,
    EXT_debug_printf,
    EXT_demote_to_helper_invocation,
    EXT_descriptor_heap,
    EXT_device_group,
    EXT_draw_buffers,
    EXT_draw_instanced,
    EXT_expect_assume,
    EXT_float_e2m1,
    EXT_float_e2m3,
    EXT_float_e3m2,
    EXT_float_e4m3,
    EXT_float_e5m2,
    EXT_float_mxint8,
    EXT_float_ue8m0,
    EXT_frag_depth,
    EXT_fragment_invocation_density,
    EXT_fragment_shader_barycentric,
    EXT_fragment_shading_rate,
    EXT_function_control_attributes,
    EXT_geometry_point_size,
    EXT_geometry_shader => [EXT_shader_io_blocks],
    EXT_gpu_shader5,
    EXT_integer_dot_product,
    EXT_long_vector,
    EXT_maximal_reconvergence,
    EXT_mesh_shader,
    EXT_multiview,
    EXT_nontemporal_keyword,
    EXT_nonuniform_qualifier,
    EXT_null_initializer,
    EXT_opacity_micromap,
    EXT_opacity_micromap_ray_query_mode,
    EXT_optional_input_attachment_index,
    EXT_post_depth_coverage,
    EXT_primitive_bounding_box,
    EXT_ray_cull_mask,
    EXT_ray_flags_primitive_culling,
    EXT_ray_query,
    EXT_ray_tracing,
    EXT_ray_tracing_position_fetch,
    EXT_samplerless_texture_functions,
    EXT_scalar_block_layout,
    EXT_shader_16bit_storage,
    EXT_shader_64bit_indexing,
    EXT_shader_8bit_storage,
    EXT_shader_atomic_float,
    EXT_shader_atomic_float2 => [EXT_shader_atomic_float],
    EXT_shader_atomic_int64,
    EXT_shader_explicit_arithmetic_types => [
        EXT_shader_explicit_arithmetic_types_float16,
        EXT_shader_explicit_arithmetic_types_float32,
        EXT_shader_explicit_arithmetic_types_float64,
        EXT_shader_explicit_arithmetic_types_int16,
        EXT_shader_explicit_arithmetic_types_int32,
        EXT_shader_explicit_arithmetic_types_int64,
        EXT_shader_explicit_arithmetic_types_int8
    ],
    EXT_shader_explicit_arithmetic_types_float16,
    EXT_shader_explicit_arithmetic_types_float32,
    EXT_shader_explicit_arithmetic_types_float64,
    EXT_shader_explicit_arithmetic_types_int16,
    EXT_shader_explicit_arithmetic_types_int32,
    EXT_shader_explicit_arithmetic_types_int64,
    EXT_shader_explicit_arithmetic_types_int8,
    EXT_shader_image_int64,
    EXT_shader_image_load_formatted,
    EXT_shader_implicit_conversions,
    EXT_shader_integer_mix,
    EXT_shader_invocation_reorder,
    EXT_shader_io_blocks,
    EXT_shader_non_constant_global_initializers,
    EXT_shader_quad_control,
    EXT_shader_realtime_clock,
    EXT_shader_subgroup_extended_types_float16 => [EXT_shader_explicit_arithmetic_types_float16],
    EXT_shader_subgroup_extended_types_int16 => [EXT_shader_explicit_arithmetic_types_int16],
    EXT_shader_subgroup_extended_types_int64 => [EXT_shader_explicit_arithmetic_types_int64],
    EXT_shader_subgroup_extended_types_int8 => [EXT_shader_explicit_arithmetic_types_int8],
    EXT_shader_texture_lod,
    EXT_shader_tile_image,
    EXT_shadow_samplers,
    EXT_shared_memory_block,
    EXT_spec_constant_composites,
    EXT_spirv_intrinsics,
    EXT_split_barrier,
    EXT_structured_descriptor_heap => [EXT_descriptor_heap],
    EXT_subgroup_uniform_control_flow,
    EXT_terminate_invocation,
    EXT_tessellation_point_size,
    EXT_tessellation_shader => [EXT_shader_io_blocks],
    EXT_texture_array,
    EXT_texture_buffer,
    EXT_texture_cube_map_array,
    EXT_texture_offset_non_const,
    EXT_texture_shadow_lod,
    GOOGLE_cpp_style_line_directive,
    GOOGLE_include_directive => [GOOGLE_cpp_style_line_directive],
    INTEL_shader_integer_functions2,
    KHR_blend_equation_advanced,
    KHR_compute_shader_derivatives,
    KHR_cooperative_matrix,
    KHR_memory_scope_semantics,
    KHR_shader_subgroup_arithmetic => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_ballot => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_basic,
    KHR_shader_subgroup_clustered => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_quad => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_rotate => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_shuffle => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_shuffle_relative => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_vote => [KHR_shader_subgroup_basic],
    KHR_vulkan_glsl,
    NVX_multiview_per_view_attributes,
    NV_cluster_acceleration_structure,
    NV_compute_shader_derivatives,
    NV_conservative_raster_underestimation,
    NV_cooperative_matrix,
    NV_cooperative_matrix2 => [KHR_cooperative_matrix],
    NV_cooperative_matrix_decode_vector,
    NV_cooperative_vector,
    NV_displacement_micromap,
    NV_explicit_typecast,
    NV_fragment_shader_barycentric,
    NV_geometry_shader_passthrough,
    NV_gpu_shader5 => [ARB_gpu_shader5, ARB_gpu_shader_int64, EXT_shader_explicit_arithmetic_types],
    NV_integer_cooperative_matrix => [NV_cooperative_matrix],
    NV_linear_swept_spheres,
    NV_mesh_shader,
    NV_push_constant_bank,
    NV_ray_tracing,
    NV_ray_tracing_motion_blur,
    NV_sample_mask_override_coverage,
    NV_shader_atomic_fp16_vector,
    NV_shader_atomic_int64,
    NV_shader_invocation_reorder,
    NV_shader_noperspective_interpolation,
    NV_shader_sm_builtins,
    NV_shader_subgroup_partitioned => [KHR_shader_subgroup_basic],
    NV_shader_texture_footprint,
    NV_shading_rate_image,
    NV_stereo_view_rendering,
    NV_viewport_array2,
    OES_EGL_image_external,
    OES_EGL_image_external_essl3 => [OES_EGL_image_external],
    OES_geometry_point_size => [EXT_geometry_point_size],
    OES_geometry_shader => [EXT_geometry_shader],
    OES_gpu_shader5 => [EXT_gpu_shader5],
    OES_primitive_bounding_box,
    OES_sample_variables,
    OES_shader_image_atomic,
    OES_shader_io_blocks => [EXT_shader_io_blocks],
    OES_shader_multisample_interpolation,
    OES_standard_derivatives,
    OES_tessellation_point_size => [EXT_tessellation_point_size],
    OES_tessellation_shader => [EXT_tessellation_shader],
    OES_texture_3D,
    OES_texture_buffer => [EXT_texture_buffer],
    OES_texture_cube_map_array => [EXT_texture_cube_map_array],
    OES_texture_storage_multisample_2d_array,
    OVR_multiview,
    OVR_multiview2 => [OVR_multiview],
    QCOM_cooperative_matrix_conversion => [KHR_cooperative_matrix],
    QCOM_image_processing,
    QCOM_image_processing2,
    QCOM_image_processing3,
    QCOM_multiple_wait_queues,
    QCOM_tile_shading,
}

impl Extension {
    /// Whether OpenGL has no counterpart of it.
    pub(crate) fn is_for_vulkan(self) -> bool {
        use Extension::*;
        matches!(self, EXT_buffer_reference | EXT_descriptor_heap | EXT_debug_printf | EXT_multiview)
            || matches!(self, EXT_ray_tracing | EXT_ray_query | NV_ray_tracing | EXT_mesh_shader)
            || matches!(self, KHR_cooperative_matrix | NV_cooperative_matrix | NV_cooperative_vector)
            || matches!(self, ARM_tensors | EXT_long_vector | EXT_shader_tile_image | QCOM_tile_shading)
            || matches!(self, EXT_opacity_micromap_ray_query_mode | NV_push_constant_bank)
            || self.implies().iter().any(|implied| implied.is_for_vulkan())
    }

    /// Whether its macro is predefined. Portable shaders test these to choose what to use.
    pub(crate) fn is_offered_in(self, dialect: &Dialect) -> bool {
        let foreign: &[&str] =
            if dialect.is_es() { &["GL_ARB_", "GL_AMD_"] } else { &["GL_OES_", "GL_ANDROID_"] };
        let is_withheld = match self {
            Extension::ARB_bindless_texture | Extension::ARB_shader_subroutine => dialect.is_vulkan(),
            // `VULKAN` is its macro.
            Extension::KHR_vulkan_glsl => true,
            _ => false,
        };
        !(foreign.iter().any(|prefix| self.name().starts_with(prefix)) || is_withheld)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ExtensionSet([u64; Extension::ALL.len().div_ceil(64)]);

impl ExtensionSet {
    pub(crate) fn contains(&self, extension: Extension) -> bool {
        self.0[extension as usize / 64] >> (extension as usize % 64) & 1 == 1
    }

    /// Switches an extension on or off, with those that it implies.
    pub(crate) fn set(&mut self, extension: Extension, on: bool) {
        let (word, bit) = (&mut self.0[extension as usize / 64], 1 << (extension as usize % 64));
        *word = if on { *word | bit } else { *word & !bit };
        for &implied in extension.implies() {
            self.set(implied, on);
        }
    }
}
