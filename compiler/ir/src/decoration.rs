//! The declared facts about a variable or a member: its binding, location, offset and so on.

use rspirv::spirv::{BuiltIn, Decoration};

use crate::Name;

/// A set of SPIR-V decorations, each with at most one operand, in a fixed order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Decorations {
    entries: Vec<(Decoration, Operand)>,
    /// What is accessed is not worth caching. SPIR-V says that on each access, and has no decoration for it.
    pub is_non_temporal: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Operand {
    Literal(Option<u32>),
    /// A string, or for `CounterBuffer` the name of a global.
    Text(Name),
}

impl Decorations {
    pub const NONE: Decorations = Decorations { entries: Vec::new(), is_non_temporal: false };

    /// Adds a decoration, or replaces its literal.
    pub fn insert(&mut self, kind: Decoration, literal: Option<u32>) {
        self.set(kind, Operand::Literal(literal));
    }

    pub fn insert_text(&mut self, kind: Decoration, text: Name) {
        self.set(kind, Operand::Text(text));
    }

    fn set(&mut self, kind: Decoration, operand: Operand) {
        match self.entries.binary_search_by_key(&kind, |entry| entry.0) {
            Ok(at) => self.entries[at].1 = operand,
            Err(at) => self.entries.insert(at, (kind, operand)),
        }
    }

    /// Adds all of `other`, whose operands win.
    pub fn merge(&mut self, other: &Decorations) {
        other.entries.iter().for_each(|(kind, operand)| self.set(*kind, operand.clone()));
        self.is_non_temporal |= other.is_non_temporal;
    }

    pub fn filtered(&self, keeps: impl Fn(Decoration) -> bool) -> Decorations {
        Decorations {
            entries: self.entries.iter().filter(|entry| keeps(entry.0)).cloned().collect(),
            ..*self
        }
    }

    pub fn has(&self, kind: Decoration) -> bool {
        self.entries.iter().any(|entry| entry.0 == kind)
    }

    /// The literal of a decoration that is present and has one.
    pub fn get(&self, kind: Decoration) -> Option<u32> {
        self.iter().find(|entry| entry.0 == kind)?.1
    }

    pub fn built_in(&self) -> Option<BuiltIn> {
        BuiltIn::from_u32(self.get(Decoration::BuiltIn)?)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && !self.is_non_temporal
    }

    /// Those that have a literal or no operand.
    pub fn iter(&self) -> impl Iterator<Item = (Decoration, Option<u32>)> + '_ {
        self.entries.iter().filter_map(|(kind, operand)| match operand {
            Operand::Literal(literal) => Some((*kind, *literal)),
            Operand::Text(_) => None,
        })
    }

    /// Those that have a string, or name a global.
    pub fn texts(&self) -> impl Iterator<Item = (Decoration, &Name)> {
        self.entries.iter().filter_map(|(kind, operand)| match operand {
            Operand::Text(text) => Some((*kind, text)),
            Operand::Literal(_) => None,
        })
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
