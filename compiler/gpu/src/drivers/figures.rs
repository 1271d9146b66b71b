//! Finds the figures that every GPU has among a driver's statistics, which each driver names in its own way.

use lanescope_vulkan::protocol::Statistic;

use crate::listing::Figure;
use crate::listing::Measure::{self, *};

/// Each figure with its unit, and the statistics whose sum it is. Of a measure's rows, the first that fits counts.
const FIGURES: &[(Measure, &str, &[&str])] = &[
    (Instructions, "instructions", &["Instructions"]),
    (Instructions, "instructions", &["Instruction count"]),
    (Registers, "VGPRs", &["VGPRs"]),
    (Registers, "VGPRs", &["numUsedVgprs"]),
    (Registers, "GPRs", &["Number of GPRs"]),
    (Registers, "GPRs", &["Register count"]),
    (Registers, "half registers", &["GPRs"]),
    (Registers, "vec4 registers", &["Registers used"]),
    (Registers, "GRFs", &["GRF registers"]),
    (Registers, "live registers", &["Max live registers"]),
    (Registers, "work registers", &["Work registers"]),
    (Occupancy, "waves per SIMD", &["Subgroups per SIMD"]),
    (Occupancy, "warps per SM", &["Max warps/SM"]),
    (Occupancy, "waves per core", &["Max waves per core"]),
    (Occupancy, "threads", &["Threads"]),
    (Spills, "spills", &["Spilled VGPRs", "Spilled SGPRs"]),
    (Spills, "spills", &["Spills to memory"]),
    (Spills, "spills", &["Spills"]),
    (Spills, "spills", &["Spill count"]),
    // Adreno's spills are among its stores to private memory.
    (Spills, "private stores", &["STP count"]),
    (Cycles, "cycles", &["Latency"]),
    (Cycles, "cycles", &["Static cycle count"]),
    (Cycles, "cycles", &["Cycle count"]),
    (Cycles, "cycles", &["Cycles"]),
    (Cycles, "stalled cycles", &["Estimated cycles stalled on SS", "Estimated cycles stalled on SY"]),
    (Cycles, "ALU cycles", &["ALU"]),
    (Other, "bytes of scratch", &["Scratch size"]),
];

pub(super) fn of(statistics: &[(String, Statistic)]) -> Vec<Figure> {
    let value = |name: &&str| match statistics.iter().find(|(its, _)| its.eq_ignore_ascii_case(name))?.1 {
        Statistic::Unsigned(value) => Some(value),
        Statistic::Signed(value) => value.try_into().ok(),
        Statistic::Float(value) => Some(value.ceil() as u64),
        Statistic::Bool(_) => None,
    };
    let figure = |&(measure, name, parts): &(Measure, _, &[&str])| {
        Some(Figure { measure, name, value: parts.iter().map(value).sum::<Option<u64>>()? })
    };
    FIGURES.chunk_by(|a, b| a.0 == b.0).filter_map(|rows| rows.iter().find_map(figure)).collect()
}
