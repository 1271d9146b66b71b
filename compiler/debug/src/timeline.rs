//! A run that can be moved to any of its steps, by replaying from the nearest snapshot before it.
//!
//! It starts at the focus's workgroup. If anything in the workgroups before that one is wanted, it goes round again
//! after the last, in a *second lap* from the first workgroup. Faults and printed text are noted only the first time
//! that a step is taken, at the *frontier*.

use std::collections::BTreeMap;

use lanescope_driver::{Error, Report};
use lanescope_interpret::{Both, Checker, Fault, Machine, Observer, Printer};
use lanescope_run::{Launch, Workers};
use lanescope_source::{Code, Span};
use rustc_hash::FxHashSet;

/// Between two snapshots there are at least this many steps, and more if a snapshot is large, so that taking them
/// stays a small part of the run.
const MIN_INTERVAL: u64 = 4096;
const BYTES_PER_STEP: u64 = 128;
/// Beyond either, the snapshots far from the present are thinned out.
const MAX_SNAPSHOTS: usize = 128;
const MAX_SNAPSHOT_BYTES: usize = 256 << 20;
/// However large they are.
const MIN_SNAPSHOTS: usize = 4;

/// How much of the dispatch a second lap runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum SecondLap {
    #[default]
    Nothing,
    Skipped,
    /// A race may be between a skipped workgroup and any other.
    Everything,
}

#[derive(Clone)]
struct Moment {
    machine: Machine,
    /// The steps since the timeline's start.
    clock: u64,
    is_second_lap: bool,
    has_ended: bool,
}

struct Snapshot {
    moment: Moment,
    /// About how many it does not share with the one before it.
    bytes: usize,
}

/// An error that a step made, and the lane that made it.
pub(crate) struct Finding {
    pub report: Report,
    pub lane: usize,
}

pub(crate) struct Timeline<'db> {
    launch: Launch<'db>,
    now: Moment,
    /// In order, from the start.
    snapshots: Vec<Snapshot>,
    next_snapshot: u64,
    frontier: u64,
    /// How many workgroups come before the one that the first lap starts at.
    skipped: u64,
    /// It is fixed once the frontier has passed the first lap's end.
    second_lap: SecondLap,
    is_lap_decided: bool,
    checker: Checker,
    /// How many of the machine's and of the checker's faults have been looked at, and their places.
    counted: [usize; 2],
    seen: FxHashSet<(Code, Span, bool)>,
    /// By the clock before their step.
    findings: BTreeMap<u64, Finding>,
    /// What is new at the frontier and has not been taken.
    pub printed: String,
    pub reports: Vec<Report>,
}

impl<'db> Timeline<'db> {
    pub(crate) fn new(launch: Launch<'db>, workers: &Workers) -> Self {
        let machine = launch.machine_at_focus(workers).unwrap_or_else(|| launch.machine());
        let now = Moment { clock: 0, is_second_lap: false, has_ended: machine.has_ended(), machine };
        Timeline {
            skipped: launch.workgroups_before(now.machine.workgroup()),
            snapshots: vec![Snapshot { moment: now.clone(), bytes: 0 }],
            next_snapshot: MIN_INTERVAL,
            frontier: 0,
            second_lap: SecondLap::Nothing,
            is_lap_decided: false,
            checker: launch.checker(),
            counted: [0; 2],
            seen: FxHashSet::default(),
            findings: BTreeMap::new(),
            printed: String::new(),
            reports: Vec::new(),
            now,
            launch,
        }
    }

    pub(crate) fn machine(&self) -> &Machine {
        &self.now.machine
    }

    pub(crate) fn clock(&self) -> u64 {
        self.now.clock
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.now.has_ended
    }

    /// Whether the present workgroup has run already, in the first lap.
    pub(crate) fn is_repeating(&self) -> bool {
        self.now.is_second_lap && self.launch.workgroups_before(self.now.machine.workgroup()) >= self.skipped
    }

    pub(crate) fn has_skipped(&self) -> bool {
        self.skipped > 0
    }

    pub(crate) fn want_second_lap(&mut self, wanted: SecondLap) {
        if !self.is_lap_decided && self.skipped > 0 {
            self.second_lap = wanted;
        }
    }

    /// The first error of the step from that clock, if the frontier has passed it.
    pub(crate) fn finding_at(&self, clock: u64) -> Option<&Finding> {
        self.findings.get(&clock)
    }

