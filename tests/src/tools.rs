//! Khronos's tools, which have to be on `PATH`.

use crate::Sandbox;

/// What `spirv-val` has against a module in the sandbox, if anything.
pub fn validate(sandbox: &Sandbox, module: &str, env: &str) -> Result<(), String> {
    let arguments = ["--target-env", env, "--scalar-block-layout", module];
    sandbox.run_program("spirv-val", arguments).result().map(drop)
}

/// The module that glslang makes of a shader in the sandbox.
pub fn glslang(sandbox: &Sandbox, shader: &str) -> Vec<u8> {
    let output = format!("{shader}.glslang.spv");
    sandbox.run_program("glslang", ["-V", "--target-env", "vulkan1.3", shader, "-o", &output]).success();
    sandbox.read(&output)
}

/// Compiles OpenCL C to `kernel.spv` in the sandbox, or says why clang or its translator would not.
pub fn clang(sandbox: &Sandbox, source: &str, options: &str) -> Result<(), String> {
    let fixed = ["-x", "cl", "-target", "spir64", "-emit-llvm", "-c", "-o", "kernel.bc", source];
    sandbox.run_program("clang-15", fixed.into_iter().chain(options.split_whitespace())).result()?;
    sandbox.run_program("llvm-spirv-15", ["kernel.bc", "-o", "kernel.spv"]).result().map(drop)
}

/// Builds `out.spv`, and gives its text with names in place of numbers.
#[track_caller]
pub fn valid_assembly(sandbox: &Sandbox, input: &str, options: &str) -> String {
    sandbox.run(&format!("build {input} --target-env vulkan1.3 {options} -o out.spv")).success();
    validate(sandbox, "out.spv", "vulkan1.3").unwrap();
    sandbox.run_program("spirv-dis", ["--no-indent", "--no-header", "out.spv"]).success()
}

pub fn has_line(module: &str, words: &str) -> bool {
    module.lines().any(|line| words.split(' ').all(|word| line.split([' ', '|']).any(|own| own == word)))
}

/// Each of `wanted` is words that one instruction has, or after `!` that none has.
#[track_caller]
pub fn expect_in(module: &str, wanted: &[&str]) {
    for words in wanted {
        let holds =
            words.strip_prefix('!').map_or_else(|| has_line(module, words), |it| !has_line(module, it));
        assert!(holds, "`{words}` does not hold of\n{module}");
    }
}
