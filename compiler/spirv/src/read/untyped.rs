//! Untyped pointers, and the descriptor heaps that they point into.
//!
//! Each instruction that takes such a pointer says what is there, so the pointer gets its type at that point. One
//! into a heap is an offset until then, and becomes an element of a [view](lanescope_ir::heap).

use std::sync::Arc;

use lanescope_ir::heap::{data_view, descriptor_size, view};
use lanescope_ir::{BuiltIn, Decoration, Decorations, Member, Op, Scalar, Space, Type};
use rspirv::spirv::{Op as Spv, Word as Id};

use super::body::{Body, Held, Local, Outcome};
use super::emit::Emitter;
use super::memory::{deref, pointer_at};
use super::piece::Instruction;
use super::term::Term;
use super::{MISFIT, Read};
use crate::opcodes::BUFFER_QUALIFIERS;

#[derive(Clone, Copy)]
pub(super) struct HeapPlace<'a> {
    heap: BuiltIn,
    /// In bytes.
    offset: Term<'a>,
    /// Which descriptor it is, if the heap is taken as a plain array of them.
    index: Option<Term<'a>>,
    /// That of a buffer, if it stands for the buffer and not for its descriptor.
    space: Space,
    /// What is said of the pointer to that buffer.
    access: &'a Decorations,
}

impl<'a> HeapPlace<'a> {
    pub(super) fn start(heap: BuiltIn, e: &'a Emitter) -> HeapPlace<'a> {
        HeapPlace {
            heap,
            offset: e.i32(0),
            index: None,
            space: Space::Handle,
            access: const { &Decorations::NONE },
        }
    }

    /// A pointer to what is there. `decorations` say how the matrices of plain data lie.
    fn pointer(self, ty: &Type, decorations: &Decorations) -> Term<'a> {
        let e = self.offset.e;
        if self.space == Space::Handle && !ty.is_handle() {
            let member = Member { name: "data".into(), ty: ty.clone(), decorations: decorations.clone() };
            return deref(deref(e.global(&data_view(self.heap, member)), self.offset), e.i32(0));
        }
        let mut view = view(self.heap, self.space, ty.clone(), self.index.is_none().then_some(1));
        for kind in BUFFER_QUALIFIERS.into_iter().filter(|&kind| self.access.has(kind)) {
            let view = Arc::make_mut(&mut view);
            view.name = format!("{}.{kind:?}", view.name).into();
            view.decorations.insert(kind, None);
        }
        deref(e.global(&view), self.index.unwrap_or(self.offset))
    }
}

impl<'a> Body<'a> {
    pub(super) fn untyped(&mut self, inst: Instruction<'a>) -> Option<Outcome<'a>> {
        let is_access = matches!(inst.op, Spv::Load | Spv::Store) || inst.row.opname.starts_with("Atomic");
        Some(match (inst.op, inst.operands) {
            (Spv::UntypedAccessChainKHR | Spv::UntypedInBoundsAccessChainKHR, &[ty, base, ref path @ ..]) => {
                self.untyped_chain(inst, ty, base, path)
            }
            (Spv::BufferPointerEXT, &[descriptor]) => self.buffer_pointer(inst, descriptor),
            (Spv::UntypedArrayLengthKHR, &[ty, block, _]) => {
                self.typed(block, ty).map(|block| Some(block.apply(Op::ArrayLength)))
            }
            (Spv::UntypedImageTexelPointerEXT, &[ty, image, coordinate, sample]) => {
                let args = [self.typed(image, ty), self.data(coordinate), self.data(sample)];
                args.into_iter().collect::<Read<Vec<_>>>().map(|args| Some(self.e.op(Op::DerefTexel, &args)))
            }
            (_, &[pointer, ..]) if is_access && self.pointer_info(pointer).is_ok_and(|it| it.is_untyped) => {
                self.untyped_access(inst, pointer)
            }
            _ => return None,
        })
    }

    /// A pointer of the IR to a value of the type `ty`.
    fn typed(&mut self, id: Id, ty: Id) -> Read<Term<'a>> {
        let (space, wanted) = (self.pointer_info(id)?.space, self.module.data_type(ty)?);
        let mut pointer = match self.local(id)?.held {
            Held::InHeap(place) => return Ok(place.pointer(wanted, &Decorations::NONE)),
            Held::Term(_) if space == Space::Physical => {
                return Ok(pointer_at(self.data(id)?, space, wanted.clone()));
            }
            _ => self.pointer(id)?,
        };
        // The first part of a thing is where the thing is.
        while pointer.pointee().signless() != wanted.signless() {
            let whole = pointer.pointee();
            let first = whole.as_struct().and_then(|it| it.members.first());
            let offset = first.and_then(|member| member.decorations.get(Decoration::Offset));
            if whole.part(0).is_none() || offset.is_some_and(|offset| offset != 0) {
                return Err(format!(
                    "reading a `{whole}` as a `{wanted}` through an untyped pointer is not supported"
                ));
            }
            pointer = deref(pointer, self.e.i32(0));
        }
        Ok(pointer)
    }

