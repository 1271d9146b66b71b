//! A part of a module that can be compared and translated alone: its declarations, or one function.
//!
//! Its instructions fit the grammar, so their fixed operands are there. Its ids are renumbered in the
//! order of their definitions: the module's from 0, a function's own from [`FIRST_LOCAL`]. Every number
//! whose width a type decides has two words. Nothing in it depends on the bodies of other functions.

use lanescope_ir::{Decorations, Name};
use lanescope_source::{Anchor, Code, Diagnostic, Span};
use rspirv::spirv::Op as Spv;
use rustc_hash::FxHashMap;

use super::debug::FunctionDebug;
use crate::grammar::{self, Row};
use crate::words::Id;

pub(super) const FIRST_LOCAL: Id = 1 << 31;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Piece {
    /// Its spans count its instructions.
    pub(super) anchor: Anchor,
    pub(super) words: Vec<u32>,
    /// Where each instruction starts.
    pub(super) starts: Vec<u32>,
    pub(super) local_count: u32,
    /// The module's ids that each instruction mentions, by its index.
    pub(super) global_uses: Vec<(u32, Id)>,
    /// Of the ids that it defines, and of their members.
    pub(super) notes: FxHashMap<(Id, Option<u32>), Notes>,
    pub(super) debug: FunctionDebug,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Notes {
    pub name: Option<Name>,
    pub decorations: Decorations,
    /// The variable that counts for a buffer.
    pub counter: Option<Id>,
    /// The constant that is an array's stride or a member's offset, in a descriptor heap.
    pub distance: Option<Id>,
}

#[derive(Clone, Copy)]
pub(super) struct Instruction<'p> {
    pub op: Spv,
    pub row: Row,
    pub ty: Option<Id>,
    pub result: Option<Id>,
    /// What follows those.
    pub operands: &'p [u32],
    pub index: u32,
}

impl Piece {
    pub(super) fn instruction(&self, index: u32) -> Instruction<'_> {
        let end = self.starts.get(index as usize + 1).map_or(self.words.len(), |&next| next as usize);
        let words = &self.words[self.starts[index as usize] as usize..end];
        let row = grammar::row(words[0]).expect("a piece has only known instructions");
        let position = grammar::result_position(row);
        let (ty, result) = ((position == Some(2)).then(|| words[1]), position.map(|at| words[at]));
        Instruction { op: row.opcode, row, ty, result, operands: &words[1 + position.unwrap_or(0)..], index }
    }

    pub(super) fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        (0..self.starts.len() as u32).map(|index| self.instruction(index))
    }

    /// The module's ids among the operands of one instruction.
    pub(super) fn uses_of(&self, index: u32) -> impl Iterator<Item = Id> {
        let from_there = &self.global_uses[self.global_uses.partition_point(|used| used.0 < index)..];
        from_there.iter().take_while(move |used| used.0 == index).map(|used| used.1)
    }

    pub(super) fn span(&self, index: u32) -> Span {
        Span { anchor: self.anchor, start: index, end: index + 1 }
    }

    pub(super) fn error(&self, index: u32, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(Code::SpirvInput, self.span(index), message)
    }

    pub(super) fn name(&self, id: Id, member: Option<u32>) -> Option<&Name> {
        self.notes.get(&(id, member))?.name.as_ref()
    }

    pub(super) fn decorations(&self, id: Id, member: Option<u32>) -> &Decorations {
        static NONE: Decorations = Decorations::NONE;
        self.notes.get(&(id, member)).map_or(&NONE, |notes| &notes.decorations)
    }
}

impl Instruction<'_> {
    /// The operation of an `OpSpecConstantOp`, as an instruction of its own.
    pub(super) fn unwrapped(self) -> Self {
        match self.operands.first().and_then(|&opcode| Spv::from_u32(opcode)) {
            Some(op) if self.op == Spv::SpecConstantOp => {
                Instruction { operands: &self.operands[1..], ..self.renamed(op) }
            }
            _ => self,
        }
    }

    pub(super) fn renamed(self, op: Spv) -> Self {
        Instruction { op, row: grammar::row(op as u32).unwrap_or(self.row), ..self }
    }

    /// Names it, and the capability that it comes with.
    pub(super) fn unsupported(self) -> String {
        let capability = self.row.capabilities.first().map(|it| format!(", of the capability `{it:?}`,"));
        format!("`Op{}`{} is not supported", self.row.opname, capability.unwrap_or_default())
    }
}
