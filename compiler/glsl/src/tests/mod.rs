//! Tests of the whole front end. The preprocessor and the split into items have their own.

mod diagnostics;
mod incremental;
mod layouts;
mod lowering;

use lanescope_ir::{Module, validate};

use crate::test_db::TestDb;

/// The module of a shader that must have no diagnostics. Its name gives its stage.
#[track_caller]
fn module(name: &str, source: &str) -> Module {
    let (db, unit) = TestDb::unit(&[(name, source)]);
    let messages: Vec<_> =
        crate::diagnostics::diagnostics(&db, unit).into_iter().map(|found| found.message).collect();
    assert_eq!(messages, [""; 0]);
    let module = crate::link::link(&db, unit).unwrap();
    validate(&module).unwrap();
    module
}
