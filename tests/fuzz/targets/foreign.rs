//! The outline of Slang and HLSL, and WGSL all the way to SPIR-V.

#![no_main]

use lanescope_driver::Contents;
use lanescope_foreign::{Outline, has_entry_point, is_hlsl};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let outline = Outline::of(text.into(), false);
    _ = (has_entry_point(&outline), is_hlsl(&outline), outline.includes());
    for head in outline.heads() {
        _ = (outline.slice(outline.name_of(head)), outline.signature_of(head));
    }
    for offset in (0..=8).map(|eighths| text.floor_char_boundary(text.len() * eighths / 8) as u32) {
        _ = (
            outline.callee_at(offset),
            outline.head_at(offset),
            outline.slice(outline.statement_around(offset)),
        );
    }
    lanescope_fuzz::compile("a.wgsl", Contents::from_text(text));
});
