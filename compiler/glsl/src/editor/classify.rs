//! What each identifier of a file is, for colouring, and which of its text is switched off.

use lanescope_language::Unit;
use lanescope_language::editor::{Classified, Kind};
use lanescope_source::{Db, File, Location};
use rustc_hash::FxHashSet;

use super::cursor::Cursor;
use crate::builtins;
use crate::check::index::Meaning;
use crate::check::symbols::Symbol;
use crate::item::placed_items;
use crate::preprocess::{preprocess, written};
use crate::token::TokenKind;

/// The text between directives that `#if` leaves out, when the file is first read.
pub(super) fn inactive_regions(db: &dyn Db, unit: Unit, file: File) -> Vec<Location> {
    preprocess(db, unit).inactive_regions(file).collect()
}

/// In order, and with no two at one place.
pub(super) fn classify(db: &dyn Db, unit: Unit, file: File) -> Vec<Classified> {
    let output = preprocess(db, unit);
    let mut found = Vec::new();
    for &placed in placed_items(db, unit) {
        let identifiers = Cursor::all(db, placed).filter(|cursor| cursor.kind() == TokenKind::Identifier);
        let is_elsewhere =
            [placed.start, placed.end - 1].iter().all(|&end| output.locate(end..end + 1).file != file);
        if !is_elsewhere {
            found.extend(
                identifiers
                    .filter(|cursor| !cursor.is_from_macro())
                    .filter_map(of_token)
                    .filter(|it| it.at.file == file),
            );
        }
    }
    let given = unit.options(db).defines.iter().filter_map(|(name, _)| name.split('(').next());
    let macros: FxHashSet<_> = output.definitions().map(|(name, _)| name).chain(given).collect();
    for run in written(db, file).filter(|_| !macros.is_empty()) {
        found.extend(run.names().filter(|(_, name)| macros.contains(name)).map(|(token, _)| Classified {
            at: run.location(token),
            kind: Kind::Macro,
            is_declaration: run.directive() == Some("define") && token == 2,
            is_built_in: false,
        }));
    }
    found.sort_by_key(|classified| classified.at.start);
    found.dedup_by_key(|classified| classified.at.start);
    found
}

fn of_token(cursor: Cursor<'_>) -> Option<Classified> {
    let at = cursor.location();
    let Some(meaning) = cursor.meaning() else {
        let is_type = builtins::types::find(cursor.text()).is_some() && !cursor.follows(TokenKind::Dot);
        return is_type.then_some(Classified {
            at,
            kind: Kind::Type,
            is_declaration: false,
            is_built_in: true,
        });
    };
    let is_built_in = match &meaning {
        Meaning::Symbol(Symbol::Variable(variable)) => variable.span.is_none(),
        other => matches!(other, Meaning::BuiltInFunction(_)),
    };
    Some(Classified {
        at,
        kind: cursor.kind_of(&meaning)?,
        is_declaration: cursor.is_declaration(),
        is_built_in,
    })
}
