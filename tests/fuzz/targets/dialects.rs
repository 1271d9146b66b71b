//! Engines' dialects, and GLSL in scripts and pages. The text's length picks the suffix.

#![no_main]

use std::path::Path;

use lanescope_driver::{Contents, Database, project, shader_at};

const SUFFIXES: [&str; 8] = ["slang", "glsl", "hook", "fs", "fsh", "frag", "js", "html"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let path = Path::new("/nonexistent/a").with_extension(SUFFIXES[text.len() % SUFFIXES.len()]);
    let mut db = Database::default();
    db.set_contents(&path, Contents::from_text(text));
    for variant in project::variants(&db, None, &path, None).unwrap().iter().take(4) {
        let shader = shader_at(&db, &path, &variant.options.source);
        for report in shader.diagnostics(&db) {
            assert!(report.at.file.text(&db).get(report.at.range()).is_some(), "{}", report.message);
        }
    }
});
