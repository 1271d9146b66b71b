//! Object files and their headers, from C.

use lanescope_testing::generator::program;
use lanescope_testing::{Sandbox, in_repository};

use crate::random;

const SUMS: &str = "workgroup 0 adds up to 2080\nworkgroup 1 adds up to 6176\n";
const STRICT: &str = "-std=c11 -Wall -Wextra -Werror";
/// Each target, its C compiler, and an emulator of the oldest processor that it is for.
const OLDEST: [(&str, &str, &str, &str); 2] = [
    ("aarch64", "aarch64-linux-gnu-gcc", "qemu-aarch64", "cortex-a53"),
    ("x86-64", "cc", "qemu-x86_64", "Nehalem"),
];

fn example(target: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    for name in ["prefix_sum.comp", "prefix_sum.c"] {
        sandbox.write(name, std::fs::read(in_repository(&format!("docs/examples/{name}"))).unwrap());
    }
    sandbox.run(&format!("build prefix_sum.comp --target {target} -o prefix_sum.comp.o")).success();
    sandbox
}

fn link(sandbox: &Sandbox, compiler: &str, inputs: &str) {
    sandbox.run_program(compiler, format!("{STRICT} {inputs} -lm -o host").split(' ')).success();
}

fn run_host(sandbox: &Sandbox) -> String {
    sandbox.run_program(sandbox.path("host"), [""; 0]).success()
}

#[test]
#[cfg_attr(windows, ignore = "needs cc")]
fn the_example_links_and_runs() {
    let sandbox = example("cpu");
    link(&sandbox, "cc", "prefix_sum.c prefix_sum.comp.o");
    assert_eq!(run_host(&sandbox), SUMS);
}

#[test]
#[ignore = "needs qemu-user and aarch64-linux-gnu-gcc, on x86-64"]
fn the_example_runs_on_the_oldest_processors() {
    for (target, compiler, emulator, processor) in OLDEST {
        let sandbox = example(target);
        link(&sandbox, compiler, "-static prefix_sum.c prefix_sum.comp.o");
        assert_eq!(sandbox.run_program(emulator, ["-cpu", processor, "host"]).success(), SUMS);
    }
}

/// Binds the files that its arguments name, in order, and writes them back.
const FILE_HOST: &str = r#"#include <stdio.h>
    #include "a.h"
    static _Alignas(16) char bytes[16][1 << 20];
    int main(int count, char **paths) {
        struct { void *data; uint64_t size; } buffers[16];
        FILE *files[16];
        for (int n = 0; n < count - 1; n++) {
            files[n] = fopen(paths[n + 1], "r+b");
            buffers[n].data = bytes[n];
            buffers[n].size = fread(bytes[n], 1, sizeof bytes[n], files[n]);
        }
        int status = a_comp_dispatch((void *)buffers, (uint32_t[]){1, 1, 1}, 0, 1);
        for (int n = 0; n < count - 1; n++) {
            rewind(files[n]);
            fwrite(bytes[n], 1, buffers[n].size, files[n]);
        }
        return status;
    }"#;

#[test]
#[ignore = "needs qemu-user and aarch64-linux-gnu-gcc, on x86-64"]
fn random_programs_run_on_the_oldest_processors() {
    let sandbox = Sandbox::with(&[("host.c", FILE_HOST)]);
    for seed in random::seeds_or("0..4") {
        let program = program(seed);
        sandbox.write("a.comp", &program.source);
        let expected = random::interpreted(&sandbox, "a.comp", &program, "").unwrap();
        for (target, compiler, emulator, processor) in OLDEST {
            sandbox.run(&format!("build a.comp --target {target} -o a.o")).success();
            link(&sandbox, compiler, "-static host.c a.o");
            let names: Vec<_> = (0..program.buffers.len()).map(|binding| binding.to_string()).collect();
            names.iter().zip(&program.buffers).for_each(|(name, bytes)| sandbox.write(name, bytes));
            let header = String::from_utf8(sandbox.read("a.h")).unwrap();
            let used = header.split("/* set 0, binding ").skip(1).filter_map(|rest| rest.split(' ').next());
            sandbox.run_program(emulator, ["-cpu", processor, "host"].into_iter().chain(used)).success();
            let found = names.iter().map(|name| sandbox.read(name)).collect();
            assert_eq!(random::compare(&found, &expected), Ok(()), "seed {seed} on {target}");
        }
    }
}

