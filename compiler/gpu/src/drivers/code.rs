//! Picks a driver's machine code and its last NIR out of the texts that it gives.

use lanescope_vulkan::protocol::Executable;

use crate::listing::{Line, Listing, Measure};

/// `printed` is what the driver wrote while it compiled, which is Asahi's only way to show code.
pub(super) fn add(listing: &mut Listing, executable: &Executable, printed: &str) {
    let named = |words: &[&str]| {
        let has_word = |name: &str| words.iter().any(|word| name.to_ascii_lowercase().contains(word));
        executable.representations.iter().rfind(|(name, _)| has_word(name)).map(|(_, text)| text.as_str())
    };
    let instructions = listing.figure(Measure::Instructions);
    let (nir, code) = match named(&["assembly", "isa"]) {
        Some(assembly) => (named(&["nir"]), machine_code(assembly)),
        None => agx_program(printed, instructions).unwrap_or_default(),
    };
    listing.lines = code;
    listing.nir = nir.into_iter().flat_map(without_header).map(Line::plain).collect();
}

/// The lines of a shader's NIR after its list of properties.
pub(super) fn without_header(nir: &str) -> impl Iterator<Item = &str> {
    nir.lines().skip_while(|line| !line.starts_with("impl ")).filter(|line| !line.is_empty())
}

fn machine_code(assembly: &str) -> Vec<Line> {
    let mut lines = Vec::new();
    for text in assembly.lines().map(str::trim_end) {
        // RADV ends each line with its encoding, and Turnip has its statistics in comments.
        let text = text.split_once(" ; ").map_or(text, |(code, _)| code.trim_end());
        if !text.is_empty() && !text.starts_with(';') && !text.starts_with("Native code for") {
            let is_label = text.ends_with([':', '{']) || text.starts_with('}');
            lines.push(if is_label { Line::plain(text) } else { Line::instruction(text.trim_start(), 0) });
        }
    }
    // Turnip pads its code.
    while lines.last().is_some_and(|line| line.text.trim() == "nop") {
        lines.pop();
    }
    lines
}

/// Asahi prints every program of the pipeline, each as its NIR, some steps of its own IR, and the code of its body
/// and then of its preamble. It does not say which is which stage, so the count of instructions has to.
fn agx_program(printed: &str, instructions: Option<u64>) -> Option<(Option<&str>, Vec<Line>)> {
    let programs = printed.split("shader: MESA_SHADER_").skip(1).filter_map(|program| {
        let mut parts: Vec<Vec<Line>> = Vec::new();
        for (offset, instruction) in program.lines().filter_map(agx_instruction) {
            parts.extend((offset == 0).then(Vec::new));
            parts.last_mut()?.push(Line::instruction(instruction, 0));
        }
        let distance = (parts.first()?.len() as u64).abs_diff(instructions?);
        Some((distance, program.split("\nblock0 {").next(), parts))
    });
    let (_, nir, parts) = programs.min_by_key(|program| program.0)?;
    let labelled = ["main:", "preamble:"].into_iter().zip(parts);
    Some((nir, labelled.flat_map(|(label, part)| [Line::plain(label)].into_iter().chain(part)).collect()))
}

/// From a line such as `  14: 3800    wait  a`.
fn agx_instruction(line: &str) -> Option<(u32, &str)> {
    let (offset, rest) = line.trim_start().split_once(": ")?;
    let (encoding, instruction) = rest.split_once(' ')?;
    let is_encoding = encoding.len() >= 4 && encoding.bytes().all(|byte| byte.is_ascii_hexdigit());
    Some((u32::from_str_radix(offset, 16).ok().filter(|_| is_encoding)?, instruction.trim()))
}
