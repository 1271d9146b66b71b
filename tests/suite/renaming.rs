//! A rename changes all that it has to and nothing else, or it is refused.

use std::collections::BTreeMap;

use lanescope_testing::Sandbox;
use lanescope_testing::editor::{Editor, edited};
use serde_json::{Value, json};

const HEADER: &str = "\
float shade(float amount) { return amount; }
#define TWICE(x) shade(shade(x))
#define JOIN(a, b) a##b
";
const SHADER: &str = "\
#version 450
#include \"lib/light.h\"
layout(location = 0) in float level;
layout(location = 0) out float colour;
float gain = 2.0;
void main() {
    float local = shade(level);
    colour = TWICE(local) * gain;
}
";
const OTHER: &str =
    "#version 450\n#include \"../lib/light.h\"\nvoid main() { gl_Position = vec4(shade(1.0)); }\n";

/// With the first file open.
fn opened(files: &[(&str, &str)]) -> Editor {
    let capabilities = json!({ "workspace": { "workspaceEdit": { "documentChanges": true } } });
    let mut editor = Editor::start(Sandbox::with(files), json!({ "capabilities": capabilities }));
    editor.open(files[0].0);
    editor
}

fn with_header(more: &[(&str, &str)]) -> Editor {
    opened(&[&[("a.frag", SHADER), ("lib/light.h", HEADER)], more].concat())
}

fn ask(editor: &mut Editor, file: &str, needle: &str, name: &str) -> Result<Vec<Value>, String> {
    let position = editor.position(file, needle);
    let edit = editor.ask("textDocument/rename", file, json!({ "position": position, "newName": name }))?;
    Ok(edit["documentChanges"].as_array().unwrap().clone())
}

/// The text of each file that a rename to `fresh` changes, as on disk but for that.
fn renamed(editor: &mut Editor, file: &str, needle: &str) -> Result<BTreeMap<String, String>, String> {
    let root = format!("{}/", editor.uri("").as_str().unwrap());
    let changes = ask(editor, file, needle, "fresh")?;
    let apply = |change: &Value| {
        let name = change["textDocument"]["uri"].as_str().unwrap().strip_prefix(&root).unwrap();
        (name.to_owned(), edited(&String::from_utf8(editor.sandbox.read(name)).unwrap(), &change["edits"]))
    };
    Ok(changes.iter().map(apply).collect())
}

/// Renames the `needle` of the first file. In the texts, `$` stands before each name that has to change.
#[track_caller]
fn renames(needle: &str, files: &[(&str, &str)]) {
    let texts: Vec<_> = files.iter().map(|(_, text)| text.replace('$', "")).collect();
    let plain: Vec<_> = files.iter().zip(&texts).map(|((name, _), text)| (*name, text.as_str())).collect();
    let marked = files.iter().filter(|(_, text)| text.contains('$'));
    let wanted = marked.map(|(name, text)| (name.to_string(), text.replace(&format!("${needle}"), "fresh")));
    assert_eq!(renamed(&mut opened(&plain), files[0].0, needle), Ok(wanted.collect()));
}

#[track_caller]
fn refuses(needle: &str, files: &[(&str, &str)], reason: &str) {
    let refusal = renamed(&mut opened(files), files[0].0, needle).unwrap_err();
    assert!(refusal.contains(reason), "{refusal}");
}

#[test]
fn it_reaches_macros_and_shaders_that_are_not_open() {
    let stranger = "#version 450\nfloat shade() { return 1.0; }\n";
    let mut editor =
        with_header(&[("far/b.vert", OTHER), ("far/stageless.glsl", OTHER), ("c.vert", stranger)]);
    let texts = renamed(&mut editor, "a.frag", "shade").unwrap();
    assert_eq!(Vec::from_iter(texts.keys()), ["a.frag", "far/b.vert", "far/stageless.glsl", "lib/light.h"]);
    assert!(texts.values().all(|text| !text.contains("shade")));
}

