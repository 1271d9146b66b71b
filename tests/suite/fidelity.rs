//! What a valid module can still get wrong: is all that the source said of its variables, accesses and
//! control flow in our SPIR-V, and nothing else?

use lanescope_testing::corpus::{self, Row};
use lanescope_testing::facts::Facts;
use lanescope_testing::{Sandbox, binary};
use rayon::prelude::*;

fn facts(sandbox: &Sandbox, module: &str) -> Facts {
    Facts::of(&sandbox.run_program("spirv-dis", ["--raw-id", "--no-indent", module]).success())
}

/// How our module for each row differs from the one that `reference` writes to `theirs.spv`. That gives
/// our input and options. The rows that we refuse are for the other tests of the corpus.
fn differences(
    rows: Vec<Row>,
    reference: impl Fn(&Sandbox, &Row, &str) -> Option<Vec<String>> + Sync,
) -> Vec<(String, String)> {
    let compare = |row: &Row| {
        let (sandbox, path) = (Sandbox::with(&[]), corpus::folder().join(&row["path"]));
        let path = path.to_str().unwrap();
        let input = reference(&sandbox, row, path)?;
        let command = ["build", "-O0", "-o", "ours.spv"].into_iter().chain(input.iter().map(String::as_str));
        sandbox.run_program(binary(), command).result().ok()?;
        let differences = facts(&sandbox, "ours.spv").differences(&facts(&sandbox, "theirs.spv"));
        Some(differences.into_iter().map(|difference| (row["path"].clone(), difference)).collect::<Vec<_>>())
    };
    let compared: Vec<_> = rows.par_iter().filter_map(compare).collect();
    assert!(compared.len() * 10 > rows.len() * 8, "only {} of {} were compared", compared.len(), rows.len());
    compared.concat()
}

#[test]
#[ignore = "needs the corpus, glslang and spirv-dis"]
fn our_spirv_says_what_glslangs_does() {
    let mut rows = corpus::table("glsl.tsv");
    rows.retain(|row| row["spirv_valid"] == "yes" && row["env"] != "opengl");
    let differences = differences(rows, |sandbox, row, path| {
        let (stage, env) = (row["stage"].as_str(), row["env"].as_str());
        sandbox
            .run_program("glslang", ["-V", "--target-env", env, "-S", stage, path, "-o", "theirs.spv"])
            .result()
            .ok()?;
        Some([path, "--stage", stage, "--target-env", env].map(str::to_owned).into())
    });
    corpus::expect_differences("tests/known-differences/glslang.txt", &differences);
}

#[test]
#[ignore = "needs the corpus, spirv-as and spirv-dis"]
fn spirv_says_the_same_after_a_round_trip() {
    let mut rows = corpus::table("spirv.tsv");
    rows.retain(|row| row["valid"] == "yes");
    let differences = differences(rows, |sandbox, row, path| {
        let env = row["target_env"].as_str();
        sandbox.run_program("spirv-as", ["--target-env", env, path, "-o", "theirs.spv"]).success();
        Some(vec!["theirs.spv".into()])
    });
    corpus::expect_differences("tests/known-differences/round-trip.txt", &differences);
}
