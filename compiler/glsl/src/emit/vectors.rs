//! Cooperative vectors, and the long vectors that the IR's own cannot be.
//!
//! What cooperative vectors can do is one opaque instruction, as their hardware wants it. The rest of what long
//! vectors can do is a loop over their components.

use lanescope_ir::{Builder, Op, Scalar, Type, Value};
use rspirv::spirv::{GlslStd450Op as Glsl, Op as Spv};

use super::aggregates::{equality, for_each_index, spill};
use super::builtins::{self, Lowering};
use super::operators::{binary_opcodes, unary_opcodes};
use super::spirv::{ACTS, Draft, PURE, READS, conversion};
use super::{Operand, Operation, constructors, convert, matrices};
use crate::special::LongVector;
use crate::token::TokenKind;

/// A longer vector of one value is built by the instruction that repeats it.
const MAX_SPELLED_OUT: u64 = 64;

const CORE: &[(Op, Spv)] = &[
    (Op::FAdd, Spv::FAdd),
    (Op::FSub, Spv::FSub),
    (Op::FMul, Spv::FMul),
    (Op::FDiv, Spv::FDiv),
    (Op::FNeg, Spv::FNegate),
    (Op::IAdd, Spv::IAdd),
    (Op::ISub, Spv::ISub),
    (Op::IMul, Spv::IMul),
    (Op::IDiv, Spv::SDiv),
    (Op::UDiv, Spv::UDiv),
    (Op::IMod, Spv::SMod),
    (Op::UMod, Spv::UMod),
    (Op::INeg, Spv::SNegate),
    (Op::IAnd, Spv::BitwiseAnd),
    (Op::IOr, Spv::BitwiseOr),
    (Op::IXor, Spv::BitwiseXor),
    (Op::IShl, Spv::ShiftLeftLogical),
    (Op::IShr, Spv::ShiftRightArithmetic),
    (Op::UShr, Spv::ShiftRightLogical),
    (Op::FDot, Spv::Dot),
    (Op::Any, Spv::Any),
    (Op::All, Spv::All),
];

const EXTENDED: &[(Op, Glsl)] = &[
    (Op::FFma, Glsl::Fma),
    (Op::FExp, Glsl::Exp),
    (Op::FLog, Glsl::Log),
    (Op::FTanh, Glsl::Tanh),
    (Op::FAtan, Glsl::Atan),
    (Op::FStep, Glsl::Step),
    (Op::FMin, Glsl::FMin),
    (Op::FMax, Glsl::FMax),
    (Op::FClamp, Glsl::FClamp),
    (Op::IMin, Glsl::SMin),
    (Op::IMax, Glsl::SMax),
    (Op::IClamp, Glsl::SClamp),
    (Op::UMin, Glsl::UMin),
    (Op::UMax, Glsl::UMax),
    (Op::UClamp, Glsl::UClamp),
    (Op::FLength, Glsl::Length),
    (Op::FDistance, Glsl::Distance),
    (Op::FNormalize, Glsl::Normalize),
    (Op::FFaceForward, Glsl::FaceForward),
    (Op::FReflect, Glsl::Reflect),
    (Op::FRefract, Glsl::Refract),
];

