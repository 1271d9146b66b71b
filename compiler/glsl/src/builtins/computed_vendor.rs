//! More functions whose one overload is worked out from the arguments: those on cooperative vectors and on Arm's
//! tensors, Qualcomm's conversions and gathers, and AMD's fragment masks.

use lanescope_ir::{Dim, Length, Scalar, Type};
use rspirv::spirv::Op as Spv;

use super::computed::{computed_functions, offset_type, overload};
use super::overload::Overload;
use super::overload::Passing::{self, Constant, In, Out, Reference};
use crate::emit::builtins::{Lowering, TypedExpansion};
use crate::emit::spirv::{ACROSS_LANES, PURE, instruction};
use crate::emit::{vectors, vendor};
use crate::extension::Extension::*;
use crate::gate::{Gate, with};
use crate::special::{self, LongVector, Matrix};
use crate::syntax::keywords::Words;

const VECTORS: Gate = with(&[NV_cooperative_vector]);
const TENSORS: Gate = with(&[ARM_tensors]);
const CONVERSIONS: Gate = with(&[QCOM_cooperative_matrix_conversion]);
const GATHERS: Gate = with(&[QCOM_image_processing3]);
const MASKS: Gate = with(&[AMD_shader_fragment_mask]);

computed_functions! {
    "coopVecLoadNV" "(out coopvecNV, T[] memory, uint offset)"
        "Loads a vector from so many bytes into an array in a buffer or in shared memory." VECTORS, |args| transfer(args, Out);
    "coopVecStoreNV" "(coopvecNV, T[] memory, uint offset)" "Stores a vector to such an array." VECTORS, |args| transfer(args, In);
    "coopVecMatMulNV" "(out coopvecNV, coopvecNV, const int inputType, T[] matrix, uint offset, const int matrixType, const uint M, const uint K, const int layout, const bool transpose, uint stride)"
        "A matrix in memory times a vector." VECTORS, |args| multiply(args, 1);
    "coopVecMatMulAddNV" "(out coopvecNV, coopvecNV, const int inputType, T[] matrix, uint offset, const int matrixType, T[] bias, uint biasOffset, const int biasType, const uint M, const uint K, const int layout, const bool transpose, uint stride)"
        "A matrix in memory times a vector, plus a bias in memory." VECTORS, |args| multiply(args, 2);
    "coopVecOuterProductAccumulateNV" "(coopvecNV, coopvecNV, T[] matrix, uint offset, uint stride, const int layout, const int matrixType)"
        "Adds the outer product of two vectors to a matrix in memory, atomically." VECTORS, outer_product;
    "coopVecReduceSumAccumulateNV" "(coopvecNV, T[] memory, uint offset)" "Adds a vector to one in memory, atomically."
        VECTORS, |args| Some(Overload { lowering: typed(vectors::accumulate), ..transfer(args, In)? });

    "tensorSizeARM" "(tensorARM, const uint dimension)" "A tensor's size in one dimension." TENSORS, tensor_size;
    "tensorReadARM" "(tensorARM, uint[rank] coordinates, out element or array[, const uint operands[, const outside]])"
        "Reads an element of a tensor, or a run of them." TENSORS, |args| tensor_access(args, Out);
    "tensorWriteARM" "(tensorARM, uint[rank] coordinates, element or array[, const uint operands])"
        "Writes an element of a tensor, or a run of them." TENSORS, |args| tensor_access(args, In);

    "bitcastQCOM" "(array, out array)" "The same bits, as an array of other numbers." CONVERSIONS, |args| convert(args, Spv::BitCastArrayQCOM);
    "extractSubArrayQCOM" "(array, uint start, out array)" "A run of an array's elements." CONVERSIONS, |args| convert(args, Spv::ExtractSubArrayQCOM);
    "vectorToCoopmatQCOM" "(array, out coopmat)" "The matrix whose rows or columns are the arrays of the invocations."
        CONVERSIONS, |args| convert(args, Spv::CompositeConstructCoopMatQCOM);
    "coopmatToVectorQCOM" "(coopmat, out array)" "This invocation's row or column of a matrix."
        CONVERSIONS, |args| convert(args, Spv::CompositeExtractCoopMatQCOM);

    "textureGather4x1QCOM" "(gsampler2D or gsampler2DArray, coordinate[, const int component])"
        "One component of each of four texels in a row." GATHERS, gather::<0, false>;
    "textureGather4x1OffsetQCOM" "(gsampler2D or gsampler2DArray, coordinate, ivec2 offset[, const int component])"
        "`textureGather4x1QCOM`, shifted by whole texels." GATHERS, gather::<0, true>;
    "textureGatherDQCOM" "(gsampler2D or gsampler2DArray, coordinate[, const int component])"
        "One component of each of four texels in a diamond." GATHERS, gather::<1, false>;
    "textureGatherDOffsetQCOM" "(gsampler2D or gsampler2DArray, coordinate, ivec2 offset[, const int component])"
        "`textureGatherDQCOM`, shifted by whole texels." GATHERS, gather::<1, true>;
    "textureGatherH2QCOM" "(gsampler2D or gsampler2DArray, coordinate[, const int component])"
        "One component of each of four texels that are spread out horizontally." GATHERS, gather::<2, false>;
    "textureGatherH2OffsetQCOM" "(gsampler2D or gsampler2DArray, coordinate, ivec2 offset[, const int component])"
        "`textureGatherH2QCOM`, shifted by whole texels." GATHERS, gather::<2, true>;
    "textureGatherV2QCOM" "(gsampler2D or gsampler2DArray, coordinate[, const int component])"
        "One component of each of four texels that are spread out vertically." GATHERS, gather::<3, false>;
    "textureGatherV2OffsetQCOM" "(gsampler2D or gsampler2DArray, coordinate, ivec2 offset[, const int component])"
        "`textureGatherV2QCOM`, shifted by whole texels." GATHERS, gather::<3, true>;

    "fragmentMaskFetchAMD" "(multisampled sampler, coordinate) or (multisampled subpass input)"
        "Which fragment each sample of a texel has, in four bits each." MASKS, |args| fragment(args, false);
    "fragmentFetchAMD" "(multisampled sampler, coordinate, uint) or (multisampled subpass input, uint)"
        "One of the fragments of a texel." MASKS, |args| fragment(args, true);
}

