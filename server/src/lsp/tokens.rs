//! Semantic tokens. Code that `#if` leaves out is a comment, which every client dims.

use lanescope_driver::editor::Kind;
use lanescope_driver::{Database, Location, line_index};
use lanescope_ide::context::Context;
use lsp_types::{
    Position, SemanticToken, SemanticTokenModifier as Modifier, SemanticTokenType as Type, SemanticTokens,
    SemanticTokensLegend,
};

use super::convert;

const TYPES: [Type; 9] = [
    Type::COMMENT,
    Type::MACRO,
    Type::FUNCTION,
    Type::PARAMETER,
    Type::VARIABLE,
    Type::PROPERTY,
    Type::STRUCT,
    Type::INTERFACE,
    Type::TYPE,
];

pub(super) fn legend() -> SemanticTokensLegend {
    SemanticTokensLegend {
        token_types: TYPES.into(),
        token_modifiers: vec![Modifier::DECLARATION, Modifier::READONLY, Modifier::DEFAULT_LIBRARY],
    }
}

fn token_type(kind: Kind) -> Type {
    match kind {
        Kind::Macro => Type::MACRO,
        Kind::Function => Type::FUNCTION,
        Kind::Parameter => Type::PARAMETER,
        Kind::Member => Type::PROPERTY,
        Kind::Struct => Type::STRUCT,
        Kind::Block => Type::INTERFACE,
        Kind::Type => Type::TYPE,
        _ => Type::VARIABLE,
    }
}

/// Each with its type and its modifiers.
fn classified(db: &Database, context: &Context) -> Option<Vec<(Location, Type, u32)>> {
    let (editor, file) = (context.shader.editor(), context.file);
    let (words, mut found) = (editor.classify(db, file)?, Vec::new());
    for region in editor.inactive_regions(db, file) {
        for line in
            line_index(db, file).lines(::line_index::TextRange::new(region.start.into(), region.end.into()))
        {
            let (start, length) = (u32::from(line.start()), file.text(db)[line].trim_end().len() as u32);
            // What follows a directive on its line is still a part of it.
            found.extend((start > region.start).then_some((
                Location { file, start, end: start + length },
                Type::COMMENT,
                0,
            )));
        }
    }
    found.extend(words.into_iter().map(|word| {
        let modifiers =
            [word.is_declaration, matches!(word.kind, Kind::Constant | Kind::ReadOnly), word.is_built_in];
        (
            word.at,
            token_type(word.kind),
            (0..).zip(modifiers).map(|(bit, is_set)| u32::from(is_set) << bit).sum(),
        )
    }));
    Some(found)
}

/// `others` are the rest of the shaders that the file holds, which give the tokens of their own text.
pub(super) fn tokens(db: &Database, context: &Context, others: &[Context]) -> Option<SemanticTokens> {
    let mut found = classified(db, context)?;
    for other in others {
        let is_its_own = |(at, ..): &(Location, _, _)| other.section_at(at.start) == Some(&other.variant);
        found.extend(classified(db, other)?.into_iter().filter(is_its_own));
    }
    found.sort_by_key(|(at, ..)| at.start);
    let (mut data, mut previous, mut end) = (Vec::new(), Position::default(), 0);
    for (at, kind, token_modifiers_bitset) in found {
        let range = convert::range(db, at);
        if at.start < end || range.start.line != range.end.line || at.start == at.end {
            continue;
        }
        let delta_line = range.start.line - previous.line;
        data.push(SemanticToken {
            delta_line,
            delta_start: range.start.character - if delta_line == 0 { previous.character } else { 0 },
            length: range.end.character - range.start.character,
            token_type: TYPES.iter().position(|known| *known == kind)? as u32,
            token_modifiers_bitset,
        });
        (previous, end) = (range.start, at.end);
    }
    Some(SemanticTokens { result_id: None, data })
}
