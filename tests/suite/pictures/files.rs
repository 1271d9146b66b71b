//! The images and the meshes that a picture is made from.

use lanescope_testing::Sandbox;
use lanescope_testing::vulkan::{Texture, vk};

use super::{on_both_engines, pixels};

fn sampling(kind: &str, value: &str) -> String {
    format!(
        "#version 450\nlayout(binding = 0) uniform sampler{kind} picture;\nlayout(location = 0) out vec4 colour;
        void main() {{ float x = floor(gl_FragCoord.x); colour = vec4({value}); }}"
    )
}

fn ktx2(view: vk::ImageViewType, format: vk::Format, extent: [u32; 3], levels: &[&[u8]]) -> Vec<u8> {
    let levels = levels.iter().map(|level| level.to_vec()).collect();
    Texture { view, format, extent, levels, sampler: Default::default() }.as_ktx2()
}

/// The first channel of each pixel of a row.
fn reds(sandbox: &Sandbox, width: u32, options: &str) -> Vec<u8> {
    on_both_engines(sandbox, &format!("a.frag --size {width}x1 {options}"))
        .iter()
        .map(|pixel| pixel[0])
        .collect()
}

#[test]
fn a_sample_takes_the_level_that_it_asks_for() {
    let sandbox = Sandbox::with(&[("a.frag", &sampling("2D", "textureLod(picture, vec2(0.5), x / 2)"))]);
    sandbox.write(
        "a.ktx2",
        ktx2(vk::ImageViewType::TYPE_2D, vk::Format::R8_UNORM, [4, 1, 1], &[&[0; 4], &[100; 2], &[200]]),
    );
    assert_eq!(reds(&sandbox, 6, "--image 0.0=a.ktx2"), [0, 50, 100, 150, 200, 200]);
    assert_eq!(reds(&sandbox, 6, "--image 0.0=a.ktx2 --sampler 0.0=nearest"), [0, 0, 100, 100, 200, 200]);
    assert_eq!(reds(&sandbox, 6, "--image 0.0=a.ktx2 --sampler 0.0=0.5..1"), [50, 50, 100, 100, 100, 100]);
}

#[test]
fn a_filter_crosses_the_edge_of_a_cube() {
    let sandbox =
        Sandbox::with(&[("a.frag", &sampling("Cube", "textureLod(picture, vec3(1, 0, x / 2), 0)"))]);
    let faces = [40, 0, 0, 0, 200, 0].map(|shade| [shade; 4]).concat();
    sandbox.write("a.ktx2", ktx2(vk::ImageViewType::CUBE, vk::Format::R8_UNORM, [2, 2, 6], &[&faces]));
    assert_eq!(reds(&sandbox, 5, "--image 0.0=a.ktx2"), [40, 40, 120, 173, 200]);
}

#[test]
fn each_comparison_passes_its_own_orders() {
    let sandbox =
        Sandbox::with(&[("a.frag", &sampling("2DShadow", "texture(picture, vec3(0.5, 0.5, x / 4 + 0.25))"))]);
    sandbox.write(
        "a.ktx2",
        ktx2(vk::ImageViewType::TYPE_2D, vk::Format::D32_SFLOAT, [1; 3], &[&0.5f32.to_le_bytes()]),
    );
    let names =
        ["never", "less", "equal", "less-or-equal", "greater", "not-equal", "greater-or-equal", "always"];
    for (bits, name) in (0u8..).zip(names) {
        let expected = [0, 1, 2].map(|order| 255 * (bits >> order & 1));
        assert_eq!(
            reds(&sandbox, 3, &format!("--image 0.0=a.ktx2 --sampler 0.0={name}")),
            expected,
            "{name}"
        );
    }
}

