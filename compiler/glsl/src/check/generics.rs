//! The types that take arguments, such as cooperative matrices and tensors, and what operators do with them.

use lanescope_ir::{Constant, Minifloat, Scalar, Type, TypeOperand};
use lanescope_source::{Code, Span};
use rspirv::spirv::Op as Spv;

use super::context::Context;
use super::fold::constant_integer;
use super::operators::Typing;
use super::reporter::Reporter;
use super::statements::check_condition;
use super::type_specs::named_type;
use crate::builtins;
use crate::dialect::Dialect;
use crate::emit::Operation;
use crate::emit::builtins::Lowering;
use crate::emit::spirv::{PURE, instruction};
use crate::extension::Extension::*;
use crate::gate::with;
use crate::hir::{Expr, ExprKind};
use crate::limits::MAX_VECTOR_LENGTH;
use crate::special::{self, LongVector, Matrix};
use crate::syntax::ast::{self, Ident};
use crate::token::TokenKind;
use crate::types::{Spelled, scalar_converts};

const MAX_TENSOR_RANK: u64 = 5;

pub(super) fn generic_type(cx: &mut Context<'_>, name: &Ident, arguments: &[ast::Expr]) -> Option<Type> {
    let (opcode, element, rest) = match (name.text.as_str(), arguments) {
        ("tensorLayoutNV", _) => return tensor_type(cx, Spv::TypeTensorLayoutNV, arguments, name.span),
        ("tensorViewNV", _) => return tensor_type(cx, Spv::TypeTensorViewNV, arguments, name.span),
        ("vector" | "coopvecNV" | "tensorARM", _) => return sized_type(cx, name, arguments),
        ("coopmat", [element, rest @ ..]) if rest.len() == 4 => {
            (Spv::TypeCooperativeMatrixKHR, element_type(cx, name, element), rest)
        }
        ("coopmat", _) => {
            return cx.report.fail(
                Code::InvalidType,
                name.span,
                "`coopmat` takes a type, a scope, rows, columns and a use",
            );
        }
        (old, [bits, rest @ ..]) if rest.len() == 3 => {
            (Spv::TypeCooperativeMatrixNV, sized_element(cx, old, bits), rest)
        }
        (old, _) => {
            return cx.report.fail(
                Code::InvalidType,
                name.span,
                format!("`{old}` takes bits, a scope, rows and columns"),
            );
        }
    };
    let constants: Vec<_> = rest.iter().map(|argument| type_constant(cx, argument)).collect();
    let constants: Vec<_> = constants.into_iter().collect::<Option<_>>()?;
    if constants.get(3).and_then(Constant::as_uint).is_some_and(|usage| usage > Matrix::ACCUMULATOR) {
        return cx.report.fail(
            Code::InvalidType,
            rest[3].span,
            "a matrix's use is `gl_MatrixUseA`, `gl_MatrixUseB` or `gl_MatrixUseAccumulator`",
        );
    }
    let operands = [TypeOperand::Type(Type::Scalar(element?))]
        .into_iter()
        .chain(constants.into_iter().map(TypeOperand::Constant));
    Some(special::opaque(opcode as u32, operands.collect()))
}

fn type_constant(cx: &mut Context<'_>, argument: &ast::Expr) -> Option<Constant> {
    match constant_integer(cx, argument, "a type's argument")? {
        (constant, 0..) if *constant.ty() == Type::I32 => Some(constant),
        _ => cx.report.fail(
            Code::InvalidType,
            argument.span,
            "a type's argument must be an `int` or a `uint`, and not below zero",
        ),
    }
}

fn element_type(cx: &mut Context<'_>, of: &Ident, argument: &ast::Expr) -> Option<Scalar> {
    let ast::ExprKind::Name(name) = &argument.kind else {
        let message = format!("the first argument of `{}` is the type of its elements", of.text);
        return cx.report.fail(Code::InvalidType, argument.span, message);
    };
    match named_type(cx, name, argument.span)? {
        Type::Scalar(scalar) if !scalar.is_bool() || !of.text.starts_with("coop") => Some(scalar),
        other => cx.report.fail(
            Code::InvalidType,
            argument.span,
            format!("a `{}` cannot hold a `{}`", of.text, Spelled(&other)),
        ),
    }
}

/// A vector with its length, or one of Arm's tensors with its rank.
fn sized_type(cx: &mut Context<'_>, name: &Ident, arguments: &[ast::Expr]) -> Option<Type> {
    let is_tensor = name.text == "tensorARM";
    let (what, most) = if is_tensor { ("rank", u8::MAX.into()) } else { ("length", MAX_VECTOR_LENGTH) };
    let [element, size] = arguments else {
        return cx.report.fail(
            Code::InvalidType,
            name.span,
            format!("`{}` takes a type and a {what}", name.text),
        );
    };
    let (scalar, length) = (element_type(cx, name, element), type_constant(cx, size));
    let (scalar, length) = (scalar?, length?);
    if length.as_uint().is_some_and(|count| !(1..=most).contains(&count)) {
        let message = format!("the {what} of a `{}` must be from 1 to {most}", name.text);
        return cx.report.fail(Code::InvalidType, size.span, message);
    }
    if !is_tensor {
        return Some(LongVector { scalar, length: &length, is_cooperative: name.text != "vector" }.ty());
    }
    let needs: &[_] = match scalar.as_minifloat() {
        None => &[ARM_tensors],
        Some(Minifloat::Bf16) => &[ARM_tensors_bfloat16],
        Some(Minifloat::E5M2) => &[ARM_tensors_float_e5m2],
        Some(Minifloat::E4M3) => &[ARM_tensors_float_e4m3],
        Some(_) => &[],
    };
    cx.report.require(with(needs), element.span, "a tensor of these");
    let operands = vec![TypeOperand::Type(Type::Scalar(scalar)), TypeOperand::Constant(length)];
    Some(special::opaque(Spv::TypeTensorARM as u32, operands))
}

