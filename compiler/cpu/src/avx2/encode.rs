//! The bytes of one instruction, whose registers are known by their numbers.

use super::opcodes::{Form, Opcode};

pub(super) const RAX: u8 = 0;
pub(super) const RDX: u8 = 2;
pub(super) const RSP: u8 = 4;
pub(super) const RBP: u8 = 5;
pub(super) const R11: u8 = 11;

/// The operand that may be in memory.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Register(u8),
    /// The index has the logarithm of its scale.
    Memory {
        base: u8,
        index: Option<(u8, u8)>,
        displacement: i32,
    },
    /// At a distance from the next instruction, whose four bytes end this one and are zero for now.
    Relative,
}

impl Place {
    pub(super) fn at(base: u8, displacement: i32) -> Place {
        Place::Memory { base, index: None, displacement }
    }
}

/// All but the immediate. `extra` is the third register of a VEX form, or else 0.
pub(super) fn encode(out: &mut Vec<u8>, opcode: Opcode, register: u8, extra: u8, place: Place) {
    let (index, base) = match place {
        Place::Register(number) => (0, number),
        Place::Memory { base, index, .. } => (index.map_or(0, |(number, _)| number), base),
        Place::Relative => (0, 0),
    };
    let (high_bits, w) = ((register >> 3) << 2 | (index >> 3) << 1 | base >> 3, u8::from(opcode.has_64_bits));
    if let Form::Legacy | Form::Bytes = opcode.form {
        out.extend((opcode.prefix != 0).then_some(opcode.prefix));
        let rex = w << 3 | high_bits;
        out.extend((rex != 0 || opcode.form == Form::Bytes).then_some(0x40 | rex));
        out.extend_from_slice([&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]][usize::from(opcode.map)]);
    } else {
        let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&it| it == opcode.prefix).unwrap_or(0) as u8;
        let last = (!extra & 15) << 3 | u8::from(opcode.form == Form::Ymm) << 2 | prefix;
        match high_bits & 3 == 0 && w == 0 && opcode.map == 1 {
            true => out.extend([0xc5, (!high_bits & 4) << 5 | last]),
            false => out.extend([0xc4, (!high_bits & 7) << 5 | opcode.map, w << 7 | last]),
        }
    }
    out.push(opcode.byte);
    encode_operands(out, (register & 7) << 3, place);
}

fn encode_operands(out: &mut Vec<u8>, register: u8, place: Place) {
    let (base, index, displacement) = match place {
        Place::Register(number) => return out.push(0xc0 | register | number & 7),
        Place::Relative => return out.extend([register | 5, 0, 0, 0, 0]),
        Place::Memory { base, index, displacement } => (base & 7, index, displacement),
    };
    let (mode, length) = match displacement {
        0 if base != RBP => (0, 0),
        -128..=127 => (0x40, 1),
        _ => (0x80, 4),
    };
    match index.or((base == RSP).then_some((RSP, 0))) {
        Some((index, scale)) => out.extend([mode | register | 4, scale << 6 | (index & 7) << 3 | base]),
        None => out.push(mode | register | base),
    }
    out.extend_from_slice(&displacement.to_le_bytes()[..length]);
}

/// A `mov` of the shortest form.
pub(super) fn encode_constant(out: &mut Vec<u8>, register: u8, bits: u64) {
    let is_long = bits > u64::from(u32::MAX);
    let rex = u8::from(is_long) << 3 | register >> 3;
    out.extend((rex != 0).then_some(0x40 | rex));
    out.push(0xb8 | register & 7);
    out.extend_from_slice(&bits.to_le_bytes()[..if is_long { 8 } else { 4 }]);
}
