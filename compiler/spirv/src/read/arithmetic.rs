//! The core instructions that compute: arithmetic, comparisons, conversions and composites.

use lanescope_ir::{Constant, Decoration, Imm, Minifloat, Op, OpClass, Scalar, Type};
use rspirv::spirv::{Op as Spv, Word as Id};

use super::Read;
use super::body::{Body, Outcome};
use super::piece::Instruction;
use super::term::Term;
use crate::opcodes::{self, meaning};

/// The comparisons that the IR has with their operands the other way round.
const SWAPPED: &[(Op, Spv)] = &[
    (Op::FLt, Spv::FOrdGreaterThan),
    (Op::FGe, Spv::FOrdLessThanEqual),
    (Op::ILt, Spv::SGreaterThan),
    (Op::IGe, Spv::SLessThanEqual),
    (Op::ULt, Spv::UGreaterThan),
    (Op::UGe, Spv::ULessThanEqual),
];

/// The instructions that the writer tells apart by their operands.
const BY_OPERANDS: &[(Op, Spv)] = &[
    (Op::FScale, Spv::VectorTimesScalar),
    (Op::FScale, Spv::MatrixTimesScalar),
    (Op::MatMul, Spv::VectorTimesMatrix),
    (Op::MatMul, Spv::MatrixTimesVector),
    (Op::MatMul, Spv::MatrixTimesMatrix),
    (Op::EmitVertex, Spv::EmitVertex),
    (Op::EmitVertex, Spv::EmitStreamVertex),
    (Op::EndPrimitive, Spv::EndPrimitive),
    (Op::EndPrimitive, Spv::EndStreamPrimitive),
];

/// A copy between types that differ in layout may take this many instructions.
const MAX_COPIED_PARTS: u32 = 1 << 16;

/// The opcode that an instruction is, if all its operands are values, and whether they are swapped.
pub(super) fn direct(op: Spv) -> Option<(Op, bool)> {
    let found = [opcodes::CORE, opcodes::LOGICAL, BY_OPERANDS].iter().find_map(|table| meaning(table, op));
    let has_other_operands = |op: &Op| matches!(op, Op::Extract | Op::Insert | Op::Swizzle | Op::StoreDeref);
    found
        .filter(|op| !has_other_operands(op))
        .map(|op| (op, false))
        .or_else(|| Some((meaning(SWAPPED, op)?, true)))
}

/// `OpFConvert` is another opcode where it meets a minifloat.
pub(super) fn for_types(op: Op, args: &[&Type], result: &Type) -> Op {
    let has_minifloat = args.iter().chain([&result]).any(|ty| is_minifloat(ty));
    if op == Op::F2F && has_minifloat { Op::Recode } else { op }
}

fn is_minifloat(ty: &Type) -> bool {
    ty.scalar().and_then(Scalar::as_minifloat).is_some()
}

/// A conversion, unless the value has that type already.
fn converted<'a>(op: Op, value: Term<'a>, scalar: Scalar) -> Term<'a> {
    let ty = value.ty().with_scalar(scalar);
    value.convert(for_types(op, &[&value.ty()], &ty), scalar)
}

