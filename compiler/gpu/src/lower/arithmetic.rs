//! Arithmetic on scalars: each opcode stays, is done in 32 bits, or is spelt out in simpler ones.

use lanescope_ir::{Builder, Constant, Imm, Op, Scalar, Type, Value, Values};

use smallvec::SmallVec;

use crate::Gpu;

pub(super) struct Emitter<'f> {
    pub b: Builder<'f>,
    pub gpu: Gpu,
    pub lanes: u32,
}

impl Emitter<'_> {
    pub(super) fn scalar(&self, value: Value) -> Scalar {
        self.b.ty(value).scalar().expect("the value is a scalar")
    }

    pub(super) fn int(&mut self, scalar: Scalar, bits: u64) -> Value {
        self.b.constant(Constant::splat(&Type::Scalar(scalar), bits))
    }

    pub(super) fn float(&mut self, like: Value, value: f64) -> Value {
        self.b.constant(Constant::float(self.b.ty(like), value))
    }

    /// An opcode whose operands decide its type.
    pub(super) fn op(&mut self, op: Op, args: &[Value]) -> Value {
        let types: SmallVec<[_; 4]> = args.iter().map(|&arg| self.b.ty(arg)).collect();
        let result = op.result_type(&Imm::None, &types, None).and_then(|ty| ty.scalar());
        drop(types);
        self.typed(op, args, result.expect("the operands fit the opcode"))
    }

    /// With an integer constant of the value's type as the second operand.
    pub(super) fn with_int(&mut self, op: Op, value: Value, bits: u64) -> Value {
        let constant = self.int(self.scalar(value), bits);
        self.op(op, &[value, constant])
    }

    pub(super) fn with_float(&mut self, op: Op, value: Value, constant: f64) -> Value {
        let constant = self.float(value, constant);
        self.op(op, &[value, constant])
    }

    pub(super) fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        match self.b.func.as_uint(condition) {
            Some(1) => yes,
            Some(_) => no,
            None if yes == no => yes,
            None => self.b.op(Op::Bcsel, &[condition, yes, no]),
        }
    }

    pub(super) fn convert(&mut self, op: Op, value: Value, to: Scalar) -> Value {
        self.b.convert(op, value, &Type::Scalar(to))
    }

    pub(super) fn bits_of(&mut self, value: Value) -> Value {
        self.convert(Op::Bitcast, value, Scalar::int(self.scalar(value).bits))
    }

    pub(super) fn typed(&mut self, op: Op, args: &[Value], result: Scalar) -> Value {
        if self.is_too_narrow(op, self.scalar(args[0]), result) {
            return self.widened(op, args, result);
        }
        let expanded = self.on_floats(op, args, result).or_else(|| self.on_integers(op, args));
        expanded.unwrap_or_else(|| self.b.typed(op, Imm::None, args, &Type::Scalar(result)))
    }

    fn is_too_narrow(&self, op: Op, operand: Scalar, result: Scalar) -> bool {
        use Op::*;
        let is_narrow = |scalar: Scalar| matches!(scalar.bits, 8 | 16);
        match op {
            F2I | F2U => is_narrow(result),
            F2F | I2I | U2U | Bitcast => false,
            _ if !is_narrow(operand) => false,
            FAdd | FSub | FMul | FFma | FNeg | FAbs | FEq | FNeu | FLt | FGe | IEq | INe => false,
            IAdd | ISub | IMul | INot | IAnd | IOr | IXor | IShl | IShr | UShr | ILt | IGe | ULt | UGe
            | IMin | IMax | UMin | UMax | FMin | FMax | FFract | FFloor | FCeil | FTrunc | FRoundEven => {
                !self.gpu.is_amd()
            }
            _ => true,
        }
    }

    fn widened(&mut self, op: Op, args: &[Value], result: Scalar) -> Value {
        use Op::*;
        let width = u64::from(self.scalar(args[0]).bits);
        let is_signed =
            matches!(op, IDiv | IRem | IMulHigh | IAbs | IMin | IMax | IShr | ILt | IGe | I2F | Ldexp);
        let widen = |&arg: &Value| match self.scalar(arg) {
            Scalar { bits: 32.., .. } => arg,
            scalar if scalar.is_float() => self.convert(F2F, arg, Scalar::F32),
            _ => self.convert(if is_signed { I2I } else { U2U }, arg, Scalar::I32),
        };
        let mut wide: Values = args.iter().map(widen).collect();
        let value = match op {
            I2F | U2F => return self.typed(op, &wide, result),
            IShl | IShr | UShr => {
                wide[1] = self.with_int(IAnd, wide[1], width - 1);
                self.op(op, &wide)
            }
            IMulHigh | UMulHigh => {
                let product = self.op(IMul, &wide);
                self.with_int(UShr, product, width)
            }
            BitfieldReverse => {
                let reversed = self.op(op, &wide);
                self.with_int(UShr, reversed, 32 - width)
            }
            _ if result.is_bool() => self.op(op, &wide),
            _ => self.typed(op, &wide, Scalar { bits: result.bits.max(32), ..result }),
        };
        self.convert(if result.is_float() { F2F } else { U2U }, value, result)
    }

    fn on_integers(&mut self, op: Op, args: &[Value]) -> Option<Value> {
        use Op::*;
        let (x, scalar) = (args[0], self.scalar(args[0]));
        let width = u64::from(scalar.bits);
        Some(match op {
            INe if scalar.is_bool() => self.op(IXor, args),
            IEq if scalar.is_bool() => {
                let differ = self.op(IXor, args);
                self.op(INot, &[differ])
            }
            INeg => {
                let zero = self.int(scalar, 0);
                self.op(ISub, &[zero, x])
            }
            // LLVM does this by itself, and `ptxas` does not.
            IDiv | UDiv | IRem | UMod if !self.gpu.is_amd() => {
                let divisor = self.b.func.as_uint(args[1]).filter(|&divisor| divisor != 0)?;
                match op {
                    UMod if divisor.is_power_of_two() => self.with_int(IAnd, x, divisor - 1),
                    UDiv => self.divide(x, divisor),
                    IDiv => {
                        let (divisor, magnitude) = (scalar.sign_extend(divisor), self.op(IAbs, &[x]));
                        let quotient = self.divide(magnitude, divisor.unsigned_abs());
                        let negated = self.op(INeg, &[quotient]);
                        let signs_differ = self.with_int(if divisor < 0 { IGe } else { ILt }, x, 0);
                        self.select(signs_differ, negated, quotient)
                    }
                    _ => {
                        let quotient = self.op(if op == IRem { IDiv } else { UDiv }, args);
                        let multiple = self.op(IMul, &[quotient, args[1]]);
                        self.op(ISub, &[x, multiple])
                    }
                }
            }
            // The count that reaches a printer is a 32-bit integer below the width.
            IShl | IShr | UShr => {
                let count = self.convert(U2U, args[1], Scalar::I32);
                let count = self.with_int(IAnd, count, width - 1);
                if self.b.func.as_uint(count) == Some(0) { x } else { self.b.op(op, &[x, count]) }
            }
            _ => return None,
        })
    }

    /// Multiplies by the reciprocal, as in Granlund and Montgomery's figure 4.1.
    fn divide(&mut self, x: Value, divisor: u64) -> Value {
        let shift = u64::from(divisor.ilog2());
        if divisor.is_power_of_two() {
            return self.with_int(Op::UShr, x, shift);
        }
        let excess = (2 << shift) - u128::from(divisor);
        let factor = (excess << self.scalar(x).bits) / u128::from(divisor) + 1;
        let high = self.with_int(Op::UMulHigh, x, factor as u64);
        let rest = self.op(Op::ISub, &[x, high]);
        let half = self.with_int(Op::UShr, rest, 1);
        let sum = self.op(Op::IAdd, &[high, half]);
        self.with_int(Op::UShr, sum, shift)
    }

    /// The same bits, as scalars of another type. The first is the lowest.
    pub(super) fn reinterpret(&mut self, parts: &[Value], to: Scalar) -> Values {
        let (from, word) = (self.scalar(parts[0]).bits, Scalar::int(to.bits));
        let parts: Values = parts.iter().map(|&part| self.bits_of(part)).collect();
        let mut words = Values::new();
        for group in parts.chunks(usize::from(to.bits / from).max(1)) {
            if from > to.bits {
                for shift in (0..from).step_by(to.bits.into()) {
                    let shifted = self.with_int(Op::UShr, group[0], shift.into());
                    words.push(self.convert(Op::U2U, shifted, word));
                }
                continue;
            }
            let low = self.convert(Op::U2U, group[0], word);
            words.push((1..).zip(&group[1..]).fold(low, |joined, (n, &part)| {
                let wide = self.convert(Op::U2U, part, word);
                let shifted = self.with_int(Op::IShl, wide, n * u64::from(from));
                self.op(Op::IOr, &[joined, shifted])
            }));
        }
        words.into_iter().map(|bits| self.convert(Op::Bitcast, bits, to)).collect()
    }
}
