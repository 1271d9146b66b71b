//! The floats of machine learning, which are narrower or coarser than IEEE 754's.
//!
//! They are stored, moved and converted, and nothing else computes with them: `recode` is the one
//! opcode that reads their value.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Minifloat {
    /// The upper half of an `f32`.
    Bf16,
    E5M2,
    /// It has no infinity, and one NaN of each sign.
    E4M3,
    /// This and the next two have only finite values.
    E3M2,
    E2M3,
    E2M1,
    /// A power of two that scales a block of others. It has no sign and no zero, and all ones are NaN.
    Ue8m0,
    /// A signed byte that counts sixty-fourths.
    MxInt8,
}

impl Minifloat {
    pub const ALL: [Minifloat; 8] = [
        Minifloat::Bf16,
        Minifloat::E5M2,
        Minifloat::E4M3,
        Minifloat::E3M2,
        Minifloat::E2M3,
        Minifloat::E2M1,
        Minifloat::Ue8m0,
        Minifloat::MxInt8,
    ];

    /// Its name, and the widths of its exponent and its fraction.
    const fn row(self) -> (&'static str, u8, u8) {
        match self {
            Minifloat::Bf16 => ("bf16", 8, 7),
            Minifloat::E5M2 => ("e5m2", 5, 2),
            Minifloat::E4M3 => ("e4m3", 4, 3),
            Minifloat::E3M2 => ("e3m2", 3, 2),
            Minifloat::E2M3 => ("e2m3", 2, 3),
            Minifloat::E2M1 => ("e2m1", 2, 1),
            Minifloat::Ue8m0 => ("ue8m0", 8, 0),
            Minifloat::MxInt8 => ("mxint8", 0, 7),
        }
    }

    pub const fn name(self) -> &'static str {
        self.row().0
    }

    pub const fn bits(self) -> u8 {
        !matches!(self, Minifloat::Ue8m0) as u8 + self.row().1 + self.row().2
    }

    /// Whether it is one of the microscaling formats, which a device converts from and never to.
    pub fn is_microscaling(self) -> bool {
        self >= Minifloat::E3M2
    }

    fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The power of two of the smallest normal number.
    fn least_exponent(self) -> i32 {
        2 - (1 << (self.row().1 - 1))
    }

    /// The bits of the largest finite number.
    fn largest(self) -> u64 {
        match self {
            Minifloat::Bf16 | Minifloat::E5M2 => self.sign_bit() - (1 << self.row().2) - 1,
            Minifloat::E4M3 => self.sign_bit() - 2,
            Minifloat::Ue8m0 => 0xfe,
            _ => self.sign_bit() - 1,
        }
    }

    /// The largest finite number.
    pub fn max_value(self) -> f64 {
        self.decode(self.largest())
    }

    pub(crate) fn decode(self, word: u64) -> f64 {
        match (self, word as u8) {
            (Minifloat::Ue8m0, 0xff) => return f64::NAN,
            (Minifloat::Ue8m0, power) => return libm::ldexp(1.0, i32::from(power) - 127),
            (Minifloat::MxInt8, byte) => return f64::from(byte.cast_signed()) / 64.0,
            _ => {}
        }
        let (magnitude, width) = (word & (self.sign_bit() - 1), self.row().2);
        let steps = (magnitude >> width).saturating_sub(1);
        let value = match magnitude.saturating_sub(self.largest()) {
            0 => {
                let significand = magnitude - (steps << width);
                libm::ldexp(significand as f64, self.least_exponent() + steps as i32 - i32::from(width))
            }
            1 if self != Minifloat::E4M3 => f64::INFINITY,
            _ => f64::NAN,
        };
        if word & self.sign_bit() == 0 { value } else { -value }
    }

    /// Rounds to the nearest, and a tie to even. What is too large becomes infinity, or failing that
    /// NaN, or failing that the largest number. A scale is rounded down.
    pub(crate) fn encode(self, value: f64) -> u64 {
        match self {
            Minifloat::Ue8m0 if value <= 0.0 => return 0,
            Minifloat::Ue8m0 => return u64::from((value as f32).abs().to_bits() >> 23),
            Minifloat::MxInt8 => {
                return ((value * 64.0).round_ties_even().clamp(-127.0, 127.0) as i8).cast_unsigned().into();
            }
            _ => {}
        }
        let (all_ones, width) = (self.sign_bit() - 1, self.row().2);
        if value.is_nan() {
            return all_ones;
        }
        let exponent = libm::ilogb(value).clamp(self.least_exponent(), 256);
        let significand = libm::ldexp(value.abs(), i32::from(width) - exponent).round_ties_even() as u64;
        let magnitude = significand.saturating_add(((exponent - self.least_exponent()) as u64) << width);
        magnitude.min(self.largest() + 1).min(all_ones)
            | if value.is_sign_negative() { self.sign_bit() } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::Minifloat::{self, *};

    #[test]
    fn every_number_keeps_its_bits() {
        for format in Minifloat::ALL {
            for word in (0..1 << format.bits()).filter(|&word| !format.decode(word).is_nan()) {
                // No conversion gives -2, so that the range is symmetric.
                let expected = if (format, word) == (MxInt8, 0x80) { 0x81 } else { word };
                assert_eq!(format.encode(format.decode(word)), expected, "{format:?}");
            }
        }
    }

    #[test]
    fn the_ranges_are_those_of_the_specifications() {
        let ranges =
            [(E5M2, -16, 57344.0), (E4M3, -9, 448.0), (E3M2, -4, 28.0), (E2M3, -3, 7.5), (E2M1, -1, 6.0)];
        for (format, least, largest) in ranges {
            assert_eq!((format.decode(1), format.decode(format.largest())), (2f64.powi(least), largest));
        }
        assert_eq!(E5M2.decode(E5M2.encode(-1e9)), f64::NEG_INFINITY);
        assert!(E4M3.decode(E4M3.encode(1e9)).is_nan());
        assert_eq!(E2M1.decode(E2M1.encode(1e9)), 6.0);
    }

    #[test]
    fn bfloat16_rounds_as_the_half_crate_does() {
        for bits in (0..0x7f80_0000_u32).step_by(0x4000) {
            let value = f32::from_bits(bits);
            assert_eq!(Bf16.encode(value.into()), u64::from(half::bf16::from_f32(value).to_bits()));
        }
    }
}
