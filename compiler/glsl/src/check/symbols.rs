//! Which global declarations an item can see.
//!
//! An item depends on the others only through [`visible`], one name at a time. So an edit spreads to
//! the items that use a name whose meaning it changed, and stops there.

use std::sync::Arc;

use lanescope_ir::{Name, Type};
use lanescope_language::Unit;
use lanescope_source::{Db, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::check_header;
use super::layout::Layout;
use crate::builtins;
use crate::hir::{Referent, Signature, Storage, Variable};
use crate::item::{Item, items};
use crate::syntax::ast::{BaseType, Declaration, DeclarationKind, Qualifier, TypeSpec};
use crate::syntax::keywords::Words;
use crate::syntax::parse_header;

/// What symbols are found by. Some declarations have no name, and yet bear on what follows them.
#[derive(Clone, Debug, PartialEq, Eq, Hash, salsa::SalsaValue)]
pub(crate) enum Key {
    Name(Name),
    /// Every [`Symbol::Defaults`] of a `layout(...) in;` or its like.
    Defaults,
    /// Every [`Symbol::Precision`].
    Precision,
    /// The variables that a built-in finds by their location or their storage. They stand under their names too.
    Passed,
    /// For each atomic counter, a [`Symbol::Defaults`] with the offset that follows it.
    Counters,
}

impl Key {
    pub(crate) fn name(&self) -> Option<&Name> {
        if let Key::Name(name) = self { Some(name) } else { None }
    }
}

impl From<&Name> for Key {
    fn from(name: &Name) -> Key {
        Key::Name(name.clone())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Symbol {
    Variable(Arc<Variable>),
    Function(Arc<Signature>),
    Struct(Type, Span),
    SubroutineType(Arc<Signature>),
    /// A `buffer_reference` block, or with none its forward declaration.
    Reference(Option<Arc<Referent>>, Span),
    /// A block's name, which is reserved but cannot be used.
    Block(Storage, Span),
    /// `layout(...) in;`
    Defaults(Storage, Layout),
    /// A type that has been given a default precision, with its keyword.
    Precision(Type, Words),
    /// Its declaration has an error.
    Invalid,
}

impl Symbol {
    pub(crate) fn as_function(&self) -> Option<&Arc<Signature>> {
        if let Symbol::Function(signature) = self { Some(signature) } else { None }
    }

    pub(crate) fn as_subroutine_type(&self) -> Option<&Arc<Signature>> {
        if let Symbol::SubroutineType(signature) = self { Some(signature) } else { None }
    }

    pub(crate) fn as_variable(&self) -> Option<&Arc<Variable>> {
        if let Symbol::Variable(variable) = self { Some(variable) } else { None }
    }

    pub(crate) fn span(&self) -> Span {
        match self {
            Symbol::Variable(variable) => variable.span,
            Symbol::Function(signature) | Symbol::SubroutineType(signature) => signature.span,
            Symbol::Struct(_, span) | Symbol::Block(_, span) | Symbol::Reference(_, span) => *span,
            Symbol::Defaults(..) | Symbol::Precision(..) | Symbol::Invalid => Span::NONE,
        }
    }
}

/// What a declaration introduces, by its syntax alone.
pub(super) fn declared_keys(declaration: &Declaration) -> Vec<Key> {
    let mut keys = match declaration.kind {
        DeclarationKind::Precision(_) => vec![Key::Precision],
        DeclarationKind::Defaults => vec![Key::Defaults],
        _ => written_names(declaration).into_iter().map(Key::Name).collect(),
    };
    let may_be_passed = |qualifier: &Qualifier| match qualifier {
        Qualifier::Word(word, _) => Words::PASSED.contains(*word),
        other => matches!(other, Qualifier::Intrinsic(_)),
    };
    keys.extend(declaration.qualifiers.iter().any(may_be_passed).then_some(Key::Passed));
    if let DeclarationKind::Variables(TypeSpec { base: BaseType::Named(ty), .. }, _) = &declaration.kind
        && ty.text == "atomic_uint"
    {
        keys.push(Key::Counters);
    }
    keys
}

fn written_names(declaration: &Declaration) -> Vec<Name> {
    let struct_name = |ty: &TypeSpec| match &ty.base {
        BaseType::Struct(name, _) => name.as_ref().map(|name| name.text.clone()),
        _ => None,
    };
    match &declaration.kind {
        DeclarationKind::Variables(ty, declarators) => struct_name(ty)
            .into_iter()
            .chain(declarators.iter().map(|declarator| declarator.name.text.clone()))
            .collect(),
        DeclarationKind::Block(block) => {
            let members = block
                .members
                .iter()
                .flat_map(|group| &group.declarators)
                .filter(|_| block.instance.is_none());
            let variables = block.instance.iter().chain(members).map(|declarator| &declarator.name);
            let own = std::iter::once(&block.name).chain(variables).map(|name| name.text.clone());
            own.chain(block.inline.iter().flat_map(written_names)).collect()
        }
        DeclarationKind::Function(prototype) => {
            struct_name(&prototype.result).into_iter().chain([prototype.name.text.clone()]).collect()
        }
        DeclarationKind::Requalify(names) if declaration.is_forward() || declaration.has_only_layout() => {
            names.iter().map(|name| name.text.clone()).collect()
        }
        DeclarationKind::Requalify(_) | DeclarationKind::Precision(_) | DeclarationKind::Defaults => {
            Vec::new()
        }
    }
}

#[derive(Default, PartialEq, Eq, salsa::SalsaValue)]
struct NameIndex<'db> {
    /// The positions of the items that declare each name, in order.
    declarers: FxHashMap<Key, SmallVec<[u32; 2]>>,
    positions: FxHashMap<Item<'db>, u32>,
}

#[salsa::tracked]
fn name_index<'db>(db: &'db dyn Db, unit: Unit) -> NameIndex<'db> {
    let mut index = NameIndex::default();
    for (position, &item) in (0..).zip(items(db, unit)) {
        index.positions.insert(item, position);
        for key in declared_keys(&parse_header(db, item).tree) {
            let declarers = index.declarers.entry(key).or_default();
            if declarers.last() != Some(&position) {
                declarers.push(position);
            }
        }
    }
    index
}

