//! A kernel's instructions on memory: vector loads and stores, copies, generic pointers and `printf`.

use std::sync::Arc;

use lanescope_ir::{
    Access, BuiltIn, Imm, MemorySemantics, Name, Op, Opaque, OpaqueOperand, Scalar, Scope, Space, Traits,
    Type,
};
use rspirv::spirv::{FPRoundingMode, MemoryAccess, Op as Spv, OpenclStd100Op as Cl};

use super::convert::resize_float;
use super::workgroup;
use crate::opcodes::OPENCL_SET;
use crate::read::body::{Body, Outcome};
use crate::read::memory::{advance, pointer_at};
use crate::read::piece::Instruction;
use crate::read::term::{Term, Terms};
use crate::read::{MISFIT, Read};
use crate::words::Id;

/// The text of a constant array of bytes, if `address` is that of its start.
fn constant_string(address: Term<'_>) -> Option<Name> {
    let pointer = address.producer().filter(|inst| inst.op == Op::AddressOf)?.args[0];
    let global =
        address.e.func.borrow().as_global(pointer).filter(|global| global.space == Space::Constant)?.clone();
    let text =
        global.initializer.as_ref().filter(|_| global.ty.element() == Some(Type::Scalar(Scalar::int(8))))?;
    let bytes =
        (0..).map_while(|index| text.part(index)?.as_uint().filter(|&byte| byte != 0).map(|byte| byte as u8));
    Some(String::from_utf8_lossy(&Vec::from_iter(bytes)).into())
}

