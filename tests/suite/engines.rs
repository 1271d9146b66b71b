//! Engines' dialects of GLSL. Each shader here is clean as it stands, however it was saved, and `wrong` in place
//! of `0.5` is found on its own line.

use lanescope_testing::Sandbox;
use lanescope_testing::editor::Editor;
use serde_json::{Value, json};

const RETROARCH: &str = r#"#version 450
#pragma name Dim
#pragma parameter GAIN "The picture's gain, in %" 1.0 0.0 2.0 0.1
layout(push_constant) uniform Push { mat4 MVP; float GAIN; } push;
#pragma stage vertex
layout(location = 0) in vec4 Position;
void main() { gl_Position = push.MVP * Position; }
#pragma stage fragment
layout(location = 0) out vec4 FragColor;
void main() { FragColor = vec4(push.GAIN * 0.5); }
"#;

const GODOT: &str = r##"#[versions]
plain = "";
doubled = "#define DOUBLED";

#[compute]
#version 450
#VERSION_DEFINES
layout(set = 0, binding = 0) buffer Data { float value; };
void main() {
#ifdef DOUBLED
    value /= 0.5;
#endif
}
"##;

const MPV: &str = "Any text may come before the first pass.
//!PARAM strength
//!TYPE float
1.0

//!HOOK LUMA
//!BIND HOOKED
//!SAVE SOFT
vec4 hook() { return HOOKED_texOff(1); }

//!HOOK LUMA
//!BIND SOFT
//!BIND NOISE
vec4 hook() { return SOFT_tex(SOFT_pos) * strength * 0.5 + texture(NOISE, vec2(random)); }

//!TEXTURE NOISE
//!SIZE 1 1
//!FORMAT r8
7f
";

const ISF: &str = r#"/*{
  "INPUTS": [{ "NAME": "inputImage", "TYPE": "image" }, { "NAME": "tint", "TYPE": "color" }]
}*/
void main() { gl_FragColor = IMG_THIS_PIXEL(inputImage) * tint * sin(0.5 * TIME); }
"#;

const IRIS: &str = r#"#version 120
#include "/lib/fog.glsl"
/* DRAWBUFFERS:0 */
void main() {
#if MC_VERSION >= 11700 && defined IS_IRIS
    gl_FragData[0] = vec4(fog(0.5));
#endif
}
"#;

const THREE: &str = "import { ShaderMaterial } from 'three'
export const material = new ShaderMaterial({
  defines: { STEPS: 4 },
  vertexShader: `
    varying vec2 at;
    void main() { at = uv; gl_Position = projectionMatrix * modelViewMatrix * vec4(position, ${size}.0); }`,
  fragmentShader: /* glsl */ `
    #include <common>
    varying vec2 at;
    void main() {
    #if STEPS > 1
      gl_FragColor = vec4(luminance(vec3(at, 1.0)));
    #endif
      gl_FragColor = vec4(PI * 0.5);
    }`,
})
";

const PAGE: &str = r#"<!-- <script type="x-shader/x-vertex">not a shader</script> -->
<script id="vs" type="x-shader/x-vertex">
attribute vec4 place;
uniform mat4 world;
void main() {
    gl_Position = vec4(mat3(world) * place.xyz, $(depth)s);
    gl_PointSize = 0.5;
}
</script>
"#;

const OWN: &str = "@blend add
@vs
void main() { gl_Position = engine_origin; }
@fs
out vec4 colour;
void main() { colour = engine_origin * 0.5; }
";

const PROJECT: &str = r#"[dialects.ours]
files = "*.shader"
version = "330"
target-env = "opengl"
preamble = "engine.h"
sections = { "@vs" = "vert", "@fs" = "frag" }
ignore = ["@blend"]
"#;

const SHADERS: [(&str, &str); 8] = [
    ("dim.slang", RETROARCH),
    ("sum.glsl", GODOT),
    ("soft.glsl", MPV),
    ("tint.FS", ISF),
    ("shaders/world0/final.fsh", IRIS),
    ("web/material.ts", THREE),
    ("page.html", PAGE),
    ("own/glow.shader", OWN),
];

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("shaders/lib/fog.glsl", "float fog(float depth) { return exp(-depth); }\n"),
        (
            "web/node_modules/three/src/renderers/shaders/ShaderChunk/common.glsl.js",
            "export default /* glsl */`\n#define PI 3.14\n`;\n",
        ),
        ("own/lanescope.toml", PROJECT),
        ("own/engine.h", "uniform vec4 engine_origin;\n"),
    ]);
    SHADERS.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

#[test]
fn each_dialect_is_clean_however_it_was_saved() {
    let sandbox = sandbox();
    for (name, text) in SHADERS {
        for saved in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            sandbox.write(name, saved);
            let outcome = sandbox.run(&format!("check {name}"));
            assert_eq!((outcome.code, &outcome.err[..]), (Some(0), ""), "{name}");
        }
    }
}

#[test]
fn an_error_is_found_on_its_line() {
    let sandbox = sandbox();
    for (name, text) in SHADERS {
        sandbox.write(name, text.replace("0.5", "wrong"));
        let line = text.lines().position(|line| line.contains("0.5")).unwrap() + 1;
        let found = sandbox.run(&format!("check {name} --message-format short")).failure(1);
        assert!(found.starts_with(&format!("{name}:{line}:")) && found.contains("`wrong`"), "{found}");
        assert_eq!(found.lines().count(), 1, "{found}");
    }
    let of_folder = sandbox.run("check . --message-format short").failure(1);
    assert_eq!(of_folder.lines().count(), SHADERS.len(), "{of_folder}");
}

