//! The instructions that are used, by Intel's names for them.

use cranelift_codegen::ir::{Type, types};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Legacy,
    /// A legacy one on the low bytes of registers.
    Bytes,
    /// With a VEX prefix, on 128 bits or on scalars.
    Xmm,
    Ymm,
}

#[derive(Clone, Copy)]
pub(super) struct Opcode {
    pub form: Form,
    /// 0 for none.
    pub prefix: u8,
    /// 0 for none, and then `0f`, `0f 38` and `0f 3a`.
    pub map: u8,
    pub byte: u8,
    /// The bit W.
    pub has_64_bits: bool,
}

const fn legacy(prefix: u8, map: u8, byte: u8) -> Opcode {
    Opcode { form: Form::Legacy, prefix, map, byte, has_64_bits: false }
}

const fn ymm(prefix: u8, map: u8, byte: u8) -> Opcode {
    Opcode { form: Form::Ymm, ..legacy(prefix, map, byte) }
}

impl Opcode {
    pub(super) const fn xmm(self) -> Opcode {
        Opcode { form: Form::Xmm, ..self }
    }

    pub(super) const fn on_bytes(self) -> Opcode {
        Opcode { form: Form::Bytes, ..self }
    }

    pub(super) const fn quad(self) -> Opcode {
        Opcode { has_64_bits: true, ..self }
    }

    /// One of the next in the table, as for another condition.
    pub(super) const fn plus(self, offset: u8) -> Opcode {
        Opcode { byte: self.byte + offset, ..self }
    }

    /// Where only the bit W tells 32 bits from 64.
    pub(super) fn sized(self, ty: Type) -> Opcode {
        Opcode { has_64_bits: ty.lane_bits() == 64, ..self }
    }

    /// Of one that writes an integer to memory, which has a form for each width.
    pub(super) fn storing(self, ty: Type) -> Opcode {
        match ty.bits() {
            8 => Opcode { byte: self.byte - 1, ..self.on_bytes() },
            16 => Opcode { prefix: 0x66, ..self },
            _ => self.sized(ty),
        }
    }

    /// Of one on packed singles, which has forms for doubles and for scalars.
    pub(super) fn on_floats(self, ty: Type) -> Opcode {
        match ty {
            types::F32 => Opcode { prefix: 0xf3, ..self.xmm() },
            types::F64 => Opcode { prefix: 0xf2, ..self.xmm() },
            _ if ty.lane_bits() == 64 => Opcode { prefix: 0x66, ..self },
            _ => self,
        }
    }

    /// Of `vmovups`, to move just the bytes of a type.
    pub(super) fn moving(self, ty: Type) -> Opcode {
        match ty.bits() {
            256 => self,
            128 => self.xmm(),
            _ => self.on_floats(ty),
        }
    }
}

/// The codes of conditions. Changing the lowest bit gives the opposite.
pub(super) mod condition {
    pub(crate) const BELOW: u8 = 2;
    pub(crate) const EQUAL: u8 = 4;
    pub(crate) const NOT_EQUAL: u8 = 5;
    pub(crate) const ABOVE: u8 = 7;
    pub(crate) const LESS: u8 = 12;
    pub(crate) const GREATER: u8 = 15;
}

/// An opcode that several instructions share, with the number that stands in place of a register.
pub(super) type Grouped = (Opcode, u8);

