//! Makes compute, graphics and ray tracing pipelines from their descriptions.

use std::ffi::CString;
use std::time::{Duration, Instant};

use ash::prelude::VkResult;
use ash::vk::{self, ShaderStageFlags as Stages};

use super::objects::Objects;
use crate::protocol::{Failure, FixedFunctions, GraphicsState, Pipeline, Stencil};

pub(super) struct Made {
    pub pipeline: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub sets: Vec<vk::DescriptorSetLayout>,
    /// Null unless it is for graphics.
    pub pass: vk::RenderPass,
    pub time: Duration,
}

type StageInfo<'a> = vk::PipelineShaderStageCreateInfo<'a>;

/// What every kind of pipeline is made from.
#[derive(Clone, Copy)]
struct Common<'a> {
    stages: &'a [StageInfo<'a>],
    layout: vk::PipelineLayout,
    flags: vk::PipelineCreateFlags,
}

pub(super) unsafe fn make(
    objects: &mut Objects<'_>,
    pipeline: &Pipeline,
    flags: vk::PipelineCreateFlags,
) -> Result<Made, Failure> {
    let device = objects.device;
    device.check(pipeline)?;
    let all = Stages::from_raw(pipeline.stages.iter().fold(0, |all, stage| all | stage.kind));
    let (layout, sets) = layout(objects, pipeline)?;
    let is_graphics = all != Stages::COMPUTE && !all.contains(Stages::RAYGEN_KHR);
    let pass = is_graphics.then(|| render_pass(objects, &pipeline.state)).transpose()?.unwrap_or_default();
    let names: Vec<_> =
        pipeline.stages.iter().map(|it| CString::new(&*it.entry).unwrap_or_default()).collect();
    let mut sizes = vec![vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default(); names.len()];
    let mut stages = Vec::new();
    let started = Instant::now();
    for ((stage, name), required) in pipeline.stages.iter().zip(&names).zip(&mut sizes) {
        let made = device
            .handle
            .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&stage.words), None);
        let module = objects.own(made, ash::Device::destroy_shader_module)?;
        let mut info = StageInfo::default().stage(Stages::from_raw(stage.kind)).module(module).name(name);
        if let Some(size) = stage.subgroup_size.filter(|&size| device.can_require(info.stage, size)) {
            required.required_subgroup_size = size;
            info = info.push_next(required);
        }
        stages.push(info);
    }
    let common = Common { stages: &stages, layout, flags };
    let made = match all {
        Stages::COMPUTE => {
            let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stages[0]).layout(layout);
            only(device.handle.create_compute_pipelines(vk::PipelineCache::null(), &[info], None))
        }
        _ if is_graphics => graphics(&device.handle, common, pass, &pipeline.state),
        _ => ray_tracing(objects, common),
    };
    let time = started.elapsed();
    Ok(Made { pipeline: objects.own(made, ash::Device::destroy_pipeline)?, layout, sets, pass, time })
}

fn only(made: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>) -> VkResult<vk::Pipeline> {
    made.map(|pipelines| pipelines[0]).map_err(|(_, error)| error)
}

unsafe fn layout(
    objects: &mut Objects<'_>,
    pipeline: &Pipeline,
) -> VkResult<(vk::PipelineLayout, Vec<vk::DescriptorSetLayout>)> {
    let device = &objects.device.handle;
    let mut sets = Vec::new();
    for set in 0..pipeline.descriptors.iter().map(|it| it.set + 1).max().unwrap_or(0) {
        let bindings = pipeline.descriptors.iter().filter(|it| it.set == set).map(|it| {
            let kind = vk::DescriptorType::from_raw(it.kind);
            let stages =
                if kind == vk::DescriptorType::INPUT_ATTACHMENT { Stages::FRAGMENT } else { Stages::ALL };
            let binding = vk::DescriptorSetLayoutBinding::default().binding(it.binding);
            binding.descriptor_type(kind).descriptor_count(it.count).stage_flags(stages)
        });
        let bindings: Vec<_> = bindings.collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let made = device.create_descriptor_set_layout(&info, None);
        sets.push(objects.own(made, ash::Device::destroy_descriptor_set_layout)?);
    }
    let range = vk::PushConstantRange::default().stage_flags(Stages::ALL).size(pipeline.push_constant_bytes);
    let ranges = Vec::from_iter((range.size > 0).then_some(range));
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&ranges);
    Ok((objects.own(device.create_pipeline_layout(&info, None), ash::Device::destroy_pipeline_layout)?, sets))
}

