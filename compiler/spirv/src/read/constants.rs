//! Reads constants, and the expressions over those that can be specialized.

use lanescope_ir::{Constant, Decoration, Imm, Op, Type};
use rspirv::spirv::Op as Spv;

use super::arithmetic::{direct, for_types, shuffled_components};
use super::declarations::{Declarations, Def};
use super::piece::Instruction;
use super::{MISFIT, Read};
use crate::words::{Id, decode_number};

impl Declarations {
    pub(super) fn constant(&self, id: Id) -> Read<&Constant> {
        match self.def(id)? {
            Def::Constant(constant, _) => Ok(constant),
            Def::Deferred(..) | Def::Variable(..) => {
                Err("a constant of this kind is supported only within functions".into())
            }
            _ => Err("expected a constant".into()),
        }
    }

    /// `None` for one that only a function can compute.
    pub(super) fn read_constant(&self, inst: Instruction<'_>, id: Id, ty: Id) -> Read<Option<Constant>> {
        let declared = self.data_type(ty)?;
        let ty = &declared.signless();
        if *ty == Type::Void
            || ty.contains(&|part| {
                part.is_handle() || part.as_array().is_some_and(|it| it.length.default_value().is_none())
            })
        {
            return Err("no constant has this type".into());
        }
        let known = match inst.op {
            Spv::Undef => return Ok(Some(Constant::undefined(ty))),
            Spv::ConstantNull => return Ok((*ty != Type::ADDRESS).then(|| Constant::zero(ty))),
            Spv::ConstantTrue | Spv::SpecConstantTrue => Constant::bool(true),
            Spv::ConstantFalse | Spv::SpecConstantFalse => Constant::bool(false),
            Spv::Constant | Spv::SpecConstant if ty.components() == 1 => {
                Constant::splat(ty, decode_number(inst.operands))
            }
            Spv::ConstantComposite | Spv::SpecConstantComposite => return self.composite(ty, inst.operands),
            Spv::ConstantCompositeReplicateEXT | Spv::SpecConstantCompositeReplicateEXT => {
                let Some(count) = ty.part_count() else { return Ok(None) };
                return self.composite(ty, &inst.operands.repeat(count as usize));
            }
            Spv::ConstantSizeOfEXT => {
                let size = lanescope_ir::heap::descriptor_size(self.data_type(inst.operands[0])?);
                let widened =
                    || Constant::apply(Op::U2U, &Imm::None, &[&size], ty).filter(|_| *ty == Type::I64);
                return Ok(Some(if *ty == Type::I32 { size } else { widened().ok_or(MISFIT)? }));
            }
            Spv::SpecConstantOp => return Ok(self.expression(inst.unwrapped(), ty)),
            _ => return Err(inst.unsupported()),
        };
        if known.ty() != ty {
            return Err(MISFIT.into());
        }
        let is_open = matches!(inst.op, Spv::SpecConstantTrue | Spv::SpecConstantFalse | Spv::SpecConstant);
        let Some(number) = self.piece.decorations(id, None).get(Decoration::SpecId).filter(|_| is_open)
        else {
            return Ok(Some(known));
        };
        let name = self.piece.name(id, None).cloned().unwrap_or_default();
        Ok(Some(Constant::spec_input(name, number, declared != ty, known)))
    }

    fn composite(&self, ty: &Type, ids: &[Id]) -> Read<Option<Constant>> {
        let is_deferred = |&id: &Id| matches!(self.def(id), Ok(Def::Deferred(..) | Def::Variable(..)));
        if matches!(ty, Type::Opaque(_)) || ids.iter().any(is_deferred) {
            return Ok(None);
        }
        // A known constant has no undefined part, and zero is as good as any other value.
        let defined =
            |part: &Constant| if part.is_undefined() { Constant::zero(part.ty()) } else { part.clone() };
        let parts: Vec<_> = ids.iter().map(|&id| self.constant(id).map(defined)).collect::<Read<_>>()?;
        let (types, parts): (Vec<_>, Vec<_>) = parts.iter().map(|part| (part.ty(), part)).unzip();
        Op::Construct.result_type(&Imm::None, &types, Some(ty)).ok_or(MISFIT)?;
        Ok(Constant::apply(Op::Construct, &Imm::None, &parts, ty))
    }

    /// What is wrong with it, if anything, shows when a function computes it.
    fn expression(&self, inst: Instruction<'_>, ty: &Type) -> Option<Constant> {
        let (op, ids, imm) = match (inst.op, inst.operands) {
            (query, &[measured]) if lanescope_ir::MEASURES.contains(&query) => {
                return Some(Constant::measure(query, self.data_type(measured).ok()?))
                    .filter(|_| *ty == Type::I32);
            }
            (Spv::CompositeExtract, [whole, path @ ..]) => {
                (Op::Extract, vec![*whole], Imm::Indices(path.into()))
            }
            (Spv::CompositeInsert, [part, whole, path @ ..]) => {
                (Op::Insert, vec![*whole, *part], Imm::Indices(path.into()))
            }
            (Spv::VectorShuffle, [first, second, picks @ ..]) => {
                (Op::Swizzle, vec![*first, *second], shuffled_components(picks))
            }
            (op, operands) => {
                let (op, is_swapped) = direct(op)?;
                (op, if is_swapped { vec![operands[1], operands[0]] } else { operands.into() }, Imm::None)
            }
        };
        let args = ids.iter().map(|&id| self.constant(id).ok()).collect::<Option<Vec<_>>>()?;
        let types: Vec<_> = args.iter().map(|arg| arg.ty()).collect();
        let op = for_types(op, &types, ty);
        op.result_type(&imm, &types, Some(ty)).filter(|result| result == ty)?;
        Constant::apply(op, &imm, &args, ty)
    }
}
