//! The opcodes that only compute.

use std::fmt;

use lanescope_ir::{InstData, InstFlags, Op, Scalar};

use super::{Operand, Operands, Printer, Ty, define, flag, word};
use crate::{Outcome, unsupported};

/// How freely floats may be treated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FastMath {
    Exact,
    /// A multiplication and an addition may be fused.
    Contracted,
    /// The sign of zero may be lost too, and the hardware's approximations may be used.
    Approximate,
}

/// LLVM's flags, each followed by a space.
impl fmt::Display for FastMath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            FastMath::Exact => "",
            FastMath::Contracted => "contract ",
            FastMath::Approximate => "nsz arcp contract afn ",
        })
    }
}

impl Printer<'_> {
    pub(super) fn arithmetic(&mut self, data: &InstData) -> Outcome<Operand> {
        let args: Operands = data.args.iter().map(|&arg| self.operand(arg)).collect();
        let flags = match args[0].ty.scalar().bits {
            _ if data.flags.contains(InstFlags::PRECISE) => FastMath::Exact,
            64 => FastMath::Contracted,
            _ => FastMath::Approximate,
        };
        self.compute(data.op, &args, self.scalar(data.result()), flags)
    }

    pub(super) fn compute(
        &mut self,
        op: Op,
        args: &[Operand],
        to: Scalar,
        flags: FastMath,
    ) -> Outcome<Operand> {
        use Op::*;
        let (x, from, result) = (&args[0], args[0].ty.scalar(), Ty::Of(to, 1));
        if let Some(opcode) = binary_opcode(op) {
            let right = self.resize(&args[1], from, false);
            return Ok(self.binary(opcode, x, &right));
        }
        if let Some(name) = intrinsic(op) {
            if from == Scalar::F64 && matches!(op, FExp2 | FLog2 | FSin | FCos) {
                return unsupported("transcendental functions of doubles");
            }
            let flags = if from.is_float() { flags } else { FastMath::Exact };
            let value = self.call_with(flags, x.ty, &format!("{name}.{}", x.ty.suffix()), args);
            return Ok(self.resize(&value, to, false));
        }
        Ok(match op {
            // Shaders ask for less of a quotient than LLVM gives by default.
            FDiv if flags == FastMath::Approximate => {
                let reciprocal = self.call_for(result, "amdgcn.rcp", &args[1..]);
                define!(self, result, "fmul {flags}{x}, {}", reciprocal.name)
            }
            FAdd | FSub | FMul | FDiv => define!(self, result, "{} {flags}{x}, {}", op.name(), args[1].name),
            FSqrt if flags == FastMath::Approximate => self.call_for(result, "amdgcn.sqrt", args),
            FSqrt => self.call_for(result, "sqrt", args),
            FRsq if flags == FastMath::Approximate => self.call_for(result, "amdgcn.rsq", args),
            FRsq => {
                let root = self.call_for(result, "sqrt", args);
                self.binary("fdiv", &Operand::constant(to, to.encode_float(1.0)), &root)
            }
            FNeg => define!(self, result, "fneg {x}"),
            Ldexp => self.call(result, &format!("ldexp.{}.i32", result.suffix()), args),
            FrexpExp => self.call(result, &format!("amdgcn.frexp.exp.i32.{}", x.ty.suffix()), args),
            INot => self.binary("xor", x, &Operand::constant(from, from.mask())),
            IAbs => self.call_for(result, "abs", &[x.clone(), flag(false)]),
            IMulHigh | UMulHigh => {
                let wide = Scalar::int(2 * from.bits);
                let [left, right] = [0, 1].map(|n| self.resize(&args[n], wide, op == IMulHigh));
                let product = self.binary("mul", &left, &right);
                let high = define!(self, product.ty, "lshr {product}, {}", from.bits);
                self.resize(&high, to, false)
            }
            FindLsb | UFindMsb => {
                let zeros = self.call_for(
                    x.ty,
                    if op == FindLsb { "cttz" } else { "ctlz" },
                    &[x.clone(), flag(true)],
                );
                let mut found = self.resize(&zeros, to, false);
                if op == UFindMsb {
                    found = self.binary("sub", &word(u32::from(from.bits) - 1), &found);
                }
                let is_zero = self.binary("icmp eq", x, &Operand::constant(from, 0));
                self.select(&is_zero, &word(u32::MAX), &found)
            }
            Bcsel => self.select(x, &args[1], &args[2]),
            F2F => self.cast(if to.bits < from.bits { "fptrunc" } else { "fpext" }, x, result),
            F2I => self.cast("fptosi", x, result),
            F2U => self.cast("fptoui", x, result),
            I2F => self.cast("sitofp", x, result),
            U2F => self.cast("uitofp", x, result),
            I2I | U2U => self.resize(x, to, op == I2I),
            Bitcast => self.cast("bitcast", x, result),
            _ => return unsupported(format!("`{}`", op.name())),
        })
    }
}

fn binary_opcode(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::IAdd => "add",
        Op::ISub => "sub",
        Op::IMul => "mul",
        Op::IDiv => "sdiv",
        Op::UDiv => "udiv",
        Op::IRem => "srem",
        Op::UMod => "urem",
        Op::IAnd => "and",
        Op::IOr => "or",
        Op::IXor => "xor",
        Op::IShl => "shl",
        Op::IShr => "ashr",
        Op::UShr => "lshr",
        Op::IEq => "icmp eq",
        Op::INe => "icmp ne",
        Op::ILt => "icmp slt",
        Op::IGe => "icmp sge",
        Op::ULt => "icmp ult",
        Op::UGe => "icmp uge",
        Op::FEq => "fcmp oeq",
        Op::FNeu => "fcmp une",
        Op::FLt => "fcmp olt",
        Op::FGe => "fcmp oge",
        _ => return None,
    })
}

/// Those whose operands and result are of one type.
fn intrinsic(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::FAbs => "fabs",
        Op::FFloor => "floor",
        Op::FCeil => "ceil",
        Op::FTrunc => "trunc",
        Op::FRoundEven => "roundeven",
        Op::FFract => "amdgcn.fract",
        Op::FExp2 => "amdgcn.exp2",
        Op::FLog2 => "amdgcn.log",
        Op::FSin => "sin",
        Op::FCos => "cos",
        Op::FMin => "minnum",
        Op::FMax => "maxnum",
        Op::FFma => "fma",
        Op::FrexpSig => "amdgcn.frexp.mant",
        Op::IMin => "smin",
        Op::IMax => "smax",
        Op::UMin => "umin",
        Op::UMax => "umax",
        Op::BitCount => "ctpop",
        Op::BitfieldReverse => "bitreverse",
        _ => return None,
    })
}
