//! The sizes of the arrays that were declared without one.

use indexmap::IndexMap;
use lanescope_ir::{Decoration, Global, Length, Name, Space, Stage, Type};
use lanescope_source::{Code, Span};
use rustc_hash::FxHashMap;

use super::Survey;
use crate::builtins::legacy;
use crate::builtins::variables::{self, Kind};
use crate::check::layout::arrayed_length;
use crate::check::{Extent, UnitFacts};
use crate::dialect::Dialect;
use crate::hir::{GlobalPart, Storage};

#[derive(Default)]
struct Bounds {
    /// The most that an index needs, and that index.
    needed: (u32, Span),
    declared: Option<(u32, Span)>,
    is_unbounded: bool,
}

impl Survey {
    pub(super) fn size_arrays(
        &mut self,
        facts: &[&UnitFacts],
        used_built_ins: &FxHashMap<Name, Span>,
        dialect: &Dialect,
    ) {
        let mut arrays = IndexMap::<GlobalPart, Bounds>::new();
        for (part, extent, span) in facts.iter().flat_map(|facts| &facts.extents) {
            let bounds = arrays.entry(part.clone()).or_default();
            match *extent {
                Extent::AtLeast(count) if count > bounds.needed.0 => bounds.needed = (count, *span),
                Extent::AtLeast(_) => {}
                Extent::Exactly(count) => bounds.declared = Some((count, *span)),
                Extent::Unbounded => bounds.is_unbounded = true,
            }
        }
        for (global, size) in self.arrayed_lengths(used_built_ins, dialect) {
            arrays.entry(GlobalPart { global, member: None }).or_default().declared.get_or_insert(size);
        }
        for (part, Bounds { needed: (needed, index), declared, is_unbounded }) in arrays {
            if let Some((count, span)) = declared.filter(|(count, _)| *count < needed) {
                self.error(
                    Code::InvalidIndex,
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

    /// The size of each array that has an element for each vertex or primitive. A layout gives it,
    /// or else the first such array that has one of its own.
    fn arrayed_lengths(
        &mut self,
        used_built_ins: &FxHashMap<Name, Span>,
        dialect: &Dialect,
    ) -> Vec<(Name, (u32, Span))> {
        let stage = dialect.stage;
        let Some(space) = [
            (Stage::Geometry, Space::Input),
            (Stage::TessControl, Space::Output),
            (Stage::Mesh, Space::Output),
        ]
        .into_iter()
        .find_map(|(of, space)| (of == stage).then_some(space)) else {
            return Vec::new();
        };
        let mut first = None;
        let mut lengths = Vec::new();
        for (global, variable) in self.globals.clone() {
            let from_layout = arrayed_length(&self.settings, stage, &global);
            let is_arrayed = global.space == space
                && !global.decorations.has(Decoration::Patch)
                && global.ty.as_array().is_some();
            let own = variable
                .ty
                .part_count()
                .filter(|_| is_arrayed && (from_layout.is_some() || stage != Stage::Mesh));
            let size = from_layout.or_else(|| own.map(|own| *first.get_or_insert((own, variable.span))));
            if let Some((own, (count, source))) = own.zip(size).filter(|(own, (count, _))| own != count) {
                let message = format!("`{}` has {own} elements, but must have {count}", global.name);
                self.error(Code::InvalidIndex, variable.span, message, source, "as this says");
            }
            lengths.extend(is_arrayed.then(|| (global.name.clone(), size)));
        }
        let open_array = |decorations| Global {
            name: Name::default(),
            is_anonymous: false,
            space,
            ty: Type::array(Type::F32, Length::Runtime),
            decorations,
            initializer: None,
        };
        for name in used_built_ins.keys() {
            let block = variables::BLOCKS.iter().find(|block| {
                block.instance == Some(name) && (block.storage == Storage::In) == (space == Space::Input)
            });
            let mark = match (block, variables::find(name, dialect)) {
                (Some(block), _) => {
                    (block.members == Kind::PerPrimitive).then_some((Decoration::PerPrimitiveEXT, None))
                }
                (_, Some(row)) if row.kind == Kind::Indices => {
                    Some((Decoration::BuiltIn, Some(row.built_in as u32)))
                }
                _ => continue,
            };
            let size = arrayed_length(&self.settings, stage, &open_array(mark.into_iter().collect()));
            lengths.push((name.clone(), size));
        }
        let size_of = |block: &str| lengths.iter().find(|(name, _)| name == block).map(|(_, size)| *size);
        let apart = |block| {
            size_of(block).into_iter().flat_map(move |size| {
                legacy::ALL.iter().map(move |row| (format!("{}.{block}", row.name).into(), size))
            })
        };
        let legacy: Vec<_> = ["gl_in", "gl_out"].into_iter().flat_map(apart).collect();
        lengths.into_iter().chain(legacy).filter_map(|(name, size)| Some((name, size.or(first)?))).collect()
    }
}
