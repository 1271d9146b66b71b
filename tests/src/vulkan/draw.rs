//! Draws into an image of 8-bit channels, with a depth and a stencil buffer and up to one texture.

use std::sync::PoisonError;
use std::time::{Duration, Instant};

use ash::prelude::VkResult;
use ash::vk;

use super::{GPU, Gpu};

const COLOURS: vk::Format = vk::Format::R8G8B8A8_UNORM;
const DEPTHS: vk::Format = vk::Format::D32_SFLOAT_S8_UINT;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// One draw with no attributes. Colours and stencil values start as zeros, and depths as 1.
#[derive(Clone)]
pub struct Drawing {
    pub stages: Vec<(vk::ShaderStageFlags, Vec<u8>)>,
    pub size: [u32; 2],
    pub samples: u32,
    pub topology: vk::PrimitiveTopology,
    pub patch_vertices: u32,
    pub vertices: u32,
    pub instances: u32,
    pub raster: vk::PipelineRasterizationStateCreateInfo<'static>,
    pub depth_stencil: vk::PipelineDepthStencilStateCreateInfo<'static>,
    pub blend: vk::PipelineColorBlendAttachmentState,
    /// At set 0, binding 0.
    pub texture: Option<Texture>,
}

#[derive(Clone)]
pub struct Texture {
    pub view: vk::ImageViewType,
    pub format: vk::Format,
    /// Of the first level. The last counts layers, unless it is three-dimensional.
    pub extent: [u32; 3],
    /// The texels of each.
    pub levels: Vec<Vec<u8>>,
    pub sampler: vk::SamplerCreateInfo<'static>,
}

impl Drawing {
    /// One triangle, with no test.
    pub fn new(vertex: Vec<u8>, fragment: Vec<u8>, size: [u32; 2]) -> Drawing {
        Drawing {
            stages: vec![(vk::ShaderStageFlags::VERTEX, vertex), (vk::ShaderStageFlags::FRAGMENT, fragment)],
            size,
            samples: 1,
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            patch_vertices: 3,
            vertices: 3,
            instances: 1,
            raster: vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0),
            depth_stencil: vk::PipelineDepthStencilStateCreateInfo::default(),
            blend: vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(vk::ColorComponentFlags::RGBA),
            texture: None,
        }
    }

    /// With the depth test that `lanescope run` gives a pipeline.
    pub fn with_depth_test(self) -> Drawing {
        let test = self.depth_stencil.depth_test_enable(true).depth_write_enable(true);
        Drawing { depth_stencil: test.depth_compare_op(vk::CompareOp::LESS_OR_EQUAL), ..self }
    }

    /// The pixels by rows.
    pub fn pixels(&self) -> Vec<u8> {
        self.timed(1).0
    }

    /// The pixels, and how long each of several draws takes. The first includes making the pipeline.
    pub fn timed(&self, runs: usize) -> (Vec<u8>, Vec<Duration>) {
        // SAFETY: the lock gives this thread the queue. The objects last as long as the process.
        unsafe { GPU.lock().unwrap_or_else(PoisonError::into_inner).draw(self, runs) }.unwrap()
    }
}

struct Picture {
    image: vk::Image,
    view: vk::ImageView,
}

fn layers(level: u32, count: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .mip_level(level)
        .layer_count(count)
}