#[test]
fn one_that_would_change_the_meaning_is_refused() {
    let mut editor = with_header(&[]);
    for (needle, name, reason) in [
        ("local =", "gain", "would collide"),
        ("gain =", "level", "already declared"),
        ("gain =", "float", "cause an error"),
        ("gain =", "2x", "is not a name"),
        ("main", "start", "entry point"),
    ] {
        let refusal = ask(&mut editor, "a.frag", needle, name).unwrap_err();
        assert!(refusal.contains(reason), "{needle} to {name}: {refusal}");
    }
    editor.replace("a.frag", "* gain", "* JOIN(ga, in)");
    assert!(ask(&mut editor, "a.frag", "gain =", "scale").unwrap_err().contains("pastes"));
}

#[test]
fn it_reads_closed_files_again_and_gives_the_versions_of_open_ones() {
    let mut editor = with_header(&[]);
    editor.replace("a.frag", "2.0", "3.0");
    editor.diagnostics("a.frag");
    let pulled = format!("// Pulled.\n{HEADER}");
    editor.sandbox.write("lib/light.h", &pulled);
    editor.sandbox.write("far/b.vert", OTHER);
    let changes = ask(&mut editor, "a.frag", "shade", "fresh").unwrap();
    let versions: Value = changes.iter().map(|change| change["textDocument"]["version"].clone()).collect();
    assert_eq!(versions, json!([2, null, null]));
    assert_eq!(edited(&pulled, &changes[2]["edits"]), pulled.replace("shade", "fresh"));
}

#[test]
fn a_closed_file_that_is_not_utf8_is_refused() {
    let mut editor = with_header(&[]);
    editor.sandbox.write("lib/light.h", [b"/* 20\xb0 */ ", HEADER.as_bytes()].concat());
    assert!(ask(&mut editor, "a.frag", "shade", "fresh").unwrap_err().contains("light.h is not UTF-8"));
    assert!(ask(&mut editor, "a.frag", "gain", "fresh").is_ok());
}

#[test]
fn a_copy_under_another_scheme_is_not_taken_for_the_file() {
    let mut editor = with_header(&[]);
    for (name, text) in [("a.frag", SHADER), ("lib/light.h", HEADER)] {
        let uri = editor.uri(name).as_str().unwrap().replace("file://", "git:") + "?HEAD";
        let copy = json!({ "uri": uri, "languageId": "glsl", "version": 7, "text": format!("\n\n{text}") });
        editor.notify("textDocument/didOpen", json!({ "textDocument": copy }));
    }
    let wanted = [("a.frag", SHADER), ("lib/light.h", HEADER)]
        .map(|(name, it)| (name.into(), it.replace("shade", "fresh")));
    assert_eq!(renamed(&mut editor, "a.frag", "shade"), Ok(wanted.into()));
}

#[test]
fn half_a_surrogate_pair_keeps_its_column_and_a_lost_change_refuses_all_edits() {
    let mut editor = opened(&[("a.frag", "/*😀*/ int n;")]);
    let change = |editor: &mut Editor, [start, end]: [u32; 2], text: &[u8]| {
        let range =
            json!({ "start": { "line": 0, "character": start }, "end": { "line": 0, "character": end } });
        let document = json!({ "uri": editor.uri("a.frag"), "version": 2 });
        let params = json!({ "textDocument": document, "contentChanges": [{ "range": range, "text": "@" }] });
        let message =
            json!({ "jsonrpc": "2.0", "method": "textDocument/didChange", "params": params }).to_string();
        let (before, after) = message.split_once('@').unwrap();
        editor.send_raw(&[before.as_bytes(), text, after.as_bytes()].concat());
    };
    change(&mut editor, [3, 4], br"\ud83d\\ud83d");
    let at_name = json!({ "position": { "line": 0, "character": 17 }, "newName": "m" });
    let edit = editor.ask("textDocument/rename", "a.frag", at_name.clone()).unwrap();
    assert_eq!(edit["documentChanges"][0]["edits"][0]["range"]["start"], at_name["position"]);

    change(&mut editor, [2, 2], b"\xff");
    let options = json!({ "options": { "tabSize": 4, "insertSpaces": true } });
    for (method, parameters) in [("rename", at_name), ("formatting", options)] {
        let refusal = editor.ask(&format!("textDocument/{method}"), "a.frag", parameters).unwrap_err();
        assert!(refusal.contains("is not known"), "{refusal}");
    }
    editor.open("a.frag");
    assert!(ask(&mut editor, "a.frag", "n;", "m").is_ok());
}

