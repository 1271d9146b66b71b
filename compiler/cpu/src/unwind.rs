//! Tells Windows how to walk the stack through generated code, for exceptions, `longjmp`, debuggers and profilers.
//!
//! On x86-64 it takes a function with no `RUNTIME_FUNCTION` for a leaf, and would read a spilled value as its
//! return address.

use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_module::FuncId;
use cranelift_object::ObjectProduct;
use cranelift_object::object::write::{self, Relocation};
use cranelift_object::object::{RelocationEncoding, RelocationFlags, RelocationKind, SectionKind};
use regalloc2::RegClass;

use crate::machine::MachineCode;

/// A `RUNTIME_FUNCTION` is three offsets: of the code's start, of its end, and of its `UNWIND_INFO`.
const ENTRY_BYTES: usize = 12;
const RBP: u8 = 5;

/// One thing that a prologue does. Registers go by their numbers, and a slot by its offset from the frame's base.
pub(crate) enum Operation {
    Push(u8),
    Allocate(u16),
    /// Points `rbp` this far above the base, which is where `rsp` is.
    SetFrame(u8),
    Save(u8, u16),
    SaveVector(u8, u16),
}

/// An `UNWIND_INFO`, from the operations in their order, each with the offset of its instruction's end.
pub(crate) fn unwind_info(prologue: &[(usize, Operation)]) -> Vec<u8> {
    const VERSION: u8 = 1;
    let offset = |end: usize| u8::try_from(end).expect("a prologue is short");
    let mut info = vec![VERSION, prologue.last().map_or(0, |last| offset(last.0)), 0, RBP];
    for (end, operation) in prologue.iter().rev() {
        let (code, register, operand) = match *operation {
            Operation::Push(register) => (0, register, None),
            Operation::Allocate(bytes) => (1, 0, Some(bytes / 8)),
            Operation::SetFrame(above) => {
                info[3] |= (above / 16) << 4;
                (3, 0, None)
            }
            Operation::Save(register, slot) => (4, register, Some(slot / 8)),
            Operation::SaveVector(register, slot) => (8, register, Some(slot / 16)),
        };
        info.extend([offset(*end), code | register << 4]);
        info.extend(operand.into_iter().flat_map(u16::to_le_bytes));
    }
    info[2] = (info.len() / 2 - 2) as u8;
    info.resize(info.len().next_multiple_of(4), 0);
    info
}

/// Cranelift can write these tables itself, but with wrong offsets for the saved registers.
pub(crate) fn of_cranelift(insts: &[(u32, UnwindInst)]) -> Vec<u8> {
    let operations = |inst: &UnwindInst| match *inst {
        UnwindInst::PushFrameRegs { .. } => vec![Operation::Push(RBP)],
        // Registers are saved just below `rbp`, and offsets cannot be negative, so the base is put below those.
        UnwindInst::DefineNewFrame { offset_downward_to_clobbers: saved, .. } => {
            vec![Operation::Allocate(saved as u16), Operation::SetFrame(saved as u8)]
        }
        UnwindInst::SaveReg { clobber_offset, reg } if reg.class() == RegClass::Int => {
            vec![Operation::Save(reg.hw_enc(), clobber_offset as u16)]
        }
        UnwindInst::SaveReg { clobber_offset, reg } => {
            vec![Operation::SaveVector(reg.hw_enc(), clobber_offset as u16)]
        }
        _ => Vec::new(),
    };
    let prologue =
        insts.iter().flat_map(|(end, inst)| operations(inst).into_iter().map(|it| (*end as usize, it)));
    unwind_info(&Vec::from_iter(prologue))
}

/// Adds the sections `.pdata` and `.xdata`, for the functions that have unwind information.
pub(crate) fn add_unwind_tables(
    product: &mut ObjectProduct,
    functions: &[(FuncId, MachineCode)],
) -> write::Result<()> {
    if functions.iter().all(|(_, code)| code.unwind_info.is_empty()) {
        return Ok(());
    }
    let [entries, infos] = [".pdata", ".xdata"]
        .map(|name| product.object.add_section(Vec::new(), name.into(), SectionKind::ReadOnlyData));
    for (id, code) in functions {
        let (function, object) = (product.function_symbol(*id), &mut product.object);
        let info = object.append_section_data(infos, &code.unwind_info, 4);
        let entry = object.append_section_data(entries, &[0; ENTRY_BYTES], 4);
        let fields =
            [(function, 0), (function, code.bytes.len() as i64), (object.section_symbol(infos), info as i64)];
        for (offset, (symbol, addend)) in (entry..).step_by(4).zip(fields) {
            let flags = RelocationFlags::Generic {
                kind: RelocationKind::ImageOffset,
                encoding: RelocationEncoding::Generic,
                size: 32,
            };
            object.add_relocation(entries, Relocation { offset, symbol, addend, flags })?;
        }
    }
    Ok(())
}

/// The tables of code in this process's memory.
#[cfg(all(windows, target_arch = "x86_64"))]
pub(crate) mod loaded {
    use windows_sys::Win32::System::Diagnostics::Debug::{RtlAddFunctionTable, RtlDeleteFunctionTable};

    use super::{ENTRY_BYTES, MachineCode};

    /// Puts the tables after the instructions, since their offsets have 32 bits.
    pub(crate) fn appended_to(mut code: MachineCode) -> MachineCode {
        let MachineCode { bytes, unwind_info, .. } = &mut code;
        let end = bytes.len().next_multiple_of(4);
        bytes.resize(end, 0);
        bytes.extend(&*unwind_info);
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        bytes.extend([0, end as u32, end as u32].map(u32::to_le_bytes).as_flattened());
        code
    }

    /// The address of an entry that the system knows until this is dropped.
    pub(crate) struct Registration(usize);

    impl Registration {
        /// # Safety
        ///
        /// `start` has the code, with its tables appended, for as long as the result lives.
        pub(crate) unsafe fn new(start: *const u8, code: &MachineCode) -> Registration {
            let entry = start as usize + code.bytes.len() - ENTRY_BYTES;
            unsafe { RtlAddFunctionTable(entry as _, 1, start as u64) };
            Registration(entry)
        }
    }

    impl Drop for Registration {
        fn drop(&mut self) {
            // SAFETY: the entry is still in memory.
            unsafe { RtlDeleteFunctionTable(self.0 as _) };
        }
    }
}
