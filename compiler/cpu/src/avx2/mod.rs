//! A back end for x86-64 with AVX2, whose vectors are twice as wide as Cranelift's.
//!
//! It reads Cranelift's IR with 256-bit types, selects instructions in one pass, has `regalloc2` give them
//! registers, and encodes them. It knows only the opcodes that a gang writes, and the conventions of System V and Windows. These opcodes mean more here
//! than they do to Cranelift, whose verifier therefore never sees such a function:
//!
//! | Opcode | With wide vectors |
//! |---|---|
//! | `shuffle` | Its immediate numbers eight 32-bit words, of the sixteen in its operands. |
//! | `swizzle` | Each word of its second operand picks a word of its first. |
//! | `iconcat`, `ireduce` | They join two halves of a vector, and take the low half. |
//! | The shifts | The count may be a vector. |
//! | `load` | If its address is the `iadd` of a scalar and a vector, it gathers. |

mod code;
mod control;
mod emit;
mod encode;
mod floats;
mod frame;
mod lanes;
mod memory;
mod opcodes;
mod scalars;
mod select;
mod vectors;

use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::TargetIsa;

use crate::machine::MachineCode;

pub(crate) fn suits(isa: &dyn TargetIsa) -> bool {
    const NEEDED: [&str; 6] = ["has_avx2", "has_fma", "has_bmi1", "has_bmi2", "has_lzcnt", "has_popcnt"];
    let present =
        isa.isa_flags().into_iter().filter(|it| NEEDED.contains(&it.name) && it.as_bool() == Some(true));
    present.count() == NEEDED.len()
}

pub(crate) fn compile(func: &Function, is_position_independent: bool) -> Result<MachineCode, String> {
    let code = select::select(func)?;
    let options = regalloc2::RegallocOptions { validate_ssa: cfg!(debug_assertions), ..Default::default() };
    let allocation =
        regalloc2::run(&code, &code::registers(), &options).map_err(|error| error.to_string())?;
    Ok(emit::emit(&code, &allocation, func.signature.call_conv, is_position_independent))
}
