//! The targets, and their names. Every `match` on a [`Target`] lists them all, so that the compiler points at
//! each place that a new one has to answer in.

use std::fmt;
use std::str::FromStr;

use lanescope_cpu::Architecture;
use lanescope_gpu::Gpu;
use lanescope_translate::{Language, TextTarget};
use lanescope_vulkan::Driver;

use crate::error::unknown;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Spirv,
    /// Another shading language.
    Text(TextTarget),
    Cpu(Architecture),
    Gpu(Gpu),
    /// A Vulkan driver, which is given the SPIR-V.
    Driver(Driver),
}

impl Target {
    /// Those that messages and pickers list.
    pub fn all() -> impl Iterator<Item = Target> {
        [Target::Spirv]
            .into_iter()
            .chain(Language::ALL.map(|language| Target::Text(language.into())))
            .chain(Architecture::ALL.map(Target::Cpu))
            .chain(Gpu::all().map(Target::Gpu))
            .chain(Driver::all().map(Target::Driver))
    }

    /// Whether it has figures.
    pub fn is_gpu(self) -> bool {
        match self {
            Target::Gpu(_) | Target::Driver(_) => true,
            Target::Spirv | Target::Text(_) | Target::Cpu(_) => false,
        }
    }

    /// Whether its output is linked into a C program, where the names of all shaders have to differ.
    pub(crate) fn has_c_names(self) -> bool {
        match self {
            Target::Cpu(_) => true,
            Target::Spirv | Target::Text(_) | Target::Gpu(_) | Target::Driver(_) => false,
        }
    }

    /// What follows a shader's name in the name of its output.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Target::Spirv | Target::Driver(_) => "spv",
            Target::Text(text) => text.language.suffixes()[0],
            Target::Cpu(Architecture::Host) => "o",
            Target::Cpu(Architecture::X86_64) => "x86-64.o",
            Target::Cpu(Architecture::Aarch64) => "aarch64.o",
            Target::Cpu(Architecture::X86_64Windows) => "x86-64-windows.obj",
            Target::Cpu(Architecture::Aarch64MacOs) => "aarch64-macos.o",
            Target::Gpu(_) => "ptx",
        }
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(name: &str) -> Result<Target, String> {
        // More devices have names than are listed, and so have the versions of a language.
        let listed = || {
            Target::all().chain(TextTarget::all().map(Target::Text)).find(|target| target.to_string() == name)
        };
        let found = Driver::from_name(name).map(Target::Driver).or_else(listed);
        let is_meant = |it: &TextTarget| {
            name.split_once(':').is_some_and(|(language, _)| language == it.language.name())
        };
        let versions = Vec::from_iter(TextTarget::all().filter(is_meant).map(Target::Text));
        let choices = if versions.is_empty() { Target::all().collect() } else { versions };
        found.ok_or_else(|| unknown("target", name, choices.iter().map(Target::to_string)))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Spirv => f.write_str("spirv"),
            Target::Text(text) => text.fmt(f),
            Target::Cpu(cpu) => f.write_str(cpu.name()),
            Target::Gpu(gpu) => gpu.fmt(f),
            Target::Driver(driver) => driver.fmt(f),
        }
    }
}
