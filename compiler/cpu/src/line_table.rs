//! The DWARF that lets a debugger step through an object file by the lines of its shader.
//!
//! Paths stay as they were given and the folder of the build is not recorded, so an object is the same on every machine.

use std::error::Error;

use cranelift_codegen::gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, Range, RangeList, RelocateWriter,
    Relocation, RelocationTarget, Sections,
};
use cranelift_codegen::gimli::{self, Encoding, Format, LittleEndian};
use cranelift_entity::EntityRef;
use cranelift_module::FuncId;
use cranelift_object::ObjectProduct;
use cranelift_object::object::{
    self, BinaryFormat, RelocationEncoding, RelocationFlags, RelocationKind, SectionKind,
};
use lanescope_ir::{Function, Inst};
use lanescope_source::{Position, Span};
use rustc_hash::FxHashMap;

use crate::machine::MachineCode;

const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };

/// A compiled entry point.
pub(crate) struct Subprogram {
    id: FuncId,
    symbol: String,
    size: u64,
    /// Where the code of each place starts.
    rows: Vec<(u32, Position)>,
}

impl Subprogram {
    pub(crate) fn new(
        (id, symbol): (FuncId, String),
        code: &MachineCode,
        source: &Function,
        locate: &dyn Fn(Span) -> Option<Position>,
    ) -> Subprogram {
        let spans = code
            .origins
            .iter()
            .map(|(bytes, inst)| (bytes.start, source[Inst::new(*inst as usize)].loc.span));
        let mut spans: Vec<_> = [(0, source.span)].into_iter().chain(spans).collect();
        spans.dedup_by_key(|(_, span)| *span);
        let mut rows: Vec<_> =
            spans.into_iter().filter_map(|(offset, span)| Some((offset, locate(span)?))).collect();
        rows.dedup_by(|(_, one), (_, other)| (&one.path, one.line) == (&other.path, other.line));
        Subprogram { id, symbol, size: code.bytes.len() as u64, rows }
    }
}

#[derive(Clone)]
struct Section(EndianVec<LittleEndian>, Vec<Relocation>);

impl RelocateWriter for Section {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.0
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.0
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.1.push(relocation);
    }
}

/// DWARF has no empty name, and none with a NUL.
fn file_name(at: &Position) -> Vec<u8> {
    let name = at.path.to_string_lossy().replace('\0', " ");
    if name.is_empty() { "?".into() } else { name.into_bytes() }
}

pub(crate) fn add_line_table(
    product: &mut ObjectProduct,
    subprograms: &[Subprogram],
) -> Result<(), Box<dyn Error>> {
    let Some((_, first)) = subprograms.iter().find_map(|it| it.rows.first()) else { return Ok(()) };
    let (mut dwarf, here) = (DwarfUnit::new(ENCODING), || LineString::String(".".into()));
    let mut lines = LineProgram::new(
        ENCODING,
        Default::default(),
        here(),
        None,
        LineString::String(file_name(first)),
        None,
    );
    let (root, mut ranges) = (dwarf.unit.root(), Vec::new());
    for (index, Subprogram { symbol, size, rows, .. }) in subprograms.iter().enumerate() {
        let begin = Address::Symbol { symbol: index, addend: 0 };
        lines.begin_sequence(Some(begin));
        for (offset, at) in rows {
            let file = lines.add_file(LineString::String(file_name(at)), lines.default_directory(), None);
            let row = lines.row();
            (row.address_offset, row.file, row.line, row.column) =
                ((*offset).into(), file, at.line.into(), at.column.into());
            lines.generate_row();
        }
        lines.end_sequence(*size);
        ranges.push(Range::StartLength { begin, length: *size });
        let entry = dwarf.unit.add(root, gimli::DW_TAG_subprogram);
        let entry = dwarf.unit.get_mut(entry);
        entry.set(gimli::DW_AT_name, AttributeValue::String(symbol.clone().into()));
        entry.set(gimli::DW_AT_external, AttributeValue::FlagPresent);
        entry.set(gimli::DW_AT_low_pc, AttributeValue::Address(begin));
        entry.set(gimli::DW_AT_high_pc, AttributeValue::Udata(*size));
    }
    dwarf.unit.line_program = lines;
    let ranges = dwarf.unit.ranges.add(RangeList(ranges));
    let unit = dwarf.unit.get_mut(root);
    unit.set(gimli::DW_AT_producer, AttributeValue::String("lanescope".into()));
    // Debuggers know no shading language, and C is the nearest.
    unit.set(gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C99));
    unit.set(gimli::DW_AT_name, AttributeValue::String(file_name(first)));
    unit.set(gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
    unit.set(gimli::DW_AT_ranges, AttributeValue::RangeListRef(ranges));

    let mut sections = Sections::new(Section(EndianVec::new(LittleEndian), Vec::new()));
    dwarf.write(&mut sections)?;
    add_sections(product, subprograms, &sections)
}

fn add_sections(
    product: &mut ObjectProduct,
    subprograms: &[Subprogram],
    sections: &Sections<Section>,
) -> Result<(), Box<dyn Error>> {
    let (mut added, format) = (FxHashMap::default(), product.object.format());
    sections.for_each(|id, Section(bytes, _)| {
        if !bytes.slice().is_empty() {
            let (segment, name) = match format {
                BinaryFormat::MachO => ("__DWARF", id.name().replace('.', "__")),
                _ => ("", id.name().into()),
            };
            let section = product.object.add_section(segment.into(), name.into(), SectionKind::Debug);
            product.object.append_section_data(section, bytes.slice(), 1);
            added.insert(id, section);
        }
        Ok::<_, Box<dyn Error>>(())
    })?;
    sections.for_each(|id, Section(_, relocations)| {
        for &Relocation { offset, size, target, addend, .. } in relocations {
            let (symbol, kind) = match (target, format) {
                (RelocationTarget::Symbol(index), _) => {
                    (product.function_symbol(subprograms[index].id), RelocationKind::Absolute)
                }
                // Apple's linker leaves these sections in the object file, so their offsets are final.
                (RelocationTarget::Section(_), BinaryFormat::MachO) => {
                    let bytes = product.object.section_mut(added[&id]).data_mut();
                    bytes[offset..][..size.into()].copy_from_slice(&addend.to_le_bytes()[..size.into()]);
                    continue;
                }
                (RelocationTarget::Section(other), BinaryFormat::Coff) => {
                    (product.object.section_symbol(added[&other]), RelocationKind::SectionOffset)
                }
                (RelocationTarget::Section(other), _) => {
                    (product.object.section_symbol(added[&other]), RelocationKind::Absolute)
                }
            };
            let flags =
                RelocationFlags::Generic { kind, encoding: RelocationEncoding::Generic, size: 8 * size };
            let relocation = object::write::Relocation { offset: offset as u64, symbol, addend, flags };
            product.object.add_relocation(added[&id], relocation)?;
        }
        Ok(())
    })
}
