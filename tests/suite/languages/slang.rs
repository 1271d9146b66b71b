//! Slang and HLSL as sources, through the real `slangc`.

use expect_test::expect;
use lanescope_testing::editor::Editor;
use lanescope_testing::{Debuggee, Sandbox};
use serde_json::{Value, json};

use super::{hover, tied_lines, whole_ir, words};

const MODULE: &str = "\
public uint scale(uint x) {
    uint y = x * GAIN;
    return y + 1;
}
";

const SHADER: &str = r#"import maths.my_scale;
RWStructuredBuffer<uint> data;
cbuffer Settings { uint bias; }
[shader("compute")] [numthreads(4, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    uint sum = scale(data[id.x]);
    sum += WaveActiveMax(id.x);
    data[id.x] = sum + bias;
}
"#;

const PROJECT: &str = r#"
[[shader]]
files = "a.slang"
variants.three = { defines = { GAIN = "3" } }
variants.five = { defines = { GAIN = "5" } }
"#;

const FILES: [(&str, &str); 3] =
    [("a.slang", SHADER), ("maths/my-scale.slang", MODULE), ("lanescope.toml", PROJECT)];
const INPUTS: &str = "--set data=0,1,2,3 --set bias=10";

#[test]
#[ignore = "needs slangc"]
fn a_project_builds_its_variants_with_depfiles_and_runs_them() {
    let sandbox = Sandbox::with(&FILES);
    sandbox.run("build -MD").success();
    assert!(
        String::from_utf8(sandbox.read("build/a.slang.five.spv.d")).unwrap().contains("maths/my-scale.slang")
    );
    assert!(sandbox.run("show code build/a.slang.three.spv").success().contains("OpName %data \"data\""));
    sandbox.run(&format!("run a.slang --variant five --engine interp {INPUTS} --out 0.0=out")).success();
    assert_eq!(words(&sandbox.read("out")), [14, 19, 24, 29]);
}

#[test]
#[ignore = "needs slangc"]
fn the_debugger_steps_into_an_import_and_knows_the_names() {
    let sandbox = Sandbox::with(&FILES);
    let mut debuggee =
        Debuggee::launch(&sandbox, &format!("a.slang {INPUTS}"), json!({ "invocation": [2, 0, 0] }));
    debuggee.break_at("maths/my-scale.slang", json!([{ "at": "return y" }]));
    assert!(debuggee.go("configurationDone").starts_with("breakpoint"));
    assert_eq!(["y", "x + bias", "data[3]"].map(|it| debuggee.value(it)), ["6", "12", "3"]);
    expect![[r#"
        step: uint sum = scale(data[id.x]);
        step: sum += WaveActiveMax(id.x);
        step: data[id.x] = sum + bias;"#]]
    .assert_eq(&["stepOut", "next", "next"].map(|command| debuggee.go(command)).join("\n"));
    expect![[r#"
        uvec3 id = uvec3(2, 0, 0)
        uint sum = 10
    "#]]
    .assert_eq(&debuggee.scopes()["Locals"]);
}

#[test]
#[ignore = "needs slangc"]
fn the_editor_follows_unsaved_edits_to_an_import() {
    let (mut editor, module) = (Editor::with(&FILES), FILES[1].0);
    editor.open("a.slang");
    assert_eq!(editor.diagnostics("a.slang"), [] as [Value; 0]);
    assert!(hover(&mut editor, "a.slang", "main(").contains("workgroup size: 4 x 1 x 1"));
    assert!(hover(&mut editor, "a.slang", "WaveActiveMax").contains("portable"));
    editor.open(module);
    editor.replace(module, "y + 1", "y ^ 12345");
    assert_eq!(tied_lines(&mut editor, "a.slang", whole_ir(), "12345"), [3]);
    editor.replace(module, "y ^", "/* é */ z ^");
    assert_eq!(editor.diagnostics(module)[0]["range"]["start"], editor.position(module, "z ^"));
}

const FOR_DIRECT3D: &str = r#"#include "common.hlsli"
cbuffer Frame : register(b0) { float4 tint; };
Texture2D image : register(t0);
SamplerState linear_filter : register(s0);
Varyings VS(uint id : SV_VertexID) {
    Varyings v;
    v.uv = float2(id & 1, (id >> 1) & 1) * 2;
    v.position = float4(v.uv * 2 - 1, 0, 1);
    return v;
}
float4 PS(Varyings v) : SV_Target {
    return image.Sample(linear_filter, v.uv) * tint + image[uint2(0, 0)];
}
"#;

#[test]
#[ignore = "needs slangc"]
fn hlsl_for_direct3d_needs_no_options() {
    let header = "struct Varyings { float4 position : SV_Position; float2 uv : TEXCOORD0; };";
    let sandbox = Sandbox::with(&[("a.hlsl", FOR_DIRECT3D), ("common.hlsli", header)]);
    expect![[r#"
        ./a.hlsl:3:28: warning: in Vulkan `b0` and `t0` would be one binding, so each class of register has its own range
    "#]].assert_eq(&sandbox.run("check . --message-format short").err);
    let info: Value =
        serde_json::from_str(&sandbox.run("show info a.hlsl --entry PS --json").success()).unwrap();
    let bindings = info["entry_points"][0]["resources"].as_array().unwrap().iter().map(|it| &it["binding"]);
    assert_eq!(Vec::from_iter(bindings), [0, 100, 200]);
    sandbox.run("run a.hlsl --engine interp --size 4x4 -o a.png").success();
    for target in ["wgsl", "essl"] {
        assert!(
            sandbox.run(&format!("show code a.hlsl --target {target}")).success().contains("first vertex")
        );
    }
}

#[test]
#[ignore = "needs slangc"]
fn an_entry_point_may_be_in_an_included_file() {
    let base = "float4 main() : SV_Target { return GAIN; }";
    let sandbox =
        Sandbox::with(&[("bright.hlsl", "#define GAIN 2.5\n#include \"base.hlsli\""), ("base.hlsli", base)]);
    sandbox.run("build . -o out/").success();
    assert!(sandbox.run("show ir out/bright.hlsl.spv").success().contains("2.5"));
}

#[test]
#[ignore = "needs slangc"]
fn hlsl_may_be_named_for_its_stage_and_glsl_may_end_in_slang() {
    let hlsl = "groupshared uint tile;\n[numthreads(8, 1, 1)] void main(uint i : SV_GroupIndex) {\n    if (i > 3)\n        GroupMemoryBarrierWithGroupSync();\n}";
    let glsl = "#version 450\n#pragma stage fragment\nlayout(location = 0) out vec4 c;\nvoid main() { c = vec4(1); }";
    let sandbox = Sandbox::with(&[("a.comp", hlsl), ("b.slang", glsl)]);
    let said = sandbox.run("check a.comp --message-format short").err;
    assert!(said.starts_with("a.comp:4:") && said.contains("divergent"), "{said}");
    sandbox.run("show ir b.slang -S frag").success();
    sandbox.write(
        "c.slang",
        "#version 460\n[shader(\"compute\")] [numthreads(1, 1, 1)] void main() { WaveActiveSum(1); }",
    );
    assert!(sandbox.run("show ir c.slang").success().contains("source Slang"));
}
