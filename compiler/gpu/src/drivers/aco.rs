//! Reads RADV's trace of a compile: its NIR, and the IR of its back end, ACO, just before scheduling.
//!
//! Both have marks with the offset of the SPIR-V instruction that each part came from. The scheduler then moves
//! instructions away from their marks, so the machine code has none.

use super::Traced;
use super::code::without_header;
use crate::listing::{Line, Listing};

/// ACO's pseudo-instructions that mostly become no code.
const BOOKKEEPING: [&str; 10] = [
    "p_startpgm",
    "p_logical_",
    "p_phi",
    "p_linear_phi",
    "p_create_vector",
    "p_split_vector",
    "p_extract_vector",
    "p_parallelcopy",
    "p_branch",
    "p_end_wqm",
];

pub(super) fn add(listing: &mut Listing, printed: &str, origins: &[(u32, u32)]) {
    let own_mark = format!(" {}:", Traced::FILE);
    // Each stage is printed more than once, and its last form is the nearest to the code.
    let last_own = |start: &str, end: &str| {
        let all = printed.split(start).skip(1).filter_map(|rest| rest.split(end).next());
        all.filter(|text| text.contains(&own_mark)).last()
    };
    let origin_of = |mark: &str| {
        let offset = mark.strip_prefix("0x")?.split_once(&own_mark)?.0;
        let offset = u32::from_str_radix(offset, 16).ok()?;
        origins.binary_search_by_key(&offset, |&(at, _)| at).ok().map(|index| origins[index].1)
    };
    let marked = |lines: &mut dyn Iterator<Item = &str>, read: fn(&str, u32) -> Option<Line>| {
        let (mut all, mut origin) = (Vec::new(), 0);
        for text in lines {
            match text.trim_start().strip_prefix("// ").filter(|mark| mark.starts_with(['0', '('])) {
                Some(mark) => origin = origin_of(mark).unwrap_or(0),
                None => all.extend(read(text, origin)),
            }
        }
        all
    };
    if let Some(nir) = last_own("NIR shader before instruction selection:", "\nAfter ") {
        listing.nir = marked(&mut without_header(nir), nir_line);
    }
    if let Some(aco) = last_own("After Spilling:", "\nAfter ") {
        listing.unscheduled = marked(&mut aco.lines(), aco_line);
    }
}

fn nir_line(text: &str, origin: u32) -> Option<Line> {
    let is_instruction = text.contains(" = ") || text.trim_start().starts_with('@');
    Some(Line { origin: if is_instruction { origin } else { 0 }, ..Line::plain(text) })
}

/// From a label, or a line such as `(  3 vgpr,   4 sgpr)    v1: %16 = v_sin_f32 (kill)%15`.
fn aco_line(text: &str, origin: u32) -> Option<Line> {
    if text.starts_with("BB") {
        return Some(Line::plain(format!("{text}:")));
    }
    let (live, rest) = text.trim_start().strip_prefix('(')?.split_once(" vgpr,")?;
    let instruction = rest.split_once("sgpr)")?.1.trim().replace("(kill)", "");
    let opcode = instruction.split_once(" = ").map_or(&*instruction, |(_, operation)| operation);
    let line = Line {
        is_instruction: !BOOKKEEPING.iter().any(|prefix| opcode.starts_with(prefix)),
        live_registers: live.trim().parse().ok(),
        ..Line::instruction(&instruction, origin)
    };
    (!opcode.starts_with("p_logical_")).then_some(line)
}
