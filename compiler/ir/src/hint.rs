//! What an author asks of a branch or a loop, and promises of it. No hint changes what code computes.

/// In the order of the bits of SPIR-V's loop control. The first two are those of its selection control too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Hint {
    /// Unroll the loop, or flatten the branch.
    Expand,
    Keep,
    DependencyInfinite,
    DependencyLength,
    MinIterations,
    MaxIterations,
    IterationMultiple,
    PeelCount,
    PartialCount,
}

impl Hint {
    pub const ALL: [Hint; 9] = [
        Hint::Expand,
        Hint::Keep,
        Hint::DependencyInfinite,
        Hint::DependencyLength,
        Hint::MinIterations,
        Hint::MaxIterations,
        Hint::IterationMultiple,
        Hint::PeelCount,
        Hint::PartialCount,
    ];

    /// Its bit in a SPIR-V mask.
    pub fn bit(self) -> u32 {
        1 << self as u32
    }

    pub fn has_count(self) -> bool {
        self >= Hint::DependencyLength
    }

    pub fn is_only_for_loops(self) -> bool {
        self > Hint::Keep
    }

    /// Whether SPIR-V forbids the two on one construct.
    fn excludes(self, other: Hint) -> bool {
        let pair = (self.min(other), self.max(other));
        matches!(pair, (Hint::Expand, Hint::Keep) | (Hint::DependencyInfinite, Hint::DependencyLength))
            || matches!(pair, (Hint::Keep, Hint::PeelCount | Hint::PartialCount))
    }
}

/// Hints that go together, with their counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hints {
    mask: u16,
    counts: [u32; Hint::ALL.len() - Hint::DependencyLength as usize],
}

impl Hints {
    /// A hint that contradicts an earlier one is left out, and so is a count that it has no use for.
    pub fn insert(&mut self, hint: Hint, count: u32) {
        if self.iter().any(|(earlier, _)| earlier.excludes(hint)) {
            return;
        }
        self.mask |= hint.bit() as u16;
        if hint.has_count() {
            self.counts[hint as usize - Hint::DependencyLength as usize] = count;
        }
    }

    pub fn has(self, hint: Hint) -> bool {
        u32::from(self.mask) & hint.bit() != 0
    }

    pub fn is_empty(self) -> bool {
        self.mask == 0
    }

    /// The one that a branch can have.
    pub fn of_branch(self) -> Option<Hint> {
        self.iter().map(|(hint, _)| hint).find(|hint| !hint.is_only_for_loops())
    }

    pub fn iter(self) -> impl Iterator<Item = (Hint, Option<u32>)> {
        let count = move |hint: Hint| {
            hint.has_count().then(|| self.counts[hint as usize - Hint::DependencyLength as usize])
        };
        Hint::ALL.into_iter().filter(move |&hint| self.has(hint)).map(move |hint| (hint, count(hint)))
    }
}

impl From<Option<Hint>> for Hints {
    fn from(hint: Option<Hint>) -> Hints {
        Hints { mask: hint.map_or(0, Hint::bit) as u16, ..Hints::default() }
    }
}
