//! The report of a data race: the element, both accesses, both invocations, and what would order them.

use lanescope_ir::Stage;
use lanescope_source::{Code, Diagnostic};

use super::Checker;
use super::shadow::Stamp;
use super::site::{Class, Extent, Kind};
use crate::machine::Machine;
use crate::observe::MemoryAccess;

/// Two accesses that conflict, of which the second is being made.
pub(super) struct Race {
    pub earlier: Stamp,
    pub now: Stamp,
    pub class: Class,
    /// The narrowest scope that holds both invocations.
    pub apart: Extent,
    pub is_ordered: bool,
    pub is_coherent: bool,
}

fn verb(kind: Kind) -> &'static str {
    match kind {
        Kind::Read => "reads",
        Kind::Write => "writes",
        Kind::AtomicRead => "atomically reads",
        Kind::AtomicWrite => "atomically writes",
    }
}

impl Race {
    /// A race is benign if both write the same value.
    pub(super) fn report(
        &self,
        checker: &Checker,
        machine: &Machine,
        access: &MemoryAccess,
        is_benign: bool,
    ) -> Diagnostic {
        let (own, other, at) =
            (checker.sites[self.now.site], checker.sites[self.earlier.site], machine.accessor());
        let name = machine.name_of_access(at.function, &at.function[at.inst], access.lane, access.address);
        let who = machine.describe(access.lane);
        let whom = machine.describe_in(checker.order.workgroup_of(self.earlier), self.earlier.lane.into());
        let report = match is_benign {
            true => {
                let message = format!("several invocations write the same value to {name}, in no order");
                Diagnostic::warning(Code::DataRace, own.span, message)
            }
            false => Diagnostic::error(Code::DataRace, own.span, format!("data race on {name}")),
        };
        let (does, did) = (verb(own.kind), verb(other.kind));
        let report = report
            .with_label(other.span, format!("{whom} {did} it here"))
            .with_note(format!("{who} {does} it, and {whom} {did} it"));
        self.remedies(machine.entry().stage, [own.kind, other.kind], own.span == other.span)
            .into_iter()
            .fold(report, Diagnostic::with_note)
    }

    fn remedies(&self, stage: Stage, kinds: [Kind; 2], is_one_place: bool) -> Vec<String> {
        let (memory, fence) = match self.class {
            Class::Shared => ("variable", ""),
            Class::Buffer => ("buffer", "memoryBarrierBuffer(); "),
            Class::Image => ("image", "memoryBarrierImage(); "),
        };
        let barrier = match (stage, self.class) {
            (Stage::Kernel, Class::Shared) => "`barrier(CLK_LOCAL_MEM_FENCE)`".into(),
            (Stage::Kernel, _) => "`barrier(CLK_GLOBAL_MEM_FENCE)`".into(),
            _ => format!("`{fence}barrier();`"),
        };
        let is_for_barrier = stage.has_workgroups() && self.apart < Extent::Device && !is_one_place;
        let order = match self.apart {
            _ if kinds.iter().all(|kind| kind.is_atomic()) => "the atomics' scopes have to hold both invocations".into(),
            _ if is_one_place && kinds == [Kind::Write; 2] => {
                "let only one invocation write each element, or use an atomic operation".into()
            }
            _ if !stage.has_workgroups() => "no barrier orders these invocations: use atomic operations for both accesses".into(),
            Extent::Device => "no barrier orders two workgroups: use atomic operations, a release and an acquire of an atomic flag, or two dispatches".into(),
            Extent::Subgroup if stage != Stage::Kernel => format!(
                "{barrier} between the two would order them, and so would `subgroupBarrier();` while both are in one subgroup"
            ),
            _ => format!("{barrier} between the two would order them"),
        };
        let coherence = match self.is_ordered {
            true => format!(
                "they are ordered, but the write may not reach the other invocation unless the {memory} is `coherent`"
            ),
            false => format!("for a barrier to pass the write on, the {memory} has to be `coherent` too"),
        };
        let needs_coherence = !self.is_coherent && (self.is_ordered || is_for_barrier);
        (!self.is_ordered).then_some(order).into_iter().chain(needs_coherence.then_some(coherence)).collect()
    }
}
