//! From a keystroke to diagnostics and the function's IR, beside a whole compile by glslang.

use std::time::Instant;

use lanescope_testing::editor::Editor;
use serde_json::json;

use crate::{best_time, compare, shaders};

const EDITS: usize = 100;

pub(crate) fn run() {
    for functions in [100, 1000] {
        let mut editor = Editor::with(&[("a.comp", &shaders::chain(functions))]);
        editor.open("a.comp");
        editor.diagnostics("a.comp");
        let mut factor = "7.5".to_owned();
        let edit = |n| {
            let old = std::mem::replace(&mut factor, format!("7.5{n}1"));
            let start = Instant::now();
            editor.replace("a.comp", &old, &factor);
            assert!(editor.diagnostics("a.comp").is_empty());
            let request = json!({ "view": "ir", "function": format!("stage{}", functions / 2) });
            assert_eq!(editor.ask("lanescope/view", "a.comp", request).unwrap()["stale"], false);
            start.elapsed()
        };
        let mut times: Vec<_> = (0..EDITS).map(edit).collect();
        times.sort();
        let glslang = best_time(&editor.sandbox, "glslang", "-V a.comp -o a.spv");
        compare(&format!("an edit in {} lines", functions * 20), times[EDITS * 95 / 100], "glslang", glslang);
    }
}
