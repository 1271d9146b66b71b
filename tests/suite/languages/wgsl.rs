//! WGSL as a source. naga is in the binary, so these need no tool.

use expect_test::expect;
use lanescope_testing::editor::Editor;
use lanescope_testing::{Debuggee, Sandbox};
use serde_json::{Value, json};

use super::{hover, tied_lines, whole_ir, words};

const SHADER: &str = "\
enable subgroups;
struct Params { gain: u32 }
override bias: u32 = 7;
@group(0) @binding(0) var<storage, read_write> data: array<u32>;
@group(0) @binding(1) var<uniform> params: Params;
fn scale(x: u32) -> u32 {
    let y = x * params.gain;
    return y + 1;
}
@compute @workgroup_size(4)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var sum = 10u;
    for (var n = 0u; n < 2; n++) {
        var step: u32;
        step += scale(data[id.x]);
        sum += step;
    }
    data[id.x] = sum + bias + subgroupMax(id.x);
}
";

const INPUTS: &str = "--set data=0,1,2,3 --set params.gain=3";

/// A red triangle in the upper half.
const PIPELINE: &str = "\
struct Varyings { @builtin(position) position: vec4f, @location(0) colour: vec3f }
@vertex fn vs(@builtin(vertex_index) index: u32) -> Varyings {
    let corners = array(vec2f(-3, 0), vec2f(3, 0), vec2f(0, 9));
    return Varyings(vec4f(corners[index % 3], 0, 1), vec3f(1, 0, 0));
}
@fragment fn fs(@location(0) colour: vec3f) -> @location(0) vec4f {
    return vec4f(colour, 1);
}
";

#[test]
fn it_runs_with_its_own_names_and_overrides() {
    for text in [SHADER.into(), format!("\u{feff}// é\r\n{}", SHADER.replace('\n', "\r\n"))] {
        let sandbox = Sandbox::with(&[("a.wgsl", &text)]);
        for (options, first) in
            [("--engine interp", 22), ("--engine interp -O0 -D bias=100", 115), ("--check", 22)]
        {
            sandbox.run(&format!("run a.wgsl {INPUTS} {options} --out 0.0=out")).success();
            assert_eq!(words(&sandbox.read("out")), [0, 6, 12, 18].map(|it| it + first), "{options}");
        }
    }
}

