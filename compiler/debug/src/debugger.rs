//! The debugger's state, and moving it forwards.
//!
//! The *focus* is the one invocation that steps follow and that plain breakpoints are for. Whenever the run is
//! stopped, the machine is in the focus's workgroup.

use std::ops::Range;

use lanescope_driver::Report;
use lanescope_interpret::{LaneState, Machine};
use lanescope_ir::{Loc, Stage};
use lanescope_run::{Launch, Workers};
use lanescope_source::Span;
use rustc_hash::FxHashMap;

use crate::breakpoints::{Breakpoints, DataBreakpoint, Watcher};
use crate::datum::Datum;
use crate::evaluate::Expressions;
use crate::frame::FrameId;
use crate::source::Sources;
use crate::timeline::{SecondLap, Timeline};

const QUAD: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Continue,
    /// To the focus's first statement.
    Entry,
    StepIn,
    StepOver,
    StepOut,
}

/// Why the run has stopped.
#[derive(Clone, Debug)]
pub enum Stop {
    Entry,
    Step,
    Paused,
    Breakpoint(u32),
    /// With a sentence about the access.
    Data(String),
    /// The step that makes it has not been taken.
    Fault(Report),
    NonFinite(String),
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Focus {
    pub workgroup: [u32; 3],
    pub lane: usize,
}

/// Where a step began.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub depth: usize,
    pub statement: Option<Loc>,
}

pub struct Debugger<'db> {
    pub launch: Launch<'db>,
    pub(crate) timeline: Timeline<'db>,
    pub(crate) sources: Sources<'db>,
    pub(crate) expressions: Expressions,
    pub(crate) breakpoints: Breakpoints,
    pub(crate) focus: Focus,
    pub stops_at_faults: bool,
    pub stops_at_non_finite: bool,
    /// When each place first made a NaN or an infinity. Only that time stops the run.
    first_non_finite: FxHashMap<Span, u64>,
    motion: (Motion, Origin),
    /// The clock whose statement has been looked at for breakpoints, and the one whose step has been reported.
    pub(crate) visited: Option<u64>,
    pub(crate) reported: Option<u64>,
}

impl<'db> Debugger<'db> {
    /// It stands before the focus's workgroup, or before the first if native code cannot run those between.
    pub fn new(launch: Launch<'db>, workers: &Workers) -> Self {
        Debugger {
            timeline: Timeline::new(launch.clone(), workers),
            sources: Sources::new(launch.db, launch.shader),
            expressions: Expressions::default(),
            breakpoints: Breakpoints::default(),
            focus: Focus { workgroup: launch.workgroup, lane: launch.lane },
            stops_at_faults: true,
            stops_at_non_finite: false,
            first_non_finite: FxHashMap::default(),
            motion: (Motion::Continue, Origin { depth: 0, statement: None }),
            visited: None,
            reported: None,
            launch,
        }
    }

    pub fn machine(&self) -> &Machine {
        self.timeline.machine()
    }

    pub fn focus_lane(&self) -> usize {
        self.focus.lane
    }

    /// Whether the run is in the focus's workgroup.
    pub fn is_at_focus(&self) -> bool {
        self.machine().workgroup() == self.focus.workgroup && !self.timeline.is_repeating()
    }

    /// The lanes of the focus's workgroup, or of its quad.
    pub fn threads(&self) -> Range<usize> {
        match self.machine().entry().stage {
            Stage::Fragment => self.focus.lane / QUAD * QUAD..(self.focus.lane / QUAD + 1) * QUAD,
            _ => 0..self.machine().lanes(),
        }
    }

    pub fn set_data_breakpoints(&mut self, breakpoints: Vec<DataBreakpoint>) {
        self.breakpoints.data = breakpoints;
    }

    /// What the shader and the log points have printed since the last call, and the faults that have been found.
    pub fn take_output(&mut self) -> (String, Vec<Report>) {
        (std::mem::take(&mut self.timeline.printed), std::mem::take(&mut self.timeline.reports))
    }

    /// The lanes of a lane's subgroup that are where it is.
    pub(crate) fn peers(&self, lane: usize) -> Vec<usize> {
        let machine = self.machine();
        let place = |lane| {
            let stack = machine.call_stack_of_lane(lane).into_iter();
            (machine.lane_state(lane), stack.map(|at| at.inst).collect::<Vec<_>>())
        };
        let own = place(lane);
        self.subgroup_of(lane).filter(|&other| other < machine.lanes() && place(other) == own).collect()
    }

    /// It may go beyond the workgroup's last lane.
    pub(crate) fn subgroup_of(&self, lane: usize) -> Range<usize> {
        let width = self.machine().subgroup_width();
        lane / width * width..(lane / width + 1) * width
    }

    pub fn evaluate(&self, frame: FrameId, text: &str) -> Result<Datum, String> {
        let machine = self.machine();
        let at = frame.location(machine).ok_or("the invocation has finished")?;
        let compiled = self.expressions.compile(&self.launch, machine, at, text)?;
        let lanes = if compiled.is_convergent { self.peers(frame.lane) } else { vec![frame.lane] };
        let own = lanes.iter().position(|&lane| lane == frame.lane).unwrap_or(0);
        self.expressions.run(&compiled, machine, at, &lanes).swap_remove(own)
    }

    /// Whether the next step moves the focus.
    pub(crate) fn is_focus_running(&self) -> bool {
        let machine = self.machine();
        self.focus.lane / machine.subgroup_width() == machine.subgroup()
            && self.is_at_focus()
            && machine.is_active(self.focus.lane)
    }

