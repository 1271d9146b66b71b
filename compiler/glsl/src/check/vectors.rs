//! The rules of long and cooperative vectors, where they are not those of ordinary ones.

use lanescope_ir::{Constant, Type};
use lanescope_source::{Code, Span};

use super::operators::{Typing, numeric_typing};
use super::reporter::Reporter;
use crate::dialect::Dialect;
use crate::emit::Operation;
use crate::hir::{Expr, ExprKind};
use crate::special::{self, LongVector, may_be_equal};
use crate::token::TokenKind;
use crate::types::Spelled;

/// The ordinary built-in functions that take cooperative vectors.
const COOPERATIVE_FUNCTIONS: [&str; 9] = ["fma", "exp", "log", "tanh", "atan", "min", "max", "clamp", "step"];

pub(super) fn vector_typing(
    operator: TokenKind,
    left: &Type,
    right: &Type,
    dialect: &Dialect,
) -> Option<Typing> {
    let long = LongVector::among(&[left, right])?;
    let typing = numeric_typing(operator, &LongVector::model(left), &LongVector::model(right), dialect)?;
    Some(Typing { result: long.in_place_of(&typing.result), ..typing })
}

/// How many scalars an argument of a constructor gives.
fn count(ty: &Type) -> Option<Constant> {
    let ordinary = || ty.scalar().map(|_| Constant::i32(ty.components() as u32));
    LongVector::of(ty).map(|vector| vector.length.clone()).or_else(ordinary)
}

/// A constructor that builds a [`LongVector`], or takes one apart.
pub(super) fn vector_constructor(
    report: &mut Reporter<'_>,
    ty: Type,
    args: Vec<Expr>,
    span: Span,
) -> Option<Expr> {
    let (needed, counts) = (count(&ty)?, args.iter().map(|arg| count(&arg.ty)).collect::<Option<Vec<_>>>());
    let known = |counts: &[Constant]| counts.iter().map(Constant::as_uint).sum::<Option<u64>>();
    let fits = match (counts.as_deref(), needed.as_uint()) {
        (Some([_]), _) if args[0].ty.components() == 1 => true,
        (Some([only]), _) if may_be_equal(only, &needed) => true,
        (Some(all @ [before @ .., _]), Some(needed)) => {
            known(before).is_some_and(|given| given < needed)
                && known(all).is_some_and(|given| given >= needed)
        }
        (Some(all @ [_, ..]), None) => known(all).is_some(),
        _ => false,
    };
    if !fits {
        let message =
            format!("a `{}` is built from one scalar, or from a number for each component", Spelled(&ty));
        return report.fail(Code::TypeMismatch, span, message);
    }
    Some(Expr::new(ty, ExprKind::Apply(Operation::Construct, args), span))
}

/// Whether a built-in function may take the vectors among its arguments.
pub(super) fn check_vector_arguments(report: &mut Reporter<'_>, name: &str, args: &[&Expr]) -> Option<()> {
    let takes_cooperative = name.starts_with("coopVec") || COOPERATIVE_FUNCTIONS.contains(&name);
    let is_refused = |arg: &&&Expr| match LongVector::of(&arg.ty) {
        Some(vector) if vector.is_cooperative => !takes_cooperative && name != "saturatedConvertEXT",
        _ => name.starts_with("atomic") && (special::is_long_vector(&arg.ty) || arg.ty.components() == 3),
    };
    match args.iter().find(is_refused) {
        Some(arg) => report.fail(
            Code::InvalidCall,
            arg.span,
            format!("`{name}` does not take a `{}`", Spelled(&arg.ty)),
        ),
        None => Some(()),
    }
}
