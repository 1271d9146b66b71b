//! Metal, HLSL, WGSL and GLSL as targets. What can be compiled again is run, and compared with its source.

use expect_test::expect;
use lanescope_testing::Sandbox;
use lanescope_testing::editor::Editor;
use lanescope_testing::generator::{Program, program};
use serde_json::{Value, json};

use super::tied_lines;
use crate::random::{compare, compare_buffers, failure, interpreted, seeds_or};

const HEAD: &str = "#version 450
#extension GL_KHR_shader_subgroup_arithmetic : enable
#extension GL_KHR_shader_subgroup_ballot : enable
#extension GL_KHR_shader_subgroup_clustered : enable
#extension GL_KHR_shader_subgroup_quad : enable
#extension GL_KHR_shader_subgroup_shuffle : enable
#extension GL_KHR_shader_subgroup_vote : enable
#extension GL_EXT_scalar_block_layout : enable
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer Given { int given[]; };
layout(binding = 1) writeonly buffer Results { int results[]; };
uint count = 0;
void put(int value) { results[gl_LocalInvocationIndex * 64 + count++] = value; }
void put(uint value) { put(int(value)); }
void put(bool value) { put(int(value)); }
void put(float value) { put(floatBitsToInt(value)); }
#define START uint i = gl_LocalInvocationIndex; int a = given[i], b = given[i + 16] >> 20 | 1; uint u = a, v = b;
";

/// Each sign of each operation on the same bits.
const INTEGERS: &str = "
layout(constant_id = 0) const int SHIFT = 3;
void main() { START
    put(a / b); put(u / v); put(u % v); put(abs(a) % abs(b)); put(a >> SHIFT + 1); put(u >> uint(SHIFT));
    put(min(a, b)); put(min(u, v)); put(clamp(a, -9, 9)); put(clamp(u, 9, 99)); put(abs(a)); put(sign(a));
    put(float(a)); put(float(u)); put(a < b); put(u < v); put(findMSB(a)); put(findMSB(u)); put(findLSB(a));
    put(bitCount(a)); put(bitfieldExtract(a, 4, 9)); put(bitfieldExtract(u, 4, 9)); put(int(float(b) * 0.5));
    int e; put(frexp(float(a), e)); put(e); put(ldexp(float(b), b & 3));
    put(isnan(intBitsToFloat(a | 0x7f000000))); put(isinf(float(a) * 3e38)); put(min(float(a), 1.0 / 0.0));
    put(faceforward(1.0, float(a), float(b))); put((abs(ivec2(a, b)) % ivec2(7, abs(b))).y);
    put(any(bvec2(uvec2(lessThan(ivec2(a, b), ivec2(0))) & uvec2(1, 0))));
#ifndef HLSL
    int high, low; imulExtended(a, b, high, low); put(high);
    uint upper, lower; umulExtended(u, v, upper, lower); put(upper);
#endif
}";

const SUBGROUPS: &str = "
void main() { START
    put(subgroupAdd(b)); put(subgroupMin(a)); put(subgroupMin(u)); put(subgroupExclusiveAdd(b)); put(subgroupInclusiveMax(a));
    put(subgroupClusteredXor(u, 4)); put(subgroupQuadSwapDiagonal(a)); put(subgroupQuadBroadcast(a < 0, 2));
    put(subgroupShuffleXor(a < 0, 1)); put(subgroupAllEqual(i / 8)); put(gl_SubgroupLtMask.x);
    if (a < 0) {
        put(subgroupElect()); put(subgroupBroadcastFirst(b < 0)); put(subgroupExclusiveOr(u)); put(subgroupOr(b < 0));
        put(subgroupBallotExclusiveBitCount(subgroupBallot(b < 0))); put(subgroupBallotFindMSB(subgroupBallot(true)));
    }
}";

