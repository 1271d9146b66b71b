//! Native code beside the Vulkan driver, which is meant to be lavapipe. Both use every core.
//! The same loops in C are the limit, and are compared on one core.

use std::time::Duration;

use lanescope_testing::{Sandbox, tools, vulkan};

use crate::compare;

const WORDS: usize = 1 << 20;
const RUNS: usize = 10;
const ROUNDS: usize = 3;

/// Each has `id`, and writes `results[id]` from `values`.
const WORKLOADS: &[(&str, &str)] = &[
    ("blur", "float sum = 0; for (uint n = 0; n < 9; n++) sum += values[(id & 0x7ffff) + n]; results[id] = sum / 9;"),
    ("lookup", "uint at = id; for (int n = 0; n < 4; n++) at = floatBitsToUint(values[at]) & 0xffff; results[id] = at;"),
    ("waves", "float x = values[id]; results[id] = sin(9 * x) * exp(-x) + pow(x, 2.2);"),
    (
        "collatz",
        "uint n = (id & 255) + 1, turns = 0; for (; n > 1; turns++) n = n % 2 == 0 ? n / 2 : 3 * n + 1; results[id] = turns;",
    ),
    (
        "tree sum",
        "uint own = gl_LocalInvocationIndex; tile[own] = values[id];
        for (uint reach = 64; reach > 0; reach /= 2) { barrier(); if (own < reach) tile[own] += tile[own + reach]; }
        barrier(); results[id] = tile[0];",
    ),
    ("subgroup scan", "results[id] = subgroupInclusiveAdd(values[id]);"),
];

pub(crate) fn run() {
    if std::process::Command::new("glslang").arg("--version").output().is_err() {
        return println!("glslang is not installed");
    }
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<_> = (0..WORDS).flat_map(|_| random.f32().to_le_bytes()).collect();
    for (name, statements) in WORKLOADS {
        let source = format!(
            "#version 450
            #extension GL_KHR_shader_subgroup_arithmetic : require
            layout(local_size_x = 128) in;
            layout(binding = 0) readonly buffer In {{ float values[]; }};
            layout(binding = 1) buffer Out {{ float results[]; }};
            shared float tile[128];
            void main() {{ uint id = gl_GlobalInvocationID.x; {statements} }}"
        );
        let (sandbox, groups) = (Sandbox::with(&[("a.comp", &source)]), WORDS as u32 / 128);
        sandbox.write("values", &values);
        let buffers = format!("--buffer 0.0=values --buffer 0.1=zero:{}", values.len());
        let arguments = format!("a.comp --groups {groups} {buffers}");
        let [our_compile, our_run] = our_times(&sandbox, &arguments);
        let module = tools::glslang(&sandbox, "a.comp");
        let [their_compile, their_run] = their_times(|runs| {
            vulkan::time(&module, [groups, 1, 1], &mut [values.clone(), values.clone()], runs)
        });
        compare(&format!("{name}, running"), our_run, "the driver", Some(their_run));
        compare(&format!("{name}, compiling"), our_compile, "the driver", Some(their_compile));
        let [_, on_one_core] = our_times(&sandbox, &format!("{arguments} --threads 1 --out 0.1=found"));
        compare(&format!("{name}, on one core"), on_one_core, "C", time_in_c(&sandbox, name));
    }
}

/// Unless clang is not installed. Its results have to be those in the file `found`.
fn time_in_c(sandbox: &Sandbox, name: &str) -> Option<Duration> {
    const CLANG: &str = "clang-15";
    std::process::Command::new(CLANG).arg("--version").output().ok()?;
    sandbox.write("native.c", include_str!("native.c"));
    sandbox
        .run_program(CLANG, "-O3 -march=native -ffast-math -fveclib=libmvec native.c -lm -o loops".split(' '))
        .success();
    let round = |_| {
        Duration::from_secs_f64(sandbox.run_program(sandbox.path("loops"), [name]).success().parse().unwrap())
    };
    let best = (0..ROUNDS).map(round).min();
    let [found, expected] = ["found", "expected"].map(|file| sandbox.read(file));
    for (&found, &expected) in found.as_chunks().0.iter().zip(expected.as_chunks().0) {
        let [found, expected] = [found, expected].map(f32::from_le_bytes);
        assert!(
            (found - expected).abs() <= 1e-4 * expected.abs().max(1.0),
            "{name}: {found} is not {expected}"
        );
    }
    best
}

/// For compiling, and for one run.
pub(crate) fn our_times(sandbox: &Sandbox, arguments: &str) -> [Duration; 2] {
    best_of(|| {
        let printed = sandbox.run(&format!("run {arguments} --repeat {RUNS}")).success();
        let mut milliseconds = printed.split_whitespace().map(|field| field.split_once('=').unwrap().1);
        std::array::from_fn(|_| {
            Duration::from_secs_f64(milliseconds.next().unwrap().parse::<f64>().unwrap() / 1e3)
        })
    })
}

/// The same for the driver, which generates code in its first run.
pub(crate) fn their_times(mut time: impl FnMut(usize) -> Vec<Duration>) -> [Duration; 2] {
    best_of(|| {
        let times = time(RUNS);
        let best = *times.iter().min().unwrap();
        [times[0] - best, best]
    })
}

fn best_of(mut measure: impl FnMut() -> [Duration; 2]) -> [Duration; 2] {
    let rounds: [_; ROUNDS] = std::array::from_fn(|_| measure());
    [0, 1].map(|figure| rounds.iter().map(|round| round[figure]).min().unwrap())
}