    /// The run must not have ended.
    pub(crate) fn step(&mut self, observer: &mut dyn Observer) {
        let (is_new, is_repeating) = (self.now.clock == self.frontier, self.is_repeating());
        let mut print = |text: &str| self.printed.extend((is_new && !is_repeating).then_some(text));
        let (machine, mut printer) = (&mut self.now.machine, Printer(&mut print));
        let mut observers = Both(observer, &mut printer);
        let outcome = match is_new {
            true => machine.step(&mut Both(&mut self.checker, &mut observers)),
            false => machine.step(&mut observers),
        };
        machine.flush_printed(&mut printer);
        if is_new {
            self.note_faults();
            if let Err(stop) = &outcome
                && let Error::Input(reports) = self.launch.error(stop.clone())
            {
                let lane = self.now.machine.active_lanes(self.now.machine.subgroup()).next().unwrap_or(0);
                reports.into_iter().for_each(|report| self.note(report, lane));
            }
            self.frontier += 1;
        }
        self.now.clock += 1;
        self.now.has_ended =
            self.now.machine.has_ended() || self.second_lap == SecondLap::Skipped && self.is_repeating();
        if self.now.has_ended && outcome.is_ok() && !self.now.is_second_lap {
            self.go_round(is_new);
        }
        if self.now.clock >= self.next_snapshot {
            self.take_snapshot();
        }
    }

    fn go_round(&mut self, is_new: bool) {
        self.is_lap_decided = true;
        if self.second_lap == SecondLap::Nothing {
            return;
        }
        self.now =
            Moment { machine: self.launch.machine(), is_second_lap: true, has_ended: false, ..self.now };
        if is_new {
            (self.checker, self.counted) = (self.launch.checker(), [0; 2]);
        }
    }

    fn note_faults(&mut self) {
        let (own, shared) = (self.now.machine.faults().all(), self.checker.faults());
        let counts = [own.len(), shared.len()];
        if counts == self.counted {
            return;
        }
        let new: Vec<Fault> =
            shared[self.counted[1]..].iter().chain(own.skip(self.counted[0])).cloned().collect();
        self.counted = counts;
        for Fault { first, lane, .. } in new {
            if self.seen.insert((first.code, first.at, first.is_error()))
                && let Some(report) = self.launch.report(first)
            {
                self.note(report, lane);
            }
        }
    }

    fn note(&mut self, report: Report, lane: usize) {
        if report.is_error() {
            self.findings.entry(self.now.clock).or_insert_with(|| Finding { report: report.clone(), lane });
        }
        self.reports.push(report);
    }

    /// The index of the last snapshot that is not after a clock.
    fn snapshot_before(&self, clock: u64) -> usize {
        self.snapshots.partition_point(|snapshot| snapshot.moment.clock <= clock) - 1
    }

    fn take_snapshot(&mut self) {
        let (clock, before) = (self.now.clock, self.snapshot_before(self.now.clock));
        let previous = &self.snapshots[before].moment;
        let bytes = self.now.machine.bytes_apart_from(&previous.machine);
        let due = previous.clock + MIN_INTERVAL.max(bytes as u64 / BYTES_PER_STEP);
        self.next_snapshot = if clock < due { due } else { clock + MIN_INTERVAL };
        if clock < due {
            return;
        }
        self.snapshots.insert(before + 1, Snapshot { moment: self.now.clone(), bytes });
        let total = |snapshots: &[Snapshot]| snapshots.iter().map(|snapshot| snapshot.bytes).sum::<usize>();
        while self.snapshots.len() > MAX_SNAPSHOTS
            || self.snapshots.len() > MIN_SNAPSHOTS && total(&self.snapshots) > MAX_SNAPSHOT_BYTES
        {
            // The gaps then grow with their distance from the present, so a step back stays cheap.
            let clock_of =
                |index: usize| self.snapshots.get(index).map_or(self.frontier, |it| it.moment.clock);
            let loss = |&index: &usize| {
                (clock_of(index + 1) - clock_of(index - 1)) as f64 / clock_of(index).abs_diff(clock) as f64
            };
            let least = (1..self.snapshots.len()).min_by(|one, other| loss(one).total_cmp(&loss(other)));
            self.snapshots.remove(least.expect("there are several"));
        }
    }

    /// Moves to the last snapshot that is not after a clock.
    pub(crate) fn rewind(&mut self, clock: u64) {
        self.now = self.snapshots[self.snapshot_before(clock)].moment.clone();
        self.next_snapshot = self.now.clock + MIN_INTERVAL;
    }

    /// Moves to a clock that the frontier has reached.
    pub(crate) fn seek(&mut self, clock: u64) {
        if clock < self.now.clock || self.snapshots[self.snapshot_before(clock)].moment.clock > self.now.clock
        {
            self.rewind(clock);
        }
        while self.now.clock < clock {
            self.step(&mut ());
        }
    }
}
