//! The sign that each opcode takes its integers to have.
//!
//! SPIR-V lets a signed division have unsigned operands. A translator to a language with typed operators then has to
//! cast at each step, or else gets it wrong, so it is given types that agree with the opcodes.

use lanescope_ir::{Imm, Op};

use super::signs::Sign;

pub(super) fn of_result(op: Op, imm: &Imm) -> Option<Sign> {
    use Op::*;
    match if let Imm::Reduction(operator) = *imm { operator } else { op } {
        IDiv | IMod | IRem | INeg | IAbs | ISign | IMin | IMax | IClamp | IShr | IBitfieldExtract
        | IFindMsb => Some(Sign::Is(true)),
        IMulHigh | F2I | I2I | FrexpExp | ImageSize | ImageLevels | ImageSamples => Some(Sign::Is(true)),
        UMin | UMax | UClamp | UShr | UBitfieldExtract | UFindMsb | U2U => Some(Sign::Is(false)),
        PackHalf2x16 | PackSnorm2x16 | PackUnorm2x16 | PackSnorm4x8 | PackUnorm4x8 => Some(Sign::Is(false)),
        _ => None,
    }
}

pub(super) fn of_operand(op: Op, index: usize) -> Option<Sign> {
    use Op::*;
    match (op, index) {
        (IAdd | ISub | IMul | INot | IAnd | IOr | IXor | INeg | IAbs | ISign | IDiv | IMod | IRem, _)
        | (IMin | IMax | IClamp | UMin | UMax | UClamp, _)
        | (IShl | IShr | UShr, 0) => Some(Sign::OfResult),
        (ILt | IGe | I2F | I2I | IFindMsb | Ldexp | TexFetch | ImageLoad | ImageSize, _)
        | (ImageStore, 1) => Some(Sign::Is(true)),
        (ULt | UGe | U2F | U2U | UFindMsb, _) => Some(Sign::Is(false)),
        (UnpackHalf2x16 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackSnorm4x8 | UnpackUnorm4x8, _) => {
            Some(Sign::Is(false))
        }
        (BitCount | FindLsb, _) => Some(Sign::OfResult),
        _ => None,
    }
}
