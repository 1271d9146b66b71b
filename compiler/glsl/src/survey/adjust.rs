//! What the rest of a unit adds to a global or a subroutine type after its declaration.

use std::sync::Arc;

use lanescope_ir::interface::needed_slot;
use lanescope_ir::{ArrayType, Decoration, Global, Length, Name, Space, StructType, Type};
use rustc_hash::FxHashMap;

use crate::check::packing::Room;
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
    /// For the blocks whose offsets depend on such an array.
    pub(super) rooms: FxHashMap<Name, Vec<Room>>,
    pub(super) is_all_invariant: bool,
    /// Whether `discard` leaves a helper invocation, and does not end it.
    pub discard_demotes: bool,
    pub has_precise_members: bool,
    pub is_bindless: bool,
}

impl Adjustments {
    /// Whether a global could be other than it was declared.
    pub(crate) fn may_apply_to(global: &Global) -> bool {
        global.space == Space::Output
            || is_unsized_array(&global.ty)
            || needed_slot(global).is_some_and(|kind| !global.decorations.has(kind))
            || has_open_member(global)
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
            Some(mut block) => {
                let count = block.members.len() - usize::from(ends_open(&global));
                for (index, member) in (0..).zip(&mut block.members[..count]) {
                    member.ty = sized(&member.ty, Some(index));
                    member.decorations.extend(
                        (is_invariant(Some(index)) || is_invariant(None))
                            .then_some((Decoration::Invariant, None)),
                    );
                }
                if let Some(rooms) = self.rooms.get(&global.name) {
                    place_members(&mut block, &declared.ty, rooms);
                }
                global.ty = with_block(&global.ty, block);
            }
            None => global.decorations.extend(is_invariant(None).then_some((Decoration::Invariant, None))),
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

/// Whether a member is an array whose size comes from its uses.
fn has_open_member(global: &Global) -> bool {
    let members = global.ty.without_arrays().as_struct().map_or(&[][..], |block| &block.members);
    members.iter().rev().skip(ends_open(global).into()).any(|member| is_unsized_array(&member.ty))
}

/// Gives the members their offsets again, now that the arrays of the `declared` block have sizes.
fn place_members(block: &mut StructType, declared: &Type, rooms: &[Room]) {
    let mut end = 0u64;
    for ((index, member), room) in (0..).zip(&mut block.members).zip(rooms) {
        let offset = end.next_multiple_of(room.align);
        member.decorations.insert(Decoration::Offset, Some(offset.try_into().unwrap_or(u32::MAX)));
        let was_open = declared.without_arrays().part(index).is_some_and(|ty| is_unsized_array(&ty));
        let added =
            member.ty.as_array().filter(|_| was_open).and_then(|array| {
                Some(u64::from(array.stride?) * u64::from(array.length.default_value()? - 1))
            });
        end = offset + room.size + added.unwrap_or(0);
    }
}

fn with_block(ty: &Type, block: StructType) -> Type {
    match ty.as_array() {
        Some(array) => {
            Type::Array(ArrayType { element: with_block(&array.element, block), ..array.clone() }.into())
        }
        None => Type::Struct(block.into()),
    }
}
