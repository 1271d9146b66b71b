//! The calling conventions: where arguments go, and how a frame is entered and left.
//!
//! `rbp` points at the saved registers. `rsp` is aligned for vectors, and the function's own slots are above it.

use cranelift_codegen::isa::CallConv;
use regalloc2::RegClass;

use super::code::{CALLEE_SAVED, VECTOR_BYTES};
use super::encode::{Place, R11, RBP, RSP, encode};
use super::opcodes::*;
use crate::unwind::{Operation, unwind_info};

const PAGE_BYTES: i32 = 4096;
const PUSH: u8 = 0x50;
const POP: u8 = 0x58;

const SYSTEM_V_ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
const WINDOWS_ARGUMENTS: [u8; 4] = [1, 2, 8, 9];

/// Windows has a callee preserve `rsi`, `rdi` and the low halves of ten vector registers too.
const WINDOWS_PUSHED: [u8; 8] = [RBP, 3, 6, 7, 12, 13, 14, 15];
const WINDOWS_SAVED_VECTORS: std::ops::Range<u8> = 6..16;
/// For those vectors, and to align them.
const WINDOWS_SAVE_BYTES: i32 = 168;

/// The number of the register for each argument.
pub(super) fn argument_registers(
    convention: CallConv,
    classes: impl Iterator<Item = RegClass>,
) -> impl Iterator<Item = u8> {
    let (mut integers, mut floats) = (SYSTEM_V_ARGUMENTS.into_iter(), 0..8);
    classes.zip(0..).map(move |(class, position)| match (convention, class) {
        (CallConv::WindowsFastcall, RegClass::Int) => WINDOWS_ARGUMENTS[usize::from(position)],
        (CallConv::WindowsFastcall, _) => position,
        (_, RegClass::Int) => integers.next().expect("the arguments fit in registers"),
        _ => floats.next().expect("the arguments fit in registers"),
    })
}

/// The instructions before and after a call. On Windows the callee owns 32 bytes above its return address.
pub(super) fn around_call(convention: CallConv) -> [&'static [u8]; 2] {
    match convention {
        CallConv::WindowsFastcall => [&[0x48, 0x83, 0xec, 32], &[0x48, 0x83, 0xc4, 32]],
        _ => [&[], &[]],
    }
}

/// Writes the code at a function's start and at its exits.
pub(super) struct Frame<'a> {
    pub bytes: &'a mut Vec<u8>,
    pub convention: CallConv,
}

impl Frame<'_> {
    fn put(&mut self, opcode: Opcode, register: u8, place: Place) {
        encode(self.bytes, opcode, register, 0, place);
    }

    fn with_stack_pointer(&mut self, opcode: Opcode, operand: i32) {
        self.put(WITH_IMMEDIATE.quad(), opcode.byte >> 3, Place::Register(RSP));
        self.bytes.extend(operand.to_le_bytes());
    }

    fn push_or_pop(&mut self, opcode: u8, register: u8) {
        self.bytes.extend((register >= 8).then_some(0x41).into_iter().chain([opcode | register & 7]));
    }

    /// Gives the unwind information, if the system needs any.
    pub(super) fn enter(mut self, frame_bytes: i32) -> Vec<u8> {
        let unwind_info = if self.convention == CallConv::WindowsFastcall {
            self.save_for_windows()
        } else {
            self.push_or_pop(PUSH, RBP);
            self.put(MOV.quad(), RBP, Place::Register(RSP));
            CALLEE_SAVED.into_iter().for_each(|register| self.push_or_pop(PUSH, register));
            Vec::new()
        };
        if frame_bytes < PAGE_BYTES / 2 {
            self.with_stack_pointer(SUB, frame_bytes);
        } else {
            // Each page is touched in turn, so that none can be beyond the stack's guard.
            self.put(LEA.quad(), R11, Place::at(RSP, -frame_bytes));
            let again = self.bytes.len();
            self.with_stack_pointer(SUB, PAGE_BYTES);
            self.put(TEST, R11, Place::at(RSP, 0));
            self.put(CMP.quad(), RSP, Place::Register(R11));
            self.bytes.extend([0x70 | condition::ABOVE, again.wrapping_sub(self.bytes.len() + 2) as u8]);
        }
        self.with_stack_pointer(AND, -(VECTOR_BYTES as i32));
        unwind_info
    }

    fn save_for_windows(&mut self) -> Vec<u8> {
        let mut done = Vec::new();
        for register in WINDOWS_PUSHED {
            self.push_or_pop(PUSH, register);
            done.push((self.bytes.len(), Operation::Push(register)));
        }
        self.with_stack_pointer(SUB, WINDOWS_SAVE_BYTES);
        done.push((self.bytes.len(), Operation::Allocate(WINDOWS_SAVE_BYTES as u16)));
        self.put(MOV.quad(), RBP, Place::Register(RSP));
        done.push((self.bytes.len(), Operation::SetFrame(0)));
        for (register, slot) in WINDOWS_SAVED_VECTORS.zip((0u16..).step_by(16)) {
            self.put(VMOVUPS_TO_MEMORY.xmm(), register, Place::at(RBP, slot.into()));
            done.push((self.bytes.len(), Operation::SaveVector(register, slot)));
        }
        unwind_info(&done)
    }

    pub(super) fn leave(mut self) {
        self.bytes.extend(VZEROUPPER);
        if self.convention == CallConv::WindowsFastcall {
            for (register, slot) in WINDOWS_SAVED_VECTORS.zip(0..) {
                self.put(VMOVUPS.xmm(), register, Place::at(RBP, 16 * slot));
            }
            // The unwinder knows an epilogue by exactly this form.
            self.put(LEA.quad(), RSP, Place::at(RBP, WINDOWS_SAVE_BYTES));
            WINDOWS_PUSHED.into_iter().rev().for_each(|register| self.push_or_pop(POP, register));
        } else {
            self.put(LEA.quad(), RSP, Place::at(RBP, -8 * CALLEE_SAVED.len() as i32));
            CALLEE_SAVED.into_iter().rev().chain([RBP]).for_each(|register| self.push_or_pop(POP, register));
        }
        self.bytes.push(0xc3);
    }
}
