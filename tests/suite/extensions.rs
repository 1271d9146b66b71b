//! The extensions that few devices have. Nothing here can run most of them, so these read the module: it has to
//! be valid and say what the source says, and so does what is built from it again, and from its IR as text.

use lanescope_testing::Sandbox;
use lanescope_testing::tools::{expect_in, glslang, valid_assembly};

use crate::glsl::with_extensions;

fn shader(stage: &str, extensions: &str, source: &str) -> (Sandbox, String) {
    let name = format!("a.{stage}");
    (Sandbox::with(&[(&name, &with_extensions(extensions, source))]), name)
}

#[track_caller]
fn expect(stage: &str, extensions: &str, source: &str, wanted: &[&str]) {
    let (sandbox, name) = shader(stage, extensions, source);
    expect_in(&valid_assembly(&sandbox, &name, "-O"), wanted);
    expect_in(&valid_assembly(&sandbox, &name, "-O0"), wanted);
    sandbox.write("first.spv", sandbox.read("out.spv"));
    expect_in(&valid_assembly(&sandbox, "first.spv", "-O"), wanted);
    sandbox.write("a.lir", sandbox.run(&format!("show ir {name} --target-env vulkan1.3")).success());
    expect_in(&valid_assembly(&sandbox, "a.lir", "-O"), wanted);
}

#[track_caller]
fn expect_error(stage: &str, extensions: &str, source: &str, words: &str) {
    let (sandbox, name) = shader(stage, extensions, source);
    let message = sandbox.run(&format!("check {name} --target-env vulkan1.3")).failure(1);
    assert!(message.contains(words), "{message}");
}

/// What both engines print.
#[track_caller]
fn printed(extensions: &str, source: &str) -> String {
    let (sandbox, name) = shader("comp", &format!("EXT_debug_printf {extensions}"), source);
    let [interpreted, native] =
        ["interp", "cpu"].map(|engine| sandbox.run(&format!("run {name} --engine {engine}")).success());
    assert_eq!(interpreted, native);
    native
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn long_vectors_of_any_length_are_built() {
    let source = "layout(constant_id = 0) const uint N = 7;
        layout(binding = 0) buffer Data { vector<float, 6> six; float sum; };
        void main() {
            vector<float, N> some = vector<float, N>(sum);
            vector<float, 100> many = vector<float, 100>(six[2]);
            six = max(six * 2.0, six + some[1]);
            sum = dot(many, many) + (some * some)[N - 1] + float(some.length());
        }";
    expect("comp", "EXT_long_vector", source, &["OpCapability LongVectorEXT", "OpTypeVectorIdEXT", "OpDot"]);
}

#[test]
fn long_vectors_run() {
    let source = r#"void main() {
        vector<int, 6> a = vector<int, 6>(ivec4(1, 2, 3, 4), 5, int(gl_LocalInvocationIndex) + 6);
        vector<float, 6> b = vector<float, 6>(a * a - 1);
        b[gl_LocalInvocationIndex + 1] = 0.5;
        debugPrintfEXT("%.1f %.2f %d", b[5], dot(b, b), a.length());
    }"#;
    assert!(printed("EXT_long_vector", source).contains("35.0 2090.25 6"));
}

#[test]
fn a_vector_too_long_to_run_is_refused_by_name() {
    let source = "layout(binding = 0) buffer Data { float sum; };
        void main() { vector<float, 40> many = vector<float, 40>(sum); sum = dot(many, many); }";
    let (sandbox, name) = shader("comp", "EXT_long_vector", source);
    assert!(sandbox.run(&format!("run {name}")).failure(1).contains("ector"));
}

