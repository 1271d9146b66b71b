//! What the source says beyond what it computes has to reach the SPIR-V, optimised or not. The drivers that
//! tests run on ignore most of it, so these read the module.

use lanescope_testing::Sandbox;
use lanescope_testing::tools::{expect_in, has_line, valid_assembly};

const PRELUDE: &str = "#version 460
#extension GL_EXT_buffer_reference2 : enable
#extension GL_EXT_control_flow_attributes : enable
#extension GL_EXT_control_flow_attributes2 : enable
#extension GL_EXT_nontemporal_keyword : enable
#extension GL_EXT_nonuniform_qualifier : enable
#extension GL_EXT_shader_explicit_arithmetic_types : enable
#extension GL_KHR_memory_scope_semantics : enable
";

const REFERENCE: &str = "layout(buffer_reference) buffer Flag { uint value; };
layout(binding = 0) buffer Data { uint result; Flag flag; };
";

const COUNTERS: &str = "layout(binding = 0) buffer Data { uint sum; int count; };\n";

fn sandbox_for(stage: &str, source: &str) -> (Sandbox, String) {
    let name = format!("a.{stage}");
    (Sandbox::with(&[(&name, &format!("{PRELUDE}{source}\n"))]), name)
}

/// Without the passes, and with them.
#[track_caller]
fn modules(stage: &str, source: &str) -> [String; 2] {
    let (sandbox, name) = sandbox_for(stage, source);
    ["-O0", "-O"].map(|level| valid_assembly(&sandbox, &name, level))
}

#[track_caller]
fn expect(stage: &str, source: &str, wanted: &[&str]) {
    modules(stage, source).iter().for_each(|module| expect_in(module, wanted));
}

/// Whether each instruction with this opcode has the decoration, in order.
fn decorated(module: &str, opcode: &str, decoration: &str) -> Vec<bool> {
    let results = module.lines().filter_map(|line| line.split_once(&format!(" = {opcode} ")));
    results.map(|(id, _)| has_line(module, &format!("OpDecorate {id} {decoration}"))).collect()
}

