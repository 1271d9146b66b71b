//! What a name stands for, and where that is declared.

use std::sync::Arc;

use lanescope_ir::{Name, StructType};
use lanescope_language::Unit;
use lanescope_language::editor::{Entity, Kind};
use lanescope_source::{Db, Location, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::Cursor;
use crate::builtins;
use crate::check::index::{Meaning, Mention, index};
use crate::check::symbols::{Key, Symbol, declared_anywhere};
use crate::hir::{Binding, Storage, Variable};
use crate::item::{Item, ItemKind, items, token_number};
use crate::preprocess::{preprocess, written_at};
use crate::token::TokenKind;

pub(super) fn kind_of_variable(variable: &Variable) -> Kind {
    match (&variable.binding, variable.storage) {
        (_, Storage::Const) => Kind::Constant,
        (_, Storage::In | Storage::Uniform) => Kind::ReadOnly,
        _ => Kind::Variable,
    }
}

pub(super) fn kind_of_symbol(symbol: &Symbol) -> Option<Kind> {
    match symbol {
        Symbol::Variable(variable) => Some(kind_of_variable(variable)),
        Symbol::Function(_) => Some(Kind::Function),
        Symbol::Struct(..) | Symbol::Reference(..) | Symbol::SubroutineType(_) => Some(Kind::Struct),
        Symbol::Block(..) => Some(Kind::Block),
        Symbol::Defaults(..) | Symbol::Precision(..) | Symbol::Invalid => None,
    }
}

/// Each owner that declares a member of some name, and where it does.
type Declarations = Vec<(Arc<StructType>, Span)>;

/// The members that a unit declares outside its functions, by their owner's name and their own.
#[salsa::tracked]
fn global_members(db: &dyn Db, unit: Unit) -> FxHashMap<(Name, Name), Declarations> {
    let mut members = FxHashMap::<_, Vec<_>>::default();
    let has_braces = |item: &&Item<'_>| {
        item.kind(db) == ItemKind::Declaration && item.header(db).kinds().contains(&TokenKind::OpenBrace)
    };
    for &item in items(db, unit).iter().filter(has_braces) {
        for (owner, position, span) in declared_members(db, item) {
            members
                .entry((owner.name.clone(), owner.members[position].name.clone()))
                .or_default()
                .push((owner.clone(), span));
        }
    }
    members
}

fn declared_members<'db>(
    db: &'db dyn Db,
    item: Item<'db>,
) -> impl Iterator<Item = (&'db Arc<StructType>, usize, Span)> {
    index(db, item).mentions.iter().filter_map(move |mention| match mention {
        &Mention { token, meaning: Meaning::Member(ref owner, position), is_declaration: true } => {
            Some((owner, position as usize, Span { anchor: item.anchor(db), start: token, end: token + 1 }))
        }
        _ => None,
    })
}

/// Types carry no positions, so structures that are spelled alike count as one. An input block and an
/// output block often are.
fn are_alike(one: &StructType, other: &StructType) -> bool {
    one.name == other.name
        && one.members.iter().map(|it| &it.name).eq(other.members.iter().map(|it| &it.name))
}

