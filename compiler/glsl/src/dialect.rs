//! Which GLSL a piece of code is written in.

use lanescope_ir::{Stage, TargetEnv};
use smol_str::SmolStr;

use crate::extension::{Extension, ExtensionSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Profile {
    Core,
    Compatibility,
    Es,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Dialect {
    /// As in `#version`: 450.
    pub version: u16,
    pub profile: Profile,
    pub stage: Stage,
    /// `None` means Vulkan, in whichever version the code needs.
    pub env: Option<TargetEnv>,
    /// Those switched on, with all that they imply.
    pub extensions: ExtensionSet,
    /// The first extension switched on that lanescope lacks, which may explain an error.
    pub unsupported_extension: Option<SmolStr>,
}

impl Dialect {
    pub(crate) fn is_es(&self) -> bool {
        self.profile == Profile::Es
    }

    pub(crate) fn has(&self, extension: Extension) -> bool {
        self.extensions.contains(extension)
    }
}