/// A float of any kind, with what is beyond the largest finite number of `format` made that. NaN stays.
pub(super) fn clamp_to(format: Minifloat, value: Term<'_>) -> Term<'_> {
    let (own, largest) = (value.scalar(), format.max_value());
    let wide = converted(Op::F2F, value, if own.is_float() { own } else { Scalar::F32 });
    let raised = wide.unless(wide.lt(-largest), wide.like(-largest));
    converted(Op::F2F, raised.unless(wide.gt(largest), wide.like(largest)), own)
}

/// A conversion to or from a minifloat, which in the IR only a float makes.
fn recode(op: Op, source: Term<'_>, to: Scalar, saturates: bool) -> Term<'_> {
    if to.is_int() {
        return converted(op, converted(Op::F2F, source, Scalar::F32), to);
    }
    let float = if op == Op::F2F { source } else { converted(op, source, Scalar::F32) };
    converted(Op::F2F, to.as_minifloat().filter(|_| saturates).map_or(float, |it| clamp_to(it, float)), to)
}

/// A component that may be anything is the first.
pub(super) fn shuffled_components(picks: &[u32]) -> Imm {
    Imm::Indices(picks.iter().map(|&pick| if pick == u32::MAX { 0 } else { pick }).collect())
}

/// What an instruction is made of, from its two operands, or its one operand twice.
fn expansion<'a>(op: Spv) -> Option<fn(Term<'a>, Term<'a>) -> Term<'a>> {
    Some(match op {
        Spv::FRem => |x, y| x - y * (x / y).apply(Op::FTrunc),
        Spv::FOrdNotEqual | Spv::LessOrGreater => |x, y| x.lt(y) | x.gt(y),
        Spv::FUnordEqual => |x, y| !(x.lt(y) | x.gt(y)),
        Spv::FUnordLessThan => |x, y| !x.ge(y),
        Spv::FUnordGreaterThan => |x, y| !x.le(y),
        Spv::FUnordLessThanEqual => |x, y| !x.gt(y),
        Spv::FUnordGreaterThanEqual => |x, y| !x.lt(y),
        Spv::Ordered => |x, y| !(x.is_nan() | y.is_nan()),
        Spv::Unordered => |x, y| x.is_nan() | y.is_nan(),
        Spv::IsFinite => |x, _| x.abs().lt(f64::INFINITY),
        Spv::IsNormal => |x, _| {
            let (_, bias) = crate::words::float_format(x.scalar());
            x.abs().lt(f64::INFINITY) & x.abs().ge(2f64.powi(1 - bias))
        },
        Spv::SignBitSet => |x, _| x.to_bits().lt(0),
        Spv::QuantizeToF16 => |x, _| x.e.vector(x.components().map(quantize)),
        _ => return None,
    })
}

/// The nearest half, or a zero if that is subnormal, with no need for 16-bit types.
fn quantize(x: Term<'_>) -> Term<'_> {
    let rounded = x.splat(2).apply(Op::PackHalf2x16).apply(Op::UnpackHalf2x16).part(0);
    rounded.unless(x.abs().lt(2f64.powi(-14)), x.like(0.0).copy_sign(x))
}

/// Likewise for the instructions that give a structure of two.
fn pair_expansion<'a>(op: Spv) -> Option<fn(Term<'a>, Term<'a>) -> [Term<'a>; 2]> {
    Some(match op {
        Spv::IAddCarry => |x, y| {
            let sum = x + y;
            [sum, sum.below(x).to_integer(x.scalar())]
        },
        Spv::ISubBorrow => |x, y| [x - y, x.below(y).to_integer(x.scalar())],
        Spv::UMulExtended => |x, y| [x * y, x.with(Op::UMulHigh, y)],
        Spv::SMulExtended => |x, y| [x * y, x.with(Op::IMulHigh, y)],
        _ => return None,
    })
}

impl<'a> Body<'a> {
    pub(super) fn arithmetic(&mut self, inst: Instruction<'a>) -> Option<Outcome<'a>> {
        self.compute(inst).transpose()
    }

    /// Whether a conversion to 8-bit floats gives the largest one for anything larger.
    pub(super) fn saturates(&self, inst: Instruction<'a>) -> bool {
        let decorations = self.piece.decorations(inst.result.unwrap_or(Id::MAX), None);
        decorations.has(Decoration::SaturatedToLargestFloat8NormalConversionEXT)
    }

    /// `None` for an instruction of another kind.
    fn compute(&mut self, inst: Instruction<'a>) -> Read<Option<Option<Term<'a>>>> {
        let (e, ty) = (self.e, self.result_type(inst)?);
        let result = match (inst.op, inst.operands) {
            (Spv::CompositeExtract | Spv::CompositeInsert, [only]) | (Spv::CompositeInsert, [only, _]) => {
                self.data(*only)?
            }
            (Spv::CompositeExtract, [whole, path @ ..]) => {
                e.op_with(Op::Extract, Imm::Indices(path.into()), &[self.data(*whole)?], None)
            }
            (Spv::CompositeInsert, [part, whole, path @ ..]) => {
                e.op_with(Op::Insert, Imm::Indices(path.into()), &self.all_data(&[*whole, *part])?, None)
            }
            // What is computed from a cooperative matrix is one too.
            _ if matches!(ty, Type::Opaque(_)) && !matches!(inst.op, Spv::Select | Spv::ConstantNull) => {
                return Ok(None);
            }
            (Spv::ConstantNull, _) => e.bits(&Type::Vector(Scalar::I32, 2), 0).bitcast(&ty),
            (Spv::VectorShuffle, [first, second, picks @ ..]) => {
                shuffle(self.data(*first)?, self.data(*second)?, picks)
            }
            (Spv::CompositeConstruct | Spv::ConstantComposite | Spv::SpecConstantComposite, parts) => {
                e.construct(&ty, &self.all_data(parts)?)
            }
            (
                Spv::CompositeConstructReplicateEXT
                | Spv::ConstantCompositeReplicateEXT
                | Spv::SpecConstantCompositeReplicateEXT,
                [part],
            ) => {
                let count =
                    ty.part_count().filter(|&count| count <= MAX_COPIED_PARTS).ok_or_else(too_many_parts)?;
                e.construct(&ty, &vec![self.data(*part)?; count as usize])
            }
            (Spv::CopyLogical, [source]) => {
                copy_logical(self.data(*source)?, &ty, &mut { MAX_COPIED_PARTS })?
            }
            (Spv::Bitcast, [source]) if !matches!(self.data(*source)?.ty(), Type::Opaque(_)) => {
                self.data(*source)?.bitcast(&ty)
            }
            (Spv::Select, _) if ty.without_arrays().is_handle() => {
                return self.plain_type(inst.ty.unwrap_or_default()).map(|_| None);
            }
            (Spv::BitCount, [source]) => {
                self.data(*source)?.apply(Op::BitCount).convert(Op::U2U, ty.scalar().unwrap_or(Scalar::I32))
            }
            (Spv::BitFieldInsert | Spv::BitFieldSExtract | Spv::BitFieldUExtract, operands) => {
                let mut args = self.all_data(operands)?;
                args.iter_mut().rev().take(2).for_each(|arg| *arg = arg.convert(Op::U2U, Scalar::I32));
                e.op(meaning(opcodes::CORE, inst.op).unwrap_or(Op::BitfieldInsert), &args)
            }
            (op, operands) => {
                if let Some((op, is_swapped)) = direct(op) {
                    let mut args = self.all_data(operands)?;
                    let is_whole_choice = op == Op::Bcsel && args[0].ty() == Type::BOOL;
                    if args.iter().any(|arg| matches!(arg.ty(), Type::Opaque(_))) && !is_whole_choice {
                        return Ok(None);
                    } else if is_swapped {
                        args.reverse();
                    }
                    if inst.result.is_none() {
                        e.effect(op, Imm::None, &args);
                        return Ok(Some(None));
                    }
                    if !is_minifloat(&ty) && !args.iter().any(|arg| is_minifloat(&arg.ty())) {
                        e.op_with(op, Imm::None, &args, Some(&ty))
                    } else if op.class() == OpClass::Conversion {
                        recode(op, args[0], ty.scalar().unwrap_or(Scalar::F32), self.saturates(inst))
                    } else if op.only_moves() {
                        e.op_with(op, Imm::None, &args, Some(&ty))
                    } else {
                        return Ok(None);
                    }
                } else if let Some(expand) = expansion(op) {
                    expand(self.data(operands[0])?, self.data(operands[operands.len() - 1])?)
                } else if let Some(expand) =
                    pair_expansion(op).filter(|_| !matches!(ty.part(0), Some(Type::Opaque(_))))
                {
                    e.construct(&ty, &expand(self.data(operands[0])?, self.data(operands[1])?))
                } else {
                    return Ok(None);
                }
            }
        };
        Ok(Some(Some(result)))
    }
}

/// Names only the vectors that it takes components from.
fn shuffle<'a>(first: Term<'a>, second: Term<'a>, picks: &[u32]) -> Term<'a> {
    let (boundary, is_free) = (first.count(), |pick: u32| pick == u32::MAX);
    let (args, picks): (&[_], Vec<_>) = if picks.iter().all(|&pick| pick < boundary || is_free(pick)) {
        (&[first], picks.into())
    } else if picks.iter().all(|&pick| pick >= boundary) {
        (&[second], picks.iter().map(|&pick| if is_free(pick) { pick } else { pick - boundary }).collect())
    } else {
        (&[first, second], picks.into())
    };
    first.e.op_with(Op::Swizzle, shuffled_components(&picks), args, None)
}

fn copy_logical<'a>(source: Term<'a>, ty: &Type, budget: &mut u32) -> Read<Term<'a>> {
    if source.ty() == ty.signless() || ty.scalar().is_some() {
        return Ok(source);
    } else if source.as_constant().is_some_and(|constant| constant == Constant::zero(&source.ty())) {
        return Ok(source.e.constant(Constant::zero(ty)));
    }
    let count = ty
        .part_count()
        .ok_or("a logical copy of an array whose length can be specialized is not supported")?;
    *budget = budget.checked_sub(count).ok_or_else(too_many_parts)?;
    let parts = (0..count)
        .map(|index| copy_logical(source.part(index), &ty.part(index).unwrap_or(Type::Void), budget));
    Ok(source.e.construct(ty, &parts.collect::<Read<Vec<_>>>()?))
}

fn too_many_parts() -> String {
    format!("this copies more than the limit of {MAX_COPIED_PARTS} parts")
}
