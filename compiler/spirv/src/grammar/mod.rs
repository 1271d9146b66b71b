//! Which operands an instruction has, for the reader, the assembler and the disassembler alike.
//!
//! Earlier operands decide later ones: an enumerant brings its parameters, a type the width of a
//! number. So a [`Pattern`] is asked for one operand at a time.

pub(crate) mod enumerants;
pub(crate) mod newer;

use std::ops::Range;
use std::sync::LazyLock;

use lanescope_ir::Scalar;
use rspirv::grammar::{
    ExtInstOp, ExtendedInstruction, INSTRUCTION_TABLE, Instruction, InstructionTable, LogicalOperand,
    OperandKind as Kind, OperandQuantifier as Quantifier, ext_inst_table,
};
use rspirv::spirv::Op as Spv;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::words::{Id, decode_string};

pub(crate) type Row = &'static Instruction<'static>;

/// rspirv's own search goes through every row.
pub(crate) fn row(opcode: u32) -> Option<Row> {
    static BY_OPCODE: LazyLock<FxHashMap<u32, Row>> =
        LazyLock::new(|| rows().map(|row| (number(row), row)).collect());
    BY_OPCODE.get(&opcode).copied()
}

fn rows() -> impl Iterator<Item = Row> {
    INSTRUCTION_TABLE.iter().chain(newer::INSTRUCTIONS.iter().map(|(_, row)| row))
}

/// The opcode of a row, which may be a [`newer`] one.
pub(crate) fn number(row: Row) -> u32 {
    let newer = newer::INSTRUCTIONS.iter().find(|(_, other)| std::ptr::eq(row, other));
    newer.map_or(row.opcode as u32, |(number, _)| *number)
}

/// By what follows `Op`. An instruction that became standard still answers to its vendor's suffix.
pub(crate) fn row_named(name: &str) -> Option<Row> {
    static BY_NAME: LazyLock<FxHashMap<&str, Row>> =
        LazyLock::new(|| rows().map(|row| (row.opname, row)).collect());
    let renamed = || {
        let stem = ["KHR", "EXT", "NV", "GOOGLE"].iter().find_map(|vendor| name.strip_suffix(vendor))?;
        ["", "KHR", "EXT"].iter().find_map(|vendor| BY_NAME.get(format!("{stem}{vendor}").as_str()))
    };
    BY_NAME.get(name).or_else(renamed).copied()
}

/// Where an instruction has its result's id, counting its first word.
pub(crate) fn result_position(row: Row) -> Option<usize> {
    row.operands.iter().take(2).position(|operand| operand.kind == Kind::IdResult).map(|index| index + 1)
}

pub(crate) fn is_id(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::IdResultType | Kind::IdResult | Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics
    )
}

/// What the instructions so far mean for the operands of later ones.
#[derive(Default)]
pub(crate) struct Context {
    /// The numeric scalar types, and the values that have one.
    scalars: FxHashMap<Id, Scalar>,
    /// The extended instruction sets.
    sets: FxHashMap<Id, String>,
}

impl Context {
    /// Takes in a whole instruction.
    pub(crate) fn note(&mut self, row: Row, words: &[u32]) {
        let width = |bits: u32| bits.clamp(1, 64) as u8;
        let (id, scalar) = match (row.opcode, &words[1..]) {
            (Spv::TypeInt, &[id, bits, 0]) => (id, Scalar::int(width(bits))),
            (Spv::TypeInt, &[id, bits, _]) => (id, Scalar::signed(width(bits))),
            (Spv::TypeFloat, &[id, _, encoding])
                if let Some(format) = crate::opcodes::minifloat(encoding) =>
            {
                (id, Scalar::minifloat(format))
            }
            (Spv::TypeFloat, &[id, bits, ..]) => (id, Scalar::float(width(bits))),
            (Spv::ExtInstImport, &[id, ref name @ ..]) => {
                return self.sets.extend([(id, decode_string(name).0)]);
            }
            (_, &[ty, id, ..]) if result_position(row) == Some(2) => match self.scalars.get(&ty) {
                Some(&scalar) if !scalar.is_float() => (id, scalar),
                _ => return,
            },
            _ => return,
        };
        self.scalars.insert(id, scalar);
    }

