//! The rules for image instructions, beyond the operand count that their shape gives.

use super::operands::is_constant;
use super::{Check, require};
use crate::function::{Function, InstData, Value};
use crate::immediate::ImageOperands as Optional;
use crate::op::Op;
use crate::types::{Dim, ImageType, Scalar, Type};

pub(super) fn check(
    func: &Function,
    inst: &InstData,
    fixed: usize,
    optional: Optional,
    result: &Type,
) -> Check {
    let image = func.ty(inst.args[0]).as_image().ok_or("expected an image")?;
    require(takes_image(inst.op, image), "the instruction does not take this kind of image")?;
    require(takes_operands(inst.op, image, optional), "the optional operands do not fit the instruction")?;
    if let Some(&coordinate) = inst.args[..fixed].get(1) {
        check_coordinate(inst.op, image, optional, func.ty(coordinate))?;
    }
    for operand in optional.with_values() {
        let count = operand.value_count();
        let values = optional.position(operand).and_then(|at| inst.args.get(fixed + at..fixed + at + count));
        let fits = |&value: &Value| operand_fits(func, inst.op, image, operand, value);
        require(
            values.is_some_and(|values| values.iter().all(fits)),
            "an optional operand has the wrong type, or has to be a constant",
        )?;
    }
    let texel = match (inst.op, result.as_struct().map(|sparse| &sparse.members[..])) {
        (Op::ImageStore, _) => func.ty(inst.args[2]),
        (_, Some([code, texel]))
            if optional.contains(Optional::SPARSE) && code.ty.signless() == Type::I32 =>
        {
            &texel.ty
        }
        _ if optional.contains(Optional::SPARSE) => &Type::Void,
        _ => result,
    };
    require(
        result_fits(inst.op, image, optional, &texel.signless()),
        "the texel or result does not fit the image",
    )
}

pub(super) fn check_texel_pointer(pointer: &Type, coordinate: &Type) -> Check {
    let image = pointer.as_pointer().and_then(|to| to.pointee.as_image()).ok_or("expected an image")?;
    require(takes_image(Op::ImageStore, image), "the instruction does not take this kind of image")?;
    check_coordinate(Op::ImageStore, image, Optional::empty(), coordinate)
}

fn takes_image(op: Op, image: ImageType) -> bool {
    let filtered = !image.multisampled && image.dim != Dim::Buffer;
    match op {
        Op::TexSample | Op::TexQueryLod => filtered,
        Op::TexGather => filtered && matches!(image.dim, Dim::D2 | Dim::Cube | Dim::Rect),
        Op::TexFetch => !image.storage && image.dim != Dim::Cube,
        Op::ImageLoad => image.storage,
        Op::ImageStore => image.storage && image.dim != Dim::Subpass,
        Op::ImageSamples => image.multisampled,
        _ => image.dim != Dim::Subpass,
    }
}

fn takes_operands(op: Op, image: ImageType, given: Optional) -> bool {
    let levels = Optional::BIAS | Optional::LOD | Optional::GRADIENTS;
    let offsets = Optional::OFFSET | Optional::OFFSETS;
    let allowed = match op {
        Op::TexSample => !(Optional::COMPONENT | Optional::OFFSETS | Optional::SAMPLE),
        Op::TexGather => !(Optional::GRADIENTS | Optional::SAMPLE | Optional::PROJECTIVE),
        Op::TexFetch => Optional::LOD | Optional::OFFSET | Optional::SAMPLE | Optional::SPARSE,
        Op::ImageLoad => Optional::LOD | Optional::SAMPLE | Optional::SPARSE,
        Op::ImageStore => Optional::LOD | Optional::SAMPLE,
        Op::ImageSize => Optional::LOD,
        _ => Optional::empty(),
    };
    let exclusive =
        [levels, offsets, Optional::COMPARE | Optional::COMPONENT, Optional::LOD | Optional::MIN_LOD];
    let needs_sample = image.multisampled && allowed.contains(Optional::SAMPLE);
    allowed.union(Optional::NON_TEMPORAL).contains(given)
        && exclusive.iter().all(|&group| (given & group).bits().count_ones() <= 1)
        && given.contains(Optional::SAMPLE) == needs_sample
}

fn check_coordinate(op: Op, image: ImageType, optional: Optional, coordinate: &Type) -> Check {
    let is_sampled = matches!(op, Op::TexSample | Op::TexGather | Op::TexQueryLod);
    // The layers of a storage cube array share a component with its faces.
    let has_layer = image.arrayed && op != Op::TexQueryLod && (is_sampled || image.dim != Dim::Cube);
    let needed =
        image.dim.coordinates() + u8::from(has_layer) + u8::from(optional.contains(Optional::PROJECTIVE));
    let fits = coordinate.as_vector().is_some_and(|(scalar, count)| {
        count >= needed && if is_sampled { scalar.is_float() } else { scalar.is_int() }
    });
    require(fits, "the coordinate does not fit the image")
}

fn operand_fits(func: &Function, op: Op, image: ImageType, operand: Optional, value: Value) -> bool {
    let ty = func.ty(value);
    let floats = |count| ty.as_vector().is_some_and(|(scalar, n)| scalar.is_float() && n == count);
    let ints = |count| ty.as_vector().is_some_and(|(scalar, n)| scalar.is_int() && n == count);
    match operand {
        Optional::COMPONENT => ints(1) && is_constant(func, value),
        Optional::LOD if !matches!(op, Op::TexSample | Op::TexGather) => ints(1),
        Optional::SAMPLE => ints(1),
        Optional::GRADIENTS => floats(image.dim.coordinates()),
        Optional::OFFSET => {
            ints(image.dim.coordinates()) && (op == Op::TexGather || is_constant(func, value))
        }
        Optional::OFFSETS => {
            let is_pair = |array: &Type| array.signless() == Type::Vector(Scalar::I32, 2);
            ty.part_count() == Some(4)
                && ty.element().as_ref().is_some_and(is_pair)
                && is_constant(func, value)
        }
        _ => floats(1),
    }
}

fn result_fits(op: Op, image: ImageType, optional: Optional, ty: &Type) -> bool {
    let Some((scalar, count)) = ty.as_vector() else { return false };
    let is_texel = scalar == image.scalar.signless();
    match op {
        Op::TexSample if optional.contains(Optional::COMPARE) => is_texel && count == 1,
        Op::TexSample | Op::TexGather | Op::TexFetch => is_texel && count == 4,
        Op::ImageLoad | Op::ImageStore => is_texel && count <= 4,
        Op::TexQueryLod => scalar.is_float() && count == 2,
        Op::ImageSize => scalar.is_int() && count == image.size_components(),
        _ => scalar.is_int() && count == 1,
    }
}
