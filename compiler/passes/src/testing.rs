//! Reads and prints modules for unit tests. What a pass makes of some code is tested in `tests/files`.

use lanescope_ir::text::parse;
use lanescope_ir::{Module, validate};

#[track_caller]
pub(crate) fn module(text: &str) -> Module {
    parse(text)
        .unwrap_or_else(|fault| panic!("{} at: {:.60}", fault.message, &text[fault.at.start as usize..]))
}

#[track_caller]
pub(crate) fn assert_valid(module: &Module) {
    validate(module).unwrap_or_else(|fault| panic!("{} in:\n{module}", fault.message));
}

/// The functions of a module, with none of its declarations.
#[track_caller]
pub(crate) fn functions(module: &Module) -> String {
    assert_valid(module);
    let text = module.to_string();
    text[text.find("\nfn ").unwrap() + 1..].to_owned()
}
