//! `lanescope.toml`, with its variants, runs and dialects, as it applies to a shader.

#![no_main]

use std::path::Path;

use lanescope_driver::project::{self, Project};
use lanescope_driver::{Contents, Database, shader_at};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (mut db, path) = (Database::default(), Path::new("/nonexistent/a.frag"));
    db.set_contents(&path.with_file_name(project::FILE_NAME), Contents::from_text(text));
    db.set_contents(path, Contents::from_text("#version 450\n#shader vertex\nvoid main() {}"));
    let Ok(project) = Project::of_shader(&db, path) else { return };
    for variant in project::variants(&db, project, path, None).unwrap().iter().take(4) {
        shader_at(&db, path, &variant.options.source).diagnostics(&db);
    }
});
