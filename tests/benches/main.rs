//! Lanescope beside its peers, as ratios from one run. A peer that is not installed is left out.
//! `docs/benchmarks.md` has the method and the figures. An argument picks the groups whose names hold it.

mod checking;
mod compile;
mod debugging;
mod drivers;
mod edit;
mod features;
mod gpu;
mod growth;
mod import;
mod languages;
mod native;
mod pictures;
mod shaders;

use std::time::{Duration, Instant};

use lanescope_testing::Sandbox;

const GROUPS: &[(&str, fn())] = &[
    ("edit", edit::run),
    ("features", features::run),
    ("compile", compile::run),
    ("native", native::run),
    ("pictures", pictures::run),
    ("checking", checking::run),
    ("debugging", debugging::run),
    ("gpu", gpu::run),
    ("figures", drivers::edits),
    ("glslc", drivers::spirv),
    ("llvm", drivers::llvm),
    ("growth", growth::run),
    ("languages", languages::run),
    ("import", import::run),
];

fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    for (name, run) in GROUPS.iter().filter(|(name, _)| name.contains(&wanted)) {
        println!("\n## {name}");
        run();
    }
}

/// The best of several runs of a command, unless its program is not installed.
fn best_time(sandbox: &Sandbox, program: impl AsRef<std::ffi::OsStr>, arguments: &str) -> Option<Duration> {
    const RUNS: usize = 10;
    std::process::Command::new(&program).arg("--version").output().ok()?;
    let time = |_| {
        let start = Instant::now();
        sandbox.run_program(&program, arguments.split_whitespace()).success();
        start.elapsed()
    };
    (0..RUNS).map(time).min()
}

fn compare(what: &str, ours: Duration, peer: &str, theirs: Option<Duration>) {
    match theirs {
        Some(theirs) => println!(
            "{what}: {:.1} times as fast as {peer} ({ours:.2?} against {theirs:.2?})",
            theirs.div_duration_f64(ours)
        ),
        None => println!("{what}: {ours:.2?}, and {peer} is not installed"),
    }
}
