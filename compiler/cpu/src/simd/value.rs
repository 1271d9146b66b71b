//! Values, and the forms that they take.
//!
//! In a register, anything of up to 32 bits has 32: a narrow integer or a half is its bits,
//! zero-extended. A boolean is 0 or 1 in a scalar, and all ones or zeros in a vector.

use std::ops;
use std::rc::Rc;

use cranelift_codegen::ir::{self, ConstantData, Endianness, MemFlagsData, immediates, types};
use lanescope_ir::{Op, Scalar, ScalarKind};
use smallvec::{SmallVec, smallvec};

use super::Gang;

/// The vectors that hold a value's lanes, in order.
pub(super) type Chunks = SmallVec<[ir::Value; 4]>;
/// What each lane adds to lane 0's value.
pub(super) type Pattern = Rc<[i64]>;

#[derive(Clone, PartialEq)]
pub(super) enum Form {
    Constant(u64),
    Uniform(ir::Value),
    /// An integer of 32 or 64 bits: the uniform value of that number, plus a pattern that is not all zeros.
    Affine(u32, Pattern),
    Varying(Chunks),
}

/// What is known of a value wherever it is used.
#[derive(Clone, Copy)]
pub(super) struct Facts {
    /// The most that its bits can be in any lane.
    bound: u64,
    /// Each four lanes from a multiple of four agree.
    is_quad_uniform: bool,
    /// The affine value whose pattern it has in most gangs, as an index that is wrapped or clamped does.
    resembles: Option<u32>,
}

#[derive(Clone, Copy)]
pub(crate) struct Val<'g> {
    pub gang: &'g Gang,
    id: u32,
}

impl PartialEq for Val<'_> {
    /// Whether the two are known to be the same.
    fn eq(&self, other: &Self) -> bool {
        let values = self.gang.values.borrow();
        values[self.id as usize] == values[other.id as usize]
    }
}

pub(super) fn scalar_type(ty: Scalar) -> ir::Type {
    if ty.is_bool() { types::I8 } else { lane_type(ty) }
}

pub(super) fn lane_type(ty: Scalar) -> ir::Type {
    match ty {
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
        Scalar { bits: 64, .. } => types::I64,
        _ => types::I32,
    }
}

impl Gang {
    pub(super) fn chunk_bytes(&self) -> usize {
        if self.features.has_wide_vectors { 32 } else { 16 }
    }

    pub(super) fn lanes_per_chunk(&self, ty: Scalar) -> usize {
        self.chunk_bytes() / lane_type(ty).bytes() as usize
    }

    pub(super) fn vector_type(&self, ty: Scalar) -> ir::Type {
        lane_type(ty).by(self.lanes_per_chunk(ty) as u32).expect("Cranelift has such a type")
    }

    pub(super) fn value(&self, ty: Scalar, form: Form) -> Val<'_> {
        let ty = if ty.kind == ScalarKind::Address { Scalar::I64 } else { ty.signless() };
        let mut values = self.values.borrow_mut();
        let bound = if let Form::Constant(bits) = form { bits } else { ty.mask() };
        let is_quad_uniform = matches!(form, Form::Constant(_) | Form::Uniform(_));
        let resembles = matches!(form, Form::Affine(..)).then_some(values.len() as u32);
        self.facts.borrow_mut().push(Facts { bound, is_quad_uniform, resembles });
        values.push((ty, form));
        Val { gang: self, id: values.len() as u32 - 1 }
    }

    pub(super) fn uniform(&self, ty: Scalar, value: ir::Value) -> Val<'_> {
        self.value(ty, Form::Uniform(value))
    }

    pub(super) fn varying(&self, ty: Scalar, chunks: impl IntoIterator<Item = ir::Value>) -> Val<'_> {
        let chunks = chunks.into_iter().collect();
        self.value(ty, Form::Varying(chunks))
    }

    pub(crate) fn constant(&self, ty: Scalar, bits: u64) -> Val<'_> {
        self.value(ty, Form::Constant(bits & ty.mask()))
    }

    pub(crate) fn bool(&self, value: bool) -> Val<'_> {
        self.constant(Scalar::BOOL, value.into())
    }

    pub(crate) fn i32(&self, value: u32) -> Val<'_> {
        self.constant(Scalar::I32, value.into())
    }

    pub(crate) fn i64(&self, value: u64) -> Val<'_> {
        self.constant(Scalar::I64, value)
    }

    /// An integer that is known for each lane.
    pub(crate) fn by_lane(&self, ty: Scalar, of_lane: impl Fn(usize) -> u64) -> Val<'_> {
        let most = (0..self.width).map(|lane| of_lane(lane) & ty.mask()).max().unwrap_or(0);
        self.constant(ty, 0).plus_pattern(|lane| of_lane(lane) as i64).at_most(most)
    }

    pub(crate) fn lane_index(&self) -> Val<'_> {
        self.by_lane(Scalar::I32, |lane| lane as u64)
    }

    pub(super) fn vector_constant(&self, ty: Scalar, of_lane: impl Fn(usize) -> u64) -> ir::Value {
        let count = self.lanes_per_chunk(ty);
        let bytes = (0..count)
            .flat_map(|lane| of_lane(lane).to_le_bytes().into_iter().take(self.chunk_bytes() / count));
        let handle = self.func.borrow_mut().dfg.constants.insert(bytes.collect::<ConstantData>());
        emit!(self, vconst(self.vector_type(ty), handle))
    }

    /// The same bits as another type of register.
    pub(super) fn recast(&self, ty: ir::Type, value: ir::Value) -> ir::Value {
        if self.func.borrow().dfg.value_type(value) == ty {
            return value;
        }
        emit!(self, bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value))
    }
}

