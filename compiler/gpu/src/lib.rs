//! Code for GPUs: PTX, and LLVM IR for AMD's, with the programs that make machine code of them.
//!
//! [`lower`] does what the two have in common and leaves valid IR, so the interpreter can test it and
//! each printer is thin. Nothing here needs a GPU. `docs/gpu.md` describes the targets.

mod amd;
mod listing;
mod lower;
pub mod outside;
mod place;
pub mod ptx;
mod target;

pub use listing::{Figure, Line, Listing, Origin};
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
