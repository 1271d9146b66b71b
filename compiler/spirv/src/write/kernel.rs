//! What differs when the module is of OpenCL kernels: their built-ins, their extended set and their addresses.

use std::sync::Arc;

use lanescope_ir::{
    Builder, BuiltIn, Capability, Constant, Decorations, Function, Global, Imm, InstData, Length, Module, Op,
    Opaque, OpaqueOperand, Scalar, Space, Stage, Traits, Type, Value, Values,
};
use rspirv::spirv::{Op as Spv, OpenclStd100Op as Cl};

use super::expand::{Expansion, resize, with_constant};
use super::function::FunctionWriter;
use crate::opcodes::{self, OPENCL_SET};

pub(super) fn is_kernel(module: &Module) -> bool {
    module.capabilities.contains(&Capability::Kernel)
        || module.entry_points.iter().any(|entry| entry.stage == Stage::Kernel)
}

/// A device may number each space from zero. Once there are generic pointers, all addresses have to be generic.
pub(super) fn uses_generic_pointers(func: &Function) -> bool {
    let is_generic =
        |&value: &Value| func.ty(value).as_pointer().is_some_and(|to| to.space == Space::Generic);
    func.walk().any(|inst| func[inst].op == Op::AddressIn || func[inst].args.iter().any(is_generic))
}

/// The rewrites that only kernels need.
pub(super) fn expansion(func: &Function, inst: &InstData) -> Option<Expansion> {
    let is_narrow = inst.results.first().is_some_and(|&result| func.ty(result).scalar() == Some(Scalar::I32));
    Some(match (inst.op, &inst.imm) {
        (_, Imm::SystemValue(BuiltIn::SubgroupSize)) => {
            |b, _| b.typed(Op::LoadSystemValue, Imm::SystemValue(BuiltIn::SubgroupMaxSize), &[], &Type::I32)
        }
        (_, &Imm::SystemValue(built_in))
            if is_narrow && (BuiltIn::NumWorkgroups..=BuiltIn::LocalInvocationIndex).contains(&built_in) =>
        {
            narrowed_built_in
        }
        (_, Imm::Opaque(opaque))
            if opaque.operands.iter().any(|operand| matches!(operand, OpaqueOperand::String(_))) =>
        {
            strings_in_memory
        }
        (Op::FindLsb | Op::UFindMsb, _) => search,
        // SPIR-V allows a count of any width, but drivers that are built on LLVM do not.
        (Op::IShl | Op::IShr | Op::UShr, _) if func.ty(inst.args[0]) != func.ty(inst.args[1]) => |b, inst| {
            let count = b.convert(Op::U2U, inst.args[1], &b.ty(inst.args[0]).clone());
            b.op(inst.op, &[inst.args[0], count])
        },
        (Op::FrexpExp, _) => |b, inst| exponent(b, inst.args[0]),
        (Op::FrexpSig, _) => |b, inst| {
            let exponent = exponent(b, inst.args[0]);
            let opposite = b.op(Op::INeg, &[exponent]);
            b.op(Op::Ldexp, &[inst.args[0], opposite])
        },
        _ => return None,
    })
}

/// OpenCL has these as `size_t`, and counts global ids from the offset.
fn narrowed_built_in(b: &mut Builder<'_>, inst: &InstData) -> Value {
    let ty = b.ty(inst.result()).with_scalar(Scalar::I64);
    let mut wide = b.typed(inst.op, inst.imm.clone(), &[], &ty);
    if inst.imm == Imm::SystemValue(BuiltIn::GlobalInvocationId) {
        let offset = b.typed(inst.op, Imm::SystemValue(BuiltIn::GlobalOffset), &[], &ty);
        wide = b.op(Op::ISub, &[wide, offset]);
    }
    resize(b, Op::U2U, wide, Scalar::I32)
}

fn extended(b: &mut Builder<'_>, opcode: u32, args: &[Value], ty: &Type, traits: Traits) -> Value {
    let (set, operands) = (Some(OPENCL_SET.into()), vec![OpaqueOperand::Value { signed: false }; args.len()]);
    let opaque = Opaque {
        set,
        opcode,
        operands,
        signed_result: false,
        traits,
        capabilities: vec![],
        extensions: vec![],
    };
    b.typed(Op::Opaque, Imm::Opaque(Arc::new(opaque)), args, ty)
}

