//! The sizes of the arrays that were declared without one.

use indexmap::IndexMap;
use lanescope_ir::{Decoration, Length, Name, Stage};
use lanescope_source::Span;

use super::Survey;
use crate::check::layout::vertices_per_invocation;
use crate::check::{Claims, Extent};
use crate::hir::{GlobalPart, Storage};

#[derive(Default)]
struct Bounds {
    /// The most that an index needs, and that index.
    needed: (u32, Span),
    declared: Option<(u32, Span)>,
    is_unbounded: bool,
}

impl Survey {
    pub(super) fn size_arrays(&mut self, claims: &[&Claims], stage: Stage) {
        let mut arrays = IndexMap::<GlobalPart, Bounds>::new();
        for (part, extent, span) in claims.iter().flat_map(|claims| &claims.extents) {
            let bounds = arrays.entry(part.clone()).or_default();
            match *extent {
                Extent::AtLeast(count) if count > bounds.needed.0 => bounds.needed = (count, *span),
                Extent::AtLeast(_) => {}
                Extent::Exactly(count) => bounds.declared = Some((count, *span)),
                Extent::Unbounded => bounds.is_unbounded = true,
            }
        }
        if let Some((size, names)) = self.per_vertex_arrays(stage) {
            for global in names {
                arrays.entry(GlobalPart { global, member: None }).or_default().declared.get_or_insert(size);
            }
        }
        for (part, Bounds { needed: (needed, index), declared, is_unbounded }) in arrays {
            if let Some((count, span)) = declared.filter(|(count, _)| *count < needed) {
                self.error(
                    span,
                    format!("this gives an array {count} elements, but element {} is used", needed - 1),
                    index,
                    "used here",
                );
            }
            let fixed = declared.map(|(count, _)| count).or((!is_unbounded).then_some(needed));
            self.adjustments.lengths.insert(part, fixed.map_or(Length::Runtime, Length::Fixed));
        }
    }

    /// The size that a layout or a sized declaration gives every per-vertex array, and their names.
    fn per_vertex_arrays(&mut self, stage: Stage) -> Option<((u32, Span), Vec<Name>)> {
        let (storage, built_in) = match stage {
            Stage::Geometry => (Storage::In, "gl_in"),
            Stage::TessControl => (Storage::Out, "gl_out"),
            _ => return None,
        };
        let from_layout =
            |setting| Some((vertices_per_invocation(std::slice::from_ref(setting), stage)?, setting.span));
        let mut size = self.settings.iter().find_map(from_layout);
        let mut names = vec![Name::from(built_in)];
        for (global, variable) in self.globals.clone() {
            if variable.storage != storage
                || global.decorations.has(Decoration::Patch)
                || global.ty.as_array().is_none()
            {
                continue;
            }
            names.push(global.name.clone());
            let Some(own) = global.ty.part_count() else { continue };
            let (count, source) = *size.get_or_insert((own, variable.span));
            if own != count {
                let message = format!("`{}` has {own} elements, but there are {count} vertices", global.name);
                self.error(variable.span, message, source, "as this says");
            }
        }
        Some((size?, names))
    }
}
