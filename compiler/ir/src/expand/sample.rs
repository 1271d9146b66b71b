//! Sampling in software, by the rules of Vulkan's chapter on image operations.
//!
//! The sampler is data that the code reads, so one piece of code serves every sampler, and branches that all lanes
//! take alike skip what a sampler does not need. The nearest texel is the linear filter with no weight on the
//! others. An image's levels follow each other in memory, and `sampler_texel` counts texels through them all.
//! No filter is anisotropic.

use super::Term;
use super::cube::Face;
use super::term::Terms;
use crate::constant::Constant;
use crate::immediate::{ImageOperands as Optional, Imm};
use crate::op::Op;
use crate::sampler::{Border, Compare, Field, Sampler, Wrap};
use crate::types::{Dim, ImageType, Scalar, Type};

/// The operands of a sample, as 32-bit numbers.
pub(crate) struct Footprint<'a> {
    args: Terms<'a>,
    present: Optional,
    image: ImageType,
    filter_word: Term<'a>,
    wrap_word: Term<'a>,
    /// After projection, and without the layer.
    coordinate: Terms<'a>,
    /// The coordinate, or in a cube the place on the face.
    place: Terms<'a>,
    face: Option<Face<'a>>,
    /// Of the first level, along each axis that is filtered.
    size: Terms<'a>,
    /// The faces of a cube are layers too, and this is the first of them.
    layer: Term<'a>,
    layers: Term<'a>,
    /// What a depth is compared with.
    reference: Option<Term<'a>>,
}

/// One level of the image.
struct Level<'a, 'l> {
    /// The number of its first texel.
    start: Term<'a>,
    size: &'l [Term<'a>],
}

