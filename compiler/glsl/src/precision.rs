//! The precision of an expression, which follows from those of its operands.
//!
//! `lowp` and `mediump` are one here, as SPIR-V has one word for both. More precision than GLSL asks
//! for is always right, so whatever is in doubt is `highp`: the built-in variables, and the built-in
//! functions that are not plain arithmetic.

use lanescope_ir::{Decoration, InstFlags, Op, OpClass, Traits, Type};

use crate::emit::builtins::Lowering;
use crate::emit::{ByKind, Operation};
use crate::hir::{Callee, Expr, ExprKind};
use crate::syntax::keywords::Words;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precision {
    /// A literal or a boolean, which leaves it to the other operands.
    #[default]
    Unstated,
    Relaxed,
    High,
}

impl Precision {
    pub(crate) fn declared(words: Words) -> Precision {
        if words.contains(Words::RELAXED) { Precision::Relaxed } else { Precision::High }
    }

    pub(crate) fn highest<'a>(operands: impl IntoIterator<Item = &'a Expr>) -> Precision {
        operands.into_iter().map(|operand| operand.precision).max().unwrap_or_default()
    }

    pub(crate) fn of(kind: &ExprKind, ty: &Type) -> Precision {
        if ty.without_arrays().scalar().is_some_and(|scalar| scalar.is_bool()) {
            return Precision::Unstated;
        }
        match kind {
            ExprKind::Constant(_) => Precision::Unstated,
            _ if !can_be_relaxed(ty) => Precision::High,
            ExprKind::Variable(variable) => Precision::declared(variable.words),
            ExprKind::Field(base, index) => {
                let member = base.ty.as_struct().map(|structure| &structure.members[*index as usize]);
                let is_relaxed =
                    member.is_some_and(|member| member.decorations.has(Decoration::RelaxedPrecision));
                if is_relaxed { Precision::Relaxed } else { Precision::High }
            }
            ExprKind::Index(whole, _) | ExprKind::Swizzle(whole, _) | ExprKind::NonUniform(whole) => {
                whole.precision
            }
            ExprKind::Comma(_, value)
            | ExprKind::Assign(value, _)
            | ExprKind::Update { target: value, .. } => value.precision,
            ExprKind::Conditional(operands) => Precision::highest(&operands[1..]),
            // GLSL gives a combined sampler no precision, and glslang reads it in full.
            ExprKind::Apply(Operation::Construct, _) if ty.is_handle() => Precision::High,
            ExprKind::Apply(Operation::Unary(_) | Operation::Binary(_) | Operation::Construct, operands) => {
                Precision::highest(operands)
            }
            ExprKind::Call(call) => match &call.callee {
                Callee::Builtin(lowering) => {
                    Precision::of_built_in(lowering, call.args.iter().map(|(_, arg)| arg))
                }
                Callee::User(_, words) => Precision::declared(*words),
                Callee::Subroutine(_) => Precision::High,
            },
            ExprKind::Apply(..) | ExprKind::Deref(..) | ExprKind::Length(_) => Precision::High,
        }
    }

    pub(crate) fn of_built_in<'a>(
        lowering: &Lowering,
        args: impl IntoIterator<Item = &'a Expr>,
    ) -> Precision {
        match lowering {
            Lowering::Image(access)
                if matches!(access.op, Op::TexSample | Op::TexGather | Op::TexFetch | Op::ImageLoad) =>
            {
                Precision::highest(args.into_iter().take(1))
            }
            Lowering::Direct(ByKind(op, ..)) | Lowering::Each(ByKind(op, ..))
                if follows_its_operands(*op) =>
            {
                Precision::highest(args)
            }
            Lowering::Combine(..) => Precision::highest(args),
            _ => Precision::High,
        }
    }

    /// The flag for an operation of this precision that gives a `ty`.
    pub(crate) fn flags(self, ty: &Type) -> InstFlags {
        if self == Precision::Relaxed { InstFlags::relaxing(ty) } else { InstFlags::empty() }
    }
}

/// Only 32-bit numbers have a precision, and the images that hold them.
pub(crate) fn can_be_relaxed(ty: &Type) -> bool {
    let element = ty.without_arrays();
    let scalar = element.scalar().or_else(|| element.as_image().map(|image| image.scalar));
    scalar.is_some_and(|scalar| scalar.bits == 32)
}

fn follows_its_operands(op: Op) -> bool {
    use OpClass::*;
    matches!(
        op.class(),
        FloatArithmetic | Elementary | IntegerRange | Geometry | Matrix | Shuffle | QuadShuffle
    ) || op.traits().contains(Traits::DERIVATIVE)
        || op == Op::Bcsel
}
