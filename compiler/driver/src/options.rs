//! How a shader is to be compiled.

use std::collections::BTreeMap;
use std::sync::Arc;

use lanescope_gpu::Gpu;
use lanescope_language::UnitOptions;
use lanescope_passes::lower::numbering::Numbering;
use lanescope_passes::lower::subgroups::{Machine, Profile, ProfileSpec};
use lanescope_source::{Db, Levels};

use crate::encoding::Encoding;
use crate::error::{Error, Report};
use crate::spellings::Spellings;
use crate::target::Target;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    pub source: UnitOptions,
    pub target: Target,
    /// Without it, only what the target needs is done.
    pub optimise: bool,
    pub debug: DebugOptions,
    pub spirv: SpirvOptions,
    pub conventions: Conventions,
    /// A driver is given a SPIR-V binary as it is, and not what lanescope makes of it.
    pub is_verbatim: bool,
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
    /// The warnings that are allowed or denied.
    pub levels: Levels,
}

/// What an output tells a debugger.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DebugOptions {
    pub has_lines: bool,
    /// SPIR-V has the text of each file too.
    pub has_source: bool,
    /// SPIR-V has functions, scopes and types too, and without optimisation the variables.
    pub is_full: bool,
    pub spellings: Spellings,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SpirvOptions {
    /// The minor version, in place of the environment's.
    pub version: Option<u8>,
    pub strips_names: bool,
    pub encoding: Encoding,
}

/// What other compilers' command lines can change about a module.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Conventions {
    pub numbering: Option<Numbering>,
    pub inverts_y: bool,
    /// `min`, `max` and `clamp` prefer a number to a NaN.
    pub prefers_numbers: bool,
    /// The resources and inputs that the optimised code does not use are not declared.
    pub drops_unused_resources: bool,
    /// What the application calls the entry point.
    pub entry_name: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            source: UnitOptions::default(),
            target: Target::Spirv,
            optimise: true,
            debug: DebugOptions::default(),
            spirv: SpirvOptions::default(),
            conventions: Conventions::default(),
            is_verbatim: false,
            entry: None,
            specializations: Vec::new(),
            profile: None,
            project_profile: None,
            subgroup_size: None,
            own_profiles: Arc::default(),
            levels: Levels::default(),
        }
    }
}

impl Options {
    /// The warnings that are not allowed, or else the failure that an error or a denied warning is.
    pub fn judge(&self, db: &dyn Db, mut reports: Vec<Report>) -> Result<Vec<Report>, Error> {
        self.levels.apply(db, &mut reports);
        if reports.iter().any(Report::is_error) { Err(Error::Input(reports)) } else { Ok(reports) }
    }

    /// What follows a shader's name in the name of its output.
    pub(crate) fn suffix(&self) -> &'static str {
        if self.target == Target::Spirv { self.spirv.encoding.suffix() } else { self.target.suffix() }
    }

    /// Whether the output is linked into a program, where the names of all shaders have to differ.
    pub(crate) fn has_c_names(&self) -> bool {
        self.target.has_c_names() || matches!(self.spirv.encoding, Encoding::C | Encoding::Rust)
    }

    /// What the subgroups of the target can do.
    pub fn machine(&self) -> Result<Machine, String> {
        let profile =
            self.profile.as_ref().map(|name| Profile::named(name, &self.own_profiles)).transpose()?;
        match self.target {
            Target::Spirv | Target::Cpu(_) | Target::Driver(_) => Machine::new(profile, self.subgroup_size),
            Target::Text(text) => {
                Machine::new(profile.or_else(|| text.language.profile()), self.subgroup_size)
            }
            Target::Gpu(gpu) => self.gpu_machine(gpu, profile),
        }
    }

    /// The profile is the GPU's own unless another is named, and the size is one that the GPU has.
    fn gpu_machine(&self, gpu: Gpu, named: Option<Profile>) -> Result<Machine, String> {
        let profile = named.map_or_else(|| gpu.usual_profile(self.subgroup_size), Ok)?;
        // A profile may be meant for a project's other targets, so its size holds only where it can.
        let usual = Machine::new(Some(profile.clone()), None)?.size();
        let wanted = self.subgroup_size.or(usual.filter(|_| gpu.subgroup_size(usual).is_ok()));
        Machine::new(Some(profile), Some(gpu.subgroup_size(wanted)?))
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
