//! The GLSL corpus: do we accept, reject and place errors as glslang does, and is our SPIR-V valid?

use std::collections::BTreeMap;

use lanescope_testing::corpus::{self, Row};
use lanescope_testing::{Sandbox, binary, tools};
use rayon::prelude::*;

/// The measure that a shader fails, and how.
fn judge(row: &Row) -> Result<(), (&'static str, String)> {
    let (sandbox, path) = (Sandbox::with(&[]), corpus::folder().join(&row["path"]));
    let run = |command: &[&str]| {
        let options = ["--stage", &row["stage"], "--target-env", &row["env"], "--message-format", "short"];
        let outcome = sandbox.run_program(binary(), [command, &options, &[path.to_str().unwrap()]].concat());
        assert!(matches!(outcome.code, Some(0 | 1)), "{}: {outcome:?}", row["path"]);
        outcome
    };
    let checked = run(&["check"]);
    if row["verdict"] == "reject" {
        let first = checked.err.lines().find_map(|line| line.split_once(": error: "));
        let line: i64 =
            first.ok_or(("reject", String::new()))?.0.rsplit(':').nth(1).unwrap().parse().unwrap();
        let wanted: i64 = row["error_lines"].split(',').next().unwrap().parse().unwrap();
        return if line.abs_diff(wanted) <= 1 {
            Ok(())
        } else {
            Err(("line", format!("{line}, not {wanted}")))
        };
    }
    checked.result().map_err(|why| ("accept", why))?;
    for level in ["-O0", "-O"].into_iter().filter(|_| row["spirv_valid"] == "yes") {
        let built = run(&["build", level, "-o", "a.spv"]).result();
        built.and_then(|_| tools::validate(&sandbox, "a.spv", &row["env"])).map_err(|why| ("valid", why))?;
    }
    Ok(())
}

#[test]
#[ignore = "needs the corpus and spirv-val"]
fn glsl_is_judged_as_glslang_judges_it() {
    let failure =
        |row: &Row| judge(row).err().map(|(measure, why)| (format!("{} {measure}", row["path"]), why));
    let rows = corpus::table("glsl.tsv");
    let failures: BTreeMap<_, _> = rows.par_iter().filter_map(failure).collect();
    corpus::expect_failures("tests/known-failures/glsl.txt", &failures);
    for tier in ["core", "vendor"] {
        expect_counts(tier, &rows, &failures);
    }
}

fn expect_counts(tier: &str, rows: &[Row], failures: &BTreeMap<String, String>) {
    let passes = |row: &Row, measure: &str| !failures.contains_key(&format!("{} {measure}", row["path"]));
    let of_tier = || rows.iter().filter(|row| row["tier"] == tier);
    let correct: Vec<&Row> = of_tier().filter(|row| row["verdict"] != "reject").collect();
    let wrong: Vec<&Row> = of_tier().filter(|row| row["verdict"] == "reject").collect();
    let rejected: Vec<&Row> = wrong.iter().copied().filter(|row| passes(row, "reject")).collect();
    let built: Vec<&Row> = correct.iter().copied().filter(|row| row["spirv_valid"] == "yes").collect();
    for (description, files, measure) in [
        ("A valid file is accepted", correct, "accept"),
        ("An invalid file is rejected", wrong, "reject"),
        ("The first error is within one line of glslang's", rejected, "line"),
        ("The SPIR-V is valid", built, "valid"),
    ] {
        // A file that is not accepted has no SPIR-V.
        let passed = files.iter().filter(|row| passes(row, "accept") && passes(row, measure)).count();
        corpus::expect_count(&format!("GLSL, {tier}"), description, passed, files.len());
    }
}
