//! Assembles SPIRV-Tools' syntax, and keeps what an editor wants to know of the text.
//!
//! A statement with an error becomes one word that is no instruction, and assembly goes on, so that
//! the other functions can still be read.

mod number;
mod tokens;

use std::ops::Range;

use lanescope_ir::{Name, Scalar};
use lanescope_source::{Anchor, Code, Diagnostic, Span};
use rspirv::grammar::OperandKind as Kind;
use rspirv::spirv::{MAGIC_NUMBER, Op as Spv};
use rustc_hash::FxHashMap;

use crate::grammar::{self, Context, Pattern, enumerants};
use crate::words::{HEADER_WORDS, Id, MAX_INSTRUCTION_WORDS, encode_string};
use tokens::Token;

/// Stands for a statement with an error.
const BROKEN: u32 = 1 << 16 | 0xffff;
/// Text that is not assembly at all has an error in every statement.
const MAX_ERRORS: usize = 100;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Assembly {
    /// A module of version 1.0, with ids in the order of their first mention.
    pub words: Vec<u32>,
    /// One for each instruction.
    pub statements: Vec<Statement>,
    /// By id, less one.
    pub symbols: Vec<Symbol>,
    /// Each id in the text, in order, with its index in `symbols`.
    pub mentions: Vec<(Range<u32>, usize)>,
    /// In the order of the text. Their spans count bytes.
    pub errors: Vec<Diagnostic>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Statement {
    pub range: Range<u32>,
    pub role: Role,
}

/// What a statement is, as far as an outline of the file cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Type,
    Constant,
    Variable,
    Function,
    FunctionEnd,
    Label,
    /// A name or a decoration, for its first operand.
    Annotation,
    Other,
}

impl Role {
    fn of(op: Spv) -> Role {
        match op {
            Spv::Variable => Role::Variable,
            Spv::Function => Role::Function,
            Spv::FunctionEnd => Role::FunctionEnd,
            Spv::Label => Role::Label,
            _ if op.is_annotation() || matches!(op, Spv::Name | Spv::MemberName) => Role::Annotation,
            _ if op.is_type() => Role::Type,
            _ if op.is_constant() => Role::Constant,
            _ => Role::Other,
        }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Without its `%`.
    pub name: Name,
    /// The index of the statement that it is the result of.
    pub definition: Option<usize>,
}

pub fn assemble(text: &str) -> Assembly {
    let mut assembler = Assembler::default();
    assembler.assembly.words.extend([MAGIC_NUMBER, 1 << 16, 0, 0, 0]);
    for statement in tokens::statements(&tokens::tokens(text)) {
        assembler.statement(statement);
    }
    let mut assembly = assembler.assembly;
    assembly.words[HEADER_WORDS - 2] = assembly.symbols.len() as u32 + 1;
    let undefined =
        assembly.mentions.iter().filter(|mention| assembly.symbols[mention.1].definition.is_none());
    let report = |(range, symbol): &(Range<u32>, usize)| {
        error(range.clone(), format!("`%{}` is not defined", assembly.symbols[*symbol].name))
    };
    assembly.errors.extend(undefined.take(MAX_ERRORS).map(report));
    assembly.errors.sort_by_key(|error| error.at.start);
    assembly
}

fn error(range: Range<u32>, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(
        Code::Syntax,
        Span { anchor: Anchor::FILE, start: range.start, end: range.end },
        message,
    )
}

#[derive(Default)]
struct Assembler<'t> {
    assembly: Assembly,
    context: Context,
    symbols: FxHashMap<&'t str, usize>,
    /// The instruction so far.
    words: Vec<u32>,
}

