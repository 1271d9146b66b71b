//! SASS, through `ptxas` and `nvdisasm`.

use std::path::Path;

use super::Job;
use super::program::{NVDISASM, PTXAS, run};
use crate::{Line, Listing, Measure};

pub(super) fn compile(job: &Job, folder: &Path) -> Result<Listing, String> {
    let architecture = format!("-arch={}", job.gpu);
    let report = run(&PTXAS, folder, &[&architecture, "-lineinfo", "-v", "input", "-o", "cubin"])?;
    let assembly = run(&NVDISASM, folder, &["-c", "-g", "cubin"])?;
    parse(&assembly.out, &(report.out + &report.err)).ok_or_else(|| "`nvdisasm` printed no code".into())
}

fn parse(assembly: &str, report: &str) -> Option<Listing> {
    let (mut lines, mut origin) = (Vec::<Line>::new(), 0);
    for text in assembly.lines().map(str::trim) {
        if let Some(place) = text.strip_prefix("//## File ") {
            let number =
                place.split_once(", line ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
            origin = number.unwrap_or(0);
        } else if let Some((_, instruction)) = text.strip_prefix("/*").and_then(|rest| rest.split_once("*/"))
        {
            lines.push(Line::instruction(instruction.trim().trim_end_matches([' ', ';']), origin));
        } else if text.ends_with(':') && !text.starts_with(".text") {
            lines.push(Line::plain(text));
        }
    }
    // The code ends in a branch to itself, and in padding.
    while lines.last().is_some_and(|last| !last.is_instruction || last.text.trim() == "NOP") {
        lines.pop();
    }
    if let [.., label, last] = &lines[..]
        && last.text.trim() == format!("BRA `({})", label.text.trim_end_matches(':'))
    {
        lines.truncate(lines.len() - 2);
    }
    let before = |words: &str| {
        let (start, _) = report.split_once(words)?;
        start.split_whitespace().next_back()?.parse().ok()
    };
    let figures = [
        (Measure::Registers, "registers", " registers"),
        (Measure::Spills, "bytes of spill stores", " bytes spill stores"),
        (Measure::Other, "bytes of spill loads", " bytes spill loads"),
        (Measure::Other, "bytes of stack", " bytes stack frame"),
        (Measure::Other, "bytes of shared memory", " bytes smem"),
    ];
    let figures = figures.map(|(measure, name, words)| (measure, name, before(words).unwrap_or(0)));
    (!lines.is_empty()).then(|| Listing::new(lines, figures))
}
