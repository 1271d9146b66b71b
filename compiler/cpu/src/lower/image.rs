//! Texels: finding, decoding and encoding them. An image is a buffer in a format that the code knows.

use lanescope_ir::{Dim, ImageOperands as Optional, ImageType, InstData, Op, Scalar, Space};
use lanescope_resources::{Encoding, TexelFormat, filtered_axes};

use super::pointer::{Pointer, Root, Step};
use super::{Lowered, Lowering, Words};
use crate::interface::{MAX_BUFFER_BYTES, field, texel_format};
use crate::simd::{Val, Word};

/// No image has more, whatever its descriptor says.
const MAX_LEVELS: i64 = 32;

/// The integers that a texel is read in, each with the shift and the width of its channels.
fn units(format: TexelFormat) -> Vec<(Word, Vec<(i64, u8)>)> {
    let bits = if format.widths()[0] == 64 { 64 } else { (8 * format.size()).min(32) };
    let word = |n: usize| Word { ty: Scalar::int(bits as u8), offset: (n * bits / 8) as i32 };
    let (mut units, mut at): (Vec<_>, _) =
        ((0..8 * format.size() / bits).map(|n| (word(n), Vec::new())).collect(), 0);
    for &width in format.widths() {
        units[at / bits].1.push(((at % bits) as i64, width));
        at += usize::from(width);
    }
    units
}

fn largest(bits: u8, is_signed: bool) -> f64 {
    (Scalar::int(bits).mask() >> u8::from(is_signed)) as f64
}

