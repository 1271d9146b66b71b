//! The syntax tree of one item. `Error` nodes stand where the parser has already reported.

use lanescope_ir::Name;
use lanescope_source::Span;

use super::keywords::Words;
use crate::token::TokenKind;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Ident {
    pub text: Name,
    pub span: Span,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The longest path to a leaf, which bounds every recursion over the tree.
    pub height: u16,
}

/// Operators are held as their tokens.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum ExprKind {
    Error,
    Number(Name),
    Bool(bool),
    /// With its quotes.
    String(Name),
    Name(Name),
    /// A type with arguments, such as `coopmat<...>`.
    Generic(Ident, Vec<Expr>),
    Prefix(TokenKind, Box<Expr>),
    Postfix(TokenKind, Box<Expr>),
    /// Includes the comma.
    Binary(TokenKind, Box<Expr>, Box<Expr>),
    /// With the operator of a compound assignment, such as `+` for `+=`.
    Assign(Option<TokenKind>, Box<Expr>, Box<Expr>),
    Conditional(Box<[Expr; 3]>),
    /// The index is absent in a constructor such as `float[](1.0)`.
    Index(Box<Expr>, Option<Box<Expr>>),
    Field(Box<Expr>, Ident),
    Call(Box<Expr>, Vec<Expr>),
    /// `(float) x`, as NVIDIA's extension has it.
    Cast(Ident, Box<Expr>),
    /// An initialiser in braces.
    List(Vec<Expr>),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Qualifier {
    /// Exactly one of [`Words`].
    Word(Words, Span),
    Layout(Vec<LayoutId>, Span),
    Intrinsic(Intrinsic),
    /// The types in `subroutine(...)`. It follows that word's own qualifier.
    Subroutine(Vec<Ident>, Span),
}

/// `spirv_instruction(...)` and its kind, which spell out SPIR-V.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Intrinsic {
    pub keyword: Ident,
    /// `name = value` or `name = [values]`.
    pub settings: Vec<(Ident, Vec<Expr>)>,
    pub operands: Vec<Expr>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct LayoutId {
    pub name: Ident,
    pub value: Option<Expr>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Dimension {
    pub size: Option<Expr>,
    pub span: Span,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct TypeSpec {
    pub base: BaseType,
    pub dimensions: Vec<Dimension>,
    pub span: Span,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum BaseType {
    Error,
    Named(Ident),
    Generic(Ident, Vec<Expr>),
    Intrinsic(Intrinsic),
    Struct(Option<Ident>, Vec<MemberGroup>),
}

/// One declaration in a structure or a block.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct MemberGroup {
    pub qualifiers: Vec<Qualifier>,
    pub ty: TypeSpec,
    pub declarators: Vec<Declarator>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Declarator {
    pub name: Ident,
    pub dimensions: Vec<Dimension>,
    pub initializer: Option<Expr>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Declaration {
    pub qualifiers: Vec<Qualifier>,
    pub kind: DeclarationKind,
    pub span: Span,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum DeclarationKind {
    Variables(TypeSpec, Vec<Declarator>),
    Block(Block),
    Function(Prototype),
    /// `precision highp float;`
    Precision(TypeSpec),
    /// `layout(std430) buffer;`
    Defaults,
    /// `invariant gl_Position;`
    Requalify(Vec<Ident>),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Block {
    pub name: Ident,
    pub members: Vec<MemberGroup>,
    pub instance: Option<Declarator>,
    /// The `buffer_reference` blocks that members of a heap spell out in place. Each is named after its member.
    pub inline: Vec<Declaration>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Prototype {
    pub result: TypeSpec,
    pub name: Ident,
    pub params: Vec<Parameter>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Parameter {
    pub qualifiers: Vec<Qualifier>,
    pub ty: TypeSpec,
    pub name: Option<Ident>,
    pub dimensions: Vec<Dimension>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum StatementKind {
    Empty,
    Declaration(Box<Declaration>),
    Expr(Expr),
    Block(Vec<Statement>),
    If {
        condition: Expr,
        then: Box<Statement>,
        otherwise: Option<Box<Statement>>,
        attributes: Vec<Attribute>,
    },
    Loop(Box<Loop>),
    Switch(Expr, Vec<Statement>, Vec<Attribute>),
    /// `case` with its value, or `default`.
    Label(Option<Expr>),
    Return(Option<Expr>),
    Break,
    Continue,
    Discard,
    /// `terminateInvocation`
    Terminate,
    Demote,
    /// `ignoreIntersectionEXT` or `terminateRayEXT`.
    Exit(Ident),
}

/// `unroll` in `[[unroll]]`, or `peel_count(2)`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Attribute {
    pub name: Ident,
    pub argument: Option<Expr>,
}

/// A `for`, `while` or `do` loop.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Loop {
    pub init: Option<Statement>,
    /// An expression, or the declaration of one initialised variable.
    pub condition: Option<Statement>,
    pub step: Option<Expr>,
    pub body: Statement,
    pub tests_first: bool,
    pub attributes: Vec<Attribute>,
}

impl Declaration {
    /// Whether it has the shape of `layout(buffer_reference) buffer Name;`.
    pub(crate) fn is_forward(&self) -> bool {
        let is_buffer = |qualifier: &Qualifier| matches!(qualifier, Qualifier::Word(Words::BUFFER, _));
        matches!(self.kind, DeclarationKind::Requalify(_)) && self.qualifiers.iter().any(is_buffer)
    }

    pub(crate) fn has_only_layout(&self) -> bool {
        matches!(self.qualifiers[..], [Qualifier::Layout(..)])
    }
}

impl Qualifier {
    pub(crate) fn is_among(&self, words: Words) -> bool {
        matches!(self, Qualifier::Word(word, _) if words.contains(*word))
    }

    /// Whether it is a `layout(...)` that has this name in it.
    pub(crate) fn has_layout(&self, name: &str) -> bool {
        matches!(self, Qualifier::Layout(ids, _) if ids.iter().any(|id| id.name.text.eq_ignore_ascii_case(name)))
    }

    pub(crate) fn span(&self) -> Span {
        match self {
            Qualifier::Word(_, span) | Qualifier::Layout(_, span) | Qualifier::Subroutine(_, span) => *span,
            Qualifier::Intrinsic(intrinsic) => intrinsic.keyword.span,
        }
    }
}

impl ExprKind {
    /// The height of the tallest operand.
    pub(super) fn operand_height(&self) -> u16 {
        let tallest = |operands: &[Expr]| operands.iter().map(|operand| operand.height).max().unwrap_or(0);
        match self {
            ExprKind::Prefix(_, operand)
            | ExprKind::Postfix(_, operand)
            | ExprKind::Field(operand, _)
            | ExprKind::Cast(_, operand)
            | ExprKind::Index(operand, None) => operand.height,
            ExprKind::Binary(_, left, right)
            | ExprKind::Assign(_, left, right)
            | ExprKind::Index(left, Some(right)) => left.height.max(right.height),
            ExprKind::Conditional(operands) => tallest(&**operands),
            ExprKind::Call(callee, args) => callee.height.max(tallest(args)),
            ExprKind::List(items) | ExprKind::Generic(_, items) => tallest(items),
            _ => 0,
        }
    }
}
