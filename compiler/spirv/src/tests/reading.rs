//! Shaders on their way in: what they become, what they compute, and what is said of bad ones.

use expect_test::expect;
use lanescope_interpret::interpret;
use lanescope_ir::{Constant, Home, Module, Type};
use lanescope_passes::pipeline;
use lanescope_resources::{Binding, Dispatch, Resources};

use super::{module, read_text, read_words, written};
use crate::read::{self, Outline, SourceLines};
use crate::words::{HEADER_WORDS, instructions};
use crate::{assemble, quote};

/// Eight invocations, each with its `%lane`, and `%own` pointing to its element of the first of two buffers.
fn shader(preamble: &str, declarations: &str, body: &str) -> String {
    let constants: String = (0..10).map(|n| format!("%k{n} = OpConstant %uint {n}\n")).collect();
    format!(
        "OpCapability Shader {preamble}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 8 1 1
        OpName %data \"data\"
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %array ArrayStride 4 OpDecorate %Data Block OpMemberDecorate %Data 0 Offset 0
        OpDecorate %data Binding 0 OpDecorate %other Binding 1
        %void = OpTypeVoid %bool = OpTypeBool %uint = OpTypeInt 32 0 %float = OpTypeFloat 32 %signature = OpTypeFunction %void
        {constants}
        %array = OpTypeRuntimeArray %uint %Data = OpTypeStruct %array
        %to_data = OpTypePointer StorageBuffer %Data %ptr = OpTypePointer StorageBuffer %uint %input = OpTypePointer Input %uint
        %data = OpVariable %to_data StorageBuffer %other = OpVariable %to_data StorageBuffer %index = OpVariable %input Input
        {declarations}
        %main = OpFunction %void None %signature
        %entry = OpLabel %lane = OpLoad %uint %index %own = OpAccessChain %ptr %data %k0 %lane
        {body}
        OpFunctionEnd"
    )
}

/// The first buffer afterwards, which starts as 10 to 17 while the other holds 20 to 27. The module as read, and
/// as optimised, written and read again, have to agree.
fn results(text: &str) -> Vec<u32> {
    let run = |module: &Module| {
        let buffer = |binding: u32| {
            (Binding::new(0, binding), (0..8).flat_map(|n| (10 * (binding + 1) + n).to_le_bytes()).collect())
        };
        let mut resources = Resources { buffers: [0, 1].map(buffer).into(), ..Resources::default() };
        let outcome =
            interpret(module, &module.entry_points[0], Dispatch::default(), &mut resources, &mut |_| {});
        assert_eq!(outcome.result, Ok(()));
        Vec::from_iter(
            resources.buffers[&Binding::new(0, 0)].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)),
        )
    };
    let mut module = read_text(text);
    let as_read = run(&module);
    pipeline::run(&mut module, &pipeline::Options { structure_for_spirv: true, ..Default::default() })
        .unwrap();
    assert_eq!(run(&read_words(&written(&module, None).words).unwrap()), as_read);
    as_read
}

const LOOP: &str = "OpBranch %head
    %head = OpLabel %i = OpPhi %uint %k0 %entry %next %latch OpLoopMerge %done %latch Unroll OpBranch %body
    %body = OpLabel %square = OpIMul %uint %i %i %slot = OpAccessChain %ptr %other %k0 %i
    %found = OpUGreaterThan %bool %square %lane OpBranchConditional %found %done %rest
    %rest = OpLabel %step = OpIAdd %uint %square %k1 OpBranch %latch
    %latch = OpLabel %next = OpIAdd %uint %i %step OpBranch %head
    %done = OpLabel %loaded = OpLoad %uint %slot %sum = OpIAdd %uint %loaded %square OpStore %own %sum OpReturn";

