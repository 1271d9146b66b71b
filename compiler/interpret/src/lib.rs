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
mod flow;
mod frame;
mod kernel;
mod machine;
mod memory;
mod printf;
mod subgroup;
#[cfg(test)]
mod tests;
mod texture;

use lanescope_ir::{EntryPoint, Module};
use lanescope_resources::{Dispatch, Resources, Stop};
use lanescope_source::Diagnostic;

use machine::Machine;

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
