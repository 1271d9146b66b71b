//! Prints a unit's expanded tokens as readable GLSL, laid out by the tokens alone.

use lanescope_language::{PreprocessedText, Unit};
use lanescope_source::{Db, Location};

use super::words::is_statement_keyword;
use crate::preprocess::preprocess;
use crate::token::{TokenKind, Tokens};

/// Deeper code is indented no further, which keeps the text linear in size.
const MAX_INDENT: usize = 32;

fn push_line(printed: &mut PreprocessedText, indent: usize, line: &str, location: Option<Location>) {
    printed.text.extend(std::iter::repeat_n("    ", indent.min(MAX_INDENT)));
    printed.text.push_str(line);
    printed.text.push('\n');
    printed.lines.push(location);
}

/// The unit with its macros expanded and its files included. It keeps `#version`, `#extension` and `#pragma`.
pub(crate) fn preprocessed_text(db: &dyn Db, unit: Unit) -> PreprocessedText {
    let output = preprocess(db, unit);
    let tokens = output.tokens();
    let mut directives = output.directives.iter().peekable();
    let mut printed = PreprocessedText::default();
    let (mut start, mut indent) = (0, 0_usize);
    loop {
        db.unwind_if_revision_cancelled();
        while let Some(directive) = directives.next_if(|directive| directive.before as usize <= start) {
            let line = spell(&directive.tokens, 1, directive.tokens.len());
            push_line(&mut printed, 0, &format!("#{line}"), Some(directive.location));
        }
        if start == tokens.len() {
            return printed;
        }
        let end =
            line_end(&tokens, start, directives.peek().map_or(tokens.len(), |next| next.before as usize));
        let closes = tokens.kind(start) == TokenKind::CloseBrace;
        indent = indent.saturating_sub(closes.into());
        push_line(
            &mut printed,
            indent,
            &spell(&tokens, start, end),
            Some(output.locate(start as u32..end as u32)),
        );
        indent += usize::from(tokens.kind(end - 1) == TokenKind::OpenBrace);
        if closes && indent == 0 && end < tokens.len() {
            push_line(&mut printed, 0, "", None);
        }
        start = end;
    }
}

fn line_end(tokens: &Tokens, start: usize, limit: usize) -> usize {
    let mut parens = 0_usize;
    for at in start..limit {
        match tokens.kind(at) {
            TokenKind::OpenParen => parens += 1,
            TokenKind::CloseParen => parens = parens.saturating_sub(1),
            TokenKind::Semicolon if parens == 0 => return at + 1,
            TokenKind::OpenBrace => return at + 1,
            TokenKind::CloseBrace if at > start => return at,
            TokenKind::CloseBrace if !continues_after_brace(tokens, at + 1) => return at + 1,
            _ => {}
        }
    }
    limit
}

/// As in `};`, `} else` and `} instance;`.
fn continues_after_brace(tokens: &Tokens, at: usize) -> bool {
    match (tokens.kind(at), tokens.text(at)) {
        (TokenKind::Semicolon | TokenKind::Comma, _) | (_, "else") => true,
        (_, "break" | "continue" | "discard" | "return") => false,
        (kind, _) => kind == TokenKind::Identifier && tokens.kind(at + 1) == TokenKind::Semicolon,
    }
}

fn spell(tokens: &Tokens, start: usize, end: usize) -> String {
    let space = |at| if at > start && is_spaced(tokens, at) { " " } else { "" };
    (start..end).flat_map(|at| [space(at), tokens.text(at)]).collect()
}

/// Whether a space goes before a token. One always does where two tokens could merge.
fn is_spaced(tokens: &Tokens, at: usize) -> bool {
    use TokenKind::{
        Bang, CloseBracket, CloseParen, Comma, Dot, Identifier, Minus, MinusMinus, Number, OpenBracket,
        OpenParen, Plus, PlusPlus, Semicolon, Tilde,
    };
    let ends_operand = |at: usize| match tokens.kind(at) {
        Identifier => !is_statement_keyword(tokens.text(at)),
        kind => matches!(kind, Number | CloseParen | CloseBracket),
    };
    match (tokens.kind(at - 1), tokens.kind(at)) {
        (Number, Dot) | (Dot, Number) => true,
        (OpenParen | OpenBracket | Dot, _) | (_, CloseParen | CloseBracket | Comma | Semicolon | Dot) => {
            false
        }
        (Bang | Tilde | PlusPlus | MinusMinus, Identifier | Number | OpenParen) => false,
        (Plus | Minus, Identifier | Number | OpenParen) => {
            at >= 2 && (ends_operand(at - 2) || matches!(tokens.kind(at - 2), PlusPlus | MinusMinus))
        }
        (_, OpenParen | OpenBracket | PlusPlus | MinusMinus) => !ends_operand(at - 1),
        _ => true,
    }
}
