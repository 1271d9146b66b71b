//! A run of encoded instructions, each with the place that made it.

use lanescope_ir::Loc;
use lanescope_source::{Code, Diagnostic, Span};
use rspirv::spirv::Op as Spv;
use smallvec::SmallVec;

use crate::words::MAX_INSTRUCTION_WORDS;

pub(super) type Operands = SmallVec<[u32; 8]>;

#[derive(Default)]
pub(super) struct Section {
    words: Vec<u32>,
    locs: Vec<Loc>,
    /// The first instruction that was too long to encode.
    too_long: Option<Span>,
}

impl Section {
    /// Empty, with room for about so many instructions.
    pub(super) fn with_capacity(instructions: usize) -> Section {
        Section {
            words: Vec::with_capacity(5 * instructions),
            locs: Vec::with_capacity(instructions),
            too_long: None,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.locs.len()
    }

    /// Adds an instruction that no one place in the source made.
    pub(super) fn declare(&mut self, op: Spv, parts: &[&[u32]]) {
        self.push(op as u32, Loc::default(), parts);
    }

    #[inline]
    pub(super) fn push(&mut self, opcode: u32, loc: Loc, parts: &[&[u32]]) {
        let length = 1 + parts.iter().map(|part| part.len()).sum::<usize>();
        if length > MAX_INSTRUCTION_WORDS {
            self.too_long.get_or_insert(loc.span);
            return;
        }
        self.words.push((length as u32) << 16 | opcode);
        parts.iter().for_each(|part| self.words.extend_from_slice(part));
        self.locs.push(loc);
    }

    pub(super) fn append(&mut self, other: Section) {
        self.words.extend(other.words);
        self.locs.extend(other.locs);
        self.too_long = self.too_long.or(other.too_long);
    }

    /// Appends the instructions of one block, each after what `mark` adds for its place.
    pub(super) fn append_marked(&mut self, block: Section, mut mark: impl FnMut(&mut Section, Loc)) {
        let (mut rest, mut follows_merge) = (&block.words[..], false);
        for &loc in &block.locs {
            let (words, opcode);
            (words, rest) = rest.split_at((rest[0] >> 16) as usize);
            opcode = words[0] & 0xffff;
            // Nothing may part a merge instruction from its branch.
            if !follows_merge {
                mark(self, loc);
            }
            follows_merge = opcode == Spv::SelectionMerge as u32 || opcode == Spv::LoopMerge as u32;
            self.push(opcode, loc, &[&words[1..]]);
        }
        self.too_long = self.too_long.or(block.too_long);
    }

    pub(super) fn finish(&self) -> Result<(&[u32], &[Loc]), Diagnostic> {
        let Some(span) = self.too_long else { return Ok((&self.words, &self.locs)) };
        Err(Diagnostic::error(
            Code::Limit,
            span,
            format!("an instruction passes SPIR-V's limit of {MAX_INSTRUCTION_WORDS} words"),
        )
        .with_note("a constant array takes a word for each element"))
    }
}

/// A text in parts that each fit in one instruction. A NUL would end its string, so it becomes a space.
pub(super) fn literals(mut text: &str) -> impl Iterator<Item = String> {
    const MAX_BYTES: usize = 4 * (MAX_INSTRUCTION_WORDS - 8);
    std::iter::from_fn(move || {
        let part;
        (part, text) = text.split_at(text.floor_char_boundary(MAX_BYTES));
        (!part.is_empty()).then(|| part.replace('\0', " "))
    })
}
