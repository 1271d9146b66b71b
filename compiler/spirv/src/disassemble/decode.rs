//! Splits instructions into operands, as the grammar describes them.

use std::borrow::Cow;
use std::sync::LazyLock;

use lanescope_ir::Scalar;
use rspirv::binary::Disassemble;
use rspirv::dr::Operand;
use rspirv::grammar::{
    self, GLSL_STD_450_INSTRUCTION_TABLE, INSTRUCTION_TABLE, LogicalOperand, OperandKind, OperandQuantifier,
};
use rspirv::spirv::{self, Op as Spv};
use rustc_hash::FxHashMap;

use crate::opcodes::GLSL_SET;
use crate::words::{self, Id};

pub(super) struct Instruction {
    /// `None` if the grammar does not have it.
    pub op: Option<Spv>,
    /// What follows `Op`.
    pub name: Cow<'static, str>,
    pub result: Option<Id>,
    /// The result's type, then the operands.
    pub tokens: Vec<Token>,
}

pub(super) enum Token {
    Id(Id),
    /// A number or an enumerant.
    Word(String),
    String(String),
}

impl Instruction {
    /// The ids that it refers to.
    pub(super) fn ids(&self) -> impl Iterator<Item = Id> {
        self.tokens.iter().filter_map(|token| if let Token::Id(id) = token { Some(*id) } else { None })
    }
}

/// The grammar's own search goes through every row.
fn grammar_of(opcode: u32) -> Option<&'static grammar::Instruction<'static>> {
    static BY_OPCODE: LazyLock<FxHashMap<u32, &grammar::Instruction<'_>>> =
        LazyLock::new(|| INSTRUCTION_TABLE.iter().map(|row| (row.opcode as u32, row)).collect());
    BY_OPCODE.get(&opcode).copied()
}

pub(super) fn module(module: &[u32]) -> Vec<Instruction> {
    let mut decoder = Decoder::default();
    words::instructions(module).map(|words| decoder.instruction(words[0] & 0xffff, &words[1..])).collect()
}

#[derive(Default)]
struct Decoder<'w> {
    /// The numeric scalar types, and the values that have one.
    scalars: FxHashMap<Id, Scalar>,
    glsl_set: Option<Id>,
    /// What is left of the current instruction.
    rest: &'w [u32],
    result: Option<Id>,
    tokens: Vec<Token>,
}

impl<'w> Decoder<'w> {
    fn instruction(&mut self, opcode: u32, operands: &'w [u32]) -> Instruction {
        let grammar = grammar_of(opcode);
        self.rest = operands;
        self.operands(grammar.map_or(&[], |grammar| grammar.operands));
        let raw = if grammar.is_some() { "!" } else { "" };
        self.tokens.extend(self.rest.iter().map(|word| Token::Word(format!("{raw}{word}"))));
        let name = match grammar {
            Some(grammar) => grammar.opname.into(),
            None => format!("Unknown({opcode}, {})", operands.len() + 1).into(),
        };
        let (op, result) = (grammar.map(|grammar| grammar.opcode), self.result.take());
        let instruction = Instruction { op, name, result, tokens: std::mem::take(&mut self.tokens) };
        self.remember(&instruction, operands);
        instruction
    }

    fn remember(&mut self, instruction: &Instruction, operands: &[u32]) {
        let Some(id) = instruction.result else { return };
        let scalar = match (instruction.op, operands, &instruction.tokens[..]) {
            (Some(Spv::TypeInt), &[_, bits, 0], _) => Some(Scalar::int(bits as u8)),
            (Some(Spv::TypeInt), &[_, bits, _], _) => Some(Scalar::signed(bits as u8)),
            (Some(Spv::TypeFloat), &[_, bits], _) => Some(Scalar::float(bits as u8)),
            (Some(Spv::ExtInstImport), _, [Token::String(set)]) if set == GLSL_SET => {
                self.glsl_set = Some(id);
                None
            }
            (_, &[ty, result, ..], _) if result == id => self.scalars.get(&ty).copied(),
            _ => None,
        };
        self.scalars.extend(scalar.map(|scalar| (id, scalar)));
    }

    fn operands(&mut self, operands: &[LogicalOperand]) {
        for operand in operands {
            while self.operand(operand.kind).is_some() && operand.quantifier == OperandQuantifier::ZeroOrMore
            {
            }
        }
    }

    fn next(&mut self) -> Option<u32> {
        self.rest.split_off_first().copied()
    }

