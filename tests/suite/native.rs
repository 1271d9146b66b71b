//! Native code against the interpreter, where the program generator does not go.

use lanescope_testing::Sandbox;

const INVOCATIONS: usize = 60;

/// Runs statements that have the random words `a` and `b`, and give `OUT` some words. For each
/// engine, the words of each invocation.
fn on_both(declarations: &str, statements: &str, options: &str) -> [Vec<u32>; 2] {
    let source = format!(
        "#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 10, local_size_y = 3) in;
        layout(binding = 0) readonly buffer In {{ uint inputs[]; }};
        layout(binding = 1) buffer Out {{ uint outputs[]; }};
        #define OUT(word) outputs[next++] = uint(word)
        #define REAL(number) OUT(floatBitsToUint(float(number)))
        {declarations}
        void main() {{
            uint id = gl_WorkGroupID.x * 30 + gl_LocalInvocationID.y * 10 + gl_LocalInvocationID.x, next = id * 32;
            uint a = inputs[id], b = inputs[id * 7 % 60];
            {statements}
        }}"
    );
    let (sandbox, mut random) = (Sandbox::with(&[("a.comp", &source)]), fastrand::Rng::with_seed(1));
    let edges = [0, 1, u32::MAX, 1 << 31, 0x7f80_0000, 0xff80_0000, 0x3f80_0000, 0x7fc0_0000];
    let words = edges.into_iter().chain(std::iter::repeat_with(|| random.u32(..))).take(INVOCATIONS);
    sandbox.write("in", words.flat_map(u32::to_le_bytes).collect::<Vec<_>>());
    ["cpu", "interp"].map(|engine| {
        let buffers = format!("--buffer 0.0=in --buffer 0.1=zero:{} --out 0.1=out", INVOCATIONS * 128);
        sandbox.run(&format!("run a.comp --engine {engine} --groups 2 {buffers} {options}")).success();
        sandbox.read("out").as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    })
}

/// The tolerance is relative above 1 and absolute below. With none, the words are integers.
#[track_caller]
fn assert_agree([found, expected]: [Vec<u32>; 2], tolerance: Option<f32>) {
    assert!(expected.iter().any(|&word| word != 0));
    for (n, (&found, &expected)) in found.iter().zip(&expected).enumerate() {
        let [a, b] = [found, expected].map(f32::from_bits);
        let is_close = |tolerance: f32| {
            (a - b).abs() <= tolerance * b.abs().clamp(1.0, f32::MAX) || (a.is_nan() && b.is_nan())
        };
        let (invocation, word) = (n / 32, n % 32);
        assert!(
            found == expected || tolerance.is_some_and(is_close),
            "word {word} of invocation {invocation} is {found:#x} ({a:?}), not {expected:#x} ({b:?})"
        );
    }
}

/// Each is done with values that differ among lanes, and again with ones that do not.
#[test]
fn conversions_and_wide_arithmetic_agree_at_every_width_of_vector() {
    let wide =
        "uint64_t w = uint64_t(a) << 32 | b; double d = uintBitsToFloat(a); d = isnan(d) ? 0.5 : d * 3;
        #define BOTH(wide) OUT(wide); OUT(uint64_t(wide) >> 32)\n";
    let lists = [
        "BOTH(uint64_t(d)); BOTH(int64_t(d)); BOTH(uint64_t(uintBitsToFloat(b))); OUT(uint(d)); OUT(int(d));
        REAL(w); REAL(int64_t(w)); REAL(a); REAL(int(a)); REAL(d); BOTH(doubleBitsToUint64(double(w)));
        BOTH(doubleBitsToUint64(double(a))); OUT(bitfieldReverse(a)); OUT(bitCount(b)); REAL(floor(d)); REAL(sqrt(abs(d)));",
        "BOTH(w * (w >> 7)); BOTH(w << (a & 63)); BOTH(int64_t(w) >> (b & 63)); BOTH(int64_t(w) >> 9); BOTH(-w);
        BOTH(min(w, w * 3)); BOTH(max(int64_t(w), int64_t(w * 3))); BOTH(w % (b | 1)); BOTH(abs(int64_t(w)));
        OUT(w < w * 5); OUT(a >= b); OUT(int(a) >> (b & 31)); OUT(abs(int(a))); REAL(a < b ? d : -d); REAL(min(d, 2));",
    ];
    for list in lists {
        for start in ["", "a = inputs[gl_WorkGroupID.x + 8], b = inputs[gl_WorkGroupID.x * 7 + 2];"] {
            for size in [4, 8, 32] {
                let statements = format!("{start}{wide}{list} OUT(subgroupShuffle(a, b & 1));");
                let declarations = "#extension GL_KHR_shader_subgroup_shuffle : require";
                assert_agree(on_both(declarations, &statements, &format!("--subgroup-size {size}")), None);
            }
        }
    }
}

