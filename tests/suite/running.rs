//! `lanescope run`

use expect_test::expect;
use lanescope_testing::Sandbox;

fn compute(text: &str) -> Sandbox {
    let extensions = ["KHR_shader_subgroup_arithmetic", "KHR_shader_subgroup_shuffle", "EXT_debug_printf"];
    let extensions = extensions.map(|name| format!("#extension GL_{name} : require\n")).concat();
    Sandbox::with(&[("a.comp", &format!("#version 450\n{extensions}#line 1\n{text}"))])
}

const SUM: &str = "\
layout(local_size_x = 8) in;
layout(binding = 0) buffer Out { uint totals[]; };
void main() { totals[gl_LocalInvocationIndex] = subgroupAdd(gl_LocalInvocationIndex); }
";

#[test]
fn buffers_push_constants_and_specializations_reach_the_shader() {
    let sandbox = compute(
        "layout(constant_id = 3) const int BIAS = 0;
        struct Item { vec2 at; int n; };
        layout(push_constant) uniform Push { float scale; };
        layout(set = 1, binding = 2) buffer Items { mat2 turn; Item items[]; };
        void main() {
            uint id = gl_WorkGroupID.y;
            items[id] = Item(vec2(id, 1) * scale, items.length() + BIAS);
            turn = mat2(1.5);
            debugPrintfEXT(\"item %u is at %.1v2f\", id, items[id].at);
        }",
    );
    sandbox.write("push", 0.5f32.to_le_bytes());
    let command =
        "run a.comp --groups 1,3 --buffer 1.2=zero:48 --push push --spec 3=-7 --print 1.2 --out 1.2=out";
    expect![[r#"
        item 0 is at 0.0, 0.5
        item 1 is at 0.5, 0.5
        item 2 is at 0.0, 0.0
        turn = ((1.5, 0.0), (0.0, 1.5))
        items[0].at = (0.0, 0.5)
        items[0].n = -5
        items[1].at = (0.5, 0.5)
        items[1].n = -5
    "#]]
    .assert_eq(&sandbox.run(command).success());
    assert_eq!(sandbox.read("out")[40..44], (-5i32).to_le_bytes());
}

#[test]
fn several_sizes_are_compared() {
    let sandbox = compute(SUM);
    let run = |sizes| sandbox.run(&format!("run a.comp --buffer 0.0=zero:32 --subgroup-size {sizes}"));
    assert_eq!(run("8,16,128 --profile portable").success(), "");
    expect![[r#"
        error: `totals[0]` of the buffer at 0.0 is 6 with subgroups of 4, but 28 with subgroups of 8
    "#]]
    .assert_eq(&run("4,8").failure(1));
    assert!(run("8 --repeat 2").success().starts_with("compile_ms="));
}

#[test]
fn a_bad_command_line_is_refused_before_anything_runs() {
    let sandbox = compute(SUM);
    let commands = ["", "--buffer 0.0=nowhere", "--buffer 0.0=zero:4 --out 0.1=out", "-o a.png"];
    let said = commands.map(|options| sandbox.run(&format!("run a.comp {options}")).failure(2));
    expect![[r#"
        error: the shader uses the buffer `Out` at 0.0, and none is given
        error: cannot read `nowhere`: NOT FOUND
        error: no buffer is given for 0.1, so there is nothing to print or write
        error: a picture needs a fragment shader
    "#]]
    .assert_eq(&said.concat().replace(&std::io::Error::from_raw_os_error(2).to_string(), "NOT FOUND"));
}

#[test]
fn faults_are_shown_at_their_lines() {
    let sandbox = compute(
        "layout(local_size_x = 8) in;
        layout(binding = 0) buffer Out { uint words[]; };
        void main() {
            uint id = gl_LocalInvocationIndex;
            if (id > 0) words[id] = subgroupShuffle(id, 0);
            while (words[0] == 0) words[1]++;
        }",
    );
    let command = "run a.comp --buffer 0.0=zero:32 --out 0.0=out --max-steps 5000";
    assert!(sandbox.run(command).failure(1).contains("in this loop after 5000 steps\n --> a.comp:6:13"));
    let errors = sandbox.run(&format!("{command} --engine interp")).failure(1);
    expect![[r#"
        warning: this reads an inactive lane, and the undefined result is used [inactive-lane]
         --> a.comp:5:37
          |
        5 |             if (id > 0) words[id] = subgroupShuffle(id, 0);
          |                                     ^^^^^^^^^^^^^^^^^^^^^^
          |
         ::: a.comp:5:25
          |
        5 |             if (id > 0) words[id] = subgroupShuffle(id, 0);
          |                         ---------------------------------- used here
          |
          = note: lane 1 read lane 0, in a subgroup of 8
          = note: first in invocation (1, 0, 0) of workgroup (0, 0, 0)
          = note: it happens 7 times

        error: the shader was still running in this loop after 5000 steps
         --> a.comp:6:13
          |
        6 |             while (words[0] == 0) words[1]++;
          |             ^^^^^
          |
          = note: in invocation (0, 0, 0) of workgroup (0, 0, 0)
          = note: if it does end, raise the limit with `--max-steps`

    "#]]
    .assert_eq(&errors);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn an_image_goes_out_as_a_png_and_comes_back_as_a_texture() {
    let sandbox = compute(
        "layout(binding = 0, rgba8) writeonly uniform image2D picture;
        void main() { imageStore(picture, ivec2(gl_WorkGroupID), vec4(gl_WorkGroupID.xy, 0.2, 1)); }",
    );
    sandbox.run("run a.comp --groups 3,2 --image 0.0=2x2 --out 0.0=a.png").success();
    sandbox.write(
        "b.comp",
        "#version 450
        layout(binding = 0) uniform sampler2D picture;
        layout(binding = 1, r32ui) uniform uimage2D counts;
        layout(binding = 2) buffer Out { vec4 between, gathered, outside; ivec2 size; uint before; };
        void main() {
            between = texture(picture, vec2(0.375, 2.0));
            gathered = textureGather(picture, vec2(0.5), 1);
            outside = texelFetch(picture, ivec2(2, 0), 0);
            size = textureSize(picture, 0);
            before = imageAtomicAdd(counts, ivec2(1, 0), 5);
        }",
    );
    sandbox.write("counts", [1u32, 2].map(u32::to_le_bytes).concat());
    let command = "run b.comp --image 0.0=a.png --sampler 0.0=clamp --image 0.1=2x1:counts --buffer 0.2=zero:60 --print 0.2 --out 0.1=counts";
    expect![[r#"
        between = (0.25, 1.0, 0.2, 1.0)
        gathered = (1.0, 1.0, 0.0, 0.0)
        outside = (0.0, 0.0, 0.0, 0.0)
        size = (2, 2)
        before = 2
    "#]]
    .assert_eq(&sandbox.run(command).success());
    assert_eq!(sandbox.read("counts"), [1u32, 7].map(u32::to_le_bytes).concat());
}

#[test]
fn an_endless_loop_prints_only_so_much() {
    let sandbox = compute(
        "layout(local_size_x = 32) in;\nvoid main() { for (uint n = 0;; n++) debugPrintfEXT(\"%u\", n); }",
    );
    for engine in ["cpu", "interp"] {
        let outcome = sandbox.run(&format!("run a.comp --engine {engine} --max-steps 1000000"));
        assert!((1000..4000).contains(&outcome.out.lines().count()), "{}", outcome.out.lines().count());
        assert!(outcome.failure(1).contains("--max-steps"));
    }
}

#[test]
fn opengls_uniforms_and_bindings_are_kept_apart() {
    let sandbox = compute(
        "uniform int unset; uniform int preset = 7;
        layout(binding = 0) buffer Out { int before, sum; };
        layout(binding = BINDING) uniform In { int given; };
        void main() { sum = unset + preset + given; }",
    );
    sandbox.write("data", [100i32, 0].map(i32::to_le_bytes).concat());
    for engine in ["cpu", "interp"] {
        let run = |binding| {
            sandbox.run(&format!("run a.comp --target-env opengl --engine {engine} -DBINDING={binding} --buffer 0.0=data --buffer 0.1=zero:16 --print 0.0"))
        };
        assert_eq!(run(1).success(), "before = 100\nsum = 7\n");
        assert!(run(0).failure(2).contains("both have the binding 0"));
    }
}

#[test]
fn a_run_never_overwrites_its_source() {
    assert!(
        compute(SUM).run("run a.comp --buffer 0.0=zero:32 --out 0.0=a.comp").failure(2).contains("own files")
    );
}
