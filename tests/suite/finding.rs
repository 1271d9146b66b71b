//! The language server's help where the compiler does not look, and for clients that can do little.

use lanescope_testing::Sandbox;
use lanescope_testing::editor::Editor;
use serde_json::{Value, json};

const BRANCHES: &str = "\
#version 450
struct Surface { vec3 albedo; };
layout(location = 0) out vec4 colour;
float boost(float x) { return 2.0 * x; }
void main() {
    Surface s = Surface(vec3(1.0));
#if QUALITY == 0
    colour = vec4(boost(1.0));
#elif QUALITY == 1
    float extra = boost(2.0);
  #ifdef FANCY
    colour = vec4(s.albedo, extra + boost(0.5));
  #endif
#else
    float boost = 3.0;
    colour = vec4(boost);
#endif
}
";

fn opened(name: &str, text: &str) -> Editor {
    let mut editor = Editor::with(&[(name, text)]);
    editor.open(name);
    editor
}

fn lines(places: &Value) -> Vec<u64> {
    places.as_array().unwrap().iter().map(|it| it["range"]["start"]["line"].as_u64().unwrap()).collect()
}

#[test]
fn an_inactive_branch_has_the_same_help_as_an_active_one() {
    let mut editor = opened("a.frag", BRANCHES);
    assert_eq!(editor.diagnostics("a.frag"), [] as [Value; 0]);
    let mut at = |method: &str, needle: &str| editor.ask_at(method, "a.frag", needle);
    assert_eq!(at("definition", "extra + ")["range"]["start"]["line"], 9);
    assert_eq!(at("definition", "boost);")["range"]["start"]["line"], 14);
    assert!(at("hover", "boost(0.5").to_string().contains("float boost(float x)"));
    assert_eq!(at("signatureHelp", "0.5)")["signatures"][0]["label"], "float boost(float x)");
    assert_eq!(at("completion", "albedo, ")["items"][0]["label"], "albedo");
    for needle in ["boost(float", "boost(0.5"] {
        let position = editor.position("a.frag", needle);
        let parameters = json!({ "position": position, "context": { "includeDeclaration": false } });
        assert_eq!(lines(&editor.ask("textDocument/references", "a.frag", parameters).unwrap()), [7, 9, 11]);
    }
}

#[test]
fn a_client_that_declares_nothing_gets_plain_text_and_flat_symbols() {
    let text = "#version 450\nstruct S { int a; };\n// A *gain*.\nfloat f(float x) { return fract(x); }\n";
    let mut editor = Editor::start(Sandbox::with(&[("a.frag", text)]), json!({ "capabilities": {} }));
    editor.open("a.frag");
    let hover = editor.ask_at("hover", "a.frag", "f(float")["contents"].take();
    assert_eq!(hover["kind"], "plaintext");
    assert!(hover["value"].as_str().unwrap().starts_with("float f(float x)\n\nA *gain*.\n"), "{hover}");
    let help = editor.ask_at("signatureHelp", "a.frag", "x); }")["signatures"][0].take();
    assert_eq!(help["documentation"], "x - floor(x).");
    assert_eq!(help["parameters"][0]["label"], "float x");
    let symbols = editor.ask("textDocument/documentSymbol", "a.frag", json!({})).unwrap();
    assert_eq!((&symbols[1]["name"], &symbols[1]["containerName"]), (&json!("a"), &json!("S")));
}

#[test]
fn a_generated_declaration_is_in_a_file_that_opens() {
    let mut editor = Editor::with(&[
        ("toy.glsl", "void mainImage(out vec4 c, in vec2 p) { c = vec4(iTime); }\n"),
        ("lanescope.toml", "target-env = 'vulkan1.3'\n"),
    ]);
    editor.open("toy.glsl");
    let place = editor.ask_at("definition", "toy.glsl", "iTime");
    let uri = lsp_types::Url::parse(place["uri"].as_str().unwrap()).unwrap();
    let text = std::fs::read_to_string(uri.to_file_path().unwrap()).unwrap();
    let line = place["range"]["start"]["line"].as_u64().unwrap();
    assert_eq!(text.lines().nth(line as usize), Some("uniform float iTime;"));
    assert_eq!(editor.ask("lanescope/runnables", "toy.glsl", json!({})).unwrap()[0]["name"], "mainImage");
}

#[test]
fn a_project_is_searched_whole_for_the_shader_of_a_header() {
    let names: Vec<_> = (0..2001).map(|number| format!("lib/{number}.frag")).collect();
    let mut files: Vec<_> = names.iter().map(|name| (name.as_str(), "")).collect();
    files.extend([
        ("lanescope.toml", ""),
        ("lib/gain.h", "float gain() { return GAIN; }\n"),
        ("far/a.frag", "#version 450\n#define GAIN 2.0\n#include \"../lib/gain.h\"\n"),
    ]);
    let mut editor = Editor::with(&files);
    editor.open("lib/gain.h");
    assert_eq!(editor.diagnostics("lib/gain.h"), [] as [Value; 0]);
}

#[test]
fn every_kind_of_shader_is_watched() {
    let capabilities = json!({ "workspace": { "didChangeWatchedFiles": { "dynamicRegistration": true } } });
    let mut editor = Editor::start(Sandbox::with(&[]), json!({ "capabilities": capabilities }));
    let registration = editor.wait_for("client/registerCapability", |_| true)["registrations"][0].take();
    let pattern = registration["registerOptions"]["watchers"][0]["globPattern"].as_str().unwrap();
    let watched: Vec<_> = pattern.split(['{', ',', '}']).collect();
    for suffix in ["rgen", "rchit", "rmiss", "vsh", "fsh", "spvasm", "spv", "h", "toml"] {
        assert!(watched.contains(&suffix), "{suffix} is not in {pattern}");
    }
}
