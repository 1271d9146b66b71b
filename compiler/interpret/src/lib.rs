//! The reference interpreter: what a module means, against which passes and targets are tested.
//!
//! A [`Machine`] moves one subgroup by one instruction at each step. All of its state is data, so it can be
//! paused, inspected and cloned between any two steps, and an [`Observer`] is told what each step does. The
//! order of steps depends only on the module and its inputs, so a clone replays exactly.
//!
//! A *lane* is an invocation's number within its workgroup, in `LocalInvocationIndex` order, and a subgroup is
//! a run of consecutive lanes. `docs/running.md` says what happens where a device's behaviour is undefined.

mod access;
mod compute;
mod flow;
mod frame;
mod kernel;
mod machine;
mod memory;
mod observe;
mod printf;
mod program;
mod schedule;
mod stage;
mod subgroup;
#[cfg(test)]
mod tests;
mod texture;
mod variables;

use lanescope_ir::{EntryPoint, Module};
use lanescope_resources::{Dispatch, Resources, Stop};
use lanescope_source::Diagnostic;

pub use machine::{Machine, Status};
pub use memory::{Address, Memory, Origin, Owner};
pub use observe::{AccessKind, Control, Location, MemoryAccess, Observer};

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
    struct Printer<'a>(&'a mut dyn FnMut(&str));

    impl Observer for Printer<'_> {
        fn print(&mut self, text: &str) {
            self.0(text);
        }
    }

    match Machine::new(module, entry, dispatch, resources) {
        Ok(mut machine) => {
            let result = machine.run(&mut Printer(print)).map(drop);
            machine.copy_results_to(resources);
            Outcome { warnings: machine.warnings().cloned().collect(), result }
        }
        Err(stop) => Outcome { warnings: Vec::new(), result: Err(stop) },
    }
}
