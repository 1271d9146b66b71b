//! OpenCL kernels, from clang.

use std::collections::BTreeMap;

use lanescope_testing::corpus::{self, Row};
use lanescope_testing::{Sandbox, piglit, tools};
use rayon::prelude::*;

const ARGUMENTS: &str = r#"lir 1
struct Pair {
  small: i8 [Offset(0)]
  large: f32 [Offset(4)]
}
entry kernel main = main
fn main(%out: &global f32, %scale: f32x2, %pair: &function Pair, %scratch: &shared f32, %optional: &global i8) {
  %id: i32x3 = load_system_value<GlobalInvocationId>
  %x: i32 = extract %id, .x
  %dimensions: i32 = load_system_value<WorkDim>
  %address: i64 = address_of %optional
  %0: i32 = opaque<184("%d of %d: %s %v2hlf %lu\u{a}", value, value, "and", value, value), set "OpenCL.std", reads, writes> %x, %dimensions, %scale, %address
  %large: &function f32 = deref_member %pair, .large
  %1: f32 = load_deref %large
  store_deref %scratch, %1
  barrier<wait Workgroup, Workgroup, acquire_release, workgroup_memory>
  %2: f32 = load_deref %scratch
  store_deref %out, %2
  return
}
"#;

#[test]
fn each_kind_of_argument_is_passed_or_asked_for() {
    ["interp", "cpu"].into_iter().for_each(check_arguments);
}

fn check_arguments(engine: &str) {
    let sandbox = Sandbox::with(&[("a.lir", ARGUMENTS)]);
    sandbox.write("pair", [[7; 4], 2.5f32.to_le_bytes()].concat());
    let given = "--arg 0=zero:4 --arg 1=f32:1,-2 --arg 2=pair --arg 3=local:4 --arg 4=null --local 2";
    let run = |options: &str| {
        sandbox.run(&format!("run a.lir --engine {engine} {options} --out 0=result --print 0"))
    };
    assert_eq!(
        run(given).success(),
        "0 of 1: and 1.000000,-2.000000 0\n1 of 1: and 1.000000,-2.000000 0\nout[0] = 2.5\n"
    );
    assert_eq!(sandbox.read("result"), 2.5f32.to_le_bytes());
    for (old, new, message) in [
        ("f32:1,-2", "f32:1", "argument 1 needs a value of type `f32x2`"),
        ("f32:1,-2", "u8:256", "numbers that fit `u8`"),
        ("2=pair", "2=zero:7", "a file with its 8 bytes"),
        ("local:4", "zero:4", "argument 3 needs the size of its local memory"),
        ("--arg 4=null", "", "argument 4 needs a buffer"),
        ("--local 2", "--arg 5=null", "there is no argument 5"),
    ] {
        let printed = run(&given.replace(old, new)).failure(2);
        assert!(printed.contains(message), "{printed}");
    }
}

/// A sandbox with a file's `kernel.spv`, and its launches, unless clang does not compile it.
pub(crate) fn compiled(row: &Row, level: &str) -> Option<(Sandbox, Vec<piglit::Launch>)> {
    let (sandbox, path) = (Sandbox::with(&[]), corpus::folder().join(&row["path"]));
    let source =
        if row["source_file"].is_empty() { path.clone() } else { path.with_file_name(&row["source_file"]) };
    let options = format!("-cl-std=CL1.2 {level} {}", row["build_options"]);
    let options = if row["clc_version_min"] == "20" { options + " -cl-std=CL2.0" } else { options };
    tools::clang(&sandbox, source.to_str().unwrap(), &options).ok()?;
    Some((sandbox, piglit::launches(&std::fs::read_to_string(path).unwrap())))
}

/// The outcome of each launch in a file. At `-O2` the module is also written out, validated and run from there as native code.
fn judge(row: &Row, level: &str) -> Option<Vec<(String, Result<(), String>)>> {
    let (sandbox, launches) = compiled(row, level)?;
    let rebuilt = (level != "-O0").then(|| {
        sandbox.run("build kernel.spv -o rebuilt.spv").result()?;
        sandbox.run_program("spirv-val", ["rebuilt.spv"]).result()
    });
    let outcome = |(index, launch): (usize, &piglit::Launch)| {
        let outcome = launch.check(&sandbox, "kernel.spv", "-O --engine interp").and_then(|()| match rebuilt
            .clone()
        {
            Some(rebuilt) => rebuilt.and_then(|_| launch.check(&sandbox, "rebuilt.spv", "-O0 --engine cpu")),
            None => Ok(()),
        });
        (
            format!("{} {level} {index}", row["path"]),
            outcome.map_err(|why| format!("{}: {why}", launch.name())),
        )
    };
    Some(launches.iter().enumerate().map(outcome).collect())
}

#[test]
#[ignore = "needs the corpus, clang-15, llvm-spirv-15 and spirv-val"]
fn the_corpus_kernels_give_the_values_in_their_headers() {
    let (rows, mut failures) = (corpus::table("opencl.tsv"), BTreeMap::new());
    let mut counts = Vec::new();
    for level in ["-O2", "-O0"] {
        let files: Vec<_> = rows.par_iter().filter_map(|row| judge(row, level)).collect();
        let passed = files.iter().filter(|launches| launches.iter().all(|launch| launch.1.is_ok())).count();
        let (total, before) = (files.iter().map(Vec::len).sum::<usize>(), failures.len());
        failures.extend(
            files.iter().flatten().filter_map(|(name, outcome)| Some((name.clone(), outcome.clone().err()?))),
        );
        let launches = total - (failures.len() - before);
        counts.push((level, "A program passes all its tests", passed, files.len()));
        counts.push((level, "A test gives its expected values", launches, total));
        assert!(files.len() * 10 >= rows.len() * 9, "clang compiles too few");
    }
    corpus::expect_failures("tests/known-failures/opencl.txt", &failures);
    for (level, measure, passed, total) in counts {
        corpus::expect_count(&format!("OpenCL, clang `{level}`"), measure, passed, total);
    }
}
