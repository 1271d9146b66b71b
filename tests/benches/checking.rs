//! `run --check` beside `oclgrind --data-races`, on the same OpenCL kernels. Each uses one core.

use std::time::Instant;

use lanescope_testing::{Sandbox, tools};

use crate::compare;

const ROUNDS: usize = 3;
const LOCAL: usize = 64;

/// Each has its work-items, and a body that has `id`, `own`, `tile`, and the arrays `in` and `out` of that length.
const KERNELS: &[(&str, usize, &str)] = &[
    ("multiply-add", 1 << 19, "out[id] = 3 * in[id] + out[id];"),
    ("blur", 1 << 17, "uint sum = 0; for (uint n = 0; n < 9; n++) sum += in[(id + n) % get_global_size(0)]; out[id] = sum / 9;"),
    ("hash", 1 << 16, "uint x = in[id]; for (uint n = 0; n < 32; n++) x = (x ^ x >> 15) * 0x2c1b3c6d + n; out[id] = x;"),
    ("histogram", 1 << 18, "atomic_inc(&out[in[id] * 2654435761u >> 24]);"),
    (
        "tree sum",
        1 << 16,
        "tile[own] = in[id];
        for (uint reach = 32; reach > 0; reach /= 2) { barrier(CLK_LOCAL_MEM_FENCE); if (own < reach) tile[own] += tile[own + reach]; }
        barrier(CLK_LOCAL_MEM_FENCE); out[id] = tile[0];",
    ),
    (
        "tiled product",
        1 << 13,
        "uint sum = 0;
        for (uint start = 0; start < 256; start += 64) {
            tile[own] = in[start + own]; barrier(CLK_LOCAL_MEM_FENCE);
            for (uint n = 0; n < 64; n++) sum += tile[n] * (id + n);
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[id] = sum;",
    ),
];

pub(crate) fn run() {
    let has_peer = std::process::Command::new("oclgrind-kernel").arg("--version").output().is_ok();
    for &(name, count, body) in KERNELS {
        let source = format!(
            "kernel void k(global const uint *in, global uint *out) {{
                local uint tile[{LOCAL}]; uint id = get_global_id(0), own = get_local_id(0); {body}
            }}"
        );
        let bytes = 4 * count;
        let launch = format!(
            "k.cl\nk\n{count} 1 1\n{LOCAL} 1 1\n<size={bytes} range=0:1:{}>\n<size={bytes} fill=0>\n",
            count - 1
        );
        let sandbox = Sandbox::with(&[("k.cl", &source), ("k.sim", &launch)]);
        if let Err(fault) = tools::clang(&sandbox, "k.cl", "-O2") {
            return println!("clang did not compile it: {fault}");
        }
        sandbox.write("in", (0..count as u32).flat_map(u32::to_le_bytes).collect::<Vec<_>>());
        // Neither may find a fault, since reporting one takes time too.
        let best = |run: &dyn Fn() -> lanescope_testing::Outcome| {
            let time = |_| {
                let (start, outcome) = (Instant::now(), run());
                assert_eq!((outcome.code, &*outcome.err), (Some(0), ""));
                start.elapsed()
            };
            (0..ROUNDS).map(time).min().unwrap()
        };
        let command = format!(
            "run kernel.spv --check --local {LOCAL} --groups {} --arg 0=in --arg 1=zero:{bytes}",
            count / LOCAL
        );
        let theirs =
            has_peer.then(|| best(&|| sandbox.run_program("oclgrind-kernel", ["--data-races", "k.sim"])));
        compare(name, best(&|| sandbox.run(&command)), "oclgrind", theirs);
    }
}
