//! The faults that take more than one lane's own view: data races, and accesses beyond images.
//!
//! A race is found from the order that the program guarantees under Vulkan's memory model, and not from the order
//! that happened to run. `shadow` remembers who accessed each byte, `order` knows which earlier accesses each lane
//! is ordered after, `site` says how each instruction accesses memory, and `race` words the report.

mod order;
mod race;
mod shadow;
mod site;
mod view;

use indexmap::IndexMap;
use lanescope_ir::{EntryPoint, MemoryOrder, Module, Op, Scope};
use lanescope_resources::{Dispatch, Resources};
use lanescope_source::{Code, Diagnostic, Span};
use rustc_hash::FxBuildHasher;

use self::order::Order;
use self::race::Race;
use self::shadow::{Shadow, Stamp};
use self::site::{Class, Kind, Site, Sites};
use crate::Outcome;
use crate::fault::Fault;
use crate::machine::Machine;
use crate::memory::{Origin, Owner};
use crate::observe::{AccessKind, Both, Control, MemoryAccess, Observer, Printer, Watch};

/// What the source language promises beyond its IR.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ModelOptions {
    /// Buffers and images are coherent within a workgroup with no declaration, as in HLSL and WGSL.
    pub is_workgroup_coherent: bool,
}

/// Watches one run from the start of a workgroup on. It pauses the run at each fault that is new.
pub struct Checker {
    sites: Sites,
    order: Order,
    shadow: Shadow,
    faults: Vec<Fault>,
    /// Which of the faults has each code, severity and pair of places.
    known: IndexMap<(Code, bool, [Span; 2]), usize, FxBuildHasher>,
}

impl Checker {
    pub fn new(machine: &Machine, options: ModelOptions) -> Checker {
        Checker {
            sites: Sites::new(machine, options),
            order: Order::new(machine),
            shadow: Shadow::default(),
            faults: Vec::new(),
            known: IndexMap::default(),
        }
    }

    /// In the order in which they first happened.
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// Its own faults and the machine's, with their counts.
    pub fn reports(&self, machine: &Machine) -> Vec<Diagnostic> {
        // A read that comes before the write that it races with is one mistake, and not two.
        let follows_from_race = |fault: &&Fault| {
            let mut races =
                self.known.keys().filter(|&&(code, is_error, _)| code == Code::DataRace && is_error);
            fault.first.code == Code::Uninitialised
                && races.any(|(.., places)| places.contains(&fault.first.at))
        };
        let faults = machine.faults().all().filter(|fault| !follows_from_race(fault)).chain(self.faults());
        faults.map(Fault::report).collect()
    }

    /// The bytes that it keeps to remember accesses.
    pub fn shadow_bytes(&self) -> usize {
        self.shadow.bytes()
    }

    /// Counts a fault between two places, which may be the same. It gets a report of its own only if one of them
    /// is in no report of that kind yet.
    fn note(
        &mut self,
        (code, is_error, places): (Code, bool, [Span; 2]),
        (time, lane): (u64, usize),
        describe: impl FnOnce(&Self) -> Diagnostic,
    ) -> Control {
        let report_of = |place: Span| {
            let mut known = self.known.iter();
            let found = known.find(|(key, _)| key.0 == code && key.1 >= is_error && key.2.contains(&place));
            found.map(|(_, &index)| index)
        };
        let known = self.known.get(&(code, is_error, places)).copied();
        let known = known.or_else(|| report_of(places[1]).and(report_of(places[0])));
        self.known.insert((code, is_error, places), known.unwrap_or(self.faults.len()));
        match known {
            Some(index) => self.faults[index].count(time, lane),
            None => self.faults.push(Fault::new(describe(self), time, lane)),
        }
        if known.is_none() && is_error { Control::Pause } else { Control::Continue }
    }

    /// Vulkan drops a store beyond an image, and leaves what a load gives there undefined.
    fn beyond_image(&mut self, machine: &Machine, access: &MemoryAccess) -> Control {
        let at = machine.accessor();
        let (inst, lane) = (&at.function[at.inst], access.lane);
        let origin = machine.program.steps[machine.function][at.inst].origin;
        if !matches!(origin, Op::ImageLoad | Op::ImageStore | Op::TexFetch) || machine.is_helper(lane) {
            return Control::Continue;
        }
        let (is_error, span) = (origin != Op::ImageStore, inst.loc.span);
        self.note((Code::OutOfBounds, is_error, [span; 2]), (machine.time, lane), |_| {
            let name = machine.name_of_access(at.function, inst, lane, access.address);
            let fault = match is_error {
                true => Diagnostic::error(Code::OutOfBounds, span, format!("{name} is out of range")),
                false => Diagnostic::warning(
                    Code::OutOfBounds,
                    span,
                    format!("{name} is out of range, so this store does nothing"),
                ),
            };
            fault.with_note(machine.first_in(lane))
        })
    }

