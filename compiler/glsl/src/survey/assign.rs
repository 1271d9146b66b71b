//! Gives OpenGL's variables the locations and bindings that SPIR-V needs and the source left out.
//!
//! Each takes the first free run, in the order of declaration. So two stages that declare their
//! varyings in the same order agree. OpenGL numbers the bindings of each kind of resource apart, but
//! reflection and `run` do not, so a binding is free only if no resource has it.

use std::collections::BTreeMap;
use std::sync::Arc;

use lanescope_ir::{Decoration, Global, Name, Space, Stage, Type};
use lanescope_source::Span;
use rustc_hash::FxHashMap;

use super::Survey;
use super::interface::for_one_vertex;
use crate::builtins::legacy;
use crate::check;
use crate::dialect::Dialect;

/// Slots that are numbered apart from all others: the bindings, or the locations of one space.
type Family = Option<Space>;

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

/// A uniform takes a location for each scalar, vector, matrix or sampler in it.
fn leaves(ty: &Type) -> u32 {
    match ty {
        Type::Array(array) => {
            leaves(&array.element).saturating_mul(array.length.default_value().unwrap_or(1))
        }
        Type::Struct(structure) if !structure.is_block => {
            structure.members.iter().map(|member| leaves(&member.ty)).fold(0, u32::saturating_add)
        }
        _ => 1,
    }
}

/// The decoration that a global needs, unless it is built in or its members have them.
pub(super) fn needed_slot(global: &Global) -> Option<Decoration> {
    let members = || global.ty.without_arrays().as_struct().into_iter().flat_map(|block| &block.members);
    match global.space {
        Space::Input | Space::Output => {
            let is_placed = |kind| members().any(|member| member.decorations.has(kind));
            let needs_none = global.decorations.has(Decoration::BuiltIn)
                || is_placed(Decoration::BuiltIn)
                || is_placed(Decoration::Location);
            (!needs_none).then_some(Decoration::Location)
        }
        Space::Handle if !global.ty.without_arrays().is_handle() => Some(Decoration::Location),
        Space::Handle | Space::Uniform | Space::Storage => Some(Decoration::Binding),
        _ => None,
    }
}

impl Survey {
    pub(super) fn assign_slots(&mut self, used_built_ins: &FxHashMap<Name, Span>, dialect: &Dialect) {
        let used = legacy::ALL
            .iter()
            .filter(|row| row.gate.is_open(dialect) && used_built_ins.contains_key(row.name));
        let built_in = used.map(|row| Arc::new(check::legacy::global(row.name, row.ty(), row.role)));
        let declared = self.globals.iter().map(|(global, _)| global.clone());
        let globals: Vec<_> =
            declared.chain(built_in).map(|global| self.adjustments.apply(&global)).collect();
        let slots = free_slots(&globals, dialect.stage).into_iter();
        self.adjustments.slots.extend(slots.map(|(name, _, slot)| (name, slot)));
    }
}

/// A location or a binding for each global that needs one and has none.
pub(crate) fn free_slots(globals: &[Arc<Global>], stage: Stage) -> Vec<(Name, Decoration, u32)> {
    let (mut taken, mut lacking) = (FxHashMap::<Family, Taken>::default(), Vec::new());
    for global in globals {
        let family = |kind| (kind == Decoration::Location).then_some(global.space);
        let count = match global.space {
            Space::Input | Space::Output => for_one_vertex(global, stage).locations(),
            _ => leaves(&global.ty),
        };
        let members = global.ty.without_arrays().as_struct().into_iter().flat_map(|block| &block.members);
        let parts = members.map(|member| (&member.decorations, member.ty.locations()));
        for (decorations, count) in parts.chain([(&global.decorations, count)]) {
            for kind in [Decoration::Location, Decoration::Binding] {
                if let Some(start) = decorations.get(kind) {
                    taken.entry(family(kind)).or_default().take(start, count);
                }
            }
        }
        let needed = needed_slot(global).filter(|&kind| !global.decorations.has(kind));
        lacking.extend(needed.map(|kind| (global, kind, family(kind), count)));
    }
    let assign = |(global, kind, family, count): (&Arc<Global>, _, _, _)| {
        (global.name.clone(), kind, taken.entry(family).or_default().take_next(count))
    };
    lacking.into_iter().map(assign).collect()
}
