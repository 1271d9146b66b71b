//! `lanescope targets`

use clap::Args;
use lanescope_driver::Target;
use lanescope_driver::gpu::{Driver, Gpu};
use lanescope_driver::view::table::aligned;
use rayon::prelude::*;
use serde::Serialize;

use super::Stopped;
use super::messages::Messages;

#[derive(Args)]
pub(super) struct Arguments {
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Entry {
    target: String,
    works: bool,
    /// What it is, or else what it needs.
    description: String,
}

pub(super) fn run(arguments: &Arguments, messages: &mut Messages) -> Result<(), Stopped> {
    let devices = Driver::Device(0).describe().map_or(0, |first| first.devices);
    let more = (1..devices).filter_map(|index| Some(Target::Driver(Driver::Device(index.try_into().ok()?))));
    let all: Vec<_> = Target::all().chain(more).collect();
    let entries: Vec<_> = all.into_par_iter().map(entry).collect();
    if arguments.json {
        messages.print(&(serde_json::to_string_pretty(&entries).expect("it is plain data") + "\n"));
        return Ok(());
    }
    let (working, others): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.works);
    let groups = |entries: &[&Entry]| {
        let group = |alike: &[&Entry]| {
            let names: Vec<_> = alike.iter().map(|entry| entry.target.as_str()).collect();
            vec![format!("  {}", names.join(" ")), alike[0].description.clone()]
        };
        entries.chunk_by(|a, b| a.description == b.description).map(group).collect::<Vec<_>>()
    };
    let rows: Vec<_> =
        working.iter().map(|it| vec![format!("  {}", it.target), it.description.clone()]).collect();
    let mut text = format!("These work here:\n{}", aligned(&rows, 1));
    if !others.is_empty() {
        text += "\nThese do not:\n";
        text.extend(
            groups(&others)
                .iter()
                .map(|row| format!("{}\n      {}\n", row[0], row[1].replace('\n', "\n      "))),
        );
    }
    messages.print(&text);
    Ok(())
}

/// A driver is started, since its files alone do not say that it works.
fn entry(target: Target) -> Entry {
    let description = match target {
        Target::Spirv => Ok("SPIR-V".into()),
        Target::Text(text) => text.language.check_built().map(|()| text.language.title().into()),
        Target::Cpu(_) => Ok("An object file with a C header".into()),
        Target::Gpu(gpu) => gpu.find_programs().map(|()| match gpu {
            Gpu::Ptx => "PTX, for NVIDIA's CUDA driver".into(),
            Gpu::Sass(_) => "SASS from ptxas, which is not a Vulkan driver's".into(),
            Gpu::Amd(_) => "AMD's code from LLVM, which is not a Vulkan driver's".into(),
        }),
        Target::Driver(driver) => {
            driver.describe().map_err(|failure| failure.to_string()).map(|it| match driver {
                Driver::Mesa(chip) => format!("{}, from {}", chip.description, it.driver),
                Driver::Device(_) if it.has_statistics => format!("{}, from {}", it.device, it.driver),
                Driver::Device(_) => {
                    format!("{}, from {}; it runs shaders, and has no figures", it.device, it.driver)
                }
            })
        }
    };
    let (Ok(text) | Err(text)) = &description;
    Entry { target: target.to_string(), works: description.is_ok(), description: text.clone() }
}
