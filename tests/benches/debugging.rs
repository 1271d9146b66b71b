//! How long the debugger takes to reach the last invocation of a large dispatch and to step back, beside a native run.

use std::time::{Duration, Instant};

use lanescope_testing::{Debuggee, Sandbox};
use serde_json::{Value, json};

use crate::{best_time, compare};

const ROUNDS: usize = 5;

const COMPUTE: &str = "#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint values[]; };
void main() {
    uint x = values[gl_GlobalInvocationID.x] + gl_GlobalInvocationID.x;
    for (uint n = 0; n < TURNS; n++)
        x = (x ^ x >> 15) * 0x2c1b3c6du + n;
    values[gl_GlobalInvocationID.x] = x; // last
}";

const FRAGMENT: &str = "#version 450
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() {
    vec2 z = vec2(0);
    for (int n = 0; n < 32 && dot(z, z) < 4; n++)
        z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + 3 * uv - 2;
    colour = vec4(z, 0, 1); // last
}";

/// From the start of the adapter's process until it has stopped at the shader's last line.
fn reach<'a>(sandbox: &'a Sandbox, command: &str, focus: &Value) -> (Duration, Debuggee<'a>) {
    let (start, mut debuggee) = (Instant::now(), Debuggee::launch(sandbox, command, focus.clone()));
    debuggee.break_at(command.split(' ').next().unwrap(), json!([{ "at": "// last" }]));
    assert!(debuggee.go("configurationDone").starts_with("breakpoint"));
    (start.elapsed(), debuggee)
}

pub(crate) fn run() {
    let sandbox = Sandbox::with(&[("a.comp", COMPUTE), ("a.frag", FRAGMENT)]);
    for (what, command, output, focus) in [
        (
            "the last of 2^20 invocations",
            "a.comp -DTURNS=64 --groups 16384 --buffer 0.0=zero:4194304",
            "",
            json!({ "invocation": [(1 << 20) - 1, 0, 0] }),
        ),
        (
            "the last pixel of 1920x1080",
            "a.frag --size 1920x1080",
            " -o a.png",
            json!({ "pixel": [1919, 1079] }),
        ),
    ] {
        let ours = (0..ROUNDS).map(|_| reach(&sandbox, command, &focus).0).min().unwrap();
        let native = best_time(&sandbox, lanescope_testing::binary(), &format!("run {command}{output}"));
        compare(&format!("reaching {what}"), ours, "the native run", native);
    }
    for turns in [10_000, 100_000] {
        let command = format!("a.comp -DTURNS={turns} --max-steps 1000000000");
        let (forwards, mut debuggee) = reach(&sandbox, &command, &json!({ "invocation": [63, 0, 0] }));
        let start = Instant::now();
        debuggee.go("stepBack");
        let back = start.elapsed();
        let status = std::fs::read_to_string(format!("/proc/{}/status", debuggee.id())).unwrap_or_default();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown").trim();
        println!(
            "after {turns} turns of a loop: {forwards:.2?} to get there, {back:.2?} for a step back, peak memory {peak}"
        );
    }
}
