//! The preprocessor, the parser and the checker. The code decides the stage and the dialect.

#![no_main]

use lanescope_driver::Contents;

libfuzzer_sys::fuzz_target!(|text: &str| lanescope_fuzz::compile("a.glsl", Contents::from_text(text)));
