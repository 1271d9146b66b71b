//! The locations and bindings that a global needs, and how many of them.

use super::for_one_vertex;
use crate::{Decoration, Global, Space, Stage, Type};

/// The decoration that a global needs, unless it is built in or its members have them.
pub fn needed_slot(global: &Global) -> Option<Decoration> {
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
        Space::TileImage => Some(Decoration::Location),
        Space::Handle | Space::TileAttachment | Space::Uniform | Space::Storage => Some(Decoration::Binding),
        _ => None,
    }
}

/// As OpenGL counts, where each element of an array of resources has a binding.
pub fn slot_count(global: &Global, stage: Stage) -> u32 {
    match global.space {
        Space::Input | Space::Output => for_one_vertex(global, stage).locations(),
        _ => leaves(&global.ty),
    }
}

/// A uniform takes a location for each scalar, vector, matrix or sampler in it.
pub fn leaves(ty: &Type) -> u32 {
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
