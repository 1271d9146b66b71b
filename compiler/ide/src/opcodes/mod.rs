//! What the opcodes of a view mean: those of the IR, of SPIR-V and of each machine.
//!
//! Each line of a glossary has some names, in which `*` stands for anything, and then a colon and what they mean.
//! The first line that fits a word explains it. Every line that starts with `+` and fits adds a remark.

use std::ops::Range;

use lanescope_driver::Target;

use crate::markdown::fenced;

const IR: &str = include_str!("ir.txt");
const NIR: &str = include_str!("nir.txt");
const AMD: &str = include_str!("amd.txt");
const NVIDIA: &str = include_str!("nvidia.txt");
const X86: &str = include_str!("x86.txt");
const AARCH64: &str = include_str!("aarch64.txt");

/// Those of a view, in the order in which they are tried. A driver's view has its NIR too, which shares most of its
/// names with the IR.
fn glossaries(language: &str, target: Target) -> &'static [&'static str] {
    let target = target.to_string();
    match (language, target.split(':').next().unwrap_or_default()) {
        ("lir" | "diff", _) => &[IR],
        ("spvasm", _) => &[include_str!("spirv.txt")],
        ("ptx", _) => &[include_str!("ptx.txt")],
        ("sass", _) => &[NVIDIA],
        ("amdgpu", _) => &[AMD],
        ("asm", "radv" | "device") => &[IR, NIR, AMD],
        ("asm", "nvk") => &[NVIDIA, IR, NIR],
        ("asm", "turnip") => &[include_str!("adreno.txt"), IR, NIR],
        ("asm", "asahi") => &[include_str!("apple.txt"), IR, NIR],
        ("asm", "x86-64" | "x86-64-windows") => &[X86],
        ("asm", "cpu") if cfg!(target_arch = "x86_64") => &[X86],
        ("asm", "aarch64" | "aarch64-macos" | "cpu") => &[AARCH64],
        _ => &[],
    }
}

fn fits(pattern: &str, word: &str) -> bool {
    match pattern.split_once('*') {
        None => pattern == word,
        Some((start, rest)) => word
            .strip_prefix(start)
            .is_some_and(|tail| (0..=tail.len()).any(|skip| fits(rest, &tail[skip..]))),
    }
}

/// `word` is ASCII.
fn look_up(glossary: &str, word: &str) -> Option<String> {
    let rows = glossary.lines().filter_map(|line| line.split_once(": "));
    let fitting = rows.filter(|(names, _)| names.split(' ').any(|pattern| fits(pattern, word)));
    let (remarks, meanings): (Vec<_>, Vec<_>) = fitting.partition(|(names, _)| names.starts_with('+'));
    let sentences: Vec<_> = [*meanings.first()?].into_iter().chain(remarks).map(|(_, text)| text).collect();
    Some(sentences.join(" "))
}

/// The word at a byte of a line, unless it is in a comment or is the name of a value or of a member.
fn word_at(line: &str, byte: usize, is_machine_code: bool) -> Option<Range<usize>> {
    let is_letter = |character: char| character.is_ascii_alphanumeric() || character == '_';
    let before = line.get(..byte)?.trim_end_matches(is_letter);
    let end = line.len() - line[byte..].trim_start_matches(is_letter).len();
    let is_comment = before.contains("//") || is_machine_code && before.contains(';');
    // NIR writes its intrinsics with `@`, and the IR its globals.
    let is_name = before.ends_with(['%', '.', '$', '^']) || !is_machine_code && before.ends_with('@');
    let is_declared = line[end..].starts_with(':') || before.ends_with("fn ") || before.ends_with("call ");
    (before.len() < end && !is_comment && !is_name && !is_declared).then_some(before.len()..end)
}

/// Markdown about the opcode at a byte of one line of a view, and the bytes of that opcode.
pub fn explain(language: &str, target: Target, line: &str, byte: usize) -> Option<(String, Range<usize>)> {
    let bytes = word_at(line, byte, !matches!(language, "lir" | "diff"))?;
    let word = &line[bytes.clone()];
    let meaning = glossaries(language, target).iter().find_map(|&glossary| match language {
        "sass" => look_up(glossary, &word.to_ascii_lowercase()),
        // AVX has the same instructions after a `v`.
        _ if glossary == X86 => look_up(glossary, word.strip_prefix('v').unwrap_or(word)),
        _ => look_up(glossary, word),
    })?;
    Some((format!("{}\n\n{meaning}", fenced("text", word)), bytes))
}

#[cfg(test)]
mod tests {
    use lanescope_ir::Op;

    use super::{IR, explain, look_up};

    #[test]
    fn every_opcode_of_the_ir_is_explained() {
        for op in Op::ALL {
            assert!(look_up(IR, op.name()).is_some(), "`{}` needs a line in ir.txt", op.name());
        }
    }

    #[test]
    fn a_word_is_explained_as_its_machine_means_it() {
        for (language, target, line, wanted) in [
            ("lir", "spirv", "%1: f32 = f$lrp %a, %b, %t", Some("GLSL's `mix`")),
            ("lir", "spirv", "%1: f32 = fadd %a$ll, %b", None),
            ("lir", "spirv", "// a.frag:3: i$f (x)", None),
            ("spvasm", "spirv", "%5 = OpAcc$essChain %4 %3", Some("reads no memory")),
            (
                "asm",
                "radv:navi31",
                "v_fm$ac_f32_e32 v1, v2, v3",
                Some("destination. It runs on the vector unit"),
            ),
            ("asm", "radv:navi31", "ds_a$dd_u32 v1, v2", Some("shared memory")),
            ("asm", "radv:navi31", "div 32 %4 = @load_$ubo (%1, %2)", Some("uniform buffer")),
            ("sass", "sm_89", "@P0 UIA$DD3 UR4, UR4, UR5, URZ", Some("three integers. It runs once")),
            ("asm", "x86-64", "vmul$ps xmm0, xmm1, xmm2", Some("Multiplies. It works on a vector")),
        ] {
            let found =
                explain(language, target.parse().unwrap(), &line.replace('$', ""), line.find('$').unwrap());
            assert_eq!(found.is_some(), wanted.is_some(), "{line}");
            assert!(found.zip(wanted).is_none_or(|((text, _), wanted)| text.contains(wanted)), "{line}");
        }
    }
}
