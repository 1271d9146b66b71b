//! The GPU targets on the command line and in the editor.

use std::process::Command;

use expect_test::expect;
use lanescope_testing::editor::Editor;
use lanescope_testing::{Outcome, Sandbox, binary};
use serde_json::{Value, json};

const SCALE: &str = "#version 450
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 64) in;
layout(set = 1, binding = 2) buffer Data { vec4 points[]; };
layout(push_constant) uniform Push { float gain; };
float scaled(float x) { return x * gain; }
void main() {
    float x = points[gl_LocalInvocationIndex].x;
    if (x < 0.0) return;
    points[0].y = subgroupAny(x > 1.0) ? scaled(x) : x;
}
";

/// Every kind of image and of instruction on one that both vendors' targets have.
const IMAGES: &str = "#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform sampler2D flat_[4];
layout(binding = 1) uniform isampler3D solid;
layout(binding = 2) uniform samplerCubeArray cubes;
layout(binding = 3) uniform sampler2DArrayShadow shadows;
layout(binding = 4) uniform usampler2DMSArray samples;
layout(binding = 5) uniform samplerBuffer texels;
layout(binding = 6) uniform texture1DArray rows;
layout(binding = 7) uniform sampler filtered;
layout(binding = 8, rgba8_snorm) uniform imageCube faces;
layout(binding = 9, r11f_g11f_b10f) uniform image3D light;
layout(binding = 10, r8i) uniform iimage1DArray bytes;
layout(binding = 11, rgba16ui) uniform uimage2D words;
layout(binding = 12) writeonly uniform image2D target;
layout(binding = 13, r32i) uniform iimage2D least;
void main() {
    ivec3 at = ivec3(gl_GlobalInvocationID);
    vec3 p = vec3(at) / 64.0;
    vec4 sum = textureProj(flat_[gl_WorkGroupID.x], p) + textureLodOffset(flat_[1], p.xy, p.z, ivec2(1, -2))
        + textureGatherOffsets(flat_[2], p.xy, ivec2[](ivec2(1), ivec2(2), ivec2(3), ivec2(4)), 1)
        + textureGradOffset(solid, p, p.yzx, p.zxy, ivec3(1)) + texelFetchOffset(solid, at, at.x, ivec3(1))
        + textureLod(cubes, p.xyzz, 1.0) + textureGather(cubes, p.xyzz) + texture(shadows, p.xyzz)
        + textureGather(shadows, p, 0.5) + texelFetch(samples, at, 2) + texelFetch(texels, at.x)
        + textureLod(sampler1DArray(rows, filtered), p.xy, 0.0) + textureSize(shadows, 1).xyzz
        + textureSamples(samples) + textureQueryLevels(solid) + textureSize(texels) + imageSize(bytes).y
        + imageLoad(faces, at) + imageLoad(light, at) + imageLoad(bytes, at.xy) + imageLoad(words, at.xy);
    imageAtomicMin(least, at.xy, int(textureGrad(cubes, p.xyzz, p.yzx, p.zxy).x));
    imageStore(faces, at, sum); imageStore(light, at, sum); imageStore(target, at.xy, sum);
    imageStore(bytes, at.xy, ivec4(sum)); imageStore(words, at.xy, uvec4(sum));
}
";

const VERTEX: &str = "#version 460
layout(location = 0) in vec3 position;
layout(location = 1) in ivec2 bones[2];
layout(location = 0) out Out { vec2 uv; flat int bone; };
void main() {
    gl_Position = vec4(position, gl_InstanceIndex + gl_DrawID);
    gl_ClipDistance[1] = position.z;
    if (position.x < 0.0) return;
    uv = position.xy;
    bone = bones[gl_VertexIndex & 1].y;
}
";

const FRAGMENT: &str = "#version 460
layout(location = 0) in In { vec2 uv; flat int bone; };
layout(location = 1) out vec4 colour;
layout(binding = 0) uniform samplerCube sky;
layout(binding = 1, r32ui) uniform uimage2D heads;
layout(binding = 2, input_attachment_index = 0) uniform subpassInput behind;
void main() {
    colour = texture(sky, uv.xyx, 1.0) + fwidth(uv.x) + subpassLoad(behind) + interpolateAtOffset(uv, uv).y;
    if (colour.a < 0.5 && gl_FrontFacing) discard;
    gl_FragDepth = imageAtomicAdd(heads, ivec2(gl_FragCoord), bone);
}
";

