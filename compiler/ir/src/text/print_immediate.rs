//! Prints an opcode with its immediate and operands.

use bitflags::Flags;

use super::notation::{
    ATOMICS, COMPONENTS, HINTS, SPACES, is_identifier, quoted, spirv_opcode, symbol, word_for,
};
use crate::access::Access;
use crate::hint::{Hint, Hints};
use crate::immediate::{AtomicOp, Imm, MemoryOrder, Opaque, OpaqueOperand};
use crate::op::Op;
use crate::types::Type;

/// `first` is the type of the first operand, which gives names to the steps of a path.
pub(super) fn operation(op: Op, imm: &Imm, mut operands: Vec<String>, first: Option<&Type>) -> String {
    match imm {
        Imm::Callee(name) => return format!("call {}({})", symbol(name), operands.join(", ")),
        Imm::Indices(indices) if op == Op::Swizzle => operands.push(swizzle(indices, operands.len())),
        Imm::Indices(indices) => operands.push(path(indices, first)),
        _ => {}
    }
    let space = if operands.is_empty() { "" } else { " " };
    format!("{}{space}{}", opcode(op, imm), operands.join(", "))
}

/// The opcode, with what stands in angle brackets.
pub(super) fn opcode(op: Op, imm: &Imm) -> String {
    let arguments = match imm {
        Imm::Hints(_) | Imm::Cases(..) => hint_arguments(op, imm.hints()),
        Imm::SystemValue(built_in) => format!("{built_in:?}"),
        Imm::Reduction(operator) => operator.name().into(),
        Imm::Atomic(AtomicOp::Update(operator), order) => format!("{}, {}", operator.name(), memory(order)),
        Imm::Atomic(atomic, order) => format!("{}, {}", word_for(ATOMICS, atomic), memory(order)),
        Imm::Barrier { execution: Some(scope), memory: order } => {
            format!("wait {scope:?}, {}", memory(order))
        }
        Imm::Barrier { execution: None, memory: order } => memory(order),
        Imm::Image(operands) => flag_names(operands).join(", "),
        Imm::Opaque(opaque) => opaque_arguments(opaque),
        Imm::Access(access) => access_arguments(access),
        Imm::Space(space) => word_for(SPACES, space).into(),
        Imm::None | Imm::Indices(_) | Imm::Target(_) | Imm::Callee(_) => String::new(),
    };
    if arguments.is_empty() { op.name().into() } else { format!("{}<{arguments}>", op.name()) }
}

fn hint_arguments(op: Op, hints: Hints) -> String {
    let words = hints.iter().map(|(hint, count)| match count {
        Some(count) => format!("{} {count}", word_for(HINTS, &hint)),
        None if hint == Hint::Expand && op != Op::Loop => "flatten".into(),
        None => word_for(HINTS, &hint).into(),
    });
    words.collect::<Vec<_>>().join(", ")
}

pub(super) fn flag_names(flags: &impl Flags) -> Vec<String> {
    flags.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect()
}

fn memory(order: &MemoryOrder) -> String {
    let mut words = flag_names(&order.semantics);
    words.insert(0, format!("{:?}", order.scope));
    words.join(", ")
}

fn access_arguments(access: &Access) -> String {
    let words = [
        access.alignment.map(|bytes| format!("align {bytes}")),
        access.is_volatile.then(|| "volatile".into()),
        access.is_non_private.then(|| "non_private".into()),
        access.coherence.map(|scope| format!("coherent {scope:?}")),
        access.is_non_temporal.then(|| "non_temporal".into()),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn opaque_arguments(opaque: &Opaque) -> String {
    let operands = opaque.operands.iter().map(|operand| match operand {
        OpaqueOperand::Literal(word) => word.to_string(),
        OpaqueOperand::String(text) => quoted(text),
        OpaqueOperand::Value { signed: true } => "signed".into(),
        OpaqueOperand::Value { signed: false } => "value".into(),
        OpaqueOperand::Function(name) => format!("fn {}", symbol(name)),
        OpaqueOperand::TypeOfValue => "type".into(),
    });
    let opcode = if opaque.set.is_some() { opaque.opcode.to_string() } else { spirv_opcode(opaque.opcode) };
    let mut words = vec![format!("{opcode}({})", operands.collect::<Vec<_>>().join(", "))];
    words.extend(opaque.set.iter().map(|set| format!("set {}", quoted(set))));
    words.extend(opaque.signed_result.then(|| "signed".into()));
    words.extend(flag_names(&opaque.traits));
    words.extend(opaque.capabilities.iter().map(|capability| format!("capability {capability}")));
    words.extend(opaque.extensions.iter().map(|extension| format!("extension {}", quoted(extension))));
    words.join(", ")
}

fn component(index: u32) -> Option<char> {
    COMPONENTS.chars().nth(index as usize)
}

fn swizzle(indices: &[u32], vectors: usize) -> String {
    match indices.iter().map(|&index| component(index)).collect::<Option<String>>() {
        Some(letters) if vectors == 1 => format!(".{letters}"),
        _ => indices.iter().map(|index| format!(".{index}")).collect(),
    }
}

fn path(indices: &[u32], whole: Option<&Type>) -> String {
    let mut ty = whole.map(|ty| ty.as_pointer().map_or(ty, |to| &to.pointee).clone());
    let mut text = String::new();
    for &index in indices {
        let name = match &ty {
            Some(Type::Vector(..)) => component(index).map(String::from),
            Some(Type::Struct(structure)) => structure.members.get(index as usize).and_then(|member| {
                let is_first =
                    structure.members[..index as usize].iter().all(|other| other.name != member.name);
                (is_first && is_identifier(&member.name)).then(|| member.name.to_string())
            }),
            _ => None,
        };
        text.push('.');
        text.push_str(&name.unwrap_or_else(|| index.to_string()));
        ty = ty.and_then(|ty| ty.part(index));
    }
    text
}
