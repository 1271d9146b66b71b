//! How a shader is to be compiled.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use lanescope_cpu::Architecture;
use lanescope_glsl::UnitOptions;
use lanescope_gpu::Gpu;
use lanescope_passes::lower::subgroups::{Machine, Profile, ProfileSpec};

use crate::error::unknown;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub source: UnitOptions,
    pub target: Target,
    /// Without it, only what the target needs is done.
    pub optimise: bool,
    /// Put source lines in the output.
    pub debug_lines: bool,
    /// The one entry point to keep.
    pub entry: Option<String>,
    /// Values for specialization constants, by id, as text.
    pub specializations: Vec<(u32, String)>,
    /// A built-in subgroup profile, or one from the project file.
    pub profile: Option<String>,
    /// The profile that the project file names, unless the user gave one over it.
    pub project_profile: Option<String>,
    pub subgroup_size: Option<u32>,
    /// The profiles that the project defines.
    pub own_profiles: Arc<BTreeMap<String, ProfileSpec>>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            source: UnitOptions::default(),
            target: Target::Spirv,
            optimise: true,
            debug_lines: false,
            entry: None,
            specializations: Vec::new(),
            profile: None,
            project_profile: None,
            subgroup_size: None,
            own_profiles: Arc::default(),
        }
    }
}

impl Options {
    /// What the subgroups of the target can do.
    pub fn machine(&self) -> Result<Machine, String> {
        if let Target::Gpu(gpu) = self.target {
            return crate::gpu::machine(self, gpu);
        }
        let profile =
            self.profile.as_ref().map(|name| Profile::named(name, &self.own_profiles)).transpose()?;
        Machine::new(profile, self.subgroup_size)
    }

    /// What written SPIR-V may assume of the device. A project's profile makes no promise about the size.
    pub(crate) fn promised_machine(&self) -> Result<Machine, String> {
        let machine = self.machine()?;
        match self.subgroup_size.is_none() && self.profile == self.project_profile {
            true => Machine::new(machine.profile().cloned().map(Profile::for_any_size), None),
            false => Ok(machine),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    Spirv,
    Cpu(Architecture),
    Gpu(Gpu),
}

impl Target {
    pub(crate) fn all() -> impl Iterator<Item = Target> {
        [Target::Spirv]
            .into_iter()
            .chain(Architecture::ALL.map(Target::Cpu))
            .chain(Gpu::all().map(Target::Gpu))
    }

    /// What follows a shader's name in the name of its output.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Target::Spirv => "spv",
            Target::Cpu(Architecture::Host) => "o",
            Target::Cpu(Architecture::X86_64) => "x86-64.o",
            Target::Cpu(Architecture::Aarch64) => "aarch64.o",
            Target::Gpu(_) => "ptx",
        }
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(name: &str) -> Result<Target, String> {
        match name {
            "spirv" => Ok(Target::Spirv),
            _ if let Some(cpu) = Architecture::ALL.into_iter().find(|cpu| cpu.name() == name) => {
                Ok(Target::Cpu(cpu))
            }
            _ if let Some(gpu) = Gpu::from_name(name) => Ok(Target::Gpu(gpu)),
            _ => Err(unknown("target", name, Target::all().map(|target| target.to_string()))),
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Target::Spirv => f.write_str("spirv"),
            Target::Cpu(cpu) => f.write_str(cpu.name()),
            Target::Gpu(gpu) => gpu.fmt(f),
        }
    }
}
