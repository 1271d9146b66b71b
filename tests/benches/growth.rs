//! What ten times the input costs.

use std::process::Command;

use lanescope_testing::{Sandbox, binary};

use crate::{best_time, shaders};

pub(crate) fn run() {
    let sandbox =
        Sandbox::with(&[("small.comp", &shaders::chain(100)), ("large.comp", &shaders::chain(1000))]);
    for command in [
        "check",
        "build -O0 -o out",
        "build -O -o out",
        "build --target ptx -o out",
        "build --target cpu -o out",
    ] {
        let commands = ["small", "large"].map(|name| format!("{command} {name}.comp"));
        let [small, large] =
            commands.each_ref().map(|command| best_time(&sandbox, binary(), command).unwrap());
        println!(
            "{command}: {:.1} times the time ({small:.2?} and {large:.2?})",
            large.div_duration_f64(small)
        );
        if let [Some(small), Some(large)] = commands.map(|command| peak_mib(&sandbox, &command)) {
            println!("{command}: {:.1} times the memory ({small:.0} and {large:.0} MiB)", large / small);
        }
    }
}

/// Unless GNU time is not installed.
fn peak_mib(sandbox: &Sandbox, arguments: &str) -> Option<f64> {
    let mut time = Command::new("time");
    time.args(["-f", "%M"]).arg(binary()).args(arguments.split(' ')).current_dir(sandbox.root());
    let kib: f64 = String::from_utf8_lossy(&time.output().ok()?.stderr).lines().last()?.parse().ok()?;
    Some(kib / 1024.0)
}
