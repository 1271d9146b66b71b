//! The state of a run, and the step that moves it on.

use std::collections::BTreeMap;
use std::rc::Rc;

use lanescope_ir::layout::Layouts;
use lanescope_ir::{EntryPoint, Imm, InstData, Module, Op, Scope};
use lanescope_resources::{Dispatch, Resources, Stop};
use lanescope_source::{Code, Diagnostic};

use crate::fault::Faults;
use crate::flow::Mask;
use crate::frame::{Frame, Word};
use crate::memory::Memory;
use crate::observe::{AccessLog, Control, Observer};
use crate::program::{Program, Step};
use crate::schedule::Workgroup;
use crate::stage::Grid;
use crate::undefined::Causes;
use crate::variables::Variables;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// There are more steps to take.
    Running,
    /// The same, and an observer asked to stop here.
    Paused,
    Finished,
}

/// One dispatch of one entry point, part of the way through.
///
/// A clone shares the code, and each buffer until one of the two writes it.
#[derive(Clone)]
pub struct Machine {
    pub(crate) program: Rc<Program>,
    pub(crate) dispatch: Dispatch,
    pub(crate) grid: Grid,
    pub(crate) layouts: Layouts,
    pub(crate) variables: Variables,

    pub(crate) memory: Memory,
    /// The values of the function numbered `function`. The others' are in `frames`.
    pub(crate) frame: Frame,
    pub(crate) function: usize,
    pub(crate) frames: Vec<Frame>,
    pub(crate) workgroup: Workgroup,
    pub(crate) time: u64,
    /// How the run ended, if it has.
    pub(crate) end: Option<Result<(), Stop>>,

    /// It looks for all the faults that one lane can have by itself, and they are errors.
    pub(crate) is_checked: bool,
    /// It runs one subgroup's call for a [`Probe`](crate::Probe), and nothing after that.
    pub(crate) is_probe: bool,
    pub(crate) causes: Causes,
    pub(crate) faults: Faults,
    /// What each lane has printed since the last barrier.
    pub(crate) printed: BTreeMap<usize, String>,

    /// The last step's active lanes as a list, which most steps share, and their subgroup's base and mask.
    lanes: Vec<usize>,
    lanes_are_of: (usize, Mask),
    /// Holds a value on its way from some words to others.
    pub(crate) scratch: Vec<Word>,
    pub(crate) accesses: AccessLog,
}

impl Machine {
    /// Stands before the first instruction of a valid module's entry point, with a copy of the resources.
    /// Specialization constants have their defaults.
    pub fn new(
        module: &Module,
        entry: &EntryPoint,
        dispatch: Dispatch,
        resources: &Resources,
    ) -> Result<Machine, Stop> {
        Machine::start(module, entry, dispatch, resources, false)
    }

    /// As [`Machine::new`], for a run whose [faults](Machine::faults) are errors, and include reads of unwritten
    /// memory and accesses beyond buffers. A [`Checker`](crate::Checker) finds the rest.
    pub fn checked(
        module: &Module,
        entry: &EntryPoint,
        dispatch: Dispatch,
        resources: &Resources,
    ) -> Result<Machine, Stop> {
        Machine::start(module, entry, dispatch, resources, true)
    }

    fn start(
        module: &Module,
        entry: &EntryPoint,
        dispatch: Dispatch,
        resources: &Resources,
        is_checked: bool,
    ) -> Result<Machine, Stop> {
        let program = Rc::new(Program::new(module, entry));
        let main = program.function(program.main);
        resources.check_arguments(main.body.params.len()).map_err(Stop::Unbound)?;
        let mut memory = Memory::default();
        let mut machine = Machine {
            program: program.clone(),
            dispatch,
            grid: Grid::new(entry, dispatch, main.span)?,
            layouts: Layouts::default(),
            variables: Variables::new(resources, &mut memory),
            memory,
            frame: Frame::default(),
            function: program.main,
            frames: Vec::new(),
            workgroup: Workgroup::default(),
            time: 0,
            end: None,
            is_checked,
            is_probe: false,
            causes: Causes::default(),
            faults: Faults::default(),
            printed: BTreeMap::new(),
            scratch: Vec::new(),
            lanes: Vec::new(),
            lanes_are_of: (0, 0),
            accesses: AccessLog::default(),
        };
        machine.make_frames()?;
        for (&param, words) in main.body.params.iter().zip(machine.arguments(main)?) {
            (0..machine.grid.lanes).for_each(|lane| machine.frame.set(param, lane, words.iter().copied()));
        }
        machine.start_workgroup([0; 3]);
        Ok(machine)
    }

    pub(crate) fn make_frames(&mut self) -> Result<(), Stop> {
        let program = self.program.clone();
        let frames = program.module.functions.values().map(|func| self.new_frame(func));
        self.frames = frames.collect::<Result<_, _>>()?;
        (self.frame, self.function) = (std::mem::take(&mut self.frames[program.main]), program.main);
        Ok(())
    }

