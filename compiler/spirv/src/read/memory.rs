//! Variables, pointers, loads and stores, atomics and barriers.
//!
//! A pointer stays a chain of derefs for as long as it can, since that is what the passes see through.
//! It becomes data where it is stored, chosen, compared or counted from, and a pointer again at each
//! access.

use lanescope_ir::{
    Access, AtomicOp, Capability, Decoration, Imm, InstFlags, MemoryOrder, MemorySemantics, Op, Scalar,
    Scope, Space, Type, ValueDef,
};
use rspirv::spirv::{MemoryAccess, Op as Spv};

use super::body::{Body, Held, Local, Outcome};
use super::declarations::Def;
use super::interface::{system_value, variable_parts};
use super::piece::Instruction;
use super::term::Term;
use super::types::PointerInfo;
use super::{MISFIT, Read};
use crate::opcodes::{self, meaning};
use crate::words::Id;

/// The same memory as something else.
pub(super) fn pointer_at<'a>(address: Term<'a>, space: Space, pointee: Type) -> Term<'a> {
    address.e.op_with(Op::DerefCast, Imm::None, &[address], Some(&Type::pointer(space, pointee)))
}

/// `count` is signed, and of any width.
pub(super) fn advance<'a>(address: Term<'a>, count: Term<'a>, stride: u64) -> Term<'a> {
    let count = count.convert(Op::I2I, Scalar::I64);
    match (count.known(), stride) {
        (Some(0), _) | (_, 0) => address,
        (_, 1) => address + count,
        _ => address + count * stride as i64,
    }
}

/// In a kernel, the address and the type of a part of a `whole`.
fn address_of_part<'a>(address: Term<'a>, whole: &Type, index: Term<'a>) -> Option<(Term<'a>, Type)> {
    if let Type::Struct(structure) = whole {
        let member = structure.members.get(usize::try_from(index.known()?).ok()?)?;
        return Some((
            advance(address, address.like(member.decorations.get(Decoration::Offset)? as i64), 1),
            member.ty.clone(),
        ));
    }
    let stride = whole
        .as_array()
        .map_or(whole.scalar().map(|scalar| u32::from(scalar.bits / 8)), |array| array.stride)?;
    Some((advance(address, index, stride.into()), whole.element()?))
}

/// A pointer to one part.
pub(super) fn deref<'a>(pointer: Term<'a>, index: Term<'a>) -> Term<'a> {
    match index.known().and_then(|index| u32::try_from(index).ok()) {
        Some(member) if pointer.pointee().as_struct().is_some() => {
            pointer.e.op_with(Op::DerefMember, Imm::index(member), &[pointer], None)
        }
        _ => pointer.with(Op::DerefIndex, index),
    }
}

impl<'a> Body<'a> {
    pub(super) fn pointer_info(&mut self, id: Id) -> Read<PointerInfo> {
        self.local(id)?
            .ty
            .and_then(|ty| self.module.pointer_info(ty))
            .ok_or_else(|| "expected a pointer".into())
    }

