//! Machine code as text, with the instruction of the IR that each line came from.
//!
//! x86 code is disassembled. For AArch64 the text is Cranelift's own, after register allocation.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::{CompiledCode, Context, FinalizedRelocTarget, ir};
use cranelift_entity::EntityRef;
use iced_x86::{Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter};
use lanescope_ir::text::{Line, Listing};
use lanescope_ir::{Inst, Module};
use lanescope_source::Diagnostic;

use crate::Options;
use crate::machine::{Architecture, failure, lower_for};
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
        let (code, interface) = lower_for(&*isa, (module, entry), options, false)?;
        let mut context = Context::for_function(code.func);
        context.set_disasm(isa.name() != "x64");
        let compiled = context.compile(&*isa, &mut ControlPlane::default());
        let compiled = compiled.map_err(|error| failure(func.span, error.inner))?;
        let ranges = compiled.buffer.get_srclocs_sorted();
        let mut add = |text: &str, offset: Option<u32>| {
            let range = offset.and_then(|at| {
                ranges.get(ranges.partition_point(|range| range.end <= at)).filter(|range| range.start <= at)
            });
            let inst = range
                .filter(|range| !range.loc.is_default())
                .map(|range| Inst::new(range.loc.bits() as usize));
            listing.text.extend([text, "\n"]);
            let loc = inst.map(|inst| func[inst].loc).unwrap_or_default();
            listing.lines.push(Line { loc, function: Some(func.name.clone()), inst });
        };
        let (name, size) = (interface.name.escape_debug(), compiled.code_buffer().len());
        add(
            &format!(
                "; {name}: {}, {} lanes at a time, {size} bytes",
                isa.triple().architecture,
                interface.lanes
            ),
            None,
        );
        match &compiled.vcode {
            Some(text) => text.lines().for_each(|line| add(line, None)),
            None => disassemble_x86(compiled, &code.imports, &mut add),
        }
    }
    Ok(listing)
}

fn disassemble_x86(compiled: &CompiledCode, imports: &[Import], add: &mut dyn FnMut(&str, Option<u32>)) {
    let (mut decoder, mut instructions) =
        (Decoder::new(64, compiled.code_buffer(), DecoderOptions::NONE), Vec::new());
    // Constants follow the code, and a jump table follows the jump through it.
    let (mut end, mut table) = (compiled.code_buffer().len() as u64, None);
    let is_padding = |rest: &[u8]| rest.iter().all(|&byte| byte == 0);
    while !compiled.code_buffer().get(decoder.position()..end as usize).is_none_or(is_padding) {
        let inst: Instruction = decoder.decode();
        if inst.is_ip_rel_memory_operand() && inst.ip_rel_memory_address() > inst.next_ip() {
            match inst.mnemonic() {
                iced_x86::Mnemonic::Lea => table = Some(inst.ip_rel_memory_address()),
                _ => end = end.min(inst.ip_rel_memory_address()),
            }
        }
        instructions.push(inst);
        if let Some(start) = table.filter(|&start| start == inst.next_ip()) {
            let after = table_end(compiled.code_buffer(), start);
            decoder.set_ip(after);
            _ = decoder.set_position(after as usize);
        }
    }
    let is_branch =
        |inst: &&Instruction| inst.near_branch_target() != 0 && inst.mnemonic() != iced_x86::Mnemonic::Call;
    let labels: BTreeSet<_> =
        instructions.iter().filter(is_branch).map(Instruction::near_branch_target).collect();
    let symbols: BTreeMap<_, _> = (compiled.buffer.relocs().iter())
        .filter_map(|reloc| match &reloc.target {
            FinalizedRelocTarget::ExternalName(ir::ExternalName::User(name)) => {
                match imports.get(name.index())? {
                    Import::Function(name, _) => Some((u64::from(reloc.offset), *name)),
                    Import::Data { .. } => Some((u64::from(reloc.offset), "data")),
                }
            }
            _ => None,
        })
        .collect();
    let mut formatter = IntelFormatter::new();
    let style = formatter.options_mut();
    style.set_hex_prefix("0x");
    style.set_hex_suffix("");
    style.set_rip_relative_addresses(true);
    style.set_uppercase_hex(false);
    style.set_space_after_operand_separator(true);
    for inst in &instructions {
        if labels.contains(&inst.ip()) {
            add(&format!(".L{:x}:", inst.ip()), None);
        }
        let mut text = String::from("    ");
        if is_branch(&inst) {
            formatter.format_mnemonic(inst, &mut text);
            text += &format!(" .L{:x}", inst.near_branch_target());
        } else {
            formatter.format(inst, &mut text);
        }
        text.extend(symbols.range(inst.ip()..inst.next_ip()).map(|(_, name)| format!("  ; {name}")));
        add(&text, Some(inst.ip() as u32));
    }
}

/// A table's entries are small distances from its start, which the bytes of instructions seldom are.
fn table_end(code: &[u8], start: u64) -> u64 {
    let entries =
        code[start as usize..].as_chunks().0.iter().map(|&entry| i64::from(i32::from_le_bytes(entry)));
    let is_entry = |distance: &i64| (0..code.len() as i64).contains(&(start as i64 + distance));
    start + 4 * entries.take_while(is_entry).count() as u64
}
