//! Kernels, run in the interpreter: any control flow keeps its meaning, through the passes and the writer too.

use std::fmt::Write;

use lanescope_interpret::interpret;
use lanescope_ir::Module;
use lanescope_passes::pipeline;
use lanescope_resources::{Binding, Dispatch, Resources};

use super::{read_text, read_words, written};

/// A kernel that takes three buffers of `%t`, and has pointers `%a`, `%b` and `%c` to its own element of each.
pub(super) fn kernel(element: &str, declarations: &str, body: &str) -> Module {
    let parameters = ["a", "b", "c"].map(|name| format!("%all_{name} = OpFunctionParameter %ptr\n")).concat();
    let elements =
        ["a", "b", "c"].map(|name| format!("%{name} = OpPtrAccessChain %ptr %all_{name} %id\n")).concat();
    read_text(&format!(
        "OpCapability Kernel
        %cl = OpExtInstImport \"OpenCL.std\"
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %main \"main\" %ids
        OpDecorate %ids BuiltIn GlobalInvocationId
        %void = OpTypeVoid %bool = OpTypeBool %ulong = OpTypeInt 64 0 %v3ulong = OpTypeVector %ulong 3
        %t = {element}
        %ptr = OpTypePointer CrossWorkgroup %t
        %input = OpTypePointer Input %v3ulong
        %ids = OpVariable %input Input
        %signature = OpTypeFunction %void %ptr %ptr %ptr
        {declarations}
        %main = OpFunction %void None %signature
        {parameters}
        %entry = OpLabel
        %xyz = OpLoad %v3ulong %ids
        %id = OpCompositeExtract %ulong %xyz 0
        {elements}
        {body}
        OpFunctionEnd"
    ))
}

/// What `%c` holds after a work-item has run for each element of `%a` and `%b`, all in one workgroup.
pub(super) fn run<const SIZE: usize>(module: &Module, inputs: [Vec<[u8; SIZE]>; 2]) -> Vec<[u8; SIZE]> {
    let count = inputs[0].len();
    let buffers = inputs.into_iter().chain([vec![[0; SIZE]; count]]).map(Vec::into_flattened);
    let mut resources =
        Resources { buffers: (0..).map(Binding::argument).zip(buffers).collect(), ..Resources::default() };
    let dispatch = Dispatch { local: Some([count as u32, 1, 1]), ..Dispatch::default() };
    let outcome = interpret(module, &module.entry_points[0], dispatch, &mut resources, &mut |_| {});
    assert_eq!((outcome.result, outcome.warnings), (Ok(()), vec![]));
    resources.buffers[&Binding::argument(2)].as_chunks().0.into()
}

fn run_integers(module: &Module, inputs: &[u32]) -> Vec<u32> {
    let bytes = || inputs.iter().map(|input| input.to_le_bytes()).collect();
    run(module, [bytes(), bytes()]).into_iter().map(u32::from_le_bytes).collect()
}

/// Each block mixes a phi with the result of a block that dominates it, and picks its way by what comes out.
struct Graph {
    /// The first of each is a later block, which is taken once the fuel is spent.
    successors: Vec<Vec<usize>>,
    /// `None` for the first block, and for those that cannot be reached.
    sources: Vec<Option<usize>>,
}

const FUEL: u32 = 40;

impl Graph {
    fn random(rng: &mut fastrand::Rng) -> Graph {
        let count = rng.usize(2..16);
        let successors = |block: usize| match rng.usize(0..10) {
            choice if block + 1 == count || (choice == 0 && block > 0) => Vec::new(),
            choice => [rng.usize(block + 1..count.min(block + 3))]
                .into_iter()
                .chain((0..choice / 3).map(|_| rng.usize(1..count)))
                .collect(),
        };
        let mut graph = Graph { successors: (0..count).map(successors).collect(), sources: Vec::new() };
        for block in 0..count {
            let dominates = |&other: &usize| {
                other != block && graph.reaches(block, None) && !graph.reaches(block, Some(other))
            };
            graph.sources.push(rng.choice(Vec::from_iter((0..count).filter(dominates))));
        }
        graph
    }

    fn reaches(&self, target: usize, avoided: Option<usize>) -> bool {
        let (mut seen, mut pending) = (Vec::from_iter(avoided), vec![0]);
        while let Some(block) = pending.pop() {
            if !seen.contains(&block) {
                seen.push(block);
                pending.extend(&self.successors[block]);
            }
        }
        seen.contains(&target)
    }

    fn evaluate(&self, mut hash: u32) -> u32 {
        let (mut block, mut fuel, mut results) = (0, FUEL as i32, vec![0; self.successors.len()]);
        loop {
            hash = hash
                .wrapping_mul(0x9e37_79b1)
                .wrapping_add(self.sources[block].map_or(0, |source| results[source]))
                ^ block as u32;
            (results[block], fuel) = (hash, fuel - 1);
            match &self.successors[block][..] {
                [] => return hash,
                next => block = next[if fuel > 0 { (hash >> 16) as usize % next.len() } else { 0 }],
            }
        }
    }

