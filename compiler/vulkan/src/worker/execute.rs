//! Runs one dispatch or one draw, between two timestamps.

use std::time::Duration;

use ash::prelude::VkResult;
use ash::vk::{self, DescriptorType as Kind, ImageUsageFlags as Usage};

use super::device::{Device, within};
use super::memory::{Allocation, allocate, aspects};
use super::objects::Objects;
use super::pipeline::{self, Made};
use super::unsupported;
use crate::protocol::{Command, Draw, Failure, Pipeline, Ran, Run, Sampler, Shape};

/// The last pipeline that ran. Some drivers finish compiling in its first run, which a repeat should not time again.
pub(super) type Kept<'d> = Option<(Pipeline, Made, Objects<'d>)>;

pub(super) unsafe fn run<'d>(device: &'d Device, run: &Run, kept: &mut Kept<'d>) -> Result<Ran, Failure> {
    check(device, run)?;
    let (_, made, _) = match kept.take().filter(|(pipeline, ..)| *pipeline == run.pipeline) {
        Some(known) => kept.insert(known),
        None => {
            let mut objects = Objects::new(device);
            let made = pipeline::make(&mut objects, &run.pipeline, vk::PipelineCreateFlags::empty())?;
            kept.insert((run.pipeline.clone(), made, objects))
        }
    };
    let (objects, handle) = (&mut Objects::new(device), &device.handle);
    let allocations =
        run.memory.iter().zip(image_usages(run)).map(|(memory, usage)| allocate(objects, memory, usage));
    let allocations = allocations.collect::<Result<Vec<_>, _>>()?;
    let sets = descriptor_sets(objects, run, made, &allocations)?;
    let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
    let timestamps = objects.own(handle.create_query_pool(&info, None), ash::Device::destroy_query_pool)?;
    let info = vk::CommandPoolCreateInfo::default().queue_family_index(device.queue_family);
    let pool = objects.own(handle.create_command_pool(&info, None), ash::Device::destroy_command_pool)?;
    let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
    let commands = handle.allocate_command_buffers(&info)?[0];
    let barrier = |to, access| {
        let all = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(access);
        let from = vk::PipelineStageFlags::ALL_COMMANDS;
        handle.cmd_pipeline_barrier(commands, from, to, vk::DependencyFlags::empty(), &[all], &[], &[]);
    };
    let stamp = |index| {
        if device.timestamp_bits > 0 {
            handle.cmd_write_timestamp(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, timestamps, index);
        }
    };

    handle.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
    handle.cmd_reset_query_pool(commands, timestamps, 0, 2);
    allocations.iter().for_each(|allocation| allocation.upload(handle, commands));
    barrier(
        vk::PipelineStageFlags::ALL_COMMANDS,
        vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE,
    );
    bind(handle, commands, run, made, &sets);
    stamp(0);
    match &run.command {
        &Command::Dispatch([x, y, z]) => handle.cmd_dispatch(commands, x, y, z),
        Command::Draw(draw) => record_draw(objects, commands, draw, made, &allocations)?,
    }
    stamp(1);
    barrier(
        vk::PipelineStageFlags::TRANSFER,
        vk::AccessFlags::TRANSFER_READ | vk::AccessFlags::TRANSFER_WRITE,
    );
    allocations.iter().for_each(|allocation| allocation.download(handle, commands));
    barrier(vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ);
    handle.end_command_buffer(commands)?;

    let queue = handle.get_device_queue(device.queue_family, 0);
    handle.queue_submit(
        queue,
        &[vk::SubmitInfo::default().command_buffers(&[commands])],
        vk::Fence::null(),
    )?;
    handle.queue_wait_idle(queue)?;
    let time = (device.timestamp_bits > 0).then(|| elapsed(device, timestamps)).transpose()?;
    Ok(Ran { memory: allocations.iter().map(|allocation| allocation.bytes()).collect(), time })
}

