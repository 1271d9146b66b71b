//! The values of the opcodes that build composites, take them apart and choose among them.

use super::Operands;
use crate::constant::Constant;

/// Folding an insertion spells out every part, which is not worth it for a larger array of zeros.
const MAX_PARTS: u32 = 1 << 16;

pub(crate) fn construct(operands: &Operands<'_>) -> Option<Constant> {
    Some(Constant::from_parts(operands.result, operands.args.iter().copied().cloned()))
}

pub(crate) fn extract(operands: &Operands<'_>) -> Option<Constant> {
    let (first, rest) = operands.imm.indices().split_first()?;
    rest.iter().try_fold(operands.args[0].part(*first)?, |whole, &index| whole.part(index))
}

pub(crate) fn insert(operands: &Operands<'_>) -> Option<Constant> {
    with_part(operands.args[0], operands.imm.indices(), operands.args[1])
}

fn with_part(whole: &Constant, path: &[u32], part: &Constant) -> Option<Constant> {
    let Some((&index, rest)) = path.split_first() else { return Some(part.clone()) };
    let count = whole.ty().part_count().filter(|&count| count <= MAX_PARTS)?;
    let parts =
        (0..count).map(|n| if n == index { with_part(&whole.part(n)?, rest, part) } else { whole.part(n) });
    Some(Constant::from_parts(whole.ty(), parts.collect::<Option<Vec<_>>>()?))
}

pub(crate) fn swizzle(operands: &Operands<'_>) -> Option<Constant> {
    let (first, last) = (operands.args[0].components()?, operands.args.last()?.components()?);
    let pick = |&index: &u32| {
        first.get(index as usize).copied().unwrap_or_else(|| last[index as usize - first.len()])
    };
    Some(Constant::from_components(operands.result, operands.imm.indices().iter().map(pick)))
}

pub(crate) fn select(operands: &Operands<'_>) -> Option<Constant> {
    match operands.args[0].as_uint() {
        Some(condition) => Some(operands.args[2 - condition as usize].clone()),
        None => operands.map(|args, _| args[2 - args[0].bits as usize].bits),
    }
}
