//! Putting a fragment's colour into an attachment: blending, logical operations and the write mask.

use lanescope_resources::{Encoding, TexelFormat, to_unorm8};

use crate::record::Slot;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blend {
    pub is_enabled: bool,
    pub colour: Equation,
    pub alpha: Equation,
    pub constant: [f32; 4],
    /// It takes the place of blending, where the format allows it.
    pub has_logic_op: bool,
    /// Vulkan's number, which is a truth table.
    pub logic_op: u8,
    /// A bit for each channel, from red.
    pub write_mask: u8,
}

impl Default for Blend {
    fn default() -> Blend {
        let copy = Equation { source: BlendFactor::One, destination: BlendFactor::Zero, op: BlendOp::Add };
        Blend {
            is_enabled: false,
            colour: copy,
            alpha: copy,
            constant: [0.0; 4],
            has_logic_op: false,
            logic_op: 0,
            write_mask: 0b1111,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Equation {
    pub source: BlendFactor,
    pub destination: BlendFactor,
    pub op: BlendOp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlendFactor {
    Zero,
    One,
    SrcColor,
    OneMinusSrcColor,
    DstColor,
    OneMinusDstColor,
    SrcAlpha,
    OneMinusSrcAlpha,
    DstAlpha,
    OneMinusDstAlpha,
    ConstantColor,
    OneMinusConstantColor,
    ConstantAlpha,
    OneMinusConstantAlpha,
    SrcAlphaSaturate,
    Src1Color,
    OneMinusSrc1Color,
    Src1Alpha,
    OneMinusSrc1Alpha,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlendOp {
    Add,
    Subtract,
    ReverseSubtract,
    Min,
    Max,
}

type Colour = [f32; 4];

impl Blend {
    fn blend(&self, [source, second]: [Colour; 2], old: Colour, format: TexelFormat) -> Colour {
        use BlendFactor::*;
        let [low, high] = format.range().unwrap_or([f32::NEG_INFINITY, f32::INFINITY]);
        let [source, second, constant] =
            [source, second, self.constant].map(|it| it.map(|it| it.clamp(low, high)));
        std::array::from_fn(|channel| {
            let factor = |factor| match factor {
                Zero => 0.0,
                One => 1.0,
                SrcColor => source[channel],
                OneMinusSrcColor => 1.0 - source[channel],
                DstColor => old[channel],
                OneMinusDstColor => 1.0 - old[channel],
                SrcAlpha => source[3],
                OneMinusSrcAlpha => 1.0 - source[3],
                DstAlpha => old[3],
                OneMinusDstAlpha => 1.0 - old[3],
                ConstantColor => constant[channel],
                OneMinusConstantColor => 1.0 - constant[channel],
                ConstantAlpha => constant[3],
                OneMinusConstantAlpha => 1.0 - constant[3],
                SrcAlphaSaturate if channel == 3 => 1.0,
                SrcAlphaSaturate => source[3].min(1.0 - old[3]),
                Src1Color => second[channel],
                OneMinusSrc1Color => 1.0 - second[channel],
                Src1Alpha => second[3],
                OneMinusSrc1Alpha => 1.0 - second[3],
            };
            let equation = if channel == 3 { self.alpha } else { self.colour };
            let [new_share, old_share] =
                [equation.source, equation.destination].map(|it| factor(it).clamp(low, high));
            let (new, old) = (source[channel], old[channel]);
            match equation.op {
                BlendOp::Add => new * new_share + old * old_share,
                BlendOp::Subtract => new * new_share - old * old_share,
                BlendOp::ReverseSubtract => old * old_share - new * new_share,
                BlendOp::Min => new.min(old),
                BlendOp::Max => new.max(old),
            }
        })
    }

    fn logic(&self, new: u8, old: u8) -> u8 {
        let terms = [new & old, new & !old, !new & old, !new & !old];
        (0..4).filter(|bit| self.logic_op >> bit & 1 == 1).fold(0, |all, bit| all | terms[bit])
    }
}

/// How colours get into one attachment, decided once for a draw.
#[derive(Clone, Copy)]
pub(crate) struct ColourWriter {
    format: TexelFormat,
    blend: Blend,
    /// The colour replaces the texel.
    is_plain: bool,
}

fn unorm8(colour: Slot) -> [u8; 4] {
    colour.map(|bits| to_unorm8(f32::from_bits(bits)))
}

impl ColourWriter {
    pub(crate) fn new(format: TexelFormat, mut blend: Blend) -> ColourWriter {
        blend.is_enabled &= !blend.has_logic_op && !format.is_integer();
        blend.has_logic_op &=
            format.is_integer() || matches!(format.encoding, Encoding::Unorm | Encoding::Snorm);
        ColourWriter {
            format,
            blend,
            is_plain: !blend.is_enabled && !blend.has_logic_op && blend.write_mask == 0b1111,
        }
    }

    /// Each write is the number of a texel, the shader's output, and its second source for blending.
    #[inline]
    pub(crate) fn write_all(&self, texels: &mut [u8], writes: impl Iterator<Item = (usize, Slot, Slot)>) {
        match self.format {
            TexelFormat::RGBA8 if self.is_plain => {
                let texels = texels.as_chunks_mut().0;
                writes.for_each(|(at, colour, _)| texels[at] = unorm8(colour));
            }
            TexelFormat::BGRA8 if self.is_plain => {
                let texels = texels.as_chunks_mut().0;
                writes.for_each(|(at, [r, g, b, a], _)| texels[at] = unorm8([b, g, r, a]));
            }
            TexelFormat::RGBA32F if self.is_plain => {
                let texels = texels.as_chunks_mut::<16>().0;
                writes.for_each(|(at, colour, _)| texels[at] = bytemuck::cast(colour));
            }
            format => {
                let size = format.size();
                writes.for_each(|(at, colour, second)| {
                    self.write([colour, second], &mut texels[at * size..][..size])
                });
            }
        }
    }

    fn write(&self, sources: [Slot; 2], texel: &mut [u8]) {
        let (format, blend, old) = (self.format, &self.blend, self.format.decode(texel));
        let floats = sources.map(|source| source.map(f32::from_bits));
        let mut new = match format.encoding {
            Encoding::Uint => sources[0].map(u64::from),
            Encoding::Sint => sources[0].map(|bits| bits as i32 as u64),
            _ if blend.is_enabled => blend
                .blend(floats, old.map(|bits| f64::from_bits(bits) as f32), format)
                .map(|channel| f64::from(channel).to_bits()),
            _ => floats[0].map(|channel| f64::from(channel).to_bits()),
        };
        if blend.has_logic_op {
            let bytes = &mut [0; 32][..texel.len()];
            format.encode(new, bytes);
            bytes.iter_mut().zip(&*texel).for_each(|(new, &old)| *new = blend.logic(*new, old));
            new = format.decode(bytes);
        }
        let is_written = |channel: usize| blend.write_mask >> channel & 1 == 1;
        format.encode(std::array::from_fn(|n| if is_written(n) { new[n] } else { old[n] }), texel);
    }
}