const FLOW: &str = "
shared int tile[16];
shared uint total;
shared bvec2 flags[16];
int search(int key, out int steps) {
    for (steps = 0; steps < 16; steps++) { if (given[steps] > key) return steps; if (steps == 3) continue; key -= 999; }
    return -1;
}
void main() { START
    if (i == 0) total = 0;
    tile[i] = a; memoryBarrierShared(); barrier();
    atomicAdd(total, v); groupMemoryBarrier(); barrier();
    int steps, x = tile[15 - i], y = b;
    put(total); put(search(a, steps)); put(steps);
    do { int t = x; x = y; y = t; } while (--steps > 0);
    switch (a & 3) { case 0: x++; case 1: x *= 3; break; case 2: if (b < 0) break; default: y = 5; }
    switch (b & 6) { case 2: default: x += 7; break; case 4: if (a < 0) { x = search(b, y); break; } else { break; } case 6: y--; }
    flags[i] = bvec2(a < 0, b < 0); barrier(); put(flags[15 - i].x); put(flags[15 - i].y);
    put(x); put(y); put(given.length());
}";

const LAYOUTS: &str = "
struct Inner { float weight; };
layout(binding = 2, std140) uniform Fixed { float spaced[3]; mat2 turn; Inner inner; layout(row_major) mat2x3 rows; layout(offset = 176) int far; };
layout(binding = 3, PACKING) buffer Packed { int first; vec3 near; layout(row_major) mat3x2 turned; Inner inners[2]; vec3 last[]; } packed_in;
void main() { START
    put(spaced[i % 3]); put(turn[i & 1].y); put(inner.weight); put(rows[i & 1][i % 3]); put(rows[1].z); put(far);
    mat3x2 whole = packed_in.turned;
    put(whole[2].x); put(packed_in.near[i % 3]); put(packed_in.inners[i & 1].weight); put(packed_in.last[i].y);
    barrier();
    if (i == 0) { packed_in.turned[1] = vec2(1, 2); packed_in.last[20].y = 4; }
}";

/// The results of a shader, and of its translation once that is compiled again.
fn both_ways(
    sandbox: &Sandbox,
    program: &Program,
    target: &str,
    level: &str,
) -> Result<[Vec<Vec<u8>>; 2], String> {
    sandbox.write("a.comp", &program.source);
    let (name, env) = (
        format!("b.comp.{target}"),
        if target.ends_with("ssl") || target == "glsl" { "--target-env opengl" } else { "" },
    );
    sandbox.run(&format!("build a.comp {level} --allow unused --target {target} -o {name}")).result()?;
    let [original, again] = [("a.comp", ""), (&name, env)]
        .map(|(name, env)| interpreted(sandbox, name, program, &format!("{env} --allow warnings")));
    Ok([original?, again?])
}

fn go_round(target: &str, defines: &str, bodies: &[&str]) {
    let (sandbox, mut random) = (Sandbox::with(&[]), fastrand::Rng::with_seed(1));
    let given = Vec::from_iter((0..32).flat_map(|_| random.u32(..).to_le_bytes()));
    let floats = Vec::from_iter((0..128).flat_map(|index| (index as f32).to_le_bytes()));
    for body in bodies {
        let mut buffers = vec![given.clone(), vec![0; 16 * 64 * 4]];
        buffers.extend([floats.clone(), floats.clone()].into_iter().filter(|_| *body == LAYOUTS));
        let program = Program { source: format!("{HEAD}{defines}\n{body}"), buffers };
        for level in ["-O", "-O0"].into_iter().take(if target == "hlsl" { 1 } else { 2 }) {
            let outcome = both_ways(&sandbox, &program, target, level).and_then(|[original, again]| {
                assert!(original[1].iter().any(|&byte| byte != 0));
                compare_buffers(&again, &original, None)
            });
            outcome.unwrap_or_else(|how| panic!("{target} at {level}: {how}\n{body}"));
        }
    }
}

#[test]
fn wgsl_gives_the_values_of_its_source() {
    go_round("wgsl", "#define PACKING scalar", &[INTEGERS, SUBGROUPS, FLOW, LAYOUTS]);
    go_round("wgsl", "#define PACKING std140", &[LAYOUTS]);
}

#[test]
fn glsl_gives_the_values_of_its_source() {
    go_round("glsl", "#define PACKING std430", &[INTEGERS, SUBGROUPS, FLOW, LAYOUTS]);
    go_round("essl", "", &[INTEGERS, SUBGROUPS, FLOW]);
}

