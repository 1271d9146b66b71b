//! Whether one stage gets from the stage before it what it reads.

use std::collections::BTreeMap;
use std::sync::Arc;

use lanescope_ir::{Decoration, Decorations, Global, Member, Name, Space, Type};
use lanescope_source::{Code, Db, Diagnostic, Location};

use crate::hir::Variable;
use crate::item::{locate, resolve_diagnostic, stage};
use crate::survey::{for_one_vertex, survey};
use crate::types::Spelled;
use crate::unit::Unit;
use crate::usage::is_used;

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

fn interface(db: &dyn Db, unit: Unit, space: Space) -> impl Iterator<Item = &(Arc<Global>, Arc<Variable>)> {
    let is_own =
        move |(global, _): &&(Arc<Global>, _)| global.space == space && !global.name.starts_with("gl_");
    survey(db, unit).globals.iter().filter(is_own)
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

/// As a phrase within a sentence: "the vertex stage, in `a.vert`,".
pub(crate) fn describe_stage(db: &dyn Db, unit: Unit) -> String {
    let file = unit.root(db).path(db).file_name().unwrap_or_default().display();
    format!("the {} stage, in `{file}`,", stage(db, unit).describe())
}

/// A warning for each input that `unit` uses and `previous` does not write.
pub fn unmatched_inputs(db: &dyn Db, unit: Unit, previous: Unit) -> Vec<Diagnostic<Location>> {
    let mut outputs = BTreeMap::new();
    for (global, variable) in interface(db, previous, Space::Output) {
        let ty = for_one_vertex(global, stage(db, previous));
        outputs.extend(
            [by_location(global, ty), by_name(global, ty)]
                .concat()
                .into_iter()
                .map(|(key, ty)| (key, (ty, variable.span))),
        );
    }
    let has_locations = outputs.keys().any(|key| matches!(key, Key::Location(..)));
    let writer = describe_stage(db, previous);
    let mut warnings = Vec::new();
    for (global, variable) in interface(db, unit, Space::Input) {
        let ty = for_one_vertex(global, stage(db, unit));
        let located = Some(by_location(global, ty)).filter(|slots| !slots.is_empty());
        let is_fed = |(key, ty): &(Key, Type)| outputs.get(key).is_some_and(|(output, _)| feeds(output, ty));
        let slots =
            located.filter(|_| has_locations || outputs.is_empty()).unwrap_or_else(|| by_name(global, ty));
        let Some((key, ty)) =
            slots.into_iter().find(|slot| !is_fed(slot)).filter(|_| is_used(db, unit, &global.name, None))
        else {
            continue;
        };
        let (output, place) = (
            outputs.get(&key),
            match &key {
                Key::Location(location, _) => format!("at location {location}"),
                Key::Name(name) => format!("as `{name}`"),
            },
        );
        let written = output.map_or("nothing".into(), |(ty, _)| format!("a `{}`", Spelled(ty)));
        let message = format!("this reads a `{}` {place}, and {writer} writes {written} there", Spelled(&ty));
        let warning =
            resolve_diagnostic(db, unit, Diagnostic::warning(Code::StageMismatch, variable.span, message));
        let declared = output.and_then(|(_, span)| locate(db, previous, *span));
        warnings.push(declared.into_iter().fold(warning, |warning, at| warning.with_label(at, "the output")));
    }
    warnings
}
