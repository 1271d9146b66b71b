//! Whether a shader is read for Vulkan or for OpenGL, when nothing says so.

use expect_test::expect;
use lanescope_testing::Sandbox;
use lanescope_testing::editor::Editor;
use serde_json::{Value, json};

const FORGETFUL: &str = "#version 450
layout(binding = 0) uniform Scene { vec4 fog; };
layout(std430) buffer Lights { vec4 lights[]; };
layout(location = 0) out vec4 colour;
void main() { colour = fog + lights[0]; }
";
const PLAIN_UNIFORM: &str = "#version 450\nuniform vec4 corner;\nvoid main() { gl_Position = corner; }\n";
const EITHER: &str =
    "#version 450\nlayout(location = 0) in vec4 corner;\nvoid main() { gl_Position = corner; }\n";
const VULKAN: &str = "#version 450\nvoid main() { gl_Position = vec4(gl_VertexIndex); }\n";

#[test]
fn check_says_where_it_guesses_and_build_does_not_guess() {
    let sandbox = Sandbox::with(&[("a.frag", FORGETFUL)]);
    let messages =
        ["check", "build"].map(|command| sandbox.run(&format!("{command} a.frag --message-format short")));
    assert_eq!(messages.each_ref().map(|outcome| outcome.code), [Some(0), Some(1)]);
    expect![[r#"
        a.frag:3:23: warning: this shader is read as OpenGL, because it gives `Lights` no `binding`
        a.frag:3:23: error: `Lights` needs `layout(binding = ...)`; if the shader is for OpenGL, give `--target-env opengl`
    "#]]
    .assert_eq(&messages.map(|outcome| outcome.err).concat());
    assert_eq!(sandbox.run("check a.frag --target-env opengl").err, "");
    sandbox.run("build a.frag --target-env opengl").success();
}

#[test]
fn build_refuses_each_sign_of_opengl_but_the_version() {
    for code in [
        "uniform float gain; void main() { gl_FragDepth = gain; }",
        "out vec4 colour; void main() { colour = vec4(1); }",
        "layout(binding = 0) uniform atomic_uint hits; void main() { atomicCounterIncrement(hits); }",
        "layout(pixel_center_integer) in vec4 gl_FragCoord; void main() { gl_FragDepth = gl_FragCoord.x; }",
        "void main() { gl_FragColor = vec4(1); }",
    ] {
        let sandbox = Sandbox::with(&[("a.frag", &format!("#version 450\n{code}"))]);
        assert!(sandbox.run("build a.frag").failure(1).contains("--target-env opengl"), "{code}");
    }
    for version in ["120", "100", "450 compatibility"] {
        let sandbox = Sandbox::with(&[(
            "a.frag",
            &format!("#version {version}\nvoid main() {{ gl_FragColor = vec4(1); }}"),
        )]);
        assert_eq!(["check", "build"].map(|command| sandbox.run(&format!("{command} a.frag")).err), ["", ""]);
    }
}

#[test]
fn a_folder_of_vulkan_shaders_outweighs_the_guess() {
    for (shader, neighbours, code) in [
        (FORGETFUL, &[VULKAN][..], 1),
        (FORGETFUL, &[EITHER, EITHER], 1),
        (FORGETFUL, &[EITHER], 0),
        (FORGETFUL, &[EITHER, EITHER, PLAIN_UNIFORM], 0),
        (PLAIN_UNIFORM, &[VULKAN, EITHER], 1),
        (&PLAIN_UNIFORM.replace("450", "330"), &[VULKAN, VULKAN], 0),
        (PLAIN_UNIFORM, &[EITHER, EITHER, EITHER], 0),
    ] {
        let sandbox = Sandbox::with(&[("a.glsl", shader)]);
        neighbours.iter().enumerate().for_each(|(n, text)| sandbox.write(&format!("{n}.vert"), text));
        assert_eq!(sandbox.run("check a.glsl").code, Some(code), "{shader} beside {neighbours:?}");
    }
}

#[test]
fn a_folder_of_opengl_shaders_is_not_buried_in_warnings() {
    let sandbox = Sandbox::with(&[]);
    (0..9).for_each(|n| sandbox.write(&format!("{n}.vert"), PLAIN_UNIFORM));
    let messages = sandbox.run("check .").err;
    assert_eq!((messages.matches("warning").count(), messages.matches("9 shaders").count()), (3, 1));
    assert_eq!(sandbox.run("check . --message-format short").err.lines().count(), 9);
}

#[test]
fn init_says_opengl_only_where_that_is_sure() {
    let settings_for = |files: &[(&str, &str)]| {
        let sandbox = Sandbox::with(files);
        sandbox.run("init").success();
        let is_opengl =
            |name| !sandbox.run(&format!("show preprocessed {name}")).success().contains("for_vulkan");
        sandbox.write("api.h", "#ifdef VULKAN\nint for_vulkan;\n#endif\n");
        let is_pinned = |&(name, _): &(&str, &str)| {
            sandbox.write(name, "#version 450\n#include \"../api.h\"\n");
            is_opengl(name.to_owned())
        };
        files.iter().map(is_pinned).collect::<Vec<_>>()
    };
    assert_eq!(settings_for(&[("s/a.frag", FORGETFUL), ("s/b.frag", FORGETFUL)]), [false; 2]);
    assert_eq!(settings_for(&[("s/a.vert", PLAIN_UNIFORM), ("s/b.vert", EITHER)]), [false; 2]);
    assert_eq!(settings_for(&[("s/a.vert", PLAIN_UNIFORM), ("s/a.frag", FORGETFUL)]), [true; 2]);
    let mixed = [("gl/a.vert", PLAIN_UNIFORM), ("gl/b.vert", PLAIN_UNIFORM), ("vk/a.vert", EITHER)];
    assert_eq!(settings_for(&mixed), [true, true, false]);
    let names: Vec<_> = (0..20).map(|n| format!("gl/{n}.vert")).collect();
    let mostly: Vec<_> =
        names.iter().map(|name| (name.as_str(), PLAIN_UNIFORM)).chain([("new/a.vert", EITHER)]).collect();
    assert_eq!(settings_for(&mostly), [true; 21]);
}

#[test]
fn an_invented_binding_is_one_that_no_resource_has() {
    let shader = "#version 450
        uniform sampler2D layers[2];
        buffer Out { vec4 result; };
        layout(binding = 1) uniform In { vec4 gain; };
        writeonly uniform image2D copy;
        void main() { result = gain * texelFetch(layers[1], ivec2(0), 0); imageStore(copy, ivec2(0), gain); }";
    let info: Value =
        serde_json::from_str(&Sandbox::with(&[("a.comp", shader)]).run("show info a.comp --json").success())
            .unwrap();
    let bindings = info["entry_points"][0]["resources"].as_array().unwrap().iter().map(|it| &it["binding"]);
    assert_eq!(bindings.collect::<Vec<_>>(), [1, 2, 4, 5]);
}

fn quick_fixes(editor: &mut Editor, name: &str) -> Value {
    editor.open(name);
    let range = editor.diagnostics(name)[0]["range"].clone();
    let parameters = json!({ "range": range, "context": { "diagnostics": [], "only": ["quickfix"] } });
    editor.ask("textDocument/codeAction", name, parameters).unwrap()
}

#[test]
fn the_editor_offers_the_missing_layout_or_the_setting() {
    let mut editor =
        Editor::with(&[("a.frag", FORGETFUL), ("lanescope.toml", "[build]\r\non-save = true\r\n")]);
    let fixes = quick_fixes(&mut editor, "a.frag");
    let insertion = |fix: usize, name| {
        let edit = &fixes[fix]["edit"]["changes"][editor.uri(name).as_str().unwrap()][0];
        json!([edit["range"]["start"], edit["newText"]])
    };
    assert_eq!(insertion(0, "a.frag"), json!([editor.position("a.frag", "std430"), "binding = 1, "]));
    assert_eq!(
        insertion(1, "lanescope.toml"),
        json!([{ "line": 0, "character": 0 }, "target-env = \"opengl\"\r\n"])
    );
    editor.save("a.frag");
    assert_eq!(editor.wait_for("lanescope/built", |_| true)["ok"], false);
}

#[test]
fn the_editor_makes_a_project_for_opengl_that_keeps_its_settings() {
    let shader = PLAIN_UNIFORM.replace("= corner", "= corner * SCALE");
    let settings = json!({ "initializationOptions": { "defines": { "SCALE": 2 } } });
    let mut editor = Editor::start(Sandbox::with(&[("s/a.vert", &shader)]), settings);
    let command = quick_fixes(&mut editor, "s/a.vert")[0]["command"].take();
    editor.request("workspace/executeCommand", command.clone()).unwrap();
    editor.wait_for("textDocument/publishDiagnostics", |found| found["diagnostics"] == json!([]));
    editor.sandbox.run("build").success();
    assert!(editor.request("workspace/executeCommand", command).is_err());
}

/// The location or binding of each global that has one, as in `tint Location(1)`.
fn numbers(sandbox: &Sandbox, shader: &str) -> String {
    sandbox.run(&format!("build {shader} -O0 --target-env opengl -MD -o out.spv")).success();
    let number = |line: &str| {
        let (name, rest) = line.split_once(" @")?.1.split_once(':')?;
        let slot = rest
            .split(['[', ']', ',', ' '])
            .find(|it| it.starts_with("Location") || it.starts_with("Binding"));
        Some(format!("{name} {}", slot?))
    };
    let mut all: Vec<_> = sandbox
        .run(&format!("show ir {shader} -O0 --target-env opengl"))
        .success()
        .lines()
        .filter_map(number)
        .collect();
    all.sort();
    all.join(", ")
}

const SKY_VERTEX: &str = "#version 420
    uniform Camera { mat4 view; } camera; uniform float time; uniform float height;
    out vec2 uv; out mat2 frame; out vec3 tint;
    void main() { tint = camera.view[0].xyz * time * height; }";

const SKY_FRAGMENT: &str = "#version 420
    layout(binding = 0) uniform sampler2D clouds; uniform sampler2D stars; uniform float haze; uniform float time;
    in vec3 tint; in vec2 uv; out vec4 colour;
    void main() { colour = texture(clouds, uv) + texture(stars, uv) + tint.x * haze * time; }";

#[test]
fn the_stages_of_an_opengl_program_agree_on_the_numbers_that_they_leave_out() {
    let listed = "[[pipeline]]\nstages = ['dome.vert', 'sky.frag']";
    for (vertex, project) in [("sky.vert", ""), ("sky.vs", ""), ("dome.vert", listed)] {
        let sandbox =
            Sandbox::with(&[(vertex, SKY_VERTEX), ("sky.frag", SKY_FRAGMENT), ("lanescope.toml", project)]);
        assert_eq!(
            numbers(&sandbox, vertex),
            "camera Binding(1), frame Location(1), height Location(1), time Location(0), tint Location(3), uv Location(0)"
        );
        assert_eq!(
            numbers(&sandbox, "sky.frag"),
            "clouds Binding(0), colour Location(0), haze Location(2), stars Binding(2), time Location(0), tint Location(3), uv Location(0)"
        );
        assert!(String::from_utf8(sandbox.read("out.spv.d")).unwrap().contains(vertex));
    }
}

#[test]
fn a_stage_that_two_programs_number_differently_is_not_built() {
    let pipelines =
        "[[pipeline]]\nstages = ['a.vert', 'sky.frag']\n[[pipeline]]\nstages = ['b.vert', 'sky.frag']";
    let sandbox = Sandbox::with(&[
        ("a.vert", SKY_VERTEX),
        ("b.vert", &SKY_VERTEX.replace("out mat2 frame;", "")),
        ("sky.frag", SKY_FRAGMENT),
        ("lanescope.toml", pipelines),
    ]);
    sandbox.run("check . --target-env opengl").success();
    let message = sandbox.run("build sky.frag --target-env opengl -o out.spv").failure(2);
    assert!(message.contains("need `tint` at different places"), "{message}");
}