#[test]
#[ignore = "needs slangc"]
fn hlsl_gives_the_values_of_its_source() {
    go_round("hlsl", "#define HLSL\n#define PACKING scalar", &[INTEGERS, SUBGROUPS, FLOW, LAYOUTS]);
}

/// A program may use what the language lacks, and is then refused.
#[test]
fn random_programs_give_the_values_of_their_sources() {
    let (sandbox, mut translated, mut failures) = (Sandbox::with(&[]), 0, String::new());
    for (seed, target) in seeds_or("0..6").flat_map(|seed| [(seed, "wgsl"), (seed, "glsl")]) {
        match both_ways(&sandbox, &program(seed), target, "-O")
            .and_then(|[original, again]| compare(&again, &original))
        {
            Ok(()) => translated += 1,
            Err(refusal) if refusal.contains("cannot be written in") => println!("{seed}: {refusal}"),
            Err(how) => failures += &failure(seed, &program(seed), &format!("in {target}, {how}")),
        }
    }
    assert!(translated > 0 && failures.is_empty(), "{failures}");
}

const VERTEX: &str = "#version 450
layout(location = 0) in vec3 position;
layout(location = 0) out Varyings { vec2 uv; mat2 turn; flat int layer; } varyings;
void main() {
    gl_Position = vec4(position, 1); gl_PointSize = 1.0;
    varyings.uv = abs(position.xy); varyings.turn = mat2(0, 1, 1, 0); varyings.layer = 1;
}";

const FRAGMENT: &str = "#version 450
layout(location = 0) in Varyings { vec2 uv; mat2 turn; flat int layer; } varyings;
layout(location = 0) out vec4 colour;
layout(set = 1, binding = 2) uniform sampler2D albedo;
layout(set = 0, binding = 0) uniform Material { vec4 tint; } material;
layout(push_constant) uniform Push { float gain; } push;
void main() {
    if (varyings.uv.x < 0.3) discard;
    vec4 texel = texture(albedo, varyings.turn * varyings.uv);
    colour = texel * texel * material.tint * push.gain * 0.375 * varyings.layer;
}";

#[test]
fn a_pipeline_in_wgsl_draws_the_picture_of_its_source() {
    let sandbox = Sandbox::with(&[("a.vert", VERTEX), ("a.frag", FRAGMENT)]);
    sandbox.run("build . --target wgsl -o out/").success();
    let options = "--engine interp --size 16x16 --set material=1,0.5,1,1 --set push.gain=2";
    sandbox.run(&format!("run a.vert a.frag {options} -o a.png")).success();
    sandbox.run(&format!("run out/a.vert.wgsl out/a.frag.wgsl {options} -o b.png")).success();
    assert!(sandbox.read("a.png") == sandbox.read("b.png"));
}

