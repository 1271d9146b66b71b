//! A unit's functions, as the editor and the views pick them: by name or by position.

use lanescope_ir::Name;
use lanescope_source::{Db, File, Span};
use rustc_hash::FxHashMap;

use crate::builtins::{self, overload};
use crate::check::{check_body, check_header};
use crate::item::{Item, ItemKind, items, tokens_at};
use crate::token::TokenKind;
use crate::unit::Unit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionInfo {
    pub name: Name,
    /// Its name in the IR, which tells overloads apart: `name`, `name.1` and so on.
    pub symbol: Name,
    /// Of its name.
    pub span: Span,
    /// As GLSL spells it, without the parameters' names.
    pub signature: String,
}

/// The functions that have a body, in source order.
#[salsa::tracked(returns(deref))]
pub fn functions<'db>(db: &'db dyn Db, unit: Unit) -> Vec<Item<'db>> {
    let is_function = |item: &Item<'_>| {
        item.kind(db) == ItemKind::Function && check_header(db, *item).signature().is_some()
    };
    items(db, unit).iter().copied().filter(is_function).collect()
}

pub fn function_info(db: &dyn Db, function: Item<'_>) -> Option<FunctionInfo> {
    let signature = check_header(db, function).signature()?;
    Some(FunctionInfo {
        name: signature.name.clone(),
        symbol: signature.symbol.clone(),
        span: signature.span,
        signature: overload::describe(&signature.name, &signature.params, &signature.result),
    })
}

/// Checks a function's body, which no other's waits for. Lowering any needs all to be checked.
pub fn check_function<'db>(db: &'db dyn Db, function: Item<'db>) {
    check_body(db, function);
}

/// The index in [`functions`] of each symbol.
#[salsa::tracked]
fn definitions(db: &dyn Db, unit: Unit) -> FxHashMap<Name, usize> {
    let entry = |(index, &item)| Some((check_header(db, item).signature()?.symbol.clone(), index));
    functions(db, unit).iter().enumerate().rev().filter_map(entry).collect()
}

/// The function with this name in the IR.
pub fn definition<'db>(db: &'db dyn Db, unit: Unit, symbol: &str) -> Option<Item<'db>> {
    definitions(db, unit).get(symbol).map(|&index| functions(db, unit)[index])
}

/// The function whose text covers a byte.
pub fn function_at(db: &dyn Db, unit: Unit, file: File, offset: u32) -> Option<Item<'_>> {
    let (item, _) = tokens_at(db, unit, file, offset)?;
    (item.kind(db) == ItemKind::Function && check_header(db, item).signature().is_some()).then_some(item)
}

/// An identifier in the expanded source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub text: Name,
    pub span: Span,
    /// What it is, if it is the name of a built-in.
    pub description: Option<&'static str>,
}

/// The identifiers that came from a byte: one, or all those of a macro that is used there.
pub fn words_at(db: &dyn Db, unit: Unit, file: File, offset: u32) -> Vec<Word> {
    let Some((item, tokens)) = tokens_at(db, unit, file, offset) else { return Vec::new() };
    let (header, body) = (item.header(db), item.body(db));
    let word = |index: u32| {
        let (run, at) =
            (index as usize).checked_sub(header.len()).map_or((header, index as usize), |at| (body, at));
        let text = run.text(at);
        let variable = || builtins::describe_variable(text, item.dialect(db));
        (run.kind(at) == TokenKind::Identifier).then(|| Word {
            text: text.into(),
            span: Span { anchor: item.anchor(db), start: index, end: index + 1 },
            description: builtins::function(text).map(|function| function.description).or_else(variable),
        })
    };
    tokens.filter_map(word).collect()
}
