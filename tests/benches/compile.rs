//! Whole compiles from a cold start.

use lanescope_testing::{Sandbox, binary};

use crate::{best_time, compare, shaders};

pub(crate) fn run() {
    let empty = "#version 450\nlayout(local_size_x = 1) in;\nvoid main() {}\n".to_owned();
    for (name, shader) in [
        ("an empty shader", empty),
        ("2000 lines", shaders::chain(100)),
        ("20000 lines", shaders::chain(1000)),
    ] {
        let sandbox = Sandbox::with(&[("a.comp", &shader)]);
        let ours = best_time(&sandbox, binary(), "build -O0 a.comp -o a.spv").unwrap();
        for (peer, arguments) in [("glslang", "-V a.comp -o b.spv"), ("naga", "a.comp b.spv")] {
            compare(&format!("-O0 on {name}"), ours, peer, best_time(&sandbox, peer, arguments));
        }
    }
}
