//! The opcode table: each opcode's name, class, operands, traits and value, declared once.
//!
//! The value of a *primitive* opcode is a function on numbers, and each back end implements it. That of a
//! *composite* one is a formula over other opcodes, which [`Function::expand`](crate::Function::expand)
//! puts in its place.
//!
//! What SPIR-V leaves undefined is defined here, for folding and interpreting alike: shift counts
//! wrap at the operand's width, division by zero gives zero, conversions to integers saturate and
//! take NaN to zero, and `fmin` and `fmax` prefer a number to NaN. SPIR-V output does not keep these
//! promises, so a pass must not make code that relies on them.

use bitflags::bitflags;
use rspirv::spirv::BuiltIn;

use crate::eval::{Eval, aggregate, numeric};
use crate::expand::{float, geometry, integer, matrix, packing, sample, vector};
use crate::immediate::{ImageOperands, Imm};
use crate::types::Scalar;
use crate::typing::{Class, Shape};

bitflags! {
    /// What a pass may assume of an instruction.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Traits: u16 {
        /// Its result depends on memory or other state that can change.
        const READS = 1 << 0;
        /// It changes or orders memory or other state, so it stays even if its result is unused.
        const WRITES = 1 << 1;
        /// Its result depends on which lanes are active: it cannot move or merge across control flow.
        const CONVERGENT = 1 << 2;
        /// It takes derivatives, so it needs helper lanes.
        const DERIVATIVE = 1 << 3;
        /// Subgroup lowering has a say in it.
        const SUBGROUP = 1 << 4;
        /// It has regions.
        const CONSTRUCT = 1 << 5;
        const TERMINATOR = 1 << 6;
        /// Its first two operands may swap.
        const COMMUTATIVE = 1 << 7;
        /// It may be regrouped without changing a bit of the result.
        const ASSOCIATIVE = 1 << 8;
        /// A shader may apply it to specialization constants and have a constant.
        const SPECIALIZABLE = 1 << 9;
    }
}

/// The family that an opcode belongs to. Code that treats a family alike asks for this, so the order of
/// the table's rows means nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OpClass {
    /// Cheap arithmetic on floats, component by component.
    FloatArithmetic,
    /// Roots, exponentials, logarithms, and the circular and hyperbolic functions.
    Elementary,
    /// Takes a float apart into its significand and its exponent, or scales it by an exponent.
    Exponent,
    FloatComparison,
    /// Sums, products and quotients of integers.
    IntegerArithmetic,
    /// The magnitude, the sign or a bound of integers, which is never wider than the operands.
    IntegerRange,
    /// The connectives, on booleans or on each bit of an integer.
    Logic,
    /// Shifts, counts and fields, which depend on where an integer's bits are.
    BitField,
    IntegerComparison,
    /// The same number as another type.
    Conversion,
    /// Bit casts, packing, and minifloats.
    Encoding,
    /// Takes composites apart, puts them together or chooses among values.
    Move,
    /// On whole float vectors.
    Geometry,
    Matrix,
    Memory,
    Image,
    Derivative,
    /// What else only fragment and geometry shaders have.
    Stage,
    /// Votes and ballots, and the questions that are asked of a ballot.
    Ballot,
    /// Reads a value from another lane of the subgroup.
    Shuffle,
    QuadShuffle,
    /// A shuffle that subgroup lowering makes for a particular machine.
    NativeShuffle,
    QuadVote,
    /// Reductions and scans.
    Reduction,
    /// Runs code that the instruction does not show.
    Call,
    /// Constructs and terminators.
    Control,
}

struct Row {
    name: &'static str,
    class: OpClass,
    shape: Shape,
    traits: Traits,
    eval: Eval,
}

