//! The built-in functions on `bfloat16_t` and on the floats of 8 bits and fewer.

use lanescope_ir::{Minifloat, Scalar};

use super::signature::{Family, function_table};
use crate::emit::builtins::Lowering::{Bitcast, Spirv};
use crate::emit::spirv::newer;
use crate::extension::Extension::*;
use crate::gate::{Gate, with};

pub(super) const fn gate(format: Minifloat) -> Gate {
    with(match format {
        Minifloat::Bf16 => &[EXT_bfloat16],
        Minifloat::E5M2 => &[EXT_float_e5m2],
        Minifloat::E4M3 => &[EXT_float_e4m3],
        Minifloat::E3M2 => &[EXT_float_e3m2],
        Minifloat::E2M3 => &[EXT_float_e2m3],
        Minifloat::E2M1 => &[EXT_float_e2m1],
        Minifloat::Ue8m0 => &[EXT_float_ue8m0],
        Minifloat::MxInt8 => &[EXT_float_mxint8],
    })
}

macro_rules! formats {
    ($($family:ident $gate:ident $format:ident;)*) => {$(
        pub(super) const $family: Family = Family::of(Minifloat::$format.name(), |scalar| scalar == Scalar::minifloat(Minifloat::$format));
        pub(super) const $gate: Gate = gate(Minifloat::$format);
    )*};
}

formats! {
    BF16 HAS_BF16 Bf16;
    E5M2 HAS_E5M2 E5M2;
    E4M3 HAS_E4M3 E4M3;
    UE8M0 HAS_UE8M0 Ue8m0;
    MXINT8 HAS_MXINT8 MxInt8;
}

const BYTES: Family = Family::of("uint8_t", |scalar| scalar == Scalar::int(8));
const SIGNED_BYTES: Family = Family::of("int8_t", |scalar| scalar == Scalar::signed(8));
const SHORTS: Family = Family::of("uint16_t", |scalar| scalar == Scalar::int(16));
const SIGNED_SHORTS: Family = Family::of("int16_t", |scalar| scalar == Scalar::signed(16));

/// `OpBitcastExtractEXT` and its capability.
const EXTRACT: crate::emit::builtins::Lowering = Spirv(newer(4195, 4232, "SPV_EXT_ocp_microscaling_types"));

