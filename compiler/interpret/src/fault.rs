//! The undefined behaviour that a run went on from: one report for each place, with a count.

use indexmap::IndexMap;
use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::FxBuildHasher;

use crate::machine::Machine;

#[derive(Clone, Debug)]
pub struct Fault {
    /// Describes the first time that it happened.
    pub first: Diagnostic,
    /// The lane that it first happened in.
    pub lane: usize,
    /// One for each lane and step.
    pub count: u64,
    /// The step and the lane that were counted last, since one access may touch several scalars.
    counted: (u64, usize),
}

/// In the order in which they first happened.
#[derive(Clone, Debug, Default)]
pub struct Faults(IndexMap<(Code, Span), Fault, FxBuildHasher>);

impl Faults {
    /// Counts one more at a place, unless it would be the first.
    pub(crate) fn count(&mut self, key: (Code, Span), time: u64, lane: usize) -> bool {
        self.0.get_mut(&key).map(|known| known.count(time, lane)).is_some()
    }

    pub(crate) fn add(&mut self, first: Diagnostic, time: u64, lane: usize) {
        self.0.insert((first.code, first.at), Fault::new(first, time, lane));
    }

    pub fn all(&self) -> impl ExactSizeIterator<Item = &Fault> {
        self.0.values()
    }
}

impl Fault {
    pub(crate) fn new(first: Diagnostic, time: u64, lane: usize) -> Fault {
        Fault { first, lane, count: 1, counted: (time, lane) }
    }

    pub(crate) fn count(&mut self, time: u64, lane: usize) {
        self.count += u64::from(std::mem::replace(&mut self.counted, (time, lane)) != (time, lane));
    }

    /// The first report, with the count.
    pub fn report(&self) -> Diagnostic {
        match self.count {
            1 => self.first.clone(),
            count => self.first.clone().with_note(format!("it happens {count} times")),
        }
    }
}

impl Machine {
    /// Notes a fault of one lane. It is an error in a checked run, and otherwise a warning.
    pub(crate) fn fault(
        &mut self,
        (code, at): (Code, Span),
        lane: usize,
        describe: impl FnOnce(&Self, Diagnostic) -> Diagnostic,
    ) {
        if !self.faults.count((code, at), self.time, lane) {
            let blank = if self.is_checked { Diagnostic::error } else { Diagnostic::warning }(code, at, "");
            let first = describe(self, blank);
            self.faults.add(first, self.time, lane);
        }
    }

    /// Such as `first in pixel (4, 2)`.
    pub(crate) fn first_in(&self, lane: usize) -> String {
        format!("first in {}", self.describe(lane))
    }
}
