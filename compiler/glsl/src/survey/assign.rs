//! Gives OpenGL's variables the locations and bindings that SPIR-V needs and the source left out.
//!
//! OpenGL links a program's stages by name, and SPIR-V by number. So an input takes the location of
//! the output that has its name, and a uniform or a resource has one number in every stage. The rest
//! take the first free run, in the order of declaration. OpenGL numbers the bindings of each kind of
//! resource apart, but reflection and `run` do not, so a binding is free only if no resource has it.

use std::collections::BTreeMap;
use std::sync::Arc;

use lanescope_ir::interface::{needed_slot, slot_count};
use lanescope_ir::{Decoration, Global, Name, Space, Stage};
use lanescope_language::{OpenSlots, Slots, Unit};
use lanescope_source::{Db, Span};
use rustc_hash::FxHashMap;

use super::{Survey, survey};
use crate::builtins::legacy;
use crate::check;
use crate::dialect::Dialect;
use crate::item::stage;

/// Slots that are numbered apart from all others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Family {
    Bindings,
    /// The locations of uniforms outside blocks.
    Uniforms,
    /// Of the stage at this position in the program.
    Inputs(usize),
    Outputs(usize),
}

impl Family {
    fn of(kind: Decoration, space: Space, position: usize) -> Family {
        match space {
            _ if kind == Decoration::Binding => Family::Bindings,
            Space::Input => Family::Inputs(position),
            Space::Output => Family::Outputs(position),
            _ => Family::Uniforms,
        }
    }
}

/// The ends of the taken runs by their starts, and a slot below which none is free.
#[derive(Default)]
struct Taken(BTreeMap<u32, u32>, u32);

impl Taken {
    fn take(&mut self, start: u32, count: u32) {
        let end = self.0.entry(start).or_default();
        *end = start.saturating_add(count).max(*end);
    }

    fn take_next(&mut self, count: u32) -> u32 {
        let mut start = self.1;
        while let Some(run) = self.0.first_entry().filter(|run| *run.key() < start.saturating_add(count)) {
            start = start.max(run.remove());
        }
        self.1 = start.saturating_add(count);
        start
    }
}

/// What OpenGL links a global by. An input has the key of the output that feeds it.
fn link_key(global: &Global, family: Family) -> (Family, Space, &str) {
    let block = global.ty.without_arrays().as_struct().filter(|block| block.is_block);
    let name = block.map_or(&global.name, |block| &block.name);
    match family {
        Family::Inputs(position @ 1..) => (Family::Outputs(position - 1), Space::Output, name),
        _ => (family, global.space, name),
    }
}

impl Survey {
    /// `agreed` are the slots that the rest of its program calls for.
    pub(super) fn assign_slots(
        &mut self,
        used_built_ins: &FxHashMap<Name, Span>,
        dialect: &Dialect,
        agreed: &Slots,
    ) {
        let used = legacy::ALL
            .iter()
            .filter(|row| row.gate.is_open(dialect) && used_built_ins.contains_key(row.name));
        let built_in = used.map(|row| Arc::new(check::legacy::global(row.name, row.ty(), row.role)));
        let declared = self.globals.iter().map(|(global, _)| global.clone());
        self.unnumbered = declared.chain(built_in).map(|global| self.adjustments.apply(&global)).collect();
        if !dialect.is_vulkan() && dialect.open_slots == OpenSlots::default() {
            let own = free_slots(&[(dialect.stage, &self.unnumbered)], 0);
            self.adjustments.slots.extend(own.into_iter().chain(agreed.iter().cloned()));
        }
    }
}

/// Whether a unit leaves any location or binding to the compiler.
pub fn has_assigned_slots(db: &dyn Db, unit: Unit) -> bool {
    !survey(db, unit).adjustments.slots.is_empty()
}

/// The slots that a unit needs in a program, unless it has those alone too. `program` has it, in the order of stages.
pub fn slots_in_program(db: &dyn Db, unit: Unit, program: &[Unit]) -> Slots {
    let stages: Vec<_> = program.iter().map(|&it| (stage(db, it), &survey(db, it).unnumbered[..])).collect();
    let position = program.iter().position(|&it| it == unit).expect("the unit is in its program");
    let mut slots = free_slots(&stages, position);
    slots.retain(|(name, slot)| survey(db, unit).adjustments.slots.get(name) != Some(slot));
    slots
}

/// A slot for each global of the stage at `wanted` that needs one and has none.
pub(crate) fn free_slots(stages: &[(Stage, &[Arc<Global>])], wanted: usize) -> Slots {
    let (mut taken, mut linked) = (FxHashMap::<Family, Taken>::default(), FxHashMap::default());
    let mut counts = FxHashMap::<_, u32>::default();
    let mut lacking = vec![Vec::new(); stages.len()];
    for (position, &(stage, globals)) in stages.iter().enumerate() {
        for global in globals {
            let (family, count) =
                (|kind| Family::of(kind, global.space, position), slot_count(global, stage));
            let members = global.ty.without_arrays().as_struct().into_iter().flat_map(|block| &block.members);
            let parts = members.map(|member| (&member.decorations, member.ty.locations()));
            for (decorations, count) in parts.chain([(&global.decorations, count)]) {
                for kind in [Decoration::Location, Decoration::Binding] {
                    if let Some(start) = decorations.get(kind) {
                        taken.entry(family(kind)).or_default().take(start, count);
                    }
                }
            }
            let Some(kind) = needed_slot(global) else { continue };
            let key = link_key(global, family(kind));
            // An array with no size may be longer in a later stage.
            counts.entry(key).and_modify(|most| *most = count.max(*most)).or_insert(count);
            match global.decorations.get(kind) {
                Some(start) => _ = linked.entry(key).or_insert(start),
                None => lacking[position].push((global, family(kind), key)),
            }
        }
    }
    let mut slots = Slots::new();
    for globals in &lacking[..=wanted] {
        for &(_, family, key) in globals {
            if let Some(&start) = linked.get(&key) {
                taken.entry(family).or_default().take(start, counts[&key]);
            }
        }
        let assign = |&(global, family, key): &(&Arc<Global>, _, _)| {
            let next = || taken.entry(family).or_default().take_next(counts[&key]);
            (global.name.clone(), *linked.entry(key).or_insert_with(next))
        };
        slots = globals.iter().map(assign).collect();
    }
    slots
}