    fn module(&self) -> Module {
        let constants: String = (0..=FUEL).map(|n| format!("%k{n} = OpConstant %t {n}\n")).collect();
        let mut body = "%seed = OpLoad %t %a\nOpBranch %b0\n".to_owned();
        for (n, successors) in self.successors.iter().enumerate() {
            let before = (0..self.successors.len()).filter(|&other| self.successors[other].contains(&n));
            let phi = |first: &str, name| match n {
                0 => format!("OpPhi %t {first} %entry"),
                _ => before
                    .clone()
                    .fold("OpPhi %t".into(), |phi, other| format!("{phi} %{name}{other} %b{other}")),
            };
            let source = self.sources[n].map_or("%k0".into(), |source| format!("%hash{source}"));
            _ = writeln!(
                body,
                "%b{n} = OpLabel %old{n} = {} %had{n} = {}
                %product{n} = OpIMul %t %old{n} %factor %sum{n} = OpIAdd %t %product{n} {source} %hash{n} = OpBitwiseXor %t %sum{n} %k{n}
                %fuel{n} = OpISub %t %had{n} %k1 %goes{n} = OpSGreaterThan %bool %fuel{n} %k0 %high{n} = OpShiftRightLogical %t %hash{n} %k16
                %wish{n} = OpUMod %t %high{n} %k{} %way{n} = OpSelect %t %goes{n} %wish{n} %k0 %first{n} = OpIEqual %bool %way{n} %k0",
                phi("%seed", "hash"),
                phi(&format!("%k{FUEL}"), "fuel"),
                successors.len().max(1),
            );
            body += &match successors[..] {
                [] => format!("OpStore %c %hash{n} OpReturn\n"),
                [only] => format!("OpBranch %b{only}\n"),
                [first, second] => format!("OpBranchConditional %first{n} %b{first} %b{second}\n"),
                _ => {
                    (1..successors.len())
                        .fold(format!("OpSwitch %way{n} %b{}", successors[0]), |text, way| {
                            format!("{text} {way} %b{}", successors[way])
                        })
                        + "\n"
                }
            };
        }
        kernel("OpTypeInt 32 0", &format!("{constants} %factor = OpConstant %t 0x9e3779b1"), &body)
    }
}

#[test]
fn any_graph_of_blocks_keeps_its_meaning() {
    for seed in 0..300 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let (graph, inputs) = (Graph::random(rng), [(); 8].map(|()| rng.u32(..)));
        let (mut module, expected) = (graph.module(), inputs.map(|input| graph.evaluate(input)));
        assert_eq!(run_integers(&module, &inputs), expected, "seed {seed}, as read");
        if seed % 3 == 0 {
            pipeline::run(
                &mut module,
                &pipeline::Options { structure_for_spirv: true, ..Default::default() },
            )
            .unwrap();
            let again = read_words(&written(&module, None).words).unwrap();
            assert_eq!(run_integers(&again, &inputs), expected, "seed {seed}, optimised and read again");
        }
    }
}

#[test]
fn lanes_meet_again_after_a_loop_and_across_the_workgroup() {
    let body = "%count = OpLoad %t %a OpBranch %head
        %head = OpLabel %i = OpPhi %t %zero %entry %next %head
        %next = OpIAdd %t %i %one %more = OpULessThan %bool %next %count OpBranchConditional %more %head %done
        %done = OpLabel %before = OpGroupIAdd %t %workgroup ExclusiveScan %next %most = OpGroupUMax %t %workgroup Reduce %before
        %third = OpGroupBroadcast %t %workgroup %next %workgroup %in_subgroup = OpGroupIAdd %t %subgroup Reduce %one
        %x = OpIAdd %t %before %most %y = OpIMul %t %third %in_subgroup %z = OpISub %t %x %y OpStore %c %z OpReturn";
    let constants = "%zero = OpConstant %t 0 %one = OpConstant %t 1 %workgroup = OpConstant %t 2 %subgroup = OpConstant %t 3";
    let counts: Vec<u32> = (1..=11).collect();
    let expected: Vec<_> = (0..11).map(|n| n * (n + 1) / 2 + 55 - 3 * if n < 8 { 8 } else { 3 }).collect();
    assert_eq!(run_integers(&kernel("OpTypeInt 32 0", constants, body), &counts), expected);
}

#[test]
fn an_index_may_run_on_into_the_next_row() {
    let declarations = "%zero = OpConstant %t 0 %two = OpConstant %t 2 %five = OpConstant %t 5
        %Row = OpTypeArray %t %two %Table = OpTypeArray %Row %two
        %first = OpConstantComposite %Row %zero %two %second = OpConstantComposite %Row %five %zero %rows = OpConstantComposite %Table %first %second
        %to_table = OpTypePointer UniformConstant %Table %to_cell = OpTypePointer UniformConstant %t %table = OpVariable %to_table UniformConstant %rows";
    let body = "%cell = OpInBoundsPtrAccessChain %to_cell %table %zero %zero %id %x = OpLoad %t %cell OpStore %c %x OpReturn";
    assert_eq!(run_integers(&kernel("OpTypeInt 32 0", declarations, body), &[0; 4]), [0, 2, 5, 0]);
}
