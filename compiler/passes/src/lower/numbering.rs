//! Gives a module the locations and bindings that glslang would, for builds that stand in for it.
//!
//! Applications have those numbers written into them, so the order here is not ours to improve.

use std::collections::BTreeMap;
use std::sync::Arc;

use lanescope_ir::interface::{needed_slot, slot_count};
use lanescope_ir::{Decoration, Dim, EntryPoint, Global, Module, Name, Space, Type, ValueDef};
use rustc_hash::{FxHashMap, FxHashSet};

/// The resources that one shift moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Sampler,
    Texture,
    CombinedSampler,
    Image,
    UniformBuffer,
    StorageBuffer,
    AccelerationStructure,
}

impl Class {
    fn of(global: &Global) -> Option<Class> {
        Some(match (global.space, global.ty.without_arrays()) {
            _ if global.heap().is_some() => return None,
            (Space::Uniform, _) => Class::UniformBuffer,
            (Space::Storage, _) => Class::StorageBuffer,
            (Space::Handle, Type::Sampler { .. }) => Class::Sampler,
            (Space::Handle, Type::SampledImage(_)) => Class::CombinedSampler,
            (Space::Handle, Type::Image(image)) if image.storage && image.dim != Dim::Subpass => Class::Image,
            (Space::Handle, Type::Image(_)) => Class::Texture,
            (Space::Handle, ty) if ty.is_handle() => Class::AccelerationStructure,
            _ => return None,
        })
    }
}

/// What is added to the bindings of a class, in one set or else in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shift {
    pub class: Class,
    pub set: Option<u32>,
    pub by: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Numbering {
    pub is_for_opengl: bool,
    pub assigns_bindings: bool,
    pub assigns_locations: bool,
    /// The last that applies wins, and one for a set wins over the others.
    pub shifts: Vec<Shift>,
    /// For the resources that name none.
    pub set: u32,
    pub first_uniform_location: u32,
    pub uniform_locations: Vec<(Name, u32)>,
}

/// The ends of the taken runs of slots, by their starts.
#[derive(Default)]
struct Taken(BTreeMap<u32, u32>);

impl Taken {
    fn take(&mut self, start: u32, count: u32) {
        let end = self.0.entry(start).or_default();
        *end = start.saturating_add(count).max(*end);
    }

    fn take_first_from(&mut self, mut start: u32, count: u32) -> u32 {
        for (&from, &to) in &self.0 {
            if from >= start.saturating_add(count) {
                break;
            }
            start = start.max(to);
        }
        self.take(start, count);
        start
    }
}

impl Numbering {
    /// The decoration that a global lacks and will not be given. OpenGL lets a sampler or an image go without a binding.
    pub fn lack(&self, global: &Global) -> Option<Decoration> {
        let needed = needed_slot(global).filter(|_| global.heap().is_none());
        needed.filter(|&kind| !global.decorations.has(kind)).filter(|&kind| match kind {
            Decoration::Location => !self.assigns_locations,
            _ => !(self.assigns_bindings || self.is_for_opengl && global.space == Space::Handle),
        })
    }

    /// The module has one entry point, whose interface is in the order of declaration.
    pub fn apply(&self, module: &mut Module) {
        let Some(entry) = module.entry_points.first() else { return };
        let functions = module.reachable_from(&entry.function);
        let live = functions.iter().flat_map(|func| func.used_globals()).map(|global| &global.name).collect();
        let mut globals: Vec<Global> = entry.interface.iter().map(|global| Global::clone(global)).collect();
        globals.sort_by_key(|global| {
            [Decoration::Binding, Decoration::DescriptorSet].map(|kind| !global.decorations.has(kind))
        });
        self.bind(&mut globals, entry, &live);
        if self.assigns_locations {
            self.locate(&mut globals, entry);
        }
        let globals: Vec<_> = globals.into_iter().map(Arc::new).collect();
        let by_name: FxHashMap<_, _> = globals.iter().map(|global| (&global.name, global)).collect();
        for value in module.functions.values_mut().flat_map(|func| Arc::make_mut(func).values.values_mut()) {
            if let ValueDef::Global(global) = &mut value.def
                && let Some(&numbered) = by_name.get(&global.name)
            {
                *global = numbered.clone();
            }
        }
        module.entry_points[0].interface = globals;
    }

    fn shift(&self, class: Class, set: u32) -> u32 {
        let find = |set| self.shifts.iter().rfind(|shift| (shift.class, shift.set) == (class, set));
        find(Some(set)).or_else(|| find(None)).map_or(0, |shift| shift.by)
    }

    fn bind(&self, globals: &mut [Global], entry: &EntryPoint, live: &FxHashSet<&Name>) {
        let mut sets = FxHashMap::<u32, Taken>::default();
        for global in globals {
            let Some(class) = Class::of(global) else {
                let is_loose = global.space == Space::Handle && global.heap().is_none();
                global.decorations.extend(is_loose.then_some((Decoration::DescriptorSet, Some(0))));
                continue;
            };
            let set = global.decorations.get(Decoration::DescriptorSet).unwrap_or(self.set);
            let (taken, base) = (sets.entry(set).or_default(), self.shift(class, set));
            let count = if self.is_for_opengl { slot_count(global, entry.stage) } else { 1 };
            let binding = match global.decorations.get(Decoration::Binding) {
                Some(own) => {
                    taken.take(own.saturating_add(base), count);
                    own.saturating_add(base)
                }
                None if self.assigns_bindings && live.contains(&global.name) => {
                    taken.take_first_from(base, count)
                }
                None => 0,
            };
            global
                .decorations
                .extend([(Decoration::Binding, Some(binding)), (Decoration::DescriptorSet, Some(set))]);
        }
    }

    fn locate(&self, globals: &mut [Global], entry: &EntryPoint) {
        let mut taken = FxHashMap::<Space, Taken>::default();
        for global in globals.iter().filter(|global| matches!(global.space, Space::Input | Space::Output)) {
            let members = global.ty.without_arrays().as_struct().into_iter().flat_map(|block| &block.members);
            let parts = members.map(|member| (&member.decorations, member.ty.locations()));
            for (decorations, count) in parts.chain([(&global.decorations, slot_count(global, entry.stage))])
            {
                if let Some(start) = decorations.get(Decoration::Location) {
                    taken.entry(global.space).or_default().take(start, count);
                }
            }
        }
        let mut next = FxHashMap::from_iter([(Space::Handle, self.first_uniform_location)]);
        for global in globals.iter_mut().filter(|global| !global.decorations.has(Decoration::Location)) {
            let is_uniform = global.space == Space::Handle && self.is_for_opengl;
            if !is_uniform && needed_slot(global) != Some(Decoration::Location) {
                continue;
            }
            let chosen = self.uniform_locations.iter().rfind(|(name, _)| is_uniform && *name == global.name);
            let location = chosen.map(|&(_, location)| location).unwrap_or_else(|| {
                let (next, count) = (next.entry(global.space).or_default(), slot_count(global, entry.stage));
                let start = taken.entry(global.space).or_default().take_first_from(*next, count);
                *next = start.saturating_add(count);
                start
            });
            global.decorations.insert(Decoration::Location, Some(location));
        }
    }
}
