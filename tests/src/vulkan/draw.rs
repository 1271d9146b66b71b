//! Draws one triangle into an image of 8-bit channels.

use std::sync::PoisonError;

use ash::prelude::VkResult;
use ash::vk;

use super::{GPU, Gpu};

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const COLOUR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: COLOUR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// The pixels by rows, from a vertex and a fragment module that use no descriptors. They start as zeros.
pub fn draw(modules: [&[u8]; 2], [width, height]: [u32; 2]) -> Vec<u8> {
    let modules = modules.map(|module| ash::util::read_spv(&mut std::io::Cursor::new(module)).unwrap());
    // SAFETY: the lock gives this thread the queue. The objects last as long as the process.
    unsafe {
        GPU.lock().unwrap_or_else(PoisonError::into_inner).draw(&modules, vk::Extent2D { width, height })
    }
    .unwrap()
}

#[allow(unsafe_op_in_unsafe_fn, reason = "every Vulkan call is unsafe")]
impl Gpu {
    unsafe fn graphics_pipeline(
        &self,
        modules: &[Vec<u32>; 2],
        extent: vk::Extent2D,
    ) -> VkResult<vk::Pipeline> {
        let (device, mut stages) = (&self.device, Vec::new());
        for (words, stage) in
            modules.iter().zip([vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT])
        {
            let module =
                device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)?;
            stages
                .push(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"));
        }
        let viewports =
            [vk::Viewport::default().width(extent.width as f32).height(extent.height as f32).max_depth(1.0)];
        let scissors = [extent.into()];
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let vertices = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let written =
            [vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&written);
        let mut target = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT]);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .layout(device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default(), None)?)
            .push_next(&mut target);
        Ok(device
            .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
            .map_err(|error| error.1)?[0])
    }

    unsafe fn attachment(&self, extent: vk::Extent2D) -> VkResult<(vk::Image, vk::ImageView)> {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(FORMAT)
            .extent(extent.into())
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC);
        let image = self.device.create_image(&info, None)?;
        let needs = self.device.get_image_memory_requirements(image);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        self.device.bind_image_memory(image, self.device.allocate_memory(&info, None)?, 0)?;
        let info = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(FORMAT)
            .subresource_range(WHOLE);
        Ok((image, self.device.create_image_view(&info, None)?))
    }

    unsafe fn draw(&self, modules: &[Vec<u32>; 2], extent: vk::Extent2D) -> VkResult<Vec<u8>> {
        let (device, mut pixels) = (&self.device, vec![0; 4 * (extent.width * extent.height) as usize]);
        let (pipeline, (image, view)) = (self.graphics_pipeline(modules, extent)?, self.attachment(extent)?);
        let (buffer, _, mapped) = self.upload(&pixels)?;
        self.submit(|commands| {
            let general = vk::ImageLayout::GENERAL;
            let barrier = |from| {
                let (stages, accesses) = (
                    vk::PipelineStageFlags::ALL_COMMANDS,
                    vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE,
                );
                let change = vk::ImageMemoryBarrier::default()
                    .image(image)
                    .subresource_range(WHOLE)
                    .old_layout(from)
                    .new_layout(general);
                let change = change.src_access_mask(accesses).dst_access_mask(accesses);
                device.cmd_pipeline_barrier(
                    commands,
                    stages,
                    stages,
                    vk::DependencyFlags::empty(),
                    &[],
                    &[],
                    &[change],
                );
            };
            barrier(vk::ImageLayout::UNDEFINED);
            let targets = [vk::RenderingAttachmentInfo::default()
                .image_view(view)
                .image_layout(general)
                .load_op(vk::AttachmentLoadOp::CLEAR)];
            device.cmd_begin_rendering(
                commands,
                &vk::RenderingInfo::default()
                    .render_area(extent.into())
                    .layer_count(1)
                    .color_attachments(&targets),
            );
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
            device.cmd_draw(commands, 3, 1, 0, 0);
            device.cmd_end_rendering(commands);
            barrier(general);
            let layers = vk::ImageSubresourceLayers::default().aspect_mask(COLOUR).layer_count(1);
            let all = vk::BufferImageCopy::default().image_subresource(layers).image_extent(extent.into());
            device.cmd_copy_image_to_buffer(commands, image, general, buffer, &[all]);
        })?;
        mapped.copy_to(pixels.as_mut_ptr(), pixels.len());
        Ok(pixels)
    }
}
