//! The checked tree, and the symbols that it refers to.
//!
//! Every name is resolved, every conversion is explicit, and every constant expression is folded.
//! Only code without errors is kept, so lowering cannot fail.

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use lanescope_ir::{BuiltIn, Case, Constant, Global, Hint, Hints, Indices, Name, Opaque, Space, Type};
use lanescope_source::Span;

use crate::builtins::overload::Param;
use crate::emit::Operation;
use crate::emit::builtins::Lowering;
use crate::precision::Precision;
use crate::syntax::keywords::Words;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct LocalId(u32);
entity_impl!(LocalId, "local");

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Variable {
    pub name: Name,
    pub ty: Type,
    /// Its name where it is declared; none for a built-in.
    pub span: Span,
    pub storage: Storage,
    pub words: Words,
    pub binding: Binding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// A local, a parameter, or a global with no storage qualifier.
    Plain,
    Const,
    In,
    Out,
    Uniform,
    Buffer,
    Shared,
    /// What one stage of a mesh or ray tracing pipeline hands to another.
    Passed(Space),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Binding {
    Constant(Constant),
    Local(LocalId),
    /// As declared. What the rest of the unit adds to it, such as an array's size, comes in lowering.
    Global(Arc<Global>),
    /// A member of a block with no instance name.
    Member(Arc<Global>, u32),
    SystemValue(BuiltIn),
    /// A `resourceheap` or `samplerheap` block, or one member if that has no instance name.
    Heap(Arc<HeapBlock>, Option<u32>),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct HeapBlock {
    pub heap: BuiltIn,
    /// A member's `Offset` is an explicit one, and its `ArrayStride` a `descriptor_size`.
    pub ty: Type,
    /// What holds its offset in the heap: a constant, or a global that is set on entry.
    pub start: Arc<Variable>,
}

/// A block that is declared with `buffer_reference` or `buffer_type`.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Referent {
    /// That of addresses, for a reference.
    pub space: Space,
    /// As GLSL sees it.
    pub ty: Type,
    /// As it is in memory.
    pub stored: Type,
    /// What every address of one is a multiple of.
    pub align: u32,
    /// From one to the next in pointer arithmetic; none if it ends in an array with no size.
    pub stride: Option<u64>,
}

/// A global, or one member of a block.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GlobalPart {
    pub global: Name,
    pub member: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Signature {
    pub name: Name,
    /// Its name in the IR: `name` for the first overload, then `name.1` and so on.
    pub symbol: Name,
    pub span: Span,
    pub params: Vec<Param>,
    pub result: Type,
    /// The qualifiers of its result, and its attributes.
    pub words: Words,
    pub has_body: bool,
    /// It is a `spirv_instruction`.
    pub instruction: Option<Arc<Opaque>>,
    /// An error left some of its types unknown. They are void.
    pub is_broken: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Body {
    /// The parameters come first.
    pub locals: PrimaryMap<LocalId, Local>,
    /// The parameters, variables and constants that have names, each with the token that its scope ends before.
    pub scopes: Vec<(Arc<Variable>, u32)>,
    pub statements: Vec<Statement>,
    pub has_non_uniform: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Local {
    pub name: Name,
    pub ty: Type,
    pub span: Span,
    /// Some expression names it.
    pub is_named: bool,
    pub is_written: bool,
    /// With `precise`, if a later declaration adds that.
    pub words: Words,
}

impl Local {
    pub(crate) fn new(name: Name, ty: Type, span: Span, words: Words) -> Local {
        Local { name, ty, span, is_named: false, is_written: false, words }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Statement {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum StatementKind {
    Declare(LocalId, Option<Expr>),
    Expr(Expr),
    If { condition: Expr, then: Vec<Statement>, otherwise: Vec<Statement>, hint: Option<Hint> },
    Loop(Box<Loop>),
    Switch(Expr, Vec<(Case, Vec<Statement>)>, Option<Hint>),
    Return(Option<Expr>),
    Break,
    Continue,
    Discard,
    Terminate,
    Demote,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Loop {
    pub condition: Option<Expr>,
    pub tests_first: bool,
    pub body: Vec<Statement>,
    pub step: Option<Expr>,
    pub hints: Hints,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub precision: Precision,
    pub span: Span,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum ExprKind {
    Constant(Constant),
    Variable(Arc<Variable>),
    Field(Box<Expr>, u32),
    Index(Box<Expr>, Box<Expr>),
    Swizzle(Box<Expr>, Indices),
    /// Evaluates every operand, left to right.
    Apply(Operation, Vec<Expr>),
    Call(Box<Call>),
    /// `?:`, `&&` and `||`.
    Conditional(Box<[Expr; 3]>),
    Comma(Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    /// A compound assignment, an increment or a decrement.
    Update {
        target: Box<Expr>,
        operation: Operation,
        operand: Box<Expr>,
        gives_old_value: bool,
    },
    /// The block that a buffer reference refers to, or that a descriptor in a heap describes.
    Deref(Box<Expr>, Arc<Referent>),
    /// Of the run-time array at the end of a buffer.
    Length(Box<Expr>),
    NonUniform(Box<Expr>),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Call {
    pub callee: Callee,
    /// An `out` argument's type may differ from its parameter's. The others are converted already.
    pub args: Vec<(Param, Expr)>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Callee {
    /// With the qualifiers of its result.
    User(Name, Words),
    /// One of the functions of this type. An added first argument gives its index.
    Subroutine(Name),
    Builtin(Lowering),
}

impl Variable {
    pub(crate) fn global(&self) -> Option<&Arc<Global>> {
        if let Binding::Global(global) | Binding::Member(global, _) = &self.binding {
            Some(global)
        } else {
            None
        }
    }

    pub(crate) fn part(&self) -> Option<GlobalPart> {
        let member = if let Binding::Member(_, index) = self.binding { Some(index) } else { None };
        Some(GlobalPart { global: self.global()?.name.clone(), member })
    }
}

impl Expr {
    pub(crate) fn new(ty: Type, kind: ExprKind, span: Span) -> Expr {
        Expr { precision: Precision::of(&kind, &ty), kind, ty, span }
    }

    /// With `constant` in its place, if there is one. That keeps the precision.
    pub(crate) fn folded_to(self, constant: Option<Constant>) -> Expr {
        Expr { kind: constant.map_or(self.kind, ExprKind::Constant), ..self }
    }

    pub(crate) fn as_constant(&self) -> Option<&Constant> {
        if let ExprKind::Constant(constant) = &self.kind { Some(constant) } else { None }
    }

    /// What this is a member, an element or a swizzle of.
    pub(crate) fn base(&self) -> Option<&Expr> {
        match &self.kind {
            ExprKind::Field(base, _)
            | ExprKind::Index(base, _)
            | ExprKind::Swizzle(base, _)
            | ExprKind::NonUniform(base) => Some(base),
            _ => None,
        }
    }

    /// This and each of its bases in turn.
    pub(crate) fn path(&self) -> impl Iterator<Item = &Expr> {
        std::iter::successors(Some(self), |expr| expr.base())
    }

    /// The variable that this is, or is a part of.
    pub(crate) fn root(&self) -> Option<&Arc<Variable>> {
        if let ExprKind::Variable(variable) = &self.path().last()?.kind { Some(variable) } else { None }
    }

    /// Where this is kept, if it is a variable or a part of one, or is reached through a reference.
    pub(crate) fn storage(&self) -> Option<Storage> {
        match &self.path().last()?.kind {
            ExprKind::Variable(variable) => Some(variable.storage),
            ExprKind::Deref(..) => Some(Storage::Buffer),
            _ => None,
        }
    }

    /// The global or block member that this is the whole of.
    pub(crate) fn global_part(&self) -> Option<GlobalPart> {
        match &self.kind {
            ExprKind::Variable(variable) => variable.part(),
            ExprKind::Field(block, index) if block.ty.as_struct()?.is_block => {
                Some(GlobalPart { member: Some(*index), ..self.root()?.part()? })
            }
            _ => None,
        }
    }

    /// Visits the expressions directly within this, in order.
    pub(crate) fn for_each_operand<'a>(&'a self, mut visit: impl FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Constant(_) | ExprKind::Variable(_) => {}
            ExprKind::Field(only, _)
            | ExprKind::Swizzle(only, _)
            | ExprKind::Length(only)
            | ExprKind::Deref(only, _)
            | ExprKind::NonUniform(only) => visit(only),
            ExprKind::Index(left, right)
            | ExprKind::Comma(left, right)
            | ExprKind::Assign(left, right)
            | ExprKind::Update { target: left, operand: right, .. } => {
                [&**left, right].into_iter().for_each(visit)
            }
            ExprKind::Apply(_, operands) => operands.iter().for_each(visit),
            ExprKind::Conditional(operands) => operands.iter().for_each(visit),
            ExprKind::Call(call) => call.args.iter().for_each(|(_, arg)| visit(arg)),
        }
    }

    /// Whether `test` holds for this or for any expression within it.
    pub(crate) fn contains(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        let mut holds = test(self);
        self.for_each_operand(|operand| holds = holds || operand.contains(test));
        holds
    }
}
