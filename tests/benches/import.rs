//! Reading SPIR-V, optimising it and writing it again.

use lanescope_testing::{Sandbox, binary};

use crate::{best_time, compare, shaders};

/// A folder's modules are sampled down to about this many.
const FOLDER_SAMPLE: usize = 100;

pub(crate) fn run() {
    for functions in [10, 100, 300] {
        let Some(sandbox) = with_module(functions) else { return println!("glslang is not installed") };
        let ours = best_time(&sandbox, binary(), "build -O a.spv -o b.spv").unwrap();
        let theirs = best_time(&sandbox, "spirv-opt", "-O --skip-validation a.spv -o b.spv");
        compare(&format!("-O on {} KiB", sandbox.read("a.spv").len() >> 10), ours, "spirv-opt", theirs);
    }
    for sandbox in [500, 2000, 8000].into_iter().filter_map(with_module) {
        let (time, bytes) =
            (best_time(&sandbox, binary(), "check a.spv").unwrap(), sandbox.read("a.spv").len());
        println!(
            "reading {} KiB: {:.1} ns for each byte",
            bytes >> 10,
            time.as_nanos() as f64 / bytes as f64
        );
    }
    if let Some(folder) = std::env::var_os("LANESCOPE_MODULES") {
        real_modules(folder.as_ref());
    }
}

/// A sandbox with glslang's `a.spv` for a shader of that many functions.
fn with_module(functions: usize) -> Option<Sandbox> {
    let sandbox = Sandbox::with(&[("a.comp", &shaders::chain(functions))]);
    let compiled = std::process::Command::new("glslang")
        .args(["-V", "a.comp", "-o", "a.spv"])
        .current_dir(sandbox.root())
        .output();
    compiled.ok()?.status.success().then_some(sandbox)
}

/// A process for each module, on those that both take.
fn real_modules(folder: &std::path::Path) {
    let sandbox = Sandbox::with(&[]);
    let listed =
        sandbox.run_program("find", [folder.as_os_str(), "-name".as_ref(), "*.spv".as_ref()]).success();
    let mut paths: Vec<_> = listed.lines().collect();
    paths.sort_unstable();
    let times = paths.iter().step_by(paths.len().div_ceil(FOLDER_SAMPLE).max(1)).filter_map(|path| {
        sandbox.write("a.spv", std::fs::read(path).unwrap());
        sandbox.run("check a.spv").result().ok()?;
        best_time(&sandbox, binary(), "build -O a.spv -o b.spv").zip(best_time(
            &sandbox,
            "spirv-opt",
            "-O --skip-validation a.spv -o b.spv",
        ))
    });
    let (ours, theirs): (Vec<_>, Vec<_>) = times.unzip();
    let total = Some(theirs.iter().sum()).filter(|_| !theirs.is_empty());
    compare(&format!("-O on {} real modules", ours.len()), ours.iter().sum(), "spirv-opt", total);
}
