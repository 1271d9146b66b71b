//! Tests of both directions: the writer on modules in the IR's text form, and the reader on assembly.

mod assembling;
mod conversions;
mod errors;
mod kernels;
mod library;
mod listings;
mod reading;
mod validity;

use lanescope_ir::{Module, TargetEnv};
use lanescope_source::Diagnostic;

use crate::read::{self, Outline};
use crate::{Options, Output, assemble, write};

fn module(text: &str) -> Module {
    let parsed =
        lanescope_ir::text::parse(text).and_then(|module| lanescope_ir::validate(&module).map(|()| module));
    parsed.unwrap_or_else(|error| {
        let line = text[error.at.start as usize..].lines().next();
        panic!("{} at {line:?}", error.message)
    })
}

/// A compute shader whose `main` has this body, with a buffer of integers to use.
fn compute(body: &str) -> Module {
    module(&format!(
        "lir 1
        block Data {{
          s: s32 [Offset(0)]
          u: i32 [Offset(4)]
        }}
        storage @data: Data [Binding(0), DescriptorSet(0)]
        entry comp main = main {{
          workgroup_size 8, 1, 1
        }}
        fn main() {{
          %s: &storage s32 = deref_member @data, .s
          %u: &storage i32 = deref_member @data, .u
          {body}
          return
        }}
        "
    ))
}

fn written(module: &Module, env: Option<TargetEnv>) -> Output {
    write(module, &Options { env, ..Options::default() })
        .unwrap_or_else(|error| panic!("{}\n{module}", error.message))
}

fn read_words(words: &[u32]) -> Result<Module, Diagnostic> {
    read::module(&Outline::of(words, &|_| None))
}

fn read_text(text: &str) -> Module {
    let assembly = assemble(text);
    assert_eq!(assembly.errors, []);
    let outline = Outline::of(&assembly.words, &|id| Some(&assembly.symbols[id as usize - 1].name));
    read::module(&outline).unwrap_or_else(|fault| {
        let range = &assembly.statements[outline.instruction(fault.at).unwrap()].range;
        panic!("{} at `{}`", fault.message, &text[range.start as usize..range.end as usize])
    })
}
