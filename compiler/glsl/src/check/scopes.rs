//! The names that are visible at a point of an item: its own, by scope, over those of earlier items.

use lanescope_ir::Name;
use lanescope_source::Db;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::symbols::{Key, LookUp, Symbol};
use crate::item::Item;

pub(super) struct Scopes<'db> {
    db: &'db dyn Db,
    item: Item<'db>,
    look_up: LookUp<'db>,
    /// This item's own symbols, each with the depth of its scope, innermost last. Depth 0 is global.
    own: FxHashMap<Key, SmallVec<[(usize, Symbol); 1]>>,
    /// The names in `own` in order of declaration, and where each open scope starts among them.
    order: Vec<Key>,
    scope_starts: Vec<usize>,
    /// What `look_up` has answered so far.
    earlier: FxHashMap<Key, &'db [Symbol]>,
}

impl<'db> Scopes<'db> {
    pub(super) fn new(db: &'db dyn Db, item: Item<'db>, look_up: LookUp<'db>) -> Self {
        let (own, earlier) = Default::default();
        Scopes { db, item, look_up, own, order: Vec::new(), scope_starts: Vec::new(), earlier }
    }

    /// What the item has declared at global scope, in order.
    pub(super) fn into_globals(mut self) -> Vec<(Key, Symbol)> {
        let take = |key: Key| self.own.get_mut(&key)?.pop().map(|(_, symbol)| (key, symbol));
        let mut symbols: Vec<_> = self.order.into_iter().rev().filter_map(take).collect();
        symbols.reverse();
        symbols
    }

    pub(super) fn open(&mut self) {
        self.scope_starts.push(self.order.len());
    }

    pub(super) fn close(&mut self) {
        let start = self.scope_starts.pop().unwrap_or(0);
        for key in self.order.drain(start..) {
            self.own.get_mut(&key).and_then(SmallVec::pop);
        }
    }

    pub(super) fn insert(&mut self, key: Key, symbol: Symbol) {
        self.own.entry(key.clone()).or_default().push((self.scope_starts.len(), symbol));
        self.order.push(key);
    }

    pub(super) fn is_global_scope(&self) -> bool {
        self.scope_starts.is_empty()
    }

    /// What earlier items declare by this key.
    pub(super) fn earlier(&mut self, key: impl Into<Key>) -> &'db [Symbol] {
        self.earlier.entry(key.into()).or_insert_with_key(|key| (self.look_up)(self.db, self.item, key))
    }

    /// This item's own declarations that are in scope, outermost first.
    pub(super) fn own(&self, key: &Key) -> impl DoubleEndedIterator<Item = &Symbol> + use<'_> {
        self.own.get(key).into_iter().flatten().map(|(_, symbol)| symbol)
    }

    pub(super) fn own_names(&self) -> impl Iterator<Item = &Name> {
        self.order.iter().filter_map(Key::name)
    }

    /// Every declaration that is in scope, outermost first.
    pub(super) fn all<K: Into<Key>>(
        &mut self,
        key: K,
    ) -> impl DoubleEndedIterator<Item = &Symbol> + use<'_, 'db, K> {
        let key = key.into();
        self.earlier(key.clone()).iter().chain(self.own(&key))
    }

    /// What a name means here, unless it is a built-in.
    pub(super) fn lookup(&mut self, name: &Name) -> Option<Symbol> {
        let own = self.own(&name.into()).next_back().cloned();
        own.or_else(|| self.earlier(name).last().cloned())
    }

    /// The latest declaration of a name in the innermost scope.
    pub(super) fn in_this_scope(&mut self, name: &Name) -> Option<Symbol> {
        let depth = self.scope_starts.len();
        let own =
            self.own.get(&name.into()).and_then(|symbols| symbols.last()).filter(|(at, _)| *at == depth);
        let own = own.map(|(_, symbol)| symbol.clone());
        own.or_else(|| if depth == 0 { self.earlier(name).last().cloned() } else { None })
    }
}
