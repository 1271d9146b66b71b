//! How far LLVM's figures for `gfx1030` are from those of RADV, the driver, on real shaders.
//!
//! `LANESCOPE_SHADERS` names a folder of them, and `RADV_ICD` the manifest of a RADV that compiles with no
//! GPU. Each pipeline is made in a process of its own, as the driver crashes on what it lacks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use ash::prelude::VkResult;
use ash::vk;
use lanescope_testing::{Outcome, Sandbox};
use serde_json::Value;

/// The stages of the one pipeline that this process is to make.
const STAGES: &str = "LANESCOPE_RADV_STAGES";
/// What lanescope and RADV call each figure. RADV states VGPRs in blocks of 8, so ours are rounded up too.
const FIGURES: [(&str, &str, u64); 3] =
    [("instructions", "Instructions", 1), ("VGPRs", "VGPRs", 8), ("SGPRs", "Pre-Sched SGPRs", 1)];
/// In the order of `VkDescriptorType`.
const KINDS: &str = "sampler combined_image_sampler sampled_image storage_image uniform_texel_buffer \
    storage_texel_buffer uniform_buffer storage_buffer - - input_attachment";

pub(crate) fn run() {
    if let Ok(stages) = std::env::var(STAGES) {
        // SAFETY: the driver is trusted, and each object outlives the calls that use it.
        return unsafe { print_statistics(&stages) }.unwrap();
    }
    let [Some(folder), Some(driver)] = ["LANESCOPE_SHADERS", "RADV_ICD"].map(std::env::var_os) else {
        return println!("LANESCOPE_SHADERS and RADV_ICD are not both set");
    };
    let (sandbox, mut ratios) = (Sandbox::with(&[]), BTreeMap::<_, Vec<f64>>::new());
    for path in files_under(&Path::new(&folder).canonicalize().unwrap()) {
        let stages = match path.extension().and_then(|suffix| suffix.to_str()) {
            Some("comp") => "comp",
            Some("frag") => "vert frag",
            _ => continue,
        };
        let ours = stages.split(' ').map(|stage| prepare(&sandbox, &path.with_extension(stage), stage));
        let Some(ours) = ours.collect::<Option<Vec<_>>>() else { continue };
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.arg("radv").current_dir(sandbox.root()).env("VK_DRIVER_FILES", &driver);
        command.envs([(STAGES, stages), ("RADV_FORCE_FAMILY", "navi21"), ("RADV_DEBUG", "nongg,nocache")]);
        let Ok(theirs) = Outcome::of(&mut command).result() else { continue };
        for ((stage, ours), theirs) in
            stages.split(' ').zip(ours).zip(theirs.lines().filter(|it| it.contains(',')))
        {
            for (name, their_name, block) in FIGURES {
                let ratio =
                    figure(&ours, name).next_multiple_of(block) as f64 / figure(theirs, their_name) as f64;
                ratios.entry((stage, name)).or_default().push(ratio);
            }
        }
    }
    for ((stage, name), mut ratios) in ratios {
        ratios.sort_by(f64::total_cmp);
        let [low, median, high] = [10, 50, 90].map(|percent| ratios[ratios.len() * percent / 100]);
        println!(
            "{} {stage}, {name}: {median:.2} times RADV's; four in five from {low:.2} to {high:.2}",
            ratios.len()
        );
    }
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path.into()] };
    entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect()
}

/// From a list such as `3 VGPRs, 10 SGPRs`, and at least 1.
fn figure(list: &str, name: &str) -> u64 {
    let mut figures = list.split(", ").filter_map(|figure| figure.split_once(' '));
    figures.find(|figure| figure.1 == name).unwrap().0.parse::<u64>().unwrap().max(1)
}