#[test]
fn each_shader_of_a_file_is_a_variant() {
    let sandbox = sandbox();
    sandbox.run("build dim.slang sum.glsl soft.glsl -o out/").success();
    let built = sandbox.path("out").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut built: Vec<_> = built.map(|name| name.into_string().unwrap()).collect();
    built.sort();
    expect_test::expect!["dim.slang.frag.spv dim.slang.vert.spv soft.glsl.pass1.spv soft.glsl.pass2.spv sum.glsl.doubled.spv sum.glsl.plain.spv"].assert_eq(&built.join(" "));
    let info = sandbox.run("show info web/material.ts --variant fragmentShader").success();
    assert!(info.contains("frag"), "{info}");
}

#[test]
fn a_project_can_choose_a_dialect_or_none() {
    let sandbox = sandbox();
    sandbox.write("lanescope.toml", "[[shader]]\nfiles = \"*.FS\"\ndialect = \"none\"\n");
    assert!(sandbox.run("check tint.FS").failure(1).contains("`IMG_THIS_PIXEL`"));
    sandbox.write("lanescope.toml", "[[shader]]\nfiles = \"*.FS\"\ndialect = \"isff\"\n");
    assert!(sandbox.run("check tint.FS").err.contains("`isf`"));
}

#[test]
fn a_folder_of_headers_is_checked_with_no_word_of_versions() {
    let sandbox = Sandbox::with(&[
        ("lib/a.glsl", "#include \"b.glsl\"\nfloat twice(float x) { return once(x) * 2.0; }\n"),
        ("lib/b.glsl", "float once(float x) { return x; }\n"),
    ]);
    assert_eq!(sandbox.run("check lib").err, "");
    sandbox.write("lib/c.glsl", "float thrice(float x) { return y; }\n");
    assert!(sandbox.run("check lib --message-format short").failure(1).starts_with("lib/c.glsl:1:32: error"));
}

#[test]
fn the_editor_serves_each_section_as_its_own_shader() {
    let mut editor = Editor::start(sandbox(), json!({}));
    editor.open("dim.slang");
    assert_eq!(editor.diagnostics("dim.slang"), Vec::<Value>::new());
    for (needle, declared) in [("Position; }", "in vec4 Position"), ("FragColor = ", "out vec4 FragColor")] {
        let hover = editor.ask_at("hover", "dim.slang", needle).to_string();
        assert!(hover.contains(declared), "{hover}");
    }
    let symbols = editor.ask("textDocument/documentSymbol", "dim.slang", json!({})).unwrap();
    let count = |name| symbols.as_array().unwrap().iter().filter(|it| it["name"] == name).count();
    assert_eq!([count("main"), count("FragColor")], [2, 1], "{symbols}");
    let position = editor.position("dim.slang", "FragColor = ");
    let view =
        editor.ask("lanescope/view", "dim.slang", json!({ "view": "ir", "position": position })).unwrap();
    assert!(view["text"].as_str().unwrap().contains("@FragColor"), "{view}");

    editor.replace("dim.slang", "0.5", "wrong");
    assert_eq!(editor.diagnostics("dim.slang").len(), 1);
    editor.replace("dim.slang", "mat4 MVP", "mat5 MVP");
    let found = editor.diagnostics("dim.slang");
    assert_eq!(found.iter().filter(|it| it.to_string().contains("mat5")).count(), 1, "{found:?}");
}

#[test]
fn a_script_is_served_within_its_shaders_and_never_rewritten() {
    let (mut editor, name) = (Editor::start(sandbox(), json!({})), "web/material.ts");
    editor.open(name);
    assert_eq!(editor.diagnostics(name), Vec::<Value>::new());
    assert!(editor.ask_at("hover", name, "modelViewMatrix").to_string().contains("mat4"));
    assert!(editor.ask_at("definition", name, "PI").to_string().contains("common.glsl.js"));
    assert_eq!(editor.ask_at("completion", name, "STEPS: 4"), Value::Null);
    assert_eq!(editor.ask_at("prepareRename", name, "at = uv"), Value::Null);
    let options = json!({ "options": { "tabSize": 4, "insertSpaces": true } });
    assert_eq!(editor.ask("textDocument/formatting", name, options), Ok(Value::Null));

    let sandbox = sandbox();
    sandbox.run("fmt . web/material.ts");
    assert_eq!([sandbox.read(name), sandbox.read("page.html")], [THREE, PAGE].map(str::as_bytes));
}

#[test]
fn formatting_keeps_what_is_for_the_engine() {
    let sandbox = sandbox();
    for (name, _) in SHADERS {
        sandbox.run(&format!("fmt {name}"));
        assert_eq!(sandbox.run(&format!("check {name}")).err, "", "{name}");
    }
    let kept =
        [("dim.slang", RETROARCH, 2), ("soft.glsl", MPV, 0), ("soft.glsl", MPV, 18), ("sum.glsl", GODOT, 2)];
    for (name, text, line) in kept {
        let (formatted, line) =
            (String::from_utf8(sandbox.read(name)).unwrap(), text.lines().nth(line).unwrap());
        assert!(formatted.lines().any(|own| own == line), "{formatted}");
    }
}
