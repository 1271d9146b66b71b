//! Constructors and conversions.

use lanescope_ir::{Builder, Constant, Imm, Indices, Op, Scalar, Type, Value, Values};

use rspirv::spirv::Op as Spv;

use super::{ByKind, Operand, spirv};
use crate::special;

pub(super) fn construct(b: &mut Builder<'_>, args: &[Operand<'_>], result: &Type) -> Value {
    if let [only] = args
        && let Some(converted) = convert_address(b, *only, result)
    {
        return converted;
    }
    let Some(scalar) = result.scalar() else {
        let parts: Values = args.iter().map(|arg| arg.value).collect();
        let op = if result.is_handle() { Op::SampledImage } else { Op::Construct };
        return b.typed(op, Imm::None, &parts, result);
    };
    match (result, args) {
        (_, [only]) if only.ty.with_scalar(scalar) == *result => convert(b, *only, scalar),
        (Type::Vector(_, count), [only @ Operand { ty: Type::Scalar(_), .. }]) => {
            let value = convert(b, *only, scalar);
            b.splat(value, usize::from(*count))
        }
        (Type::Matrix { .. }, [only @ Operand { ty: Type::Scalar(_) | Type::Matrix { .. }, .. }]) => {
            let value = convert(b, *only, scalar);
            over_identity(b, value, result)
        }
        (&Type::Matrix { columns, rows, .. }, _) => {
            let mut stream = Components::new(b, args, scalar);
            let columns: Values = (0..columns).map(|_| stream.take(b, rows)).collect();
            b.construct(result, &columns)
        }
        _ => Components::new(b, args, scalar).take(b, result.components() as u8),
    }
}

/// Between references, acceleration structures and the integers that hold their addresses.
fn convert_address(b: &mut Builder<'_>, from: Operand<'_>, to: &Type) -> Option<Value> {
    if special::is(to, Spv::TypeAccelerationStructureKHR) {
        return spirv::instruction(Spv::ConvertUToAccelerationStructureKHR, spirv::PURE).emit(b, &[from], to);
    }
    let is_from_reference =
        special::is_reference(from.ty) && (special::is_reference(to) || to.scalar().is_some());
    if !is_from_reference && !special::is_reference(to) {
        return None;
    }
    let address = if is_from_reference { b.extract(from.value, 0) } else { from.value };
    if special::is_reference(to) {
        let address = b.convert(Op::Bitcast, address, &Type::ADDRESS);
        return Some(b.construct(to, &[address]));
    }
    Some(b.convert(Op::Bitcast, address, to))
}

/// The same shape with another scalar type.
pub(crate) fn convert(b: &mut Builder<'_>, operand: Operand<'_>, to: Scalar) -> Value {
    let (from, result) = (operand.scalar(), operand.ty.with_scalar(to));
    if from.signless() == to.signless() {
        return operand.value;
    }
    if let (Type::Matrix { columns, .. }, Some(column)) = (operand.ty, operand.ty.element()) {
        let converted = |index| {
            let value = b.extract(operand.value, index);
            convert(b, Operand { value, ty: &column }, to)
        };
        let columns: Values = (0..u32::from(*columns)).map(converted).collect();
        return b.construct(&result, &columns);
    }
    if from.as_minifloat().or(to.as_minifloat()).is_some() {
        if from.is_fractional() && to.is_fractional() {
            return b.convert(Op::Recode, operand.value, &result);
        }
        let value = convert(b, operand, Scalar::F32);
        return convert(b, Operand { value, ty: &result.with_scalar(Scalar::F32) }, to);
    }
    if to.is_bool() {
        let zero = b.constant(Constant::zero(operand.ty));
        return b.op(ByKind(Op::FNeu, Op::INe, Op::INe).pick(from), &[operand.value, zero]);
    }
    if from.is_bool() {
        let one = if to.is_float() { Constant::float(&result, 1.0) } else { Constant::splat(&result, 1) };
        let args = [operand.value, b.constant(one), b.constant(Constant::zero(&result))];
        return b.op(Op::Bcsel, &args);
    }
    let from_float = ByKind(Op::F2F, Op::F2I, Op::F2U).pick(to);
    let ops = if to.is_float() {
        ByKind(from_float, Op::I2F, Op::U2F)
    } else {
        ByKind(from_float, Op::I2I, Op::U2U)
    };
    b.convert(ops.pick(from), operand.value, &result)
}

/// A matrix with a scalar on its diagonal, or another matrix in its corner and the identity elsewhere.
fn over_identity(b: &mut Builder<'_>, source: Value, result: &Type) -> Value {
    let &Type::Matrix { scalar, columns, rows } = result else { return source };
    let [zero, one] = [0.0, 1.0].map(|value| b.constant(Constant::float(&Type::Scalar(scalar), value)));
    let (diagonal, source_columns, source_rows) = match *b.ty(source) {
        Type::Matrix { columns, rows, .. } => (one, columns, rows),
        _ => (source, 0, 0),
    };
    let build_column = |column: u8| {
        let (mut parts, mut filled) = (Values::new(), 0);
        if column < source_columns {
            filled = rows.min(source_rows);
            let whole = b.extract(source, column.into());
            parts.push(b.swizzle(whole, &[0, 1, 2, 3][..filled.into()]));
        }
        parts.extend((filled..rows).map(|row| if row == column { diagonal } else { zero }));
        b.construct(&Type::Vector(scalar, rows), &parts)
    };
    let columns: Values = (0..columns).map(build_column).collect();
    b.construct(result, &columns)
}

/// The components of a constructor's arguments in order, handed out in runs as long as possible.
struct Components {
    /// Scalars and vectors, last first, each with its declared type.
    pending: Vec<(Value, Scalar)>,
    /// How many components of the next one are gone.
    used: u32,
    scalar: Scalar,
}

impl Components {
    fn new(b: &mut Builder<'_>, args: &[Operand<'_>], scalar: Scalar) -> Components {
        let mut pending = Vec::new();
        for arg in args {
            match *arg.ty {
                Type::Matrix { columns, .. } => {
                    pending.extend((0..columns).map(|n| (b.extract(arg.value, n.into()), arg.scalar())))
                }
                _ => pending.push((arg.value, arg.scalar())),
            }
        }
        pending.reverse();
        Components { pending, used: 0, scalar }
    }

    fn take(&mut self, b: &mut Builder<'_>, count: u8) -> Value {
        let (mut parts, mut missing) = (Values::new(), u32::from(count));
        while missing > 0
            && let Some(&(source, from)) = self.pending.last()
        {
            let available = b.ty(source).components() as u32;
            // A vector is a specialization constant only if it is built from scalars.
            let longest = if b.func.as_constant(source).is_some() { 1 } else { missing };
            let run = longest.min(available - self.used);
            let value = b.swizzle(source, &(self.used..self.used + run).collect::<Indices>());
            parts.push(convert(b, Operand { value, ty: &Type::vector(from, run as u8) }, self.scalar));
            missing -= run;
            self.used = (self.used + run) % available;
            if self.used == 0 {
                self.pending.pop();
            }
        }
        b.construct(&Type::vector(self.scalar, count), &parts)
    }
}
