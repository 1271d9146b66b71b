//! The `lanescope` binary.

fn main() {}
