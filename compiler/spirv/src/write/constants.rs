//! Declares constants, in whichever sign is wanted, and expressions over specialization constants.

use lanescope_ir::{Constant, ConstantData, Decoration, Imm, Op, Scalar, SpecConstant, SpecKind, Type};
use lanescope_source::Span;
use rspirv::spirv::Op as Spv;
use smallvec::{SmallVec, smallvec};

use super::code::Operands;
use super::declarations::Declarations;
use super::signs::{Sign, Signature, is_integer, is_signed};
use super::version;
use crate::words::Id;

/// A number as the literal of a constant or a case.
pub(super) fn literal(scalar: Scalar, signed: bool, bits: u64) -> Operands {
    let bits = if signed && scalar.is_int() { scalar.sign_extend(bits) as u64 } else { bits };
    if scalar.bits == 64 { smallvec![bits as u32, (bits >> 32) as u32] } else { smallvec![bits as u32] }
}

impl Declarations {
    pub(super) fn uint(&mut self, value: u32) -> Id {
        self.constant(&Constant::i32(value), false)
    }

    /// Has the `preferred` sign, unless it was declared with one.
    pub(super) fn constant_of_any_sign(&mut self, constant: &Constant, preferred: bool) -> Id {
        match constant.as_spec().map(|spec| &spec.kind) {
            Some(&SpecKind::Input { signed, .. }) => self.constant(constant, signed),
            _ => self.constant(constant, preferred),
        }
    }

    pub(super) fn constant(&mut self, constant: &Constant, signed: bool) -> Id {
        let signed = signed && is_integer(constant.ty());
        if let Some(&id) = self.constants[usize::from(signed)].get(constant) {
            return id;
        }
        self.require_arithmetic(constant.ty());
        let ty = self.value_type(constant.ty(), signed);
        let id = match (constant.data(), constant.ty()) {
            (ConstantData::Undefined, _) => self.define(Spv::Undef, Some(ty), &[]),
            (ConstantData::Zero, _) => self.define(Spv::ConstantNull, Some(ty), &[]),
            (ConstantData::Spec(spec), _) => self.specializable(constant, spec, ty, signed),
            (ConstantData::Components(bits), Type::Scalar(scalar)) if scalar.is_bool() => {
                self.define(if bits[0] == 0 { Spv::ConstantFalse } else { Spv::ConstantTrue }, Some(ty), &[])
            }
            (ConstantData::Components(bits), &Type::Scalar(scalar)) => {
                self.define(Spv::Constant, Some(ty), &literal(scalar, signed, bits[0]))
            }
            (_, whole) => {
                let parts = (0..).map_while(|n| Some((constant.part(n)?, whole.part(n)?)));
                let parts: Operands = parts
                    .map(|(part, declared)| self.constant(&part, signed || is_signed(&declared)))
                    .collect();
                self.define(Spv::ConstantComposite, Some(ty), &parts)
            }
        };
        self.constants[usize::from(signed)].insert(constant.clone(), id);
        id
    }