/// Leaves a stage's module and shader info in the sandbox, and gives lanescope's figures for it.
fn prepare(sandbox: &Sandbox, shader: &Path, stage: &str) -> Option<String> {
    let run = |command: &str| {
        let arguments = command.split(' ').chain(shader.to_str());
        sandbox.run_program(lanescope_testing::binary(), arguments).result().ok()
    };
    run(&format!("build -o {stage}.spv"))?;
    sandbox.write(&format!("{stage}.json"), run("show info --json")?);
    let code = run("show code --target gfx1030 --subgroup-size 64")?;
    code.lines().find_map(|line| line.strip_prefix("; main: ")).map(String::from)
}

/// A line for each stage. Vertex attributes and colour attachments are four floats each.
#[allow(unsafe_op_in_unsafe_fn, reason = "every Vulkan call is unsafe")]
unsafe fn print_statistics(names: &str) -> VkResult<()> {
    let loader = ash::Entry::load().unwrap();
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let instance =
        loader.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let extensions = [ash::khr::pipeline_executable_properties::NAME.as_ptr()];
    let info =
        vk::DeviceCreateInfo::default().queue_create_infos(&queues).enabled_extension_names(&extensions);
    let device = instance.create_device(instance.enumerate_physical_devices()?[0], &info, None)?;

    let (mut stages, mut sets) = (Vec::new(), [(); 8].map(|()| BTreeMap::new()));
    for name in names.split(' ') {
        let words = ash::util::read_spv(&mut std::fs::File::open(format!("{name}.spv")).unwrap()).unwrap();
        let module =
            device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)?;
        let kind = match name {
            "vert" => vk::ShaderStageFlags::VERTEX,
            "frag" => vk::ShaderStageFlags::FRAGMENT,
            _ => vk::ShaderStageFlags::COMPUTE,
        };
        stages.push(vk::PipelineShaderStageCreateInfo::default().stage(kind).module(module).name(c"main"));
        let info: Value = serde_json::from_slice(&std::fs::read(format!("{name}.json")).unwrap()).unwrap();
        for resource in info["entry_points"][0]["resources"].as_array().unwrap() {
            let [set, binding, count] =
                ["set", "binding", "count"].map(|key| resource[key].as_u64().unwrap_or(16) as u32);
            let kind = KINDS.split(' ').position(|kind| resource["kind"] == kind).unwrap();
            let layout = vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(vk::DescriptorType::from_raw(kind as i32))
                .descriptor_count(count)
                .stage_flags(vk::ShaderStageFlags::ALL);
            sets[set as usize].insert(binding, layout);
        }
    }
    let sets = sets.map(|set| {
        let bindings: Vec<_> = set.into_values().collect();
        device
            .create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                None,
            )
            .unwrap()
    });
    let push = [vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::ALL).size(256)];
    let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&push);
    let (layout, flags) =
        (device.create_pipeline_layout(&info, None)?, vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR);
    let pipelines = if let [stage] = stages[..] {
        let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(layout);
        device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
    } else {
        let format = vk::Format::R32G32B32A32_SFLOAT;
        let attribute = |location| vk::VertexInputAttributeDescription {
            location,
            binding: 0,
            format,
            offset: 16 * location,
        };
        let (attributes, buffers): (Vec<_>, _) =
            ((0..16).map(attribute).collect(), [vk::VertexInputBindingDescription::default().stride(256)]);
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_attribute_descriptions(&attributes)
            .vertex_binding_descriptions(&buffers);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let (viewports, scissors, formats) =
            ([vk::Viewport::default()], [vk::Rect2D::default()], [format; 8]);
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default();
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let attachments = [vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA); 8];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&attachments);
        let mut rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .flags(flags)
            .stages(&stages)
            .layout(layout)
            .vertex_input_state(&input)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&rasterization)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .push_next(&mut rendering);
        device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
    };
    let pipeline = pipelines.map_err(|(_, error)| error)?[0];
    let executables = ash::khr::pipeline_executable_properties::Device::new(&instance, &device);
    for index in 0..stages.len() as u32 {
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline).executable_index(index);
        for statistic in executables.get_pipeline_executable_statistics(&info)? {
            print!("{} {}, ", statistic.value.u64, statistic.name_as_c_str().unwrap().to_string_lossy());
        }
        println!();
    }
    Ok(())
}