impl<'t> Assembler<'t> {
    fn statement(&mut self, tokens: &[Token<'t>]) {
        for &token in tokens {
            self.mention(token);
        }
        let (result, rest) = match tokens {
            [result, equals, rest @ ..] if equals.text == "=" => (Some(*result), rest),
            _ => (None, tokens),
        };
        let row =
            rest.first().filter(|name| name.is_opcode()).and_then(|name| grammar::row_named(&name.text[2..]));
        let range = tokens[0].start..tokens[tokens.len() - 1].range().end;
        let outcome = result.map_or(Ok(()), |result| self.define(result)).and_then(|()| match (row, rest) {
            (Some(row), _) => self.instruction(row, result, rest),
            (None, [name, ..]) => {
                Err(error(name.range(), format!("`{}` is not an instruction", excerpt(name.text))))
            }
            (None, []) => Err(error(range.clone(), "an instruction has to follow `=`")),
        });
        match outcome {
            Ok(()) => self.assembly.words.extend(&self.words),
            Err(fault) => {
                self.assembly.words.push(BROKEN);
                self.assembly.errors.extend((self.assembly.errors.len() < MAX_ERRORS).then_some(fault));
            }
        }
        self.assembly
            .statements
            .push(Statement { range, role: row.map_or(Role::Other, |row| Role::of(row.opcode)) });
    }

    fn mention(&mut self, token: Token<'t>) {
        let is_name =
            |name: &&str| !name.is_empty() && name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
        let Some(name) = token.text.strip_prefix('%').filter(is_name) else { return };
        let symbols = &mut self.assembly.symbols;
        let symbol = *self.symbols.entry(token.text).or_insert_with(|| {
            symbols.push(Symbol { name: name.into(), definition: None });
            symbols.len() - 1
        });
        self.assembly.mentions.push((token.range(), symbol));
    }

    fn id(&self, token: Token<'t>) -> Option<Id> {
        self.symbols.get(token.text).map(|&symbol| symbol as Id + 1)
    }

    fn define(&mut self, result: Token<'t>) -> Result<(), Diagnostic> {
        let &symbol = self.symbols.get(result.text).ok_or_else(|| misplaced(Kind::IdResult, result))?;
        let Assembly { symbols, statements, .. } = &mut self.assembly;
        let here = statements.len();
        let Some(first) = statements.get(*symbols[symbol].definition.get_or_insert(here)) else {
            return Ok(());
        };
        let first = error(first.range.clone(), "").at;
        Err(error(result.range(), format!("`{}` is defined twice", result.text))
            .with_label(first, "it is first defined here"))
    }

    /// `tokens` start with the opcode.
    fn instruction(
        &mut self,
        row: grammar::Row,
        result: Option<Token<'t>>,
        tokens: &[Token<'t>],
    ) -> Result<(), Diagnostic> {
        let (name, position) = (tokens[0], grammar::result_position(row));
        if position.is_some() != result.is_some() {
            let rule = if result.is_some() { "has no result" } else { "needs `%name =` before it" };
            return Err(error(name.range(), format!("`{}` {rule}", name.text)));
        }
        let (before, after) = tokens.split_at(position.unwrap_or(1).min(tokens.len()));
        let result = result.filter(|_| Some(before.len()) == position);
        let mut pattern = Pattern::of(row);
        self.words.clear();
        self.words.push(grammar::number(row));
        for &token in before[1..].iter().chain(&result).chain(after) {
            let extra = || error(token.range(), format!("`{}` has no more operands", name.text));
            let kind = pattern.next().ok_or_else(extra)?;
            self.operand(kind, token).ok_or_else(|| misplaced(kind, token))?;
            pattern.follow(kind, &self.words, &self.context).map_err(|rule| error(token.range(), rule))?;
        }
        if let Some(kind) = pattern.missing() {
            return Err(error(name.range(), format!("`{}` lacks an operand: {}", name.text, describe(kind))));
        }
        if self.words.len() > MAX_INSTRUCTION_WORDS {
            return Err(error(
                name.range(),
                format!("this passes SPIR-V's limit of {MAX_INSTRUCTION_WORDS} words"),
            ));
        }
        self.words[0] |= (self.words.len() as u32) << 16;
        self.context.note(row, &self.words);
        Ok(())
    }

    fn operand(&mut self, kind: Kind, token: Token<'t>) -> Option<()> {
        let integer = |text| number::parse(Scalar::I32, text).map(|bits| bits as u32);
        let word = match kind {
            _ if token.text.starts_with('!') => integer(&token.text[1..])?,
            _ if grammar::is_id(kind) => self.id(token)?,
            Kind::LiteralString => return token.string().map(|text| self.words.extend(encode_string(&text))),
            Kind::LiteralContextDependentNumber => {
                let scalar = self.context.number_type(&self.words)?;
                let bits = number::parse(scalar, token.text)?;
                self.words.extend((scalar.bits > 32).then_some(bits as u32));
                (if scalar.bits > 32 { bits >> 32 } else { bits }) as u32
            }
            Kind::LiteralInteger => integer(token.text)?,
            Kind::LiteralFloat => number::parse(Scalar::F32, token.text)? as u32,
            Kind::LiteralExtInstInteger => {
                let mut rows = self.context.set_table(&self.words).into_iter().flat_map(|table| table.iter());
                rows.find(|row| row.opname == token.text)
                    .map(|row| row.opcode.into())
                    .or_else(|| integer(token.text))?
            }
            Kind::LiteralSpecConstantOpInteger => grammar::row_named(token.text)?.opcode as u32,
            // The grammar has no names for these, and nothing reads them.
            Kind::Debuginfo(_) | Kind::OpenclDebuginfo100(_) => 0,
            Kind::NonsemanticShaderDebuginfo100(_) | Kind::NonsemanticClspvreflection(_) => self.id(token)?,
            _ => enumerants::parse(kind, token.text)?,
        };
        self.words.push(word);
        Some(())
    }
}

fn misplaced(kind: Kind, token: Token<'_>) -> Diagnostic {
    error(token.range(), format!("expected {}, not `{}`", describe(kind), excerpt(token.text)))
}

/// The start of a token, which may be a string that runs to the end of the file.
fn excerpt(text: &str) -> String {
    text.chars().take_while(|c| !c.is_control()).take(60).collect()
}

fn describe(kind: Kind) -> String {
    match kind {
        Kind::IdResultType => "the id of a type".into(),
        _ if grammar::is_id(kind) => "an id".into(),
        Kind::LiteralString => "a string".into(),
        Kind::LiteralInteger | Kind::LiteralFloat => "a number".into(),
        Kind::LiteralContextDependentNumber => "a number that fits its type".into(),
        Kind::LiteralExtInstInteger => "an instruction of that set".into(),
        Kind::LiteralSpecConstantOpInteger => "an opcode without its `Op`".into(),
        _ => format!("a name for the {kind:?}"),
    }
}
