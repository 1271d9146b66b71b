//! What the rest of a unit adds to a global or a subroutine type after its declaration.

use std::sync::Arc;

use lanescope_ir::{ArrayType, Decoration, Global, Length, Name, Space, StructType, Type};
use rustc_hash::FxHashMap;

use super::assign::needed_slot;
use crate::hir::GlobalPart;
use crate::syntax::keywords::Words;
use crate::types::{is_unsized_array, with_length};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Adjustments {
    /// For the arrays that were declared without a size. One that is not here has one element.
    pub(super) lengths: FxHashMap<GlobalPart, Length>,
    /// `invariant` and `precise`.
    pub(super) words: FxHashMap<GlobalPart, Words>,
    /// By transform feedback buffer.
    pub(super) strides: FxHashMap<u32, u32>,
    /// The locations and bindings that were assigned.
    pub(super) slots: FxHashMap<Name, u32>,
    /// The index and the symbol of each function of a subroutine type.
    pub subroutines: FxHashMap<Name, Vec<(u32, Name)>>,
    pub(super) is_all_invariant: bool,
    pub has_precise_members: bool,
    pub is_bindless: bool,
}

impl Adjustments {
    /// Whether a global could be other than it was declared.
    pub(crate) fn may_apply_to(global: &Global) -> bool {
        global.space == Space::Output
            || is_unsized_array(&global.ty)
            || needed_slot(global).is_some_and(|kind| !global.decorations.has(kind))
            || (!ends_open(global) && global.ty.contains(&is_unsized_array))
    }

    pub(crate) fn has(&self, part: &GlobalPart, word: Words) -> bool {
        self.words.get(part).is_some_and(|words| words.contains(word))
    }

    /// The global as the IR has it.
    pub(crate) fn apply(&self, declared: &Arc<Global>) -> Arc<Global> {
        if !Adjustments::may_apply_to(declared) {
            return declared.clone();
        }
        let mut global = (**declared).clone();
        let part = |member| GlobalPart { global: declared.name.clone(), member };
        let sized = |ty: &Type, member| match is_unsized_array(ty) {
            true => with_length(ty, self.lengths.get(&part(member)).cloned().unwrap_or(Length::Fixed(1))),
            false => ty.clone(),
        };
        let is_invariant = |member| {
            declared.space == Space::Output
                && (self.is_all_invariant || self.has(&part(member), Words::INVARIANT))
        };
        match global.ty.without_arrays().as_struct().filter(|structure| structure.is_block).cloned() {
            Some(mut block) if !ends_open(&global) => {
                for (index, member) in (0..).zip(&mut block.members) {
                    member.ty = sized(&member.ty, Some(index));
                    member.decorations.extend(
                        (is_invariant(Some(index)) || is_invariant(None))
                            .then_some((Decoration::Invariant, None)),
                    );
                }
                global.ty = with_block(&global.ty, block);
            }
            _ => global.decorations.extend(is_invariant(None).then_some((Decoration::Invariant, None))),
        }
        if global.heap().is_none() {
            global.ty = sized(&global.ty, None);
        }
        global.decorations.extend(
            self.slots.get(&global.name).and_then(|&slot| Some((needed_slot(declared)?, Some(slot)))),
        );
        if let Some(&stride) =
            global.decorations.get(Decoration::XfbBuffer).and_then(|buffer| self.strides.get(&buffer))
        {
            global.decorations.insert(Decoration::XfbStride, Some(stride));
        }
        global.into()
    }
}

/// Whether an array with no size in it takes the size of what is bound.
fn ends_open(global: &Global) -> bool {
    matches!(global.space, Space::Storage | Space::ShaderRecord)
}

fn with_block(ty: &Type, block: StructType) -> Type {
    match ty.as_array() {
        Some(array) => {
            Type::Array(ArrayType { element: with_block(&array.element, block), ..array.clone() }.into())
        }
        None => Type::Struct(block.into()),
    }
}