    fn specializable(&mut self, constant: &Constant, spec: &SpecConstant, ty: Id, signed: bool) -> Id {
        match &spec.kind {
            SpecKind::Input { signed: declared, .. } if is_integer(constant.ty()) && *declared != signed => {
                self.with_other_sign(constant, ty, signed)
            }
            SpecKind::Input { name, id: spec_id, .. } => {
                let scalar = constant.ty().scalar().unwrap_or(Scalar::BOOL);
                let (op, value) = match spec.default.as_splat().unwrap_or(0) {
                    0 if scalar.is_bool() => (Spv::SpecConstantFalse, smallvec![]),
                    _ if scalar.is_bool() => (Spv::SpecConstantTrue, smallvec![]),
                    bits => (Spv::SpecConstant, literal(scalar, signed, bits)),
                };
                let id = self.new_id();
                self.definitions.declare(op, &[&[ty, id], &value]);
                self.decorate(id, Decoration::SpecId, Some(*spec_id));
                if !name.is_empty() {
                    self.name(id, None, name);
                }
                id
            }
            SpecKind::Derived { imm: Imm::Opaque(query), args, .. } if !signed => {
                let measured = self.ty(args[0].ty());
                self.requires.opcode(query.opcode);
                match query.opcode == Spv::ConstantSizeOfEXT as u32 {
                    true => self.define(Spv::ConstantSizeOfEXT, Some(ty), &[measured]),
                    false => self.define(Spv::SpecConstantOp, Some(ty), &[query.opcode, measured]),
                }
            }
            SpecKind::Derived { op: Op::Opaque, .. } => self.with_other_sign(constant, ty, signed),
            SpecKind::Derived { op, imm, args } => match self.in_older_terms(*op, args, constant.ty()) {
                Some(rewritten) => self.constant(&rewritten, signed),
                None => {
                    let types = args.iter().map(Constant::ty).collect();
                    let signature =
                        Signature { op: *op, imm, args: types, result: constant.ty(), is_exact: false };
                    if signature.result() == Sign::Is(!signed) && is_integer(constant.ty()) {
                        return self.with_other_sign(constant, ty, signed);
                    }
                    self.expression(&signature, args, ty, signed)
                }
            },
        }
    }

    /// Adds zero, since a shader's `OpSpecConstantOp` cannot be `OpBitcast`.
    fn with_other_sign(&mut self, constant: &Constant, ty: Id, signed: bool) -> Id {
        let (value, zero) =
            (self.constant(constant, !signed), self.constant(&Constant::zero(constant.ty()), signed));
        self.define(Spv::SpecConstantOp, Some(ty), &[Spv::IAdd as u32, value, zero])
    }

    fn expression(&mut self, signature: &Signature<'_>, args: &[Constant], ty: Id, signed: bool) -> Id {
        let ids = args.iter().enumerate().map(|(n, arg)| match signature.operand(n) {
            Sign::Any => self.constant_of_any_sign(arg, signed),
            Sign::OfResult => self.constant(arg, signed),
            Sign::Is(wanted) => self.constant(arg, wanted),
        });
        let ids = ids.collect();
        match signature.core_instruction(ids, signed) {
            Some((Spv::CompositeConstruct, parts)) => {
                self.define(Spv::SpecConstantComposite, Some(ty), &parts)
            }
            Some((op, mut operands)) => {
                operands.insert(0, op as u32);
                self.define(Spv::SpecConstantOp, Some(ty), &operands)
            }
            None => {
                self.fail(Span::NONE, format!("SPIR-V cannot specialize `{}`", signature.op.name()));
                ty
            }
        }
    }

    /// An equal expression, if this one needs a newer version.
    fn in_older_terms(&self, op: Op, args: &[Constant], ty: &Type) -> Option<Constant> {
        if self.version >= version::SPIRV_1_4 {
            return None;
        }
        let apply = |op, args: &[&Constant], ty: &Type| Constant::apply(op, &Imm::None, args, ty);
        match (op, args) {
            (Op::U2U, [value]) => {
                let low_bits = Constant::splat(ty, value.ty().scalar()?.mask());
                apply(Op::IAnd, &[&apply(Op::I2I, &[value], ty)?, &low_bits], ty)
            }
            (Op::Bcsel, [condition, yes, no]) if *condition.ty() == Type::BOOL => {
                let part = |whole: &Constant, n| {
                    Constant::apply(Op::Extract, &Imm::index(n), &[whole], &ty.part(n)?.signless())
                };
                let select = |n| {
                    let (yes, no) = (part(yes, n)?, part(no, n)?);
                    apply(Op::Bcsel, &[condition, &yes, &no], yes.ty())
                };
                let parts: SmallVec<[_; 4]> = (0..ty.part_count()?).map(select).collect::<Option<_>>()?;
                apply(Op::Construct, &parts.iter().collect::<Vec<_>>(), ty)
            }
            _ => None,
        }
    }
}
