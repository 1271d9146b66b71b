//! Where in its own source each instruction came from, by `OpLine` or by the debug information's `DebugLine`.

use std::collections::BTreeSet;

use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as Debug, Op as Spv};
use rustc_hash::FxHashMap;

use super::debug::DEBUG_SET;
use crate::SourceLine;
use crate::words::{Id, decode_string, instructions};

const DEBUG_SOURCE: u32 = Debug::DebugSource as u32;
const DEBUG_LINE: u32 = Debug::DebugLine as u32;
const DEBUG_NO_LINE: u32 = Debug::DebugNoLine as u32;

/// A file's name by its id, a line and a column.
type Place = (Id, u32, u32);

#[derive(Debug, Default, PartialEq, Eq)]
pub struct SourceLines {
    /// The place from each of these instructions on.
    changes: Vec<(usize, Option<Place>)>,
    strings: FxHashMap<Id, String>,
}

impl SourceLines {
    pub fn of(words: &[u32]) -> SourceLines {
        let (mut lines, mut set) = (SourceLines::default(), None);
        // The constants, and the names of the `DebugSource`s.
        let mut values = FxHashMap::<Id, u32>::default();
        for (index, instruction) in instructions(words).enumerate() {
            let Some(op) = Spv::from_u32(instruction[0] & 0xffff) else { continue };
            match (op, &instruction[1..]) {
                (Spv::String, [id, text @ ..]) => _ = lines.strings.insert(*id, decode_string(text).0),
                (Spv::ExtInstImport, [id, name @ ..]) if decode_string(name).0.starts_with(DEBUG_SET) => {
                    set = Some(*id)
                }
                (Spv::Constant, &[_, id, value]) if set.is_some() => _ = values.insert(id, value),
                (Spv::Line, &[file, line, column]) => lines.changes.push((index, Some((file, line, column)))),
                (Spv::ExtInst, &[_, id, of, ref operands @ ..]) if Some(of) == set => match *operands {
                    [DEBUG_SOURCE, file, ..] => _ = values.insert(id, file),
                    [DEBUG_LINE, source, line, _, column, _] => {
                        let value = |id| values.get(&id).copied();
                        let place = || Some((value(source)?, value(line)?, value(column)?));
                        lines.changes.push((index, place()));
                    }
                    [DEBUG_NO_LINE] => lines.changes.push((index, None)),
                    _ => {}
                },
                (Spv::NoLine, _) => lines.changes.push((index, None)),
                _ if rspirv::grammar::reflect::is_block_terminator(op) => {
                    lines.changes.push((index + 1, None))
                }
                _ => {}
            }
        }
        lines
    }

    /// The name of each file that an instruction came from, once.
    pub fn file_names(&self) -> impl Iterator<Item = &str> {
        let ids: BTreeSet<_> = self.changes.iter().filter_map(|(_, place)| Some((*place)?.0)).collect();
        ids.into_iter().filter_map(|id| self.strings.get(&id)).map(String::as_str)
    }

    /// By its index in the module. A compiler that knows no column says 0, which becomes the first.
    pub fn of_instruction(&self, instruction: usize) -> Option<SourceLine> {
        let before = &self.changes[..self.changes.partition_point(|change| change.0 <= instruction)];
        let (file, line, column) = before.last()?.1.filter(|place| place.1 > 0)?;
        Some(SourceLine { file: self.strings.get(&file)?.clone(), line, column: column.max(1) })
    }
}