const fn typed(expansion: crate::emit::builtins::Expand) -> Lowering {
    Lowering::Typed(TypedExpansion(expansion))
}

fn cooperative(ty: &Type) -> Option<Scalar> {
    LongVector::of(ty).filter(|it| it.is_cooperative).map(|it| it.scalar)
}

/// An array, and an offset into it.
fn place<'a>(memory: &'a Type, offset: &Type) -> Option<[(&'a Type, Passing); 2]> {
    memory.as_array()?.element.as_vector()?;
    Some([(memory, Reference), (offset_type(offset), In)])
}

fn transfer(args: &[&Type], passing: Passing) -> Option<Overload> {
    let &[vector, memory, offset] = args else { return None };
    cooperative(vector)?;
    let params = [(vector, passing)].into_iter().chain(place(memory, offset)?);
    overload(params, &Type::Void, typed(if passing == In { vectors::store } else { vectors::load }))
}

/// `arrays` counts the matrix and the bias.
fn multiply(args: &[&Type], arrays: usize) -> Option<Overload> {
    let &[result, input, _, ref rest @ ..] = args else { return None };
    cooperative(result).zip(cooperative(input)).filter(|_| rest.len() == 3 * arrays + 5)?;
    let mut params = vec![(result, Out), (input, In), (&Type::S32, Constant)];
    for array in rest.chunks(3).take(arrays) {
        params.extend(place(array[0], array[1])?.into_iter().chain([(&Type::S32, Constant)]));
    }
    params.extend([&Type::I32, &Type::I32, &Type::S32, &Type::BOOL].map(|ty| (ty, Constant)));
    overload(params.into_iter().chain([(&Type::I32, In)]), &Type::Void, typed(vectors::multiply))
}

fn outer_product(args: &[&Type]) -> Option<Overload> {
    let &[column, row, memory, offset, _, _, _] = args else { return None };
    cooperative(column).filter(|&scalar| cooperative(row) == Some(scalar))?;
    let rest = [(&Type::I32, In), (&Type::S32, Constant), (&Type::S32, Constant)];
    let params = [(column, In), (row, In)].into_iter().chain(place(memory, offset)?).chain(rest);
    overload(params, &Type::Void, typed(vectors::outer_product))
}

/// The overload, with a tensor that may have any memory qualifier but these.
fn without(barred: Words, mut overload: Overload) -> Overload {
    overload.params[0].words = Words::MEMORY - barred;
    overload
}

fn tensor_size(args: &[&Type]) -> Option<Overload> {
    let tensor = *args.first().filter(|ty| special::is(ty, Spv::TypeTensorARM))?;
    let size = Lowering::Spirv(instruction(Spv::TensorQuerySizeARM, PURE));
    Some(without(Words::empty(), overload([(tensor, In), (&Type::I32, Constant)], &Type::I32, size)?))
}

fn tensor_access(args: &[&Type], passing: Passing) -> Option<Overload> {
    let &[tensor, _, data, ref rest @ ..] = args else { return None };
    let element = Type::Scalar(special::held_scalar(tensor, Spv::TypeTensorARM)?);
    let rank = special::constants(tensor).first()?.default_value().as_uint()?;
    let coordinates = Type::array(Type::I32, Length::Fixed(rank as u32));
    let is_run = data.as_array().is_some_and(|it| it.element == element && it.length != Length::Runtime);
    let fits = (*data == element || is_run) && rest.get(1).is_none_or(|ty| **ty == element && passing == Out);
    let optional = [(&Type::I32, Constant), (&element, Constant)].into_iter().take(rest.len());
    let params = [(tensor, In), (&coordinates, In), (data, passing)].into_iter().chain(optional);
    let (barred, lowering) = match passing {
        Out => (Words::WRITEONLY, typed(vendor::read_tensor)),
        _ => (Words::READONLY, typed(vendor::write_tensor)),
    };
    Some(without(barred, overload(params, &Type::Void, lowering).filter(|_| fits)?))
}

/// From the first argument to the last.
fn convert(args: &[&Type], opcode: Spv) -> Option<Overload> {
    let &[source, ref start @ .., target] = args else { return None };
    let numbers = |ty: &Type| {
        let array = ty.as_array().filter(|it| it.length != Length::Runtime)?;
        array.element.scalar().filter(|it| array.element.components() == 1 && !it.is_bool())
    };
    let bits = |ty: &Type| Some(ty.part_count()? * u32::from(numbers(ty)?.bits));
    let is_row_of = |array, matrix| {
        numbers(array).zip(Matrix::of(matrix)).is_some_and(|(own, of)| own == of.scalar || own == Scalar::I32)
    };
    let fits = match opcode {
        Spv::CompositeConstructCoopMatQCOM => is_row_of(source, target),
        Spv::CompositeExtractCoopMatQCOM => is_row_of(target, source),
        Spv::ExtractSubArrayQCOM => numbers(source)? == numbers(target)?,
        _ => {
            numbers(source).and(numbers(target)).is_some()
                && bits(source).zip(bits(target)).is_none_or(|(a, b)| a == b)
        }
    };
    let start = (opcode == Spv::ExtractSubArrayQCOM && start.len() == 1).then_some((&Type::I32, In));
    let lowering = Lowering::Spirv(instruction(opcode, ACROSS_LANES).storing_result());
    overload([(source, In)].into_iter().chain(start).chain([(target, Out)]), &Type::Void, lowering)
        .filter(|_| fits)
}

fn gather<const MODE: u32, const HAS_OFFSET: bool>(args: &[&Type]) -> Option<Overload> {
    let &&Type::SampledImage(image) = args.first()? else { return None };
    let coordinate = Type::Vector(Scalar::F32, 2 + u8::from(image.arrayed));
    let offset = HAS_OFFSET.then_some((&Type::Vector(Scalar::S32, 2), In));
    let params = [(args[0], In), (&coordinate, In)].into_iter().chain(offset).chain([(&Type::S32, Constant)]);
    let lowering = typed(|b, args, result| vendor::gather(b, MODE, HAS_OFFSET, args, result));
    overload(
        params.take(args.len().max(2 + usize::from(HAS_OFFSET))),
        &Type::Vector(image.scalar, 4),
        lowering,
    )
    .filter(|_| image.dim == Dim::D2 && !image.multisampled && !image.depth)
}

fn fragment(args: &[&Type], is_indexed: bool) -> Option<Overload> {
    let is_readable = |ty: &Type| matches!(ty, Type::SampledImage(_));
    let image = args
        .first()?
        .as_image()
        .filter(|it| it.multisampled && (is_readable(args[0]) || it.dim == Dim::Subpass))?;
    let coordinate =
        (image.dim != Dim::Subpass).then(|| Type::Vector(Scalar::S32, 2 + u8::from(image.arrayed)));
    let params = [args[0]].into_iter().chain(&coordinate).chain(is_indexed.then_some(&Type::I32));
    let result = if is_indexed { Type::Vector(image.scalar, 4) } else { Type::I32 };
    overload(params.map(|ty| (ty, In)), &result, typed(vendor::fragment))
}
