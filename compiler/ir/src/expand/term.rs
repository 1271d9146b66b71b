//! Values with operators, so that a formula reads as it does in a specification.
//!
//! A scalar beside a vector serves each of its components, and a number takes the type of the term
//! beside it.

use std::ops;

use smallvec::SmallVec;

use super::Emitter;
use crate::constant::Constant;
use crate::function::{InstFlags, Value, Values};
use crate::immediate::{Imm, Inst};
use crate::op::Op;
use crate::types::{Scalar, Type};

#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    pub(super) emitter: &'a Emitter<'a>,
    pub(super) value: Value,
}

pub(super) type Terms<'a> = SmallVec<[Term<'a>; 4]>;

impl<'a> Term<'a> {
    pub(super) fn ty(self) -> Type {
        self.emitter.builder.borrow().ty(self.value).clone()
    }

    pub(super) fn scalar(self) -> Scalar {
        self.ty().scalar().expect("the term has components")
    }

    /// Another constant of the same function.
    pub(super) fn constant(self, constant: Constant) -> Term<'a> {
        self.emitter.term(self.emitter.builder.borrow_mut().constant(constant))
    }

    /// A number as a value of this one's type.
    pub(super) fn like(self, number: impl Operand<'a>) -> Term<'a> {
        number.beside(self)
    }

    /// An instruction whose operands decide its type.
    pub(super) fn op(op: Op, imm: Imm, args: &[Term<'a>]) -> Term<'a> {
        let types: SmallVec<[_; 3]> = args.iter().map(|arg| arg.ty()).collect();
        let result = op.result_type(&imm, &types.iter().collect::<SmallVec<[_; 3]>>(), None);
        let result = result.unwrap_or_else(|| panic!("`{}` of {types:?}", op.name()));
        args[0].emitter.instruction(op, imm, args, &result)
    }

    /// Applies a formula that works component by component, to whole vectors if the hardware has them.
    pub(super) fn each(args: &[Term<'a>], formula: impl Fn(&[Term<'a>]) -> Term<'a>) -> Term<'a> {
        if args[0].emitter.hardware.has_vectors {
            return formula(args);
        }
        let count = args.iter().map(|arg| arg.ty().components()).max().unwrap_or(1);
        Term::join((0..count).map(|n| formula(&args.iter().map(|arg| arg.part(n)).collect::<Terms<'a>>())))
    }

    fn by_component<const N: usize>(op: Op, args: [Term<'a>; N]) -> Term<'a> {
        let count = args.iter().map(|arg| arg.ty().components()).max().unwrap_or(1);
        Term::op(op, Imm::None, &args.map(|arg| arg.splat(count)))
    }

    pub(crate) fn apply(self, op: Op) -> Term<'a> {
        Term::op(op, Imm::None, &[self])
    }

    pub(crate) fn with(self, op: Op, other: impl Operand<'a>) -> Term<'a> {
        Term::by_component(op, [self, other.beside(self)])
    }

    fn by_class(self, float: Op, integer: Op, other: impl Operand<'a>) -> Term<'a> {
        self.with(if self.scalar().is_float() { float } else { integer }, other)
    }

    pub(super) fn equals(self, other: impl Operand<'a>) -> Term<'a> {
        self.by_class(Op::FEq, Op::IEq, other)
    }

    /// This and the other orderings take integers as signed.
    pub(super) fn below(self, other: impl Operand<'a>) -> Term<'a> {
        self.by_class(Op::FLt, Op::ILt, other)
    }

    pub(super) fn above(self, other: impl Operand<'a>) -> Term<'a> {
        other.beside(self).below(self)
    }

    pub(super) fn at_least(self, other: impl Operand<'a>) -> Term<'a> {
        self.by_class(Op::FGe, Op::IGe, other)
    }

    pub(crate) fn clamp(self, low: impl Operand<'a>, high: impl Operand<'a>) -> Term<'a> {
        self.by_class(Op::FMax, Op::IMax, low).by_class(Op::FMin, Op::IMin, high)
    }

    /// A product and a sum, rounded once where the hardware can and `precise` allows it.
    pub(super) fn mul_add(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Term<'a> {
        match self.emitter.hardware.has_fma && !self.emitter.flags().contains(InstFlags::PRECISE) {
            true => Term::by_component(Op::FFma, [self, self.like(factor), self.like(addend)]),
            false => self * factor + addend,
        }
    }

    /// Of a condition.
    pub(super) fn select(self, yes: Term<'a>, no: Term<'a>) -> Term<'a> {
        let known = self.emitter.builder.borrow().func.as_constant(self.value).and_then(Constant::as_splat);
        match known {
            Some(0) => no,
            Some(_) => yes,
            None => Term::op(Op::Bcsel, Imm::None, &[self, yes, no]),
        }
    }

    /// Of a condition: as [`Term::select`], for values that are computed only where they are chosen.
    pub(super) fn branch<const N: usize>(
        self,
        yes: impl FnOnce() -> [Term<'a>; N],
        no: impl FnOnce() -> [Term<'a>; N],
    ) -> [Term<'a>; N] {
        let builder = &self.emitter.builder;
        let known = builder.borrow().func.as_uint(self.value);
        if let Some(known) = known {
            return if known == 0 { no() } else { yes() };
        }
        let branch = builder.borrow_mut().inst(Op::If, Imm::None, &[self.value]);
        let end_arm = |values: [Term<'a>; N]| {
            builder.borrow_mut().jump(Op::Break, branch, &values.map(|term| term.value));
            builder.borrow_mut().leave();
            values
        };
        builder.borrow_mut().enter(branch, &[]);
        end_arm(yes());
        builder.borrow_mut().enter(branch, &[]);
        end_arm(no()).map(|term| term.result_of(branch))
    }

    /// A loop, whose `turn` gives whether to go round again and the next values. The first of those is the result.
    pub(super) fn repeat(
        initial: &[Term<'a>],
        turn: impl FnOnce(&[Term<'a>]) -> (Term<'a>, Terms<'a>),
    ) -> Term<'a> {
        let (emitter, types) = (initial[0].emitter, initial.iter().map(|term| term.ty()).collect::<Vec<_>>());
        let values = |terms: &[Term<'a>]| terms.iter().map(|term| term.value).collect::<Values>();
        let repetition = emitter.builder.borrow_mut().inst(Op::Loop, Imm::None, &values(initial));
        let params = emitter.builder.borrow_mut().enter(repetition, &types);
        let (goes_on, next) =
            turn(&params.into_iter().map(|param| emitter.term(param)).collect::<Terms<'a>>());
        {
            let mut builder = emitter.builder.borrow_mut();
            builder.jump_if(goes_on.value, false, Op::Break, repetition, &[next[0].value]);
            builder.jump(Op::Continue, repetition, &values(&next));
            builder.leave();
            let params = builder.enter(repetition, &types);
            builder.jump(Op::Repeat, repetition, &params);
            builder.leave();
        }
        next[0].result_of(repetition)
    }

    /// A new result of a construct, of this one's type.
    fn result_of(self, construct: Inst) -> Term<'a> {
        let ty = self.ty();
        self.emitter.term(self.emitter.builder.borrow_mut().func.add_result(construct, ty))
    }

    /// This value where a condition holds, and another elsewhere.
    pub(super) fn when(self, condition: Term<'a>, otherwise: impl Operand<'a>) -> Term<'a> {
        condition.select(self, otherwise.beside(self))
    }

    pub(super) fn unless(self, condition: Term<'a>, instead: impl Operand<'a>) -> Term<'a> {
        condition.select(instead.beside(self), self)
    }

    /// Converts each component, unless it has that type already.
    pub(super) fn convert(self, op: Op, to: Scalar) -> Term<'a> {
        match self.ty() {
            _ if self.scalar() == to => self,
            Type::Matrix { .. } => Term::join(self.parts().into_iter().map(|column| column.convert(op, to))),
            ty => self.emitter.instruction(op, Imm::None, &[self], &ty.with_scalar(to)),
        }
    }

    pub(super) fn bitcast(self, to: &Type) -> Term<'a> {
        self.emitter.instruction(Op::Bitcast, Imm::None, &[self], to)
    }

    fn splat(self, count: usize) -> Term<'a> {
        self.emitter.term(self.emitter.builder.borrow_mut().splat(self.value, count))
    }

    /// One component, column or element. A scalar is its own only part.
    pub(super) fn part(self, index: usize) -> Term<'a> {
        self.emitter.term(self.emitter.builder.borrow_mut().extract(self.value, index as u32))
    }

    pub(super) fn parts(self) -> Terms<'a> {
        (0..self.ty().part_count().unwrap_or(1) as usize).map(|index| self.part(index)).collect()
    }

    pub(super) fn swizzle(self, components: &[u32]) -> Term<'a> {
        self.emitter.term(self.emitter.builder.borrow_mut().swizzle(self.value, components))
    }

    /// That many of a vector's components.
    pub(super) fn first(self, count: usize) -> Term<'a> {
        self.swizzle(&[0, 1, 2, 3][..count])
    }

    /// A vector from scalars, or a matrix from columns. One part stays as it is.
    pub(super) fn join(parts: impl IntoIterator<Item = Term<'a>>) -> Term<'a> {
        let parts: Terms<'a> = parts.into_iter().collect();
        let (first, count) = (parts[0], parts.len() as u8);
        let ty = match first.ty() {
            _ if count == 1 => return first,
            Type::Vector(scalar, rows) => Type::Matrix { scalar, columns: count, rows },
            _ => Type::Vector(first.scalar(), count),
        };
        let values: Values = parts.iter().map(|part| part.value).collect();
        first.emitter.term(first.emitter.builder.borrow_mut().construct(&ty, &values))
    }
}

/// A term, or a number that takes the type of the term beside it.
pub(crate) trait Operand<'a>: Copy {
    fn beside(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn beside(self, _: Term<'a>) -> Term<'a> {
        self
    }
}

impl<'a> Operand<'a> for i64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        other.constant(Constant::splat(&other.ty(), self as u64))
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        other.constant(Constant::float(&other.ty(), self))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $float:ident $integer:ident;)*) => {$(
        impl<'a, T: Operand<'a>> ops::$name<T> for Term<'a> {
            type Output = Term<'a>;

            fn $method(self, other: T) -> Term<'a> {
                self.by_class(Op::$float, Op::$integer, other)
            }
        }
    )*};
}

operators! {
    Add add FAdd IAdd;
    Sub sub FSub ISub;
    Mul mul FMul IMul;
    Div div FDiv IDiv;
    BitAnd bitand IAnd IAnd;
    BitOr bitor IOr IOr;
    BitXor bitxor IXor IXor;
    Shl shl IShl IShl;
}

impl<'a> ops::Neg for Term<'a> {
    type Output = Term<'a>;

    fn neg(self) -> Term<'a> {
        self.apply(if self.scalar().is_float() { Op::FNeg } else { Op::INeg })
    }
}
