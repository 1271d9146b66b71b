//! The parameters of what is being called: as help while typing, and as hints beside arguments.

use std::ops::Range;

use lanescope_ir::{Name, Type};
use lanescope_language::Unit;
use lanescope_language::editor::SignatureHelp;
use lanescope_source::{Db, File, Location};

use super::cursor::{Cursor, number_at};
use super::describe::declaration;
use super::entity::macro_entity;
use crate::builtins::{self, overload};
use crate::check::index::{Meaning, index, type_of};
use crate::check::symbols::{Symbol, declared_anywhere};
use crate::hir::Signature;
use crate::item::{item_index, items, placed_items};
use crate::preprocess::{preprocess, written_at, written_from};
use crate::special;
use crate::syntax::ast::DeclarationKind;
use crate::syntax::parse_header;
use crate::token::TokenKind;
use crate::types::{Spelled, converts};

fn parameter_names(db: &dyn Db, unit: Unit, signature: &Signature) -> Vec<Name> {
    let header =
        item_index(db, unit, signature.span.anchor).map(|index| parse_header(db, items(db, unit)[index]));
    match header.map(|header| &header.tree.kind) {
        Some(DeclarationKind::Function(prototype)) if prototype.name.span == signature.span => prototype
            .params
            .iter()
            .map(|param| param.name.as_ref().map(|name| name.text.clone()).unwrap_or_default())
            .collect(),
        _ => vec![Name::default(); signature.params.len()],
    }
}

pub(super) fn label(db: &dyn Db, unit: Unit, signature: &Signature) -> (String, Vec<Range<usize>>) {
    let named = signature.params.iter().zip(parameter_names(db, unit, signature));
    let params: Vec<_> = named
        .map(|(param, name)| {
            format!("{}{}", param.passing.prefix(), declaration(&param.ty, &name).trim_end())
        })
        .collect();
    with_parameters(format!("{} {}({})", Spelled(&signature.result), signature.name, params.join(", ")))
}

/// Finds the parameters between a label's first parentheses.
fn with_parameters(label: String) -> (String, Vec<Range<usize>>) {
    let (open, close) = (label.find('(').map_or(0, |at| at + 1), label.find(')').unwrap_or(0));
    let (mut ranges, mut start, mut depth) = (Vec::new(), open, 0);
    for (at, character) in label.char_indices().filter(|(at, _)| (open..=close).contains(at) && open < close)
    {
        depth += i32::from(character == '<') - i32::from(character == '>');
        if depth == 0 && matches!(character, ',' | ')') {
            ranges.push(start..at);
            start = at + 1 + usize::from(label[at + 1..].starts_with(' '));
        }
    }
    (label, ranges)
}

pub(super) fn signature_help(db: &dyn Db, unit: Unit, file: File, offset: u32) -> Option<SignatureHelp> {
    if let Some(help) = of_macro(db, unit, file, offset) {
        return Some(help);
    }
    let cursor = Cursor::within_item(db, unit, file, offset)?;
    let mut openers = std::iter::successors(cursor.opener(), |inner| inner.opener());
    openers.find_map(|open| of_call(open, cursor.token).filter(|help| !help.signatures.is_empty()))
}

/// Macros are gone from an item's tokens, so this reads the file's own.
fn of_macro(db: &dyn Db, unit: Unit, file: File, offset: u32) -> Option<SignatureHelp> {
    let run = written_from(db, file, offset).take_while(|run| run.extent().start < offset).last()?;
    let (mut depth, mut commas) = (0, 0);
    let open =
        (1..run.tokens().len()).rev().filter(|&token| run.location(token).end <= offset).find(|&token| {
            match run.tokens().kind(token) {
                TokenKind::CloseParen => depth += 1,
                TokenKind::OpenParen => depth -= 1,
                TokenKind::Comma if depth == 0 => commas += 1,
                _ => {}
            }
            depth < 0 || run.tokens().kind(token) == TokenKind::Semicolon
        })?;
    let entity = macro_entity(db, unit, run.tokens().text(open - 1), number_at(db, unit, file, offset))
        .filter(|_| depth < 0)?;
    let name = *entity.declarations.first()?;
    let (line, _) = written_at(db, name.file, name.start)
        .filter(|_| name.file.text(db)[name.end as usize..].starts_with('('))?;
    let list =
        (4..line.tokens().len()).take_while(|&token| line.tokens().kind(token) != TokenKind::CloseParen);
    let parameters: Vec<_> = list.step_by(2).map(|token| line.tokens().text(token)).collect();
    let label = with_parameters(format!("#define {}({})", entity.name, parameters.join(", ")));
    Some(SignatureHelp { signatures: vec![label], active_parameter: commas, ..SignatureHelp::default() })
}