impl Cursor<'_> {
    /// What the checker made of this token, or else what its scope says.
    pub(super) fn meaning(self) -> Option<Meaning> {
        let name = (self.kind() == TokenKind::Identifier).then(|| self.text())?;
        if let Some(mention) = index(self.db, self.item()).mention(self.token) {
            return Some(mention.meaning.clone());
        }
        if self.follows(TokenKind::Dot) {
            let receiver = self.receiver()?;
            let owner = receiver.as_struct()?;
            let position = owner.members.iter().position(|member| member.name == name)?;
            return Some(Meaning::Member(Arc::new(owner.clone()), position as u32));
        }
        let dialect = self.item().dialect(self.db);
        if builtins::types::find(name).is_some_and(|(_, gate)| gate.is_open(dialect)) || self.is_layout_id() {
            return None;
        }
        let declared = self.symbols(name).next_back().cloned().map(Meaning::Symbol);
        declared.or_else(|| builtins::function(name).map(|_| Meaning::BuiltInFunction(None)))
    }

    pub(super) fn is_declaration(self) -> bool {
        index(self.db, self.item()).mention(self.token).is_some_and(|mention| mention.is_declaration)
    }

    pub(super) fn kind_of(self, meaning: &Meaning) -> Option<Kind> {
        match meaning {
            Meaning::Symbol(Symbol::Variable(variable))
                if matches!(variable.binding, Binding::Local(_))
                    && (variable.span.start as usize) < self.item().header(self.db).len() =>
            {
                Some(Kind::Parameter)
            }
            Meaning::Symbol(symbol) => kind_of_symbol(symbol),
            Meaning::Member(..) | Meaning::Swizzle(_) => Some(Kind::Member),
            Meaning::Parameter(_) => Some(Kind::Parameter),
            Meaning::BuiltInFunction(_) => Some(Kind::Function),
            Meaning::Unknown => None,
        }
    }

    /// The names that declare what this token means, with the definition first.
    pub(super) fn declarations(self, meaning: &Meaning) -> Vec<Span> {
        let (db, unit) = (self.db, self.unit());
        let namesakes = || declared_anywhere(db, unit, Key::Name(self.text().into())).iter();
        let mut spans: Vec<_> = match meaning {
            Meaning::Symbol(Symbol::Function(signature)) => {
                let mut twins: Vec<_> =
                    namesakes().filter_map(Symbol::as_function).chain([signature]).collect();
                twins.retain(|twin| twin.symbol == signature.symbol);
                twins.sort_by_key(|twin| !twin.has_body);
                twins.iter().map(|twin| twin.span).collect()
            }
            Meaning::Symbol(Symbol::Reference(..)) => namesakes().rev().map(Symbol::span).collect(),
            Meaning::Symbol(symbol) => vec![symbol.span()],
            Meaning::Member(owner, position) => {
                let is_local = index(db, self.item()).locals_named(&owner.name, self.token).next().is_some()
                    || owner.name.is_empty()
                    || self.is_declaration();
                let is_local = is_local && self.item().kind(db) == ItemKind::Function;
                let own = is_local
                    .then(|| declared_members(db, self.item()))
                    .into_iter()
                    .flatten()
                    .filter(|found| found.1 == *position as usize && are_alike(found.0, owner));
                let global = global_members(db, unit)
                    .get(&(owner.name.clone(), self.text().into()))
                    .into_iter()
                    .flatten();
                let global = global.filter(|(other, _)| are_alike(other, owner)).map(|(_, span)| *span);
                own.map(|found| found.2).chain(global).collect()
            }
            Meaning::Parameter(_) => vec![self.span()],
            Meaning::Swizzle(_) | Meaning::BuiltInFunction(_) | Meaning::Unknown => Vec::new(),
        };
        let mut seen = FxHashSet::default();
        spans.retain(|span| !span.is_none() && seen.insert(*span));
        spans
    }

    pub(super) fn entity(self) -> Option<Entity> {
        let (meaning, unit) = (self.meaning()?, self.unit());
        let place = |span| {
            let cursor = Cursor::on(self.db, unit, token_number(self.db, unit, span)?)?;
            Some(cursor.spellings().first().copied().unwrap_or_else(|| cursor.location()))
        };
        let declarations = self.declarations(&meaning).into_iter().filter_map(place).collect();
        Some(Entity { name: self.text().into(), kind: self.kind_of(&meaning)?, declarations })
    }

    /// Its own text, or the use of the macro that made it.
    pub(super) fn location(self) -> Location {
        preprocess(self.db, self.unit()).piece_of(self.number()).location(self.number())
    }

    pub(super) fn is_from_macro(self) -> bool {
        preprocess(self.db, self.unit()).piece_of(self.number()).origin(self.number()).is_expansion
    }

    /// Where its letters are written, which may be in the bodies of macros. A pasted token has no such place.
    pub(super) fn spellings(self) -> Vec<Location> {
        let (output, at) = (preprocess(self.db, self.unit()), self.location());
        if !self.is_from_macro() {
            return vec![at];
        }
        let (mut pending, mut seen, mut found) =
            (vec![output.macro_used_for(self.number())], FxHashSet::default(), Vec::new());
        while let Some(name) = pending.pop() {
            let definition = seen.insert(name).then(|| output.definition(name, self.number())).flatten();
            let Some((line, _)) = definition.and_then(|at| written_at(self.db, at.file, at.start)) else {
                continue;
            };
            for (token, word) in line.names().skip(1) {
                let is_pasted = [token - 1, token + 1]
                    .iter()
                    .any(|&beside| line.tokens().kind(beside) == TokenKind::HashHash);
                let is_member = line.tokens().kind(token - 1) == TokenKind::Dot;
                if word == self.text() && !is_pasted && is_member == self.follows(TokenKind::Dot) {
                    found.push(line.location(token));
                }
                pending.push(word);
            }
        }
        found
    }
}

/// A macro is known by its name, as branches of an `#if` may each define it.
pub(super) fn macro_entity(db: &dyn Db, unit: Unit, name: &str, before: u32) -> Option<Entity> {
    let output = preprocess(db, unit);
    let current = output.definition(name, before);
    let others = output.definitions().filter(|&(defined, at)| defined == name && Some(at) != current);
    let declarations: Vec<_> = current.into_iter().chain(others.map(|(_, at)| at)).collect();
    let is_given = unit.options(db).defines.iter().any(|(given, _)| given.split('(').next() == Some(name));
    (is_given || !declarations.is_empty()).then(|| Entity {
        name: name.into(),
        kind: Kind::Macro,
        declarations,
    })
}