impl<'g> Val<'g> {
    pub(crate) fn ty(self) -> Scalar {
        self.gang.values.borrow()[self.id as usize].0
    }

    pub(super) fn form(self) -> Form {
        self.gang.values.borrow()[self.id as usize].1.clone()
    }

    pub(crate) fn as_constant(self) -> Option<u64> {
        if let Form::Constant(bits) = self.gang.values.borrow()[self.id as usize].1 {
            Some(bits)
        } else {
            None
        }
    }

    pub(crate) fn bound(self) -> u64 {
        self.gang.facts.borrow()[self.id as usize].bound
    }

    pub(crate) fn is_quad_uniform(self) -> bool {
        self.gang.facts.borrow()[self.id as usize].is_quad_uniform
    }

    pub(crate) fn quad_uniform_if(self, holds: bool) -> Val<'g> {
        self.gang.facts.borrow_mut()[self.id as usize].is_quad_uniform |= holds;
        self
    }

    /// Notes that its lanes are mostly as far apart as another's.
    pub(super) fn resembling(self, other: Val<'g>) -> Val<'g> {
        let mut facts = self.gang.facts.borrow_mut();
        let (own, its) = (facts[self.id as usize].resembles, facts[other.id as usize].resembles);
        facts[self.id as usize].resembles = own.or(its);
        self
    }

    /// An affine value that a varying one is likely to equal.
    pub(crate) fn guess(self) -> Option<Val<'g>> {
        let id = self.gang.facts.borrow()[self.id as usize].resembles?;
        let pattern = Val { id, ..self }.as_affine()?.1?;
        Some(self.lane(0).plus_pattern(|lane| pattern[lane]))
    }

    /// Notes a fact that holds wherever the value is used.
    pub(crate) fn at_most(self, bound: u64) -> Val<'g> {
        let known = &mut self.gang.facts.borrow_mut()[self.id as usize].bound;
        *known = bound.min(*known);
        self
    }

    pub(crate) fn is_uniform(self) -> bool {
        matches!(self.gang.values.borrow()[self.id as usize].1, Form::Constant(_) | Form::Uniform(_))
    }

    /// Lane 0's value and what each lane adds to it, if that is known. A uniform value has no pattern.
    pub(crate) fn as_affine(self) -> Option<(Val<'g>, Option<Pattern>)> {
        match &self.gang.values.borrow()[self.id as usize].1 {
            Form::Affine(id, pattern) => Some((Val { id: *id, ..self }, Some(pattern.clone()))),
            Form::Varying(_) => None,
            _ => Some((self, None)),
        }
    }

    /// Of a uniform integer.
    pub(crate) fn plus_pattern(self, of_lane: impl Fn(usize) -> i64) -> Val<'g> {
        let (ty, first) = (self.ty(), of_lane(0));
        let relative = |lane| ty.sign_extend(of_lane(lane).wrapping_sub(first) as u64);
        let (base, pattern): (_, Pattern) = (self + first, (0..self.gang.width).map(relative).collect());
        if pattern.iter().all(|&step| step == 0) {
            base
        } else {
            self.gang.value(ty, Form::Affine(base.id, pattern))
        }
    }

    /// The register of a uniform value.
    pub(super) fn scalar(self) -> ir::Value {
        let (g, ty) = (self.gang, self.ty());
        match (self.form(), ty) {
            (Form::Uniform(value), _) => value,
            (Form::Constant(bits), Scalar::F32) => {
                emit!(g, f32const(immediates::Ieee32::with_bits(bits as u32)))
            }
            (Form::Constant(bits), Scalar::F64) => emit!(g, f64const(immediates::Ieee64::with_bits(bits))),
            (Form::Constant(bits), _) => emit!(g, iconst(scalar_type(ty), bits as i64)),
            _ => unreachable!("the value is uniform"),
        }
    }

    pub(super) fn chunks(self) -> Chunks {
        let (g, ty) = (self.gang, self.ty());
        let per_chunk = g.lanes_per_chunk(ty);
        let same = match self.form() {
            Form::Varying(chunks) => return chunks,
            Form::Constant(bits) => {
                g.vector_constant(ty, |_| if ty.is_bool() { bits.wrapping_neg() } else { bits })
            }
            Form::Uniform(value) if ty.is_bool() => {
                emit!(g, splat(g.vector_type(ty), emit!(g, bmask(types::I32, value))))
            }
            Form::Uniform(value) => emit!(g, splat(g.vector_type(ty), value)),
            Form::Affine(id, pattern) => {
                let base = Val { id, ..self };
                let known = base.as_constant();
                let splat = known.is_none().then(|| base.chunks()[0]);
                let chunk = |steps: &[i64]| {
                    let steps =
                        g.vector_constant(ty, |lane| known.unwrap_or(0).wrapping_add(steps[lane] as u64));
                    splat.map_or(steps, |splat| emit!(g, iadd(splat, steps)))
                };
                return pattern.chunks(per_chunk).map(chunk).collect();
            }
        };
        smallvec![same; g.width / per_chunk]
    }

    /// The same bits as another type, which has registers of the same width.
    pub(crate) fn cast(self, ty: Scalar) -> Val<'g> {
        let g = self.gang;
        match self.form() {
            _ if ty == self.ty() => self,
            Form::Constant(bits) => g.constant(ty, bits),
            Form::Uniform(value) => g.uniform(ty, g.recast(scalar_type(ty), value)),
            _ => g.varying(ty, self.chunks().into_iter().map(|chunk| g.recast(g.vector_type(ty), chunk))),
        }
    }

    pub(crate) fn to_bits(self) -> Val<'g> {
        self.cast(Scalar::int(self.ty().bits))
    }

    /// A number as a value of this one's type.
    pub(crate) fn like(self, number: impl Operand<'g>) -> Val<'g> {
        number.beside(self)
    }

    fn by_class(self, float: Op, integer: Op, other: impl Operand<'g>) -> Val<'g> {
        self.with(if self.ty().is_float() { float } else { integer }, other)
    }

    pub(crate) fn with(self, op: Op, other: impl Operand<'g>) -> Val<'g> {
        self.gang.apply(op, &[self, other.beside(self)])
    }

    pub(crate) fn apply(self, op: Op) -> Val<'g> {
        self.gang.apply(op, &[self])
    }

    pub(crate) fn equals(self, other: impl Operand<'g>) -> Val<'g> {
        self.by_class(Op::FEq, Op::IEq, other)
    }

    pub(crate) fn differs(self, other: impl Operand<'g>) -> Val<'g> {
        self.by_class(Op::FNeu, Op::INe, other)
    }

    /// This and the other comparisons take integers as unsigned.
    pub(crate) fn below(self, other: impl Operand<'g>) -> Val<'g> {
        self.by_class(Op::FLt, Op::ULt, other)
    }

    pub(crate) fn above(self, other: impl Operand<'g>) -> Val<'g> {
        other.beside(self).below(self)
    }

    pub(crate) fn at_least(self, other: impl Operand<'g>) -> Val<'g> {
        self.by_class(Op::FGe, Op::UGe, other)
    }

    /// Integers are signed here.
    pub(crate) fn clamp(self, low: impl Operand<'g>, high: impl Operand<'g>) -> Val<'g> {
        self.by_class(Op::FMax, Op::IMax, low).by_class(Op::FMin, Op::IMin, high)
    }

    /// This value where a condition holds, and another elsewhere.
    pub(crate) fn when(self, condition: Val<'g>, otherwise: impl Operand<'g>) -> Val<'g> {
        condition.select(self, otherwise.beside(self))
    }

    pub(crate) fn unless(self, condition: Val<'g>, instead: impl Operand<'g>) -> Val<'g> {
        condition.select(instead.beside(self), self)
    }
}

/// A value, or a number that takes the type of the value beside it.
pub(crate) trait Operand<'g>: Copy {
    fn beside(self, other: Val<'g>) -> Val<'g>;
}

impl<'g> Operand<'g> for Val<'g> {
    fn beside(self, _: Val<'g>) -> Val<'g> {
        self
    }
}

impl<'g> Operand<'g> for i64 {
    fn beside(self, other: Val<'g>) -> Val<'g> {
        other.gang.constant(other.ty(), self as u64)
    }
}

impl<'g> Operand<'g> for f64 {
    fn beside(self, other: Val<'g>) -> Val<'g> {
        other.gang.constant(other.ty(), other.ty().encode_float(self))
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $float:ident $integer:ident;)*) => {$(
        impl<'g, T: Operand<'g>> ops::$name<T> for Val<'g> {
            type Output = Val<'g>;

            fn $method(self, other: T) -> Val<'g> {
                self.by_class(Op::$float, Op::$integer, other)
            }
        }
    )*};
}

operators! {
    Add add FAdd IAdd;
    Sub sub FSub ISub;
    Mul mul FMul IMul;
    Div div FDiv UDiv;
    Rem rem UMod UMod;
    BitAnd bitand IAnd IAnd;
    BitOr bitor IOr IOr;
    BitXor bitxor IXor IXor;
    Shl shl IShl IShl;
    Shr shr UShr UShr;
}

impl<'g> ops::Not for Val<'g> {
    type Output = Val<'g>;

    fn not(self) -> Val<'g> {
        self.apply(Op::INot)
    }
}

impl<'g> ops::Neg for Val<'g> {
    type Output = Val<'g>;

    fn neg(self) -> Val<'g> {
        self.apply(if self.ty().is_float() { Op::FNeg } else { Op::INeg })
    }
}
