use std::sync::Arc;

use expect_test::{Expect, expect};
use lanescope_ir::{CallSite, Loc, Module, Op};
use lanescope_source::Span;

use super::{compute, module, written};
use crate::{Options, SourceLine, disassemble, disassemble_function, write};

fn lines_of(module: &Module) -> Vec<String> {
    disassemble(&written(module, None)).text.lines().map(|line| format!("{}\n", line.trim())).collect()
}

/// What stands between the buffer's two access chains and the return.
fn check_body(body: &str, expected: Expect) {
    let lines = lines_of(&compute(body));
    let start = lines.iter().rposition(|line| line.contains("OpAccessChain")).unwrap();
    expected.assert_eq(&lines[start + 1..lines.len() - 2].concat());
}

fn check_requirements(text: &str, expected: Expect) {
    let mut lines = lines_of(&module(text));
    lines.retain(|line| line.starts_with("OpCapability") || line.starts_with("OpExtension"));
    expected.assert_eq(&lines.concat());
}

#[test]
fn a_whole_module() {
    let listing = disassemble(&written(&compute("store_deref %s, -1"), None));
    assert_eq!(listing.text.lines().count(), listing.lines.len());
    expect![[r#"
        ; SPIR-V
        ; Version: 1.0
                       OpCapability Shader
                       OpMemoryModel Logical GLSL450
                       OpEntryPoint GLCompute %main "main"
                       OpExecutionMode %main LocalSize 8 1 1
                       OpName %Data "Data"
                       OpMemberName %Data 0 "s"
                       OpMemberName %Data 1 "u"
                       OpName %data "data"
                       OpName %main "main"
                       OpName %s "s"
                       OpDecorate %Data BufferBlock
                       OpMemberDecorate %Data 0 Offset 0
                       OpMemberDecorate %Data 1 Offset 4
                       OpDecorate %data Binding 0
                       OpDecorate %data DescriptorSet 0
                %int = OpTypeInt 32 1
               %uint = OpTypeInt 32 0
               %Data = OpTypeStruct %int %uint
        %_ptr_Uniform_Data = OpTypePointer Uniform %Data
               %data = OpVariable %_ptr_Uniform_Data Uniform
               %void = OpTypeVoid
                  %8 = OpTypeFunction %void
             %uint_0 = OpConstant %uint 0
        %_ptr_Uniform_int = OpTypePointer Uniform %int
             %int_n1 = OpConstant %int -1
               %main = OpFunction %void None %8
                  %9 = OpLabel
                  %s = OpAccessChain %_ptr_Uniform_int %data %uint_0
                       OpStore %s %int_n1
                       OpReturn
                       OpFunctionEnd
    "#]]
    .assert_eq(&listing.text);
}

#[test]
fn a_counted_loop_has_no_spare_block_phi_or_cast() {
    check_body(
        "%n: i32 = load_deref %s
        %sum: i32 = loop (%i: i32 = 0, %total: i32 = 0, %limit: i32 = %n) {
          %more: bool = ilt %i, %limit
          if %more {} else {
            break %total
          }
          %added: i32 = iadd %total, %i
          continue %added
        } continue (%passed: i32) {
          %next: i32 = iadd %i, 1
          repeat %next, %passed, %limit
        }
        store_deref %s, %sum",
        expect![[r#"
            %n = OpLoad %int %s
            OpBranch %15
            %15 = OpLabel
            %i = OpPhi %uint %uint_0 %9 %next %22
            %total = OpPhi %int %int_0 %9 %added %22
            %more = OpSLessThan %bool %i %n
            OpLoopMerge %14 %22 None
            OpBranchConditional %more %22 %14
            %22 = OpLabel
            %added = OpIAdd %int %total %i
            %next = OpIAdd %uint %i %uint_1
            OpBranch %15
            %14 = OpLabel
            OpStore %s %total
        "#]],
    );
}

#[test]
fn an_empty_arm_is_an_edge() {
    check_body(
        "%x: i32 = load_deref %s
        %c: bool = ieq %x, 0
        %y: i32 = if %c {
          %half: i32 = ishr %x, 1
          yield %half
        } else {
          yield 7
        }
        store_deref %s, %y",
        expect![[r#"
            %x = OpLoad %int %s
            %c = OpIEqual %bool %x %int_0
            OpSelectionMerge %17 None
            OpBranchConditional %c %19 %17
            %19 = OpLabel
            %half = OpShiftRightArithmetic %int %x %int_1
            OpBranch %17
            %17 = OpLabel
            %y = OpPhi %int %half %19 %int_7 %9
            OpStore %s %y
        "#]],
    );
}

#[test]
fn a_value_is_cast_once() {
    check_body(
        "%x: i32 = load_deref %s
        %quotient: i32 = udiv %x, 3
        store_deref %u, %x
        store_deref %u, %quotient",
        expect![[r#"
            %x = OpLoad %int %s
            %17 = OpBitcast %uint %x
            %quotient = OpUDiv %uint %17 %uint_3
            OpStore %u %17
            OpStore %u %quotient
        "#]],
    );
}

#[test]
fn narrow_storage_needs_no_narrow_arithmetic() {
    check_requirements(
        include_str!("narrow.lir"),
        expect![[r#"
        OpCapability Shader
        OpCapability StorageBuffer16BitAccess
        OpCapability UniformAndStorageBuffer16BitAccess
        OpCapability UniformAndStorageBuffer8BitAccess
        OpExtension "SPV_KHR_16bit_storage"
        OpExtension "SPV_KHR_8bit_storage"
    "#]],
    );
}

#[test]
fn only_the_built_ins_that_are_used_need_capabilities() {
    check_requirements(
        include_str!("stages.lir"),
        expect![[r#"
        OpCapability Shader
        OpCapability Geometry
        OpCapability GeometryPointSize
        OpCapability ClipDistance
        OpCapability TransformFeedback
        OpCapability GeometryStreams
        OpCapability DrawParameters
        OpCapability DeviceGroup
        OpCapability MultiView
        OpCapability ShaderViewportIndexLayerEXT
        OpExtension "SPV_EXT_shader_viewport_index_layer"
        OpExtension "SPV_KHR_device_group"
        OpExtension "SPV_KHR_multiview"
        OpExtension "SPV_KHR_shader_draw_parameters"
    "#]],
    );
}

#[test]
fn images_need_their_capabilities() {
    check_requirements(
        include_str!("fragment.lir"),
        expect![[r#"
            OpCapability Shader
            OpCapability Geometry
            OpCapability Float16
            OpCapability ImageGatherExtended
            OpCapability SampledImageArrayDynamicIndexing
            OpCapability StorageBufferArrayDynamicIndexing
            OpCapability SampleRateShading
            OpCapability InputAttachment
            OpCapability SparseResidency
            OpCapability MinLod
            OpCapability Image1D
            OpCapability SampledBuffer
            OpCapability ImageQuery
            OpCapability DerivativeControl
            OpCapability InterpolationFunction
            OpCapability StorageImageReadWithoutFormat
            OpCapability StorageImageWriteWithoutFormat
            OpCapability FragmentShadingRateKHR
            OpCapability SampleMaskPostDepthCoverage
            OpCapability StencilExportEXT
            OpCapability FragmentBarycentricKHR
            OpCapability ShaderNonUniform
            OpCapability RuntimeDescriptorArray
            OpCapability SampledImageArrayNonUniformIndexing
            OpCapability StorageBufferArrayNonUniformIndexing
            OpCapability DemoteToHelperInvocation
            OpExtension "SPV_EXT_demote_to_helper_invocation"
            OpExtension "SPV_EXT_descriptor_indexing"
            OpExtension "SPV_EXT_shader_stencil_export"
            OpExtension "SPV_KHR_fragment_shader_barycentric"
            OpExtension "SPV_KHR_fragment_shading_rate"
            OpExtension "SPV_KHR_post_depth_coverage"
        "#]],
    );
}

#[test]
fn lines_follow_the_spans() {
    let locate = |span: Span| Some(SourceLine { file: "a.comp".into(), line: span.start, column: 1 });
    let module = compute("store_deref %s, 1");
    let output =
        write(&module, &Options { debug: Some(crate::DebugOptions::lines(&locate)), ..Options::default() })
            .unwrap();
    let listing = disassemble(&output);
    let store = listing.text.lines().position(|line| line.contains("OpStore")).unwrap();
    let before = listing.text.lines().nth(store - 1).unwrap();
    assert!(
        before.contains("OpLine") && before.ends_with(&format!(" {} 1", listing.lines[store].span().start))
    );
}

#[test]
fn an_inlined_function_is_shown_with_what_it_uses() {
    let mut module = compute("%x: i32 = load_deref %u\n %y: i32 = imul %x, 3\n store_deref %u, %y");
    let main = Arc::make_mut(&mut module.functions[0]);
    let outer = main.call_sites.push(CallSite { callee: "outer".into(), loc: Loc::default() });
    let loc = Loc { inlined_at: Some(outer), ..Loc::default() };
    let inner = main.call_sites.push(CallSite { callee: "inner".into(), loc });
    let product = main.walk().find(|&inst| main[inst].op == Op::IMul).unwrap();
    main[product].loc.inlined_at = Some(inner);
    let listing = disassemble_function(&written(&module, None), &module, &"outer".into());
    let lines: Vec<_> = listing.text.lines().map(str::trim_start).collect();
    assert_eq!(
        lines,
        ["%uint = OpTypeInt 32 0", "%uint_3 = OpConstant %uint 3", "%y = OpIMul %uint %x %uint_3"]
    );
}
