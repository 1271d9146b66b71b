//! The inputs and outputs that an entry point uses, by location and by built-in.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use lanescope_ir::{BuiltIn, Decoration, Decorations, EntryPoint, Global, Space, Stage, Type};
use serde::Serialize;

use super::summary::{Access, Index, Summary};

/// No variable is listed with more locations than this, which is far beyond any device.
const MAX_LOCATIONS: u32 = 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Interface {
    pub inputs_read: BTreeSet<u32>,
    pub outputs_written: BTreeSet<u32>,
    pub outputs_read: BTreeSet<u32>,
    /// A dynamic index marks its whole array.
    pub inputs_indexed_dynamically: BTreeSet<u32>,
    pub outputs_indexed_dynamically: BTreeSet<u32>,
    pub inputs_16bit: BTreeSet<u32>,
    pub outputs_16bit: BTreeSet<u32>,
    pub inputs_64bit: BTreeSet<u32>,
    pub outputs_64bit: BTreeSet<u32>,
    /// Those of 64-bit vectors that take two locations.
    pub dual_slot_inputs: BTreeSet<u32>,
    pub dual_slot_outputs: BTreeSet<u32>,
    pub patch_inputs: BTreeSet<u32>,
    pub patch_outputs: BTreeSet<u32>,
    pub per_primitive_inputs: BTreeSet<u32>,
    pub per_primitive_outputs: BTreeSet<u32>,
    pub per_view_outputs: BTreeSet<u32>,
    /// In a tessellation control or mesh shader, what is used of vertices other than the invocation's own.
    pub cross_invocation_inputs: BTreeSet<u32>,
    pub cross_invocation_outputs: BTreeSet<u32>,
    /// The built-in inputs that are read.
    pub system_values: BTreeSet<String>,
    pub built_ins_written: BTreeSet<String>,
    pub clip_distances: u32,
    pub cull_distances: u32,
    pub uses_dual_source_blend: bool,
    /// In bytes, by buffer.
    pub transform_feedback_strides: BTreeMap<u32, u32>,
    #[serde(skip)]
    pub(super) built_ins_read: BTreeSet<BuiltIn>,
}

/// A part of an input or an output.
#[derive(Clone)]
struct Part<'g> {
    ty: Type,
    location: Option<u32>,
    /// Of the variable, then of the members on the way.
    decorations: Vec<&'g Decorations>,
    is_dynamic: bool,
}

impl Interface {
    pub(super) fn of(entry: &EntryPoint, summary: &Summary) -> Interface {
        let mut interface =
            Interface { built_ins_read: summary.system_values.clone(), ..Interface::default() };
        for used in
            summary.globals.values().filter(|used| matches!(used.global.space, Space::Input | Space::Output))
        {
            for (path, &access) in &used.paths {
                interface.note(entry.stage, &used.global, path, access);
            }
        }
        for global in entry.interface.iter().chain(summary.globals.values().map(|used| &used.global)) {
            let get = |kind| global.decorations.get(kind);
            interface
                .transform_feedback_strides
                .extend(get(Decoration::XfbBuffer).zip(get(Decoration::XfbStride)));
        }
        interface.system_values =
            interface.built_ins_read.iter().map(|built_in| format!("{built_in:?}")).collect();
        interface
    }

    fn note(&mut self, stage: Stage, global: &Global, mut path: &[Index], access: Access) {
        let (mut ty, mut is_cross_invocation) = (&global.ty, false);
        if let Some(vertices) = ty.as_array().filter(|_| is_per_vertex(stage, global)) {
            is_cross_invocation =
                matches!(stage, Stage::TessControl | Stage::Mesh) && path.first() != Some(&Index::Invocation);
            (ty, path) = (&vertices.element, path.get(1..).unwrap_or_default());
        }
        let location = global.decorations.get(Decoration::Location);
        let whole =
            Part { ty: ty.clone(), location, decorations: vec![&global.decorations], is_dynamic: false };
        visit(ty, whole, path, &mut |part| {
            let is_input = global.space == Space::Input;
            match part.decorations.iter().find_map(|decorations| decorations.built_in()) {
                Some(built_in) => self.note_built_in(built_in, part, is_input, access),
                None if is_input => self.note_input(part, is_cross_invocation),
                None => self.note_output(part, is_cross_invocation, access),
            }
        });
    }

    fn note_built_in(&mut self, built_in: BuiltIn, part: &Part<'_>, is_input: bool, access: Access) {
        self.built_ins_read.extend(is_input.then_some(built_in));
        self.built_ins_written.extend(access.contains(Access::WRITE).then(|| format!("{built_in:?}")));
        let count = match built_in {
            BuiltIn::ClipDistance => &mut self.clip_distances,
            BuiltIn::CullDistance => &mut self.cull_distances,
            _ => return,
        };
        *count = part.ty.locations().max(*count);
    }