/// Each stage is a group of its own.
unsafe fn ray_tracing(objects: &Objects<'_>, common: Common<'_>) -> VkResult<vk::Pipeline> {
    use vk::RayTracingShaderGroupTypeKHR as Kind;
    let group = |(index, stage): (u32, &StageInfo<'_>)| {
        let group = vk::RayTracingShaderGroupCreateInfoKHR::default()
            .general_shader(vk::SHADER_UNUSED_KHR)
            .closest_hit_shader(vk::SHADER_UNUSED_KHR)
            .any_hit_shader(vk::SHADER_UNUSED_KHR)
            .intersection_shader(vk::SHADER_UNUSED_KHR);
        match stage.stage {
            Stages::CLOSEST_HIT_KHR => group.ty(Kind::TRIANGLES_HIT_GROUP).closest_hit_shader(index),
            Stages::ANY_HIT_KHR => group.ty(Kind::TRIANGLES_HIT_GROUP).any_hit_shader(index),
            Stages::INTERSECTION_KHR => group.ty(Kind::PROCEDURAL_HIT_GROUP).intersection_shader(index),
            _ => group.ty(Kind::GENERAL).general_shader(index),
        }
    };
    let groups: Vec<_> = (0..).zip(common.stages).map(group).collect();
    let info = vk::RayTracingPipelineCreateInfoKHR::default()
        .flags(common.flags)
        .stages(common.stages)
        .groups(&groups)
        .max_pipeline_ray_recursion_depth(1)
        .layout(common.layout);
    let functions =
        ash::khr::ray_tracing_pipeline::Device::new(&objects.device.instance, &objects.device.handle);
    let (operation, cache) = (vk::DeferredOperationKHR::null(), vk::PipelineCache::null());
    only(functions.create_ray_tracing_pipelines(operation, cache, &[info], None))
}

unsafe fn graphics(
    device: &ash::Device,
    common: Common<'_>,
    pass: vk::RenderPass,
    state: &GraphicsState,
) -> VkResult<vk::Pipeline> {
    let attributes = state.attributes.iter().map(|it| vk::VertexInputAttributeDescription {
        location: it.location,
        binding: it.buffer,
        format: vk::Format::from_raw(it.format),
        offset: it.offset,
    });
    let buffers = (0..).zip(&state.vertex_buffers).map(|(binding, &(stride, is_per_instance))| {
        let input_rate =
            if is_per_instance { vk::VertexInputRate::INSTANCE } else { vk::VertexInputRate::VERTEX };
        vk::VertexInputBindingDescription { binding, stride, input_rate }
    });
    let (attributes, buffers, fixed): (Vec<_>, Vec<_>, _) =
        (attributes.collect(), buffers.collect(), &state.fixed);
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_attribute_descriptions(&attributes)
        .vertex_binding_descriptions(&buffers);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::from_raw(state.topology))
        .primitive_restart_enable(fixed.primitive_restart);
    let tessellation =
        vk::PipelineTessellationStateCreateInfo::default().patch_control_points(state.patch_points);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let rasterization = rasterization(fixed);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default()
        .rasterization_samples(vk::SampleCountFlags::from_raw(state.samples))
        .alpha_to_coverage_enable(fixed.alpha_to_coverage);
    let (depth, attachments) = (depth_and_stencil(fixed), vec![blending(fixed); state.colours.len()]);
    let blend = vk::PipelineColorBlendStateCreateInfo::default()
        .attachments(&attachments)
        .blend_constants(fixed.blend_constants)
        .logic_op_enable(fixed.logic_op.is_some())
        .logic_op(vk::LogicOp::from_raw(fixed.logic_op.unwrap_or(0)));
    let mut info = vk::GraphicsPipelineCreateInfo::default()
        .flags(common.flags)
        .stages(common.stages)
        .layout(common.layout)
        .render_pass(pass)
        .viewport_state(&viewport)
        .dynamic_state(&dynamic)
        .rasterization_state(&rasterization)
        .multisample_state(&multisample)
        .depth_stencil_state(&depth)
        .color_blend_state(&blend);
    if common.stages.iter().any(|it| it.stage == Stages::VERTEX) {
        info = info.vertex_input_state(&input).input_assembly_state(&assembly);
    }
    if state.patch_points > 0 {
        info = info.tessellation_state(&tessellation);
    }
    only(device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None))
}

