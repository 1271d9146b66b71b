//! Runs modules on the first Vulkan device, which in CI is lavapipe.

mod draw;

use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ash::prelude::VkResult;
pub use ash::vk;
pub use draw::{Drawing, Texture};

struct Gpu {
    device: ash::Device,
    queue_family: u32,
    memory_type: u32,
    subgroup_size: u32,
    _loader: ash::Entry,
}

/// One device serves every test, a dispatch at a time.
static GPU: LazyLock<Mutex<Gpu>> = LazyLock::new(|| {
    // SAFETY: the system's Vulkan loader is trusted, and the calls follow the specification.
    let gpu = unsafe { Gpu::open(ash::Entry::load().expect("a Vulkan loader is installed")) };
    Mutex::new(gpu.expect("there is a Vulkan 1.3 device"))
});

pub fn subgroup_size() -> u32 {
    GPU.lock().unwrap_or_else(PoisonError::into_inner).subgroup_size
}

/// Runs `main` of a valid module, with `buffers` as the storage buffers of set 0 from binding 0 on.
pub fn dispatch(module: &[u8], groups: [u32; 3], buffers: &mut [Vec<u8>]) {
    time(module, groups, buffers, 1);
}

/// How long each of several dispatches takes. The first includes making the pipeline.
pub fn time(module: &[u8], groups: [u32; 3], buffers: &mut [Vec<u8>], runs: usize) -> Vec<Duration> {
    let words = ash::util::read_spv(&mut std::io::Cursor::new(module)).unwrap();
    // SAFETY: the lock gives this thread the queue, and each object outlives the work that uses it.
    unsafe { GPU.lock().unwrap_or_else(PoisonError::into_inner).dispatch(&words, groups, buffers, runs) }
        .unwrap()
}

#[allow(unsafe_op_in_unsafe_fn, reason = "every Vulkan call is unsafe")]
impl Gpu {
    unsafe fn open(loader: ash::Entry) -> VkResult<Gpu> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let instance = loader
            .create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
        let physical = instance.enumerate_physical_devices()?[0];
        let families = instance.get_physical_device_queue_family_properties(physical);
        let does_both = |family: &vk::QueueFamilyProperties| {
            family.queue_flags.contains(vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS)
        };
        let queue_family = families.iter().position(does_both).unwrap() as u32;
        let mappable = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let memory_types = instance.get_physical_device_memory_properties(physical).memory_types;
        let memory_type =
            memory_types.iter().position(|ty| ty.property_flags.contains(mappable)).unwrap() as u32;
        let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
        instance.get_physical_device_properties2(physical, &mut properties);

