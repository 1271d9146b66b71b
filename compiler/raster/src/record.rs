//! What passes between stages. A *record* holds one vertex's, patch's or fragment's values in *slots*.
//!
//! A slot is a location's four 32-bit words. Narrower numbers are widened to fill a word, and a 64-bit one takes two.

use lanescope_ir::{BuiltIn, Decoration, Decorations, Global, Name, Scalar, Type};

pub type Slot = [u32; 4];

/// No device has nearly so many slots in a record.
pub(crate) const MAX_SLOTS: usize = 1024;

/// What a slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Location(u32),
    /// A fragment's second colour for blending.
    SecondSource,
    /// An array of scalars has four in each slot.
    BuiltIn(BuiltIn, u32),
}

impl Key {
    pub const POSITION: Key = Key::of(BuiltIn::Position);

    pub const fn of(built_in: BuiltIn) -> Key {
        Key::BuiltIn(built_in, 0)
    }

    pub(crate) fn plus(self, slots: u32) -> Key {
        match self {
            Key::Location(first) => Key::Location(first.saturating_add(slots)),
            Key::BuiltIn(built_in, first) => Key::BuiltIn(built_in, first + slots),
            Key::SecondSource => self,
        }
    }
}

/// A scalar or a vector within an input or an output.
#[derive(Clone, Debug)]
pub struct Leaf {
    /// Of the innermost member, or else of the variable.
    pub name: Name,
    pub(crate) path: Vec<u32>,
    pub scalar: Scalar,
    pub components: u8,
    /// Which of a matrix it is.
    pub column: Option<u32>,
    /// Where its first word is.
    pub key: Key,
    pub first_word: u32,
    /// Its own, and those of all that it lies in.
    pub(crate) decorations: Decorations,
}

impl Leaf {
    /// The slot of each of its words, and the place there.
    pub(crate) fn words(&self) -> impl Iterator<Item = (Key, usize)> + '_ {
        let count = u32::from(self.components) * if self.scalar.bits == 64 { 2 } else { 1 };
        (self.first_word..self.first_word + count).map(|word| (self.key.plus(word / 4), word as usize % 4))
    }
}

/// The leaves of a global that has type `ty` for one vertex, the first at `location` if that is given.
/// There are at most a few more than fit a record.
pub fn leaves(global: &Global, ty: &Type, location: Option<u32>) -> Vec<Leaf> {
    let mut walk = Walk { leaves: Vec::new(), path: Vec::new(), next: 0 };
    walk.next = location.or(global.decorations.get(Decoration::Location)).unwrap_or(0);
    walk.visit(&global.name, ty, &global.decorations);
    walk.leaves
}

struct Walk {
    leaves: Vec<Leaf>,
    path: Vec<u32>,
    /// The next location.
    next: u32,
}

impl Walk {
    fn visit(&mut self, name: &Name, ty: &Type, decorations: &Decorations) {
        if let Some((scalar, components)) = ty.as_vector() {
            let (key, first_word) = match decorations.built_in() {
                Some(built_in) => (Key::of(built_in), 0),
                None if decorations.get(Decoration::Index) == Some(1) => (Key::SecondSource, 0),
                None => {
                    (Key::Location(self.next), decorations.get(Decoration::Component).unwrap_or(0).min(3))
                }
            };
            self.next =
                self.next.saturating_add(if matches!(key, Key::Location(_)) { ty.locations() } else { 0 });
            let (name, path, decorations) = (name.clone(), self.path.clone(), decorations.clone());
            return self.leaves.push(Leaf {
                name,
                path,
                scalar,
                components,
                column: None,
                key,
                first_word,
                decorations,
            });
        }
        let first = self.leaves.len();
        for index in (0..ty.part_count().unwrap_or(0)).take(4 * MAX_SLOTS + 1) {
            if self.leaves.len() > 4 * MAX_SLOTS {
                return;
            }
            self.path.push(index);
            match (ty.as_struct().map(|structure| &structure.members[index as usize]), ty.element()) {
                (Some(member), _) => {
                    self.next = member.decorations.get(Decoration::Location).unwrap_or(self.next);
                    let mut own = decorations.clone();
                    own.merge(&member.decorations);
                    self.visit(&member.name, &member.ty, &own);
                }
                (_, Some(element)) => self.visit(name, &element, decorations),
                _ => {}
            }
            self.path.pop();
            if let (Type::Matrix { .. }, Some(column)) = (ty, self.leaves.last_mut()) {
                column.column = Some(index);
            }
        }
        if decorations.built_in().is_some() {
            let mut word = 0;
            for leaf in &mut self.leaves[first..] {
                (leaf.first_word, word) = (word, word + u32::from(leaf.components));
            }
        }
    }
}

/// The slots of a record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    keys: Vec<Key>,
    /// The location of each variable or block, which is how OpenGL's stages find each other's.
    names: Vec<(Name, u32)>,
}

/// What OpenGL matches a variable by.
pub(crate) fn link_name(global: &Global) -> &Name {
    let block = global.ty.without_arrays().as_struct().filter(|block| block.is_block);
    block.map_or(&global.name, |block| &block.name)
}

impl Layout {
    pub(crate) fn starting_with(key: Key) -> Layout {
        Layout { keys: vec![key], names: Vec::new() }
    }

    pub(crate) fn add(&mut self, key: Key) {
        if !self.keys.contains(&key) {
            self.keys.push(key);
        }
    }

    pub(crate) fn add_leaves(&mut self, global: &Global, leaves: &[Leaf]) {
        leaves.iter().flat_map(Leaf::words).for_each(|(key, _)| self.add(key));
        let location = global.decorations.get(Decoration::Location);
        self.names.extend(location.map(|location| (link_name(global).clone(), location)));
    }

    /// The slots of both, end to end.
    pub(crate) fn joined(&self, other: &Layout) -> Layout {
        Layout {
            keys: [&self.keys[..], &other.keys].concat(),
            names: [&self.names[..], &other.names].concat(),
        }
    }

    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// The slots from one record to the next, of which there is at least one.
    pub fn stride(&self) -> usize {
        self.keys.len().max(1)
    }

    pub fn slot(&self, key: Key) -> Option<usize> {
        self.keys.iter().position(|&own| own == key)
    }

    /// The slots of a built-in array.
    pub(crate) fn slots_of(&self, built_in: BuiltIn) -> impl Iterator<Item = usize> {
        (0..).map_while(move |index| self.slot(Key::BuiltIn(built_in, index)))
    }

    pub(crate) fn location_of(&self, name: &str) -> Option<u32> {
        self.names.iter().find(|(own, _)| own == name).map(|&(_, location)| location)
    }
}
