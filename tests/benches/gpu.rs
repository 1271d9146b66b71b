//! From a keystroke to the PTX view of a whole shader, beside a compile to SPIR-V by glslang.

use std::time::Instant;

use lanescope_testing::editor::Editor;
use serde_json::json;

use crate::{best_time, compare, shaders};

const EDITS: usize = 100;

pub(crate) fn run() {
    let source = shaders::chain(12);
    let mut editor = Editor::with(&[("a.comp", &source)]);
    editor.open("a.comp");
    let mut factor = "7.5".to_owned();
    let edit = |n| {
        let old = std::mem::replace(&mut factor, format!("7.5{n}1"));
        let start = Instant::now();
        editor.replace("a.comp", &old, &factor);
        let view = editor.ask("lanescope/view", "a.comp", json!({ "view": "code", "target": "ptx" }));
        assert_eq!(view.unwrap()["stale"], false);
        start.elapsed()
    };
    let mut times: Vec<_> = (0..EDITS).map(edit).collect();
    times.sort();
    let glslang = best_time(&editor.sandbox, "glslang", "-V a.comp -o a.spv");
    let what = format!("the PTX view of {} lines", source.lines().count());
    compare(&what, times[EDITS / 2], "glslang", glslang);
    compare("its 95th percentile", times[EDITS * 95 / 100], "glslang", glslang);
}
