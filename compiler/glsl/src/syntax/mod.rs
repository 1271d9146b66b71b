//! The parser. It always returns a tree, and reports one error for each statement that it cannot read.
//!
//! It needs no symbol table: a name followed by a name starts a declaration, and a constructor is
//! parsed as a call. So an item's tree depends on nothing but its own tokens and dialect.

pub(crate) mod ast;
mod declarations;
mod expressions;
pub(crate) mod keywords;
pub(crate) mod literal;
mod parser;
mod statements;

use lanescope_source::{Anchor, Db, Diagnostic};

use crate::dialect::Dialect;
use crate::item::{Item, ItemKind};
use crate::token::{TokenKind, Tokens};
use parser::Parser;

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Parsed<Tree> {
    pub tree: Tree,
    pub diagnostics: Vec<Diagnostic>,
}

/// A declaration, or a function's prototype.
#[salsa::tracked]
pub(crate) fn parse_header<'db>(db: &'db dyn Db, item: Item<'db>) -> Parsed<ast::Declaration> {
    let mut parser = Parser::new(item.header(db), item.dialect(db), item.anchor(db), 0);
    let tree = parser.item_header(item.kind(db) == ItemKind::Function);
    parser.finish(tree)
}

/// Not cached, as only the checker reads it.
pub(crate) fn parse_body(db: &dyn Db, item: Item<'_>) -> Parsed<Vec<ast::Statement>> {
    let first_index = item.header(db).len() as u32;
    let mut parser = Parser::new(item.body(db), item.dialect(db), item.anchor(db), first_index);
    let tree = parser.block();
    parser.finish(tree)
}

/// Some of an item's tokens by themselves, the first of which has this index.
pub(crate) fn parse_expression(db: &dyn Db, item: Item<'_>, tokens: &Tokens, first_index: u32) -> ast::Expr {
    Parser::new(tokens, item.dialect(db), item.anchor(db), first_index).expression()
}

/// Tokens that are in no item, which have to be one expression and no more.
pub(crate) fn parse_whole_expression(tokens: &Tokens, dialect: &Dialect) -> Parsed<ast::Expr> {
    let mut parser = Parser::new(tokens, dialect, Anchor::NONE, 0);
    let tree = parser.expression();
    if !parser.at(TokenKind::End) {
        parser.expected("the end of the expression");
    }
    parser.finish(tree)
}