fn check(device: &Device, run: &Run) -> Result<(), Failure> {
    let limits = &device.limits;
    if let Command::Dispatch(groups) = run.command {
        let mut axes = groups.into_iter().zip(limits.max_compute_work_group_count);
        axes.try_for_each(|(count, limit)| within(count.into(), limit, "workgroups along an axis"))?;
    }
    for bound in &run.bindings {
        let length = bound.memory.map_or(0, |index| run.memory[index].bytes.len() as u64);
        match Kind::from_raw(run.pipeline.descriptors[bound.descriptor].kind) {
            Kind::UNIFORM_BUFFER => {
                within(length, limits.max_uniform_buffer_range, "bytes in a uniform buffer")?
            }
            Kind::STORAGE_BUFFER => {
                within(length, limits.max_storage_buffer_range, "bytes in a storage buffer")?
            }
            _ => {}
        }
    }
    for format in run.pipeline.state.attributes.iter().map(|it| vk::Format::from_raw(it.format)) {
        if !device.format(format).buffer_features.contains(vk::FormatFeatureFlags::VERTEX_BUFFER) {
            return unsupported(format!("has no attributes in the format {format:?}"));
        }
    }
    Ok(())
}

/// How each memory is used, if it is an image.
fn image_usages(run: &Run) -> Vec<Usage> {
    let mut usages = vec![Usage::empty(); run.memory.len()];
    for (bound, index) in run.bindings.iter().filter_map(|bound| Some((bound, bound.memory?))) {
        usages[index] |= match Kind::from_raw(run.pipeline.descriptors[bound.descriptor].kind) {
            Kind::STORAGE_IMAGE | Kind::STORAGE_TEXEL_BUFFER => Usage::STORAGE,
            _ => Usage::SAMPLED,
        };
    }
    let Command::Draw(draw) = &run.command else { return usages };
    for &index in &draw.attachments {
        let Shape::Image(shape) = run.memory[index].shape else { continue };
        usages[index] |= match aspects(vk::Format::from_raw(shape.format)) {
            vk::ImageAspectFlags::COLOR => Usage::COLOR_ATTACHMENT,
            _ => Usage::DEPTH_STENCIL_ATTACHMENT,
        };
    }
    usages
}

unsafe fn descriptor_sets(
    objects: &mut Objects<'_>,
    run: &Run,
    made: &Made,
    allocations: &[Allocation],
) -> VkResult<Vec<vk::DescriptorSet>> {
    let (device, descriptors) = (&objects.device.handle, &run.pipeline.descriptors);
    if descriptors.is_empty() {
        return Ok(Vec::new());
    }
    let sizes = descriptors
        .iter()
        .map(|it| vk::DescriptorPoolSize { ty: Kind::from_raw(it.kind), descriptor_count: it.count });
    let sizes: Vec<_> = sizes.collect();
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(made.sets.len() as u32).pool_sizes(&sizes);
    let pool =
        objects.own(device.create_descriptor_pool(&info, None), ash::Device::destroy_descriptor_pool)?;
    let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&made.sets);
    let (sets, mut samplers, nothing) =
        (device.allocate_descriptor_sets(&info)?, Vec::new(), Allocation::default());
    for bound in &run.bindings {
        if let Some(wanted) = bound.sampler.filter(|wanted| samplers.iter().all(|(known, _)| known != wanted))
        {
            samplers.push((wanted, sampler(objects, wanted)?));
        }
        let sampler = samplers.iter().find(|known| Some(known.0) == bound.sampler).map(|known| known.1);
        let (descriptor, own) =
            (descriptors[bound.descriptor], bound.memory.map_or(&nothing, |it| &allocations[it]));
        let buffers = [vk::DescriptorBufferInfo { buffer: own.buffer, offset: 0, range: vk::WHOLE_SIZE }];
        let (image_view, image_layout, views) = (own.image_view, vk::ImageLayout::GENERAL, [own.buffer_view]);
        let images =
            [vk::DescriptorImageInfo { sampler: sampler.unwrap_or_default(), image_view, image_layout }];
        // The kind says which of the three is read.
        let write = vk::WriteDescriptorSet::default()
            .dst_set(sets[descriptor.set as usize])
            .dst_binding(descriptor.binding)
            .dst_array_element(bound.element)
            .descriptor_type(Kind::from_raw(descriptor.kind));
        device.update_descriptor_sets(
            &[write.buffer_info(&buffers).image_info(&images).texel_buffer_view(&views)],
            &[],
        );
    }
    Ok(sets)
}