#[test]
fn a_trace_has_each_assignment_on_its_line() {
    let sandbox = Sandbox::with(&[("a.wgsl", SHADER)]);
    expect![[r#"
        a.wgsl:11: id = uvec3(2, 0, 0)
        a.wgsl:12: sum = 10
        a.wgsl:13: n = 0
        a.wgsl:14: step = 0
        a.wgsl:14: step = 0
        a.wgsl:6: x = 2
        a.wgsl:7: y = 6
        a.wgsl:15: step = 7
        a.wgsl:16: sum = 17
        a.wgsl:13: n = 1
        a.wgsl:14: step = 0
        a.wgsl:6: x = 2
        a.wgsl:7: y = 6
        a.wgsl:15: step = 7
        a.wgsl:16: sum = 24
        a.wgsl:13: n = 2
        a.wgsl:18: data[2] = 34
    "#]]
    .assert_eq(&sandbox.run(&format!("run a.wgsl {INPUTS} --trace 2,0,0")).success());
}

#[test]
fn the_debugger_steps_by_its_lines_and_knows_its_names() {
    let sandbox = Sandbox::with(&[("a.wgsl", SHADER)]);
    let mut debuggee =
        Debuggee::launch(&sandbox, &format!("a.wgsl {INPUTS}"), json!({ "invocation": [2, 0, 0] }));
    debuggee.break_at("a.wgsl", json!([{ "at": "return y" }]));
    assert!(debuggee.go("configurationDone").starts_with("breakpoint"));
    assert_eq!(["y", "x + params.gain", "data[3]"].map(|it| debuggee.value(it)), ["6", "5", "3"]);
    debuggee.break_at("a.wgsl", json!([]));
    let steps = ["stepOut", "next", "next"].map(|command| debuggee.go(command)).join("\n");
    expect![[r#"
        step: step += scale(data[id.x]);
        step: sum += step;
        step: for (var n = 0u; n < 2; n++) {"#]]
    .assert_eq(&steps);
    assert_eq!(debuggee.value("sum"), "17");
}

#[test]
fn its_errors_and_ours_are_on_its_lines() {
    let racy = SHADER
        .replace("    data[id.x] = sum", "    if id.x > 1 { workgroupBarrier(); }\n    data[0] = id.x + sum");
    let unmatched = PIPELINE.replace("fs(@location(0)", "fs(@location(3)");
    let files = [
        ("a.wgsl", &*SHADER.replace("y + 1", "z + 1")),
        ("b.wgsl", &racy),
        ("c.wgsl", &unmatched),
        ("d.wgsl", "#import x\n@compute fn f() {}"),
    ];
    let sandbox = Sandbox::with(&files);
    expect![[r#"
        ./a.wgsl:8:12: error: no definition in scope for identifier: `z`
        ./b.wgsl:18:19: warning: this barrier is under divergent control flow
        ./c.wgsl:6:30: warning: this reads a `f32x3` at location 3, and the vertex stage, in `c.wgsl`, writes nothing there
        ./d.wgsl:1:1: error: `#import` is for a preprocessor such as naga_oil, and only plain WGSL is supported
    "#]].assert_eq(&sandbox.run("check . --message-format short").failure(1));
    sandbox.write("b.wgsl", racy.replace("workgroupBarrier();", ""));
    let race = sandbox.run("run b.wgsl --check --message-format short").failure(1);
    assert!(race.contains("b.wgsl:19:") && race.contains("data race on `data[0]`"), "{race}");
}

#[test]
fn stages_are_compared_across_languages() {
    let fragment = "@fragment\nfn main(@location(1) uv: vec2f) -> @location(0) vec4f { return uv.xyxy; }";
    let vertex = "#version 450\nlayout(location = 0) out vec2 uv;\nvoid main() { uv = vec2(0); }";
    let sandbox = Sandbox::with(&[("a.frag.wgsl", fragment), ("a.vert", vertex)]);
    let said = sandbox.run("check a.frag.wgsl --message-format short").err;
    assert!(said.starts_with("a.frag.wgsl:2:22: warning") && said.contains("a.vert"), "{said}");
}

#[test]
fn a_file_with_both_stages_is_drawn_with_y_up() {
    let sandbox = Sandbox::with(&[("a.wgsl", PIPELINE)]);
    let trace = |pixel| sandbox.run(&format!("run a.wgsl --size 8x8 --trace {pixel}"));
    assert!(trace("4,1").success().contains("vec3(1.0, 0.0, 0.0)"));
    assert_ne!(trace("4,6").code, Some(0));
}

#[test]
fn a_video_texture_is_a_plain_one() {
    let text = "@group(0) @binding(0) var video: texture_external;
        @group(0) @binding(1) var linear: sampler;
        @fragment fn main() -> @location(0) vec4f {
            return textureSampleBaseClampToEdge(video, linear, vec2f(0.5)) + textureLoad(video, vec2u(0));
        }";
    Sandbox::with(&[("a.wgsl", text)]).run("run a.wgsl --engine interp --size 2x2 -o a.png").success();
}

#[test]
fn views_and_hovers_follow_unsaved_edits() {
    let mut editor = Editor::with(&[("a.wgsl", SHADER)]);
    editor.open("a.wgsl");
    assert_eq!(editor.diagnostics("a.wgsl"), [] as [Value; 0]);
    editor.replace("a.wgsl", "y + 1", "y ^ 12345");
    assert_eq!(tied_lines(&mut editor, "a.wgsl", whole_ir(), "12345"), [8]);
    let position = editor.position("a.wgsl", "let y");
    assert_eq!(
        editor.ask("lanescope/view", "a.wgsl", json!({ "view": "ir", "position": position })).unwrap()["function"],
        "scale"
    );
    assert!(hover(&mut editor, "a.wgsl", "main(").contains("workgroup size: 4 x 1 x 1"));
    assert!(hover(&mut editor, "a.wgsl", "subgroupMax").contains("portable"));
}

#[test]
fn the_languages_own_server_keeps_its_features_and_can_have_the_errors() {
    let sandbox = Sandbox::with(&[("a.wgsl", SHADER)]);
    let mut editor = Editor::start(sandbox, json!({ "initializationOptions": { "compilerErrors": false } }));
    editor.open("a.wgsl");
    for method in ["completion", "definition", "signatureHelp", "documentHighlight", "hover"] {
        let answer = editor.ask_at(method, "a.wgsl", "params.|gain");
        let items = if answer.is_object() { &answer["items"] } else { &answer };
        assert!(answer.is_null() || *items == json!([]), "{method}: {answer}");
    }
    editor.replace("a.wgsl", "y + 1", "z + 1");
    assert_eq!(editor.diagnostics("a.wgsl"), [] as [Value; 0]);
    editor.replace("a.wgsl", "z + 1", "y + 1");
    editor.replace("a.wgsl", "var step: u32;", "var step: u32; if id.x > 1 { workgroupBarrier(); }");
    assert_eq!(editor.diagnostics("a.wgsl")[0]["code"], "divergent-barrier");
}
