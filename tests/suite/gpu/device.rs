//! `run --engine vulkan`, on lavapipe and on SwiftShader.

use std::process::Command;

use lanescope_testing::{Outcome, Sandbox, binary};

const SWIFTSHADER: &str = "/usr/lib/chromium/vk_swiftshader_icd.json";

const MIXED: &str = "#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 16) in;
layout(set = 2, binding = 1) buffer Data { uint sums[16]; float waves[16]; uint beyond; uint rest[]; };
layout(binding = 0) uniform Scale { float scale; } scales[2];
layout(binding = 1) uniform sampler2D picture;
layout(binding = 2, rgba8) uniform writeonly image2D copy;
layout(push_constant) uniform Push { uint step; };
void main() {
    uint id = gl_LocalInvocationIndex;
    sums[id] = subgroupInclusiveAdd(step);
    waves[id] = exp(scales[1].scale * id / 16.0);
    imageStore(copy, ivec2(id % 4, id / 4), textureLod(picture, (vec2(id % 4, id / 4) + 0.5) / 4.0, 0.0).bgra);
    rest[1000 + id] = 1;
}
";

const DRAW: &str = "#!amber
SHADER vertex place GLSL
#version 450
layout(location = 0) in vec3 corner;
void main() { gl_Position = vec4(corner, 1); }
END
SHADER fragment paint GLSL
#version 450
layout(binding = 0) uniform Paint { vec4 paint; };
layout(location = 0) out vec4 colour;
void main() { colour = paint; }
END
BUFFER corners DATA_TYPE vec3<float> DATA -1 -1 0.25  0 -1 0.25  -1 9 0.25  -1 -1 0.5  3 -1 0.5  -1 3 0.5 END
BUFFER paint DATA_TYPE vec4<float> DATA 0.2 0 0.4 1 END
BUFFER frame FORMAT B8G8R8A8_UNORM
BUFFER depths FORMAT D32_SFLOAT_S8_UINT
PIPELINE graphics draw
  ATTACH place
  ATTACH paint
  FRAMEBUFFER_SIZE 8 8
  VERTEX_DATA corners LOCATION 0
  BIND BUFFER paint AS uniform DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER frame AS color LOCATION 0
  BIND BUFFER depths AS depth_stencil
  DEPTH
    TEST on
    WRITE on
    COMPARE_OP less
  END
  BLEND
    SRC_COLOR_FACTOR one
    DST_COLOR_FACTOR one
  END
END
CLEAR_COLOR draw 0 51 0 255
CLEAR draw
RUN draw DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT 6
EXPECT frame IDX 0 0 SIZE 2 2 EQ_RGBA 51 51 102 255
EXPECT frame IDX 6 6 SIZE 2 2 EQ_RGBA 51 51 102 255
";

/// Calls `check` with a way to run `lanescope` on each device, and with the size of its subgroups.
fn on_each_device(sandbox: &Sandbox, check: impl Fn(&dyn Fn(&str) -> Outcome, u32)) {
    let lavapipe = std::env::var("VK_DRIVER_FILES").expect("`.ci/tools` sets VK_DRIVER_FILES");
    for (driver, lanes) in [(&*lavapipe, 8), (SWIFTSHADER, 4)] {
        let run = |arguments: &str| {
            let mut command = Command::new(binary());
            command.args(["run", "--engine", "vulkan"]).args(arguments.split_whitespace());
            command.envs([("VK_DRIVER_FILES", driver), ("LP_NATIVE_VECTOR_WIDTH", "256")]);
            Outcome::of(command.current_dir(sandbox.root()))
        };
        check(&run, lanes);
    }
}

#[test]
#[ignore = "needs lavapipe and SwiftShader"]
fn a_device_gives_the_interpreters_results_and_its_own_times() {
    let sandbox = Sandbox::with(&[("a.comp", MIXED)]);
    sandbox.write(
        "texels",
        (0..64u8).flat_map(|n| (f32::from(4 * n) / 255.0).to_le_bytes()).collect::<Vec<_>>(),
    );
    sandbox.write("scale", 2f32.to_le_bytes());
    sandbox.write("step", 3u32.to_le_bytes());
    let inputs = "a.comp --buffer 2.1=zero:136 --buffer 0.0=zero:4 --buffer 0.0.1=scale --push step \
        --image 0.1=4x4:texels --image 0.2=4x4";
    on_each_device(&sandbox, |run, lanes| {
        let printed = run(&format!("{inputs} --compare --print 2.1 --out 0.2=copy --repeat 2")).success();
        let last_sum = format!("sums[15] = {}\n", 3 * lanes);
        assert!(printed.contains(&last_sum) && printed.contains("waves[8] = 2.718"), "{printed}");
        let time: f64 = printed.split("best_dispatch_ms=").nth(1).unwrap().trim().parse().unwrap();
        assert!(time > 0.0);
        assert_eq!(sandbox.read("copy")[4..8], [24, 20, 16, 28]);
        assert!(run("a.comp").failure(2).contains("none are given"));
        assert!(run(&format!("{inputs} --subgroup-size 64")).failure(1).contains("subgroups of 64"));
        assert!(
            run(&format!("{inputs} --device 7")).failure(2).contains("`device:7` is not among the 1 Vulkan")
        );
    });
}

#[test]
#[ignore = "needs lavapipe and SwiftShader"]
fn a_difference_from_the_interpreter_is_named() {
    // A device's sine is rough this far from zero.
    let source = "#version 450\nlayout(binding = 0) buffer B { float x; };\nvoid main() { x = sin(x); }";
    let sandbox = Sandbox::with(&[("a.comp", source)]);
    on_each_device(&sandbox, |run, _| {
        let printed = run("a.comp --set x=1e12 --compare").failure(1);
        assert!(
            printed.contains("`x` of the buffer at 0.0 is") && printed.contains("in the interpreter"),
            "{printed}"
        );
        run("a.comp --set x=1 --compare=3").success();
    });
}

#[test]
#[ignore = "needs lavapipe and SwiftShader"]
fn a_script_draws_with_its_depths_and_its_blending() {
    let sandbox = Sandbox::with(&[("a.amber", DRAW), ("b.amber", &DRAW.replace("TEST on", "TEST off"))]);
    on_each_device(&sandbox, |run, _| {
        assert!(run("a.amber --times").success().starts_with("draw_ms="));
        assert!(run("b.amber").failure(1).contains("b.amber:"));
    });
}