unsafe fn sampler(objects: &mut Objects<'_>, wanted: Sampler) -> VkResult<vk::Sampler> {
    let [u, v, w] = wanted.address_modes.map(vk::SamplerAddressMode::from_raw);
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(vk::Filter::from_raw(wanted.mag_filter))
        .min_filter(vk::Filter::from_raw(wanted.min_filter))
        .mipmap_mode(vk::SamplerMipmapMode::from_raw(wanted.mipmap_mode))
        .address_mode_u(u)
        .address_mode_v(v)
        .address_mode_w(w)
        .compare_enable(wanted.compare_op.is_some())
        .compare_op(vk::CompareOp::from_raw(wanted.compare_op.unwrap_or(0)))
        .min_lod(wanted.lod_range[0])
        .max_lod(wanted.lod_range[1])
        .border_color(vk::BorderColor::from_raw(wanted.border_color))
        .unnormalized_coordinates(wanted.unnormalized_coordinates);
    objects.own(objects.device.handle.create_sampler(&info, None), ash::Device::destroy_sampler)
}

unsafe fn bind(
    device: &ash::Device,
    commands: vk::CommandBuffer,
    run: &Run,
    made: &Made,
    sets: &[vk::DescriptorSet],
) {
    let point = match run.command {
        Command::Dispatch(_) => vk::PipelineBindPoint::COMPUTE,
        Command::Draw(_) => vk::PipelineBindPoint::GRAPHICS,
    };
    device.cmd_bind_pipeline(commands, point, made.pipeline);
    if !sets.is_empty() {
        device.cmd_bind_descriptor_sets(commands, point, made.layout, 0, sets, &[]);
    }
    if !run.push_constants.is_empty() {
        device.cmd_push_constants(commands, made.layout, vk::ShaderStageFlags::ALL, 0, &run.push_constants);
    }
}

unsafe fn record_draw(
    objects: &mut Objects<'_>,
    commands: vk::CommandBuffer,
    draw: &Draw,
    made: &Made,
    allocations: &[Allocation],
) -> VkResult<()> {
    let (device, [width, height]) = (&objects.device.handle, draw.size);
    let views: Vec<_> = draw.attachments.iter().map(|&index| allocations[index].image_view).collect();
    let info = vk::FramebufferCreateInfo::default().render_pass(made.pass).attachments(&views);
    let info = info.width(width).height(height).layers(1);
    let framebuffer =
        objects.own(device.create_framebuffer(&info, None), ash::Device::destroy_framebuffer)?;
    let area = vk::Rect2D::from(vk::Extent2D { width, height });
    let info =
        vk::RenderPassBeginInfo::default().render_pass(made.pass).framebuffer(framebuffer).render_area(area);
    device.cmd_begin_render_pass(commands, &info, vk::SubpassContents::INLINE);
    let [[x, y], [width, height], [min_depth, max_depth]] = draw.viewport;
    device.cmd_set_viewport(commands, 0, &[vk::Viewport { x, y, width, height, min_depth, max_depth }]);
    device.cmd_set_scissor(commands, 0, &[area]);
    for (binding, &index) in (0..).zip(&draw.vertex_buffers) {
        device.cmd_bind_vertex_buffers(commands, binding, &[allocations[index].buffer], &[0]);
    }
    match draw.indices {
        Some(index) => {
            device.cmd_bind_index_buffer(commands, allocations[index].buffer, 0, vk::IndexType::UINT32);
            let Draw { count, instances, first, vertex_offset, first_instance, .. } = *draw;
            device.cmd_draw_indexed(commands, count, instances, first, vertex_offset, first_instance);
        }
        None => device.cmd_draw(commands, draw.count, draw.instances, draw.first, draw.first_instance),
    }
    device.cmd_end_render_pass(commands);
    Ok(())
}

unsafe fn elapsed(device: &Device, timestamps: vk::QueryPool) -> VkResult<Duration> {
    let mut ticks = [0u64; 2];
    let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
    device.handle.get_query_pool_results(timestamps, 0, &mut ticks, flags)?;
    let ticks = ticks[1].wrapping_sub(ticks[0]) & u64::MAX >> (64 - device.timestamp_bits);
    Ok(Duration::from_nanos((ticks as f64 * f64::from(device.limits.timestamp_period)) as u64))
}