fn sized_element(cx: &mut Context<'_>, name: &str, bits: &ast::Expr) -> Option<Scalar> {
    let (kind, count) = (&name[..1], constant_integer(cx, bits, "a type's argument")?.1);
    let found = builtins::types::find(&format!("{kind}{count}vec2")).and_then(|(ty, _)| ty.scalar());
    found.or_else(|| {
        cx.report.fail(Code::InvalidType, bits.span, format!("`{name}` has no elements of {count} bits"))
    })
}

/// The arguments that are left out have their defaults.
pub(super) fn tensor_type(
    cx: &mut Context<'_>,
    opcode: Spv,
    arguments: &[ast::Expr],
    span: Span,
) -> Option<Type> {
    let is_view = opcode == Spv::TypeTensorViewNV;
    let Some((rank, rest)) = arguments.split_first() else {
        return cx.report.fail(Code::InvalidType, span, "this needs a number of dimensions");
    };
    let mut constants = vec![type_constant(cx, rank)?];
    let Some(rank) = constants[0].as_uint().filter(|rank| (1..=MAX_TENSOR_RANK).contains(rank)) else {
        return cx.report.fail(
            Code::InvalidType,
            rank.span,
            format!("a tensor has from 1 to {MAX_TENSOR_RANK} dimensions"),
        );
    };
    let order = (0..rank as u32).map(Constant::i32);
    let defaults: Vec<_> = if is_view {
        [Constant::bool(false)].into_iter().chain(order).collect()
    } else {
        vec![Constant::i32(0)]
    };
    if let Some(extra) = rest.get(defaults.len()) {
        return cx.report.fail(Code::InvalidType, extra.span, "this is one argument too many");
    }
    for (index, default) in defaults.into_iter().enumerate() {
        constants.push(match rest.get(index) {
            Some(flag) if is_view && index == 0 => match check_condition(cx, flag)?.kind {
                ExprKind::Constant(constant) => constant,
                _ => {
                    return cx.report.fail(
                        Code::NotConstant,
                        flag.span,
                        "a type's argument must be a constant expression",
                    );
                }
            },
            Some(argument) => type_constant(cx, argument)?,
            None => default,
        });
    }
    Some(special::opaque(opcode as u32, constants.into_iter().map(TypeOperand::Constant).collect()))
}

/// `createTensorLayoutNV` and `createTensorViewNV`, whose arguments are those of their results' types.
pub(super) fn create_tensor(
    cx: &mut Context<'_>,
    name: &str,
    args: &[ast::Expr],
    span: Span,
) -> Option<Expr> {
    cx.report.require(with(&[NV_cooperative_matrix2]), span, format_args!("`{name}`"));
    let (kind, opcode) = match name {
        "createTensorViewNV" => (Spv::TypeTensorViewNV, Spv::CreateTensorViewNV),
        _ => (Spv::TypeTensorLayoutNV, Spv::CreateTensorLayoutNV),
    };
    let operation = Operation::Builtin(Lowering::Spirv(instruction(opcode, PURE)).into());
    Some(Expr::new(tensor_type(cx, kind, args, span)?, ExprKind::Apply(operation, Vec::new()), span))
}

pub(super) fn matrix_constructor(
    report: &mut Reporter<'_>,
    ty: Type,
    args: Vec<Expr>,
    span: Span,
) -> Option<Expr> {
    let matrix = Matrix::of(&ty)?;
    match (&args[..], args.first().and_then(|arg| Matrix::of(&arg.ty))) {
        ([Expr { ty: Type::Scalar(_), .. }], _) => {}
        ([_], Some(source)) if source.has_shape_of(matrix) && source.usage == matrix.usage => {}
        ([_], Some(source)) if source.has_shape_of(matrix) && source.is_for(Matrix::ACCUMULATOR) => {
            report.require(with(&[NV_cooperative_matrix2]), span, "changing a matrix's use");
        }
        _ => {
            return report.fail(
                Code::TypeMismatch,
                span,
                format!("a `{}` is built from one scalar, or one matrix of its shape and use", Spelled(&ty)),
            );
        }
    }
    Some(Expr::new(ty, ExprKind::Apply(Operation::Construct, args), span))
}

/// Two matrices of one type, or a matrix times a scalar.
pub(super) fn matrix_typing(
    dialect: &Dialect,
    operator: TokenKind,
    left: &Type,
    right: &Type,
) -> Option<Typing> {
    use TokenKind::{Minus, Plus, Slash, Star};
    let (matrix, other) = if Matrix::of(left).is_some() { (left, right) } else { (right, left) };
    let scalar = Matrix::of(matrix)?.scalar;
    let fits = match *other {
        Type::Scalar(factor) => operator == Star && scalar_converts(factor, scalar, dialect),
        _ => left == right && matches!(operator, Plus | Minus | Star | Slash),
    };
    fits.then(|| Typing { left: Some(scalar), right: Some(scalar), result: matrix.clone() })
}
