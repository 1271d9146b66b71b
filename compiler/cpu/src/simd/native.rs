//! The opcodes that are one instruction of Cranelift's, on 32 or 64 bits.

use cranelift_codegen::ir;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use lanescope_ir::{Op, Scalar};
use smallvec::SmallVec;

use super::value::Chunks;
use super::{Gang, Val};

pub(super) fn is_test(op: Op) -> bool {
    use Op::*;
    matches!(op, FEq | FNeu | FLt | FGe | IEq | INe | ILt | IGe | ULt | UGe)
}

impl Gang {
    pub(super) fn native<'g>(&'g self, op: Op, args: &[Val<'g>]) -> Val<'g> {
        use Op::*;
        let ty = args[0].ty();
        let result = if is_test(op) { Scalar::BOOL } else { ty };
        if args.iter().all(|arg| arg.is_uniform()) {
            let scalars: SmallVec<[_; 3]> = args.iter().map(|arg| arg.scalar()).collect();
            return self.uniform(result, self.instruction(op, &scalars));
        }
        // x86 has only the opposite tests. An inversion that is spelt out often cancels, or joins an `and` or a blend.
        if let Some((_, opposite)) = [(INe, IEq), (ULt, UGe), (IGe, ILt)].into_iter().find(|it| it.0 == op)
            && self.features.is_x86
            && ty.bits == 32
        {
            return !self.native(opposite, args);
        }
        let is_shift = matches!(op, IShl | IShr | UShr);
        let is_scalar_only = matches!(op, UDiv | UMod | UMulHigh | IMulHigh | BitCount | FindLsb | UFindMsb);
        if is_scalar_only || (is_shift && !args[1].is_uniform() && !self.features.has_wide_vectors) {
            return self.map_lanes(args, |args| self.native(op, args));
        }
        if is_shift && args[1].is_uniform() {
            let count = args[1].scalar();
            return self.varying(
                ty,
                args[0].chunks().into_iter().map(|chunk| self.instruction(op, &[chunk, count])),
            );
        }
        let args: SmallVec<[Chunks; 3]> =
            args.iter().map(|&arg| if is_shift { arg.to(ty) } else { arg }.chunks()).collect();
        let chunk =
            |n: usize| self.instruction(op, &args.iter().map(|arg| arg[n]).collect::<SmallVec<[_; 3]>>());
        let chunks: Chunks = (0..args[0].len()).map(chunk).collect();
        self.varying(result, if is_test(op) && ty.bits == 64 { self.low_halves(&chunks) } else { chunks })
    }

    /// A divisor is not zero, and the two searches count the zeros at their end.
    fn instruction(&self, op: Op, args: &[ir::Value]) -> ir::Value {
        let (a, b) = (args[0], args[args.len().min(2) - 1]);
        match op {
            Op::FAdd => emit!(self, fadd(a, b)),
            Op::FSub => emit!(self, fsub(a, b)),
            Op::FMul => emit!(self, fmul(a, b)),
            Op::FDiv => emit!(self, fdiv(a, b)),
            Op::FFma => emit!(self, fma(a, b, args[2])),
            Op::FNeg => emit!(self, fneg(a)),
            Op::FAbs => emit!(self, fabs(a)),
            Op::FSqrt => emit!(self, sqrt(a)),
            Op::FFloor => emit!(self, floor(a)),
            Op::FCeil => emit!(self, ceil(a)),
            Op::FTrunc => emit!(self, trunc(a)),
            Op::FRoundEven => emit!(self, nearest(a)),
            Op::FEq => emit!(self, fcmp(FloatCC::Equal, a, b)),
            Op::FNeu => emit!(self, fcmp(FloatCC::NotEqual, a, b)),
            Op::FLt => emit!(self, fcmp(FloatCC::LessThan, a, b)),
            Op::FGe => emit!(self, fcmp(FloatCC::GreaterThanOrEqual, a, b)),
            Op::IAdd => emit!(self, iadd(a, b)),
            Op::ISub => emit!(self, isub(a, b)),
            Op::IMul => emit!(self, imul(a, b)),
            Op::UDiv => emit!(self, udiv(a, b)),
            Op::UMod => emit!(self, urem(a, b)),
            Op::UMulHigh => emit!(self, umulhi(a, b)),
            Op::IMulHigh => emit!(self, smulhi(a, b)),
            Op::INeg => emit!(self, ineg(a)),
            Op::IAbs => emit!(self, iabs(a)),
            Op::IMin => emit!(self, smin(a, b)),
            Op::IMax => emit!(self, smax(a, b)),
            Op::UMin => emit!(self, umin(a, b)),
            Op::UMax => emit!(self, umax(a, b)),
            Op::INot => self.inverse_of(a).unwrap_or_else(|| emit!(self, bnot(a))),
            Op::IAnd => emit!(self, band(a, b)),
            Op::IOr => emit!(self, bor(a, b)),
            Op::IXor => emit!(self, bxor(a, b)),
            Op::IShl => emit!(self, ishl(a, b)),
            Op::IShr => emit!(self, sshr(a, b)),
            Op::UShr => emit!(self, ushr(a, b)),
            Op::BitCount => emit!(self, popcnt(a)),
            Op::FindLsb => emit!(self, ctz(a)),
            Op::UFindMsb => emit!(self, clz(a)),
            Op::IEq => emit!(self, icmp(IntCC::Equal, a, b)),
            Op::INe => emit!(self, icmp(IntCC::NotEqual, a, b)),
            Op::ILt => emit!(self, icmp(IntCC::SignedLessThan, a, b)),
            Op::IGe => emit!(self, icmp(IntCC::SignedGreaterThanOrEqual, a, b)),
            Op::ULt => emit!(self, icmp(IntCC::UnsignedLessThan, a, b)),
            Op::UGe => emit!(self, icmp(IntCC::UnsignedGreaterThanOrEqual, a, b)),
            _ => unreachable!("`{}` is no instruction", op.name()),
        }
    }

    /// What a value was made from by inverting its bits.
    fn inverse_of(&self, value: ir::Value) -> Option<ir::Value> {
        let dfg = &self.func.borrow().dfg;
        match dfg.insts[dfg.value_def(value).inst()?] {
            ir::InstructionData::Unary { opcode: ir::Opcode::Bnot, arg } => Some(arg),
            _ => None,
        }
    }

    pub(super) fn widened(&self, narrow: &[ir::Value], is_signed: bool) -> Chunks {
        let halves = |&chunk: &ir::Value| match is_signed {
            true => [emit!(self, swiden_low(chunk)), emit!(self, swiden_high(chunk))],
            false => [emit!(self, uwiden_low(chunk)), emit!(self, uwiden_high(chunk))],
        };
        narrow.iter().flat_map(halves).collect()
    }
}

impl<'g> Val<'g> {
    /// Of a boolean.
    pub(crate) fn select(self, yes: Val<'g>, no: Val<'g>) -> Val<'g> {
        let (g, ty) = (self.gang, yes.ty());
        if let Some(known) = self.as_constant().or((yes == no).then_some(1)) {
            return if known == 1 { yes } else { no };
        }
        if ty.is_bool() {
            return (self & yes) | (!self & no);
        }
        if [self, yes, no].iter().all(|value| value.is_uniform()) {
            return g.uniform(ty, emit!(g, select(self.scalar(), yes.scalar(), no.scalar())));
        }
        let masks = if ty.bits == 64 { g.widened(&self.chunks(), true) } else { self.chunks() };
        let (bits, is_masking) = (g.vector_type(ty).as_int(), no.as_constant() == Some(0));
        let chunks =
            masks.into_iter().zip(yes.chunks().into_iter().zip(no.chunks())).map(|(mask, (yes, no))| {
                let [yes, no] = [yes, no].map(|vector| g.recast(bits, vector));
                let chosen = match (is_masking, g.features.is_x86) {
                    (true, _) => emit!(g, band(mask, yes)),
                    (_, true) if let Some(inverse) = g.inverse_of(mask) => emit!(g, blendv(inverse, no, yes)),
                    (_, true) => emit!(g, blendv(mask, yes, no)),
                    _ => emit!(g, bitselect(mask, yes, no)),
                };
                g.recast(g.vector_type(ty), chosen)
            });
        g.varying(ty, chunks)
    }

    /// The lesser or greater float, and `other` if they are equal or unordered: one instruction on x86.
    pub(super) fn extreme(self, other: Val<'g>, is_least: bool) -> Val<'g> {
        let (g, ty) = (self.gang, self.ty());
        if self.is_uniform() && other.is_uniform() {
            return self.when(if is_least { self.below(other) } else { other.below(self) }, other);
        }
        let chunks = self.chunks().into_iter().zip(other.chunks()).map(|(a, b)| {
            let wins = g.instruction(Op::FLt, &if is_least { [a, b] } else { [b, a] });
            emit!(g, bitselect(g.recast(g.vector_type(ty), wins), a, b))
        });
        g.varying(ty, chunks)
    }
}
