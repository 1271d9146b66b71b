//! Whether a space goes between two tokens on a line.

use super::Token;
use crate::preprocess::first_token;
use crate::token::TokenKind::*;

#[derive(Default)]
pub(super) struct Spacer<'a> {
    previous: Option<Token<'a>>,
    /// The previous token holds on to the next, as `-` does in `-x`.
    is_prefix: bool,
    /// The previous token ends an operand.
    ends_operand: bool,
    /// How many `?` wait for their `:`, and how many `<` of a type for their `>`.
    questions: usize,
    angles: usize,
    /// For each open `(`, whether it holds the condition of a statement.
    parentheses: Vec<bool>,
}

fn is_statement_keyword(word: &str) -> bool {
    matches!(word, "if" | "else" | "for" | "while" | "do" | "switch" | "case" | "return")
}

/// Whether two tokens would be read as something else with nothing between them.
fn would_merge(left: &str, right: &str) -> bool {
    let joined = format!("{left}{right}");
    first_token(&joined).1 != left.len() || left == "/" && right.starts_with(['/', '*'])
}

impl<'a> Spacer<'a> {
    /// Takes the next token, and says whether a space goes before it. `None` leaves that as it is.
    pub(super) fn token(&mut self, token: Token<'a>) -> Option<bool> {
        let previous = self.previous.replace(token).unwrap_or(Token { kind: End, text: "" });
        let opens_angle = token.kind == Less
            && (previous.text.contains("coopmat")
                || matches!(
                    previous.text,
                    "tensorLayoutNV" | "tensorViewNV" | "tensorARM" | "coopvecNV" | "vector"
                ));
        let closes_angle = token.kind == Greater && self.angles > 0;
        let is_postfix = matches!(token.kind, PlusPlus | MinusMinus) && self.ends_operand;
        let is_spaced = match (previous.kind, token.kind) {
            (OpenBrace, CloseBrace) => false,
            (_, CloseBrace) => true,
            (Semicolon, Semicolon)
            | (_, CloseParen | CloseBracket | Comma | Semicolon)
            | (OpenParen | OpenBracket | Dot, _) => false,
            _ if self.is_prefix || is_postfix || opens_angle || closes_angle => false,
            (_, Colon) => self.questions > 0,
            (_, OpenParen | OpenBracket | Dot) => !self.ends_operand,
            _ => true,
        };
        let is_unary =
            matches!(token.kind, Plus | Minus | PlusPlus | MinusMinus | Bang | Tilde) && !self.ends_operand;
        self.is_prefix = is_unary || opens_angle;
        self.ends_operand = match token.kind {
            Identifier => !is_statement_keyword(token.text),
            CloseParen => self.parentheses.pop() != Some(true),
            Number | String | CloseBracket => true,
            _ => is_postfix || closes_angle,
        };
        match token.kind {
            OpenParen => self.parentheses.push(matches!(previous.text, "if" | "for" | "while" | "switch")),
            Question => self.questions += 1,
            Colon => self.questions = self.questions.saturating_sub(1),
            Semicolon | OpenBrace => (self.questions, self.angles) = (0, 0),
            _ => self.angles = self.angles + usize::from(opens_angle) - usize::from(closes_angle),
        }
        // Three tokens can merge where no two do, as in `1e + 5`, and `1 .x` is not `1.x`.
        let is_delicate =
            previous.kind == Number && token.kind == Dot || previous.kind == Dot && token.kind == Number;
        (previous.kind != End && !is_delicate).then(|| is_spaced || would_merge(previous.text, token.text))
    }
}
