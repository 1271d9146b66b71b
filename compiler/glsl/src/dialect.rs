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
    /// The first extension switched on that lanescope lacks, which may explain an error.
    pub(crate) unsupported_extension: Option<SmolStr>,
}

impl Dialect {
    pub(crate) fn is_es(&self) -> bool {
        self.profile == Profile::Es
    }

    pub(crate) fn has(&self, extension: Extension) -> bool {
        self.extensions.contains(extension)
    }
}
