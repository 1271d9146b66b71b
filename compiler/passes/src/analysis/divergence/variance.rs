//! The ways in which something may differ among invocations.

use bitflags::bitflags;

bitflags! {
    /// With no bits, it is the same throughout a workgroup or a draw. The bits above the named ones
    /// stand for a function's inputs: it differs in whatever way those do.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub(super) struct Variance: u128 {
        /// From one invocation to its neighbour.
        const LANE = 1 << 0;
        /// Along one axis of the workgroup, so not at all if that axis is 1 long.
        const X = 1 << 1;
        const Y = 1 << 2;
        const Z = 1 << 3;
        /// Among the primitives or quads that share a subgroup.
        const PRIMITIVE = 1 << 4;
        /// Among the subgroups of a workgroup.
        const SUBGROUP = 1 << 5;
        /// Perhaps, for all that is known.
        const UNKNOWN = 1 << 6;

        const _ = !0;
    }
}

const NAMED_BITS: u32 = 7;

impl Variance {
    pub(super) const AXES: [Variance; 3] = [Variance::X, Variance::Y, Variance::Z];
    pub(super) const ANY_AXIS: Variance = Variance::X.union(Variance::Y).union(Variance::Z);

    /// An input too many is unknown.
    pub(super) fn of_input(index: usize) -> Variance {
        let bits = u32::try_from(index).ok().and_then(|index| 1u128.checked_shl(NAMED_BITS + index));
        bits.map_or(Variance::UNKNOWN, Variance::from_bits_retain)
    }

    pub(super) fn inputs(self) -> impl Iterator<Item = usize> {
        let bits = self.bits() >> NAMED_BITS;
        (0..(u128::BITS - bits.leading_zeros()) as usize).filter(move |index| bits >> index & 1 == 1)
    }

    pub(super) fn without_inputs(self) -> Variance {
        Variance::from_bits_retain(self.bits() & ((1 << NAMED_BITS) - 1))
    }

    pub(super) fn may_differ_within_subgroup(self) -> bool {
        !self.difference(Variance::SUBGROUP).is_empty()
    }

    /// Greater for what is more surely the cause of a warning.
    pub(super) fn weight(self) -> u8 {
        let ranks = [
            Variance::LANE | Variance::X,
            Variance::ANY_AXIS,
            Variance::PRIMITIVE | Variance::SUBGROUP,
            !Variance::UNKNOWN,
        ];
        ranks
            .iter()
            .position(|&rank| self.intersects(rank))
            .map_or(0, |position| (ranks.len() - position) as u8)
    }
}
