//! Whether one stage gets from the stage before it what it reads.

use std::collections::BTreeMap;

use lanescope_source::{Code, Diagnostic, Span};

use super::stage::{Mismatch, StageInterface, for_one_vertex};
use crate::{Decoration, Decorations, Global, Member, Name, Space, Stage, Type};

/// No device has nearly so many locations.
const LOCATIONS_COMPARED: u32 = 256;

/// What matches an input with an output.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    /// With the component.
    Location(u32, u32),
    /// In OpenGL, where no location is given.
    Name(Name),
}

/// The inputs or the outputs of a stage, apart from those that are built in.
fn varyings<'a>(interface: &'a StageInterface<'_>, space: Space) -> impl Iterator<Item = (&'a Global, Span)> {
    let is_built_in = |global: &Global| {
        let members = global.ty.without_arrays().as_struct().into_iter().flat_map(|block| &block.members);
        let mut decorations = members.map(|member| &member.decorations).chain([&global.decorations]);
        global.name.starts_with("gl_") || decorations.any(|own| own.has(Decoration::BuiltIn))
    };
    let all = interface.globals.iter().map(|(global, span)| (&**global, *span));
    all.filter(move |(global, _)| global.space == space && !is_built_in(global))
}

/// Adds the scalar or vector at each location that a type takes, and gives the next location.
fn place(
    ty: &Type,
    decorations: &Decorations,
    next: Option<u32>,
    slots: &mut Vec<(Key, Type)>,
) -> Option<u32> {
    let first = decorations.get(Decoration::Location).or(next);
    if let Some(structure) = ty.as_struct() {
        return structure
            .members
            .iter()
            .fold(first, |next, member| place(&member.ty, &member.decorations, next, slots));
    }
    let first = first.filter(|&first| first < LOCATIONS_COMPARED)?;
    if ty.as_vector().is_some() {
        slots.push((Key::Location(first, decorations.get(Decoration::Component).unwrap_or(0)), ty.clone()));
        return Some(first + ty.locations());
    }
    let component: Decorations =
        decorations.iter().filter(|(kind, _)| *kind == Decoration::Component).collect();
    (0..ty.part_count()?).try_fold(first, |next, _| place(&ty.element()?, &component, Some(next), slots))
}

fn by_name(global: &Global, ty: &Type) -> Vec<(Key, Type)> {
    match ty.without_arrays().as_struct().filter(|block| block.is_block) {
        Some(block) => block
            .members
            .iter()
            .map(|it| (Key::Name(format!("{}.{}", block.name, it.name).into()), it.ty.clone()))
            .collect(),
        None => vec![(Key::Name(global.name.clone()), ty.clone())],
    }
}

fn by_location(global: &Global, ty: &Type) -> Vec<(Key, Type)> {
    let mut slots = Vec::new();
    place(ty, &global.decorations, None, &mut slots);
    slots
}

/// Each scalar or vector that an input or an output has for one vertex, after its location and its component.
pub fn located_parts(global: &Global, stage: Stage) -> impl Iterator<Item = (u32, u32, Type)> {
    by_location(global, for_one_vertex(global, stage)).into_iter().filter_map(|(key, ty)| match key {
        Key::Location(location, component) => Some((location, component, ty)),
        Key::Name(_) => None,
    })
}

/// A wider vector may feed a narrower one.
fn feeds(output: &Type, input: &Type) -> bool {
    is_alike(output, input)
        || output.as_vector().zip(input.as_vector()).is_some_and(|(from, to)| from.0 == to.0 && from.1 > to.1)
}

/// The precision of a structure's members may differ between stages.
fn is_alike(output: &Type, input: &Type) -> bool {
    match (output, input) {
        (Type::Array(from), Type::Array(to)) => {
            from.length == to.length && is_alike(&from.element, &to.element)
        }
        (Type::Struct(from), Type::Struct(to)) => {
            let is_same = |(from, to): (&Member, &Member)| from.name == to.name && is_alike(&from.ty, &to.ty);
            from.name == to.name
                && from.members.len() == to.members.len()
                && from.members.iter().zip(&to.members).all(is_same)
        }
        _ => output == input,
    }
}

/// A warning for each input that `reader` uses and `writer` does not write. `writer_name` is a phrase for
/// that stage within a sentence.
pub fn unmatched_inputs(
    reader: &StageInterface<'_>,
    writer: &StageInterface<'_>,
    writer_name: &str,
) -> Vec<Mismatch> {
    let mut outputs = BTreeMap::new();
    for (global, span) in varyings(writer, Space::Output) {
        let ty = for_one_vertex(global, writer.stage);
        let slots = by_location(global, ty).into_iter().chain(by_name(global, ty));
        outputs.extend(slots.map(|(key, ty)| (key, (ty, span))));
    }
    let has_locations = outputs.keys().any(|key| matches!(key, Key::Location(..)));
    let is_fed = |(key, ty): &(Key, Type)| outputs.get(key).is_some_and(|(output, _)| feeds(output, ty));
    let mismatch = |(global, span): (&Global, Span)| {
        let ty = for_one_vertex(global, reader.stage);
        let located = Some(by_location(global, ty)).filter(|slots| !slots.is_empty());
        let slots =
            located.filter(|_| has_locations || outputs.is_empty()).unwrap_or_else(|| by_name(global, ty));
        let (key, ty) =
            slots.into_iter().find(|slot| !is_fed(slot)).filter(|_| (reader.is_used)(&global.name, None))?;
        let place = match &key {
            Key::Location(location, _) => format!("at location {location}"),
            Key::Name(name) => format!("as `{name}`"),
        };
        let (read, output) = ((reader.spell)(&ty), outputs.get(&key));
        let written = output.map_or("nothing".into(), |(ty, _)| format!("a `{}`", (reader.spell)(ty)));
        let message = format!("this reads a `{read}` {place}, and {writer_name} writes {written} there");
        Some(Mismatch {
            warning: Diagnostic::warning(Code::StageMismatch, span, message),
            counterpart: output.map(|&(_, span)| (span, "the output")),
        })
    };
    varyings(reader, Space::Input).filter_map(mismatch).collect()
}
