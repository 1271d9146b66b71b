//! A value with its emitter, so that expansions can be written with Rust's operators.
//!
//! An operator picks its opcode by the type of its left operand. `>>` shifts zeros in; division,
//! remainders and comparisons of integers are signed unless their name says otherwise.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use lanescope_ir::{Constant, Imm, InstData, Op, Scalar, Type, Value};
use smallvec::SmallVec;

use super::emit::Emitter;

#[derive(Clone, Copy)]
pub(super) struct Term<'e> {
    pub e: &'e Emitter,
    pub value: Value,
}

pub(super) type Terms<'e> = SmallVec<[Term<'e>; 4]>;

/// A term, or a number that takes the type of the term beside it.
pub(super) trait Operand<'e>: Copy {
    fn beside(self, other: Term<'e>) -> Term<'e>;
}

impl<'e> Operand<'e> for Term<'e> {
    fn beside(self, _: Term<'e>) -> Term<'e> {
        self
    }
}

impl<'e> Operand<'e> for f64 {
    fn beside(self, other: Term<'e>) -> Term<'e> {
        other.e.bits(&other.ty(), other.scalar().encode_float(self))
    }
}

impl<'e> Operand<'e> for i64 {
    fn beside(self, other: Term<'e>) -> Term<'e> {
        other.e.bits(&other.ty(), self as u64)
    }
}

impl<'e> Term<'e> {
    pub(super) fn ty(self) -> Type {
        self.e.func.borrow().ty(self.value).clone()
    }

    /// That of an integer, for what has no components and so fits nothing that asks.
    pub(super) fn scalar(self) -> Scalar {
        self.e.func.borrow().ty(self.value).scalar().unwrap_or(Scalar::I32)
    }

    pub(super) fn count(self) -> u32 {
        self.e.func.borrow().ty(self.value).components() as u32
    }

    pub(super) fn is_pointer(self) -> bool {
        self.e.func.borrow().ty(self.value).as_pointer().is_some()
    }

    /// What it points to, or void.
    pub(super) fn pointee(self) -> Type {
        self.ty().as_pointer().map_or(Type::Void, |to| to.pointee.clone())
    }

    /// A known integer or boolean scalar, zero-extended.
    pub(super) fn known(self) -> Option<u64> {
        self.e.func.borrow().as_uint(self.value)
    }

    pub(super) fn as_constant(self) -> Option<Constant> {
        self.e.func.borrow().as_constant(self.value).cloned()
    }

    pub(super) fn producer(self) -> Option<InstData> {
        self.e.func.borrow().producer(self.value).filter(|inst| !inst.op.is_construct()).cloned()
    }

    /// A number with this term's type.
    pub(super) fn like(self, number: impl Operand<'e>) -> Term<'e> {
        number.beside(self)
    }

    pub(super) fn apply(self, op: Op) -> Term<'e> {
        self.e.op(op, &[self])
    }

