//! Random pipelines and samplers, beside the Vulkan driver. `LANESCOPE_SEEDS=0..500` tries more.
//!
//! Vulkan lets an implementation round positions, weights and levels of detail, so each channel has a tolerance,
//! and a few pixels on edges may differ altogether.

use std::fmt::Write;

use fastrand::Rng;
use lanescope_testing::vulkan::{Drawing, Texture, vk};
use lanescope_testing::{Sandbox, tools};

use super::pixels;

const SIZE: u32 = 32;
const COVER: &str = "#version 450
    layout(location = 0) out vec2 uv;
    void main() { uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2; gl_Position = vec4(uv * 2 - 1, 0, 1); }";

/// Each seed is run on one engine, and the next on the other.
fn each_seed(usual: u64, check: impl Fn(&mut Rng, &str) -> Result<(), String>) {
    let given = std::env::var("LANESCOPE_SEEDS").unwrap_or(format!("0..{usual}"));
    let (first, end) = given.split_once("..").expect("the seeds are a range");
    let failures: Vec<_> = (first.parse().unwrap()..end.parse().unwrap())
        .filter_map(|seed: u64| {
            let outcome = check(&mut Rng::with_seed(seed), ["cpu", "interp"][seed as usize % 2]);
            Some(format!("seed {seed}: {}", outcome.err()?))
        })
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn between(random: &mut Rng, least: f32, greatest: f32) -> f32 {
    least + (greatest - least) * random.f32()
}

fn drawing(sandbox: &Sandbox) -> Drawing {
    Drawing::new(tools::glslang(sandbox, "a.vert"), tools::glslang(sandbox, "a.frag"), [SIZE; 2])
}

/// `allowed` pixels may differ by more than the tolerance.
fn compare(ours: &[[u8; 4]], theirs: &[u8], tolerance: u8, allowed: usize) -> Result<(), String> {
    let differs = |(ours, theirs): &(&[u8; 4], &[u8])| {
        ours.iter().zip(*theirs).any(|(a, b)| a.abs_diff(*b) > tolerance)
    };
    let wrong: Vec<_> =
        ours.iter().zip(theirs.chunks(4)).enumerate().filter(|pixel| differs(&pixel.1)).collect();
    if wrong.len() <= allowed {
        Ok(())
    } else {
        Err(format!("{} pixels differ, such as {:?}", wrong.len(), wrong[0]))
    }
}

/// Vertices of which some are beyond each plane of the view, and a fragment shader that shows what it is given.
fn random_shaders(random: &mut Rng, vertices: u32) -> [String; 2] {
    let qualifier = pick(random, &["", "", "flat", "noperspective"]);
    let mut vertex = |_| {
        // Behind the eye, nothing says what is linear in the window.
        let is_behind = random.u8(..12) == 0 && qualifier != "noperspective";
        let w = if is_behind { between(random, -1.0, -0.2) } else { between(random, 0.5, 3.0) };
        let [x, y, z] = [(-1.3, 1.3), (-1.3, 1.3), (-0.1, 1.1)]
            .map(|(least, most)| between(random, least, most) * w.abs());
        format!("vec4({x:?}, {y:?}, {z:?}, {w:?})")
    };
    let positions = (0..vertices).map(&mut vertex).collect::<Vec<_>>().join(", ");
    let clipping =
        pick(random, &["", "", "gl_ClipDistance[0] = shade.x - 0.3;", "gl_CullDistance[0] = shade.y - 0.5;"]);
    let statement = pick(
        random,
        &[
            "",
            "if (shade.z < 0.4) discard;",
            "gl_FragDepth = shade.y;",
            "colour.r = gl_FragCoord.z; colour.g = gl_FragCoord.w / 2;",
            "colour.b = gl_FrontFacing ? 0.9 : 0.1; colour.g = gl_PrimitiveID / 16.0;",
        ],
    );
    [
        format!(
            "#version 450
            layout(location = 0) {qualifier} out vec4 shade;
            const vec4 POSITIONS[] = {{{positions}}};
            void main() {{
                shade = fract(vec4(0.37, 0.61, 0.83, 0.29) * (1 + gl_VertexIndex + gl_InstanceIndex));
                gl_Position = POSITIONS[gl_VertexIndex] + vec4(0.1, 0, 0.01, 0) * gl_InstanceIndex;
                gl_PointSize = 1 + gl_VertexIndex;
                {clipping}
            }}"
        ),
        format!(
            "#version 450
            layout(location = 0) {qualifier} in vec4 shade;
            layout(location = 0) out vec4 colour;
            void main() {{ colour = shade; {statement} }}"
        ),
    ]
}

/// Sets random state, and gives the same as lines of VkScript.
fn random_state(random: &mut Rng, drawing: &mut Drawing) -> String {
    let mut number = |end: i32| random.i32(..).rem_euclid(end);
    let (raster, tests, blend) = (&mut drawing.raster, &mut drawing.depth_stencil, &mut drawing.blend);
    (raster.cull_mode, raster.front_face) =
        (vk::CullModeFlags::from_raw(number(3) as u32), vk::FrontFace::from_raw(number(2)));
    (raster.depth_clamp_enable, tests.depth_test_enable, tests.depth_write_enable) =
        (number(2) as u32, number(2) as u32, 1);
    tests.depth_compare_op =
        [vk::CompareOp::LESS, vk::CompareOp::ALWAYS, vk::CompareOp::LESS_OR_EQUAL][number(3) as usize];
    (tests.stencil_test_enable, blend.blend_enable) = (number(2) as u32, number(2) as u32);
    let mut lines = format!(
        "cullMode {}\nfrontFace {:?}\ndepthClampEnable {}\ndepthTestEnable {}\ndepthWriteEnable true\ndepthCompareOp {:?}
        stencilTestEnable {}\nblendEnable {}\n",
        ["none", "front_bit", "back_bit"][raster.cull_mode.as_raw() as usize],
        raster.front_face,
        raster.depth_clamp_enable,
        tests.depth_test_enable,
        tests.depth_compare_op,
        tests.stencil_test_enable,
        blend.blend_enable,
    );
    for (name, face) in [("front", &mut tests.front), ("back", &mut tests.back)] {
        let [fail_op, pass_op, depth_fail_op] = [(); 3].map(|()| vk::StencilOp::from_raw(number(8)));
        let (compare_op, reference) = (vk::CompareOp::from_raw(1 + number(7)), number(3) as u32);
        *face = vk::StencilOpState {
            fail_op,
            pass_op,
            depth_fail_op,
            compare_op,
            reference,
            compare_mask: 255,
            write_mask: 255,
        };
        _ = writeln!(
            lines,
            "{name}.failOp {fail_op:?}\n{name}.passOp {pass_op:?}\n{name}.depthFailOp {depth_fail_op:?}"
        );
        _ = writeln!(lines, "{name}.compareOp {compare_op:?}\n{name}.reference {reference}");
    }
    let factors = [
        ("srcColor", &mut blend.src_color_blend_factor),
        ("dstColor", &mut blend.dst_color_blend_factor),
        ("srcAlpha", &mut blend.src_alpha_blend_factor),
        ("dstAlpha", &mut blend.dst_alpha_blend_factor),
    ];
    for (name, factor) in factors {
        *factor = vk::BlendFactor::from_raw(number(15));
        _ = writeln!(lines, "{name}BlendFactor {factor:?}");
    }
    for (name, op) in [("color", &mut blend.color_blend_op), ("alpha", &mut blend.alpha_blend_op)] {
        *op = vk::BlendOp::from_raw(number(5));
        _ = writeln!(lines, "{name}BlendOp {op:?}");
    }
    lines
}

#[test]
#[ignore = "needs a Vulkan driver and glslang"]
fn random_pipelines_draw_as_the_driver_does() {
    each_seed(24, |random, engine| {
        let [vertex, fragment] = random_shaders(random, 12);
        let sandbox = Sandbox::with(&[("a.vert", &vertex), ("a.frag", &fragment)]);
        let topology = vk::PrimitiveTopology::from_raw(pick(random, &[0, 1, 2, 3, 3, 4, 4, 5, 8, 9]));
        let mut drawing =
            Drawing { topology, vertices: 12, instances: random.u32(1..3), ..drawing(&sandbox) };
        let state = random_state(random, &mut drawing);
        let mut script = format!(
            "[require]\nfbsize {SIZE} {SIZE}\ndepthstencil D32_SFLOAT_S8_UINT
            [vertex shader]\n{vertex}\n[fragment shader]\n{fragment}
[test]\n{state}clear\ntolerance 0.017\ndraw arrays instanced {topology:?} 0 12 {}\n",
            drawing.instances
        );
        for (n, pixel) in (0..).zip(drawing.pixels().as_chunks::<4>().0) {
            let [r, g, b, a] = pixel.map(|channel| f32::from(channel) / 255.0);
            _ = writeln!(script, "probe rgba ({}, {}) ({r}, {g}, {b}, {a})", n % SIZE, n / SIZE);
        }
        sandbox.write("a.vkscript", script);
        let errors =
            sandbox.run(&format!("run a.vkscript --engine {engine} --message-format short")).result().err();
        let wrong: Vec<_> =
            errors.iter().flat_map(|text| text.lines()).filter(|line| line.contains("error")).collect();
        // Where a line ends is the implementation's to choose.
        let allowed = if format!("{topology:?}").contains("LINE") { 40 } else { 4 };
        match wrong.len() <= allowed && wrong.iter().all(|line| line.ends_with("is expected")) {
            true => Ok(()),
            false => Err(format!("{topology:?}: {} pixels differ: {}", wrong.len(), wrong[0])),
        }
    });
}

#[test]
#[ignore = "needs a Vulkan driver and glslang"]
fn samples_are_shaded_and_resolved_as_the_driver_does() {
    each_seed(8, |random, engine| {
        let shaders = random_shaders(random, 9).map(|text| text.replace(" flat ", " "));
        let qualifier = pick(random, &["", "centroid", "sample"]);
        let statement = pick(
            random,
            &[
                "",
                "gl_SampleMask[0] = 6;",
                "colour.r = gl_SamplePosition.x;",
                "colour.gb = interpolateAtOffset(shade, vec2(0.25, -0.125)).gb;",
            ],
        );
        let fragment = shaders[1]
            .replace(" in vec4", &format!(" {qualifier} in vec4"))
            .replace("colour = shade;", &format!("colour = shade; {statement}"));
        let sandbox = Sandbox::with(&[("a.vert", &shaders[0]), ("a.frag", &fragment)]);
        let theirs = Drawing { samples: 4, vertices: 9, ..drawing(&sandbox) }.with_depth_test().pixels();
        let ours = pixels(
            &sandbox,
            &format!("a.vert a.frag --vertices 9 --samples 4 --size {SIZE}x{SIZE} --engine {engine}"),
        );
        compare(&ours, &theirs, if qualifier == "centroid" { 24 } else { 3 }, 12)
            .map_err(|fault| format!("{fault}, with {fragment}"))
    });
}

#[test]
#[ignore = "needs a Vulkan driver and glslang"]
fn tessellation_and_geometry_shaders_draw_as_the_driver_does() {
    each_seed(12, |random, engine| {
        let domain = pick(random, &["triangles", "quads"]);
        let layout = [
            domain,
            pick(random, &["equal_spacing", "fractional_even_spacing", "fractional_odd_spacing"]),
            pick(random, &["cw", "ccw"]),
        ];
        // Where the short segments of a fractional level lie is the implementation's to choose.
        let parity = u8::from(layout[1].contains("odd"));
        let [a, b, c, d, e, f] = [(); 6].map(|()| random.u8(1..4) * 2 + parity);
        let control = format!(
            "#version 450
            layout(vertices = 3) out;
            layout(location = 0) patch out float shift;
            void main() {{
                shift = 0.05 * gl_PrimitiveID;
                gl_TessLevelOuter = float[]({a}, {b}, {c}, {d});
                gl_TessLevelInner = float[]({e}, {f});
            }}"
        );
        let evaluation = format!(
            "#version 450
            layout({}) in;
            layout(location = 0) patch in float shift;
            layout(location = 0) out vec3 at;
            void main() {{ at = gl_TessCoord; gl_Position = vec4(at.xy * 1.8 - 0.9 + shift, 0.5, 1); }}",
            layout.join(", ")
        );
        // It shows each vertex, however they are joined, and which way the triangles face.
        let geometry = "#version 450
            layout(triangles, invocations = 3) in;
            layout(triangle_strip, max_vertices = 4) out;
            layout(location = 0) in vec3 at[];
            layout(location = 0) out vec4 shade;
            void main() {
                float area = determinant(mat2(at[1].xy - at[0].xy, at[2].xy - at[0].xy));
                for (int corner = 0; corner < 4; corner++) {
                    shade = vec4(at[gl_InvocationID].xy, area > 0, 1);
                    gl_Position = gl_in[gl_InvocationID].gl_Position + vec4(corner & 1, corner >> 1, 0, 0) * 0.07;
                    EmitVertex();
                }
            }";
        let fragment = "#version 450\nlayout(location = 0) in vec4 shade;\nlayout(location = 0) out vec4 colour;\nvoid main() { colour = shade; }";
        let files = [
            ("a.vert", "#version 450\nvoid main() {}"),
            ("a.tesc", &control),
            ("a.tese", &evaluation),
            ("a.geom", geometry),
            ("a.frag", fragment),
        ];
        let sandbox = Sandbox::with(&files);
        let mut drawing = Drawing { topology: vk::PrimitiveTopology::PATCH_LIST, ..drawing(&sandbox) };
        let others = [("a.tesc", 2), ("a.tese", 4), ("a.geom", 8)];
        drawing.stages.extend(
            others.map(|(name, bit)| (vk::ShaderStageFlags::from_raw(bit), tools::glslang(&sandbox, name))),
        );
        let ours = pixels(
            &sandbox,
            &format!(
                "a.vert a.tesc a.tese a.geom a.frag --vertices 3 --size {SIZE}x{SIZE} --engine {engine}"
            ),
        );
        compare(&ours, &drawing.pixels(), 2, 4).map_err(|fault| format!("{layout:?}: {fault}"))
    });
}

/// Smooth within each level, and different from one to the next.
fn random_texture(
    random: &mut Rng,
    view: vk::ImageViewType,
    sampler: vk::SamplerCreateInfo<'static>,
) -> Texture {
    let extent = match view {
        vk::ImageViewType::CUBE => [8, 8, 6],
        vk::ImageViewType::TYPE_2D => [random.u32(8..20), random.u32(8..20), 1],
        _ => [8, random.u32(8..12), 4],
    };
    let level = |level: u32| {
        let slices = if view == vk::ImageViewType::TYPE_3D { (extent[2] >> level).max(1) } else { extent[2] };
        (0..(extent[0] >> level) * (extent[1] >> level) * slices * 4)
            .map(|_| random.u8(..64) + 40 * level as u8)
            .collect()
    };
    let levels = (0..4).map(level).collect();
    Texture {
        view,
        format: pick(random, &[vk::Format::R8G8B8A8_UNORM, vk::Format::B8G8R8A8_SRGB]),
        extent,
        levels,
        sampler,
    }
}

#[test]
#[ignore = "needs a Vulkan driver and glslang"]
fn random_samplers_filter_as_the_driver_does() {
    each_seed(32, |random, engine| {
        let (filters, wraps) = ([(); 3].map(|()| random.i32(0..2)), [(); 3].map(|()| random.i32(0..5)));
        let (border, lods) = (random.i32(1..3), [random.u8(..2), random.u8(2..5)]);
        let sampler = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::from_raw(filters[0]))
            .min_filter(vk::Filter::from_raw(filters[1]))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(filters[2]))
            .address_mode_u(vk::SamplerAddressMode::from_raw(wraps[0]))
            .address_mode_v(vk::SamplerAddressMode::from_raw(wraps[1]))
            .address_mode_w(vk::SamplerAddressMode::from_raw(wraps[2]))
            .border_color(vk::BorderColor::from_raw(2 * border))
            .min_lod(lods[0].into())
            .max_lod(lods[1].into());
        let words = [
            filters.map(|it| ["nearest", "linear"][it as usize]).join(","),
            wraps.map(|it| ["repeat", "mirror", "clamp", "border", "mirror-once"][it as usize]).join(","),
            format!("{},{}..{}", ["", "black", "white"][border as usize], lods[0], lods[1]),
        ];
        let [scale, lod] = [between(random, 0.8, 6.0), between(random, -1.0, 4.0)];
        let kinds = [
            (vk::ImageViewType::TYPE_2D, "2D", "at"),
            (vk::ImageViewType::TYPE_2D, "2D", "at"),
            (vk::ImageViewType::TYPE_2D_ARRAY, "2DArray", "vec3(at, 4.9 * uv.x - 0.6)"),
            (vk::ImageViewType::TYPE_3D, "3D", "vec3(at, 0.3 * at.x + 0.11)"),
            (vk::ImageViewType::CUBE, "Cube", "vec3(sin(6.3 * uv.x), 3.1 * uv.y - 1.5, cos(6.3 * uv.x))"),
        ];
        let (view, kind, at) = pick(random, &kinds);
        let calls = [
            format!("textureLod(picture, {at}, {lod:?})"),
            if kind == "3D" {
                format!("textureLod(picture, {at}, 0)")
            } else {
                format!("textureGather(picture, {at}, 1)")
            },
            format!("texture(picture, {at})"),
            format!("texture(picture, {at}, {:?})", lod / 2.0),
            "textureGradOffset(picture, at, vec2(0.2, 0), vec2(0, 0.03), ivec2(2, -3))".into(),
            "texelFetch(picture, ivec2(uv * textureSize(picture, 2)), 2) * textureQueryLevels(picture) / 4"
                .into(),
        ];
        // How a level of detail is worked out from a cube's derivatives is left rather free.
        let call = &calls[random.usize(
            ..match kind {
                "Cube" => 2,
                "2D" => 6,
                _ => 4,
            },
        )];
        let fragment = format!(
            "#version 450
            layout(binding = 0) uniform sampler{kind} picture;
            layout(location = 0) in vec2 uv;
            layout(location = 0) out vec4 colour;
            void main() {{ vec2 at = (uv - 0.4137) * {scale:?}; colour = {call}; }}"
        );
        let (sandbox, texture) = (
            Sandbox::with(&[("a.vert", COVER), ("a.frag", &fragment)]),
            random_texture(random, view, sampler),
        );
        sandbox.write("a.ktx2", texture.as_ktx2());
        let theirs = Drawing { texture: Some(texture), ..drawing(&sandbox) }.pixels();
        let given = format!("--image picture=a.ktx2 --sampler picture={}", words.join(","));
        let ours = pixels(
            &sandbox,
            &format!("a.vert a.frag --vertices 3 {given} --size {SIZE}x{SIZE} --engine {engine}"),
        );
        compare(&ours, &theirs, 8, if kind == "Cube" { 48 } else { 4 })
            .map_err(|fault| format!("{call} with {given}: {fault}"))
    });
}
