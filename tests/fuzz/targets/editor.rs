//! The formatter, and what an editor asks at a few places.

#![no_main]

use lanescope_driver::editor::Indent;
use lanescope_driver::{Contents, Location};
use lanescope_glsl::editor::formatted;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let once = formatted(text, Indent::default()).unwrap();
    assert_eq!(formatted(&once, Indent::default()), Some(once));

    let (db, shader) = lanescope_fuzz::shader("a.glsl", Contents::from_text(text));
    let (editor, file) = (shader.editor(), shader.root(&db));
    editor.classify(&db, file);
    editor.outline(&db, file);
    editor.folds(&db, file);
    editor.parameter_hints(&db, Location { file, start: 0, end: text.len() as u32 });
    for offset in (0..=8).map(|eighths| text.floor_char_boundary(text.len() * eighths / 8) as u32) {
        editor.describe(&db, file, offset);
        editor.complete(&db, file, offset, &|_| Vec::new());
        editor.signature_help(&db, file, offset);
        editor.entity_at(&db, file, offset).map(|(_, entity)| editor.occurrences(&db, &entity));
    }
});
