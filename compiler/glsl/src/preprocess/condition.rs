//! The integer expressions of `#if` and `#line`, once their macros are expanded.
//!
//! Arithmetic is that of GLSL's `int`: 32 bits, wrapping.

use super::macros::{Fault, expected, fault};
use crate::token::{TokenKind, Tokens};

/// How deeply parentheses and prefix operators may nest.
const MAX_EXPRESSION_DEPTH: usize = 256;

pub(super) struct Evaluator<'a> {
    tokens: &'a Tokens,
    pub position: usize,
    /// ES does not take an undefined name for 0.
    needs_definitions: bool,
    depth: usize,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(tokens: &'a Tokens, needs_definitions: bool) -> Evaluator<'a> {
        Evaluator { tokens, position: 0, needs_definitions, depth: 0 }
    }

    pub(super) fn expression(&mut self) -> Result<i32, Fault> {
        self.binary(0, true)
    }

    /// An operand that short-circuiting skips is not `live`, and only its syntax can be wrong.
    fn binary(&mut self, above: u8, live: bool) -> Result<i32, Fault> {
        let mut left = self.operand(live)?;
        loop {
            let (at, operator) = (self.position, self.tokens.kind(self.position));
            let Some(level) = precedence(operator).filter(|&level| level > above) else { return Ok(left) };
            self.position += 1;
            let skipped = operator == if left == 0 { TokenKind::AmpAmp } else { TokenKind::PipePipe };
            let right = self.binary(level, live && !skipped)?;
            left = match apply(operator, left, right) {
                None if live => return Err(fault(at, "division by zero")),
                value => value.unwrap_or(0),
            };
        }
    }

    fn operand(&mut self, live: bool) -> Result<i32, Fault> {
        let (at, text) = (self.position, self.tokens.text(self.position));
        if self.depth > MAX_EXPRESSION_DEPTH {
            return Err(fault(
                at,
                format!("the expression nests more deeply than the limit of {MAX_EXPRESSION_DEPTH}"),
            ));
        }
        self.position += 1;
        self.depth += 1;
        let value = match self.tokens.kind(at) {
            TokenKind::Number => {
                integer(text).ok_or_else(|| expected("a 32-bit integer", self.tokens, at))?
            }
            TokenKind::Identifier if self.needs_definitions && live => {
                return Err(fault(
                    at,
                    format!("`{text}` is not defined, and GLSL ES does not take it for 0"),
                ));
            }
            TokenKind::Identifier => 0,
            TokenKind::Plus => self.operand(live)?,
            TokenKind::Minus => self.operand(live)?.wrapping_neg(),
            TokenKind::Tilde => !self.operand(live)?,
            TokenKind::Bang => i32::from(self.operand(live)? == 0),
            TokenKind::OpenParen => {
                let value = self.binary(0, live)?;
                if self.tokens.kind(self.position) != TokenKind::CloseParen {
                    return Err(expected("`)`", self.tokens, self.position));
                }
                self.position += 1;
                value
            }
            _ => return Err(expected("an integer expression", self.tokens, at)),
        };
        self.depth -= 1;
        Ok(value)
    }
}

fn precedence(operator: TokenKind) -> Option<u8> {
    Some(match operator {
        TokenKind::PipePipe => 1,
        TokenKind::AmpAmp => 2,
        TokenKind::Pipe => 3,
        TokenKind::Caret => 4,
        TokenKind::Amp => 5,
        TokenKind::EqEq | TokenKind::BangEq => 6,
        TokenKind::Less | TokenKind::Greater | TokenKind::LessEq | TokenKind::GreaterEq => 7,
        TokenKind::Shl | TokenKind::Shr => 8,
        TokenKind::Plus | TokenKind::Minus => 9,
        TokenKind::Star | TokenKind::Slash | TokenKind::Percent => 10,
        _ => return None,
    })
}

/// `None` for a division by zero.
fn apply(operator: TokenKind, left: i32, right: i32) -> Option<i32> {
    Some(match operator {
        TokenKind::PipePipe => (left != 0 || right != 0).into(),
        TokenKind::AmpAmp => (left != 0 && right != 0).into(),
        TokenKind::Pipe => left | right,
        TokenKind::Caret => left ^ right,
        TokenKind::Amp => left & right,
        TokenKind::EqEq => (left == right).into(),
        TokenKind::BangEq => (left != right).into(),
        TokenKind::Less => (left < right).into(),
        TokenKind::Greater => (left > right).into(),
        TokenKind::LessEq => (left <= right).into(),
        TokenKind::GreaterEq => (left >= right).into(),
        TokenKind::Shl => left.wrapping_shl(right as u32),
        TokenKind::Shr => left.wrapping_shr(right as u32),
        TokenKind::Plus => left.wrapping_add(right),
        TokenKind::Minus => left.wrapping_sub(right),
        TokenKind::Star => left.wrapping_mul(right),
        TokenKind::Slash if right != 0 => left.wrapping_div(right),
        TokenKind::Percent if right != 0 => left.wrapping_rem(right),
        _ => return None,
    })
}

fn integer(text: &str) -> Option<i32> {
    let text = text.strip_suffix(['u', 'U']).unwrap_or(text);
    let (digits, radix) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&text[2..], 16),
        [b'0', ..] => (text, 8),
        _ => (text, 10),
    };
    u32::from_str_radix(digits, radix).ok().map(u32::cast_signed)
}
