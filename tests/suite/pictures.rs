//! Fragment shaders, drawn by `lanescope run`.

use lanescope_testing::Sandbox;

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
