//! The language server as an editor's everyday help. `compiler/glsl/src/editor` tests the analysis itself.

use lanescope_testing::Sandbox;
use lanescope_testing::editor::{Editor, edited};
use serde_json::{Value, json};

const HEADER: &str = "\
// Costs *nothing* <b>.
float shade(float amount) { return amount; }
#define TWICE(x) shade(shade(x))
";
const FRAGMENT: &str = "\
#version 450
#include \"lib/light.glsl\"
layout(location = 0) in float level;
layout(location = 0) out float colour;
float gain = 2.0;
void main() {
    float local = shade(level);
    if (local > 0.5) {
        discard;
    }
#ifdef NEVER
    colour = 0.0;
#endif
    colour = TWICE(local) * gain;
}
";

fn opened(more: &[(&str, &str)]) -> Editor {
    let mut editor = Editor::with(&[&[("a.frag", FRAGMENT), ("lib/light.glsl", HEADER)], more].concat());
    editor.open("a.frag");
    editor
}

#[test]
fn a_comment_stays_text_in_a_hover() {
    let hover = opened(&[]).ask_at("hover", "a.frag", "shade(level");
    assert!(hover["contents"]["value"].as_str().unwrap().contains(r"Costs \*nothing\* \<b\>\."), "{hover}");
}

#[test]
fn each_quick_fix_mends_its_error() {
    for (wrong, title) in [
        ("gain * levle", "Change to `level`"),
        ("subgroupAdd(gain)", "Add `#extension GL_KHR_shader_subgroup_arithmetic : require`"),
        ("vec2(gain)", "Convert with `float(...)`"),
    ] {
        let mut editor = opened(&[]);
        editor.replace("a.frag", "TWICE(local) * gain", wrong);
        let range = editor.diagnostics("a.frag")[0]["range"].clone();
        let parameters = json!({ "range": range, "context": { "diagnostics": [], "only": ["quickfix"] } });
        let action = editor.ask("textDocument/codeAction", "a.frag", parameters).unwrap()[0].take();
        assert_eq!(action["title"], title);
        let (old, edits) = (
            editor.text("a.frag").to_owned(),
            &action["edit"]["changes"][editor.uri("a.frag").as_str().unwrap()],
        );
        editor.replace("a.frag", &old, &edited(&old, edits));
        assert_eq!(editor.diagnostics("a.frag"), [] as [Value; 0]);
    }
}

#[test]
fn hints_folds_links_and_dimming_are_on_their_lines() {
    let mut editor = opened(&[]);
    let whole =
        json!({ "range": { "start": { "line": 0, "character": 0 }, "end": { "line": 99, "character": 0 } } });
    let mut ask =
        |method: &str| editor.ask(&format!("textDocument/{method}"), "a.frag", whole.clone()).unwrap();
    let pairs = |all: Value, first: &str, second: &str| -> Value {
        all.as_array().unwrap().iter().map(|it| json!([it.pointer(first), it.pointer(second)])).collect()
    };
    assert_eq!(
        pairs(ask("inlayHint"), "/position/line", "/label"),
        json!([[6, "amount:"], [7, "divergent"]])
    );
    assert_eq!(pairs(ask("foldingRange"), "/startLine", "/endLine"), json!([[7, 8], [10, 11], [5, 13]]));
    assert!(ask("documentLink")[0]["target"].as_str().unwrap().ends_with("lib/light.glsl"));
    let (tokens, mut line) = (ask("semanticTokens/full")["data"].take(), 0);
    let comments = tokens.as_array().unwrap().chunks(5).filter_map(|token| {
        line += token[0].as_u64().unwrap();
        (token[3] == 0).then_some(line)
    });
    assert_eq!(comments.collect::<Vec<_>>(), [11]);
    assert_eq!(editor.request("workspace/symbol", json!({ "query": "twi" })).unwrap()[0]["name"], "TWICE");
}

#[test]
fn positions_count_bytes_for_a_client_that_prefers_that() {
    let sandbox = Sandbox::with(&[("a.frag", "#version 450\r\n/* 😀 */ float a = b;\r\n")]);
    let mut editor = Editor::start(
        sandbox,
        json!({ "capabilities": { "general": { "positionEncodings": ["utf-8", "utf-16"] } } }),
    );
    editor.open("a.frag");
    assert_eq!(editor.diagnostics("a.frag")[0]["range"]["start"], json!({ "line": 1, "character": 21 }));
}

