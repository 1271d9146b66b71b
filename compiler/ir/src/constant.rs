//! Constants, including those that an application may still specialize.
//!
//! A constant's type is a value's type, so its integers are signless. Whatever depends on a
//! specialization constant is [`ConstantData::Spec`] as a whole, never an aggregate with such a part.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use rspirv::spirv::Op as Spv;
use smallvec::{SmallVec, smallvec};

use crate::Name;
use crate::eval::evaluate;
use crate::immediate::Imm;
use crate::immediate::{Opaque, OpaqueOperand};
use crate::op::Op;
use crate::types::{Scalar, Type};

/// The instructions that [`Constant::measure`] takes.
pub const MEASURES: [Spv; 3] =
    [Spv::ConstantSizeOfEXT, Spv::CooperativeMatrixLengthKHR, Spv::CooperativeMatrixLengthNV];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    ty: Type,
    data: ConstantData,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ConstantData {
    /// The bits of each scalar of a scalar, vector or matrix, by columns, zero-extended.
    Components(SmallVec<[u64; 4]>),
    /// The elements of an array, or the members of a structure.
    Parts(Parts),
    /// An array or structure of zeros.
    Zero,
    /// Any value, and not necessarily the same one at each use.
    Undefined,
    Spec(Arc<SpecConstant>),
}

/// A table may be used thousands of times, so hashing it, or comparing it with a copy, takes constant time.
#[derive(Clone, Debug, Eq)]
pub struct Parts {
    digest: u64,
    all: Arc<[Constant]>,
}

