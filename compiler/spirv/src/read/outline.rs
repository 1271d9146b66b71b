//! Checks a module against the grammar, and cuts it into its declarations and its functions.
//!
//! Names and decorations go to the piece that defines their target, and debug information to the
//! function that it describes. A fault within a function spoils only that function.

use lanescope_ir::{Decoration, Name, SourceLanguage};
use lanescope_source::{Anchor, Code, Diagnostic, Span};
use rspirv::grammar::OperandKind as Kind;
use rspirv::grammar::reflect::is_block_terminator;
use rspirv::spirv::{FunctionParameterAttribute, Op as Spv};
use rustc_hash::FxHashMap;

use super::Read;
use super::debug::DebugReader;
use super::piece::{FIRST_LOCAL, Notes, Piece};
use crate::grammar::{self, Context, Row};
use crate::words::{HEADER_WORDS, Id, decode_string};

/// Spans with this anchor count the instructions of the whole module.
const WHOLE: Anchor = Anchor(Anchor::FIRST_FREE);
const DECLARATIONS: usize = 0;

#[derive(Debug, PartialEq, Eq)]
pub struct Outline {
    /// The declarations, then each function.
    pieces: Vec<Result<Piece, Diagnostic>>,
    /// For each instruction of each piece, its index in the module.
    origins: Vec<Vec<u32>>,
    /// The word that each instruction starts at.
    offsets: Vec<usize>,
}

impl Outline {
    /// `label` gives the name that an id has in assembly, for what has no `OpName`.
    pub fn of<'n>(words: &[u32], label: &dyn Fn(Id) -> Option<&'n Name>) -> Outline {
        let mut cutter = Cutter { label: &|id| label(id).cloned(), state: State::default() };
        let mut offsets = Vec::new();
        cutter.state.begin_piece();
        match cutter.state.number_ids(words, &mut offsets) {
            Ok(owners) => cutter.copy(words, &owners),
            Err(fault) => cutter.state.pieces = vec![Err(fault)],
        }
        Outline { pieces: cutter.state.pieces, origins: cutter.state.origins, offsets }
    }

    pub fn declarations(&self) -> Result<&Piece, &Diagnostic> {
        self.pieces[DECLARATIONS].as_ref()
    }

    /// In the order of the module, with those that are only declared.
    pub fn functions(&self) -> &[Result<Piece, Diagnostic>] {
        &self.pieces[DECLARATIONS + 1..]
    }

    /// The index in the module of the instruction that a span stands for.
    pub fn instruction(&self, span: Span) -> Option<usize> {
        let Some(piece) = span.anchor.0.checked_sub(WHOLE.0)?.checked_sub(1) else {
            return Some(span.start as usize);
        };
        Some(*self.origins.get(piece as usize)?.get(span.start as usize)? as usize)
    }

    /// The span of a function's `OpFunction`.
    pub fn function_span(function: usize) -> Span {
        Span { anchor: anchor_of(DECLARATIONS + 1 + function), start: 0, end: 1 }
    }

    /// The function that an instruction of the module is in, or follows.
    pub fn function_of(&self, instruction: usize) -> Option<usize> {
        let functions = self.origins.get(DECLARATIONS + 1..)?;
        functions
            .partition_point(|origins| origins.first().is_some_and(|&head| head as usize <= instruction))
            .checked_sub(1)
    }

    /// The word that an instruction starts at.
    pub fn offset(&self, instruction: usize) -> Option<usize> {
        self.offsets.get(instruction).copied()
    }
}

fn anchor_of(piece: usize) -> Anchor {
    Anchor(WHOLE.0 + 1 + piece as u32)
}

fn fault_at(index: usize, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(
        Code::SpirvInput,
        Span { anchor: WHOLE, start: index as u32, end: index as u32 + 1 },
        message,
    )
}

/// Whether an extended set only describes the program. Printing is more than that.
pub(super) fn is_debug_set(name: &str) -> bool {
    name.contains("DebugInfo") || (name.starts_with("NonSemantic.") && name != "NonSemantic.DebugPrintf")
}

