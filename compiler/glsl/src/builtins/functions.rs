//! The built-in functions on numbers. `signature.rs` explains the notation.

use lanescope_ir::{Capability, Op, Scalar};
use rspirv::spirv::Op as Spv;

use super::minifloats;
use super::signature::{Family, function_table, op};
use crate::emit::ByKind;
use crate::emit::builtins::Lowering::{self, Bitcast, Compare, Each, Expand};
use crate::emit::builtins::{self as expand, Expansion};
use crate::emit::spirv::{PURE, instruction};
use crate::extension::Extension::*;
use crate::gate::{ALWAYS, Gate, NEVER, Stages, since, with};
use crate::token::TokenKind;

const FLOAT: Family = Family::FLOAT;
const SINGLE: Family = Family::SINGLE;
const INTEGER: Family = Family::INTEGER;
const HALF: Family = Family::of("float16_t", |scalar| scalar == Scalar::F16);
const WIDE: Family =
    Family::of("integer of 32 or 64 bits, as a", |scalar| scalar.is_int() && scalar.bits >= 32);
const NARROW: Family =
    Family::of("integer of 8 or 16 bits, as a", |scalar| scalar.is_int() && scalar.bits < 32);

const V130: Gate = since(130, 300);
const BIT_CASTS: Gate = since(330, 300).or(&[ARB_shader_bit_encoding, ARB_gpu_shader5]);
const SHADER_5: Gate = since(400, 310).or(&[ARB_gpu_shader5]);
const EXPONENTS: Gate = since(400, 310).or(&[ARB_gpu_shader5, ARB_gpu_shader_fp64]);
const PACK_2: Gate = since(420, 300).or(&[ARB_shading_language_packing]);
const PACK_UNORM_2: Gate = since(400, 300).or(&[ARB_shading_language_packing, ARB_gpu_shader5]);
const PACK_4: Gate = since(400, 310).or(&[ARB_shading_language_packing, ARB_gpu_shader5]);
const DOUBLES: Gate =
    since(400, NEVER).or(&[ARB_gpu_shader_fp64, EXT_shader_explicit_arithmetic_types_float64]);
const INT_64: Gate = with(&[EXT_shader_explicit_arithmetic_types_int64, ARB_gpu_shader_int64]);
const SMALL: Gate = with(&[
    EXT_shader_explicit_arithmetic_types_int16,
    EXT_shader_explicit_arithmetic_types_int8,
    EXT_shader_explicit_arithmetic_types_int32,
    EXT_shader_explicit_arithmetic_types_int64,
    EXT_shader_explicit_arithmetic_types_float16,
    EXT_shader_16bit_storage,
    EXT_shader_8bit_storage,
    AMD_gpu_shader_int16,
    AMD_gpu_shader_half_float,
]);
const DERIVATIVES: Gate = since(110, 300).or(&[OES_standard_derivatives]).where_derivatives_are();
const DERIVATIVE_CONTROL: Gate = since(450, NEVER)
    .or(&[ARB_derivative_control, NV_compute_shader_derivatives, KHR_compute_shader_derivatives])
    .where_derivatives_are();
const INTERPOLATION: Gate =
    since(400, 320).or(&[ARB_gpu_shader5, OES_shader_multisample_interpolation]).only(Stages::FRAGMENT);
const GEOMETRY: Gate = ALWAYS.only(Stages::GEOMETRY);
const STREAMS: Gate = since(400, NEVER).or(&[ARB_gpu_shader5]).only(Stages::GEOMETRY);

const LONG: Gate = with(&[EXT_long_vector]);
const NOISE: Gate = since(110, NEVER).opengl();

const MIN: ByKind = ByKind::MIN;
const MAX: ByKind = ByKind::MAX;
const HIGHEST_BIT: ByKind = ByKind(Op::IFindMsb, Op::IFindMsb, Op::UFindMsb);
const CLAMP: ByKind = ByKind(Op::FClamp, Op::IClamp, Op::UClamp);

const fn each(op: Op) -> Lowering {
    Each(ByKind::all(op))
}

