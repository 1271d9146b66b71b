//! A compilation unit: a root file and everything else that decides what its text means.

use std::path::PathBuf;
use std::sync::Arc;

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

/// How an engine's loader makes one shader of a file. The driver works it out from the file's dialect.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Framing {
    /// The dialect's name for people.
    pub title: String,
    /// For a unit with no `#version`, where the options give none.
    pub version: Option<String>,
    /// The engine's declarations, which go before any preamble.
    pub prelude: Option<PathBuf>,
    /// The lines that start sections. Text before the first is in every shader of the file.
    pub markers: Vec<String>,
    /// Those of the markers whose sections this shader has.
    pub own_markers: Vec<String>,
    /// How the lines start that are for the loader alone.
    pub ignored: Vec<String>,
    /// Which of the stretches of GLSL in a file of another kind it is.
    pub excerpt: usize,
    /// More places to look for an included file: a folder, and what is added to the name.
    pub libraries: Vec<(PathBuf, String)>,
    /// The engine's library is not installed, so an include that is not found may be one of its files.
    pub lacks_library: bool,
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
    /// The branches of `#if`s that are taken whatever their conditions say, so that an editor can help within them.
    /// Each is numbered among the branches of its file.
    pub taken_branches: Vec<(File, u32)>,
    pub open_slots: OpenSlots,
    /// The one entry point that is wanted. HLSL has to be told which function that is.
    pub entry: Option<String>,
    /// Values for specialization constants, by id, as text. WGSL settles them in its front end.
    pub specializations: Vec<(u32, String)>,
    /// Which shader is meant, of a file that its dialect cuts into several.
    pub section: usize,
    pub framing: Option<Arc<Framing>>,
}

/// One file may be in many units. Inputs are never freed, so the driver keeps one for each
/// distinct root and options.
#[salsa::input(debug)]
pub struct Unit {
    #[returns(copy)]
    pub root: File,
    pub options: UnitOptions,
}
