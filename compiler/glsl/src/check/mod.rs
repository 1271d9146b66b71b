//! The type checker: from the syntax of one item to symbols and a checked tree.
//!
//! A check that fails reports once and gives `None`, and whatever is handed that `None` fails without
//! a word. A name whose declaration failed is [`Symbol::Invalid`], and using it fails the same way.
//! So every error that is reported is independent of the others.
//!
//! The rules are plain functions, a file for each topic. The state that they share is the parts of a [`Context`].

mod access;
mod attributes;
mod block_layout;
mod blocks;
mod built_in_blocks;
mod built_in_calls;
mod calls;
mod constructors;
mod context;
mod expectations;
mod expressions;
mod fold;
mod functions;
mod generics;
pub(crate) mod heaps;
pub(crate) mod index;
mod interface;
mod intrinsics;
pub(crate) mod layout;
pub(crate) mod layout_table;
pub(crate) mod legacy;
mod lints;
mod memory_order;
mod names;
mod operators;
pub(crate) mod packing;
mod paths;
mod precisions;
mod qualifiers;
mod redeclare;
mod references;
mod reporter;
mod scopes;
mod statements;
mod subroutines;
pub(crate) mod symbols;
mod type_specs;
mod uniforms;
mod variables;
mod vectors;

use std::sync::Arc;

use lanescope_ir::{Capability, Name};
use lanescope_source::{Code, Db, Diagnostic, Span};

use crate::hir::{Body, Expr, GlobalPart, Signature, Variable};
use crate::item::Item;
use crate::syntax::ast::{self, DeclarationKind};
use crate::syntax::keywords::Words;
use crate::syntax::{parse_body, parse_header};
pub(crate) use built_in_calls::DECODER;
use context::Context;
use functions::function_body;
use index::Recorder;
use layout::Setting;
use packing::Room;
pub(crate) use qualifiers::decorations;
pub(crate) use subroutines::Subroutine;
use symbols::{Key, LookUp, Symbol, declared_anywhere, declared_keys, visible_to_query};
use variables::check_declaration;

/// What checking an item's header or its body gives.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Checked {
    /// What a header declares, in order.
    pub symbols: Vec<(Key, Symbol)>,
    /// A function's statements, or the assignments that initialise a declaration's globals at run time.
    pub body: Body,
    pub facts: UnitFacts,
    pub diagnostics: Vec<Diagnostic>,
    /// It has an error, or depends on a declaration with one.
    pub is_broken: bool,
}

/// What an item says that only the whole unit can make sense of.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct UnitFacts {
    /// The first call of each function, by its symbol.
    pub calls: Vec<(Name, Span)>,
    /// The first use of each built-in variable that had not been redeclared.
    pub built_ins: Vec<(Name, Span)>,
    pub extents: Vec<(GlobalPart, Extent, Span)>,
    /// `invariant` and `precise`, given to a variable after its declaration.
    pub requalified: Vec<(GlobalPart, Words, Span)>,
    /// The layout qualifiers that are about the shader and not about a variable.
    pub settings: Vec<Setting>,
    /// A type has no way to mark a `precise` member, so one makes every store to any member precise.
    pub has_precise_members: bool,
    /// Those that `spirv_` qualifiers ask for.
    pub capabilities: Vec<Capability>,
    /// The first use of a handle as a plain value, which can be checked and not compiled.
    pub bindless: Option<Span>,
    pub subroutine: Option<Subroutine>,
    /// It takes derivatives or uses subgroups, so its neighbours need it even after it is discarded.
    pub needs_helpers: bool,
    /// The blocks that have an array with no size before their last member, with room for each member.
    pub open_blocks: Vec<(Name, Vec<Room>)>,
}

/// What is known of the size of an array that was declared without one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    AtLeast(u32),
    Exactly(u32),
    /// It is indexed at run time.
    Unbounded,
}

