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
