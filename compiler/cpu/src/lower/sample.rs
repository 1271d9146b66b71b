//! Sampling, as the interpreter does it: one level, and a filter that stays within one face of a cube.
//!
//! A sampler's state is data. The nearest texel is the linear filter with no weight on the others.

use lanescope_ir::{Dim, ImageOperands as Optional, ImageType, InstData, Op, Scalar};
use lanescope_resources::{Filter, Wrap};

use super::{Lowered, Lowering, Words};
use crate::interface::field;
use crate::simd::Val;

/// Where a sample falls. Positions are floats, in texels.
struct Footprint<'g> {
    image: ImageType,
    descriptor: Val<'g>,
    centre: Words<'g>,
    extent: [Val<'g>; 3],
    layer: Option<Val<'g>>,
    reference: Option<Val<'g>>,
    wrap: Val<'g>,
}

impl<'g> Lowering<'g> {
    pub(super) fn sample(
        &mut self,
        inst: &InstData,
        present: Optional,
        image: ImageType,
    ) -> Lowered<Words<'g>> {
        let (g, footprint) = (self.g, self.footprint(inst, present, image)?);
        if inst.op == Op::TexGather {
            let channel = self.optional(inst, present, Optional::COMPONENT)?;
            let channel = channel.first().and_then(|channel| channel.as_constant()).unwrap_or(0) as usize % 4;
            let mut steps = self.optional(inst, present, Optional::OFFSETS)?;
            steps.extend([0, 1, 1, 1, 1, 0, 0, 0].map(|step| g.i32(step)));
            let texel = |steps: &[Val<'g>]| {
                let along = |axis: usize| {
                    let corner = (footprint.centre[axis] - 0.5).apply(Op::FFloor);
                    footprint.wrapped(axis, corner + steps[axis].convert(Op::I2F, Scalar::F32))
                };
                Ok(self.tap(&footprint, vec![along(0), along(1)])?[channel])
            };
            return steps.chunks(2).take(4).map(texel).collect();
        }
        let axes = 0..footprint.centre.len();
        if image.scalar.is_int() {
            let nearest = |axis: usize| footprint.wrapped(axis, footprint.centre[axis].apply(Op::FFloor));
            return self.tap(&footprint, axes.map(nearest).collect());
        }
        let sampler = self.words(inst.args[0])?[1];
        let is_linear = self.field(sampler, Scalar::I32, field::FILTER).equals(Filter::Linear as i64);
        let between = |axis: usize| {
            let position = footprint.centre[axis] - footprint.centre[axis].like(0.5).when(is_linear, 0.0);
            let low = position.apply(Op::FFloor);
            ([low, low + 1.0].map(|at| footprint.wrapped(axis, at)), (position - low).when(is_linear, 0.0))
        };
        self.filter(&footprint, &axes.map(between).collect::<Vec<_>>(), &[])
    }

    /// Blends along each of the `open` axes, which have two texels and the weight of the second.
    fn filter(
        &self,
        footprint: &Footprint<'g>,
        open: &[([Val<'g>; 2], Val<'g>)],
        at: &[Val<'g>],
    ) -> Lowered<Words<'g>> {
        let Some((&(texels, weight), open)) = open.split_first() else {
            return self.tap(footprint, at.to_vec());
        };
        let [low, high] = texels.map(|along| self.filter(footprint, open, &[at, &[along]].concat()));
        let counts = weight.above(0.0);
        Ok(low?
            .into_iter()
            .zip(high?)
            .map(|(low, high)| (high - low).mad(weight, low).when(counts, low))
            .collect())
    }

    fn tap(&self, footprint: &Footprint<'g>, mut at: Words<'g>) -> Lowered<Words<'g>> {
        at.extend(footprint.layer);
        let texel = self
            .read_texel(footprint.image, &self.texel_pointer(footprint.image, footprint.descriptor, &at)?);
        Ok(match footprint.reference.filter(|_| texel[0].ty().is_float()) {
            Some(reference) => vec![reference.like(1.0).when(texel[0].at_least(reference), 0.0); 4],
            None => texel,
        })
    }

    fn footprint(&mut self, inst: &InstData, present: Optional, image: ImageType) -> Lowered<Footprint<'g>> {
        let float = |value: &Val<'g>| value.convert(Op::F2F, Scalar::F32);
        let handle = self.words(inst.args[0])?;
        let mut centre: Words<'g> = self.words(inst.args[1])?.iter().map(float).collect();
        let mut reference = self.optional(inst, present, Optional::COMPARE)?.first().map(float);
        let axes = usize::from(image.dim.coordinates());
        let counts = self.image_extent(handle[0]);
        let whole = |layer: Val<'g>| layer.apply(Op::FRoundEven).convert(Op::F2I, Scalar::I32);
        let mut layer = image.arrayed.then(|| whole(centre[axes]));
        if present.contains(Optional::PROJECTIVE) {
            let divisor = centre[axes];
            centre.iter_mut().chain(&mut reference).for_each(|component| *component = *component / divisor);
        }
        centre.truncate(axes);
        if image.dim == Dim::Cube {
            let (face, place) = cube_face([centre[0], centre[1], centre[2]]);
            (centre, layer) =
                (place.into(), Some(layer.map_or(face, |cube| cube.clamp(0, counts[2] / 6 - 1) * 6 + face)));
        } else {
            layer = layer.map(|layer| layer.clamp(0, counts[axes.min(2)] - 1));
        }
        let extent = counts.map(|count| count.convert(Op::I2F, Scalar::F32));
        if image.dim != Dim::Rect {
            centre.iter_mut().zip(extent).for_each(|(along, extent)| *along = *along * extent);
        }
        for (along, offset) in centre.iter_mut().zip(self.optional(inst, present, Optional::OFFSET)?) {
            *along = *along + offset.convert(Op::I2F, Scalar::F32);
        }
        let wrap = match image.dim {
            Dim::Cube | Dim::Rect => self.g.i32(Wrap::Clamp as u32),
            _ => self.field(handle[1], Scalar::I32, field::WRAP),
        };
        Ok(Footprint { image, descriptor: handle[0], centre, extent, layer, reference, wrap })
    }
}

