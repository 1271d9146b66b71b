//! Whole draws beside the Vulkan driver, which is meant to be lavapipe. Both use every core.

use std::time::Instant;

use lanescope_testing::preview::Preview;
use lanescope_testing::vulkan::{Drawing, Texture, vk};
use lanescope_testing::{Sandbox, tools};

use crate::compare;
use crate::native::{our_times, their_times};

const SIDE: u32 = 1024;
const EDITS: usize = 10;

const COVER: &str = "void main() { uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2; gl_Position = vec4(uv * 2 - 1, 0.5, 1); }";

/// A rippled sheet of 256 by 256 cells.
const GRID: &str = "void main() {
    int cell = gl_VertexIndex / 6, corner = (0x312210 >> 4 * (gl_VertexIndex % 6)) & 3;
    uv = vec2((cell & 255) + (corner & 1), (cell >> 8) + (corner >> 1)) / 256;
    gl_Position = vec4(uv * 2 - 1 + 0.02 * sin(20 * uv.yx), 0.5, 1 + 0.2 * uv.y);
}";

const LIT: &str = "void main() {
    vec3 normal = normalize(vec3(uv - 0.5, 0.4));
    colour = vec4(vec3(uv, 0.5) * max(dot(normal, vec3(0.6, 0, 0.8)), 0.1), 1);
}";

const TEXTURED: &str = "layout(binding = 0) uniform sampler2D map;
void main() {
    colour = vec4(0);
    for (int n = 1; n <= 8; n++) colour += texture(map, uv * n / (1 + uv.y) + 0.1 * n) / 8;
}";

const MARCHED: &str = "float field(vec3 p) {
    vec3 q = fract(p) - 0.5;
    return min(length(q) - 0.25 + 0.02 * sin(9 * p.x) * sin(9 * p.z), p.y + 1);
}
void main() {
    vec3 p = vec3(0.1, 0, 0), way = normalize(vec3(uv - 0.5, 0.8));
    for (int n = 0; n < 64; n++) {
        float reach = field(p);
        if (reach < 0.001) break;
        p += reach * way;
    }
    vec2 e = vec2(0.001, 0);
    vec3 normal = normalize(vec3(field(p + e.xyy), field(p + e.yxy), field(p + e.yyx)) - field(p));
    colour = vec4((normal * 0.5 + 0.5) * exp(-0.1 * length(p)), 1);
}";

/// The vertex shader, the vertices and the fragment shader of each.
const SCENES: &[(&str, &str, u32, &str)] = &[
    ("small triangles", GRID, 6 * 256 * 256, LIT),
    ("texturing", COVER, 3, TEXTURED),
    ("ray marching", COVER, 3, MARCHED),
];

/// Noise with every level, filtered as `lanescope run` does by default.
fn texture() -> Texture {
    let mut random = fastrand::Rng::with_seed(1);
    let level = |level: u32| (0..4 * (512 >> level) * (512 >> level)).map(|_| random.u8(..)).collect();
    let sampler =
        vk::SamplerCreateInfo::default().mag_filter(vk::Filter::LINEAR).min_filter(vk::Filter::LINEAR);
    Texture {
        view: vk::ImageViewType::TYPE_2D,
        format: vk::Format::R8G8B8A8_UNORM,
        extent: [512, 512, 1],
        levels: (0..10).map(level).collect(),
        sampler: sampler.mipmap_mode(vk::SamplerMipmapMode::LINEAR).max_lod(vk::LOD_CLAMP_NONE),
    }
}

pub(crate) fn run() {
    if std::process::Command::new("glslang").arg("--version").output().is_err() {
        return println!("glslang is not installed");
    }
    for &(name, vertex, vertices, fragment) in SCENES {
        let vertex = format!("#version 450\nlayout(location = 0) out vec2 uv;\n{vertex}");
        let fragment = format!(
            "#version 450\nlayout(location = 0) in vec2 uv; layout(location = 0) out vec4 colour;\n{fragment}"
        );
        let sandbox = Sandbox::with(&[("a.vert", &vertex), ("a.frag", &fragment)]);
        let texture = fragment.contains("sampler2D").then(texture);
        let mut words = format!("a.vert a.frag --size {SIDE}x{SIDE} --vertices {vertices}");
        if let Some(texture) = &texture {
            sandbox.write("map.ktx2", texture.as_ktx2());
            words += " --image map=map.ktx2";
        }
        let [_, our_draw] = our_times(&sandbox, &words);

        let [vertex_module, fragment_module] =
            ["a.vert", "a.frag"].map(|file| tools::glslang(&sandbox, file));
        let drawing = Drawing::new(vertex_module, fragment_module, [SIDE; 2]).with_depth_test();
        let drawing = Drawing { vertices, texture, ..drawing };
        let [their_compile, their_draw] = their_times(|runs| drawing.timed(runs).1);
        compare(&format!("{name}, drawing"), our_draw, "the driver", Some(their_draw));

        let mut preview = Preview::start(&sandbox);
        let words = words.replace(&format!("{SIDE}x{SIDE}"), "512x512");
        let after_edit = |edit| {
            let text = fragment.replacen("colour = ", &format!("colour = 0.0{edit}1 + "), 1);
            preview.draw(&words, None);
            let start = Instant::now();
            assert_eq!(preview.draw_coarsely(&words, Some(("a.frag", &text))).0["isCoarse"], true);
            start.elapsed()
        };
        let ours = (0..EDITS).map(after_edit).min().unwrap();
        compare(
            &format!("{name}, from an edit to a coarse picture"),
            ours,
            "the driver compiles",
            Some(their_compile),
        );
    }
}