function_table! {
    "bfloat16BitsToIntEXT" "The same bits, as a signed integer." { I16(T) for BF16, if HAS_BF16 => Bitcast; }
    "bfloat16BitsToUintEXT" "The same bits, as an unsigned integer." { U16(T) for BF16, if HAS_BF16 => Bitcast; }
    "intBitsToBFloat16EXT" "The same bits, as a `bfloat16_t`." { BF16(T) for SIGNED_SHORTS, if HAS_BF16 => Bitcast; }
    "uintBitsToBFloat16EXT" "The same bits, as a `bfloat16_t`." { BF16(T) for SHORTS, if HAS_BF16 => Bitcast; }
    "floate5m2BitsToIntEXT" "The same bits, as a signed integer." { I8(T) for E5M2, if HAS_E5M2 => Bitcast; }
    "floate5m2BitsToUintEXT" "The same bits, as an unsigned integer." { U8(T) for E5M2, if HAS_E5M2 => Bitcast; }
    "intBitsToFloate5m2EXT" "The same bits, as a `floate5m2_t`." { E5M2(T) for SIGNED_BYTES, if HAS_E5M2 => Bitcast; }
    "uintBitsToFloate5m2EXT" "The same bits, as a `floate5m2_t`." { E5M2(T) for BYTES, if HAS_E5M2 => Bitcast; }
    "floate4m3BitsToIntEXT" "The same bits, as a signed integer." { I8(T) for E4M3, if HAS_E4M3 => Bitcast; }
    "floate4m3BitsToUintEXT" "The same bits, as an unsigned integer." { U8(T) for E4M3, if HAS_E4M3 => Bitcast; }
    "intBitsToFloate4m3EXT" "The same bits, as a `floate4m3_t`." { E4M3(T) for SIGNED_BYTES, if HAS_E4M3 => Bitcast; }
    "uintBitsToFloate4m3EXT" "The same bits, as a `floate4m3_t`." { E4M3(T) for BYTES, if HAS_E4M3 => Bitcast; }

    "floatue8m0BitsToIntEXT" "The same bits, as a signed integer." { I8(T) for UE8M0, if HAS_UE8M0 => Bitcast; }
    "floatue8m0BitsToUintEXT" "The same bits, as an unsigned integer." { U8(T) for UE8M0, if HAS_UE8M0 => Bitcast; }
    "intBitsToFloatue8m0EXT" "The same bits, as a `floatue8m0_t`." { UE8M0(T) for SIGNED_BYTES, if HAS_UE8M0 => Bitcast; }
    "uintBitsToFloatue8m0EXT" "The same bits, as a `floatue8m0_t`." { UE8M0(T) for BYTES, if HAS_UE8M0 => Bitcast; }
    "floatmxint8BitsToIntEXT" "The same bits, as a signed integer." { I8(T) for MXINT8, if HAS_MXINT8 => Bitcast; }
    "floatmxint8BitsToUintEXT" "The same bits, as an unsigned integer." { U8(T) for MXINT8, if HAS_MXINT8 => Bitcast; }
    "intBitsToFloatmxint8EXT" "The same bits, as a `floatmxint8_t`." { MXINT8(T) for SIGNED_BYTES, if HAS_MXINT8 => Bitcast; }
    "uintBitsToFloatmxint8EXT" "The same bits, as a `floatmxint8_t`." { MXINT8(T) for BYTES, if HAS_MXINT8 => Bitcast; }
    "bitcastExtractfe3m2EXT" "The 6-bit float that starts at this bit of a byte." { E3M2(T, UINT) for BYTES, if gate(Minifloat::E3M2) => EXTRACT; }
    "bitcastExtractfe2m3EXT" "The 6-bit float that starts at this bit of a byte." { E2M3(T, UINT) for BYTES, if gate(Minifloat::E2M3) => EXTRACT; }
    "bitcastExtractfe2m1EXT" "The 4-bit float that starts at this bit of a byte." { E2M1(T, UINT) for BYTES, if gate(Minifloat::E2M1) => EXTRACT; }
    "packFloat2xfe2m1EXT" "Joins two 4-bit floats, lowest first." { "uint8_t"("fe2m1vec2") if gate(Minifloat::E2M1) => Bitcast; }
    "packFloat4xfe2m1EXT" "Joins four 4-bit floats, lowest first." { UINT16("fe2m1vec4") if gate(Minifloat::E2M1) => Bitcast; }
    "unpackFloat2xfe2m1EXT" "The two 4-bit floats in a byte." { "fe2m1vec2"("uint8_t") if gate(Minifloat::E2M1) => Bitcast; }
    "unpackFloat4xfe2m1EXT" "The four 4-bit floats in 16 bits." { "fe2m1vec4"(UINT16) if gate(Minifloat::E2M1) => Bitcast; }
    "packFloat8xfe2m1EXT" "Joins 8 floats of 4 bits, lowest first." { "uint"("vector<floate2m1_t, 8>") if gate(Minifloat::E2M1) => Bitcast; }
    "unpackFloat8xfe2m1EXT" "Undoes `packFloat8xfe2m1EXT`." { "vector<floate2m1_t, 8>"("uint") if gate(Minifloat::E2M1) => Bitcast; }
    "packFloat16xfe2m1EXT" "Joins 16 floats of 4 bits, lowest first." { "uvec2"("vector<floate2m1_t, 16>") if gate(Minifloat::E2M1) => Bitcast; }
    "unpackFloat16xfe2m1EXT" "Undoes `packFloat16xfe2m1EXT`." { "vector<floate2m1_t, 16>"("uvec2") if gate(Minifloat::E2M1) => Bitcast; }
    "packFloat4xfe2m3EXT" "Joins 4 floats of 6 bits, lowest first." { "u8vec3"("fe2m3vec4") if gate(Minifloat::E2M3) => Bitcast; }
    "unpackFloat4xfe2m3EXT" "Undoes `packFloat4xfe2m3EXT`." { "fe2m3vec4"("u8vec3") if gate(Minifloat::E2M3) => Bitcast; }
    "packFloat8xfe2m3EXT" "Joins 8 floats of 6 bits, lowest first." { "u16vec3"("vector<floate2m3_t, 8>") if gate(Minifloat::E2M3) => Bitcast; }
    "unpackFloat8xfe2m3EXT" "Undoes `packFloat8xfe2m3EXT`." { "vector<floate2m3_t, 8>"("u16vec3") if gate(Minifloat::E2M3) => Bitcast; }
    "packFloat16xfe2m3EXT" "Joins 16 floats of 6 bits, lowest first." { "uvec3"("vector<floate2m3_t, 16>") if gate(Minifloat::E2M3) => Bitcast; }
    "unpackFloat16xfe2m3EXT" "Undoes `packFloat16xfe2m3EXT`." { "vector<floate2m3_t, 16>"("uvec3") if gate(Minifloat::E2M3) => Bitcast; }
    "packFloat4xfe3m2EXT" "Joins 4 floats of 6 bits, lowest first." { "u8vec3"("fe3m2vec4") if gate(Minifloat::E3M2) => Bitcast; }
    "unpackFloat4xfe3m2EXT" "Undoes `packFloat4xfe3m2EXT`." { "fe3m2vec4"("u8vec3") if gate(Minifloat::E3M2) => Bitcast; }
    "packFloat8xfe3m2EXT" "Joins 8 floats of 6 bits, lowest first." { "u16vec3"("vector<floate3m2_t, 8>") if gate(Minifloat::E3M2) => Bitcast; }
    "unpackFloat8xfe3m2EXT" "Undoes `packFloat8xfe3m2EXT`." { "vector<floate3m2_t, 8>"("u16vec3") if gate(Minifloat::E3M2) => Bitcast; }
    "packFloat16xfe3m2EXT" "Joins 16 floats of 6 bits, lowest first." { "uvec3"("vector<floate3m2_t, 16>") if gate(Minifloat::E3M2) => Bitcast; }
    "unpackFloat16xfe3m2EXT" "Undoes `packFloat16xfe3m2EXT`." { "vector<floate3m2_t, 16>"("uvec3") if gate(Minifloat::E3M2) => Bitcast; }
}
