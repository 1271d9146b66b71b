//! A compilation unit: a root file and everything else that decides what its text means.

use std::path::PathBuf;

use lanescope_ir::{Name, Stage, TargetEnv};
use lanescope_source::File;

/// Defined while a unit is compiled for its tests.
pub const TEST_MACRO: &str = "LANESCOPE_TEST";

/// The locations and bindings that a stage is given, by the names of its globals.
pub type Slots = Vec<(Name, u32)>;

/// Where a unit's version comes from. The text is what would follow `#version`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum VersionRule {
    #[default]
    Own,
    /// For a unit with no `#version`.
    Default(String),
    Forced(String),
}

/// The numbers that a unit may leave out, and that its module then lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct OpenSlots {
    /// With them, the sets.
    pub bindings: bool,
    pub locations: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct UnitOptions {
    /// `None` leaves it to `#pragma shader_stage`, the file's name, and then what the code uses.
    pub stage: Option<Stage>,
    /// `None` means Vulkan, in whichever version the code needs.
    pub env: Option<TargetEnv>,
    /// With no `env`, only a `#version` that Vulkan lacks makes the unit OpenGL's, whatever its code uses.
    pub never_guesses_opengl: bool,
    /// Macro names, which may have parameter lists, and their replacement text.
    pub defines: Vec<(String, String)>,
    /// Macros that start out undefined, even if the language or `defines` has them.
    pub undefines: Vec<String>,
    pub version: VersionRule,
    pub include_dirs: Vec<PathBuf>,
    /// Text that goes before the root file.
    pub preamble: Option<PathBuf>,
    /// In OpenGL, the locations and bindings that the other stages of its program call for.
    pub slots: Slots,
    pub open_slots: OpenSlots,
    /// The one entry point that is wanted. HLSL has to be told which function that is.
    pub entry: Option<String>,
    /// Values for specialization constants, by id, as text. WGSL settles them in its front end.
    pub specializations: Vec<(u32, String)>,
}

/// One file may be in many units. Inputs are never freed, so the driver keeps one for each
/// distinct root and options.
#[salsa::input(debug)]
pub struct Unit {
    #[returns(copy)]
    pub root: File,
    pub options: UnitOptions,
}
