//! Which subgroup runs next: barriers, the order of workgroups, and the limit on steps.
//!
//! Workgroups run one after another. Within one, each subgroup in turn runs until it finishes, reaches a
//! barrier or has used up its time slice.

use lanescope_ir::Op;
use lanescope_resources::Stop;
use lanescope_source::{Code, Diagnostic, Span};
use smallvec::SmallVec;

use crate::flow::{Mask, Subgroup};
use crate::machine::Machine;
use crate::observe::Observer;

/// An instruction takes about as long for fewer lanes than this, and the limit on steps is one on time.
const MIN_STEPS: usize = 4;
/// In instructions. Without it, a subgroup that polls an atomic for a later one would never end.
const TIME_SLICE: u32 = 4096;

/// How far a subgroup has come: the turn, the region and the position of each entry of its stack.
///
/// These are ordered as a whole workgroup in lockstep would reach them. So two are equal at the same
/// dynamic instance of a barrier, whatever order the subgroups ran in.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Progress(SmallVec<[(u64, usize, usize); 4]>);

#[derive(Clone, Default)]
pub(crate) struct Workgroup {
    pub id: [u32; 3],
    pub subgroups: Vec<Subgroup>,
    pub current: usize,
    /// Of a fragment shader, whose workgroup is one subgroup.
    pub helpers: Mask,
    /// Where lanes left the entry point, and how many did.
    exits: Vec<(Progress, usize)>,
    /// One for each invocation that ran each instruction.
    steps: u64,
    slice_used: u32,
    /// For each lane, the construct that it last jumped out of, if that was not the jump's target.
    pub jumped_from: Vec<Span>,
}

impl Subgroup {
    fn can_run(&self) -> bool {
        !self.stack.is_empty() && !self.is_waiting
    }
}

impl Workgroup {
    pub(crate) fn subgroup(&self) -> &Subgroup {
        &self.subgroups[self.current]
    }

    pub(crate) fn subgroup_mut(&mut self) -> &mut Subgroup {
        &mut self.subgroups[self.current]
    }

    /// Becomes a workgroup like another, in which only some lanes of one subgroup run, from a function's start.
    pub(crate) fn stand_in_for(&mut self, other: &Workgroup, lanes: &[usize], width: usize, function: usize) {
        let index = lanes[0] / width;
        (self.id, self.helpers, self.current, self.steps) = (other.id, other.helpers, index, 0);
        self.exits.clear();
        let mask = lanes.iter().fold(0, |mask, lane| mask | 1 << (lane % width));
        self.subgroups[index].start(index * width, mask, function);
    }

    /// Notes that the active lanes leave the entry point here.
    pub(crate) fn record_exit(&mut self) {
        self.exits.push((progress(self.subgroup()), self.subgroup().active.count_ones() as usize));
    }

    /// Counts work towards the limit, which the next instruction checks.
    pub(crate) fn charge(&mut self, steps: u64) {
        self.steps += steps;
        self.subgroup_mut().steps += steps;
    }
}

fn progress(subgroup: &Subgroup) -> Progress {
    Progress(subgroup.stack.iter().map(|open| (open.turn, open.region, open.position)).collect())
}

impl Machine {
    /// Abandons the running workgroup for the start of another, from which the run goes on in order. One
    /// that the dispatch does not have ends the run.
    pub fn start_workgroup(&mut self, id: [u32; 3]) {
        if id.into_iter().zip(self.grid.workgroups).any(|(index, count)| index >= count) {
            self.end = Some(Ok(()));
            return;
        }
        let (workgroup, width) = (&mut self.workgroup, self.grid.lanes_in_step);
        (self.end, workgroup.id, workgroup.current, workgroup.steps, workgroup.slice_used) =
            (None, id, 0, 0, 0);
        workgroup.exits.clear();
        workgroup.jumped_from.clear();
        workgroup.jumped_from.resize(self.grid.lanes, Span::NONE);
        workgroup.subgroups.resize_with(self.grid.lanes.div_ceil(width), Subgroup::default);
        for (index, base) in (0..self.grid.lanes).step_by(width).enumerate() {
            let lanes = (0..width).filter(|lane| self.has_invocation(base + lane));
            let lanes = lanes.fold(0, |mask, lane| mask | 1 << lane);
            self.workgroup.subgroups[index].start(base, lanes, self.program.main);
        }
        self.printed.clear();
        self.reset_variables();
        self.start_invocations();
    }

