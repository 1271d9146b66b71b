//! Random programs must run as glslang's SPIR-V for them does on a Vulkan driver.
//!
//! `LANESCOPE_SEEDS=FIRST..END` picks the seeds. A program that fails is kept under `target/tmp`.

use std::ops::Range;

use lanescope_testing::generator::{APPROXIMATE_BUFFER, Program, program};
use lanescope_testing::{Sandbox, tools, vulkan};

type Buffers = Vec<Vec<u8>>;

/// glslang is slow to start, so it compiles this many at once.
const BATCH: usize = 50;
/// Relative above 1, and absolute below.
const TOLERANCE: f32 = 2e-3;

fn seeds() -> Range<u64> {
    seeds_or("0..36")
}

pub(crate) fn seeds_or(usual: &str) -> Range<u64> {
    let text = std::env::var("LANESCOPE_SEEDS").unwrap_or(usual.into());
    let (first, end) = text.split_once("..").expect("seeds are FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

fn on_device(module: &[u8], program: &Program) -> Buffers {
    let mut buffers = program.buffers.clone();
    vulkan::dispatch(module, [1; 3], &mut buffers);
    buffers
}

pub(crate) fn interpreted(
    sandbox: &Sandbox,
    name: &str,
    program: &Program,
    options: &str,
) -> Result<Buffers, String> {
    run(sandbox, name, program, &format!("--engine interp {options}"))
}

fn run(sandbox: &Sandbox, name: &str, program: &Program, options: &str) -> Result<Buffers, String> {
    let mut command = format!("run {name} {options}");
    for (binding, bytes) in program.buffers.iter().enumerate() {
        sandbox.write(&binding.to_string(), bytes);
        command += &format!(" --buffer 0.{binding}={binding} --out 0.{binding}={binding}");
    }
    let outcome = sandbox.run(&command);
    let is_complaint = |line: &str| line.starts_with("warning") && !line.ends_with("[unused]");
    if outcome.code != Some(0) || outcome.err.lines().any(is_complaint) {
        return Err(outcome.err);
    }
    Ok((0..program.buffers.len()).map(|binding| sandbox.read(&binding.to_string())).collect())
}

fn compiled(sandbox: &Sandbox, name: &str, program: &Program, level: &str) -> Result<Buffers, String> {
    sandbox.run(&format!("build {name} {level} -o ours.spv")).result()?;
    tools::validate(sandbox, "ours.spv", "vulkan1.3")?;
    Ok(on_device(&sandbox.read("ours.spv"), program))
}

/// The module from the batch, or else one for a later Vulkan: in each version glslang gets some
/// copies of structures wrong.
fn reference(sandbox: &Sandbox, name: &str) -> Result<Vec<u8>, String> {
    let module = format!("{name}.spv");
    tools::validate(sandbox, &module, "vulkan1.3").or_else(|_| {
        sandbox.run_program("glslc", ["--target-env=vulkan1.3", "-c", name]).success();
        tools::validate(sandbox, &module, "vulkan1.3")
    })?;
    Ok(sandbox.read(&module))
}

/// glslang's module as the input: as it is, and with the phis that `spirv-opt` gives it.
fn imports(
    sandbox: &Sandbox,
    name: &str,
    program: &Program,
    size: &str,
) -> Vec<(String, Result<Buffers, String>)> {
    let module = format!("{name}.spv");
    let optimised =
        sandbox.run_program("spirv-opt", ["--scalar-block-layout", "-O", &module, "-o", "phis.spv"]);
    if optimised.result().is_err() {
        return Vec::new();
    }
    vec![
        (
            "glslang's module in the interpreter".into(),
            interpreted(sandbox, &module, program, &format!("-O {size}")),
        ),
        (
            "spirv-opt's module in the interpreter".into(),
            interpreted(sandbox, "phis.spv", program, &format!("-O0 {size}")),
        ),
        ("spirv-opt's module, compiled again".into(), compiled(sandbox, "phis.spv", program, "-O")),
    ]
}

pub(crate) fn compare(found: &Buffers, expected: &Buffers) -> Result<(), String> {
    compare_buffers(found, expected, Some(APPROXIMATE_BUFFER))
}

pub(crate) fn compare_buffers(
    found: &Buffers,
    expected: &Buffers,
    approximate: Option<usize>,
) -> Result<(), String> {
    for (binding, (found, expected)) in found.iter().zip(expected).enumerate() {
        for (index, (&found, &expected)) in found.as_chunks().0.iter().zip(expected.as_chunks().0).enumerate()
        {
            let [a, b] = [found, expected].map(f32::from_le_bytes);
            let is_close = Some(binding) == approximate && (a - b).abs() <= TOLERANCE * b.abs().max(1.0);
            if found != expected && !is_close {
                return Err(format!(
                    "word {index} of binding {binding} is {:#x} ({a:?}), not {:#x} ({b:?})",
                    a.to_bits(),
                    b.to_bits()
                ));
            }
        }
    }
    Ok(())
}

/// Says how a program failed, and where it is kept.
pub(crate) fn failure(seed: u64, program: &Program, how: &str) -> String {
    let path = format!("{}/random-{seed}", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(format!("{path}.comp"), &program.source).unwrap();
    std::fs::write(format!("{path}.inputs"), &program.buffers[0]).unwrap();
    format!("{path}.comp: {how}\n")
}

#[test]
fn the_optimiser_changes_no_result() {
    let sandbox = Sandbox::with(&[]);
    let check = |seed| {
        let program = program(seed);
        sandbox.write("a.comp", &program.source);
        let run = |level| interpreted(&sandbox, "a.comp", &program, level);
        let outcome = run("-O0").and_then(|expected| compare(&run("-O")?, &expected));
        outcome.err().map(|how| failure(seed, &program, &how))
    };
    let failures: String = seeds().filter_map(check).collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn native_code_agrees_with_the_interpreter() {
    let sandbox = Sandbox::with(&[]);
    let check = |seed: u64| {
        let program = program(seed);
        sandbox.write("a.comp", &program.source);
        let size = [8, 4, 16, 8, 32, 4, 64][seed as usize % 7];
        let options = format!("{} --subgroup-size {size}", if seed.is_multiple_of(3) { "-O0" } else { "-O" });
        let outcome = interpreted(&sandbox, "a.comp", &program, &options)
            .and_then(|expected| compare(&run(&sandbox, "a.comp", &program, &options)?, &expected));
        outcome.err().map(|how| failure(seed, &program, &format!("with {options}, {how}")))
    };
    // Cranelift is slow in a debug build.
    let failures: String = seeds_or("0..2").filter_map(check).collect();
    assert!(failures.is_empty(), "{failures}");
}

#[test]
#[ignore = "needs a Vulkan driver, glslc and SPIRV-Tools"]
fn every_route_agrees_with_glslang_on_a_driver() {
    let mut failures = String::new();
    let size = format!("--subgroup-size {}", vulkan::subgroup_size());
    for batch in seeds().collect::<Vec<_>>().chunks(BATCH) {
        let sandbox = Sandbox::with(&[]);
        let programs: Vec<_> =
            batch.iter().map(|&seed| (seed, format!("{seed}.comp"), program(seed))).collect();
        programs.iter().for_each(|(_, name, program)| sandbox.write(name, &program.source));
        let names = programs.iter().map(|(_, name, _)| &name[..]);
        sandbox.run_program("glslc", ["--target-env=vulkan1.1", "-c"].into_iter().chain(names)).success();
        for (seed, name, program) in &programs {
            // A driver that crashes says nothing itself.
            println!("seed {seed}");
            let reference = reference(&sandbox, name);
            let expected = match &reference {
                Ok(module) => on_device(module, program),
                Err(fault) => {
                    println!("glslang's module is invalid, so the interpreter stands in for it: {fault}");
                    interpreted(&sandbox, name, program, &format!("-O0 {size}")).unwrap()
                }
            };
            // The driver's compiler takes most of the time, so it gets only one of our modules.
            let level = if seed % 4 == 0 { "-O0" } else { "-O" };
            let routes = [
                (
                    "the interpreter at -O0".into(),
                    interpreted(&sandbox, name, program, &format!("-O0 {size}")),
                ),
                ("the interpreter at -O".into(), interpreted(&sandbox, name, program, &format!("-O {size}"))),
                (format!("SPIR-V at {level}"), compiled(&sandbox, name, program, level)),
            ];
            let imported = reference.iter().flat_map(|_| imports(&sandbox, name, program, &size));
            for (route, found) in routes.into_iter().chain(imported) {
                // `spirv-opt` has faults of its own, such as in negating 16-bit constants.
                let is_miscompiled = || {
                    route.starts_with("spirv-opt")
                        && compare(&on_device(&sandbox.read("phis.spv"), program), &expected).is_err()
                };
                if let Err(how) = found.and_then(|found| compare(&found, &expected))
                    && !is_miscompiled()
                {
                    failures += &failure(*seed, program, &format!("in {route}, {how}"));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