#[test]
fn what_a_device_leaves_undefined_is_as_the_table_says() {
    let statements = "float x = uintBitsToFloat(a), y = uintBitsToFloat(b);
        OUT(a / (b & 3)); OUT(a % (b >> 20)); OUT(int(a) / (int(b & 3) - 2)); OUT(int(a) % int(b)); OUT(a << b);
        OUT(int(x)); OUT(uint(x)); OUT(int(double(x))); OUT(int8_t(x)); OUT(int64_t(x) >> 20);
        OUT(bitfieldExtract(int(a), int(b & 63), int(b >> 26))); OUT(bitfieldInsert(a, b, int(b & 63), int(a >> 26)));
        OUT(isnan(x) ? 0 : packHalf2x16(vec2(x, 0.1))); OUT(isnan(x) && isnan(y) ? 0 : floatBitsToUint(min(x, y)));
        OUT(packSnorm4x8(vec4(x, y, 0.3, -2))); OUT(findMSB(int(a))); OUT(findLSB(a)); OUT(uint64_t(a) * b / (b >> 9));";
    assert_agree(on_both("", statements, "--subgroup-size 4"), None);
}

#[test]
fn a_constant_expression_has_the_bits_that_a_run_gives() {
    let declarations = "const vec3 I = vec3(0.3, -0.7, 0.61), N = vec3(0.11, 0.93, -0.2);
        const mat3 M = mat3(I, N, vec3(1.7, 0.4, 2.9));
        #define ALL(i, n, m) float[](refract(i, n, 0.77).x, smoothstep(n.z, n.y, i.x), inverse(m)[1][2], \\
            normalize(i).y, (m * m * i).z, mix(i.x, i.y, n.x), inversesqrt(n.y), distance(i, n))";
    let statements = "const float folded[] = ALL(I, N, M);
        float zero = float(inputs[0]), computed[] = ALL((I + zero), (N + zero), (M + zero));
        for (int n = 0; n < 8; n++) { REAL(folded[n]); REAL(computed[n]); }";
    let [_, interpreted] = on_both(declarations, statements, "-O0");
    for pair in interpreted[..16].chunks(2) {
        assert!(pair[0] != 0 && pair[0] == pair[1], "{pair:x?}");
    }
}

#[test]
fn elementary_functions_are_accurate() {
    let statements = "float any = uintBitsToFloat(a), x = float(int(a)) / 1e8, unit = float(int(b)) / 2147483648.0;
        REAL(exp(any)); REAL(exp(x)); REAL(exp2(x)); REAL(log(any)); REAL(log2(abs(x))); REAL(pow(abs(x), unit));
        REAL(sin(x * 100)); REAL(cos(x * 1e5)); REAL(tan(unit)); REAL(asin(unit)); REAL(acos(unit)); REAL(atan(any));
        REAL(atan(x, unit)); REAL(tanh(x)); REAL(tanh(unit)); REAL(sinh(unit)); REAL(ldexp(any, int(b) >> 24));
        int exponent; REAL(frexp(any, exponent)); REAL(exponent);";
    assert_agree(on_both("", statements, ""), Some(5e-7));
}

#[test]
fn no_access_leaves_its_array_and_values_outlive_barriers() {
    let declarations = "shared uint ring[30]; const uint TABLE[5] = uint[](3, 1, 4, 1, 5);";
    let statements = "uint own[4] = uint[](a, b, id, 9), lane = gl_LocalInvocationIndex;
        own[b & 7] = 1; OUT(own[a & 7]); OUT(TABLE[b & 7]); OUT(inputs[a]); OUT(inputs[id + 55]); OUT(inputs[id - 3]);
        OUT(inputs[a + 0x40000000u * id]); outputs[a | 0x1000000u] = 1; outputs[id + 60 * 32] = 1;
        for (uint turn = 0; turn < 3 + gl_WorkGroupID.x; turn++) {
            ring[lane] = a; barrier();
            if (b % 3 != turn) a += ring[(lane + 11) % 30];
            barrier();
        }
        OUT(a); OUT(own[2]);";
    assert_agree(on_both(declarations, statements, ""), None);
    assert_agree(on_both(declarations, statements, "-O0"), None);
}

