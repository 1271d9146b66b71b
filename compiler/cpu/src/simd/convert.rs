//! Conversions between scalar types.

use cranelift_codegen::ir::{self, types};
use lanescope_ir::{Op, Scalar};

use super::Val;
use super::value::scalar_type;

/// A double from 2^52 to 2^53 has an integer in its low bits, and from this one it may be negative.
const INTEGER_BIAS: f64 = (3u64 << 51) as f64;

impl<'g> Val<'g> {
    pub(crate) fn convert(self, op: Op, to: Scalar) -> Val<'g> {
        let (from, to) = (self.ty(), to.signless());
        if from == to {
            return self;
        }
        if let Some(known) = self.gang.folded(op, &[self], to) {
            return known;
        }
        match op {
            Op::F2F => self.float_to_float(to),
            Op::F2I | Op::F2U => self.float_to_integer(op, to),
            Op::I2F | Op::U2F => self.integer_to_float(op, to),
            Op::I2I => self.resize(true, to),
            _ => self.resize(false, to).at_most(self.bound()),
        }
    }

    /// Zero-extends or cuts an integer.
    pub(crate) fn to(self, ty: Scalar) -> Val<'g> {
        self.convert(Op::U2U, ty)
    }

    fn resize(self, is_signed: bool, to: Scalar) -> Val<'g> {
        let g = self.gang;
        match (self.ty().bits, to.bits) {
            (from @ (8 | 16), _) if is_signed => {
                let unused = 32 - i64::from(from);
                (self.cast(Scalar::I32) << unused).with(Op::IShr, unused).convert(Op::I2I, to)
            }
            (8 | 16, _) => self.cast(Scalar::I32).to(to),
            (_, 8 | 16) => (self.to(Scalar::I32) & to.mask() as i64).cast(to),
            (64, _) => match self.as_affine() {
                Some((_, None)) => g.uniform(to, emit!(g, ireduce(types::I32, self.scalar()))),
                Some((base, Some(steps))) => base.to(to).plus_pattern(|lane| steps[lane]),
                None => g.varying(to, g.low_halves(&self.chunks())),
            },
            _ if !self.is_uniform() => g.varying(to, g.widened(&self.chunks(), is_signed)),
            _ if is_signed => g.uniform(to, emit!(g, sextend(types::I64, self.scalar()))),
            _ => g.uniform(to, emit!(g, uextend(types::I64, self.scalar()))),
        }
    }

    fn float_to_float(self, to: Scalar) -> Val<'g> {
        let g = self.gang;
        match (self.ty().bits, to.bits) {
            (16, _) => self.half_to_float().convert(Op::F2F, to),
            (32, 16) => self.float_to_half(),
            (_, 16) => {
                // Rounding to odd first keeps the second rounding from going the wrong way.
                let near = self.convert(Op::F2F, Scalar::F32);
                let (back, one) = (near.convert(Op::F2F, Scalar::F64), g.i32(1));
                let short = near.to_bits() - one.when(back.apply(Op::FAbs).above(self.apply(Op::FAbs)), 0);
                (short | one.when(back.differs(self), 0)).cast(Scalar::F32).float_to_half()
            }
            (32, _) if self.is_uniform() => g.uniform(to, emit!(g, fpromote(types::F64, self.scalar()))),
            _ if self.is_uniform() => g.uniform(to, emit!(g, fdemote(types::F32, self.scalar()))),
            (32, _) => {
                let halves =
                    self.chunks().into_iter().flat_map(|chunk| [chunk, g.high_half(self.ty(), chunk)]);
                g.varying(to, halves.map(|low| g.retyped(to, emit!(g, fvpromote_low(low)))))
            }
            _ => {
                let half = g.words_per_chunk() / 2;
                let join = |pair: &[ir::Value; 2]| {
                    let halves = pair.map(|chunk| g.retyped(to, emit!(g, fvdemote(chunk))));
                    g.shuffle(to, halves, |word| word + word / half * half)
                };
                g.varying(to, self.chunks().as_chunks().0.iter().map(join))
            }
        }
    }

    fn half_to_float(self) -> Val<'g> {
        let bits = self.cast(Scalar::I32);
        let magnitude = (bits & 0x7fff) << 13;
        let finite = (magnitude.cast(Scalar::F32) * 2f64.powi(112)).to_bits();
        let magnitude = finite.when(magnitude.with(Op::ILt, 0x0f80_0000), magnitude | 0x7f80_0000);
        (magnitude | ((bits & 0x8000) << 16)).cast(Scalar::F32)
    }

    fn float_to_half(self) -> Val<'g> {
        let magnitude = self.to_bits() & 0x7fff_ffff;
        let is_below = |bound: i64| magnitude.with(Op::ILt, bound);
        // Adding a half leaves the last place at 2^-24, and rounds to it.
        let subnormal = (magnitude.cast(Scalar::F32) + 0.5).to_bits() - 0x3f00_0000;
        let normal = (magnitude + (0xfff - (112 << 23)) + ((magnitude >> 13) & 1)) >> 13;
        let special = magnitude.like(0x7c00).when(is_below(0x7f80_0001), 0x7e00);
        let half = subnormal.when(is_below(0x3880_0000), normal).when(is_below(0x4780_0000), special);
        (half | ((self.to_bits() >> 16) & 0x8000)).cast(Scalar::F16)
    }

    /// Of a double below 2^51.
    pub(super) fn low_word_of_whole_part(self) -> Val<'g> {
        (self.apply(Op::FTrunc) + INTEGER_BIAS).to_bits().to(Scalar::I32)
    }

    fn float_to_integer(self, op: Op, to: Scalar) -> Val<'g> {
        let (g, is_signed) = (self.gang, op == Op::F2I);
        let most = (to.mask() >> u8::from(is_signed)) as i64;
        let least = if is_signed { -most - 1 } else { 0 };
        let instruction = |ty, value| match is_signed {
            true => emit!(g, fcvt_to_sint_sat(ty, value)),
            false => emit!(g, fcvt_to_uint_sat(ty, value)),
        };
        match (self.ty().bits, to.bits) {
            (16, _) => self.half_to_float().convert(op, to),
            (_, 8 | 16) => self.convert(Op::F2I, Scalar::I32).clamp(least, most).to(to),
            (64, 32) => {
                self.when(self.equals(self), 0.0).clamp(least as f64, most as f64).low_word_of_whole_part()
            }
            (32, 64) => self.convert(Op::F2F, Scalar::F64).convert(op, to),
            (_, 64) if !is_signed => {
                let is_high = self.at_least(2f64.powi(63));
                let low = self.unless(is_high, self - 2f64.powi(63)).convert(Op::F2I, to).with(Op::IMax, 0);
                low.unless(is_high, low ^ i64::MIN)
            }
            _ if self.is_uniform() => g.uniform(to, instruction(scalar_type(to), self.scalar())),
            (32, 32) => {
                g.varying(to, self.chunks().into_iter().map(|chunk| instruction(g.vector_type(to), chunk)))
            }
            _ => g.map_lanes(&[self], |lane| lane[0].convert(op, to)),
        }
    }

    fn integer_to_float(self, op: Op, to: Scalar) -> Val<'g> {
        let (g, is_signed) = (self.gang, op == Op::I2F);
        let instruction = |ty, value| match is_signed {
            true => emit!(g, fcvt_from_sint(ty, value)),
            false => emit!(g, fcvt_from_uint(ty, value)),
        };
        match (self.ty().bits, to.bits) {
            (_, 16) => self.convert(op, Scalar::F32).float_to_half(),
            (8 | 16, _) => self.resize(is_signed, Scalar::I32).convert(Op::I2F, to),
            (64, _) if !is_signed => {
                // The bit that halving loses stays in the lowest place, where it still decides a tie.
                let is_high = self.with(Op::ILt, 0);
                let result = self.unless(is_high, (self >> 1) | (self & 1)).convert(Op::I2F, to);
                result.unless(is_high, result + result)
            }
            _ if self.is_uniform() => g.uniform(to, instruction(scalar_type(to), self.scalar())),
            (32, 32) => {
                g.varying(to, self.chunks().into_iter().map(|chunk| instruction(g.vector_type(to), chunk)))
            }
            (32, _) => {
                (self.resize(is_signed, Scalar::I64) + INTEGER_BIAS.to_bits() as i64).cast(to) - INTEGER_BIAS
            }
            _ => g.map_lanes(&[self], |lane| lane[0].convert(op, to)),
        }
    }
}
