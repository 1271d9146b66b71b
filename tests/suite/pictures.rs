//! Fragment shaders, drawn by `lanescope run`.

use lanescope_testing::{Sandbox, tools, vulkan};

/// The pixels by rows, read back by a compute shader.
fn draw(shader: &str, size: &str) -> Vec<[u8; 4]> {
    let reader = "#version 450\nlayout(binding = 0, rgba8) uniform image2D picture;\nvoid main() {}";
    let sandbox = Sandbox::with(&[("a.frag", shader), ("read.comp", reader)]);
    sandbox.run(&format!("run a.frag --size {size} -o a.png")).success();
    sandbox.run("run read.comp --image 0.0=a.png --out 0.0=raw").success();
    sandbox.read("raw").as_chunks().0.to_vec()
}

#[test]
fn quads_give_derivatives_at_the_edges_and_beside_discarded_pixels() {
    let shader = "#version 450
        layout(location = 0) out vec4 colour;
        void main() {
            vec2 at = floor(gl_FragCoord.xy);
            if (at == vec2(1, 0)) discard;
            colour = vec4(at.x + 10 * at.y, dFdxFine(at.x * at.x), dFdyFine(at.x * at.y), 255) / 255;
        }";
    let pixel = |n: u8| if n == 1 { [0; 4] } else { [n % 5 + 10 * (n / 5), n % 5 / 2 * 4 + 1, n % 5, 255] };
    assert_eq!(draw(shader, "5x3"), (0..15).map(pixel).collect::<Vec<_>>());
}

#[test]
fn what_is_not_given_has_a_stand_in() {
    let shader = "#version 450
        layout(binding = 0) uniform Scene { mat4 view; vec2 resolution; float time, gain; };
        layout(binding = 1) uniform sampler2D albedo;
        layout(location = 0) in vec2 uv;
        layout(location = 1) in vec3 normal;
        layout(location = 0) out vec3 colour;
        void main() {
            float shade = texelFetch(albedo, ivec2(32 * int(gl_FragCoord.x), 0), 0).r;
            colour = vec3((view * vec4(uv, 0, 1)).x * gain + time, shade * normal.z, resolution.x / 255);
        }";
    assert_eq!(draw(shader, "2x1"), [[64, 255, 2, 255], [191, 128, 2, 255]]);
}

#[test]
#[ignore = "needs a Vulkan driver and glslang"]
fn a_picture_is_as_a_driver_draws_it() {
    let vertex = "#version 450
        layout(location = 0) out vec2 uv;
        void main() { uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2; gl_Position = vec4(uv * 2 - 1, 0, 1); }";
    let fragment = "#version 450
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 colour;
        float field(vec3 p) { return length(p - vec3(0, 0, 3)) - 1 + 0.05 * sin(7 * p.x) * cos(5 * p.y); }
        void main() {
            float ripple = exp(-4 * dot(uv, uv)) * atan(uv.y, uv.x), depth = 0;
            vec2 slope = vec2(dFdxFine(ripple), dFdyFine(ripple));
            if ((int(gl_FragCoord.x) ^ int(gl_FragCoord.y)) % 7 == 0) discard;
            vec3 ray = normalize(vec3(uv - 0.5, 1));
            for (int step = 0; step < 3 + int(gl_FragCoord.x) % 5; step++) depth += field(ray * depth);
            colour = vec4(pow(1 / (1 + depth), 0.45), 0.5 + 4 * slope, smoothstep(0.2, 0.8, uv.y));
        }";
    let sandbox = Sandbox::with(&[("a.vert", vertex), ("a.frag", fragment)]);
    let [vertex_module, fragment_module] = ["a.vert", "a.frag"].map(|name| tools::glslang(&sandbox, name));
    let (ours, theirs) =
        (draw(fragment, "64x48"), vulkan::draw([&vertex_module, &fragment_module], [64, 48]));
    assert_eq!(4 * ours.len(), theirs.len());
    for (n, (ours, theirs)) in ours.iter().zip(theirs.chunks(4)).enumerate() {
        assert!(
            ours.iter().zip(theirs).all(|(a, b)| a.abs_diff(*b) <= 1),
            "pixel {n} is {ours:?}, not {theirs:?}"
        );
    }
}
