//! Pictures of several stages, and of Shadertoy's shaders.

use lanescope_testing::Sandbox;

use super::{on_both_engines, pixels, read_back};

const LIT_VERTEX: &str = "#version 450
layout(binding = 0) uniform Camera { mat4 projection, view, model; } ubo;
layout(location = 0) in vec3 inPos;
layout(location = 1) in vec3 inNormal;
layout(location = 0) out vec3 normal;
void main() {
    normal = mat3(ubo.model) * inNormal;
    gl_Position = ubo.projection * ubo.view * ubo.model * vec4(inPos, 1);
}";

const LIT_FRAGMENT: &str = "#version 450
layout(binding = 1) uniform Light { vec3 lightDir; vec4 tint; } ubo;
layout(location = 0) in vec3 normal;
layout(location = 0) out vec4 colour;
void main() {
    float light = max(dot(normalize(normal), ubo.lightDir), 0);
    colour = vec4(ubo.tint.rgb * light, gl_FrontFacing);
}";

fn lit() -> Sandbox {
    Sandbox::with(&[("a.vert", LIT_VERTEX), ("a.frag", LIT_FRAGMENT)])
}

fn assert_is_a_sphere_lit_from_above(picture: &[[u8; 4]]) {
    let [corner, top, bottom] = [(0, 0), (8, 4), (8, 12)].map(|(x, y)| picture[16 * y + x]);
    assert_eq!((corner, top[3], bottom[3]), ([0; 4], 255, 255));
    assert!(top[0] > 200 && bottom[0] < top[0] / 2, "{top:?} {bottom:?}");
}

#[test]
fn stand_ins_give_a_lit_sphere_the_right_way_up_in_both_apis() {
    assert_is_a_sphere_lit_from_above(&on_both_engines(&lit(), "a.frag a.vert --size 16x16"));
    // Nothing has a location, and the varyings are declared in another order.
    let vertex = "#version 330\nuniform mat4 transform; in vec3 a, b; out vec2 other; out vec3 normal;
        void main() { other = a.xy; normal = b; gl_Position = transform * vec4(a, 1); }";
    let fragment = "#version 330\nuniform vec3 lightPos; in vec3 normal; in vec2 other; out vec4 colour;
        void main() { colour = vec4(vec3(dot(normal, normalize(lightPos))), gl_FrontFacing); }";
    let sandbox = Sandbox::with(&[("one.vs", vertex), ("other.fs", fragment)]);
    assert_is_a_sphere_lit_from_above(&on_both_engines(&sandbox, "one.vs other.fs --size 16x16"));
}

#[test]
fn a_uniform_of_either_stage_is_set_by_name() {
    let picture =
        pixels(&lit(), "a.vert a.frag --size 16x16 --mesh plane --set ubo.tint=0,1,0,1 --set lightDir=0,0,1");
    assert_eq!(picture[16 * 8 + 8], [0, 255, 0, 255]);
    assert!(
        pixels(&lit(), "a.vert a.frag --size 4x4 --set ubo.model=0").iter().all(|pixel| *pixel == [0; 4])
    );
}

#[test]
fn a_trace_follows_a_pixels_fragment_or_one_of_its_vertices() {
    let trace =
        |more: &str| lit().run(&format!("run a.vert a.frag --mesh plane --camera 0,0,3 --size 16x16 {more}"));
    let fragment = trace("--trace 8,8 --set lightDir=0,0,0.5").success();
    assert!(
        fragment.ends_with("a.frag:6: light = 0.5\na.frag:7: colour = vec4(0.5, 0.5, 0.5, 1.0)\n"),
        "{fragment}"
    );
    let vertex = trace("--trace 8,8 --vertex 2").success();
    assert!(vertex.contains("a.vert:7: normal = vec3(0.0, 0.0, 1.0)\na.vert:8: gl_Position"), "{vertex}");
    assert!(trace("--trace 0,0").failure(2).contains("no fragment is drawn at pixel (0, 0)"));
}

#[test]
fn a_check_names_the_pixel_in_a_pipeline() {
    let fragment = "#version 450\nlayout(location = 0) out vec4 colour;
        void main() { float table[2] = {1, 2}; colour = vec4(table[gl_FragCoord.xy == vec2(9.5, 6.5) ? 2 : 0]); }";
    let sandbox = Sandbox::with(&[("a.vert", LIT_VERTEX), ("a.frag", fragment)]);
    let message = sandbox.run("run a.vert a.frag --mesh cube --size 16x16 --check").failure(1);
    assert!(message.contains("`table[2]` is out of range") && message.contains("pixel (9, 6)"), "{message}");
    lit().run("run a.vert a.frag --mesh cube --size 8x8 --check").success();
}