    /// Makes a subgroup that can run the current one, or ends the run.
    pub(crate) fn schedule(&mut self, observer: &mut dyn Observer) -> Result<(), Stop> {
        let workgroup = &mut self.workgroup;
        workgroup.slice_used += 1;
        if workgroup.slice_used < TIME_SLICE && workgroup.subgroup().can_run() {
            return Ok(());
        }
        workgroup.slice_used = 0;
        let mut others = (workgroup.current + 1..workgroup.subgroups.len()).chain(0..=workgroup.current);
        if let Some(next) = others.find(|&index| workgroup.subgroups[index].can_run()) {
            workgroup.current = next;
            return Ok(());
        }
        self.flush_printed(observer);
        if self.workgroup.subgroups.iter().any(|subgroup| subgroup.is_waiting) {
            self.release_barrier()?;
            observer.barrier_released(self);
            return Ok(());
        }
        self.store_outputs();
        observer.workgroup_finished(self);
        lanescope_resources::progress::finish_workgroups(1);
        let ([x, y, z], [across, down, _]) = (self.workgroup.id, self.grid.workgroups);
        self.start_workgroup(match (x + 1 < across, y + 1 < down) {
            (true, _) => [x + 1, y, z],
            (_, true) => [0, y + 1, z],
            _ => [0, 0, z + 1],
        });
        Ok(())
    }

    /// Devices let invocations that have ended off a barrier, but may hang if any other is elsewhere.
    fn release_barrier(&mut self) -> Result<(), Stop> {
        let Workgroup { subgroups, exits, .. } = &self.workgroup;
        let waiting = || subgroups.iter().enumerate().filter(|(_, subgroup)| subgroup.is_waiting);
        let (earliest, first) =
            waiting().map(|(index, subgroup)| (progress(subgroup), index)).min().expect("a subgroup waits");
        let arrived = waiting().filter(|(_, subgroup)| progress(subgroup) == earliest);
        let arrived: Vec<_> = arrived.flat_map(|(_, subgroup)| subgroup.active_lanes()).collect();
        let returned: usize = exits.iter().filter(|(exit, _)| *exit < earliest).map(|(_, count)| count).sum();
        self.workgroup.current = first;

        let (count, total) = (arrived.len(), self.grid.lanes);
        if count < total {
            let at = self.program.location(self.workgroup.subgroup().innermost()).loc().span;
            let absent = (0..).zip(arrived).position(|(expected, lane)| lane != expected).unwrap_or(count);
            let message = format!("only {count} of the workgroup's {total} invocations reach this barrier");
            let note = format!("{} does not", self.describe(absent));
            if count + returned < total {
                return Err(Diagnostic::error(Code::DivergentBarrier, at, message).with_note(note).into());
            }
            let message = format!("{message}, as the others have returned");
            let lane = self.workgroup.subgroup().active_lanes().next().unwrap_or(0);
            self.fault((Code::DivergentBarrier, at), lane, |_, blank| {
                Diagnostic { message, ..blank }.with_note(note)
            });
        }
        for subgroup in self.workgroup.subgroups.iter_mut().filter(|subgroup| subgroup.is_waiting) {
            subgroup.is_waiting = false;
            subgroup.advance(1);
        }
        Ok(())
    }

    /// The limit holds for the workgroup's invocations together, and for each subgroup with its minimum.
    pub(crate) fn charge_instruction(&mut self, lanes: usize) -> Result<(), Stop> {
        let workgroup = &mut self.workgroup;
        workgroup.steps += lanes as u64;
        workgroup.subgroup_mut().steps += lanes.max(MIN_STEPS) as u64;
        if workgroup.steps.max(workgroup.subgroup().steps) <= self.dispatch.max_steps {
            return Ok(());
        }
        Err(self.out_of_steps())
    }

    /// Names the first subgroup that is in a loop, so the message does not depend on whose time slice it is.
    fn out_of_steps(&self) -> Stop {
        let loops_of = |subgroup: &Subgroup| -> Vec<_> {
            let constructs = subgroup.stack.iter().rev();
            constructs
                .filter_map(|open| Some(&self.program.function(open.function)[open.construct?]))
                .filter(|construct| construct.op == Op::Loop && !construct.loc.span.is_none())
                .map(|construct| construct.loc.span)
                .collect()
        };
        let looping = self.workgroup.subgroups.iter().find(|it| it.can_run() && !loops_of(it).is_empty());
        let subgroup = looping.unwrap_or(self.workgroup.subgroup());
        let (mut loops, here) = (loops_of(subgroup).into_iter(), self.program.location(subgroup.innermost()));
        let (at, place) = loops.next().map_or((here.loc().span, "here"), |span| (span, "in this loop"));
        let message = format!("the shader was still running {place} after {} steps", self.dispatch.max_steps);
        let fault = loops.fold(Diagnostic::error(Code::StepLimit, at, message), |fault, span| {
            fault.with_label(span, "within this loop")
        });
        let lane = subgroup.active_lanes().next().unwrap_or(subgroup.base);
        Stop::OutOfSteps(fault.with_note(format!("in {}", self.describe(lane))))
    }
}
