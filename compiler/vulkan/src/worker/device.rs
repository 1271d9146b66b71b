//! Opens a device with every feature that a shader can need, and with none that changes its code.

use std::ffi::{CStr, CString};
use std::path::Path;

use ash::vk;
use rspirv::spirv::{Capability, Op};

use super::features::{self, Features};
use super::unsupported;
use crate::protocol::{Description, Failure, Pipeline, Stage};

pub(super) struct Device {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub handle: ash::Device,
    pub queue_family: u32,
    /// 0 if its queue has no timestamps.
    pub timestamp_bits: u32,
    pub description: Description,
    pub limits: vk::PhysicalDeviceLimits,
    pub features: Features,
    version: u32,
    subgroup_operations: vk::SubgroupFeatureFlags,
    subgroup_sizes: vk::PhysicalDeviceSubgroupSizeControlProperties<'static>,
    _entry: ash::Entry,
}

pub(super) fn text(name: Result<&CStr, impl Sized>) -> String {
    name.map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}

/// One of Mesa's drivers is called directly, so it needs neither a loader nor a manifest, and gets no layers.
unsafe fn entry(library: Option<&Path>) -> Result<ash::Entry, Failure> {
    let Some(library) = library else {
        let missing =
            |error| Failure::Missing(format!("needs Vulkan, which comes with a GPU's driver: {error}"));
        return ash::Entry::load().map_err(missing);
    };
    let missing = |error| Failure::Missing(format!("could not be loaded: {error}"));
    let library = Box::leak(Box::new(libloading::Library::new(library).map_err(missing)?));
    let get_instance_proc_addr = *library.get(b"vk_icdGetInstanceProcAddr").map_err(missing)?;
    Ok(ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr }))
}

