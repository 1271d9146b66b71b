//! Where a shader runs: its pipeline stage and its API.

use std::fmt;

use rspirv::spirv::BuiltIn;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stage {
    Vertex,
    TessControl,
    TessEvaluation,
    Geometry,
    Fragment,
    Compute,
    Task,
    Mesh,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
    /// An OpenCL kernel, which only SPIR-V can hold.
    Kernel,
}

/// Each stage with its short name and its name in prose, in the order of the enum.
const STAGES: [(Stage, &str, &str); 15] = [
    (Stage::Vertex, "vert", "vertex"),
    (Stage::TessControl, "tesc", "tessellation control"),
    (Stage::TessEvaluation, "tese", "tessellation evaluation"),
    (Stage::Geometry, "geom", "geometry"),
    (Stage::Fragment, "frag", "fragment"),
    (Stage::Compute, "comp", "compute"),
    (Stage::Task, "task", "task"),
    (Stage::Mesh, "mesh", "mesh"),
    (Stage::RayGeneration, "rgen", "ray generation"),
    (Stage::Intersection, "rint", "intersection"),
    (Stage::AnyHit, "rahit", "any-hit"),
    (Stage::ClosestHit, "rchit", "closest-hit"),
    (Stage::Miss, "rmiss", "miss"),
    (Stage::Callable, "rcall", "callable"),
    (Stage::Kernel, "kernel", "kernel"),
];

impl Stage {
    /// The stages of shaders.
    pub fn all() -> impl Iterator<Item = Stage> {
        STAGES.iter().map(|row| row.0).filter(|&stage| stage != Stage::Kernel)
    }

    /// The short name, which is also the usual file suffix.
    pub fn name(self) -> &'static str {
        STAGES[self as usize].1
    }

    pub fn from_name(name: &str) -> Option<Stage> {
        Stage::all().find(|stage| stage.name() == name)
    }

    /// The words before "shader" in a message.
    pub fn describe(self) -> &'static str {
        STAGES[self as usize].2
    }

    pub fn is_ray_tracing(self) -> bool {
        (Stage::RayGeneration..=Stage::Callable).contains(&self)
    }

    pub fn has_workgroups(self) -> bool {
        matches!(self, Stage::Compute | Stage::Task | Stage::Mesh | Stage::Kernel)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TargetEnv {
    /// Vulkan 1.x, by its minor version.
    Vulkan(u8),
    OpenGl,
}

impl TargetEnv {
    pub fn all() -> impl Iterator<Item = TargetEnv> {
        (0..=4).map(TargetEnv::Vulkan).chain([TargetEnv::OpenGl])
    }

    pub fn from_name(name: &str) -> Option<TargetEnv> {
        TargetEnv::all().find(|env| env.to_string() == name)
    }

    /// The minor version of the newest SPIR-V 1.x that this environment takes.
    pub fn spirv_minor_version(self) -> u8 {
        match self {
            TargetEnv::OpenGl | TargetEnv::Vulkan(0) => 0,
            TargetEnv::Vulkan(1) => 3,
            TargetEnv::Vulkan(2) => 5,
            TargetEnv::Vulkan(_) => 6,
        }
    }
}

impl fmt::Display for TargetEnv {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TargetEnv::Vulkan(minor) => write!(f, "vulkan1.{minor}"),
            TargetEnv::OpenGl => f.write_str("opengl"),
        }
    }
}

/// When an index into an array of descriptors may differ among invocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DescriptorIndexing {
    Never,
    WhenMarked,
    Always,
}

/// Whether a built-in input is one of the five masks that compare the lanes with an invocation's own.
pub fn is_lane_mask(built_in: BuiltIn) -> bool {
    (BuiltIn::SubgroupEqMask..=BuiltIn::SubgroupLtMask).contains(&built_in)
}

/// Whether a built-in input tells of the lane or the core that runs an invocation, and so changes when that moves.
pub fn describes_lane(built_in: BuiltIn) -> bool {
    use BuiltIn::*;
    is_lane_mask(built_in)
        || matches!(
            built_in,
            SubgroupSize | SubgroupLocalInvocationId | SMIDNV | WarpIDNV | CoreIDARM | WarpIDARM
        )
}
