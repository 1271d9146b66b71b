//! The opcodes that only compute.

use lanescope_ir::{InstData, InstFlags, Op, Scalar};

use super::{Class, Operand, Operands, Printer};
use crate::{Outcome, unsupported};

impl Printer<'_> {
    pub(super) fn arithmetic(&mut self, data: &InstData) -> Outcome<Operand> {
        use Op::*;
        let args: Operands = data.args.iter().map(|&arg| self.operand(arg)).collect();
        let (from, to) = (self.scalar(data.args[0]), self.scalar(data.result()));
        let (class, bits) = (Class::of(to), from.bits);
        // Without a rounding mode, a product and a sum may be fused.
        let is_precise = data.flags.contains(InstFlags::PRECISE);
        let rounding = if is_precise { ".rn" } else { "" };
        let is_exact = is_precise || bits == 64;
        let (stem, kind) = match data.op {
            FAdd | FSub | FMul => {
                let stem = &data.op.name()[1..];
                return Ok(self.compute(class, format_args!("{stem}{rounding}.f{bits}"), &args));
            }
            FRsq if is_exact => {
                let root = self.compute(class, format_args!("sqrt.rn.f{bits}"), &args);
                return Ok(self.compute(class, format_args!("rcp.rn.f{bits}"), &[root]));
            }
            FExp2 | FLog2 | FSin | FCos if bits == 64 => {
                return unsupported("transcendental functions of doubles");
            }
            FFloor | FCeil | FTrunc | FRoundEven => {
                let mode = [(FFloor, "rmi"), (FCeil, "rpi"), (FTrunc, "rzi")]
                    .into_iter()
                    .find(|row| row.0 == data.op);
                let mode = mode.map_or("rni", |row| row.1);
                return Ok(self.compute(class, format_args!("cvt.{mode}.f{bits}.f{bits}"), &args));
            }
            F2F | F2I | F2U | I2F | U2F | I2I | U2U | Bitcast => {
                let value = self.in_register(args[0]);
                return Ok(self.convert(data.op, value, from, to));
            }
            Bcsel if to.is_bool() => {
                let unless = self.compute(class, "not.pred", &args[..1]);
                let arms =
                    [[args[0], args[1]], [unless, args[2]]].map(|arm| self.compute(class, "and.pred", &arm));
                return Ok(self.compute(class, "or.pred", &arms));
            }
            Bcsel => {
                return Ok(self.compute(class, format_args!("selp.{class}"), &[args[1], args[2], args[0]]));
            }
            INot | IAnd | IOr | IXor => {
                return Ok(self.compute(class, format_args!("{}.{class}", &data.op.name()[1..]), &args));
            }
            FindLsb => {
                let reversed = self.compute(Class::of(from), format_args!("brev.b{bits}"), &args);
                return Ok(self.compute(class, format_args!("bfind.shiftamt.u{bits}"), &[reversed]));
            }
            FDiv => (if is_exact { "div.rn" } else { "div.full" }, 'f'),
            FSqrt => (if is_exact { "sqrt.rn" } else { "sqrt.approx.ftz" }, 'f'),
            FRsq => ("rsqrt.approx.ftz", 'f'),
            FExp2 => ("ex2.approx.ftz", 'f'),
            FLog2 => ("lg2.approx.ftz", 'f'),
            FSin => ("sin.approx.ftz", 'f'),
            FCos => ("cos.approx.ftz", 'f'),
            FFma => ("fma.rn", 'f'),
            FNeg => ("neg", 'f'),
            FAbs => ("abs", 'f'),
            FMin => ("min", 'f'),
            FMax => ("max", 'f'),
            FEq => ("setp.eq", 'f'),
            FNeu => ("setp.neu", 'f'),
            FLt => ("setp.lt", 'f'),
            FGe => ("setp.ge", 'f'),
            IAdd => ("add", 's'),
            ISub => ("sub", 's'),
            IMul => ("mul.lo", 's'),
            IMulHigh => ("mul.hi", 's'),
            UMulHigh => ("mul.hi", 'u'),
            IDiv => ("div", 's'),
            UDiv => ("div", 'u'),
            IRem => ("rem", 's'),
            UMod => ("rem", 'u'),
            IAbs => ("abs", 's'),
            IMin => ("min", 's'),
            IMax => ("max", 's'),
            UMin => ("min", 'u'),
            UMax => ("max", 'u'),
            IShl => ("shl", 'b'),
            IShr => ("shr", 's'),
            UShr => ("shr", 'u'),
            BitCount => ("popc", 'b'),
            UFindMsb => ("bfind", 'u'),
            BitfieldReverse => ("brev", 'b'),
            IEq => ("setp.eq", 'u'),
            INe => ("setp.ne", 'u'),
            ILt => ("setp.lt", 's'),
            IGe => ("setp.ge", 's'),
            ULt => ("setp.lt", 'u'),
            UGe => ("setp.ge", 'u'),
            op => return unsupported(format!("`{}`", op.name())),
        };
        let bits = if kind == 'f' { bits } else { bits.max(32) };
        Ok(self.compute(class, format_args!("{stem}.{kind}{bits}"), &args))
    }

    pub(super) fn convert(&mut self, op: Op, value: Operand, from: Scalar, to: Scalar) -> Operand {
        let (class, old, new) = (Class::of(to), from.bits, to.bits);
        let opcode = match op {
            Op::F2F if new < old => format!("cvt.rn.f{new}.f{old}"),
            Op::F2F => format!("cvt.f{new}.f{old}"),
            Op::F2I => format!("cvt.rzi.s{new}.f{old}"),
            Op::F2U => format!("cvt.rzi.u{new}.f{old}"),
            Op::I2F => format!("cvt.rn.f{new}.s{old}"),
            Op::U2F => format!("cvt.rn.f{new}.u{old}"),
            Op::Bitcast if class == Class::Half => "cvt.u16.u32".into(),
            Op::Bitcast if value.class() == Class::Half => "cvt.u32.u16".into(),
            Op::Bitcast => return value,
            Op::I2I if new > old => {
                let extended = self.compute(class, format_args!("cvt.s{}.s{old}", new.max(32)), &[value]);
                return self.cut(extended, new);
            }
            _ if class == value.class() => return if new < old { self.cut(value, new) } else { value },
            _ if class == Class::Double => "cvt.u64.u32".into(),
            _ => {
                let low = self.compute(class, "cvt.u32.u64", &[value]);
                return self.cut(low, new);
            }
        };
        self.compute(class, opcode, &[value])
    }

    fn cut(&mut self, value: Operand, bits: u8) -> Operand {
        match bits {
            32.. => value,
            _ => self.compute(Class::Word, "and.b32", &[value, Operand::word((1 << bits) - 1)]),
        }
    }
}
