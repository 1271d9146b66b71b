//! Real drivers, PTX, SASS and LLVM's code for AMD.

mod cases;
mod cost;
mod device;
mod drivers;
mod execution;
mod profiles;
pub(crate) mod views;
