//! PTX, SASS and AMD's machine code.

mod cases;
mod execution;
mod views;