    /// Compares an access with those that one granule remembers, and adds it to them.
    fn visit(
        (sites, order): (&Sites, &mut Order),
        stamps: &mut shadow::Stamps,
        (now, class): (Stamp, Class),
        races: &mut Vec<Race>,
    ) {
        let own = sites[now.site];
        stamps.retain(|&mut earlier| {
            let other = sites[earlier.site];
            let apart = order.scope_between(earlier, now.lane);
            let conflicts = own.conflicts_with(other, apart);
            let supersedes = own.supersedes(other);
            if !conflicts && !supersedes {
                return true;
            }
            let is_ordered = order.is_before(earlier, now.lane, class);
            // A write has to reach the other invocation as well as come first.
            let is_coherent = !other.kind.writes() || own.coherence.min(other.coherence) >= apart;
            if conflicts && !(is_ordered && is_coherent) {
                races.push(Race { earlier, now, class, apart, is_ordered, is_coherent });
            }
            !(is_ordered && supersedes)
        });
        if stamps.len() < shadow::DEPTH {
            return stamps.push(now);
        }
        // Of several like accesses, the first and the one farthest from it are the likeliest to race with the next.
        let kind_at = |index: usize| sites[stamps[index].site].kind;
        let repeats = |index: &usize| (0..*index).any(|before| kind_at(before) == kind_at(*index));
        let is_like = |index: &usize| kind_at(*index) == own.kind;
        let mut all = 0..stamps.len();
        let victim = all.clone().rfind(repeats).or(all.clone().rfind(is_like));
        let victim = victim.or(all.rfind(|&index| !kind_at(index).writes())).unwrap_or(0);
        stamps.remove(victim);
        stamps.push(now);
    }
}

impl Observer for Checker {
    fn watch(&self) -> Watch {
        Watch { shared_memory: true, ..Watch::default() }
    }

    fn access(&mut self, machine: &Machine, access: &MemoryAccess) -> Control {
        let (lane, address) = (access.lane, access.address);
        if !access.is_in_range {
            return self.beyond_image(machine, access);
        }
        let Some(site) = self.sites.of(machine, access).filter(|_| !machine.is_helper(lane)) else {
            return Control::Continue;
        };
        let class = match machine.memory.owner(address) {
            Owner::Invocation => return Control::Continue,
            Owner::Workgroup => Class::Shared,
            Owner::Application if matches!(machine.memory.origin(address), Origin::Image(_)) => Class::Image,
            Owner::Application => Class::Buffer,
        };
        self.order.enter(machine.workgroup.id);
        let atomic = if let AccessKind::Atomic(op, order) = access.kind { Some((op, order)) } else { None };
        // What it acquires comes before the access itself, and what it releases includes that.
        atomic.inspect(|&(op, order)| {
            self.order.before_atomic(lane, (address, class), op, self.sites.effective(order))
        });
        let (now, mut races) = (self.order.stamp(lane, site), Vec::new());
        self.shadow.update(address, access.size, class, |stamps| {
            Checker::visit((&self.sites, &mut self.order), stamps, (now, class), &mut races)
        });
        atomic.inspect(|&(op, order)| {
            self.order.after_atomic(lane, (address, class), op, self.sites.effective(order))
        });

        races.into_iter().fold(Control::Continue, |control, race| {
            let [own, other]: [Site; 2] = [race.now, race.earlier].map(|stamp| self.sites[stamp.site]);
            let after = machine.memory.low_bytes(lane, address, access.size);
            let is_benign = [own.kind, other.kind] == [Kind::Write; 2] && access.before == after;
            let key = (Code::DataRace, !is_benign, [own.span, other.span]);
            control
                .or(self
                    .note(key, (machine.time, lane), |this| race.report(this, machine, access, is_benign)))
        })
    }

    fn barrier(&mut self, machine: &Machine, execution: Option<Scope>, order: MemoryOrder) {
        self.order.enter(machine.workgroup.id);
        let lanes: Vec<_> = machine.active_lanes(machine.subgroup()).collect();
        self.order.barrier(&lanes, execution, order);
    }

    fn barrier_released(&mut self, _: &Machine) {
        self.order.release_workgroup();
    }

    fn workgroup_finished(&mut self, _: &Machine) {
        self.order.leave();
        self.shadow.forget_shared_memory();
    }
}

/// As [`interpret`](crate::interpret), and finds all that is undefined on a device. Most of the faults that the run
/// goes on from are errors.
pub fn check(
    (module, entry): (&Module, &EntryPoint),
    options: ModelOptions,
    dispatch: Dispatch,
    resources: &mut Resources,
    print: &mut dyn FnMut(&str),
) -> Outcome {
    let mut machine = match Machine::checked(module, entry, dispatch, resources) {
        Ok(machine) => machine,
        Err(stop) => return Outcome { warnings: Vec::new(), result: Err(stop) },
    };
    let mut checker = Checker::new(&machine, options);
    let result = machine.run_to_end(&mut Both(&mut checker, &mut Printer(print)));
    machine.copy_results_to(resources);
    Outcome { warnings: checker.reports(&machine), result }
}
