//! Parses immediates: what stands in angle brackets after an opcode, and paths.

use std::sync::Arc;

use bitflags::Flags;

use super::cursor::{Cursor, Parsed};
use super::notation::{ATOMICS, COMPONENTS, HINTS, SPACES, meaning_of, parse_spirv_opcode};
use crate::access::Access;
use crate::hint::Hints;
use crate::immediate::{AtomicOp, ImageOperands, Imm, Indices, MemoryOrder, Opaque, OpaqueOperand};
use crate::op::Op;
use crate::types::Type;
use crate::typing::Shape;

pub(super) fn bracketed(cursor: &mut Cursor<'_>, op: Op) -> Parsed<Imm> {
    let is_texture = matches!(op.shape(), Shape::Texture { .. });
    if !cursor.eat("<") {
        return Ok(if is_texture { Imm::Image(ImageOperands::empty()) } else { Imm::None });
    }
    let imm = match op {
        Op::If | Op::Loop | Op::Switch => Imm::hinting(hints(cursor)?),
        Op::LoadSystemValue => Imm::SystemValue(cursor.word("a built-in", |word| word.parse().ok())?),
        Op::Reduce | Op::InclusiveScan | Op::ExclusiveScan => {
            Imm::Reduction(cursor.word("an operator", Op::from_name)?)
        }
        Op::Atomic => {
            let atomic = cursor.word("an atomic operation", |word| {
                meaning_of(ATOMICS, word).or_else(|| Op::from_name(word).map(AtomicOp::Update))
            })?;
            cursor.expect(",")?;
            Imm::Atomic(atomic, memory(cursor)?)
        }
        Op::Barrier => {
            let mut execution = None;
            if cursor.eat("wait") {
                execution = Some(cursor.word("a scope", |word| word.parse().ok())?);
                cursor.expect(",")?;
            }
            Imm::Barrier { execution, memory: memory(cursor)? }
        }
        Op::DerefAccess => Imm::Access(access(cursor)?),
        Op::AddressIn => Imm::Space(cursor.word("an address space", |word| meaning_of(SPACES, word))?),
        Op::Opaque | Op::OpaqueExit => Imm::Opaque(Arc::new(opaque(cursor)?)),
        _ if is_texture => {
            let first: ImageOperands = flag(cursor, "an image operand")?;
            Imm::Image(first | more_flags(cursor, "an image operand")?)
        }
        _ => return cursor.expected(&format!("no immediate for `{}`", op.name())),
    };
    cursor.expect(">").map(|()| imm)
}

fn flag<F: Flags>(cursor: &mut Cursor<'_>, what: &str) -> Parsed<F> {
    cursor.word(what, |word| F::from_name(&word.to_ascii_uppercase()))
}

fn more_flags<F: Flags>(cursor: &mut Cursor<'_>, what: &str) -> Parsed<F> {
    let mut flags = F::empty();
    while cursor.eat(",") {
        flags.insert(flag(cursor, what)?);
    }
    Ok(flags)
}

fn hints(cursor: &mut Cursor<'_>) -> Parsed<Hints> {
    let mut hints = Hints::default();
    loop {
        let hint =
            cursor.word("a hint, such as `unroll`, `flatten` or `keep`", |word| meaning_of(HINTS, word))?;
        hints.insert(hint, if hint.has_count() { cursor.number()? } else { 0 });
        if !cursor.eat(",") {
            return Ok(hints);
        }
    }
}

fn memory(cursor: &mut Cursor<'_>) -> Parsed<MemoryOrder> {
    let scope = cursor.word("a scope", |word| word.parse().ok())?;
    Ok(MemoryOrder { scope, semantics: more_flags(cursor, "memory semantics")? })
}

fn access(cursor: &mut Cursor<'_>) -> Parsed<Access> {
    let mut access = Access::default();
    loop {
        match cursor.peek_word() {
            "align" if cursor.eat("align") => access.alignment = Some(cursor.number()?),
            "volatile" => access.is_volatile = cursor.eat("volatile"),
            "non_private" => access.is_non_private = cursor.eat("non_private"),
            "non_temporal" => access.is_non_temporal = cursor.eat("non_temporal"),
            "coherent" if cursor.eat("coherent") => {
                access.coherence = Some(cursor.word("a scope", |word| word.parse().ok())?);
            }
            _ => return cursor.expected("`align`, `volatile`, `non_private`, `non_temporal` or `coherent`"),
        }
        if !cursor.eat(",") {
            return Ok(access);
        }
    }
}

fn opaque(cursor: &mut Cursor<'_>) -> Parsed<Opaque> {
    let mut opaque = Opaque::new(cursor.word("a SPIR-V opcode", parse_spirv_opcode)?);
    cursor.expect("(")?;
    while !cursor.eat(")") {
        if !opaque.operands.is_empty() {
            cursor.expect(",")?;
        }
        opaque.operands.push(match cursor.peek_word() {
            word @ ("value" | "signed") if cursor.eat(word) => {
                OpaqueOperand::Value { signed: word == "signed" }
            }
            "type" if cursor.eat("type") => OpaqueOperand::TypeOfValue,
            "fn" if cursor.eat("fn") => OpaqueOperand::Function(cursor.symbol()?),
            "" => OpaqueOperand::String(cursor.string()?),
            _ => OpaqueOperand::Literal(cursor.number()?),
        });
    }
    while cursor.eat(",") {
        match cursor.peek_word() {
            "set" if cursor.eat("set") => opaque.set = Some(cursor.string()?),
            "signed" => opaque.signed_result = cursor.eat("signed"),
            "capability" if cursor.eat("capability") => opaque.capabilities.push(cursor.number()?),
            "extension" if cursor.eat("extension") => opaque.extensions.push(cursor.string()?),
            _ => opaque.traits |= flag(cursor, "a property of the instruction")?,
        }
    }
    Ok(opaque)
}

/// `.position.x`, `.3` or `.xyz`, into a first operand of type `whole`.
pub(super) fn path(cursor: &mut Cursor<'_>, whole: Option<&Type>) -> Parsed<Imm> {
    let mut ty = whole.map(|ty| ty.as_pointer().map_or(ty, |to| &to.pointee).clone());
    let mut indices = Indices::new();
    while cursor.eat(".") {
        let step: Indices =
            cursor.word("a member, components or an index", |word| match (word.parse(), &ty) {
                (Ok(index), _) => Some(Indices::from_slice(&[index])),
                (_, Some(Type::Struct(structure))) => {
                    let index = structure.members.iter().position(|member| member.name == word)?;
                    Some(Indices::from_slice(&[index as u32]))
                }
                (_, Some(Type::Vector(..))) => {
                    word.chars().map(|c| COMPONENTS.find(c).map(|n| n as u32)).collect()
                }
                _ => None,
            })?;
        ty = ty.and_then(|ty| ty.part(step[0]));
        indices.extend(step);
    }
    Ok(Imm::Indices(indices))
}