impl Checked {
    /// Those of a header's symbols that have names, in order.
    pub(crate) fn named(&self) -> impl DoubleEndedIterator<Item = (&Name, &Symbol)> {
        self.symbols.iter().filter_map(|(key, symbol)| Some((key.name()?, symbol)))
    }

    /// The function that a header declares.
    pub(crate) fn signature(&self) -> Option<&Arc<Signature>> {
        self.symbols.iter().rev().find_map(|(_, symbol)| symbol.as_function())
    }
}

#[salsa::tracked]
pub(crate) fn check_header<'db>(db: &'db dyn Db, item: Item<'db>) -> Checked {
    let parsed = parse_header(db, item);
    let mut cx = Context::new(db, item, visible_to_query, Recorder::default());
    let mut statements = Vec::new();
    check_declaration(&mut cx, &parsed.tree, &mut statements);
    let mut checked = cx.finish(statements);
    if !parsed.diagnostics.is_empty() {
        // What is missing from half a declaration would be blamed on all that uses it.
        let signature =
            checked.signature().map(|found| Arc::new(Signature { is_broken: true, ..(**found).clone() }));
        let symbol = signature.map_or(Symbol::Invalid, Symbol::Function);
        let symbols = declared_keys(&parsed.tree).into_iter().map(|key| (key, symbol.clone())).collect();
        checked = Checked {
            symbols,
            diagnostics: parsed.diagnostics.clone(),
            is_broken: true,
            ..Checked::default()
        };
    }
    checked
}

/// Only for an item that is a function.
#[salsa::tracked]
pub(crate) fn check_body<'db>(db: &'db dyn Db, item: Item<'db>) -> Checked {
    let (DeclarationKind::Function(prototype), Some(signature)) =
        (&parse_header(db, item).tree.kind, check_header(db, item).signature())
    else {
        return Checked { is_broken: true, ..Checked::default() };
    };
    let parsed = parse_body(db, item);
    let mut cx = Context::new(db, item, visible_to_query, Recorder::default());
    let statements =
        function_body(&mut cx, prototype, signature, &parsed.tree, parsed.diagnostics.is_empty());
    let mut checked = cx.finish(statements);
    // The parser's guess at what surrounds a syntax error is not worth reporting on.
    let is_beside = |one: Span, other: Span| one.start <= other.end + 1 && other.start <= one.end + 1;
    let is_beside_an_error = |span: Span| {
        let next = parsed.diagnostics.partition_point(|error| error.at.end + 1 < span.start);
        parsed.diagnostics.get(next).is_some_and(|error| is_beside(span, error.at))
    };
    checked.diagnostics.retain(|found| !is_beside_an_error(found.at));
    checked.is_broken |= !parsed.diagnostics.is_empty();
    checked.diagnostics.extend(parsed.diagnostics);
    if !checked.is_broken {
        checked.diagnostics.extend(lints::lint(&checked.body, signature));
    }
    checked.symbols.clear();
    checked
}

/// An expression that stands after all of the unit, of which `last` is the last item, and sees these variables too.
/// The body has their locals.
pub(crate) fn check_detached<'db>(
    db: &'db dyn Db,
    last: Item<'db>,
    body: Body,
    variables: Vec<Variable>,
    expression: &ast::Expr,
) -> Result<(Expr, Body), Diagnostic> {
    let look_up: LookUp<'db> = |db, item, key| declared_anywhere(db, item.unit(db), key.clone());
    let mut cx = Context::new(db, last, look_up, Recorder::default());
    cx.function.body = body;
    let value = cx.scoped(|cx| {
        variables.into_iter().for_each(|it| cx.insert(&it.name.clone(), Symbol::Variable(it.into())));
        expressions::check_expression(cx, expression)
    });
    let checked = cx.finish(Vec::new());
    let broken =
        || Diagnostic::error(Code::Undeclared, Span::NONE, "this needs a declaration that has an error");
    match (value, checked.diagnostics.into_iter().find(Diagnostic::is_error)) {
        (Some(value), None) => Ok((value, checked.body)),
        (_, error) => Err(error.unwrap_or_else(broken)),
    }
}
