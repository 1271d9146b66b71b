//! Finds an array that has outgrown its place. Offsets, strides and locations are those of the default sizes.

use lanescope_ir::{Decoration, EntryPoint, Global, Member, Module, Space, Stage, StructType, Type};

use super::info::is_per_vertex;

fn offset(member: &Member) -> Option<u64> {
    member.decorations.get(Decoration::Offset).map(u64::from)
}

/// Where the last array within a laid-out type ends, in bytes. Nothing else can grow.
fn end_of_arrays(ty: &Type) -> u64 {
    match ty {
        Type::Array(array) => {
            u64::from(array.stride.unwrap_or(0)) * u64::from(array.length.default_value().unwrap_or(0))
        }
        Type::Struct(structure) => structure
            .members
            .iter()
            .filter_map(|member| Some(offset(member)? + end_of_arrays(&member.ty)))
            .max()
            .unwrap_or(0),
        _ => 0,
    }
}

pub(crate) fn of_members(structure: &StructType) -> Option<String> {
    let mut placed: Vec<_> =
        structure.members.iter().filter_map(|member| Some((offset(member)?, member))).collect();
    placed.sort_by_key(|&(offset, _)| offset);
    placed.iter().enumerate().find_map(|(position, &(start, member))| {
        let mut arrays = std::iter::successors(member.ty.as_array(), |array| array.element.as_array());
        let name = &member.name;
        if arrays
            .any(|array| array.stride.is_some_and(|stride| end_of_arrays(&array.element) > stride.into()))
        {
            return Some(format!(
                "the elements of `{name}` overlap, as `{}` keeps the layout of the default sizes",
                structure.name
            ));
        }
        let &(next_start, next) = placed.get(position + 1)?;
        (start + end_of_arrays(&member.ty) > next_start).then(|| {
            format!(
                "`{name}` runs into `{}`, as `{}` keeps the layout of the default sizes",
                next.name, structure.name
            )
        })
    })
}

fn location_count(stage: Stage, global: &Global) -> u32 {
    global
        .ty
        .as_array()
        .filter(|_| is_per_vertex(stage, global))
        .map_or(&global.ty, |array| &array.element)
        .locations()
}

/// `before` has the module's entry points as they were with the default sizes.
pub(crate) fn of_locations(before: &[EntryPoint], module: &Module) -> Option<String> {
    before.iter().zip(&module.entry_points).find_map(|(before, entry)| {
        let varyings = before.interface.iter().zip(&entry.interface);
        varyings
            .filter(|(old, new)| old != new && matches!(new.space, Space::Input | Space::Output))
            .find_map(|(old, new)| {
                let first = new.decorations.get(Decoration::Location)?;
                let [old_end, new_end] =
                    [old, new].map(|global| first.saturating_add(location_count(entry.stage, global)));
                let slot = |global: &Global| {
                    (
                        global.space,
                        [Decoration::Component, Decoration::Index]
                            .map(|kind| global.decorations.get(kind).unwrap_or(0)),
                    )
                };
                entry.interface.iter().filter(|other| slot(other) == slot(new)).find_map(|other| {
                    let taken = other
                        .decorations
                        .get(Decoration::Location)
                        .filter(|at| (old_end..new_end).contains(at))?;
                    Some(format!("`{}` runs into location {taken}, which is `{}`", new.name, other.name))
                })
            })
    })
}
