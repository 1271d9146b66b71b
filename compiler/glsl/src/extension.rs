//! The GLSL extensions that lanescope implements. Each is also a predefined macro.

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
    AMD_gpu_shader_half_float,
    AMD_gpu_shader_int16,
    ARB_arrays_of_arrays,
    ARB_compute_shader,
    ARB_conservative_depth,
    ARB_cull_distance,
    ARB_derivative_control,
    ARB_enhanced_layouts,
    ARB_explicit_attrib_location,
    ARB_explicit_uniform_location,
    ARB_fragment_coord_conventions,
    ARB_gpu_shader5,
    ARB_gpu_shader_fp64,
    ARB_gpu_shader_int64,
    ARB_post_depth_coverage,
    ARB_sample_shading,
    ARB_separate_shader_objects,
    ARB_shader_bit_encoding,
    ARB_shader_draw_parameters,
    ARB_shader_group_vote,
    ARB_shader_image_load_store,
    ARB_shader_image_size,
    ARB_shader_stencil_export,
    ARB_shader_storage_buffer_object,
    ARB_shader_texture_image_samples,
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
    EXT_clip_cull_distance,
    EXT_control_flow_attributes,
    EXT_debug_printf,
    EXT_demote_to_helper_invocation,
    EXT_device_group,
    EXT_fragment_shader_barycentric,
    EXT_fragment_shading_rate,
    EXT_geometry_point_size,
    EXT_geometry_shader => [EXT_shader_io_blocks],
    EXT_gpu_shader5,
    EXT_multiview,
    EXT_nonuniform_qualifier,
    EXT_post_depth_coverage,
    EXT_samplerless_texture_functions,
    EXT_scalar_block_layout,
    EXT_shader_16bit_storage,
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
    EXT_shader_image_load_formatted,
    EXT_shader_implicit_conversions,
    EXT_shader_integer_mix,
    EXT_shader_io_blocks,
    EXT_shader_non_constant_global_initializers,
    EXT_shader_subgroup_extended_types_float16 => [EXT_shader_explicit_arithmetic_types_float16],
    EXT_shader_subgroup_extended_types_int16 => [EXT_shader_explicit_arithmetic_types_int16],
    EXT_shader_subgroup_extended_types_int64 => [EXT_shader_explicit_arithmetic_types_int64],
    EXT_shader_subgroup_extended_types_int8 => [EXT_shader_explicit_arithmetic_types_int8],
    EXT_terminate_invocation,
    EXT_tessellation_point_size,
    EXT_tessellation_shader => [EXT_shader_io_blocks],
    EXT_texture_buffer,
    EXT_texture_cube_map_array,
    GOOGLE_cpp_style_line_directive,
    GOOGLE_include_directive => [GOOGLE_cpp_style_line_directive],
    KHR_shader_subgroup_arithmetic => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_ballot => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_basic,
    KHR_shader_subgroup_clustered => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_quad => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_rotate => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_shuffle => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_shuffle_relative => [KHR_shader_subgroup_basic],
    KHR_shader_subgroup_vote => [KHR_shader_subgroup_basic],
    OES_geometry_point_size => [EXT_geometry_point_size],
    OES_geometry_shader => [EXT_geometry_shader],
    OES_gpu_shader5 => [EXT_gpu_shader5],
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