fn of_call(open: Cursor<'_>, token: u32) -> Option<SignatureHelp> {
    let callee =
        open.previous().filter(|callee| open.kind() == TokenKind::OpenParen && !callee.is_declaration())?;
    let (db, name, dialect) = (open.db, callee.text(), open.item().dialect(open.db));
    let arguments = open.arguments();
    let active_parameter =
        arguments.iter().position(|argument| token <= argument.end).unwrap_or(arguments.len() - 1);
    let types: Vec<_> = arguments.into_iter().map(|tokens| type_of(db, open.item(), tokens)).collect();
    // Each candidate's label, and the types of its parameters where they are definite.
    let mut candidates: Vec<(_, Vec<Type>)> = Vec::new();
    for symbol in callee.symbols(name) {
        let ty = symbol.as_variable().and_then(|variable| special::as_subroutine(&variable.ty));
        let symbol =
            ty.and_then(|ty| declared_anywhere(db, open.unit(), ty.into()).first()).unwrap_or(symbol);
        let candidate = match symbol {
            Symbol::Function(signature) | Symbol::SubroutineType(signature) => (
                label(db, open.unit(), signature),
                signature.params.iter().map(|param| param.ty.clone()).collect(),
            ),
            Symbol::Struct(Type::Struct(structure), _) => {
                let members: Vec<_> =
                    structure.members.iter().map(|member| declaration(&member.ty, &member.name)).collect();
                (
                    with_parameters(format!("{name}({})", members.join(", "))),
                    structure.members.iter().map(|member| member.ty.clone()).collect(),
                )
            }
            _ => continue,
        };
        candidates.retain(|(_, params)| *params != candidate.1);
        candidates.push(candidate);
    }
    let built_in = builtins::function(name);
    if let Some(function) = built_in {
        let known: Vec<_> = types.iter().map_while(Option::as_ref).collect();
        let mut fitting = function.overloads(&known, dialect);
        fitting.retain(|overload| {
            overload.gate.is_open(dialect) && overload::accepts(&overload.params, &known, dialect)
        });
        let lists: Vec<_> = fitting.iter().map(|overload| &overload.params[..]).collect();
        let exact = overload::best(&lists, &known).map(|best| function.describe(name, &fitting[best]));
        let general = function
            .describe_overloads(name, &known, dialect)
            .into_iter()
            .filter(|label| Some(label) != exact.as_ref());
        candidates.extend(
            exact.clone().into_iter().chain(general).map(|label| (with_parameters(label), Vec::new())),
        );
    }
    let misfit = |((_, ranges), params): &((_, Vec<_>), Vec<Type>)| {
        let pairs = || types.iter().zip(params).filter_map(|(given, wanted)| Some((given.as_ref()?, wanted)));
        let (wrong, converted) = (
            pairs().filter(|(given, wanted)| !converts(given, wanted, dialect)),
            pairs().filter(|(given, wanted)| given != wanted),
        );
        (ranges.len() <= active_parameter, wrong.count(), converted.count(), ranges.len() != types.len())
    };
    let active_signature = (0..candidates.len()).min_by_key(|&candidate| misfit(&candidates[candidate]))?;
    let signatures = candidates.into_iter().map(|(label, _)| label).collect();
    Some(SignatureHelp {
        signatures,
        description: built_in.map(|function| function.description),
        active_signature,
        active_parameter,
    })
}

/// The name of the parameter for each argument in a range, unless the argument says as much itself.
pub(super) fn parameter_hints(db: &dyn Db, unit: Unit, range: Location) -> Vec<(u32, Name)> {
    let (output, mut hints) = (preprocess(db, unit), Vec::new());
    for &placed in placed_items(db, unit) {
        let extent = output.locate(placed.start..placed.end);
        if extent.file != range.file || extent.end < range.start || range.end < extent.start {
            continue;
        }
        for mention in index(db, placed.item).mentions.iter().filter(|mention| !mention.is_declaration) {
            let open = Cursor { db, placed, token: mention.token + 1 };
            let Meaning::Symbol(Symbol::Function(signature)) = &mention.meaning else { continue };
            for (argument, name) in open.arguments().into_iter().zip(parameter_names(db, unit, signature)) {
                let (at, last) = (open.at(argument.start).location(), open.at(argument.end - 1).text());
                let is_obvious = name.len() < 2 || last.to_lowercase().ends_with(&*name.to_lowercase());
                if !is_obvious
                    && !open.is_from_macro()
                    && at.file == range.file
                    && (range.start..=range.end).contains(&at.start)
                {
                    hints.push((at.start, name));
                }
            }
        }
    }
    hints.sort();
    hints.dedup();
    hints
}
