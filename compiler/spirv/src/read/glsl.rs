//! The instructions of GLSL.std.450.

use lanescope_ir::{Imm, Name, Op, Scalar, Type};
use rspirv::spirv::GlslStd450Op as Glsl;

use super::body::{Body, Outcome};
use super::piece::Instruction;
use crate::opcodes::{self, meaning};

impl<'a> Body<'a> {
    pub(super) fn glsl(&mut self, inst: Instruction<'a>, set: &Name) -> Outcome<'a> {
        let (e, ty, operands) = (self.e, self.result_type(inst)?, &inst.operands[2..]);
        let first = self.local(operands[0])?.ty.and_then(|ty| self.module.data_type(ty).ok());
        let is_opaque = matches!(ty, Type::Opaque(_)) || matches!(first, Some(Type::Opaque(_)));
        let op = Glsl::from_u32(inst.operands[1]).filter(|_| !is_opaque);
        let Some(op) = op else { return self.opaque(inst, Some(set)) };
        let scalar_of = |ty: Option<Type>| ty.and_then(|ty| ty.scalar()).unwrap_or(Scalar::I32).signless();
        Ok(Some(match op {
            Glsl::Modf | Glsl::ModfStruct | Glsl::Frexp | Glsl::FrexpStruct => {
                let (x, target) =
                    (self.data(operands[0])?, operands.get(1).map(|&id| self.pointer(id)).transpose()?);
                let second = scalar_of(target.map_or_else(|| ty.part(1), |target| Some(target.pointee())));
                let parts = if matches!(op, Glsl::Modf | Glsl::ModfStruct) {
                    let whole = x.apply(Op::FTrunc);
                    [x - whole, whole]
                } else {
                    [x.apply(Op::FrexpSig), x.convert(Op::FrexpExp, second)]
                };
                let Some(target) = target else { return Ok(Some(e.construct(&ty, &parts))) };
                target.store(parts[1]);
                parts[0]
            }
            Glsl::PackDouble2x32 | Glsl::UnpackDouble2x32 => self.data(operands[0])?.bitcast(&ty),
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                let mut args = self.all_data(&operands[1..])?;
                args.insert(0, self.pointer(operands[0])?);
                e.op(meaning(opcodes::GLSL, op).unwrap_or(Op::InterpAtCentroid), &args)
            }
            Glsl::Refract => {
                let args = self.all_data(operands)?;
                e.op(Op::FRefract, &[args[0], args[1], args[2].convert(Op::F2F, args[0].scalar())])
            }
            _ => match (
                meaning(opcodes::GLSL, op),
                meaning(opcodes::PRECISE_GLSL, op),
                self.all_data(operands)?,
            ) {
                (Some(op), _, args) => e.op_with(op, Imm::None, &args, Some(&ty)),
                (_, Some(op), args) => e.precisely(|| e.op(op, &args)),
                _ => return Err(format!("`{op:?}` is not supported")),
            },
        }))
    }
}
