//! Selects arithmetic on vectors of integers, whose lanes have 32 or 64 bits.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::{InstructionData, Opcode as Clif, Type, Value, types};
use regalloc2::{RegClass, VReg};

use super::code::Source::{self, Anywhere};
use super::code::{Field, Immediate, Kind, VECTOR_BYTES};
use super::opcodes::*;
use super::select::Selector;

fn by_width(ty: Type, narrow: Opcode, wide: Opcode) -> Opcode {
    if ty.lane_bits() == 64 { wide } else { narrow }
}

fn sign_bit(ty: Type) -> u64 {
    1 << (ty.lane_bits() - 1)
}

impl Selector<'_> {
    pub(super) fn on_vectors(&mut self, data: InstructionData, ty: Type) -> Option<VReg> {
        match data {
            InstructionData::Unary { opcode, arg } => self.on_one_vector(opcode, ty, arg),
            InstructionData::Binary { opcode, args } => self.on_two_vectors(opcode, ty, args),
            InstructionData::IntCompare { args, cond, .. } => Some(self.compare_vectors(cond, ty, args)),
            InstructionData::Ternary { opcode: Clif::Blendv, args: [mask, yes, no] } => {
                let (mask, no, yes) = (self.register(mask), self.register(no), self.source(yes));
                Some(self.blend(mask, yes, no))
            }
            _ => None,
        }
    }

    pub(super) fn blend(&mut self, mask: VReg, yes: Source<VReg>, no: VReg) -> VReg {
        let (mask, yes, no) = (self.read(mask), self.read_source(yes), self.read(no));
        let (result, field) = self.write(RegClass::Float);
        self.step(VBLENDVPS, [field, no], yes, Immediate::Register(mask));
        self.end(Kind::Pure);
        result
    }

    fn inverted(&mut self, vector: VReg) -> VReg {
        self.with_bits(VPXOR, vector, types::I64, u64::MAX)
    }

    fn on_one_vector(&mut self, op: Clif, ty: Type, arg: Value) -> Option<VReg> {
        let (operand, widens) =
            (self.register(arg), |is_signed| if is_signed { VPMOVSXDQ } else { VPMOVZXDQ });
        let (opcode, operand) = match op {
            Clif::Bnot => return Some(self.inverted(operand)),
            Clif::Ineg => {
                let zero = self.vector_register([0; VECTOR_BYTES]);
                return Some(self.binary(by_width(ty, VPSUBD, VPSUBQ), zero, Anywhere(operand)));
            }
            Clif::Iabs if ty.lane_bits() == 32 => (VPABSD, operand),
            Clif::SwidenLow | Clif::UwidenLow => (widens(op == Clif::SwidenLow), operand),
            Clif::SwidenHigh | Clif::UwidenHigh => (widens(op == Clif::SwidenHigh), self.high_half(operand)),
            _ => return None,
        };
        Some(self.unary(opcode, RegClass::Float, Anywhere(operand)))
    }

    fn on_two_vectors(&mut self, op: Clif, ty: Type, args: [Value; 2]) -> Option<VReg> {
        let inverted = |side: usize| Some([self.operand_of(Clif::Bnot, args[side])?, args[1 - side]]);
        let opcode = match (op, ty.lane_bits()) {
            (Clif::Ishl | Clif::Ushr | Clif::Sshr, _) => return Some(self.shift_vector(op, ty, args)),
            (Clif::Isub, _) => return Some(self.of_values(by_width(ty, VPSUBD, VPSUBQ), args)),
            (Clif::Imul, 64) => return Some(self.multiply_64_bits(args)),
            (Clif::Band, _) => match inverted(0).or(inverted(1)) {
                Some([inverse, other]) => {
                    let (inverse, other) = (self.register(inverse), self.source(other));
                    return Some(self.binary(VPANDN, inverse, other));
                }
                None => VPAND,
            },
            (Clif::Bor, _) => VPOR,
            (Clif::Bxor, _) => VPXOR,
            (Clif::Iadd, _) => by_width(ty, VPADDD, VPADDQ),
            (Clif::Imul, 32) => VPMULLD,
            (Clif::Smin, 32) => VPMINSD,
            (Clif::Smax, 32) => VPMAXSD,
            (Clif::Umin, 32) => VPMINUD,
            (Clif::Umax, 32) => VPMAXUD,
            _ => return None,
        };
        Some(self.of_values(opcode, self.commuted(args)))
    }

    pub(super) fn shift_by(&mut self, (opcode, number): Grouped, ty: Type, vector: VReg, count: u8) -> VReg {
        let (vector, (result, field)) = (Source::Register(self.read(vector)), self.write(RegClass::Float));
        self.step(
            by_width(ty, opcode, opcode.plus(1)),
            [Field::Number(number), field],
            vector,
            Immediate::Byte(count),
        );
        self.end(Kind::Pure);
        result
    }

    /// The count is a scalar or a vector, and is taken modulo the bits of a lane.
    fn shift_vector(&mut self, op: Clif, ty: Type, [vector, count]: [Value; 2]) -> VReg {
        let (vector, top) = (self.register(vector), u64::from(ty.lane_bits() - 1));
        let count = self.integer(count).ok_or_else(|| {
            let counts =
                if self.ty(count).is_vector() { self.register(count) } else { self.broadcast(count) };
            self.with_bits(VPAND, counts, ty, top)
        });
        let shift = |this: &mut Self, (by_constant, by_vector): (Grouped, Opcode), vector| match count {
            Ok(count) => this.shift_by(by_constant, ty, vector, (count & top) as u8),
            Err(counts) => this.binary(by_vector.sized(ty), vector, Anywhere(counts)),
        };
        match op {
            Clif::Ishl => shift(self, (VPSLLD, VPSLLVD), vector),
            Clif::Ushr => shift(self, (VPSRLD, VPSRLVD), vector),
            _ if top == 31 => shift(self, (VPSRAD, VPSRAVD), vector),
            _ => {
                // A negative number is inverted, shifted and inverted again.
                let zero = self.vector_register([0; VECTOR_BYTES]);
                let signs = Anywhere(self.binary(VPCMPGTQ, zero, Anywhere(vector)));
                let magnitude = self.binary(VPXOR, vector, signs);
                let shifted = shift(self, (VPSRLD, VPSRLVD), magnitude);
                self.binary(VPXOR, shifted, signs)
            }
        }
    }

    fn multiply_64_bits(&mut self, args: [Value; 2]) -> VReg {
        let is_narrow = |arg| {
            let is_small = |bytes: [u8; VECTOR_BYTES]| bytes.chunks(8).all(|lane| lane[4..] == [0; 4]);
            self.operand_of(Clif::UwidenLow, arg).or(self.operand_of(Clif::UwidenHigh, arg)).is_some()
                || self.constant(arg).is_some_and(is_small)
        };
        let (is_narrow, [a, b]) = (args.map(is_narrow), args.map(|arg| self.register(arg)));
        let mut product = self.binary(VPMULUDQ, a, Anywhere(b));
        for ((wide, other), _) in
            [(a, b), (b, a)].into_iter().zip(is_narrow).filter(|(_, is_narrow)| !is_narrow)
        {
            let high = self.shift_by(VPSRLD, types::I64, wide, 32);
            let cross = self.binary(VPMULUDQ, high, Anywhere(other));
            let cross = self.shift_by(VPSLLD, types::I64, cross, 32);
            product = self.binary(VPADDQ, product, Anywhere(cross));
        }
        product
    }

    fn compare_vectors(&mut self, relation: IntCC, ty: Type, [a, b]: [Value; 2]) -> VReg {
        let greater = by_width(ty, VPCMPGTD, VPCMPGTQ);
        match relation {
            IntCC::Equal => self.of_values(by_width(ty, VPCMPEQD, VPCMPEQQ), self.commuted([a, b])),
            IntCC::SignedLessThan => self.of_values(greater, [b, a]),
            IntCC::UnsignedGreaterThanOrEqual if ty.lane_bits() == 32 => {
                let (a, b) = (self.register(a), self.source(b));
                let most = self.binary(VPMAXUD, a, b);
                self.binary(VPCMPEQD, most, Anywhere(a))
            }
            IntCC::UnsignedLessThan if ty.lane_bits() == 64 => {
                let [a, b] = [a, b].map(|arg| {
                    let arg = self.register(arg);
                    self.with_bits(VPXOR, arg, ty, sign_bit(ty))
                });
                self.binary(greater, b, Anywhere(a))
            }
            IntCC::NotEqual
            | IntCC::SignedGreaterThanOrEqual
            | IntCC::UnsignedGreaterThanOrEqual
            | IntCC::UnsignedLessThan => {
                let opposite = self.compare_vectors(relation.complement(), ty, [a, b]);
                self.inverted(opposite)
            }
            _ => self.compare_vectors(relation.swap_args(), ty, [b, a]),
        }
    }
}
