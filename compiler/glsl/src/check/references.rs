//! Buffer references: declaring their blocks, reaching through them, and their arithmetic.

use std::sync::Arc;

use lanescope_ir::{Access, Constant, Decoration, Member, Scalar, Type};
use lanescope_source::{Code, Span};

use super::access::check_readable;
use super::context::Context;
use super::expressions::convert;
use super::fold::apply_operation;
use super::layout::{Meaning, Place, check_layout};
use super::operators::binary_expression;
use super::qualifiers::decorations;
use super::reporter::Reporter;
use super::symbols::Symbol;
use crate::builtins::overload::{Param, Passing};
use crate::emit::Operation;
use crate::extension::Extension::*;
use crate::gate::with;
use crate::hir::{Binding, Callee, Expr, ExprKind, Referent, Storage};
use crate::special::is_reference;
use crate::syntax::ast::{Ident, Qualifier};
use crate::syntax::keywords::Words;
use crate::token::TokenKind;
use crate::types::Spelled;

const SIGNED_64: Scalar = Scalar::signed(64);

/// Whether a block is declared as a type of reference or of descriptor, and not as a variable.
pub(super) fn declares_reference(qualifiers: &[Qualifier]) -> bool {
    qualifiers
        .iter()
        .any(|qualifier| qualifier.has_layout("buffer_reference") || qualifier.has_layout("buffer_type"))
}

/// The address of a reference that is made of constants, as in `uint64_t(Block(0ul) + 1)`, the way to
/// write a block's size.
fn known_address(expr: &Expr) -> Option<u64> {
    match &expr.kind {
        ExprKind::Constant(number) if number.is_known() => number.as_uint(),
        ExprKind::Apply(Operation::Construct, args) if is_reference(&expr.ty) => known_address(args.first()?),
        ExprKind::Apply(Operation::Advance, args) => {
            args.iter().try_fold(0u64, |sum, arg| Some(sum.wrapping_add(known_address(arg)?)))
        }
        _ => None,
    }
}

/// What the qualifiers on the way to an expression ask of the memory that is reached through it.
fn asked_by(expr: &Expr) -> Access {
    match &expr.kind {
        ExprKind::Variable(variable) => Access::declared_by(&decorations(variable.words & Words::MEMORY)),
        ExprKind::Field(base, index) => {
            let member = base.ty.as_struct().map(|structure| &structure.members[*index as usize].decorations);
            asked_by(base).join(member.map(Access::declared_by).unwrap_or_default())
        }
        ExprKind::Call(call) => match call.callee {
            Callee::User(_, words) => Access::declared_by(&decorations(words & Words::MEMORY)),
            _ => Access::default(),
        },
        // The members of a block that was reached through a reference have its qualifiers already.
        ExprKind::Deref(..) => Access::default(),
        ExprKind::Index(from, _) | ExprKind::NonUniform(from) | ExprKind::Comma(_, from) => asked_by(from),
        ExprKind::Assign(from, _) | ExprKind::Update { target: from, .. } => asked_by(from),
        ExprKind::Apply(Operation::Advance, operands) => asked_by(&operands[0]),
        ExprKind::Conditional(operands) => asked_by(&operands[1]).join(asked_by(&operands[2])),
        _ => Access::default(),
    }
}

/// A block as it is seen through a reference, whose memory qualifiers apply to every member.
fn qualified(referent: Arc<Referent>, reference: &Expr) -> Arc<Referent> {
    let asked = asked_by(reference);
    let is_restricted = matches!(&reference.kind, ExprKind::Variable(variable) if variable.words.contains(Words::RESTRICT) && !matches!(variable.binding, Binding::Member(..)));
    if asked == Access::default() && !is_restricted {
        return referent;
    }
    let qualify = |block: &Type| {
        let Some(mut block) = block.as_struct().cloned() else { return block.clone() };
        for Member { decorations, .. } in &mut block.members {
            asked.join(Access::declared_by(decorations)).declare_in(decorations);
            decorations.extend(is_restricted.then_some((Decoration::Restrict, None)));
        }
        Type::Struct(block.into())
    };
    Arc::new(Referent { ty: qualify(&referent.ty), stored: qualify(&referent.stored), ..*referent })
}

/// A function would lose what a reference's qualifiers ask, unless its parameter has them too.
pub(super) fn check_reference_argument(report: &mut Reporter<'_>, param: &Param, arg: &Expr) -> Option<()> {
    let variable =
        arg.root().filter(|root| is_reference(root.ty.without_arrays()) && root.storage == Storage::Plain);
    let lost = variable
        .map_or(Words::empty(), |variable| variable.words & (Words::VOLATILE | Words::COHERENCE))
        - param.words;
    if lost.is_empty() || param.passing == Passing::Out || !is_reference(arg.ty.without_arrays()) {
        return Some(());
    }
    report.fail(
        Code::InvalidCall,
        arg.span,
        format!("this reference is `{}`, and the function does not take it as such", lost.text()),
    )
}

/// `layout(buffer_reference) buffer Name;`
pub(super) fn forward_declaration(cx: &mut Context<'_>, qualifiers: &[Qualifier], names: &[Ident]) {
    let layout = check_layout(cx, qualifiers, Place::BUFFER_BLOCK, "a buffer");
    for name in names {
        if layout.as_ref().is_some_and(|layout| layout.get(Meaning::Reference).is_none()) {
            cx.report.error(
                Code::InvalidDeclaration,
                name.span,
                "only a `buffer_reference` block can be declared ahead of its members",
            );
        }
        name_reference(cx, name, false);
    }
}