        // Every feature that the device has is switched on.
        let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut v11)
            .push_next(&mut v12)
            .push_next(&mut v13);
        instance.get_physical_device_features2(physical, &mut features);
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
        let device = instance.create_device(physical, &info, None)?;
        Ok(Gpu { device, queue_family, memory_type, subgroup_size: subgroups.subgroup_size, _loader: loader })
    }

    unsafe fn upload(&self, bytes: &[u8]) -> VkResult<(vk::Buffer, vk::DeviceMemory, *mut u8)> {
        let info = vk::BufferCreateInfo::default().size(bytes.len() as u64).usage(
            vk::BufferUsageFlags::STORAGE_BUFFER
                | vk::BufferUsageFlags::TRANSFER_SRC
                | vk::BufferUsageFlags::TRANSFER_DST,
        );
        let buffer = self.device.create_buffer(&info, None)?;
        let size = self.device.get_buffer_memory_requirements(buffer).size;
        let info =
            vk::MemoryAllocateInfo::default().allocation_size(size).memory_type_index(self.memory_type);
        let memory = self.device.allocate_memory(&info, None)?;
        self.device.bind_buffer_memory(buffer, memory, 0)?;
        let mapped = self.device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty())?.cast::<u8>();
        mapped.copy_from(bytes.as_ptr(), bytes.len());
        Ok((buffer, memory, mapped))
    }

    unsafe fn dispatch(
        &self,
        words: &[u32],
        groups: [u32; 3],
        buffers: &mut [Vec<u8>],
        runs: usize,
    ) -> VkResult<Vec<Duration>> {
        const KIND: vk::DescriptorType = vk::DescriptorType::STORAGE_BUFFER;
        const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
        let (device, count) = (&self.device, buffers.len() as u32);
        let binding = |n| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(n)
                .descriptor_type(KIND)
                .descriptor_count(1)
                .stage_flags(STAGE)
        };
        let bindings: Vec<_> = (0..count).map(binding).collect();
        let set_layouts = [device.create_descriptor_set_layout(
            &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
            None,
        )?];
        let layout = device.create_pipeline_layout(
            &vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts),
            None,
        )?;
        let started = Instant::now();
        let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None)?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(STAGE).module(module).name(c"main");
        let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
        let pipeline = device
            .create_compute_pipelines(vk::PipelineCache::null(), &info, None)
            .map_err(|error| error.1)?[0];
        let mut times = vec![Duration::ZERO; runs];
        times[0] = started.elapsed();

        let sizes = [vk::DescriptorPoolSize { ty: KIND, descriptor_count: count }];
        let pool = device.create_descriptor_pool(
            &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
            None,
        )?;
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&set_layouts);
        let sets = device.allocate_descriptor_sets(&info)?;
        let uploaded = buffers.iter().map(|bytes| self.upload(bytes)).collect::<VkResult<Vec<_>>>()?;
        for (n, &(buffer, ..)) in (0..).zip(&uploaded) {
            let whole = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
            let write =
                vk::WriteDescriptorSet::default().dst_set(sets[0]).dst_binding(n).descriptor_type(KIND);
            device.update_descriptor_sets(&[write.buffer_info(&whole)], &[]);
        }

        for time in &mut times {
            let started = Instant::now();
            self.submit(|commands| {
                device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
                device.cmd_bind_descriptor_sets(
                    commands,
                    vk::PipelineBindPoint::COMPUTE,
                    layout,
                    0,
                    &sets,
                    &[],
                );
                device.cmd_dispatch(commands, groups[0], groups[1], groups[2]);
            })?;
            *time += started.elapsed();
        }

        for (bytes, (buffer, memory, mapped)) in buffers.iter_mut().zip(uploaded) {
            mapped.copy_to(bytes.as_mut_ptr(), bytes.len());
            device.destroy_buffer(buffer, None);
            device.free_memory(memory, None);
        }
        device.destroy_descriptor_pool(pool, None);
        device.destroy_pipeline(pipeline, None);
        device.destroy_shader_module(module, None);
        device.destroy_pipeline_layout(layout, None);
        device.destroy_descriptor_set_layout(set_layouts[0], None);
        Ok(times)
    }

    /// Runs the commands that `record` gives, and waits until the host can see what they wrote.
    unsafe fn submit(&self, record: impl FnOnce(vk::CommandBuffer)) -> VkResult<()> {
        let device = &self.device;
        let pool = device.create_command_pool(
            &vk::CommandPoolCreateInfo::default().queue_family_index(self.queue_family),
            None,
        )?;
        let commands = device.allocate_command_buffers(
            &vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1),
        )?;
        device.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default())?;
        record(commands[0]);
        let visible = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        let (from, to) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::PipelineStageFlags::HOST);
        device.cmd_pipeline_barrier(
            commands[0],
            from,
            to,
            vk::DependencyFlags::empty(),
            &[visible],
            &[],
            &[],
        );
        device.end_command_buffer(commands[0])?;
        let queue = device.get_device_queue(self.queue_family, 0);
        device.queue_submit(
            queue,
            &[vk::SubmitInfo::default().command_buffers(&commands)],
            vk::Fence::null(),
        )?;
        device.queue_wait_idle(queue)?;
        device.destroy_command_pool(pool, None);
        Ok(())
    }
}
