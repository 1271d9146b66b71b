//! GLSL's versions and extensions, from source to values and to valid SPIR-V.

use expect_test::expect;
use lanescope_testing::{Sandbox, tools};

pub(crate) fn with_extensions(extensions: &str, text: &str) -> String {
    let lines: String =
        extensions.split(' ').map(|name| format!("#extension GL_{name} : require\n")).collect();
    format!("#version 460\n{lines}{text}")
}

/// Builds at both levels, validates, and gives the disassembly.
#[track_caller]
fn built(name: &str, source: &str, env: &str) -> String {
    let sandbox = Sandbox::with(&[(name, source)]);
    for level in ["-O", "-O0"] {
        sandbox.run(&format!("build {name} {level} --target-env {env} -o a.spv")).success();
        tools::validate(&sandbox, "a.spv", if env == "opengl" { "opengl4.5" } else { env }).unwrap();
    }
    sandbox.run_program("spirv-dis", ["a.spv"]).success()
}

#[test]
fn minifloats_round_to_their_own_precision() {
    let source = with_extensions(
        "EXT_bfloat16 EXT_float_e4m3 EXT_float_e5m2 EXT_debug_printf",
        r#"void main() {
            float x = 300.7 + gl_LocalInvocationIndex;
            debugPrintfEXT("%.1f %.1f %.1f", float(bfloat16_t(x)), float(floate4m3_t(x)), float(floate5m2_t(x)));
        }"#,
    );
    let printed = Sandbox::with(&[("a.comp", &source)]).run("run a.comp --engine interp").success();
    expect![[r#"
        300.0 288.0 320.0
    "#]]
    .assert_eq(&printed);
}

#[test]
fn narrow_arguments_give_narrow_counts_and_exponents() {
    let source = with_extensions(
        "EXT_shader_explicit_arithmetic_types EXT_debug_printf",
        r#"void main() {
            uint8_t bits = uint8_t(200 + gl_LocalInvocationIndex);
            int8_t count = bitCount(bits), highest = findMSB(bits), none = findLSB(uint8_t(bits - bits));
            int16_t exponent;
            frexp(float16_t(bits), exponent);
            debugPrintfEXT("%d %d %d %d", int(count), int(highest), int(none), int(exponent));
        }"#,
    );
    assert_eq!(
        Sandbox::with(&[("a.comp", &source)]).run("run a.comp --engine interp").success(),
        "3 7 -1 8\n"
    );
}