    pub(crate) fn move_focus(&mut self, lane: usize) {
        self.focus = Focus { workgroup: self.machine().workgroup(), lane };
    }

    /// Where the focus is, for a step from here.
    pub(crate) fn origin(&self) -> Origin {
        let stack = self.machine().call_stack_of_lane(self.focus.lane);
        let statement = stack.first().and_then(|&at| self.machine().statement_of(at));
        Origin { depth: if stack.is_empty() { usize::MAX } else { stack.len() }, statement }
    }

    /// Chooses what [`Debugger::run`] does. A step is for one lane, which becomes the focus.
    pub fn begin(&mut self, motion: Motion, lane: Option<usize>) {
        if let Some(lane) = lane.filter(|_| self.is_at_focus() && motion != Motion::Continue) {
            self.move_focus(lane);
        }
        self.motion = (motion, self.origin());
    }

    /// Takes up to that many steps, and says why it stopped if it did.
    pub fn run(&mut self, steps: u32) -> Option<Stop> {
        self.timeline.want_second_lap(match self.stops_at_faults {
            true if self.launch.writes_memory() => SecondLap::Everything,
            _ if self.stops_at_faults || self.stops_at_non_finite || self.breakpoints.has_conditions() => {
                SecondLap::Skipped
            }
            _ => SecondLap::Nothing,
        });
        for _ in 0..steps {
            let clock = self.timeline.clock();
            if self.timeline.has_ended() {
                return Some(Stop::End);
            }
            if self.visited.replace(clock) != Some(clock)
                && let Some(stop) = self.stop_before_step()
            {
                return Some(stop);
            }
            let has_been_reported = self.reported.take() == Some(clock);
            if let Some((stop, focus)) = self.watched_step(has_been_reported) {
                // A data breakpoint shows the new value, and the others the place that is about to go wrong.
                if !matches!(stop, Stop::Data(_)) {
                    self.timeline.seek(clock);
                    self.reported = Some(clock);
                }
                self.focus = focus;
                return Some(stop);
            }
        }
        None
    }

    /// Stops where the run is.
    pub fn pause(&mut self) -> Stop {
        if !self.is_at_focus() || matches!(self.machine().lane_state(self.focus.lane), LaneState::Finished(_))
        {
            self.move_focus(self.machine().active_lanes(self.machine().subgroup()).next().unwrap_or(0));
        }
        Stop::Paused
    }

    fn stop_before_step(&mut self) -> Option<Stop> {
        let statement = self.machine().statement_ahead();
        if let Some((stop, lane)) = statement.and_then(|statement| self.breakpoint_at(statement, true)) {
            self.move_focus(lane);
            return Some(stop);
        }
        let (motion, origin) = self.motion;
        if motion == Motion::Continue || !self.is_focus_running() {
            return None;
        }
        let depth = self.machine().call_depth(self.machine().subgroup());
        let has_moved = |statement| depth != origin.depth || self.is_new_line(origin.statement, statement);
        match motion {
            Motion::Entry => statement.map(|_| Stop::Entry),
            Motion::StepOut => (depth < origin.depth).then_some(Stop::Step),
            Motion::StepOver if depth > origin.depth => None,
            _ => statement.is_some_and(has_moved).then_some(Stop::Step),
        }
    }

    /// Steps go by lines. One that a loop comes round to again is new.
    pub(crate) fn is_new_line(&self, from: Option<Loc>, to: Loc) -> bool {
        let places = from
            .filter(|&from| from != to)
            .and_then(|from| self.sources.place(from.span).zip(self.sources.place(to.span)));
        places.is_none_or(|(from, to)| !from.is_on_line_of(to))
    }

    /// Takes a step, and says what in it stops the run, with the invocation that did that.
    pub(crate) fn watched_step(&mut self, has_been_reported: bool) -> Option<(Stop, Focus)> {
        let (clock, workgroup, is_repeating) =
            (self.timeline.clock(), self.machine().workgroup(), self.timeline.is_repeating());
        let data = if is_repeating { &[][..] } else { &self.breakpoints.data };
        let mut watcher = Watcher::new(data, self.stops_at_non_finite && !is_repeating);
        self.timeline.step(&mut watcher);
        if let Some(finding) =
            self.timeline.finding_at(clock).filter(|_| self.stops_at_faults && !has_been_reported)
        {
            return Some((Stop::Fault(finding.report.clone()), Focus { workgroup, lane: finding.lane }));
        }
        if let Some((lane, span)) = watcher.non_finite.filter(|_| !has_been_reported) {
            let first = self.first_non_finite.entry(span).or_insert(clock);
            *first = clock.min(*first);
            if *first == clock {
                let text = self
                    .launch
                    .shader
                    .locate(self.launch.db, span)
                    .map(|at| &at.file.text(self.launch.db)[at.range()]);
                let subject = text
                    .filter(|text| !text.contains('\n'))
                    .map_or("this".into(), |text| format!("`{text}`"));
                let message = format!("{subject} gives a NaN or an infinity, from finite values");
                return Some((Stop::NonFinite(message), Focus { workgroup, lane }));
            }
        }
        let (index, lane, span, writes) = watcher.touched?;
        let (name, verb) = (&self.breakpoints.data[index].name, if writes { "writes" } else { "reads" });
        let place = self.sources.describe(span).map(|place| format!(" at {place}")).unwrap_or_default();
        let message = format!("{} {verb} `{name}`{place}", self.machine().describe(lane));
        Some((Stop::Data(message), Focus { workgroup, lane }))
    }
}
