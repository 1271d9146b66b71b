//! Buffers and images in the device's own memory, each with a copy that the host can see.

use ash::prelude::VkResult;
use ash::vk::{
    self, BufferUsageFlags as BufferUsage, ImageAspectFlags as Aspects, ImageUsageFlags as ImageUsage,
};

use super::objects::Objects;
use super::unsupported;
use crate::protocol::{Failure, ImageShape, Memory, Shape};

/// One [`Memory`]. The handles that its shape has no use for are null.
#[derive(Default)]
pub(super) struct Allocation {
    pub buffer: vk::Buffer,
    pub buffer_view: vk::BufferView,
    pub image_view: vk::ImageView,
    image: vk::Image,
    range: vk::ImageSubresourceRange,
    regions: Vec<vk::BufferImageCopy>,
    staging: vk::Buffer,
    mapped: *mut u8,
    length: usize,
}

/// `usage` is what an image has to allow.
pub(super) unsafe fn allocate(
    objects: &mut Objects<'_>,
    memory: &Memory,
    usage: ImageUsage,
) -> Result<Allocation, Failure> {
    let (device, length) = (&objects.device.handle, memory.bytes.len());
    let transfers = BufferUsage::TRANSFER_SRC | BufferUsage::TRANSFER_DST;
    let visible = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
    let (staging, staged) = buffer(objects, length, transfers, visible)?;
    let mapped = device.map_memory(staged, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?.cast::<u8>();
    mapped.copy_from(memory.bytes.as_ptr(), length);
    let mut allocation = Allocation { staging, mapped, length, ..Allocation::default() };
    let local = vk::MemoryPropertyFlags::DEVICE_LOCAL;
    match memory.shape {
        Shape::Buffer => {
            let uses = BufferUsage::UNIFORM_BUFFER | BufferUsage::STORAGE_BUFFER;
            let uses = uses | BufferUsage::VERTEX_BUFFER | BufferUsage::INDEX_BUFFER;
            allocation.buffer = buffer(objects, length, transfers | uses, local)?.0;
        }
        Shape::TexelBuffer(format) => {
            let (format, is_storage) = (vk::Format::from_raw(format), usage.contains(ImageUsage::STORAGE));
            let (uses, needed) = match is_storage {
                true => (BufferUsage::STORAGE_TEXEL_BUFFER, vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER),
                false => (BufferUsage::UNIFORM_TEXEL_BUFFER, vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER),
            };
            if !objects.device.format(format).buffer_features.contains(needed) {
                return unsupported(format!("has no such texel buffers in the format {format:?}"));
            }
            allocation.buffer = buffer(objects, length, transfers | uses, local)?.0;
            let info = vk::BufferViewCreateInfo::default()
                .buffer(allocation.buffer)
                .format(format)
                .range(vk::WHOLE_SIZE);
            allocation.buffer_view =
                objects.own(device.create_buffer_view(&info, None), ash::Device::destroy_buffer_view)?;
        }
        Shape::Image(shape) => allocation.add_image(objects, shape, usage)?,
    }
    Ok(allocation)
}

unsafe fn buffer(
    objects: &mut Objects<'_>,
    length: usize,
    usage: BufferUsage,
    properties: vk::MemoryPropertyFlags,
) -> VkResult<(vk::Buffer, vk::DeviceMemory)> {
    let device = &objects.device.handle;
    let info = vk::BufferCreateInfo::default().size(length.max(1) as u64).usage(usage);
    let buffer = objects.own(device.create_buffer(&info, None), ash::Device::destroy_buffer)?;
    let memory = memory(objects, device.get_buffer_memory_requirements(buffer), properties)?;
    device.bind_buffer_memory(buffer, memory, 0).map(|()| (buffer, memory))
}

unsafe fn memory(
    objects: &mut Objects<'_>,
    needs: vk::MemoryRequirements,
    properties: vk::MemoryPropertyFlags,
) -> VkResult<vk::DeviceMemory> {
    let device = objects.device;
    let all = device.instance.get_physical_device_memory_properties(device.physical);
    let fits = |&(index, ty): &(u32, &vk::MemoryType)| {
        needs.memory_type_bits >> index & 1 == 1 && ty.property_flags.contains(properties)
    };
    let (index, _) =
        (0..).zip(all.memory_types_as_slice()).find(fits).ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
    let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
    objects.own(device.handle.allocate_memory(&info, None), ash::Device::free_memory)
}

pub(super) fn aspects(format: vk::Format) -> Aspects {
    match format {
        vk::Format::D32_SFLOAT_S8_UINT => Aspects::DEPTH | Aspects::STENCIL,
        vk::Format::D16_UNORM | vk::Format::D32_SFLOAT => Aspects::DEPTH,
        _ => Aspects::COLOR,
    }
}

/// Where each level and aspect is among the bytes.
fn regions(shape: ImageShape, aspects: Aspects) -> Vec<vk::BufferImageCopy> {
    let (mut regions, mut offset) = (Vec::new(), 0);
    for aspect_mask in
        [Aspects::COLOR, Aspects::DEPTH, Aspects::STENCIL].into_iter().filter(|&it| aspects.contains(it))
    {
        for mip_level in 0..shape.levels {
            let [width, height, depth] = shape.extent.map(|side| (side >> mip_level).max(1));
            let layers = vk::ImageSubresourceLayers {
                aspect_mask,
                mip_level,
                base_array_layer: 0,
                layer_count: shape.layers,
            };
            let region = vk::BufferImageCopy::default().buffer_offset(offset).image_subresource(layers);
            regions.push(region.image_extent(vk::Extent3D { width, height, depth }));
            offset += [width, height, depth, shape.layers, shape.texel_bytes]
                .map(u64::from)
                .iter()
                .product::<u64>();
        }
    }
    regions
}

impl Allocation {
    unsafe fn add_image(
        &mut self,
        objects: &mut Objects<'_>,
        shape: ImageShape,
        usage: ImageUsage,
    ) -> Result<(), Failure> {
        use vk::ImageViewType as View;
        let (device, format, view) =
            (objects.device, vk::Format::from_raw(shape.format), View::from_raw(shape.view));
        let (kind, flags) = match view {
            View::TYPE_1D | View::TYPE_1D_ARRAY => (vk::ImageType::TYPE_1D, vk::ImageCreateFlags::empty()),
            View::TYPE_3D => (vk::ImageType::TYPE_3D, vk::ImageCreateFlags::empty()),
            View::CUBE | View::CUBE_ARRAY => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::CUBE_COMPATIBLE),
            _ => (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::empty()),
        };
        let (all_uses, tiling) =
            (usage | ImageUsage::TRANSFER_SRC | ImageUsage::TRANSFER_DST, vk::ImageTiling::OPTIMAL);
        let most = device.instance.get_physical_device_image_format_properties(
            device.physical,
            format,
            kind,
            tiling,
            all_uses,
            flags,
        );
        let [width, height, depth] = shape.extent;
        let fits = |most: vk::ImageFormatProperties| {
            let largest = most.max_extent;
            width <= largest.width
                && height <= largest.height
                && depth <= largest.depth
                && shape.layers <= most.max_array_layers
        };
        if !most.is_ok_and(fits) {
            return unsupported(format!(
                "has no {width}x{height}x{depth} image in the format {format:?} for the use {usage:?}"
            ));
        }
        let info = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(kind)
            .format(format)
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(shape.levels)
            .array_layers(shape.layers)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(all_uses);
        let device = &device.handle;
        self.image = objects.own(device.create_image(&info, None), ash::Device::destroy_image)?;
        let needs = device.get_image_memory_requirements(self.image);
        device.bind_image_memory(
            self.image,
            memory(objects, needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)?,
            0,
        )?;
        self.range =
            self.range.aspect_mask(aspects(format)).level_count(shape.levels).layer_count(shape.layers);
        self.regions = regions(shape, self.range.aspect_mask);
        let info = vk::ImageViewCreateInfo::default()
            .image(self.image)
            .view_type(view)
            .format(format)
            .subresource_range(self.range);
        self.image_view =
            objects.own(device.create_image_view(&info, None), ash::Device::destroy_image_view)?;
        Ok(())
    }

    /// An image is in the general layout from here on.
    pub(super) unsafe fn upload(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        if self.regions.is_empty() {
            return self.copy(device, commands, self.staging, self.buffer);
        }
        let layout = vk::ImageLayout::GENERAL;
        let change = vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .new_layout(layout)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(self.image)
            .subresource_range(self.range);
        let (from, to) = (vk::PipelineStageFlags::TOP_OF_PIPE, vk::PipelineStageFlags::TRANSFER);
        device.cmd_pipeline_barrier(commands, from, to, vk::DependencyFlags::empty(), &[], &[], &[change]);
        device.cmd_copy_buffer_to_image(commands, self.staging, self.image, layout, &self.regions);
    }

    pub(super) unsafe fn download(&self, device: &ash::Device, commands: vk::CommandBuffer) {
        match &self.regions[..] {
            [] => self.copy(device, commands, self.buffer, self.staging),
            regions => device.cmd_copy_image_to_buffer(
                commands,
                self.image,
                vk::ImageLayout::GENERAL,
                self.staging,
                regions,
            ),
        }
    }

    unsafe fn copy(
        &self,
        device: &ash::Device,
        commands: vk::CommandBuffer,
        from: vk::Buffer,
        to: vk::Buffer,
    ) {
        if self.length > 0 {
            device.cmd_copy_buffer(commands, from, to, &[vk::BufferCopy::default().size(self.length as u64)]);
        }
    }

    /// Once the download has ended.
    pub(super) unsafe fn bytes(&self) -> Vec<u8> {
        std::slice::from_raw_parts(self.mapped, self.length).to_vec()
    }
}
