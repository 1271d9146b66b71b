//! The functions whose one overload is worked out from the arguments: those on cooperative matrices
//! and tensors, whose types have no end, and the integer dot products, which mix signs.

use lanescope_ir::{Capability, Constant, Minifloat, Scalar, Type};
use rspirv::spirv::Op as Spv;

use super::overload::{Overload, Param, Passing};
use crate::emit::builtins::{Lowering, TypedExpansion, saturate};
use crate::emit::matrices::{self, Callback};
use crate::emit::spirv::{PURE, Word, instruction};
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, with};
use crate::special::{self, LongVector, Matrix, may_be_equal};

macro_rules! computed_functions {
    ($($name:literal $form:literal $description:literal $gate:ident, $compute:expr;)*) => {
        pub(super) const NAMES: &[&str] = &[$($name,)*];

        pub(super) fn find(name: &str) -> Option<super::Function> {
            match name {
                $($name => Some(super::Function { description: $description, overloads: super::Overloads::Computed(&$gate, $compute, $form) }),)*
                _ => None,
            }
        }
    };
}

pub(super) use computed_functions;

const MATRICES: Gate = with(&[KHR_cooperative_matrix]);
const OLD_MATRICES: Gate = with(&[NV_cooperative_matrix]);
const TENSORS: Gate = with(&[NV_cooperative_matrix2]);
const EIGHT_BITS: Gate = with(&[EXT_float_e5m2, EXT_float_e4m3]);
const DOTS: Gate = with(&[EXT_integer_dot_product]);

computed_functions! {
    "coopMatLoad" "(out coopmat, T[] memory, uint element, uint stride, const int layout)"
        "Loads a matrix from an array in a buffer or in shared memory." MATRICES, |args| transfer(args, Passing::Out, false);
    "coopMatStore" "(coopmat, T[] memory, uint element, uint stride, const int layout)"
        "Stores a matrix to such an array." MATRICES, |args| transfer(args, Passing::In, false);
    "coopMatMulAdd" "(coopmat A, coopmat B, coopmat C[, const int operands]), of M by K, K by N and M by N"
        "`A * B + C`, computed by the invocations together." MATRICES, multiply_add;
    "coopMatLoadNV" "(out coopmat, T[] memory, uint element, uint stride, const bool byColumns)"
        "The older form of `coopMatLoad`." OLD_MATRICES, |args| transfer(args, Passing::Out, true);
    "coopMatStoreNV" "(coopmat, T[] memory, uint element, uint stride, const bool byColumns)"
        "The older form of `coopMatStore`." OLD_MATRICES, |args| transfer(args, Passing::In, true);
    "coopMatMulAddNV" "(coopmat A, coopmat B, coopmat C), of M by K, K by N and M by N"
        "The older form of `coopMatMulAdd`." OLD_MATRICES, multiply_add;

    "coopMatLoadTensorNV" "(inout coopmat, T[] memory, uint element, tensorLayoutNV[, tensorViewNV][, decoding function])"
        "Loads a matrix from a slice of a tensor." TENSORS, |args| tensor_transfer(args, Passing::InOut);
    "coopMatStoreTensorNV" "(coopmat, T[] memory, uint element, tensorLayoutNV[, tensorViewNV])"
        "Stores a matrix to a slice of a tensor." TENSORS, |args| tensor_transfer(args, Passing::In);
    "coopMatReduceNV" "(out coopmat, coopmat, const int mask, combining function)"
        "Combines a matrix's rows, columns or 2 by 2 groups." TENSORS, reduce;
    "coopMatPerElementNV" "(out coopmat, coopmat, function, more arguments...)"
        "Applies a function to each element, with its row and column." TENSORS, |args| map(args, Lowering::Calling(Callback::PerElement, Vec::new()));
    "coopMatTransposeNV" "(out coopmat, coopmat)" "Turns an accumulator into a transposed B matrix."
        TENSORS, |args| map(args, Lowering::Typed(TypedExpansion(matrices::transpose))).filter(|_| args.len() == 2);

    "setTensorLayoutBlockSizeNV" "(tensorLayoutNV, uint for each dimension)" "A layout with other block sizes."
        TENSORS, |args| update(args, Spv::TypeTensorLayoutNV, Spv::TensorLayoutSetBlockSizeNV, |rank| rank);
    "setTensorLayoutDimensionNV" "(tensorLayoutNV, uint for each dimension)" "A layout with other sizes."
        TENSORS, |args| update(args, Spv::TypeTensorLayoutNV, Spv::TensorLayoutSetDimensionNV, |rank| rank);
    "setTensorLayoutStrideNV" "(tensorLayoutNV, uint for each dimension)" "A layout with other strides."
        TENSORS, |args| update(args, Spv::TypeTensorLayoutNV, Spv::TensorLayoutSetStrideNV, |rank| rank);
    "sliceTensorLayoutNV" "(tensorLayoutNV, uint offset and uint span for each dimension)" "A part of a layout."
        TENSORS, |args| update(args, Spv::TypeTensorLayoutNV, Spv::TensorLayoutSliceNV, |rank| 2 * rank);
    "setTensorLayoutClampValueNV" "(tensorLayoutNV, uint)" "A layout that gives these bits outside its bounds."
        TENSORS, |args| update(args, Spv::TypeTensorLayoutNV, Spv::TensorLayoutSetClampValueNV, |_| 1);
    "setTensorViewDimensionsNV" "(tensorViewNV, uint for each dimension)" "A view with other sizes."
        TENSORS, |args| update(args, Spv::TypeTensorViewNV, Spv::TensorViewSetDimensionNV, |rank| rank);
    "setTensorViewStrideNV" "(tensorViewNV, uint for each dimension)" "A view with other strides."
        TENSORS, |args| update(args, Spv::TypeTensorViewNV, Spv::TensorViewSetStrideNV, |rank| rank);
    "setTensorViewClipNV" "(tensorViewNV, uint, uint, uint, uint)" "A view of some rows and columns."
        TENSORS, |args| update(args, Spv::TypeTensorViewNV, Spv::TensorViewSetClipNV, |_| 4);

    "saturatedConvertEXT" "(out scalar or vector of 8-bit floats, as many wider floats)"
        "Converts, giving the largest finite number for anything larger." EIGHT_BITS, saturated;

    "dotEXT" "(integer vector, integer vector)" "The dot product of integer vectors." DOTS, |args| dot(args, false, false);
    "dotAccSatEXT" "(integer vector, integer vector, integer)" "`dotEXT` plus a third value, saturating." DOTS, |args| dot(args, false, true);
    "dotPacked4x8EXT" "(int or uint, int or uint)" "The dot product of the bytes of two words." DOTS, |args| dot(args, true, false);
    "dotPacked4x8AccSatEXT" "(int or uint, int or uint, int or uint)" "`dotPacked4x8EXT` plus a third value, saturating." DOTS, |args| dot(args, true, true);
}

