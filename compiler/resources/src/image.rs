//! Images, as an application gives them.

use std::ops::Range;

use lanescope_ir::{Dim, ImageType};

use crate::texel::{TexelFormat, to_unorm8};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub format: TexelFormat,
    /// A texel's integer coordinate counts these: an array's layers follow its other dimensions, and
    /// a cube is six layers.
    pub extent: [u32; 3],
    pub levels: u32,
    /// For each texel. With more than one, there is one level.
    pub samples: u32,
    /// Each level in turn, with no padding, x fastest. A texel's samples lie together.
    pub bytes: Vec<u8>,
}

/// How many of an image's axes each level halves. The others count layers.
pub fn filtered_axes(dim: Dim) -> usize {
    if dim == Dim::Cube { 2 } else { dim.coordinates().into() }
}

fn texels(extent: [u32; 3]) -> u64 {
    extent.iter().fold(1, |texels, &along| texels.saturating_mul(along.into()))
}

impl Image {
    /// For all levels and samples.
    pub const MAX_BYTES: u64 = 2 << 30;

    /// With one level and one sample.
    pub fn new(format: TexelFormat, extent: [u32; 3], bytes: Vec<u8>) -> Image {
        Image { format, extent, levels: 1, samples: 1, bytes }
    }

    pub fn zeros(format: TexelFormat, extent: [u32; 3], samples: u32) -> Result<Image, String> {
        let size = texels(extent).saturating_mul(u64::from(samples) * format.size() as u64);
        match size {
            ..=Image::MAX_BYTES => {
                Ok(Image { samples, ..Image::new(format, extent, vec![0; size as usize]) })
            }
            _ => Err(format!("it takes more than {} GiB", Image::MAX_BYTES >> 30)),
        }
    }

    /// Says what keeps it from serving as a `declared`, to follow its name in a message.
    pub fn check(&self, declared: ImageType) -> Result<(), String> {
        let used = if declared.dim == Dim::Cube { 3 } else { declared.size_components().into() };
        let [width, height, depth] = self.extent;
        if self.extent.contains(&0) || self.extent.iter().skip(used).any(|&extent| extent != 1) {
            return Err(format!("cannot be {width}x{height}x{depth} texels"));
        }
        if declared.dim == Dim::Cube && (width != height || depth % 6 != 0) {
            return Err("needs six square faces for each cube".into());
        }
        if self.format.is_integer() != declared.scalar.is_int() {
            return Err(format!(
                "needs a format of {}",
                if declared.scalar.is_int() { "integers" } else { "floats" }
            ));
        }
        if self.samples > 1 && !declared.multisampled {
            return Err(format!("cannot have {} samples for each texel", self.samples));
        }
        Ok(())
    }

    pub fn level_extent(&self, level: u32, dim: Dim) -> [u32; 3] {
        std::array::from_fn(|axis| match axis < filtered_axes(dim) {
            true => self.extent[axis].checked_shr(level).unwrap_or(0).max(1),
            false => self.extent[axis],
        })
    }

    /// Where a level is among the bytes, or would be.
    pub fn level_bytes(&self, level: u32, dim: Dim) -> Range<usize> {
        let size = |level| {
            texels(self.level_extent(level, dim)) as usize * self.samples as usize * self.format.size()
        };
        let start = (0..level).map(size).sum();
        start..start + size(level)
    }

    /// Where a sample of a texel is among the bytes, if the image has it.
    pub fn offset(&self, dim: Dim, at: [i64; 3], level: i64, sample: i64) -> Option<u64> {
        let below = |number: i64, count: u32| u32::try_from(number).ok().filter(|&number| number < count);
        let level = below(level, self.levels)?;
        let axes =
            [(sample, self.samples)].into_iter().chain(at.into_iter().zip(self.level_extent(level, dim)));
        let index = axes.rev().try_fold(0u64, |index, (at, extent)| {
            index.checked_mul(extent.into())?.checked_add(below(at, extent)?.into())
        });
        Some(index? * self.format.size() as u64 + self.level_bytes(level, dim).start as u64)
    }

    /// With one sample for each texel: their mean, or the first if they are integers.
    pub fn resolved(self) -> Image {
        let (size, samples) = (self.format.size(), self.samples as usize);
        if samples == 1 {
            return self;
        }
        let mut bytes = vec![0; self.bytes.len() / samples];
        for (all, texel) in self.bytes.chunks(size * samples).zip(bytes.chunks_mut(size)) {
            texel.copy_from_slice(&all[..size]);
            if !self.format.is_integer() && all.chunks(size).any(|sample| sample != texel) {
                let channels = all.chunks(size).map(|sample| self.format.unpack(sample));
                let sum = channels.fold([0.0; 4], |sum, own| std::array::from_fn(|n| sum[n] + own[n]));
                self.format.pack(sum.map(|sum| sum / samples as f64), texel);
            }
        }
        Image { samples: 1, bytes, ..self }
    }

    /// The same texels in another format.
    pub fn converted(&self, format: TexelFormat) -> Image {
        if format == self.format {
            return self.clone();
        }
        let mut bytes = vec![0; self.bytes.len() / self.format.size() * format.size()];
        if format == TexelFormat::RGBA32F && self.format.widths() == [8; 4] && !self.format.is_integer() {
            // Most textures come this way, and each of their bytes decides one channel.
            let table: Vec<_> =
                (0..=u8::MAX).map(|byte| self.format.unpack(&[byte; 4]).map(|it| it as f32)).collect();
            let fields = [0, 1, 2, 3].map(|channel| self.format.byte_of(channel));
            for (old, new) in self.bytes.as_chunks::<4>().0.iter().zip(bytes.as_chunks_mut::<16>().0) {
                for (channel, new) in new.as_chunks_mut().0.iter_mut().enumerate() {
                    *new = table[usize::from(old[fields[channel]])][channel].to_le_bytes();
                }
            }
        } else if (self.format, format) == (TexelFormat::RGBA32F, TexelFormat::RGBA8) {
            // Most pictures go this way.
            let floats = self.bytes.as_chunks().0.iter().map(|&old| f32::from_le_bytes(old));
            bytes.iter_mut().zip(floats).for_each(|(new, old)| *new = to_unorm8(old));
        } else {
            for (old, new) in self.bytes.chunks_exact(self.format.size()).zip(bytes.chunks_mut(format.size()))
            {
                match self.format.is_integer() == format.is_integer() {
                    true => format.encode(self.format.decode(old), new),
                    false => format.pack(self.format.unpack(old), new),
                }
            }
        }
        Image { format, bytes, ..*self }
    }
}
