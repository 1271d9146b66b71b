//! The text form, which `docs/ir.md` describes. Printing what was parsed from a print gives that
//! print again.

mod cursor;
mod notation;
mod parse;
mod parse_body;
mod parse_immediate;
mod parse_type;
mod print;
mod print_body;
mod print_immediate;
mod print_type;
#[cfg(test)]
mod tests;

pub use parse::parse;
pub use print::{Line, Listing, Origin, Printer};

/// The newest version of the format, which is the one that is printed.
const VERSION: u32 = 1;