#[track_caller]
fn error(stage: &str, source: &str) -> String {
    let (sandbox, name) = sandbox_for(stage, source);
    sandbox.run(&format!("build {name} --target-env vulkan1.3 -o out.spv")).failure(1)
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_references_qualifiers_apply_wherever_it_is_declared() {
    for (qualifier, operand) in
        [("volatile", "Volatile"), ("coherent", "MakePointerVisible"), ("nontemporal", "Nontemporal")]
    {
        for shape in [
            "void main() { Q Flag f = flag; result = f.value; }",
            "Q Flag f; void main() { f = flag; result = f.value; }",
            "Q Flag f[2]; void main() { f[1] = flag; result = (f[1] + 1).value; }",
            "uint get(Q Flag f) { return f.value; } void main() { result = get(flag); }",
            "Q Flag get() { return flag; } void main() { result = get().value; }",
        ] {
            let source =
                format!("#pragma use_vulkan_memory_model\n{REFERENCE}{}", shape.replace('Q', qualifier));
            expect("comp", &source, &[&format!("OpLoad %uint Aligned {operand}")]);
        }
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_wait_loop_keeps_its_load() {
    for qualifier in ["volatile", "coherent"] {
        let source =
            format!("{REFERENCE}void main() {{ {qualifier} Flag f = flag; while (f.value == 0) {{}} }}");
        for module in modules("comp", &source) {
            expect_in(module.split_once("OpBranch ").unwrap().1, &["OpLoad %uint Aligned"]);
        }
    }
}

#[test]
fn a_call_cannot_drop_a_references_qualifier() {
    let source =
        format!("{REFERENCE}void wait(Flag f) {{}} void main() {{ volatile Flag f = flag; wait(f); }}");
    assert!(error("comp", &source).contains("this reference is `volatile`"));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn an_atomic_on_volatile_memory_is_volatile() {
    let source = "#pragma use_vulkan_memory_model
        layout(binding = 0) buffer Data { volatile uint n; }; void main() { atomicAdd(n, 1); }";
    expect("comp", source, &["OpAtomicIAdd %uint_32768"]);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn an_index_is_non_uniform_whatever_says_so() {
    let declarations =
        "layout(binding = 0) uniform sampler2D images[]; layout(location = 0) out vec4 colour;";
    for (input, function, index) in [
        ("flat in int i;", "nonuniformEXT int pick() { return i; }", "pick()"),
        ("flat in int i;", "nonuniformEXT int pick(); int pick() { return i; }", "pick()"),
        ("flat in int i;", "nonuniformEXT int kept = i;", "kept"),
        ("nonuniformEXT flat in int i;", "", "i + 1"),
        ("nonuniformEXT in Inputs { flat int i; };", "", "i"),
    ] {
        let source = format!(
            "{declarations} layout(location = 0) {input} {function}
            void main() {{ colour = texture(images[{index}], vec2(0)); }}"
        );
        for module in modules("frag", &source) {
            expect_in(&module, &["OpCapability SampledImageArrayNonUniformIndexing"]);
            let sample = module.lines().find(|line| line.contains("OpImageSample")).unwrap();
            expect_in(&module, &[&format!("OpDecorate {} NonUniform", sample.split(' ').nth(4).unwrap())]);
        }
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn precise_reaches_back_through_globals_calls_and_blocks() {
    for source in [
        "vec4 g; void set() { g = a * a + a; } void main() { set(); precise vec4 p = g; gl_Position = p; }",
        "vec4 g = a * a + a; precise gl_Position; void main() { gl_Position = g; }",
        "layout(location = 0) precise out Outputs { vec4 p; }; void main() { p = a * a + a; }",
        "void set(precise out vec4 p) { p = a * a + a; } void main() { set(gl_Position); }",
    ] {
        for module in modules("vert", &format!("layout(location = 0) in vec4 a; {source}")) {
            assert_eq!(
                ["OpFMul", "OpFAdd"].map(|op| decorated(&module, op, "NoContraction")),
                [[true]; 2],
                "{module}"
            );
        }
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn an_operation_is_relaxed_when_all_of_its_operands_are() {
    let source = "layout(location = 0) in mediump vec2 a; layout(location = 1) in highp vec2 b;
        layout(location = 2) flat in mediump int n; layout(location = 0) out mediump vec4 colour;
        layout(binding = 0) uniform lowp sampler2D image;
        mediump vec2 square(mediump vec2 x) { return x * x; }
        void main() { colour = vec4(square(a) - b, texture(image, b).x, n / 3); }";
    for module in modules("frag", source) {
        let relaxed = |opcode| decorated(&module, opcode, "RelaxedPrecision");
        let found = ["OpFMul", "OpFSub", "OpImageSampleImplicitLod"].map(relaxed);
        assert_eq!(found, [[true], [false], [true]], "{module}");
        expect_in(&module, &["%a RelaxedPrecision", "%colour RelaxedPrecision", "!%b RelaxedPrecision"]);
        // A driver widens a relaxed integer by the sign of its type.
        let quotient = module.lines().find(|line| line.contains("OpSDiv")).unwrap();
        assert!(relaxed("OpSDiv") == [true] && quotient.contains("OpSDiv %int "), "{module}");
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_choice_of_an_inexact_constant_is_relaxed_only_if_all_its_users_are() {
    for (precision, is_relaxed) in [("mediump", true), ("highp", false)] {
        let source = format!(
            "#version 450\nlayout(location = 0) in mediump vec2 a; layout(location = 0) out {precision} float colour;
            void main() {{ mediump float square = dot(a, a); colour = a.x > 0.0 ? square : 0.01; }}"
        );
        let module = valid_assembly(&Sandbox::with(&[("a.frag", &source)]), "a.frag", "-O");
        let found = ["OpDot", "OpSelect"].map(|opcode| decorated(&module, opcode, "RelaxedPrecision"));
        assert_eq!(found, [[true], [is_relaxed]], "{module}");
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_place_behind_a_reference_has_the_alignment_that_its_offset_leaves() {
    let source = "#version 450\n#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Node { mat4 turn; float first, second; };
        layout(push_constant) uniform Push { Node node; };
        void main() { node.second = determinant(node.turn) * node.first; }";
    let module = valid_assembly(&Sandbox::with(&[("a.comp", source)]), "a.comp", "-O");
    let alignments: Vec<_> =
        module.lines().filter_map(|line| Some(line.split_once(" Aligned ")?.1)).collect();
    assert_eq!(alignments, ["16", "16", "4"], "{module}");
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_default_precision_holds_in_its_scope() {
    let source = "#version 310 es
        precision mediump float;
        layout(location = 0) in float x; layout(location = 0) out highp vec2 colour;
        void main() {
            { precision highp float; float wide = x; colour.x = wide * wide; }
            float narrow = x; colour.y = narrow + narrow;
        }";
    let module = valid_assembly(&Sandbox::with(&[("a.frag", source)]), "a.frag", "-O");
    assert_eq!(["OpFMul", "OpFAdd"].map(|op| decorated(&module, op, "RelaxedPrecision")), [[false], [true]]);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn loops_and_branches_keep_their_controls() {
    for (statement, wanted) in [
        ("[[unroll]] for (int i = 0; i < count; i++) sum += i;", "OpLoopMerge Unroll"),
        ("[[dont_unroll]] for (int i = 0; i < 2; i++) sum += i;", "OpLoopMerge DontUnroll"),
        ("[[dependency_length(4)]] while (sum < count) sum++;", "OpLoopMerge DependencyLength 4"),
        (
            "[[min_iterations(2), peel_count(3)]] do sum++; while (sum < count);",
            "OpLoopMerge MinIterations PeelCount 2 3",
        ),
        ("[[flatten]] if (count > 0) sum++;", "OpSelectionMerge Flatten"),
        ("sum = 1; [[branch]] if (count > 0) sum++;", "OpSelectionMerge DontFlatten"),
        (
            "[[branch]] switch (count) { case 1: sum++; break; default: sum--; }",
            "OpSelectionMerge DontFlatten",
        ),
    ] {
        expect("comp", &format!("{COUNTERS}void main() {{ {statement} }}"), &[wanted]);
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn discard_leaves_a_helper_where_the_neighbours_need_one() {
    let shader = |after: &str| {
        format!(
            "layout(location = 0) in float x; layout(location = 0) out float colour;
            void main() {{ if (x < 0.0) discard; colour = {after}; }}"
        )
    };
    expect("frag", &shader("dFdx(x)"), &["OpDemoteToHelperInvocation", "!OpTerminateInvocation"]);
    expect("frag", &shader("x"), &["OpTerminateInvocation"]);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn naming_a_per_sample_input_keeps_sample_shading() {
    for (unused, kept) in [
        ("int i = gl_SampleID;", "BuiltIn SampleId"),
        ("gl_SampleID;", "BuiltIn SampleId"),
        ("if (false) colour = gl_SamplePosition.x;", "BuiltIn SamplePosition"),
        ("float f = x;", "OpDecorate %x Sample"),
    ] {
        let source = format!(
            "layout(location = 0) sample in float x; layout(location = 0) out float colour;
            void main() {{ colour = 1.0; {unused} }}"
        );
        expect("frag", &source, &[kept, "OpCapability SampleRateShading"]);
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn what_a_ray_changes_is_read_again() {
    let extensions =
        "#extension GL_EXT_ray_tracing : enable\n#extension GL_KHR_shader_subgroup_basic : enable\n";
    let source = "layout(location = 0) callableDataEXT uvec2 data;
        void main() { data.x = gl_SubgroupInvocationID; executeCallableEXT(0, 0); data.y = gl_SubgroupInvocationID; executeCallableEXT(1, 0); }";
    for module in modules("rgen", &format!("{extensions}{source}")) {
        let loads = module.lines().filter(|line| line.contains("OpLoad %uint %gl_Subgroup"));
        assert!(loads.count() == 2 && has_line(&module, "OpDecorate Volatile"), "{module}");
    }
    let source =
        "void main() { reportIntersectionEXT(gl_RayTmaxEXT, 0); reportIntersectionEXT(gl_RayTmaxEXT, 1); }";
    for module in modules("rint", &format!("{extensions}{source}")) {
        assert!(
            module.matches("OpLoad").count() == 2 && has_line(&module, "OpDecorate Volatile"),
            "{module}"
        );
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_shader_record_differs_between_lanes() {
    let source = "#extension GL_EXT_ray_tracing : enable\n#extension GL_KHR_shader_subgroup_ballot : enable
        layout(shaderRecordEXT) buffer Record { uint id; }; layout(location = 0) rayPayloadInEXT uint payload;
        void main() { payload = subgroupBroadcastFirst(id); }";
    expect("rchit", source, &["OpGroupNonUniformBroadcastFirst"]);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_uniform_buffer_that_a_branch_guards_may_be_unbound() {
    let source = "layout(push_constant) uniform Switch { bool is_bound; }; layout(binding = 0) uniform Tint { float tint; };
        layout(location = 0) out float colour;
        void main() { float c = 1.0; if (is_bound) c = tint; colour = c; }";
    expect("frag", source, &["OpBranchConditional"]);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_variable_index_into_descriptors_declares_its_capability() {
    for (declaration, access, kind) in [
        ("uniform Block { uint n; } all[2];", "all[I].n", "UniformBuffer"),
        ("buffer Block { uint n; } all[2];", "all[I].n", "StorageBuffer"),
        ("uniform usampler2D all[2];", "texelFetch(all[I], ivec2(0), 0).x", "SampledImage"),
        ("layout(r32ui) uniform uimage2D all[2];", "imageLoad(all[I], ivec2(0)).x", "StorageImage"),
    ] {
        for (index, sign) in [("count", ""), ("1", "!")] {
            let source = format!(
                "{COUNTERS}layout(binding = 1) {declaration} void main() {{ sum = {}; }}",
                access.replace("[I]", &format!("[{index}]"))
            );
            expect("comp", &source, &[&format!("{sign}OpCapability {kind}ArrayDynamicIndexing")]);
        }
    }
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn an_array_with_no_size_in_mid_block_holds_its_largest_index() {
    let source =
        "layout(binding = 0) buffer Data { float first[]; float after; }; void main() { after = first[4]; }";
    expect("comp", source, &["OpTypeArray %float %uint_5", "OpMemberDecorate 1 Offset 20"]);
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn every_conversion_of_a_cooperative_matrix_is_valid() {
    let scalars = ["float16_t", "float", "int8_t", "uint8_t", "int", "uint"];
    let matrix = |scalar| format!("coopmat<{scalar}, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>");
    let mut body = String::new();
    for (from, to) in scalars.iter().flat_map(|from| scalars.map(|to| (matrix(*from), matrix(to)))) {
        body += &format!(
            "{{ {from} m; coopMatLoad(m, data, 0, 16, 0); coopMatStore({to}(m), data, 0, 16, 0); }}\n"
        );
    }
    let source = format!(
        "#extension GL_KHR_cooperative_matrix : enable
        layout(binding = 0) buffer Data {{ uint data[]; }}; void main() {{ {body} }}"
    );
    expect("comp", &source, &["OpSConvert", "OpUConvert", "OpFConvert", "OpConvertFToS", "OpConvertUToF"]);
}

#[test]
fn a_specialization_cannot_make_members_overlap() {
    let source = "layout(constant_id = 0) const int N = 2;
        layout(binding = 0) buffer Data { float first[N]; float after; }; void main() { after = first[0]; }";
    let (sandbox, name) = sandbox_for("comp", source);
    sandbox.run(&format!("build {name} --spec 0=1 -o small.spv")).success();
    assert!(sandbox.run(&format!("build {name} --spec 0=3 -o large.spv")).failure(1).contains("`after`"));
    assert!(!sandbox.path("large.spv").exists());
    let initialised = "layout(constant_id = 0) const int N = 2; int all[N] = { 1, 2 }; void main() {}";
    assert!(error("comp", initialised).contains("cannot have an initialiser"));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_built_in_constant_can_be_specialized() {
    let source = format!(
        "layout(constant_id = 7) gl_MaxImageUnits; {COUNTERS}void main() {{ count = gl_MaxImageUnits; }}"
    );
    expect("comp", &source, &["OpDecorate %gl_MaxImageUnits SpecId 7"]);
}

#[test]
fn scopes_and_orderings_are_held_to_what_vulkan_allows() {
    for (stage, call, message) in [
        ("comp", "controlBarrier(gl_ScopeDevice, gl_ScopeDevice, 0, 0)", "can wait only for"),
        ("comp", "memoryBarrier(gl_ScopeDevice, 0, 0)", "must acquire, release or do both"),
        (
            "comp",
            "atomicCompSwap(sum, 1, 2, gl_ScopeDevice, 0, 0, gl_StorageSemanticsBuffer, gl_SemanticsAcquire)",
            "cannot acquire unless",
        ),
        ("comp", "atomicAdd(sum, 1, 6, 0, 0)", "has no `gl_ScopeShaderCallEXT`"),
        ("frag", "atomicAdd(sum, 1, gl_ScopeWorkgroup, 0, 0)", "has no `gl_ScopeWorkgroup`"),
        ("frag", "controlBarrier(gl_ScopeWorkgroup, gl_ScopeDevice, 0, 0)", "has no `gl_ScopeWorkgroup`"),
    ] {
        let said = error(stage, &format!("{COUNTERS}void main() {{ {call}; }}"));
        assert!(said.contains(message), "{said}");
    }
    let input = format!("{REFERENCE}layout(location = 0) flat in Flag f; void main() {{}}");
    assert!(error("frag", &input).contains("cannot hold a reference"));
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_relaxed_atomic_names_no_storage() {
    let call = "atomicAdd(sum, 2, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelaxed)";
    expect(
        "comp",
        &format!("{COUNTERS}void main() {{ {call}; }}"),
        &["OpAtomicIAdd %uint_1 %uint_0 %uint_2"],
    );
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_coherent_image_can_be_read_back_and_run() {
    let source = format!(
        "#pragma use_vulkan_memory_model\n{COUNTERS}layout(binding = 1, r32ui) coherent uniform uimage2D image;
        void main() {{ imageStore(image, ivec2(0), uvec4(7)); sum = imageLoad(image, ivec2(0)).x; }}"
    );
    let (sandbox, name) = sandbox_for("comp", &source);
    sandbox.run(&format!("build {name} -o first.spv")).success();
    let wanted =
        ["OpImageWrite MakeTexelAvailable NonPrivateTexel", "OpImageRead MakeTexelVisible NonPrivateTexel"];
    expect_in(&valid_assembly(&sandbox, "first.spv", "-O"), &wanted);
    let printed = sandbox.run("run first.spv --buffer 0.0=zero:8 --image 0.1=1x1 --print 0.0").success();
    assert!(printed.contains("sum = 7"), "{printed}");
}

const REFLECTED: &str = r#"
    OpCapability Shader
    OpExtension "SPV_GOOGLE_hlsl_functionality1"
    OpMemoryModel Logical GLSL450
    OpEntryPoint Fragment %main "main" %unused %colour %data %idle
    OpExecutionMode %main OriginUpperLeft
    OpName %unused "unused"
    OpName %data "data"
    OpName %idle "idle"
    OpDecorate %unused Location 3
    OpDecorateString %unused UserSemantic "TEXCOORD3"
    OpDecorate %colour Location 0
    OpDecorate %Data Block
    OpMemberDecorate %Data 0 Offset 0
    OpDecorate %data DescriptorSet 0
    OpDecorate %data Binding 0
    OpDecorate %data Restrict
    OpDecorate %idle DescriptorSet 0
    OpDecorate %idle Binding 1
    OpDecorate %idle Aliased
    OpDecorate %option SpecId 9
    %void = OpTypeVoid
    %signature = OpTypeFunction %void
    %float = OpTypeFloat 32
    %int = OpTypeInt 32 1
    %zero = OpConstant %int 0
    %option = OpSpecConstant %int 5
    %Data = OpTypeStruct %float
    %in = OpTypePointer Input %float
    %out = OpTypePointer Output %float
    %block = OpTypePointer StorageBuffer %Data
    %member = OpTypePointer StorageBuffer %float
    %unused = OpVariable %in Input
    %colour = OpVariable %out Output
    %data = OpVariable %block StorageBuffer
    %idle = OpVariable %block StorageBuffer
    %main = OpFunction %void None %signature
    %start = OpLabel
    %place = OpAccessChain %member %data %zero
    %value = OpLoad %float %place Nontemporal
    OpStore %colour %value
    OpReturn
    OpFunctionEnd"#;

fn assembled(text: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[("in.spvasm", text)]);
    sandbox.run_program("spirv-as", ["--target-env", "vulkan1.3", "in.spvasm", "-o", "in.spv"]).success();
    sandbox
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn a_round_trip_keeps_what_an_application_reflects_on() {
    let sandbox = assembled(REFLECTED);
    let used = ["%data Restrict", "OpLoad Nontemporal"];
    let unused = [
        "%unused Location 3",
        "%unused UserSemantic \"TEXCOORD3\"",
        "OpEntryPoint %unused",
        "%idle Aliased",
        "SpecId 9",
    ];
    expect_in(&valid_assembly(&sandbox, "in.spv", "-O"), &used);
    expect_in(&valid_assembly(&sandbox, "in.spv", "-O0"), &[&used[..], &unused].concat());
}

#[test]
#[ignore = "needs SPIRV-Tools"]
fn another_rounding_mode_is_kept_for_the_driver_and_refused_elsewhere() {
    let sandbox = assembled(
        r#"OpCapability Shader
        OpCapability RoundingModeRTZ
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpExecutionMode %main RoundingModeRTZ 32
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %main = OpFunction %void None %signature
        %start = OpLabel
        OpReturn
        OpFunctionEnd"#,
    );
    expect_in(&valid_assembly(&sandbox, "in.spv", "-O"), &["OpExecutionMode RoundingModeRTZ 32"]);
    for command in ["run in.spv", "build in.spv --target cpu -o a.o", "build in.spv --target ptx -o a.ptx"] {
        assert!(sandbox.run(command).failure(1).contains("`RoundingModeRTZ`"), "{command}");
    }
}