#[test]
fn what_a_loop_defines_is_passed_out_or_made_again() {
    let text = shader("", "", LOOP);
    expect![[r#"
        block Data {
          "": [i32, stride 4] [Offset(0)]
        }

        storage @data: Data [Binding(0)]
        storage @other: Data [Binding(1)]

        fn main() {
          %lane: i32 = load_system_value<LocalInvocationIndex>
          %0: &storage [i32, stride 4] = deref_member @data, .0
          %own: &storage i32 = deref_index %0, %lane
          %i: i32, %square: i32 = loop<unroll> (%i.1: i32 = 0) {
            %square.1: i32 = imul %i.1, %i.1
            %1: &storage [i32, stride 4] = deref_member @other, .0
            %slot: &storage i32 = deref_index %1, %i.1
            %found: bool = ult %lane, %square.1
            if %found {
              break %i.1, %square.1
            }
            %step: i32 = iadd %square.1, 1
            continue %step
          } continue (%step.1: i32) {
            %next: i32 = iadd %i.1, %step.1
            repeat %next
          }
          %2: &storage [i32, stride 4] = deref_member @other, .0
          %3: &storage i32 = deref_index %2, %i
          %loaded: i32 = load_deref %3
          %sum: i32 = iadd %loaded, %square
          store_deref %own, %sum
          return
        }
    "#]]
    .assert_eq(&read_text(&text).functions[0].to_string());
    assert_eq!(results(&text), [22, 32, 32, 32, 32, 32, 32, 32]);
}

#[test]
fn cases_fall_through_with_their_phis_in_any_order() {
    let body = "OpSelectionMerge %done None OpSwitch %lane %last 1 %middle 2 %first 3 %first 4 %done
        %first = OpLabel %is_two = OpIEqual %bool %lane %k2 OpSelectionMerge %stay None OpBranchConditional %is_two %middle %stay
        %stay = OpLabel OpBranch %done
        %middle = OpLabel %m = OpPhi %uint %k5 %entry %k7 %first OpBranch %last
        %last = OpLabel %l = OpPhi %uint %lane %entry %m %middle %twice = OpIAdd %uint %l %l OpBranch %done
        %done = OpLabel %result = OpPhi %uint %k9 %entry %k3 %stay %twice %last OpStore %own %result OpReturn";
    assert_eq!(results(&shader("", "", body)), [0, 10, 14, 3, 9, 10, 12, 14]);
}

#[test]
fn a_variable_pointer_reaches_each_of_its_places() {
    let declarations = "%null = OpConstantNull %ptr %next_type = OpTypeFunction %ptr %ptr
        %next = OpFunction %ptr None %next_type %p = OpFunctionParameter %ptr %start = OpLabel
        %moved = OpPtrAccessChain %ptr %p %k1 OpReturnValue %moved OpFunctionEnd";
    let body = "%low = OpULessThan %bool %lane %k4 %here = OpAccessChain %ptr %data %k0 %k6 %there = OpAccessChain %ptr %other %k0 %k2
        %chosen = OpSelect %ptr %low %here %there %after = OpFunctionCall %ptr %next %chosen %value = OpLoad %uint %after
        %distance = OpPtrDiff %uint %after %chosen %is_null = OpPtrEqual %bool %after %null %is_own = OpPtrEqual %bool %after %own
        %either = OpLogicalOr %bool %is_null %is_own %sum = OpIAdd %uint %value %distance %result = OpSelect %uint %either %k0 %sum
        OpStore %own %result OpReturn";
    assert_eq!(
        results(&shader("OpCapability VariablePointers", declarations, body)),
        [18, 18, 18, 18, 24, 24, 24, 24]
    );
}

#[test]
fn the_older_subgroup_instructions_mean_the_same() {
    let declarations = "%v4 = OpTypeVector %uint 4 %Pair = OpTypeStruct %uint %uint";
    let with = |code: &str| {
        results(&shader("", declarations, &format!("%x = OpLoad %uint %own {code} OpStore %own %y OpReturn")))
    };
    assert_eq!(with("%y = OpSubgroupShuffleDownINTEL %uint %x %lane %k3"), [13, 14, 15, 16, 17, 0, 1, 2]);
    assert_eq!(with("%y = OpSubgroupShuffleUpINTEL %uint %lane %x %k3"), [5, 6, 7, 10, 11, 12, 13, 14]);
    assert_eq!(with("%y = OpSubgroupShuffleXorINTEL %uint %x %k1"), [11, 10, 13, 12, 15, 14, 17, 16]);
    assert_eq!(
        with("%y = OpGroupIAddNonUniformAMD %uint %k3 ExclusiveScan %lane"),
        [0, 0, 1, 3, 6, 10, 15, 21]
    );
    assert_eq!(with("%y = OpGroupBitwiseXorKHR %uint %k3 InclusiveScan %lane"), [0, 1, 3, 0, 4, 1, 7, 0]);
    assert_eq!(
        with(
            "%c = OpULessThan %bool %lane %k3 %b = OpSubgroupBallotKHR %v4 %c %y = OpCompositeExtract %uint %b 0"
        ),
        [7; 8]
    );
    assert_eq!(
        with(
            "%p = OpCompositeConstruct %Pair %lane %x %q = OpSubgroupReadInvocationKHR %Pair %p %k5 %y = OpCompositeExtract %uint %q 1"
        ),
        [15; 8]
    );
    let nan = "%zero = OpConvertUToF %float %k0 %nan = OpFDiv %float %zero %zero";
    assert_eq!(
        with(&format!("{nan} %same = OpSubgroupAllEqualKHR %bool %nan %y = OpSelect %uint %same %k1 %k2")),
        [2; 8]
    );
}

#[test]
fn comparisons_keep_what_they_say_of_nan() {
    let tests = [
        "FOrdNotEqual",
        "FUnordEqual",
        "FUnordLessThan",
        "FUnordGreaterThan",
        "FUnordLessThanEqual",
        "FOrdGreaterThan",
    ];
    // Lane 0 compares NaN with 1, and the next three compare 2, 1 and 2/3.
    let expected = [[0, 1, 0, 1], [1, 0, 1, 0], [1, 0, 0, 1], [1, 1, 0, 0], [1, 0, 1, 1], [0, 1, 0, 0]];
    for (test, expected) in tests.into_iter().zip(expected) {
        let body = format!(
            "%f = OpConvertUToF %float %lane %two = OpFAdd %float %f %f %square = OpFMul %float %f %f %x = OpFDiv %float %two %square
            %one = OpConvertUToF %float %k1 %c = Op{test} %bool %x %one %y = OpSelect %uint %c %k1 %k0 OpStore %own %y OpReturn"
        );
        assert_eq!(results(&shader("", "", &body))[..4], expected, "{test}");
    }
}

#[test]
fn a_fault_names_its_rule_and_its_instruction() {
    let cases = [
        ("", "", "%x = OpFAdd %float %lane %lane OpReturn"),
        ("", "", "%x = OpIAdd %uint %x %lane OpReturn"),
        ("", "", "%x = OpIAdd %uint %lane %lane"),
        ("", "", "OpBranch %again %again = OpLabel OpBranch %again"),
        ("", "", "OpBranch %b %b = OpLabel %x = OpPhi %uint %lane %b OpReturn"),
        ("", "", "%x = OpFunctionCall %void %main OpReturn"),
        (
            "",
            "",
            "%c = OpIEqual %bool %lane %k0 OpSelectionMerge %m None OpBranchConditional %c %t %m
            %t = OpLabel %x = OpIAdd %uint %lane %k1 OpBranch %m %m = OpLabel OpStore %own %x OpReturn",
        ),
        ("", "%v = OpTypeVector %uint 0", "OpReturn"),
        ("", "%q = OpTypeQueue", "OpReturn"),
        ("", "%a = OpTypeArray %uint %k9 %c = OpConstantComposite %a %k1", "OpReturn"),
        ("OpExtension \"SPV_NEW_thing\"", "", "OpReturn"),
    ];
    let describe = |&(preamble, declarations, body): &(&str, &str, &str)| {
        let words = assemble(&shader(preamble, declarations, body)).words;
        let outline = Outline::of(&words, &|_| None);
        let fault = read::module(&outline).unwrap_err();
        format!("{}: {}\n", quote(&words, outline.instruction(fault.at).unwrap()).unwrap(), fault.message)
    };
    expect![[r#"
        %28 = OpFAdd %10 %26 %26: the types of the operands and the result do not fit the instruction
        %28 = OpIAdd %9 %28 %26: an operand is not a value that is defined before here
        OpFunctionEnd: the last block has no terminator
        OpBranch %28: in a shader, only a loop's continue construct may branch back
        OpBranch %28: each phi of the target needs one value for this branch
        %28 = OpFunctionCall %7 %1: this call of `main` is recursive
        OpStore %27 %31: an operand's definition may not have run by here
        %25 = OpTypeVector %9 0: a vector has scalars, and in a kernel 2 to 16 of them
        %25 = OpTypeQueue: `OpTypeQueue`, of the capability `DeviceEnqueue`, is not supported
        %26 = OpConstantComposite %25 %13: the types of the operands and the result do not fit the instruction
        OpExtension "SPV_NEW_thing": the extension `SPV_NEW_thing` is not supported
    "#]]
    .assert_eq(&cases.iter().map(describe).collect::<String>());
}

#[test]
fn either_byte_order_is_read() {
    let words = assemble(&shader("", "", "OpReturn")).words;
    for order in [u32::to_le_bytes, u32::to_be_bytes] {
        let bytes = Vec::from_iter(words.iter().flat_map(|&word| order(word)));
        assert_eq!(read::words(&bytes).as_ref(), Ok(&words));
        assert_eq!(read::words(&bytes[..41]), Err("the module is cut short at word 10".into()));
    }
}

#[test]
fn a_function_is_the_same_piece_whatever_the_others_hold() {
    let pieces = |helper: &str| {
        let declarations = format!(
            "%helper = OpFunction %void None %signature %start = OpLabel {helper} OpReturn OpFunctionEnd"
        );
        Outline::of(&assemble(&shader("", &declarations, LOOP)).words, &|_| None)
    };
    let (before, after, broken) = (pieces(""), pieces("%new = OpIAdd %uint %k1 %k2"), pieces("OpMistake"));
    for edited in [&after, &broken] {
        assert_eq!(
            (edited.declarations(), &edited.functions()[1]),
            (before.declarations(), &before.functions()[1])
        );
        assert_ne!(edited.functions()[0], before.functions()[0]);
    }
}

#[test]
fn lines_last_until_their_block_ends() {
    let preamble =
        "%debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\" %file = OpString \"a.hlsl\"";
    let body = "OpLine %file 12 3 %x = OpIAdd %uint %k1 %k1 OpBranch %b %b = OpLabel %y = OpIMul %uint %x %x
        %line = OpExtInst %void %debug DebugLine %source %k7 %k7 %k0 %k0 %z = OpISub %uint %y %x OpReturn";
    let words = assemble(&shader(preamble, "%source = OpExtInst %void %debug DebugSource %file", body)).words;
    let place = |name: &str| {
        let index =
            (0..instructions(&words).count()).find(|&index| quote(&words, index).unwrap().contains(name));
        SourceLines::of(&words)
            .of_instruction(index.unwrap())
            .map(|at| format!("{}:{}:{}", at.file, at.line, at.column))
    };
    assert_eq!(
        ["OpIAdd", "OpIMul", "OpISub"].map(place),
        [Some("a.hlsl:12:3".into()), None, Some("a.hlsl:7:1".into())]
    );
    assert!(read_words(&words).is_ok());
}

/// Whatever is still taken has to get through the passes and the writer as well.
#[test]
fn a_damaged_module_is_refused_or_compiled() {
    let written_from = |text| written(&module(text), None).words;
    let mut modules =
        [include_str!("arithmetic.lir"), include_str!("fragment.lir"), include_str!("subgroups.lir")]
            .map(written_from)
            .to_vec();
    modules.push(assemble(&shader("", "", LOOP)).words);
    let (rng, mut taken) = (&mut fastrand::Rng::with_seed(1), 0);
    for round in 0..2000 {
        let mut words = modules[round % modules.len()].clone();
        let [at, other] = [(); 2].map(|()| rng.usize(HEADER_WORDS..words.len()));
        words[at] =
            [words[other], words[at] ^ 1 << rng.u32(..32), words[at].wrapping_add(1), rng.u32(..words[3])]
                [rng.usize(..4)];
        let Ok(mut module) = read_words(&words) else { continue };
        taken += 1;
        pipeline::run(&mut module, &pipeline::Options { structure_for_spirv: true, ..Default::default() })
            .unwrap();
        _ = crate::write(&module, &crate::Options::default());
    }
    assert!((100..1500).contains(&taken), "{taken}");
}

#[test]
fn debug_information_gives_statements_and_variables() {
    let module = read_text(
        r#"OpCapability Shader
        OpExtension "SPV_KHR_non_semantic_info"
        %1 = OpExtInstImport "NonSemantic.Shader.DebugInfo.100"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %file = OpString "a.hlsl"
        %int_name = OpString "int"
        %cell_name = OpString "Cell"
        %count_name = OpString "count"
        %outer_name = OpString "outer"
        %inner_name = OpString "inner"
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %zero = OpConstant %uint 0
        %one = OpConstant %uint 1
        %two = OpConstant %uint 2
        %signed = OpConstant %uint 4
        %bits = OpConstant %uint 32
        %2 = OpTypeStruct %uint
        %pointer = OpTypePointer Function %2
        %empty = OpConstantNull %2
        %source = OpExtInst %void %1 35 %file
        %int = OpExtInst %void %1 2 %int_name %bits %signed %zero
        %member = OpExtInst %void %1 11 %count_name %int %source %one %zero %zero %bits %zero
        %cell = OpExtInst %void %1 10 %cell_name %one %source %one %zero %source %cell_name %bits %zero %member
        %function = OpExtInst %void %1 20 %file %void %source %one %zero %source %file %zero %one
        %block = OpExtInst %void %1 21 %source %two %zero %function
        %outer = OpExtInst %void %1 26 %outer_name %cell %source %one %zero %function %zero
        %inner = OpExtInst %void %1 26 %inner_name %int %source %two %zero %block %zero
        %expression = OpExtInst %void %1 31
        %main = OpFunction %void None %signature
        %start = OpLabel
        %3 = OpVariable %pointer Function
        %10 = OpExtInst %void %1 23 %function
        %11 = OpExtInst %void %1 103 %source %one %one %zero %zero
        %12 = OpExtInst %void %1 28 %outer %3 %expression
        OpStore %3 %empty
        %13 = OpExtInst %void %1 23 %block
        %14 = OpExtInst %void %1 103 %source %two %two %zero %zero
        %15 = OpExtInst %void %1 29 %inner %two %expression
        %4 = OpLoad %2 %3
        OpStore %3 %4
        %16 = OpExtInst %void %1 23 %function
        %17 = OpExtInst %void %1 103 %source %signed %signed %zero %zero
        OpReturn
        OpFunctionEnd"#,
    );
    let debug = &module.functions[0].debug;
    let names =
        |&statement| debug.variables_at(statement).map(|it| it.name.as_str()).collect::<Vec<_>>().join(" ");
    assert_eq!(debug.statements.iter().map(names).collect::<Vec<_>>(), ["outer", "outer inner", "outer"]);
    let [outer, inner] = &debug.variables[..] else { panic!("{debug:?}") };
    let cell = outer.ty.as_struct().unwrap();
    assert_eq!((&*cell.name, &*cell.members[0].name, &cell.members[0].ty), ("Cell", "count", &Type::S32));
    assert_eq!((&inner.ty, &inner.home), (&Type::S32, &Home::Constant(Constant::i32(2))));
}
