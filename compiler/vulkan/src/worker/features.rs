//! Which feature or extension of Vulkan each capability of SPIR-V needs.
//!
//! Only what is in the table is switched on. That leaves out robust access, queries and the like, which add code to
//! every shader. Only a worker that runs shaders has robust access.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CString;
use std::mem::offset_of;
use std::sync::LazyLock;

use ash::vk::{self, TaggedStructure};
use rspirv::spirv::Capability::{self, *};

use super::unsupported;
use crate::protocol::Failure;

struct Row {
    /// Empty for the core.
    extension: &'static str,
    flag: Option<Flag>,
    /// Each needs one of the rows that list it.
    capabilities: &'static [Capability],
}

/// A boolean in one of Vulkan's structures of features.
#[derive(Clone, Copy)]
struct Flag {
    structure: vk::StructureType,
    offset: usize,
    name: &'static str,
}

macro_rules! rows {
    ($($extension:literal $structure:ident { $($($field:ident).+: [$($capability:ident),*]),* $(,)? })*) => {
        &[$($(Row {
            extension: $extension,
            flag: Some(Flag {
                structure: <vk::$structure<'_> as TaggedStructure>::STRUCTURE_TYPE,
                offset: offset_of!(vk::$structure<'_>, $($field).+),
                name: stringify!($($field).+),
            }),
            capabilities: &[$($capability),*],
        },)*)*]
    };
}

const FLAGS: &[Row] = rows! {
    "" PhysicalDeviceFeatures2 {
        features.geometry_shader: [Geometry],
        features.tessellation_shader: [Tessellation],
        features.shader_tessellation_and_geometry_point_size: [TessellationPointSize, GeometryPointSize],
        features.sample_rate_shading: [SampleRateShading, InterpolationFunction],
        features.dual_src_blend: [],
        features.independent_blend: [],
        features.multi_viewport: [MultiViewport],
        features.image_cube_array: [ImageCubeArray, SampledCubeArray],
        features.vertex_pipeline_stores_and_atomics: [],
        features.fragment_stores_and_atomics: [],
        features.shader_image_gather_extended: [ImageGatherExtended],
        features.shader_storage_image_extended_formats: [],
        features.shader_storage_image_multisample: [StorageImageMultisample, ImageMSArray],
        features.shader_storage_image_read_without_format: [],
        features.shader_storage_image_write_without_format: [],
        features.shader_uniform_buffer_array_dynamic_indexing: [UniformBufferArrayDynamicIndexing],
        features.shader_sampled_image_array_dynamic_indexing: [SampledImageArrayDynamicIndexing],
        features.shader_storage_buffer_array_dynamic_indexing: [StorageBufferArrayDynamicIndexing],
        features.shader_storage_image_array_dynamic_indexing: [StorageImageArrayDynamicIndexing],
        features.shader_clip_distance: [ClipDistance],
        features.shader_cull_distance: [CullDistance],
        features.shader_float64: [Float64],
        features.shader_int64: [Int64],
        features.shader_int16: [Int16],
        features.shader_resource_residency: [SparseResidency],
        features.shader_resource_min_lod: [MinLod],
    }
    "" PhysicalDeviceVulkan11Features {
        storage_buffer16_bit_access: [StorageBuffer16BitAccess],
        uniform_and_storage_buffer16_bit_access: [UniformAndStorageBuffer16BitAccess],
        storage_push_constant16: [StoragePushConstant16],
        storage_input_output16: [StorageInputOutput16],
        multiview: [MultiView],
        multiview_geometry_shader: [],
        multiview_tessellation_shader: [],
        variable_pointers_storage_buffer: [VariablePointersStorageBuffer],
        variable_pointers: [VariablePointers],
        shader_draw_parameters: [DrawParameters],
    }
    "" PhysicalDeviceVulkan12Features {
        storage_buffer8_bit_access: [StorageBuffer8BitAccess],
        uniform_and_storage_buffer8_bit_access: [UniformAndStorageBuffer8BitAccess],
        storage_push_constant8: [StoragePushConstant8],
        shader_buffer_int64_atomics: [Int64Atomics],
        shader_shared_int64_atomics: [Int64Atomics],
        shader_float16: [Float16],
        shader_int8: [Int8],
        descriptor_indexing: [],
        shader_input_attachment_array_dynamic_indexing: [InputAttachmentArrayDynamicIndexing],
        shader_uniform_texel_buffer_array_dynamic_indexing: [UniformTexelBufferArrayDynamicIndexing],
        shader_storage_texel_buffer_array_dynamic_indexing: [StorageTexelBufferArrayDynamicIndexing],
        shader_uniform_buffer_array_non_uniform_indexing: [UniformBufferArrayNonUniformIndexing],
        shader_sampled_image_array_non_uniform_indexing: [SampledImageArrayNonUniformIndexing],
        shader_storage_buffer_array_non_uniform_indexing: [StorageBufferArrayNonUniformIndexing],
        shader_storage_image_array_non_uniform_indexing: [StorageImageArrayNonUniformIndexing],
        shader_input_attachment_array_non_uniform_indexing: [InputAttachmentArrayNonUniformIndexing],
        shader_uniform_texel_buffer_array_non_uniform_indexing: [UniformTexelBufferArrayNonUniformIndexing],
        shader_storage_texel_buffer_array_non_uniform_indexing: [StorageTexelBufferArrayNonUniformIndexing],
        runtime_descriptor_array: [RuntimeDescriptorArray],
        scalar_block_layout: [],
        uniform_buffer_standard_layout: [],
        shader_subgroup_extended_types: [],
        buffer_device_address: [PhysicalStorageBufferAddresses],
        vulkan_memory_model: [VulkanMemoryModel],
        vulkan_memory_model_device_scope: [VulkanMemoryModelDeviceScope],
        shader_output_viewport_index: [ShaderViewportIndex],
        shader_output_layer: [ShaderLayer],
        subgroup_broadcast_dynamic_id: [],
    }
    "" PhysicalDeviceVulkan13Features {
        shader_demote_to_helper_invocation: [DemoteToHelperInvocation],
        shader_terminate_invocation: [],
        subgroup_size_control: [],
        shader_zero_initialize_workgroup_memory: [],
        shader_integer_dot_product: [DotProduct],
        maintenance4: [],
    }
    "VK_KHR_pipeline_executable_properties" PhysicalDevicePipelineExecutablePropertiesFeaturesKHR {
        pipeline_executable_info: []
    }
    "VK_EXT_mesh_shader" PhysicalDeviceMeshShaderFeaturesEXT {
        mesh_shader: [MeshShadingEXT], task_shader: [], multiview_mesh_shader: []
    }
    "VK_NV_mesh_shader" PhysicalDeviceMeshShaderFeaturesNV { mesh_shader: [MeshShadingNV], task_shader: [] }
    "VK_KHR_acceleration_structure" PhysicalDeviceAccelerationStructureFeaturesKHR { acceleration_structure: [] }
    "VK_KHR_ray_tracing_pipeline" PhysicalDeviceRayTracingPipelineFeaturesKHR {
        ray_tracing_pipeline: [RayTracingKHR], ray_traversal_primitive_culling: []
    }
    "VK_KHR_ray_query" PhysicalDeviceRayQueryFeaturesKHR { ray_query: [RayQueryKHR] }
    "VK_KHR_ray_tracing_maintenance1" PhysicalDeviceRayTracingMaintenance1FeaturesKHR {
        ray_tracing_maintenance1: [RayCullMaskKHR]
    }
    "VK_KHR_ray_tracing_position_fetch" PhysicalDeviceRayTracingPositionFetchFeaturesKHR {
        ray_tracing_position_fetch: [RayTracingPositionFetchKHR, RayQueryPositionFetchKHR]
    }
    "VK_NV_ray_tracing_invocation_reorder" PhysicalDeviceRayTracingInvocationReorderFeaturesNV {
        ray_tracing_invocation_reorder: [ShaderInvocationReorderNV]
    }
    "VK_NV_ray_tracing_motion_blur" PhysicalDeviceRayTracingMotionBlurFeaturesNV {
        ray_tracing_motion_blur: [RayTracingMotionBlurNV]
    }
    "VK_KHR_cooperative_matrix" PhysicalDeviceCooperativeMatrixFeaturesKHR {
        cooperative_matrix: [CooperativeMatrixKHR]
    }
    "VK_NV_cooperative_matrix" PhysicalDeviceCooperativeMatrixFeaturesNV { cooperative_matrix: [CooperativeMatrixNV] }
    "VK_KHR_fragment_shader_barycentric" PhysicalDeviceFragmentShaderBarycentricFeaturesKHR {
        fragment_shader_barycentric: [FragmentBarycentricKHR]
    }
    "VK_KHR_fragment_shading_rate" PhysicalDeviceFragmentShadingRateFeaturesKHR {
        primitive_fragment_shading_rate: [FragmentShadingRateKHR], pipeline_fragment_shading_rate: [FragmentShadingRateKHR]
    }
    "VK_EXT_fragment_density_map" PhysicalDeviceFragmentDensityMapFeaturesEXT {
        fragment_density_map: [FragmentDensityEXT]
    }
    "VK_EXT_fragment_shader_interlock" PhysicalDeviceFragmentShaderInterlockFeaturesEXT {
        fragment_shader_sample_interlock: [FragmentShaderSampleInterlockEXT],
        fragment_shader_pixel_interlock: [FragmentShaderPixelInterlockEXT],
        fragment_shader_shading_rate_interlock: [FragmentShaderShadingRateInterlockEXT],
    }
    "VK_EXT_transform_feedback" PhysicalDeviceTransformFeedbackFeaturesEXT {
        transform_feedback: [TransformFeedback], geometry_streams: [GeometryStreams]
    }
    "VK_EXT_shader_atomic_float" PhysicalDeviceShaderAtomicFloatFeaturesEXT {
        shader_buffer_float32_atomics: [],
        shader_shared_float32_atomics: [],
        shader_image_float32_atomics: [],
        shader_buffer_float32_atomic_add: [AtomicFloat32AddEXT],
        shader_shared_float32_atomic_add: [AtomicFloat32AddEXT],
        shader_image_float32_atomic_add: [AtomicFloat32AddEXT],
        shader_buffer_float64_atomic_add: [AtomicFloat64AddEXT],
        shader_shared_float64_atomic_add: [AtomicFloat64AddEXT],
    }
    "VK_EXT_shader_atomic_float2" PhysicalDeviceShaderAtomicFloat2FeaturesEXT {
        shader_buffer_float16_atomic_add: [AtomicFloat16AddEXT],
        shader_buffer_float16_atomic_min_max: [AtomicFloat16MinMaxEXT],
        shader_buffer_float32_atomic_min_max: [AtomicFloat32MinMaxEXT],
        shader_shared_float32_atomic_min_max: [AtomicFloat32MinMaxEXT],
        shader_buffer_float64_atomic_min_max: [AtomicFloat64MinMaxEXT],
    }
    "VK_EXT_shader_image_atomic_int64" PhysicalDeviceShaderImageAtomicInt64FeaturesEXT {
        shader_image_int64_atomics: [Int64ImageEXT, Int64Atomics]
    }
    "VK_KHR_shader_clock" PhysicalDeviceShaderClockFeaturesKHR {
        shader_subgroup_clock: [ShaderClockKHR], shader_device_clock: [ShaderClockKHR]
    }
    "VK_KHR_workgroup_memory_explicit_layout" PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR {
        workgroup_memory_explicit_layout: [WorkgroupMemoryExplicitLayoutKHR],
        workgroup_memory_explicit_layout_scalar_block_layout: [],
        workgroup_memory_explicit_layout8_bit_access: [WorkgroupMemoryExplicitLayout8BitAccessKHR],
        workgroup_memory_explicit_layout16_bit_access: [WorkgroupMemoryExplicitLayout16BitAccessKHR],
    }
    "VK_KHR_shader_subgroup_rotate" PhysicalDeviceShaderSubgroupRotateFeaturesKHR {
        shader_subgroup_rotate: [GroupNonUniformRotateKHR], shader_subgroup_rotate_clustered: []
    }
    "VK_KHR_shader_quad_control" PhysicalDeviceShaderQuadControlFeaturesKHR { shader_quad_control: [QuadControlKHR] }
    "VK_KHR_shader_maximal_reconvergence" PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR {
        shader_maximal_reconvergence: []
    }
    "VK_KHR_shader_subgroup_uniform_control_flow" PhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR {
        shader_subgroup_uniform_control_flow: []
    }
    "VK_KHR_shader_expect_assume" PhysicalDeviceShaderExpectAssumeFeaturesKHR { shader_expect_assume: [ExpectAssumeKHR] }
    "VK_KHR_shader_float_controls2" PhysicalDeviceShaderFloatControls2FeaturesKHR {
        shader_float_controls2: [FloatControls2]
    }
    "VK_KHR_compute_shader_derivatives" PhysicalDeviceComputeShaderDerivativesFeaturesNV {
        compute_derivative_group_quads: [ComputeDerivativeGroupQuadsKHR],
        compute_derivative_group_linear: [ComputeDerivativeGroupLinearKHR],
    }
    "VK_NV_shader_sm_builtins" PhysicalDeviceShaderSMBuiltinsFeaturesNV { shader_sm_builtins: [ShaderSMBuiltinsNV] }
};

/// For a worker that runs shaders.
const FOR_RUNS: &[Row] = rows! {
    "" PhysicalDeviceFeatures2 {
        features.robust_buffer_access: [],
        features.full_draw_index_uint32: [],
        features.logic_op: [],
        features.depth_clamp: [],
        features.depth_bias_clamp: [],
        features.depth_bounds: [],
        features.fill_mode_non_solid: [],
        features.wide_lines: [],
        features.large_points: [],
    }
    "" PhysicalDeviceVulkan12Features { sampler_mirror_clamp_to_edge: [] }
    "" PhysicalDeviceVulkan13Features { robust_image_access: [] }
    "VK_EXT_robustness2" PhysicalDeviceRobustness2FeaturesEXT { robust_buffer_access2: [], robust_image_access2: [] }
};

const fn extension(extension: &'static str, capabilities: &'static [Capability]) -> Row {
    Row { extension, flag: None, capabilities }
}

/// Those that have no features, or none that `ash` knows.
const EXTENSIONS: &[Row] = &[
    extension("VK_KHR_deferred_host_operations", &[]),
    extension("VK_KHR_portability_subset", &[]),
    extension("VK_EXT_shader_viewport_index_layer", &[ShaderViewportIndexLayerEXT]),
    extension("VK_EXT_shader_stencil_export", &[StencilExportEXT]),
    extension("VK_EXT_post_depth_coverage", &[SampleMaskPostDepthCoverage]),
    extension("VK_EXT_conservative_rasterization", &[FragmentFullyCoveredEXT]),
    extension("VK_EXT_shader_subgroup_ballot", &[SubgroupBallotKHR]),
    extension("VK_EXT_shader_subgroup_vote", &[SubgroupVoteKHR]),
    extension("VK_KHR_shader_bfloat16", &[BFloat16TypeKHR]),
    extension("VK_KHR_shader_fma", &[FMAKHR]),
    extension("VK_KHR_shader_untyped_pointers", &[UntypedPointersKHR]),
    extension("VK_EXT_opacity_micromap", &[RayTracingOpacityMicromapEXT]),
    extension("VK_EXT_ray_tracing_invocation_reorder", &[ShaderInvocationReorderEXT]),
    extension("VK_EXT_shader_64bit_indexing", &[Shader64BitIndexingEXT]),
    extension("VK_EXT_shader_float8", &[Float8EXT]),
    extension("VK_EXT_shader_long_vector", &[LongVectorEXT]),
    extension("VK_EXT_shader_replicated_composites", &[ReplicatedCompositesEXT]),
    extension("VK_ARM_shader_core_builtins", &[CoreBuiltinsARM]),
    extension("VK_NV_cluster_acceleration_structure", &[RayTracingClusterAccelerationStructureNV]),
    extension(
        "VK_NV_cooperative_matrix2",
        &[
            CooperativeMatrixReductionsNV,
            CooperativeMatrixConversionsNV,
            CooperativeMatrixPerElementOperationsNV,
            CooperativeMatrixTensorAddressingNV,
            TensorAddressingNV,
        ],
    ),
    extension("VK_NV_cooperative_vector", &[CooperativeVectorNV]),
    extension("VK_NV_geometry_shader_passthrough", &[GeometryShaderPassthroughNV]),
    extension(
        "VK_NV_ray_tracing_linear_swept_spheres",
        &[RayTracingSpheresGeometryNV, RayTracingLinearSweptSpheresGeometryNV],
    ),
    extension("VK_NV_sample_mask_override_coverage", &[SampleMaskOverrideCoverageNV]),
    extension("VK_NV_shader_atomic_float16_vector", &[AtomicFloat16VectorNV]),
    extension("VK_NV_shader_image_footprint", &[ImageFootprintNV]),
    extension("VK_NV_viewport_array2", &[ShaderViewportMaskNV]),
    extension("VK_NVX_multiview_per_view_attributes", &[PerViewAttributesNV]),
    extension(
        "VK_QCOM_image_processing",
        &[TextureSampleWeightedQCOM, TextureBoxFilterQCOM, TextureBlockMatchQCOM],
    ),
    extension("VK_AMD_shader_ballot", &[Groups]),
    extension("VK_AMD_gcn_shader", &[]),
    extension("VK_AMD_shader_trinary_minmax", &[]),
    extension("VK_AMD_shader_explicit_vertex_parameter", &[]),
    extension("VK_AMD_shader_fragment_mask", &[FragmentMaskAMD]),
    extension("VK_AMD_shader_image_load_store_lod", &[ImageReadWriteLodAMD]),
    extension("VK_AMD_texture_gather_bias_lod", &[ImageGatherBiasLodAMD]),
];

/// These need a kind of pipeline, or of descriptor, that is not made here.
const REFUSED: &[Capability] = &[DescriptorHeapEXT, RayTracingNV, TensorsARM, TileImageColorReadAccessEXT];

/// Room for any structure of features, which is booleans after its type and its link.
#[repr(C)]
struct Structure {
    header: vk::BaseOutStructure<'static>,
    flags: [vk::Bool32; 64],
}

impl Flag {
    fn index(self) -> usize {
        (self.offset - offset_of!(Structure, flags)) / size_of::<vk::Bool32>()
    }

    fn short_name(self) -> &'static str {
        self.name.rsplit('.').next().unwrap_or_default().trim()
    }
}