/// Whether an operator or a constructor takes or gives one of these vectors.
pub(super) fn meets(args: &[Operand<'_>], result: &Type) -> bool {
    let is_whole = result.as_array().is_none() && result.as_struct().is_none();
    is_whole && args.iter().map(|arg| arg.ty).chain([result]).any(|ty| LongVector::of(ty).is_some())
}

pub(super) fn operation(
    b: &mut Builder<'_>,
    operation: &Operation,
    args: &[Operand<'_>],
    result: &Type,
) -> Option<Value> {
    let op = match *operation {
        Operation::Binary(operator @ (TokenKind::EqEq | TokenKind::BangEq)) => {
            return Some(equality(b, operator == TokenKind::EqEq, args[0].value, args[1].value));
        }
        Operation::Binary(TokenKind::Star) if args[0].ty != args[1].ty && args[0].scalar().is_float() => {
            let ordered = if args[0].ty == result { [args[0], args[1]] } else { [args[1], args[0]] };
            return Draft::new(Spv::VectorTimesScalar as u32, PURE).with(&ordered).finish(b, result);
        }
        Operation::Binary(operator) => binary_opcodes(operator).pick(args[0].scalar()),
        Operation::Unary(TokenKind::Tilde) => {
            return Draft::new(Spv::Not as u32, PURE).with(args).finish(b, result);
        }
        Operation::Unary(operator) => unary_opcodes(operator).pick(args[0].scalar()),
        _ => return construct(b, args, result),
    };
    instruction(b, op, args, result)
}

/// A built-in function that takes vectors of any length.
pub(super) fn call(
    b: &mut Builder<'_>,
    lowering: &Lowering,
    args: &[Operand<'_>],
    result: &Type,
) -> Option<Value> {
    if let Lowering::Direct(ops) | Lowering::Each(ops) = lowering
        && let Some(value) = instruction(b, ops.pick(args[0].scalar()), args, result)
    {
        return Some(value);
    }
    by_component(b, args, result, |b, args, result| builtins::call(b, lowering, args, result))
}

/// The one instruction for an opcode, if the tables have it. A scalar among its operands serves each component.
fn instruction(b: &mut Builder<'_>, op: Op, args: &[Operand<'_>], result: &Type) -> Option<Value> {
    let core = CORE.iter().find(|row| row.0 == op).map(|row| row.1 as u32);
    let mut draft =
        Draft::new(core.or_else(|| Some(EXTENDED.iter().find(|row| row.0 == op)?.1 as u32))?, PURE);
    draft.opaque.set = core.is_none().then(|| "GLSL.std.450".into());
    let shape = args.iter().find_map(|arg| LongVector::of(arg.ty))?;
    for arg in args {
        match arg.ty.scalar().filter(|_| op != Op::FRefract) {
            Some(scalar) => draft.value(construct(b, &[*arg], &LongVector { scalar, ..shape }.ty())?),
            None => draft.operand(*arg),
        }
    }
    draft.finish(b, result)
}

/// Does for each component what `scalar_form` does for scalars. Results that are no vector are joined by `&`.
fn by_component(
    b: &mut Builder<'_>,
    args: &[Operand<'_>],
    result: &Type,
    scalar_form: impl FnOnce(&mut Builder<'_>, &[Operand<'_>], &Type) -> Option<Value>,
) -> Option<Value> {
    let length = b.constant(args.iter().find_map(|arg| LongVector::of(arg.ty))?.length.clone());
    let part_of = |ty: &Type| LongVector::of(ty).map_or_else(|| ty.clone(), |it| Type::Scalar(it.scalar));
    let types: Vec<_> = args.iter().map(|arg| part_of(arg.ty)).collect();
    let is_out = |b: &Builder<'_>, arg: &Operand<'_>| b.ty(arg.value).as_pointer().is_some();
    let places: Vec<_> = args
        .iter()
        .map(|arg| {
            LongVector::of(arg.ty).map(|_| if is_out(b, arg) { arg.value } else { spill(b, arg.value) })
        })
        .collect();
    let whole = (*result != Type::Void).then(|| b.variable(result));
    if let Some(whole) = whole.filter(|_| result.scalar().is_some()) {
        let all = b.constant(lanescope_ir::Constant::splat(result, u64::MAX));
        b.store(whole, all);
    }
    for_each_index(b, length, |b, index| {
        let operand = |((arg, ty), place): ((&Operand<'_>, _), &Option<Value>)| {
            let part = place.map(|place| b.op(Op::DerefIndex, &[place, index]));
            Operand {
                value: part.map_or(arg.value, |part| if is_out(b, arg) { part } else { b.load(part) }),
                ty,
            }
        };
        let operands: Vec<_> = args.iter().zip(&types).zip(&places).map(operand).collect();
        let Some((whole, value)) = whole.zip(scalar_form(b, &operands, &part_of(result))) else { return };
        let (place, value) = match result.scalar() {
            None => (b.op(Op::DerefIndex, &[whole, index]), value),
            Some(_) => {
                let so_far = b.load(whole);
                (whole, b.op(Op::IAnd, &[so_far, value]))
            }
        };
        b.store(place, value);
    });
    whole.map(|whole| b.load(whole))
}

fn construct(b: &mut Builder<'_>, args: &[Operand<'_>], result: &Type) -> Option<Value> {
    let target = LongVector::of(result);
    if let ([only], Some(to)) = (args, target) {
        match LongVector::of(only.ty) {
            _ if only.ty == result => return Some(only.value),
            Some(from) if crate::special::may_be_equal(from.length, to.length) => {
                return convert_whole(b, *only, (from.scalar, to.scalar), result);
            }
            None if only.ty.components() == 1 => {
                let (value, count) =
                    (convert(b, *only, to.scalar), to.length.as_uint().filter(|&it| it <= MAX_SPELLED_OUT));
                let opcode = if count.is_some() {
                    Spv::CompositeConstruct
                } else {
                    Spv::CompositeConstructReplicateEXT
                };
                let ty = Type::Scalar(to.scalar);
                let copies = vec![Operand { value, ty: &ty }; count.unwrap_or(1) as usize];
                return Draft::new(opcode as u32, PURE).with(&copies).finish(b, result);
            }
            _ => {}
        }
    }
    let needed =
        target.map_or(Some(result.components() as u64), |to| to.length.as_uint()).unwrap_or(u64::MAX);
    let ty = Type::Scalar(crate::special::number_type(result)?);
    let mut parts = Vec::new();
    for arg in args {
        let own = Type::Scalar(arg.scalar());
        let count = LongVector::of(arg.ty).map_or(Some(arg.ty.components() as u64), |it| it.length.as_uint());
        for index in 0..count.unwrap_or(u64::MAX).min(needed - parts.len() as u64) as u32 {
            let value = component(b, *arg, index)?;
            parts.push(Operand { value: convert(b, Operand { value, ty: &own }, ty.scalar()?), ty: &ty });
        }
    }
    match target {
        Some(_) => Draft::new(Spv::CompositeConstruct as u32, PURE).with(&parts).finish(b, result),
        None => Some(constructors::construct(b, &parts, result)),
    }
}

fn component(b: &mut Builder<'_>, whole: Operand<'_>, index: u32) -> Option<Value> {
    match *whole.ty {
        Type::Opaque(_) => {
            let mut draft = Draft::new(Spv::CompositeExtract as u32, PURE).with(&[whole]);
            draft.literal(index);
            draft.finish(b, &Type::Scalar(whole.scalar()))
        }
        Type::Matrix { rows, .. } => {
            let column = b.extract(whole.value, index / u32::from(rows));
            Some(b.extract(column, index % u32::from(rows)))
        }
        _ => Some(b.extract(whole.value, index)),
    }
}

fn convert_whole(
    b: &mut Builder<'_>,
    source: Operand<'_>,
    (from, to): (Scalar, Scalar),
    result: &Type,
) -> Option<Value> {
    let widens_to_signed = from.is_int() && !from.is_signed() && to.is_signed() && from.bits < to.bits;
    let is_plain = |scalar: Scalar| scalar.is_int() || scalar.is_float();
    let has_same_length = LongVector::of(source.ty)?.length == LongVector::of(result)?.length;
    if is_plain(from) && is_plain(to) && !widens_to_signed && has_same_length {
        let opcode = if from == to { Spv::CopyObject } else { conversion(from, to) };
        return Draft::new(opcode as u32, PURE).with(&[source]).finish(b, result);
    }
    by_component(b, &[source], result, |b, args, _| Some(convert(b, args[0], to)))
}

pub(crate) fn load(b: &mut Builder<'_>, args: &[Operand<'_>], _: &Type) -> Option<Value> {
    let mut draft = Draft::new(Spv::CooperativeVectorLoadNV as u32, READS).with(&args[1..]);
    matrices::memory_operands(b, &mut draft, args[1].value, true);
    draft.give(b, args[0])
}

pub(crate) fn store(b: &mut Builder<'_>, args: &[Operand<'_>], result: &Type) -> Option<Value> {
    let mut draft = Draft::new(Spv::CooperativeVectorStoreNV as u32, ACTS).with(&[args[1], args[2], args[0]]);
    matrices::memory_operands(b, &mut draft, args[1].value, false);
    draft.finish(b, result)
}

