//! Which of the three languages a unit is in.

use lanescope_language::Unit;
use lanescope_source::{Db, has_suffix};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Slang,
    Hlsl,
    Wgsl,
}

impl Kind {
    pub(super) fn of(db: &dyn Db, unit: Unit) -> Kind {
        let is_its_suffix = |kind: &Kind| has_suffix(unit.root(db).path(db), &[kind.name()]);
        [Kind::Slang, Kind::Wgsl].into_iter().find(is_its_suffix).unwrap_or(Kind::Hlsl)
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Kind::Slang => "slang",
            Kind::Hlsl => "hlsl",
            Kind::Wgsl => "wgsl",
        }
    }
}
