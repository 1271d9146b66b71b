//! Moving backwards: each search replays one stretch between two snapshots at a time, from the latest on.

use std::sync::atomic::{AtomicBool, Ordering};

use lanescope_interpret::Owner;

use crate::breakpoints::{Accesses, DataBreakpoint, Watcher};
use crate::datum::Datum;
use crate::debugger::{Debugger, Focus, Motion, Stop};
use crate::frame::FrameId;

/// How far back a search goes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    FocusWorkgroup,
    Start,
}

impl Debugger<'_> {
    /// Moves to the last clock before the present at which `look` finds something. That takes one step each time, and is
    /// told whether it is the first of a stretch. If it finds nothing or is interrupted, the present stays as it is.
    fn search_back(
        &mut self,
        (reach, interrupt): (Reach, &AtomicBool),
        mut look: impl FnMut(&mut Self, bool) -> Option<(Stop, Focus)>,
    ) -> Option<Stop> {
        let (present, mut found) = (self.timeline.clock(), None);
        let mut end = present;
        while end > 0 && found.is_none() && !interrupt.load(Ordering::Relaxed) {
            self.timeline.rewind(end - 1);
            let (start, is_last) = (
                self.timeline.clock(),
                reach == Reach::FocusWorkgroup && self.machine().workgroup() != self.focus.workgroup,
            );
            for clock in start..end {
                found = look(self, clock == start).map(|it| (clock, it)).or(found);
            }
            end = if is_last { 0 } else { start };
        }
        let Some((clock, (stop, focus))) = found else {
            self.timeline.seek(present);
            return None;
        };
        self.timeline.seek(clock);
        let is_exception = matches!(stop, Stop::Fault(_) | Stop::NonFinite(_));
        (self.focus, self.visited, self.reported) = (focus, Some(clock), is_exception.then_some(clock));
        Some(stop)
    }

    /// To where the lane's last line began, in this function or in a caller.
    pub fn step_back(&mut self, lane: usize, interrupt: &AtomicBool) -> Stop {
        self.move_focus(lane);
        let (origin, mut line) = (self.origin(), None);
        let found = self.search_back((Reach::FocusWorkgroup, interrupt), |this, is_first| {
            let machine = this.machine();
            let statement = machine.statement_ahead().filter(|_| this.is_focus_running());
            let statement = statement.filter(|_| machine.call_depth(machine.subgroup()) <= origin.depth);
            line = line.filter(|_| !is_first);
            let begins_line = statement.filter(|&statement| this.is_new_line(line, statement));
            line = begins_line.or(line);
            this.timeline.step(&mut ());
            begins_line.map(|_| (Stop::Step, this.focus))
        });
        found.unwrap_or(Stop::Step)
    }

    /// To the last breakpoint or exception. With none, it goes to the start, and then has to [run](Debugger::run) to the
    /// focus's first statement.
    pub fn reverse_continue(&mut self, interrupt: &AtomicBool) -> Option<Stop> {
        let found = self.search_back((Reach::Start, interrupt), |this, _| {
            let (statement, workgroup) = (this.machine().statement_ahead(), this.machine().workgroup());
            let before = statement.and_then(|statement| this.breakpoint_at(statement, false));
            this.watched_step(false).or(before.map(|(stop, lane)| (stop, Focus { workgroup, lane })))
        });
        if found.is_some() || interrupt.load(Ordering::Relaxed) {
            return found.or(Some(Stop::Paused));
        }
        self.timeline.seek(0);
        self.focus = Focus { workgroup: self.launch.workgroup, lane: self.launch.lane };
        (self.visited, self.reported) = (None, None);
        self.begin(Motion::Entry, None);
        None
    }

    /// To just before the last write of something that a frame sees, or for a parameter to the call that gave it.
    pub fn go_to_origin(
        &mut self,
        frame: FrameId,
        (name, datum): (&str, &Datum),
        interrupt: &AtomicBool,
    ) -> Result<Stop, String> {
        let machine = self.machine();
        let Some(region) = datum.region(machine) else {
            return self.go_to_call(frame, (name, datum), interrupt);
        };
        if machine.memory().is_unwritten(region.lane, region.start, region.size as usize) {
            return Err(format!("nothing has written `{name}`"));
        }
        let is_shared = machine.memory().owner(region.start) == Owner::Application;
        let watched = [DataBreakpoint { name: name.into(), region, accesses: Accesses::Writes }];
        let found = self.search_back(
            (if is_shared { Reach::Start } else { Reach::FocusWorkgroup }, interrupt),
            |this, _| {
                let mut watcher = Watcher::new(&watched, false);
                this.timeline.step(&mut watcher);
                let (workgroup, (_, lane, ..)) = (this.machine().workgroup(), watcher.touched?);
                Some((
                    Stop::Data(format!("{} writes `{name}` here", this.machine().describe(lane))),
                    Focus { workgroup, lane },
                ))
            },
        );
        found.ok_or_else(|| match is_shared && self.timeline.has_skipped() {
            true => {
                format!("`{name}` was given, or was written by an earlier workgroup that ran as native code")
            }
            false => format!("`{name}` still has the value that it began with"),
        })
    }

    fn go_to_call(
        &mut self,
        frame: FrameId,
        (name, datum): (&str, &Datum),
        interrupt: &AtomicBool,
    ) -> Result<Stop, String> {
        let stack = self.machine().call_stack_of_lane(frame.lane);
        let root = name.split(['.', '[']).next();
        let is_parameter = stack.get(frame.depth).is_some_and(|at| {
            at.function.body.params.iter().any(|&param| at.function[param].name.as_deref() == root)
        });
        let depth = stack.len().saturating_sub(frame.depth);
        if !is_parameter || depth < 2 {
            let what = if datum.is_in_memory() {
                "an input, which the shader cannot write"
            } else {
                "not a variable that the shader writes"
            };
            return Err(format!("`{name}` is {what}"));
        }
        self.move_focus(frame.lane);
        let found = self.search_back((Reach::FocusWorkgroup, interrupt), |this, _| {
            let is_outside =
                this.is_focus_running() && this.machine().call_depth(this.machine().subgroup()) < depth;
            this.timeline.step(&mut ());
            is_outside.then(|| (Stop::Data(format!("this call gives `{name}` its value")), this.focus))
        });
        found.ok_or_else(|| "the search was interrupted".into())
    }
}
