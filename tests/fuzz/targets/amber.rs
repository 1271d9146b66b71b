//! The readers of AmberScript and VkScript.

#![no_main]

use std::path::Path;

use lanescope_driver::{Contents, Database};
use lanescope_run::amber::Script;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (mut db, path) = (Database::default(), Path::new("/nonexistent/a.amber"));
    db.set_contents(path, Contents::from_text(text));
    _ = Script::read(&mut db, path);
});
