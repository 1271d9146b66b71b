//! Hovers, definitions, references and symbols for the ids of SPIR-V assembly.

use std::ops::Range;

use lanescope_driver::assembly::{Assembly, Role, assembly};
use lanescope_driver::{Database, Location};

use super::context::Context;
use super::hover::{describe_function, fenced};

/// Of one statement in a hover, since a constant array may fill pages.
const MAX_CHARACTERS: usize = 400;
/// Of the names and decorations in a hover.
const MAX_ANNOTATIONS: usize = 24;

/// An open `.spvasm` file.
pub struct Document<'a> {
    db: &'a Database,
    context: &'a Context,
    assembly: &'a Assembly,
}

pub struct Symbol {
    pub name: String,
    pub role: Role,
    /// All of it, and its id.
    pub whole: Location,
    pub at: Location,
    /// A function's variables and blocks.
    pub children: Vec<Symbol>,
}

impl<'a> Document<'a> {
    pub fn of(db: &'a Database, context: &'a Context) -> Option<Document<'a>> {
        Some(Document { db, context, assembly: assembly(db, context.shader.spirv()?) })
    }

    fn locate(&self, range: &Range<u32>) -> Location {
        Location { file: self.context.file, start: range.start, end: range.end }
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

    pub fn definition(&self, offset: u32) -> Option<Location> {
        Some(self.locate(self.defining_mention(self.mention_at(offset)?.1)?))
    }

    pub fn references(&self, offset: u32, with_definition: bool) -> Vec<Location> {
        let Some(&(_, symbol)) = self.mention_at(offset) else { return Vec::new() };
        let left_out = self.defining_mention(symbol).filter(|_| !with_definition);
        let own = self
            .assembly
            .mentions
            .iter()
            .filter(|mention| mention.1 == symbol && Some(&mention.0) != left_out);
        own.map(|mention| self.locate(&mention.0)).collect()
    }

    /// An id's definition, that of its type, and its names and decorations. A function has its shader info.
    pub fn hover(&self, offset: u32) -> Option<(String, Location)> {
        let (Assembly { statements, symbols, .. }, (range, symbol)) =
            (self.assembly, self.mention_at(offset)?);
        let definition = symbols[*symbol].definition?;
        let (role, own) = (statements[definition].role, statements[definition].range.start);
        if let Some(function) = self
            .context
            .shader
            .function_at(self.db, self.context.file, own)
            .filter(|_| role == Role::Function)
        {
            return Some((describe_function(self.db, self.context, &function), self.locate(range)));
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
            let text = &self.context.file.text(self.db)[self.locate(&statements[statement].range).range()];
            let kept = text.char_indices().nth(MAX_CHARACTERS).map_or(text, |(end, _)| &text[..end]);
            format!("{kept}{}\n", if kept.len() < text.len() { " ..." } else { "" })
        };
        Some((fenced("spvasm", &shown.map(line).collect::<String>()), self.locate(range)))
    }

    /// The types, constants, variables and functions.
    pub fn symbols(&self) -> Vec<Symbol> {
        let (mut symbols, mut is_in_function) = (Vec::<Symbol>::new(), false);
        for (index, statement) in self.assembly.statements.iter().enumerate() {
            let (role, whole) = (statement.role, self.locate(&statement.range));
            let result = self
                .mentions_in(index)
                .first()
                .filter(|mention| mention.0.start == whole.start && role != Role::Other);
            let symbol = result.map(|(range, symbol)| {
                let name = format!("%{}", self.assembly.symbols[*symbol].name);
                Symbol { name, role, whole, at: self.locate(range), children: Vec::new() }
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
