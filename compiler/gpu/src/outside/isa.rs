//! AMD's machine code, through `llc`.

use std::path::Path;

use super::Job;
use super::program::{LLC, run};
use crate::{Line, Listing, Measure};

/// What `llc` calls each figure in its closing comments. LLVM 22 has renamed the count of SGPRs.
const FIGURES: [(Measure, &str, &[&str]); 5] = [
    (Measure::Registers, "VGPRs", &["NumVgprs"]),
    (Measure::Other, "SGPRs", &["TotalNumSgprs", "NumSgprs"]),
    (Measure::Other, "bytes of scratch", &["ScratchSize"]),
    (Measure::Other, "bytes of shared memory", &["LDSByteSize"]),
    (Measure::Occupancy, "waves per SIMD", &["Occupancy"]),
];

pub(super) fn compile(job: &Job, folder: &Path) -> Result<Listing, String> {
    let (processor, waves) = (format!("-mcpu={}", job.gpu), format!("-mattr=+wavefrontsize{}", job.lanes));
    let arguments = ["-O2", "-mtriple=amdgcn--amdpal", &processor, &waves, "-o", "-", "input"];
    let output = run(&LLC, folder, &arguments)?;
    parse(&output.out).ok_or_else(|| "`llc` printed no code".into())
}

fn parse(assembly: &str) -> Option<Listing> {
    let (code, rest) = assembly.split_once(".Lfunc_end0:")?;
    let (mut lines, mut origin) = (Vec::new(), 0);
    for text in code.lines().map(|line| line.split(';').next().unwrap_or_default().trim()) {
        let mut words = text.split_whitespace();
        match words.next() {
            Some(".loc") => origin = words.nth(1).and_then(|line| line.parse().ok()).unwrap_or(0),
            Some(label) if label.ends_with(':') && (label.starts_with(".LBB") || !label.starts_with('.')) => {
                lines.push(Line::plain(label));
            }
            Some(word) if !word.starts_with('.') => {
                lines.push(Line::instruction(text, origin));
            }
            _ => {}
        }
    }
    let stated = |key: &&str| {
        let (_, value) = rest.split_once(&format!("; {key}: "))?;
        value.split_whitespace().next()?.parse().ok()
    };
    let figures = FIGURES
        .into_iter()
        .filter_map(|(measure, name, keys)| Some((measure, name, keys.iter().find_map(stated)?)));
    Some(Listing::new(lines, figures))
}