impl<'g> Footprint<'g> {
    /// The integer for a whole position. On the border, it is still out of range.
    fn wrapped(&self, axis: usize, at: Val<'g>) -> Val<'g> {
        let (extent, is) = (self.extent[axis], |wrap: Wrap| self.wrap.equals(wrap as i64));
        let period = (extent * 2.0).when(is(Wrap::Mirror), extent);
        let repeated = at % period;
        let folded =
            repeated.when(repeated.below(extent), period - 1.0 - repeated).unless(is(Wrap::Clamp), at);
        folded.clamp(0.0, extent - 1.0).unless(is(Wrap::Border), at).convert(Op::F2I, Scalar::I32)
    }
}

/// The face that a direction points at, in the order +x, -x, +y, -y, +z, -z, and the place on it.
fn cube_face([x, y, z]: [Val<'_>; 3]) -> (Val<'_>, [Val<'_>; 2]) {
    let [across, up, deep] = [x, y, z].map(|along| along.apply(Op::FAbs));
    let (is_z, is_y) = (deep.at_least(across) & deep.at_least(up), up.at_least(across));
    let pick = |of_x, of_y, of_z| is_z.select(of_z, is_y.select(of_y, of_x));
    let (major, integer) = (pick(x, y, z), |value| x.gang.i32(value));
    let is_negative = major.below(0.0);
    let [signed_x, signed_z] = [x, z].map(|along| along.unless(is_negative, -along));
    let place = [pick(-signed_z, x, signed_x), pick(-y, signed_z, -y)];
    let face = pick(integer(0), integer(2), integer(4)) + integer(1).when(is_negative, 0);
    (face, place.map(|along| along * 0.5 / major.apply(Op::FAbs) + 0.5))
}
