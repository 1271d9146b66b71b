//! SPIR-V: [`write`] makes a module from the IR, and [`disassemble`] shows what was made.

mod disassemble;
mod opcodes;
#[cfg(test)]
mod tests;
mod words;
mod write;

pub use disassemble::{disassemble, disassemble_function};
pub use write::{Options, Origin, Output, SourceLine, write};