/// SipHash, since a table is named after it.
fn digest(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

impl FromIterator<Constant> for Parts {
    fn from_iter<I: IntoIterator<Item = Constant>>(parts: I) -> Parts {
        let all: Arc<[_]> = parts.into_iter().collect();
        Parts { digest: digest(&all), all }
    }
}

impl Deref for Parts {
    type Target = [Constant];

    fn deref(&self) -> &[Constant] {
        &self.all
    }
}

impl PartialEq for Parts {
    fn eq(&self, other: &Parts) -> bool {
        self.digest == other.digest && (Arc::ptr_eq(&self.all, &other.all) || self.all == other.all)
    }
}

impl Hash for Parts {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    pub kind: SpecKind,
    /// Its value when the application overrides nothing.
    pub default: Constant,
}

/// Shallow, since expressions share their operands and a whole tree can be exponential.
impl Hash for SpecConstant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.default.hash(state);
        match &self.kind {
            SpecKind::Input { id, .. } => id.hash(state),
            SpecKind::Derived { op, args, .. } => {
                op.hash(state);
                args.iter().for_each(|arg| arg.default_value().hash(state));
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SpecKind {
    /// A scalar that the application sets by `id`. `signed` is as declared.
    Input { name: Name, id: u32, signed: bool },
    /// An operation with [`Traits::SPECIALIZABLE`](crate::Traits::SPECIALIZABLE), or a [`Constant::measure`].
    Derived { op: Op, imm: Imm, args: Vec<Constant> },
}

impl Constant {
    /// A scalar, vector or matrix from the bits of its components, which are cut to width.
    pub fn from_components(ty: &Type, components: impl IntoIterator<Item = u64>) -> Constant {
        let mask = ty.scalar().map_or(0, Scalar::mask);
        let components: SmallVec<_> = components.into_iter().map(|bits| bits & mask).collect();
        debug_assert_eq!(components.len(), ty.components());
        Constant { ty: ty.signless(), data: ConstantData::Components(components) }
    }

    /// A scalar, vector or matrix with the same bits in each component.
    pub fn splat(ty: &Type, bits: u64) -> Constant {
        Constant::from_components(ty, std::iter::repeat_n(bits, ty.components()))
    }

    /// A float scalar, vector or matrix with `value` in each component.
    pub fn float(ty: &Type, value: f64) -> Constant {
        Constant::splat(ty, ty.scalar().map_or(0, |scalar| scalar.encode_float(value)))
    }

    pub fn bool(value: bool) -> Constant {
        Constant { ty: Type::BOOL, data: ConstantData::Components(smallvec![value.into()]) }
    }

    pub fn i32(value: u32) -> Constant {
        Constant { ty: Type::I32, data: ConstantData::Components(smallvec![value.into()]) }
    }

    pub fn zero(ty: &Type) -> Constant {
        match ty.scalar() {
            Some(_) => Constant::splat(ty, 0),
            None => Constant { ty: ty.clone(), data: ConstantData::Zero },
        }
    }

    pub fn undefined(ty: &Type) -> Constant {
        Constant { ty: ty.signless(), data: ConstantData::Undefined }
    }

    /// A composite of known parts. Those of a vector may be shorter vectors.
    pub fn from_parts(ty: &Type, parts: impl IntoIterator<Item = Constant>) -> Constant {
        if ty.scalar().is_none() {
            return Constant { ty: ty.clone(), data: ConstantData::Parts(parts.into_iter().collect()) };
        }
        let mut components = SmallVec::<[u64; 16]>::new();
        for part in parts {
            components.extend_from_slice(part.components().unwrap_or_default());
        }
        Constant::from_components(ty, components)
    }

    /// A specialization constant with a known scalar as its default.
    pub fn spec_input(name: Name, id: u32, signed: bool, default: Constant) -> Constant {
        Constant::spec(SpecKind::Input { name, id, signed }, default)
    }

    /// A 32-bit measure of a type that only the device knows: the size of a descriptor, or how many elements of
    /// a cooperative matrix an invocation holds. Its default is 1.
    pub fn measure(query: Spv, ty: &Type) -> Constant {
        let opaque = Opaque { operands: vec![OpaqueOperand::TypeOfValue], ..Opaque::new(query as u32) };
        let (imm, args) = (Imm::Opaque(opaque.into()), vec![Constant::undefined(ty)]);
        Constant::spec(SpecKind::Derived { op: Op::Opaque, imm, args }, Constant::i32(1))
    }

    /// The result of an operation: known if every operand is, and otherwise an expression over
    /// specialization constants. `None` if it can be neither.
    pub fn apply(op: Op, imm: &Imm, args: &[&Constant], ty: &Type) -> Option<Constant> {
        if let (Imm::Opaque(opaque), [of]) = (imm, args) {
            let query = MEASURES.into_iter().find(|&it| opaque.set.is_none() && it as u32 == opaque.opcode);
            return query.filter(|_| *ty == Type::I32).map(|query| Constant::measure(query, &of.ty));
        }
        let defaults: SmallVec<[_; 4]> = args.iter().map(|arg| arg.default_value()).collect();
        let default = evaluate(op, imm, &defaults, ty)?;
        if args.iter().all(|arg| arg.is_known()) {
            return Some(default);
        }
        // Taking a part of a composite undoes its construction.
        if let (
            Op::Extract,
            Imm::Indices(path),
            Some(SpecKind::Derived { op: Op::Construct, args: parts, .. }),
        ) = (op, imm, args[0].as_spec().map(|spec| &spec.kind))
            && path.len() == 1
            && args[0].ty.part_count() == Some(parts.len() as u32)
        {
            return parts.get(path[0] as usize).cloned();
        }
        // SPIR-V builds a constant vector from scalars alone.
        let by_whole_parts = op != Op::Construct || ty.part_count() == Some(args.len() as u32);
        (op.is_specializable() && by_whole_parts).then(|| {
            let args = args.iter().copied().cloned().collect();
            Constant::spec(SpecKind::Derived { op, imm: imm.clone(), args }, default)
        })
    }

    fn spec(kind: SpecKind, default: Constant) -> Constant {
        Constant {
            ty: default.ty.clone(),
            data: ConstantData::Spec(Arc::new(SpecConstant { kind, default })),
        }
    }

    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// A number that no other constant has, but by a chance of one in 2^64.
    pub fn digest(&self) -> u64 {
        digest(self)
    }

    pub fn data(&self) -> &ConstantData {
        &self.data
    }

    /// Whether it is neither undefined nor open to specialization.
    pub fn is_known(&self) -> bool {
        !matches!(self.data, ConstantData::Undefined | ConstantData::Spec(_))
    }

    pub fn is_undefined(&self) -> bool {
        self.data == ConstantData::Undefined
    }

    pub fn as_spec(&self) -> Option<&SpecConstant> {
        if let ConstantData::Spec(spec) = &self.data { Some(spec) } else { None }
    }

    /// Its value when the application overrides nothing.
    pub fn default_value(&self) -> &Constant {
        self.as_spec().map_or(self, |spec| &spec.default)
    }

    /// The bits of each component of a known scalar, vector or matrix.
    pub fn components(&self) -> Option<&[u64]> {
        if let ConstantData::Components(components) = &self.data { Some(components) } else { None }
    }

    /// The bits that every component has, if they all agree.
    pub fn as_splat(&self) -> Option<u64> {
        let (first, rest) = self.components()?.split_first()?;
        rest.iter().all(|bits| bits == first).then_some(*first)
    }

    /// A known integer or boolean scalar, zero-extended.
    pub fn as_uint(&self) -> Option<u64> {
        self.as_splat().filter(|_| matches!(self.ty, Type::Scalar(scalar) if !scalar.is_float()))
    }

    /// A known integer scalar, sign-extended.
    pub fn as_int(&self) -> Option<i64> {
        Some(self.ty.scalar()?.sign_extend(self.as_uint()?))
    }

    /// One component, column, element or member of a constant that is not open to specialization.
    pub fn part(&self, index: u32) -> Option<Constant> {
        let ty = self.ty.part(index)?;
        match &self.data {
            ConstantData::Components(all) => {
                let part = all.chunks(ty.components()).nth(index as usize)?;
                Some(Constant::from_components(&ty, part.iter().copied()))
            }
            ConstantData::Parts(parts) => parts.get(index as usize).cloned(),
            ConstantData::Zero => Some(Constant::zero(&ty)),
            ConstantData::Undefined => Some(Constant::undefined(&ty)),
            ConstantData::Spec(_) => None,
        }
    }
}
