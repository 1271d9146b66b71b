//! Which GLSL a piece of code is written in.

use lanescope_ir::{Stage, TargetEnv};
use lanescope_language::OpenSlots;
use smol_str::SmolStr;

use crate::extension::{Extension, ExtensionSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Profile {
    Core,
    Compatibility,
    Es,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(unreachable_pub, reason = "salsa names it in the interface of `Item`")]
pub struct Dialect {
    /// As in `#version`: 450.
    pub(crate) version: u16,
    pub(crate) profile: Profile,
    pub(crate) stage: Stage,
    /// `None` means Vulkan, in whichever version the code needs.
    pub(crate) env: Option<TargetEnv>,
    /// Those switched on, with all that they imply.
    pub(crate) extensions: ExtensionSet,
    pub(crate) pragmas: Pragmas,
    pub(crate) open_slots: OpenSlots,
    /// The first extension switched on that lanescope lacks, which may explain an error.
    pub(crate) unsupported_extension: Option<SmolStr>,
}

bitflags::bitflags! {
    /// The pragmas that change what code means.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(crate) struct Pragmas: u8 {
        const MEMORY_MODEL = 1 << 0;
        const WIDE_ADDRESSES = 1 << 1;
        /// A `uint` index has all of its 32 bits, where SPIR-V would read it as signed.
        const PROMOTED_INDICES = 1 << 2;
    }
}

impl Pragmas {
    pub(crate) fn named(name: &str) -> Option<Pragmas> {
        match name {
            "use_vulkan_memory_model" => Some(Pragmas::MEMORY_MODEL),
            "shader_64bit_indexing" => Some(Pragmas::WIDE_ADDRESSES),
            "promote_uint32_indices" => Some(Pragmas::PROMOTED_INDICES),
            _ => None,
        }
    }
}

impl Dialect {
    pub(crate) fn is_es(&self) -> bool {
        self.profile == Profile::Es
    }

    pub(crate) fn is_vulkan(&self) -> bool {
        self.env != Some(TargetEnv::OpenGl)
    }

    pub(crate) fn needs_locations(&self) -> bool {
        self.is_vulkan() && !self.open_slots.locations
    }

    pub(crate) fn has_vulkan_extension(&self) -> bool {
        Extension::ALL.iter().any(|&extension| self.has(extension) && extension.is_for_vulkan())
    }

    pub(crate) fn has_derivatives(&self) -> bool {
        let is_extended = self.has(Extension::KHR_compute_shader_derivatives)
            || self.has(Extension::NV_compute_shader_derivatives);
        self.stage == Stage::Fragment || (self.stage.has_workgroups() && is_extended)
    }

    /// Whether it has Vulkan's memory model, which cooperative matrices and vectors cannot do without.
    pub(crate) fn has_memory_model(&self) -> bool {
        self.pragmas.contains(Pragmas::MEMORY_MODEL)
            || self.has(Extension::NV_cooperative_vector)
            || self.has(Extension::KHR_cooperative_matrix)
            || self.has(Extension::NV_cooperative_matrix)
    }

    pub(crate) fn without_extensions(&self) -> Dialect {
        Dialect { extensions: ExtensionSet::default(), ..self.clone() }
    }

    pub(crate) fn has(&self, extension: Extension) -> bool {
        self.extensions.contains(extension)
    }
}
