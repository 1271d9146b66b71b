//! Shaders that `lanescope run` draws. Here they are fragment shaders alone.

mod driver;
mod files;
mod pipelines;
mod preview;

use lanescope_testing::{Sandbox, tools, vulkan};

/// The pixels by rows, which both engines have to agree on.
fn draw(shader: &str, size: &str) -> Vec<[u8; 4]> {
    on_both_engines(&Sandbox::with(&[("a.frag", shader)]), &format!("a.frag --size {size}"))
}

fn draw_on(engine: &str, shader: &str, size: &str) -> Vec<[u8; 4]> {
    pixels(&Sandbox::with(&[("a.frag", shader)]), &format!("a.frag --engine {engine} --size {size}"))
}

/// What `run` draws with those arguments, which a compute shader reads back.
fn pixels(sandbox: &Sandbox, arguments: &str) -> Vec<[u8; 4]> {
    sandbox.run(&format!("run {arguments} -o a.png")).success();
    read_back(sandbox, "a.png")
}

fn read_back(sandbox: &Sandbox, file: &str) -> Vec<[u8; 4]> {
    sandbox.write(
        "read.comp",
        "#version 450\nlayout(binding = 0, rgba8) uniform image2D picture;\nvoid main() {}",
    );
    sandbox.run(&format!("run read.comp --image 0.0={file} --out 0.0=raw")).success();
    sandbox.read("raw").as_chunks().0.to_vec()
}

/// As [`pixels`], which both engines have to agree on.
fn on_both_engines(sandbox: &Sandbox, arguments: &str) -> Vec<[u8; 4]> {
    let [native, interpreted] =
        ["cpu", "interp"].map(|engine| pixels(sandbox, &format!("{arguments} --engine {engine}")));
    assert_eq!(native, interpreted, "{arguments}");
    native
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
    let expected: Vec<_> = (0..15).map(pixel).collect();
    assert_eq!(draw_on("cpu", shader, "5x3"), expected);
    // After `discard` a derivative is undefined, and the interpreter says so. After `demote` it is not.
    let demoting = shader
        .replace("discard", "demote")
        .replace("450", "450\n#extension GL_EXT_demote_to_helper_invocation : require");
    assert_eq!(draw(&demoting, "5x3"), expected);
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
fn the_picture_is_the_first_attachment_whatever_makes_it_up() {
    let shader = "#version 450
        layout(location = 1) out vec4 other;
        layout(location = 0, index = 1) out vec4 weights;
        layout(location = 0, component = 2) out float blue;
        layout(location = 0) out vec2 warm;
        void main() { other = weights = vec4(0.4); blue = 1; warm = vec2(0.2, 0); }";
    assert_eq!(draw(shader, "1x1"), [[51, 0, 255, 255]]);
}

#[test]
fn every_element_of_an_array_of_descriptors_has_a_stand_in() {
    let shader = "#version 450
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform sampler2D pages[];
        layout(binding = 1) uniform Material { float gain; } materials[40];
        layout(location = 0) out vec4 colour;
        void main() {
            colour = texelFetch(pages[nonuniformEXT(900 + int(gl_FragCoord.x))], ivec2(0), 0) * materials[39].gain;
        }";
    assert_eq!(draw(shader, "1x1"), [[255; 4]]);
}

#[test]
fn a_sampler_in_a_uniform_structure_has_a_name_of_its_own() {
    let source = "#version 330
        struct Material { float gain; sampler2D albedo; sampler2D emissive; float more; };
        uniform Material materials[2];
        out vec4 colour;
        float glow(Material material) { return texelFetch(material.emissive, ivec2(0), 0).r + material.more; }
        void main() {
            colour = vec4(texelFetch(materials[0].albedo, ivec2(0), 0).a, materials[1].gain, glow(materials[1]), 1);
        }";
    let sandbox = Sandbox::with(&[("a.frag", source)]);
    let given = "a.frag --size 1x1 --set materials[1].gain=0.2 --set materials[1].more=0.4";
    assert_eq!(on_both_engines(&sandbox, given), [[255, 51, 102, 255]]);
}

#[test]
fn opengl_counts_rows_from_the_bottom() {
    let column = |layout: &str| {
        let shader = format!(
            "#version 330
            {layout} in vec4 gl_FragCoord;
            in vec2 uv;
            out vec4 colour;
            void main() {{ colour = vec4(2 * gl_FragCoord.y, 4 * uv.y, 5 + dFdy(gl_FragCoord.y), 5 + 2 * dFdy(uv.y)) / 255; }}"
        );
        draw(&shader, "1x2")
    };
    assert_eq!(column(""), [[3, 3, 6, 6], [1, 1, 6, 6]]);
    assert_eq!(column("layout(pixel_center_integer)"), [[2, 3, 6, 6], [0, 1, 6, 6]]);
    assert_eq!(column("layout(origin_upper_left)"), [[1, 3, 4, 6], [3, 1, 4, 6]]);
}

#[test]
fn opengl_shows_a_texture_upright_from_source_and_from_spirv() {
    let ramp =
        "#version 450\nlayout(location = 0) out vec4 colour;\nvoid main() { colour = gl_FragCoord / 4; }";
    let copy = "#version 120\nuniform sampler2D picture; varying vec2 uv;
        void main() { gl_FragColor = texture2D(picture, vec2(uv.x, gl_FragCoord.y / 3.0)); }";
    let sandbox = Sandbox::with(&[("ramp.frag", ramp), ("copy.frag", copy)]);
    sandbox.run("run ramp.frag --size 2x3 -o ramp.png").success();
    sandbox.run("build copy.frag -o copy.spv").success();
    for input in ["copy.frag", "copy.spv"] {
        let options = "--size 2x3 --image 0.0=ramp.png --sampler 0.0=nearest -o drawn.png --out 0.0=kept.png";
        sandbox.run(&format!("run {input} {options}")).success();
        assert_eq!(
            ["drawn.png", "kept.png"].map(|name| sandbox.read(name)),
            ["ramp.png"; 2].map(|name| sandbox.read(name))
        );
    }
}

#[test]
fn an_endless_loop_is_reported_at_the_loop() {
    let shader = "#version 450
        layout(location = 0) out vec4 colour;
        void main() {
            for (uint n = 9; n >= 0; n--) colour += 0.1;
        }";
    let sandbox = Sandbox::with(&[("a.frag", shader)]);
    let message = sandbox.run("run a.frag -o a.png --max-steps 999 --message-format short").failure(1);
    assert!(message.starts_with("a.frag:4:") && message.contains("still running"), "{message}");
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
    let (ours, theirs) = (
        ["cpu", "interp"].map(|engine| draw_on(engine, fragment, "64x48")).concat(),
        vulkan::Drawing::new(vertex_module, fragment_module, [64, 48]).pixels().repeat(2),
    );
    assert_eq!(4 * ours.len(), theirs.len());
    for (n, (ours, theirs)) in ours.iter().zip(theirs.chunks(4)).enumerate() {
        assert!(
            ours.iter().zip(theirs).all(|(a, b)| a.abs_diff(*b) <= 1),
            "pixel {n} is {ours:?}, not {theirs:?}"
        );
    }
}
