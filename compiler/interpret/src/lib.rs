//! The reference interpreter: what a module means, against which passes and targets are tested.
//!
//! A [`Machine`] moves one subgroup by one instruction at each step. All of its state is data, so it can be
//! paused, inspected and cloned between any two steps, and an [`Observer`] is told what each step does. The
//! order of steps depends only on the module and its inputs, so a clone replays exactly.
//!
//! A *lane* is an invocation's number within its workgroup, in `LocalInvocationIndex` order, and a subgroup is
//! a run of consecutive lanes. `docs/running.md` says what happens where a device's behaviour is undefined.

mod access;
mod check;
mod compute;
mod expect;
mod fault;
mod flow;
mod frame;
mod inspect;
mod kernel;
mod machine;
mod memory;
mod naming;
mod observe;
mod printf;
mod probe;
mod program;
mod schedule;
mod stage;
mod subgroup;
#[cfg(test)]
mod tests;
mod texture;
mod undefined;
mod variables;

use lanescope_ir::{EntryPoint, Module};
use lanescope_resources::{Dispatch, Resources, Stop};
use lanescope_source::Diagnostic;

pub use access::is_array_of_buffers;
pub use check::{Checker, ModelOptions, check};
pub use fault::{Fault, Faults};
pub use inspect::{Component, LaneState, Location};
pub use machine::{Machine, Status};
pub use memory::{Address, Memory, Origin, Owner, Pointer};
pub use observe::{AccessKind, Both, Control, MemoryAccess, Observer, Printer, Watch};
pub use probe::{Probe, Probed};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Undefined behaviour that the run went on from, once for each place.
    pub warnings: Vec<Diagnostic>,
    pub result: Result<(), Stop>,
}

/// Runs an entry point of a valid module to its end, and leaves the results in `resources`.
pub fn interpret(
    module: &Module,
    entry: &EntryPoint,
    dispatch: Dispatch,
    resources: &mut Resources,
    print: &mut dyn FnMut(&str),
) -> Outcome {
    match Machine::new(module, entry, dispatch, resources) {
        Ok(mut machine) => {
            let result = machine.run_to_end(&mut Printer(print));
            machine.copy_results_to(resources);
            Outcome { warnings: machine.faults().all().map(Fault::report).collect(), result }
        }
        Err(stop) => Outcome { warnings: Vec::new(), result: Err(stop) },
    }
}