fn strings_in_memory(b: &mut Builder<'_>, inst: &InstData) -> Value {
    const BYTE: Type = Type::Scalar(Scalar::int(8));
    let Imm::Opaque(opaque) = &inst.imm else { unreachable!("only an opaque instruction has strings") };
    let mut values = inst.args.iter().copied();
    let operand = |operand: &OpaqueOperand| {
        let OpaqueOperand::String(text) = operand else { return values.next() };
        let ty = Type::array(BYTE, Length::Fixed(text.len() as u32 + 1));
        let initializer = Some(Constant::from_parts(
            &ty,
            text.bytes().chain([0]).map(|byte| Constant::splat(&BYTE, byte.into())),
        ));
        let (name, decorations) = (format!("\"{text}\"").into(), Decorations::default());
        let string = b.func.global(&Arc::new(Global {
            name,
            is_anonymous: true,
            space: Space::Constant,
            ty,
            decorations,
            initializer,
        }));
        Some(b.deref_part(string, 0))
    };
    let args: Values = opaque.operands.iter().filter_map(operand).collect();
    extended(b, opaque.opcode, &args, &Type::I32, opaque.traits)
}

fn search(b: &mut Builder<'_>, inst: &InstData) -> Value {
    let (value, ty) = (inst.args[0], b.ty(inst.args[0]).clone());
    let counter = if inst.op == Op::FindLsb { Cl::ctz } else { Cl::clz };
    let zeros = extended(b, counter as u32, &[value], &ty, Traits::empty());
    let (zeros, width) =
        (resize(b, Op::U2U, zeros, Scalar::I32), ty.scalar().map_or(32, |scalar| scalar.bits.into()));
    if inst.op == Op::UFindMsb {
        let top = b.constant(Constant::splat(b.ty(zeros), width - 1));
        return b.op(Op::ISub, &[top, zeros]);
    }
    let (is_zero, none) =
        (with_constant(b, Op::IEq, zeros, width), b.constant(Constant::splat(b.ty(zeros), u64::MAX)));
    b.op(Op::Bcsel, &[is_zero, none, zeros])
}

/// `ilogb` gives the least or the greatest integer where `frexp` gives 0.
fn exponent(b: &mut Builder<'_>, value: Value) -> Value {
    let ty = b.ty(value).with_scalar(Scalar::I32);
    let logarithm = extended(b, Cl::ilogb as u32, &[value], &ty, Traits::empty());
    let (exponent, zero) = (with_constant(b, Op::IAdd, logarithm, 1), b.constant(Constant::zero(&ty)));
    let is_special = with_constant(b, Op::ILt, exponent, (-1i64 << 30) as u64);
    b.op(Op::Bcsel, &[is_special, zero, exponent])
}

impl FunctionWriter<'_> {
    /// `deref_cast`, `address_of` and `address_in`.
    pub(super) fn kernel_address(&mut self, inst: &InstData) {
        let (operand, result) = (self.value(inst.args[0]), self.type_of(inst.result()));
        let pointer =
            self.func.ty(if inst.op == Op::AddressOf { inst.args[0] } else { inst.result() }).as_pointer();
        let pointee = pointer.map_or(Type::Scalar(Scalar::int(8)), |to| to.pointee.clone());
        let is_direct = pointer.is_some_and(|to| matches!(to.space, Space::Generic | Space::Constant))
            || !self.module.requires.has(Capability::GenericPointer);
        let conversion =
            if inst.op == Op::AddressOf { Spv::ConvertPtrToU } else { Spv::ConvertUToPtr } as u32;
        if is_direct {
            return self.emit_as(inst, conversion, &[operand]);
        }
        let generic = self.module.ty(&Type::pointer(Space::Generic, pointee.clone()));
        if inst.op == Op::AddressOf {
            let cast = self.emit(Spv::PtrCastToGeneric as u32, generic, &[operand]);
            return self.emit_as(inst, conversion, &[cast]);
        }
        let cast = self.emit(conversion, generic, &[operand]);
        let Imm::Space(space) = inst.imm else {
            return self.emit_as(inst, Spv::GenericCastToPtr as u32, &[cast]);
        };
        let (narrow, integer) = (self.module.ty(&Type::pointer(space, pointee)), self.module.ty(&Type::I64));
        let narrowed = self.emit(
            Spv::GenericCastToPtrExplicit as u32,
            narrow,
            &[cast, opcodes::storage_class(space) as u32],
        );
        let null = self.module.define(Spv::ConstantNull, Some(narrow), &[]);
        let addresses =
            [narrowed, null].map(|pointer| self.emit(Spv::ConvertPtrToU as u32, integer, &[pointer]));
        let is_in = self.emit(Spv::INotEqual as u32, result, &addresses);
        self.define(inst.result(), is_in);
    }
}