    fn operand(&mut self, kind: OperandKind) -> Option<()> {
        use OperandKind as Kind;
        let word = *self.rest.first()?;
        let token = match kind {
            Kind::IdResult => {
                self.result = self.next();
                return Some(());
            }
            Kind::IdResultType
            | Kind::IdRef
            | Kind::IdScope
            | Kind::IdMemorySemantics
            | Kind::PairIdRefIdRef => Token::Id(self.next()?),
            Kind::LiteralString => {
                let (string, length) = words::decode_string(self.rest);
                self.rest = &self.rest[length..];
                Token::String(string)
            }
            Kind::LiteralContextDependentNumber => self.number()?,
            Kind::PairLiteralIntegerIdRef => {
                let number = self.number()?;
                self.tokens.push(number);
                Token::Id(self.next()?)
            }
            Kind::LiteralExtInstInteger => {
                let is_glsl =
                    matches!(self.tokens.last(), Some(&Token::Id(set)) if Some(set) == self.glsl_set);
                let row = GLSL_STD_450_INSTRUCTION_TABLE.lookup_opcode(self.next()?).filter(|_| is_glsl);
                self.tokens.push(Token::Word(row.map_or_else(|| word.to_string(), |row| row.opname.into())));
                while self.operand(Kind::IdRef).is_some() {}
                return Some(());
            }
            Kind::LiteralSpecConstantOpInteger => {
                let inner = grammar_of(self.next()?)?;
                self.tokens.push(Token::Word(inner.opname.into()));
                self.operands(inner.operands.get(2..)?);
                return Some(());
            }
            _ => match enumerant(kind, self.next()?) {
                Some(operand) => {
                    self.tokens.push(Token::Word(operand.disassemble()));
                    self.operands(&operand.additional_operands());
                    return Some(());
                }
                None if kind == Kind::LiteralInteger => Token::Word(word.to_string()),
                None => Token::Word(format!("!{word}")),
            },
        };
        self.tokens.push(token);
        Some(())
    }

    /// A literal with the type of the instruction's first id: a constant's type, or a selector.
    fn number(&mut self) -> Option<Token> {
        let Some(Token::Id(first)) = self.tokens.first() else { return None };
        let scalar = self.scalars.get(first).copied().unwrap_or(Scalar::I32);
        let mut bits = u64::from(self.next()?);
        if scalar.bits == 64 {
            bits |= u64::from(self.next()?) << 32;
        }
        Some(Token::Word(match scalar {
            _ if scalar.is_float() => float(scalar, bits),
            _ if scalar.is_signed() => scalar.sign_extend(bits).to_string(),
            _ => bits.to_string(),
        }))
    }
}

/// In decimal, but for infinities, NaNs and subnormals, which the assembler takes only in hexadecimal.
fn float(scalar: Scalar, bits: u64) -> String {
    let fraction_bits = match scalar.bits {
        16 => 10,
        32 => 23,
        _ => 52,
    };
    let bias = (1 << (scalar.bits - fraction_bits - 2)) - 1;
    let exponent = ((bits & scalar.mask() >> 1) >> fraction_bits) as i32;
    let (value, mut fraction) = (scalar.decode_float(bits), bits << (64 - fraction_bits));
    if value.is_finite() && (exponent != 0 || fraction == 0) {
        let text = if scalar.bits == 64 { format!("{value:?}") } else { format!("{:?}", value as f32) };
        return text.trim_end_matches(".0").into();
    }
    let mut power = exponent - bias;
    if exponent == 0 {
        power -= fraction.leading_zeros() as i32;
        fraction = fraction << fraction.leading_zeros() << 1;
    }
    let sign = if scalar.sign_extend(bits) < 0 { "-" } else { "" };
    format!("{sign}0x1{}p{power:+}", format!(".{fraction:016x}").trim_end_matches('0').trim_end_matches('.'))
}

fn enumerant(kind: OperandKind, word: u32) -> Option<Operand> {
    macro_rules! decode {
        (values: $($value:ident)*; masks: $($mask:ident)*) => {
            match kind {
                $(OperandKind::$value => spirv::$value::from_u32(word).map(Operand::$value),)*
                $(OperandKind::$mask => spirv::$mask::from_bits(word).map(Operand::$mask),)*
                _ => None,
            }
        };
    }
    decode! {
        values: AddressingModel BuiltIn Capability Decoration Dim ExecutionMode ExecutionModel FPRoundingMode
            GroupOperation ImageFormat MemoryModel PackedVectorFormat StorageClass;
        masks: FPFastMathMode FunctionControl ImageOperands LoopControl MemoryAccess SelectionControl
    }
}
