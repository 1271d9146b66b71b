//! Names items by what they declare, so that an edit to the rest of one keeps its identity.

use std::hash::{BuildHasher, Hash, Hasher};

use lanescope_source::Anchor;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet, FxHasher};

use super::model::ItemKind;
use super::words::{is_qualifier, takes_arguments};
use crate::token::{TokenKind, Tokens};

/// A hash of an item's kind, its name, and the types of its parameters.
pub(super) fn identity(kind: ItemKind, header: &Tokens) -> u64 {
    let mut hasher = FxHasher::default();
    let (mut name, mut depth) = ("", 0_usize);
    for (at, (token, text)) in header.iter().enumerate() {
        match token {
            TokenKind::OpenParen if depth == 0 && !takes_arguments(name) => {
                hash_parameters(header, at + 1, &mut hasher);
                break;
            }
            TokenKind::OpenParen | TokenKind::OpenBracket | TokenKind::Less => depth += 1,
            TokenKind::CloseParen | TokenKind::CloseBracket | TokenKind::Greater => {
                depth = depth.saturating_sub(1)
            }
            _ if depth > 0 => {}
            TokenKind::Identifier => name = text,
            _ => break,
        }
    }
    (kind, name).hash(&mut hasher);
    hasher.finish()
}

/// Hashes all but the qualifiers and names of the parameters that start at `from`.
fn hash_parameters(header: &Tokens, from: usize, hasher: &mut FxHasher) {
    let (mut has_type, mut depth) = (false, 0_usize);
    for (token, text) in header.iter().skip(from) {
        match token {
            TokenKind::CloseParen if depth == 0 => break,
            TokenKind::OpenParen | TokenKind::OpenBracket | TokenKind::Less => depth += 1,
            TokenKind::CloseParen | TokenKind::CloseBracket | TokenKind::Greater => {
                depth = depth.saturating_sub(1)
            }
            _ if depth > 0 => {}
            TokenKind::Comma => has_type = false,
            TokenKind::Identifier if has_type || is_qualifier(text) => continue,
            _ => has_type = true,
        }
        text.hash(hasher);
    }
}

/// Gives out the anchors of one unit.
pub(super) struct Anchors {
    /// The next tie-breaker of each identity that has needed one.
    ties: FxHashMap<u64, u32>,
    taken: FxHashSet<u32>,
}

impl Anchors {
    pub(super) fn with_capacity(items: usize) -> Anchors {
        Anchors {
            ties: FxHashMap::default(),
            taken: FxHashSet::with_capacity_and_hasher(items, FxBuildHasher),
        }
    }

    pub(super) fn take(&mut self, identity: u64) -> Anchor {
        let mut tie = 0;
        loop {
            let anchor = FxBuildHasher.hash_one((identity, tie)) as u32;
            if anchor >= Anchor::FIRST_FREE && self.taken.insert(anchor) {
                return Anchor(anchor);
            }
            tie = *self.ties.entry(identity).and_modify(|tie| *tie += 1).or_insert(1);
        }
    }
}