#[test]
#[cfg(unix)]
fn it_reaches_shaders_through_links_and_edits_each_file_once() {
    let by_file = OTHER.replace("../lib/light.h", "alias.h");
    let by_folder = OTHER.replace("../lib", "shared");
    let mut editor = with_header(&[("x/b.vert", &by_file), ("y/c.vert", &by_folder)]);
    editor.sandbox.link("x/alias.h", "../lib/light.h");
    editor.sandbox.link("y/shared", "../lib");
    editor.sandbox.link("y/loop", "..");
    editor.open("x/b.vert");
    for file in ["a.frag", "x/b.vert"] {
        let texts = renamed(&mut editor, file, "shade").unwrap();
        assert_eq!(Vec::from_iter(texts.keys()), ["a.frag", "lib/light.h", "x/b.vert", "y/c.vert"]);
    }
    editor.open("lib/light.h");
    editor.open("y/shared/light.h");
    editor.replace("y/shared/light.h", "shade", " shade");
    assert!(ask(&mut editor, "a.frag", "shade", "fresh").unwrap_err().contains("open under two names"));
}

#[test]
fn it_reaches_the_other_stages_of_an_opengl_program() {
    let stages = |name: &str, vertex: &str, fragment: &str| {
        let text = |code: &str| format!("#version 330\n{code}\nvoid main() {{}}\n");
        let (vertex, fragment) = (text(vertex), text(fragment));
        let (own_vertex, own_fragment) = (vertex.replace('$', ""), fragment.replace('$', ""));
        let strangers = [("sea.vert", own_vertex.as_str()), ("sea.frag", &own_fragment)];
        renames(
            name,
            &[&[("sky.vs", vertex.as_str()), ("sky_frag.glsl", &fragment)][..], &strangers].concat(),
        );
    };
    stages("uv", "out vec2 $uv;", "in vec2 $uv;");
    stages("uv", "out vec2 $uv;", "out vec4 c;\n#ifdef MAPPED\nin vec2 $uv;\n#endif");
    stages("clock", "uniform float $clock;", "uniform float $clock;");
    stages("Data", "out $Data { vec2 uv; } o;", "in $Data { vec2 uv; } i;");
    stages("uv", "out Data { vec2 $uv; } o;", "in Data { vec2 $uv; }; vec2 f() { return $uv; }");
    stages("data", "out Data { vec2 uv; } $data;", "in Data { vec2 uv; } data;");
    stages("glow", "struct S { float $glow; }; uniform S s;", "struct S { float $glow; }; uniform S s;");
    stages(
        "Lamp",
        "struct $Lamp { float a; }; uniform $Lamp s;",
        "struct $Lamp { float a; }; uniform $Lamp s;",
    );
    stages("tint", "in vec4 $tint;", "out vec4 tint;");
}

#[test]
fn a_stage_with_no_partner_goes_with_the_only_one_that_fits() {
    let (vertex, fragment) = ("#version 330\nout vec2 $uv;", "#version 330\nin vec2 $uv;");
    renames("uv", &[("quad.vert", vertex), ("fx/blur.frag", fragment), ("fx/glow.frag", fragment)]);
    let (vertex, fragment) = (vertex.replace('$', ""), fragment.replace('$', ""));
    let files =
        [("a.vert", vertex.as_str()), ("a.frag", &fragment), ("b.vert", &vertex), ("b.frag", &fragment)];
    refuses("uv", &[&files[..], &[("c.frag", &fragment)]].concat(), "c.frag:2");
}

