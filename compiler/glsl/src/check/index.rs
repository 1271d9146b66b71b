//! What each name in an item stands for, as an editor asks.
//!
//! The item is checked once more, with the checker taking notes. Compiling takes none.

use std::ops::Range;
use std::sync::Arc;

use lanescope_ir::{Name, StructType, Type};
use lanescope_source::{Anchor, Db, Span};
use rustc_hash::FxHashMap;

use super::check_header;
use super::context::Context;
use super::expressions::check_expression;
use super::functions::function_body;
use super::references::dereference;
use super::symbols::{Symbol, visible_to_editor, visible_to_query};
use super::variables::check_declaration;
use crate::builtins::overload::Param;
use crate::hir::{Binding, Local, Variable};
use crate::item::{Item, ItemKind};
use crate::syntax::ast::{DeclarationKind, MemberGroup};
use crate::syntax::{parse_body, parse_expression, parse_header};

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Index {
    /// In order, and one for a token at most. The names of types have none, nor has broken code.
    pub mentions: Vec<Mention>,
    /// In order of declaration.
    pub locals: Vec<Scoped>,
    /// The tokens that name a variable which is assigned to.
    pub writes: Vec<u32>,
    /// The positions in `locals` of each name.
    by_name: FxHashMap<Name, Vec<usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Mention {
    pub token: u32,
    pub meaning: Meaning,
    pub is_declaration: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Meaning {
    Symbol(Symbol),
    Member(Arc<StructType>, u32),
    /// Of a prototype.
    Parameter(Param),
    Swizzle(Type),
    /// With the overload that is called, if that is known.
    BuiltInFunction(Option<String>),
    /// It is being declared, and that failed.
    Unknown,
}

/// A symbol of a function's own, and the tokens that can see it.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Scoped {
    pub name: Name,
    pub symbol: Symbol,
    pub tokens: Range<u32>,
}

impl Index {
    pub(crate) fn mention(&self, token: u32) -> Option<&Mention> {
        self.mentions.binary_search_by_key(&token, |mention| mention.token).ok().map(|at| &self.mentions[at])
    }

    /// Outermost first.
    pub(crate) fn locals_named(
        &self,
        name: &str,
        token: u32,
    ) -> impl DoubleEndedIterator<Item = &Scoped> + use<'_> {
        let named = self.by_name.get(name).into_iter().flatten().map(|&position| &self.locals[position]);
        named.filter(move |local| local.tokens.contains(&token))
    }

    pub(crate) fn locals_at(&self, token: u32) -> impl DoubleEndedIterator<Item = &Scoped> {
        self.locals.iter().filter(move |local| local.tokens.contains(&token))
    }
}

#[salsa::tracked(lru = 256)]
pub(crate) fn index<'db>(db: &'db dyn Db, item: Item<'db>) -> Index {
    let header = &parse_header(db, item).tree;
    let recorder = Recorder { anchor: item.anchor(db), index: Some(Box::default()) };
    let mut cx = Context::new(db, item, visible_to_query, recorder);
    check_declaration(&mut cx, header, &mut Vec::new());
    if let (ItemKind::Function, DeclarationKind::Function(prototype), Some(signature)) =
        (item.kind(db), &header.kind, check_header(db, item).signature())
    {
        cx = Context::new(db, item, visible_to_query, cx.recorder);
        function_body(&mut cx, prototype, signature, &parse_body(db, item).tree, false);
    }
    let mut index = *cx.recorder.index.unwrap_or_default();
    for (position, local) in index.locals.iter().enumerate() {
        index.by_name.entry(local.name.clone()).or_default().push(position);
    }
    let rank = |meaning: &Meaning| match meaning {
        Meaning::Symbol(_) => 0,
        Meaning::Unknown => 2,
        _ => 1,
    };
    index.mentions.sort_by_key(|mention| (mention.token, rank(&mention.meaning), !mention.is_declaration));
    index.mentions.dedup_by_key(|mention| mention.token);
    index.writes.sort_unstable();
    index
}

/// The type of some of an item's tokens, taken as an expression by themselves.
pub(crate) fn type_of(db: &dyn Db, item: Item<'_>, tokens: Range<u32>) -> Option<Type> {
    let (index, mut cx) = (index(db, item), Context::new(db, item, visible_to_editor, Recorder::default()));
    let written = item.tokens(db, tokens.clone());
    cx.scoped(|cx| {
        for local in written.iter().filter_map(|(_, name)| index.locals_named(name, tokens.start).next_back())
        {
            adopt(cx, local);
        }
        let value = check_expression(cx, &parse_expression(db, item, &written, tokens.start))?;
        if crate::special::is_reference(&value.ty) { dereference(cx, value) } else { Some(value) }
            .map(|value| value.ty)
    })
}

/// Brings a local of an earlier check into scope.
fn adopt(cx: &mut Context<'_>, local: &Scoped) {
    let symbol = match &local.symbol {
        Symbol::Variable(variable) if matches!(variable.binding, Binding::Local(_)) => {
            let id = cx.function.body.locals.push(Local::new(
                local.name.clone(),
                variable.ty.clone(),
                variable.span,
                variable.words,
            ));
            Symbol::Variable(Variable { binding: Binding::Local(id), ..(**variable).clone() }.into())
        }
        other => other.clone(),
    };
    cx.insert(&local.name, symbol);
}

/// Takes the notes for an [`Index`]. The default takes none.
#[derive(Default)]
pub(super) struct Recorder {
    /// Of the item that is checked.
    anchor: Anchor,
    index: Option<Box<Index>>,
}

impl Recorder {
    /// Notes what the first token of a span means.
    pub(super) fn note_use(&mut self, span: Span, meaning: impl FnOnce() -> Meaning) {
        if let Some(index) = &mut self.index {
            index.mentions.push(Mention { token: span.start, meaning: meaning(), is_declaration: false });
        }
    }

    pub(super) fn note_declaration(&mut self, span: Span, meaning: impl FnOnce() -> Meaning) {
        if let Some(index) = &mut self.index {
            index.mentions.push(Mention { token: span.start, meaning: meaning(), is_declaration: true });
        }
    }

    pub(super) fn note_write(&mut self, span: Span) {
        self.index.iter_mut().for_each(|index| index.writes.push(span.start));
    }

    /// Notes a symbol that is coming into scope, if this item has its name.
    pub(super) fn note_symbol(&mut self, name: &Name, symbol: &Symbol, is_local: bool) {
        let span = symbol.span();
        let Some(index) = self.index.as_mut().filter(|_| span.anchor == self.anchor) else { return };
        if is_local {
            index.locals.push(Scoped {
                name: name.clone(),
                symbol: symbol.clone(),
                tokens: span.start..u32::MAX,
            });
        }
        self.note_declaration(span, || Meaning::Symbol(symbol.clone()));
    }

    pub(super) fn note_members(&mut self, groups: &[MemberGroup], owner: Option<&Arc<StructType>>) {
        for (position, member) in (0..).zip(groups.iter().flat_map(|group| &group.declarators)) {
            let meaning = || owner.map_or(Meaning::Unknown, |owner| Meaning::Member(owner.clone(), position));
            self.note_declaration(member.name.span, meaning);
        }
    }

    /// Ends the scope of all that was declared within a statement.
    pub(super) fn end_scopes(&mut self, statement: Span) {
        let Some(index) = &mut self.index else { return };
        let within = index.locals.iter_mut().rev().take_while(|local| local.tokens.start >= statement.start);
        within.for_each(|local| local.tokens.end = local.tokens.end.min(statement.end));
    }
}