    /// Translates an instruction while `id` stands for a pointer to a `ty`.
    fn with_typed(
        &mut self,
        id: Id,
        ty: Id,
        translate: impl FnOnce(&mut Self) -> Outcome<'a>,
    ) -> Outcome<'a> {
        let (local, typed) = (self.local(id)?, self.typed(id, ty)?);
        self.replace(id, Local { held: Held::Term(typed), ..local });
        let outcome = translate(self);
        self.replace(id, local);
        outcome
    }

    fn untyped_access(&mut self, inst: Instruction<'a>, pointer: Id) -> Outcome<'a> {
        let ty = match (inst.op, inst.ty) {
            (_, Some(loaded)) => Some(loaded),
            (Spv::Store, _) => self.local(inst.operands[1])?.ty,
            _ => self.local(inst.operands[inst.operands.len() - 1])?.ty,
        };
        self.with_typed(pointer, ty.ok_or(MISFIT)?, |this| this.memory(inst).unwrap_or(Err(MISFIT.into())))
    }

    fn buffer_pointer(&mut self, inst: Instruction<'a>, descriptor: Id) -> Outcome<'a> {
        let info = inst.ty.and_then(|ty| self.module.pointer_info(ty)).ok_or(MISFIT)?;
        let Held::InHeap(place) = self.local(descriptor)?.held else { return Err(MISFIT.into()) };
        let access = self.piece.decorations(inst.result.ok_or(MISFIT)?, None);
        let place = HeapPlace { space: info.space, access, ..place };
        match info.is_untyped {
            true => self.hold(inst, Held::InHeap(place)),
            false => Ok(Some(place.pointer(self.module.data_type(info.pointee)?, &Decorations::NONE))),
        }
    }

    fn untyped_chain(&mut self, inst: Instruction<'a>, mut ty: Id, base: Id, path: &[Id]) -> Outcome<'a> {
        let mut place = match self.local(base)?.held {
            Held::InHeap(place) if place.space == Space::Handle => place,
            _ => return self.with_typed(base, ty, |this| this.deref_chain(inst, base, path)),
        };
        let (module, indices) = (self.module, self.all_data(path)?);
        for (step, &index) in indices.iter().enumerate() {
            let (info, index) = (module.type_info(ty)?, index.convert(Op::I2I, Scalar::I32));
            let member = info.ty.as_struct().and(index.known()).and_then(|it| u32::try_from(it).ok());
            let Some(&part) = info.parts.get(member.unwrap_or(0) as usize) else {
                let whole = place.pointer(&info.ty, &Decorations::NONE);
                return Ok(Some(indices[step..].iter().copied().fold(whole, deref)));
            };
            let (distance, decorations) = (self.distance(ty, member)?, module.piece.decorations(ty, member));
            let is_packed = distance.as_constant() == Some(descriptor_size(module.data_type(part)?));
            place.index =
                Some(index).filter(|_| is_packed && member.is_none() && place.offset.known() == Some(0));
            place.offset = place.offset + if member.is_some() { distance } else { index * distance };
            ty = part;
            if decorations.has(Decoration::MatrixStride) {
                let matrices = place.pointer(module.data_type(ty)?, decorations);
                return Ok(Some(indices[step + 1..].iter().copied().fold(matrices, deref)));
            }
        }
        self.hold(inst, Held::InHeap(place))
    }

    /// The stride of an array, or the offset of a member.
    fn distance(&self, ty: Id, member: Option<u32>) -> Read<Term<'a>> {
        let notes = self.module.piece.notes.get(&(ty, member));
        let kind = if member.is_some() { Decoration::Offset } else { Decoration::ArrayStride };
        let distance = match notes.map(|it| (it.distance, it.decorations.get(kind))) {
            Some((Some(id), _)) => self.e.constant(self.module.constant(id)?.clone()),
            Some((_, Some(bytes))) => self.e.i32(bytes),
            _ => return Err(format!("a type in a descriptor heap needs its `{kind:?}`")),
        };
        Ok(distance.convert(Op::U2U, Scalar::I32))
    }
}
