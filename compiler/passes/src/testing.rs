//! Runs passes on the text form.

use std::sync::Arc;

use expect_test::Expect;
use lanescope_ir::text::parse;
use lanescope_ir::{Function, Module, validate};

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

/// Runs a pass on the last function, which it must change to `expected`.
#[track_caller]
pub(crate) fn check(pass: impl Fn(&mut Function) -> bool, text: &str, expected: Expect) {
    let mut module = module(text);
    assert!(pass(Arc::make_mut(module.functions.last_mut().unwrap().1)), "nothing changed");
    expected.assert_eq(&functions(&module));
}

#[track_caller]
pub(crate) fn check_unchanged(pass: impl Fn(&mut Function) -> bool, text: &str) {
    let mut module = module(text);
    let before = module.to_string();
    let changed = pass(Arc::make_mut(module.functions.last_mut().unwrap().1));
    assert_eq!((module.to_string(), changed), (before, false));
}