fn float(value: Term<'_>) -> Term<'_> {
    value.convert(if value.scalar().is_float() { Op::F2F } else { Op::I2F }, Scalar::F32)
}

fn field(word: Term<'_>, Field(first, width): Field) -> Term<'_> {
    word.with(Op::UShr, first) & ((1 << width) - 1)
}

fn flag(word: Term<'_>, Field(bit, _): Field) -> Term<'_> {
    (word & (1 << bit)).with(Op::INe, 0)
}

/// The second has that share. With none it does not count, even if it is infinite.
fn mix<'a>(first: Term<'a>, second: Term<'a>, share: Term<'a>) -> Term<'a> {
    let counts = share.above(0.0);
    Term::each(&[first, second], |x| (x[1] - x[0]).mul_add(share, x[0]).when(counts, x[0]))
}

impl<'a> Footprint<'a> {
    pub(super) fn new(args: &[Term<'a>], present: Optional) -> Footprint<'a> {
        let (sampled_image, given) = (args[0], float(args[1]).parts());
        let image = sampled_image.ty().as_image().expect("the instruction takes an image");
        let mut size = query(sampled_image, Op::ImageSize, image.size_components()).parts();
        let filter_word = sampled_image.apply(Op::SamplerFilter);

        let axes = usize::from(image.dim.coordinates());
        let mut coordinate = Terms::from_slice(&given[..axes]);
        let mut reference = present.position(Optional::COMPARE).map(|at| float(args[2 + at]));
        if present.contains(Optional::PROJECTIVE) {
            coordinate.iter_mut().chain(&mut reference).for_each(|value| *value = *value / given[axes]);
        }
        let clamps = flag(filter_word, Field::CLAMPS_REFERENCE);
        let (mut layer, mut layers) = (size[0].like(0), size[0].like(1));
        if image.arrayed {
            layers = size.pop().expect("the size ends with the layers");
            // A query of the level has no layer.
            if let Some(wanted) = given.get(axes) {
                layer = wanted.apply(Op::FRoundEven).convert(Op::F2I, Scalar::I32).clamp(0, layers - 1);
            }
        }
        let face = (image.dim == Dim::Cube).then(|| Face::of(&coordinate));
        if face.is_some() {
            (layer, layers) = (layer * 6, layers * 6);
        }
        Footprint {
            args: args.into(),
            present,
            image,
            filter_word,
            wrap_word: sampled_image.apply(Op::SamplerWrap),
            place: face.map_or_else(|| coordinate.clone(), |face| face.place(&coordinate)[..].into()),
            coordinate,
            face,
            size,
            layer,
            layers,
            reference: reference.map(|reference| reference.clamp(0.0, 1.0).when(clamps, reference)),
        }
    }

    fn optional(&self, operand: Optional) -> Option<Term<'a>> {
        self.present.position(operand).map(|position| self.args[2 + position])
    }

    fn levels(&self) -> Term<'a> {
        query(self.args[0], Op::ImageLevels, 1)
    }

    /// From a coordinate to texels, along an axis of that size.
    fn scale(&self, size: Term<'a>) -> Term<'a> {
        match self.image.dim {
            Dim::Rect => self.place[0].like(1.0),
            _ => float(size).unless(flag(self.filter_word, Field::UNNORMALISED), 1.0),
        }
    }

    /// The level of detail, before the sampler's bounds.
    fn detail(&self) -> Term<'a> {
        if let Some(given) = self.optional(Optional::LOD) {
            return float(given);
        }
        let [across, down] = [Op::Ddx, Op::Ddy].map(|op| {
            let change: Terms<'a> = match self.present.position(Optional::GRADIENTS) {
                Some(at) => float(self.args[2 + at + usize::from(op == Op::Ddy)]).parts(),
                None => self.coordinate.iter().map(|along| along.apply(op)).collect(),
            };
            let slope =
                self.face.map_or(change.clone(), |face| face.slope(&self.coordinate, &change)[..].into());
            let texels = slope.iter().zip(&self.size).map(|(&slope, &size)| slope * self.scale(size));
            texels.map(|texels| texels * texels).reduce(|a, b| a + b).expect("an image has an axis")
        });
        let detail = across.with(Op::FMax, down).apply(Op::FLog2) * 0.5;
        self.optional(Optional::BIAS).map_or(detail, |bias| detail + float(bias))
    }

    fn bounded(&self, detail: Term<'a>) -> Term<'a> {
        let greatest = field(self.wrap_word, Field::MAX_LOD_DIFFERENCE) ^ i64::from(Sampler::MAX_LOD);
        let [least, greatest] = [field(self.filter_word, Field::MIN_LOD), greatest]
            .map(|steps| float(steps) * f64::from(Sampler::LOD_STEPS.recip()));
        let least = self.optional(Optional::MIN_LOD).map_or(least, |own| least.with(Op::FMax, float(own)));
        detail.clamp(least, greatest)
    }

    /// The level for a bounded level of detail. A fraction lies between two.
    fn level(&self, detail: Term<'a>) -> Term<'a> {
        let within = detail.with(Op::FMin, float(self.levels() - 1));
        let nearest = (within + 0.5).apply(Op::FCeil) - 1.0;
        let is_linear =
            flag(self.filter_word, Field::MAGNIFY) ^ flag(self.filter_word, Field::MIPMAP_DIFFERS);
        if self.image.scalar.is_float() { within.when(is_linear, nearest) } else { nearest }
    }

    fn wrap(&self, axis: usize) -> Term<'a> {
        let first = field(self.wrap_word, Field::WRAPS[0]);
        match (self.image.dim, axis) {
            (Dim::Cube | Dim::Rect, _) => first.like(Wrap::Clamp as i64),
            (_, 0) => first,
            _ => first ^ field(self.wrap_word, Field::WRAPS[axis]),
        }
    }

    /// In texels.
    fn position(&self, level: &Level<'a, '_>, axis: usize) -> Term<'a> {
        let position = self.place[axis] * self.scale(level.size[axis]);
        self.optional(Optional::OFFSET).map_or(position, |offset| position + float(offset.part(axis)))
    }

    /// The integers for a whole position and the next, after repeating and mirroring but before clamping.
    fn wrapped(&self, level: &Level<'a, '_>, axis: usize, at: Term<'a>) -> [Term<'a>; 2] {
        if matches!(self.image.dim, Dim::Cube | Dim::Rect) {
            let first = at.convert(Op::F2I, Scalar::I32);
            return [first, first + 1];
        }
        let (size, wrap) = (level.size[axis], self.wrap(axis));
        let (repeats, mirrors) = (wrap.below(Wrap::Clamp as i64), wrap.equals(Wrap::Mirror as i64));
        let period = (size * 2).when(mirrors, size);
        // The half keeps a rounded reciprocal from moving a multiple of the period.
        let periods = ((at + 0.5) * (at.like(1.0) / float(period)).when(repeats, 0.0)).apply(Op::FFloor);
        let first = periods.mul_add(-float(period), at).convert(Op::F2I, Scalar::I32);
        let second = (first + 1).unless((first + 1).equals(period.when(repeats, i64::from(i32::MIN))), 0);
        let folded =
            |at: Term<'a>| at.with(Op::IMin, period - 1 - at).when(mirrors, at.with(Op::IMax, at ^ -1));
        (mirrors | wrap.equals(Wrap::MirrorOnce as i64))
            .branch(|| [first, second].map(folded), || [first, second])
    }

    /// The number of a texel, which is clamped to its layer.
    fn texel_number(&self, level: &Level<'a, '_>, layer: Term<'a>, at: &[Term<'a>]) -> Term<'a> {
        let axes = at.iter().zip(level.size).rev();
        level.start + axes.fold(layer, |number, (at, &size)| number * size + at.clamp(0, size - 1))
    }

    /// The numbers of the texels at each combination of the axes' two positions, the first axis fastest.
    fn block(&self, level: &Level<'a, '_>, pairs: &[[Term<'a>; 2]]) -> Vec<Term<'a>> {
        let layer = self.face.map_or(self.layer, |face| self.layer + face.number());
        let mut strides = vec![layer.like(1)];
        level.size.iter().for_each(|&size| strides.push(strides[strides.len() - 1] * size));
        let mut numbers = vec![level.start + layer * strides[pairs.len()]];
        for (axis, pair) in pairs.iter().enumerate().rev() {
            let clamped = pair.map(|at| at.clamp(0, level.size[axis] - 1));
            let steps = clamped.map(|at| if axis == 0 { at } else { at * strides[axis] });
            numbers = numbers.iter().flat_map(|&number| steps.map(|step| number + step)).collect();
        }
        let Some(face) = self.face else { return numbers };

        // A texel beyond a face is found again by its direction. At a corner, one of the three stands for the fourth.
        let size = level.size[0];
        let is_beyond = |pair: &[Term<'a>; 2]| pair[0].below(0) | pair[1].at_least(size);
        let across_the_seam = |corner: usize| {
            let centre = |axis: usize| float(pairs[axis][corner >> axis & 1] * 2 + 1 - size);
            let direction = face.direction([centre(0), centre(1), float(size)]);
            let other = Face::of(&direction);
            let at = other.place(&direction).map(|along| (along * float(size)).convert(Op::F2I, Scalar::I32));
            self.texel_number(level, self.layer + other.number(), &at)
        };
        (is_beyond(&pairs[0]) | is_beyond(&pairs[1]))
            .branch(|| [0, 1, 2, 3].map(across_the_seam), || [0, 1, 2, 3].map(|corner| numbers[corner]))
            .to_vec()
    }

    /// Four channels as they are, or the scalar that comparing their depth gives.
    fn compared(&self, texel: Term<'a>) -> Term<'a> {
        let Some(reference) = self.reference.filter(|_| self.image.scalar.is_float()) else { return texel };
        let passing = field(self.filter_word, Field::COMPARE_DIFFERENCE) ^ Compare::default() as i64;
        let [less, equal, greater] =
            [0, 1, 2].map(|bit| reference.like(1.0).when(flag(passing, Field(bit, 1)), 0.0));
        less.when(reference.below(texel.part(0)), greater.when(reference.above(texel.part(0)), equal))
    }

    fn tap(&self, number: Term<'a>) -> Term<'a> {
        self.compared(Term::op(Op::SamplerTexel, Imm::None, &[self.args[0], number]))
    }

    /// What a tap gives, with every channel zero.
    fn zeros(&self) -> Term<'a> {
        let scalar = if self.image.scalar.is_float() { Scalar::F32 } else { self.image.scalar.signless() };
        self.layer.constant(Constant::splat(&Type::Vector(scalar, 4), 0))
    }

    fn border(&self) -> Term<'a> {
        let (zero, colour) = (self.zeros().part(0), field(self.wrap_word, Field::BORDER));
        let one = if zero.scalar().is_float() { zero.like(1.0) } else { zero.like(1) };
        let grey = one.when(colour.equals(Border::OpaqueWhite as i64), zero);
        let alpha = zero.when(colour.equals(Border::TransparentBlack as i64), one);
        self.compared(Term::join([grey, grey, grey, alpha]))
    }

    fn has_border(&self, axis: usize) -> Term<'a> {
        self.wrap(axis).equals(Wrap::Border as i64)
    }

    fn is_on_border(&self, level: &Level<'a, '_>, axis: usize, at: Term<'a>) -> Term<'a> {
        self.has_border(axis) & at.with(Op::UGe, level.size[axis])
    }

    /// One texel, at a whole position on each axis.
    fn single(&self, level: &Level<'a, '_>, at: impl Fn(usize) -> Term<'a>) -> Term<'a> {
        let at: Terms<'a> = (0..self.size.len()).map(|axis| self.wrapped(level, axis, at(axis))[0]).collect();
        let layer = self.face.map_or(self.layer, |face| self.layer + face.number());
        self.unless_on_border(level, &at, self.tap(self.texel_number(level, layer, &at)))
    }

    fn unless_on_border(&self, level: &Level<'a, '_>, at: &[Term<'a>], texel: Term<'a>) -> Term<'a> {
        let on_axes = at.iter().enumerate().map(|(axis, &at)| self.is_on_border(level, axis, at));
        texel.unless(on_axes.reduce(|a, b| a | b).expect("an image has an axis"), self.border())
    }

    /// The filtered value within one level.
    fn within(&self, level: &Level<'a, '_>, is_linear: Term<'a>) -> Term<'a> {
        if !self.image.scalar.is_float() {
            return self.single(level, |axis| self.position(level, axis).apply(Op::FFloor));
        }
        let (axes, mut pairs, mut shares) = (0..self.size.len(), Vec::new(), Terms::new());
        for axis in axes.clone() {
            let position = self.position(level, axis) - self.place[0].like(0.5).when(is_linear, 0.0);
            let mut low = position.apply(Op::FFloor);
            if self.face.is_some() {
                // The nearest texel is on the face itself.
                low = low.when(is_linear, low.with(Op::FMin, float(level.size[axis] - 1)));
            }
            pairs.push(self.wrapped(level, axis, low));
            shares.push((position - low).when(is_linear, 0.0));
        }
        let inner = self.blend(&self.block(level, &pairs), &shares);

        // Each tap on the border was clamped to the edge, so the border takes its share afterwards.
        let with_border = || {
            let inside = axes.clone().map(|axis| {
                let [low, high] =
                    pairs[axis].map(|at| shares[0].like(0.0).when(self.is_on_border(level, axis, at), 1.0));
                mix(low, high, shares[axis])
            });
            let inside = inside.reduce(|a, b| a * b).expect("an image has an axis");
            [mix(self.border(), inner, inside).unless(inside.equals(1.0), inner)]
        };
        let has_border = axes.clone().map(|axis| self.has_border(axis)).reduce(|a, b| a | b);
        has_border.expect("an image has an axis").branch(with_border, || [inner])[0]
    }

    fn blend(&self, numbers: &[Term<'a>], shares: &[Term<'a>]) -> Term<'a> {
        let Some((&share, inner)) = shares.split_last() else { return self.tap(numbers[0]) };
        let (low, high) = numbers.split_at(numbers.len() / 2);
        mix(self.blend(low, inner), self.blend(high, inner), share)
    }
}

fn query(sampled_image: Term<'_>, op: Op, components: u8) -> Term<'_> {
    let (image, result) = (sampled_image.apply(Op::ImageOf), Type::vector(Scalar::I32, components));
    sampled_image.emitter.instruction(op, Imm::Image(Optional::empty()), &[image], &result)
}

pub(crate) fn filter<'a>(footprint: &Footprint<'a>) -> Term<'a> {
    let (word, zero) = (footprint.filter_word, footprint.place[0].like(0.0));
    let [magnifies_linearly, differs] = [Field::MAGNIFY, Field::MINIFY_DIFFERS].map(|bit| flag(word, bit));
    // With one level and one filter, no derivative is taken.
    let [wanted, is_linear] = (footprint.levels().above(1) | differs).branch(
        || {
            let detail = footprint.bounded(footprint.detail());
            [footprint.level(detail), magnifies_linearly ^ (differs & detail.above(0.0))]
        },
        || [zero, magnifies_linearly],
    );

    // Every lane walks the levels from the first, so all that depends only on a level is the same in each.
    let nothing = if footprint.reference.is_some() && footprint.image.scalar.is_float() {
        zero
    } else {
        footprint.zeros()
    };
    let initial: Terms<'a> =
        [nothing, zero, word.like(0)].into_iter().chain(footprint.size.clone()).collect();
    Term::repeat(&initial, |turn| {
        let (so_far, number, level) = (turn[0], turn[1], Level { start: turn[2], size: &turn[3..] });
        let distance = wanted - number;
        let with_this_level = || {
            let own = footprint.within(&level, is_linear);
            match footprint.image.scalar.is_float() {
                true => [own.when(distance.at_least(0.0), mix(so_far, own, distance + 1.0))],
                false => [own],
            }
        };
        let [so_far] = distance.below(1.0).branch(with_this_level, || [so_far]);
        let texels = level.size.iter().fold(footprint.layers, |texels, &size| texels * size);
        let halved = level.size.iter().map(|size| size.with(Op::UShr, 1).with(Op::UMax, 1));
        (
            distance.above(0.0),
            [so_far, number + 1.0, level.start + texels].into_iter().chain(halved).collect(),
        )
    })
}

pub(crate) fn gather<'a>(footprint: &Footprint<'a>) -> Term<'a> {
    let level = Level { start: footprint.layer.like(0), size: &footprint.size };
    let origin = [0, 1].map(|axis| (footprint.position(&level, axis) - 0.5).apply(Op::FFloor));
    let texels = match footprint.optional(Optional::OFFSETS) {
        Some(offsets) => [0, 1, 2, 3]
            .map(|n| footprint.single(&level, |axis| origin[axis] + float(offsets.part(n).part(axis)))),
        None => {
            let pairs = [0, 1].map(|axis| footprint.wrapped(&level, axis, origin[axis]));
            let numbers = footprint.block(&level, &pairs);
            [2, 3, 1, 0].map(|corner| {
                let at = [pairs[0][corner & 1], pairs[1][corner >> 1]];
                footprint.unless_on_border(&level, &at, footprint.tap(numbers[corner]))
            })
        }
    };
    Term::join(texels.map(|texel| match footprint.optional(Optional::COMPONENT) {
        Some(channel) => Term::op(Op::ExtractDynamic, Imm::None, &[texel, channel & 3]),
        None => texel.part(0),
    }))
}

pub(crate) fn level_of_detail<'a>(footprint: &Footprint<'a>) -> Term<'a> {
    let detail = footprint.detail();
    Term::join([footprint.level(footprint.bounded(detail)), detail])
}
