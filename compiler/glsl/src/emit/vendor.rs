//! The vendors' instructions on images, tensors and memory whose operands are not simply their arguments.

use lanescope_ir::{
    AtomicOp, Builder, Constant, Dim, Member, Op, Scalar, Space, StructType, Traits, Type, Value,
};
use rspirv::spirv::{Capability, ImageOperands, Op as Spv, Scope};

use super::Operand;
use super::spirv::{ACTS, Draft, PURE, READS};
use super::textures::handle;

/// `OpImageGatherQCOM`, which is newer than the grammar, with the capabilities of its first mode and of the rest.
const GATHER: (u32, [u32; 2]) = (4545, [4543, 4544]);

pub(crate) fn read_tensor(b: &mut Builder<'_>, args: &[Operand<'_>], _: &Type) -> Option<Value> {
    let draft = Draft::new(Spv::TensorReadARM as u32, READS).with(&args[..2]);
    with_tensor_operands(b, draft, &args[3..]).give(b, args[2])
}

pub(crate) fn write_tensor(b: &mut Builder<'_>, args: &[Operand<'_>], result: &Type) -> Option<Value> {
    let draft = Draft::new(Spv::TensorWriteARM as u32, ACTS).with(&args[..3]);
    with_tensor_operands(b, draft, &args[3..]).finish(b, result)
}

fn with_tensor_operands(b: &Builder<'_>, mut draft: Draft, args: &[Operand<'_>]) -> Draft {
    let Some((mask, values)) = args.split_first() else { return draft };
    draft.literal(b.func.as_uint(mask.value).unwrap_or(0) as u32);
    draft.with(values)
}

/// The arguments are a sampler, a coordinate, any offset, and any component.
pub(crate) fn gather(
    b: &mut Builder<'_>,
    mode: u32,
    has_offset: bool,
    args: &[Operand<'_>],
    result: &Type,
) -> Option<Value> {
    let (offset, component) = args[2..].split_at(has_offset.into());
    let mut draft = Draft::new(GATHER.0, PURE).with(&args[..2]);
    draft.needs_newer(GATHER.1[usize::from(mode != 0)], "SPV_QCOM_image_processing3");
    draft.value(component.first().map_or_else(|| b.i32(0), |it| it.value));
    draft.value(b.i32(mode));
    if has_offset {
        draft.literal(ImageOperands::OFFSET.bits());
        draft = draft.needing(&[Capability::ImageGatherExtended]);
    }
    draft.with(offset).finish(b, result)
}

/// A texel's mask, or with a vector as the result one of its fragments.
pub(crate) fn fragment(b: &mut Builder<'_>, args: &[Operand<'_>], result: &Type) -> Option<Value> {
    let opcode = if *result == Type::I32 { Spv::FragmentMaskFetchAMD } else { Spv::FragmentFetchAMD };
    let mut draft = Draft::new(opcode as u32, PURE);
    draft.value(handle(b, Op::TexFetch, args[0].value));
    if args[0].ty.as_image()?.dim == Dim::Subpass {
        draft.value(b.constant(Constant::zero(&Type::Vector(Scalar::I32, 2))));
    }
    draft.with(&args[1..]).finish(b, result)
}

/// The arguments are a sampler, a coordinate, optional operands, a granularity, a choice of level, the footprint
/// and any bias.
pub(crate) fn footprint(b: &mut Builder<'_>, mask: u32, args: &[Operand<'_>]) -> Option<Value> {
    let (args, bias) = args.split_at(args.len() - (mask & ImageOperands::BIAS.bits()) as usize);
    let &[sampler, coordinate, ref optional @ .., granularity, coarse, target] = args else { return None };
    let is_explicit = mask & (ImageOperands::LOD | ImageOperands::GRAD).bits() != 0;
    let traits = if is_explicit { PURE } else { Traits::CONVERGENT | Traits::DERIVATIVE };
    let mut draft = Draft::new(Spv::ImageSampleFootprintNV as u32, traits).with(&[
        sampler,
        coordinate,
        granularity,
        coarse,
    ]);
    if mask != 0 {
        draft.literal(mask);
    }
    if mask & ImageOperands::MIN_LOD.bits() != 0 {
        draft = draft.needing(&[Capability::MinLod]);
    }
    let fields = &target.ty.as_struct()?.members;
    let first = Member { name: "isSingleLevel".into(), ty: Type::BOOL, ..fields[0].clone() };
    let members = [first].into_iter().chain(fields.iter().cloned()).collect();
    let ty = Type::Struct(StructType { name: "Footprint".into(), members, is_block: false }.into());
    let whole = draft.with(bias).with(optional).finish(b, &ty)?;
    let parts: Vec<_> = (1..=fields.len() as u32).map(|index| b.extract(whole, index)).collect();
    let footprint = b.construct(target.ty, &parts);
    b.store(target.value, footprint);
    Some(b.extract(whole, 0))
}

/// An atomic operation on two or four 16-bit floats at once, in a buffer or in a texel.
pub(super) fn atomic_on_halves(
    b: &mut Builder<'_>,
    op: AtomicOp,
    scope: Scope,
    args: &[Operand<'_>],
    result: &Type,
) -> Option<Value> {
    let (value, place) = args.split_last()?;
    let mut pointer = place[0].value;
    if place[0].ty.is_handle() {
        let mut texel = Draft::new(Spv::ImageTexelPointer as u32, PURE).with(place);
        if place.len() == 2 {
            texel.value(b.i32(0));
        }
        pointer = texel.finish(b, &Type::pointer(Space::Texel, result.clone()))?;
    }
    let opcode = match op {
        AtomicOp::Update(Op::FAdd) => Spv::AtomicFAddEXT,
        AtomicOp::Update(Op::FMin) => Spv::AtomicFMinEXT,
        AtomicOp::Update(_) => Spv::AtomicFMaxEXT,
        _ => Spv::AtomicExchange,
    };
    let mut draft = Draft::new(opcode as u32, ACTS).needing(&[Capability::AtomicFloat16VectorNV]);
    [pointer, b.i32(scope as u32), b.i32(0)].into_iter().for_each(|operand| draft.value(operand));
    draft.with(&[*value]).finish(b, result)
}

/// The length of the array that ends a block, in 64 bits.
pub(crate) fn wide_array_length(b: &mut Builder<'_>, block: Value) -> Option<Value> {
    let mut draft = Draft::new(Spv::ArrayLength as u32, PURE);
    draft.value(block);
    draft.literal(b.ty(block).as_pointer()?.pointee.part_count()? - 1);
    draft.finish(b, &Type::I64)
}