    fn note_input(&mut self, part: &Part<'_>, is_cross_invocation: bool) {
        part.add_to([
            (&mut self.inputs_read, true),
            (&mut self.inputs_indexed_dynamically, part.is_dynamic),
            (&mut self.inputs_16bit, part.has_width(16)),
            (&mut self.inputs_64bit, part.has_width(64)),
            (&mut self.dual_slot_inputs, part.is_dual_slot()),
            (&mut self.patch_inputs, part.has(Decoration::Patch)),
            (&mut self.per_primitive_inputs, part.has(Decoration::PerPrimitiveEXT)),
            (&mut self.cross_invocation_inputs, is_cross_invocation),
        ]);
    }

    fn note_output(&mut self, part: &Part<'_>, is_cross_invocation: bool, access: Access) {
        self.uses_dual_source_blend |= part.decorations[0].get(Decoration::Index) == Some(1);
        part.add_to([
            (&mut self.outputs_written, access.contains(Access::WRITE)),
            (&mut self.outputs_read, access.contains(Access::READ)),
            (&mut self.outputs_indexed_dynamically, part.is_dynamic),
            (&mut self.outputs_16bit, part.has_width(16)),
            (&mut self.outputs_64bit, part.has_width(64)),
            (&mut self.dual_slot_outputs, part.is_dual_slot()),
            (&mut self.per_primitive_outputs, part.has(Decoration::PerPrimitiveEXT)),
            (&mut self.per_view_outputs, part.has(Decoration::PerViewNV)),
            (&mut self.patch_outputs, part.has(Decoration::Patch)),
            (&mut self.cross_invocation_outputs, is_cross_invocation),
        ]);
    }
}

fn column(ty: &Type) -> Type {
    ty.element().filter(|_| matches!(ty, Type::Matrix { .. })).unwrap_or_else(|| ty.clone())
}

/// Whether the outermost array runs over vertices, and so takes no locations.
pub(crate) fn is_per_vertex(stage: Stage, global: &Global) -> bool {
    let members = global.ty.without_arrays().as_struct().map_or(&[][..], |block| &block.members);
    let is_patch = global.decorations.has(Decoration::Patch)
        || members.iter().any(|member| member.decorations.has(Decoration::Patch))
        || matches!(global.decorations.built_in(), Some(BuiltIn::TessLevelInner | BuiltIn::TessLevelOuter));
    match (stage, global.space) {
        (Stage::TessControl, _) | (Stage::TessEvaluation | Stage::Geometry, Space::Input) => !is_patch,
        (Stage::Mesh, Space::Output) => true,
        _ => global.decorations.has(Decoration::PerVertexKHR),
    }
}

/// Shows `found` each part that a path may lead to. `ty` is the type of `part`.
fn visit<'g>(ty: &'g Type, part: Part<'g>, path: &[Index], found: &mut impl FnMut(&Part<'_>)) {
    let is_built_in = part.decorations.iter().any(|decorations| decorations.has(Decoration::BuiltIn));
    let (step, rest) = (path.first(), path.get(1..).unwrap_or_default());
    let nth = |element: Type, index: u32| {
        let location =
            part.location.map(|first| first.saturating_add(element.locations().saturating_mul(index)));
        Part { ty: element, location, ..part.clone() }
    };
    match (ty, step) {
        _ if is_built_in => found(&part),
        (Type::Struct(block), _) => {
            let mut next = part.location;
            for (index, member) in (0..).zip(&block.members) {
                let location = member.decorations.get(Decoration::Location).or(next);
                next = location.map(|first| first.saturating_add(member.ty.locations()));
                if step.is_none_or(|step| *step == Index::Fixed(index)) {
                    let decorations = [&part.decorations[..], &[&member.decorations]].concat();
                    visit(
                        &member.ty,
                        Part { ty: member.ty.clone(), location, decorations, ..part },
                        rest,
                        found,
                    );
                }
            }
        }
        (Type::Array(array), Some(&Index::Fixed(index))) => {
            visit(&array.element, nth(array.element.clone(), index), rest, found)
        }
        (Type::Matrix { .. }, Some(&Index::Fixed(index))) => found(&nth(column(ty), index)),
        (Type::Array(_) | Type::Matrix { .. }, Some(_)) => found(&Part { is_dynamic: true, ..part }),
        _ => found(&part),
    }
}

impl Part<'_> {
    fn has(&self, kind: Decoration) -> bool {
        self.decorations.iter().any(|decorations| decorations.has(kind))
    }

    fn has_width(&self, bits: u8) -> bool {
        self.ty.contains(&|ty| ty.scalar().is_some_and(|scalar| scalar.bits == bits))
    }

    fn is_dual_slot(&self) -> bool {
        self.ty.contains(&|ty| ty.scalar().is_some() && column(ty).locations() == 2)
    }

    fn locations(&self) -> Range<u32> {
        self.location
            .map_or(0..0, |first| first..first.saturating_add(self.ty.locations().min(MAX_LOCATIONS)))
    }

    fn add_to<const N: usize>(&self, sets: [(&mut BTreeSet<u32>, bool); N]) {
        sets.into_iter().filter(|(_, belongs)| *belongs).for_each(|(set, _)| set.extend(self.locations()));
    }
}
