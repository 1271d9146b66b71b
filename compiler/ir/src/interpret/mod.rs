//! The reference interpreter: what a module means, against which passes and targets are tested.
//!
//! A workgroup runs in lockstep, with a *lane* for each invocation in `LocalInvocationIndex` order.
//! Each instruction runs once for the set of lanes that reach it together, so the tree of constructs
//! alone decides which lanes are active, and a barrier only has to count them. A subgroup is a run
//! of consecutive lanes. Workgroups run one after another, so a run is deterministic.
//!
//! `docs/running.md` says what it does where a device's behaviour is undefined.

mod access;
mod compute;
mod contents;
mod flow;
mod frame;
mod image;
mod kernel;
pub mod layout;
mod machine;
mod memory;
pub mod printf;
mod subgroup;
#[cfg(test)]
mod tests;
mod texel;
mod texture;

use std::collections::BTreeMap;
use std::fmt;

use lanescope_source::Diagnostic;

use crate::function::Global;
use crate::module::{EntryPoint, Module};
use crate::{Constant, Decoration, Space, Type};
pub use contents::{Difference, first_difference, print_block};
pub use frame::flatten;
pub use image::{Filter, Image, Sampler, Wrap};
use machine::Machine;
pub use texel::{Encoding, TexelFormat};

/// How much of a shader to run, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispatch {
    pub groups: [u32; 3],
    /// A power of two, 1 to 128.
    pub subgroup_size: u32,
    /// For each workgroup. An instruction is a step for each invocation that runs it, and at least four.
    pub max_steps: u64,
    /// A kernel's workgroup size, if that is not the one that it requires or else 1.
    pub local: Option<[u32; 3]>,
    /// What a kernel adds to its global ids.
    pub global_offset: [u32; 3],
    /// How many a kernel is told of. By default, up to the last with more than one invocation.
    pub dimensions: Option<u32>,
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
        }
    }
}

/// Names one descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
    /// Within an array of descriptors.
    pub element: u32,
}

/// What the application provides. A run changes the buffers and images in place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    pub buffers: BTreeMap<Binding, Vec<u8>>,
    pub images: BTreeMap<Binding, Image>,
    /// One that is left out is the default.
    pub samplers: BTreeMap<Binding, Sampler>,
    pub push_constants: Option<Vec<u8>>,
    /// A kernel's arguments, but for those that are among the buffers, at [`Binding::argument`].
    pub arguments: BTreeMap<u32, Argument>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// A scalar or a vector.
    Value(Constant),
    /// That many bytes of shared memory.
    Local(u64),
    Null,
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Undefined behaviour that the run went on from, once for each place.
    pub warnings: Vec<Diagnostic>,
    pub result: Result<(), Stop>,
}

/// Runs an entry point of a valid module. Specialization constants have their defaults.
pub fn interpret(
    module: &Module,
    entry: &EntryPoint,
    dispatch: Dispatch,
    resources: &mut Resources,
    print: &mut dyn FnMut(&str),
) -> Outcome {
    if let Err(extra) = resources.check_arguments(module.functions[&entry.function].body.params.len()) {
        return Outcome { warnings: Vec::new(), result: Err(Stop::Unbound(extra)) };
    }
    let mut machine = Machine::new(module, dispatch, resources, print);
    let result = machine.run(entry);
    Outcome { warnings: machine.finish(resources), result }
}

impl Binding {
    /// No pipeline has this many.
    const ARGUMENT_SET: u32 = u32::MAX;

    /// In native code, the descriptor with this `element` stands in for each of its array that is not given.
    pub const ANY_ELEMENT: u32 = u32::MAX;

    /// Names the buffer that is a kernel's argument.
    pub fn argument(index: u32) -> Binding {
        Binding::new(Binding::ARGUMENT_SET, index)
    }

    fn as_argument(self) -> Option<u32> {
        (self.set == Binding::ARGUMENT_SET).then_some(self.binding)
    }

    pub fn new(set: u32, binding: u32) -> Binding {
        Binding { set, binding, element: 0 }
    }

    /// The first descriptor of a global that has any.
    pub fn of(global: &Global) -> Option<Binding> {
        let number = |kind| global.decorations.get(kind).unwrap_or(0);
        matches!(global.space, Space::Uniform | Space::Storage | Space::Handle)
            .then(|| Binding::new(number(Decoration::DescriptorSet), number(Decoration::Binding)))
    }

    /// Where a run looks for a global among its [`Resources`]. OpenGL's plain uniforms are not there.
    pub fn among_resources(global: &Global) -> Option<Binding> {
        let is_plain = global.space == Space::Handle
            && !global.decorations.has(Decoration::Binding)
            && !global.ty.contains(&Type::is_handle);
        Binding::of(global).filter(|_| !is_plain)
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(index) = self.as_argument() {
            return write!(f, "argument {index}");
        }
        write!(f, "{}.{}", self.set, self.binding)?;
        if self.element > 0 { write!(f, ".{}", self.element) } else { Ok(()) }
    }
}
