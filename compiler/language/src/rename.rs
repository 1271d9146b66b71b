//! What a rename needs from a language: what the compiler makes of a name, and where the name is written in
//! text that the compiler may never see.

use lanescope_ir::{Name, Space, Stage};
use lanescope_source::{Db, File, Location};

use crate::editor::{Entity, Occurrence};

pub trait Renaming {
    /// Why something has to keep its name, as the rest of a sentence that starts with that name.
    fn why_fixed(&self, entity: &Entity) -> Option<&'static str>;

    /// Whether the language has its own meaning for a name, as a member or otherwise.
    fn is_built_in(&self, name: &str, as_member: bool) -> bool;

    /// All that a name stands for in the unit.
    fn namesakes(&self, db: &dyn Db, name: &str) -> Vec<Namesake>;

    /// Each place where a file has a name, whether or not that text is compiled.
    fn written_names(&self, db: &dyn Db, file: File, name: &str) -> Vec<WrittenName>;

    /// For a rename from one of these names to the other.
    fn fingerprint(&self, db: &dyn Db, names: [&str; 2]) -> Fingerprint;
}

/// One of the things in a unit that have some name.
pub struct Namesake {
    pub entity: Entity,
    pub occurrences: Vec<Occurrence>,
    /// The function that it is local to.
    pub scope: Option<Location>,
    /// It is used only after a `.`.
    pub is_member: bool,
    pub interfaces: Vec<Interface>,
}

/// A way in which a name is part of what OpenGL matches between the stages of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub stage: Stage,
    pub space: Space,
    pub role: Role,
    pub is_opengl: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Variable {
        has_location: bool,
    },
    /// A block or a structure.
    Type,
    MemberOf(Name),
}

impl Interface {
    /// Whether it passes from stage to stage, and is not a uniform or a buffer.
    pub fn is_varying(&self) -> bool {
        matches!(self.space, Space::Input | Space::Output)
    }

    pub fn is_input(&self) -> bool {
        self.space == Space::Input
    }

    /// Whether two have to keep the same name, if their shaders are linked.
    pub fn is_matched_with(&self, other: &Interface) -> bool {
        let meets = match (self.space, other.space) {
            (Space::Output, Space::Input) => self.stage < other.stage || self.stage == Stage::Mesh,
            (Space::Input, Space::Output) => return other.is_matched_with(self),
            (own, others) => own == others && !self.is_varying(),
        };
        let goes_by_name = match (&self.role, &other.role) {
            (Role::Variable { has_location: own }, Role::Variable { has_location: others }) => {
                !(self.is_varying() && *own && *others)
            }
            (own, others) => own == others,
        };
        meets && goes_by_name && self.stage != other.stage && (self.is_opengl || other.is_opengl)
    }
}

/// A name as it is written, with what the tokens beside it tell.
#[derive(Clone, Copy, Debug)]
pub struct WrittenName {
    pub at: Location,
    pub form: Form,
    pub is_in_directive: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Use,
    /// After a `.`, or the `->` of C++.
    Selection,
    /// After a type, outside all brackets.
    GlobalDeclaration,
    /// After a type, within brackets: a local, a parameter or a member.
    InnerDeclaration,
    MacroDefinition,
    /// In a directive that only tests or undefines macros.
    Condition,
}

/// All that a rename must leave as it was.
#[derive(Debug, PartialEq, Eq)]
pub struct Fingerprint {
    /// Of the expanded tokens, with the two names taken as one.
    pub tokens: u64,
    /// For each token with either name, the number of the one that declares it.
    pub bindings: Vec<Option<u32>>,
}