#[test]
fn task_and_mesh_shaders_draw_their_primitives() {
    let header = "#version 460\n#extension GL_EXT_mesh_shader : require\n";
    let payload = "struct Work { uint first; float red; }; taskPayloadSharedEXT Work work;";
    let task = format!(
        "{header}{payload} void main() {{ work = Work(2 * gl_WorkGroupID.x, 0.2); EmitMeshTasksEXT(2, 1, 1); }}"
    );
    // Each workgroup covers one pixel, and then again with a primitive that is culled.
    let mesh = format!(
        "{header}{payload}
        layout(local_size_x = 3) in;
        layout(triangles, max_vertices = 3, max_primitives = 2) out;
        layout(location = 0) out float red[];
        layout(location = 1) perprimitiveEXT out float green[];
        void main() {{
            SetMeshOutputsEXT(3, 2);
            uint own = gl_LocalInvocationIndex, column = work.first + gl_WorkGroupID.x;
            gl_MeshVerticesEXT[own].gl_Position = vec4((column + vec3(0, 1, 0.5)[own]) / 2 - 1, own == 2 ? 2 : -1, 0, 1);
            red[own] = work.red;
            if (own == 2) return;
            gl_PrimitiveTriangleIndicesEXT[own] = uvec3(0, 1, 2);
            gl_MeshPrimitivesEXT[own].gl_CullPrimitiveEXT = own == 1;
            green[own] = (column + 100 * own) / 255.0;
        }}"
    );
    let fragment = format!(
        "{header}layout(location = 0) in float red; layout(location = 1) perprimitiveEXT in float green;
        layout(location = 0) out vec4 colour; void main() {{ colour = vec4(red, green, 0, 1); }}"
    );
    let sandbox = Sandbox::with(&[("a.task", &task), ("a.mesh", &mesh), ("a.frag", &fragment)]);
    let expected = [0, 1, 2, 3].map(|column| [51, column, 0, 255]);
    assert_eq!(on_both_engines(&sandbox, "a.task a.mesh a.frag --groups 2 --size 4x1"), expected);
}

#[test]
fn stages_that_make_no_pipeline_are_refused() {
    let sandbox = lit();
    sandbox.write("a.tesc", "#version 450\nlayout(vertices = 3) out; void main() {}");
    assert!(sandbox.run("run a.vert a.tesc a.frag -o a.png").failure(2).contains("both tessellation stages"));
    assert!(sandbox.run("run a.vert a.vert -o a.png").failure(2).contains("one vertex shader"));
    assert!(
        sandbox.run("run a.vert a.frag -o a.png --samples 3").failure(2).contains("1, 2, 4, 8 or 16 samples")
    );
}

#[test]
fn shadertoys_and_glslviewers_inputs_follow_the_options() {
    let toy = "void mainImage(out vec4 c, vec2 p) { c = vec4(iTime + p.y, iMouse.y, iResolution.x + float(iFrame), 0) / 255.; }";
    let viewer = "uniform float u_time; uniform vec2 u_resolution, u_mouse;
        void main() { gl_FragColor = vec4(u_time + gl_FragCoord.y, u_mouse.y, u_resolution.x + 7., 255) / 255.; }";
    let sandbox = Sandbox::with(&[("toy.glsl", toy), ("viewer.frag", viewer)]);
    assert_eq!(sandbox.run("check toy.glsl").success(), "");
    for file in ["toy.glsl", "viewer.frag"] {
        let picture =
            on_both_engines(&sandbox, &format!("{file} --size 1x2 --time 9.5 --mouse 0,-3 --frame 7"));
        assert_eq!(picture, [[11, 5, 8, 255], [10, 5, 8, 255]]);
    }
}

#[test]
fn a_buffer_pass_reads_its_last_frame_and_the_image_reads_this_one() {
    let buffer = "#iChannel0 \"self\"
        void mainImage(out vec4 c, in vec2 p) { c = texelFetch(iChannel0, ivec2(p), 0) + vec4(1, p.y, 0, 0); }";
    let image = "#iChannel2 \"file://buffer-a.glsl\"\n#iChannel2::MagFilter \"Nearest\"
        void mainImage(out vec4 c, in vec2 p) { c = texture(iChannel2, p / iChannelResolution[2].xy) / 255.; }";
    let sandbox = Sandbox::with(&[("image.glsl", image), ("buffer-a.glsl", buffer)]);
    assert_eq!(
        on_both_engines(&sandbox, "image.glsl --size 1x2 --frame 3"),
        [[4, 6, 0, 255], [4, 2, 0, 255]]
    );
    assert!(
        sandbox
            .run("run image.glsl --size 1x2 --frame 254 --trace 0,1")
            .success()
            .contains("c = vec4(1.0, 0.5,")
    );
}

#[test]
fn a_watched_picture_is_drawn_again_when_a_header_changes() {
    use std::io::{BufRead, BufReader};
    let shader = "#version 450\n#include \"a.h\"\nlayout(location = 0) out vec4 colour;\nvoid main() { colour = vec4(SHADE); }";
    let sandbox = Sandbox::with(&[("a.frag", shader), ("a.h", "#define SHADE 0.2")]);
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_lanescope"));
    command.args(["run", "a.frag", "--watch", "--size", "1x1", "-o", "a.png"]).current_dir(sandbox.root());
    let mut child = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let mut after = |line: &str| lines.find(|it| it.starts_with(line)).map(|_| read_back(&sandbox, "a.png"));
    let mut seen = vec![after("Drawn.")];
    for (header, line) in [("#define SHADE oops", "Not drawn."), ("#define SHADE 1", "Drawn.")] {
        sandbox.write("a.h", header);
        seen.push(after(line));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(seen, [51, 51, 255].map(|shade| Some(vec![[shade; 4]])));
}
