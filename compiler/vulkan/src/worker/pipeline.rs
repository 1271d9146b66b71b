//! Makes compute, graphics and ray tracing pipelines from their descriptions.

use std::ffi::CString;
use std::time::{Duration, Instant};

use ash::prelude::VkResult;
use ash::vk::{self, ShaderStageFlags as Stages};

use super::objects::Objects;
use super::unsupported;
use crate::protocol::{Failure, GraphicsState, Pipeline};

pub(super) struct Made {
    pub pipeline: vk::Pipeline,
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
    if all.contains(Stages::TASK_EXT) && !device.features.has("task_shader") {
        return unsupported("lacks the feature `taskShader`");
    }
    let layout = layout(objects, pipeline)?;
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
        _ if all.contains(Stages::RAYGEN_KHR) => ray_tracing(objects, common),
        _ => graphics(objects, common, &pipeline.state),
    };
    let time = started.elapsed();
    Ok(Made { pipeline: objects.own(made, ash::Device::destroy_pipeline)?, time })
}

fn only(made: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>) -> VkResult<vk::Pipeline> {
    made.map(|pipelines| pipelines[0]).map_err(|(_, error)| error)
}

unsafe fn layout(objects: &mut Objects<'_>, pipeline: &Pipeline) -> VkResult<vk::PipelineLayout> {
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
    objects.own(device.create_pipeline_layout(&info, None), ash::Device::destroy_pipeline_layout)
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
    objects: &mut Objects<'_>,
    common: Common<'_>,
    state: &GraphicsState,
) -> VkResult<vk::Pipeline> {
    let attributes = state.attributes.iter().map(|it| vk::VertexInputAttributeDescription {
        location: it.location,
        binding: 0,
        format: vk::Format::from_raw(it.format),
        offset: it.offset,
    });
    let attributes: Vec<_> = attributes.collect();
    let buffer = vk::VertexInputBindingDescription::default().stride(state.stride);
    let buffers = Vec::from_iter((!attributes.is_empty()).then_some(buffer));
    let input = vk::PipelineVertexInputStateCreateInfo::default()
        .vertex_attribute_descriptions(&attributes)
        .vertex_binding_descriptions(&buffers);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
        .topology(vk::PrimitiveTopology::from_raw(state.topology));
    let tessellation =
        vk::PipelineTessellationStateCreateInfo::default().patch_control_points(state.patch_points);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let dynamic = vk::PipelineDynamicStateCreateInfo::default()
        .dynamic_states(&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR]);
    let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let samples = vk::SampleCountFlags::from_raw(state.samples);
    let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(samples);
    let replace = vk::StencilOpState::default().pass_op(vk::StencilOp::REPLACE).write_mask(0xff);
    let depth = vk::PipelineDepthStencilStateCreateInfo::default()
        .depth_test_enable(state.writes_depth)
        .depth_write_enable(state.writes_depth)
        .depth_compare_op(vk::CompareOp::LESS)
        .stencil_test_enable(state.writes_stencil)
        .front(replace.compare_op(vk::CompareOp::ALWAYS))
        .back(replace.compare_op(vk::CompareOp::ALWAYS));
    let attachment = vk::PipelineColorBlendAttachmentState::default()
        .color_write_mask(vk::ColorComponentFlags::RGBA)
        .blend_enable(state.blends_two_sources)
        .src_color_blend_factor(vk::BlendFactor::ONE)
        .src_alpha_blend_factor(vk::BlendFactor::ONE);
    let attachment = match state.blends_two_sources {
        true => attachment
            .dst_color_blend_factor(vk::BlendFactor::SRC1_COLOR)
            .dst_alpha_blend_factor(vk::BlendFactor::SRC1_ALPHA),
        false => attachment,
    };
    let attachments = vec![attachment; state.colours.len()];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
    let mut info = vk::GraphicsPipelineCreateInfo::default()
        .flags(common.flags)
        .stages(common.stages)
        .layout(common.layout)
        .render_pass(render_pass(objects, state)?)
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
    only(objects.device.handle.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None))
}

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
    let depth = attach(&match (state.writes_depth, state.writes_stencil) {
        (_, true) => Some(vk::Format::D32_SFLOAT_S8_UINT.as_raw()),
        (true, false) => Some(vk::Format::D32_SFLOAT.as_raw()),
        (false, false) => None,
    });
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
