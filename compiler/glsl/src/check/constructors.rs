//! Constructors and initialisers.

use lanescope_ir::{Constant, ImageType, Length, Scalar, Type};
use lanescope_source::{Code, Span};
use rspirv::spirv::Op as Spv;

use super::context::Checker;
use super::type_specs::{ARRAY_VALUES, PACK_420};
use crate::emit::Operation;
use crate::extension::Extension::EXT_null_initializer;
use crate::gate::{ALWAYS, since, with};
use crate::hir::{Expr, ExprKind};
use crate::limits::MAX_CONSTRUCTED_SCALARS;
use crate::special::{self, Matrix};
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

impl Checker<'_> {
    /// A value for a variable of type `ty`, whose open sizes it settles.
    pub(super) fn initializer(&mut self, initializer: &ast::Expr, ty: &Type) -> Option<Expr> {
        let span = initializer.span;
        let ast::ExprKind::List(items) = &initializer.kind else {
            let value = self.value(initializer)?;
            self.check_whole_value(&value.ty, span, "a variable's value")?;
            let ty = with_sizes_of(ty, &value.ty);
            return self.coerce(value, &ty, "this initialiser");
        };
        if items.is_empty() && !ty.contains(&is_unsized_array) && !contains_handle(ty) {
            self.require(with(&[EXT_null_initializer]), span, "an empty initialiser list");
            return Some(Expr::new(ty.clone(), ExprKind::Constant(Constant::zero(ty)), span));
        }
        self.require(PACK_420, span, "an initialiser list");
        if ty.part_count().is_none() && ty.as_array().is_none() || special::is_reference(ty) {
            return self.fail(
                Code::TypeMismatch,
                span,
                format!("a `{}` cannot be initialised from a list", Spelled(ty)),
            );
        }
        self.check_part_count(ty, items.len(), span)?;
        let parts: Vec<_> = (0..).zip(items).map(|(n, item)| self.initializer(item, &ty.part(n)?)).collect();
        self.aggregate(ty, parts.into_iter().collect::<Option<_>>()?, span)
    }

    pub(super) fn constructor(&mut self, ty: Type, args: Vec<Expr>, span: Span) -> Option<Expr> {
        let args: Vec<_> = args.into_iter().map(|arg| self.read(arg)).collect::<Option<_>>()?;
        let is_from = |test: fn(&Type) -> bool| matches!(&args[..], [only] if test(&only.ty));
        let is_words = |ty: &Type| matches!(ty.signless(), Type::Vector(Scalar::I32, 2) | Type::I64);
        let is_of_handle =
            (ty.as_image().is_some() && is_from(is_words)) || (is_words(&ty) && is_from(Type::is_handle));
        match ty {
            _ if is_of_handle && self.allows_bindless(span) => {
                Some(Expr::new(ty, ExprKind::Apply(Operation::Construct, args), span))
            }
            _ if Matrix::of(&ty).is_some() => self.matrix_constructor(ty, args, span),
            _ if special::is_reference(&ty)
                || special::is(&ty, Spv::TypeAccelerationStructureKHR)
                || (ty.scalar().is_some() && is_from(special::is_reference)) =>
            {
                self.convert_address(ty, args, span)
            }
            Type::SampledImage(image) => self.combine(image, args, span),
            _ if matches!(ty, Type::Void | Type::Opaque(_))
                || special::is_stateful(&ty)
                || (contains_handle(&ty) && (ty.is_handle() || !self.allows_bindless(span))) =>
            {
                self.fail(Code::TypeMismatch, span, format!("a `{}` cannot be constructed", Spelled(&ty)))
            }
            Type::Array(_) | Type::Struct(_) => {
                if ty.as_array().is_some() {
                    self.require(ARRAY_VALUES, span, "an array constructor");
                }
                self.check_part_count(&ty, args.len(), span)?;
                self.aggregate(&ty, args, span)
            }
            _ => {
                self.check_components(&ty, &args, span)?;
                Some(self.apply(Operation::Construct, args, ty, span))
            }
        }
    }

    fn check_part_count(&mut self, ty: &Type, given: usize, span: Span) -> Option<()> {
        match ty.part_count().or_else(|| ty.as_array()?.length.default_value()) {
            Some(needed) if needed as usize != given => self.fail(
                Code::TypeMismatch,
                span,
                format!(
                    "`{}` needs {}, and this gives {given}",
                    Spelled(ty),
                    count(needed as usize, "value")
                ),
            ),
            None if given == 0 => self.fail(Code::TypeMismatch, span, "an array needs at least one element"),
            _ => Some(()),
        }
    }

    /// A composite from one value for each of its parts.
    fn aggregate(&mut self, ty: &Type, parts: Vec<Expr>, span: Span) -> Option<Expr> {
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
            return self.fail(
                Code::TypeMismatch,
                span,
                format!("these values do not give `{}` all of its sizes", Spelled(&ty)),
            );
        }
        if scalar_count(&ty) > MAX_CONSTRUCTED_SCALARS {
            return self.fail(
                Code::Limit,
                span,
                format!("this builds more than the limit of {MAX_CONSTRUCTED_SCALARS} scalars"),
            );
        }
        let coerce = |(n, part): (u32, Expr)| match ty.as_struct() {
            Some(structure) => self.coerce(
                part,
                &ty.part(n)?,
                format_args!("the member `{}`", structure.members[n as usize].name),
            ),
            None => self.coerce(part, &ty.part(n)?, "this element"),
        };
        let parts: Vec<_> = (0..).zip(parts).map(coerce).collect();
        Some(self.apply(Operation::Construct, parts.into_iter().collect::<Option<_>>()?, ty, span))
    }

    /// The arguments of a scalar, a vector or a matrix.
    fn check_components(&mut self, ty: &Type, args: &[Expr], span: Span) -> Option<()> {
        let (name, needed) = (Spelled(ty), ty.components());
        if let Some(arg) = args.iter().find(|arg| arg.ty.scalar().is_none()) {
            return self.fail(
                Code::TypeMismatch,
                arg.span,
                format!("a `{name}` cannot be built from a `{}`", Spelled(&arg.ty)),
            );
        }
        let is_matrix = |ty: &Type| matches!(ty, Type::Matrix { .. });
        if let Some(matrix) = args.iter().find(|arg| is_matrix(&arg.ty) && is_matrix(ty)) {
            self.require(since(120, 100), span, "a matrix built from a matrix");
            return if args.len() == 1 {
                Some(())
            } else {
                self.fail(
                    Code::TypeMismatch,
                    matrix.span,
                    "a matrix that builds a matrix must be the only argument",
                )
            };
        }
        let mut given = 0;
        for arg in args {
            if given >= needed {
                return self.fail(
                    Code::TypeMismatch,
                    arg.span,
                    format!("`{name}` has all {} before this argument", count(needed, "component")),
                );
            }
            given += arg.ty.components();
        }
        if given < needed && given != 1 {
            return self.fail(
                Code::TypeMismatch,
                span,
                format!("`{name}` needs {}, and this gives {given}", count(needed, "component")),
            );
        }
        Some(())
    }

    /// `sampler2D(texture, sampler)`
    fn combine(&mut self, image: ImageType, args: Vec<Expr>, span: Span) -> Option<Expr> {
        let (ty, texture) = (Type::SampledImage(image), Type::Image(ImageType { depth: false, ..image }));
        self.require(ALWAYS.vulkan(), span, format_args!("constructing a `{}`", Spelled(&ty)));
        match &args[..] {
            [first, second] if first.ty == texture && matches!(second.ty, Type::Sampler { .. }) => {
                Some(self.apply(Operation::Construct, args, ty, span))
            }
            _ => self.fail(
                Code::TypeMismatch,
                span,
                format!("a `{}` is built from a `{}` and a `sampler`", Spelled(&ty), Spelled(&texture)),
            ),
        }
    }
}