/// What a device has of the table.
pub(super) struct Features {
    extensions: BTreeSet<String>,
    structures: BTreeMap<vk::StructureType, Structure>,
}

impl Features {
    pub(super) unsafe fn of(
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        version: u32,
    ) -> Result<Features, Failure> {
        let offered = instance.enumerate_device_extension_properties(physical)?;
        let names = offered.iter().filter_map(|it| it.extension_name_as_c_str().ok()?.to_str().ok());
        let extensions =
            names.filter(|name| rows().any(|row| row.extension == *name)).map(Into::into).collect();
        let mut features = Features { extensions, structures: BTreeMap::new() };
        for (row, flag) in rows().filter_map(|row| Some((row, row.flag?))) {
            let is_too_new = flag.structure == vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_3_FEATURES
                && version < vk::API_VERSION_1_3;
            if features.has_extension(row) && !is_too_new {
                let header = vk::BaseOutStructure { s_type: flag.structure, ..Default::default() };
                features.structures.insert(flag.structure, Structure { header, flags: [0; 64] });
            }
        }
        instance.get_physical_device_features2(physical, &mut *features.chain());
        for (&kind, structure) in &mut features.structures {
            let offered = std::mem::replace(&mut structure.flags, [0; 64]);
            for flag in rows().filter_map(|row| row.flag).filter(|flag| flag.structure == kind) {
                structure.flags[flag.index()] = offered[flag.index()];
            }
        }
        Ok(features)
    }