/// What the items before `end` declare by this name, in order.
fn symbols_before(db: &dyn Db, unit: Unit, key: &Key, end: u32) -> Vec<Symbol> {
    let declarers =
        name_index(db, unit).declarers.get(key).into_iter().flatten().take_while(|&&position| position < end);
    let symbols =
        declarers.flat_map(|&position| &check_header(db, items(db, unit)[position as usize]).symbols);
    symbols.filter(|(declared, _)| declared == key).map(|(_, symbol)| symbol.clone()).collect()
}

fn symbols_before_item(db: &dyn Db, item: Item<'_>, key: &Key) -> Vec<Symbol> {
    let unit = item.unit(db);
    symbols_before(db, unit, key, name_index(db, unit).positions.get(&item).copied().unwrap_or(0))
}

/// A name as one item uses it. As a tracked structure it is freed with the check that made it. An interned
/// pair would not be: salsa reuses no slot behind one that is still in use.
#[salsa::tracked]
struct Use<'db> {
    #[returns(copy)]
    item: Item<'db>,
    key: Key,
}

/// The declarations of a name before an item, in order: declare-before-use, and the overload set.
#[salsa::tracked(returns(deref))]
fn visible<'db>(db: &'db dyn Db, used: Use<'db>) -> Vec<Symbol> {
    symbols_before_item(db, used.item(db), used.key(db))
}

pub(super) type LookUp<'db> = fn(&'db dyn Db, Item<'db>, &Key) -> &'db [Symbol];

/// What is [`visible`]. Only a query may ask.
pub(super) fn visible_to_query<'db>(db: &'db dyn Db, item: Item<'db>, key: &Key) -> &'db [Symbol] {
    visible(db, Use::new(db, item, key.clone()))
}

/// The same, outside any query.
pub(crate) fn visible_to_editor<'db>(db: &'db dyn Db, item: Item<'db>, key: &Key) -> &'db [Symbol] {
    match symbols_before_item(db, item, key).len() {
        0 => &[],
        count => &declared_anywhere(db, item.unit(db), key.clone())[..count],
    }
}

/// Every declaration of a name. A header's check must not ask, as that would be a cycle.
#[salsa::tracked(returns(deref))]
pub(crate) fn declared_anywhere(db: &dyn Db, unit: Unit, key: Key) -> Vec<Symbol> {
    symbols_before(db, unit, &key, u32::MAX)
}

/// The built-in functions whose names the unit declares too. It is usually empty, which spares
/// each function a query for each built-in that it calls.
#[salsa::tracked]
pub(super) fn shadowed_built_ins(db: &dyn Db, unit: Unit) -> FxHashSet<Name> {
    name_index(db, unit)
        .declarers
        .keys()
        .filter_map(Key::name)
        .filter(|name| builtins::function(name).is_some())
        .cloned()
        .collect()
}

/// Whether the unit has a `precision` statement outside its functions. That spares most items a query.
#[salsa::tracked(returns(copy))]
pub(super) fn declares_precision(db: &dyn Db, unit: Unit) -> bool {
    name_index(db, unit).declarers.contains_key(&Key::Precision)
}

/// The global names, each with whether it is declared before `item`. Only for wording an error.
pub(super) fn global_names<'db>(db: &'db dyn Db, item: Item<'db>) -> impl Iterator<Item = (&'db Name, bool)> {
    let index = name_index(db, item.unit(db));
    let position = index.positions.get(&item).copied().unwrap_or(0);
    index.declarers.iter().filter_map(move |(key, declarers)| Some((key.name()?, declarers[0] < position)))
}
