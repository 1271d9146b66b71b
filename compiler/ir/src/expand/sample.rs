//! Sampling in software, from `sampler_texel` and a sampler's state.
//!
//! An image has one level, so a sample's level, bias and gradients make no difference. A filter stays
//! within one face of a cube, and a depth comparison is "less or equal". The sampler is data that the
//! code reads: the nearest texel is the linear filter with no weight on the others.

use super::Term;
use super::term::Terms;
use crate::constant::Constant;
use crate::immediate::{ImageOperands as Optional, Imm};
use crate::op::Op;
use crate::types::{Dim, Scalar, Type};

/// What `sampler_filter` gives. C headers number these the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filter {
    Nearest,
    /// An image of integers is never filtered.
    #[default]
    Linear,
}

/// What `sampler_wrap` gives. C headers number these the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Wrap {
    #[default]
    Repeat,
    Mirror,
    /// To the edge.
    Clamp,
    /// To a border of zeros.
    Border,
}

/// Where a sample falls. Positions are floats in texels, with a component for each axis that is filtered.
pub(crate) struct Footprint<'a> {
    sampled_image: Term<'a>,
    holds_floats: bool,
    centre: Term<'a>,
    extent: Term<'a>,
    /// An integer. The faces of a cube are layers too.
    layer: Option<Term<'a>>,
    wrap: Term<'a>,
    /// What a depth is compared with.
    reference: Option<Term<'a>>,
    /// The channel and the four offsets of a gather.
    channel: Option<Term<'a>>,
    offsets: Option<Term<'a>>,
}

