//! Spells the operands of instructions.

use std::borrow::Cow;

use lanescope_ir::Scalar;
use rspirv::grammar::OperandKind as Kind;
use rspirv::spirv::Op as Spv;

use crate::grammar::{self, Context, enumerants};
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

pub(super) fn module(module: &[u32]) -> impl Iterator<Item = Instruction> {
    let mut context = Context::default();
    words::instructions(module).map(move |words| instruction(&mut context, words))
}

/// The words that do not fit the grammar are shown as they are.
fn instruction(context: &mut Context, words: &[u32]) -> Instruction {
    let opcode = words[0] & 0xffff;
    let Some(row) = grammar::row(opcode) else {
        let tokens = words[1..].iter().map(|word| Token::Word(word.to_string())).collect();
        let name = format!("Unknown({opcode}, {})", words.len()).into();
        return Instruction { op: None, name, result: None, tokens };
    };
    let (mut result, mut tokens, mut end) = (None, Vec::new(), 1);
    _ = context.operands(row, words, |kind, range| {
        end = range.end;
        match kind {
            Kind::IdResult => result = Some(words[range.start]),
            _ => tokens.push(token(context, kind, words, &words[range])),
        }
    });
    tokens.extend(words[end..].iter().map(|word| Token::Word(format!("!{word}"))));
    context.note(row, words);
    Instruction { op: Some(row.opcode), name: row.opname.into(), result, tokens }
}

fn token(context: &Context, kind: Kind, instruction: &[u32], operand: &[u32]) -> Token {
    let name = match kind {
        _ if grammar::is_id(kind) => return Token::Id(operand[0]),
        Kind::LiteralString => return Token::String(words::decode_string(operand).0),
        Kind::LiteralContextDependentNumber => {
            context.number_type(instruction).map(|scalar| number(scalar, words::decode_number(operand)))
        }
        Kind::LiteralFloat => Some(float(Scalar::F32, operand[0].into())),
        Kind::LiteralExtInstInteger => context.extended_row(instruction).map(|row| row.opname.into()),
        Kind::LiteralSpecConstantOpInteger => grammar::row(operand[0]).map(|row| row.opname.into()),
        _ => enumerants::name(kind, operand[0]),
    };
    Token::Word(name.unwrap_or_else(|| operand[0].to_string()))
}

fn number(scalar: Scalar, bits: u64) -> String {
    match scalar {
        Scalar::F16 | Scalar::F32 | Scalar::F64 => float(scalar, bits),
        _ if scalar.is_fractional() && scalar.decode_float(bits).is_finite() => {
            float(Scalar::F64, scalar.decode_float(bits).to_bits())
        }
        _ if scalar.is_fractional() => format!("!{bits}"),
        _ if scalar.is_signed() => scalar.sign_extend(bits).to_string(),
        _ => bits.to_string(),
    }
}

/// In decimal, but for infinities, NaNs and subnormals, which the assembler takes only in hexadecimal.
fn float(scalar: Scalar, bits: u64) -> String {
    let (fraction_bits, bias) = words::float_format(scalar);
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
