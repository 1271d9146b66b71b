//! The declared facts about a variable or a member: its binding, location, offset and so on.

use rspirv::spirv::{BuiltIn, Decoration};

/// A set of SPIR-V decorations, each with at most one literal, in a fixed order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decorations(Vec<(Decoration, Option<u32>)>);

impl Decorations {
    pub const NONE: Decorations = Decorations(Vec::new());

    /// Adds a decoration, or replaces its literal.
    pub fn insert(&mut self, kind: Decoration, literal: Option<u32>) {
        match self.0.binary_search_by_key(&kind, |entry| entry.0) {
            Ok(at) => self.0[at].1 = literal,
            Err(at) => self.0.insert(at, (kind, literal)),
        }
    }

    pub fn has(&self, kind: Decoration) -> bool {
        self.0.iter().any(|entry| entry.0 == kind)
    }

    /// The literal of a decoration that is present and has one.
    pub fn get(&self, kind: Decoration) -> Option<u32> {
        self.0.iter().find(|entry| entry.0 == kind)?.1
    }

    pub fn built_in(&self) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.get(Decoration::BuiltIn)?)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Decoration, Option<u32>)> + '_ {
        self.0.iter().copied()
    }
}

impl Extend<(Decoration, Option<u32>)> for Decorations {
    fn extend<I: IntoIterator<Item = (Decoration, Option<u32>)>>(&mut self, entries: I) {
        for (kind, literal) in entries {
            self.insert(kind, literal);
        }
    }
}

impl FromIterator<(Decoration, Option<u32>)> for Decorations {
    fn from_iter<I: IntoIterator<Item = (Decoration, Option<u32>)>>(entries: I) -> Self {
        let mut decorations = Decorations::default();
        decorations.extend(entries);
        decorations
    }
}
