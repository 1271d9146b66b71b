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