/// A float as a 32-bit integer, of which that many bits stand for 0 or -1 to 1. NaN gives zero.
fn normalised(value: Val<'_>, bits: u8, is_signed: bool) -> Val<'_> {
    let within =
        if is_signed { value.when(value.equals(value), 0.0).clamp(-1.0, 1.0) } else { value.clamp(0.0, 1.0) };
    (within * largest(bits, is_signed)).apply(Op::FRoundEven).convert(Op::F2I, Scalar::I32)
}

/// The inverse of [`normalised`].
fn fraction(value: Val<'_>, bits: u8, is_signed: bool) -> Val<'_> {
    let fraction = value.convert(Op::I2F, Scalar::F32) / largest(bits, is_signed);
    if is_signed { fraction.with(Op::FMax, -1.0) } else { fraction }
}

fn decode(encoding: Encoding, unit: Val<'_>, (shift, width): (i64, u8)) -> Val<'_> {
    let (unit, is_signed) =
        (unit.to(Scalar::int(width.max(32))), matches!(encoding, Encoding::Sint | Encoding::Snorm));
    let unused = i64::from(unit.ty().bits - width);
    let bits = (unit << (unused - shift)).with(if is_signed { Op::IShr } else { Op::UShr }, unused);
    match encoding {
        Encoding::Uint | Encoding::Sint => bits,
        Encoding::Unorm | Encoding::Snorm => fraction(bits, width, is_signed),
        Encoding::Float if width == 32 => bits.cast(Scalar::F32),
        _ => (bits << i64::from(15 - width.min(15))).cast(Scalar::F16).convert(Op::F2F, Scalar::F32),
    }
}

/// From a 32-bit float, or an integer of at least 32 bits.
fn encode(encoding: Encoding, value: Val<'_>, width: u8) -> Val<'_> {
    let largest = Scalar::int(width).mask() as i64;
    let half = || value.convert(Op::F2F, Scalar::F16).cast(Scalar::I32);
    let bits = match encoding {
        _ if width >= 32 => value.to_bits(),
        Encoding::Uint => value.with(Op::UMin, largest),
        Encoding::Sint => value.clamp(!(largest >> 1), largest >> 1),
        Encoding::Unorm | Encoding::Snorm => normalised(value, width, encoding == Encoding::Snorm),
        Encoding::Float if width == 16 => half(),
        _ => (half() >> i64::from(15 - width)).unless(value.below(0.0), 0),
    };
    bits & largest
}

/// A texel's four channels. The alpha that a format lacks is 1 inside the image.
fn decoded<'g>(
    format: TexelFormat,
    load: impl FnOnce(&[Word]) -> Words<'g>,
    is_inside: impl FnOnce() -> Val<'g>,
) -> Words<'g> {
    let (words, channels): (Vec<_>, Vec<_>) = units(format).into_iter().unzip();
    let read = load(&words).into_iter().zip(channels);
    let mut texel: Words<'g> = read
        .flat_map(|(unit, own)| own.into_iter().map(move |own| decode(format.encoding, unit, own)))
        .collect();
    if texel.len() < 4 {
        let one = if format.is_integer() { texel[0].like(1) } else { texel[0].like(1.0) };
        texel.resize(3, one.like(0));
        texel.push(one.when(is_inside(), 0));
    }
    texel
}

impl<'g> Lowering<'g> {
    fn image_extent(&self, descriptor: Val<'g>) -> [Val<'g>; 3] {
        [0, 4, 8].map(|axis| self.field(descriptor, Scalar::I32, field::EXTENT + axis))
    }

    /// The levels, or in a multisampled image the samples of each texel.
    fn level_or_sample_count(&self, descriptor: Val<'g>) -> Val<'g> {
        self.field(descriptor, Scalar::I32, field::LEVELS).clamp(1, 2 * MAX_LEVELS)
    }

    /// The number of a level's first texel, and its extent.
    fn level(&self, image: ImageType, descriptor: Val<'g>, level: Val<'g>) -> (Val<'g>, [Val<'g>; 3]) {
        let (g, [width, height, depth]) = (self.g, self.image_extent(descriptor));
        if level.as_constant() == Some(0) {
            return (g.i32(0), [width, height, depth]);
        }
        let found =
            g.for_lanes(self.mask, &[level.with(Op::UMin, MAX_LEVELS), width, height, depth], |own| {
                let mut found = Vec::new();
                g.repeat(
                    [own[0], g.i32(0), own[1], own[2], own[3]],
                    |[left, start, width, height, depth]| {
                        found = vec![start, width, height, depth];
                        let halved = |axis: usize| match axis < filtered_axes(image.dim) {
                            true => (found[1 + axis] >> 1).with(Op::UMax, 1),
                            false => found[1 + axis],
                        };
                        (
                            left.differs(0),
                            [left - 1, start + width * height * depth, halved(0), halved(1), halved(2)],
                        )
                    },
                );
                found
            });
        (found[0], [found[1], found[2], found[3]])
    }

    /// `level` is the sample, in a multisampled image.
    pub(super) fn texel_pointer(
        &self,
        image: ImageType,
        descriptor: Val<'g>,
        at: &[Val<'g>],
        level: Val<'g>,
    ) -> Pointer<'g> {
        let used = if image.dim == Dim::Cube { 3 } else { image.size_components().into() };
        let (mut pointer, mut index) = (Pointer::new(Root::Buffer, descriptor), self.g.i32(0));
        let (start, extent) = self.level(image, descriptor, if image.multisampled { index } else { level });
        for (&along, count) in at.iter().zip(extent).take(used).rev() {
            let along = along.convert(Op::I2I, Scalar::I32);
            pointer.steps.push(Step { index: along, stride: 0, count });
            index = index * count + along;
        }
        if image.multisampled || level.as_constant() != Some(0) {
            let count = self.level_or_sample_count(descriptor);
            pointer.steps.push(Step { index: level, stride: 0, count });
            index = if image.multisampled { index * count + level } else { start + index };
        }
        pointer.element(index, texel_format(image).size() as u64, u64::MAX)
    }

    /// Four channels of 32 or 64 bits, which are all zero out of range.
    fn read_texel(&self, image: ImageType, pointer: &Pointer<'g>) -> Words<'g> {
        let is_inside =
            || pointer.steps.iter().fold(self.g.bool(true), |all, step| all & step.index.below(step.count));
        decoded(texel_format(image), |words| pointer.load(self.mask, words), is_inside)
    }

    /// A filter only asks for texels that the image's size allows. So it is enough to keep within the memory, which
    /// takes no branch and no blend. An image with no texels reads the zeros of the null descriptor.
    fn tap(&self, image: ImageType, descriptor: Val<'g>, number: Val<'g>) -> Words<'g> {
        let (format, size) = (texel_format(image), texel_format(image).size() as i64);
        if !descriptor.is_uniform() {
            let pointer = Pointer::new(Root::Buffer, descriptor).element(number, size as u64, u64::MAX);
            return self.read_texel(image, &pointer);
        }
        let bytes = descriptor.load(Scalar::I64, field::SIZE).with(Op::UMin, MAX_BUFFER_BYTES as i64);
        let data =
            descriptor.load(Scalar::I64, field::DATA).when(bytes.at_least(size), self.null_descriptor());
        let last = (bytes.with(Op::UMax, size) - size).to(Scalar::I32);
        let offsets = (number * size).with(Op::UMin, last);
        decoded(format, |words| data.gather(words, offsets), || bytes.at_least(size))
    }

    fn write_texel(&self, image: ImageType, pointer: &Pointer<'g>, texel: &[Val<'g>]) {
        let format = texel_format(image);
        let wide = if format.is_integer() { Scalar::int(format.widths()[0].max(32)) } else { Scalar::F32 };
        let mut channels = texel.iter().map(|&channel| resized(channel, wide, image));
        let mut pack = |(word, own): (Word, Vec<(i64, u8)>)| {
            let place = |(shift, width)| {
                let channel = channels.next().unwrap_or(self.g.constant(wide, 0));
                (encode(format.encoding, channel, width) << shift).to(word.ty)
            };
            (word, own.into_iter().map(place).reduce(|a, b| a | b).expect("a unit has channels"))
        };
        let (words, values): (Vec<_>, Vec<_>) = units(format).into_iter().map(&mut pack).unzip();
        self.store(Space::Storage, pointer, &words, &values);
    }

    /// Empty if the instruction lacks it.
    fn optional(&mut self, inst: &InstData, present: Optional, operand: Optional) -> Lowered<Words<'g>> {
        let fixed = inst.args.len() - present.value_count();
        present
            .position(operand)
            .map_or(Ok(Vec::new()), |position| self.all_words(&[inst.args[fixed + position]]))
    }

    pub(super) fn sampler_state(&mut self, inst: &InstData) -> Lowered<Val<'g>> {
        let sampler = self.words(inst.args[0])?[1];
        Ok(self.field(
            sampler,
            Scalar::I32,
            if inst.op == Op::SamplerWrap { field::WRAP } else { field::FILTER },
        ))
    }

    pub(super) fn texture(&mut self, inst: &InstData, present: Optional) -> Lowered<Words<'g>> {
        let (g, image) = (self.g, self.func.ty(inst.args[0]).as_image().expect("it takes an image"));
        if present.contains(Optional::SPARSE) {
            return self.unsupported("sparse images");
        }
        let descriptor = self.word(inst.args[0])?;
        let level =
            self.optional(inst, present, if image.multisampled { Optional::SAMPLE } else { Optional::LOD })?;
        let level = level.first().map_or(g.i32(0), |level| level.convert(Op::I2I, Scalar::I32));
        let words = match inst.op {
            Op::ImageSize => {
                let (_, [width, height, depth]) = self.level(image, descriptor, level);
                vec![width, height, if image.dim == Dim::Cube { depth / 6 } else { depth }, g.i32(1)]
            }
            Op::ImageLevels | Op::ImageSamples => vec![self.level_or_sample_count(descriptor)],
            Op::SamplerTexel if self.func.ty(inst.args[1]).components() == 1 => {
                let number = self.word(inst.args[1])?;
                self.tap(image, descriptor, number)
            }
            Op::TexFetch | Op::SamplerTexel | Op::ImageLoad | Op::ImageStore => {
                let mut at: Words<'g> =
                    self.words(inst.args[1])?.iter().map(|at| at.convert(Op::I2I, Scalar::I32)).collect();
                let offset = match image.dim {
                    Dim::Subpass => self.pixel().to_vec(),
                    _ => self.optional(inst, present, Optional::OFFSET)?,
                };
                at.iter_mut()
                    .zip(offset)
                    .for_each(|(at, offset)| *at = *at + offset.convert(Op::I2I, Scalar::I32));
                let pointer = self.texel_pointer(image, descriptor, &at, level);
                if inst.op == Op::ImageStore {
                    let texel = self.words(inst.args[2])?;
                    self.write_texel(image, &pointer, &texel);
                    return Ok(Vec::new());
                }
                self.read_texel(image, &pointer)
            }
            op => return self.unsupported(format_args!("`{}`", op.name())),
        };
        let scalar = self.func.ty(inst.result()).scalar().unwrap_or(Scalar::I32);
        if scalar.is_float() != words[0].ty().is_float() {
            return self.unsupported("an image whose format is of another kind than its texels");
        }
        Ok(words.into_iter().map(|word| resized(word, scalar, image)).collect())
    }
}

fn resized<'g>(channel: Val<'g>, to: Scalar, image: ImageType) -> Val<'g> {
    let extend = if image.scalar.is_signed() { Op::I2I } else { Op::U2U };
    channel.convert(if to.is_float() { Op::F2F } else { extend }, to)
}
