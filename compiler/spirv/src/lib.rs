//! SPIR-V in both directions: [`write`] makes a module from the IR and [`disassemble`] shows what was
//! made; [`assemble`] makes a module from text, and [`read`] turns one into the IR.

mod assemble;
mod disassemble;
mod grammar;
mod opcodes;
pub mod read;
#[cfg(test)]
mod tests;
pub mod words;
mod write;

pub use assemble::{Assembly, Role, Statement, Symbol, assemble};
pub use disassemble::{disassemble, disassemble_function, quote};
pub use write::{DebugOptions, Options, Output, SourceLine, write};
