//! Arithmetic on masks, which have a bit for each lane.
//!
//! A mask is one of the machine's words or a vector of them, with no more than the subgroup needs. A
//! ballot is SPIR-V's four 32-bit words.

use lanescope_ir::{BuiltIn, Constant, Imm, Op, Scalar, Type, Value, Values};

use super::emitter::Emitter;

impl Emitter<'_> {
    /// The type of a mask's words, and how many there are.
    pub(super) fn mask_shape(&self) -> (Scalar, u8) {
        let (bits, words) =
            self.machine.profile().map_or((32, 4), |profile| (profile.ballot_bits, profile.ballot_words));
        (Scalar::int(bits), self.machine.size().map_or(words, |size| size.div_ceil(bits.into()) as u8))
    }

    fn mask_type(&self) -> Type {
        let (word, count) = self.mask_shape();
        Type::vector(word, count)
    }

    /// How many of a ballot's components a mask covers.
    fn covered(&self) -> u8 {
        let (word, count) = self.mask_shape();
        word.bits / 32 * count
    }

    pub(super) fn ballot(&mut self, condition: Value) -> Value {
        if self.machine.profile().is_some_and(|profile| !profile.has_standard_ballot()) {
            return self.b.typed(Op::NativeBallot, Imm::None, &[condition], &self.mask_type());
        }
        let ballot = self.b.op(Op::Ballot, &[condition]);
        self.narrow(ballot)
    }

    pub(super) fn active_lanes(&mut self) -> Value {
        let always = self.b.bool(true);
        let mask = self.ballot(always);
        self.named("active", mask)
    }

    /// The mask for a ballot. It may have bits beyond the subgroup.
    pub(super) fn narrow(&mut self, ballot: Value) -> Value {
        if let Some(&mask) = self.masks.get(&ballot) {
            return mask;
        }
        let covered = self.b.swizzle(ballot, &[0, 1, 2, 3][..self.covered().into()]);
        self.b.convert(Op::Bitcast, covered, &self.mask_type())
    }

    /// As [`Self::narrow`], with no bit beyond the subgroup.
    fn narrow_and_clip(&mut self, ballot: Value) -> Value {
        let mask = self.narrow(ballot);
        let is_of_lanes = self.masks.contains_key(&ballot)
            || self.b.func.producer(ballot).is_some_and(|inst| inst.op == Op::Ballot);
        if is_of_lanes || self.machine.size() == Some(32 * u32::from(self.covered())) {
            return mask;
        }
        let all = self.all_lanes();
        self.b.op(Op::IAnd, &[mask, all])
    }

    /// The ballot for a mask that has no bit beyond the subgroup.
    fn widen(&mut self, mask: Value) -> Value {
        let mut parts = Values::from_elem(self.b.i32(0), usize::from(5 - self.covered()));
        parts[0] = self.b.convert(Op::Bitcast, mask, &Type::vector(Scalar::I32, self.covered()));
        let ballot = self.b.construct(&Type::BALLOT, &parts);
        self.masks.insert(ballot, mask);
        ballot
    }

    pub(super) fn on_words(&mut self, op: Op, args: &[Value]) -> Value {
        let mask = match op {
            Op::Ballot => self.ballot(args[0]),
            Op::BallotBitCount | Op::BallotFindMsb => self.narrow_and_clip(args[0]),
            _ => self.narrow(args[0]),
        };
        match op {
            Op::Ballot => self.widen(mask),
            Op::BallotBitExtract => self.test_bit(mask, args[1]),
            Op::BallotFindLsb => self.lowest_bit(mask),
            Op::BallotFindMsb => self.highest_bit(mask),
            Op::BallotBitCount => self.count_bits(mask),
            _ => {
                let lane = self.lane();
                let prefix = self.up_to(mask, lane, op == Op::BallotBitCountInclusive);
                self.count_bits(prefix)
            }
        }
    }

    pub(super) fn count_by_mbcnt(&mut self, op: Op, ballot: Value) -> Value {
        let mask = self.narrow(ballot);
        if op == Op::BallotBitCountExclusive {
            return self.b.op(Op::MbcntAmd, &[mask]);
        }
        // One place down, this lane's own bit is below it, and the first lane's has to be added back.
        let shifted = self.with(Op::UShr, mask, 1);
        let (others, low) = (self.b.op(Op::MbcntAmd, &[shifted]), self.b.convert(Op::U2U, mask, &Type::I32));
        let first = self.with(Op::IAnd, low, 1);
        self.b.op(Op::IAdd, &[others, first])
    }

    pub(super) fn lane_mask(&mut self, built_in: &Imm) -> Value {
        let is = |name| *built_in == Imm::SystemValue(name);
        let lane = self.lane();
        let mut mask = if is(BuiltIn::SubgroupEqMask) {
            self.only(lane)
        } else {
            self.below(lane, is(BuiltIn::SubgroupLeMask) || is(BuiltIn::SubgroupGtMask))
        };
        if is(BuiltIn::SubgroupGeMask) || is(BuiltIn::SubgroupGtMask) {
            let all = self.all_lanes();
            mask = self.b.op(Op::IXor, &[mask, all]);
        }
        self.widen(mask)
    }

    pub(super) fn all_lanes(&mut self) -> Value {
        let size = self.size();
        let last = self.with(Op::ISub, size, 1);
        self.below(last, true)
    }

    /// The mask of one lane.
    pub(super) fn only(&mut self, lane: Value) -> Value {
        self.place(1, lane).0
    }

    /// The mask of the lanes below one, and perhaps of that one too.
    fn below(&mut self, lane: Value, inclusive: bool) -> Value {
        let (next_bit, words) = self.place(1 << u8::from(inclusive), lane);
        let (mut borrow, zero) = (self.like(next_bit, 1), self.like(next_bit, 0));
        if let Some(words) = words {
            let is_reached = self.b.op(Op::UGe, &words);
            borrow = self.b.op(Op::Bcsel, &[is_reached, borrow, zero]);
        }
        self.b.op(Op::ISub, &[next_bit, borrow])
    }

    /// What is left of a mask when the lanes above one go, and perhaps that one too.
    pub(super) fn up_to(&mut self, mask: Value, lane: Value, inclusive: bool) -> Value {
        let below = self.below(lane, inclusive);
        self.b.op(Op::IAnd, &[mask, below])
    }

    /// A mask with `bits` shifted to a lane, within that lane's word. If there are several words, also
    /// two vectors: the index of that word, and each word's own.
    fn place(&mut self, bits: u64, lane: Value) -> (Value, Option<[Value; 2]>) {
        let (word, count) = self.mask_shape();
        let (bits, (index, offset)) =
            (self.b.constant(Constant::splat(&Type::Scalar(word), bits)), self.locate(lane));
        let shifted = self.b.op(Op::IShl, &[bits, offset]);
        let Some(index) = index else { return (shifted, None) };
        let words = [self.b.splat(index, count.into()), self.word_numbers(1)];
        let (is_own, shifted) = (self.b.op(Op::IEq, &words), self.b.splat(shifted, count.into()));
        let zero = self.like(shifted, 0);
        (self.b.op(Op::Bcsel, &[is_own, shifted, zero]), Some(words))
    }

    /// The word that has a lane's bit, if there are several, and the bit's place in it.
    fn locate(&mut self, lane: Value) -> (Option<Value>, Value) {
        let (Scalar { bits, .. }, 2..) = self.mask_shape() else { return (None, lane) };
        (Some(self.with(Op::UShr, lane, bits.ilog2().into())), self.with(Op::IAnd, lane, u64::from(bits) - 1))
    }

    /// `(0, step, 2 * step...)`, with a component for each word.
    fn word_numbers(&mut self, step: u8) -> Value {
        let count = self.mask_shape().1;
        let numbers = (0..count).map(|word| u64::from(word * step));
        self.b.constant(Constant::from_components(&Type::vector(Scalar::I32, count), numbers))
    }

    /// The bits of `count` lanes that start at `first` and lie in one word.
    pub(super) fn field(&mut self, mask: Value, first: Value, count: u32) -> Value {
        let (index, offset) = self.locate(first);
        let word = index.map_or(mask, |index| {
            // A lane beyond the subgroup may give any value, but must not index out of bounds.
            let index = self.with(Op::IAnd, index, u64::from(self.mask_shape().1) - 1);
            self.b.op(Op::ExtractDynamic, &[mask, index])
        });
        let shifted = self.b.op(Op::UShr, &[word, offset]);
        self.with(Op::IAnd, shifted, u64::MAX >> (64 - count))
    }

    pub(super) fn test_bit(&mut self, mask: Value, lane: Value) -> Value {
        let bit = self.field(mask, lane, 1);
        self.has_any(bit)
    }

    pub(super) fn has_any(&mut self, mask: Value) -> Value {
        let words = self.with(Op::INe, mask, 0);
        self.across(Op::Any, words)
    }

    pub(super) fn has_none(&mut self, mask: Value) -> Value {
        let words = self.with(Op::IEq, mask, 0);
        self.across(Op::All, words)
    }

    pub(super) fn count_bits(&mut self, mask: Value) -> Value {
        let counts = self.b.op(Op::BitCount, &[mask]);
        self.fold_words(Op::IAdd, counts)
    }

    pub(super) fn lowest_bit(&mut self, mask: Value) -> Value {
        self.search(Op::FindLsb, Op::UMin, mask)
    }

    /// -1 if there is none.
    pub(super) fn highest_bit(&mut self, mask: Value) -> Value {
        self.search(Op::UFindMsb, Op::IMax, mask)
    }

    fn search(&mut self, op: Op, best: Op, mask: Value) -> Value {
        let mut found = self.b.op(op, &[mask]);
        if let (word, 2..) = self.mask_shape() {
            // The -1 of an empty word stays so, which is the greatest unsigned and the least signed.
            let starts = self.word_numbers(word.bits);
            found = self.b.op(Op::IOr, &[found, starts]);
        }
        self.fold_words(best, found)
    }

    fn fold_words(&mut self, op: Op, words: Value) -> Value {
        let words: Values =
            (0..self.b.ty(words).components() as u32).map(|n| self.b.extract(words, n)).collect();
        self.fold(op, &words)
    }
}
