//! Machine code as text, with the instruction of the IR that each line came from.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use cranelift_entity::EntityRef;
use cranelift_module::ModuleRelocTarget;
use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, Mnemonic};
use lanescope_ir::text::{Line, Listing};
use lanescope_ir::{Inst, Module};
use lanescope_source::Diagnostic;
use yaxpeax_arch::U8Reader;
use yaxpeax_arm::armv8::a64;

use crate::Options;
use crate::machine::{Architecture, MachineCode, compile, failure};
use crate::simd::Import;

/// The dispatch function of each entry point.
pub fn listing(
    module: &Module,
    architecture: Architecture,
    options: &Options,
) -> Result<Listing, Diagnostic> {
    let mut listing = Listing::default();
    for entry in &module.entry_points {
        let func = &module.functions[&entry.function];
        let isa = architecture.isa(true).map_err(|error| failure(func.span, error))?;
        let (code, interface) = compile(&*isa, (module, entry), options, false)?;
        let mut add = |text: &str, offset: Option<u32>| {
            let origin = offset.and_then(|at| {
                let first = code.origins.partition_point(|(bytes, _)| bytes.end <= at);
                code.origins.get(first).filter(|(bytes, _)| bytes.start <= at)
            });
            let inst = origin.map(|&(_, inst)| Inst::new(inst as usize));
            listing.text.extend([text, "\n"]);
            let loc = inst.map(|inst| func[inst].loc).unwrap_or_default();
            listing.lines.push(Line { loc, function: Some(func.name.clone()), inst });
        };
        let (name, size) = (interface.name.escape_debug(), code.bytes.len());
        add(
            &format!(
                "; {name}: {}, {} lanes at a time, {size} bytes",
                isa.triple().architecture,
                interface.lanes
            ),
            None,
        );
        let decode = if isa.name() == "x64" { decode_x86 } else { decode_aarch64 };
        let (instructions, symbols) = (decode(&code.bytes), symbols(&code));
        let labels: BTreeSet<_> = instructions.iter().filter_map(|inst| inst.target).collect();
        for Decoded { bytes, text, target } in instructions {
            if labels.contains(&bytes.start) {
                add(&format!(".L{:x}:", bytes.start), None);
            }
            let mut line = format!("    {text}");
            line.extend(target.map(|target| format!(" .L{target:x}")));
            line.extend(symbols.range(bytes.clone()).map(|(_, name)| format!("  ; {name}")));
            add(&line, Some(bytes.start as u32));
        }
    }
    Ok(listing)
}

struct Decoded {
    bytes: Range<u64>,
    text: String,
    /// Where it branches to, which the text leaves out.
    target: Option<u64>,
}

/// What the linker fills in, by offset.
fn symbols(code: &MachineCode) -> BTreeMap<u64, &'static str> {
    let named = code.relocations.iter().filter_map(|relocation| {
        let ModuleRelocTarget::User { index, .. } = relocation.name else { return None };
        let name =
            if let Import::Function(name, _) = code.imports.get(index as usize)? { name } else { "data" };
        Some((u64::from(relocation.offset), name))
    });
    named.collect()
}

/// Constants follow the code, and a jump table follows the jump through it.
fn decode_x86(code: &[u8]) -> Vec<Decoded> {
    let mut formatter = IntelFormatter::new();
    let style = formatter.options_mut();
    style.set_hex_prefix("0x");
    style.set_hex_suffix("");
    style.set_rip_relative_addresses(true);
    style.set_uppercase_hex(false);
    style.set_space_after_operand_separator(true);

    let (mut at, mut end, mut table, mut all) = (0, code.len() as u64, None, Vec::new());
    let is_padding = |rest: &[u8]| rest.iter().all(|&byte| byte == 0);
    while let Some(rest) = code.get(at as usize..end as usize).filter(|rest| !is_padding(rest)) {
        let (inst, mut text) = (Decoder::with_ip(64, rest, at, DecoderOptions::NONE).decode(), String::new());
        if inst.is_ip_rel_memory_operand() && inst.ip_rel_memory_address() > inst.next_ip() {
            match inst.mnemonic() {
                Mnemonic::Lea => table = Some(inst.ip_rel_memory_address()),
                _ => end = end.min(inst.ip_rel_memory_address()),
            }
        }
        let target =
            Some(inst.near_branch_target()).filter(|&to| to != 0 && inst.mnemonic() != Mnemonic::Call);
        match target {
            Some(_) => formatter.format_mnemonic(&inst, &mut text),
            None => formatter.format(&inst, &mut text),
        }
        let next = inst.next_ip().max(at + 1);
        all.push(Decoded { bytes: at..next, text, target });
        at = if table == Some(next) { table_end(code, next) } else { next };
    }
    all
}

/// Constants and jump tables may lie anywhere after the instructions that refer to them.
fn decode_aarch64(code: &[u8]) -> Vec<Decoded> {
    let (mut data, mut all) = (BTreeSet::new(), Vec::new());
    for (at, word) in (0u64..).step_by(4).zip(code.as_chunks::<4>().0) {
        if *word == [0; 4] || data.contains(&at) {
            continue;
        }
        let decoded = yaxpeax_arch::Decoder::decode(&a64::InstDecoder::default(), &mut U8Reader::new(word));
        let text = decoded
            .map_or_else(|_| format!(".word {:#x}", u32::from_le_bytes(*word)), |inst| inst.to_string());
        // The disassembler writes a relative address last, as `$+0x10`.
        let relative = text.split_once(" $").and_then(|(before, distance)| {
            Some((before, at.checked_add_signed(i64::from_str_radix(&distance.replace("0x", ""), 16).ok()?)?))
        });
        let (text, target) = match (text.split(' ').next(), relative) {
            (Some("adr"), Some((_, start))) if start < code.len() as u64 => {
                data.extend((start..table_end(code, start)).step_by(4));
                (text, None)
            }
            (Some("ldr"), Some((load, start))) => {
                let size = if load.starts_with("ldr q") {
                    16
                } else if load.starts_with("ldr s") {
                    4
                } else {
                    8
                };
                data.extend((start..start + size).step_by(4));
                (text, None)
            }
            (Some("adrp" | "bl"), _) | (_, None) => (text, None),
            (_, Some((branch, target))) => (branch.into(), Some(target)),
        };
        all.push(Decoded { bytes: at..at + 4, text, target });
    }
    all
}

/// A table's entries are small distances from its start, which the bytes of instructions seldom are.
fn table_end(code: &[u8], start: u64) -> u64 {
    let entries =
        code[start as usize..].as_chunks().0.iter().map(|&entry| i64::from(i32::from_le_bytes(entry)));
    let is_entry = |distance: &i64| (0..code.len() as i64).contains(&(start as i64 + distance));
    start + 4 * entries.take_while(is_entry).count() as u64
}