#[derive(Default)]
struct State {
    pieces: Vec<Result<Piece, Diagnostic>>,
    origins: Vec<Vec<u32>>,
    /// Each id's piece and new number.
    ids: FxHashMap<Id, (usize, Id)>,
    /// The decorations that `OpGroupDecorate` hands out.
    groups: FxHashMap<Id, Notes>,
    context: Context,
}

struct Cutter<'a> {
    label: &'a dyn Fn(Id) -> Option<Name>,
    state: State,
}

impl State {
    fn begin_piece(&mut self) -> usize {
        self.pieces.push(Ok(Piece { anchor: anchor_of(self.pieces.len()), ..Piece::default() }));
        self.origins.push(Vec::new());
        self.pieces.len() - 1
    }

    fn spoil(&mut self, piece: usize, fault: Diagnostic) {
        if self.pieces[piece].is_ok() {
            self.pieces[piece] = Err(fault);
        }
    }

    /// Finds the instructions, and gives the piece of each one that is kept.
    fn number_ids(
        &mut self,
        words: &[u32],
        offsets: &mut Vec<usize>,
    ) -> Result<Vec<Option<usize>>, Diagnostic> {
        let (mut owners, mut owner, mut globals, mut at) = (Vec::new(), DECLARATIONS, 0, HEADER_WORDS);
        let mut debug_sets = Vec::new();
        while let Some(&first) = words.get(at) {
            let index = offsets.len();
            offsets.push(at);
            let Some(instruction) = words.get(at..at + (first >> 16) as usize).filter(|it| !it.is_empty())
            else {
                let rule =
                    if first >> 16 == 0 { "an instruction has no length" } else { "the module is cut short" };
                return Err(fault_at(index, rule));
            };
            at += instruction.len();
            let row = grammar::row(first & 0xffff);
            let op = row.map(|row| row.opcode);
            let is_debug = match (op, &instruction[1..]) {
                (Some(Spv::ExtInstImport), [id, name @ ..]) if is_debug_set(&decode_string(name).0) => {
                    debug_sets.insert(debug_sets.partition_point(|set| set < id), *id);
                    false
                }
                (Some(Spv::ExtInst | Spv::ExtInstWithForwardRefsKHR), [_, _, set, ..]) => {
                    debug_sets.binary_search(set).is_ok()
                }
                (Some(Spv::Name | Spv::MemberName | Spv::String | Spv::Source), _) => false,
                _ => op.is_some_and(|op| op.is_debug()) || first & 0xffff == Spv::Nop as u32,
            };
            if op == Some(Spv::Function) {
                if owner != DECLARATIONS {
                    self.spoil(owner, fault_at(index, "the function before this one has no `OpFunctionEnd`"));
                }
                owner = self.begin_piece();
            }
            owners.push((!is_debug).then_some(owner));
            let result =
                row.filter(|_| !is_debug).and_then(|row| instruction.get(grammar::result_position(row)?));
            if let Some(&id) = result {
                let home = if op == Some(Spv::Function) { DECLARATIONS } else { owner };
                let number = match &mut self.pieces[home] {
                    Ok(piece) if home != DECLARATIONS => FIRST_LOCAL + next(&mut piece.local_count),
                    _ if home != DECLARATIONS => FIRST_LOCAL,
                    _ => next(&mut globals),
                };
                if id == 0 || id >= words[HEADER_WORDS - 2] {
                    self.spoil(owner, fault_at(index, format!("the id {id} is outside the module's bound")));
                } else if self.ids.insert(id, (home, number)).is_some() {
                    self.spoil(owner, fault_at(index, format!("the id {id} is defined twice")));
                }
            }
            if op == Some(Spv::FunctionEnd) {
                owner = DECLARATIONS;
            }
        }
        if owner != DECLARATIONS {
            self.spoil(owner, fault_at(offsets.len() - 1, "the module ends within a function"));
        }
        Ok(owners)
    }

    /// `None` for a target that was left out, or whose piece is spoilt.
    fn notes(&mut self, target: Id, member: Option<u32>) -> Option<&mut Notes> {
        let &(piece, id) = self.ids.get(&target)?;
        Some(self.pieces[piece].as_mut().ok()?.notes.entry((id, member)).or_default())
    }

