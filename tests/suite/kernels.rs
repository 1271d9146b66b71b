//! OpenCL kernels, from clang.

use std::collections::BTreeMap;

use lanescope_testing::corpus::{self, Row};
use lanescope_testing::{Sandbox, piglit, tools};
use rayon::prelude::*;

/// The outcome of each launch in a file, unless clang does not compile it. At `-O2` the module is also
/// written out, validated and run from there.
fn judge(row: &Row, level: &str) -> Option<Vec<(String, Result<(), String>)>> {
    let (sandbox, path) = (Sandbox::with(&[]), corpus::folder().join(&row["path"]));
    let source =
        if row["source_file"].is_empty() { path.clone() } else { path.with_file_name(&row["source_file"]) };
    let options = format!("-cl-std=CL1.2 {level} {}", row["build_options"]);
    let options = if row["clc_version_min"] == "20" { options + " -cl-std=CL2.0" } else { options };
    tools::clang(&sandbox, source.to_str().unwrap(), &options).ok()?;
    let rebuilt = (level != "-O0").then(|| {
        sandbox.run("build kernel.spv -o rebuilt.spv").result()?;
        sandbox.run_program("spirv-val", ["rebuilt.spv"]).result()
    });
    let outcome = |(index, launch): (usize, &piglit::Launch)| {
        let outcome = launch.check(&sandbox, "kernel.spv", "-O").and_then(|()| match rebuilt.clone() {
            Some(rebuilt) => rebuilt.and_then(|_| launch.check(&sandbox, "rebuilt.spv", "-O0")),
            None => Ok(()),
        });
        (
            format!("{} {level} {index}", row["path"]),
            outcome.map_err(|why| format!("{}: {why}", launch.name())),
        )
    };
    Some(piglit::launches(&std::fs::read_to_string(path).unwrap()).iter().enumerate().map(outcome).collect())
}

#[test]
#[ignore = "needs the corpus, clang-15, llvm-spirv-15 and spirv-val"]
fn the_corpus_kernels_give_the_values_in_their_headers() {
    let (rows, mut failures) = (corpus::table("opencl.tsv"), BTreeMap::new());
    for level in ["-O2", "-O0"] {
        let files: Vec<_> = rows.par_iter().filter_map(|row| judge(row, level)).collect();
        let passed = files.iter().filter(|launches| launches.iter().all(|launch| launch.1.is_ok())).count();
        let (total, before) = (files.iter().map(Vec::len).sum::<usize>(), failures.len());
        failures.extend(
            files.iter().flatten().filter_map(|(name, outcome)| Some((name.clone(), outcome.clone().err()?))),
        );
        let launches = total - (failures.len() - before);
        println!(
            "{level}: {passed} of the {} files that clang compiles, and {launches} of their {total} tests",
            files.len()
        );
        assert!(files.len() * 10 >= rows.len() * 9, "clang compiles too few");
    }
    corpus::expect_failures("tests/known-failures/opencl.txt", &failures);
}
