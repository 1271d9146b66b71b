//! The formulas on integers and their bit fields.

use super::Term;
use crate::op::Op;

pub(crate) fn modulo<'a>(args: &[Term<'a>]) -> Term<'a> {
    let (divisor, remainder) = (args[1], args[0].with(Op::IRem, args[1]));
    let has_other_sign = remainder.with(Op::INe, 0) & (remainder ^ divisor).below(0);
    remainder + divisor.when(has_other_sign, 0)
}

/// The highest bit that differs from the sign.
pub(crate) fn highest_signed_bit<'a>(args: &[Term<'a>]) -> Term<'a> {
    let signs = args[0].with(Op::IShr, i64::from(args[0].scalar().bits) - 1);
    (args[0] ^ signs).apply(Op::UFindMsb)
}

/// Where a bit field lies, once it is cut at the top of its base.
struct Field<'a> {
    offset: Term<'a>,
    /// How many bits of the base are outside it.
    spare: Term<'a>,
    /// An empty field needs a case of its own, as a shift by the whole width wraps around.
    is_empty: Term<'a>,
}

impl<'a> Field<'a> {
    fn new(base: Term<'a>, offset: Term<'a>, count: Term<'a>) -> Field<'a> {
        let width = offset.like(i64::from(base.scalar().bits));
        let offset = offset.with(Op::UMin, width);
        let count = count.with(Op::UMin, width - offset);
        Field { offset, spare: width - count, is_empty: count.equals(0) }
    }
}

pub(crate) fn extract_field<'a>(args: &[Term<'a>], shift_down: Op) -> Term<'a> {
    let Field { offset, spare, is_empty } = Field::new(args[0], args[1], args[2]);
    (args[0] << (spare - offset)).with(shift_down, spare).unless(is_empty, 0)
}

pub(crate) fn insert_field<'a>(args: &[Term<'a>]) -> Term<'a> {
    let (base, field) = (args[0], args[1]);
    let Field { offset, spare, is_empty } = Field::new(base, args[2], args[3]);
    let mask = (base.like(-1).with(Op::UShr, spare) << offset).unless(is_empty, 0);
    (base & mask.apply(Op::INot)) | ((field << offset) & mask)
}
