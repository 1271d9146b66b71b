//! Expressions, by precedence climbing.

use super::ast::{Expr, ExprKind};
use super::parser::Parser;
use crate::limits::MAX_EXPRESSION_HEIGHT;
use crate::token::TokenKind::{self, *};

/// How tightly a binary operator binds.
fn precedence(operator: TokenKind) -> Option<u8> {
    Some(match operator {
        PipePipe => 1,
        CaretCaret => 2,
        AmpAmp => 3,
        Pipe => 4,
        Caret => 5,
        Amp => 6,
        EqEq | BangEq => 7,
        Less | Greater | LessEq | GreaterEq => 8,
        Shl | Shr => 9,
        Plus | Minus => 10,
        Star | Slash | Percent => 11,
        _ => return None,
    })
}

/// The operator within a compound assignment.
fn compounded(assignment: TokenKind) -> Option<TokenKind> {
    Some(match assignment {
        PlusEq => Plus,
        MinusEq => Minus,
        StarEq => Star,
        SlashEq => Slash,
        PercentEq => Percent,
        AmpEq => Amp,
        PipeEq => Pipe,
        CaretEq => Caret,
        ShlEq => Shl,
        ShrEq => Shr,
        _ => return None,
    })
}

impl Parser<'_> {
    /// A node from `start` to here. One that the parser got lost in is an error as a whole, so that
    /// the checker says nothing about half of an expression.
    fn node(&mut self, start: usize, kind: ExprKind) -> Expr {
        let height = kind.operand_height() + 1;
        if height > MAX_EXPRESSION_HEIGHT {
            self.give_up(format!(
                "this expression chains more than the limit of {MAX_EXPRESSION_HEIGHT} operators"
            ));
        }
        let span = self.span_from(start);
        if self.is_lost {
            Expr { kind: ExprKind::Error, span, height: 1 }
        } else {
            Expr { kind, span, height }
        }
    }

    pub(super) fn expression(&mut self) -> Expr {
        let start = self.position;
        let mut left = self.assignment();
        while self.eat(Comma) {
            let right = self.assignment();
            left = self.node(start, ExprKind::Binary(Comma, left.into(), right.into()));
        }
        left
    }

    pub(super) fn initializer(&mut self) -> Expr {
        let start = self.position;
        if !self.eat(OpenBrace) {
            return self.assignment();
        }
        let mut items = Vec::new();
        while !self.at(CloseBrace) {
            items.push(self.nested(Self::initializer));
            if !self.eat(Comma) {
                break;
            }
        }
        self.expect(CloseBrace);
        self.node(start, ExprKind::List(items))
    }

    pub(super) fn assignment(&mut self) -> Expr {
        let start = self.position;
        let target = self.conditional();
        let operator = compounded(self.peek(0));
        if !((operator.is_some() || self.at(Eq)) && self.eat(self.peek(0))) {
            return target;
        }
        let value = self.nested(Self::assignment);
        self.node(start, ExprKind::Assign(operator, target.into(), value.into()))
    }

    pub(super) fn conditional(&mut self) -> Expr {
        let start = self.position;
        let condition = self.binary(0);
        if !self.eat(Question) {
            return condition;
        }
        let then = self.nested(Self::expression);
        self.expect(Colon);
        let otherwise = self.nested(Self::assignment);
        self.node(start, ExprKind::Conditional([condition, then, otherwise].into()))
    }

    /// It ends at a `>`.
    pub(super) fn type_argument(&mut self) -> Expr {
        self.binary(precedence(Greater).unwrap_or_default())
    }

    /// An expression of the operators that bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Expr {
        let start = self.position;
        let mut left = self.unary();
        while let operator = self.peek(0)
            && let Some(level) = precedence(operator)
            && level > floor
            && self.eat(operator)
        {
            let right = self.binary(level);
            left = self.node(start, ExprKind::Binary(operator, left.into(), right.into()));
        }
        left
    }

    fn unary(&mut self) -> Expr {
        let (start, operator) = (self.position, self.peek(0));
        if self.at_cast() && self.eat(OpenParen) {
            let ty = self.take_ident();
            self.advance();
            let operand = self.nested(Self::unary);
            return self.node(start, ExprKind::Cast(ty, operand.into()));
        }
        if !(matches!(operator, Plus | Minus | Bang | Tilde | PlusPlus | MinusMinus) && self.eat(operator)) {
            return self.postfix();
        }
        let operand = self.nested(Self::unary);
        self.node(start, ExprKind::Prefix(operator, operand.into()))
    }

    /// The parser does not know a shader's own types, but no other name in parentheses has an operand after it.
    fn at_cast(&self) -> bool {
        let is_before_operand = || matches!(self.peek(3), Identifier | Number | OpenParen | Bang | Tilde);
        self.at(OpenParen)
            && self.dialect.has(crate::extension::Extension::NV_explicit_typecast)
            && (self.peek(1), self.peek(2)) == (Identifier, CloseParen)
            && (is_before_operand() || crate::builtins::types::find(self.text(1)).is_some())
    }

    fn postfix(&mut self) -> Expr {
        let start = self.position;
        let mut base = self.primary();
        while let operator @ (OpenBracket | OpenParen | Dot | PlusPlus | MinusMinus) = self.peek(0)
            && self.eat(operator)
        {
            let kind = match operator {
                OpenBracket => {
                    let index = (!self.at(CloseBracket)).then(|| self.nested(Self::expression).into());
                    self.expect(CloseBracket);
                    ExprKind::Index(base.into(), index)
                }
                OpenParen => ExprKind::Call(base.into(), self.nested(Self::arguments)),
                Dot => self
                    .name("a member or a swizzle")
                    .map_or(ExprKind::Error, |name| ExprKind::Field(base.into(), name)),
                _ => ExprKind::Postfix(operator, base.into()),
            };
            base = self.node(start, kind);
        }
        base
    }

    /// What follows the `(` of a call.
    fn arguments(&mut self) -> Vec<Expr> {
        let mut args = Vec::new();
        if self.peek(1) == CloseParen {
            self.eat_word("void");
        }
        while !self.at(CloseParen) || !args.is_empty() {
            args.push(self.assignment());
            if !self.eat(Comma) {
                break;
            }
        }
        if !self.eat(CloseParen) {
            self.expected("`,` or `)`");
        }
        args
    }

    fn primary(&mut self) -> Expr {
        let (start, text) = (self.position, self.text(0));
        if self.eat(OpenParen) {
            let inner = self.nested(Self::expression);
            self.expect(CloseParen);
            return if self.is_lost {
                self.node(start, ExprKind::Error)
            } else {
                Expr { span: self.span_from(start), ..inner }
            };
        }
        if self.at_generic_type() && !self.is_lost {
            let (name, arguments) = self.generic_type();
            return self.node(start, ExprKind::Generic(name, arguments));
        }
        let kind = match self.peek(0) {
            Number => ExprKind::Number(text.into()),
            String => ExprKind::String(text.into()),
            Identifier if text == "true" || text == "false" => ExprKind::Bool(text == "true"),
            // The one qualifier that is also called like a function.
            Identifier if self.is_name(0) || text == "nonuniformEXT" => ExprKind::Name(text.into()),
            _ => {
                self.expected("an expression");
                ExprKind::Error
            }
        };
        self.eat(self.peek(0));
        self.node(start, kind)
    }
}