    fn annotate(&mut self, op: Spv, operands: &[u32]) {
        let name = |words| Some(Name::from(decode_string(words).0));
        let (target, member, notes) = match (op, operands) {
            (Spv::Name, &[target, ref text @ ..]) => {
                (target, None, Notes { name: name(text), ..Notes::default() })
            }
            (Spv::MemberName, &[target, member, ref text @ ..]) => {
                (target, Some(member), Notes { name: name(text), ..Notes::default() })
            }
            (Spv::DecorateId, &[target, kind, counter]) if kind == Decoration::CounterBuffer as u32 => {
                let counter = self.ids.get(&counter).map(|&(_, number)| number);
                (target, None, Notes { counter, ..Notes::default() })
            }
            (Spv::DecorateId, &[target, kind, id]) if kind == Decoration::ArrayStrideIdEXT as u32 => {
                (target, None, Notes { distance: self.ids.get(&id).map(|it| it.1), ..Notes::default() })
            }
            (Spv::MemberDecorateIdEXT, &[target, member, kind, id])
                if kind == Decoration::OffsetIdEXT as u32 =>
            {
                (
                    target,
                    Some(member),
                    Notes { distance: self.ids.get(&id).map(|it| it.1), ..Notes::default() },
                )
            }
            (Spv::Decorate | Spv::DecorateString, &[target, kind, ref literals @ ..]) => {
                (target, None, decoration(kind, literals))
            }
            (Spv::MemberDecorate | Spv::MemberDecorateString, &[target, member, kind, ref literals @ ..]) => {
                (target, Some(member), decoration(kind, literals))
            }
            (Spv::DecorationGroup, &[group]) => {
                let notes = self.notes(group, None).map(std::mem::take).unwrap_or_default();
                self.groups.insert(group, Notes { name: None, ..notes });
                return;
            }
            (Spv::GroupDecorate | Spv::GroupMemberDecorate, [group, targets @ ..]) => {
                let notes = self.groups.get(group).cloned().unwrap_or_default();
                for target in targets.chunks(if op == Spv::GroupDecorate { 1 } else { 2 }) {
                    self.add_notes(target[0], target.get(1).copied(), &notes);
                }
                return;
            }
            // The others with ids are hints.
            _ => return,
        };
        self.add_notes(target, member, &notes);
    }

    fn add_notes(&mut self, target: Id, member: Option<u32>, added: &Notes) {
        if let Some(notes) = self.notes(target, member) {
            notes.name = added.name.clone().or(notes.name.take());
            notes.decorations.merge(&added.decorations);
            notes.distance = added.distance.or(notes.distance);
            notes.counter = added.counter.or(notes.counter);
        }
    }

    /// Appends an instruction to a piece, in the piece's terms.
    fn append(&mut self, owner: usize, index: usize, row: Row, words: &[u32]) -> Read<()> {
        self.origins[owner].push(index as u32);
        let Ok(piece) = &mut self.pieces[owner] else { return Ok(()) };
        let (position, mut stranger) = (piece.starts.len() as u32, None);
        piece.starts.push(piece.words.len() as u32);
        piece.words.push(grammar::number(row));
        self.context.operands(row, words, |kind, range| match (kind, &words[range]) {
            (_, &[id]) if grammar::is_id(kind) => match self.ids.get(&id) {
                Some(&(DECLARATIONS, number)) => {
                    piece.global_uses.extend((kind == Kind::IdRef).then_some((position, number)));
                    piece.words.push(number);
                }
                Some(&(home, number)) if home == owner => piece.words.push(number),
                found => _ = stranger.get_or_insert((id, found.is_some())),
            },
            (Kind::LiteralContextDependentNumber, &[low]) => piece.words.extend([low, 0]),
            (_, operand) => piece.words.extend(operand),
        })?;
        match stranger {
            Some((_, true)) => Err("an operand belongs to another function".into()),
            Some((id, false)) => Err(format!("the id {id} is not defined")),
            None => Ok(()),
        }
    }
}

fn next(counter: &mut u32) -> u32 {
    std::mem::replace(counter, *counter + 1)
}