#[allow(unsafe_op_in_unsafe_fn, reason = "every Vulkan call is unsafe")]
impl Gpu {
    unsafe fn graphics_pipeline(
        &self,
        drawing: &Drawing,
        layout: vk::PipelineLayout,
    ) -> VkResult<vk::Pipeline> {
        let (device, mut stages, [width, height]) = (&self.device, Vec::new(), drawing.size);
        for (stage, module) in &drawing.stages {
            let words = ash::util::read_spv(&mut std::io::Cursor::new(module)).unwrap();
            let module =
                device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)?;
            stages.push(
                vk::PipelineShaderStageCreateInfo::default().stage(*stage).module(module).name(c"main"),
            );
        }
        let viewports = [vk::Viewport::default().width(width as f32).height(height as f32).max_depth(1.0)];
        let scissors = [vk::Extent2D { width, height }.into()];
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let vertices = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(drawing.topology);
        let patches =
            vk::PipelineTessellationStateCreateInfo::default().patch_control_points(drawing.patch_vertices);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::from_raw(drawing.samples));
        let blend = vk::PipelineColorBlendStateCreateInfo::default()
            .attachments(std::slice::from_ref(&drawing.blend));
        let depths = if drawing.has_tests() { DEPTHS } else { vk::Format::UNDEFINED };
        let mut target = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(&[COLOURS])
            .depth_attachment_format(depths)
            .stencil_attachment_format(depths);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .tessellation_state(&patches)
            .viewport_state(&viewport)
            .rasterization_state(&drawing.raster)
            .multisample_state(&samples)
            .depth_stencil_state(&drawing.depth_stencil)
            .color_blend_state(&blend)
            .layout(layout)
            .push_next(&mut target);
        Ok(device
            .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
            .map_err(|error| error.1)?[0])
    }

    /// In the general layout.
    unsafe fn picture(&self, info: vk::ImageCreateInfo<'_>, kind: vk::ImageViewType) -> VkResult<Picture> {
        use vk::{ImageAspectFlags as Aspect, ImageUsageFlags as Usage};
        let (aspect_mask, usage) = match info.format {
            DEPTHS => (Aspect::DEPTH | Aspect::STENCIL, Usage::DEPTH_STENCIL_ATTACHMENT),
            _ => (
                Aspect::COLOR,
                Usage::COLOR_ATTACHMENT | Usage::TRANSFER_SRC | Usage::TRANSFER_DST | Usage::SAMPLED,
            ),
        };
        let image = self.device.create_image(&info.usage(usage), None)?;
        let needs = self.device.get_image_memory_requirements(image);
        let memory = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        self.device.bind_image_memory(image, self.device.allocate_memory(&memory, None)?, 0)?;
        let (level_count, layer_count) = (info.mip_levels, info.array_layers);
        let whole = vk::ImageSubresourceRange { aspect_mask, level_count, layer_count, ..Default::default() };
        let change =
            vk::ImageMemoryBarrier::default().image(image).subresource_range(whole).new_layout(GENERAL);
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        self.submit(|it| {
            self.device.cmd_pipeline_barrier(it, all, all, Default::default(), &[], &[], &[change])
        })?;
        let view = vk::ImageViewCreateInfo::default().image(image).view_type(kind).format(info.format);
        Ok(Picture { image, view: self.device.create_image_view(&view.subresource_range(whole), None)? })
    }

    unsafe fn attachment(
        &self,
        [width, height]: [u32; 2],
        format: vk::Format,
        samples: u32,
    ) -> VkResult<Picture> {
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent3D { width, height, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::from_raw(samples));
        self.picture(info, vk::ImageViewType::TYPE_2D)
    }

    unsafe fn texture_set(
        &self,
        texture: &Texture,
        layouts: &[vk::DescriptorSetLayout],
    ) -> VkResult<vk::DescriptorSet> {
        let (device, is_deep, [width, height, slices]) =
            (&self.device, texture.view == vk::ImageViewType::TYPE_3D, texture.extent);
        let (depth, layer_count) = if is_deep { (slices, 1) } else { (1, slices) };
        let is_cube = texture.view == vk::ImageViewType::CUBE;
        let info = vk::ImageCreateInfo::default()
            .flags(if is_cube { vk::ImageCreateFlags::CUBE_COMPATIBLE } else { Default::default() })
            .image_type(if is_deep { vk::ImageType::TYPE_3D } else { vk::ImageType::TYPE_2D })
            .format(texture.format)
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(texture.levels.len() as u32)
            .array_layers(layer_count)
            .samples(vk::SampleCountFlags::TYPE_1);
        let Picture { image, view } = self.picture(info, texture.view)?;
        for (level, texels) in (0..).zip(&texture.levels) {
            let [width, height, depth] = [width, height, depth].map(|side| (side >> level).max(1));
            let all = vk::BufferImageCopy::default()
                .image_subresource(layers(level, layer_count))
                .image_extent(vk::Extent3D { width, height, depth });
            let buffer = self.upload(texels)?.0;
            self.submit(|commands| {
                device.cmd_copy_buffer_to_image(commands, buffer, image, GENERAL, &[all])
            })?;
        }
        let sizes =
            [vk::DescriptorPoolSize { ty: vk::DescriptorType::COMBINED_IMAGE_SAMPLER, descriptor_count: 1 }];
        let pool = device.create_descriptor_pool(
            &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
            None,
        )?;
        let set = device.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(layouts),
        )?[0];
        let both = [vk::DescriptorImageInfo {
            sampler: device.create_sampler(&texture.sampler, None)?,
            image_view: view,
            image_layout: GENERAL,
        }];
        device.update_descriptor_sets(
            &[vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(sizes[0].ty).image_info(&both)],
            &[],
        );
        Ok(set)
    }

    unsafe fn draw(&self, drawing: &Drawing, runs: usize) -> VkResult<(Vec<u8>, Vec<Duration>)> {
        let (device, [width, height]) = (&self.device, drawing.size);
        let bindings = [vk::DescriptorSetLayoutBinding::default()
            .descriptor_type(vk::DescriptorType::COMBINED_IMAGE_SAMPLER)
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::ALL_GRAPHICS)];
        let set_layouts = [device.create_descriptor_set_layout(
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            None,
        )?];
        let layout = device.create_pipeline_layout(
            &vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts),
            None,
        )?;
        let set =
            drawing.texture.as_ref().map(|texture| self.texture_set(texture, &set_layouts)).transpose()?;

        let result = self.attachment(drawing.size, COLOURS, 1)?;
        let cleared = |view| {
            vk::RenderingAttachmentInfo::default()
                .image_view(view)
                .image_layout(GENERAL)
                .load_op(vk::AttachmentLoadOp::CLEAR)
        };
        let colours = [match drawing.samples {
            1 => cleared(result.view),
            samples => cleared(self.attachment(drawing.size, COLOURS, samples)?.view)
                .resolve_mode(vk::ResolveModeFlags::AVERAGE)
                .resolve_image_view(result.view)
                .resolve_image_layout(GENERAL),
        }];
        let depths = cleared(self.attachment(drawing.size, DEPTHS, drawing.samples)?.view).clear_value(
            vk::ClearValue { depth_stencil: vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 } },
        );
        let extent = vk::Extent2D { width, height };
        let mut rendering = vk::RenderingInfo::default()
            .render_area(extent.into())
            .layer_count(1)
            .color_attachments(&colours);
        if drawing.has_tests() {
            rendering = rendering.depth_attachment(&depths).stencil_attachment(&depths);
        }

        let (mut started, mut times) = (Instant::now(), Vec::new());
        let pipeline = self.graphics_pipeline(drawing, layout)?;
        for _ in 0..runs {
            self.submit(|commands| {
                device.cmd_begin_rendering(commands, &rendering);
                device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
                if let Some(set) = set {
                    device.cmd_bind_descriptor_sets(
                        commands,
                        vk::PipelineBindPoint::GRAPHICS,
                        layout,
                        0,
                        &[set],
                        &[],
                    );
                }
                device.cmd_draw(commands, drawing.vertices, drawing.instances, 0, 0);
                device.cmd_end_rendering(commands);
            })?;
            times.push(std::mem::replace(&mut started, Instant::now()).elapsed());
        }

        let mut pixels = vec![0; 4 * (width * height) as usize];
        let (buffer, _, mapped) = self.upload(&pixels)?;
        let all = vk::BufferImageCopy::default().image_subresource(layers(0, 1)).image_extent(extent.into());
        self.submit(|commands| {
            device.cmd_copy_image_to_buffer(commands, result.image, GENERAL, buffer, &[all])
        })?;
        mapped.copy_to(pixels.as_mut_ptr(), pixels.len());
        Ok((pixels, times))
    }
}

