//! Selects what only moves bits: among lanes, and between vectors and scalars.

use cranelift_codegen::ir::{InstructionData, Opcode as Clif, Type, Value};
use regalloc2::{RegClass, VReg};

use super::code::Source::{self, Anywhere};
use super::code::{Field, Immediate, Kind};
use super::opcodes::*;
use super::select::Selector;

/// For each 32-bit word of a result, which of its operands' it is.
type Picks = [u8; 8];

/// Four choices of two bits.
fn selector_byte(choices: [u8; 4]) -> u8 {
    choices.into_iter().rev().fold(0, |byte, choice| byte << 2 | choice & 3)
}

/// The low half's picks, if the high half does the same within the high halves of the operands.
fn within_halves(picks: Picks) -> Option<[u8; 4]> {
    let low = *picks.first_chunk()?;
    (0..4).all(|n| low[n] & 4 == 0 && picks[n + 4] == low[n] + 4).then_some(low)
}

/// The picks in larger units, if each of those stays whole.
fn in_units<const COUNT: usize>(picks: Picks) -> Option<[u8; COUNT]> {
    let size = picks.len() / COUNT;
    let is_whole = (0..picks.len())
        .all(|n| usize::from(picks[n]) == usize::from(picks[n - n % size]) / size * size + n % size);
    is_whole.then(|| std::array::from_fn(|unit| picks[unit * size] / size as u8))
}