    pub(super) fn with(self, op: Op, other: impl Operand<'e>) -> Term<'e> {
        self.e.op(op, &[self, other.beside(self)])
    }

    fn by_class(self, of_floats: Op, of_integers: Op) -> Op {
        if self.scalar().is_float() { of_floats } else { of_integers }
    }

    pub(super) fn eq(self, other: impl Operand<'e>) -> Term<'e> {
        self.with(self.by_class(Op::FEq, Op::IEq), other)
    }

    /// True for NaN.
    pub(super) fn ne(self, other: impl Operand<'e>) -> Term<'e> {
        self.with(self.by_class(Op::FNeu, Op::INe), other)
    }

    pub(super) fn lt(self, other: impl Operand<'e>) -> Term<'e> {
        self.with(self.by_class(Op::FLt, Op::ILt), other)
    }

    pub(super) fn ge(self, other: impl Operand<'e>) -> Term<'e> {
        self.with(self.by_class(Op::FGe, Op::IGe), other)
    }

    pub(super) fn gt(self, other: impl Operand<'e>) -> Term<'e> {
        other.beside(self).lt(self)
    }

    pub(super) fn le(self, other: impl Operand<'e>) -> Term<'e> {
        other.beside(self).ge(self)
    }

    /// The unsigned `<`.
    pub(super) fn below(self, other: impl Operand<'e>) -> Term<'e> {
        self.with(Op::ULt, other)
    }

    pub(super) fn abs(self) -> Term<'e> {
        self.apply(self.by_class(Op::FAbs, Op::IAbs))
    }

    pub(super) fn min(self, other: impl Operand<'e>) -> Term<'e> {
        self.with(self.by_class(Op::FMin, Op::IMin), other)
    }

    pub(super) fn max(self, other: impl Operand<'e>) -> Term<'e> {
        self.with(self.by_class(Op::FMax, Op::IMax), other)
    }

    pub(super) fn is_nan(self) -> Term<'e> {
        self.apply(Op::FIsNan)
    }

    pub(super) fn is_infinite(self) -> Term<'e> {
        self.apply(Op::FIsInf)
    }

    /// This, except where the condition holds.
    pub(super) fn unless(self, condition: Term<'e>, instead: impl Operand<'e>) -> Term<'e> {
        self.e.op(Op::Bcsel, &[condition, instead.beside(self), self])
    }

    /// Converts each component, unless it has that type already.
    pub(super) fn convert(self, op: Op, scalar: Scalar) -> Term<'e> {
        let is_resizing = matches!(op, Op::F2F | Op::I2I | Op::U2U) && self.scalar() == scalar;
        if is_resizing {
            self
        } else {
            self.e.op_with(op, Imm::None, &[self], Some(&self.ty().with_scalar(scalar)))
        }
    }

    pub(super) fn bitcast(self, ty: &Type) -> Term<'e> {
        if self.ty() == ty.signless() {
            self
        } else {
            self.e.op_with(Op::Bitcast, Imm::None, &[self], Some(ty))
        }
    }

    /// Each component as the integer with its bits.
    pub(super) fn to_bits(self) -> Term<'e> {
        self.bitcast(&self.ty().with_scalar(Scalar::int(self.scalar().bits)))
    }

    /// A float with the magnitude of this one and the sign of another.
    pub(super) fn copy_sign(self, sign: Term<'e>) -> Term<'e> {
        let sign_bit = i64::MIN >> (64 - self.scalar().bits);
        (self.to_bits() & !sign_bit | sign.to_bits() & sign_bit).bitcast(&self.ty())
    }

    /// One for true and zero for false.
    pub(super) fn to_integer(self, scalar: Scalar) -> Term<'e> {
        self.e.bits(&self.ty().with_scalar(scalar), 0).unless(self, 1)
    }

    /// A scalar is its own only part.
    pub(super) fn part(self, index: u32) -> Term<'e> {
        if self.count() == 1 && index == 0 {
            self
        } else {
            self.e.op_with(Op::Extract, Imm::index(index), &[self], None)
        }
    }

    pub(super) fn components(self) -> impl Iterator<Item = Term<'e>> {
        (0..self.count()).map(move |index| self.part(index))
    }

    /// A vector of copies of a scalar. A vector stays as it is.
    pub(super) fn splat(self, count: u32) -> Term<'e> {
        if self.count() == 1 { self.e.vector(std::iter::repeat_n(self, count as usize)) } else { self }
    }

    pub(super) fn load(self) -> Term<'e> {
        self.apply(Op::LoadDeref)
    }

    pub(super) fn store(self, value: Term<'e>) {
        self.e.effect(Op::StoreDeref, Imm::None, &[self, value]);
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $of_floats:ident $of_integers:ident;)*) => {$(
        impl<'e, T: Operand<'e>> $name<T> for Term<'e> {
            type Output = Term<'e>;

            fn $method(self, other: T) -> Term<'e> {
                self.with(self.by_class(Op::$of_floats, Op::$of_integers), other)
            }
        }

        impl<'e> $name<Term<'e>> for f64 {
            type Output = Term<'e>;

            fn $method(self, other: Term<'e>) -> Term<'e> {
                self.beside(other).$method(other)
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
    Shr shr UShr UShr;
}

impl<'e> Neg for Term<'e> {
    type Output = Term<'e>;

    fn neg(self) -> Term<'e> {
        self.apply(self.by_class(Op::FNeg, Op::INeg))
    }
}

impl<'e> Not for Term<'e> {
    type Output = Term<'e>;

    fn not(self) -> Term<'e> {
        self.apply(Op::INot)
    }
}
