//! From a keystroke in Slang or WGSL to its IR, beside that language's own compiler alone.

use std::time::Instant;

use lanescope_testing::editor::Editor;
use serde_json::json;

use crate::best_time;

const EDITS: usize = 10;
const FUNCTIONS: usize = 40;

/// Each function calls the one before it. `head` has `@` for its number.
fn chain(head: &str, variable: &str, main: &str) -> String {
    let function = |n: usize| {
        let start = if n == 0 { "x * 7.5".into() } else { format!("stage{}(x)", n - 1) };
        let steps: String =
            (0..8).map(|step| format!("    if (y > {step}.0) {{ y = sin(y) * x + {n}.0; }}\n")).collect();
        format!(
            "{} {{\n    {variable} y = {start};\n{steps}    return y;\n}}\n",
            head.replace('@', &n.to_string())
        )
    };
    (0..FUNCTIONS).map(function).collect::<String>()
        + &main.replace("LAST", &format!("stage{}", FUNCTIONS - 1))
}

pub(crate) fn run() {
    let slang = chain(
        "float stage@(float x)",
        "float",
        "RWStructuredBuffer<float> data;\n[shader(\"compute\")] [numthreads(8, 1, 1)]\nvoid main() { data[0] = LAST(data[1]); }",
    );
    let wgsl = chain(
        "fn stage@(x: f32) -> f32",
        "var",
        "@group(0) @binding(0) var<storage, read_write> data: array<f32>;\n@compute @workgroup_size(8)\nfn main() { data[0] = LAST(data[1]); }",
    );
    let cases = [
        ("a.slang", slang, "slangc", "a.slang -target spirv -O0 -g2 -o a.spv"),
        ("a.wgsl", wgsl, "naga", "a.wgsl a.spv"),
    ];
    for (name, text, compiler, arguments) in cases {
        let mut editor = Editor::with(&[(name, &text)]);
        let Some(alone) = best_time(&editor.sandbox, compiler, arguments) else {
            println!("{name}: {compiler} is not installed");
            continue;
        };
        editor.open(name);
        editor.diagnostics(name);
        let mut factor = "7.5".to_owned();
        let edit = |n| {
            let (old, start) = (std::mem::replace(&mut factor, format!("7.5{n}1")), Instant::now());
            editor.replace(name, &old, &factor);
            let view =
                editor.ask("lanescope/view", name, json!({ "view": "ir", "function": "stage0" })).unwrap();
            assert!(view["text"].as_str().unwrap().contains(&factor));
            start.elapsed()
        };
        let best = (0..EDITS).map(edit).min().unwrap();
        let (lines, ratio) = (text.lines().count(), best.div_duration_f64(alone));
        println!(
            "an edit in {lines} lines of {name}: {ratio:.2} times the time of {compiler} ({best:.2?} against {alone:.2?})"
        );
    }
}