pub(crate) fn multiply(b: &mut Builder<'_>, args: &[Operand<'_>], _: &Type) -> Option<Value> {
    let has_bias = args[6].ty.as_array().is_some();
    let opcode =
        if has_bias { Spv::CooperativeVectorMatrixMulAddNV } else { Spv::CooperativeVectorMatrixMulNV };
    let mut draft = Draft::new(opcode as u32, READS).with(&args[1..]);
    // The bits say that the input is signed, and that the result is.
    let signs = u32::from(args[1].scalar().is_signed()) << 1 | u32::from(args[0].scalar().is_signed()) << 3;
    if signs != 0 {
        draft.literal(signs);
    }
    draft.give(b, args[0])
}

pub(crate) fn outer_product(b: &mut Builder<'_>, args: &[Operand<'_>], result: &Type) -> Option<Value> {
    let operands = [2, 3, 0, 1, 5, 6, 4].map(|position| args[position]);
    Draft::new(Spv::CooperativeVectorOuterProductAccumulateNV as u32, ACTS).with(&operands).finish(b, result)
}

pub(crate) fn accumulate(b: &mut Builder<'_>, args: &[Operand<'_>], result: &Type) -> Option<Value> {
    let operands = [args[1], args[2], args[0]];
    Draft::new(Spv::CooperativeVectorReduceSumAccumulateNV as u32, ACTS).with(&operands).finish(b, result)
}