impl Device {
    pub(super) unsafe fn open(index: usize, library: Option<&Path>) -> Result<Device, Failure> {
        let entry = entry(library)?;
        let missing = |error| Failure::Missing(format!("has no Vulkan driver that starts (VK_{error:?})"));
        // Without this, the loader hides drivers such as MoltenVK.
        let portability = ash::khr::portability_enumeration::NAME;
        let offered = entry.enumerate_instance_extension_properties(None).map_err(missing)?;
        let has_portability = offered.iter().any(|it| it.extension_name_as_c_str() == Ok(portability));
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let (mut info, names) =
            (vk::InstanceCreateInfo::default().application_info(&application), [portability.as_ptr()]);
        if has_portability {
            info = info
                .enabled_extension_names(&names)
                .flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR);
        }
        let instance = entry.create_instance(&info, None).map_err(missing)?;
        let all = instance.enumerate_physical_devices().map_err(missing)?;
        let Some(&physical) = all.get(index) else {
            return Err(Failure::Missing(match library {
                Some(_) => "is not a chip that this Mesa can stand in for".into(),
                None => format!("is not among the {} Vulkan devices of this machine", all.len()),
            }));
        };
        let properties = instance.get_physical_device_properties(physical);
        let version = properties.api_version;
        if version < vk::API_VERSION_1_2 {
            return Err(Failure::Missing("is older than Vulkan 1.2".into()));
        }
        let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
        let mut subgroup_sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
        let mut driver = vk::PhysicalDeviceDriverProperties::default();
        let mut more =
            vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups).push_next(&mut driver);
        if version >= vk::API_VERSION_1_3 {
            more = more.push_next(&mut subgroup_sizes);
        }
        instance.get_physical_device_properties2(physical, &mut more);

        let mut features = Features::of(&instance, physical, version)?;
        let families = instance.get_physical_device_queue_family_properties(physical);
        let with = |flags| families.iter().position(|family| family.queue_flags.contains(flags));
        let both = vk::QueueFlags::COMPUTE | vk::QueueFlags::GRAPHICS;
        let queue_family = with(both).or(with(vk::QueueFlags::COMPUTE)).unwrap_or(0);
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(queue_family as u32)
            .queue_priorities(&[1.0])];
        let extensions: Vec<CString> = features.extensions().collect();
        let extensions: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
        let mut info =
            vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
        info.p_next = features.chain().cast();
        let handle = instance.create_device(physical, &info, None)?;
        let description = Description {
            device: text(properties.device_name_as_c_str()),
            driver: format!(
                "{} {}",
                text(driver.driver_name_as_c_str()),
                text(driver.driver_info_as_c_str())
            ),
            has_statistics: features.has("pipeline_executable_info"),
            subgroup_size: subgroups.subgroup_size,
            devices: all.len(),
        };
        Ok(Device {
            instance,
            physical,
            handle,
            queue_family: queue_family as u32,
            timestamp_bits: families[queue_family].timestamp_valid_bits,
            description,
            limits: properties.limits,
            features,
            version,
            subgroup_operations: subgroups.supported_operations,
            subgroup_sizes,
            _entry: entry,
        })
    }

    /// A driver need not notice that a pipeline is beyond it, and may crash or make nonsense of one.
    pub(super) fn check(&self, pipeline: &Pipeline) -> Result<(), Failure> {
        pipeline.stages.iter().try_for_each(|stage| self.check_stage(stage))?;
        let (limits, state, fixed) = (&self.limits, &pipeline.state, &pipeline.state.fixed);
        let needs = [
            (
                "task_shader",
                pipeline.stages.iter().any(|it| it.kind == vk::ShaderStageFlags::TASK_EXT.as_raw()),
            ),
            ("depth_clamp", fixed.depth_clamp),
            ("depth_bounds", fixed.depth_bounds.is_some()),
            ("fill_mode_non_solid", fixed.polygon_mode != 0),
            ("wide_lines", fixed.line_width > 1.0),
            ("logic_op", fixed.logic_op.is_some()),
        ];
        needs.iter().filter(|need| need.1).try_for_each(|need| self.features.require(need.0))?;
        let sets = pipeline.descriptors.iter().map(|it| u64::from(it.set) + 1).max().unwrap_or(0);
        let attributes = state.attributes.iter().map(|it| u64::from(it.location) + 1).max().unwrap_or(0);
        within(sets, limits.max_bound_descriptor_sets, "descriptor sets")?;
        within(
            pipeline.push_constant_bytes.into(),
            limits.max_push_constants_size,
            "bytes of push constants",
        )?;
        within(attributes, limits.max_vertex_input_attributes, "vertex attributes")?;
        within(state.colours.len() as u64, limits.max_color_attachments, "colour attachments")
    }

    fn check_stage(&self, stage: &Stage) -> Result<(), Failure> {
        let kind = vk::ShaderStageFlags::from_raw(stage.kind);
        for capability in capabilities(&stage.words) {
            let operations = features::subgroup_operations(capability);
            if !self.subgroup_operations.contains(operations) {
                return unsupported(format!(
                    "lacks the subgroup operations of the capability `{capability:?}`"
                ));
            }
            self.features.check(capability)?;
        }
        if stage.words.get(1).is_some_and(|&version| version >= 0x1_06_00)
            && self.version < vk::API_VERSION_1_3
        {
            return unsupported("lacks Vulkan 1.3, which SPIR-V 1.6 needs");
        }
        if kind == vk::ShaderStageFlags::COMPUTE {
            let limits = &self.limits;
            within(
                stage.invocations,
                limits.max_compute_work_group_invocations,
                "invocations in a workgroup",
            )?;
            within(stage.shared_bytes, limits.max_compute_shared_memory_size, "bytes of shared memory")?;
        }
        match stage.subgroup_size {
            Some(size) if !self.can_require(kind, size) && size != self.description.subgroup_size => {
                unsupported(format!("cannot run this stage in subgroups of {size}"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn format(&self, format: vk::Format) -> vk::FormatProperties {
        // SAFETY: the physical device is the instance's.
        unsafe { self.instance.get_physical_device_format_properties(self.physical, format) }
    }

    pub(super) fn can_require(&self, stage: vk::ShaderStageFlags, subgroup_size: u32) -> bool {
        let sizes = &self.subgroup_sizes;
        sizes.required_subgroup_size_stages.contains(stage)
            && (sizes.min_subgroup_size..=sizes.max_subgroup_size).contains(&subgroup_size)
    }
}

pub(super) fn within(needed: u64, limit: u32, what: &str) -> Result<(), Failure> {
    match needed <= limit.into() {
        true => Ok(()),
        false => unsupported(format!("allows {limit} {what}, and this needs {needed}")),
    }
}

/// They are the first instructions after the header.
fn capabilities(module: &[u32]) -> impl Iterator<Item = Capability> {
    let instructions = module.get(5..).unwrap_or_default().chunks_exact(2);
    let declared = instructions.take_while(|words| words[0] == 2 << 16 | Op::Capability as u32);
    declared.filter_map(|words| Capability::from_u32(words[1]))
}
