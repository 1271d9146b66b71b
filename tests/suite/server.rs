//! The language server's diagnostics, views and builds on save.

use lanescope_testing::Sandbox;
use lanescope_testing::editor::Editor;
use serde_json::{Value, json};

const SHADER: &str = "\
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#include \"gain.glsl\"
layout(local_size_x = 32) in;
layout(binding = 0) buffer Data { float values[]; };
float scale(float x) {
    return x * 2.5;
}
float shift(float x) {
    return x + GAIN;
}
void main() {
    values[0] = subgroupAdd(shift(scale(values[gl_LocalInvocationIndex])));
}
";

fn opened(more: &[(&str, &str)]) -> Editor {
    let mut editor =
        Editor::with(&[&[("a.comp", SHADER), ("gain.glsl", "const float GAIN = 7.0;\n")], more].concat());
    editor.open("a.comp");
    assert_eq!(editor.diagnostics("a.comp"), [] as [Value; 0]);
    editor
}

fn view(editor: &mut Editor, parameters: Value) -> (String, Value) {
    let result = editor.ask("lanescope/view", "a.comp", parameters).unwrap();
    (result["text"].as_str().unwrap().to_owned(), result)
}

#[test]
fn diagnostics_follow_edits_in_utf16_positions() {
    let mut editor = opened(&[]);
    editor.replace("a.comp", "x * 2.5", "/* 😀 */ y * 2.5");
    assert_eq!(editor.diagnostics("a.comp")[0]["range"]["start"], editor.position("a.comp", "y * 2.5"));
    editor.replace("a.comp", "y * 2.5", "x * 2.5");
    assert!(editor.diagnostics("a.comp").is_empty());
    assert_eq!(editor.quit(), Some(0));
}

#[test]
fn every_view_is_what_the_command_line_shows() {
    let mut editor = opened(&[]);
    for name in ["ir", "subgroups", "code", "info", "preprocessed"] {
        let shown = editor.sandbox.run(&format!("show {name} a.comp --profile nvk")).success();
        assert_eq!(view(&mut editor, json!({ "view": name, "profile": "nvk" })).0, shown);
    }
    assert!(
        editor.ask("lanescope/view", "a.comp", json!({ "view": "nothing" })).unwrap_err().contains("`ir`")
    );
}

#[test]
fn a_position_picks_the_function_and_lines_lead_back() {
    let mut editor = opened(&[]);
    let position = editor.position("a.comp", "x * 2.5");
    let (text, result) = view(&mut editor, json!({ "view": "ir", "position": position }));
    let product = text.lines().position(|line| line.contains("fmul")).unwrap();
    let tie = result["lines"].as_array().unwrap().iter().find(|tie| tie["line"] == product).unwrap();
    assert_eq!((&result["function"], &tie["location"]["range"]["start"]), (&json!("scale"), &position));
}

#[test]
fn half_typed_code_leaves_other_functions_alone() {
    let mut editor = opened(&[]);
    let of = |function| json!({ "view": "ir", "function": function });
    let (good, _) = view(&mut editor, of("scale"));
    editor.replace("a.comp", "return x * 2.5;", "if (x > { return x *");
    editor.replace("a.comp", "x + GAIN", "x - GAIN");
    let (text, result) = view(&mut editor, of("shift"));
    assert!(result["stale"] == false && (text.contains("fsub") || text.contains("-7")), "{text}");
    let (text, result) = view(&mut editor, of("scale"));
    assert_eq!((text, &result["stale"]), (good, &json!(true)));
}

#[test]
fn an_unsaved_header_reaches_its_includer() {
    let mut editor = opened(&[]);
    editor.open("gain.glsl");
    editor.replace("gain.glsl", "7.0", "9.0");
    assert!(view(&mut editor, json!({ "view": "ir", "function": "shift" })).0.contains("9.0"));
}

#[test]
fn hovers_explain_the_entry_point_and_a_subgroup_call() {
    let mut editor = opened(&[]);
    let mut hover =
        |needle| editor.ask_at("hover", "a.comp", needle)["contents"]["value"].as_str().unwrap().to_owned();
    assert!(hover("main").contains("Data"));
    assert!(hover("subgroupAdd").contains("portable"));
}

