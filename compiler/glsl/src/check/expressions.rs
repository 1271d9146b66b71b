//! Expressions: literals, assignments, choices, and the way into the other kinds.

use std::fmt::Display;

use lanescope_ir::{Constant, Imm, Op, Scalar, Type};
use lanescope_source::{Code, Diagnostic, Span};

use super::context::Checker;
use super::type_specs::ARRAY_VALUES;
use crate::builtins::types::{arithmetic_gate, scalar_gate};
use crate::emit::Operation;
use crate::gate::since;
use crate::hir::{Expr, ExprKind};
use crate::special;
use crate::syntax::ast::{self, ExprKind as Syntax};
use crate::syntax::literal;
use crate::token::TokenKind;
use crate::types::{Spelled, common_scalar, contains_handle, converts, is_unsized_array};

impl Checker<'_> {
    /// An expression whose value may go unused, or that may be assigned to.
    pub(super) fn expression(&mut self, expr: &ast::Expr) -> Option<Expr> {
        let span = expr.span;
        match &expr.kind {
            Syntax::Error => self.fail_quietly(),
            Syntax::Number(text) => self.number(text, span),
            Syntax::Bool(value) => {
                Some(Expr::new(Type::BOOL, ExprKind::Constant(Constant::bool(*value)), span))
            }
            Syntax::String(_) => {
                self.fail(Code::Syntax, span, "a string can only be the format of `debugPrintfEXT`")
            }
            Syntax::Name(name) => self.name(name, span),
            Syntax::Generic(name, _) => {
                self.fail(Code::TypeMismatch, span, format!("`{}<...>` is a type, not a variable", name.text))
            }
            Syntax::Prefix(operator @ (TokenKind::PlusPlus | TokenKind::MinusMinus), target) => {
                self.step(*operator, target, false, span)
            }
            Syntax::Postfix(operator, target) => self.step(*operator, target, true, span),
            Syntax::Prefix(operator, operand) => self.unary(*operator, operand, span),
            Syntax::Binary(TokenKind::Comma, first, second) => {
                let (first, second) = (self.expression(first), self.expression(second));
                let (first, second) = (first?, second.and_then(|second| self.read(second))?);
                if contains_handle(&second.ty) && !self.allows_bindless(span) {
                    return self.fail(
                        Code::TypeMismatch,
                        span,
                        format!("`,` cannot give a `{}`", Spelled(&second.ty)),
                    );
                }
                Some(Expr::new(second.ty.clone(), ExprKind::Comma(first.into(), second.into()), span))
            }
            Syntax::Binary(operator, left, right) => {
                let (left, right) = (self.value(left), self.value(right));
                self.binary(*operator, left?, right?, span)
            }
            Syntax::Assign(operator, target, value) => self.assignment(*operator, target, value, span),
            Syntax::Conditional(operands) => self.conditional(operands, span),
            Syntax::Index(base, index) => self.index(base, index.as_deref(), span),
            Syntax::Field(base, name) => self.field(base, name, span),
            Syntax::Call(callee, args) => self.call(callee, args, span),
            Syntax::List(_) => {
                self.fail(Code::Syntax, span, "a list in braces can only initialise a variable")
            }
        }
    }

    /// An expression that is read.
    pub(super) fn value(&mut self, expr: &ast::Expr) -> Option<Expr> {
        let checked = self.expression(expr)?;
        self.read(checked)
    }

    fn number(&mut self, text: &str, span: Span) -> Option<Expr> {
        let (scalar, bits) = match literal::number(text) {
            Ok(number) => number,
            Err(message) => return self.fail(Code::Syntax, span, message),
        };
        if scalar != Scalar::F32 {
            self.require(
                arithmetic_gate(scalar).unwrap_or(scalar_gate(scalar)),
                span,
                format_args!("the literal `{text}`"),
            );
        } else if text.ends_with(['f', 'F']) {
            self.require(since(120, 300), span, "the suffix `f`");
        }
        let ty = Type::Scalar(scalar);
        Some(Expr::new(ty.clone(), ExprKind::Constant(Constant::splat(&ty, bits)), span))
    }

    /// The same shape with another scalar type.
    pub(super) fn convert(&mut self, value: Expr, scalar: Scalar) -> Expr {
        if value.ty.scalar().is_none_or(|own| own == scalar) {
            return value;
        }
        let (ty, span) = (value.ty.with_scalar(scalar), value.span);
        self.apply(Operation::Construct, vec![value], ty, span)
    }

    /// Converts implicitly to the type that `purpose` has.
    pub(super) fn coerce(&mut self, value: Expr, ty: &Type, purpose: impl Display) -> Option<Expr> {
        if converts(&value.ty, ty, self.dialect) {
            return Some(match ty.scalar() {
                Some(scalar) => self.convert(value, scalar),
                None => value,
            });
        }
        let (wanted, found) = (Spelled(ty), Spelled(&value.ty));
        let mut error = Diagnostic::error(
            Code::TypeMismatch,
            value.span,
            format!("expected `{wanted}` for {purpose}, found `{found}`"),
        );
        let is_constructible =
            ty.components() > 0 && (value.ty.components() == 1 || value.ty.components() >= ty.components());
        error.notes.extend(is_constructible.then(|| format!("`{wanted}(...)` converts it")));
        self.report(error);
        None
    }

    /// Reports a type whose values cannot be handled whole, as `what` would.
    pub(super) fn check_whole_value(&mut self, ty: &Type, span: Span, what: &str) -> Option<()> {
        if ty.scalar().is_some() {
            return Some(());
        }
        if *ty == Type::Void
            || (contains_handle(ty) && !self.allows_bindless(span))
            || special::is_stateful(ty)
            || ty.without_arrays().as_struct().is_some_and(|structure| structure.is_block)
        {
            return self.fail(Code::TypeMismatch, span, format!("a `{}` cannot be {what}", Spelled(ty)));
        }
        if ty.contains(&is_unsized_array) {
            return self.fail(Code::TypeMismatch, span, format!("an array with no size cannot be {what}"));
        }
        if ty.contains(&|part| part.as_array().is_some()) {
            self.require(ARRAY_VALUES, span, format_args!("an array being {what}"));
        }
        Some(())
    }

    fn assignment(
        &mut self,
        operator: Option<TokenKind>,
        target: &ast::Expr,
        value: &ast::Expr,
        span: Span,
    ) -> Option<Expr> {
        let (target, value) = (self.target(target), self.value(value));
        let (target, value) = (target?, value?);
        let ty = target.ty.clone();
        let Some(operator) = operator else {
            self.check_whole_value(&ty, target.span, "assigned")?;
            let value = self.coerce(value, &ty, "this assignment")?;
            return Some(Expr::new(ty, ExprKind::Assign(target.into(), value.into()), span));
        };
        let target = self.read(target)?;
        if special::is_reference(&ty) {
            let operand = self.advance_in_bytes(operator, &ty, value, span)?.into();
            let kind = ExprKind::Update {
                target: target.into(),
                operation: Operation::Advance,
                operand,
                gives_old_value: false,
            };
            return Some(Expr::new(ty, kind, span));
        }
        let typing = self.binary_typing(operator, &ty, &value.ty, span)?;
        if typing.result != ty {
            let (spelling, result) = (operator.spelling().unwrap_or_default(), Spelled(&typing.result));
            return self.fail(
                Code::TypeMismatch,
                span,
                format!(
                    "`{spelling}=` gives a `{result}` here, which cannot be stored in a `{}`",
                    Spelled(&ty)
                ),
            );
        }
        let operand = self.convert(value, typing.right?).into();
        Some(Expr::new(
            ty,
            ExprKind::Update {
                target: target.into(),
                operation: Operation::Binary(operator),
                operand,
                gives_old_value: false,
            },
            span,
        ))
    }

    /// `++` or `--`.
    fn step(
        &mut self,
        operator: TokenKind,
        target: &ast::Expr,
        gives_old_value: bool,
        span: Span,
    ) -> Option<Expr> {
        let target = self.target(target).and_then(|target| self.read(target))?;
        let Some(scalar) = target.ty.scalar().filter(|scalar| !scalar.is_bool()) else {
            return self.fail(
                Code::TypeMismatch,
                span,
                format!(
                    "`{}` cannot be applied to `{}`",
                    operator.spelling().unwrap_or_default(),
                    Spelled(&target.ty)
                ),
            );
        };
        self.check_arithmetic(&target.ty, span);
        let ty = Type::Scalar(scalar);
        let one = if scalar.is_float() { Constant::float(&ty, 1.0) } else { Constant::splat(&ty, 1) };
        let operand = Expr::new(ty, ExprKind::Constant(one), span).into();
        let operation = Operation::Binary(if operator == TokenKind::PlusPlus {
            TokenKind::Plus
        } else {
            TokenKind::Minus
        });
        Some(Expr::new(
            target.ty.clone(),
            ExprKind::Update { target: target.into(), operation, operand, gives_old_value },
            span,
        ))
    }

    fn conditional(&mut self, [condition, then, otherwise]: &[ast::Expr; 3], span: Span) -> Option<Expr> {
        let (condition, then, otherwise) =
            (self.condition(condition), self.value(then), self.value(otherwise));
        let (mut then, mut otherwise) = (then?, otherwise?);
        let common = then
            .ty
            .scalar()
            .zip(otherwise.ty.scalar())
            .and_then(|(left, right)| common_scalar(left, right, self.dialect));
        if let Some(scalar) =
            common.filter(|&scalar| then.ty.with_scalar(scalar) == otherwise.ty.with_scalar(scalar))
        {
            (then, otherwise) = (self.convert(then, scalar), self.convert(otherwise, scalar));
        }
        if then.ty != otherwise.ty {
            return self.fail(
                Code::TypeMismatch,
                span,
                format!(
                    "the arms of `?:` must have one type, and these are `{}` and `{}`",
                    Spelled(&then.ty),
                    Spelled(&otherwise.ty)
                ),
            );
        }
        if then.ty != Type::Void {
            self.check_whole_value(&then.ty, span, "chosen with `?:`")?;
        }
        let (ty, operands) = (then.ty.clone(), [condition?, then, otherwise]);
        let constants: Option<Vec<_>> = operands.iter().map(Expr::as_constant).collect();
        let folded = constants.and_then(|constants| self.fold_op(Op::Bcsel, &Imm::None, &constants, &ty));
        Some(Expr::new(ty, ExprKind::Conditional(operands.into()), span).folded_to(folded))
    }
}
