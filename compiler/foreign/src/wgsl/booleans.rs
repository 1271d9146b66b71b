//! Takes the layouts off the types that hold booleans.
//!
//! naga lays every type out, with one byte for a boolean. Such a type is in no buffer, and those strides would make
//! the elements of a variable overlap.

use lanescope_spirv::words::{HEADER_WORDS, instructions};
use rspirv::spirv::{Decoration, Op};
use rustc_hash::FxHashSet;

pub(super) fn without_layouts(module: &[u32]) -> Vec<u32> {
    let (mut types, op) = (FxHashSet::default(), |instruction: &[u32]| Op::from_u32(instruction[0] & 0xffff));
    for instruction in instructions(module) {
        let holds_one = match op(instruction) {
            Some(Op::TypeBool) => true,
            Some(Op::TypeVector | Op::TypeArray) => types.contains(&instruction[2]),
            Some(Op::TypeStruct) => instruction[2..].iter().any(|member| types.contains(member)),
            _ => false,
        };
        types.extend(holds_one.then(|| instruction[1]));
    }
    let is_layout = |instruction: &&[u32]| match (op(instruction), &instruction[1..]) {
        (Some(Op::Decorate), [id, kind, ..]) => types.contains(id) && *kind == Decoration::ArrayStride as u32,
        (Some(Op::MemberDecorate), [id, ..]) => types.contains(id),
        _ => false,
    };
    module[..HEADER_WORDS]
        .iter()
        .chain(instructions(module).filter(|it| !is_layout(it)).flatten())
        .copied()
        .collect()
}