#[test]
fn settings_stand_in_for_a_project_file() {
    let sandbox = Sandbox::with(&[
        ("src/a.frag", "#version 450\n#include \"k.h\"\nint a[N + K];"),
        ("inc/k.h", "#define K 1\n"),
    ]);
    let mut editor = Editor::start(
        sandbox,
        json!({ "initializationOptions": { "defines": { "N": 2 }, "include": ["inc"] } }),
    );
    editor.open("src/a.frag");
    assert_eq!(editor.diagnostics("src/a.frag"), [] as [Value; 0]);
}

#[test]
fn a_broken_project_file_keeps_its_last_good_settings() {
    let mut editor =
        Editor::with(&[("a.frag", "#version 450\nint a[N];"), ("lanescope.toml", "defines = { N = 2 }\n")]);
    editor.open("a.frag");
    assert!(editor.diagnostics("a.frag").is_empty());
    let mut rewrite = |text: &str, count: usize| {
        editor.sandbox.write("lanescope.toml", text);
        editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
        let uri = editor.uri("lanescope.toml");
        let found = editor.wait_for("textDocument/publishDiagnostics", |found| found["uri"] == uri);
        assert_eq!(found["diagnostics"].as_array().unwrap().len(), count);
        assert!(editor.diagnostics("a.frag").iter().all(|found| found["severity"] == 2));
    };
    rewrite("defines = { N = ", 1);
    rewrite("defines = { N = 3 }", 0);
}

/// Every request at the cursor, after every few keys.
#[test]
fn no_half_typed_text_fails_a_request() {
    let mut editor = Editor::with(&[("a.frag", "$"), ("lib/light.glsl", HEADER)]);
    editor.open("a.frag");
    let text =
        FRAGMENT.replace("float gain", "struct S { vec2 é; }; /* 😀 */ S s = S(vec2(1).yx); float gain");
    for key in text.chars() {
        editor.replace("a.frag", "$", &format!("{key}$"));
        let (position, start) = (editor.position("a.frag", "$"), json!({ "line": 0, "character": 0 }));
        let parameters = json!({
            "position": position,
            "range": { "start": start, "end": position },
            "context": { "diagnostics": [], "includeDeclaration": true, "triggerKind": 1, "isRetrigger": false },
            "options": { "tabSize": 4, "insertSpaces": true },
        });
        let methods = "hover completion signatureHelp definition references documentHighlight documentSymbol \
            semanticTokens/full foldingRange documentLink inlayHint formatting codeLens codeAction";
        for method in methods.split_whitespace() {
            let answer = editor.ask(&format!("textDocument/{method}"), "a.frag", parameters.clone());
            assert!(answer.is_ok(), "{method} after {:?}: {answer:?}", editor.text("a.frag"));
        }
    }
    assert_eq!(editor.quit(), Some(0));
}

#[test]
fn diagnostics_catch_up_after_cancellations_and_moved_files() {
    let mut editor = opened(&[]);
    let files_changed =
        |editor: &mut Editor| editor.notify("workspace/didChangeWatchedFiles", json!({ "changes": [] }));
    for _ in 0..50 {
        editor.replace("a.frag", "* gain", "* gain ");
        editor.abandon(
            "lanescope/view",
            json!({ "textDocument": { "uri": editor.uri("a.frag") }, "view": "code" }),
        );
    }
    assert!(editor.request("textDocument/hover", json!({ "textDocument": 7 })).is_err());
    let (here, there) = (editor.sandbox.path("lib/light.glsl"), editor.sandbox.path("lib/moved.glsl"));
    for (from, to, errors) in [(&here, &there, 1), (&there, &here, 0)] {
        editor.ask_at("hover", "a.frag", "main");
        editor.forget();
        std::fs::rename(from, to).unwrap();
        files_changed(&mut editor);
        editor.wait_for("textDocument/publishDiagnostics", |found| {
            found["diagnostics"].as_array().unwrap().len() == errors
        });
    }
    assert_eq!(editor.quit(), Some(0));
}

