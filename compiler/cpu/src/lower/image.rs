//! Texels: finding, decoding and encoding them. An image is a buffer in a format that the code knows.

use lanescope_ir::{Dim, ImageOperands as Optional, ImageType, InstData, Op, Scalar, Space};
use lanescope_resources::{Encoding, TexelFormat};

use super::pointer::{Pointer, Root, Step};
use super::{Lowered, Lowering, Words};
use crate::interface::{field, texel_format};
use crate::simd::{Val, Word};

/// The integers that a texel is read in, each with the shift and the width of its channels.
fn units(format: TexelFormat) -> Vec<(Word, Vec<(i64, u8)>)> {
    let bits = if format.channels[0] == 64 { 64 } else { (8 * format.size()).min(32) };
    let word = |n: usize| Word { ty: Scalar::int(bits as u8), offset: (n * bits / 8) as i32 };
    let (mut units, mut at): (Vec<_>, _) =
        ((0..8 * format.size() / bits).map(|n| (word(n), Vec::new())).collect(), 0);
    for &width in format.channels {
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
        Encoding::Float => {
            (bits << i64::from(15 - width.min(15))).cast(Scalar::F16).convert(Op::F2F, Scalar::F32)
        }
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
        Encoding::Float => (half() >> i64::from(15 - width)).unless(value.below(0.0), 0),
    };
    bits & largest
}

impl<'g> Lowering<'g> {
    fn image_extent(&self, descriptor: Val<'g>) -> [Val<'g>; 3] {
        [0, 4, 8].map(|axis| self.field(descriptor, Scalar::I32, field::EXTENT + axis))
    }

    pub(super) fn texel_pointer(
        &self,
        image: ImageType,
        descriptor: Val<'g>,
        at: &[Val<'g>],
    ) -> Lowered<Pointer<'g>> {
        if image.multisampled {
            return self.unsupported("multisampled images");
        }
        let used = if image.dim == Dim::Cube { 3 } else { image.size_components().into() };
        let (mut pointer, mut index) = (Pointer::new(Root::Buffer, descriptor), self.g.i32(0));
        for (&along, count) in at.iter().zip(self.image_extent(descriptor)).take(used).rev() {
            let along = along.convert(Op::I2I, Scalar::I32);
            pointer.steps.push(Step { index: along, stride: 0, count });
            index = index * count + along;
        }
        Ok(pointer.element(index, texel_format(image).size() as u64, u64::MAX))
    }

    /// Four channels of 32 or 64 bits, which are all zero out of range.
    fn read_texel(&self, image: ImageType, pointer: &Pointer<'g>) -> Words<'g> {
        let format = texel_format(image);
        let (words, channels): (Vec<_>, Vec<_>) = units(format).into_iter().unzip();
        let read = pointer.load(self.mask, &words).into_iter().zip(channels);
        let decoded =
            read.flat_map(|(unit, own)| own.into_iter().map(move |own| decode(format.encoding, unit, own)));
        let mut texel: Words<'g> = decoded.collect();
        if texel.len() < 4 {
            let is_inside =
                pointer.steps.iter().fold(self.g.bool(true), |all, step| all & step.index.below(step.count));
            let one = if format.is_integer() { texel[0].like(1) } else { texel[0].like(1.0) };
            texel.resize(3, one.like(0));
            texel.push(one.when(is_inside, 0));
        }
        texel
    }

    fn write_texel(&self, image: ImageType, pointer: &Pointer<'g>, texel: &[Val<'g>]) {
        let format = texel_format(image);
        let wide = if format.is_integer() { Scalar::int(format.channels[0].max(32)) } else { Scalar::F32 };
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
        if image.multisampled || present.contains(Optional::SPARSE) {
            return self.unsupported(if image.multisampled {
                "multisampled images"
            } else {
                "sparse images"
            });
        }
        let descriptor = self.word(inst.args[0])?;
        let words = match inst.op {
            Op::ImageSize => {
                let [width, height, depth] = self.image_extent(descriptor);
                vec![width, height, if image.dim == Dim::Cube { depth / 6 } else { depth }, g.i32(1)]
            }
            Op::ImageLevels | Op::ImageSamples => vec![g.i32(1)],
            Op::TexQueryLod => vec![g.constant(Scalar::F32, 0); 2],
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
                if let Some(level) = self.optional(inst, present, Optional::LOD)?.first() {
                    at[0] = at[0].when(level.equals(0), -1);
                }
                let pointer = self.texel_pointer(image, descriptor, &at)?;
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
