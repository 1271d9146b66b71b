//! The SPIR-V reader.

#![no_main]

use lanescope_driver::Contents;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| lanescope_fuzz::compile("a.spv", Contents::Binary(bytes.into())));
