//! What an engine is asked to run, and why it may stop short.

use lanescope_source::Diagnostic;

/// How much of a shader to run, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispatch {
    /// The workgroups; or the number of vertices and the instance; or the width and the height in pixels.
    pub groups: [u32; 3],
    /// A power of two, 1 to 128.
    pub subgroup_size: u32,
    /// For each workgroup. Each engine counts its own steps.
    pub max_steps: u64,
    /// A kernel's workgroup size, if that is not the one that it requires or else 1.
    pub local: Option<[u32; 3]>,
    /// What a kernel adds to its global ids.
    pub global_offset: [u32; 3],
    /// How many a kernel is told of. By default, up to the last with more than one invocation.
    pub dimensions: Option<u32>,
    /// The window's y points up, wherever `gl_FragCoord` has its origin.
    pub is_for_opengl: bool,
}

impl Default for Dispatch {
    fn default() -> Self {
        Dispatch {
            groups: [1; 3],
            subgroup_size: 8,
            max_steps: 100_000_000,
            local: None,
            global_offset: [0; 3],
            dimensions: None,
            is_for_opengl: false,
        }
    }
}

/// Why a run did not finish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The resources are not those that the shader needs.
    Unbound(String),
    Fault(Diagnostic),
    /// It reached [`Dispatch::max_steps`].
    OutOfSteps(Diagnostic),
}

impl From<Diagnostic> for Stop {
    fn from(fault: Diagnostic) -> Stop {
        Stop::Fault(fault)
    }
}
