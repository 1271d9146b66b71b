//! The primitive opcodes that work component by component, with the values that the IR's table gives them.

use lanescope_ir::{Constant, Imm, Op, Scalar, Traits, Type, evaluate};
use smallvec::SmallVec;

use super::value::Operand;
use super::{Gang, Val};

type Args<'g> = SmallVec<[Val<'g>; 4]>;

fn result_type(op: Op, operand: Scalar) -> Scalar {
    use Op::*;
    match op {
        FEq | FNeu | FLt | FGe | IEq | INe | ILt | IGe | ULt | UGe => Scalar::BOOL,
        BitCount | FindLsb | UFindMsb | FrexpExp => Scalar::I32,
        _ => operand,
    }
}

impl Gang {
    /// Whether [`Gang::apply`] knows an opcode.
    pub(crate) fn computes(op: Op) -> bool {
        use Op::*;
        matches!(op, FAdd | FSub | FMul | FDiv | FFma | FNeg | FAbs | FSqrt | FMin | FMax)
            || matches!(op, FFloor | FCeil | FTrunc | FRoundEven | Ldexp | FrexpSig | FrexpExp)
            || matches!(op, IAdd | ISub | IMul | IDiv | UDiv | IRem | UMod | IMulHigh | UMulHigh | INeg)
            || matches!(op, IAbs | IMin | IMax | UMin | UMax | INot | IAnd | IOr | IXor | IShl | IShr | UShr)
            || matches!(op, BitCount | FindLsb | UFindMsb | BitfieldReverse)
            || super::native::is_test(op)
            || super::LIBM.iter().any(|routine| routine.0 == op)
    }

