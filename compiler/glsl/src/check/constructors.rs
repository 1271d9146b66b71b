//! Constructors and initialisers.

use lanescope_ir::{Constant, ImageType, Length, Scalar, Type};
use lanescope_source::{Code, Span};
use rspirv::spirv::Op as Spv;

use super::access::check_readable;
use super::context::Context;
use super::expressions::{check_value, check_whole_value, coerce};
use super::fold::apply_operation;
use super::generics::matrix_constructor;
use super::references::convert_address;
use super::reporter::Reporter;
use super::type_specs::{ARRAY_VALUES, PACK_420};
use super::vectors::vector_constructor;
use crate::emit::Operation;
use crate::extension::Extension::EXT_null_initializer;
use crate::gate::{ALWAYS, since, with};
use crate::hir::{Expr, ExprKind};
use crate::limits::MAX_CONSTRUCTED_SCALARS;
use crate::special::{self, LongVector, Matrix};
use crate::syntax::ast;
use crate::types::{Spelled, contains_handle, is_unsized_array, scalar_count};

/// A declared type, with the sizes that it leaves open taken from a value's.
fn with_sizes_of(declared: &Type, value: &Type) -> Type {
    match (declared.as_array(), value.as_array()) {
        (Some(array), Some(given)) => {
            let length = if array.length == Length::Runtime { &given.length } else { &array.length };
            Type::array(with_sizes_of(&array.element, &given.element), length.clone())
        }
        _ => declared.clone(),
    }
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// A value for a variable of type `ty`, whose open sizes it settles.
pub(super) fn check_initializer(cx: &mut Context<'_>, initializer: &ast::Expr, ty: &Type) -> Option<Expr> {
    let span = initializer.span;
    let ast::ExprKind::List(items) = &initializer.kind else {
        let value = check_value(cx, initializer)?;
        check_whole_value(cx, &value.ty, span, "a variable's value")?;
        let ty = with_sizes_of(ty, &value.ty);
        return coerce(&mut cx.report, value, &ty, "this initialiser");
    };
    if items.is_empty() && !ty.contains(&is_unsized_array) && !contains_handle(ty) {
        cx.report.require(with(&[EXT_null_initializer]), span, "an empty initialiser list");
        return Some(Expr::new(ty.clone(), ExprKind::Constant(Constant::zero(ty)), span));
    }
    cx.report.require(PACK_420, span, "an initialiser list");
    if let Some(vector) = LongVector::of(ty) {
        let parts: Vec<_> =
            items.iter().map(|item| check_initializer(cx, item, &Type::Scalar(vector.scalar))).collect();
        return vector_constructor(
            &mut cx.report,
            ty.clone(),
            parts.into_iter().collect::<Option<_>>()?,
            span,
        );
    }
    if let Some(empty) =
        items.iter().find(|item| matches!(&item.kind, ast::ExprKind::List(inner) if inner.is_empty()))
        && ty.as_array().is_some()
    {
        return cx.report.fail(
            Code::TypeMismatch,
            empty.span,
            "an empty list can only initialise a whole variable",
        );
    }
    if ty.part_count().is_none() && ty.as_array().is_none() || special::is_reference(ty) {
        return cx.report.fail(
            Code::TypeMismatch,
            span,
            format!("a `{}` cannot be initialised from a list", Spelled(ty)),
        );
    }
    check_part_count(&mut cx.report, ty, items.len(), span)?;
    let parts: Vec<_> = (0..).zip(items).map(|(n, item)| check_initializer(cx, item, &ty.part(n)?)).collect();
    construct_aggregate(&mut cx.report, ty, parts.into_iter().collect::<Option<_>>()?, span)
}

pub(super) fn check_constructor(cx: &mut Context<'_>, ty: Type, args: Vec<Expr>, span: Span) -> Option<Expr> {
    let args: Vec<_> =
        args.into_iter().map(|arg| check_readable(&mut cx.report, arg)).collect::<Option<_>>()?;
    let is_from = |test: fn(&Type) -> bool| matches!(&args[..], [only] if test(&only.ty));
    let is_words = |ty: &Type| matches!(ty.signless(), Type::Vector(Scalar::I32, 2) | Type::I64);
    let is_of_handle =
        (ty.as_image().is_some() && is_from(is_words)) || (is_words(&ty) && is_from(Type::is_handle));
    let is_long = |ty: &Type| LongVector::of(ty).is_some();
    if let Some(format) =
        special::number_type(&ty).and_then(Scalar::as_minifloat).filter(|it| it.is_microscaling())
        && args.iter().any(|arg| {
            arg.as_constant().is_none() && special::number_type(&arg.ty) != Some(Scalar::minifloat(format))
        })
    {
        let message = format!("only a constant can be converted to `{}`", Spelled(&ty));
        return cx.report.fail(Code::TypeMismatch, span, message);
    }
    match ty {
        _ if is_long(&ty) || (ty.scalar().is_some() && args.iter().any(|arg| is_long(&arg.ty))) => {
            vector_constructor(&mut cx.report, ty, args, span)
        }
        _ if is_of_handle && cx.allows_bindless(span) => {
            Some(Expr::new(ty, ExprKind::Apply(Operation::Construct, args), span))
        }
        _ if Matrix::of(&ty).is_some() => matrix_constructor(&mut cx.report, ty, args, span),
        _ if special::is_reference(&ty)
            || special::is(&ty, Spv::TypeAccelerationStructureKHR)
            || (ty.scalar().is_some() && is_from(special::is_reference)) =>
        {
            convert_address(&mut cx.report, ty, args, span)
        }
        Type::SampledImage(image) => combine_texture_and_sampler(&mut cx.report, image, args, span),
        _ if matches!(ty, Type::Void | Type::Opaque(_))
            || special::is_stateful(&ty)
            || (contains_handle(&ty) && (ty.is_handle() || !cx.allows_bindless(span))) =>
        {
            cx.report.fail(Code::TypeMismatch, span, format!("a `{}` cannot be constructed", Spelled(&ty)))
        }
        Type::Array(_) | Type::Struct(_) => {
            if ty.as_array().is_some() {
                cx.report.require(ARRAY_VALUES, span, "an array constructor");
            }
            check_part_count(&mut cx.report, &ty, args.len(), span)?;
            construct_aggregate(&mut cx.report, &ty, args, span)
        }
        _ => {
            check_components(&mut cx.report, &ty, &args, span)?;
            Some(apply_operation(Operation::Construct, args, ty, span))
        }
    }
}

fn check_part_count(report: &mut Reporter<'_>, ty: &Type, given: usize, span: Span) -> Option<()> {
    match ty.part_count().or_else(|| ty.as_array()?.length.default_value()) {
        Some(needed) if needed as usize != given => report.fail(
            Code::TypeMismatch,
            span,
            format!("`{}` needs {}, and this gives {given}", Spelled(ty), count(needed as usize, "value")),
        ),
        None if given == 0 => report.fail(Code::TypeMismatch, span, "an array needs at least one element"),
        _ => Some(()),
    }
}

/// A composite from one value for each of its parts.
fn construct_aggregate(report: &mut Reporter<'_>, ty: &Type, parts: Vec<Expr>, span: Span) -> Option<Expr> {
    let ty = match ty.as_array() {
        Some(array) => {
            let length = if array.length == Length::Runtime {
                Length::Fixed(parts.len() as u32)
            } else {
                array.length.clone()
            };
            Type::array(with_sizes_of(&array.element, &parts[0].ty), length)
        }
        None => ty.clone(),
    };
    if ty.contains(&is_unsized_array) {
        return report.fail(
            Code::TypeMismatch,
            span,
            format!("these values do not give `{}` all of its sizes", Spelled(&ty)),
        );
    }
    if scalar_count(&ty) > MAX_CONSTRUCTED_SCALARS {
        return report.fail(
            Code::Limit,
            span,
            format!("this builds more than the limit of {MAX_CONSTRUCTED_SCALARS} scalars"),
        );
    }
    let coerce = |(n, part): (u32, Expr)| match ty.as_struct() {
        Some(structure) => coerce(
            report,
            part,
            &ty.part(n)?,
            format_args!("the member `{}`", structure.members[n as usize].name),
        ),
        None => coerce(report, part, &ty.part(n)?, "this element"),
    };
    let parts: Vec<_> = (0..).zip(parts).map(coerce).collect();
    Some(apply_operation(Operation::Construct, parts.into_iter().collect::<Option<_>>()?, ty, span))
}

/// The arguments of a scalar, a vector or a matrix.
fn check_components(report: &mut Reporter<'_>, ty: &Type, args: &[Expr], span: Span) -> Option<()> {
    let (name, needed) = (Spelled(ty), ty.components());
    if let Some(arg) = args.iter().find(|arg| arg.ty.scalar().is_none()) {
        return report.fail(
            Code::TypeMismatch,
            arg.span,
            format!("a `{name}` cannot be built from a `{}`", Spelled(&arg.ty)),
        );
    }
    let is_matrix = |ty: &Type| matches!(ty, Type::Matrix { .. });
    if let Some(matrix) = args.iter().find(|arg| is_matrix(&arg.ty) && is_matrix(ty)) {
        report.require(since(120, 100), span, "a matrix built from a matrix");
        return if args.len() == 1 {
            Some(())
        } else {
            report.fail(
                Code::TypeMismatch,
                matrix.span,
                "a matrix that builds a matrix must be the only argument",
            )
        };
    }
    let mut given = 0;
    for arg in args {
        if given >= needed {
            return report.fail(
                Code::TypeMismatch,
                arg.span,
                format!("`{name}` has all {} before this argument", count(needed, "component")),
            );
        }
        given += arg.ty.components();
    }
    if given < needed && given != 1 {
        return report.fail(
            Code::TypeMismatch,
            span,
            format!("`{name}` needs {}, and this gives {given}", count(needed, "component")),
        );
    }
    Some(())
}

/// `sampler2D(texture, sampler)`
fn combine_texture_and_sampler(
    report: &mut Reporter<'_>,
    image: ImageType,
    args: Vec<Expr>,
    span: Span,
) -> Option<Expr> {
    let (ty, texture) = (Type::SampledImage(image), Type::Image(ImageType { depth: false, ..image }));
    report.require(ALWAYS.vulkan(), span, format_args!("constructing a `{}`", Spelled(&ty)));
    match &args[..] {
        [first, second] if first.ty == texture && matches!(second.ty, Type::Sampler { .. }) => {
            Some(apply_operation(Operation::Construct, args, ty, span))
        }
        _ => report.fail(
            Code::TypeMismatch,
            span,
            format!("a `{}` is built from a `{}` and a `sampler`", Spelled(&ty), Spelled(&texture)),
        ),
    }
}