#[test]
fn exr_keeps_floats_and_a_block_of_bc1_is_expanded() {
    let sandbox = Sandbox::with(&[
        ("bright.frag", &sampling("2D", "1000 + x, 0, 0, 1")),
        ("a.frag", &sampling("2D", "texelFetch(picture, ivec2(x, 0), 0).r - 1000.8")),
    ]);
    sandbox.run("run bright.frag --size 2x1 -o a.exr").success();
    assert_eq!(reds(&sandbox, 2, "--image picture=a.exr"), [0, 51]);
    sandbox.write("a.frag", sampling("2D", "texelFetch(picture, ivec2(x, 0), 0)"));
    let red_then_black = [0, 0xf8, 0, 0, 0b0100, 0, 0, 0];
    sandbox.write(
        "a.ktx2",
        ktx2(vk::ImageViewType::TYPE_2D, vk::Format::BC1_RGB_UNORM_BLOCK, [3, 2, 1], &[&red_then_black]),
    );
    assert_eq!(reds(&sandbox, 3, "--image picture=a.ktx2"), [255, 0, 255]);
}

const OBJ: &str = "\u{feff}v 0 0 0\r\nv 4 0 0\r\nv 4 4 0\r\nv 0 4 0\r\nf 1 2 3 4\r\n";
/// The same square, lying down, under a node that stands it up.
const GLTF: &str = r#"{"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}],
    "nodes": [{"mesh": 0, "rotation": [0.70710678, 0, 0, 0.70710678]}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
    "accessors": [{"bufferView": 0, "componentType": 5126, "count": 6, "type": "VEC3", "min": [0, 0, -1], "max": [1, 0, 0]}],
    "bufferViews": [{"buffer": 0, "byteLength": 72}], "buffers": [{"uri": "a.bin", "byteLength": 72}]}"#;

fn with_meshes() -> Sandbox {
    let normals = "#version 450\nlayout(location = 0) in vec3 normal;\nlayout(location = 0) out vec3 colour;\nvoid main() { colour = normal; }";
    let sandbox = Sandbox::with(&[("a.frag", normals), ("a.obj", OBJ), ("a.gltf", GLTF)]);
    let corners =
        [[0, 0], [1, 0], [1, -1], [0, 0], [1, -1], [0, -1]].map(|[x, z]: [i8; 2]| [x, 0, z].map(f32::from));
    sandbox.write("a.bin", corners.as_flattened().iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>());
    sandbox
}

#[test]
fn a_mesh_from_a_file_is_centred_and_given_normals() {
    let expected: Vec<_> = (0..36)
        .map(|n| if [n % 6, n / 6].iter().all(|at| (1..5).contains(at)) { [0, 0, 255, 255] } else { [0; 4] })
        .collect();
    for file in ["a.obj", "a.gltf"] {
        assert_eq!(
            pixels(&with_meshes(), &format!("a.frag --mesh {file} --camera 0,0,3 --size 6x6")),
            expected,
            "{file}"
        );
    }
}

#[test]
fn a_damaged_mesh_or_image_gets_a_message() {
    let sandbox = with_meshes();
    let meshes = [
        ("b.obj", OBJ.replace("3 4", "3 9")),
        ("b.gltf", GLTF.replace("VEC3", "VEC2")),
        ("b.gltf", GLTF.replace("\"POSITION\": 0", "\"POSITION\": 9")),
        ("b.gltf", GLTF.replace("\"count\": 6", "\"count\": 0")),
        ("b.gltf", GLTF.replace("\"count\": 6", "\"count\": 60")),
        ("b.gltf", GLTF.replace("\"mesh\": 0", "\"children\": [0]")),
        ("b.glb", "glTF".into()),
    ];
    for (name, text) in meshes {
        sandbox.write(name, text);
        assert!(
            sandbox.run(&format!("run a.frag --mesh {name} -o a.png")).failure(2).contains("is no mesh: ")
        );
    }
    sandbox.write("a.frag", sampling("2D", "texture(picture, vec2(x))"));
    sandbox.run("run a.frag --size 8x8 -o a.png").success();
    sandbox.run("run a.frag --size 8x8 -o a.exr").success();
    let short = ktx2(vk::ImageViewType::TYPE_2D, vk::Format::R8_UNORM, [4, 4, 1], &[&[0; 15]]);
    for file in [
        sandbox.read("a.png")[..50].to_vec(),
        sandbox.read("a.exr")[..200].to_vec(),
        short,
        b"\xff\xd8\xff".to_vec(),
        Vec::new(),
    ] {
        sandbox.write("b.png", file);
        assert!(
            sandbox
                .run("run a.frag --image 0.0=b.png -o c.png")
                .failure(2)
                .contains("`b.png` is no image for 0.0: ")
        );
    }
}
