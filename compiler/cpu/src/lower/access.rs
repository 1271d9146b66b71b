//! The instructions that make pointers and go through them.

use lanescope_ir::layout::MatrixLayout;
use lanescope_ir::{Imm, InstData, Op, Scalar, Space, Type, Value};

use super::pointer::{Place, Pointer, Root, span_of};
use super::{Item, Lowered, Lowering, Words};
use crate::interface::{MAX_BUFFER_BYTES, REGION_SHIFT, field};
use crate::simd::{Val, Word};

impl<'g> Lowering<'g> {
    pub(super) fn pointer(&self, value: Value) -> Lowered<Pointer<'g>> {
        match &self.items[value] {
            Item::Pointer(pointer) => Ok(pointer.clone()),
            _ => self.unsupported("a pointer that points to no variable"),
        }
    }

    pub(super) fn pointee(&self, pointer: Value) -> &'g Type {
        &self.func.ty(pointer).as_pointer().expect("it is a pointer").pointee
    }

    /// The scalars of a value in memory.
    pub(super) fn memory_words(&mut self, ty: &Type, matrix: MatrixLayout) -> Lowered<Vec<Word>> {
        let (mut types, layout, mut words) =
            (self.word_types(ty)?.into_iter(), self.layouts.of(ty), Vec::new());
        if layout.extent(matrix) > MAX_BUFFER_BYTES / 128 {
            return self
                .unsupported(format_args!("a value that spans more than {} bytes", MAX_BUFFER_BYTES / 128));
        }
        layout.each_offset(matrix, |offset, _| {
            words.extend(types.next().map(|ty| Word { ty, offset: offset as i32 }))
        });
        Ok(words)
    }

    /// A field of a descriptor, which may differ among lanes.
    pub(super) fn field(&self, descriptor: Val<'g>, ty: Scalar, offset: i32) -> Val<'g> {
        self.g.for_lanes(self.mask, &[descriptor], |own| vec![own[0].load(ty, offset)])[0]
    }

    pub(super) fn deref(&mut self, inst: &InstData) -> Lowered<Pointer<'g>> {
        if inst.op == Op::DerefCast {
            return Ok(Pointer::new(self.storage.addresses.unwrap_or(Root::Raw), self.word(inst.args[0])?));
        }
        let (mut whole, ty) = (self.pointer(inst.args[0])?, self.pointee(inst.args[0]));
        let layout = self.layouts.of(ty);
        match (inst.op, whole.root) {
            (Op::DerefAccess, _) => Ok(whole),
            (Op::DerefTexel, _) => {
                let (image, at) = (ty.as_image().expect("it points to an image"), self.words(inst.args[1])?);
                let sample = if image.multisampled { self.word(inst.args[2])? } else { self.g.i32(0) };
                Ok(self.texel_pointer(image, whole.base, &at, sample.to(Scalar::I32)))
            }
            (Op::DerefMember, _) => {
                let field = &layout.fields()[inst.imm.indices()[0] as usize];
                (whole.offset, whole.matrix) = (whole.offset.saturating_add(field.offset), field.matrix);
                if whole.offset > MAX_BUFFER_BYTES {
                    return self.unsupported(format_args!(
                        "a member more than {MAX_BUFFER_BYTES} bytes into a block"
                    ));
                }
                Ok(whole)
            }
            (_, Root::Descriptors(bytes)) => {
                let (index, slot) = (self.word(inst.args[1])?.to(Scalar::I64), whole.base);
                let found = slot.load(Scalar::I64, field::DATA) + index * bytes as i64;
                let descriptor =
                    found.when(index.below(slot.load(Scalar::I64, field::SIZE)), self.null_descriptor());
                Ok(Pointer::new(
                    if ty.without_arrays().is_handle() { Root::Handle } else { Root::Buffer },
                    descriptor,
                ))
            }
            _ => {
                let Some((count, stride)) = layout.elements(whole.matrix) else {
                    return self.unsupported(format_args!("values of type `{ty}`"));
                };
                Ok(whole.element(self.word(inst.args[1])?, stride, count))
            }
        }
    }

    pub(super) fn address(&mut self, inst: &InstData) -> Lowered<Val<'g>> {
        if let Imm::Space(space) = inst.imm {
            let region = self.word(inst.args[0])? >> REGION_SHIFT;
            let regions = (0..).zip(&self.storage.region_spaces).filter(|(_, own)| **own == space);
            return Ok(regions.fold(self.g.bool(false), |is_in, (number, _)| is_in | region.equals(number)));
        }
        match self.pointer(inst.args[0])? {
            Pointer { root: Root::Region { .. } | Root::Raw, base, offset, .. } => Ok(base + offset as i64),
            _ => self.unsupported("taking this address"),
        }
    }

    /// Runs `write` with the lanes whose stores to a space count, if there are any. Otherwise its `results` are zeros.
    pub(super) fn writing(
        &self,
        space: Space,
        results: &[Word],
        write: impl FnOnce(Val<'g>) -> Words<'g>,
    ) -> Words<'g> {
        let is_own = matches!(space, Space::Function | Space::Private | Space::Output);
        let Some(writers) = self.survivors().filter(|_| !is_own).map(|survivors| self.mask & survivors)
        else {
            return write(self.mask);
        };
        self.g.usually(
            writers.any(),
            || write(writers),
            || results.iter().map(|word| self.g.constant(word.ty, 0)).collect(),
        )
    }

    pub(super) fn store(&self, space: Space, pointer: &Pointer<'g>, words: &[Word], values: &[Val<'g>]) {
        self.writing(space, &[], |writers| {
            pointer.store(writers, words, values);
            Vec::new()
        });
    }

    pub(super) fn access(&mut self, inst: &InstData) -> Lowered<Words<'g>> {
        let (g, pointer, ty) = (self.g, self.pointer(inst.args[0])?, self.pointee(inst.args[0]));
        match (inst.op, pointer.root) {
            (Op::ArrayLength, _) => return Ok(vec![self.array_length(&pointer, ty)]),
            (_, Root::Handle) => return Ok(vec![pointer.base, pointer.base + i64::from(field::SAMPLER)]),
            (_, Root::Descriptors(_)) => return self.unsupported("copying an array of descriptors"),
            (Op::StoreDeref, _) if self.storage.tables.contains_key(&inst.args[0]) => return Ok(Vec::new()),
            _ => {}
        }
        let words = self.memory_words(ty, pointer.matrix)?;
        if inst.op == Op::LoadDeref {
            return Ok(pointer.load(self.mask, &words));
        }
        let values = self.all_words(&inst.args[1..])?;
        let space = self.func.ty(inst.args[0]).as_pointer().map_or(Space::Storage, |to| to.space);
        let Imm::Atomic(op, _) = inst.imm else {
            self.store(space, &pointer, &words, &values);
            return Ok(Vec::new());
        };
        if pointer.root == Root::Interleaved {
            return self.unsupported("atomics on an invocation's own variables");
        }
        let in_lane = |place: Place<'g>, values: &[Val<'g>]| {
            let update = |(n, word): (usize, &Word)| {
                let operands: Words<'g> = values.iter().skip(n).step_by(words.len()).copied().collect();
                (place.address + i64::from(word.offset)).atomic(
                    op,
                    word.ty,
                    &operands,
                    pointer.root != Root::Own,
                )
            };
            let zeros = || words.iter().map(|word| g.constant(word.ty, 0)).collect();
            g.usually(place.is_valid, || words.iter().enumerate().map(update).collect(), zeros)
        };
        Ok(self
            .writing(space, &words, |writers| pointer.each_lane(writers, span_of(&words), &values, in_lane)))
    }

    fn array_length(&mut self, block: &Pointer<'g>, ty: &Type) -> Val<'g> {
        let layout = self.layouts.of(ty);
        let last = layout.fields().last().filter(|_| block.root == Root::Buffer);
        let Some((offset, (_, stride))) =
            last.and_then(|last| Some((last.offset, last.layout.elements(last.matrix)?)))
        else {
            return self.g.i32(0);
        };
        let size = self.field(block.base, Scalar::I64, field::SIZE).with(Op::UMin, MAX_BUFFER_BYTES as i64);
        let room = size.with(Op::UMax, offset as i64) - offset as i64;
        room.to(Scalar::I32) / stride as i64
    }
}