pub(super) fn overload<'a>(
    params: impl IntoIterator<Item = (&'a Type, Passing)>,
    result: &Type,
    lowering: Lowering,
) -> Option<Overload> {
    let params = params.into_iter().map(|(ty, passing)| Param::new(ty.clone(), passing)).collect();
    Some(Overload { params, result: result.clone(), lowering, gate: ALWAYS })
}

/// The type of an offset into an array, which has 64 bits if its argument has.
pub(super) fn offset_type(arg: &Type) -> &'static Type {
    if arg.signless() == Type::I64 { &Type::I64 } else { &Type::I32 }
}

fn saturated(args: &[&Type]) -> Option<Overload> {
    let &[target, source] = args else { return None };
    let (narrow, wide) = (special::number_type(target)?, special::number_type(source)?);
    let has_same_shape = match Matrix::of(target).zip(Matrix::of(source)) {
        Some((target, source)) => target.has_shape_of(source),
        None => {
            LongVector::among(args)
                .map_or_else(|| source.with_scalar(narrow), |it| LongVector { scalar: narrow, ..it }.ty())
                == *target
        }
    };
    let is_narrow = matches!(narrow.as_minifloat(), Some(Minifloat::E5M2 | Minifloat::E4M3));
    let fits = is_narrow && wide.is_fractional() && has_same_shape;
    let params = [(target, Passing::Out), (source, Passing::In)];
    overload(params, &Type::Void, Lowering::Typed(TypedExpansion(saturate))).filter(|_| fits)
}

fn transfer(args: &[&Type], passing: Passing, is_old: bool) -> Option<Overload> {
    let &[matrix, memory, element, _, _] = args else { return None };
    Matrix::of(matrix).filter(|matrix| matrix.is_old == is_old)?;
    memory.as_array()?.element.as_vector()?;
    let layout = if is_old { &Type::BOOL } else { &Type::S32 };
    let params = [
        (matrix, passing),
        (memory, Passing::Reference),
        (offset_type(element), Passing::In),
        (&Type::I32, Passing::In),
        (layout, Passing::Constant),
    ];
    let expansion = if passing == Passing::In { matrices::store } else { matrices::load };
    overload(params, &Type::Void, Lowering::Typed(TypedExpansion(expansion)))
}