#[test]
fn opengls_loose_uniforms_become_a_block() {
    let text = "#version 430
        struct Light { vec3 colour; bool is_on; };
        layout(local_size_x = 1) in;
        layout(location = 0) uniform float gain;
        layout(location = 1) uniform mat2 turn;
        layout(location = 2) uniform Light lights[2];
        layout(binding = 0) uniform Fixed { float bias; };
        layout(std430, binding = 0) buffer Results { vec3 result; };
        void main() { Light light = lights[1]; result = vec3(gain + bias, turn[1].x, light.is_on ? light.colour.z : 0); }";
    let sandbox = Sandbox::with(&[("a.comp", text)]);
    sandbox.write("uniforms", Vec::from_iter((1..=20).flat_map(|it| (it as f32).to_le_bytes())));
    sandbox.run("build a.comp --target-env opengl --target wgsl -o b.wgsl").success();
    let comment = String::from_utf8(sandbox.read("b.wgsl")).unwrap();
    expect![[r#"
        // Translated by lanescope to WGSL.
        // The uniforms outside blocks are in `uniforms`, at these offsets, laid out as `std140`:
        //        0  gain
        //       16  turn
        //       48  lights
        //   fixed (set 0, binding 0)     @group(0) @binding(0)
        //   results (set 0, binding 0)   @group(0) @binding(100)
        //   uniforms (set 1, binding 5)  @group(1) @binding(5)"#]]
    .assert_eq(comment.split("\n\n").next().unwrap());
    sandbox
        .run("run b.wgsl --engine interp --buffer 1.5=uniforms --buffer 0.0=uniforms --buffer 0.100=uniforms --out 0.100=out")
        .success();
    assert_eq!(super::words(&sandbox.read("out"))[..3], [2.0, 9.0, 19.0].map(f32::to_bits));
}

#[test]
fn an_array_textures_size_has_its_layers_in_wgsl() {
    let text = "#version 450\nlayout(binding = 0) uniform sampler2DArray sheets;\nlayout(location = 0) out uvec3 size;
        void main() { size = textureSize(sheets, 0); }";
    let wgsl = Sandbox::with(&[("a.frag", text)]).run("show code a.frag --target wgsl").success();
    assert!(wgsl.contains("textureDimensions(sheets") && wgsl.contains("textureNumLayers(sheets)"), "{wgsl}");
}

#[test]
fn each_text_starts_with_its_bindings_and_keeps_the_names() {
    let (sandbox, mut tops) = (Sandbox::with(&[("a.frag", FRAGMENT)]), String::new());
    for target in ["msl", "hlsl", "hlsl:5.0", "wgsl", "glsl", "essl:300"] {
        let text = sandbox.run(&format!("show code a.frag --target {target}")).success();
        assert!(["albedo", "texel", "tint", "colour"].iter().all(|name| text.contains(name)), "{text}");
        tops.extend(
            text.lines().take_while(|line| !line.is_empty()).chain([""]).flat_map(|line| [line, "\n"]),
        );
    }
    expect![[r#"
        // Translated by lanescope to Metal 2.3.
        // The entry point is `main0`.
        //   material (set 0, binding 0)  buffer(0)
        //   albedo (set 1, binding 2)    texture(0), sampler(0)
        //   push                         buffer(1)

        // Translated by lanescope to HLSL for shader model 5.1.
        // The entry point is `main`.
        //   material (set 0, binding 0)  register(b0, space0)
        //   albedo (set 1, binding 2)    register(t2, space1), register(s2, space1)
        //   push                         register(b1, space0)

        // Translated by lanescope to HLSL for shader model 5.0.
        // The entry point is `main`.
        //   material (set 0, binding 0)  register(b0)
        //   albedo (set 1, binding 2)    register(t10), register(s10)
        //   push                         register(b1)

        // Translated by lanescope to WGSL.
        //   material (set 0, binding 0)        @group(0) @binding(0)
        //   albedo (set 1, binding 2)          @group(1) @binding(2)
        //   albedo_sampler (set 1, binding 2)  @group(1) @binding(102)
        //   push                               var<immediate>

        #version 450
        // Translated by lanescope to GLSL 450.
        //   Material (set 0, binding 0)  uniform block 0
        //   albedo (set 1, binding 2)    texture unit 10
        //   push                         plain uniforms

        #version 300 es
        // Translated by lanescope to GLSL ES 300.
        // This version has no `binding`, so the application gives each resource its slot.
        //   Material (set 0, binding 0)  uniform block 0
        //   albedo (set 1, binding 2)    texture unit 10
        //   push                         plain uniforms

    "#]]
    .assert_eq(&tops);
    let info: Value =
        serde_json::from_str(&sandbox.run("show info a.frag --target msl --json").success()).unwrap();
    assert_eq!(
        info["translations"][0]["bindings"][1],
        json!({ "name": "albedo", "set": 1, "binding": 2, "slot": "texture(0), sampler(0)" })
    );
}

#[test]
fn the_lines_of_a_translation_are_tied_to_the_source() {
    let mut editor = Editor::with(&[("a.frag", FRAGMENT)]);
    editor.open("a.frag");
    for target in ["msl", "hlsl", "wgsl", "essl"] {
        assert_eq!(
            tied_lines(&mut editor, "a.frag", json!({ "view": "code", "target": target }), "0.375"),
            [10],
            "{target}"
        );
    }
}

#[test]
fn what_a_language_lacks_is_an_error_at_its_line() {
    let compute = |line| {
        format!(
            "{HEAD}layout(binding = 2, r32ui) uniform uimage2D image;\nvoid main() {{ START\nput(a);\n{line}\nput(b);\n}}"
        )
    };
    let cases = [
        ("msl", "a.comp", compute("put(float(sqrt(double(a))));")),
        ("msl:2.1", "a.comp", compute("imageAtomicAdd(image, ivec2(0), 1);")),
        ("wgsl", "a.comp", compute("imageAtomicAdd(image, ivec2(0), 1);")),
        ("wgsl", "a.comp", compute("memoryBarrierBuffer();")),
        ("hlsl", "a.vert", VERTEX.replace("= 1.0", "= 4.0")),
        (
            "msl",
            "a.geom",
            "#version 450\nlayout(points) in;\nlayout(points, max_vertices = 1) out;\nvoid main() {}".into(),
        ),
    ];
    let refusal = |(target, name, text): (&str, &str, String)| {
        Sandbox::with(&[(name, &text)])
            .run(&format!("build {name} --target {target} --allow unused --message-format short"))
            .failure(1)
    };
    expect![[r#"
        a.comp:19:15: warning: `u` is never used
        a.comp:19:15: warning: `v` is never used
        a.comp:21:16: error: this cannot be written in Metal: it has no 64-bit floats
        a.comp:19:15: warning: `u` is never used
        a.comp:19:15: warning: `v` is never used
        a.comp:21:1: error: this cannot be written in Metal: atomics on a texture need version 3.1
        a.comp:19:15: warning: `u` is never used
        a.comp:19:15: warning: `v` is never used
        a.comp:21:1: error: this cannot be written in WGSL: it has no atomics on images
        a.comp:19:15: warning: `u` is never used
        a.comp:19:15: warning: `v` is never used
        a.comp:21:1: error: this cannot be written in WGSL: it has no memory barrier but one at which the whole workgroup waits
        a.vert:5:38: error: this cannot be written in HLSL: it has no built-in variable `PointSize`
        a.geom:4:6: error: this cannot be written in Metal: the geometry stage is not supported there
    "#]].assert_eq(&cases.map(refusal).concat());
}

#[test]
fn each_entry_point_gets_a_file_and_no_source_is_replaced_or_mistaken() {
    let both = "@vertex fn vs() -> @builtin(position) vec4f { return vec4f(1); }\n@fragment fn fs() -> @location(0) vec4f { return vec4f(1); }";
    let sandbox = Sandbox::with(&[("a.wgsl", both), ("b.frag", FRAGMENT)]);
    for target in ["msl", "wgsl", "wgsl", "glsl"] {
        sandbox.run(&format!("build . --target {target} -MD")).success();
    }
    let mut names = Vec::from_iter(
        std::fs::read_dir(sandbox.root()).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap()),
    );
    names.retain(|name| !name.ends_with(".d"));
    names.sort();
    expect!["a.wgsl a.wgsl.fs.glsl a.wgsl.fs.metal a.wgsl.vs.glsl a.wgsl.vs.metal a.wgsl.wgsl b.frag b.frag.glsl b.frag.metal b.frag.wgsl"].assert_eq(&names.join(" "));
    assert!(sandbox.path("a.wgsl.vs.metal.d").exists());
    assert!(sandbox.run("build a.wgsl --target msl -o one.metal").failure(2).contains("--entry"));
    sandbox.write("b.frag.hlsl", "// Mine.");
    assert!(sandbox.run("build b.frag --target hlsl").failure(2).contains("not lanescope's own"));
    assert_eq!(sandbox.read("b.frag.hlsl"), b"// Mine.");
}

#[test]
fn a_save_writes_the_projects_translations() {
    let project = "[build]\non-save = true\ntargets = [\"msl\", \"essl:300\"]";
    let mut editor = Editor::with(&[("a.frag", FRAGMENT), ("lanescope.toml", project)]);
    editor.open("a.frag");
    editor.save("a.frag");
    let built = editor.wait_for("lanescope/built", |_| true);
    assert_eq!(built["outputs"], json!([editor.uri("build/a.frag.metal"), editor.uri("build/a.frag.essl")]));
    assert!(editor.sandbox.read("build/a.frag.essl").starts_with(b"#version 300 es\n"));
}