    /// A pointer of the IR.
    pub(super) fn pointer(&mut self, id: Id) -> Read<Term<'a>> {
        let info = self.pointer_info(id)?;
        match self.local(id)?.held {
            Held::Term(term) if term.is_pointer() => Ok(term),
            Held::Term(_) if self.is_packed(id) => Err("a variable pointer is not supported here".into()),
            Held::Term(address) => Ok(self.e.op_with(
                Op::DerefCast,
                Imm::None,
                &[address],
                Some(&self.module.pointer_type(info)?),
            )),
            Held::InHeap(_) => Err("a pointer into a descriptor heap is not supported here".into()),
            Held::SystemValue(variable, part) => {
                let Def::Variable(global, _) = self.module.def(variable)? else { return Err(MISFIT.into()) };
                Ok(part.into_iter().fold(self.e.global(global), deref))
            }
        }
    }

    /// A kernel's pointer may be known to be in a narrower space than its type says.
    pub(super) fn pointer_to_pass(&mut self, id: Id, ty: &Type) -> Read<Term<'a>> {
        match self.local(id)?.held {
            Held::Term(term) if self.module.is_kernel && term.ty() != *ty => {
                Ok(self.e.op_with(Op::DerefCast, Imm::None, &[self.data(id)?], Some(ty)))
            }
            _ => self.pointer(id),
        }
    }

    pub(super) fn pointer_as_data(&mut self, pointer: Term<'a>) -> Read<Term<'a>> {
        let (e, is_physical) =
            (self.e, pointer.ty().as_pointer().is_some_and(|to| to.space == Space::Physical));
        let step = pointer.producer().filter(|step| step.op.is_deref() || step.op == Op::DerefCast);
        Ok(match step {
            Some(cast) if cast.op == Op::DerefCast => e.term(cast.args[0]),
            _ if is_physical => e.op_with(Op::AddressOf, Imm::None, &[pointer], Some(&Type::ADDRESS)),
            _ if !self.module.is_kernel => self.pack(pointer)?,
            // An index may be out of range, as it is just past an array's end.
            Some(step) => {
                let (whole, index) = (
                    e.term(step.args[0]),
                    step.args.get(1).map_or_else(|| e.i32(step.imm.indices()[0]), |&index| e.term(index)),
                );
                address_of_part(self.pointer_as_data(whole)?, &whole.pointee(), index).ok_or(MISFIT)?.0
            }
            None => e.op_with(Op::AddressOf, Imm::None, &[pointer], Some(&Type::I64)),
        })
    }

    pub(super) fn memory(&mut self, inst: Instruction<'a>) -> Option<Outcome<'a>> {
        let translate: fn(&mut Self, Instruction<'a>) -> Outcome<'a> = match inst.op {
            Spv::Variable | Spv::UntypedVariableKHR => return Some(self.variable(inst)),
            Spv::ControlBarrier | Spv::MemoryBarrier => return Some(self.barrier(inst)),
            Spv::PtrEqual | Spv::PtrNotEqual | Spv::PtrDiff => return Some(self.compare_pointers(inst)),
            Spv::ConvertUToPtr | Spv::ConvertPtrToU => return Some(self.convert_pointer(inst)),
            Spv::AccessChain | Spv::InBoundsAccessChain => {
                |this, inst| this.access_chain(inst, inst.operands[0], &inst.operands[1..])
            }
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => Self::pointer_access_chain,
            Spv::Load => Self::load,
            Spv::Store | Spv::CopyMemory => Self::store,
            Spv::ArrayLength if self.result_type(inst) == Ok(Type::I32) => {
                |this, inst| Ok(Some(this.pointer(inst.operands[0])?.apply(Op::ArrayLength)))
            }
            Spv::ImageTexelPointer if self.gives_pointer_to_vector(inst) => return None,
            Spv::ImageTexelPointer => |this, inst| {
                let args = [
                    this.pointer(inst.operands[0])?,
                    this.data(inst.operands[1])?,
                    this.data(inst.operands[2])?,
                ];
                Ok(Some(this.e.op(Op::DerefTexel, &args)))
            },
            _ if inst.row.opname.starts_with("Atomic") => Self::atomic,
            _ => return None,
        };
        let pointers = &inst.operands[..1 + usize::from(inst.op == Spv::CopyMemory)];
        Some(match pointers.iter().find(|&&id| self.is_packed(id)) {
            Some(&id) => self.at_each_place(id, inst),
            None => translate(self, inst),
        })
    }

    fn gives_pointer_to_vector(&self, inst: Instruction<'a>) -> bool {
        let pointer = inst.ty.and_then(|ty| self.module.pointer_info(ty));
        pointer.is_some_and(|it| matches!(self.module.data_type(it.pointee), Ok(Type::Vector(..))))
    }

    fn variable(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let info =
            inst.ty.and_then(|ty| self.module.pointer_info(ty)).filter(|info| info.space == Space::Function);
        let info = info.ok_or("a function's variable has the storage class `Function`")?;
        let (pointee, initializer) = variable_parts(inst, info);
        let ty = self.module.pointer_type(PointerInfo { pointee, ..info })?;
        if ty.as_pointer().is_some_and(|to| to.pointee.contains(&Type::is_handle)) {
            return Err(
                "a variable that holds an image or a sampler is not supported: legalise the module first"
                    .into(),
            );
        }
        let variable = self.e.op_with(Op::Variable, Imm::None, &[], Some(&ty));
        self.keep_decorations(inst, variable);
        if let Some(initializer) = initializer {
            variable.store(self.data(initializer)?);
        }
        Ok(Some(variable))
    }

    fn access_chain(&mut self, inst: Instruction<'a>, base: Id, ids: &[Id]) -> Outcome<'a> {
        let (held, indices) = (self.local(base)?.held, self.all_data(ids)?);
        match (held, &indices[..]) {
            (_, []) => self.hold(inst, held),
            (Held::SystemValue(variable, None), &[index]) => {
                self.hold(inst, Held::SystemValue(variable, Some(index)))
            }
            (Held::SystemValue(variable, part), _) if !self.module.is_kernel => {
                // A matrix that is indexed twice is read through a copy.
                let value = self.load_system_value(variable, part)?;
                let copy = self.e.variable(&value.ty());
                copy.store(value);
                Ok(Some(indices.iter().copied().fold(copy, deref)))
            }
            (Held::Term(term), _) if self.module.is_kernel && !self.stays_typed(term, &indices) => {
                let address = self.data(base)?;
                self.address_chain(address, base, &indices)
            }
            _ => self.deref_chain(inst, base, ids),
        }
    }

    pub(super) fn deref_chain(&mut self, inst: Instruction<'a>, base: Id, ids: &[Id]) -> Outcome<'a> {
        let piece = self.piece;
        let is_non_uniform = |id: Id| piece.decorations(id, None).has(Decoration::NonUniform);
        let mut pointer = self.pointer(base)?;
        for &id in ids {
            pointer = deref(pointer, self.data(id)?);
            let mut func = self.e.func.borrow_mut();
            let picks_descriptor = func
                .as_global(func.root_pointer(pointer.value))
                .is_some_and(|global| global.ty.as_array().is_some());
            if let ValueDef::Result(step) = func[pointer.value].def
                && picks_descriptor
                && (is_non_uniform(id) || inst.result.is_some_and(is_non_uniform))
            {
                func[step].flags |= InstFlags::NON_UNIFORM;
            }
        }
        Ok(Some(pointer))
    }

    /// Whether a kernel's indices are sure to be meant within their arrays. LLVM lets one run on into the
    /// next row, so that holds only of those that are known, and of the first into a whole variable.
    fn stays_typed(&self, base: Term<'a>, indices: &[Term<'a>]) -> bool {
        let is_variable = base.producer().map_or_else(
            || self.e.func.borrow().as_global(base.value).is_some(),
            |inst| inst.op == Op::Variable,
        );
        let within = |whole: Type, (position, index): (usize, &Term<'a>)| match index.known() {
            Some(index) => whole.part(index.try_into().ok()?),
            None => whole.element().filter(|_| is_variable && position == 0),
        };
        base.is_pointer() && indices.iter().enumerate().try_fold(base.pointee(), within).is_some()
    }

    fn address_chain(&mut self, address: Term<'a>, base: Id, indices: &[Term<'a>]) -> Outcome<'a> {
        let whole = self.module.data_type(self.pointer_info(base)?.pointee)?.clone();
        let part = indices
            .iter()
            .try_fold((address, whole), |(address, whole), &index| address_of_part(address, &whole, index));
        Ok(Some(part.ok_or(MISFIT)?.0))
    }

    fn pointer_access_chain(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let (e, base, count) = (self.e, inst.operands[0], self.data(inst.operands[1])?);
        let (info, held) = (self.pointer_info(base)?, self.local(base)?.held);
        let moved = match held {
            _ if count.known() == Some(0) => held,
            _ if self.module.is_kernel => {
                Held::Term(advance(self.data(base)?, count, self.module.type_info(info.pointee)?.size))
            }
            _ if info.space == Space::Physical => {
                let stride = info.stride.ok_or("the type of the base needs an `ArrayStride`")?;
                let address = self.data(base)?;
                Held::Term(self.advance_in_buffer(address, count, stride))
            }
            _ => match self.pointer(base)?.producer().filter(|step| step.op == Op::DerefIndex) {
                Some(step) => {
                    let index = e.term(step.args[1]);
                    Held::Term(deref(e.term(step.args[0]), index + count.convert(Op::I2I, index.scalar())))
                }
                // What is not in an array has no neighbours.
                None => held,
            },
        };
        // For the rest of the chain, the base stands for where it was moved to.
        let local = self.local(base)?;
        self.replace(base, Local { held: moved, ..local });
        let outcome = self.access_chain(inst, base, &inst.operands[2..]);
        self.replace(base, local);
        outcome
    }

    /// A device that has addresses need not have 64-bit integers.
    fn advance_in_buffer(&self, address: Term<'a>, count: Term<'a>, stride: u32) -> Term<'a> {
        if self.module.capabilities.contains(&Capability::Int64) {
            return advance(address.bitcast(&Type::I64), count, stride.into()).bitcast(&Type::ADDRESS);
        }
        let (halves, count) =
            (address.bitcast(&Type::Vector(Scalar::I32, 2)), count.convert(Op::I2I, Scalar::I32));
        let low = halves.part(0) + count * i64::from(stride);
        let high = halves.part(1)
            + count.with(Op::IMulHigh, i64::from(stride))
            + low.below(halves.part(0)).to_integer(Scalar::I32);
        self.e.vector([low, high]).bitcast(&Type::ADDRESS)
    }

    fn compare_pointers(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let (left, right) = (self.data(inst.operands[0])?, self.data(inst.operands[1])?);
        if inst.op == Spv::PtrDiff {
            let info = self.pointer_info(inst.operands[0])?;
            let distance = match info.space {
                _ if self.module.is_kernel => {
                    (left - right) / self.module.type_info(info.pointee)?.size as i64
                }
                Space::Physical => {
                    (left.bitcast(&Type::I64) - right.bitcast(&Type::I64))
                        / i64::from(info.stride.unwrap_or(1))
                }
                _ => super::variable_pointers::distance(left, right),
            };
            return Ok(Some(
                distance.convert(Op::I2I, self.result_type(inst)?.scalar().unwrap_or(Scalar::I32)),
            ));
        }
        let [left, right] = [left, right]
            .map(|it| if it.ty() == Type::ADDRESS { it.bitcast(&Type::Vector(Scalar::I32, 2)) } else { it });
        let is_equal = if left.count() == 1 { left.eq(right) } else { left.eq(right).apply(Op::All) };
        Ok(Some(if inst.op == Spv::PtrEqual { is_equal } else { !is_equal }))
    }

    fn convert_pointer(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let (source, ty) = (self.data(inst.operands[0])?, self.result_type(inst)?);
        Ok(Some(match inst.op {
            Spv::ConvertUToPtr => source.convert(Op::U2U, Scalar::I64).bitcast(&ty),
            _ => source.bitcast(&Type::I64).convert(Op::U2U, ty.scalar().unwrap_or(Scalar::I64)),
        }))
    }

    /// The pointer with what the memory operands at the start of `operands` say of it. Takes those off.
    fn qualified(&mut self, id: Id, operands: &mut &[u32]) -> Read<Term<'a>> {
        let pointer = self.pointer(id)?;
        let mask = MemoryAccess::from_bits_truncate(operands.split_off_first().copied().unwrap_or(0));
        let mut next_if = |bit| mask.contains(bit).then(|| operands.split_off_first().copied()).flatten();
        // A kernel's place is aligned as its type is, unless it says otherwise.
        let info = self.pointer_info(id)?;
        let natural = if self.module.is_kernel { self.module.type_info(info.pointee)?.alignment } else { 0 };
        let alignment = next_if(MemoryAccess::ALIGNED)
            .filter(|&bytes| info.space == Space::Physical || u64::from(bytes) < natural);
        let scopes = [MemoryAccess::MAKE_POINTER_AVAILABLE, MemoryAccess::MAKE_POINTER_VISIBLE].map(next_if);
        let access = Access {
            alignment,
            is_volatile: mask.contains(MemoryAccess::VOLATILE),
            is_non_private: mask.contains(MemoryAccess::NON_PRIVATE_POINTER),
            coherence: scopes[0].or(scopes[1]).map(|id| self.scope(id)).transpose()?,
            is_non_temporal: mask.contains(MemoryAccess::NONTEMPORAL),
        };
        Ok(if access == Access::default() {
            pointer
        } else {
            self.e.op_with(Op::DerefAccess, Imm::Access(access), &[pointer], None)
        })
    }

    fn load_system_value(&mut self, variable: Id, part: Option<Term<'a>>) -> Read<Term<'a>> {
        let Def::Variable(global, _) = self.module.def(variable)? else { return Err(MISFIT.into()) };
        let built_in = system_value(global).ok_or(MISFIT)?;
        let whole = match self.module.is_kernel {
            true => super::opencl::system_value(self.e, built_in, &global.ty)?,
            false => self.e.system_value(built_in, &global.ty),
        };
        Ok(match (part, part.and_then(Term::known).and_then(|index| u32::try_from(index).ok())) {
            (None, _) => whole,
            (_, Some(index)) if whole.ty().part(index).is_some() => whole.part(index),
            (Some(index), _) if whole.ty().as_vector().is_some() => whole.with(Op::ExtractDynamic, index),
            (Some(index), _) => {
                let columns = 1..whole.ty().part_count().unwrap_or(0);
                columns.fold(whole.part(0), |other, column| {
                    other.unless(index.eq(i64::from(column)), whole.part(column))
                })
            }
        })
    }

    fn load_from(&mut self, id: Id, operands: &mut &[u32]) -> Read<Term<'a>> {
        match self.local(id)?.held {
            Held::SystemValue(variable, part) => self.load_system_value(variable, part),
            _ => Ok(self.qualified(id, operands)?.load()),
        }
    }

    fn load(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        self.load_from(inst.operands[0], &mut &inst.operands[1..]).map(Some)
    }

    /// A copy has the operands of its target and then of its source, or one set for both.
    fn store(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let (mut rest, source) = (&inst.operands[2..], inst.operands[1]);
        let target = self.qualified(inst.operands[0], &mut rest)?;
        let value = match inst.op {
            Spv::Store => self.data(source)?,
            _ => self.load_from(source, &mut if rest.is_empty() { &inst.operands[2..] } else { rest })?,
        };
        target.store(value);
        Ok(None)
    }

    /// One that is not known is taken as the widest.
    pub(super) fn scope(&mut self, id: Id) -> Read<Scope> {
        let known = self.data(id)?.known().map(|scope| Scope::from_u32(scope as u32).ok_or("no such scope"));
        Ok(known.transpose()?.unwrap_or(Scope::Device))
    }

    /// Semantics that are not known are taken as the strongest.
    fn memory_order(&mut self, scope: Id, semantics: Id) -> Read<MemoryOrder> {
        let memory = if self.module.is_kernel {
            MemorySemantics::CROSS_WORKGROUP_MEMORY
        } else {
            MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY
        };
        let strongest = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY | memory;
        let known =
            self.data(semantics)?.known().map(|bits| MemorySemantics::from_bits_truncate(bits as u32));
        Ok(MemoryOrder { scope: self.scope(scope)?, semantics: known.unwrap_or(strongest) })
    }

    fn barrier(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let &[ref waits @ .., scope, semantics] = inst.operands else { return Err(MISFIT.into()) };
        let execution = waits.first().map(|&id| self.execution_scope(id)).transpose()?;
        self.e.effect(
            Op::Barrier,
            Imm::Barrier { execution, memory: self.memory_order(scope, semantics)? },
            &[],
        );
        Ok(None)
    }

    pub(super) fn execution_scope(&mut self, id: Id) -> Read<Scope> {
        self.data(id)?.known().ok_or("an execution scope that is not a constant is not supported")?;
        self.scope(id)
    }

    fn atomic(&mut self, inst: Instruction<'a>) -> Outcome<'a> {
        let pointer = self.pointer(inst.operands[0])?;
        if pointer.pointee().components() > 1 {
            return self.opaque(inst, None);
        }
        let (e, order) = (self.e, self.memory_order(inst.operands[1], inst.operands[2])?);
        let (values, number) = (self.all_data(&inst.operands[3..])?, |bits| e.bits(&pointer.pointee(), bits));
        let (op, values): (_, &[_]) = match inst.op {
            Spv::AtomicLoad => (AtomicOp::Load, &[]),
            Spv::AtomicStore => (AtomicOp::Store, &values),
            Spv::AtomicFlagClear => (AtomicOp::Store, &[number(0)]),
            Spv::AtomicExchange => (AtomicOp::Exchange, &values),
            Spv::AtomicFlagTestAndSet => (AtomicOp::Exchange, &[number(1)]),
            Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => {
                (AtomicOp::CompareExchange, &[values[2], values[1]])
            }
            Spv::AtomicIIncrement => (AtomicOp::Update(Op::IAdd), &[number(1)]),
            Spv::AtomicIDecrement => (AtomicOp::Update(Op::IAdd), &[number(u64::MAX)]),
            Spv::AtomicISub => (AtomicOp::Update(Op::IAdd), &[-values[0]]),
            op => {
                (AtomicOp::Update(meaning(opcodes::ATOMICS, op).ok_or_else(|| inst.unsupported())?), &values)
            }
        };
        let args = [&[pointer], values].concat();
        if op == AtomicOp::Store {
            e.effect(Op::Atomic, Imm::Atomic(op, order), &args);
            return Ok(None);
        }
        let before = e.op_with(Op::Atomic, Imm::Atomic(op, order), &args, None);
        Ok(Some(if inst.op == Spv::AtomicFlagTestAndSet { before.ne(0) } else { before }))
    }
}
