//! Hovers, definitions, references and symbols for the ids of SPIR-V assembly.

use std::ops::Range;

use lanescope_language::editor::{Description, Entity, Kind, Occurrence, Outline};
use lanescope_source::{Db, File, Location};
use lanescope_spirv::{Assembly, Role};

use super::queries::{assembly, function_at};

/// How much of one statement a hover shows, since a constant array may fill pages.
const MAX_CHARACTERS: usize = 400;
/// How many names and decorations a hover shows.
const MAX_ANNOTATIONS: usize = 24;

/// A `.spvasm` file.
pub(super) struct Document<'a> {
    db: &'a dyn Db,
    file: File,
    assembly: &'a Assembly,
}

fn kind_of(role: Role) -> Kind {
    match role {
        Role::Function => Kind::Function,
        Role::Type => Kind::Struct,
        Role::Constant => Kind::Constant,
        Role::Label => Kind::Label,
        _ => Kind::Variable,
    }
}

impl<'a> Document<'a> {
    pub(super) fn of(db: &'a dyn Db, file: File) -> Document<'a> {
        Document { db, file, assembly: assembly(db, file) }
    }

    fn locate(&self, range: &Range<u32>) -> Location {
        Location { file: self.file, start: range.start, end: range.end }
    }

    /// The mention at a byte or just before it, with its symbol.
    fn mention_at(&self, offset: u32) -> Option<&(Range<u32>, usize)> {
        let mentions = &self.assembly.mentions;
        mentions[..mentions.partition_point(|mention| mention.0.start <= offset)]
            .last()
            .filter(|mention| offset <= mention.0.end)
    }

    /// Those of a statement, with its result first.
    fn mentions_in(&self, statement: usize) -> &[(Range<u32>, usize)] {
        let (mentions, range) = (&self.assembly.mentions, &self.assembly.statements[statement].range);
        let [first, end] = [range.start, range.end]
            .map(|offset| mentions.partition_point(|mention| mention.0.start < offset));
        &mentions[first..end]
    }

    fn defining_mention(&self, symbol: usize) -> Option<&Range<u32>> {
        Some(&self.mentions_in(self.assembly.symbols[symbol].definition?).first()?.0)
    }

    pub(super) fn entity_at(&self, offset: u32) -> Option<(Location, Entity)> {
        let &(ref mention, index) = self.mention_at(offset)?;
        let symbol = &self.assembly.symbols[index];
        let role =
            symbol.definition.map_or(Role::Other, |statement| self.assembly.statements[statement].role);
        let declarations = Vec::from_iter(self.defining_mention(index).map(|range| self.locate(range)));
        Some((self.locate(mention), Entity { name: symbol.name.clone(), kind: kind_of(role), declarations }))
    }

    pub(super) fn occurrences(&self, entity: &Entity) -> Vec<Occurrence> {
        let Assembly { mentions, symbols, .. } = self.assembly;
        let occurrence = |(range, _): &(Range<u32>, usize)| {
            let at = self.locate(range);
            Occurrence {
                at,
                is_declaration: entity.declarations.contains(&at),
                is_write: false,
                is_pasted: false,
            }
        };
        mentions.iter().filter(|(_, symbol)| symbols[*symbol].name == entity.name).map(occurrence).collect()
    }

    /// An id's definition, that of its type, and its names and decorations. A function has its name in the IR.
    pub(super) fn describe(&self, offset: u32) -> Option<(Location, Description)> {
        let (Assembly { statements, symbols, .. }, (range, symbol)) =
            (self.assembly, self.mention_at(offset)?);
        let definition = symbols[*symbol].definition?;
        let (role, own) = (statements[definition].role, statements[definition].range.start);
        let with_code = |code| Some((self.locate(range), Description { code, ..Description::default() }));
        if role == Role::Function
            && let Some(function) = function_at(self.db, self.file, own)
        {
            return with_code(function.signature);
        }
        let first_operand =
            self.mentions_in(definition).get(1).and_then(|mention| symbols[mention.1].definition);
        let ty = first_operand.filter(|&ty| statements[ty].role == Role::Type && role != Role::Type);
        let is_about_it = |&statement: &usize| {
            statements[statement].role == Role::Annotation
                && self.mentions_in(statement).first().is_some_and(|target| target.1 == *symbol)
        };
        let shown = [definition]
            .into_iter()
            .chain(ty)
            .chain((0..statements.len()).filter(is_about_it).take(MAX_ANNOTATIONS));
        let line = |statement: usize| {
            let text = &self.file.text(self.db)[self.locate(&statements[statement].range).range()];
            let kept = text.char_indices().nth(MAX_CHARACTERS).map_or(text, |(end, _)| &text[..end]);
            format!("{kept}{}\n", if kept.len() < text.len() { " ..." } else { "" })
        };
        with_code(shown.map(line).collect())
    }

    /// The types, constants, variables and functions. A function holds its variables and blocks.
    pub(super) fn outline(&self) -> Vec<Outline> {
        let (mut symbols, mut is_in_function) = (Vec::<Outline>::new(), false);
        for (index, statement) in self.assembly.statements.iter().enumerate() {
            let (role, whole) = (statement.role, self.locate(&statement.range));
            let result = self
                .mentions_in(index)
                .first()
                .filter(|mention| mention.0.start == whole.start && role != Role::Other);
            let symbol = result.map(|(range, symbol)| {
                let name = format!("%{}", self.assembly.symbols[*symbol].name).into();
                Outline {
                    name,
                    kind: kind_of(role),
                    detail: None,
                    whole,
                    at: self.locate(range),
                    children: Vec::new(),
                }
            });
            is_in_function &= role != Role::Function;
            let opens_function = role == Role::Function && symbol.is_some();
            match symbols.last_mut().filter(|_| is_in_function) {
                Some(function) => {
                    function.whole.end = whole.end;
                    function.children.extend(symbol);
                }
                None => symbols.extend(symbol),
            }
            is_in_function = opens_function || (is_in_function && role != Role::FunctionEnd);
        }
        symbols
    }
}
