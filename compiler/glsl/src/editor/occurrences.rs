//! From a place to what is named there, and back to every place that names it.

use std::hash::{BuildHasher, Hash, Hasher};

use lanescope_language::Unit;
use lanescope_language::editor::{Entity, Kind, Occurrence};
use lanescope_language::rename::Fingerprint;
use lanescope_source::{Db, File, Location};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::cursor::{Cursor, number_at};
use super::entity::macro_entity;
use crate::check::index::index;
use crate::item::{included_files, placed_items, token_number};
use crate::preprocess::{preprocess, written, written_at};
use crate::token::TokenKind;

/// The tokens with this text.
pub(super) fn tokens_named<'db>(
    db: &'db dyn Db,
    unit: Unit,
    name: &'db str,
) -> impl Iterator<Item = Cursor<'db>> {
    placed_items(db, unit).iter().flat_map(move |&placed| {
        let tokens = placed.item.header(db).iter().chain(placed.item.body(db).iter());
        (0..).zip(tokens).filter(move |(_, (_, text))| *text == name).map(move |(token, _)| Cursor {
            db,
            placed,
            token,
        })
    })
}

/// What an identifier in a file is to the compiler.
pub(super) enum Target<'db> {
    Token(Cursor<'db>),
    Macro(Entity),
}

pub(super) fn target_at(db: &dyn Db, unit: Unit, file: File, offset: u32) -> Option<(Location, Target<'_>)> {
    let (run, token) = written_at(db, file, offset)
        .filter(|(run, token)| run.tokens().kind(*token) == TokenKind::Identifier)?;
    let (at, name) = (run.location(token), run.tokens().text(token));
    let number = number_at(db, unit, file, at.start);
    if let Some(cursor) =
        Cursor::on(db, unit, number).filter(|cursor| !cursor.is_from_macro() && cursor.location() == at)
    {
        return Some((at, Target::Token(cursor)));
    }
    run.names().find(|(other, _)| *other == token)?;
    let in_a_macro = || {
        tokens_named(db, unit, name).find(|cursor| cursor.is_from_macro() && cursor.spellings().contains(&at))
    };
    let target = macro_entity(db, unit, name, number)
        .map(Target::Macro)
        .or_else(|| in_a_macro().map(Target::Token))?;
    Some((at, target))
}

/// The identifier at a byte, and what it names.
pub(super) fn entity_at(db: &dyn Db, unit: Unit, file: File, offset: u32) -> Option<(Location, Entity)> {
    match target_at(db, unit, file, offset)? {
        (at, Target::Token(cursor)) => Some((at, cursor.entity()?)),
        (at, Target::Macro(entity)) => Some((at, entity)),
    }
}

/// Where a unit names something, each place once. The entity may come from another unit.
pub(super) fn occurrences(db: &dyn Db, unit: Unit, entity: &Entity) -> Vec<Occurrence> {
    let mut found =
        if entity.kind == Kind::Macro { of_macro(db, unit, entity) } else { of_symbol(db, unit, entity) };
    let mut seen = FxHashSet::default();
    found.retain(|occurrence| seen.insert(occurrence.at));
    found
}

fn of_symbol(db: &dyn Db, unit: Unit, entity: &Entity) -> Vec<Occurrence> {
    let names_it = |cursor: &Cursor<'_>| cursor.entity().is_some_and(|other| other.is(db, entity));
    tokens_named(db, unit, &entity.name).filter(names_it).flat_map(Cursor::occurrences).collect()
}

impl Cursor<'_> {
    /// The places where this token is written.
    pub(super) fn occurrences(self) -> Vec<Occurrence> {
        let is_write = index(self.db, self.item()).writes.binary_search(&self.token).is_ok();
        let occurrence =
            |at, is_pasted| Occurrence { at, is_declaration: self.is_declaration(), is_write, is_pasted };
        let spellings = self.spellings();
        let pasted = spellings.is_empty().then(|| occurrence(self.location(), true));
        spellings.into_iter().map(|at| occurrence(at, false)).chain(pasted).collect()
    }
}

/// Code that is switched off counts too, as a macro means the same there.
pub(super) fn of_macro(db: &dyn Db, unit: Unit, entity: &Entity) -> Vec<Occurrence> {
    if !macro_entity(db, unit, &entity.name, 0).is_some_and(|own| own.is(db, entity)) {
        return Vec::new();
    }
    let unexpanded: FxHashSet<_> = tokens_named(db, unit, &entity.name).flat_map(Cursor::spellings).collect();
    let files = std::iter::once(unit.root(db)).chain(included_files(db, unit).iter().copied());
    let mut found = Vec::new();
    for run in files.flat_map(|file| written(db, file)) {
        for (token, _) in run.names().filter(|(_, name)| *name == entity.name) {
            let (at, is_declaration) = (run.location(token), run.directive() == Some("define") && token == 2);
            found.extend((!unexpanded.contains(&at)).then_some(Occurrence {
                at,
                is_declaration,
                is_write: false,
                is_pasted: false,
            }));
        }
    }
    found
}

/// For a rename from one of these names to the other.
pub(super) fn fingerprint(db: &dyn Db, unit: Unit, names: [&str; 2]) -> Fingerprint {
    let (mut hasher, mut bindings) = (FxBuildHasher.build_hasher(), Vec::new());
    let tokens = preprocess(db, unit).pieces.iter().flat_map(|piece| piece.tokens().iter());
    for (number, (_, text)) in (0..).zip(tokens) {
        if !names.contains(&text) {
            text.hash(&mut hasher);
            continue;
        }
        let declaration = |cursor: Cursor<'_>| cursor.declarations(&cursor.meaning()?).first().copied();
        bindings.push(
            Cursor::on(db, unit, number).and_then(declaration).and_then(|span| token_number(db, unit, span)),
        );
    }
    Fingerprint { tokens: hasher.finish(), bindings }
}