fn decoration(kind: u32, literals: &[u32]) -> Notes {
    let mut notes = Notes::default();
    match (Decoration::from_u32(kind), literals) {
        (Some(Decoration::LinkageAttributes), _) => notes.name = Some(decode_string(literals).0.into()),
        (Some(kind @ (Decoration::UserSemantic | Decoration::UserTypeGOOGLE)), _) => {
            notes.decorations.insert_text(kind, decode_string(literals).0.into());
        }
        (Some(Decoration::CounterBuffer), _) => {}
        // The writer tells these from the instructions that need them.
        (Some(Decoration::WeightTextureQCOM), _)
        | (Some(Decoration::BlockMatchTextureQCOM | Decoration::BlockMatchSamplerQCOM), _) => {}
        // A parameter has several, of which this alone changes what a call does.
        (Some(Decoration::FuncParamAttr), &[attribute])
            if attribute != FunctionParameterAttribute::ByVal as u32 => {}
        (Some(kind), [] | [_]) => notes.decorations.insert(kind, literals.first().copied()),
        _ => {}
    }
    notes
}

impl Cutter<'_> {
    fn copy(&mut self, words: &[u32], owners: &[Option<usize>]) {
        let (mut debug, mut place) = (DebugReader::default(), 0);
        for (index, (instruction, owner)) in crate::words::instructions(words).zip(owners).enumerate() {
            let op = Spv::from_u32(instruction[0] & 0xffff).unwrap_or(Spv::Nop);
            debug.note(op, &instruction[1..], place);
            let Some(owner) = *owner else { continue };
            if let Err(rule) = self.instruction(owner, index, instruction) {
                self.state.spoil(owner, fault_at(index, rule));
            }
            if owner != DECLARATIONS {
                debug.note_place(place, is_block_terminator(op));
                place = self.state.origins[owner].len() as u32;
            }
            if op == Spv::FunctionEnd {
                let State { pieces, ids, .. } = &mut self.state;
                let own = |id| ids.get(&id).filter(|(home, _)| [owner, DECLARATIONS].contains(home));
                let described = debug.finish_function(|id| Some(own(id)?.1));
                if let Ok(piece) = &mut pieces[owner] {
                    piece.debug = described;
                }
                place = 0;
            }
        }
    }

    fn instruction(&mut self, owner: usize, index: usize, words: &[u32]) -> Read<()> {
        let (state, opcode) = (&mut self.state, words[0] & 0xffff);
        let row = grammar::row(opcode).ok_or_else(|| format!("the opcode {opcode} is not supported"))?;
        let op = row.opcode;
        // Only the language is kept, and one that the grammar lacks is no fault.
        let words = match words {
            [_, language, _, ..] if op == Spv::Source && SourceLanguage::from_u32(*language).is_some() => {
                &words[..3]
            }
            _ if op == Spv::Source => return Ok(()),
            _ => words,
        };
        if op.is_annotation() || matches!(op, Spv::Name | Spv::MemberName | Spv::MemberDecorateIdEXT) {
            state.context.operands(row, words, |_, _| {})?;
            state.annotate(op, &words[1..]);
            // A group has an id, and so needs a definition.
            if op != Spv::DecorationGroup {
                return Ok(());
            }
        }
        if op == Spv::Function
            && let Err(rule) = state.append(DECLARATIONS, index, row, words)
        {
            state.spoil(DECLARATIONS, fault_at(index, rule));
        }
        state.context.note(row, words);
        state.append(owner, index, row, words)?;
        let has_name =
            owner != DECLARATIONS || matches!(op, Spv::Variable | Spv::TypeStruct | Spv::SpecConstant);
        let result = grammar::result_position(row).and_then(|at| words.get(at)).filter(|_| has_name);
        let is_word = |name: &Name| !name.starts_with(|c: char| c.is_ascii_digit());
        if let Some((&id, name)) = result.and_then(|id| Some((id, (self.label)(*id).filter(is_word)?))) {
            state.notes(id, None).map(|notes| notes.name.get_or_insert(name));
        }
        Ok(())
    }
}