#[test]
fn a_size_from_several_constants_may_be_zero_until_it_is_specialized() {
    let source = with_extensions(
        "EXT_debug_printf",
        r#"layout(constant_id = 0) const uint WIDTH = 2;
        layout(constant_id = 1) const uint LANES = 4;
        void main() { float tile[WIDTH / LANES]; debugPrintfEXT("%d", tile.length()); }"#,
    );
    assert_eq!(
        Sandbox::with(&[("a.comp", &source)]).run("run a.comp --engine interp --spec 0=12").success(),
        "3\n"
    );
    let alone = Sandbox::with(&[("a.comp", &source.replace("/ LANES", "/ 4"))]).run("check a.comp");
    assert!(alone.result().unwrap_err().contains("this is 0 unless it is specialized"));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn old_opengl_shaders_are_given_locations_and_bindings() {
    let source = "#version 120
        varying vec2 uv; uniform sampler2D first, second; uniform float gain;
        void main() { gl_FragColor = gain * texture2D(first, uv) + texture2D(second, uv) + gl_Color; }";
    let text = built("a.frag", source, "opengl");
    for decoration in ["%first Binding 0", "%second Binding 1", "%gl_FragColor Location 0", "%gain Location"]
    {
        assert!(text.contains(decoration), "{decoration} in {text}");
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_reference_to_halves_needs_no_arithmetic_on_them() {
    let source = with_extensions(
        "EXT_buffer_reference EXT_shader_16bit_storage",
        "layout(buffer_reference) buffer Node { float16_t weight; Node next; };
        layout(push_constant) uniform Push { Node head; float weight; };
        void main() { head.next.weight = float16_t(weight); head.weight = float16_t(2.0); }",
    );
    assert!(!built("a.comp", &source, "vulkan1.2").contains("Capability Float16"));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_workgroups_matrix_follows_its_specialized_size() {
    let source = with_extensions(
        "NV_cooperative_matrix2 KHR_memory_scope_semantics EXT_bfloat16",
        "layout(local_size_x_id = 0) in;
        layout(binding = 0) buffer Data { bfloat16_t data[]; };
        void main() {
            coopmat<bfloat16_t, gl_ScopeWorkgroup, 16, 16, gl_MatrixUseA> tile;
            coopMatLoad(tile, data, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
            coopMatStore(tile, data, 256, 16, gl_CooperativeMatrixLayoutColumnMajor);
        }",
    );
    assert!(built("a.comp", &source, "vulkan1.3").contains("BFloat16CooperativeMatrixKHR"));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn rays_find_their_payload_by_location() {
    let source = with_extensions(
        "EXT_ray_tracing",
        "layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(location = 0) rayPayloadEXT vec3 colour;
        layout(location = 1) rayPayloadEXT float shadow;
        void main() { traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(0), 0.0, vec3(1), 9.0, 1); }",
    );
    let text = built("a.rgen", &source, "vulkan1.2");
    assert!(text.lines().any(|line| line.contains("OpTraceRayKHR") && line.ends_with("%shadow")), "{text}");
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_mesh_shader_sizes_its_outputs_by_its_layout() {
    let source = with_extensions(
        "EXT_mesh_shader",
        "layout(triangles, max_vertices = 3, max_primitives = 1) out;
        layout(location = 0) perprimitiveEXT out vec4 tint[];
        void main() {
            SetMeshOutputsEXT(3, 1);
            gl_MeshVerticesEXT[gl_LocalInvocationIndex].gl_Position = vec4(1);
            gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
            tint[0] = vec4(1);
        }",
    );
    let text = built("a.mesh", &source, "vulkan1.3");
    assert!(
        text.contains("OpTypeArray %v4float %uint_1") && text.contains("%tint PerPrimitiveEXT"),
        "{text}"
    );
}

#[test]
fn a_saturated_conversion_stops_at_the_largest_number() {
    let source = with_extensions(
        "EXT_float_e4m3 EXT_float_e5m2 EXT_debug_printf",
        r#"void main() {
            float x = 1e6 + gl_LocalInvocationIndex;
            fe4m3vec4 small;
            floate5m2_t large;
            saturatedConvertEXT(small, vec4(x, -x, 3.1, uintBitsToFloat(0x7fc00000u)));
            saturatedConvertEXT(large, uintBitsToFloat(0x7f800000u));
            debugPrintfEXT("%.0f %.0f %.0f %d %.0f", float(small.x), float(small.y), float(small.z), int(isnan(float(small.w))), float(large));
        }"#,
    );
    let printed = Sandbox::with(&[("a.comp", &source)]).run("run a.comp --engine interp").success();
    assert_eq!(printed, "448 -448 3 1 57344\n");
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn hit_objects_take_their_hints_after_the_payload_and_read_back() {
    let source = with_extensions(
        "EXT_ray_tracing EXT_ray_query EXT_shader_invocation_reorder",
        "layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(location = 0) rayPayloadEXT vec3 payload;
        layout(location = 0) hitObjectAttributeEXT vec2 weights;
        void main() {
            hitObjectEXT hit;
            rayQueryEXT query;
            vec3 corners[3];
            hitObjectRecordFromQueryEXT(hit, query, 1u, 0);
            hitObjectGetIntersectionTriangleVertexPositionsEXT(hit, corners);
            payload = corners[1];
            reorderThreadEXT(hit);
            hitObjectReorderExecuteEXT(hit, 5u, 3u, 0);
            hitObjectTraceReorderExecuteEXT(hit, scene, 0u, 255u, 0u, 0u, 0u, vec3(0), 0.0, vec3(1), 9.0, 6u, 4u, 0);
        }",
    );
    let code = built("a.rgen", &source, "vulkan1.3");
    assert!(code.contains("OpHitObjectReorderExecuteShaderEXT %hit_main %payload %uint_5 %uint_3"), "{code}");
    assert!(code.contains("%float_9 %payload %uint_6 %uint_4"), "{code}");
    let again = built("a.spvasm", &code, "vulkan1.3");
    assert!(again.contains("HitObjectAttributeEXT") && !again.contains("NV"), "{again}");
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_split_barrier_releases_and_then_acquires() {
    let source =
        with_extensions("EXT_split_barrier", "void main() { controlBarrierArrive(); controlBarrierWait(); }");
    let code = built("a.comp", &source, "vulkan1.3");
    assert!(
        code.contains("ArriveEXT %uint_2 %uint_2 %uint_260")
            && code.contains("WaitEXT %uint_2 %uint_2 %uint_258"),
        "{code}"
    );
    assert!(!code.contains("INTEL"), "{code}");
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn an_explicit_input_is_read_at_a_vertex() {
    let source = with_extensions(
        "AMD_shader_explicit_vertex_parameter",
        "layout(location = 0) __explicitInterpAMD in vec2 bits;
        layout(location = 0) out vec2 colour;
        void main() { colour = gl_BaryCoordSmoothAMD * interpolateAtVertexAMD(bits.y, 2); }",
    );
    let code = built("a.frag", &source, "vulkan1.1");
    assert!(
        code.contains("ExplicitInterpAMD") && code.contains("InterpolateAtVertexAMD %bits %uint_2"),
        "{code}"
    );
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn es_hints_to_the_driver_are_taken() {
    let control =
        "#version 320 es\nlayout(vertices = 3) out;\nvoid main() { gl_BoundingBox[1] = vec4(1.0); }";
    assert!(!built("a.tesc", control, "opengl").contains("Location"));
    let blended = "#version 320 es\nlayout(blend_support_multiply) out;\nout lowp vec4 colour;\nvoid main() { colour = vec4(1.0); }";
    assert!(built("a.frag", blended, "opengl").contains("OpStore %colour"));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn subroutine_uniforms_become_plain_ones_with_locations_of_their_own() {
    let source = "#version 430
        layout(location = 0) uniform float gain;
        uniform sampler2D image;
        subroutine vec4 Fetch(sampler2D from, vec2 at);
        subroutine void Finish();
        layout(location = 0) subroutine uniform Fetch fetch[2];
        subroutine uniform Finish finish;
        in vec2 uv; out vec4 colour;
        subroutine(Fetch) vec4 smoothly(sampler2D from, vec2 at) { return texture(from, at); }
        subroutine(Fetch) vec4 sharply(sampler2D from, vec2 at) { return texelFetch(from, ivec2(at), 0); }
        subroutine(Finish) void clip() { if (colour.a < gain) discard; }
        void main() { for (int i = 0; i < 2; i++) colour += fetch[i](image, uv); finish(); }";
    let text = built("a.frag", source, "opengl");
    for part in ["%gain Location 0", "%fetch Location 1", "%finish Location 3", "OpSwitch"] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    let bare = Sandbox::with(&[("a.frag", &source.replace("subroutine(Finish)", ""))]);
    let refusal = bare.run("build a.frag --target-env opengl -o a.spv").result().unwrap_err();
    assert!(refusal.contains("no function is a `subroutine(Finish)`"), "{refusal}");
}

#[test]
fn blend_equations_reach_the_info_and_survive_the_text_form() {
    let source = "#version 320 es
        layout(blend_support_screen, blend_support_multiply) out;
        layout(blend_support_screen) out;
        out lowp vec4 colour;
        void main() { colour = vec4(1.0); }";
    let text = Sandbox::with(&[("a.frag", source)]).run("show ir a.frag").success();
    let sandbox = Sandbox::with(&[("a.frag", source), ("a.lir", &text)]);
    for name in ["a.frag", "a.lir"] {
        let info = sandbox.run(&format!("show info {name}")).success();
        assert!(info.contains("advanced blending: multiply, screen\n"), "{info}");
    }
}

#[test]
fn the_info_lists_plain_uniforms_by_location_after_what_is_bound() {
    let source = "#version 430
        layout(location = 7) uniform float gain; uniform vec2 at; layout(binding = 2) uniform sampler2D image;
        out vec4 colour;
        void main() { colour = gain * texture(image, at); }";
    let info = Sandbox::with(&[("a.frag", source)]).run("show info a.frag").success();
    let resources: Vec<_> =
        info.lines().skip_while(|line| !line.contains("binding")).map(str::trim).collect();
    expect![[r#"
        set 0, binding 2: combined image sampler image: sampled<f32, 2d>, read
        location 0: uniform at: f32x2, read
        location 7: uniform gain: f32, read"#]]
    .assert_eq(&resources.join("\n"));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_rectangle_can_be_sampled_where_there_are_no_derivatives() {
    let source = "#version 330
        uniform sampler2DRect heights; uniform sampler2DRectShadow shadows; in vec4 at;
        void main() {
            gl_Position = texture(heights, at.xy) + textureProjOffset(heights, at, ivec2(1)) * texture(shadows, at.xyz);
        }";
    assert_eq!(built("a.vert", source, "opengl").matches(" Grad").count(), 3);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_uniform_block_may_say_that_it_is_read_only() {
    let source = "#version 450
        layout(binding = 0) restrict readonly uniform View { mat4 matrix; readonly vec4 origin; } view;
        void main() { gl_Position = view.matrix * view.origin; }";
    assert!(built("a.vert", source, "vulkan1.0").contains("OpVariable %_ptr_Uniform_View Uniform"));
}