#[test]
fn a_malformed_message_fails_alone() {
    let mut editor = opened(&[]);
    for body in [
        &b"{\"jsonrpc\":"[..],
        b"[]",
        b"\xff",
        br#"{"jsonrpc":"2.0","id":-5}"#,
        br#"{"jsonrpc":"2.0","method":"\ud83d"}"#,
    ] {
        editor.send_raw(body);
        assert!(editor.ask_at("hover", "a.frag", "gain")["contents"].is_object());
    }
    assert_eq!(editor.quit(), Some(0));
}

#[test]
fn saving_a_header_builds_its_includers_with_progress() {
    let files = [
        ("lanescope.toml", "build.on-save = true"),
        ("a.frag", FRAGMENT),
        ("b.frag", FRAGMENT),
        ("lib/light.glsl", HEADER),
    ];
    let mut editor = Editor::start(
        Sandbox::with(&files),
        json!({ "capabilities": { "window": { "workDoneProgress": true } } }),
    );
    editor.open("lib/light.glsl");
    editor.save("lib/light.glsl");
    assert_eq!(editor.wait_for("lanescope/built", |_| true)["outputs"].as_array().unwrap().len(), 2);
    for kind in ["begin", "end"] {
        editor.wait_for("$/progress", |progress| progress["value"]["kind"] == kind);
    }
}

#[test]
fn completion_outlives_the_keystrokes_that_overtake_it() {
    let helpers: String = (0..500).map(|n| format!("float helper{n}() {{ return {n}.0; }}\n")).collect();
    let mut editor = Editor::with(&[("a.frag", &format!("#version 450\n{helpers}void main() {{ gl_F }}"))]);
    editor.open("a.frag");
    let (uri, position) = (editor.uri("a.frag"), editor.position("a.frag", "gl_F|"));
    editor.send("textDocument/completion", json!({ "textDocument": { "uri": uri }, "position": position }));
    editor.replace("a.frag", "gl_F", "gl_Fr");
    editor.replace("a.frag", "gl_Fr", "gl_Fra");
    assert!(editor.response().unwrap()["items"].to_string().contains("gl_FragCoord"));
}

#[test]
fn formatting_keeps_to_its_range_and_to_glsl() {
    let text = "int  a;\nint  b={{ n }};\nint  c;\nint  d;\n";
    let mut editor = Editor::with(&[("a.frag", text)]);
    editor.open("a.frag");
    let range =
        json!({ "start": editor.position("a.frag", "int  b"), "end": editor.position("a.frag", "c;|") });
    let parameters = json!({ "range": range, "options": { "tabSize": 4, "insertSpaces": true } });
    let edits = editor.ask("textDocument/rangeFormatting", "a.frag", parameters).unwrap();
    assert_eq!(edited(text, &edits), text.replace("  c", " c"));
}

#[test]
fn a_shared_suffix_is_served_once_its_text_is_glsl() {
    let mut editor = Editor::with(&[("a.fs", "let  twice x = x * 2\n")]);
    editor.open("a.fs");
    let options = json!({ "options": { "tabSize": 4, "insertSpaces": true } });
    assert_eq!(editor.diagnostics("a.fs"), [] as [Value; 0]);
    assert_eq!(editor.ask("textDocument/formatting", "a.fs", options), Ok(Value::Null));
    editor.replace("a.fs", "let", "#version 330\nlet");
    assert!(!editor.diagnostics("a.fs").is_empty());
}

#[test]
fn workspace_symbols_leave_out_other_languages() {
    let mut editor = Editor::with(&[
        ("a.frag", "#include \"k.h\""),
        ("k.h", "#define SIZE_K 1"),
        ("spare.h", "vec2 size_spare;"),
        ("engine.h", "int size_engine;"),
        ("Game.cs", "using System;\nint size_game;"),
    ]);
    let found = editor.request("workspace/symbol", json!({ "query": "size" })).unwrap();
    let names: Vec<_> = found.as_array().unwrap().iter().map(|symbol| &symbol["name"]).collect();
    assert_eq!(names, ["SIZE_K", "size_spare"]);
}
