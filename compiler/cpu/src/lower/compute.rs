//! The primitive instructions whose operands alone decide their results.

use std::rc::Rc;

use lanescope_ir::{InstData, Op, Scalar};
use smallvec::SmallVec;

use super::{Lowered, Lowering, Words};
use crate::simd::{Gang, Val};

impl<'g> Lowering<'g> {
    pub(super) fn compute(&mut self, inst: &InstData) -> Lowered<Words<'g>> {
        use Op::*;
        let (g, op, ty) = (self.g, inst.op, self.func.ty(inst.result()));
        let args =
            inst.args.iter().map(|&arg| self.words(arg)).collect::<Lowered<SmallVec<[Rc<[_]>; 3]>>>()?;
        let types = self.word_types(ty)?;
        let Some(&scalar) = types.first() else { return Ok(Vec::new()) };
        // A scalar operand serves every component.
        let by_component = |compute: &dyn Fn(&[Val<'g>]) -> Val<'g>| {
            let operands =
                |n: usize| args.iter().map(|arg| arg[n.min(arg.len() - 1)]).collect::<SmallVec<[_; 4]>>();
            (0..types.len()).map(|n| compute(&operands(n))).collect()
        };
        Ok(match op {
            Construct => args.concat(),
            Extract | Insert => {
                let first = self.layouts.of(self.func.ty(inst.args[0])).word_at(inst.imm.indices());
                let Some((before, rest)) = args[0].split_at_checked(first) else {
                    return self.unsupported("a constant index beyond its array");
                };
                let zeros = types.iter().map(|&ty| g.constant(ty, 0));
                let words = match args.get(1) {
                    Some(part) => [before, part, rest.get(part.len()..).unwrap_or_default()].concat(),
                    None => rest[..types.len().min(rest.len())].to_vec(),
                };
                let missing = zeros.skip(words.len());
                words.iter().copied().chain(missing).collect()
            }
            Swizzle => {
                let all = args.concat();
                inst.imm.indices().iter().map(|&pick| all[pick as usize]).collect()
            }
            Bcsel => by_component(&|own| own[0].select(own[1], own[2])),
            F2F | F2I | F2U | I2F | U2F | I2I | U2U => by_component(&|own| own[0].convert(op, scalar)),
            Bitcast => regroup(&args[0], scalar),
            _ if Gang::computes(op) => by_component(&|own| g.apply(op, own)),
            _ => return self.unsupported(format_args!("`{}`", op.name())),
        })
    }
}

/// The same bits as scalars of another type, the first lowest.
pub(super) fn regroup<'g>(words: &[Val<'g>], to: Scalar) -> Words<'g> {
    let (from, unit) = (words[0].ty().bits, Scalar::int(to.bits));
    if from == to.bits {
        return words.iter().map(|word| word.cast(to)).collect();
    }
    if from > to.bits {
        let split = |word: &Val<'g>| {
            let bits = word.to_bits();
            (0..from).step_by(to.bits.into()).map(move |shift| (bits >> i64::from(shift)).to(unit).cast(to))
        };
        return words.iter().flat_map(split).collect();
    }
    let join = |parts: &[Val<'g>]| {
        let placed = (0..).zip(parts).map(|(n, part)| part.to_bits().to(unit) << (n * i64::from(from)));
        placed.reduce(|a, b| a | b).expect("there are parts").cast(to)
    };
    words.chunks((to.bits / from).into()).map(join).collect()
}