    /// Steps until the run ends or the observer pauses it.
    pub fn run(&mut self, observer: &mut dyn Observer) -> Result<Status, Stop> {
        loop {
            match self.step(observer)? {
                Status::Running => {}
                status => return Ok(status),
            }
        }
    }

    /// Steps through any pauses.
    pub fn run_to_end(&mut self, observer: &mut dyn Observer) -> Result<(), Stop> {
        while self.run(observer)? != Status::Finished {}
        Ok(())
    }

    /// Runs one instruction in the active lanes of one subgroup. After a fault the machine stays where that
    /// happened, and gives the same fault again.
    pub fn step(&mut self, observer: &mut dyn Observer) -> Result<Status, Stop> {
        if let Some(end) = &self.end {
            return end.clone().map(|()| Status::Finished);
        }
        let (mut lanes, subgroup) = (std::mem::take(&mut self.lanes), self.workgroup.subgroup());
        if self.lanes_are_of != (subgroup.base, subgroup.active) {
            self.lanes_are_of = (subgroup.base, subgroup.active);
            lanes.clear();
            lanes.extend(subgroup.active_lanes());
        }
        let control = self.run_instruction(&lanes, observer);
        self.lanes = lanes;
        match control {
            Ok(Control::Pause) => Ok(Status::Paused),
            Ok(Control::Continue) => Ok(if self.end.is_some() { Status::Finished } else { Status::Running }),
            Err(stop) => {
                self.flush_printed(observer);
                self.end = Some(Err(stop.clone()));
                Err(stop)
            }
        }
    }

    fn run_instruction(&mut self, lanes: &[usize], observer: &mut dyn Observer) -> Result<Control, Stop> {
        let (program, open) = (self.program.clone(), self.workgroup.subgroup().innermost());
        let (function, func) = (open.function, program.function(open.function));
        let rest = open.rest(func);
        let (inst, data, Step { statement, length, .. }) =
            (rest[0], &func[rest[0]], program.steps[function][rest[0]]);
        self.switch_frame(function);
        if self.workgroup.subgroup_mut().enter_statement(statement)
            && observer.statement(self) == Control::Pause
        {
            return Ok(Control::Pause);
        }
        self.charge_instruction(lanes.len())?;
        self.time += 1;
        let mut control = Control::Continue;
        match (data.op, &data.imm) {
            (op, _) if op.is_terminator() => self.jump(func, data, lanes)?,
            (op, _) if op.is_construct() => self.enter_construct(inst, data, lanes),
            (_, Imm::Callee(name)) => self.call(name, data, lanes),
            (Op::Barrier, &Imm::Barrier { execution, memory }) => {
                observer.barrier(self, execution, memory);
                match execution {
                    Some(Scope::Workgroup) => self.workgroup.subgroup_mut().is_waiting = true,
                    _ => self.workgroup.subgroup_mut().advance(1),
                }
            }
            _ => {
                let (watch, step) = (observer.watch(), &rest[..length]);
                let finite = watch.numbers.then(|| self.lanes_with_finite_operands(func, step, lanes));
                for &part in step {
                    self.accesses.is_enabled = watch.covers(program.steps[function][part].reach);
                    self.accesses.inst = Some(part);
                    self.execute(func, &func[part], lanes)?;
                    control = control.or(self.report_accesses(observer));
                }
                if let Some(lane) = finite.and_then(|lanes| self.first_non_finite(func, step, &lanes)) {
                    control = control.or(observer.non_finite(self, lane));
                }
                self.workgroup.subgroup_mut().advance(length);
            }
        }
        if !self.is_probe {
            self.schedule(observer)?;
        }
        Ok(control)
    }

    fn report_accesses(&mut self, observer: &mut dyn Observer) -> Control {
        let mut control = Control::Continue;
        for access in &self.accesses.entries {
            control = control.or(observer.access(self, access));
        }
        self.accesses.entries.clear();
        control
    }

    /// Makes `frame` that of another function.
    pub(crate) fn switch_frame(&mut self, function: usize) {
        if function != self.function {
            std::mem::swap(&mut self.frame, &mut self.frames[self.function]);
            std::mem::swap(&mut self.frame, &mut self.frames[function]);
            self.function = function;
        }
    }

    /// Hands over what has been printed since the last barrier.
    pub fn flush_printed(&mut self, observer: &mut dyn Observer) {
        std::mem::take(&mut self.printed).values().for_each(|text| observer.print(text));
    }
}

pub(crate) fn unsupported(inst: &InstData, what: impl std::fmt::Display) -> Stop {
    Stop::Fault(Diagnostic::error(
        Code::Unsupported,
        inst.loc.span,
        format!("the interpreter does not support {what}"),
    ))
}
