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

    "bitcastExtractfe3m2EXT" "The 6-bit float that starts at this bit of a byte." { E3M2(T, UINT) for BYTES, if gate(Minifloat::E3M2) => EXTRACT; }
    "bitcastExtractfe2m3EXT" "The 6-bit float that starts at this bit of a byte." { E2M3(T, UINT) for BYTES, if gate(Minifloat::E2M3) => EXTRACT; }
    "bitcastExtractfe2m1EXT" "The 4-bit float that starts at this bit of a byte." { E2M1(T, UINT) for BYTES, if gate(Minifloat::E2M1) => EXTRACT; }
    "packFloat2xfe2m1EXT" "Joins two 4-bit floats, lowest first." { "uint8_t"("fe2m1vec2") if gate(Minifloat::E2M1) => Bitcast; }
    "packFloat4xfe2m1EXT" "Joins four 4-bit floats, lowest first." { UINT16("fe2m1vec4") if gate(Minifloat::E2M1) => Bitcast; }
    "unpackFloat2xfe2m1EXT" "The two 4-bit floats in a byte." { "fe2m1vec2"("uint8_t") if gate(Minifloat::E2M1) => Bitcast; }
    "unpackFloat4xfe2m1EXT" "The four 4-bit floats in 16 bits." { "fe2m1vec4"(UINT16) if gate(Minifloat::E2M1) => Bitcast; }
}