impl Drawing {
    fn has_tests(&self) -> bool {
        self.depth_stencil.depth_test_enable | self.depth_stencil.stencil_test_enable != 0
    }
}

impl Texture {
    /// As a KTX2 file, with no description of its colour space.
    pub fn as_ktx2(&self) -> Vec<u8> {
        let [width, height, slices] = self.extent;
        let [depth, layers, faces] = match self.view {
            vk::ImageViewType::TYPE_3D => [slices, 0, 1],
            vk::ImageViewType::CUBE => [0, 0, 6],
            vk::ImageViewType::TYPE_2D_ARRAY => [0, slices, 1],
            _ => [0, 0, 1],
        };
        let (count, index_end) = (self.levels.len() as u32, 80 + 24 * self.levels.len() as u32);
        let header =
            [self.format.as_raw() as u32, 1, width, height, depth, layers, faces, count, 0, index_end, 4];
        let mut words = [&header[..], &[0; 6]].concat();
        let mut start = index_end + 4;
        for size in self.levels.iter().map(|level| level.len() as u32) {
            words.extend([start, 0, size, 0, size, 0]);
            start += size;
        }
        let words = words.into_iter().chain([4]).flat_map(u32::to_le_bytes);
        b"\xabKTX 20\xbb\r\n\x1a\n".iter().copied().chain(words).chain(self.levels.concat()).collect()
    }
}
