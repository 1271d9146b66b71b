//! The faces of a cube map, in the order +x, -x, +y, -y, +z, -z.

use super::Term;
use crate::constant::Constant;
use crate::op::Op;

/// The face that a direction points at.
#[derive(Clone, Copy)]
pub(super) struct Face<'a> {
    is_z: Term<'a>,
    is_y: Term<'a>,
    is_negative: Term<'a>,
}

impl<'a> Face<'a> {
    pub(super) fn of(direction: &[Term<'a>]) -> Face<'a> {
        let [across, up, deep] = [0, 1, 2].map(|axis| direction[axis].apply(Op::FAbs));
        let (is_z, is_y) = (deep.at_least(across) & deep.at_least(up), up.at_least(across));
        let major = is_z.select(direction[2], is_y.select(direction[1], direction[0]));
        Face { is_z, is_y, is_negative: major.below(0.0) }
    }

    fn pick(self, of_x: Term<'a>, of_y: Term<'a>, of_z: Term<'a>) -> Term<'a> {
        self.is_z.select(of_z, self.is_y.select(of_y, of_x))
    }

    fn signed(self, value: Term<'a>) -> Term<'a> {
        value.unless(self.is_negative, -value)
    }

    pub(super) fn number(self) -> Term<'a> {
        let integer = |value| self.is_z.constant(Constant::i32(value));
        self.pick(integer(0), integer(2), integer(4)) + integer(1).when(self.is_negative, 0)
    }

    /// A vector in the face's own axes: across it, down it and out through it.
    fn turned(self, vector: &[Term<'a>]) -> [Term<'a>; 3] {
        let [x, y, z] = [vector[0], vector[1], vector[2]];
        let signed_z = self.signed(z);
        [
            self.pick(-signed_z, x, self.signed(x)),
            self.pick(-y, signed_z, -y),
            self.signed(self.pick(x, y, z)),
        ]
    }

    /// The inverse of [`Face::turned`].
    pub(super) fn direction(self, [s, t, out]: [Term<'a>; 3]) -> [Term<'a>; 3] {
        let (signed_s, major) = (self.signed(s), self.signed(out));
        [self.pick(major, s, signed_s), self.pick(-t, major, -t), self.pick(-signed_s, self.signed(t), major)]
    }

    /// Where a direction meets the face, from 0 to 1.
    pub(super) fn place(self, direction: &[Term<'a>]) -> [Term<'a>; 2] {
        let [s, t, out] = self.turned(direction);
        [s, t].map(|along| along * 0.5 / out + 0.5)
    }

    /// The derivative of [`Face::place`], from that of the direction.
    pub(super) fn slope(self, direction: &[Term<'a>], change: &[Term<'a>]) -> [Term<'a>; 2] {
        let (at, change) = (self.turned(direction), self.turned(change));
        let scale = at[2].like(0.5) / (at[2] * at[2]);
        [0, 1].map(|axis| (at[2] * change[axis] - at[axis] * change[2]) * scale)
    }
}