function_table! {
    "radians" "Converts degrees to radians." { T(T) for SINGLE, => op(Op::Radians); }
    "degrees" "Converts radians to degrees." { T(T) for SINGLE, => op(Op::Degrees); }
    "sin" "The sine of an angle in radians." { T(T) for SINGLE, => op(Op::FSin); }
    "cos" "The cosine of an angle in radians." { T(T) for SINGLE, => op(Op::FCos); }
    "tan" "The tangent of an angle in radians." { T(T) for SINGLE, => op(Op::FTan); }
    "asin" "The angle in [-π/2, π/2] with this sine." { T(T) for SINGLE, => op(Op::FAsin); }
    "acos" "The angle in [0, π] with this cosine." { T(T) for SINGLE, => op(Op::FAcos); }
    "atan" "The angle with this tangent, or of the point (x, y) given as y, x." {
        T(T) for SINGLE, => op(Op::FAtan);
        T(T, T) for SINGLE, => op(Op::FAtan2);
    }
    "sinh" "The hyperbolic sine." { T(T) for SINGLE, if V130 => op(Op::FSinh); }
    "cosh" "The hyperbolic cosine." { T(T) for SINGLE, if V130 => op(Op::FCosh); }
    "tanh" "The hyperbolic tangent." { T(T) for SINGLE, if V130 => op(Op::FTanh); }
    "asinh" "The inverse of `sinh`." { T(T) for SINGLE, if V130 => op(Op::FAsinh); }
    "acosh" "The inverse of `cosh`, for 1 and above." { T(T) for SINGLE, if V130 => op(Op::FAcosh); }
    "atanh" "The inverse of `tanh`, between -1 and 1." { T(T) for SINGLE, if V130 => op(Op::FAtanh); }
    "pow" "x to the power y. Undefined for a negative x." { T(T, T) for SINGLE, => op(Op::FPow); }
    "exp" "e to the power x." { T(T) for SINGLE, => op(Op::FExp); }
    "log" "The natural logarithm." { T(T) for SINGLE, => op(Op::FLog); }
    "exp2" "2 to the power x." { T(T) for SINGLE, => op(Op::FExp2); }
    "log2" "The logarithm to base 2." { T(T) for SINGLE, => op(Op::FLog2); }
    "sqrt" "The square root." { T(T) for FLOAT, => op(Op::FSqrt); }
    "inversesqrt" "One over the square root." { T(T) for FLOAT, => op(Op::FRsq); }

    "abs" "The magnitude, without the sign." {
        T(T) for FLOAT, => op(Op::FAbs);
        T(T) for Family::SIGNED, if V130 => op(Op::IAbs);
    }
    "sign" "-1, 0 or 1, as x is below, at or above zero." {
        T(T) for FLOAT, => op(Op::FSign);
        T(T) for Family::SIGNED, if V130 => op(Op::ISign);
    }
    "floor" "Rounds down to a whole number." { T(T) for FLOAT, => op(Op::FFloor); }
    "ceil" "Rounds up to a whole number." { T(T) for FLOAT, => op(Op::FCeil); }
    "trunc" "Rounds towards zero." { T(T) for FLOAT, if V130 => op(Op::FTrunc); }
    "round" "The nearest whole number. A half may go either way." { T(T) for FLOAT, if V130 => op(Op::FRound); }
    "roundEven" "The nearest whole number. A half goes to the even one." { T(T) for FLOAT, if V130 => op(Op::FRoundEven); }
    "fract" "`x - floor(x)`." { T(T) for FLOAT, => op(Op::FFract); }
    "mod" "`x - y * floor(x / y)`, which has the sign of y." {
        T(T, T) for FLOAT, => each(Op::FMod);
        T(T, S) for FLOAT.vectors(), => each(Op::FMod);
    }
    "modf" "Gives the fraction and stores the whole part, both with the sign of x." {
        T(T, OUT_T) for FLOAT, if V130 => Expand(Expansion(expand::modf));
    }
    "min" "The smaller of two values." {
        T(T, T) for FLOAT, => Each(MIN);
        T(T, S) for FLOAT.vectors(), => Each(MIN);
        T(T, T) for INTEGER, if V130 => Each(MIN);
        T(T, S) for INTEGER.vectors(), if V130 => Each(MIN);
    }
    "max" "The larger of two values." {
        T(T, T) for FLOAT, => Each(MAX);
        T(T, S) for FLOAT.vectors(), => Each(MAX);
        T(T, T) for INTEGER, if V130 => Each(MAX);
        T(T, S) for INTEGER.vectors(), if V130 => Each(MAX);
    }
    "clamp" "Keeps x between a lower and an upper bound." {
        T(T, T, T) for FLOAT, => Each(CLAMP);
        T(T, S, S) for FLOAT.vectors(), => Each(CLAMP);
        T(T, T, T) for INTEGER, if V130 => Each(CLAMP);
        T(T, S, S) for INTEGER.vectors(), if V130 => Each(CLAMP);
    }
    "mix" "Blends from x at 0 to y at 1. Booleans choose x or y outright." {
        T(T, T, T) for FLOAT, => each(Op::FLrp);
        T(T, T, S) for FLOAT.vectors(), => each(Op::FLrp);
        T(T, T, B) for FLOAT, if V130 => Expand(Expansion(expand::select));
        T(T, T, B) for Family::BITS, if since(450, 310).or(&[EXT_shader_integer_mix]) => Expand(Expansion(expand::select));
    }
    "step" "0 below the edge and 1 from it on. The edge comes first." {
        T(T, T) for FLOAT, => each(Op::FStep);
        T(S, T) for FLOAT.vectors(), => each(Op::FStep);
    }
    "smoothstep" "Eases from 0 at the first edge to 1 at the second." {
        T(T, T, T) for FLOAT, => each(Op::FSmoothStep);
        T(S, S, T) for FLOAT.vectors(), => each(Op::FSmoothStep);
    }
    "isnan" "Whether x is not a number." { B(T) for FLOAT, if V130 => op(Op::FIsNan); }
    "isinf" "Whether x is infinite." { B(T) for FLOAT, if V130 => op(Op::FIsInf); }
    "fma" "`a * b + c`, which may be rounded only once." {
        T(T, T, T) for FLOAT, if since(400, 320).or(&[ARB_gpu_shader5, EXT_gpu_shader5, ARB_gpu_shader_fp64]) => op(Op::FFma);
    }
    "frexp" "Splits x into a significand in [0.5, 1) and a power of two." {
        T(T, OUT_I) for FLOAT, if EXPONENTS => Expand(Expansion(expand::frexp));
        T(T, OUT_I16) for HALF, if SMALL => Expand(Expansion(expand::frexp));
    }
    "ldexp" "x times a power of two." {
        T(T, I) for FLOAT, if EXPONENTS => op(Op::Ldexp);
        T(T, I16) for HALF, if SMALL => op(Op::Ldexp);
    }

    "floatBitsToInt" "A float's bits, as an int." { I(F) if BIT_CASTS => Bitcast; }
    "floatBitsToUint" "A float's bits, as a uint." { U(F) if BIT_CASTS => Bitcast; }
    "intBitsToFloat" "The float with these bits." { F(I) if BIT_CASTS => Bitcast; }
    "uintBitsToFloat" "The float with these bits." { F(U) if BIT_CASTS => Bitcast; }
    "doubleBitsToInt64" "A double's bits, as a signed integer." { I64(F64) if INT_64 => Bitcast; }
    "doubleBitsToUint64" "A double's bits, as an unsigned integer." { U64(F64) if INT_64 => Bitcast; }
    "int64BitsToDouble" "The double with these bits." { F64(I64) if INT_64 => Bitcast; }
    "uint64BitsToDouble" "The double with these bits." { F64(U64) if INT_64 => Bitcast; }
    "float16BitsToInt16" "A 16-bit float's bits, as a signed integer." { I16(F16) if SMALL => Bitcast; }
    "float16BitsToUint16" "A 16-bit float's bits, as an unsigned integer." { U16(F16) if SMALL => Bitcast; }
    "halfBitsToInt16" "A 16-bit float's bits, as a signed integer." { I16(F16) if SMALL => Bitcast; }
    "halfBitsToUint16" "A 16-bit float's bits, as an unsigned integer." { U16(F16) if SMALL => Bitcast; }
    "int16BitsToFloat16" "The 16-bit float with these bits." { F16(I16) if SMALL => Bitcast; }
    "uint16BitsToFloat16" "The 16-bit float with these bits." { F16(U16) if SMALL => Bitcast; }
    "int16BitsToHalf" "The 16-bit float with these bits." { F16(I16) if SMALL => Bitcast; }
    "uint16BitsToHalf" "The 16-bit float with these bits." { F16(U16) if SMALL => Bitcast; }

    "packUnorm2x16" "Packs two values in [0, 1] into 16 bits each." { UINT(VEC2) if PACK_UNORM_2 => op(Op::PackUnorm2x16); }
    "packSnorm2x16" "Packs two values in [-1, 1] into 16 bits each." { UINT(VEC2) if PACK_2 => op(Op::PackSnorm2x16); }
    "packUnorm4x8" "Packs four values in [0, 1] into a byte each." { UINT(VEC4) if PACK_4 => op(Op::PackUnorm4x8); }
    "packSnorm4x8" "Packs four values in [-1, 1] into a byte each." { UINT(VEC4) if PACK_4 => op(Op::PackSnorm4x8); }
    "packHalf2x16" "Packs two floats as 16-bit floats." { UINT(VEC2) if PACK_2 => op(Op::PackHalf2x16); }
    "unpackUnorm2x16" "Undoes `packUnorm2x16`." { VEC2(UINT) if PACK_UNORM_2 => op(Op::UnpackUnorm2x16); }
    "unpackSnorm2x16" "Undoes `packSnorm2x16`." { VEC2(UINT) if PACK_2 => op(Op::UnpackSnorm2x16); }
    "unpackUnorm4x8" "Undoes `packUnorm4x8`." { VEC4(UINT) if PACK_4 => op(Op::UnpackUnorm4x8); }
    "unpackSnorm4x8" "Undoes `packSnorm4x8`." { VEC4(UINT) if PACK_4 => op(Op::UnpackSnorm4x8); }
    "unpackHalf2x16" "Undoes `packHalf2x16`." { VEC2(UINT) if PACK_2 => op(Op::UnpackHalf2x16); }
    "packDouble2x32" "The double with these low and high words." { DOUBLE(UVEC2) if DOUBLES => Bitcast; }
    "unpackDouble2x32" "A double's low and high words." { UVEC2(DOUBLE) if DOUBLES => Bitcast; }
    "packInt2x32" "Joins a low and a high word." { INT64(IVEC2) if INT_64 => Bitcast; }
    "packUint2x32" "Joins a low and a high word." { UINT64(UVEC2) if INT_64 => Bitcast; }
    "unpackInt2x32" "The low and the high word." { IVEC2(INT64) if INT_64 => Bitcast; }
    "unpackUint2x32" "The low and the high word." { UVEC2(UINT64) if INT_64 => Bitcast; }
    "packFloat2x16" "Joins the bits of two 16-bit floats." { UINT(F16VEC2) if SMALL => Bitcast; }
    "unpackFloat2x16" "The two 16-bit floats in a word." { F16VEC2(UINT) if SMALL => Bitcast; }
    "packInt2x16" "Joins two 16-bit integers, lowest first." { INT(I16VEC2) if SMALL => Bitcast; }
    "packUint2x16" "Joins two 16-bit integers, lowest first." { UINT(U16VEC2) if SMALL => Bitcast; }
    "packInt4x16" "Joins four 16-bit integers, lowest first." { INT64(I16VEC4) if SMALL => Bitcast; }
    "packUint4x16" "Joins four 16-bit integers, lowest first." { UINT64(U16VEC4) if SMALL => Bitcast; }
    "unpackInt2x16" "Splits into 16-bit integers, lowest first." { I16VEC2(INT) if SMALL => Bitcast; }
    "unpackUint2x16" "Splits into 16-bit integers, lowest first." { U16VEC2(UINT) if SMALL => Bitcast; }
    "unpackInt4x16" "Splits into 16-bit integers, lowest first." { I16VEC4(INT64) if SMALL => Bitcast; }
    "unpackUint4x16" "Splits into 16-bit integers, lowest first." { U16VEC4(UINT64) if SMALL => Bitcast; }
    "pack16" "Joins two bytes, lowest first." {
        INT16(I8VEC2) if SMALL => Bitcast;
        UINT16(U8VEC2) if SMALL => Bitcast;
    }
    "pack32" "Joins small integers into 32 bits, lowest first." {
        INT(I8VEC4) if SMALL => Bitcast;
        UINT(U8VEC4) if SMALL => Bitcast;
        INT(I16VEC2) if SMALL => Bitcast;
        UINT(U16VEC2) if SMALL => Bitcast;
    }
    "pack64" "Joins smaller integers into 64 bits, lowest first." {
        INT64(I16VEC4) if SMALL => Bitcast;
        UINT64(U16VEC4) if SMALL => Bitcast;
        INT64(IVEC2) if SMALL => Bitcast;
        UINT64(UVEC2) if SMALL => Bitcast;
    }
    "unpack8" "Splits into bytes, lowest first." {
        I8VEC2(INT16) if SMALL => Bitcast;
        U8VEC2(UINT16) if SMALL => Bitcast;
        I8VEC4(INT) if SMALL => Bitcast;
        U8VEC4(UINT) if SMALL => Bitcast;
    }
    "unpack16" "Splits into 16-bit integers, lowest first." {
        I16VEC2(INT) if SMALL => Bitcast;
        U16VEC2(UINT) if SMALL => Bitcast;
        I16VEC4(INT64) if SMALL => Bitcast;
        U16VEC4(UINT64) if SMALL => Bitcast;
    }
    "unpack32" "Splits into 32-bit integers, lowest first." {
        IVEC2(INT64) if SMALL => Bitcast;
        UVEC2(UINT64) if SMALL => Bitcast;
    }

    "length" "The length of a vector." { S(T) for FLOAT, => op(Op::FLength); }
    "distance" "The distance between two points." { S(T, T) for FLOAT, => op(Op::FDistance); }
    "dot" "The sum of the products of the components." {
        S(T, T) for FLOAT.scalars(), => op(Op::FMul);
        S(T, T) for FLOAT.vectors(), => op(Op::FDot);
        S(T, T) for minifloats::BF16.vectors(), if minifloats::HAS_BF16
            => Lowering::Spirv(instruction(Spv::Dot, PURE).needing(&[Capability::BFloat16DotProductKHR]));
    }
    "cross" "The cross product." { T(T, T) for FLOAT.sized(3, 3), => op(Op::FCross); }
    "normalize" "The vector of length 1 in the same direction." { T(T) for FLOAT, => op(Op::FNormalize); }
    "faceforward" "N if `dot(Nref, I)` is negative, and -N otherwise." { T(T, T, T) for FLOAT, => op(Op::FFaceForward); }
    "reflect" "A direction mirrored in the surface with a unit normal." { T(T, T) for FLOAT, => op(Op::FReflect); }
    "refract" "A unit direction bent at a surface; zero if it is totally reflected." { T(T, T, S) for FLOAT, => op(Op::FRefract); }
    "matrixCompMult" "Multiplies matrices cell by cell." { M(M, M) for FLOAT, => each(Op::FMul); }
    "outerProduct" "A column times a row." { M(T, ROW) for FLOAT.vectors(), if since(120, 300) => op(Op::OuterProduct); }
    "transpose" "Swaps rows and columns." { M_TRANSPOSED(M) for FLOAT, if since(120, 300) => op(Op::Transpose); }
    "determinant" "The determinant of a square matrix." { S(M) for FLOAT.square(), if since(150, 300) => op(Op::Determinant); }
    "inverse" "The inverse of a square matrix." { M(M) for FLOAT.square(), if since(140, 300) => op(Op::Inverse); }

    "noise1" "Deprecated: it gives zero." { FLOAT(F) if NOISE => Lowering::Zero; }
    "noise2" "Deprecated: it gives zero." { VEC2(F) if NOISE => Lowering::Zero; }
    "noise3" "Deprecated: it gives zero." { VEC3(F) if NOISE => Lowering::Zero; }
    "noise4" "Deprecated: it gives zero." { VEC4(F) if NOISE => Lowering::Zero; }

    "lessThan" "`<` for each component." { B(T, T) for Family::NUMBER.vectors(), => Compare(TokenKind::Less); }
    "lessThanEqual" "`<=` for each component." { B(T, T) for Family::NUMBER.vectors(), => Compare(TokenKind::LessEq); }
    "greaterThan" "`>` for each component." { B(T, T) for Family::NUMBER.vectors(), => Compare(TokenKind::Greater); }
    "greaterThanEqual" "`>=` for each component." { B(T, T) for Family::NUMBER.vectors(), => Compare(TokenKind::GreaterEq); }
    "equal" "`==` for each component." { B(T, T) for Family::ANY.vectors(), => Compare(TokenKind::EqEq); }
    "notEqual" "`!=` for each component." { B(T, T) for Family::ANY.vectors(), => Compare(TokenKind::BangEq); }
    "any" "Whether some component is true." { BOOL(T) for Family::BOOL.vectors(), => op(Op::Any); }
    "all" "Whether every component is true." { BOOL(T) for Family::BOOL.vectors(), => op(Op::All); }
    "not" "`!` for each component." { T(T) for Family::BOOL.vectors(), => op(Op::INot); }

    "uaddCarry" "Adds, and stores 1 if the sum overflowed." {
        T(T, T, OUT_T) for Family::UINT, if SHADER_5 => Expand(Expansion(expand::add_with_carry));
        T(T, T, OUT_T) for Family::UNSIGNED.long_vectors(), if LONG => Expand(Expansion(expand::add_with_carry));
    }
    "usubBorrow" "Subtracts, and stores 1 if the difference went below zero." {
        T(T, T, OUT_T) for Family::UINT, if SHADER_5 => Expand(Expansion(expand::subtract_with_borrow));
        T(T, T, OUT_T) for Family::UNSIGNED.long_vectors(), if LONG => Expand(Expansion(expand::subtract_with_borrow));
    }
    "umulExtended" "Stores the high and then the low word of a 64-bit product." {
        VOID(T, T, OUT_T, OUT_T) for Family::UINT, if SHADER_5 => Expand(Expansion(expand::multiply_extended));
        VOID(T, T, OUT_T, OUT_T) for Family::UNSIGNED.long_vectors(), if LONG => Expand(Expansion(expand::multiply_extended));
    }
    "imulExtended" "Stores the high and then the low word of a 64-bit product." {
        VOID(T, T, OUT_T, OUT_T) for Family::INT, if SHADER_5 => Expand(Expansion(expand::multiply_extended));
        VOID(T, T, OUT_T, OUT_T) for Family::SIGNED.long_vectors(), if LONG => Expand(Expansion(expand::multiply_extended));
    }
    "bitfieldExtract" "Some bits from an offset on, sign-extended if the value is signed." {
        T(T, INT, INT) for INTEGER, if SHADER_5
            => Lowering::Direct(ByKind(Op::IBitfieldExtract, Op::IBitfieldExtract, Op::UBitfieldExtract));
    }
    "bitfieldInsert" "Replaces some bits, from an offset on, by the lowest of another value." {
        T(T, T, INT, INT) for INTEGER, if SHADER_5 => op(Op::BitfieldInsert);
    }
    "bitfieldReverse" "The bits in reverse order." { T(T) for INTEGER, if SHADER_5 => op(Op::BitfieldReverse); }
    "bitCount" "How many bits are set." {
        SIGNED_T(T) for INTEGER.long_vectors(), if LONG => Lowering::Narrowed(ByKind::all(Op::BitCount));
        I(T) for WIDE, if SHADER_5 => op(Op::BitCount);
        SIGNED_T(T) for NARROW, if SHADER_5 => Lowering::Narrowed(ByKind::all(Op::BitCount));
    }
    "findLSB" "The position of the lowest set bit, or -1." {
        SIGNED_T(T) for INTEGER.long_vectors(), if LONG => Lowering::Narrowed(ByKind::all(Op::FindLsb));
        I(T) for WIDE, if SHADER_5 => op(Op::FindLsb);
        SIGNED_T(T) for NARROW, if SHADER_5 => Lowering::Narrowed(ByKind::all(Op::FindLsb));
    }
    "findMSB" "The position of the highest bit that differs from the sign, or -1." {
        SIGNED_T(T) for INTEGER.long_vectors(), if LONG => Lowering::Narrowed(HIGHEST_BIT);
        I(T) for WIDE, if SHADER_5 => Lowering::Direct(HIGHEST_BIT);
        SIGNED_T(T) for NARROW, if SHADER_5 => Lowering::Narrowed(HIGHEST_BIT);
    }

    "dFdx" "The change from this fragment to its horizontal neighbour." { T(T) for SINGLE, if DERIVATIVES => op(Op::Ddx); }
    "dFdy" "The change from this fragment to its vertical neighbour." { T(T) for SINGLE, if DERIVATIVES => op(Op::Ddy); }
    "fwidth" "`abs(dFdx(p)) + abs(dFdy(p))`." { T(T) for SINGLE, if DERIVATIVES => op(Op::Fwidth); }
    "dFdxFine" "`dFdx` within this row of the quad." { T(T) for SINGLE, if DERIVATIVE_CONTROL => op(Op::DdxFine); }
    "dFdyFine" "`dFdy` within this column of the quad." { T(T) for SINGLE, if DERIVATIVE_CONTROL => op(Op::DdyFine); }
    "fwidthFine" "`fwidth` from the fine derivatives." { T(T) for SINGLE, if DERIVATIVE_CONTROL => op(Op::FwidthFine); }
    "dFdxCoarse" "`dFdx`, perhaps one for the whole quad." { T(T) for SINGLE, if DERIVATIVE_CONTROL => op(Op::DdxCoarse); }
    "dFdyCoarse" "`dFdy`, perhaps one for the whole quad." { T(T) for SINGLE, if DERIVATIVE_CONTROL => op(Op::DdyCoarse); }
    "fwidthCoarse" "`fwidth` from the coarse derivatives." { T(T) for SINGLE, if DERIVATIVE_CONTROL => op(Op::FwidthCoarse); }
    "interpolateAtCentroid" "An input, at a point that the primitive covers." {
        T(INPUT_T) for SINGLE, if INTERPOLATION => op(Op::InterpAtCentroid);
    }
    "interpolateAtSample" "An input, at one sample." { T(INPUT_T, INT) for SINGLE, if INTERPOLATION => op(Op::InterpAtSample); }
    "interpolateAtOffset" "An input, at an offset from the pixel's centre." {
        T(INPUT_T, VEC2) for SINGLE, if INTERPOLATION => op(Op::InterpAtOffset);
    }
    "helperInvocationEXT" "Whether this invocation is a helper now, after any `demote`." {
        BOOL() if with(&[EXT_demote_to_helper_invocation]).only(Stages::FRAGMENT) => op(Op::IsHelperInvocation);
    }
    "sparseTexelsResidentARB" "Whether all that a sparse lookup read is in memory." {
        BOOL(INT) if with(&[ARB_sparse_texture2, ARB_sparse_texture_clamp]) => Lowering::Spirv(instruction(rspirv::spirv::Op::ImageSparseTexelsResident, PURE));
    }

    "EmitVertex" "Adds a vertex with the present outputs, and leaves them undefined." { VOID() if GEOMETRY => op(Op::EmitVertex); }
    "EndPrimitive" "Ends the present strip." { VOID() if GEOMETRY => op(Op::EndPrimitive); }
    "EmitStreamVertex" "`EmitVertex` for one stream." { VOID(CONST_INT) if STREAMS => op(Op::EmitVertex); }
    "EndStreamPrimitive" "`EndPrimitive` for one stream." { VOID(CONST_INT) if STREAMS => op(Op::EndPrimitive); }
}
