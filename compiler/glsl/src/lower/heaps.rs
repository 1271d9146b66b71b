//! Places in `resourceheap` and `samplerheap` blocks.
//!
//! Only the device knows the sizes of descriptors, so offsets are computed in the code. An *entry* is a descriptor,
//! or plain data of a known size, and is an element of a view of the heap by the byte. A *container* is what has
//! entries in it, and has no value of its own.

use lanescope_ir::heap::{buffer_descriptor, data_view, descriptor_size, view};
use lanescope_ir::{Builder, BuiltIn, Decoration, Decorations, Member, Op, Space, StructType, Type, Value};

use super::Lowerer;
use super::places::Access;
use crate::check::heaps::is_in_heap;
use crate::check::packing::Packing;
use crate::hir::{Binding, Expr, ExprKind, Referent};
use crate::special;
use crate::types::{contains_handle, is_unsized_array};

pub(super) fn is_container(expr: &Expr) -> bool {
    let is_block = expr.ty.as_struct().is_some_and(|it| it.is_block);
    let has_entries = || {
        is_block
            || is_unsized_array(&expr.ty)
            || (contains_handle(&expr.ty) && descriptor(&expr.ty).is_none())
    };
    is_in_heap(expr) && has_entries()
}

pub(super) fn is_entry(expr: &Expr) -> bool {
    let is_inside = match &expr.kind {
        ExprKind::Variable(variable) => matches!(variable.binding, Binding::Heap(..)),
        ExprKind::Field(base, _) | ExprKind::Index(base, _) => {
            base.ty.scalar().is_none() && is_container(base)
        }
        _ => false,
    };
    is_inside && !is_container(expr)
}

fn descriptor(ty: &Type) -> Option<Type> {
    special::buffer_space(ty).map(buffer_descriptor).or_else(|| ty.is_handle().then(|| ty.clone()))
}

/// In bytes.
#[derive(Clone, Copy)]
struct Room {
    size: Value,
    align: Value,
}

fn round_up(b: &mut Builder<'_>, offset: Value, align: Value) -> Value {
    let negated = b.op(Op::INeg, &[offset]);
    // Every alignment is a power of two, and so divides 2^32.
    let padding = b.op(Op::UMod, &[negated, align]);
    b.op(Op::IAdd, &[offset, padding])
}

/// What a `ty` needs, within a member of the heap that has these decorations. The size includes any padding.
fn room(b: &mut Builder<'_>, ty: &Type, member: &Decorations) -> Room {
    if let Some(descriptor) = descriptor(ty) {
        let align = b.constant(descriptor_size(&descriptor));
        return Room { size: member.get(Decoration::ArrayStride).map_or(align, |size| b.i32(size)), align };
    }
    match ty {
        Type::Array(array) if contains_handle(ty) => {
            let element = room(b, &array.element, member);
            let count = match &array.length {
                lanescope_ir::Length::Spec(count) => b.constant(count.clone()),
                other => b.i32(other.default_value().unwrap_or(0)),
            };
            Room { size: b.op(Op::IMul, &[element.size, count]), ..element }
        }
        Type::Struct(structure) if contains_handle(ty) => {
            let (end, align) = place_members(b, structure, structure.members.len(), member);
            Room { size: round_up(b, end, align), align }
        }
        _ => {
            let packed = Packing::Scalar.pack(ty, member.has(Decoration::RowMajor));
            Room {
                size: b.i32(packed.size.next_multiple_of(packed.align) as u32),
                align: b.i32(packed.align as u32),
            }
        }
    }
}

/// Where the member `count` starts, or the last one ends; and the largest alignment up to there.
fn place_members(
    b: &mut Builder<'_>,
    structure: &StructType,
    count: usize,
    outer: &Decorations,
) -> (Value, Value) {
    let (mut end, mut widest) = (b.i32(0), b.i32(1));
    for (index, member) in structure.members.iter().enumerate().take(count + 1) {
        let room = room(b, &member.ty, if structure.is_block { &member.decorations } else { outer });
        end = match member.decorations.get(Decoration::Offset) {
            Some(offset) => b.i32(offset),
            None => round_up(b, end, room.align),
        };
        widest = b.op(Op::UMax, &[widest, room.align]);
        if index < count {
            end = b.op(Op::IAdd, &[end, room.size]);
        }
    }
    (end, widest)
}

impl Lowerer<'_> {
    /// A pointer to an entry, or with `referent` to the buffer that the entry describes.
    pub(super) fn heap_entry(&mut self, entry: &Expr, referent: Option<&Referent>) -> Value {
        let mut member = Decorations::default();
        let (heap, offset) = self.heap_offset(entry, &mut member);
        self.b.loc.span = entry.span;
        let global = match referent {
            Some(referent) => view(heap, referent.space, referent.stored.clone(), Some(1)),
            None if entry.ty.is_handle() => view(heap, Space::Handle, entry.ty.clone(), Some(1)),
            None => {
                let data =
                    Member { name: "data".into(), ty: entry.ty.clone(), decorations: Decorations::default() };
                data_view(heap, Packing::Scalar.pack_member(&data, member.has(Decoration::RowMajor)))
            }
        };
        let is_data = referent.is_none() && !entry.ty.is_handle();
        let declared = lanescope_ir::Access::declared_by(&member);
        let view = self.b.func.global(&global);
        let element = self.b.op(Op::DerefIndex, &[view, offset]);
        match is_data {
            true => self.b.deref_part(element, 0),
            false if referent.is_some() && declared != Default::default() => {
                self.b.op_with(Op::DerefAccess, lanescope_ir::Imm::Access(declared), &[element])
            }
            false => element,
        }
    }

    /// Where an entry or a container starts. `member` gets the decorations of the heap's member that it is in.
    fn heap_offset(&mut self, expr: &Expr, member: &mut Decorations) -> (BuiltIn, Value) {
        let ((heap, start), whole, index) = match &expr.kind {
            ExprKind::Variable(variable) if let Binding::Heap(block, index) = &variable.binding => {
                let start = match self.variable(&block.start) {
                    Access::Pointer(pointer) => self.b.load(pointer),
                    Access::Value(value) | Access::Components(value, ..) => value,
                };
                ((block.heap, start), &block.ty, *index)
            }
            ExprKind::Field(base, index) => (self.heap_offset(base, member), &base.ty, Some(*index)),
            ExprKind::Index(array, index) => {
                let ((heap, start), index) = (self.heap_offset(array, member), self.value(index));
                let (index, stride) =
                    (self.b.convert(Op::U2U, index, &Type::I32), room(&mut self.b, &expr.ty, member).size);
                let distance = self.b.op(Op::IMul, &[index, stride]);
                return (heap, self.b.op(Op::IAdd, &[start, distance]));
            }
            _ => return self.heap_offset(expr.base().expect("a heap is the root"), member),
        };
        let Some((structure, index)) = whole.as_struct().zip(index) else { return (heap, start) };
        if structure.is_block {
            member.clone_from(&structure.members[index as usize].decorations);
        }
        let (distance, _) = place_members(&mut self.b, structure, index as usize, member);
        (heap, self.b.op(Op::IAdd, &[start, distance]))
    }
}
