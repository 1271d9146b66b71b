//! Selects arithmetic on floats, and conversions. A scalar is the first lane of a vector register.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::{InstructionData, Opcode as Clif, Type, Value, types};
use regalloc2::{RegClass, VReg};

use super::code::Source::{self, Anywhere};
use super::code::{Immediate, Kind};
use super::opcodes::*;
use super::scalars::Second;
use super::select::{Selector, repeated};

const EQUAL: u8 = 0x00;
const NOT_EQUAL: u8 = 0x04;
const ORDERED: u8 = 0x07;
const LESS: u8 = 0x11;
const AT_LEAST: u8 = 0x1d;

fn bits_of(value: f32) -> u64 {
    value.to_bits().into()
}

impl Selector<'_> {
    pub(super) fn on_floats(&mut self, data: InstructionData, ty: Type) -> Option<VReg> {
        Some(match data {
            InstructionData::Unary { opcode, arg } => self.on_one_float(opcode, ty, arg)?,
            InstructionData::Binary { opcode, args } => match opcode {
                Clif::Fadd => self.of_values(VADDPS.on_floats(ty), self.commuted(args)),
                Clif::Fmul => self.of_values(VMULPS.on_floats(ty), self.commuted(args)),
                Clif::Fsub => self.of_values(VSUBPS.on_floats(ty), args),
                Clif::Fdiv => self.of_values(VDIVPS.on_floats(ty), args),
                _ => return None,
            },
            InstructionData::FloatCompare { args, cond, .. } if ty.is_vector() => {
                self.compare_floats(cond, args)?
            }
            InstructionData::FloatCompare { args, cond, .. } => {
                let mask = self.compare_floats(cond, args)?;
                let mask = self.first_lane_as_integer(mask, types::I32);
                self.arithmetic(AND, mask, Second::Immediate(1))
            }
            InstructionData::Ternary { opcode: Clif::Fma, args } => self.fused(ty, args),
            InstructionData::Ternary { opcode: Clif::Select | Clif::Bitselect, args } => {
                self.choose_float(ty, args)?
            }
            _ => return None,
        })
    }

    fn compare_floats(&mut self, relation: FloatCC, [a, b]: [Value; 2]) -> Option<VReg> {
        let predicate = match relation {
            FloatCC::Equal => EQUAL,
            FloatCC::NotEqual => NOT_EQUAL,
            FloatCC::LessThan => LESS,
            FloatCC::GreaterThanOrEqual => AT_LEAST,
            _ => return None,
        };
        let (opcode, a, b) = (VCMPPS.on_floats(self.ty(a)), self.register(a), self.source(b));
        Some(self.with_byte(opcode, Some(a), b, predicate))
    }

    fn choose_float(&mut self, ty: Type, [condition, yes, no]: [Value; 3]) -> Option<VReg> {
        let is_same =
            |a: Value, b: Value| a == b || self.constant(a).is_some_and(|it| Some(it) == self.constant(b));
        let mask = match self.producer(self.uncast(condition)) {
            Some(InstructionData::FloatCompare { args: [a, b], cond, .. }) if self.ty(a) == ty => {
                let [is_least, is_most] = [(a, b), (b, a)]
                    .map(|(a, b)| cond == FloatCC::LessThan && is_same(a, yes) && is_same(b, no));
                if is_least || is_most {
                    return Some(
                        self.of_values(if is_least { VMINPS } else { VMAXPS }.on_floats(ty), [yes, no]),
                    );
                }
                if ty.is_vector() { self.register(condition) } else { self.compare_floats(cond, [a, b])? }
            }
            _ if ty.is_vector() => self.register(condition),
            _ => {
                let mask = self.mask_of(condition, types::I64);
                self.unary(VMOVD.quad(), RegClass::Float, Anywhere(mask))
            }
        };
        let [yes, no] = [yes, no].map(|arg| self.register(arg));
        Some(self.blend(mask, Anywhere(yes), no))
    }

    /// It overwrites an operand that has no other use, if there is one.
    fn fused(&mut self, ty: Type, args: [Value; 3]) -> VReg {
        let negated = args.map(|arg| self.operand_of(Clif::Fneg, arg).filter(|&it| self.ty(it) == ty));
        let variant =
            4 * u8::from(negated[0].is_some() != negated[1].is_some()) + 2 * u8::from(negated[2].is_some());
        let [a, b, addend] = [0, 1, 2].map(|n| negated[n].unwrap_or(args[n]));
        let [a, b] = self.commuted([a, b]);
        let dies = |value| {
            self.uses[value] == 1 && self.epochs[value] == self.epoch && self.constant(value).is_none()
        };
        let (opcode, [overwritten, extra, last]) = match () {
            () if dies(addend) => (VFMADD231PS, [addend, a, b]),
            () if self.constant(b).is_some() => (VFMADD132PS, [a, addend, b]),
            () if dies(b) => (VFMADD213PS, [b, a, addend]),
            () => (VFMADD213PS, [a, b, addend]),
        };
        let opcode = if ty.is_vector() { opcode } else { opcode.plus(1).xmm() }.plus(variant).sized(ty);
        let (overwritten, extra, last) =
            (self.register(overwritten), self.register(extra), self.source(last));
        let ((result, field), extra, last) =
            (self.overwrite(overwritten), self.read(extra), self.read_source(last));
        self.step(opcode, [field, extra], last, Immediate::None);
        self.end(Kind::Pure);
        result
    }

    fn on_one_float(&mut self, op: Clif, ty: Type, arg: Value) -> Option<VReg> {
        let (from, operand, sign) = (self.ty(arg), self.register(arg), 1 << (ty.lane_bits() - 1));
        // An instruction on a scalar takes the other lanes from a further operand.
        let rest = (!ty.is_vector()).then_some(operand);
        let mut apply =
            |opcode, immediate| self.pure((opcode, RegClass::Float), rest, Anywhere(operand), immediate);
        let round = VROUNDPS.plus(u8::from(ty.lane_bits() == 64));
        let round = if ty.is_vector() { round } else { round.plus(2).xmm() };
        Some(match op {
            Clif::Sqrt => apply(VSQRTPS.on_floats(ty), Immediate::None),
            Clif::Nearest => apply(round, Immediate::Byte(8)),
            Clif::Floor => apply(round, Immediate::Byte(9)),
            Clif::Ceil => apply(round, Immediate::Byte(10)),
            Clif::Trunc => apply(round, Immediate::Byte(11)),
            Clif::Fpromote | Clif::Fdemote | Clif::FvpromoteLow | Clif::Fvdemote => {
                apply(VCVTPS2PD.on_floats(from), Immediate::None)
            }
            Clif::Fneg => self.with_bits(VPXOR, operand, ty, sign),
            Clif::Fabs => self.with_bits(VPAND, operand, ty, sign - 1),
            Clif::FcvtFromSint | Clif::FcvtFromUint => {
                self.float_from_integer(op == Clif::FcvtFromSint, from, ty, operand)?
            }
            Clif::FcvtToSintSat if from == types::F64 && ty == types::I64 => self.signed_from_double(operand),
            Clif::FcvtToSintSat | Clif::FcvtToUintSat if from.lane_bits() == 32 && ty.lane_bits() == 32 => {
                let result = if op == Clif::FcvtToSintSat {
                    self.signed_from_float(operand)
                } else {
                    self.unsigned_from_float(operand)
                };
                if ty.is_vector() { result } else { self.first_lane_as_integer(result, ty) }
            }
            _ => return None,
        })
    }

    fn float_from_integer(&mut self, is_signed: bool, from: Type, to: Type, operand: VReg) -> Option<VReg> {
        let convert = |this: &mut Self, vector| this.unary(VCVTDQ2PS, RegClass::Float, Anywhere(vector));
        Some(match (from, is_signed) {
            (types::I32X8, true) => convert(self, operand),
            (types::I32X8, false) => {
                // Both halves convert exactly, so only their sum is rounded.
                let halves =
                    [self.shift_by(VPSRLD, from, operand, 16), self.with_bits(VPAND, operand, from, 0xffff)];
                let [high, low] = halves.map(|half| convert(self, half));
                let high = self.with_bits(VMULPS, high, from, bits_of(65536.0));
                self.binary(VADDPS, high, Anywhere(low))
            }
            (types::I32, false) => {
                let extended = self.unary(MOV, RegClass::Int, Anywhere(operand));
                self.float_from_integer(true, types::I64, to, extended)?
            }
            (types::I32 | types::I64, true) => {
                let rest = self.vector_register(repeated(to, 0));
                self.binary(VCVTSI2SS.on_floats(to).sized(from), rest, Anywhere(operand))
            }
            _ => return None,
        })
    }

    fn truncated(&mut self, floats: VReg) -> VReg {
        self.unary(VCVTTPS2DQ, RegClass::Float, Anywhere(floats))
    }

    fn at_least(&mut self, floats: VReg, bound: f32) -> Source<VReg> {
        let bound = self.pooled(repeated(types::F32, bits_of(bound)));
        Anywhere(self.with_byte(VCMPPS, Some(floats), bound, AT_LEAST))
    }

    /// The machine gives the least integer for all that is out of range, and for NaN.
    fn signed_from_float(&mut self, floats: VReg) -> VReg {
        let (result, is_over) = (self.truncated(floats), self.at_least(floats, 2f32.powi(31)));
        let (result, is_number) = (
            self.binary(VPXOR, result, is_over),
            self.with_byte(VCMPPS, Some(floats), Anywhere(floats), ORDERED),
        );
        self.binary(VPAND, result, Anywhere(is_number))
    }

    fn signed_from_double(&mut self, double: VReg) -> VReg {
        let result = self.unary(VCVTTSD2SI, RegClass::Int, Anywhere(double));
        let bound = self.pooled(repeated(types::F64, 2f64.powi(63).to_bits()));
        let corrections = [(XOR, bound, AT_LEAST), (AND, Anywhere(double), ORDERED)];
        corrections.into_iter().fold(result, |result, (opcode, other, predicate)| {
            let mask = self.with_byte(VCMPPS.on_floats(types::F64), Some(double), other, predicate);
            let mask = self.first_lane_as_integer(mask, types::I64);
            self.arithmetic(opcode.quad(), result, Second::Source(Anywhere(mask)))
        })
    }

    fn unsigned_from_float(&mut self, floats: VReg) -> VReg {
        let floats = self.with_bits(VMAXPS, floats, types::F32, 0);
        let above_half = self.with_bits(VSUBPS, floats, types::F32, bits_of(2f32.powi(31)));
        let [low, high] = [floats, above_half].map(|floats| self.truncated(floats));
        let is_high = self.shift_by(VPSRAD, types::I32, low, 31);
        let high = self.binary(VPAND, high, Anywhere(is_high));
        let (result, is_over) =
            (self.binary(VPOR, low, Anywhere(high)), self.at_least(floats, 2f32.powi(32)));
        self.binary(VPOR, result, is_over)
    }
}
