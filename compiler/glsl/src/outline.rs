//! A unit's functions, as the editor and the views pick them: by name or by position.

use lanescope_ir::Name;
use lanescope_language::{FunctionInfo, Unit};
use lanescope_source::{Db, File, Span};
use rustc_hash::FxHashMap;

use crate::builtins::{self, overload};
use crate::check::check_header;
use crate::item::{Item, ItemKind, items, tokens_at};
use crate::token::TokenKind;

/// The functions that have a body, in source order.
#[salsa::tracked(returns(deref))]
pub(crate) fn functions<'db>(db: &'db dyn Db, unit: Unit) -> Vec<Item<'db>> {
    let is_function = |item: &Item<'_>| {
        item.kind(db) == ItemKind::Function && check_header(db, *item).signature().is_some()
    };
    items(db, unit).iter().copied().filter(is_function).collect()
}

pub(crate) fn function_info(db: &dyn Db, function: Item<'_>) -> Option<FunctionInfo> {
    let signature = check_header(db, function).signature()?;
    Some(FunctionInfo {
        name: signature.name.clone(),
        symbol: signature.symbol.clone(),
        span: signature.span,
        signature: overload::describe(&signature.name, &signature.params, &signature.result),
    })
}

/// The index in [`functions`] of each symbol.
#[salsa::tracked]
fn definitions(db: &dyn Db, unit: Unit) -> FxHashMap<Name, usize> {
    let entry = |(index, &item)| Some((check_header(db, item).signature()?.symbol.clone(), index));
    functions(db, unit).iter().enumerate().rev().filter_map(entry).collect()
}

/// The function with this name in the IR.
pub(crate) fn definition<'db>(db: &'db dyn Db, unit: Unit, symbol: &str) -> Option<Item<'db>> {
    definitions(db, unit).get(symbol).map(|&index| functions(db, unit)[index])
}

/// The function whose text covers a byte.
pub(crate) fn function_at(db: &dyn Db, unit: Unit, file: File, offset: u32) -> Option<Item<'_>> {
    let (item, _) = tokens_at(db, unit, file, offset)?;
    (item.kind(db) == ItemKind::Function && check_header(db, item).signature().is_some()).then_some(item)
}

/// The names of built-ins that came from a byte: one, or all those of a macro that is used there.
pub(crate) fn built_ins_at(db: &dyn Db, unit: Unit, file: File, offset: u32) -> Vec<Span> {
    let Some((item, tokens)) = tokens_at(db, unit, file, offset) else { return Vec::new() };
    let (header, body) = (item.header(db), item.body(db));
    let is_built_in = |&index: &u32| {
        let (run, at) =
            (index as usize).checked_sub(header.len()).map_or((header, index as usize), |at| (body, at));
        let text = run.text(at);
        let is_variable = || builtins::describe_variable(text, item.dialect(db)).is_some();
        run.kind(at) == TokenKind::Identifier && (builtins::function(text).is_some() || is_variable())
    };
    tokens.filter(is_built_in).map(|start| Span { anchor: item.anchor(db), start, end: start + 1 }).collect()
}