#[test]
#[cfg_attr(windows, ignore = "needs cc")]
fn a_vertex_shader_takes_arrays_and_a_block_of_any_layout() {
    let shader = "#version 450
        struct Part { vec3 at; float weights[2]; };
        layout(binding = 0) uniform Scene { float new; layout(row_major) mat2x3 turn; Part parts[2]; } scene;
        layout(location = 0) in vec2 position;
        layout(location = 0) out float shade;
        void main() {
            gl_Position = vec4(scene.turn * position + scene.parts[1].at, 1);
            shade = scene.parts[gl_VertexIndex & 1].weights[1] + sinh(scene.new);
        }";
    let host = r#"#include <stdio.h>
        #include "a.h"
        int main(void) {
            a_vert_Scene scene = {.turn = {{1, 2}, {3, 4}, {5, 6}}};
            scene.parts[1].at[2] = 100;
            scene.parts[1].weights[1][0] = 7;
            float position[3][2] = {{0, 0}, {1, 10}, {0, 0}}, shade[4] = {-1, -1, -1, -1};
            a_vert_gl_PerVertex out[3];
            a_vert_bindings bindings = {.scene = {&scene, sizeof scene}, .position = {position, sizeof position},
                                        .shade = {shade, sizeof shade}, .gl_PerVertex = {out, sizeof out}};
            const uint32_t vertices[3] = {3, 0, 0};
            int status = a_vert_dispatch(&bindings, vertices, 0, a_vert_workgroups(vertices));
            printf("%g %g %g %g %g", out[1].gl_Position[0], out[1].gl_Position[2], shade[1], shade[2], shade[3]);
            return status;
        }"#;
    let sandbox = Sandbox::with(&[("a.vert", shader), ("host.c", host)]);
    sandbox.run("build a.vert --target cpu -o a.o").success();
    link(&sandbox, "cc", "host.c a.o");
    assert_eq!(run_host(&sandbox), "21 165 7 0 -1");
}

#[test]
fn what_cannot_be_built_is_named_and_nothing_is_lost() {
    let clock = "#version 450\n#extension GL_ARB_shader_clock : require
        layout(binding = 0) buffer Out { uvec2 now; };\nvoid main() { now = clock2x32ARB(); }";
    let sandbox =
        Sandbox::with(&[("a.comp", clock), ("b.comp", "#version 450\nvoid main() {}"), ("b.h", "mine")]);
    let refusal = sandbox.run("build a.comp --target cpu -o a.o --message-format short").failure(1);
    assert_eq!(refusal, "a.comp:4:21: error: the CPU target does not support `OpReadClockKHR`\n");
    assert!(sandbox.run("build b.comp --target cpu -o b.o").failure(2).contains("the header would replace"));
    assert_eq!(sandbox.read("b.h"), b"mine");
}

#[test]
fn the_code_view_has_a_helpers_own_instructions() {
    let shader = "#version 450
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer Data { float v[]; };
        float root(float x) { return sqrt(x); }
        void main() { v[gl_LocalInvocationIndex] = root(v[gl_LocalInvocationIndex]) / 3.0; }";
    let sandbox = Sandbox::with(&[("a.comp", shader)]);
    let [whole, helper] = ["", "--function root"]
        .map(|part| sandbox.run(&format!("show code a.comp --target x86-64 {part}")).success());
    assert!(whole.contains("sqrtps") && whole.contains("divps") && whole.contains("; calloc"), "{whole}");
    assert!(helper.contains("sqrtps") && !helper.contains("divps"), "{helper}");
    let helper = sandbox.run("show code a.comp --target aarch64 --function root").success();
    assert!(helper.contains("fsqrt") && !helper.contains("fdiv"), "{helper}");
}
