//! Takes the layouts off the types that are in no buffer.
//!
//! naga lays every type out. Vulkan forbids that for workgroup memory, and naga's one byte for a boolean would make
//! the elements of a variable overlap.

use lanescope_spirv::words::{HEADER_WORDS, instructions};
use rspirv::spirv::{Decoration, Op, StorageClass};
use rustc_hash::FxHashSet;

fn opcode(instruction: &[u32]) -> Option<Op> {
    Op::from_u32(instruction[0] & 0xffff)
}

pub(super) fn only_in_buffers(module: &[u32]) -> Vec<u32> {
    use Decoration::{ArrayStride, ColMajor, MatrixStride, Offset};
    let buffers =
        [StorageClass::Uniform, StorageClass::StorageBuffer, StorageClass::PushConstant].map(|it| it as u32);
    let mut in_buffers = FxHashSet::default();
    // A type comes after its parts.
    for instruction in Vec::from_iter(instructions(module)).into_iter().rev() {
        match (opcode(instruction), &instruction[1..]) {
            (Some(Op::TypePointer), &[_, class, pointee]) if buffers.contains(&class) => {
                _ = in_buffers.insert(pointee)
            }
            (Some(Op::TypeArray | Op::TypeRuntimeArray | Op::TypeStruct), [id, parts @ ..])
                if in_buffers.contains(id) =>
            {
                in_buffers.extend(parts);
            }
            _ => {}
        }
    }
    let is_needless = |instruction: &&[u32]| match (opcode(instruction), &instruction[1..]) {
        (Some(Op::Decorate), [id, kind, ..]) | (Some(Op::MemberDecorate), [id, _, kind, ..]) => {
            !in_buffers.contains(id)
                && [ArrayStride, ColMajor, MatrixStride, Offset].iter().any(|&it| it as u32 == *kind)
        }
        _ => false,
    };
    module[..HEADER_WORDS]
        .iter()
        .chain(instructions(module).filter(|it| !is_needless(it)).flatten())
        .copied()
        .collect()
}