impl<'a> Footprint<'a> {
    pub(super) fn new(args: &[Term<'a>], present: Optional) -> Footprint<'a> {
        let optional = |operand| present.position(operand).map(|position| args[2 + position]);
        let float = |value: Term<'a>| value.convert(Op::F2F, Scalar::F32);
        let (sampled_image, coordinate) = (args[0], float(args[1]));
        let image = sampled_image.ty().as_image().expect("the instruction takes an image");
        let size = sampled_image.emitter.instruction(
            Op::ImageSize,
            Imm::Image(Optional::empty()),
            &[sampled_image.apply(Op::ImageOf)],
            &Type::vector(Scalar::I32, image.size_components()),
        );

        let mut axes = usize::from(image.dim.coordinates());
        let (mut centre, mut reference) = (coordinate.first(axes), optional(Optional::COMPARE).map(float));
        let mut layer = image.arrayed.then(|| {
            let layers = size.part(usize::from(image.size_components()) - 1);
            coordinate.part(axes).apply(Op::FRoundEven).convert(Op::F2I, Scalar::I32).clamp(0, layers - 1)
        });
        if present.contains(Optional::PROJECTIVE) {
            let divisor = coordinate.part(axes);
            (centre, reference) = (centre / divisor, reference.map(|reference| reference / divisor));
        }
        if image.dim == Dim::Cube {
            let (face, place) = cube_face(centre);
            (centre, axes, layer) = (place, 2, Some(layer.map_or(face, |cube| cube * 6 + face)));
        }
        let extent = size.first(axes).convert(Op::I2F, Scalar::F32);
        if image.dim != Dim::Rect {
            centre = centre * extent;
        }
        if let Some(offset) = optional(Optional::OFFSET) {
            centre = centre + offset.first(axes).convert(Op::I2F, Scalar::F32);
        }
        let wrap = match image.dim {
            Dim::Cube | Dim::Rect => size.constant(Constant::i32(Wrap::Clamp as u32)),
            _ => sampled_image.apply(Op::SamplerWrap),
        };
        Footprint {
            sampled_image,
            holds_floats: image.scalar.is_float(),
            centre,
            extent,
            layer,
            wrap,
            reference,
            channel: optional(Optional::COMPONENT),
            offsets: optional(Optional::OFFSETS),
        }
    }

    /// The integers for a whole position. On the border, they are still out of range.
    fn wrapped(&self, at: Term<'a>) -> Terms<'a> {
        let is = |wrap: Wrap| self.wrap.equals(wrap as i64);
        let along_axis = |at: Term<'a>, extent: Term<'a>| {
            let period = (extent * 2.0).when(is(Wrap::Mirror), extent);
            let repeated = at.with(Op::FMod, period);
            let folded =
                repeated.when(repeated.below(extent), period - 1.0 - repeated).unless(is(Wrap::Clamp), at);
            folded.clamp(0.0, extent - 1.0).unless(is(Wrap::Border), at).convert(Op::F2I, Scalar::I32)
        };
        Term::each(&[at, self.extent], |x| along_axis(x[0], x[1])).parts()
    }

    /// The four channels of one texel, or the scalar that comparing its depth gives.
    fn tap(&self, at: &[Term<'a>]) -> Term<'a> {
        let coordinate = Term::join(at.iter().copied().chain(self.layer));
        let texel = Term::op(Op::SamplerTexel, Imm::None, &[self.sampled_image, coordinate]);
        match self.reference.filter(|_| self.holds_floats) {
            Some(reference) => reference.like(1.0).when(texel.part(0).at_least(reference), 0.0),
            None => texel,
        }
    }

    /// Blends along the axes that `at` has no position for yet. `texels` has the two positions on each
    /// axis, and `weights` the share of the second.
    fn blend(&self, texels: &[Terms<'a>; 2], weights: &[Term<'a>], at: &[Term<'a>]) -> Term<'a> {
        let axis = at.len();
        let Some(&weight) = weights.get(axis) else { return self.tap(at) };
        let [low, high] =
            texels.each_ref().map(|along| self.blend(texels, weights, &[at, &[along[axis]]].concat()));
        // A texel with no weight must not count even if it is infinite.
        let counts = weight.above(0.0);
        Term::each(&[low, high], |x| (x[1] - x[0]).mul_add(weight, x[0]).when(counts, x[0]))
    }
}

pub(crate) fn filter<'a>(footprint: &Footprint<'a>) -> Term<'a> {
    let centre = footprint.centre;
    if !footprint.holds_floats {
        return footprint.tap(&footprint.wrapped(centre.apply(Op::FFloor)));
    }
    let is_linear = footprint.sampled_image.apply(Op::SamplerFilter).equals(Filter::Linear as i64);
    let position = centre - centre.like(0.5).when(is_linear, 0.0);
    let low = position.apply(Op::FFloor);
    let weights = (position - low).when(is_linear, 0.0).parts();
    footprint.blend(&[low, low + 1.0].map(|at| footprint.wrapped(at)), &weights, &[])
}

pub(crate) fn gather<'a>(footprint: &Footprint<'a>) -> Term<'a> {
    const CORNERS: [[u64; 2]; 4] = [[0, 1], [1, 1], [1, 0], [0, 0]];
    let origin = (footprint.centre - 0.5).apply(Op::FFloor);
    let corner = |steps| origin.constant(Constant::from_components(&Type::Vector(Scalar::I32, 2), steps));
    let offsets = footprint.offsets.map_or_else(|| CORNERS.map(corner).into(), Term::parts);
    Term::join(offsets.into_iter().map(|offset| {
        let texel = footprint.tap(&footprint.wrapped(origin + offset.convert(Op::I2F, Scalar::F32)));
        match footprint.channel {
            Some(channel) => Term::op(Op::ExtractDynamic, Imm::None, &[texel, channel & 3]),
            None => texel.part(0),
        }
    }))
}

/// The face that a direction points at, in the order +x, -x, +y, -y, +z, -z, and the place on it.
fn cube_face<'a>(direction: Term<'a>) -> (Term<'a>, Term<'a>) {
    let [x, y, z] = [0, 1, 2].map(|axis| direction.part(axis));
    let [across, up, deep] = [x, y, z].map(|along| along.apply(Op::FAbs));
    let (is_z, is_y) = (deep.at_least(across) & deep.at_least(up), up.at_least(across));
    let pick = |of_x, of_y, of_z| is_z.select(of_z, is_y.select(of_y, of_x));
    let (major, integer) = (pick(x, y, z), |value| x.constant(Constant::i32(value)));
    let is_negative = major.below(0.0);
    let [signed_x, signed_z] = [x, z].map(|along| along.unless(is_negative, -along));
    let place = Term::join([pick(-signed_z, x, signed_x), pick(-y, signed_z, -y)]);
    let face = pick(integer(0), integer(2), integer(4)) + integer(1).when(is_negative, 0);
    (face, place * 0.5 / major.apply(Op::FAbs) + 0.5)
}