#[test]
fn a_code_lens_opens_a_view_with_no_plug_in() {
    let sandbox = Sandbox::with(&[("a.comp", SHADER), ("gain.glsl", "const float GAIN = 7.0;\n")]);
    let mut editor = Editor::start(
        sandbox,
        json!({ "capabilities": { "window": { "showDocument": { "support": true } } } }),
    );
    editor.open("a.comp");
    let lens = editor.ask("textDocument/codeLens", "a.comp", json!({})).unwrap()[0]["command"].take();
    editor.request("workspace/executeCommand", lens).unwrap();
    let uri: lsp_types::Url =
        serde_json::from_value(editor.wait_for("window/showDocument", |_| true)["uri"].take()).unwrap();
    assert!(std::fs::read_to_string(uri.to_file_path().unwrap()).unwrap().contains("fn scale("));
}

#[test]
fn saving_builds_what_the_command_line_would() {
    let mut editor = opened(&[("lanescope.toml", "[build]\non-save = true\nout-dir = 'out'\n")]);
    editor.save("a.comp");
    let built = editor.wait_for("lanescope/built", |_| true);
    assert_eq!((&built["ok"], &built["outputs"]), (&json!(true), &json!([editor.uri("out/a.comp.spv")])));
    editor.sandbox.run("build a.comp -o direct.spv").success();
    assert_eq!(editor.sandbox.read("out/a.comp.spv"), editor.sandbox.read("direct.spv"));

    editor.replace("a.comp", "2.5", "oops");
    editor.save("a.comp");
    assert_eq!(editor.wait_for("lanescope/built", |_| true)["ok"], false);
    assert_eq!(editor.sandbox.read("out/a.comp.spv"), editor.sandbox.read("direct.spv"));
}

#[test]
fn the_log_reaches_the_editor_at_the_level_that_it_asks_for() {
    let mut editor = opened(&[]);
    let wait_for_entry = |editor: &mut Editor, text: &str| {
        editor.wait_for("window/logMessage", |entry| entry["message"].as_str().unwrap().contains(text))
    };
    assert_eq!(wait_for_entry(&mut editor, "has started")["type"], 3);
    editor.ask_at("definition", "a.comp", "GAIN");
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": { "logLevel": "debug" } }));
    editor.ask_at("hover", "a.comp", "GAIN");
    editor.ask_at("hover", "a.comp", "main");
    let first = wait_for_entry(&mut editor, "received textDocument/");
    assert!(first["type"] == 4 && first["message"].as_str().unwrap().ends_with("hover"), "{first}");
    wait_for_entry(&mut editor, "passes{");
}

#[test]
fn opening_a_document_brings_in_what_changed_on_disk() {
    let mut editor = opened(&[("b.comp", SHADER)]);
    editor.sandbox.write("gain.glsl", "const float LOSS = 7.0;\n");
    editor.open("b.comp");
    assert_eq!(editor.diagnostics("b.comp").len(), 1);
    assert_eq!(editor.diagnostics("a.comp").len(), 1);
}

#[test]
#[cfg(unix)]
fn through_a_link_it_finds_the_project_of_the_command_line_and_answers_in_the_clients_spelling() {
    let sandbox = Sandbox::with(&[
        ("real/lanescope.toml", "include = ['lib']\n[build]\non-save = true"),
        ("real/lib/gain.glsl", "const float GAIN = 7.0;\n"),
        ("real/src/a.comp", SHADER),
        ("real/src/b.comp", &SHADER.replace("gain.glsl", "near.glsl")),
        ("real/src/near.glsl", "const float GAIN = 7.0;\n"),
    ]);
    sandbox.link("link", "real/src");
    assert_eq!(sandbox.run("check link/a.comp").err, "");
    let workspace = lsp_types::Url::from_file_path(sandbox.path("link")).unwrap();
    let mut editor = Editor::start(sandbox, json!({ "rootUri": workspace }));
    for (shader, header) in [("link/a.comp", "real/lib/gain.glsl"), ("link/b.comp", "link/near.glsl")] {
        editor.open(shader);
        assert_eq!(editor.diagnostics(shader), [] as [Value; 0]);
        assert_eq!(editor.ask_at("definition", shader, "GAIN")["uri"], editor.uri(header));
    }
    editor.save("link/a.comp");
    let built = editor.wait_for("lanescope/built", |_| true);
    assert_eq!(built["outputs"], json!([editor.uri("real/build/src/a.comp.spv")]));
}