    pub(crate) fn apply<'g>(&'g self, op: Op, args: &[Val<'g>]) -> Val<'g> {
        let result = self.compute(op, args).at_most(bound(op, args).unwrap_or(u64::MAX));
        let result = result.quad_uniform_if(args.iter().all(|arg| arg.is_quad_uniform()));
        keeps_distances(op, args).map_or(result, |arg| result.resembling(arg))
    }

    fn compute<'g>(&'g self, op: Op, args: &[Val<'g>]) -> Val<'g> {
        let ty = args[0].ty();
        if let Some(simpler) = self.folded(op, args, result_type(op, ty)).or_else(|| simplified(op, args)) {
            return simpler;
        }
        match ty {
            Scalar::BOOL => self.on_booleans(op, args),
            Scalar::F16 => self.on_halves(op, args),
            Scalar::F32 | Scalar::F64 => self.on_floats(op, args),
            Scalar { bits: 8 | 16, .. } => self.on_narrow_integers(op, args),
            _ => self.on_integers(op, args),
        }
    }

    pub(super) fn folded(&self, op: Op, args: &[Val<'_>], result: Scalar) -> Option<Val<'_>> {
        args.iter().try_for_each(|arg| arg.as_constant().map(drop))?;
        let constant =
            |arg: &Val<'_>| Constant::splat(&Type::Scalar(arg.ty()), arg.as_constant().unwrap_or(0));
        let args: SmallVec<[_; 4]> = args.iter().map(constant).collect();
        let args: SmallVec<[_; 4]> = args.iter().collect();
        let value = evaluate(op, &Imm::None, &args, &Type::Scalar(result))?;
        Some(self.constant(result, value.as_splat()?))
    }

    fn on_booleans<'g>(&'g self, op: Op, args: &[Val<'g>]) -> Val<'g> {
        match op {
            Op::INot if args[0].is_uniform() => self.native(Op::IXor, &[args[0], self.bool(true)]),
            Op::IEq => !(args[0] ^ args[1]),
            Op::INe => args[0] ^ args[1],
            _ => self.native(op, args),
        }
    }

    fn on_halves<'g>(&'g self, op: Op, args: &[Val<'g>]) -> Val<'g> {
        let a = args[0];
        let wide = match op {
            Op::FNeg => return (a.to_bits() ^ 0x8000).cast(Scalar::F16),
            Op::FAbs => return (a.to_bits() & 0x7fff).cast(Scalar::F16),
            Op::FFma => Scalar::F64,
            _ => Scalar::F32,
        };
        let widen = |&arg: &Val<'g>| if arg.ty().is_float() { arg.convert(Op::F2F, wide) } else { arg };
        let result = self.apply(op, &args.iter().map(widen).collect::<Args<'_>>());
        if result.ty().is_float() { result.convert(Op::F2F, Scalar::F16) } else { result }
    }

    fn on_floats<'g>(&'g self, op: Op, args: &[Val<'g>]) -> Val<'g> {
        use Op::*;
        let [a, b] = [0, 1].map(|n| args[n.min(args.len() - 1)]);
        match op {
            FAdd | FSub | FMul | FDiv | FFma | FNeg | FAbs | FSqrt => self.native(op, args),
            FFloor | FCeil | FTrunc | FRoundEven | FEq | FNeu | FLt | FGe => self.native(op, args),
            FMin | FMax if a.as_constant().is_some() => extreme(b, a, op == FMin),
            FMin | FMax => extreme(a, b, op == FMin),
            _ => self.elementary(op, a, b),
        }
    }

    /// In 32 bits, where no result is different once it is cut to width.
    fn on_narrow_integers<'g>(&'g self, op: Op, args: &[Val<'g>]) -> Val<'g> {
        use Op::*;
        let (ty, bits) = (args[0].ty(), i64::from(args[0].ty().bits));
        let is_signed = matches!(op, IDiv | IRem | IMulHigh | IAbs | IMin | IMax | IShr | ILt | IGe);
        let widen = |arg: &Val<'g>| arg.convert(if is_signed { I2I } else { U2U }, Scalar::I32);
        let wide: Args<'_> = args.iter().map(widen).collect();
        let result = match op {
            IShl | IShr | UShr => wide[0].with(op, wide[1] & (bits - 1)),
            IMulHigh | UMulHigh => (wide[0] * wide[1]) >> bits,
            BitfieldReverse => wide[0].apply(op) >> (32 - bits),
            _ => self.apply(op, &wide),
        };
        if result_type(op, ty) == ty { result.convert(U2U, ty) } else { result }
    }

    fn on_integers<'g>(&'g self, op: Op, args: &[Val<'g>]) -> Val<'g> {
        use Op::*;
        let [a, b] = [0, 1].map(|n| args[n.min(args.len() - 1)]);
        let (ty, top) = (a.ty(), i64::from(a.ty().bits) - 1);
        let is_vector = !(a.is_uniform() && b.is_uniform());
        match op {
            UDiv | UMod => self.divide(op, a, b),
            IDiv => with_sign_of(a.apply(IAbs) / b.apply(IAbs), a ^ b),
            IRem => with_sign_of(a.apply(IAbs) % b.apply(IAbs), a),
            IMulHigh | UMulHigh if top == 31 => {
                let [a, b] =
                    [a, b].map(|arg| arg.convert(if op == IMulHigh { I2I } else { U2U }, Scalar::I64));
                ((a * b) >> 32).convert(U2U, ty)
            }
            // A vector multiplication has five times the latency.
            IMul if is_vector && let Some(product) = by_shifting(a, b).or_else(|| by_shifting(b, a)) => {
                product
            }
            IAbs if top == 63 => with_sign_of(a, a),
            IMin | UMin if top == 63 && is_vector => a.when(a.with(if op == IMin { ILt } else { ULt }, b), b),
            IMax | UMax if top == 63 && is_vector => b.when(a.with(if op == IMax { ILt } else { ULt }, b), a),
            IShl | IShr | UShr => self.native(op, &[a, b.convert(U2U, Scalar::I32)]),
            BitfieldReverse => reversed(a),
            BitCount => self.native(op, args).convert(U2U, Scalar::I32),
            FindLsb => self.native(op, args).unless(a.equals(0), -1).convert(U2U, Scalar::I32),
            UFindMsb => (a.like(top) - self.native(op, args)).convert(U2U, Scalar::I32),
            _ => self.native(op, args),
        }
    }

    fn divide<'g>(&'g self, op: Op, a: Val<'g>, b: Val<'g>) -> Val<'g> {
        let is_zero = b.equals(0);
        let divisor = b.unless(is_zero, 1);
        if a.ty().bits == 64 || (a.is_uniform() && b.is_uniform()) {
            return self.native(op, &[a, divisor]).when(!is_zero, 0);
        }
        // A double's quotient is too precise to round up to the next integer.
        let [wide_a, wide_b] = [a, divisor].map(|arg| arg.convert(Op::U2F, Scalar::F64));
        let quotient = (wide_a / wide_b).low_word_of_whole_part();
        (if op == Op::UDiv { quotient } else { a - quotient * b }).when(!is_zero, 0)
    }
}

/// The most that a result can be, which spares many range checks. One that wraps around is less.
fn bound(op: Op, args: &[Val<'_>]) -> Option<u64> {
    let &[a, b] = args else { return None };
    let shift = || b.as_constant().map(|count| count % u64::from(a.ty().bits));
    match op {
        Op::IAdd => a.bound().checked_add(b.bound()),
        Op::IMul => a.bound().checked_mul(b.bound()),
        Op::IShl => a.bound().checked_mul(1 << shift()?),
        Op::UShr => Some(a.bound() >> shift()?),
        Op::IAnd | Op::UMin => Some(a.bound().min(b.bound())),
        Op::UDiv => a.bound().checked_div(b.as_constant()?),
        Op::UMod => b.bound().checked_sub(1),
        _ => None,
    }
}

/// The operand whose lanes mostly stay as far apart as they are: it is moved, clamped, or wrapped at a large size.
fn keeps_distances<'g>(op: Op, args: &[Val<'g>]) -> Option<Val<'g>> {
    use Op::*;
    let &[a, b] = args else { return None };
    let (a, b) = if a.is_uniform() && op.traits().contains(Traits::COMMUTATIVE) { (b, a) } else { (a, b) };
    let period = 4 * a.gang.width as u64;
    let keeps = match op {
        IAdd | ISub | IMin | IMax | UMin | UMax => true,
        UMod | IRem => b.bound() >= period,
        IAnd => b.as_constant().is_none_or(|bits| !bits & (period - 1) == 0),
        _ => false,
    };
    (keeps && b.is_uniform()).then_some(a)
}

/// The rules that keep addresses and masks cheap.
fn simplified<'g>(op: Op, args: &[Val<'g>]) -> Option<Val<'g>> {
    use Op::*;
    let &[a, b] = args else { return None };
    let is_swapped = op.traits().contains(Traits::COMMUTATIVE) && a.as_constant().is_some();
    let (a, b) = if is_swapped { (b, a) } else { (a, b) };
    let ty = a.ty();
    match (op, b.as_constant()) {
        (IAdd | ISub | IOr | IXor | IShl | IShr | UShr, Some(0)) | (IMul | UDiv, Some(1)) => return Some(a),
        (ULt | UGe, Some(limit)) if a.bound() < limit => return Some(a.gang.bool(op == ULt)),
        (IMul | IAnd, Some(0)) => return Some(b),
        (IAnd | IOr, Some(bits)) if bits == ty.mask() => return Some(if op == IAnd { a } else { b }),
        (IMul | UDiv | UMod, Some(bits)) if bits.is_power_of_two() => {
            let shift = i64::from(bits.ilog2());
            return Some(match op {
                IMul => a << shift,
                UDiv => a >> shift,
                _ => a & (bits - 1) as i64,
            });
        }
        (IAdd | ISub, _) | (IMul | IShl, Some(_)) => {}
        _ => return None,
    }
    let ((a_base, a_steps), (b_base, b_steps)) = (a.as_affine()?, b.as_affine()?);
    a_steps.as_ref().or(b_steps.as_ref())?;
    let factor = b.as_constant().unwrap_or(0);
    Some(a_base.with(op, b_base).plus_pattern(|lane| {
        let [a, b] = [&a_steps, &b_steps].map(|steps| steps.as_ref().map_or(0, |steps| steps[lane]));
        match op {
            IAdd => a.wrapping_add(b),
            ISub => a.wrapping_sub(b),
            IMul => a.wrapping_mul(factor as i64),
            _ => a << (factor % u64::from(ty.bits)),
        }
    }))
}

/// A product, if the factor is a constant next to a power of two.
fn by_shifting<'g>(value: Val<'g>, factor: Val<'g>) -> Option<Val<'g>> {
    let factor = factor.as_constant().filter(|factor| (3..1 << 31).contains(factor))?;
    let (op, power) =
        [(Op::IAdd, factor - 1), (Op::ISub, factor + 1)].into_iter().find(|it| it.1.is_power_of_two())?;
    Some((value << i64::from(power.ilog2())).with(op, value))
}

/// Prefers a number to NaN, and orders the zeros.
fn extreme<'g>(a: Val<'g>, b: Val<'g>, is_least: bool) -> Val<'g> {
    let (ty, plain) = (a.ty(), a.extreme(b, is_least));
    let known = b.as_constant().map(|bits| ty.decode_float(bits));
    if known.is_some_and(|b| !b.is_nan() && (b != 0.0 || b.is_sign_negative() == is_least)) {
        return plain;
    }
    let of_equals = a.to_bits().with(if is_least { Op::IOr } else { Op::IAnd }, b.to_bits()).cast(ty);
    plain.unless(a.equals(b), of_equals).unless(b.differs(b), a)
}

/// Swaps neighbouring bits, then pairs, and so on.
fn reversed(value: Val<'_>) -> Val<'_> {
    (0..value.ty().bits.ilog2()).map(|power| 1 << power).fold(value, |value, run: i64| {
        let low_runs = (u64::MAX / ((1 << run) + 1)) as i64;
        ((value >> run) & low_runs) | ((value & low_runs) << run)
    })
}

/// Negates a value where another is negative.
fn with_sign_of<'g>(value: Val<'g>, signed: Val<'g>) -> Val<'g> {
    let ones = signed.with(Op::IShr, i64::from(signed.ty().bits) - 1);
    (value ^ ones) - ones
}

impl<'g> Val<'g> {
    /// A product and a sum, rounded once or twice, whichever is faster.
    pub(crate) fn mad(self, factor: impl Operand<'g>, addend: impl Operand<'g>) -> Val<'g> {
        match self.gang.features.has_fma && self.ty().bits > 16 {
            true => self.gang.apply(Op::FFma, &[self, self.like(factor), self.like(addend)]),
            false => self * factor + addend,
        }
    }
}