    /// The type of the numbers of an instruction that starts with `words`: that of a constant, or of
    /// a selector.
    pub(crate) fn number_type(&self, words: &[u32]) -> Option<Scalar> {
        self.scalars.get(words.get(1)?).copied()
    }

    /// The name of the set of an `OpExtInst` that starts with `words`.
    pub(crate) fn set(&self, words: &[u32]) -> Option<&str> {
        self.sets.get(words.get(3)?).map(String::as_str)
    }

    pub(crate) fn set_table(&self, words: &[u32]) -> Option<&'static InstructionTable<ExtInstOp>> {
        ext_inst_table(self.set(words)?)
    }

    pub(crate) fn extended_row(&self, words: &[u32]) -> Option<&'static ExtendedInstruction<'static>> {
        self.set_table(words)?.lookup_opcode(*words.get(4)?)
    }

    /// Shows `visit` each operand of a whole instruction, with its place among the words.
    pub(crate) fn operands(
        &self,
        row: Row,
        words: &[u32],
        mut visit: impl FnMut(Kind, Range<usize>),
    ) -> Result<(), String> {
        let (mut pattern, mut at) = (Pattern::of(row), 1);
        while at < words.len() {
            let kind = pattern.next().ok_or("it has too many operands")?;
            let length = match kind {
                Kind::LiteralString => {
                    let last = words[at..].iter().position(|word| word.to_le_bytes().contains(&0));
                    1 + last.ok_or("a string has no end")?
                }
                Kind::LiteralContextDependentNumber => usize::from(
                    self.number_type(words).ok_or("a number has no numeric type")?.bits.div_ceil(32),
                ),
                _ => 1,
            };
            pattern.follow(kind, words.get(..at + length).ok_or(TOO_FEW)?, self)?;
            visit(kind, at..at + length);
            at += length;
        }
        pattern.missing().map_or(Ok(()), |_| Err(TOO_FEW.into()))
    }
}

const TOO_FEW: &str = "it has too few operands";

/// The operands that may still come, the next one last.
pub(crate) struct Pattern(SmallVec<[(Kind, Quantifier); 16]>);

impl Pattern {
    pub(crate) fn of(row: Row) -> Pattern {
        let mut pattern = Pattern(SmallVec::new());
        pattern.expect(row.operands);
        pattern
    }

    fn expect(&mut self, operands: &[LogicalOperand]) {
        self.0.extend(operands.iter().rev().map(|operand| (operand.kind, operand.quantifier)));
    }

    /// The kind of the next operand, which is never a pair.
    pub(crate) fn next(&mut self) -> Option<Kind> {
        let &(kind, quantifier) = self.0.last()?;
        if quantifier != Quantifier::ZeroOrMore {
            self.0.pop();
        }
        let (first, second) = match kind {
            Kind::PairIdRefIdRef => (Kind::IdRef, Kind::IdRef),
            Kind::PairIdRefLiteralInteger => (Kind::IdRef, Kind::LiteralInteger),
            Kind::PairLiteralIntegerIdRef => (Kind::LiteralContextDependentNumber, Kind::IdRef),
            _ => return Some(kind),
        };
        self.0.push((second, Quantifier::One));
        Some(first)
    }

    /// The next operand that has to come.
    pub(crate) fn missing(&self) -> Option<Kind> {
        self.0.iter().rfind(|operand| operand.1 == Quantifier::One).map(|operand| operand.0)
    }

    /// Expects what an operand brings with it. `words` are the instruction up to its end.
    pub(crate) fn follow(&mut self, kind: Kind, words: &[u32], context: &Context) -> Result<(), String> {
        let word = words[words.len() - 1];
        match kind {
            _ if is_id(kind) => {}
            Kind::LiteralExtInstInteger if context.set_table(words).is_some() => {
                let unknown = || format!("its set has no instruction {word}");
                self.0.clear();
                self.expect(context.extended_row(words).ok_or_else(unknown)?.operands);
            }
            Kind::LiteralSpecConstantOpInteger => {
                let inner = row(word)
                    .filter(|inner| result_position(inner) == Some(2) && !inner.opcode.is_constant());
                self.expect(
                    &inner.ok_or_else(|| format!("{word} is not the opcode of an operation"))?.operands[2..],
                );
            }
            _ => self.expect(&enumerants::parameters(kind, word)?),
        }
        Ok(())
    }
}