macro_rules! opcodes {
    ($($(#[$doc:meta])* $op:ident $name:literal $class:ident $shape:expr, [$($traits:ident)*] $($eval:expr)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Op { $($(#[$doc])* $op,)* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op,)*];

            pub fn from_name(name: &str) -> Option<Op> {
                match name {
                    $($name => Some(Op::$op),)*
                    _ => None,
                }
            }
        }

        static TABLE: &[Row] = {
            use {Class::*, Eval::*, Shape::*};
            &[$(Row {
                name: $name,
                class: OpClass::$class,
                shape: $shape,
                traits: Traits::empty()$(.union(Traits::$traits))*,
                eval: opcodes!(@eval $($eval)?),
            },)*]
        };
    };
    (@eval) => { Never };
    (@eval $eval:expr) => { $eval };
}

const I32: (Scalar, u8) = (Scalar::I32, 1);
const BOOL: (Scalar, u8) = (Scalar::BOOL, 1);
const VEC2: (Scalar, u8) = (Scalar::F32, 2);
const VEC4: (Scalar, u8) = (Scalar::F32, 4);
const BALLOT: (Scalar, u8) = (Scalar::I32, 4);

opcodes! {
    // Floats, component by component.
    FAdd "fadd" FloatArithmetic Same(2, Float), [COMMUTATIVE] Float2(|a, b| a + b);
    FSub "fsub" FloatArithmetic Same(2, Float), [] Float2(|a, b| a - b);
    FMul "fmul" FloatArithmetic Same(2, Float), [COMMUTATIVE] Float2(|a, b| a * b);
    FDiv "fdiv" FloatArithmetic Same(2, Float), [] Float2(|a, b| a / b);
    /// The result has the sign of the divisor.
    FMod "fmod" FloatArithmetic Same(2, Float), [] Expand(float::modulo);
    FNeg "fneg" FloatArithmetic Same(1, Float), [] Int1(|a| a.bits ^ a.sign_bit());
    FAbs "fabs" FloatArithmetic Same(1, Float), [] Int1(|a| a.bits & !a.sign_bit());
    FSign "fsign" FloatArithmetic Same(1, Float), [] ExpandFloats(float::sign);
    FFloor "ffloor" FloatArithmetic Same(1, Float), [] Float1(libm::floor);
    FCeil "fceil" FloatArithmetic Same(1, Float), [] Float1(libm::ceil);
    FTrunc "ftrunc" FloatArithmetic Same(1, Float), [] Float1(libm::trunc);
    /// A half may go either way.
    FRound "fround" FloatArithmetic Same(1, Float), [] Expand(|x| x[0].apply(Op::FRoundEven));
    FRoundEven "fround_even" FloatArithmetic Same(1, Float), [] Float1(f64::round_ties_even);
    FFract "ffract" FloatArithmetic Same(1, Float), [] ExpandFloats(|x| x[0] - x[0].apply(Op::FFloor));
    FSqrt "fsqrt" Elementary Same(1, Float), [] Float1(libm::sqrt);
    FRsq "frsq" Elementary Same(1, Float), [] ExpandFloats(float::inverse_square_root);
    FExp "fexp" Elementary Same(1, Float), [] Float1(libm::exp);
    FLog "flog" Elementary Same(1, Float), [] Float1(libm::log);
    FExp2 "fexp2" Elementary Same(1, Float), [] Float1(libm::exp2);
    FLog2 "flog2" Elementary Same(1, Float), [] Float1(libm::log2);
    FPow "fpow" Elementary Same(2, Float), [] Float2(libm::pow);
    FSin "fsin" Elementary Same(1, Float), [] Float1(libm::sin);
    FCos "fcos" Elementary Same(1, Float), [] Float1(libm::cos);
    FTan "ftan" Elementary Same(1, Float), [] Float1(libm::tan);
    FAsin "fasin" Elementary Same(1, Float), [] Float1(libm::asin);
    FAcos "facos" Elementary Same(1, Float), [] Float1(libm::acos);
    FAtan "fatan" Elementary Same(1, Float), [] Float1(libm::atan);
    /// `y, x`
    FAtan2 "fatan2" Elementary Same(2, Float), [] Float2(libm::atan2);
    FSinh "fsinh" Elementary Same(1, Float), [] Float1(libm::sinh);
    FCosh "fcosh" Elementary Same(1, Float), [] Float1(libm::cosh);
    FTanh "ftanh" Elementary Same(1, Float), [] Float1(libm::tanh);
    FAsinh "fasinh" Elementary Same(1, Float), [] Float1(libm::asinh);
    FAcosh "facosh" Elementary Same(1, Float), [] Float1(libm::acosh);
    FAtanh "fatanh" Elementary Same(1, Float), [] Float1(libm::atanh);
    Radians "radians" FloatArithmetic Same(1, Float), [] ExpandFloats(|x| x[0] * 1f64.to_radians());
    Degrees "degrees" FloatArithmetic Same(1, Float), [] ExpandFloats(|x| x[0] * 1f64.to_degrees());
    FMin "fmin" FloatArithmetic Same(2, Float), [COMMUTATIVE] Float2(numeric::min);
    FMax "fmax" FloatArithmetic Same(2, Float), [COMMUTATIVE] Float2(numeric::max);
    /// `x, low, high`
    FClamp "fclamp" FloatArithmetic Same(3, Float), [] ExpandFloats(|x| x[0].clamp(x[1], x[2]));
    /// `a, b, t`: GLSL's `mix`.
    FLrp "flrp" FloatArithmetic Same(3, Float), [] ExpandFloats(float::mix);
    /// `edge, x`
    FStep "fstep" FloatArithmetic Same(2, Float), [] Expand(float::step);
    /// `low, high, x`
    FSmoothStep "fsmoothstep" FloatArithmetic Same(3, Float), [] ExpandFloats(float::smooth_step);
    FFma "ffma" FloatArithmetic Same(3, Float), [COMMUTATIVE] Each(numeric::fused_multiply_add);
    Ldexp "ldexp" Exponent ByInteger(Float), [] Each(numeric::ldexp);
    FrexpSig "frexp_sig" Exponent Same(1, Float), [] Float1(|a| libm::frexp(a).0);
    FrexpExp "frexp_exp" Exponent Convert(Float, Integer), [] Each(numeric::exponent);
    FEq "feq" FloatComparison Test(2, Float), [COMMUTATIVE] FloatTest(|a, b| a == b);
    /// True for NaN, unlike the other comparisons.
    FNeu "fneu" FloatComparison Test(2, Float), [COMMUTATIVE] FloatTest(|a, b| a != b);
    FLt "flt" FloatComparison Test(2, Float), [] FloatTest(|a, b| a < b);
    FGe "fge" FloatComparison Test(2, Float), [] FloatTest(|a, b| a >= b);
    FIsNan "fisnan" FloatComparison Test(1, Float), [] Expand(|x| x[0].with(Op::FNeu, x[0]));
    FIsInf "fisinf" FloatComparison Test(1, Float), [] Expand(|x| x[0].apply(Op::FAbs).with(Op::FEq, f64::INFINITY));

    // Integers, component by component. Those on `Bits` take booleans too.
    IAdd "iadd" IntegerArithmetic Same(2, Integer), [COMMUTATIVE ASSOCIATIVE SPECIALIZABLE] Int2(|a, b| a.bits.wrapping_add(b.bits));
    ISub "isub" IntegerArithmetic Same(2, Integer), [SPECIALIZABLE] Int2(|a, b| a.bits.wrapping_sub(b.bits));
    IMul "imul" IntegerArithmetic Same(2, Integer), [COMMUTATIVE ASSOCIATIVE SPECIALIZABLE] Int2(|a, b| a.bits.wrapping_mul(b.bits));
    IDiv "idiv" IntegerArithmetic Same(2, Integer), [SPECIALIZABLE] Int2(|a, b| a.wide().checked_div(b.wide()).unwrap_or(0) as u64);
    UDiv "udiv" IntegerArithmetic Same(2, Integer), [SPECIALIZABLE] Int2(|a, b| a.bits.checked_div(b.bits).unwrap_or(0));
    /// The result has the sign of the divisor.
    IMod "imod" IntegerArithmetic Same(2, Integer), [SPECIALIZABLE] ExpandSigned(integer::modulo);
    /// The result has the sign of the dividend.
    IRem "irem" IntegerArithmetic Same(2, Integer), [SPECIALIZABLE] Int2(|a, b| a.wide().checked_rem(b.wide()).unwrap_or(0) as u64);
    UMod "umod" IntegerArithmetic Same(2, Integer), [SPECIALIZABLE] Int2(|a, b| a.bits.checked_rem(b.bits).unwrap_or(0));
    IMulHigh "imul_high" IntegerArithmetic Same(2, Integer), [COMMUTATIVE] Int2(|a, b| ((a.wide() * b.wide()) >> a.width()) as u64);
    UMulHigh "umul_high" IntegerArithmetic Same(2, Integer), [COMMUTATIVE] Int2(numeric::unsigned_multiply_high);
    INeg "ineg" IntegerArithmetic Same(1, Integer), [SPECIALIZABLE] Int1(|a| a.bits.wrapping_neg());
    IAbs "iabs" IntegerRange Same(1, Integer), [] Int1(|a| a.signed().unsigned_abs());
    ISign "isign" IntegerRange Same(1, Integer), [] ExpandSigned(|x| x[0].clamp(-1, 1));
    IMin "imin" IntegerRange Same(2, Integer), [COMMUTATIVE ASSOCIATIVE] Int2(|a, b| a.signed().min(b.signed()) as u64);
    IMax "imax" IntegerRange Same(2, Integer), [COMMUTATIVE ASSOCIATIVE] Int2(|a, b| a.signed().max(b.signed()) as u64);
    UMin "umin" IntegerRange Same(2, Integer), [COMMUTATIVE ASSOCIATIVE] Int2(|a, b| a.bits.min(b.bits));
    UMax "umax" IntegerRange Same(2, Integer), [COMMUTATIVE ASSOCIATIVE] Int2(|a, b| a.bits.max(b.bits));
    IClamp "iclamp" IntegerRange Same(3, Integer), [] ExpandSigned(|x| x[0].clamp(x[1], x[2]));
    UClamp "uclamp" IntegerRange Same(3, Integer), [] Expand(|x| x[0].with(Op::UMax, x[1]).with(Op::UMin, x[2]));
    INot "inot" Logic Same(1, Bits), [SPECIALIZABLE] Int1(|a| !a.bits);
    IAnd "iand" Logic Same(2, Bits), [COMMUTATIVE ASSOCIATIVE SPECIALIZABLE] Int2(|a, b| a.bits & b.bits);
    IOr "ior" Logic Same(2, Bits), [COMMUTATIVE ASSOCIATIVE SPECIALIZABLE] Int2(|a, b| a.bits | b.bits);
    IXor "ixor" Logic Same(2, Bits), [COMMUTATIVE ASSOCIATIVE SPECIALIZABLE] Int2(|a, b| a.bits ^ b.bits);
    IShl "ishl" BitField ByInteger(Integer), [SPECIALIZABLE] Int2(|a, n| a.bits << (n.bits % a.width()));
    IShr "ishr" BitField ByInteger(Integer), [SPECIALIZABLE] Int2(|a, n| (a.signed() >> (n.bits % a.width())) as u64);
    UShr "ushr" BitField ByInteger(Integer), [SPECIALIZABLE] Int2(|a, n| a.bits >> (n.bits % a.width()));
    /// This and the three searches give 32-bit integers, and a search that finds nothing gives -1.
    BitCount "bit_count" BitField CountBits, [] Int1(|a| a.bits.count_ones().into());
    FindLsb "find_lsb" BitField CountBits, [] Int1(|a| if a.bits == 0 { u64::MAX } else { a.bits.trailing_zeros().into() });
    UFindMsb "ufind_msb" BitField CountBits, [] Int1(|a| numeric::highest_bit(a.bits));
    IFindMsb "ifind_msb" BitField CountBits, [] ExpandSigned(integer::highest_signed_bit);
    BitfieldReverse "bitfield_reverse" BitField Same(1, Integer), [] Int1(|a| a.bits.reverse_bits() >> (64 - a.width()));
    /// `base, offset, count`, the last two being scalars.
    UBitfieldExtract "ubitfield_extract" BitField Bitfield(1), [] Expand(|x| integer::extract_field(x, Op::UShr));
    IBitfieldExtract "ibitfield_extract" BitField Bitfield(1), [] Expand(|x| integer::extract_field(x, Op::IShr));
    /// `base, field, offset, count`
    BitfieldInsert "bitfield_insert" BitField Bitfield(2), [] Expand(integer::insert_field);
    IEq "ieq" IntegerComparison Test(2, Bits), [COMMUTATIVE SPECIALIZABLE] Int2(|a, b| (a.bits == b.bits).into());
    INe "ine" IntegerComparison Test(2, Bits), [COMMUTATIVE SPECIALIZABLE] Int2(|a, b| (a.bits != b.bits).into());
    ILt "ilt" IntegerComparison Test(2, Integer), [SPECIALIZABLE] Int2(|a, b| (a.signed() < b.signed()).into());
    IGe "ige" IntegerComparison Test(2, Integer), [SPECIALIZABLE] Int2(|a, b| (a.signed() >= b.signed()).into());
    ULt "ult" IntegerComparison Test(2, Integer), [SPECIALIZABLE] Int2(|a, b| (a.bits < b.bits).into());
    UGe "uge" IntegerComparison Test(2, Integer), [SPECIALIZABLE] Int2(|a, b| (a.bits >= b.bits).into());

    // Conversions. Those within one class change the width.
    F2F "f2f" Conversion Convert(Float, Float), [SPECIALIZABLE] Float1(|a| a);
    F2I "f2i" Conversion Convert(Float, Integer), [] Each(|args, to| numeric::float_to_int(args[0], to, true));
    F2U "f2u" Conversion Convert(Float, Integer), [] Each(|args, to| numeric::float_to_int(args[0], to, false));
    I2F "i2f" Conversion Convert(Integer, Float), [] Each(|args, to| numeric::int_to_float(args[0].wide(), to));
    U2F "u2f" Conversion Convert(Integer, Float), [] Each(|args, to| numeric::int_to_float(args[0].bits.into(), to));
    I2I "i2i" Conversion Convert(Integer, Integer), [SPECIALIZABLE] Int1(|a| a.signed() as u64);
    U2U "u2u" Conversion Convert(Integer, Integer), [SPECIALIZABLE] Int1(|a| a.bits);
    /// Between different scalar or vector types of the same size; the first component is the lowest.
    Bitcast "bitcast" Encoding Reinterpret, [] Whole(numeric::bitcast);
    /// To or from a minifloat.
    Recode "recode" Encoding Convert(Fractional, Fractional), [SPECIALIZABLE] Float1(|a| a);
    PackHalf2x16 "pack_half_2x16" Encoding Fixed(&[VEC2], I32), [] Expand(packing::pack_half);
    PackSnorm2x16 "pack_snorm_2x16" Encoding Fixed(&[VEC2], I32), [] Expand(|x| packing::pack_norm(x, true));
    PackUnorm2x16 "pack_unorm_2x16" Encoding Fixed(&[VEC2], I32), [] Expand(|x| packing::pack_norm(x, false));
    PackSnorm4x8 "pack_snorm_4x8" Encoding Fixed(&[VEC4], I32), [] Expand(|x| packing::pack_norm(x, true));
    PackUnorm4x8 "pack_unorm_4x8" Encoding Fixed(&[VEC4], I32), [] Expand(|x| packing::pack_norm(x, false));
    UnpackHalf2x16 "unpack_half_2x16" Encoding Fixed(&[I32], VEC2), [] Expand(packing::unpack_half);
    UnpackSnorm2x16 "unpack_snorm_2x16" Encoding Fixed(&[I32], VEC2), [] Expand(|x| packing::unpack_norm(x, 2, true));
    UnpackUnorm2x16 "unpack_unorm_2x16" Encoding Fixed(&[I32], VEC2), [] Expand(|x| packing::unpack_norm(x, 2, false));
    UnpackSnorm4x8 "unpack_snorm_4x8" Encoding Fixed(&[I32], VEC4), [] Expand(|x| packing::unpack_norm(x, 4, true));
    UnpackUnorm4x8 "unpack_unorm_4x8" Encoding Fixed(&[I32], VEC4), [] Expand(|x| packing::unpack_norm(x, 4, false));

    // Composites.
    /// From every part, in order. A vector's parts may be shorter vectors.
    Construct "construct" Move Compose, [SPECIALIZABLE] Whole(aggregate::construct);
    /// The part at a path of indices.
    Extract "extract" Move Part, [SPECIALIZABLE] Whole(aggregate::extract);
    /// `composite, part`
    Insert "insert" Move WithPart, [SPECIALIZABLE] Whole(aggregate::insert);
    /// Two or more components of one vector, or of two that are numbered end to end.
    Swizzle "swizzle" Move Permute, [SPECIALIZABLE] Whole(aggregate::swizzle);
    /// `vector, index`
    ExtractDynamic "extract_dynamic" Move Component, [] Expand(vector::extract_dynamic);
    /// `vector, component, index`
    InsertDynamic "insert_dynamic" Move WithComponent, [] Expand(vector::insert_dynamic);
    /// `condition, then, else`. A vector condition chooses each component.
    Bcsel "bcsel" Move Select, [SPECIALIZABLE] Whole(aggregate::select);
    Any "any" Logic Fold(1, Boolean), [] Expand(|x| vector::reduce(x, Op::IOr));
    All "all" Logic Fold(1, Boolean), [] Expand(|x| vector::reduce(x, Op::IAnd));

    // Geometry and matrices.
    /// A vector or matrix, times a scalar.
    FScale "fscale" FloatArithmetic Scale, [] Expand(matrix::scale);
    /// Of vectors only; `flength` and `fdistance` take scalars too.
    FDot "fdot" Geometry Fold(2, Float), [COMMUTATIVE] ExpandFloats(|x| geometry::dot(x[0], x[1]));
    FLength "flength" Geometry Fold(1, Float), [] ExpandFloats(|x| geometry::length(x[0]));
    FDistance "fdistance" Geometry Fold(2, Float), [COMMUTATIVE] ExpandFloats(|x| geometry::length(x[0] - x[1]));
    FNormalize "fnormalize" Geometry Same(1, Float), [] ExpandFloats(geometry::normalize);
    FCross "fcross" Geometry Cross, [] ExpandFloats(geometry::cross);
    /// `normal, incident, reference`
    FFaceForward "ffaceforward" Geometry Same(3, Float), [] ExpandFloats(geometry::face_forward);
    /// `incident, normal`
    FReflect "freflect" Geometry Same(2, Float), [] ExpandFloats(geometry::reflect);
    /// `incident, normal, eta`
    FRefract "frefract" Geometry Refract, [] ExpandFloats(geometry::refract);
    /// A matrix times a matrix or a vector, or a vector times a matrix.
    MatMul "matmul" Matrix Product, [] ExpandFloats(matrix::product);
    /// `column, row`
    OuterProduct "outer_product" Matrix Outer, [] Expand(matrix::outer_product);
    Transpose "transpose" Matrix Flip, [] Expand(matrix::transpose);
    Determinant "determinant" Matrix Square { to_scalar: true }, [] ExpandFloats(matrix::determinant);
    Inverse "inverse" Matrix Square { to_scalar: false }, [] ExpandFloats(matrix::inverse);

    // Memory.
    /// A pointer to a variable whose contents become undefined each time this runs.
    Variable "variable" Memory Allocate, [];
    DerefMember "deref_member" Memory MemberPointer, [];
    /// `pointer, index`, into an array, a matrix or a vector.
    DerefIndex "deref_index" Memory ElementPointer, [];
    /// `pointer to a storage image, coordinate, sample`
    DerefTexel "deref_texel" Memory TexelPointer, [];
    /// The same pointer, for loads and stores that are made as its `Imm::Access` says.
    DerefAccess "deref_access" Memory Qualify, [];
    /// A pointer to what is at an address: an `address` in a shader, an integer in a kernel.
    DerefCast "deref_cast" Memory FromAddress, [];
    /// The inverse of `deref_cast`. In a kernel it takes a pointer to any variable.
    AddressOf "address_of" Memory ToAddress, [];
    /// Whether a kernel's address is in the space of its `Imm::Space`.
    AddressIn "address_in" Memory TestAddress, [];
    LoadDeref "load_deref" Memory Load, [READS];
    /// `pointer, value`
    StoreDeref "store_deref" Memory Store, [WRITES];
    /// The length of the run-time array that ends the block pointed to.
    ArrayLength "array_length" Memory BlockLength, [];
    /// `pointer, values...`; gives what was there before.
    Atomic "atomic" Memory Atomically, [READS WRITES];
    Barrier "barrier" Memory Synchronize, [READS WRITES];
    /// A built-in input that is a scalar or a vector and belongs to no block.
    LoadSystemValue "load_system_value" Memory SystemValue, [];

    // Images. `Imm::Image` lists the operands that follow those given here.
    /// `image, sampler`
    SampledImage "sampled_image" Image Combine, [];
    /// The image of a sampled image.
    ImageOf "image_of" Image Separate, [];
    /// `sampled image, coordinate`. The level is implicit unless a level or gradients are given.
    TexSample "tex_sample" Image Texture { sampled: true, fixed: 2 }, [] ExpandSample(sample::filter);
    /// `sampled image, coordinate`
    TexGather "tex_gather" Image Texture { sampled: true, fixed: 2 }, [] ExpandSample(sample::gather);
    /// `sampled image, coordinate`: the level that would be read, and the one computed.
    TexQueryLod "tex_query_lod" Image Texture { sampled: true, fixed: 2 }, [CONVERGENT DERIVATIVE] ExpandSample(sample::level_of_detail);
    /// `image, coordinate`, of an image that is made for sampling.
    TexFetch "tex_fetch" Image Texture { sampled: false, fixed: 2 }, [];
    /// `image, coordinate`, of a storage image or a subpass input.
    ImageLoad "image_load" Image Texture { sampled: false, fixed: 2 }, [READS];
    /// `image, coordinate, texel`
    ImageStore "image_store" Image Texture { sampled: false, fixed: 3 }, [WRITES];
    ImageSize "image_size" Image Texture { sampled: false, fixed: 1 }, [];
    ImageLevels "image_levels" Image Texture { sampled: false, fixed: 1 }, [];
    ImageSamples "image_samples" Image Texture { sampled: false, fixed: 1 }, [];

    // What sampling in software is expanded into. Each takes a sampled image first.
    /// The first of the sampler's [words](crate::Sampler::words).
    SamplerFilter "sampler_filter" Image SamplerState, [];
    /// The second of them.
    SamplerWrap "sampler_wrap" Image SamplerState, [];
    /// `sampled image, integer coordinate`: one texel, or zeros out of range. A cube's faces count as layers, and
    /// a scalar counts texels through all rows, layers and levels.
    SamplerTexel "sampler_texel" Image Tap, [];

    // Fragment and geometry shaders.
    Ddx "ddx" Derivative Same(1, Float), [CONVERGENT DERIVATIVE];
    DdxFine "ddx_fine" Derivative Same(1, Float), [CONVERGENT DERIVATIVE];
    DdxCoarse "ddx_coarse" Derivative Same(1, Float), [CONVERGENT DERIVATIVE];
    Ddy "ddy" Derivative Same(1, Float), [CONVERGENT DERIVATIVE];
    DdyFine "ddy_fine" Derivative Same(1, Float), [CONVERGENT DERIVATIVE];
    DdyCoarse "ddy_coarse" Derivative Same(1, Float), [CONVERGENT DERIVATIVE];
    Fwidth "fwidth" Derivative Same(1, Float), [CONVERGENT DERIVATIVE] Expand(|x| float::width(x, [Op::Ddx, Op::Ddy]));
    FwidthFine "fwidth_fine" Derivative Same(1, Float), [CONVERGENT DERIVATIVE] Expand(|x| float::width(x, [Op::DdxFine, Op::DdyFine]));
    FwidthCoarse "fwidth_coarse" Derivative Same(1, Float), [CONVERGENT DERIVATIVE] Expand(|x| float::width(x, [Op::DdxCoarse, Op::DdyCoarse]));
    InterpAtCentroid "interp_at_centroid" Stage Interpolate(None), [];
    InterpAtSample "interp_at_sample" Stage Interpolate(Some(I32)), [];
    InterpAtOffset "interp_at_offset" Stage Interpolate(Some(VEC2)), [];
    /// Turns the invocation into a helper, which goes on running.
    Demote "demote" Stage Action { operands: 0 }, [WRITES];
    IsHelperInvocation "is_helper_invocation" Stage Fixed(&[], BOOL), [READS];
    /// Takes a constant stream, or nothing. Reads the outputs and leaves them undefined.
    EmitVertex "emit_vertex" Stage Action { operands: 1 }, [READS WRITES];
    EndPrimitive "end_primitive" Stage Action { operands: 1 }, [WRITES];

    // Subgroups. Lanes, masks and distances are 32-bit; a cluster size is an optional last constant.
    Elect "elect" Ballot Fixed(&[], BOOL), [CONVERGENT SUBGROUP];
    VoteAll "vote_all" Ballot Fixed(&[BOOL], BOOL), [CONVERGENT SUBGROUP];
    VoteAny "vote_any" Ballot Fixed(&[BOOL], BOOL), [CONVERGENT SUBGROUP];
    VoteIEq "vote_ieq" Ballot VoteEqual(Bits), [CONVERGENT SUBGROUP];
    VoteFEq "vote_feq" Ballot VoteEqual(Float), [CONVERGENT SUBGROUP];
    Ballot "ballot" Ballot Fixed(&[BOOL], BALLOT), [CONVERGENT SUBGROUP];
    InverseBallot "inverse_ballot" Ballot Fixed(&[BALLOT], BOOL), [CONVERGENT SUBGROUP];
    BallotBitExtract "ballot_bit_extract" Ballot Fixed(&[BALLOT, I32], BOOL), [SUBGROUP];
    BallotBitCount "ballot_bit_count" Ballot Fixed(&[BALLOT], I32), [SUBGROUP];
    BallotBitCountInclusive "ballot_bit_count_inclusive" Ballot Fixed(&[BALLOT], I32), [SUBGROUP];
    BallotBitCountExclusive "ballot_bit_count_exclusive" Ballot Fixed(&[BALLOT], I32), [SUBGROUP];
    BallotFindLsb "ballot_find_lsb" Ballot Fixed(&[BALLOT], I32), [SUBGROUP];
    BallotFindMsb "ballot_find_msb" Ballot Fixed(&[BALLOT], I32), [SUBGROUP];
    /// `value, lane`, the lane being the same for all.
    Broadcast "broadcast" Shuffle Move { indexed: true, clustered: false }, [CONVERGENT SUBGROUP];
    BroadcastFirst "broadcast_first" Shuffle Move { indexed: false, clustered: false }, [CONVERGENT SUBGROUP];
    Shuffle "shuffle" Shuffle Move { indexed: true, clustered: false }, [CONVERGENT SUBGROUP];
    ShuffleXor "shuffle_xor" Shuffle Move { indexed: true, clustered: false }, [CONVERGENT SUBGROUP];
    ShuffleUp "shuffle_up" Shuffle Move { indexed: true, clustered: false }, [CONVERGENT SUBGROUP];
    ShuffleDown "shuffle_down" Shuffle Move { indexed: true, clustered: false }, [CONVERGENT SUBGROUP];
    Rotate "rotate" Shuffle Move { indexed: true, clustered: true }, [CONVERGENT SUBGROUP];
    QuadBroadcast "quad_broadcast" QuadShuffle Move { indexed: true, clustered: false }, [CONVERGENT SUBGROUP];
    QuadSwapHorizontal "quad_swap_horizontal" QuadShuffle Move { indexed: false, clustered: false }, [CONVERGENT SUBGROUP];
    QuadSwapVertical "quad_swap_vertical" QuadShuffle Move { indexed: false, clustered: false }, [CONVERGENT SUBGROUP];
    QuadSwapDiagonal "quad_swap_diagonal" QuadShuffle Move { indexed: false, clustered: false }, [CONVERGENT SUBGROUP];
    QuadVoteAll "quad_vote_all" QuadVote Fixed(&[BOOL], BOOL), [CONVERGENT SUBGROUP];
    QuadVoteAny "quad_vote_any" QuadVote Fixed(&[BOOL], BOOL), [CONVERGENT SUBGROUP];
    Reduce "reduce" Reduction Combining { clustered: true }, [CONVERGENT SUBGROUP];
    InclusiveScan "inclusive_scan" Reduction Combining { clustered: false }, [CONVERGENT SUBGROUP];
    ExclusiveScan "exclusive_scan" Reduction Combining { clustered: false }, [CONVERGENT SUBGROUP];

    // What subgroup lowering makes for particular machines. A mask has a bit for each lane.
    /// A ballot as a mask of 32-bit or 64-bit words.
    NativeBallot "native_ballot" Ballot LaneMask, [CONVERGENT SUBGROUP];
    /// The lowest active lane.
    FirstInvocation "first_invocation" Ballot Fixed(&[], I32), [CONVERGENT SUBGROUP];
    /// A `broadcast` that lowering made, which any version of SPIR-V has to be able to take.
    ReadInvocation "read_invocation" NativeShuffle Move { indexed: true, clustered: false }, [CONVERGENT SUBGROUP];
    /// `value, condition`: from the lowest lane where the condition holds.
    ReadInvocationCond "read_invocation_cond" NativeShuffle MoveIf, [CONVERGENT SUBGROUP];
    /// A `shuffle_xor` by a constant below 32.
    SwizzleAmd "swizzle_amd" NativeShuffle Move { indexed: true, clustered: false }, [CONVERGENT SUBGROUP];
    /// The bits of a one-word mask that are set, for the lanes below this one.
    MbcntAmd "mbcnt_amd" Ballot CountLanes, [SUBGROUP];

    // Calls, and the instructions that only SPIR-V knows.
    /// A pointer to a storage image may differ from its parameter in the format or the space, in which case the
    /// call has to be inlined.
    Call "call" Call Free, [READS WRITES CONVERGENT];
    Opaque "opaque" Call Free, [];

    // Constructs. Each gives as its results what a `break` that names it passes.
    /// `condition`; a region for true and one for false.
    If "if" Control Control, [CONSTRUCT];
    /// Its operands are the first turn's parameters for the body region; then comes the continue region.
    Loop "loop" Control Control, [CONSTRUCT];
    /// `selector, values...`: enters one region, with the values as its parameters.
    Switch "switch" Control Control, [CONSTRUCT];
    /// One region, which runs once.
    Block "block" Control Control, [CONSTRUCT];

    // Terminators.
    /// Leaves the target construct. This is how the arms of an `if` end, too.
    Break "break" Control Control, [TERMINATOR];
    /// From within a loop's body to its continue region.
    Continue "continue" Control Control, [TERMINATOR];
    /// From the very end of a loop's continue region to its body.
    Repeat "repeat" Control Control, [TERMINATOR];
    /// From the very end of one region of a `switch` to the next.
    Fallthrough "fallthrough" Control Control, [TERMINATOR];
    Return "return" Control Control, [TERMINATOR];
    /// Ends a fragment invocation: GLSL's `discard`.
    Terminate "terminate" Control Control, [TERMINATOR WRITES];
    /// An `opaque` instruction that ends the invocation, such as `OpIgnoreIntersectionKHR`.
    OpaqueExit "opaque_exit" Control Control, [TERMINATOR READS WRITES];
    Unreachable "unreachable" Control Control, [TERMINATOR];
}

impl Op {
    pub fn name(self) -> &'static str {
        TABLE[self as usize].name
    }

    pub fn class(self) -> OpClass {
        TABLE[self as usize].class
    }

    /// Prefer [`InstData::traits`](crate::InstData::traits), which sees the immediate too.
    pub fn traits(self) -> Traits {
        TABLE[self as usize].traits
    }

    pub(crate) fn traits_with(self, imm: &Imm) -> Traits {
        let explicit_level = ImageOperands::LOD | ImageOperands::GRADIENTS;
        self.traits()
            | match imm {
                Imm::Opaque(opaque) => opaque.traits,
                Imm::Barrier { execution: Some(_), .. } => Traits::CONVERGENT,
                Imm::SystemValue(BuiltIn::HelperInvocation | BuiltIn::RayTmaxKHR) => Traits::READS,
                Imm::Image(operands) if self == Op::TexSample && !operands.intersects(explicit_level) => {
                    Traits::CONVERGENT | Traits::DERIVATIVE
                }
                _ => Traits::empty(),
            }
    }

    pub(crate) fn shape(self) -> Shape {
        TABLE[self as usize].shape
    }

    pub(crate) fn eval(self) -> Eval {
        TABLE[self as usize].eval
    }

    pub fn is_construct(self) -> bool {
        self.traits().contains(Traits::CONSTRUCT)
    }

    pub fn is_terminator(self) -> bool {
        self.traits().contains(Traits::TERMINATOR)
    }

    /// Whether its operands alone decide its result, so that [`evaluate`](crate::evaluate) knows it.
    pub fn is_evaluable(self) -> bool {
        !matches!(self.eval(), Eval::Never | Eval::ExpandSample(_))
            && !self.traits().contains(Traits::DERIVATIVE)
    }

    /// Whether a formula over other opcodes defines it.
    pub fn is_composite(self) -> bool {
        matches!(
            self.eval(),
            Eval::Expand(_) | Eval::ExpandFloats(_) | Eval::ExpandSigned(_) | Eval::ExpandSample(_)
        )
    }

    /// Whether each component of its result comes from that component of each operand alone.
    pub fn works_by_component(self) -> bool {
        use OpClass::*;
        matches!(self.class(), FloatArithmetic | Elementary | Exponent | FloatComparison | Conversion)
            || matches!(self.class(), IntegerArithmetic | IntegerRange | BitField | IntegerComparison)
            || self.evaluates_by_component()
    }

    /// Whether it only takes composites apart, puts them together or chooses among values.
    pub fn only_moves(self) -> bool {
        self.class() == OpClass::Move
    }

    pub fn is_specializable(self) -> bool {
        self.traits().contains(Traits::SPECIALIZABLE)
    }

    /// Whether it derives a pointer from its first operand.
    pub fn is_deref(self) -> bool {
        matches!(self, Op::DerefMember | Op::DerefIndex | Op::DerefTexel | Op::DerefAccess)
    }
}
