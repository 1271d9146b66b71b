//! What ten times the input costs.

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
        let [small, large] = ["small", "large"]
            .map(|name| best_time(&sandbox, binary(), &format!("{command} {name}.comp")).unwrap());
        println!(
            "{command}: {:.1} times the time ({small:.2?} and {large:.2?})",
            large.div_duration_f64(small)
        );
    }
}
