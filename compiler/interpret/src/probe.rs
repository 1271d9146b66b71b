//! Running a debugger's expression on a machine's memory, and leaving the machine as it was.

use std::rc::Rc;

use lanescope_ir::layout::Layout;
use lanescope_ir::{EntryPoint, Module};
use lanescope_resources::{Dispatch, Stop};
use lanescope_source::{Code, Diagnostic, Span};

use crate::fault::{Fault, Faults};
use crate::frame::{Taint, Word};
use crate::inspect::Component;
use crate::machine::Machine;
use crate::memory::Pointer;
use crate::program::Program;
use crate::undefined::Cause;

/// An expression that takes longer is of no use in a debugger.
const MAX_STEPS: u64 = 20_000_000;

/// A function that is ready to run beside any state of one run.
pub struct Probe {
    /// It has the run's allocations first, which are empty between uses, and then its own.
    machine: Machine,
}

/// What a probe's function gave.
pub struct Probed {
    /// For each lane, unless it was discarded.
    pub values: Vec<Option<Vec<Component>>>,
    /// Those that it went on from.
    pub faults: Vec<Fault>,
    pub printed: String,
}

impl Machine {
    /// For a module's last function. A global that the run has too is the same variable.
    pub fn probe(&self, module: &Module) -> Result<Probe, Stop> {
        let (name, _) = module.functions.last().expect("the module has the function to run");
        let entry = EntryPoint { function: name.clone(), ..self.program.entry.clone() };
        let mut machine = self.clone();
        machine.program = Rc::new(Program::new(module, &entry));
        machine.dispatch = Dispatch { max_steps: MAX_STEPS, ..self.dispatch };
        machine.is_probe = true;
        machine.variables.forget_transient();
        machine.make_frames()?;
        machine.reset_variables();
        machine.memory.release_all_of(&self.memory);
        Ok(Probe { machine })
    }
}

impl Probe {
    /// Calls the function in some lanes of one subgroup. `arguments` gives a lane the scalars of all of them.
    pub fn run(
        &mut self,
        run: &Machine,
        lanes: &[usize],
        arguments: &dyn Fn(usize) -> Vec<Component>,
    ) -> Result<Probed, Stop> {
        let own = &mut self.machine;
        own.memory.borrow_all_of(&run.memory);
        (own.causes, own.faults, own.end) = (run.causes.clone(), Faults::default(), None);
        let (program, undefined) = (own.program.clone(), own.causes.taint(Cause::Constant));
        own.switch_frame(program.main);
        for &lane in lanes {
            let mut words = arguments(lane).into_iter().map(|it| Word {
                bits: it.bits,
                taint: if it.is_undefined { undefined } else { Taint::NONE },
            });
            for &param in &program.function(program.main).body.params {
                own.frame.get_mut(param, lane).fill_with(|| words.next().unwrap_or_default());
            }
        }
        own.workgroup.stand_in_for(&run.workgroup, lanes, own.grid.lanes_in_step, program.main);
        let outcome = own.run_subgroup();
        own.memory.release_all_of(&run.memory);
        let printed = std::mem::take(&mut own.printed).into_values().collect();
        outcome?;
        own.switch_frame(program.main);
        let value = |&lane: &usize| {
            let is_discarded = own.is_helper(lane) && !run.is_helper(lane);
            (!is_discarded)
                .then(|| own.frame.at(own.frame.result, lane).iter().map(|&word| word.into()).collect())
        };
        Ok(Probed {
            values: lanes.iter().map(value).collect(),
            faults: own.faults.all().cloned().collect(),
            printed,
        })
    }

    /// As [`Machine::load_through`], for the variables that only the probe has.
    pub fn load_through(&self, pointer: Pointer, pointee: &Layout, lane: usize) -> Option<Vec<Component>> {
        self.machine.load_through(pointer, pointee, lane)
    }
}

impl Machine {
    fn run_subgroup(&mut self) -> Result<(), Stop> {
        while !self.workgroup.subgroup().stack.is_empty() {
            if self.workgroup.subgroup().is_waiting {
                return Err(Diagnostic::error(
                    Code::Unsupported,
                    Span::NONE,
                    "an expression cannot wait at a barrier",
                )
                .into());
            }
            self.step(&mut ())?;
        }
        Ok(())
    }
}
