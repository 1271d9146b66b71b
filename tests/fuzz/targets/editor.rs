//! The formatter, and what an editor asks at a few places.

#![no_main]

use lanescope_driver::editor::{self, Indent};
use lanescope_driver::{Contents, Location};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let formatted = editor::formatted(text, Indent::default()).unwrap();
    assert_eq!(editor::formatted(&formatted, Indent::default()), Some(formatted));

    let (db, shader) = lanescope_fuzz::shader("a.glsl", Contents::from_text(text));
    let (unit, file) = (shader.unit().unwrap(), shader.root(&db));
    editor::classify(&db, unit, file);
    editor::outline(&db, unit, file);
    editor::folds(&db, file);
    editor::parameter_hints(&db, unit, Location { file, start: 0, end: text.len() as u32 });
    for offset in (0..=8).map(|eighths| text.floor_char_boundary(text.len() * eighths / 8) as u32) {
        editor::describe(&db, unit, file, offset);
        editor::complete(&db, unit, file, offset);
        editor::signature_help(&db, unit, file, offset);
        editor::entity_at(&db, unit, file, offset).map(|(_, entity)| editor::occurrences(&db, unit, &entity));
    }
});