/// Makes the name a type, so that the block's own members can have it.
pub(super) fn name_reference(cx: &mut Context<'_>, name: &Ident, is_definition: bool) {
    match cx.scopes.in_this_scope(&name.text) {
        Some(Symbol::Reference(Some(_), previous)) if is_definition => {
            cx.report.already_declared(name, previous)
        }
        Some(Symbol::Reference(..)) => {}
        _ => cx.define(name, Symbol::Reference(None, name.span)),
    }
}

pub(super) fn find_referent(cx: &mut Context<'_>, ty: &Type, span: Span) -> Option<Arc<Referent>> {
    let name = &ty.as_struct()?.name;
    let defined = cx.scopes.all(name).find_map(|symbol| match symbol {
        Symbol::Reference(Some(referent), _) => Some(Some(referent.clone())),
        Symbol::Invalid => Some(None),
        _ => None,
    });
    match defined {
        Some(referent) => referent.or_else(|| cx.report.fail_quietly()),
        None => cx.report.fail(
            Code::Undeclared,
            span,
            format!("the members of `{name}` have not been declared yet"),
        ),
    }
}

pub(super) fn dereference(cx: &mut Context<'_>, reference: Expr) -> Option<Expr> {
    let (referent, span) = (find_referent(cx, &reference.ty, reference.span)?, reference.span);
    let reference = check_readable(&mut cx.report, reference)?;
    let referent = qualified(referent, &reference);
    Some(Expr::new(referent.ty.clone(), ExprKind::Deref(reference.into(), referent), span))
}

/// A conversion to or from a reference, or to an acceleration structure.
pub(super) fn convert_address(
    report: &mut Reporter<'_>,
    ty: Type,
    args: Vec<Expr>,
    span: Span,
) -> Option<Expr> {
    let [arg] = &args[..] else {
        return report.fail(
            Code::TypeMismatch,
            span,
            format!("a `{}` is built from one address", Spelled(&ty)),
        );
    };
    let number = if ty.scalar().is_some() { &ty } else { &arg.ty };
    match *number {
        Type::I64 => {}
        Type::Vector(Scalar::I32, 2) if ty.is_handle() => {}
        Type::Vector(Scalar::I32, 2) => {
            report.require(with(&[EXT_buffer_reference_uvec2]), span, "an address in a `uvec2`")
        }
        _ if is_reference(number) && is_reference(&ty) => {}
        _ => {
            let message = format!(
                "a `{}` cannot be built from a `{}`: an address is a `uint64_t` or a `uvec2`",
                Spelled(&ty),
                Spelled(&arg.ty)
            );
            return report.fail(Code::TypeMismatch, span, message);
        }
    }
    let kind = match known_address(arg).filter(|_| ty == Type::I64) {
        Some(address) => ExprKind::Constant(Constant::splat(&Type::I64, address)),
        None => ExprKind::Apply(Operation::Construct, args),
    };
    Some(Expr::new(ty, kind, span))
}

fn reference_stride(cx: &mut Context<'_>, ty: &Type, is_negated: bool, span: Span) -> Option<Expr> {
    cx.report.require(with(&[EXT_buffer_reference2]), span, "arithmetic on a reference");
    let Some(stride) = find_referent(cx, ty, span)?.stride else {
        return cx.report.fail(
            Code::TypeMismatch,
            span,
            format!("`{}` ends in an array with no size, so it has no next one", Spelled(ty)),
        );
    };
    let bytes = Constant::splat(&Type::I64, if is_negated { stride.wrapping_neg() } else { stride });
    Some(Expr::new(Type::Scalar(SIGNED_64), ExprKind::Constant(bytes), span))
}

/// The bytes that `+` or `-` of so many blocks moves a reference by.
pub(super) fn advance_in_bytes(
    cx: &mut Context<'_>,
    operator: TokenKind,
    ty: &Type,
    count: Expr,
    span: Span,
) -> Option<Expr> {
    let is_count = matches!(count.ty, Type::Scalar(scalar) if scalar.is_int());
    if !is_count || !matches!(operator, TokenKind::Plus | TokenKind::Minus) {
        let spelling = operator.spelling().unwrap_or_default();
        return cx.report.fail(
            Code::TypeMismatch,
            span,
            format!("`{spelling}` cannot be applied to `{}` and `{}`", Spelled(ty), Spelled(&count.ty)),
        );
    }
    let operands =
        vec![convert(count, SIGNED_64), reference_stride(cx, ty, operator == TokenKind::Minus, span)?];
    Some(apply_operation(Operation::Binary(TokenKind::Star), operands, Type::Scalar(SIGNED_64), span))
}

/// A binary operator, at least one of whose operands is a reference.
pub(super) fn reference_arithmetic(
    cx: &mut Context<'_>,
    operator: TokenKind,
    left: Expr,
    right: Expr,
    span: Span,
) -> Option<Expr> {
    let distance = Type::Scalar(SIGNED_64);
    if operator == TokenKind::Minus && left.ty == right.ty {
        let stride = reference_stride(cx, &left.ty, false, span)?;
        let address = |reference| {
            Expr::new(distance.clone(), ExprKind::Apply(Operation::Construct, vec![reference]), span)
        };
        let bytes = binary_expression(cx, TokenKind::Minus, address(left), address(right), span)?;
        return binary_expression(cx, TokenKind::Slash, bytes, stride, span);
    }
    let (reference, count) =
        if operator == TokenKind::Plus && !is_reference(&left.ty) { (right, left) } else { (left, right) };
    let (bytes, ty) = (advance_in_bytes(cx, operator, &reference.ty, count, span)?, reference.ty.clone());
    Some(Expr::new(ty, ExprKind::Apply(Operation::Advance, vec![reference, bytes]), span))
}
