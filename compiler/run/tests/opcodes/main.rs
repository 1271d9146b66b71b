//! Every opcode on every target: each compiles or is refused by name, and the engines give the evaluator's bits.

mod cases;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use expect_test::expect_file;
use lanescope_cpu::{Executable, Workers};
use lanescope_gpu::Gpu;
use lanescope_gpu::outside::Job;
use lanescope_interpret::interpret;
use lanescope_ir::layout::{Layouts, MatrixLayout, little_endian};
use lanescope_ir::{Constant, ImageFormat, Module, Op, OpClass, text, validate};
use lanescope_resources::{Binding, Dispatch, Image, Resources, Stop, TexelFormat};
use lanescope_source::{Code, Diagnostic};

use cases::Case;

type Target = fn(&Case, &Module) -> Result<(), Diagnostic>;

const TARGETS: [(&str, Target); 5] = [
    ("spirv", |_, module| lanescope_spirv::write(module, &Default::default()).map(drop)),
    ("interp", in_the_interpreter),
    ("cpu", in_native_code),
    ("ptx", |_, module| for_gpu(module, Gpu::Ptx)),
    ("amd", |_, module| for_gpu(module, Gpu::Amd(1100))),
];

fn for_gpu(module: &Module, gpu: Gpu) -> Result<(), Diagnostic> {
    // A job holds the text for a vendor's compiler, and runs nothing until it is asked to.
    let printed = lanescope_gpu::lower(module, &module.entry_points[0], gpu, 32).and_then(|it| Job::new(&it));
    printed.map(drop)
}

fn in_the_interpreter(case: &Case, module: &Module) -> Result<(), Diagnostic> {
    let mut resources = resources(case);
    let outcome =
        interpret(module, &module.entry_points[0], Dispatch::default(), &mut resources, &mut |_| {});
    outcome.result.map_err(refusal).map(|()| check_results(case, &resources))
}

fn in_native_code(case: &Case, module: &Module) -> Result<(), Diagnostic> {
    let options = lanescope_cpu::Options { subgroup_size: 4, workgroup_size: None, is_for_opengl: false };
    let code = Executable::new(module, &module.entry_points[0], &options)?;
    let mut resources = resources(case);
    code.run(Dispatch::default(), &mut resources, &Workers::new(1), &mut |_| {}).map_err(refusal)?;
    if opcodes(module).all(is_exact_in_native_code) {
        check_results(case, &resources);
    }
    Ok(())
}

fn is_exact_in_native_code(op: Op) -> bool {
    #[cfg(target_arch = "x86_64")]
    let has_fma = is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    let has_fma = true;
    match op.class() {
        OpClass::Elementary => matches!(op, Op::FSqrt | Op::FRsq),
        OpClass::Geometry | OpClass::Matrix => has_fma,
        _ => true,
    }
}

fn refusal(stop: Stop) -> Diagnostic {
    match stop {
        Stop::Fault(refusal) => refusal,
        other => panic!("{other:?}"),
    }
}

fn resources(case: &Case) -> Resources {
    let image = |binding, format| {
        let format = TexelFormat::new(format).unwrap();
        (Binding::new(0, binding), Image::new(format, [1; 3], vec![0; format.size()]))
    };
    Resources {
        buffers: [(Binding::new(0, 0), case.buffer.clone())].into(),
        images: [
            image(1, ImageFormat::Rgba32f),
            image(2, ImageFormat::R32ui),
            image(3, ImageFormat::Rgba32f),
        ]
        .into(),
        ..Resources::default()
    }
}

fn check_results(case: &Case, resources: &Resources) {
    for (start, expected) in &case.expected {
        let (ty, bytes, mut found) =
            (expected.ty(), &resources.buffers[&Binding::new(0, 0)][*start..], Vec::new());
        Layouts::default().of(ty).each_offset(MatrixLayout::default(), |offset, size| {
            found.push(little_endian(&bytes[offset as usize..][..size]));
        });
        // Which NaN arithmetic makes is the processor's choice.
        let scalar = ty.scalar().unwrap();
        let one_nan = |&bits: &u64| {
            if scalar.is_float() { scalar.encode_float(scalar.decode_float(bits)) } else { bits }
        };
        let [found, expected] = [&found[..], expected.components().unwrap()]
            .map(|components| Constant::from_components(ty, components.iter().map(one_nan)).to_string());
        assert_eq!(found, expected, "`%r{start}` of\n{}", case.text);
    }
}

fn opcodes(module: &Module) -> impl Iterator<Item = Op> {
    module.functions.values().flat_map(|func| func.walk().map(|inst| func[inst].op))
}

#[test]
fn every_opcode_is_compiled_or_refused_by_name_on_every_target() {
    let mut untested: BTreeSet<_> = Op::ALL.iter().copied().collect();
    let (mut refusals, mut failures) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for case in cases::all() {
        let module = text::parse(&case.text).and_then(|module| validate(&module).map(|()| module));
        let module = module.unwrap_or_else(|fault| {
            panic!("{}: {} at\n{}", case.name, fault.message, &case.text[fault.at.start as usize..])
        });
        opcodes(&module).for_each(|op| _ = untested.remove(&op));
        for (target, compile) in TARGETS {
            match catch_unwind(AssertUnwindSafe(|| compile(&case, &module))) {
                Ok(Ok(())) => {}
                Ok(Err(refusal)) if refusal.code == Code::Unsupported => {
                    refusals.entry((target, refusal.message)).or_default().push(case.name.clone())
                }
                Ok(Err(fault)) => failures.push(format!("{} on {target}: {fault:?}", case.name)),
                Err(_) => failures.push(format!("{} on {target}", case.name)),
            }
        }
    }
    assert!(untested.is_empty(), "these need a case: {untested:?}");
    assert!(failures.is_empty(), "these failed, panicked or gave another value: {failures:?}");
    let lines = refusals.iter().map(|((_, refusal), names)| format!("{refusal}: {}\n", names.join(", ")));
    expect_file!["refusals.txt"].assert_eq(&lines.collect::<String>());
}
