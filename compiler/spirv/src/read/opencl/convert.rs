//! Conversions that saturate, or that round in a given direction.

use lanescope_ir::{Decoration, Op, Scalar};
use rspirv::spirv::{FPRoundingMode as Rounding, Op as Spv};

use crate::read::Read;
use crate::read::body::Body;
use crate::read::piece::Instruction;
use crate::read::term::Term;

impl<'a> Body<'a> {
    /// `None` for another instruction, and for a conversion that the IR has as it is.
    pub(super) fn conversion(&mut self, inst: Instruction<'a>) -> Option<Read<Term<'a>>> {
        let changes_sign = matches!(inst.op, Spv::SatConvertSToU | Spv::SatConvertUToS);
        let id =
            inst.result.filter(|_| changes_sign || (Spv::ConvertFToU..=Spv::FConvert).contains(&inst.op))?;
        let decorations = self.piece.decorations(id, None);
        let rounding = decorations.get(Decoration::FPRoundingMode).and_then(Rounding::from_u32);
        let saturates = changes_sign || decorations.has(Decoration::SaturatedConversion);
        let to = self.result_type(inst).ok()?.scalar().filter(|_| saturates || rounding.is_some())?;
        Some(self.data(inst.operands[0]).map(|x| match inst.op {
            Spv::ConvertFToU | Spv::ConvertFToS => {
                float_to_integer(x, to, inst.op == Spv::ConvertFToS, rounding, saturates)
            }
            Spv::ConvertUToF | Spv::ConvertSToF => {
                integer_to_float(x, to, inst.op == Spv::ConvertSToF, rounding)
            }
            Spv::FConvert => resize_float(x, to, rounding),
            Spv::UConvert | Spv::SatConvertUToS => resize_integer(x, to, [false, changes_sign], saturates),
            _ => resize_integer(x, to, [true, !changes_sign], saturates),
        }))
    }
}

/// The least and the greatest value.
fn range(scalar: Scalar, is_signed: bool) -> (i128, i128) {
    let most = i128::from(scalar.mask() >> u8::from(is_signed));
    (if is_signed { -most - 1 } else { 0 }, most)
}

/// `signs` says whether the source and the result are signed.
fn resize_integer(mut x: Term<'_>, to: Scalar, signs: [bool; 2], saturates: bool) -> Term<'_> {
    let (from, wanted) = (range(x.scalar(), signs[0]), range(to, signs[1]));
    if saturates && wanted.0 > from.0 {
        x = x.max(wanted.0 as i64);
    }
    if saturates && wanted.1 < from.1 {
        x = x.with(if signs[0] { Op::IMin } else { Op::UMin }, wanted.1 as i64);
    }
    x.convert(if signs[0] { Op::I2I } else { Op::U2U }, to)
}

fn float_to_integer(
    x: Term<'_>,
    to: Scalar,
    is_signed: bool,
    rounding: Option<Rounding>,
    saturates: bool,
) -> Term<'_> {
    let x = match rounding {
        Some(Rounding::RTE) => x.apply(Op::FRoundEven),
        Some(Rounding::RTP) => x.apply(Op::FCeil),
        Some(Rounding::RTN) => x.apply(Op::FFloor),
        Some(Rounding::RTZ) | None => x,
    };
    let (plain, (least, most)) =
        (x.convert(if is_signed { Op::F2I } else { Op::F2U }, to), range(to, is_signed));
    if !saturates {
        return plain;
    }
    plain
        .unless(x.ge((most + 1) as f64), most as i64)
        .unless(x.le(least as f64), least as i64)
        .unless(x.is_nan(), 0)
}

fn integer_to_float(x: Term<'_>, to: Scalar, is_signed: bool, rounding: Option<Rounding>) -> Term<'_> {
    let nearest = x.convert(if is_signed { Op::I2F } else { Op::U2F }, to);
    redirect(nearest, rounding, || {
        let (back, less) = (
            float_to_integer(nearest, x.scalar(), is_signed, None, true),
            if is_signed { Op::ILt } else { Op::ULt },
        );
        // The greatest integer may have rounded up to a float that saturates to it again.
        let is_past = nearest.ge((range(x.scalar(), is_signed).1 + 1) as f64);
        [back.with(less, x) | nearest.eq(f64::NEG_INFINITY), x.with(less, back) | is_past]
    })
}

pub(super) fn resize_float(x: Term<'_>, to: Scalar, rounding: Option<Rounding>) -> Term<'_> {
    let nearest = x.convert(Op::F2F, to);
    redirect(nearest, rounding.filter(|_| to.bits < x.scalar().bits), || {
        let back = nearest.convert(Op::F2F, x.scalar());
        [back.lt(x), back.gt(x)]
    })
}

/// Moves the nearest float to its neighbour, if it lies on the wrong side of the exact value.
/// `sides` says whether it is too low, and whether it is too high.
fn redirect<'e>(
    nearest: Term<'e>,
    rounding: Option<Rounding>,
    sides: impl FnOnce() -> [Term<'e>; 2],
) -> Term<'e> {
    let Some(rounding) = rounding.filter(|&rounding| rounding != Rounding::RTE) else { return nearest };
    let ([is_low, is_high], bits) = (sides(), nearest.to_bits());
    let is_negative = bits.lt(0);
    let upwards = bits.like(1).unless(is_negative, -1);
    let moved = match rounding {
        Rounding::RTP => bits.unless(is_low, bits + upwards),
        Rounding::RTN => bits.unless(is_high, bits - upwards),
        _ => bits.unless(is_high.unless(is_negative, is_low), bits - 1),
    };
    moved.bitcast(&nearest.ty())
}