#[test]
fn strings_are_printed() {
    let source = r#"void main() { debugPrintfEXT("%s: %u%% of \"%s\"", "50%d", 7u, "all"); }"#;
    assert!(printed("EXT_long_vector", source).contains(r#"50%d: 7% of "all""#));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn cooperative_vectors_multiply() {
    let source = "layout(binding = 0) buffer Weights { float16_t weights[]; };
        void main() {
            coopvecNV<float16_t, 16> given;
            coopvecNV<float16_t, 8> taken;
            coopVecLoadNV(given, weights, 0);
            coopVecMatMulNV(taken, given, gl_ComponentTypeFloat16NV, weights, 64, gl_ComponentTypeFloat16NV,
                8, 16, gl_CooperativeVectorMatrixLayoutRowMajorNV, false, 32);
            coopVecStoreNV(max(taken, coopvecNV<float16_t, 8>(0.0hf)), weights, 512);
        }";
    let wanted = ["OpCooperativeVectorLoadNV", "OpCooperativeVectorMatrixMulNV", "FMax"];
    expect("comp", "NV_cooperative_vector EXT_shader_explicit_arithmetic_types", source, &wanted);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn tensors_are_read_and_written() {
    let source = "layout(binding = 0) readonly uniform tensorARM<float, 2> given;
        layout(binding = 1) uniform tensorARM<float, 1> taken;
        void main() {
            float pair[2];
            tensorReadARM(given, uint[](gl_GlobalInvocationID.x, 0), pair, gl_TensorOperandsOutOfBoundsValueARM, 1.0);
            tensorWriteARM(taken, uint[](tensorSizeARM(given, 1)), pair[0] + pair[1]);
        }";
    let wanted =
        ["OpTensorReadARM OutOfBoundsValueARM", "OpTensorWriteARM", "OpTensorQuerySizeARM", "NonWritable"];
    expect("comp", "ARM_tensors", source, &wanted);
    expect_error(
        "comp",
        "ARM_tensors",
        &source.replace("tensorWriteARM(taken", "tensorWriteARM(given"),
        "a.comp:8",
    );
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn tiles_are_read() {
    let source = "layout(non_coherent_depth_attachment_readEXT) in;
        layout(location = 0) tileImageEXT highp attachmentEXT below;
        layout(location = 0) out vec4 color;
        vec4 read(attachmentEXT from) { return colorAttachmentReadEXT(from); }
        void main() { color = read(below) * depthAttachmentReadEXT(); }";
    let wanted = ["OpVariable TileImageEXT", "NonCoherentDepthAttachmentReadEXT", "OpColorAttachmentReadEXT"];
    expect("frag", "EXT_shader_tile_image", source, &wanted);

    let source = "layout(shading_rate_xQCOM = 2, shading_rate_yQCOM = 2, shading_rate_zQCOM = 1) in;
        layout(set = 0, binding = 0, tile_attachmentQCOM, rgba8) uniform image2D tile;
        void main() { ivec2 at = ivec2(gl_TileOffsetQCOM); imageStore(tile, at, 1.0 - imageLoad(tile, at)); }";
    let wanted = ["OpVariable TileAttachmentQCOM", "TileShadingRateQCOM 2 2 1", "BuiltIn TileOffsetQCOM"];
    expect("comp", "QCOM_tile_shading", source, &wanted);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn image_processing_marks_its_textures() {
    let source = "layout(binding = 0) uniform texture2D before;
        layout(binding = 4) uniform texture2D after;
        layout(binding = 1) uniform texture2DArray kernel;
        layout(binding = 2) uniform texture2D picture;
        layout(binding = 3) uniform sampler plain;
        layout(location = 0) out vec4 color;
        void main() {
            color = textureWeightedQCOM(sampler2D(picture, plain), gl_FragCoord.xy, sampler2DArray(kernel, plain));
            color += textureBlockMatchSADQCOM(
                sampler2D(before, plain), uvec2(0), sampler2D(after, plain), uvec2(8), uvec2(4));
        }";
    let wanted = ["%kernel WeightTextureQCOM", "%after BlockMatchTextureQCOM", "!%picture WeightTextureQCOM"];
    expect("frag", "QCOM_image_processing", source, &wanted);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn footprints_are_found() {
    let source = "layout(binding = 0) uniform sampler2D picture;
        layout(location = 0) out uvec4 found;
        void main() {
            gl_TextureFootprint2DNV footprint;
            bool is_single = textureFootprintLodNV(picture, gl_FragCoord.xy, 2.0, 3, true, footprint);
            found = uvec4(footprint.mask, footprint.lod, is_single);
        }";
    expect("frag", "NV_shader_texture_footprint", source, &["OpImageSampleFootprintNV Lod"]);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn the_small_extensions_reach_the_module() {
    let source = "layout(binding = 0) buffer Data { int a, b; uint apart; };
        void main() { apart = absoluteDifference(addSaturate(a, b), b) + countLeadingZeros(apart); }";
    let wanted = ["OpAbsISubINTEL", "OpIAddSatINTEL", "OpUCountLeadingZerosINTEL"];
    expect("comp", "INTEL_shader_integer_functions2", source, &wanted);

    let source = "void main() { gl_PositionPerViewNV[1] = vec4(1); gl_Position = vec4(0); }";
    expect("vert", "NVX_multiview_per_view_attributes", source, &["BuiltIn PositionPerViewNV"]);

    let source = "layout(triangles) in;
        layout(passthrough, location = 0) in vec3 normal[];
        void main() { gl_Layer = int(normal[0].z); }";
    expect("geom", "NV_geometry_shader_passthrough", source, &["%normal PassthroughNV", "OutputVertices 3"]);

    let source = "layout(binding = 0) buffer Data { f16vec2 total; };
        void main() { atomicAdd(total, f16vec2(1)); }";
    let extensions = "NV_shader_atomic_fp16_vector EXT_shader_explicit_arithmetic_types";
    expect("comp", extensions, source, &["AtomicFloat16VectorNV", "OpAtomicFAddEXT"]);
}

const HEAPS: &str = "EXT_descriptor_heap EXT_structured_descriptor_heap EXT_nonuniform_qualifier";

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_structured_heap_holds_data_and_descriptors() {
    let source = "layout(push_constant) uniform Push { int base; };
        struct Material { vec4 tint; texture2D albedo; };
        layout(heap_offset = base) resourceheap Scene {
            uint chosen;
            layout(r32ui) uimage2D counts;
            Material materials[];
        } scene;
        samplerheap Samplers { sampler filters[2]; };
        layout(location = 0) out vec4 color;
        void main() {
            color = scene.materials[scene.chosen].tint;
            color *= texture(sampler2D(scene.materials[scene.chosen].albedo, filters[1]), gl_FragCoord.xy);
            imageAtomicAdd(scene.counts, ivec2(0), 1u);
        }";
    let wanted =
        ["ResourceHeapEXT", "SamplerHeapEXT", "OpConstantSizeOfEXT", "OpUntypedImageTexelPointerEXT"];
    expect("frag", HEAPS, source, &wanted);
    let misplaced = source.replace("sampler filters[2]", "texture2D filters[2]");
    expect_error("frag", HEAPS, &misplaced, "this heap cannot hold a `texture2D`");
}

/// With a number in place of the descriptor's size, the heap's offsets fold to numbers.
#[test]
#[ignore = "needs SPIRV-Tools"]
fn members_of_a_heap_are_aligned_to_the_descriptors_before_them() {
    let source =
        "layout(heap_offset = 256) resourceheap Heap { uint first; texture2D pictures[3]; vec4 last; };
        layout(binding = 0) buffer Data { vec4 result; };
        void main() { result = last; }";
    let (sandbox, name) = shader("comp", HEAPS, source);
    let sized = valid_assembly(&sandbox, &name, "-O");
    let sized = sized.lines().map(|line| match line.split_once("OpConstantSizeOfEXT ") {
        Some((result, operands)) => {
            format!("{result}OpConstant {} 32\n", operands.split(' ').next().unwrap())
        }
        None => format!("{line}\n"),
    });
    sandbox.write("sized.spvasm", sized.collect::<String>());
    let folded = sandbox.run("show ir sized.spvasm --target-env vulkan1.3").success();
    assert!(folded.contains(&(256 + 32 + 3 * 32).to_string()), "{folded}");
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_matrix_s_length_sizes_an_array() {
    let source = "#define TILE coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer Data { float values[]; };
        void main() {
            TILE tile = TILE(values[0]);
            float own[tile.length() / 2];
            for (int i = 0; i < own.length(); i++) own[i] = tile[i];
            values[1] = own[uint(values[2])];
        }";
    let extensions = "KHR_cooperative_matrix KHR_memory_scope_semantics";
    expect("comp", extensions, source, &["OpSpecConstantOp CooperativeMatrixLengthKHR"]);
}

#[test]
#[ignore = "needs SPIRV-Tools and glslang"]
fn what_is_said_of_a_pointer_to_a_buffer_in_a_heap_is_kept() {
    let source = "layout(descriptor_heap) coherent buffer Counts { uint total; } counts[];
        void main() { counts[1].total += 1; }";
    let (sandbox, name) = shader("comp", "EXT_descriptor_heap", source);
    sandbox.write("theirs.spv", glslang(&sandbox, &name));
    expect_in(&valid_assembly(&sandbox, "theirs.spv", "-O"), &["Coherent"]);
}
