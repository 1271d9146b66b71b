//! Statements.

use super::ast::{Attribute, Expr, Loop, Statement, StatementKind};
use super::keywords::is_keyword;
use super::parser::Parser;
use crate::extension::Extension::*;
use crate::gate::{Gate, with};
use crate::token::TokenKind::*;

const ATTRIBUTES: Gate = with(&[
    EXT_control_flow_attributes,
    EXT_control_flow_attributes2,
    QCOM_multiple_wait_queues,
    EXT_function_control_attributes,
    EXT_maximal_reconvergence,
    EXT_subgroup_uniform_control_flow,
]);

impl Parser<'_> {
    /// Statements in braces.
    pub(super) fn block(&mut self) -> Vec<Statement> {
        let mut statements = Vec::new();
        self.expect(OpenBrace);
        while !self.at(CloseBrace) && !self.at(End) {
            let start = self.position;
            statements.push(self.nested(Self::statement));
            if self.position == start {
                self.advance();
            }
        }
        self.expect(CloseBrace);
        statements
    }

    fn statement(&mut self) -> Statement {
        let attributes = self.attributes();
        let start = self.position;
        let kind = if self.at(OpenBrace) && !self.is_lost {
            StatementKind::Block(self.block())
        } else if self.eat_word("if") {
            self.if_statement(attributes)
        } else if self.eat_word("for") {
            self.for_loop(attributes)
        } else if self.eat_word("while") {
            self.while_loop(attributes)
        } else if self.eat_word("switch") {
            self.switch(attributes)
        } else if let Some(label) = self.label() {
            label
        } else {
            let kind = self.simple_statement(attributes);
            self.end_statement(start);
            kind
        };
        Statement { kind, span: self.span_from(start) }
    }

    /// The statement under an `if` or a loop. Braces there add no level of nesting.
    fn substatement(&mut self) -> Statement {
        if self.at(OpenBrace) { self.statement() } else { self.nested(Self::statement) }
    }

    /// A statement that ends in `;`, without it.
    fn simple_statement(&mut self, attributes: Vec<Attribute>) -> StatementKind {
        let keyword = self.text(0);
        let jump = match keyword {
            "break" => StatementKind::Break,
            "continue" => StatementKind::Continue,
            "discard" if is_keyword(keyword, self.dialect) => StatementKind::Discard,
            "terminateInvocation" if is_keyword(keyword, self.dialect) => StatementKind::Terminate,
            "demote" if is_keyword(keyword, self.dialect) => StatementKind::Demote,
            "ignoreIntersectionEXT" | "terminateRayEXT" if is_keyword(keyword, self.dialect) => {
                return StatementKind::Exit(self.take_ident());
            }
            _ if self.eat_word("return") => {
                return StatementKind::Return((!self.at(Semicolon)).then(|| self.expression()));
            }
            _ if self.eat_word("do") => return self.do_loop(attributes),
            _ if self.at(Semicolon) => return StatementKind::Empty,
            _ => return self.declaration_or_expression().kind,
        };
        self.advance();
        jump
    }

    fn declaration_or_expression(&mut self) -> Statement {
        let start = self.position;
        let kind = if self.at_declaration() {
            StatementKind::Declaration(self.declaration().into())
        } else {
            StatementKind::Expr(self.expression())
        };
        Statement { kind, span: self.span_from(start) }
    }

    /// `[[unroll]]` and its kind.
    pub(super) fn attributes(&mut self) -> Vec<Attribute> {
        let mut attributes = Vec::new();
        while self.peek(1) == OpenBracket && self.eat(OpenBracket) {
            self.require(&ATTRIBUTES, self.here(), "an attribute");
            self.advance();
            while let Some(name) = self.name("an attribute") {
                let argument = self.at(OpenParen).then(|| self.parenthesized(Self::expression));
                attributes.push(Attribute { name, argument });
                if !self.eat(Comma) {
                    break;
                }
            }
            self.expect(CloseBracket);
            self.expect(CloseBracket);
        }
        attributes
    }

    fn parenthesized<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        let open = self.position;
        self.expect(OpenParen);
        let parsed = parse(self);
        self.close_parenthesis(open);
        parsed
    }

    fn if_statement(&mut self, attributes: Vec<Attribute>) -> StatementKind {
        let condition = self.parenthesized(Self::expression);
        let then = self.substatement().into();
        let otherwise = self.eat_word("else").then(|| self.substatement().into());
        StatementKind::If { condition, then, otherwise, attributes }
    }

    fn for_loop(&mut self, attributes: Vec<Attribute>) -> StatementKind {
        let (init, condition, step) = self.parenthesized(|parser| {
            let [init, condition] = [(); 2].map(|()| {
                let part = (!parser.at(Semicolon)).then(|| parser.declaration_or_expression());
                parser.expect(Semicolon);
                part
            });
            (init, condition, (!parser.at(CloseParen)).then(|| parser.expression()))
        });
        StatementKind::Loop(
            Loop { init, condition, step, body: self.substatement(), tests_first: true, attributes }.into(),
        )
    }

    fn while_loop(&mut self, attributes: Vec<Attribute>) -> StatementKind {
        let condition = Some(self.parenthesized(Self::declaration_or_expression));
        StatementKind::Loop(
            Loop {
                init: None,
                condition,
                step: None,
                body: self.substatement(),
                tests_first: true,
                attributes,
            }
            .into(),
        )
    }

    fn do_loop(&mut self, attributes: Vec<Attribute>) -> StatementKind {
        let body = self.substatement();
        let condition = if self.eat_word("while") {
            let condition: Expr = self.parenthesized(Self::expression);
            Some(Statement { span: condition.span, kind: StatementKind::Expr(condition) })
        } else {
            self.expected("`while`");
            None
        };
        StatementKind::Loop(
            Loop { init: None, condition, step: None, body, tests_first: false, attributes }.into(),
        )
    }

    fn switch(&mut self, attributes: Vec<Attribute>) -> StatementKind {
        let selector = self.parenthesized(Self::expression);
        if self.at(OpenBrace) {
            return StatementKind::Switch(selector, self.block(), attributes);
        }
        self.expected("`{`");
        self.end_statement(self.position);
        StatementKind::Empty
    }

    fn label(&mut self) -> Option<StatementKind> {
        let start = self.position;
        let value = if is_keyword("case", self.dialect) && self.eat_word("case") {
            Some(self.expression())
        } else {
            self.eat_word("default").then_some(None)?
        };
        self.expect(Colon);
        if self.is_lost {
            self.end_statement(start);
        }
        Some(StatementKind::Label(value))
    }
}
