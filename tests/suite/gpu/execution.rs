//! The GPU targets must compute what the interpreter does. A case that fails is kept under `target/tmp`.

use lanescope_driver::gpu::{self, Gpu};
use lanescope_driver::{Database, Options, Purpose, Target, optimised_module, shader_at};
use lanescope_testing::{Sandbox, corpus, cuda, piglit, ptx};
use rayon::prelude::*;

use super::cases::{self, Case, PUSH};
use crate::random::compare_buffers;

type Buffers = Vec<Vec<u8>>;
type Runner = fn(&str, u32, &mut [Vec<u8>], &[u8]) -> Result<(), String>;

fn interpreted(sandbox: &Sandbox, case: &Case, name: &str, lanes: u32) -> Result<Buffers, String> {
    let mut command = format!(
        "run {name} --engine interp -O0 --subgroup-size {lanes} --groups {} --push push",
        case.groups
    );
    sandbox.write("push", PUSH);
    for (binding, bytes) in case.buffers.iter().enumerate() {
        sandbox.write(&binding.to_string(), bytes);
        command += &format!(" --buffer 0.{binding}={binding} --out 0.{binding}={binding}");
    }
    sandbox.run(&command).result()?;
    Ok((0..case.buffers.len()).map(|binding| sandbox.read(&binding.to_string())).collect())
}

fn check_each(check: impl Fn(&Sandbox, &Case) -> Result<(), String> + Sync) {
    let failure = |case: Case| {
        let how = check(&Sandbox::with(&[(&case.name, &case.source)]), &case).err()?;
        let path = format!("{}/{}", env!("CARGO_TARGET_TMPDIR"), case.name);
        std::fs::write(&path, &case.source).unwrap();
        Some(format!("{path}: {how}\n"))
    };
    let failures: String = cases::all().into_par_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{failures}");
}

fn check_ptx(run: Runner) {
    check_each(|sandbox, case| {
        let expected = interpreted(sandbox, case, &case.name, 32)?;
        ["-O0", "-O"].into_iter().try_for_each(|level| {
            sandbox.run(&format!("build {} {level} --target ptx -o a.ptx", case.name)).result()?;
            let (text, mut buffers) =
                (String::from_utf8(sandbox.read("a.ptx")).unwrap(), case.buffers.clone());
            run(&text, case.groups, &mut buffers, &PUSH)
                .and_then(|()| compare_buffers(&buffers, &expected, case.approximate))
                .map_err(|how| format!("at {level}, {how}"))
        })
    });
}

#[test]
fn what_reaches_each_printer_keeps_its_meaning() {
    check_each(|sandbox, case| {
        let db = Database::default();
        let shader = shader_at(&db, &sandbox.path(&case.name), &Options::default().source);
        [(Gpu::Ptx, 32), (Gpu::Amd(1100), 32), (Gpu::Amd(1030), 64)].into_iter().try_for_each(
            |(gpu, lanes)| {
                let options =
                    Options { target: Target::Gpu(gpu), subgroup_size: Some(lanes), ..Options::default() };
                let lowered = optimised_module(&db, shader, &options, Purpose::Gpu)
                    .and_then(|module| gpu::lowered(&db, shader, module, &options, gpu))
                    .map_err(|error| format!("{error:?}"))?;
                sandbox.write("lowered.lir", lowered[0].module.to_string());
                let [found, expected] =
                    ["lowered.lir", &case.name].map(|name| interpreted(sandbox, case, name, lanes));
                compare_buffers(&found?, &expected?, case.approximate)
                    .map_err(|how| format!("for {gpu}, {how}"))
            },
        )
    });
}

#[test]
fn ptx_agrees_with_the_interpreter_in_a_model() {
    check_ptx(ptx::simulate);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn ptx_agrees_with_the_interpreter_on_a_gpu() {
    check_ptx(cuda::launch);
}

#[test]
#[ignore = "needs ptxas, nvdisasm and llc"]
fn the_vendors_compilers_take_every_case() {
    check_each(|sandbox, case| {
        let targets =
            ["sm_75", "sm_120", "gfx1030 --subgroup-size 64", "gfx1100 --subgroup-size 64", "gfx1200"];
        targets.into_iter().try_for_each(|target| {
            let code = sandbox.run(&format!("show code {} --target {target}", case.name)).result()?;
            (code.contains("EXIT") || code.contains("s_endpgm")).then_some(()).ok_or(code)
        })
    });
}

#[test]
#[ignore = "needs the corpus, clang-15, llvm-spirv-15 and ptxas"]
fn the_corpus_kernels_assemble_and_give_their_values_in_the_model() {
    let judge = |row: &corpus::Row| {
        let (sandbox, launches) = crate::kernels::compiled(row, "-O2")?;
        let assembled = sandbox.run("build kernel.spv --target ptx -o all.ptx").result().and_then(|_| {
            sandbox.run_program("ptxas", ["-arch=sm_75", "-O0", "all.ptx", "-o", "all.cubin"]).result()
        });
        let check = |(index, launch): (usize, &piglit::Launch)| {
            let outcome = launch.check_ptx(&sandbox, "kernel.spv")?.and(assembled.clone());
            Some((format!("{} {index}", row["path"]), outcome.err()))
        };
        Some(launches.iter().enumerate().filter_map(check).collect::<Vec<_>>())
    };
    let outcomes: Vec<_> = corpus::table("opencl.tsv").par_iter().filter_map(judge).flatten().collect();
    let failures = outcomes.iter().filter_map(|(name, fault)| Some((name.clone(), fault.clone()?))).collect();
    corpus::expect_failures("tests/known-failures/ptx.txt", &failures);
    let passed = outcomes.iter().filter(|(_, fault)| fault.is_none()).count();
    corpus::expect_count("OpenCL as PTX", "A test gives its expected values", passed, outcomes.len());
}
