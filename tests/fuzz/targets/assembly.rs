//! The SPIR-V assembler.

#![no_main]

use lanescope_driver::Contents;

libfuzzer_sys::fuzz_target!(|text: &str| lanescope_fuzz::compile("a.spvasm", Contents::from_text(text)));
