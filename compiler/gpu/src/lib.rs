//! Code for GPUs: that of real Vulkan [`drivers`], and PTX and LLVM IR with the programs that make machine code of them.
//!
//! [`lower`] does what the two printers have in common and leaves valid IR, so the interpreter can test it and
//! each printer is thin. Nothing here needs a GPU. `docs/gpu.md` and `docs/ptx.md` describe the targets.

mod amd;
mod cache;
pub mod drivers;
pub mod estimate;
mod listing;
mod lower;
pub mod outside;
mod place;
pub mod ptx;
mod target;

pub use listing::{Figure, Line, Listing, Measure, Origin, Provenance, Unit};
pub use lower::{Lowered, lower};
pub use target::Gpu;

/// What a target cannot do, as the words after "does not support".
struct Unsupported(String);

type Outcome<T = ()> = Result<T, Unsupported>;

fn unsupported<T>(what: impl Into<String>) -> Outcome<T> {
    Err(Unsupported(what.into()))
}

impl Unsupported {
    fn at(self, span: lanescope_source::Span, gpu: Gpu) -> lanescope_source::Diagnostic {
        lanescope_source::Diagnostic::error(
            lanescope_source::Code::Unsupported,
            span,
            format!("the target `{gpu}` does not support {}", self.0),
        )
    }
}
