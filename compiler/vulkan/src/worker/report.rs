//! Asks a driver what it made of a pipeline, through `VK_KHR_pipeline_executable_properties`.

use std::ffi::CStr;

use ash::khr::pipeline_executable_properties as executables;
use ash::prelude::VkResult;
use ash::vk::{self, PipelineExecutableStatisticFormatKHR as Format};

use super::device::{Device, text};
use super::objects::Objects;
use super::{pipeline, unsupported};
use crate::protocol::{Compiled, Executable, Failure, Pipeline, Statistic};

pub(super) unsafe fn compile(
    device: &Device,
    pipeline: &Pipeline,
    wants_code: bool,
) -> Result<Compiled, Failure> {
    if !device.description.has_statistics {
        return unsupported(format!(
            "({}) lacks VK_KHR_pipeline_executable_properties, so it tells nothing of its code",
            device.description.device
        ));
    }
    let mut flags = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
    if wants_code {
        flags |= vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR;
    }
    let mut objects = Objects::new(device);
    let made = pipeline::make(&mut objects, pipeline, flags)?;
    let functions = executables::Device::new(&device.instance, &device.handle);
    let all = functions
        .get_pipeline_executable_properties(&vk::PipelineInfoKHR::default().pipeline(made.pipeline))?;
    let mut executables = Vec::new();
    for (index, properties) in (0..).zip(all) {
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(made.pipeline).executable_index(index);
        executables.push(Executable {
            name: text(properties.name_as_c_str()),
            stages: properties.stages.as_raw(),
            subgroup_size: properties.subgroup_size,
            statistics: functions
                .get_pipeline_executable_statistics(&info)?
                .iter()
                .map(|it| statistic(it))
                .collect(),
            representations: if wants_code { representations(&functions, &info)? } else { Vec::new() },
        });
    }
    Ok(Compiled { by: device.description.clone(), executables, time: made.time })
}

unsafe fn statistic(given: &vk::PipelineExecutableStatisticKHR<'_>) -> (String, Statistic) {
    let value = match given.format {
        Format::BOOL32 => Statistic::Bool(given.value.b32 != 0),
        Format::INT64 => Statistic::Signed(given.value.i64),
        Format::FLOAT64 => Statistic::Float(given.value.f64),
        _ => Statistic::Unsigned(given.value.u64),
    };
    (text(given.name_as_c_str()), value)
}

/// The first call gives their sizes, and the second their texts.
unsafe fn representations(
    functions: &executables::Device,
    info: &vk::PipelineExecutableInfoKHR<'_>,
) -> VkResult<Vec<(String, String)>> {
    let mut all = functions.get_pipeline_executable_internal_representations(info)?;
    let mut buffers: Vec<_> = all.iter().map(|it| vec![0u8; it.data_size]).collect();
    for (representation, buffer) in all.iter_mut().zip(&mut buffers) {
        representation.p_data = buffer.as_mut_ptr().cast();
    }
    let fill = functions.fp().get_pipeline_executable_internal_representations_khr;
    fill(functions.device(), info, &mut (all.len() as u32), all.as_mut_ptr()).result()?;
    let texts = all.iter().zip(&buffers).filter(|(it, _)| it.is_text != 0);
    Ok(texts
        .map(|(it, buffer)| (text(it.name_as_c_str()), text(CStr::from_bytes_until_nul(buffer))))
        .collect())
}