    pub(super) fn extensions(&self) -> impl Iterator<Item = CString> {
        self.extensions.iter().filter_map(|name| CString::new(name.as_str()).ok())
    }

    /// Links the structures, and gives the first. It is valid until they move.
    pub(super) fn chain(&mut self) -> *mut vk::PhysicalDeviceFeatures2<'static> {
        let mut structures: Vec<_> = self.structures.values_mut().collect();
        structures.sort_by_key(|it| it.header.s_type == vk::StructureType::PHYSICAL_DEVICE_FEATURES_2);
        let link = |next: *mut Structure, structure: &mut Structure| {
            structure.header.p_next = next.cast();
            std::ptr::from_mut(structure)
        };
        structures.into_iter().fold(std::ptr::null_mut(), link).cast()
    }

    /// By the name of its field.
    pub(super) fn has(&self, name: &str) -> bool {
        rows().any(|row| row.flag.is_some_and(|flag| flag.short_name() == name) && self.has_row(row))
    }

    pub(super) fn require(&self, name: &str) -> Result<(), Failure> {
        if self.has(name) { Ok(()) } else { unsupported(format!("lacks the feature `{}`", camel_case(name))) }
    }

    fn has_extension(&self, row: &Row) -> bool {
        row.extension.is_empty() || self.extensions.contains(row.extension)
    }

    fn has_row(&self, row: &Row) -> bool {
        let is_set =
            |flag: Flag| self.structures.get(&flag.structure).is_some_and(|it| it.flags[flag.index()] != 0);
        self.has_extension(row) && row.flag.is_none_or(is_set)
    }

    /// A capability that the table lacks is left to the driver.
    pub(super) fn check(&self, capability: Capability) -> Result<(), Failure> {
        if REFUSED.contains(&capability) {
            return unsupported(format!("cannot be given a shader with the capability `{capability:?}`"));
        }
        let mut offering = rows().filter(|row| row.capabilities.contains(&capability)).peekable();
        let Some(&first) = offering.peek() else { return Ok(()) };
        if offering.any(|row| self.has_row(row)) {
            return Ok(());
        }
        let lack = match first.flag.filter(|_| self.has_extension(first)) {
            Some(flag) => format!("the feature `{}`", camel_case(flag.short_name())),
            None => first.extension.into(),
        };
        unsupported(format!("lacks {lack}, which the capability `{capability:?}` needs"))
    }
}

fn rows() -> impl Iterator<Item = &'static Row> {
    static RUNS: LazyLock<bool> = LazyLock::new(|| std::env::var_os(crate::RUNS_VARIABLE).is_some());
    FLAGS.iter().chain(EXTENSIONS).chain(if *RUNS { FOR_RUNS } else { &[] })
}

fn camel_case(snake: &str) -> String {
    let mut words = snake.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
}

pub(super) fn subgroup_operations(capability: Capability) -> vk::SubgroupFeatureFlags {
    use vk::SubgroupFeatureFlags as Flags;
    match capability {
        GroupNonUniformVote => Flags::VOTE,
        GroupNonUniformArithmetic => Flags::ARITHMETIC,
        GroupNonUniformBallot => Flags::BALLOT,
        GroupNonUniformShuffle => Flags::SHUFFLE,
        GroupNonUniformShuffleRelative => Flags::SHUFFLE_RELATIVE,
        GroupNonUniformClustered => Flags::CLUSTERED,
        GroupNonUniformQuad => Flags::QUAD,
        GroupNonUniformPartitionedEXT => Flags::PARTITIONED_NV,
        _ => Flags::empty(),
    }
}