fn rasterization(fixed: &FixedFunctions) -> vk::PipelineRasterizationStateCreateInfo<'static> {
    let [constant, clamp, slope] = fixed.depth_bias.unwrap_or_default();
    vk::PipelineRasterizationStateCreateInfo::default()
        .depth_clamp_enable(fixed.depth_clamp)
        .rasterizer_discard_enable(fixed.rasterizer_discard)
        .polygon_mode(vk::PolygonMode::from_raw(fixed.polygon_mode))
        .cull_mode(vk::CullModeFlags::from_raw(fixed.cull_mode))
        .front_face(vk::FrontFace::from_raw(fixed.front_face))
        .depth_bias_enable(fixed.depth_bias.is_some())
        .depth_bias_constant_factor(constant)
        .depth_bias_clamp(clamp)
        .depth_bias_slope_factor(slope)
        .line_width(fixed.line_width)
}

fn depth_and_stencil(fixed: &FixedFunctions) -> vk::PipelineDepthStencilStateCreateInfo<'static> {
    let [front, back] = fixed.stencil.unwrap_or_default().map(|face: Stencil| vk::StencilOpState {
        fail_op: vk::StencilOp::from_raw(face.fail_op),
        pass_op: vk::StencilOp::from_raw(face.pass_op),
        depth_fail_op: vk::StencilOp::from_raw(face.depth_fail_op),
        compare_op: vk::CompareOp::from_raw(face.compare_op),
        compare_mask: face.compare_mask,
        write_mask: face.write_mask,
        reference: face.reference,
    });
    let [least, greatest] = fixed.depth_bounds.unwrap_or_default();
    vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(fixed.depth_compare_op.is_some())
        .depth_write_enable(fixed.depth_write)
        .depth_compare_op(vk::CompareOp::from_raw(fixed.depth_compare_op.unwrap_or(0)))
        .depth_bounds_test_enable(fixed.depth_bounds.is_some())
        .min_depth_bounds(least)
        .max_depth_bounds(greatest)
        .stencil_test_enable(fixed.stencil.is_some())
        .front(front)
        .back(back)
}

fn blending(fixed: &FixedFunctions) -> vk::PipelineColorBlendAttachmentState {
    let [colour, alpha] = fixed.blend.unwrap_or_default();
    vk::PipelineColorBlendAttachmentState {
        blend_enable: fixed.blend.is_some().into(),
        src_color_blend_factor: vk::BlendFactor::from_raw(colour[0]),
        dst_color_blend_factor: vk::BlendFactor::from_raw(colour[1]),
        color_blend_op: vk::BlendOp::from_raw(colour[2]),
        src_alpha_blend_factor: vk::BlendFactor::from_raw(alpha[0]),
        dst_alpha_blend_factor: vk::BlendFactor::from_raw(alpha[1]),
        alpha_blend_op: vk::BlendOp::from_raw(alpha[2]),
        color_write_mask: vk::ColorComponentFlags::from_raw(fixed.color_write_mask),
    }
}

/// Each attachment is loaded and stored, which are the defaults.
unsafe fn render_pass(objects: &mut Objects<'_>, state: &GraphicsState) -> VkResult<vk::RenderPass> {
    let mut attachments = Vec::new();
    let mut attach = |format: &Option<i32>| {
        let layout = vk::ImageLayout::GENERAL;
        let Some(format) = format.map(vk::Format::from_raw) else {
            return vk::AttachmentReference { attachment: vk::ATTACHMENT_UNUSED, layout };
        };
        let samples = vk::SampleCountFlags::from_raw(state.samples);
        let description = vk::AttachmentDescription::default().format(format).samples(samples);
        attachments.push(description.initial_layout(layout).final_layout(layout));
        vk::AttachmentReference { attachment: attachments.len() as u32 - 1, layout }
    };
    let colours: Vec<_> = state.colours.iter().map(&mut attach).collect();
    let inputs: Vec<_> = state.inputs.iter().map(&mut attach).collect();
    let depth = attach(&state.fixed.depth_stencil_format);
    let subpasses = [vk::SubpassDescription::default()
        .color_attachments(&colours)
        .input_attachments(&inputs)
        .depth_stencil_attachment(&depth)];
    let masks = [state.view_mask];
    let mut views = vk::RenderPassMultiviewCreateInfo::default().view_masks(&masks);
    let info = vk::RenderPassCreateInfo::default()
        .attachments(&attachments)
        .subpasses(&subpasses)
        .push_next(&mut views);
    objects.own(objects.device.handle.create_render_pass(&info, None), ash::Device::destroy_render_pass)
}