fn multiply_add(args: &[&Type]) -> Option<Overload> {
    let ([a, b, c], flags) = args.split_first_chunk()?;
    let (left, right, sum) = (Matrix::of(a)?, Matrix::of(b)?, Matrix::of(c)?);
    let sizes = [(left.columns, right.rows), (left.rows, sum.rows), (right.columns, sum.columns)];
    let fits = left.is_for(Matrix::A)
        && right.is_for(Matrix::B)
        && sum.is_for(Matrix::ACCUMULATOR)
        && sizes.into_iter().all(|(one, other)| may_be_equal(one, other))
        && [left, right].iter().all(|factor| factor.is_old == sum.is_old)
        && flags.len() <= usize::from(!sum.is_old);
    let params = [*a, *b, *c]
        .map(|ty| (ty, Passing::In))
        .into_iter()
        .chain(flags.iter().map(|_| (&Type::S32, Passing::Constant)));
    overload(params, c, Lowering::Typed(TypedExpansion(matrices::multiply_add))).filter(|_| fits)
}

fn tensor_transfer(args: &[&Type], passing: Passing) -> Option<Overload> {
    let &[matrix, memory, element, layout, ref view @ ..] = args else { return None };
    let fits = Matrix::of(matrix).is_some()
        && memory.as_array().is_some()
        && special::is(layout, Spv::TypeTensorLayoutNV)
        && view.len() <= 1
        && view.iter().all(|view| special::is(view, Spv::TypeTensorViewNV));
    let params = [
        (matrix, passing),
        (memory, Passing::Reference),
        (offset_type(element), Passing::In),
        (layout, Passing::In),
    ];
    let callback = if passing == Passing::In { Callback::StoreTensor } else { Callback::LoadTensor };
    let params = params.into_iter().chain(view.iter().map(|view| (*view, Passing::In)));
    overload(params, &Type::Void, Lowering::Calling(callback, Vec::new())).filter(|_| fits)
}

fn reduce(args: &[&Type]) -> Option<Overload> {
    let mut reduction =
        map(args, Lowering::Calling(Callback::Reduce, Vec::new())).filter(|_| args.len() == 3)?;
    reduction.params[2] = Param::new(Type::S32, Passing::Constant);
    Some(reduction)
}

/// From one matrix to another, with any more arguments as they come.
fn map(args: &[&Type], lowering: Lowering) -> Option<Overload> {
    let [result, source, ..] = args else { return None };
    Matrix::of(result).zip(Matrix::of(source))?;
    overload(
        args.iter().enumerate().map(|(n, ty)| (*ty, if n == 0 { Passing::Out } else { Passing::In })),
        &Type::Void,
        lowering,
    )
}

/// A layout or a view with something changed. `count` gives the integers that it takes from its rank.
fn update(args: &[&Type], kind: Spv, opcode: Spv, count: fn(usize) -> usize) -> Option<Overload> {
    let ty = *args.first().filter(|ty| special::is(ty, kind))?;
    let rank = special::constants(ty).first().copied().and_then(Constant::as_uint)?;
    let integers = std::iter::repeat_n((&Type::I32, Passing::In), count(rank as usize));
    overload([(ty, Passing::In)].into_iter().chain(integers), ty, Lowering::Spirv(instruction(opcode, PURE)))
}

fn dot(args: &[&Type], is_packed: bool, accumulates: bool) -> Option<Overload> {
    let ([a, b], rest) =
        args.split_first_chunk().filter(|(_, rest)| rest.len() == usize::from(accumulates))?;
    let ((left, count), right) = (a.as_vector().filter(|(scalar, _)| scalar.is_int())?, b.scalar()?);
    let fits = if is_packed { a.signless() == Type::I32 } else { count > 1 } && a.signless() == b.signless();
    let bits = left.bits.max(32);
    let result = Type::Scalar(if left.is_signed() || right.is_signed() {
        Scalar::signed(bits)
    } else {
        Scalar::int(bits)
    });
    let opcodes = match (left.is_signed(), right.is_signed()) {
        (true, true) => [Spv::SDot, Spv::SDotAccSat],
        (false, false) => [Spv::UDot, Spv::UDotAccSat],
        _ => [Spv::SUDot, Spv::SUDotAccSat],
    };
    let capabilities: &[Capability] = match (left.bits, count) {
        _ if is_packed => &[Capability::DotProductInput4x8BitPacked],
        (8, 4) => &[Capability::DotProductInput4x8Bit],
        _ => &[Capability::DotProductInputAll],
    };
    let mut product = instruction(opcodes[usize::from(accumulates)], PURE).needing(capabilities);
    if is_packed {
        product = product.before(&[Word::Literal(0)]);
    }
    if right.is_signed() && !left.is_signed() {
        product = product.swapping();
    }
    let params = [*a, *b].into_iter().chain(rest.iter().map(|_| &result)).map(|ty| (ty, Passing::In));
    overload(params, &result, Lowering::Spirv(product)).filter(|_| fits)
}