#[test]
fn texels_are_stored_and_sampled_alike() {
    let store = "layout(binding = 2, FORMAT) uniform image2D picture;";
    let statements = "ivec2 at = ivec2(id % 9, id / 9);
        imageStore(picture, at, vec4(int(a), int(b), a & 255, 3e8) / 1.5e9);
        vec4 texel = imageLoad(picture, at); REAL(texel.r); REAL(texel.g); REAL(texel.b); REAL(texel.a);";
    for format in ["rgba8_snorm", "rg16f", "r11f_g11f_b10f", "rgb10_a2"] {
        assert_agree(on_both(store, statements, &format!("-DFORMAT={format} --image 0.2=8x6")), Some(1e-7));
    }

    let files = Sandbox::with(&[]);
    files.write(
        "texels",
        (0..216u8).flat_map(|n| f32::from(n.wrapping_mul(37)).to_le_bytes()).collect::<Vec<_>>(),
    );
    let images = format!("--image 0.2=3x3x6:{0} --image 0.3=3x3x6:{0}", files.path("texels").display());
    let sample =
        "layout(binding = 2) uniform sampler2DArray layers; layout(binding = 3) uniform samplerCube cube;";
    let statements = "vec3 at = vec3(int(a) >> 24, int(b) >> 24, int(a << 8) >> 24) / 32 + 0.01;
        REAL(texture(layers, at).g); REAL(textureGather(layers, at, 2).w); REAL(texture(cube, at).r);";
    for sampler in ["linear,repeat", "nearest,mirror", "linear,border"] {
        assert_agree(on_both(sample, statements, &format!("{images} --sampler 0.2={sampler}")), Some(2e-4));
    }
}

#[test]
fn a_buffer_that_is_smaller_than_its_block_is_named() {
    let source = "#version 450\nlayout(binding = 0) buffer Out { float a; vec3 b; };\nvoid main() { a = 1; }";
    let refusal = Sandbox::with(&[("a.comp", source)]).run("run a.comp --buffer 0.0=zero:24").failure(2);
    assert_eq!(refusal, "error: `Out` needs 28 bytes, and 24 are given as the buffer at 0.0\n");
}

#[test]
fn a_switch_agrees_wherever_its_default_is_and_whatever_falls_through() {
    let arms = [
        "case 0: x += 1;",
        "case 5: case 1: x *= 3; if (b % 2 == 0) break;",
        "case 2: x ^= b; continue;",
        "case 3: x -= 7;",
    ];
    for place in 0..=arms.len() {
        let body = [&arms[..place], &["default: x += 100;"], &arms[place..]].concat().join("\n");
        for selector in ["(a + n) % 8", "n"] {
            let statements = format!(
                "uint x = 1; for (uint n = 0; n < 7; n++) {{ switch ({selector}) {{ {body} }} OUT(x); }}"
            );
            assert_agree(on_both("", &statements, ""), None);
        }
    }
}

#[test]
fn wrapped_and_clamped_indices_agree_whether_or_not_their_lanes_are_in_order() {
    let statements = "int i = int(gl_WorkGroupID.x * 30 + gl_LocalInvocationIndex);
        OUT(inputs[(i + 40) & 63]); OUT(inputs[clamp(i - 20, 0, 25)]); OUT(inputs[uint(i + 100) % 130]);
        OUT(inputs[min(i, 100) + 20]); OUT(table[max(i - 30, -3)]); OUT(a * 3); OUT(a * 7); OUT(2147483647u * b);
        if (a % 3 == 0) outputs[((i + 64) & 63) + 31 * i + 31] = b;";
    let table = "const uint table[20] = uint[](1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20);";
    for options in ["", "-O0"] {
        assert_agree(on_both(table, statements, options), None);
    }
}
