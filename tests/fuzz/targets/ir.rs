//! The IR's text form.

#![no_main]

use lanescope_driver::Contents;

libfuzzer_sys::fuzz_target!(|text: &str| lanescope_fuzz::compile("a.lir", Contents::from_text(text)));