fn with_variables(sandbox: &Sandbox, arguments: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut command = Command::new(binary());
    Outcome::of(
        command.args(arguments.split(' ')).envs(variables.iter().copied()).current_dir(sandbox.root()),
    )
}

#[test]
fn the_ptx_view_quotes_its_source_and_keeps_a_mask_after_a_return() {
    let sandbox = Sandbox::with(&[("a.comp", SCALE)]);
    expect![[r#"
        // ptx, from lanescope. The driver compiles it further.
        .version 7.8
        .target sm_75
        .address_size 64

        // main: 20 instructions, 0 bytes of shared memory
        .visible .entry main(
            .param .align 8 .b8 set1_binding2[16],
            .param .align 16 .b8 push_constants[4])
        .reqntid 64, 1, 1
        {
            .reg .pred %p<4>;
            .reg .b32 %r<7>;
            .reg .b64 %d<4>;
            mov.b32 %r0, 0;
            // a.comp:8: float x = points[gl_LocalInvocationIndex].x;
            mov.u32 %r1, %tid.x;
            ld.param.u64 %d0, [set1_binding2];
            mul.wide.s32 %d1, %r1, 16;
            add.s64 %d2, %d0, %d1;
            ld.global.b32 %r2, [%d2];
            // a.comp:9: if (x < 0.0) return;
            setp.lt.f32 %p0, %r2, 0f00000000;
            @!%p0 bra $L1;
            mov.b32 %r0, 1;
        $L1:
            setp.eq.u32 %p1, %r0, 0;
            vote.sync.ballot.b32 %r3, %p1, 0xffffffff;
            @!%p1 ret;
            // a.comp:10: points[0].y = subgroupAny(x > 1.0) ? scaled(x) : x;
            setp.lt.f32 %p2, 0f3F800000, %r2;
            vote.sync.any.pred %p3, %p2, %r3;
            // a.comp:6: float scaled(float x) { return x * gain; }
            ld.param.b32 %r4, [push_constants];
            mul.f32 %r5, %r2, %r4;
            // a.comp:10: points[0].y = subgroupAny(x > 1.0) ? scaled(x) : x;
            selp.b32 %r6, %r5, %r2, %p3;
            ld.param.u64 %d3, [set1_binding2];
            st.global.b32 [%d3+4], %r6;
            // a.comp:11: }
            ret;
        }
    "#]]
    .assert_eq(&sandbox.run("show code a.comp --target ptx").success());
    expect![[r#"
        // ptx, from lanescope. The driver compiles it further.

        // main: 20 instructions, 0 bytes of shared memory
        // 2 of the instructions came from this function
            // a.comp:6: float scaled(float x) { return x * gain; }
            ld.param.b32 %r4, [push_constants];
            mul.f32 %r5, %r2, %r4;
    "#]]
    .assert_eq(&sandbox.run("show code a.comp --target ptx --function scaled").success());
}

#[test]
fn a_project_builds_ptx_with_source_lines_on_request() {
    let project = "[build]\ntargets = [\"ptx\"]\nout-dir = \"out\"\n";
    let sandbox = Sandbox::with(&[("größe.comp", SCALE), ("lanescope.toml", project)]);
    let built = |command| {
        sandbox.run(command).success();
        String::from_utf8(sandbox.read("out/größe.comp.ptx")).unwrap()
    };
    assert!(!built("build").contains(".loc"));
    let text = built("build -g");
    assert!(text.is_ascii() && text.contains(".file 1 ") && text.contains(".loc 1 6 "), "{text}");
}

#[test]
fn what_a_target_lacks_is_named() {
    let clock = "#version 450\n#extension GL_ARB_shader_clock : require\n\
        layout(binding = 0) buffer B { uvec2 t; };\nvoid main() { t = clock2x32ARB(); }";
    let large = "#version 450\nshared int a[20000];\nvoid main() { a[gl_LocalInvocationIndex]++; }";
    let files = [("a.comp", SCALE), ("a.frag", FRAGMENT), ("clock.comp", clock), ("large.comp", large)];
    let sandbox = Sandbox::with(&files);
    for (command, status, message) in [
        ("build a.frag --target ptx", 1, "the target `ptx` does not support fragment shaders"),
        ("show code clock.comp --target gfx1100", 1, "does not support `OpReadClockKHR`"),
        ("build large.comp --target ptx", 1, "80000 bytes of shared memory: the limit is 49152"),
        ("build a.comp --target sm_89", 2, "can only be shown"),
        ("show code a.comp --target gfx9", 2, "`sm_121`, `gfx1030`"),
        ("show code a.comp --target ptx --subgroup-size 64", 2, "have 32 lanes, not 64"),
    ] {
        let printed = sandbox.run(command).failure(status);
        assert!(printed.contains(message), "{printed}");
    }
}

#[test]
fn a_missing_program_is_explained() {
    let sandbox = Sandbox::with(&[("a.comp", SCALE)]);
    let printed = with_variables(&sandbox, "show code a.comp --target sm_89", &[("PATH", ""), ("PTXAS", "")]);
    expect![[r#"
        error: there is no `ptxas` on PATH: install NVIDIA's CUDA toolkit, or give its path in the environment variable PTXAS, which VS Code sets from the user setting `lanescope.programs.ptxas`
    "#]].assert_eq(&printed.failure(2));
}

#[cfg(unix)]
pub(crate) fn script(sandbox: &Sandbox, name: &str, body: &str) -> String {
    sandbox.write(name, format!("#!/bin/sh\n{body}\n"));
    sandbox.run_program("chmod", ["+x", name]).success();
    sandbox.path(name).display().to_string()
}

#[test]
#[cfg(unix)]
fn a_program_that_crashes_or_hangs_is_reported_and_none_is_taken_from_the_project() {
    let sandbox = Sandbox::with(&[("a.comp", SCALE)]);
    let show =
        |variables: &[_]| with_variables(&sandbox, "show code a.comp --target gfx1100", variables).failure(2);
    let (crashing, hanging) =
        (script(&sandbox, "llc", "echo oops >&2; kill -SEGV $$"), script(&sandbox, "slow", "exec sleep 600"));
    assert!(show(&[("LLC", &crashing)]).contains("oops"));
    assert!(show(&[("LLC", &hanging), ("LANESCOPE_TIME_LIMIT", "1")]).contains("was stopped after 1 s"));
    assert!(show(&[("LLC", ""), ("PATH", ".")]).contains("there is no `llc` on PATH"));
}

#[test]
#[cfg(unix)]
fn edits_and_hovers_do_not_wait_for_a_program() {
    let sandbox = Sandbox::with(&[("a.comp", SCALE)]);
    let [started, released] = ["started", "released"].map(|name| sandbox.path(name));
    sandbox.run_program("mkfifo", [&started, &released]).success();
    let llc = script(&sandbox, "llc", &format!("rm \"$0\"; echo >{started:?}; read line <{released:?}"));
    let mut command = Command::new(binary());
    let settings = json!({ "initializationOptions": { "gpu": "gfx1100" } });
    let mut editor = Editor::launch(command.arg("lsp").env("LLC", llc), sandbox, settings).unwrap();
    editor.open("a.comp");
    std::fs::read(started).unwrap();
    editor.replace("a.comp", "x < 0.0", "y < 0.0");
    assert_eq!(editor.diagnostics("a.comp").len(), 1);
    assert!(editor.ask_at("hover", "a.comp", "gain").is_object());
    std::fs::write(released, "\n").unwrap();
}

#[test]
fn the_editor_shows_figures_and_their_change_since_the_last_save() {
    let parameters = json!({
        "capabilities": { "workspace": { "codeLens": { "refreshSupport": true } } },
        "initializationOptions": { "inlayHints": { "instructionCounts": true, "divergentBranches": false } },
    });
    let mut editor = Editor::start(Sandbox::with(&[("a.comp", SCALE)]), parameters);
    let next_lens = |editor: &mut Editor| {
        editor.wait_for("workspace/codeLens/refresh", |_| true);
        let lenses = editor.ask("textDocument/codeLens", "a.comp", json!({})).unwrap();
        lenses.as_array().unwrap().last().unwrap()["command"]["title"].as_str().unwrap().to_owned()
    };
    editor.open("a.comp");
    let view = editor.ask("lanescope/view", "a.comp", json!({ "view": "code", "target": "ptx" })).unwrap();
    let text = view["text"].as_str().unwrap();
    assert_eq!(text, editor.sandbox.run("show code a.comp --target ptx").success());
    let product = text.lines().position(|line| line.contains("mul.f32")).unwrap();
    let tie = view["lines"].as_array().unwrap().iter().find(|tie| tie["line"] == product).unwrap();
    assert_eq!(tie["location"]["range"]["start"]["line"], 5);
    let before = next_lens(&mut editor);

    editor.replace("a.comp", "x * gain", "sqrt(x * gain)");
    let after = next_lens(&mut editor);
    let hover = editor.ask_at("hover", "a.comp", "main");
    assert!(hover["contents"]["value"].as_str().unwrap().contains("instructions (+1)"), "{hover}");
    let range = json!({ "start": { "line": 5, "character": 0 }, "end": { "line": 6, "character": 0 } });
    let hints: Value = editor.ask("textDocument/inlayHint", "a.comp", json!({ "range": range })).unwrap();
    editor.save("a.comp");
    expect![[r#"
        ptx: 20 instructions
        ptx: 21 instructions (+1)
        "3 instructions"
        ptx: 21 instructions
    "#]]
    .assert_eq(&format!("{before}\n{after}\n{}\n{}\n", hints[0]["label"], next_lens(&mut editor)));
}

#[test]
#[ignore = "needs ptxas, nvdisasm and llc"]
fn machine_code_has_the_real_instructions_with_source_lines_and_figures() {
    let files = [("a.comp", SCALE), ("images.comp", IMAGES), ("a.vert", VERTEX), ("a.frag", FRAGMENT)];
    let sandbox = Sandbox::with(&files);
    for (shader, target, wanted) in [
        ("a.comp", "sm_89", "registers|VOTE.ANY|// a.comp:6: float scaled"),
        ("a.comp --function scaled", "sm_120", "came from this function|FMUL"),
        ("a.comp", "gfx1100", "not the driver's|VGPRs|SGPRs|scratch|waves per SIMD|; a.comp:6: float scaled"),
        ("a.comp --profile radv-wave64", "gfx1030", "wave64|s_cmp_lg_u64"),
        ("images.comp", "sm_75", "TEX|TLD4|SULD|SUST|SURED"),
        ("images.comp", "gfx1030", "image_gather4_c_lz|image_sample_d_o|image_store"),
        ("images.comp", "gfx1200", "image_load_mip|buffer_load_format"),
        ("a.vert", "gfx1030", "buffer_load_format_xyz|exp pos0|exp pos1|exp param1"),
        ("a.vert", "gfx1100", "exp pos0|buffer_store_b"),
        ("a.vert", "gfx1200", "pos0|buffer_store_b"),
        ("a.frag", "gfx1030", "v_interp_p1|v_interp_mov|v_cubeid|image_sample_b|image_atomic_add|exp mrtz"),
        ("a.frag", "gfx1100", "lds_param_load|v_interp_p10|s_wqm|exp mrt1"),
        ("a.frag --subgroup-size 64", "gfx1200", "ds_param_load|quad_perm"),
    ] {
        let code = sandbox.run(&format!("show code {shader} --target {target}")).success();
        wanted.split('|').for_each(|wanted| assert!(code.contains(wanted), "no {wanted} in {code}"));
    }
}

#[test]
fn a_copy_of_a_buffer_is_indexed_in_the_buffer() {
    let shader = |block: &str, item: &str| {
        format!(
            "#version 460\n#extension GL_EXT_buffer_reference : require\nlayout(local_size_x = 64) in;
            struct Curve {{ vec4 knots[12]; int count; }};
            {block}
            layout(binding = 1) buffer Out {{ vec4 sums[]; }};
            vec4 knot(Curve curve, int n) {{ return curve.knots[n]; }}
            void main() {{
                vec4 sum = vec4(0);
                for (uint turn = 0; turn < 2; turn++) {{
                    Curve curve = {item}[gl_LocalInvocationIndex + turn];
                    for (int n = 0; n < curve.count; n++) sum += knot(curve, n);
                }}
                sums[gl_LocalInvocationIndex] = sum;
            }}"
        )
    };
    let by_address = "layout(buffer_reference) readonly buffer In { Curve curves[]; };
        layout(push_constant) uniform Push { In source; };";
    for (block, item) in [
        ("layout(binding = 0) readonly buffer In { Curve curves[]; };", "curves"),
        ("layout(binding = 0) uniform In { Curve curves[65]; };", "curves"),
        (by_address, "source.curves"),
    ] {
        let code =
            Sandbox::with(&[("a.comp", &shader(block, item))]).run("show code a.comp --target ptx").success();
        assert!(!code.contains(".local"), "{code}");
    }
}

#[test]
#[ignore = "needs llc"]
fn what_depends_on_the_active_lanes_stays_in_the_loop_that_it_leaves() {
    for (operation, instruction) in [
        ("subgroupBallot(key > 9).x", "v_cmp_ne_u32"),
        ("subgroupAdd(key)", "row_xmask"),
        ("subgroupShuffle(key, key)", "ds_bpermute"),
        ("rows[key].first", "buffer_load"),
    ] {
        for exit in ["break", "return"] {
            let source = format!(
                "#version 450
                #extension GL_KHR_shader_subgroup_ballot : require
                #extension GL_KHR_shader_subgroup_arithmetic : require
                #extension GL_KHR_shader_subgroup_shuffle : require
                layout(local_size_x = 32) in;
                layout(binding = 0) buffer Keys {{ uint keys[]; }};
                layout(binding = 1) buffer Row {{ uint first; }} rows[4];
                void main() {{
                    uint id = gl_LocalInvocationIndex, key = keys[id];
                    while (true) if (subgroupBroadcastFirst(key) == key) {{ keys[id] = {operation}; {exit}; }}
                }}"
            );
            let code =
                Sandbox::with(&[("a.comp", &source)]).run("show code a.comp --target gfx1030").success();
            let lines: Vec<_> = code.lines().collect();
            let target_of = |at: usize| {
                let label =
                    format!("{}:", lines[at].split_once(" .LBB").map(|(_, name)| format!(".LBB{name}"))?);
                lines[..at].iter().position(|line| *line == label).map(|start| start..at)
            };
            let in_loops: Vec<_> = (0..lines.len()).filter_map(target_of).flat_map(|it| &lines[it]).collect();
            let is_in_loop = |name| in_loops.iter().any(|line| line.contains(name));
            assert!(is_in_loop(instruction) && is_in_loop("buffer_store"), "{code}");
        }
    }
}

#[test]
#[ignore = "needs llc"]
fn amd_code_has_no_scratch_where_radv_has_none() {
    for body in [
        "sums[0] = vec4(1); sums[id] = curve.knots[id];",
        "curve.knots[id].y = 2; sums[id] = curve.knots[id / 2];",
    ] {
        let source = format!(
            "#version 450\nlayout(local_size_x = 8) in; struct Curve {{ vec4 knots[12]; }};
            layout(binding = 0) readonly buffer In {{ Curve curves[]; }};
            layout(binding = 1) buffer Out {{ vec4 sums[]; }};
            void main() {{ uint id = gl_LocalInvocationIndex; Curve curve = curves[id]; {body} }}"
        );
        let code = Sandbox::with(&[("a.comp", &source)]).run("show code a.comp --target gfx1030").success();
        assert!(code.contains(" 0 bytes of scratch"), "{code}");
    }
}