impl Selector<'_> {
    /// There is nothing for an instruction of another kind.
    pub(super) fn move_lanes(&mut self, data: InstructionData, ty: Type) -> Option<VReg> {
        Some(match data {
            InstructionData::Unary { opcode: Clif::Splat, arg } => self.broadcast(arg),
            InstructionData::Unary { opcode: Clif::VhighBits, arg } => {
                let vector = Source::Register(self.register(arg));
                self.unary(VMOVMSKPS, RegClass::Int, vector)
            }
            InstructionData::Unary { opcode: Clif::ScalarToVector, arg }
            | InstructionData::LoadNoOffset { opcode: Clif::Bitcast, arg, .. } => match ty.is_int() {
                true => {
                    let float = self.register(arg);
                    self.first_lane_as_integer(float, ty)
                }
                false => self.in_first_lane(arg),
            },
            InstructionData::Binary { opcode: Clif::Iconcat, args: [low, high] } => {
                let (low, high) = (self.register(low), self.source(high));
                self.with_byte(VINSERTI128, Some(low), high, 1)
            }
            InstructionData::Binary { opcode: Clif::Swizzle, args: [vector, picks] } => {
                self.of_values(VPERMD, [picks, vector])
            }
            InstructionData::BinaryImm8 { opcode: Clif::Extractlane, arg, imm } => self.extract(ty, arg, imm),
            InstructionData::TernaryImm8 { opcode: Clif::Insertlane, args, imm } => self.insert(args, imm),
            InstructionData::Shuffle { args, imm, .. } => {
                let (picks, a) =
                    (self.func.dfg.immediates[imm].as_slice().try_into().ok()?, self.register(args[0]));
                let b = if args[0] == args[1] { a } else { self.register(args[1]) };
                self.shuffle([a, b], picks)
            }
            _ => return None,
        })
    }

    fn in_first_lane(&mut self, scalar: Value) -> VReg {
        let ty = self.ty(scalar);
        if ty.is_float() {
            return self.register(scalar);
        }
        let source = self.source(scalar);
        self.unary(VMOVD.sized(ty), RegClass::Float, source)
    }

    pub(super) fn broadcast(&mut self, scalar: Value) -> VReg {
        if let Some(&early) = self.broadcasts.get(&scalar) {
            return early;
        }
        let source = match self.fresh_load(scalar) {
            Some((address, offset)) => Source::Memory(self.address(address, offset)),
            None => Anywhere(self.in_first_lane(scalar)),
        };
        self.unary(VPBROADCASTD.plus(u8::from(self.ty(scalar).bits() == 64)), RegClass::Float, source)
    }

    /// An instruction whose result is where others have their last operand.
    fn moved_out(&mut self, opcode: Opcode, vector: VReg, immediate: Immediate) -> VReg {
        let (vector, (result, field)) = (self.read(vector), self.write(RegClass::Int));
        self.step(opcode, [vector, Field::Number(0)], Source::Register(field), immediate);
        self.end(Kind::Pure);
        result
    }

    pub(super) fn first_lane_as_integer(&mut self, vector: VReg, ty: Type) -> VReg {
        self.moved_out(VMOVD_TO_INTEGER.sized(ty), vector, Immediate::None)
    }

    pub(super) fn high_half(&mut self, vector: VReg) -> VReg {
        let known = self.high_halves.get(&vector).copied();
        let half = known
            .unwrap_or_else(|| self.with_byte(VPERMQ, None, Anywhere(vector), selector_byte([2, 3, 2, 3])));
        self.high_halves.insert(vector, half);
        half
    }

    fn extract(&mut self, ty: Type, vector: Value, lane: u8) -> VReg {
        let (vector, per_half) = (self.register(vector), (128 / ty.bits()) as u8);
        let half = if lane < per_half { vector } else { self.high_half(vector) };
        match (lane % per_half, ty.is_int()) {
            (0, true) => self.first_lane_as_integer(half, ty),
            (0, false) => half,
            (lane, true) => self.moved_out(VPEXTRD.sized(ty), half, Immediate::Byte(lane)),
            (lane, false) => {
                let word = lane * 4 / per_half;
                self.with_byte(VPSHUFD.xmm(), None, Anywhere(half), selector_byte([word, word + 1, 0, 0]))
            }
        }
    }

    /// Into a vector of 128 bits, at any lane but the first.
    fn insert(&mut self, [vector, scalar]: [Value; 2], lane: u8) -> VReg {
        let (ty, vector) = (self.ty(scalar), Some(self.register(vector)));
        let (opcode, scalar, byte) = match (ty.is_int(), ty.bits()) {
            (true, _) => (VPINSRD.sized(ty), self.source(scalar), lane),
            (false, 32) => (VINSERTPS, self.source(scalar), lane << 4),
            (false, _) => (VSHUFPS.xmm(), Anywhere(self.register(scalar)), selector_byte([0, 1, 0, 1])),
        };
        self.with_byte(opcode, vector, scalar, byte)
    }

    fn permute(&mut self, vector: VReg, picks: Picks) -> VReg {
        let picks = picks.map(|pick| pick % 8);
        match (within_halves(picks), in_units(picks)) {
            (Some([0, 1, 2, 3]), _) => vector,
            (Some(words), _) => self.with_byte(VPSHUFD, None, Anywhere(vector), selector_byte(words)),
            (_, Some(pairs)) => self.with_byte(VPERMQ, None, Anywhere(vector), selector_byte(pairs)),
            _ => {
                let picks = self
                    .vector_register(std::array::from_fn(|byte| picks[byte / 4] * u8::from(byte % 4 == 0)));
                self.binary(VPERMD, picks, Anywhere(vector))
            }
        }
    }

    fn shuffle(&mut self, [a, b]: [VReg; 2], picks: Picks) -> VReg {
        let from_second = picks.iter().rev().fold(0, |bits, pick| bits << 1 | pick >> 3);
        let mut with_byte = |opcode, byte| self.with_byte(opcode, Some(a), Anywhere(b), byte);
        match (from_second, within_halves(picks), in_units(picks)) {
            _ if from_second == 0 || a == b => self.permute(a, picks),
            (0xff, ..) => self.permute(b, picks),
            (_, Some([0, 8, 1, 9]), _) => self.binary(VUNPCKLPS, a, Anywhere(b)),
            (_, Some([2, 10, 3, 11]), _) => self.binary(VUNPCKHPS, a, Anywhere(b)),
            (0xcc, Some(words), _) => with_byte(VSHUFPS, selector_byte(words)),
            (_, _, Some([low, high])) => with_byte(VPERM2I128, high << 4 | low),
            _ if picks == [0, 2, 4, 6, 8, 10, 12, 14] => {
                let interleaved = with_byte(VSHUFPS, selector_byte([0, 2, 0, 2]));
                self.permute(interleaved, [0, 1, 4, 5, 2, 3, 6, 7])
            }
            _ => {
                let [a, b] = [a, b].map(|vector| self.permute(vector, picks));
                self.with_byte(VPBLENDD, Some(a), Anywhere(b), from_second)
            }
        }
    }
}