impl<'a> Body<'a> {
    pub(super) fn opencl_memory(&mut self, op: Cl, operands: &[u32]) -> Option<Outcome<'a>> {
        let is_padded = matches!(op, Cl::vloada_halfn | Cl::vstorea_halfn | Cl::vstorea_halfn_r);
        Some(match op {
            Cl::vloadn | Cl::vload_half | Cl::vload_halfn | Cl::vloada_halfn => self
                .vector_at(operands[1], operands[0], operands.get(2).copied().unwrap_or(1), is_padded)
                .map(|pieces| {
                    let pieces: Terms<'a> = pieces.into_iter().map(Term::load).collect();
                    let value = if pieces.len() == 1 { pieces[0] } else { self.e.vector(pieces) };
                    Some(if op == Cl::vloadn { value } else { value.convert(Op::F2F, Scalar::F32) })
                }),
            _ if (Cl::vstoren..=Cl::vstorea_halfn_r).contains(&op) => {
                self.store_vector(op, operands, is_padded)
            }
            Cl::prefetch => Ok(None),
            Cl::printf => self.printf(operands),
            _ => return None,
        })
    }

    /// The pointer to a vector that `offset` such vectors come before. It is aligned only as its elements
    /// are. One of three has a pointer for each, since the IR's vector of three is as large as one of four.
    fn vector_at(&mut self, base: Id, offset: Id, count: u32, is_padded: bool) -> Read<Terms<'a>> {
        let info = self.pointer_info(base)?;
        let (&Type::Scalar(scalar), 1..=16) = (self.module.data_type(info.pointee)?, count) else {
            return Err(MISFIT.into());
        };
        let (bytes, step) =
            (u32::from(scalar.bits.div_ceil(8)), if is_padded { count.next_power_of_two() } else { count });
        let address = advance(self.data(base)?, self.data(offset)?, (bytes * step).into());
        if count & 1 == 1 {
            let element = |index| {
                pointer_at(
                    advance(address, self.e.i32(index), bytes.into()),
                    info.space,
                    Type::Scalar(scalar),
                )
            };
            return Ok((0..count).map(element).collect());
        }
        let pointer = pointer_at(address, info.space, Type::Vector(scalar, count as u8));
        let access = Access { alignment: Some(bytes), ..Access::default() };
        Ok(Terms::from_iter([self.e.op_with(Op::DerefAccess, Imm::Access(access), &[pointer], None)]))
    }

    fn store_vector(&mut self, op: Cl, operands: &[u32], is_padded: bool) -> Outcome<'a> {
        let mut value = self.data(operands[0])?;
        if op != Cl::vstoren {
            value =
                resize_float(value, Scalar::F16, operands.get(3).copied().and_then(FPRoundingMode::from_u32));
        }
        match &self.vector_at(operands[2], operands[1], value.count(), is_padded)?[..] {
            [whole] => whole.store(value),
            pieces => pieces.iter().zip(value.components()).for_each(|(piece, part)| piece.store(part)),
        }
        Ok(None)
    }

    /// Constant strings stand in the instruction.
    fn printf(&mut self, ids: &[Id]) -> Outcome<'a> {
        let (mut args, mut operands) = (Terms::new(), Vec::new());
        for &id in ids {
            let (value, pointer) = (self.data(id)?, self.pointer(id).ok());
            operands.push(
                pointer.and_then(|_| constant_string(value)).map(OpaqueOperand::String).unwrap_or_else(
                    || {
                        args.push(pointer.unwrap_or(value));
                        OpaqueOperand::Value { signed: false }
                    },
                ),
            );
        }
        if operands[0].takes_value() {
            return Err("the format of `printf` has to be a constant string".into());
        }
        let (traits, capabilities, extensions) = (Traits::READS | Traits::WRITES, Vec::new(), Vec::new());
        let opaque = Opaque {
            set: Some(OPENCL_SET.into()),
            opcode: Cl::printf as u32,
            operands,
            signed_result: false,
            traits,
            capabilities,
            extensions,
        };
        Ok(Some(self.e.add_result(self.e.inst(Op::Opaque, Imm::Opaque(Arc::new(opaque)), &args), &Type::I32)))
    }

    pub(super) fn test_space(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let (e, address) = (self.e, self.data(inst.operands[0])?);
        let is_in = |space| e.op_with(Op::AddressIn, Imm::Space(space), &[address], None);
        Ok(Some(match inst.op {
            Spv::GenericCastToPtrExplicit => {
                address.like(0).unless(is_in(self.module.space(inst.operands[1])?), address)
            }
            _ => e
                .i32(MemorySemantics::CROSS_WORKGROUP_MEMORY.bits())
                .unless(is_in(Space::Shared), e.i32(MemorySemantics::WORKGROUP_MEMORY.bits())),
        }))
    }

    pub(super) fn size_of(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let size = self.module.type_info(self.pointer_info(inst.operands[0])?.pointee)?.size;
        Ok(Some(self.e.bits(&self.result_type(inst)?, size)))
    }

    /// Copies elements of type `ty`: those from `first` up to `end` in steps, each side with its own stride.
    fn copy(
        &mut self,
        [target, source]: [Id; 2],
        ty: Type,
        strides: [Term<'a>; 2],
        [first, end, step]: [Term<'a>; 3],
    ) -> Read<()> {
        let spaces = [self.pointer_info(target)?.space, self.pointer_info(source)?.space];
        let addresses = self.all_data(&[target, source])?;
        self.e.for_each(first, end, step, |index| {
            let [target, source] = [0, 1]
                .map(|side| pointer_at(addresses[side] + index * strides[side], spaces[side], ty.clone()));
            target.store(source.load());
        });
        Ok(())
    }

    /// In the widest pieces that the size and the alignments allow.
    pub(super) fn copy_bytes(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let size = self.data(inst.operands[2])?.convert(Op::U2U, Scalar::I64);
        let is_aligned = |mask: u32| mask & !MemoryAccess::VOLATILE.bits() == MemoryAccess::ALIGNED.bits();
        let alignment = match inst.operands[3..] {
            [mask, both] if is_aligned(mask) => both,
            [first, target, second, source] if is_aligned(first) && is_aligned(second) => target | source,
            _ => 1,
        };
        let bytes = 1i64 << (size.known().unwrap_or(1) | u64::from(alignment) | 8).trailing_zeros();
        let (ty, range) =
            (Type::Scalar(Scalar::int(8 * bytes as u8)), [size.like(0), size, size.like(bytes)]);
        self.copy([inst.operands[0], inst.operands[1]], ty, [size.like(1); 2], range).map(|()| None)
    }

    /// The invocations share the elements out, and are done before they go on. The stride is for the side in global memory.
    pub(super) fn copy_together(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let (e, &[scope, target, source, count, stride, event]) = (self.e, inst.operands) else {
            return Err(MISFIT.into());
        };
        let (first, step) = match self.execution_scope(scope)? {
            Scope::Subgroup => (
                BuiltIn::SubgroupLocalInvocationId,
                super::system_value(e, BuiltIn::SubgroupSize, &Type::I32)?,
            ),
            _ => (BuiltIn::LocalInvocationIndex, workgroup::invocations(e)),
        };
        let range = [e.system_value(first, &Type::I32), self.data(count)?, step]
            .map(|it| it.convert(Op::U2U, Scalar::I64));
        let written = self.pointer_info(target)?;
        let element = self.module.type_info(written.pointee)?;
        let (scalar, components) = element.ty.as_vector().ok_or(MISFIT)?;
        let size = e.bits(&Type::I64, element.size);
        let strided = self.data(stride)?.convert(Op::U2U, Scalar::I64) * size;
        let strides = if written.space == Space::Shared { [size, strided] } else { [strided, size] };
        self.copy([target, source], Type::vector(scalar, components.next_power_of_two()), strides, range)?;
        self.data(event).map(Some)
    }
}