pub(super) const ADD: Opcode = legacy(0, 0, 0x03);
pub(super) const OR: Opcode = legacy(0, 0, 0x0b);
pub(super) const AND: Opcode = legacy(0, 0, 0x23);
pub(super) const SUB: Opcode = legacy(0, 0, 0x2b);
pub(super) const XOR: Opcode = legacy(0, 0, 0x33);
pub(super) const CMP: Opcode = legacy(0, 0, 0x3b);
/// Any of those, with an immediate of 32 bits. Two further on, it has 8.
pub(super) const WITH_IMMEDIATE: Opcode = legacy(0, 0, 0x81);
pub(super) const MOVSXD: Opcode = legacy(0, 0, 0x63).quad();
pub(super) const IMUL_IMMEDIATE: Opcode = legacy(0, 0, 0x69);
pub(super) const TEST: Opcode = legacy(0, 0, 0x85);
pub(super) const XCHG: Opcode = legacy(0, 0, 0x87);
pub(super) const MOV_TO_MEMORY: Opcode = legacy(0, 0, 0x89);
pub(super) const MOV: Opcode = legacy(0, 0, 0x8b);
pub(super) const LEA: Opcode = legacy(0, 0, 0x8d);
pub(super) const SHL: Grouped = (legacy(0, 0, 0xc1), 4);
pub(super) const SHR: Grouped = (legacy(0, 0, 0xc1), 5);
pub(super) const SAR: Grouped = (legacy(0, 0, 0xc1), 7);
pub(super) const NOT: Grouped = (legacy(0, 0, 0xf7), 2);
pub(super) const NEG: Grouped = (legacy(0, 0, 0xf7), 3);
pub(super) const MUL_WIDE: Grouped = (legacy(0, 0, 0xf7), 4);
pub(super) const IMUL_WIDE: Grouped = (legacy(0, 0, 0xf7), 5);
pub(super) const DIV: Grouped = (legacy(0, 0, 0xf7), 6);
pub(super) const CALL: Grouped = (legacy(0, 0, 0xff), 2);
pub(super) const JMP: Grouped = (legacy(0, 0, 0xff), 4);
pub(super) const CMOV: Opcode = legacy(0, 1, 0x40);
pub(super) const SET: Opcode = legacy(0, 1, 0x90).on_bytes();
pub(super) const IMUL: Opcode = legacy(0, 1, 0xaf);
pub(super) const CMPXCHG: Opcode = legacy(0, 1, 0xb1);
pub(super) const MOVZX_8: Opcode = legacy(0, 1, 0xb6).on_bytes();
pub(super) const MOVZX_16: Opcode = legacy(0, 1, 0xb7);
pub(super) const XADD: Opcode = legacy(0, 1, 0xc1);
pub(super) const POPCNT: Opcode = legacy(0xf3, 1, 0xb8);
pub(super) const TZCNT: Opcode = legacy(0xf3, 1, 0xbc);
pub(super) const LZCNT: Opcode = legacy(0xf3, 1, 0xbd);
pub(super) const SHLX: Opcode = ymm(0x66, 2, 0xf7).xmm();
pub(super) const SHRX: Opcode = ymm(0xf2, 2, 0xf7).xmm();
pub(super) const SARX: Opcode = ymm(0xf3, 2, 0xf7).xmm();

pub(super) const LOCK: &[u8] = &[0xf0];
pub(super) const MFENCE: &[u8] = &[0x0f, 0xae, 0xf0];
pub(super) const UD2: &[u8] = &[0x0f, 0x0b];
pub(super) const VZEROUPPER: &[u8] = &[0xc5, 0xf8, 0x77];

pub(super) const VMOVUPS: Opcode = ymm(0, 1, 0x10);
pub(super) const VMOVUPS_TO_MEMORY: Opcode = ymm(0, 1, 0x11);
pub(super) const VUNPCKLPS: Opcode = ymm(0, 1, 0x14);
pub(super) const VUNPCKHPS: Opcode = ymm(0, 1, 0x15);
pub(super) const VCVTSI2SS: Opcode = ymm(0, 1, 0x2a);
pub(super) const VCVTTSD2SI: Opcode = ymm(0xf2, 1, 0x2c).xmm().quad();
pub(super) const VMOVMSKPS: Opcode = ymm(0, 1, 0x50);
pub(super) const VSQRTPS: Opcode = ymm(0, 1, 0x51);
pub(super) const VADDPS: Opcode = ymm(0, 1, 0x58);
pub(super) const VMULPS: Opcode = ymm(0, 1, 0x59);
/// Its form for doubles converts the other way.
pub(super) const VCVTPS2PD: Opcode = ymm(0, 1, 0x5a);
pub(super) const VCVTDQ2PS: Opcode = ymm(0, 1, 0x5b);
pub(super) const VCVTTPS2DQ: Opcode = ymm(0xf3, 1, 0x5b);
pub(super) const VSUBPS: Opcode = ymm(0, 1, 0x5c);
pub(super) const VMINPS: Opcode = ymm(0, 1, 0x5d);
pub(super) const VDIVPS: Opcode = ymm(0, 1, 0x5e);
pub(super) const VMAXPS: Opcode = ymm(0, 1, 0x5f);
pub(super) const VCMPPS: Opcode = ymm(0, 1, 0xc2);
pub(super) const VSHUFPS: Opcode = ymm(0, 1, 0xc6);
/// The next three are for doubles, for one single and for one double.
pub(super) const VROUNDPS: Opcode = ymm(0x66, 3, 0x08);
/// After each of these comes its form for scalars. Two on it subtracts, and four on it negates the product.
pub(super) const VFMADD132PS: Opcode = ymm(0x66, 2, 0x98);
pub(super) const VFMADD213PS: Opcode = ymm(0x66, 2, 0xa8);
pub(super) const VFMADD231PS: Opcode = ymm(0x66, 2, 0xb8);

