//! Whole compiles from a cold start.

use lanescope_testing::{Sandbox, binary};

use crate::{best_time, compare, shaders};

const PEERS: [(&str, &str); 2] =
    [("glslang", "-V a.comp -o b.spv"), ("naga", "--input-kind glsl --shader-stage compute a.comp b.spv")];

pub(crate) fn run() {
    let empty = "#version 450\nlayout(local_size_x = 1) in;\nvoid main() {}\n".to_owned();
    for (name, shader) in [
        ("an empty shader", empty),
        ("250 lines", shaders::chain(12)),
        ("2000 lines", shaders::chain(100)),
        ("20000 lines", shaders::chain(1000)),
    ] {
        let sandbox = Sandbox::with(&[("a.comp", &shader)]);
        let ours = best_time(&sandbox, binary(), "build -O0 a.comp -o a.spv").unwrap();
        for (peer, arguments) in PEERS {
            compare(&format!("-O0 on {name}"), ours, peer, best_time(&sandbox, peer, arguments));
        }
    }
}