#[test]
fn a_stage_may_be_known_only_by_a_word_in_its_name() {
    renames(
        "uv",
        &[("sky_vert.glsl", "#version 330\nout vec2 $uv;"), ("sky_frag.glsl", "#version 330\nin vec2 $uv;")],
    );
}

#[test]
fn a_function_that_another_shader_may_define_is_refused() {
    let files = [
        ("a.frag", "#version 330\nint fog();\nvoid main() {}"),
        ("b.frag", "#version 330\nint fog() { return 1; }"),
    ];
    refuses("fog", &files, "b.frag:2");
}

#[test]
fn stages_of_vulkan_keep_their_own_names() {
    let [vertex, fragment] =
        ["out vec2 $uv", "in vec2 uv"].map(|it| format!("#version 450\nlayout(location = 0) {it};"));
    renames("uv", &[("a.vert", &vertex), ("a.frag", &fragment)]);
}

#[test]
fn it_reaches_code_that_is_switched_off() {
    let main = "#version 450\nfloat $boost(float x) { return x; }\n#define SPARE $boost(2.0)\n\
        #ifdef EXTRA\n#include \"extra.h\"\n#endif\nvoid main() {\n#if FANCY\n$boost(0.5);\n#endif\n}";
    renames("boost", &[("a.frag", main), ("extra.h", "float f() { return $boost(1.0); }")]);
    let twice = "#version 450\n#ifndef FAST\nfloat $fog() { return 1.0; }\n#else\nfloat $fog() { return 0.0; }\n#endif";
    renames("fog", &[("a.frag", twice)]);
    let local = "#version 450\nvoid f() { int $sum;\n#if A\n$sum++;\n#endif\n}\nvoid g() { int sum;\n#if A\nsum++;\n#endif\n}";
    renames("sum", &[("a.frag", local)]);
    let member =
        "#version 450\nstruct S { int $offset; } s;\n#if A\nlayout(offset = 0) int n = s.$offset;\n#endif";
    renames("offset", &[("a.frag", member)]);
    let for_cpp = "struct S { int $size; };\n#ifdef __cplusplus\nint f(S* s) { return s->$size; }\n#endif";
    renames("size", &[("a.glsl", for_cpp)]);
    let sometimes = "#version 450\n#ifdef LIT\n#include \"k.h\"\nint n = $K;\n#endif";
    renames("K", &[("k.h", "const int $K = 1;"), ("a.frag", "#include \"k.h\""), ("b.frag", sometimes)]);
}

#[test]
fn switched_off_code_that_is_in_doubt_is_named() {
    let with = |declarations: &str, off: &str| {
        format!("#version 450\n{declarations}\nvoid main() {{\n#if A\n{off}\n#endif\n}}")
    };
    for (needle, declarations, off) in [
        ("fog", "float fog(float x); float fog(vec2 x);", "fog(v);"),
        ("fog", "float fog;", "float fog = 1.0;"),
        ("rgb", "struct S { int rgb; };", "v.rgb;"),
        ("fog", "float fog;", "float fresh = 1.0;"),
    ] {
        refuses(needle, &[("a.frag", &with(declarations, off))], "a.frag:5");
    }
    let hidden = "void f() { int t;\n#if A\nt++;\n#endif\n}\n#if A\nint t;\n#endif";
    refuses("int |t", &[("a.frag", hidden)], "a.frag:3");
    let lost = "#version 450\n#include <elsewhere/light.h>\nvoid main() { shade(1.0); }";
    refuses("shade", &[("a.frag", SHADER), ("lib/light.h", HEADER), ("b.frag", lost)], "b.frag:3");
}
