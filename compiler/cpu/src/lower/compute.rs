//! The instructions whose operands alone decide their results.

use std::rc::Rc;

use lanescope_ir::{InstData, InstFlags, Op, Scalar, Type};
use smallvec::SmallVec;

use super::geometry::Geometry;
use super::{Lowered, Lowering, Words};
use crate::simd::Val;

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
                    return self.lacks("a constant index beyond its array");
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
            ExtractDynamic => {
                let pick = |chosen, (n, &own): (i64, &Val<'g>)| own.when(args[1][0].equals(n), chosen);
                vec![(0..).zip(args[0].iter()).fold(g.constant(scalar, 0), pick)]
            }
            InsertDynamic => (0..)
                .zip(args[0].iter())
                .map(|(n, own)| own.unless(args[2][0].equals(n), args[1][0]))
                .collect(),
            Bcsel => by_component(&|own| own[0].select(own[1], own[2])),
            Any => vec![args[0].iter().fold(g.bool(false), |any, &own| any | own)],
            All => vec![args[0].iter().fold(g.bool(true), |all, &own| all & own)],
            F2F | F2I | F2U | I2F | U2F | I2I | U2U => by_component(&|own| own[0].convert(op, scalar)),
            Bitcast => regroup(&args[0], scalar),
            PackHalf2x16 => regroup(
                &args[0].iter().map(|own| own.convert(F2F, Scalar::F16)).collect::<Words<'g>>(),
                scalar,
            ),
            UnpackHalf2x16 => {
                regroup(&args[0], Scalar::F16).iter().map(|own| own.convert(F2F, scalar)).collect()
            }
            PackSnorm2x16 | PackUnorm2x16 | PackSnorm4x8 | PackUnorm4x8 => {
                let (bits, is_signed) =
                    (32 / args[0].len() as u8, matches!(op, PackSnorm2x16 | PackSnorm4x8));
                let field = |&own: &Val<'g>| normalised(own, bits, is_signed).to(Scalar::int(bits));
                regroup(&args[0].iter().map(field).collect::<Words<'g>>(), scalar)
            }
            UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackSnorm4x8 | UnpackUnorm4x8 => {
                let (bits, is_signed) =
                    (32 / types.len() as u8, matches!(op, UnpackSnorm2x16 | UnpackSnorm4x8));
                let field = |own: &Val<'g>| own.convert(if is_signed { I2I } else { U2U }, Scalar::I32);
                regroup(&args[0], Scalar::int(bits))
                    .iter()
                    .map(|own| fraction(field(own), bits, is_signed))
                    .collect()
            }
            FMod | FFma | Ldexp | FrexpExp | BitfieldInsert => by_component(&|own| g.apply(op, own)),
            _ if op.works_by_component() => by_component(&|own| g.apply(op, own)),
            _ => {
                let rows = |&arg| match *self.func.ty(arg) {
                    Type::Matrix { rows, .. } => rows.into(),
                    ref other => other.components(),
                };
                let geometry = Geometry { is_precise: inst.flags.contains(InstFlags::PRECISE) };
                // Halves are rounded once, at the end.
                let wide = if scalar == Scalar::F16 { Scalar::F32 } else { scalar };
                let widened = |arg: &Rc<[Val<'g>]>| arg.iter().map(|own| own.convert(F2F, wide)).collect();
                let args: Vec<Words<'g>> = args.iter().map(widened).collect();
                let operands: Vec<_> =
                    args.iter().map(|arg| &arg[..]).zip(inst.args.iter().map(rows)).collect();
                let Some(words) = geometry.compute(op, &operands) else {
                    return self.lacks(format_args!("`{}`", op.name()));
                };
                words.iter().map(|own| own.convert(F2F, scalar)).collect()
            }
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

fn largest(bits: u8, is_signed: bool) -> f64 {
    (Scalar::int(bits).mask() >> u8::from(is_signed)) as f64
}

/// A float as a 32-bit integer, of which that many bits stand for 0 or -1 to 1. NaN gives zero.
pub(super) fn normalised(value: Val<'_>, bits: u8, is_signed: bool) -> Val<'_> {
    let within =
        if is_signed { value.when(value.equals(value), 0.0).clamp(-1.0, 1.0) } else { value.clamp(0.0, 1.0) };
    (within * largest(bits, is_signed)).apply(Op::FRoundEven).convert(Op::F2I, Scalar::I32)
}

/// The inverse of [`normalised`].
pub(super) fn fraction(value: Val<'_>, bits: u8, is_signed: bool) -> Val<'_> {
    let fraction = value.convert(Op::I2F, Scalar::F32) / largest(bits, is_signed);
    if is_signed { fraction.with(Op::FMax, -1.0) } else { fraction }
}