pub(super) const VPCMPGTD: Opcode = ymm(0x66, 1, 0x66);
pub(super) const VMOVD: Opcode = ymm(0x66, 1, 0x6e).xmm();
pub(super) const VPSHUFD: Opcode = ymm(0x66, 1, 0x70);
/// With an immediate count. The next is for 64 bits.
pub(super) const VPSRLD: Grouped = (ymm(0x66, 1, 0x72), 2);
pub(super) const VPSRAD: Grouped = (ymm(0x66, 1, 0x72), 4);
pub(super) const VPSLLD: Grouped = (ymm(0x66, 1, 0x72), 6);
pub(super) const VPCMPEQD: Opcode = ymm(0x66, 1, 0x76);
pub(super) const VMOVD_TO_INTEGER: Opcode = ymm(0x66, 1, 0x7e).xmm();
pub(super) const VPADDQ: Opcode = ymm(0x66, 1, 0xd4);
pub(super) const VPAND: Opcode = ymm(0x66, 1, 0xdb);
pub(super) const VPANDN: Opcode = ymm(0x66, 1, 0xdf);
pub(super) const VPOR: Opcode = ymm(0x66, 1, 0xeb);
pub(super) const VPXOR: Opcode = ymm(0x66, 1, 0xef);
pub(super) const VPMULUDQ: Opcode = ymm(0x66, 1, 0xf4);
pub(super) const VPSUBD: Opcode = ymm(0x66, 1, 0xfa);
pub(super) const VPSUBQ: Opcode = ymm(0x66, 1, 0xfb);
pub(super) const VPADDD: Opcode = ymm(0x66, 1, 0xfe);
pub(super) const VPABSD: Opcode = ymm(0x66, 2, 0x1e);
pub(super) const VPMOVSXDQ: Opcode = ymm(0x66, 2, 0x25);
pub(super) const VPCMPEQQ: Opcode = ymm(0x66, 2, 0x29);
pub(super) const VPMOVZXDQ: Opcode = ymm(0x66, 2, 0x35);
pub(super) const VPERMD: Opcode = ymm(0x66, 2, 0x36);
pub(super) const VPCMPGTQ: Opcode = ymm(0x66, 2, 0x37);
pub(super) const VPMINSD: Opcode = ymm(0x66, 2, 0x39);
pub(super) const VPMINUD: Opcode = ymm(0x66, 2, 0x3b);
pub(super) const VPMAXSD: Opcode = ymm(0x66, 2, 0x3d);
pub(super) const VPMAXUD: Opcode = ymm(0x66, 2, 0x3f);
pub(super) const VPMULLD: Opcode = ymm(0x66, 2, 0x40);
pub(super) const VPSRLVD: Opcode = ymm(0x66, 2, 0x45);
pub(super) const VPSRAVD: Opcode = ymm(0x66, 2, 0x46);
pub(super) const VPSLLVD: Opcode = ymm(0x66, 2, 0x47);
/// The next is for 64 bits.
pub(super) const VPBROADCASTD: Opcode = ymm(0x66, 2, 0x58);
pub(super) const VPGATHERDD: Opcode = ymm(0x66, 2, 0x90);
pub(super) const VPERMQ: Opcode = ymm(0x66, 3, 0x00).quad();
pub(super) const VPBLENDD: Opcode = ymm(0x66, 3, 0x02);
pub(super) const VPEXTRD: Opcode = ymm(0x66, 3, 0x16).xmm();
pub(super) const VINSERTPS: Opcode = ymm(0x66, 3, 0x21).xmm();
pub(super) const VPINSRD: Opcode = ymm(0x66, 3, 0x22).xmm();
pub(super) const VINSERTI128: Opcode = ymm(0x66, 3, 0x38);
pub(super) const VPERM2I128: Opcode = ymm(0x66, 3, 0x46);
pub(super) const VBLENDVPS: Opcode = ymm(0x66, 3, 0x4a);
